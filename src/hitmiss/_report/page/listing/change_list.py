"""The list of what changed between two models."""

import numpy as np

from hitmiss._core.abilities import InstanceTask, ItemTask
from hitmiss._core.arrays import pick
from hitmiss._core.task import Threshold
from hitmiss._report.page.listing.fitting import Draft, first_rows, item_ranks
from hitmiss._report.page.listing.list_columns import Columns, Layer, slicings_of
from hitmiss._report.page.listing.rows import CAUSES, Kind, Rows, error_rows
from hitmiss._results.compared_models import ComparisonResults


def errors_of(task: ItemTask, threshold: Threshold) -> Rows:
    """A miss may overlap a box that rightly found its neighbour. That box is no part of what changed."""
    rows = error_rows(task.errors(threshold))
    if not (detector := InstanceTask.of(task)):
        return rows
    is_loose = (rows.kind == Kind.FN) & (rows.cause == list(CAUSES).index("loose_box"))
    by_neighbour = is_loose & pick(detector.is_hit, rows.pred_box, False)
    unseen = {"cause": list(CAUSES).index("unseen"), "pred": len(task.classes), "pred_box": -1, "score": np.nan}
    return rows.changed(**{name: np.where(by_neighbour, x, getattr(rows, name)) for name, x in unseen.items()})


def changed_rows(changes: ComparisonResults) -> Rows:
    """A row's score and cause are those of the model that makes the error."""
    (old_task, new_task), none = changes.tasks, len(changes.new.task.classes)
    old, new = map(errors_of, changes.tasks, changes.thresholds)
    old = old.changed(old_pred=old.pred, old_box=old.pred_box, pred_box=-1)

    broken, fixed = new[~np.isin(new.keys, old.keys)], old[~np.isin(old.keys, new.keys)]
    false_positives = []
    if (old_boxes := InstanceTask.of(old_task)) and (new_boxes := InstanceTask.of(new_task)):
        broken, fixed = broken[broken.kind == Kind.FN], fixed[fixed.kind == Kind.FN]
        broken = broken.changed(old_box=old_boxes.finder[broken.truth_box])
        fixed = fixed.changed(pred_box=new_boxes.finder[fixed.truth_box])
        added = new[(new.kind == Kind.FP) & np.isin(new.pred_box, changes.changed_false_positives["new_fp"][1])]
        removed = old[(old.kind == Kind.FP) & np.isin(old.old_box, changes.changed_false_positives["removed_fp"][1])]
        false_positives = [
            added.changed(kind=Kind.NEW_FP, old_pred=none),
            removed.changed(kind=Kind.REMOVED_FP, pred=none),
        ]
    flips = [broken.changed(kind=Kind.BROKEN, old_pred=broken.truth), fixed.changed(kind=Kind.FIXED, pred=fixed.truth)]
    return Rows.joined([*flips, *false_positives]).changed(standing=True)


class ChangeList:
    def __init__(self, changes: ComparisonResults):
        self.changes = changes
        rows = changed_rows(changes)
        self.rows = rows[np.argsort(rows.item, kind="stable")]

    def _layers(self) -> list[Layer]:
        (old, new), (old_threshold, new_threshold) = map(InstanceTask.of, self.changes.tasks), self.changes.thresholds
        if not (old and new):
            return []
        return [
            Layer("truth", "label", new),
            Layer("old", self.changes.titles[0], old, old_threshold),
            Layer("pred", self.changes.titles[1], new, new_threshold),
        ]

    def draft(self, most_rows: int) -> Draft:
        results, size = self.changes.new, self.changes.tasks[1].size
        ranks = item_ranks(size, self.rows.item[:0], self.rows.item, results.options.seed)
        rows = first_rows(self.rows, ranks, 0, most_rows)
        columns = Columns(results.run, rows, self._layers(), np.arange(size))
        data = columns.as_json(np.zeros(len(rows))) | {
            "slicings": list(slicings_of(results, columns, None)),
            "sets": [],
            "leftOut": [len(self.rows) - len(rows)],
        }
        return Draft(columns, data, len(rows) == len(self.rows))
