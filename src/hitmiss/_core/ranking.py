"""Scores sorted once. Curves, areas and their resamples are passes over a ranking.

That takes half the time of sorting all scores, and a fraction of the memory. The result is the same to the last bit.
"""

from collections.abc import Callable, Sequence
from functools import cache, cached_property, partial

import numpy as np

from hitmiss._core import _passes, _sorting
from hitmiss._core.arrays import Array, group, ratio, take
from hitmiss._core.counts import Counts
from hitmiss._core.curve import Curve
from hitmiss._core.frozen import Frozen
from hitmiss._core.parallel import WORTH_A_THREAD, in_parallel, one_block_each, over_groups, over_rows

BUCKETS = 2**10  # few enough that the end of each stays in the cache while it fills
FEWEST_ROWS = 1_000_000
LARGEST_SHARE = 0.2
OUTLIERS = 1000  # one score in so many, at each end, may be too far out for the lookup's table to reach


def rank_within(keys: Array, count: int, scores: Array, order: Array | None = None) -> tuple[Array, Array]:
    """As `group`, with the rows of each key by falling score."""
    rows, starts = group(keys, count, order)
    order_by_falling(scores, rows, starts)
    return rows, starts


def order_by_falling(scores: Array, rows: Array, starts: Array) -> None:
    """Reorder each group of `rows` in place. Rows that tie keep their order."""
    over_groups(partial(_sorting.order_by_falling, np.ascontiguousarray(scores), rows, starts), starts)


def by_falling(scores: Array, rows: Array) -> Array:
    """Some rows by falling score. Those that tie keep their order."""
    rows = rows.astype(np.int32)
    order_by_falling(scores, rows, np.array([0, len(rows)]))
    return rows.astype(np.intp)


