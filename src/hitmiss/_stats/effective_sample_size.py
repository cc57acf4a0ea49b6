"""Effective sample sizes: how many independent trials a count of boxes, grouped rows or weights is worth.

The variance of a share p is p(1 - p) / size. It is 1 / size that adds and averages, and here it is called noise.
"""

from functools import cached_property
from statistics import NormalDist

import numpy as np

from hitmiss._core.arrays import Array, ratio
from hitmiss._core.counts import Count, Counts, Halves
from hitmiss._core.outcomes import Tallies
from hitmiss._stats.weighted_ratios import WeightedRatio

# Prior: half an unseen unit failed entirely. This keeps the interval wide when there are few errors.
# The value was chosen by benchmarks/coverage_simulation.py.
UNSEEN_FAILURE = 0.5
USUAL_LEVEL = 0.95
FEWEST_UNITS = 5  # below this, Student's factor for false positives grows faster than coverage needs


def normal_quantile(level: float) -> float:
    return NormalDist().inv_cdf((1 + level) / 2)


def score_reach(variance: Count, slope: Count, level: float) -> Count:
    """How far a score interval reaches in a direction in which the variance grows by `slope` for each step."""
    z2 = normal_quantile(level) ** 2
    return z2 * slope / 2 + np.sqrt(z2 * variance + (z2 * slope / 2) ** 2)


def few_units_factor(units: Count, level: float) -> Count:
    """What a variance measured between few units is multiplied by, so that the normal quantile serves for Student's."""
    z, freedom = normal_quantile(level), np.maximum(units - 1, 1.0)
    # Fisher's series for t / z spares importing SciPy on every run.
    terms = ((z**2 + 1) / 4, (5 * z**4 + 16 * z**2 + 3) / 96, (3 * z**6 + 19 * z**4 + 17 * z**2 - 15) / 384)
    return (1 + sum(term / freedom**power for power, term in enumerate(terms, 1))) ** 2 * (freedom + 1) / freedom


def hedged_size(measured: Count, least: Count, most: Count, errors: Count, level: float, headroom: float = 1) -> Count:
    """The size for a measured noise. It would be `least` if all trials were independent, `most` if units were one each.

    Only the units with `errors` show whether errors come together, so with few of those the noise leans to `most`.
    Student's allowance for few units stops there too, or at `headroom` times that.
    """
    noise = least + np.fmax(measured - least, 0) * few_units_factor(ratio(1, most), level)
    noise = np.minimum(noise, headroom * np.fmax(most, measured))
    doubt = UNSEEN_FAILURE / (errors + UNSEEN_FAILURE)
    return ratio(1, noise + doubt * np.maximum(most - noise, 0))


def kish_size(amounts: Array) -> float:
    """The number of equal units that would average as well as these unequal ones."""
    return float(ratio(amounts.sum() ** 2, (amounts**2).sum()))


def harmonic_size(sizes: Array) -> float:
    """The number of trials that one share would need, to be as certain as the mean of these shares."""
    sizes = sizes[sizes > 0]
    return float(ratio(len(sizes) ** 2, (1 / sizes).sum()))


def size_of_interval(value: Count, low: Count, high: Count, level: float) -> Count:
    """The most independent trials whose Wilson interval would hold this one."""
    sizes = [ratio(end * (1 - end), (value - end) ** 2) for end in (low, high)]
    return normal_quantile(level) ** 2 * np.fmin(*sizes)


