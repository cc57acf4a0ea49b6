"""A task's errors and hits as one table, in which a row is stored once with the stops of the slider where it holds."""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from numpy.typing import ArrayLike

from hitmiss._core.abilities import InstanceTask, ItemTask
from hitmiss._core.arrays import Array
from hitmiss._core.error_table import ErrorTable
from hitmiss._core.fingerprints import combined
from hitmiss._core.frozen import Frozen
from hitmiss._core.task import Task, Threshold, is_unknown
from hitmiss._labels.label_issues import renames_an_object
from hitmiss._report.formatting import in_words
from hitmiss._report.page.packing import Json
from hitmiss._report.page.slider_positions import SliderPositions

# The value of each column that is not given. A row holds at no stop while `first` is past `last`.
BLANKS: dict[str, ArrayLike] = {
    "fingerprint": np.uint64(0),
    "score": np.nan,
    "standing": False,
    "renames": False,
    "first": np.int32(1),
    "last": np.int32(0),
    **dict.fromkeys(("cause", "truth_box", "pred_box", "old_box", "old_pred"), np.int32(-1)),
}


class Kind(IntEnum):
    FP = 0
    FN = 1
    WRONG_CLASS = 2
    TP = 3
    TN = 4
    BROKEN = 5
    FIXED = 6
    NEW_FP = 7
    REMOVED_FP = 8


HITS = (Kind.TP, Kind.TN)
GOOD = (*HITS, Kind.FIXED, Kind.REMOVED_FP)


class Names(NamedTuple):
    key: str  # as in the tables that the command writes
    title: str
    plural: str


NAMES = {
    Kind.FP: Names("FP", "false positive", "False positives"),
    Kind.FN: Names("FN", "false negative", "False negatives"),
    Kind.WRONG_CLASS: Names("FP+FN", "wrong class", "Wrong class"),
    Kind.TP: Names("TP", "true positive", "True positives"),
    Kind.TN: Names("TN", "true negative", "True negatives"),
    Kind.BROKEN: Names("broken", "broken", "Broken"),
    Kind.FIXED: Names("fixed", "fixed", "Fixed"),
    Kind.NEW_FP: Names("new_fp", "new false positive", "New false positives"),
    Kind.REMOVED_FP: Names("removed_fp", "false positive gone", "False positives gone"),
}
MULTICLASS_NAMES = {Kind.FN: Names("FN", "no answer", "No answer"), Kind.TP: Names("TP", "right", "Right")}

CAUSES = {
    "wrong_class": "the {box} is right, but its class is wrong.",
    "duplicate": "a second {box} on an object that was already found.",
    "second_label": "a {box} on an object of another class.",
    "loose_box": "the {box} overlaps the object, but not enough.",
    "background": "a {box} where no such object is labelled.",
    "low_score": "the model saw it, but scored it below the threshold.",
    "unseen": "no {box} of this class matches it, whatever the threshold.",
    "wrong_boundary": "the prediction overlaps the label, but starts or ends elsewhere.",
    "spurious": "a {box} that stands for no label.",
    "missed": "the model gives no {box} for it.",
}


def kinds_of(task: Task) -> list[Json]:
    names = NAMES | MULTICLASS_NAMES if task.picks_a_class else NAMES
    return [names[kind]._asdict() | {"isError": kind not in HITS, "isGood": kind in GOOD} for kind in Kind]


def causes_in_words(task: Task) -> list[Json]:
    drawn = task.words.prediction
    return [{"key": key, "title": in_words(key), "meaning": text.format(box=drawn)} for key, text in CAUSES.items()]


class Rows(Frozen, kw_only=True):
    """A prediction, an object or an item, over the stops at which it has one outcome and one cause."""

    item: Array
    kind: Array
    truth: Array
    pred: Array
    score: Array
    fingerprint: Array
    cause: Array  # its place in CAUSES
    renames: Array  # whether it is a second class for the very object of its label
    truth_box: Array  # among the task's boxes
    pred_box: Array
    old_box: Array  # in a comparison, the old model's box and class
    old_pred: Array
    first: Array  # it holds from this stop of the slider to the last, both included
    last: Array
    standing: Array  # whether it holds in the evaluation as it stands

    @classmethod
    def of(cls, item: Array, **given: Array | int | None) -> "Rows":
        columns = BLANKS | {name: column for name, column in given.items() if column is not None}
        return cls(item=item, **{name: np.broadcast_to(column, len(item)) for name, column in columns.items()})

    @classmethod
    def joined(cls, parts: Sequence["Rows"]) -> "Rows":
        return cls(**{name: np.concatenate([getattr(part, name) for part in parts]) for name in cls.__struct_fields__})

    def __len__(self) -> int:
        return len(self.item)

    def __getitem__(self, rows: Array) -> "Rows":
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows  # once, and not for each column
        return Rows(**{name: getattr(self, name).take(rows) for name in self.__struct_fields__})

    def changed(self, **columns: Array | int) -> "Rows":
        return replace(self, **{name: np.broadcast_to(column, len(self)) for name, column in columns.items()})

    @property
    def is_error(self) -> Array:
        return ~np.isin(self.kind, HITS)

    @property
    def keys(self) -> Array:
        """The same for all the rows of one error."""
        return keys_of(self.item, self.fingerprint)


