"""Reads a classifier's predictions on the pool, from the same columns as those on the test set."""

import os
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from hitmiss._core.arrays import Array
from hitmiss._core.calibration import within_unit_range
from hitmiss._core.items import Items
from hitmiss._core.labels import Labels, natural_order
from hitmiss._core.messages import InputError, some
from hitmiss._core.run import Run
from hitmiss._io.analysis_options import AnalysisOptions
from hitmiss._io.files import Reading
from hitmiss._io.label_arrays import holds_answers
from hitmiss._io.label_tables import Choices, Sides
from hitmiss._io.label_tables.choices import PRED, SCORE
from hitmiss._io.label_tables.label_reading import with_rows
from hitmiss._io.label_tables.one_label import single_labels, spelled_as
from hitmiss._io.label_tables.pipelines import pipeline_answers
from hitmiss._io.label_tables.several_labels import listed
from hitmiss._io.recorded import renaming_of
from hitmiss._io.tables import Table, read_table
from hitmiss._options import Options
from hitmiss._picking.classifier_outputs import Predicted
from hitmiss._picking.error_chance import require_same_scale
from hitmiss._picking.pool import Texts
from hitmiss._tasks.classification.by_class import ByClass
from hitmiss._tasks.classification.predictions import Predictions, from_logits


class PoolTable(NamedTuple):
    items: Items
    predicted: Predicted
    texts: Texts | None


def read_pool_table(run: Run, options: AnalysisOptions, reading: Reading) -> PoolTable:
    source = options.pool
    if not (isinstance(source, str | os.PathLike | Mapping) or hasattr(source, "columns")):
        source = {"score" if holds_answers(source) or run.task.scored else "pred": source}
    table = with_rows(read_table(source, reading, pool_choices(run, options).expected()))
    choices = pool_choices(run, options, table)
    ids = table.ids(choices.id) if choices.id else None
    texts = texts_in(table, choices.text) if choices.text else None
    predicted = in_evaluation_classes(predicted_in(Sides(table, table, choices, reading), run), run, table.name)
    check_scale(predicted, run, table.name)
    note_unknown_classes(predicted, run, reading)
    if run.task.settings.get("logits"):
        predicted = predicted._replace(scores=as_probabilities(predicted.scores, run))
    return PoolTable(Items(len(table), ids), predicted, texts)


def numbers_of(given: Predicted | Predictions) -> Array | None:
    if isinstance(given.scores, ByClass):
        return given.scores.values
    return given.confidences if given.scores is None else given.scores


def check_scale(predicted: Predicted, run: Run, source: str) -> None:
    assert isinstance(run.task.data, Predictions)
    tested, offered = numbers_of(run.task.data), numbers_of(predicted)
    if tested is not None and offered is not None:
        in_unit_range = not run.task.settings.get("logits") and within_unit_range(tested)
        require_same_scale(offered, source, tested_in_unit_range=in_unit_range)


def note_unknown_classes(predicted: Predicted, run: Run, reading: Reading) -> None:
    if not isinstance(predicted.pred, Labels):
        return
    if strangers := [name for name in predicted.pred.names if name not in run.task.classes and run.wanted.keeps(name)]:
        message = f"The evaluation lacks the pool's classes {some(natural_order(strangers))}."
        reading.note("unknown_class", f"{message} Check that the pool holds the predictions of the evaluated model.")


def pool_choices(run: Run, options: AnalysisOptions, table: Table | None = None) -> Choices:
    """The columns that were named for the evaluation serve the pool too, if it has them."""
    needed = (Options.pred_column, Options.scores, Options.confidences, Options.score_prefix, Options.pred_prefix)
    tested = Choices.of(run.provenance.agreed("the pool", *needed, Options.label_separator))

    def if_present(name: str | None) -> str | None:
        return name if name is None or table is None or name in table else None

    return Choices(
        pred=if_present(tested.pred),
        score=if_present(tested.score),
        confidence=if_present(tested.confidence),
        id=options.ids or if_present(tested.id) or default_id(table),
        text=options.text or if_present(run.text_column),
        score_prefix=tested.score_prefix,
        pred_prefix=tested.pred_prefix,
        label_separator=tested.label_separator,
    )


def default_id(table: Table | None) -> str | None:
    """A pick that is named by its place would be mistaken for the item that has this number as its id."""
    return "id" if table is not None and "id" in table else None


