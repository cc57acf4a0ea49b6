"""The few thresholds that stand for all of them, in a chart and on the report's slider."""

from dataclasses import dataclass

import numpy as np

from hitmiss._answers.answers import Answers
from hitmiss._core.arrays import Array, spread
from hitmiss._core.counts import Counts, apply, pooled
from hitmiss._core.curve import Curve
from hitmiss._core.task import Task, is_unknown

EVEN_STEPS, OUTLINE, MOST_ON_HULL = 100, 40, 1500
MOST_CELLS = 2 * 10**7  # of all the stops' matrices and counts together


def has_curve(task: Task) -> bool:
    """Whether the counts are known at every threshold. A summary keeps that for a binary task only."""
    return task.scored and (task.items is not None or task.positive is not None)


def overall(task: Task, classes: Counts) -> Counts:
    """Of the class that is sought, or of all together. The last axis is the class."""
    return pooled(classes) if task.positive is None else apply(lambda x: x.take(task.positive, axis=-1), classes)


@dataclass(frozen=True)
class Stops:
    """Falling thresholds, short enough to print, with the overall counts at each."""

    curve: Curve
    thresholds: Array
    counts: Counts
    span: tuple[float, float]  # of an axis of thresholds
    whole_hull: bool  # whether the cheapest of all thresholds is a stop, whatever the costs

    def __len__(self) -> int:
        return len(self.thresholds)


def stops_of(answers: Answers) -> Stops | None:
    task, present = answers.task, answers.run.threshold
    if not has_curve(task) or len(curve := task.curve()) < 2:
        return None
    low, high = float(curve.thresholds[-1]), float(curve.thresholds[1])
    span = (0.0, 1.0) if low >= 0 and high <= 1 else (low, high) if low < high else (low - 1, high + 1)
    confusion, hull = task.confusion(present), curve.hull()
    room = max(MOST_CELLS // (4 * len(task.classes) + 3 * len(confusion.cells if confusion else ())), OUTLINE)
    corners = hull[spread(len(hull), min(room, MOST_ON_HULL))]
    points = np.union1d(corners, curve.outline(OUTLINE))
    even = even_steps(*span, EVEN_STEPS if room > len(points) + EVEN_STEPS else EVEN_STEPS // 5)
    chosen = [answers.decision.threshold] if answers.decision and answers.decision.threshold is not None else []
    if task.items is None:  # a summary's counts are exact only at the edges of its bins
        thresholds = curve.thresholds[np.r_[points, curve.point(np.r_[even, chosen])]]
    else:
        given = [present] if isinstance(present, float) and not is_unknown(present) and [present] != chosen else []
        unmet = curve.thresholds[np.setdiff1d(points, curve.point(np.r_[even, given]))]
        thresholds = np.r_[even, given, [curve.shortest(x) for x in (*unmet.tolist(), *chosen)]]
    thresholds = np.unique(thresholds)[::-1]
    return Stops(curve, thresholds, curve.counts[curve.point(thresholds)], span, len(corners) == len(hull))


def even_steps(low: float, high: float, most: int) -> Array:
    """Round numbers that cover the range in at most `most` steps."""
    least = high / most - low / most
    digits = -int(np.floor(np.log10(least)))
    step = next(size * 10.0**-digits for size in (1, 2, 5, 10) if size * 10.0**-digits >= least * 0.999)
    return np.array([round(x, digits) + 0.0 for x in np.linspace(low, high, round(least / step * most) + 1).tolist()])
