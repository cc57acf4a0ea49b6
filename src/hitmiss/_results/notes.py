"""What the reader should know about the figures themselves. Notes on the input come with the task."""

from collections.abc import Iterator

import numpy as np

from hitmiss._core.abilities import ItemTask
from hitmiss._core.arrays import Array
from hitmiss._core.messages import Note, amount, capitalised, some
from hitmiss._core.metric import AreaMetric, CountMetric, Metric
from hitmiss._core.task import is_unknown
from hitmiss._core.weighted_counts import FN, FP
from hitmiss._metrics.ratios import PRECISION, RECALL
from hitmiss._options import Options
from hitmiss._results.views import Views
from hitmiss._stats.intervals import examples_needed
from hitmiss._stats.weighted_ratios import WeightedRatio

NOTABLE_MOVE = 0.05  # of a ratio, by one row


def notes_on(views: Views) -> list[Note]:
    notes = [*views.task.notes, *views.run.notes, *undefined(views), *too_few(views), *views.intervals.notes]
    notes += heavy_rows(views)
    if views.folds:
        notes += views.folds.notes
    if views.decision:
        from hitmiss._results.decision_notes import decision_notes

        notes += decision_notes(views.decision, views.goal, views.task.size)
    if views.explanation:
        notes += views.explanation.notes
    if views.correction:
        notes += views.correction.notes()
    return list(dict.fromkeys(notes))


def undefined(views: Views) -> Iterator[Note]:
    task, classes, unknown = views.task, views.classes, is_unknown(views.run.threshold)
    if not task.has_counts:
        return
    if unknown:
        message = "The scores leave [0, 1], so 0.5 is no natural threshold, and the counts are undefined."
        yield Note(
            "no_threshold", f"{message} Give one with {Options.threshold}, or choose one with a target or costs."
        )
    ratios = sorted(CountMetric.among(task.profile.class_metrics), key=lambda metric: not metric.averaged)
    areas = AreaMetric.among(task.profile.class_metrics) if task.scored else []
    for metric in areas if unknown else [*ratios, *areas]:
        if metric.undefined_when and metric.key in classes:
            yield from undefined_by_class(views, metric)
    if task.has_tn and not unknown:
        for metric in CountMetric.among(task.profile.metrics):
            if metric.undefined_when and metric.key not in classes and np.isnan(views.summary[metric.key]):
                yield Note("undefined", f"{capitalised(metric.title)} is undefined (0/0): {metric.undefined_when}.")


def undefined_by_class(views: Views, metric: Metric) -> Iterator[Note]:
    task, title, why = views.task, capitalised(metric.title), metric.undefined_when
    lacking, total = task.shown[np.isnan(task.of_shown(views.classes[metric.key]))], len(task.shown)
    if not task.profile.names_classes:
        if task.positive in lacking:
            yield Note("undefined", f"{title} is undefined (0/0): {why}.")
    elif lacking.size:
        message = f"{title} is undefined for {some(task.classes[label] for label in lacking)} (0/0: {why})."
        if metric.averaged and len(lacking) < total:
            message += f" Its average is the mean of {total - len(lacking):,} of {total:,} classes."
        yield Note("undefined", message)


def scarce_classes(views: Views) -> Array:
    """Whether each class has too few examples to judge. Weights and pixels are no examples, so items are counted."""
    task, support = views.task, views.classes["support"]
    if not task.has_single_errors or (task.items is not None and task.items.weights is not None):
        support = task.examples()
    return (support > 0) & (support < examples_needed(views.options.level))


def too_few(views: Views) -> Iterator[Note]:
    task = views.task
    scarce = task.shown[task.of_shown(scarce_classes(views))]
    if not task.profile.names_classes:
        scarce = scarce[scarce == task.positive]
    if scarce.size:
        names = f"{task.words.evidence} {some(task.classes[label] for label in scarce)}"
        names = names if task.profile.names_classes else "positives"
        needed = f"it takes {examples_needed(views.options.level)} to know a recall within 20 points"
        yield Note("too_few_examples", f"There are too few {names} to judge: {needed}.")


def heavy_rows(views: Views) -> Iterator[Note]:
    task, threshold = ItemTask.of(views.task), views.run.threshold
    if task is None or task.positive is None or task.items.weights is None or is_unknown(threshold):
        return
    weighted, counts = task.outcomes(threshold).weighted_counts(), task.counts(threshold)[task.positive]
    assert weighted
    for metric, error, outcome in ((RECALL, "false negative", FN), (PRECISION, "false positive", FP)):
        ratio, weight = WeightedRatio.of(weighted, metric.rests_on), weighted.unseen[outcome, 0]
        value, moved = ratio.value[0], counts.tp / (ratio.total[0] + weight)
        if value - moved > NOTABLE_MOVE and weight > 2 * ratio.total[0] / ratio.rows[0]:
            yield Note(
                "heavy_rows",
                f"One more {error} among the rows that weigh {amount(weight)} would take {metric.title} from "
                f"{value:.0%} to {moved:.0%}. Its interval allows for that; to narrow it, label more of those rows.",
            )