def texts_in(table: Table, name: str) -> Texts:
    """They stay in the table until they are needed, since Python's strings take several times the memory."""
    series = table.series(name)
    if series.dtype.is_nested():
        raise InputError(f"{Options.text}: the column {name!r} of {table.name} holds lists, not one text a row.")
    return lambda rows: series.gather(rows).cast(str).fill_null("").to_list()


def predicted_in(sides: Sides, run: Run) -> Predicted:
    table, choices, has_one_label = sides.results, sides.choices, run.task.profile.one_class_per_item
    if answers := pipeline_answers(sides, multilabel=not has_one_label):
        return Predicted(**answers)
    pred: Labels | ByClass | None = None
    if choices.pred_prefix is not None and (columns := sides.prefixed(table, choices.pred_prefix)):
        pred = sides.by_class(columns, table.flags)
    elif name := choices.pred or sides.find(table, PRED) or sides.find(table, ("label",)):
        pred = single_labels(table, name, None) if has_one_label else listed(table, name, choices.label_separator)
    scores = None if choices.confidence else scores_in(sides, run)
    confidences = table.numbers(choices.confidence) if choices.confidence else None
    if isinstance(scores, np.ndarray) and is_confidence(run, pred):
        scores, confidences = None, scores
    if pred is None and (scores is None or (isinstance(scores, np.ndarray) and run.task.positive is None)):
        raise InputError(
            f"{table.name} has no predictions for the classes {some(run.task.classes)}; its columns are "
            f"{some(table.names, 12)}. Give the model's scores in columns named as those of the test set."
        )
    return Predicted(pred, scores, confidences)


def scores_in(sides: Sides, run: Run) -> Array | ByClass | None:
    table, known = sides.results, {*run.task.classes, *run.wanted.renames}
    if sides.choices.score:
        return sides.scores_in(sides.choices.score)
    columns = spelled_as(known, sides.score_columns())
    if sides.choices.score_prefix == "":
        columns = {name: column for name, column in columns.items() if name in known}
    if columns:
        precision = np.float32 if run.task.picks_a_class else np.float64  # many columns, and no need of the last digits
        return sides.by_class(columns, lambda name: table.numbers(name).astype(precision))
    name = sides.find(table, SCORE)
    return sides.scores_in(name) if name else None


def is_confidence(run: Run, pred: Labels | ByClass | None) -> bool:
    """Whether a single score is that of the predicted class, as in a pipeline's output."""
    had_confidences = getattr(run.task.data, "confidences", None) is not None
    return isinstance(pred, Labels) and (run.task.positive is None or had_confidences)


def in_evaluation_classes(given: Predicted, run: Run, source: str) -> Predicted:
    """Renamed as the evaluation's predictions were. A class that it does not know means another model."""
    task, rename = run.task, renaming_of(run)

    def renamed(values: ByClass) -> ByClass:
        if values.names is None:
            values = ByClass(values.values, column_order(run, len(values.named), source))
        return values.renamed(rename, exclusive=task.profile.one_class_per_item)

    pred = renamed(given.pred) if isinstance(given.pred, ByClass) else given.pred and given.pred.renamed(rename)
    scores = renamed(given.scores) if isinstance(given.scores, ByClass) else given.scores
    if isinstance(scores, ByClass):
        strangers = [name for name in scores.named if name not in task.classes and run.wanted.keeps(name)]
        if lacking := [name for name in task.judged if name not in scores.named]:
            raise other_classes(source, f"no scores for {some(lacking)}")
        if strangers and task.positive is None:
            raise other_classes(source, f"scores for {some(strangers)}, which the evaluation lacks")
    elif pred is not None and pred.names and set(pred.names).isdisjoint(task.classes):
        raise other_classes(source, f"the classes {some(natural_order(pred.names))}, not {some(task.classes)}")
    return Predicted(pred, scores, given.confidences)


def column_order(run: Run, width: int, source: str) -> tuple[str, ...]:
    if width != len(run.task.classes):
        raise other_classes(source, f"{width} scores an item, and the evaluation has {len(run.task.classes)} classes")
    return run.task.classes


def other_classes(source: str, finding: str) -> InputError:
    return InputError(f"The pool ({source}) has {finding}. It must hold the predictions of the evaluated model.")


def as_probabilities(logits: Array | ByClass | None, run: Run) -> Array | ByClass | None:
    if isinstance(logits, ByClass):
        exclusive = run.task.profile.one_class_per_item and len(logits.named) > 1
        return ByClass(from_logits(logits.values, exclusive), logits.names)
    return None if logits is None else from_logits(logits, exclusive=False)
