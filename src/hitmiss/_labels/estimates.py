"""From verdicts on a random sample of the errors, the metrics that a review of all of them would give."""

from bisect import bisect_left
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv, gammaln

from hitmiss._core.arrays import Array
from hitmiss._core.counts import Counts


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


class ReviewedErrors(NamedTuple):
    """The verdicts on the errors of one kind. One that is neither cleared nor upheld is unreviewed, or unsure."""

    cleared: Array  # it is no error once its label is fixed
    upheld: Array
    sampled: Array
    weights: Array

    def of(self, rows: Array) -> "ReviewedErrors":
        return ReviewedErrors(*(column[rows] for column in self))

    @property
    def has_sample(self) -> bool:
        return bool(self.weights[self.sampled & (self.cleared | self.upheld)].sum() > 0)


def cleared_errors(findings: ReviewedErrors, level: float) -> Estimate:
    """The number, or the weight, of these errors that a full review would clear.

    Only the sample is extrapolated. Errors that were picked by hand can only narrow the result.
    """
    cleared, upheld, sampled, weights = findings
    least, most = float(weights[cleared].sum()), float(weights[~upheld].sum())
    if not findings.has_sample:
        return Estimate(least, least, most)
    if (weights == weights[0]).all():
        unsure = sampled & ~cleared & ~upheld
        drawn, seen, undecided = (int(rows.sum()) for rows in (sampled, sampled & cleared, unsure))
        estimate = weights[0] * np.array(cleared_in_sample(len(weights), drawn, seen, undecided, level))
    else:
        estimate = weights.sum() * np.array(cleared_share_of_weight(findings, level))
    return Estimate(*np.clip(estimate, least, most).tolist())


def cleared_in_sample(errors: int, drawn: int, cleared: int, unsure: int, level: float) -> Estimate:
    """The number of all the errors that a full review would clear, with the exact hypergeometric interval.

    An unsure verdict counts against the model in `low` and for it in `high`, and stays out of `value`.
    """
    tail, upheld = (1 - level) / 2, drawn - cleared - unsure
    low = fewest_plausible(errors, drawn, cleared, tail)
    high = errors - fewest_plausible(errors, drawn, upheld, tail)
    value = errors * cleared / (cleared + upheld) if cleared + upheld else 0
    return Estimate(min(max(value, low), high), low, high)


@lru_cache(1024)
def fewest_plausible(population: int, drawn: int, seen: int, tail: float) -> int:
    """The fewest marked ones in a population for which a sample shows `seen` or more with a chance above `tail`."""

    def is_plausible(marked: int) -> bool:
        outcomes = np.arange(max(seen, drawn - (population - marked)), min(drawn, marked) + 1)
        ways = log_choose(marked, outcomes) + log_choose(population - marked, drawn - outcomes)
        return bool(np.exp(ways - log_choose(population, drawn)).sum() > tail)

    return bisect_left(range(population + 1), True, key=is_plausible)


def log_choose(n: int, k: Array | int) -> Array:
    return gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)


def cleared_share_of_weight(findings: ReviewedErrors, level: float) -> Estimate:
    """Clopper and Pearson's interval, on Kish's effective size of the sample.

    That size comes from the weights of all the errors, so it allows for heavy ones that the sample happened to miss.
    """
    cleared, upheld, sampled, weights = findings
    size = sampled.sum() * weights.mean() ** 2 / (weights**2).mean()
    for_model, against = (weights[sampled & rows].sum() / weights[sampled].sum() for rows in (cleared, upheld))

    def lower_bound(share: float) -> float:
        return float(betaincinv(share * size, (1 - share) * size + 1, (1 - level) / 2)) if share else 0.0

    return Estimate(for_model / (for_model + against), lower_bound(for_model), 1 - lower_bound(against))


def corrected_precision(counts: Counts, false_positives: Estimate) -> Estimate:
    """Each cleared false positive becomes a true positive."""
    return Estimate(*(float(fixed(counts, cleared, 0).precision) for cleared in false_positives))


def corrected_accuracy(counts: Counts, wrong_answers: Estimate) -> Estimate:
    """The corrected accuracy of a multiclass task, which is the recall of its pooled counts."""
    return Estimate(*(float(fixed(counts, cleared, cleared).recall) for cleared in wrong_answers))


def fixed(counts: Counts, false_positives: float, false_negatives: float) -> Counts:
    return Counts(tp=counts.tp + false_positives, fp=counts.fp - false_positives, fn=counts.fn - false_negatives)


def corrected_recall(counts: Counts, false_positives: Estimate, false_negatives: Estimate, both: bool) -> Estimate:
    """Each cleared false negative goes as well. `both` is whether both kinds were sampled."""

    def recall(gained: float, dropped: float) -> float:
        return float(fixed(counts, gained, dropped).recall)

    value = recall(false_positives.value, false_negatives.value)

    def reach(gained: float, dropped: float) -> float:
        """From `value` to the end of the interval at which the two counts are these."""
        at_once = abs(recall(gained, dropped) - value)
        if not both:
            return at_once
        # Two independent samples seldom both err to the limit, so their distances add as squares (MOVER).
        singly = recall(gained, false_negatives.value) - value, recall(false_positives.value, dropped) - value
        return min(float(np.hypot(*singly)), at_once)

    low = value - reach(false_positives.low, false_negatives.low)
    return Estimate(value, low, value + reach(false_positives.high, false_negatives.high))
