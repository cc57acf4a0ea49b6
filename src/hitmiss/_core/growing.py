"""An array that is filled from parts, whose number is known only roughly."""

import numpy as np

from hitmiss._core.arrays import Array

HEADROOM = 1.25  # pages that are never written cost nothing


class Growing:
    def __init__(self, like: Array, parts: float):
        """With room for about so many parts like this one."""
        self.room = np.empty((int(len(like) * parts * HEADROOM), *like.shape[1:]), like.dtype)
        self.length = 0

    @property
    def array(self) -> Array:
        return self.room[: self.length]

    def extend(self, part: Array) -> None:
        self._next(len(part))[:] = part

    def pad(self, length: int, blank: float) -> None:
        if length > self.length:
            self._next(length - self.length)[:] = blank

    def _next(self, count: int) -> Array:
        start, end = self.length, self.length + count
        if end > len(self.room):
            larger = np.empty((2 * end, *self.room.shape[1:]), self.room.dtype)
            larger[:start] = self.array
            self.room = larger
        self.length = end
        return self.room[start:end]
