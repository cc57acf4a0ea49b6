"""The metrics of a diagnostic study, each a contrast between a rate among the positives and one among the negatives.

Their intervals are recovered from those of the two rates (Zou and Donner's MOVER), and so allow for groups, weights
and strata just as those do. Where a group holds both classes, they also allow for the two rates moving apart.
"""

from functools import partial

import numpy as np

from hitmiss._core.arrays import ratio
from hitmiss._core.counts import RATIOS, Count, rate
from hitmiss._core.interval import Interval
from hitmiss._core.metric import CountMetric, Evidence, Metric, Sample
from hitmiss._metrics.ratios import FNR, FPR, RECALL, SPECIFICITY
from hitmiss._stats.effective_sample_size import residuals

Rate = tuple[Count, Count, Count]  # its value, and the ends of its interval


def rates_of(first: Metric, second: Metric, evidence: Evidence, level: float) -> tuple[Rate, Rate] | None:
    assert first.closed_form and second.closed_form
    one, other = first.closed_form(evidence, level), second.closed_form(evidence, level)
    if one is None or other is None:
        return None
    counts = evidence.counts
    return (rate(counts, first.key), one.low, one.high), (rate(counts, second.key), other.low, other.high)


def correlation_of(first: Metric, second: Metric, evidence: Evidence) -> float:
    """Between the units' residuals. It is measured roughly among few units, so it may only widen an interval."""
    if evidence.tallies is None:
        return 0
    by_unit = (RATIOS[metric.key](evidence.tallies.by_unit()) for metric in (first, second))
    one, other = (residuals(part, part + rest) for part, rest in by_unit)
    return np.fmin(ratio(one @ other, np.linalg.norm(one) * np.linalg.norm(other)), 0)


def difference_ends(first: Rate, second: Rate, correlation: float) -> tuple[Count, Count]:
    def reach(one: Count, other: Count) -> Count:
        return np.sqrt(one**2 + other**2 - 2 * correlation * one * other)

    (a, a_low, a_high), (b, b_low, b_high) = first, second
    return a - b - reach(a - a_low, b_high - b), a - b + reach(a_high - a, b - b_low)


def youden_interval(evidence: Evidence, level: float) -> Interval | None:
    rates = rates_of(RECALL, FPR, evidence, level)
    return rates and Interval(*difference_ends(*rates, correlation_of(RECALL, FPR, evidence)), "mover")


def likelihood_ratio(above: Metric, below: Metric, sample: Sample) -> Count:
    divisor = rate(sample.counts, below.key)
    return ratio(rate(sample.counts, above.key), np.where(divisor > 0, divisor, np.nan))[()]


@np.errstate(divide="ignore", invalid="ignore")
def likelihood_ratio_interval(above: Metric, below: Metric, evidence: Evidence, level: float) -> Interval | None:
    if not (rates := rates_of(above, below, evidence, level)):
        return None
    (a, a_low, a_high), (b, b_low, b_high) = rates
    if a == 0 or b == 0:  # there is no logarithm, so take the ends of both rates at once
        return Interval(ratio(a_low, b_high), ratio(a_high, b_low), "wilson_ends")
    first, second = map(tuple, np.log(rates))
    low, high = np.exp(difference_ends(first, second, correlation_of(above, below, evidence)))
    return Interval(low, high, "mover_log")


LR_POSITIVE = CountMetric(
    "lr_positive",
    "LR+",
    partial(likelihood_ratio, RECALL, FPR),
    highest=np.inf,
    closed_form=partial(likelihood_ratio_interval, RECALL, FPR),
)
LR_NEGATIVE = CountMetric(
    "lr_negative",
    "LR-",
    partial(likelihood_ratio, FNR, SPECIFICITY),
    higher_is_better=False,
    highest=np.inf,
    closed_form=partial(likelihood_ratio_interval, FNR, SPECIFICITY),
)
YOUDEN = CountMetric(
    "youden",
    "Youden's J",
    lambda sample: sample.counts.recall + sample.counts.specificity - 1,
    lowest=-1,
    closed_form=youden_interval,
)
