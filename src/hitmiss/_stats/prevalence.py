"""What a model's answers mean where positives are rarer, or commoner, than in the test set."""

from typing import Any

import numpy as np

from hitmiss._core.abilities import BoxTask, ItemTask
from hitmiss._core.arrays import ratio
from hitmiss._core.counts import OUTCOMES, RATIOS, Counts, pooled, rate
from hitmiss._core.interval import Interval
from hitmiss._core.messages import InputError
from hitmiss._core.outcomes import Tallies
from hitmiss._core.task import Task, Threshold, is_unknown
from hitmiss._options import Options
from hitmiss._stats.effective_sample_size import ratio_size
from hitmiss._stats.interval_formulas import logit_interval, ratio_interval, wilson

RATES = ("recall", "specificity")
PREDICTIVE = ("precision", "npv")


def at_prevalence(task: Task, threshold: Threshold, prevalence: float, level: float) -> dict[str, Any]:
    """With several classes: each class at that prevalence, and the classes pooled."""
    box_task, item_task = BoxTask.of(task), ItemTask.of(task)
    if task.labelled is not task:
        task.refuse(Options.prevalence)
    if not task.has_single_errors:
        raise InputError(f"{Options.prevalence} is a share of items, and does not apply to pixels. Leave it out.")
    if not (task.has_tn or box_task):
        raise InputError(
            f"{Options.prevalence} needs TN, to know how often a negative is flagged. Give it with {Options.tn}."
        )
    counts, tallies = box_task.presence(threshold) if box_task else task.counts(threshold), None
    if item_task and not item_task.items.independent and not is_unknown(threshold):
        tallies = box_task.image_outcomes(threshold).tallies() if box_task else item_task.tallies(threshold)
    positives, negatives = (ratio_size(counts, tallies, RATIOS[name], level) for name in RATES)
    if task.items is None and not task.binomial:  # sums of weights, with no rows to tell what they are worth
        positives = negatives = positives * np.nan

    rates = []
    if tallies and (tallies.weighted or has_mixed_units(tallies)):  # Mercaldo's variance allows for neither
        rates = [ratio_interval(counts, RATIOS[name], level, tallies) for name in RATES]

    def of_class(k: int) -> dict[str, Any]:
        if rates:
            intervals = from_ends(rates[0].of_class(k), rates[1].of_class(k), prevalence, "rate_ends")
        else:
            intervals = predictive_intervals(counts[k], positives[k], negatives[k], prevalence, level)
        return expected(counts[k], prevalence) | {"intervals": intervals}

    if task.positive is not None or len(task.classes) == 1:
        return of_class(task.positive or 0)
    # The classes of one item are not independent trials, so the pooled metrics have no interval.
    return expected(pooled(counts), prevalence) | {"classes": {x: of_class(k) for k, x in enumerate(task.classes)}}


def has_mixed_units(tallies: Tallies) -> bool:
    """Whether a group holds both positives and negatives, so that recall and specificity may move together."""
    cells = tallies.cells()
    return bool(((cells.support > 0) & (cells.fp + cells.tn > 0)).any())


def shares(recall: Any, specificity: Any, prevalence: float) -> Counts:
    """The share of all items that has each outcome."""
    present, absent = prevalence, 1 - prevalence
    return Counts(
        tp=present * recall, fn=present * (1 - recall), tn=absent * specificity, fp=absent * (1 - specificity)
    )


def expected(counts: Counts, prevalence: float) -> dict[str, Any]:
    each = shares(counts.recall, counts.specificity, prevalence)
    per_item = {name: getattr(each, name) for name in OUTCOMES}
    return {"prevalence": prevalence, **{name: rate(each, name) for name in PREDICTIVE}, "per_item": per_item}


def from_ends(recall: Interval, specificity: Interval, prevalence: float, method: str) -> dict[str, Interval]:
    """Both metrics rise with both rates."""
    worst, best = shares(recall.low, specificity.low, prevalence), shares(recall.high, specificity.high, prevalence)
    return {name: Interval(rate(worst, name), rate(best, name), method) for name in PREDICTIVE}


def predictive_intervals(
    counts: Counts, positives: float, negatives: float, prevalence: float, level: float
) -> dict[str, Interval]:
    recall, specificity = counts.recall, counts.specificity
    if recall in (0, 1) or specificity in (0, 1):  # there is no logit
        rates = wilson(recall, positives, level), wilson(specificity, negatives, level)
        return from_ends(*rates, prevalence, "wilson_ends")
    variances = {
        "precision": ratio(1 - recall, recall * positives) + ratio(specificity, (1 - specificity) * negatives),
        "npv": ratio(recall, (1 - recall) * positives) + ratio(1 - specificity, specificity * negatives),
    }
    each = shares(recall, specificity, prevalence)
    return {name: logit_interval(rate(each, name), variances[name], level, "mercaldo_logit") for name in PREDICTIVE}
