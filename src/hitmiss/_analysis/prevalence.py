"""What a model's answers mean where positives are rarer, or commoner, than in the test set."""

from typing import Any

import numpy as np

from hitmiss._analysis.effective import effective_size
from hitmiss._analysis.estimates import logit_interval
from hitmiss._core.arrays import ratio
from hitmiss._core.counts import Counts, pooled
from hitmiss._core.problems import InputError, require_fraction
from hitmiss._core.task import Task, Threshold


def at_prevalence(task: Task, threshold: Threshold, prevalence: float, level: float) -> dict[str, Any]:
    """With several classes: each class at that prevalence, and the classes pooled."""
    require_fraction(prevalence, "--prevalence")
    counts = task.presence(threshold) or task.counts(threshold)
    if not task.has_tn and task.name != "detection":
        raise InputError("--prevalence needs TN, to know how often a negative is flagged. Give it with --tn.")
    sizes = counts.support, counts.fp + counts.tn
    if task.has_tn and not task.binomial:
        tallies = task.tallies(threshold)
        sizes = effective_size(tallies, "recall", level), effective_size(tallies, "specificity", level)
    each = [expect(counts[k], sizes[0][k], sizes[1][k], prevalence, level) for k in range(len(task.classes))]
    if task.positive is not None or len(each) == 1:
        return each[task.positive or 0]
    whole = expect(pooled(counts), np.nan, np.nan, prevalence, level)
    del whole["intervals"]  # the classes of one item are not independent trials
    return whole | {"classes": dict(zip(task.classes, each, strict=True))}


def expect(counts: Counts, positives: float, negatives: float, prevalence: float, level: float) -> dict[str, Any]:
    def shares(recall: float, specificity: float) -> Counts:
        present, absent = prevalence, 1 - prevalence
        return Counts(
            tp=present * recall, fn=present * (1 - recall), tn=absent * specificity, fp=absent * (1 - specificity)
        )

    recall, specificity = counts.recall, counts.specificity
    expected = shares(recall, specificity)
    if recall in (0, 1) or specificity in (0, 1):  # no logit; Mercaldo's adjustment moves both inwards
        recall, specificity = ((x * n + 2) / (n + 4) for x, n in ((recall, positives), (specificity, negatives)))
    variances = {
        "precision": ratio(1 - recall, recall * positives) + ratio(specificity, (1 - specificity) * negatives),
        "npv": ratio(recall, (1 - recall) * positives) + ratio(1 - specificity, specificity * negatives),
    }
    values, intervals = {name: getattr(expected, name) for name in variances}, {}
    for name, variance in variances.items():
        found = logit_interval(getattr(shares(recall, specificity), name), variance, level, "mercaldo_logit")
        intervals[name] = found._replace(
            low=np.minimum(found.low, values[name]), high=np.maximum(found.high, values[name])
        )
    per_item = {name: getattr(expected, name) for name in ("tp", "fp", "fn", "tn")}
    return {"prevalence": prevalence, **values, "per_item": per_item, "intervals": intervals}
