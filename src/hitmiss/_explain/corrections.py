"""What overrules the look of a false positive: the labels around it, and the user's verdicts."""

import numpy as np
from msgspec.structs import replace

from hitmiss._core.arrays import Array
from hitmiss._core.boxes import corners, overlaps
from hitmiss._explain.appearance.crop_sampling import FEWEST_FALSE_POSITIVES
from hitmiss._explain.causes import lies_inside
from hitmiss._explain.findings import FalsePositives, Group
from hitmiss._explain.weighted_errors import WeightedErrors
from hitmiss._labels.verdicts import Verdicts
from hitmiss._tasks.detection.matching import touching_pairs

ONE_OBJECT = 0.5  # the IoU from which two boxes lie on one object


def has_a_label(mistakes: WeightedErrors) -> Array:
    """For each error: whether it is a false positive that needs no label, however much it looks like its class.

    It lies inside a label of its class, on an object that a filter left out, or on a better false positive.
    """
    task, boxes, found = mistakes.box_task, mistakes.table.boxes, np.zeros(len(mistakes.item), bool)
    if task is None or boxes is None:
        return found
    rows = mistakes.worst_first(mistakes.caused_by("background"))
    pred, dropped = task.pred[boxes.pred_row[rows]], task.left_out.boxes
    own, labels = touching_pairs(pred, task.truth)
    found[rows[own[lies_inside(pred, own, task.truth, labels) & (pred.label[own] == task.truth.label[labels])]]] = True
    own, labels = touching_pairs(pred, dropped)
    found[rows[own[overlaps(corners(pred.xywh[own]), corners(dropped.xywh[labels]))[0] >= ONE_OBJECT]]] = True
    own, others = touching_pairs(pred, pred)
    is_part = lies_inside(pred, own, pred, others) & (pred.label[own] == pred.label[others])
    is_twin = overlaps(corners(pred.xywh[own]), corners(pred.xywh[others]))[0] >= ONE_OBJECT
    found[rows[own[(others < own) & (is_part | is_twin)]]] = True
    return found


def with_labels_around(seen: FalsePositives, needs_no_label: Array) -> FalsePositives:
    groups = [replace(x, rows=x.rows[~needs_no_label[x.rows]]) if x.like_truth else x for x in seen.groups]
    return replace(
        seen,
        is_real=seen.is_real & ~needs_no_label,
        needs_no_label=needs_no_label,
        groups=[group for group in groups if len(group.rows)],
    )


def with_verdicts(seen: FalsePositives, verdicts: Verdicts, mistakes: WeightedErrors) -> FalsePositives:
    """What verdicts name are groups of their own. Another group keeps only the members that agree with it."""
    real, other = verdicts.label_wrong & mistakes.is_fp, verdicts.model_wrong & mistakes.is_fp
    is_named, groups = other & (verdicts.what != ""), []
    for label, what in dict.fromkeys(zip(mistakes.pred[is_named].tolist(), verdicts.what[is_named], strict=True)):
        rows = mistakes.worst_first(is_named & (mistakes.pred == label) & (verdicts.what == what))
        groups.append(Group(mistakes.task.classes[label], False, rows, what))
    for group in seen.groups:
        leaves = (real | is_named | (other & group.like_truth))[group.rows]
        if len(rows := group.rows[~leaves]) >= min(len(group.rows), FEWEST_FALSE_POSITIVES):
            groups.append(replace(group, rows=rows))
    return replace(
        seen,
        is_real=(seen.is_real | real) & ~other,
        is_other=(seen.is_other | other) & ~real,
        is_judged=real | other,
        groups=sorted(groups, key=lambda group: -len(group.rows)),
    )
