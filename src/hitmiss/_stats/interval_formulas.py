"""Confidence intervals that have a closed form.

A region is one class in one image or group. Where a few large regions hold most of the pixels, a sample often shows
only small ones failing, and so shows too few errors and too little variance at once. It does show how large the regions
are, and how far their pixels fail together. Those give the clumps in which the errors that it lacks would come.
"""

import numpy as np

from hitmiss._core.arrays import Array, ratio
from hitmiss._core.counts import RATIOS, Count, Counts, Halves, share
from hitmiss._core.interval import Interval
from hitmiss._core.outcomes import Tallies
from hitmiss._core.ranking import Ranking
from hitmiss._stats.effective_sample_size import (
    UNSEEN_FAILURE,
    UnitShares,
    dispersion,
    normal_quantile,
    ratio_size,
    score_reach,
)
from hitmiss._stats.weighted_ratios import WeightedRatio

ROWS_FOR_WILSON = 10  # it covers too seldom on one or two rows, and a heavy stratum often has so few errors
LEAST_DESIGN_EFFECT = 0.9  # below it, strata save more variance than Wilson's interval, which ignores them, is worth


def clump_sizes(regions: UnitShares) -> Array:
    """Each class's clump in pixels, if the regions' error rates were dealt out at random. At most a whole region."""
    sizes, value = regions.whole, ratio(regions.sum(regions.part), regions.total)
    between = regions.sum(np.nan_to_num(ratio((regions.part - value[regions.tallies.label] * sizes) ** 2, sizes)))
    unseen = UNSEEN_FAILURE * ratio(regions.total, regions.sum(sizes > 0))
    correlation = ratio(between + unseen, regions.total * value * (1 - value) + unseen)
    squares, cubes = regions.sum(sizes**2), regions.sum(sizes**3)
    return np.minimum(correlation * ratio(cubes, squares), ratio(squares, regions.total))


def clumps_of(regions: Tallies, halves: Halves, pooled: bool) -> Count:
    """A wrong pixel has two classes, so the errors of the largest class, the background, are those of the others."""
    unions = UnitShares(regions, RATIOS["jaccard"])
    largest = np.argsort(unions.total)[-1:]
    of_others = np.fmax.reduce(np.delete(clump_sizes(unions), largest), initial=0)
    if pooled:
        return of_others
    clumps = clump_sizes(UnitShares(regions, halves))
    clumps[largest] = of_others
    return clumps


def clumped_ends(counts: Counts, halves: Halves, size: Count, regions: Tallies, level: float) -> tuple[Count, Count]:
    """Wilson's ends on `size` trials, where the errors that part an end from the value come in clumps."""
    value = share(counts, halves)
    clumps = clumps_of(regions, halves, pooled=np.ndim(value) == 0)
    noise = np.fmax(ratio(clumps, sum(halves(counts))), ratio(1, size))
    # An end solves (end - value)² = z² (value (1 - value) / size + noise (end (1 - end) - value (1 - value))).
    scale = 1 + normal_quantile(level) ** 2 * noise
    variance, slope = ratio(value * (1 - value), size * scale), ratio(noise * (1 - 2 * value), scale)
    return value - score_reach(variance, -slope, level), value + score_reach(variance, slope, level)


def wilson(proportion: Count, n: Count, level: float, method: str = "wilson") -> Interval:
    z2 = normal_quantile(level) ** 2
    with np.errstate(invalid="ignore"):
        centre = (n * proportion + z2 / 2) / (n + z2)
        half_width = np.sqrt(z2 * (n * proportion * (1 - proportion) + z2 / 4)) / (n + z2)
    low, high = np.where(proportion == 0, 0, centre - half_width), np.where(proportion == 1, 1, centre + half_width)
    return Interval(low[()], high[()], method)


def logit_interval(value: Count, variance: Count, level: float, method: str) -> Interval:
    """`variance` is that of the value's logit."""
    with np.errstate(all="ignore"):
        odds, factor = np.divide(value, 1 - value), np.exp(normal_quantile(level) * np.sqrt(variance))
        return Interval(odds / (odds + factor), odds / (odds + 1 / factor), method)


