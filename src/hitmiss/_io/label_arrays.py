"""A classifier's input from lists, arrays, series and tensors."""

from collections.abc import Sequence
from typing import Any, TypeGuard

import numpy as np
from msgspec.structs import replace

from hitmiss._core import limits
from hitmiss._core.arrays import Array
from hitmiss._core.items import Items
from hitmiss._core.labels import Labels, class_name, natural_order, require_few_classes
from hitmiss._core.messages import InputError, Note
from hitmiss._io import columns
from hitmiss._io.columns import Origin, first_index, require_one_order
from hitmiss._io.label_scores import Answers, is_answer
from hitmiss._options import Options
from hitmiss._tasks.classification.by_class import ByClass, LabelSets
from hitmiss._tasks.classification.predictions import Predictions, Rules, from_logits

SCORE_PREFIX = "score_"
TEXT_COLUMN = "text"  # the name under which texts that came without a table are kept


def from_arrays(
    truth: object,
    pred: object,
    *,
    scores: object = None,
    confidences: object = None,
    weights: object = None,
    ids: object = None,
    groups: object = None,
    strata: object = None,
    text: object = None,
    rules: Rules,
    multilabel: bool,
    repeats_allowed: bool = False,
) -> Predictions:
    if pred is None and scores is None:
        raise InputError("There is nothing to evaluate. Give the predicted labels, or scores=, or both.")
    read = label_sets if multilabel else columns.labels
    given: dict[str, Any] = {"truth": (columns.some_labels if rules.partial_labels else read)(truth, Origin("truth"))}
    answers = scores if pred is None else pred
    answer_notes: list[Note] = []
    if (pred is None or scores is None) and confidences is None and holds_answers(answers):
        fields, answer_notes = Answers.of(answers, Origin("scores" if pred is None else "pred")).fields(multilabel)
        given |= fields
    else:
        given["pred"] = None if pred is None else read(pred, Origin("pred"))
        given["scores"] = None if scores is None else score_columns(scores, multilabel)
        given["confidences"] = None if confidences is None else one_number_each(confidences, "confidences")
    known: dict[str, Any] = {
        "ids": None if ids is None else columns.ids(ids, Origin("ids"), repeats_allowed),
        "weights": None if weights is None else columns.weights(weights, Origin("weights")),
        "groups": None if groups is None else columns.groups(groups, Origin("groups")),
        "strata": None if strata is None else columns.strata(strata, Origin("strata")),
    }
    texts = {} if text is None else {TEXT_COLUMN: columns.texts(text, "text")}
    count = len(given["truth"])
    for name, values in (given | known | texts).items():
        if values is not None and len(values) != count:
            raise InputError(
                f"truth has {count:,} items, but {name} has {len(values):,}. They must be of equal length."
            )
    require_one_order(
        truth=truth,
        pred=pred,
        scores=scores,
        confidences=confidences,
        weights=weights,
        ids=ids,
        groups=groups,
        strata=strata,
        text=text,
    )
    items = Items(count, **known, columns=texts, index=first_index(truth, pred, scores))
    return finished(Predictions(items, rules=rules, notes=tuple(answer_notes), **given))


def holds_answers(values: Any) -> TypeGuard[Sequence[object]]:
    """Whether it is what a pipeline returns for a list of items, or a series of that."""
    if isinstance(values, list | tuple) or (hasattr(values, "iloc") and values.ndim == 1):
        return is_answer(next(iter(values), None))
    return False


def one_number_each(values: object, name: str) -> Array:
    return columns.numbers(columns.as_vector(values, name), Origin(name))


def finished(data: Predictions) -> Predictions:
    """The last checks and conversions, whatever the input came from."""
    if data.items.strata is not None and data.items.weights is None and not data.rules.partial_labels:
        raise InputError(
            f"{Options.strata} needs {Options.weights}: the number of items in the population that each row stands for."
        )
    if data.confidences is not None:
        if not isinstance(data.pred, Labels) or data.scores is not None:
            raise InputError(f"{Options.confidences} goes with one predicted label an item, in place of other scores.")
        if data.rules.logits:
            raise InputError(
                f"{Options.logits} needs the score of every class, and {Options.confidences} gives only one."
            )
    if not data.rules.logits:
        return data
    if data.scores is None:
        raise InputError(f"{Options.logits} says that the scores are logits, but there are no scores.")
    logits = data.scores.values if isinstance(data.scores, ByClass) else data.scores
    chances = from_logits(logits, exclusive=isinstance(data.scores, ByClass) and isinstance(data.truth, Labels))
    scores = ByClass(chances, data.scores.names) if isinstance(data.scores, ByClass) else chances
    return replace(data, scores=scores, logits=data.scores)


