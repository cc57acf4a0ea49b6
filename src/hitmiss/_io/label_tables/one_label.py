"""The columns of a task in which each item has one class."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hitmiss._core.arrays import Array
from hitmiss._core.labels import ClassFilter, Labels
from hitmiss._core.messages import InputError, quoted, some
from hitmiss._io import columns, printed
from hitmiss._io.label_tables.choices import SCORE, ClassColumns, Sides
from hitmiss._io.label_tables.pipelines import label_and_score, pipeline_answers, spare_label_column
from hitmiss._io.spans.tags import are_tags
from hitmiss._io.tables import Table
from hitmiss._options import Options
from hitmiss._tasks.classification.by_class import ByClass
from hitmiss._tasks.classification.predictions import Rules


def single_labels(table: Table, name: str, classes: Sequence[str] | None, known: Sequence[str] = ()) -> Labels:
    """`classes` names the places of a one-hot row. Names such as `[PAD]` and `[0, 10]`, and the `known` ones, stay."""
    if not table.holds_vectors(name):
        return table.labels(name)
    origin = table.origin(name)
    if table.holds_lists(name):
        rows = [list(map(columns.text_of, cell or ())) for cell in table.series(name).to_list()]
        codes = np.arange(len(rows))
    else:
        cells = table.labels(name)
        if not all(map(is_printed_list, cells.names)) or set(cells.names) <= {*known, *(classes or ())}:
            return cells
        rows, codes = list(map(printed.elements, cells.names)), cells.codes
        if are_ranges(rows):
            return cells

    if are_tags(label for row in rows for label in row):
        raise InputError(f"{table.name}: {quoted(name)} holds a tag for each token. Evaluate those with hitmiss spans.")
    lengths = np.array([len(row) for row in rows])
    if (lengths == 1).all():
        return columns.labels(Labels.of(row[0] for row in rows)[codes], origin)
    is_one_hot = np.array([sorted(numbers_in(row)) == [*np.zeros(max(lengths[0] - 1, 0)), 1] for row in rows])
    if not is_one_hot.all():
        bad = ~is_one_hot if is_one_hot.any() else lengths != 1
        remedy = f"For several labels an item, use {Options.multilabel}; for a score for each class, {Options.scores}."
        raise origin.refuse(bad[codes], "the list is neither one label nor a one-hot row", remedy)
    if classes is not None and len(classes) != lengths[0]:
        raise InputError(
            f"{Options.classes} names {len(classes)} classes, but the rows of {quoted(name)} have {lengths[0]}."
        )
    places = Labels.of_integers(np.array([numbers_in(row).argmax() for row in rows])[codes])
    return places if classes is None else places.renamed(lambda place: classes[int(place)])


def numbers_in(row: Sequence[str]) -> Array:
    return np.array([columns.number_or_nan({"True": 1, "False": 0}.get(cell, cell)) for cell in row])


def is_printed_list(text: str) -> bool:
    """Whether the text is a printed list of quoted names, or of numbers."""
    if not (text.startswith("[") and text.endswith("]")):
        return False
    return "'" in text or '"' in text or not np.isnan(numbers_in(printed.elements(text))).any()


def are_ranges(rows: Sequence[Sequence[str]]) -> bool:
    """Classes such as `[0, 10]` and `[10, 20]`, as opposed to two flags or two probabilities."""
    if any(len(row) != 2 for row in rows):
        return False
    low, high = np.array([numbers_in(row) for row in rows]).T
    return bool((low < high).all() and not np.allclose(low + high, 1, atol=0.01))


def holds_scores(table: Table, name: str, truth: Labels) -> bool:
    """Whether a column of predictions holds a row of scores for each item, as `model.predict` returns them."""
    if not table.holds_vectors(name):
        return False
    first = table.series(name).head(100).to_list()
    if not table.holds_lists(name) and not all(isinstance(x, str) and x.strip() not in truth.names for x in first):
        return False
    rows = [printed.elements(cell) if isinstance(cell, str) else list(map(str, cell or ())) for cell in first]
    if len({len(row) for row in rows}) > 1:
        return False
    numbers = np.array([numbers_in(row) for row in rows])
    return bool(np.isfinite(numbers).all() and (numbers % 1).any())


def one_label(sides: Sides, rules: Rules, wanted: ClassFilter) -> dict[str, Any]:
    choices = sides.choices
    if choices.truth_prefix or choices.pred_prefix or choices.label_separator:
        raise InputError(
            f"{Options.truth_prefix}, {Options.pred_prefix} and {Options.label_separator} need {Options.multilabel}."
        )
    answers = pipeline_answers(sides, multilabel=False)
    truth_name = sides.truth_column()
    truth = single_labels(sides.truths, truth_name, rules.classes)
    if answers is not None:
        return {"truth": truth, **answers}

    pred, pred_name, score_name = None, sides.pred_column(truth_name), choices.score
    lacks_scores = not (sides.has_scores() or choices.confidence)
    if pred_name and lacks_scores and holds_scores(sides.answer_holder(pred_name), pred_name, truth):
        score_name = pred_name
    elif pred_name:
        pred = single_labels(sides.answer_holder(pred_name), pred_name, rules.classes, known=truth.names)
    if choices.confidence:
        if pred is None and (pred_name := spare_label_column(sides, truth_name)):
            pred = sides.results.labels(pred_name)
        confidences = sides.answer_holder(choices.confidence).numbers(choices.confidence)
        return {"truth": truth, "pred": pred, "confidences": confidences}

    predicted = {*(pred.names if pred else ()), *(rules.classes or ())}
    kept = {name for name in truth.names if wanted.rename(name) not in wanted.exclude}
    is_binary = len(set(map(wanted.rename, kept | predicted))) <= 2
    scores = sides.scores_in(score_name) if score_name else None
    if scores is None:
        scores = class_scores(sides, {*truth.names, *predicted}, (rules.positive or "1") if is_binary else None)
    if scores is None:
        scores = default_scores(sides, may_be_confidence=pred is not None and not is_binary and not rules.positive)
    if pred is None and scores is None:
        raise InputError(
            f"{sides.results.name} has no column of predictions or scores. Name one of "
            f"{some(sides.unused(sides.results) or sides.results.names, 12)} with {Options.pred_column} or "
            f"{Options.scores}, or use {Options.score_prefix}."
        )
    if pred is None and isinstance(scores, np.ndarray) and not rules.logits:
        return {"truth": truth, **label_and_score(sides, truth_name, truth, scores, wanted)}
    return {"truth": truth, "pred": pred, "scores": scores}


def class_scores(sides: Sides, classes: set[str], positive: str | None) -> Array | ByClass | None:
    """From the columns that are named after classes. In a binary task, the positive class's alone will do."""
    prefix, found = sides.choices.score_prefix, spelled_as(classes, sides.score_columns())
    if prefix == "":
        found = {name: column for name, column in found.items() if name in classes}
        if not found:
            raise InputError(f"No column of {sides.results.name} is named after a class ({some(sorted(classes))}).")
    if list(found) == [positive]:
        return sides.by_class(found, sides.results.numbers).values.ravel()
    if prefix is not None or classes.intersection(found):
        return sides.by_class(found, sides.results.numbers)
    return None


def spelled_as(classes: set[str], found: ClassColumns) -> ClassColumns:
    """A header's letter case is as loose here as anywhere, unless case is what tells two classes apart."""
    spellings = {name.casefold(): name for name in classes}
    if len(spellings) < len(classes) or len(set(map(str.casefold, found))) < len(found):
        return found
    return {spellings.get(name.casefold(), name): column for name, column in found.items()}


def default_scores(sides: Sides, may_be_confidence: bool) -> Array | ByClass | None:
    if not (name := sides.find(sides.results, SCORE)):
        return None
    if may_be_confidence and not sides.results.holds_vectors(name):
        remedy = f"If it is the predicted class's score, name it with {Options.confidences}."
        sides.reading.note("score_unused", f"The column {quoted(name)} was not used. {remedy}")
        return None
    return sides.scores_in(name)
