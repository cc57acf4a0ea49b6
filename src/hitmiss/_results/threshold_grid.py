"""The few thresholds that stand for all of them, in a chart and on the report's slider."""

import math
import sys

import numpy as np

from hitmiss._core.arrays import Array, spread
from hitmiss._core.counts import Counts
from hitmiss._core.curve import Curve
from hitmiss._core.frozen import Frozen
from hitmiss._core.task import Task, is_unknown
from hitmiss._results.results import Results

EVEN_STEPS, OUTLINE, MOST_ON_HULL = 100, 40, 1500
FARTHEST = 1e307  # from 0, on an axis: its length and its ticks must not overflow
MOST_CELLS = 2 * 10**7  # of all the stops' matrices and counts together


class ThresholdGrid(Frozen):
    """Falling thresholds, short enough to print, with the overall counts at each."""

    curve: Curve
    thresholds: Array
    cutoffs: Array  # what the scores are compared with, so that they meet each threshold in their own precision
    counts: Counts
    span: tuple[float, float]  # of an axis of thresholds
    whole_hull: bool  # whether the cheapest of all thresholds is a stop, whatever the costs

    def __len__(self) -> int:
        return len(self.thresholds)


def threshold_grid(results: Results) -> ThresholdGrid | None:
    task, present = results.task, results.run.threshold
    if not task.has_curve or len(curve := task.curve()) < 2:
        return None
    low, high = float(curve.thresholds[-1]), float(curve.thresholds[1])
    span, are_whole = span_of(low, high), has_whole_scores(curve)
    confusion, hull = task.confusion(present), curve.hull()
    room = max(MOST_CELLS // (4 * len(task.classes) + 3 * len(confusion.cells if confusion else ())), OUTLINE)
    corners = hull[spread(len(hull), min(room, MOST_ON_HULL))]
    best_f1 = hull[np.argmax(np.nan_to_num(curve.counts[hull].f1))]
    points = np.unique(np.r_[corners, best_f1, curve.outline(OUTLINE)])
    even = even_steps(*span, EVEN_STEPS if room > len(points) + EVEN_STEPS else EVEN_STEPS // 5, are_whole)
    chosen = results.decision.threshold if results.decision else None
    known = [x for x in (present, chosen) if isinstance(x, float) and not is_unknown(x)]
    named = [task.stated(float(task.threshold_text(x))) for x in known]
    if task.items is None:  # a summary's counts are exact only at the edges of its bins
        thresholds = curve.thresholds[np.r_[points, curve.point(cutoffs_of(task, [*even, *named]))]]
    else:
        unnamed = curve.thresholds[np.setdiff1d(points, curve.point(cutoffs_of(task, named)))]
        short = np.ceil(unnamed) if are_whole else [curve.shortest(x, task.cutoff) for x in unnamed.tolist()]
        thresholds = np.r_[even, named, short]
    thresholds = np.unique(thresholds)[::-1]
    cutoffs = cutoffs_of(task, thresholds.tolist())
    return ThresholdGrid(
        curve, thresholds, cutoffs, curve.counts[curve.point(cutoffs)], span, len(corners) == len(hull)
    )


def cutoffs_of(task: Task, thresholds: list[float]) -> Array:
    return np.array(list(map(task.cutoff, thresholds)))


def span_of(low: float, high: float) -> tuple[float, float]:
    if low >= 0 and high <= 1:
        return 0.0, 1.0
    low, high = np.clip([low, high], -FARTHEST, FARTHEST).tolist()
    margin = 0 if low < high else max(1, abs(low) / 1000)
    return low - margin, high + margin


def has_whole_scores(curve: Curve) -> bool:
    """Scores of only 0 and 1 are probabilities, between which 0.5 is the usual threshold."""
    scores = curve.thresholds[1:]
    return bool((scores[0] > 1 or scores[-1] < 0) and (scores == np.round(scores)).all())


def even_steps(low: float, high: float, most: int, are_whole: bool) -> list[float]:
    """The multiples of a round step, such as 0.01 or 20, between the two ends."""
    least = max((high - low) / most, 1 if are_whole else sys.float_info.min)
    exponent = math.floor(math.log10(least) + 1e-9)
    multiple = next(x for x in (1, 2, 5, 10) if x * 10.0**exponent >= least * (1 - 1e-9))
    step = multiple * 10.0**exponent
    places = range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)
    return [float(f"{place * multiple}e{exponent}") for place in places]
