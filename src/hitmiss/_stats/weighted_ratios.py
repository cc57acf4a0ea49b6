"""Confidence bounds on a ratio of two sums of weights, which allow for a heavy row that the sample missed.

Each sum is taken as a gamma variable of its own mean and variance. For each bound, the sum that would move the ratio
that way gains one unseen row. With equal weights this is Clopper and Pearson's interval.
"""

from typing import NamedTuple

import numpy as np

from hitmiss._core.arrays import Array, ratio
from hitmiss._core.counts import OUTCOMES, Count, Counts, Halves
from hitmiss._core.frozen import Frozen
from hitmiss._core.weighted_counts import WeightedCounts


class WeightSum(NamedTuple):
    """One half of a ratio."""

    total: Count
    squares: Count
    unseen: Count  # the weight of the heaviest row that it could have held

    def with_unseen_row(self) -> "WeightSum":
        return WeightSum(self.total + self.unseen, self.squares + self.unseen**2, self.unseen)

    def scaled(self, factor: float) -> "WeightSum":
        """In a sample that is `factor` times as large, and so has lighter rows."""
        return WeightSum(self.total, self.squares / factor, self.unseen / factor)

    @property
    def rows(self) -> Count:
        """The number of equal rows that would vary as much."""
        return ratio(self.total**2, self.squares)


def lower_bound(part: WeightSum, rest: WeightSum, risk: float, design_effect: Count = 1) -> Count:
    """A lower bound on part / (part + rest). The true ratio is below it with a chance of at most `risk`."""
    from scipy.special import betaincinv

    rest = rest.with_unseen_row()
    quantile = betaincinv(part.rows / design_effect, rest.rows / design_effect, risk)
    least, most = quantile * ratio(part.total, part.rows), (1 - quantile) * ratio(rest.total, rest.rows)
    return np.where(part.total > 0, ratio(least, least + most), 0)


def outcome_factors(halves: Halves) -> tuple[Array, Array]:
    """How often each outcome counts in the part of a ratio, and in the rest."""
    return halves(Counts(**dict(zip(OUTCOMES, np.eye(4), strict=True))))


class WeightedRatio(Frozen):
    """The totals and squares of both halves are by stratum and class. Every result is by class."""

    part: WeightSum
    rest: WeightSum
    fixed_sizes: Array | None

    @classmethod
    def of(cls, counts: WeightedCounts, halves: Halves) -> "WeightedRatio":
        def half(factors: Array) -> WeightSum:
            total, squares = np.tensordot(factors, counts.sums, 1), np.tensordot(factors**2, counts.squares, 1)
            return WeightSum(total, squares, (factors[:, None] * counts.unseen).max(axis=0))

        part, rest = outcome_factors(halves)
        return cls(half(part), half(rest), counts.fixed_sizes)

    @property
    def total(self) -> Array:
        return (self.part.total + self.rest.total).sum(axis=0)

    @property
    def value(self) -> Array:
        return ratio(self.part.total.sum(axis=0), self.total)

    @property
    def rows(self) -> Array:
        """Kish's effective number of the rows in the ratio."""
        return ratio(self.total**2, (self.part.squares + self.rest.squares).sum(axis=0))

    @property
    def has_equal_weights(self) -> Array:
        """Whether all the rows that are in the ratio, or could be, weigh the same."""
        weight = ratio(self.total, self.rows)
        return np.isclose(self.part.unseen, weight, atol=0) & np.isclose(self.rest.unseen, weight, atol=0)

    @property
    def fewest_rows(self) -> Array:
        """The rows in the smaller half, where the weights are equal."""
        return self.rows * np.minimum(self.value, 1 - self.value)

    def ends(self, level: float) -> tuple[Array, Array]:
        risk, defined = (1 - level) / 2, self.total > 0
        low, high = self.lower_end(self.part, self.rest, risk), 1 - self.lower_end(self.rest, self.part, risk)
        return np.where(defined, low, np.nan), np.where(defined, high, np.nan)

    def lower_end(self, part: WeightSum, rest: WeightSum, risk: float) -> Array:
        whole_part, whole_rest = (WeightSum(x.total.sum(axis=0), x.squares.sum(axis=0), x.unseen) for x in (part, rest))
        return lower_bound(whole_part, whole_rest, risk, self.design_effect(part, rest))

    def design_effect(self, part: WeightSum, rest: WeightSum) -> Count:
        """The share of the variance that lies within strata. That between them is gone if their sizes were fixed."""
        if self.fixed_sizes is None:
            return 1
        share = ratio(part.total.sum(axis=0), self.total + rest.unseen)
        residuals = (1 - share) * part.total - share * rest.total
        squares = (1 - share) ** 2 * part.squares + share**2 * rest.squares
        sizes = self.fixed_sizes[:, None]
        within = np.where(sizes > 1, ratio(np.maximum(sizes * squares - residuals**2, 0), sizes - 1), squares)
        unseen = (share * rest.unseen) ** 2
        return np.fmin(ratio(within.sum(axis=0) + unseen, squares.sum(axis=0) + unseen), 1)
