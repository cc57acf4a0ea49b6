"""A task's errors and hits at one threshold, as one table."""

from collections.abc import Sequence
from dataclasses import fields, replace

import numpy as np
from numpy.typing import ArrayLike

from hitmiss._core.abilities import BoxTask, ItemTask
from hitmiss._core.arrays import Array
from hitmiss._core.error_table import ErrorTable
from hitmiss._core.fingerprints import combined
from hitmiss._core.immutable import immutable
from hitmiss._core.task import Threshold
from hitmiss._report.page.listing.vocabulary import CAUSES, HITS, Kind

# The value of each column that is not given. A row holds at no stop while `first` is past `last`.
BLANKS: dict[str, ArrayLike] = {
    "fingerprint": np.uint64(0),
    "score": np.nan,
    "standing": False,
    "first": np.int32(1),
    "last": np.int32(0),
    **dict.fromkeys(("cause", "truth_box", "pred_box", "old_box", "old_pred"), np.int32(-1)),
}


@immutable(kw_only=True)
class Rows:
    """A prediction, an object or an item, over the stops at which it has one outcome and one cause."""

    item: Array
    kind: Array
    truth: Array
    pred: Array
    score: Array
    fingerprint: Array
    cause: Array  # its place in CAUSES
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
        return cls(**{x.name: np.concatenate([getattr(part, x.name) for part in parts]) for x in fields(cls)})

    def __len__(self) -> int:
        return len(self.item)

    def __getitem__(self, rows: Array) -> "Rows":
        return Rows(**{x.name: getattr(self, x.name)[rows] for x in fields(self)})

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
    return rows.changed(cause=cause, truth_box=boxes.truth_row, pred_box=boxes.pred_row)


def true_positives(task: ItemTask, threshold: Threshold) -> Rows:
    if detector := BoxTask.of(task):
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
