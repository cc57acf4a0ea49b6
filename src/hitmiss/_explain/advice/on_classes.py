"""Advice on the classes themselves: those that only one side has, and those that are confused."""

from collections.abc import Iterator, Sequence

import numpy as np
from msgspec.structs import replace

from hitmiss._core.arrays import Array
from hitmiss._core.error_table import NO_ROWS
from hitmiss._core.messages import amount, counted, quoted
from hitmiss._explain.findings import Advice, Pair
from hitmiss._explain.training import TrainingSet
from hitmiss._explain.weighted_errors import WeightedErrors
from hitmiss._options import Options

FEWEST_CONFUSED = 3
FEWEST_UNSHARED = 5  # errors of one class. With fewer, a rare class may be absent from one side by chance.


def unshared_classes(mistakes: WeightedErrors, training: TrainingSet | None) -> tuple[Array, Array]:
    """Whether each error's class is predicted but never labelled; and whether it is labelled but never predicted."""
    task, neither = mistakes.task, np.zeros(len(mistakes.item), bool)
    if mistakes.box_task:
        sides = (mistakes.box_task.truth, mistakes.box_task.pred)
        is_labelled, is_known = (np.bincount(side.label, minlength=len(task.classes)) > 0 for side in sides)
    elif task.picks_a_class:
        counts = task.counts(mistakes.run.threshold)
        is_labelled, is_known = counts.support > 0, counts.tp + counts.fp > 0
    else:
        return neither, neither
    if not is_labelled.any() or not is_known.any():
        return neither, neither
    if training:  # a class that it was trained on is one that the model has, however badly
        is_known |= np.array([training.by_class.get(name, 0) > 0 for name in task.classes])

    def errors_of(is_lacking: Array, labels: Array, of_kind: Array) -> Array:
        chosen = of_kind & np.r_[is_lacking, False][labels]
        return chosen if np.bincount(labels[chosen]).max(initial=0) >= FEWEST_UNSHARED else neither

    unlabelled = errors_of(~is_labelled, mistakes.pred, mistakes.is_fp)
    if not mistakes.box_task and not unlabelled.any():  # a classifier may well know a class that it never prefers
        return neither, neither
    return unlabelled, errors_of(~is_known, mistakes.truth, mistakes.is_fn) & ~unlabelled


def on_unshared(mistakes: WeightedErrors, unlabelled: Array, unknown: Array) -> Iterator[Advice]:
    rows = mistakes.worst_first(unlabelled)
    if len(rows):
        listed = mistakes.classes_in(rows, mistakes.pred)
        evidence = f"Classes with no label at all make {counted(len(rows), 'false positive')}: {listed}."
        todo = (
            "Label the classes that only the model has, "
            f"or rename or drop them with {Options.class_map.flag} or {Options.exclude.flag}."
        )
        yield mistakes.advice("align_classes", todo, evidence, rows)
    rows = np.flatnonzero(unknown)
    if len(rows):
        evidence = f"Classes with no prediction at all make {counted(len(rows), 'miss')}: {mistakes.classes_in(rows)}."
        todo = f"Train on the classes that are never predicted, or match their names with {Options.class_map.flag}."
        yield mistakes.advice("align_classes", todo, evidence, rows)


def on_pairs(mistakes: WeightedErrors, pairs: Sequence[Pair], unshared: Array) -> Iterator[Advice]:
    """Both directions of a pair are one piece of work. `unshared` marks the errors of classes that one side lacks."""
    task, both_ways = mistakes.task, dict[frozenset[str], list[Pair]]()
    for pair in pairs if task.positive is None else ():
        both_ways.setdefault(frozenset(pair[:2]), []).append(pair)
    things, paired = task.words.examples, mistakes.caused_by("wrong_class") | (mistakes.table.boxes is None)
    for directions in both_ways.values():
        rows, sayings, errors = NO_ROWS, [], sum(pair.errors for pair in directions)
        if errors < FEWEST_CONFUSED * mistakes.typical_weight:
            continue
        for truth, pred, count, support in directions:
            is_pair = (mistakes.truth == task.classes.index(truth)) & (mistakes.pred == task.classes.index(pred))
            rows = np.r_[rows, mistakes.worst_first(is_pair & paired)]
            verb = "was" if count == 1 else "were"
            sayings.append(
                f"{amount(count)} of {amount(support)} {quoted(truth)} {things} {verb} called {quoted(pred)}"
            )
        if len(rows) and unshared[rows].all():
            continue
        todo = f"Teach the model to tell {quoted(directions[0].truth)} from {quoted(directions[0].pred)}"
        todo += ", or merge them if they mean the same." if len(task.classes) > 2 else "."
        advice = mistakes.advice("separate_classes", todo, f"{', and '.join(sayings)}.", rows)
        if not len(rows):  # a bare matrix has no rows to count
            advice = replace(advice, errors=errors, net=errors, cost=mistakes.cost(errors, errors))
        yield replace(advice, brief=advice.evidence, classes=(directions[0].truth, directions[0].pred))
