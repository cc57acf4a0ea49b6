"""Intervals that have a formula."""

from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from hitmiss._core.arrays import Array, ratio
from hitmiss._core.counts import RATIOS, Counts
from hitmiss._core.outcomes import Tallies
from hitmiss._core.ranking import Ranking


class Estimate(NamedTuple):
    """An interval; or one for each class, where the fields are arrays."""

    low: Any
    high: Any
    method: Any

    def of_class(self, label: int) -> "Estimate":
        method = self.method if isinstance(self.method, str) else self.method[label]
        return Estimate(self.low[label], self.high[label], method)

    def including(self, other: "Estimate") -> "Estimate":
        return Estimate(np.fmin(self.low, other.low), np.fmax(self.high, other.high), self.method)

    def mirrored(self) -> "Estimate":
        return Estimate(1 - self.high, 1 - self.low, self.method)


def normal_quantile(level: float) -> float:
    return NormalDist().inv_cdf((1 + level) / 2)


def student_quantile(level: float, units: Any) -> Any:
    """Fisher's series for Student's t with units - 1 degrees of freedom. It spares importing SciPy on every run."""
    z, freedom = normal_quantile(level), np.maximum(units - 1, 1.0)
    terms = ((z**3 + z) / 4, (5 * z**5 + 16 * z**3 + 3 * z) / 96, (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384)
    return z + sum(term / freedom ** (power + 1) for power, term in enumerate(terms))


def wilson(share: Any, n: Any, level: float, method: str = "wilson") -> Estimate:
    z2 = normal_quantile(level) ** 2
    with np.errstate(invalid="ignore"):
        centre, half = (n * share + z2 / 2) / (n + z2), np.sqrt(z2 * (n * share * (1 - share) + z2 / 4)) / (n + z2)
    return Estimate(np.where(share == 0, 0, centre - half)[()], np.where(share == 1, 1, centre + half)[()], method)


def logit_interval(value: Any, variance: Any, level: float, method: str) -> Estimate:
    """`variance` is that of the value's logit."""
    with np.errstate(all="ignore"):
        odds, factor = np.divide(value, 1 - value), np.exp(normal_quantile(level) * np.sqrt(variance))
        return Estimate(odds / (odds + factor), odds / (odds + 1 / factor), method)


def effective_size(tallies: Tallies, name: str, level: float) -> Array:
    """By class: the number of independent trials that would make a ratio as certain as the units make it."""
    part, rest = RATIOS[name](tallies.cells())
    whole, trials = part + rest, tallies.trials.astype(float)

    def by_class(values: Array) -> Array:
        return np.bincount(tallies.label, values, tallies.class_count)

    # A unit with no tally for a class holds only TN, which some ratios count among their part.
    counts_tn = RATIOS[name](Counts(tp=0, fp=0, fn=0, tn=1))[0]
    blank, blank_squares, blank_units = (
        counts_tn * np.maximum(x.sum() - by_class(x[tallies.unit]), 0) for x in (trials, trials**2, np.sign(trials))
    )
    total, units = by_class(whole) + blank, by_class(whole > 0) + blank_units
    share = ratio(by_class(part) + blank, total)
    scatter = by_class((part - share[tallies.label] * whole) ** 2) + (1 - share) ** 2 * blank_squares
    measured = ratio(share * (1 - share) * total**2, scatter) * ratio(units - 1, units)
    measured *= (normal_quantile(level) / student_quantile(level, units)) ** 2

    # A few errors cannot show whether errors come together, so assume that they do until more are seen.
    together = ratio(total**2, by_class(whole.astype(float) ** 2) + blank_squares)
    trust = np.minimum(by_class(rest > 0), by_class(part > 0) + blank_units)
    trust = trust / (trust + 2)
    measured = np.fmin(measured, np.maximum(total * tallies.rows_per_weight, together))
    return ratio(1, ratio(trust, np.maximum(measured, 1)) + ratio(1 - trust, together))


def ratio_interval(counts: Counts, name: str, level: float, tallies: Tallies | None = None) -> Estimate:
    """Wilson's interval; with `tallies`, on the effective sample size."""
    if name == "f1":
        low, high, method = ratio_interval(counts, "jaccard", level, tallies)
        return Estimate(2 * low / (1 + low), 2 * high / (1 + high), method)
    part, rest = RATIOS[name](counts)
    if tallies is None:
        return wilson(ratio(part, part + rest), part + rest, level)
    size = effective_size(tallies, name, level).reshape(np.shape(part))
    return wilson(ratio(part, part + rest), size, level, "wilson_effective")


def mean_interval(values: Array, sizes: Array, level: float) -> Estimate:
    """For a count per image: `values` and `sizes` are each unit's count and its number of images."""
    mean, z2 = ratio(values.sum(), sizes.sum()), student_quantile(level, len(values)) ** 2
    reach = z2 * dispersion(values, sizes) / sizes.sum()  # the score interval of a Poisson rate
    half = np.sqrt(reach * mean + reach**2 / 4)
    return Estimate(max(mean + reach / 2 - half, 0), mean + reach / 2 + half, "poisson_effective")


def dispersion(values: Array, sizes: Array) -> float:
    """How many times more counts vary between units than chance alone would make them."""
    scatter = ((values - sizes * ratio(values.sum(), sizes.sum())) ** 2).sum()
    return float(np.fmax(ratio(scatter, values.sum()), 1))


def placements(true: Array, scores: Array) -> tuple[Array, Array]:
    """DeLong's components: for each positive the share of negatives below it, and the reverse."""
    ranking = Ranking.of(true, scores)
    return (
        share_below(ranking.negatives.scores, scores[true]),
        1 - share_below(ranking.positives.scores, scores[~true]),
    )


def share_below(ordered: Array, scores: Array) -> Array:
    return ratio(np.searchsorted(ordered, scores, "left") + np.searchsorted(ordered, scores, "right"), 2 * len(ordered))


def delong_variance(*components: Array) -> float:
    return sum(x.var(ddof=1) / len(x) if len(x) > 1 else np.nan for x in components)


def newcombe(auc: float, positives: float, negatives: float, level: float) -> Estimate:
    """The areas that the observed one does not contradict, under Hanley and McNeil's variance made symmetric."""
    from scipy.optimize import brentq

    if auc != auc:
        return Estimate(np.nan, np.nan, "newcombe")

    def excess(area: float) -> float:
        shape = 1 + ((positives + negatives) / 2 - 1) * ((1 - area) / (2 - area) + area / (1 + area))
        return (auc - area) ** 2 - normal_quantile(level) ** 2 * area * (1 - area) * shape / (positives * negatives)

    inside = min(max(auc, 1e-13), 1 - 1e-13)
    low, high = (brentq(excess, *sorted((end, inside))) if excess(end) > 0 else end for end in (0.0, 1.0))
    return Estimate(low, high, "newcombe")


def auc_interval(ranking: Ranking, level: float) -> Estimate:
    """The wider of two: DeLong's alone is far too narrow on small, well-separated samples."""
    hits, alarms, auc = ranking.positives.scores, ranking.negatives.scores, ranking.areas()[0]
    variance = delong_variance(share_below(alarms, hits), share_below(hits, alarms))
    delong = logit_interval(auc, ratio(variance, (auc * (1 - auc)) ** 2), level, "delong_logit")
    score = newcombe(auc, len(hits), len(alarms), level)
    return delong if delong.high - delong.low > score.high - score.low else score


def ap_interval(ap: Any, positives: Any, level: float) -> Estimate:
    low, high, method = logit_interval(ap, ratio(1, positives * ap * (1 - ap)), level, "logit")
    extreme, edge = (ap * positives < 1) | ((1 - ap) * positives < 1), wilson(ap, positives, level)  # no usable logit
    return Estimate(np.where(extreme, edge.low, low)[()], np.where(extreme, edge.high, high)[()], method)
