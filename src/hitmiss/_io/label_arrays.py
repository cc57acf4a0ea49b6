"""A classifier's input from lists, arrays, series and tensors."""

from dataclasses import replace
from typing import Any

import numpy as np

from hitmiss._classification.predictions import ByClass, Predictions, Rules, from_logits
from hitmiss._core import limits
from hitmiss._core.arrays import Array
from hitmiss._core.items import Items
from hitmiss._core.labels import Labels, class_name
from hitmiss._core.problems import InputError
from hitmiss._io import columns
from hitmiss._io.columns import Origin

SCORE_PREFIX = "score_"


def from_arrays(
    truth: Any, pred: Any, scores: Any, confidences: Any, weights: Any, ids: Any, groups: Any, *,
    rules: Rules, multilabel: bool, repeats_allowed: bool = False,
) -> Predictions:  # fmt: skip
    if pred is None and scores is None:
        raise InputError("There is nothing to evaluate. Give the predicted labels, or scores=, or both.")
    read = label_sets if multilabel else columns.labels
    given: dict[str, Any] = {
        "truth": read(truth, Origin("truth")),
        "pred": None if pred is None else read(pred, Origin("pred")),
        "scores": None if scores is None else score_columns(scores, multilabel),
        "confidences": None
        if confidences is None
        else columns.numbers(columns.as_vector(confidences, "confidences"), Origin("confidences")),
    }
    known: dict[str, Any] = {
        "ids": None if ids is None else columns.ids(ids, Origin("ids"), repeats_allowed),
        "weights": None if weights is None else columns.weights(weights, Origin("weights")),
        "groups": None if groups is None else columns.groups(groups, Origin("groups")),
    }
    count = len(given["truth"])
    for name, values in (given | known).items():
        if values is not None and len(values) != count:
            raise InputError(
                f"truth has {count:,} items, but {name} has {len(values):,}. They must be of equal length."
            )
    return finished(Predictions(Items(count, **known), rules=rules, **given))


def finished(data: Predictions) -> Predictions:
    """The last checks and conversions, whatever the input came from."""
    if data.confidences is not None:
        if not isinstance(data.pred, Labels) or data.scores is not None:
            raise InputError("--confidence goes with one predicted label an item, in place of other scores.")
        if data.rules.logits:
            raise InputError("--logits needs the score of every class, and --confidence gives only one.")
    if not data.rules.logits:
        return data
    if data.scores is None:
        raise InputError("--logits says that the scores are logits, but there are no scores.")
    if isinstance(data.scores, ByClass):
        return replace(
            data, scores=replace(data.scores, values=from_logits(data.scores.values, isinstance(data.truth, Labels)))
        )
    return replace(data, scores=from_logits(data.scores, exclusive=False))


def column_names(frame: Any) -> tuple[str, ...] | None:
    names = getattr(frame, "columns", None)
    if names is None or list(names) == list(range(len(names))):
        return None
    return columns.class_names([str(name).removeprefix(SCORE_PREFIX) for name in names], "The frame")


def score_columns(scores: Any, multilabel: bool) -> Array | ByClass:
    values = columns.numbers(scores, Origin("scores"))
    if values.ndim > 2 or (multilabel and values.ndim == 1):
        raise InputError(f"scores has the shape {values.shape}. Give a row for each item and a column for each class.")
    is_single = values.ndim == 1 or (values.shape[1] == 1 and not multilabel)
    return values.reshape(len(values)) if is_single else ByClass(values, column_names(scores))


def label_sets(values: Any, origin: Origin) -> ByClass:
    """From a 0/1 matrix, or from a collection of labels for each item."""
    rows = values.to_list() if hasattr(values, "to_list") else values
    if isinstance(rows, list | tuple) and not is_flag_matrix(rows):
        if not all(isinstance(row, list | tuple | set | frozenset | np.ndarray) for row in rows):
            raise InputError(
                f"With multilabel=True, each item of {origin.name} must be a set of labels or a row of 0 and 1."
            )
        return from_sets([[columns.text_of(label) for label in row] for row in rows])
    array = columns.as_array(rows, origin.name)
    if array.ndim != 2 or not array.shape[1]:
        raise InputError(
            f"{origin.name} has the shape {array.shape}. Give a row for each item and a column for each class."
        )
    return ByClass(np.stack([columns.flags(column, origin) for column in array.T], axis=1), column_names(values))


def is_flag_matrix(rows: Any) -> bool:
    def is_flags(row: Any) -> bool:
        is_row = hasattr(row, "__len__") and not isinstance(row, str | set | frozenset) and len(row) == len(rows[0]) > 0
        return is_row and all(not isinstance(cell, str) and 0 <= cell <= 1 for cell in row)

    return bool(rows) and all(map(is_flags, rows))


def from_sets(rows: list[list[str]]) -> ByClass:
    rows = [[label for label in row if label.strip()] for row in rows]
    found = Labels.of(label for row in rows for label in row).renamed(class_name)
    if len(rows) * len(found.names) > limits.LABEL_CELLS:
        raise InputError(
            f"{len(rows):,} items of {len(found.names):,} classes pass the limit of {limits.LABEL_CELLS:,} pairs."
        )
    flags = np.zeros((len(rows), len(found.names)), bool)
    flags[np.repeat(np.arange(len(rows)), [len(row) for row in rows]), found.codes] = True
    return ByClass(flags, found.names)