def keys_of(item: Array, fingerprint: Array) -> Array:
    return combined(item.astype(np.uint64), fingerprint)


def error_rows(errors: ErrorTable) -> Rows:
    kind = np.select([errors.is_fp & errors.is_fn, errors.is_fp], [Kind.WRONG_CLASS, Kind.FP], Kind.FN)
    rows = Rows.of(
        errors.item, kind=kind, truth=errors.truth, pred=errors.pred, score=errors.score, fingerprint=errors.fingerprint
    )
    if not (boxes := errors.boxes):
        return rows
    cause = np.select([boxes.cause == name for name in CAUSES], list(range(len(CAUSES))), -1)
    return rows.changed(
        cause=cause, truth_box=boxes.truth_row, pred_box=boxes.pred_row, renames=renames_an_object(boxes)
    )


def true_positives(task: ItemTask, threshold: Threshold) -> Rows:
    if detector := InstanceTask.of(task):
        found = detector.objects[detector.truths(threshold).found]
        finders, label = detector.finder[found], detector.truth.label[found]
        score = detector.scores[finders] if task.scored else None
        item = detector.truth.image[found]
        return Rows.of(item, kind=Kind.TP, truth=label, pred=label, score=score, truth_box=found, pred_box=finders)
    outcomes = task.outcomes(threshold)
    hits = outcomes[np.flatnonzero(outcomes.true & outcomes.counted)]
    labels = hits.label if task.positive is None else task.positive
    return Rows.of(hits.item, kind=Kind.TP, truth=labels, pred=labels, score=hits.score if task.scored else None)


def true_negatives(task: ItemTask, threshold: Threshold) -> Rows:
    """Only a binary task's are listed, where they are a cell of the confusion matrix."""
    if task.positive is None:
        return Rows.of(np.empty(0, np.intp), kind=Kind.TN, truth=0, pred=0)
    outcomes, label = task.outcomes(threshold), 1 - task.positive
    passed = outcomes[np.flatnonzero(~outcomes.true & ~outcomes.counted)]
    return Rows.of(passed.item, kind=Kind.TN, truth=label, pred=label, score=passed.score if task.scored else None)


def rows_at(task: ItemTask, threshold: Threshold) -> Rows:
    errors = error_rows(task.errors(threshold))
    return Rows.joined([errors, true_positives(task, threshold), true_negatives(task, threshold)])


def first_passed(rows: Rows, thresholds: Array) -> Array:
    """The first of the falling thresholds that each row's score reaches; their number if it reaches none."""
    return np.searchsorted(-thresholds, -np.nan_to_num(rows.score, nan=-np.inf))


def split_at_score(task: ItemTask, thresholds: Array) -> Rows:
    """Everything has one outcome above its score and another from there down, so two thresholds show them all."""
    strict, lenient = rows_at(task, np.inf), rows_at(task, -np.inf)
    lenient = lenient[lenient.kind != Kind.FN]  # what is never found is among the strict rows already
    above = strict.changed(first=0, last=first_passed(strict, thresholds) - 1)
    below = lenient.changed(first=first_passed(lenient, thresholds), last=len(thresholds) - 1)
    rows = Rows.joined([above, below])
    return rows[rows.first <= rows.last]


def contested_rows(detector: InstanceTask, thresholds: Array) -> Rows:
    """The errors whose cause depends on the threshold, with a row for each run of stops at which it stays the same."""
    spans = detector.contested_errors(thresholds)
    rows = Rows.joined([error_rows(errors).changed(first=first, last=last) for errors, first, last in spans])
    signatures = combined(*(x.astype(np.uint64) for x in (rows.kind, rows.cause, rows.truth_box, rows.pred_box)))
    order = np.argsort(signatures, kind="stable")
    rows, signatures = rows[order], signatures[order]
    starts_a_run = np.ones(len(rows), bool)
    starts_a_run[1:] = (signatures[1:] != signatures[:-1]) | (rows.first[1:] != rows.last[:-1] + 1)
    ends_a_run = np.roll(starts_a_run, -1)
    return rows[starts_a_run].changed(last=rows.last[ends_a_run])


def swept_rows(task: ItemTask, thresholds: Array) -> Rows:
    rows = split_at_score(task, thresholds)
    if not (detector := InstanceTask.of(task)):
        return rows
    contested = contested_rows(detector, thresholds)
    return Rows.joined([rows[~np.isin(rows.keys, contested.keys)], contested])


def all_rows(task: ItemTask, positions: SliderPositions) -> Rows:
    """`task` may hold only some of the evaluation's items."""
    threshold = positions.results.run.threshold
    if not positions.grid:
        return rows_at(task, threshold).changed(standing=True)
    rows = swept_rows(task, positions.cutoffs)
    if is_unknown(threshold):
        return rows
    if positions.home_is_exact:
        return rows.changed(standing=(rows.first <= positions.home) & (positions.home <= rows.last))
    return Rows.joined([rows, rows_at(task, threshold).changed(standing=True)])
