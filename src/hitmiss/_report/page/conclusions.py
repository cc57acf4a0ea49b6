"""The sentences that a page opens with: which model is better, and which label is the weakest."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from hitmiss._core.messages import capitalised, quoted
from hitmiss._core.task import is_unknown
from hitmiss._report.changes import model, verdict
from hitmiss._report.formatting import count, is_share, p_value, percent, signed, signed_span
from hitmiss._results.compared_models import ComparisonResults, ModelResults
from hitmiss._results.report_results import with_choice
from hitmiss._results.results import Results
from hitmiss._results.threshold_grid import threshold_grid

# Of each, the first that a task has speaks for the model as a whole.
COUNTED = ("miou", "f1", "accuracy")
RANKED = ("map", "roc_auc", "ap")
LEAST_GAIN = 0.02  # of F1, for another threshold to be worth a warning


def which_is_better(changes: ComparisonResults, difference: Mapping[str, Any]) -> Iterator[str]:
    """By the predictions that count, and then by the scores at all thresholds. The two may disagree."""
    task, level = changes.new.task, changes.options.level
    sections = {"": difference["summary"], "macro ": difference.get("macro", {})}
    old, new = map(model, changes.names)
    for keys, lead in ((COUNTED, ""), (RANKED, "Over all thresholds, ")):
        tested = [
            (prefix, task.profile.metric(key), of[key])
            for prefix, of in sections.items()
            for key in keys
            if key in of and of[key]["p"] is not None
        ]
        if not tested:
            continue
        prefix, metric, change = tested[0]
        winner = {"better": f"{new} is better than {old}", "worse": f"{old} is better than {new}"}
        finding = winner.get(verdict(metric, change, level), f"neither {new} nor {old} is clearly better")
        if not lead and not finding.startswith(changes.names):  # a user's name for a model keeps its case
            finding = capitalised(finding)
        yield (
            f"{lead}{finding}: {prefix}{metric.title} changes by {signed(metric, change['change'])}"
            f"{' points' if is_share(metric) else ''} ({level * 100:g}% confidence interval "
            f"{signed_span(metric, change)}, p-value {p_value(change['p'])})."
        )


def unsuited_thresholds(models: Mapping[str, Results]) -> Iterator[str]:
    for name, results in models.items():
        task, threshold = results.task, results.run.threshold
        if results.decision or not isinstance(threshold, float) or is_unknown(threshold) or task.picks_a_class:
            continue
        best = with_choice(results, None, threshold_grid(results)).decision
        if best is None or best.threshold is None:
            continue
        now, then = (task.overall(task.counts(at)).f1 for at in (threshold, task.cutoff(best.threshold)))
        if then - np.nan_to_num(now) >= LEAST_GAIN:
            yield (
                f"Threshold {task.threshold_text(threshold)} does not suit {model(name)}: its F1 is {percent(now)} "
                f"there, and {percent(then)} at {task.threshold_text(best.threshold)}. Compare each model at a "
                "threshold that suits it."
            )


def conclusion(changes: ComparisonResults | ModelResults) -> dict[str, list[str]]:
    if isinstance(changes, ModelResults):
        pairs = [(pair, changes.document["differences"][name]) for name, pair in changes.pairs.items()]
    else:
        pairs = [(changes, changes.document["difference"])]
    return {
        "findings": [line for pair, difference in pairs for line in which_is_better(pair, difference)],
        # A target has put each model at a threshold of its own.
        "warnings": [] if changes.options.targets else list(unsuited_thresholds(changes.models)),
    }


def weakest_label(results: Results) -> str | None:
    """Where an item may have several labels, the pooled metrics hide a weak one."""
    task = results.task
    if task.positive is not None or task.picks_a_class or not task.has_tn:
        return None
    counts = task.counts(results.run.threshold)
    labels = [label for label in task.shown.tolist() if counts.support[label] > 0 and counts.f1[label] < 1]
    if not labels:
        return None
    label = labels[np.argmin(counts.f1[labels])]
    own = counts[label]
    return (
        f"The weakest label is {quoted(task.classes[label])}, with an F1 of {percent(own.f1)}: "
        f"{count(own.tp)} of {count(own.support)} found, and {count(own.fp)} wrongly given."
    )
