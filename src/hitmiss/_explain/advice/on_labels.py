"""Errors that may be the labels' fault, by the boxes and scores alone; and the advice on them."""

from collections.abc import Iterator

import numpy as np

from hitmiss._core.arrays import Array
from hitmiss._core.messages import counted, percentage, quoted
from hitmiss._explain.conditions import NEAR_BORDER, box_measures
from hitmiss._explain.findings import Advice
from hitmiss._explain.weighted_errors import SURE, WeightedErrors, confident
from hitmiss._labels.label_issues import repeated_labels, underlabelled_classes
from hitmiss._options import Options

COPY = 0.8  # of a label's repetition, from which advice calls it a copy; an IoU of 0.95
ACTION = "review_labels"


def expected_when_sure(mistakes: WeightedErrors) -> float:
    """The errors that a classifier's sure answers would hold, were its probabilities honest."""
    task = mistakes.item_task
    if task is None or not task.probabilities:
        return 0
    rows = task.outcomes(mistakes.run.threshold)
    chance = np.where(rows.counted, rows.score, 0 if task.picks_a_class else 1 - rows.score)
    doubt = np.where(chance >= SURE, 1 - chance, 0)
    return float(doubt.sum() if rows.weights is None else doubt @ rows.weights)


def labelled_twice(mistakes: WeightedErrors) -> Array:
    """For each error: whether it is a miss whose label is a copy of another."""
    task, errors = mistakes.box_task, mistakes.table
    if task is None or errors.boxes is None:
        return np.zeros(len(errors), bool)
    return repeated_labels(task, errors, errors.boxes) >= COPY


def cut_off(mistakes: WeightedErrors) -> Array:
    """For each error: whether it is a false positive at the image's border."""
    task, at_border = mistakes.box_task, np.zeros(len(mistakes.item), bool)
    if task and mistakes.table.boxes:
        false_positives = task.pred[mistakes.table.boxes.pred_row[mistakes.is_fp]]
        at_border[mistakes.is_fp] = box_measures(task.sizes, false_positives)["border"] < NEAR_BORDER
    return at_border


def on_wrong_labels(mistakes: WeightedErrors, label_wrong: Array) -> Iterator[Advice]:
    if len(rows := mistakes.worst_first(label_wrong)):
        todo = (
            f"Fix the labels that you judged wrong, with {Options.fixed_labels.flag}, and check the training set alike."
        )
        yield mistakes.advice(
            ACTION, todo, f"They make {counted(len(rows), 'error')}: {mistakes.classes_in(rows)}.", rows
        )


def on_repeats(mistakes: WeightedErrors, is_judged: Array) -> Iterator[Advice]:
    rows = np.flatnonzero(labelled_twice(mistakes) & ~is_judged)
    if len(rows):
        drawn = mistakes.task.words.prediction
        evidence = f"In {counted(len(rows), 'miss')}, the label repeats the {drawn} of another."
        yield mistakes.advice(ACTION, "Remove the labels that were drawn twice.", evidence, rows)


def on_underlabelled(mistakes: WeightedErrors, train_counts: Array, is_settled: Array) -> Iterator[Advice]:
    """A class that training has plenty of, the test labels lack, and the model keeps finding with confidence."""
    task = mistakes.box_task
    assert task
    drawn = mistakes.task.words.prediction
    is_suspect = mistakes.caused_by("background") & confident(mistakes, quantile=0.1) & ~is_settled
    for label in np.flatnonzero(underlabelled_classes(mistakes.run, train_counts)):
        rows = mistakes.worst_first(is_suspect & (mistakes.pred == label))
        labelled, name = int(np.count_nonzero(task.truth.label == label)), quoted(task.classes[label])
        if len(rows) > labelled:  # else the test set may simply hold few of them
            evidence = (
                f"It has {counted(labelled, 'label')} here and {train_counts[label]:,} in training, "
                f"and the model draws {counted(len(rows), f'confident {drawn}')} on the background."
            )
            yield mistakes.advice(ACTION, f"Check whether the test set has stopped labelling {name}.", evidence, rows)


def on_confident_errors(mistakes: WeightedErrors, grouped: Array) -> Iterator[Advice]:
    """A classifier's, where there are more than its own probabilities allow."""
    rows = mistakes.worst_first(confident(mistakes, quantile=0.5) & ~grouped)
    expected = expected_when_sure(mistakes)
    excess = mistakes.weights[rows].sum() - expected
    if excess > 2 * np.sqrt(mistakes.typical_weight * expected):
        evidence = (
            f"In {counted(len(rows), 'error')} the model gave its answer {percentage(SURE)} or more, where its "
            f"scores allow about {expected:,.0f}. Either labels are wrong, or the model is overconfident."
        )
        todo = "Check the labels of the most confident errors."
        yield mistakes.advice(ACTION, todo, evidence, rows, mistakes.rounded(excess))
