"""Which thresholds meet a target on this data, and which can be trusted to meet it on new data.

This is Learn-then-Test with a fallback procedure. A walk tests ever longer lists of the top predictions, and stops at
the first that fails. Several walks start at different lengths and share the risk. One that reaches the start of the
next hands its risk on, so that an unbroken walk tests at nearly the whole of it.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import pairwise

import numpy as np
from msgspec.structs import replace

from hitmiss._core.arrays import Array, ratio, spread
from hitmiss._core.counts import RATIOS, Counts, rate
from hitmiss._core.curve import Curve
from hitmiss._core.frozen import Frozen
from hitmiss._core.items import Items
from hitmiss._core.outcomes import Outcomes, Tallies
from hitmiss._stats.effective_sample_size import burst_dispersion, dispersion, effective_size
from hitmiss._stats.weighted_ratios import WeightedRatio, WeightSum, lower_bound

# The shares of the risk. The main walk, which has the rest, starts at the first list that may hold MAIN_ERRORS errors.
FLAWLESS_SHARE = 0.15  # for a shorter list with no error, which is all that a small test set can show
LATE_SHARE = 0.02  # for each later start, in case that the highest scores are not the most precise
MAIN_ERRORS = 2
LATE_SPACING = 2.5
MOST_LATE_STARTS = 12
FINEST_STEP = 1.002  # between two lists that are tested
MOST_NEEDED = 10**9


def shortest_lists(errors: Array, goal: float, risk: float) -> Array:
    """The fewest predictions with which so many errors pass the binomial test."""
    from scipy.special import bdtrin

    return np.ceil(bdtrin(errors, risk, 1 - goal))


def error_counts(most: float) -> Array:
    """0, 1, 2 and so on; past some hundreds, in larger steps."""
    steps = np.arange(np.log(most + 2) / np.log(FINEST_STEP) + 1)
    return np.unique(np.floor(FINEST_STEP**steps)) - 1


def walks(goal: float, risk: float, longest: float) -> Iterator[tuple[float, float, float]]:
    """Each walk's share of the risk, and the lengths at which it starts and ends. No label has a say in them."""
    main = float(shortest_lists(np.array(MAIN_ERRORS), goal, risk))
    late = main * LATE_SPACING ** np.arange(1, MOST_LATE_STARTS + 1)
    late = late[late <= longest]
    shares = [FLAWLESS_SHARE, 1 - FLAWLESS_SHARE - LATE_SHARE * len(late), *np.full(len(late), LATE_SHARE)]
    if main > longest:
        shares = [1.0, 0.0]
    for share, (start, end) in zip(shares, pairwise([0, main, *late, np.inf]), strict=True):
        yield share, start, end


def precise_points(predicted: Array, passes: Callable[[Array, float], Array], goal: float, risk: float) -> Array:
    """Marks the points of a curve that passed. `predicted` holds their independent trials, and rises.

    Only the shortest list for each number of errors is tested. The lists between would stop a walk more often.
    """
    passed, longest = np.zeros(len(predicted), bool), predicted[-1]
    if goal == 1:
        return passed
    errors, handed_on = error_counts((1 - goal) * longest), 0.0
    for share, start, end in walks(goal, risk, longest):
        own_risk = handed_on + share * risk
        allowed = errors if start else errors[:1]
        lengths = shortest_lists(allowed[allowed < (1 - goal) * end], goal, own_risk)
        lengths = lengths[(lengths >= start) & (lengths < end) & (lengths <= longest)]
        points = np.searchsorted(predicted, lengths * (1 - 1e-12))
        walked = np.logical_and.accumulate(passes(points, own_risk))
        passed[points[walked]] = True
        handed_on = own_risk if walked.all() else 0.0
    return passed