def ratio_interval(counts: Counts, halves: Halves, level: float, tallies: Tallies | None = None) -> Interval:
    """Wilson's interval; with `tallies`, on the effective sample size, or for a weighted sample."""
    if tallies and tallies.weighted:
        interval = weighted_interval(tallies, halves, level)
        return interval if np.ndim(counts.tp) else interval.of_class(0)
    method = "wilson" if tallies is None else "wilson_effective"
    value, size = share(counts, halves), ratio_size(counts, tallies, halves, level)
    interval = wilson(value, size, level, method)
    if tallies and tallies.regions:
        low, high = clumped_ends(counts, halves, size, tallies.regions, level)
        return interval.including(low).including(high)
    return interval


def weighted_interval(tallies: Tallies, halves: Halves, level: float) -> Interval:
    """The interval of each class. Equal weights alone change nothing; groups can only widen it."""
    assert tallies.weighted
    rows, units = WeightedRatio.of(tallies.weighted, halves), UnitShares(tallies, halves)
    plain, unseen = wilson(rows.value, rows.rows, level), tallies.weighted.unseen
    is_unweighted = np.isclose(unseen.min(axis=0), unseen.max(axis=0), atol=0)
    equal = rows.has_equal_weights & (is_unweighted | (rows.fewest_rows >= ROWS_FOR_WILSON))
    equal &= rows.design_effect(rows.part, rows.rest) > LEAST_DESIGN_EFFECT
    low, high = np.where(equal, (plain.low, plain.high), rows.ends(level))
    methods = np.where(equal, "wilson_effective", "beta_weighted").astype(object)
    clustered = units.clusters() < rows.rows * (1 - 1e-6)
    if clustered.any():
        wider = wilson(rows.value, units.effective_size(level), level)
        low = np.where(clustered, np.minimum(low, wider.low), low)
        high = np.where(clustered, np.maximum(high, wider.high), high)
    return Interval(low, high, methods)


def per_image_interval(false_positives: Array, images: Array, level: float) -> Interval:
    """The score interval of a Poisson rate, from each unit's count and its number of images."""
    mean, slope = (
        ratio(false_positives.sum(), images.sum()),
        ratio(dispersion(false_positives, images, level), images.sum()),
    )
    below, above = (score_reach(mean * slope, side * slope, level) for side in (-1, 1))
    return Interval(max(mean - below, 0), mean + above, "poisson_effective")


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


def newcombe(auc: float, positives: float, negatives: float, level: float) -> Interval:
    """The areas that the observed one does not contradict, under Hanley and McNeil's variance made symmetric."""
    from scipy.optimize import brentq

    if np.isnan(auc):
        return Interval(np.nan, np.nan, "newcombe")
    z2 = normal_quantile(level) ** 2

    def excess(area: float) -> float:
        shape = 1 + ((positives + negatives) / 2 - 1) * ((1 - area) / (2 - area) + area / (1 + area))
        return (auc - area) ** 2 - z2 * area * (1 - area) * shape / (positives * negatives)

    inside = min(max(auc, 1e-13), 1 - 1e-13)
    low, high = (brentq(excess, *sorted((end, inside))) if excess(end) > 0 else end for end in (0.0, 1.0))
    return Interval(low, high, "newcombe")


def auc_variance(ranking: Ranking) -> float:
    positives, negatives = ranking.positives.scores, ranking.negatives.scores
    return delong_variance(share_below(negatives, positives), share_below(positives, negatives))


def plain_delong_interval(ranking: Ranking, auc: float, level: float) -> Interval:
    reach = normal_quantile(level) * np.sqrt(auc_variance(ranking))
    return Interval(np.maximum(auc - reach, 0), np.minimum(auc + reach, 1), "delong")


def auc_interval(ranking: Ranking, auc: float, level: float) -> Interval:
    """The wider of two: DeLong's alone is far too narrow on small, well-separated samples."""
    delong = logit_interval(auc, ratio(auc_variance(ranking), (auc * (1 - auc)) ** 2), level, "delong_logit")
    score = newcombe(auc, len(ranking.positives.scores), len(ranking.negatives.scores), level)
    return delong if delong.high - delong.low > score.high - score.low else score


def ap_interval(ranking: Ranking, ap: float, level: float) -> Interval:
    """A logit interval on the number of positives; or Wilson's, where AP is too near 0 or 1 for its logit."""
    positives = len(ranking.positives.scores)
    if ap * positives < 1 or (1 - ap) * positives < 1:
        return wilson(ap, positives, level, "logit")
    return logit_interval(ap, ratio(1, positives * ap * (1 - ap)), level, "logit")
