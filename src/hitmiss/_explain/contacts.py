"""What else is labelled where a box lies."""

import numpy as np

from hitmiss._core.abilities import BoxTask
from hitmiss._core.arrays import Array, ratio
from hitmiss._core.boxes import Boxes, areas_of, corners, shared_areas
from hitmiss._tasks.detection.matching import touching_pairs

WITHIN = 0.8  # the share of one box that lies in another, for it to be inside that one


def share_inside(boxes: Array, others: Array) -> Array:
    """The share of each box's area that lies in the other, given their corners."""
    return np.nan_to_num(ratio(shared_areas(boxes, others), areas_of(boxes)))


def every_label(task: BoxTask) -> Boxes:
    """The objects, and after them the labels that a filter left out, whose classes follow the task's."""
    objects, dropped = task.truth[task.objects], task.left_out.boxes
    images, labels = np.r_[objects.image, dropped.image], np.r_[objects.label, dropped.label + len(task.classes)]
    return Boxes(images, labels, np.r_[objects.xywh, dropped.xywh])


def touched_class(boxes: Boxes, labels: Boxes, own_rows: Array) -> Array:
    """For each box: the class of the label that covers most of it, or -1. `own_rows` are the labels that are itself."""
    rows, others = touching_pairs(boxes, labels)
    rows, others = rows[others != own_rows[rows]], others[others != own_rows[rows]]
    least_first = np.argsort(share_inside(corners(boxes.xywh[rows]), corners(labels.xywh[others])), kind="stable")
    classes = np.full(len(boxes), -1)
    classes[rows[least_first]] = labels.label[others[least_first]]
    return classes