def split_sorted(true: Array, scores: Array) -> tuple[Array, Array]:
    """The positives' and the negatives' scores, rising. Sorting values is several times faster than sorting rows."""
    if len(scores) < WORTH_A_THREAD:
        return np.sort(scores[true]), np.sort(scores[~true])
    scores, flags = np.ascontiguousarray(scores), np.ascontiguousarray(true).view(np.uint8)
    blocks = one_block_each(len(scores))
    sample = scores[:: len(scores) // BUCKETS]
    buckets, sizes = (
        _sorting.Buckets(sample.min(), sample.max(), BUCKETS),
        np.zeros((len(blocks), 2 * BUCKETS), np.int64),
    )
    in_parallel(lambda b: buckets.count(scores[blocks[b]], flags[blocks[b]], sizes[b]), range(len(blocks)))
    starts = np.r_[0, sizes.sum(0).cumsum()]
    places, keys = starts[:-1] + sizes.cumsum(0) - sizes, np.empty(len(scores), np.uint64)
    in_parallel(lambda b: buckets.fill(scores[blocks[b]], flags[blocks[b]], places[b], keys), range(len(blocks)))
    over_groups(partial(_sorting.sort_buckets, keys, starts), starts)
    negatives, positives = np.split(keys.view(np.float64), [starts[BUCKETS]])
    return positives, negatives


def with_whole_ties(rising: Array, rows: slice) -> tuple[int, int]:
    """Both ends of `rows`, moved down to the start of their ties."""
    start, stop = (
        int(rising.searchsorted(rising[end])) if end < len(rising) else len(rising) for end in (rows.start, rows.stop)
    )
    return start, stop


def areas_from(sums: Sequence[tuple[float, float]], positives: float, negatives: float) -> tuple[float, float]:
    misordered, precisions = (sum(column) for column in zip(*sums, strict=True))
    return float(1 - ratio(misordered, float(positives) * negatives)), float(ratio(precisions, positives))


class Side(Frozen):
    """The positives or the negatives, by rising score."""

    scores: Array
    weights: Array | None = None
    units: Array | None = None  # kept only for resampling

    def totals(self, draws: Array | None = None) -> Array | None:
        """The weight of the best 0, 1, 2, ... rows; None where that is just their number."""
        if draws is None or self.units is None:
            return None if self.weights is None else np.r_[0, np.cumsum(self.weights[::-1])]
        totals = np.empty(len(self.scores) + 1)
        _passes.running_totals(self.units, draws, self.weights, totals)
        return totals


class Ranking(Frozen):
    positives: Side
    negatives: Side

    @classmethod
    def of(cls, true: Array, scores: Array, weights: Array | None = None, units: Array | None = None) -> "Ranking":
        if weights is None and units is None:
            return cls(*map(Side, split_sorted(true, scores)))
        rows, starts = rank_within(true, 2, scores)
        sides = (rows[starts[1] :][::-1], rows[: starts[1]][::-1])
        return cls(*(Side(scores[side], take(weights, side), take(units, side)) for side in sides))

    def mirrored(self) -> "Ranking":
        """The ranking of the other class: the negatives, found by low scores."""

        def mirror(side: Side) -> Side:
            return Side(-side.scores[::-1], *(x if x is None else x[::-1].copy() for x in (side.weights, side.units)))

        return Ranking(mirror(self.negatives), mirror(self.positives))

    def resampled(self, draws: Array) -> "Ranking":
        def weighted(side: Side) -> Side:
            assert side.units is not None
            times = draws[side.units].astype(float)
            return Side(side.scores, times if side.weights is None else times * side.weights)

        return Ranking(weighted(self.positives), weighted(self.negatives))

    def _steps_within(self, rows: slice) -> Array:
        hits, false_positives = self.positives.scores, self.negatives.scores
        start, stop = with_whole_ties(hits, rows)
        steps = np.empty((stop - start + 1, 3), np.uint32)
        below = int(false_positives.searchsorted(hits[stop])) if stop < len(hits) else len(false_positives)
        return steps[: _passes.find_steps(hits, false_positives, start, stop, below, steps)]

    @cached_property
    def _steps(self) -> Array:
        return self._steps_within(slice(0, len(self.positives.scores)))

    def areas(self, draws: Array | None = None) -> tuple[float, float]:
        """ROC AUC, where a tie counts half, and AP as the step sum; of a resample, if `draws` gives one."""
        hits, false_positives = self.positives.totals(draws), self.negatives.totals(draws)

        def within(rows: slice) -> tuple[float, float]:
            return _passes.area_sums(self._steps_within(rows) if draws is None else self._steps, hits, false_positives)

        sums = over_rows(within, len(self.positives.scores)) if draws is None else [within(slice(None))]
        positives = len(self.positives.scores) if hits is None else hits[-1]
        negatives = len(self.negatives.scores) if false_positives is None else false_positives[-1]
        return areas_from(sums, positives, negatives)

    def curve(self, unfound: float = 0, negatives: float | None = None) -> Curve:
        """`unfound` positives have no score. `negatives` counts them all, scored or not, and is NaN for boxes."""
        hits, false_positives = self.positives, self.negatives
        thresholds, tp, fp = np.zeros((3, len(hits.scores) + len(false_positives.scores) + 1))
        end = _passes.trace(
            hits.scores, false_positives.scores, hits.weights, false_positives.weights, thresholds, tp, fp
        )
        thresholds[0] = np.nextafter(thresholds[1], np.inf) if end > 1 else 1
        tp, fp = (x[:end].astype(np.int64 if hits.weights is None else float) for x in (tp, fp))
        tn = np.nan if negatives != negatives else np.maximum((fp[-1] if negatives is None else negatives) - fp, 0)
        return Curve(thresholds[:end], Counts(tp=tp, fp=fp, fn=tp[-1] - tp + unfound, tn=tn))


class RankingSample:
    """A ranking as it is, or one resample of it. The metrics that need the same pass over it share that pass."""

    def __init__(self, areas: Callable[[], tuple[float, float]], curve: Callable[[], Curve]):
        # Not cached properties, since up to Python 3.11 those hold one lock for all instances and threads.
        self.areas, self.curve = cache(areas), cache(curve)

    @classmethod
    def of(cls, ranking: Ranking, draws: Array | None = None) -> "RankingSample":
        """`draws` says how often each unit was drawn."""
        return cls(
            lambda: ranking.areas(draws), lambda: (ranking if draws is None else ranking.resampled(draws)).curve()
        )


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