class Target(Frozen):
    metric: str  # recall, precision, specificity or fp_per_image
    goal: float
    curve: Curve
    images: int = 1
    worth: float = 1  # of one count, in independent trials
    squares: Counts | None = None  # of a weighted sample: the sums of the squared weights, along the curve
    unseen: tuple[float, float] = (0, 0)  # and the heaviest row that each half of the ratio could have held

    @classmethod
    def on(
        cls, metric: str, goal: float, curve: Curve, clustered: Outcomes | None, level: float, point: int | None = None
    ) -> "Target":
        """How much counts move together differs along the curve. Measure it at `point`, or where the goal is met."""
        if clustered is None:
            return cls(metric, goal, curve)
        target = cls(metric, goal, curve, clustered.items.count)
        if not (meeting := np.flatnonzero(target.observed)).size:
            return target
        if point is None:
            point = int(meeting[0 if metric == "recall" else -1])
        tallies = clustered.at(curve.thresholds[point]).tallies(pool=True)
        if (worth := target.worth_at(point, tallies, clustered.items, level)) > 0:
            target = replace(target, worth=worth)
        if tallies.weighted:
            halves = WeightedRatio.of(tallies.weighted, RATIOS[metric])
            unseen = (halves.part.unseen[0], halves.rest.unseen[0])
            target = replace(target, squares=squares_along(curve, clustered), unseen=unseen)
        return target

    def worth_at(self, point: int, tallies: Tallies, items: Items, level: float) -> float:
        """The lesser of two: by the variance that the units show, and by that which more bursts would bring."""
        counts = tallies.by_unit()
        if self.metric == "fp_per_image":
            images = np.bincount(items.units())
            return 1 / np.fmax(dispersion(counts.fp, images, level), burst_dispersion(counts.fp, images, level))
        right, wrong = RATIOS[self.metric](counts)
        trials = right + wrong
        as_shown = ratio(effective_size(tallies, RATIOS[self.metric], level)[0], trials.sum())
        return float(np.fmin(as_shown, ratio(self.values[point], burst_dispersion(wrong, trials, level))))

    @cached_property
    def values(self) -> Array:
        counts = self.curve.counts
        return counts.fp / self.images if self.metric == "fp_per_image" else rate(counts, self.metric)

    @cached_property
    def observed(self) -> Array:
        return self.values <= self.goal if self.metric == "fp_per_image" else self.values >= self.goal

    def best(self, among: Array | slice = slice(None)) -> float:
        return float((np.fmin if self.metric == "fp_per_image" else np.fmax).reduce(self.values[among]))

    def passes(self, points: Array | int, risk: float, scale: float = 1) -> Array:
        """Whether counts this good would be unlikely if the target were only just missed, on `scale` times the data."""
        from scipy.special import betainc, gammaincc

        counts, worth = self.curve.counts[points], self.worth * scale
        if self.metric == "fp_per_image":  # Poisson's tail, and below the binomial's, for counts that need not be whole
            return gammaincc(counts.fp * worth + 1, self.goal * self.images * worth) <= risk
        part, rest = RATIOS[self.metric](counts)
        passed = (part > 0) & (betainc(np.where(part > 0, part * worth, 1), rest * worth + 1, self.goal) <= risk)
        if self.squares is None:
            return passed
        halves = zip((part, rest), RATIOS[self.metric](self.squares[points]), self.unseen, strict=True)
        weighted_part, weighted_rest = (WeightSum(*half).scaled(scale) for half in halves)
        return passed & (lower_bound(weighted_part, weighted_rest, risk) >= self.goal)

    @property
    def has_ceiling(self) -> bool:
        """Whether the model, and not just the amount of data, may keep the metric from clearing the goal."""
        return self.goal < 1 and (self.metric == "precision" or (self.metric == "recall" and self.best() < 1))

    def risk_of_one_test(self, risk: float) -> float:
        return risk * FLAWLESS_SHARE if self.metric == "precision" else risk

    def assured(self, risk: float) -> Array:
        """The points that can be chosen with a chance of at most `risk` of missing the target on new data."""
        if self.metric == "precision":
            return precise_points(self.curve.counts.predicted * self.worth, self.passes, self.goal, risk)
        # The others are monotone: take the points from the safe end up to the first that fails.
        assured, points = np.zeros(len(self.curve), bool), np.arange(len(self.curve))
        points = points[::-1] if self.metric == "recall" else points
        assured[points[: bisect_left(points, True, key=lambda point: not self.passes(point, risk))]] = True
        return assured


def squares_along(curve: Curve, outcomes: Outcomes) -> Counts:
    weights = outcomes.items.weights
    assert weights is not None
    squared = replace(outcomes, items=replace(outcomes.items, weights=weights.astype(float) ** 2)).curve()
    return squared.counts[squared.point(curve.thresholds)]


def more_needed(targets: list[Target], risk: float, points: Array, positives: int) -> int | None:
    """The positives to add until one of `points` passes every target's test, were the new data like the old."""
    tried, have = points[spread(len(points), 200)], max(positives, 1)

    def suffices(wanted: int) -> bool:
        tests = [target.passes(tried, target.risk_of_one_test(risk), wanted / have) for target in targets]
        return bool(np.all(tests, axis=0).any())

    more = bisect_left(range(have + 1, MOST_NEEDED), True, key=suffices) + 1
    return more if suffices(have + more) else None