class UnitShares:
    """The two halves of a ratio within each unit. Every result is by class."""

    def __init__(self, tallies: Tallies, halves: Halves):
        self.tallies, self.halves = tallies, halves
        part_has_tn, rest_has_tn = halves(Counts(tp=0, fp=0, fn=0, tn=1))
        self.counts_tn = bool(part_has_tn or rest_has_tn)
        part, rest = (half.astype(float) for half in halves(tallies.cells()))
        # A share is as certain as its complement, so the half that holds the TN can always be the part.
        self.part, self.rest = (rest, part) if rest_has_tn else (part, rest)
        self.whole = self.part + self.rest
        self.total = self.sum(self.whole) + self.blank(power=1)

    def sum(self, values: Array) -> Array:
        return np.bincount(self.tallies.label, values, self.tallies.class_count)

    def blank(self, power: int) -> Count:
        """A sum over the units that have no tally for a class. They hold only TN, which some ratios count."""
        if not self.counts_tn:
            return 0
        trials = np.sign(self.tallies.trials) * self.tallies.trials.astype(float) ** power
        return np.maximum(trials.sum() - self.sum(trials[self.tallies.unit]), 0)

    def clusters(self) -> Array:
        """Kish's effective number of the units. One that dominates the others brings it down."""
        return ratio(self.total**2, self.sum(self.whole**2) + self.blank(power=2))

    def units(self) -> Array:
        """The size if each unit succeeded or failed as a whole."""
        return np.minimum(self.clusters(), self.rows)

    @cached_property
    def rows(self) -> Array:
        """The size if all rows were independent. A heavy row that could have been drawn brings it down."""
        if self.tallies.weighted is None:
            return self.total
        weighted = WeightedRatio.of(self.tallies.weighted, self.halves)
        allowed = size_of_interval(weighted.value, *weighted.ends(USUAL_LEVEL), USUAL_LEVEL)
        return np.where(weighted.has_equal_weights, weighted.rows, np.fmin(allowed, weighted.rows))

    def effective_size(self, level: float) -> Array:
        share = ratio(self.sum(self.part) + self.blank(power=1), self.total)
        scatter = self.sum((self.part - share[self.tallies.label] * self.whole) ** 2)
        scatter = scatter + (1 - share) ** 2 * self.blank(power=2)
        errors = np.minimum(self.sum(self.rest > 0), self.sum(self.part > 0) + self.blank(power=0))
        measured = np.where(errors > 0, ratio(scatter, share * (1 - share) * self.total**2), 0)
        most = ratio(1, self.units())
        return hedged_size(measured, np.minimum(ratio(1, self.rows), most), most, errors, level)


def effective_size(tallies: Tallies, halves: Halves, level: float) -> Array:
    """For each class: the number of independent trials that would make a ratio as certain as the units make it."""
    return UnitShares(tallies, halves).effective_size(level)


def ratio_size(counts: Counts, tallies: Tallies | None, halves: Halves, level: float) -> Count:
    """The trials behind a ratio. With no `tallies`, the counts are of independent ones."""
    if tallies is None:
        return sum(halves(counts))
    return effective_size(tallies, halves, level).reshape(np.shape(counts.tp))


def residuals(counts: Array, trials: Array) -> Array:
    """For each unit: how far its count exceeds what the rate over all units would give it."""
    return counts - trials * ratio(counts.sum(), trials.sum())


def dispersion(false_positives: Array, images: Array, level: float) -> float:
    """How many times more a count per image varies between units than a Poisson count would."""
    scatter = np.square(residuals(false_positives, images)).sum()
    excess = np.fmax(ratio(scatter, false_positives.sum()) - 1, 0)
    return float(1 + excess * few_units_factor(np.fmax(kish_size(false_positives), FEWEST_UNITS), level))


def burst_dispersion(errors: Array, trials: Array, level: float) -> float:
    """The variance per error at the upper bound of the errors, from each unit's errors and trials.

    A sample that holds too few bursts also shows too little variance. The errors that it lacks would come in bursts
    like those that it holds, whose size is the third moment of the residuals over the second.
    """
    excess = residuals(errors, trials)
    variance = np.square(excess).sum()
    burst = ratio((excess**3).sum(), variance)
    lacking = score_reach(variance, burst, level)
    return float(ratio(variance + burst * lacking, errors.sum() + lacking))
