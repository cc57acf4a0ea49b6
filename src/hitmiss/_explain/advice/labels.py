"""Advice on labels that the boxes and scores alone put in doubt."""

from collections.abc import Iterator

import numpy as np

from hitmiss._core.arrays import Array
from hitmiss._core.messages import counted, percentage, quoted
from hitmiss._explain.label_errors import SURE, confident, expected_when_sure, labelled_twice
from hitmiss._explain.label_issues import underlabelled_classes
from hitmiss._explain.records import Advice
from hitmiss._explain.weighted_errors import WeightedErrors

ACTION = "review_labels"


def on_repeats(mistakes: WeightedErrors) -> Iterator[Advice]:
    rows = np.flatnonzero(labelled_twice(mistakes))
    if len(rows):
        drawn = mistakes.task.words.prediction
        evidence = f"In {counted(len(rows), 'miss')}, the label repeats the {drawn} of an object that was found."
        yield mistakes.advice(ACTION, "Remove the labels that were drawn twice.", evidence, rows)


def on_underlabelled(mistakes: WeightedErrors, train_counts: Array, is_other: Array) -> Iterator[Advice]:
    """A class that training has plenty of, the test labels lack, and the model keeps finding with confidence."""
    task = mistakes.box_task
    assert task
    drawn = mistakes.task.words.prediction
    is_suspect = mistakes.caused_by("background") & confident(mistakes, quantile=0.1) & ~is_other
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
