"""The columns of a multilabel task: flags under a prefix, cells that list labels, or the columns two files share."""

from typing import Any

import numpy as np

from hitmiss._core.messages import InputError, quoted, some
from hitmiss._io import columns, printed
from hitmiss._io.label_arrays import from_lists, from_sets
from hitmiss._io.label_tables.choices import SCORE, TRUTH, Sides
from hitmiss._io.label_tables.pipelines import pipeline_answers
from hitmiss._io.tables import Table
from hitmiss._options import Options
from hitmiss._tasks.classification.by_class import ByClass


def several_labels(sides: Sides) -> dict[str, Any]:
    choices, truths, results = sides.choices, sides.truths, sides.results
    has_lists = any(truths.holds_vectors(name) for name in TRUTH if name in truths)
    pred, answers = None, pipeline_answers(sides, multilabel=True)
    if choices.truth_prefix is not None:
        truth = sides.by_class(sides.prefixed(truths, choices.truth_prefix, required=True), truths.flags)
    elif choices.label_separator or choices.truth or has_lists or answers or not sides.are_apart:
        name = sides.truth_column()
        truth = listed(truths, name, choices.label_separator)
        if not answers and (pred_name := sides.pred_column(name)):
            pred = listed(sides.answer_holder(pred_name), pred_name, choices.label_separator)
    else:
        return shared_columns(sides)
    if choices.pred_prefix is not None:
        pred = sides.by_class(sides.prefixed(results, choices.pred_prefix, required=True), results.flags)
    scores = answers["scores"] if answers else class_scores(sides, truth)
    if pred is None and scores is None:
        raise InputError(
            f"{results.name} has no predictions. "
            f"Name them with {Options.pred_column}, {Options.pred_prefix} or {Options.score_prefix}."
        )
    if choices.truth_prefix is not None:
        require_same_classes(truth, pred, scores)
    return {"truth": truth, "pred": pred, "scores": scores}


def class_scores(sides: Sides, truth: ByClass) -> ByClass | None:
    found = sides.score_columns()
    if sides.choices.score_prefix == "":
        found = {name: found[name] for name in truth.named if name in found}
    if found:
        return sides.by_class(found, sides.results.numbers)
    name = sides.choices.score or sides.find(sides.results, SCORE)
    scores = sides.scores_in(name) if name and sides.answer_holder(name).holds_vectors(name) else None
    return scores if isinstance(scores, ByClass) else None


def require_same_classes(truth: ByClass, pred: ByClass | None, scores: ByClass | None) -> None:
    """A class with no column of flags is not known to be absent."""
    if pred is not None and (odd := set(truth.named) ^ set(pred.named)):
        raise InputError(
            f"Only the truth or only the predictions have a column for {some(sorted(odd))}. Add the other."
        )
    if scores is not None and (odd := set(scores.names or ()) - set(truth.named)):
        raise InputError(
            f"There are scores for {some(sorted(odd))}, but no truth column. Add one, or remove the scores."
        )


def listed(table: Table, name: str, separator: str | None) -> ByClass:
    """From a column whose cells each list an item's labels."""
    series = table.series(name)
    if table.holds_lists(name):
        return from_lists([[columns.text_of(label) for label in row or ()] for row in series.to_list()])
    cells = columns.texts(series, name)
    if any(cells.names) and all(printed.is_collection(cell) for cell in cells.names if cell):
        return from_lists(list(map(printed.elements, cells.names)))[cells.codes]
    if not separator:
        raise InputError(
            f"Say what parts the labels in column {quoted(name)} with {Options.label_separator}, "
            f"or use {Options.truth_prefix}."
        )
    return from_sets([cell.split(separator) for cell in cells.names], len(cells))[cells.codes]


def shared_columns(sides: Sides) -> dict[str, Any]:
    """The columns that both files have. The second file's are scores unless they are all 0 or 1."""
    choices, truths, results = sides.choices, sides.truths, sides.results
    prefix = choices.pred_prefix or choices.score_prefix or ""
    offered = {name.casefold(): column for name, column in sides.prefixed(results, prefix).items()}
    true = {name: column for name, column in sides.prefixed(truths, "").items() if name.casefold() in offered}
    if not true:
        raise InputError(
            f"The two files share no column. Head each class's column alike, or use {Options.label_separator}."
        )
    if ids := [column for name, column in true.items() if name.casefold() == "id"]:
        raise InputError(
            f"Both files have a column {quoted(ids[0])}. Join them on it with {Options.ids(quoted(ids[0]))}."
        )
    truth, given = sides.by_class(true, truths.flags), {name: offered[name.casefold()] for name in true}
    if left_out := sides.unused(truths):
        sides.reading.note("unshared_columns", f"Only {truths.name} has {some(left_out)}, so these are not classes.")
    are_flags = all(np.isin(np.nan_to_num(results.floats(column)), (0, 1)).all() for column in given.values())
    if are_flags and choices.score_prefix is None:
        return {"truth": truth, "pred": sides.by_class(given, results.flags)}
    return {"truth": truth, "scores": sides.by_class(given, results.numbers)}
