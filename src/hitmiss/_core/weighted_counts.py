"""The counts of a weighted sample by stratum, and the weight of the rows that it could have drawn but did not.

An audit labels many flagged rows and a few heavy unflagged ones. If no heavy row happens to be positive, the counts
show no variance in recall, though one such row would move it far. So intervals allow for an unseen row of each outcome.
"""

import numpy as np
from msgspec.structs import replace

from hitmiss._core.arrays import Array, ratio
from hitmiss._core.frozen import Frozen
from hitmiss._core.items import Items

MOST_CELLS = 2_000_000  # strata times classes; past it, the strata are pooled

# Places on the outcome axis, which is in the order of OUTCOMES.
TP, FP, FN, TN = range(4)
SAME_PREDICTION = [FP, TP, TN, FN]  # for each outcome, the other one with that prediction
SAME_TRUTH = [FN, TN, TP, FP]
OTHER_CLASS = [TN, FN, FP, TP]  # what each outcome is for the other class of a binary task


class WeightedCounts(Frozen):
    sums: Array  # of the weights, by outcome, stratum and class
    squares: Array  # of the squared weights, likewise
    unseen: Array  # by outcome and class: the weight of the heaviest row that could have had that outcome
    fixed_sizes: Array | None  # the rows of each stratum, where the user stated that they were drawn by stratum

    @classmethod
    def of(
        cls, items: Items, class_count: int, has_tn: bool, item: Array, label: Array, outcome: Array, score: Array
    ) -> "WeightedCounts":
        """From the columns of `Outcomes`."""
        assert items.weights is not None
        strata, stated = items.sampling_strata, items.strata is not None
        if (strata.max(initial=0) + 1) * class_count > MOST_CELLS:
            strata, stated = np.zeros_like(strata), False
        shape = (4, strata.max(initial=0) + 1, class_count)
        cells = np.ravel_multi_index((outcome, strata[item], label), shape)

        def table(amounts: Array) -> Array:
            found = np.bincount(cells, amounts[item], np.prod(shape)).astype(float).reshape(shape)
            if has_tn:  # a TN need not have a row
                total = np.bincount(strata, amounts, shape[1])[:, None]
                rest = total - found[:TN].sum(axis=0)
                found[TN] = np.where(rest > 1e-9 * total, rest, 0)
            return found

        weights = items.weights.astype(float)
        sums, squares = table(weights), table(weights**2)
        bands = np.zeros(shape[1], int)
        if class_count == 1 and len(item) == items.count:
            drawn = weights[item] > 0
            bands = score_bands(strata[item][drawn], score[drawn], shape[1])
        sizes = np.bincount(strata, weights > 0, shape[1]) if stated else None
        return cls(sums, squares, unseen_weights(sums, squares, possible_outcomes(sums > 0, bands)), sizes)

    def pooled(self) -> "WeightedCounts":
        sums, squares = (table.sum(axis=-1, keepdims=True) for table in (self.sums, self.squares))
        return replace(self, sums=sums, squares=squares, unseen=self.unseen.max(axis=-1, keepdims=True, initial=0))

    def with_other_side(self, positive: int) -> "WeightedCounts":
        def both(table: Array) -> Array:
            sides = [table[OTHER_CLASS], table] if positive else [table, table[OTHER_CLASS]]
            return np.concatenate(sides, axis=-1)

        return replace(self, sums=both(self.sums), squares=both(self.squares), unseen=both(self.unseen))


def score_bands(strata: Array, scores: Array, count: int) -> Array:
    """The band of each stratum, from 0. Strata whose ranges of scores overlap share one."""
    lowest, highest = np.full(count, np.inf), np.full(count, -np.inf)
    np.minimum.at(lowest, strata, scores)
    np.maximum.at(highest, strata, scores)
    filled = np.flatnonzero(lowest <= highest)
    order = filled[np.argsort(lowest[filled])]
    bands = np.zeros(count, int)
    bands[order[1:]] = np.cumsum(lowest[order[1:]] > np.maximum.accumulate(highest[order])[:-1])
    return bands


def separates(one: Array, other: Array) -> bool:
    """Whether both kinds of row occur, but never in one stratum."""
    return bool(one.any() and other.any() and not (one & other).any())


def possible_outcomes(seen: Array, bands: Array) -> Array:
    """Whether the way in which the sample was drawn allows a row of each outcome, stratum and class.

    An audit is drawn by the model's output, so a stratum of unflagged rows can hold no FP. A case-control study is
    drawn by the truth, so a stratum of negatives can hold no FN. A sample that could be either rules nothing out.
    """
    has_truth, has_prediction = seen | seen[SAME_TRUTH], seen | seen[SAME_PREDICTION]
    by_truth = separates(has_truth[TP], has_truth[TN])
    by_prediction = separates(has_prediction[TP], has_prediction[TN]) and has_truth[TN].any()
    if by_truth == (by_prediction or bands.any()):
        return np.ones_like(seen)
    if by_truth:
        return has_truth
    if by_prediction:
        return has_prediction
    in_band = np.array([np.bincount(bands, flags[:, 0]) > 0 for flags in has_prediction])  # bands are of one class
    return in_band[:, bands, None]


def unseen_weights(sums: Array, squares: Array, possible: Array) -> Array:
    """An unseen row weighs as the rows of its stratum that have its truth, or its prediction, whichever weigh more.

    Unequal weights are averaged by weight, since a heavy row stands for more of the population.
    """
    of_stratum = ratio(squares.sum(axis=0), sums.sum(axis=0))
    alike = np.fmax(*(ratio(squares + squares[x], sums + sums[x]) for x in (SAME_TRUTH, SAME_PREDICTION)))
    weights = np.where(possible, np.where(np.isnan(alike), of_stratum, alike), np.nan)
    heaviest = np.fmax.reduce(weights, axis=1)
    return np.nan_to_num(np.where(np.isnan(heaviest), np.fmin.reduce(of_stratum, axis=0), heaviest))
