"""Advice on non-maximum suppression (NMS). Each setting is tried on the boxes that count, which are matched again."""

from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace

from hitmiss._core.abilities import BoxTask
from hitmiss._core.arrays import Array, is_among
from hitmiss._core.boxes import corners, overlaps
from hitmiss._core.counts import pooled
from hitmiss._core.messages import counted
from hitmiss._explain.findings import Advice
from hitmiss._explain.weighted_errors import WeightedErrors
from hitmiss._tasks.detection.matching import touching_pairs

LEVELS = (0.8, 0.7, 0.6, 0.5, 0.45, 0.4, 0.3)  # of IoU; the loosest wins a tie


def on_duplicates(mistakes: WeightedErrors) -> Iterator[Advice]:
    """Across classes only where that is clearly better, since it also removes what is worn or carried."""
    within, across = (best_suppression(mistakes, across_classes) for across_classes in (False, True))
    if best := across if across and (not within or across.net > 1.2 * within.net) else within:
        yield best


def best_suppression(mistakes: WeightedErrors, across_classes: bool) -> Advice | None:
    task, boxes, threshold = mistakes.box_task, mistakes.table.boxes, mistakes.run.threshold
    assert task and boxes
    if not mistakes.caused_by("second_label" if across_classes else "duplicate").any():
        return None
    rows = np.flatnonzero(task.counted(threshold))
    rows = rows[np.lexsort((~task.is_hit[rows], -task.scores[rows]))]  # of equal scores, the true positive stays
    better, worse, iou = rivals(task, rows, across_classes)
    now, drawn, options = mistakes.total, task.words.scored, []
    for level in LEVELS:
        is_kept = survivors(len(rows), better[iou > level], worse[iou > level])
        then = pooled(task.keeping(np.sort(rows[is_kept])).counts(threshold))
        fewer_fp, lost = int(now.fp - then.fp), int(then.fn - now.fn)
        # One place more than there are boxes, for the -1 of an error that has none.
        removed = mistakes.worst_first(mistakes.is_fp & is_among(boxes.pred_row, rows[~is_kept], len(task.pred) + 1))
        scope, setting = (" across classes", ", agnostic_nms=True") if across_classes else ("", "")
        todo = f"Suppress duplicates{scope} above an IoU of {level} (NMS; Ultralytics: iou={level}{setting})."
        evidence = (
            f"That removes {counted(fewer_fp, 'false positive')}, which overlap better {drawn} by that much, "
            f"and loses {counted(lost, 'true positive')}."
        )
        advice = mistakes.advice("suppress_duplicates", todo, evidence, removed, fewer_fp, net=fewer_fp - lost)
        options.append(replace(advice, iou=level, cost=mistakes.cost(fewer_fp, -lost)))
    best = max(options, key=lambda advice: advice.gain)
    return best if best.gain > 0 else None


def rivals(task: BoxTask, rows: Array, across_classes: bool) -> tuple[Array, Array, Array]:
    """The pairs of places among these predictions, which come best first, in the order of the worse; and their IoU."""
    pred = task.pred[rows]
    worse, better = touching_pairs(pred, pred)
    may_suppress = (better < worse) & (across_classes | (pred.label[better] == pred.label[worse]))
    order = np.flatnonzero(may_suppress)[np.argsort(worse[may_suppress], kind="stable")]
    better, worse = better[order], worse[order]
    if pred.shapes and task.settings.get("shape") == "rotated":  # detectors suppress all other shapes by their boxes
        own, others = (side.astype(np.int32) for side in (better, worse))
        return better, worse, pred.shapes.overlaps(own, pred.shapes, others, np.zeros(len(own), bool))
    return better, worse, overlaps(corners(pred.xywh[better]), corners(pred.xywh[worse]))[0]


def survivors(count: int, better: Array, worse: Array) -> Array:
    """A box that was suppressed suppresses no other."""
    is_kept = [True] * count
    for winner, loser in zip(better.tolist(), worse.tolist(), strict=True):
        is_kept[loser] &= not is_kept[winner]
    return np.array(is_kept, bool)
