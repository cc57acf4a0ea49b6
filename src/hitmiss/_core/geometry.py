"""What a shape other than an upright box must be able to do, for the one matcher to score it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple, Self

from hitmiss._core.arrays import Array, equal_but_for_rounding
from hitmiss._core.json_values import by_class

MISPLACED_BELOW = 0.5  # of a point's own similarity
CLEARLY_BETTER = 0.2  # what exchanging left and right must add to a pose's OKS, for it to count as mirrored


class PointErrors(NamedTuple):
    """The arrays are by point."""

    names: tuple[str, ...]
    poses: int
    labelled: Array
    similarity: Array  # the mean of the point's term in the OKS
    misplaced: Array
    swapped: Array | None  # misplaced, and on the same point of the other side; None where no sides are known
    mirrored: int | None  # poses

    def section(self) -> dict[str, Any]:
        columns = {"labelled": self.labelled, "similarity": self.similarity, "misplaced": self.misplaced}
        if self.swapped is not None:
            columns["swapped"] = self.swapped
        return {"poses": self.poses, "mirrored": self.mirrored, "points": by_class(columns, self.names)}


class Fault(NamedTuple):
    bad: Array  # by instance
    cause: str
    remedy: str = "Fix or remove those records."


def first_fault(*possible: Fault) -> Fault | None:
    return next((fault for fault in possible if fault.bad.any()), None)


class Geometry(ABC):
    """The shapes of one side's instances, with a row for each. Coordinates are pixels."""

    has_interior: ClassVar[bool] = True  # so that the overlap with a crowd is the share that lies in it
    has_named_points: ClassVar[bool] = False  # so that `point_errors` has something to tell

    @abstractmethod
    def __getitem__(self, rows: Array) -> Self: ...

    @classmethod
    @abstractmethod
    def joined(cls, parts: Sequence[Self]) -> Self: ...

    @abstractmethod
    def areas(self) -> Array: ...

    @abstractmethod
    def bounds(self) -> Array:
        """The upright bounding box of each, as x, y, width and height."""

    @abstractmethod
    def outline(self, row: int) -> list[Array]:
        """Lines that draw one instance, each an array of points. A closed one ends where it starts."""

    def sketch(self, row: int) -> list[Array]:
        """The outline for a screen. It may be coarser, so that no instance takes long to draw."""
        return self.outline(row)

    @abstractmethod
    def overlaps(self, rows: Array, other: Self, other_rows: Array, crowd: Array) -> Array:
        """From 0 to 1, for each pair of rows. `crowd` marks the pairs whose other instance is a crowd region."""

    @abstractmethod
    def coco_fields(self, row: int) -> dict[str, Any]:
        """One instance, as the fields of a COCO record that are read back as the same shape."""

    @abstractmethod
    def signatures(self) -> Array:
        """A row of numbers for each, which agree to a hundredth of a pixel only for two copies of one shape."""

    def is_close_to(self, other: Self) -> bool:
        """Whether they are the same predictions, row by row, but for the rounding that depends on the batch."""
        return bool(equal_but_for_rounding(self.signatures(), other.signatures()).all())

    def settings(self) -> dict[str, object]:
        """What the overlaps depend on, by the name of its keyword."""
        return {}

    def as_truth(self, xywh: Array) -> Self:
        """Predicted shapes as labels, which have these bounding boxes."""
        return self

    def point_errors(self, rows: Array, truth: Self, true_rows: Array) -> PointErrors | None:
        """Over pairs of a prediction and its object. None for a shape whose points have no meaning of their own."""
        return None

    def reaches(self, other: Self, level: float) -> tuple[Array, Array]:
        """A box for each instance of both sides, such that a pair whose boxes do not meet overlaps less than this."""
        return self.bounds(), other.bounds()
