"""The counts at each stop of the slider. A value that follows it is stored as the stops at which it changes.

The stops are the grid's thresholds, which fall, and last the evaluation as it stands. That one may rest on the model's
own predictions, or on a threshold for each class.
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from hitmiss._core.arrays import Array
from hitmiss._core.counts import OUTCOMES, Counts
from hitmiss._core.task import is_unknown
from hitmiss._results.results import Results
from hitmiss._results.threshold_grid import ThresholdGrid

Series = list[float | None]


class SliderPositions:
    """`suggested` is where the slider starts if the evaluation has no threshold."""

    def __init__(self, results: Results, grid: ThresholdGrid | None, suggested: float | None):
        task, threshold = results.task, results.run.threshold
        self.results, self.task, self.grid, self.suggested = results, task, grid, suggested
        self.thresholds = grid.thresholds if grid else np.empty(0)
        self.cutoffs = grid.cutoffs if grid else np.empty(0)
        self.standing = len(self.thresholds)

        swept = task.sweep(self.cutoffs.tolist()) if grid else []
        counts, self.matrices = zip(*swept, (task.counts(threshold), task.confusion(threshold)), strict=True)
        outcomes = OUTCOMES if task.has_tn else OUTCOMES[:3]
        self.classes = Counts(**{name: np.array([getattr(each, name) for each in counts]) for name in outcomes})
        self.total = task.overall(self.classes)

    @property
    def standing_text(self) -> str | None:
        """What the evaluation's counts are taken at, to follow the word "at"."""
        threshold = self.results.run.threshold
        if isinstance(threshold, float):
            return None if is_unknown(threshold) else f"threshold {self.task.threshold_text(threshold)}"
        return "the model's own predictions" if threshold is None else "a threshold for each class"

    @property
    def _single_threshold(self) -> float | None:
        threshold = self.results.run.threshold
        if is_unknown(threshold):
            return None if self.suggested is None else self.task.cutoff(self.suggested)
        return threshold if isinstance(threshold, float) else None

    @cached_property
    def home(self) -> int:
        """The stop of the slider that is most like the evaluation as it stands."""
        if not self.grid:
            return 0
        if (threshold := self._single_threshold) is None:
            return int(np.argmin(abs(self.grid.counts.predicted - self.total.predicted[-1])))
        point = self.grid.curve.point
        same = np.flatnonzero(point(self.cutoffs) == point(threshold))
        return int(same[np.argmin(abs(self.cutoffs[same] / 2 - threshold / 2))])

    @property
    def home_is_exact(self) -> bool:
        """Whether it has the same counts. Without items, the counts are known only at the edges of some bins."""
        if not self.grid or (threshold := self._single_threshold) is None:
            return False
        return self.task.items is not None or bool(self.cutoffs[self.home] == threshold)


def changes(values: Array) -> Array:
    """Whether each series differs at each stop from the stop before."""
    return np.c_[np.ones(len(values), bool), values[:, 1:] != values[:, :-1]]


def as_series(changed: Array, value_at: Callable[[int, int], float | None], most_changes: int) -> list[Series]:
    """Once `most_changes` are spent, the remaining series hold only the last stop. The page says so."""
    last = changed.shape[1] - 1
    follows = changed.sum(axis=1).cumsum() <= most_changes

    def series(row: int) -> Series:
        stops = np.flatnonzero(changed[row]).tolist() if follows[row] else [last]
        return [entry for stop in stops for entry in (stop, value_at(row, stop))]

    return list(map(series, range(len(changed))))
