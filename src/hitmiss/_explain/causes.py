"""The errors by cause, by kind of loose box, and by pair of classes."""

import numpy as np

from hitmiss._core.abilities import BoxTask
from hitmiss._core.arrays import Array
from hitmiss._core.boxes import Boxes, corners
from hitmiss._core.counts import Counts, pooled
from hitmiss._core.task import Task, Threshold
from hitmiss._explain.advice.on_labels import labelled_twice
from hitmiss._explain.contacts import WITHIN, share_inside
from hitmiss._explain.findings import Gain, Pair
from hitmiss._explain.weighted_errors import WeightedErrors
from hitmiss._tasks.detection.matching import touching_pairs

MOST_PAIRS = 10
MOVES_A_BOX = ("wrong_class", "loose_box")
KINDS = ("repeated_label", "several", "part", "neighbour", "too_small", "too_large", "shifted")


def gains_of(task: BoxTask, threshold: Threshold) -> list[Gain]:
    """Fixing takes an FP away, or makes an FN a hit. Where it puts a wrong box right, it does both at once."""
    errors, now = task.errors(threshold), pooled(task.counts(threshold))
    assert errors.boxes
    map_now, map_if_fixed = task.measured(threshold)["map"], task.map_if_fixed(threshold)
    gains = []
    for kind, of_kind, involved in (
        ("fp", errors.is_fp, errors.boxes.truth_row),
        ("fn", errors.is_fn, errors.boxes.pred_row),
    ):
        for cause in task.causes[kind]:
            chosen = of_kind & errors.caused_by(cause)
            own = int(np.count_nonzero(chosen))
            along = len(np.intersect1d(involved[chosen], involved[~of_kind])) if cause in MOVES_A_BOX else 0
            removed, found = (own, along) if kind == "fp" else (along, own)
            fixed = Counts(tp=now.tp + found, fp=now.fp - removed, fn=now.fn - found)
            map_then = map_if_fixed[kind, cause]
            values = map(float, (fixed.precision, fixed.recall, map_then, map_then - map_now))
            gains.append(Gain(kind, cause, own, *values))
    return gains


def confused_pairs(task: Task, threshold: Threshold) -> list[Pair]:
    confusion = task.confusion(threshold)
    if confusion is None or not task.profile.names_classes:
        return []
    names, support = task.classes, task.support(threshold).tolist()
    return [Pair(names[row], names[column], n, support[row]) for row, column, n in confusion.mistakes(MOST_PAIRS)]


def lies_inside(boxes: Boxes, rows: Array, others: Boxes, other_rows: Array) -> Array:
    """Whether each box lies inside its partner, going by their shapes where those were compared."""
    if not (boxes.shapes and others.shapes):
        return share_inside(corners(boxes.xywh[rows]), corners(others.xywh[other_rows])) >= WITHIN
    if not boxes.shapes.has_interior:
        return np.zeros(len(rows), bool)
    as_crowds = np.ones(len(rows), bool)
    return boxes.shapes.overlaps(rows.astype(np.int32), others.shapes, other_rows.astype(np.int32), as_crowds) >= WITHIN


def objects_inside(task: BoxTask, pred: Boxes) -> Array:
    """For each prediction: how many objects of its class lie inside it."""
    objects = task.truth[task.objects]
    rows, near = touching_pairs(pred, objects)
    is_alike = objects.label[near] == pred.label[rows]
    rows, near = rows[is_alike], near[is_alike]
    return np.bincount(rows[lies_inside(objects, near, pred, rows)], minlength=len(pred))


def loose_box_kinds(mistakes: WeightedErrors) -> dict[str, Array]:
    """The errors of each kind. Every error whose cause is `loose_box` has one, the first that fits."""
    task, boxes = mistakes.box_task, mistakes.table.boxes
    if task is None or boxes is None:
        return {}
    rows = mistakes.worst_first(mistakes.caused_by("loose_box"))
    pred_row, truth_row = boxes.pred_row[rows], boxes.truth_row[rows]
    box_is_a_hit = task.is_hit[pred_row]
    object_is_found = ~np.isin(truth_row, boxes.truth_row[mistakes.is_fn])
    box_is_inside = lies_inside(task.pred, pred_row, task.truth, truth_row)
    fits = {
        "repeated_label": labelled_twice(mistakes)[rows],
        "several": objects_inside(task, task.pred[pred_row]) > 1,
        "part": object_is_found & box_is_inside,
        "neighbour": object_is_found | box_is_a_hit,
        "too_small": box_is_inside,
        "too_large": lies_inside(task.truth, truth_row, task.pred, pred_row),
    }
    kinds = np.select(list(fits.values()), list(fits), "shifted")
    return {kind: rows[kinds == kind] for kind in KINDS}
