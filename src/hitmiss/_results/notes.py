"""What the reader should know about the metrics and a chosen threshold. Notes on the input come with the task."""

from collections.abc import Iterator

import numpy as np

from hitmiss._core.abilities import ItemTask
from hitmiss._core.arrays import Array
from hitmiss._core.labels import Labels
from hitmiss._core.messages import Note, amount, capitalised, counted, quoted, some
from hitmiss._core.metric import AreaMetric, CountMetric, Metric
from hitmiss._core.task import is_unknown
from hitmiss._core.weighted_counts import FN, FP
from hitmiss._metrics.ratios import PRECISION, RECALL
from hitmiss._options import Options
from hitmiss._results.views import Views
from hitmiss._stats.decision import Decision
from hitmiss._stats.goals import Goal
from hitmiss._stats.intervals import examples_needed
from hitmiss._stats.weighted_ratios import WeightedRatio

NOTABLE_MOVE = 0.05  # of a ratio, by one row


def notes_on(views: Views) -> list[Note]:
    notes = [*views.task.notes, *views.run.notes, *undefined(views), *too_few(views), *views.intervals.notes]
    notes += [*heavy_rows(views), *uneven_labels(views)]
    if views.folds:
        notes += views.folds.notes
    if views.decision:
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


def uneven_labels(views: Views) -> Iterator[Note]:
    population = views.task.population
    if population is None or any(note.code == "uneven_labels" for note in views.run.notes):
        return
    from hitmiss._io.missing_rows import uneven_within

    for slicing in views.slicings:
        if (places := slicing.population_places) is None:
            continue
        if uneven_within(population.strata, ~population.has_label, Labels.of_integers(places)):
            yield Note(
                "uneven_labels",
                f"Some slices of {quoted(slicing.name)} have labels more often than others. Each slice's metrics "
                f"allow for that, but the overall ones lean toward those. Name it with {Options.strata}.",
            )


def decision_notes(decision: Decision, goal: Goal, items: float) -> Iterator[Note]:
    if decision.given:  # the metrics are then at a threshold that was not chosen here
        return
    if decision.threshold is None and decision.joint is None:
        yield unmet(decision)
    elif any(each.is_tuned for each in (goal, *goal.by_class.values())):
        message = "The threshold was tuned on this same data, so its metrics read a little high."
        yield Note("tuned_on_same_data", message)
    if decision.threshold is not None and decision.basis == "none":
        yield unpromised(decision)
    if goal.is_shared and not goal.by_class:
        yield from on_shared_limit(decision, items)
    else:
        yield from on_class_choices(decision)


def unmet(decision: Decision) -> Note:
    if decision.conflict:
        return Note("targets_conflict", "The targets conflict: each can be met, but no one threshold meets all.")
    best = [
        f"{metric} is undefined" if np.isnan(value) else f"the best {metric} is {value:.4g}"
        for metric, value in (decision.best or {}).items()
    ]
    return Note("target_out_of_reach", f"The target is out of reach at any threshold: {' and '.join(best)}.")


def unpromised(decision: Decision) -> Note:
    if decision.flagged_only:
        message = "No labelled item lies below the model's own threshold, so its misses may never have been labelled."
        return Note("flagged_only", f"{message} To promise a recall, also label a sample of what it did not flag.")
    if decision.tops_out:
        message = "The model tops out at about the target, so the threshold only meets it here."
        return Note("tops_out", f"{message} More labels would hardly help: ease the target, or improve the model.")
    needed = decision.more_needed
    remedy = f"Label about {counted(needed, 'more positive')}" if needed else "Ease the target"
    message = "There is too little data to promise the target on new data, so the threshold only meets it here."
    return Note("too_little_data", f"{message} {remedy}.")


def on_shared_limit(decision: Decision, images: float) -> Iterator[Note]:
    if decision.classes and decision.joint:
        together = sum(each.fp or 0 for each in decision.classes.values()) / images
        yield Note(
            "target_by_class",
            f"In the JSON, each of decision.classes may use the whole target, and together they raise {together:.3g} "
            "false positives per image here. Use decision.joint, which is what a file of thresholds holds.",
        )


def on_class_choices(decision: Decision) -> Iterator[Note]:
    choices, left_out = decision.classes.items(), "A file of thresholds leaves them out."
    if decision.joint and decision.joint.keys() >= {name for name, _ in choices}:
        left_out = "They get the threshold that the other classes share."
    lacking = [name for name, each in choices if each.threshold is None]
    is_said_already = decision.threshold is None and decision.joint is None and len(lacking) == len(choices)
    if lacking and not is_said_already:
        yield Note("target_out_of_reach", f"No threshold meets the target for {some(lacking)}. {left_out}")
    if capped := [name for name, each in choices if each.tops_out]:
        message = f"The model tops out at about the target for {some(capped)}, so more labels would hardly help."
        yield Note("tops_out_by_class", f"{message} {left_out}")
    if unsure := [name for name, x in choices if x.threshold is not None and x.basis == "none" and not x.tops_out]:
        message = f"There is too little data to promise the target for {some(unsure)} by itself"
        yield Note("too_little_data_by_class", f"{message}: each one's own threshold only meets it here.")