def column_names(frame: Any) -> tuple[str, ...] | None:
    names = getattr(frame, "columns", None)
    if names is None or list(names) == list(range(len(names))):
        return None
    return columns.class_names([str(name).removeprefix(SCORE_PREFIX) for name in names], "The frame")


def score_columns(scores: Any, multilabel: bool) -> Array | ByClass:
    values = columns.numbers(scores, Origin("scores"))
    if values.ndim > 2 or (multilabel and values.ndim == 1) or values.shape[1:] == (0,):
        raise InputError(f"scores has the shape {values.shape}. Give a row for each item and a column for each class.")
    is_single = values.ndim == 1 or (values.shape[1] == 1 and not multilabel)
    return values.reshape(len(values)) if is_single else ByClass(values, column_names(scores))


def label_sets(values: Any, origin: Origin) -> ByClass:
    """From a 0/1 matrix, or from a collection of labels for each item."""
    is_listed = isinstance(values, list | tuple) or len(getattr(values, "shape", ())) == 1
    if is_listed:
        rows = values.to_list() if hasattr(values, "to_list") else values
        rows = [columns.as_array(row, origin.name) if hasattr(row, "__array__") else row for row in rows]
        if not all(isinstance(row, columns.SEVERAL) and getattr(row, "ndim", 1) == 1 for row in rows):
            raise InputError(
                f"With multilabel=True, each item of {origin.name} must be a set of labels or a row of 0 and 1."
            )
        if not is_numeric_grid(rows):
            return from_sets([list(map(columns.text_of, row)) for row in rows], len(rows))
        array = columns.as_array(rows, origin.name)
    else:
        array = columns.as_array(values, origin.name)
    if array.ndim != 2 or not array.shape[1]:
        raise InputError(
            f"{origin.name} has the shape {array.shape}. Give a row for each item and a column for each class."
        )
    flags = np.stack([columns.flags(column, origin) for column in array.T], axis=1)
    return ByClass(flags, column_names(values), may_be_labels=is_listed)


def is_numeric_grid(rows: list[Any]) -> bool:
    """Whether the rows are of one length and hold nothing that could be a class, other than 0 and 1."""

    def is_flag_like(cell: Any) -> bool:
        return cell is None or (not isinstance(cell, str) and not columns.number_or_nan(cell) > 1)

    def fits(row: Any) -> bool:
        return not isinstance(row, set | frozenset) and len(row) == len(rows[0]) > 0 and all(map(is_flag_like, row))

    return bool(rows) and all(map(fits, rows))


def from_lists(rows: list[list[str]]) -> ByClass:
    """Lists in a table's cells: rows of 0 and 1 if they are all that and of one length, and else labels."""
    cells = Labels.of(cell for row in rows for cell in row).renamed(class_name)
    if cells.names and set(cells.names) <= {"0", "1"} and len(set(map(len, rows))) == 1:
        return ByClass((cells.among(("0", "1")) == 1).reshape(len(rows), -1), None, may_be_labels=True)
    return from_sets(rows, len(rows))


def from_sets(rows: list[list[str]], items: int) -> ByClass:
    """`items` is more than the rows where the caller will repeat them."""
    rows = [[label for label in row if label.strip()] for row in rows]
    found = Labels.of(label for row in rows for label in row).renamed(class_name)
    require_few_classes(len(found.names))
    if items * len(found.names) > limits.LABEL_CELLS:
        raise InputError(
            f"{items:,} items of {len(found.names):,} classes pass the limit of {limits.LABEL_CELLS:,} pairs. "
            "Evaluate fewer at a time."
        )
    owners = np.repeat(np.arange(len(rows)), [len(row) for row in rows])
    names = natural_order(found.names)  # not as they come: bare score columns are matched to them in order
    return LabelSets(len(rows), names, owners, found.among(names)).smallest_form()
