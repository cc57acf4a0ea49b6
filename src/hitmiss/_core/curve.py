"""Counts at every threshold."""

from collections.abc import Callable

import numpy as np

from hitmiss._core.arrays import Array, spread
from hitmiss._core.counts import Counts
from hitmiss._core.frozen import Frozen


class Curve(Frozen):
    """Thresholds fall. The first is above every score, and predicts nothing; the others are the distinct scores."""

    thresholds: Array
    counts: Counts

    def __len__(self) -> int:
        return len(self.thresholds)

    def __getitem__(self, points: Array) -> "Curve":
        return Curve(self.thresholds[points], self.counts[points])

    def point(self, threshold: Array | float) -> Array:
        """Where the curve has the counts that a threshold gives."""
        return np.maximum(len(self) - 1 - np.searchsorted(self.thresholds[::-1], threshold), 0)

    def outline(self, most: int) -> Array:
        """At most `most` points that draw as the whole curve does: even steps in both TP and FP."""
        if len(self) <= most:
            return np.arange(len(self))
        steps = [np.searchsorted(x, np.linspace(0, x[-1], most // 2 - 1)) for x in (self.counts.tp, self.counts.fp)]
        return np.unique(np.concatenate([*steps, spread(len(self), 2)]))

    def hull(self) -> Array:
        """The points on the ROC's convex hull: every point that is the cheapest for some pair of costs."""
        tp, fp = self.counts.tp.astype(float), self.counts.fp.astype(float)
        points = np.flatnonzero(np.r_[True, (np.diff(tp) > 0) | (np.diff(fp) > 0)])
        while True:
            rise, run = np.diff(tp[points]), np.diff(fp[points])
            convex = rise[:-1] * run[1:] > rise[1:] * run[:-1]
            if convex.all():
                return points
            points = points[np.r_[True, convex, True]]

    def shortest(self, threshold: float, cutoff: Callable[[float], float] = float) -> float:
        """The threshold with the fewest digits that gives the same counts. `cutoff` is that of the curve's task."""
        point = self.point(threshold)
        for digits in range(17):
            for candidate in (round(threshold, digits) + step * 10.0**-digits for step in (0, -1, 1)):
                close = abs(candidate - threshold) <= 0.005 * abs(threshold)
                if close and self.point(cutoff(round(candidate, digits))) == point:
                    return round(candidate, digits)
        return threshold
