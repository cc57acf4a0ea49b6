"""ROC AUC and AP where positives are few: only they are sorted, and each negative is looked up among them.

That takes half the time of sorting all scores, and a fraction of the memory. The result is the same to the last bit.
"""

import numpy as np

from hitmiss._core import _passes, _sorting
from hitmiss._core.arrays import Array
from hitmiss._core.parallel import in_parallel, one_block_each, over_rows
from hitmiss._core.ranking import areas_from, with_whole_ties

FEWEST_ROWS = 1_000_000
LARGEST_SHARE = 0.2
OUTLIERS = 1000  # one score in so many, at each end, may be too far out for the lookup's table to reach


def are_few(true: Array) -> bool:
    return len(true) >= FEWEST_ROWS and 0 < int(np.count_nonzero(true)) <= LARGEST_SHARE * len(true)


def areas_by_lookup(true: Array, scores: Array) -> tuple[float, float]:
    scores, true = np.ascontiguousarray(scores), np.ascontiguousarray(true)

    def positives_in(rows: slice) -> Array:
        picked = np.empty(np.count_nonzero(true[rows]) + 1)
        _passes.pick_flagged(scores[rows], true[rows].view(np.uint8), picked)
        return picked[:-1]

    padded = np.concatenate([*over_rows(positives_in, len(scores)), np.full(_sorting.WINDOW_SIZE, np.inf)])
    padded.sort()
    positives = padded[: -_sorting.WINDOW_SIZE]
    up_to = negatives_up_to(padded, positives, true, scores)

    def within(rows: slice) -> tuple[float, float]:
        start, stop = with_whole_ties(positives, rows)
        steps = np.empty((stop - start + 1, 3), np.uint32)
        return _passes.area_sums(steps[: _passes.steps_of_counts(positives, up_to, start, stop, steps)], None, None)

    return areas_from(over_rows(within, len(positives)), len(positives), len(scores) - len(positives))


def negatives_up_to(padded: Array, positives: Array, true: Array, scores: Array) -> Array:
    """Those below positive i, at 2 i; those up to it, at 2 i + 1; and last, all."""
    margin = len(positives) // OUTLIERS
    lowest, low, high, highest = positives[[0, margin, -1 - margin, -1]].tolist()
    low, high = max(lowest, low - (high - low)), min(highest, high + (high - low))
    index = _sorting.PositiveIndex(padded, low, high, np.zeros(len(positives) + 2, np.uint32))

    def count(rows: slice) -> Array:
        counts = np.zeros(2 * len(positives) + 1, np.uint32)
        index.count_negatives(scores[rows], true[rows].view(np.uint8), counts)
        return counts

    total, *others = in_parallel(count, one_block_each(len(scores), most=len(scores) // len(positives) // 2))
    for counts in others:
        total += counts
    _passes.accumulate(total)
    return total
