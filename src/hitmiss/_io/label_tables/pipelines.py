"""Finds a pipeline's output in a table, and tells it from a truth column beside the positive class's score."""

import ast
import re
from typing import Any

import polars as pl

from hitmiss._core.arrays import Array
from hitmiss._core.calibration import within_unit_range
from hitmiss._core.labels import ClassFilter, Labels
from hitmiss._core.messages import InputError, quoted
from hitmiss._io import printed
from hitmiss._io.label_scores import Answers, is_answer
from hitmiss._io.label_tables.choices import PRED, SCORE, Sides, keys
from hitmiss._io.tables import Table, header_key
from hitmiss._options import Options

ANSWER_COLUMN = re.compile("|".join((*PRED, *SCORE, "predicted_.+_probs")))


def pipeline_answers(sides: Sides, multilabel: bool) -> dict[str, Any] | None:
    """The fields of `Predictions`, where the model's column holds each item's labels together with their scores."""
    choices, table = sides.choices, sides.results
    named = [name for name in (choices.pred, choices.score) if name is not None]
    if choices.confidence or choices.score_prefix is not None or choices.pred_prefix is not None:
        return None
    if is_zero_shot(table) and keys(*named) <= {"labels", "scores"}:
        used = ["labels", "scores"]
        pairs = zip(lists_in(table, "labels"), lists_in(table, "scores"), strict=True)
        cells: list[Any] = [{"labels": labels, "scores": scores} for labels, scores in pairs]
    else:
        usual = [name for name in sides.unused(table) if ANSWER_COLUMN.fullmatch(header_key(name))]
        candidates = [name for name in named or usual if name in table and holds_answers(table.series(name))]
        if len(candidates) != 1 or (choices.score and candidates != [choices.score]):
            return None
        used, cells = candidates, [evaluated(cell) for cell in table.series(candidates[0]).to_list()]
    sides.used += used
    fields, notes = Answers.of(cells, table.origin(used[0])).fields(multilabel)
    sides.reading.notes += notes
    if "pred" not in fields and not multilabel and (labels := labels_beside(sides, used[0])):
        fields["pred"] = sides.answer_holder(labels).labels(labels)
    return fields


def labels_beside(sides: Sides, answers: str) -> str | None:
    """The column of predicted labels. BigQuery ML names its scores after it, as in `predicted_churn_probs`."""
    name = sides.choices.pred or answers.removesuffix("_probs")
    return name if name != answers and name in sides.results else None


def holds_answers(series: pl.Series) -> bool:
    return is_answer(evaluated(series.head(1).to_list()[0]))


def evaluated(cell: object) -> object:
    """A CSV file holds an answer as Python prints it."""
    if not (isinstance(cell, str) and cell.startswith(("{", "[{"))):
        return cell
    try:
        return ast.literal_eval(printed.unwrapped(cell))
    except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        return None


def is_zero_shot(table: Table) -> bool:
    """Lists of `labels` and `scores`, where the labels are each time all the classes, not the item's own."""
    if not all(name in table and table.holds_vectors(name) for name in ("labels", "scores")):
        return False
    labels = lists_in(table, "labels")
    classes = set(labels[0])
    are_flags = classes <= {"0", "1", "0.0", "1.0"}
    return (
        not are_flags and len(classes) > 1 and all(len(row) == len(classes) and set(row) == classes for row in labels)
    )


def lists_in(table: Table, name: str) -> list[list[str]]:
    cells = table.series(name).to_list()
    return [printed.elements(cell) if isinstance(cell, str) else list(map(str, cell or ())) for cell in cells]


def spare_label_column(sides: Sides, truth_name: str) -> str | None:
    """A column of the model's table that is headed as the truth might be, such as `label`, but is not the truth's."""
    table = sides.results
    if sides.are_apart:
        spare = [name for name in (truth_name, "label") if name in table and header_key(name) not in named_for(sides)]
    else:
        spare = [name for name in sides.unused(table) if header_key(name) == "label"]
    if not spare or table.holds_vectors(spare[0]) or table.series(spare[0]).dtype.is_nested():
        return None
    return None if "" in table.texts(spare[0]).names else spare[0]


def named_for(sides: Sides) -> frozenset[str]:
    return keys(*sides.choices.taken) - keys(sides.choices.truth)


def label_and_score(sides: Sides, truth_name: str, truth: Labels, scores: Array, wanted: ClassFilter) -> dict[str, Any]:
    """One score and no column of predictions. A `label` beside it is a copy of the truth, or a pipeline's answer."""
    table, name = sides.results, spare_label_column(sides, truth_name)
    if name is None:
        return {"scores": scores}
    labels = table.labels(name)
    given, true = labels.renamed(wanted.rename), truth.renamed(wanted.rename)
    shares_classes = not set(given.names).isdisjoint(true.names)
    class_count = len({*given.names, *true.names} if shares_classes else given.names)
    are_confidences = sides.choices.score is None and may_be_top_scores(scores, class_count)

    if (given.among(true.names) == true.codes).all():
        if are_confidences and class_count == 2:
            raise InputError(
                f"In {table.name}, {quoted(name)} equals the truth, and no score is below 0.5. If it is the predicted "
                f"class and the score is its own, name the score's column with {Options.confidences}. If the score is "
                f"the positive class's, name it with {Options.scores}."
            )
        return {"scores": scores}
    if not shares_classes and (not sides.are_apart or (says_nothing_new(given, true) and not are_confidences)):
        return {"scores": scores}

    sides.used.append(name)
    whose = "the predicted class's" if are_confidences else "the positive class's"
    message = f"In {table.name}, {quoted(name)} was read as the prediction, and the score as {whose}."
    remedy = f"To say otherwise, name the score's column with {Options.scores} or {Options.confidences}."
    sides.reading.note("label_is_prediction", f"{message} {remedy}")
    return {"pred": labels, "confidences" if are_confidences else "scores": scores}


def may_be_top_scores(scores: Array, class_count: int) -> bool:
    """Whether each could be the likeliest class's probability, which of two classes is a half or more."""
    return within_unit_range(scores) and (class_count > 2 or bool(scores.min() >= 0.5))


def says_nothing_new(labels: Labels, truth: Labels) -> bool:
    """Whether each true class goes with one label: a placeholder such as -1, or the truth in other words."""
    return pl.DataFrame({"label": labels.codes, "truth": truth.codes}).n_unique() == len(truth.names)
