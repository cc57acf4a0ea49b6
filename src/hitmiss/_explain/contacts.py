"""Which boxes of an image touch each other, and what else is labelled where a box lies."""

from collections.abc import Iterator

import numpy as np

from hitmiss._core.abilities import BoxTask
from hitmiss._core.arrays import Array, group, ratio, rows_by_key
from hitmiss._core.boxes import Boxes, corners

BLOCK = 64  # boxes whose overlaps with those around them are held at once
ROWS_AT_ONCE = 2**14
WITHIN = 0.8  # the share of one box that lies in another, for it to be inside that one


def share_inside(boxes: Array, others: Array) -> Array:
    """The share of each box's area that lies in the other. The last axis holds the corners."""
    sides = np.minimum(boxes[..., 2:], others[..., 2:]) - np.maximum(boxes[..., :2], others[..., :2])
    return np.nan_to_num(ratio(sides.clip(0).prod(axis=-1), (boxes[..., 2:] - boxes[..., :2]).prod(axis=-1)))


def neighbourhoods(drawn: Array, rows: Array, labelled: Array, near: Array) -> Iterator[tuple[Array, Array]]:
    """Blocks of the `rows` of drawn boxes, each with those of the `near` labelled boxes that it may touch.

    A crowd is halved along its longer side until the parts are small, so that far pairs are never compared.
    """
    if len(rows) <= BLOCK:
        yield rows, near
        return
    side = np.ptp(drawn[rows, :2], axis=0).argmax()
    for half in np.array_split(rows[np.argsort(drawn[rows, side])], 2):
        low, high = drawn[half, :2].min(axis=0), drawn[half, 2:].max(axis=0)
        touches = ((labelled[near, :2] <= high) & (labelled[near, 2:] >= low)).all(axis=1)
        yield from neighbourhoods(drawn, half, labelled, near[touches])


def touching_pairs(boxes: Boxes, others: Boxes) -> tuple[Array, Array]:
    """The rows of each two that meet in one image."""
    own, theirs = corners(boxes.xywh), corners(others.xywh)
    pairs = [np.empty((2, 0), np.intp)]
    for rows, near in candidate_pairs(boxes.image, others.image, own, theirs):
        meet = ((own[rows, :2] <= theirs[near, 2:]) & (own[rows, 2:] >= theirs[near, :2])).all(axis=-1)
        pairs.append(np.array([np.broadcast_to(side, meet.shape)[meet] for side in (rows, near)]))
    rows, places = np.hstack(pairs)
    return rows, places


def candidate_pairs(images: Array, other_images: Array, own: Array, theirs: Array) -> Iterator[tuple[Array, Array]]:
    """Blocks of rows of the two sides, which broadcast to pairs: every pair of an image, unless it is crowded."""
    count = int(max(images.max(initial=0), other_images.max(initial=0))) + 1
    order, starts = group(other_images, count)
    sizes = np.diff(starts)[images]
    sparse = np.flatnonzero(sizes <= BLOCK)
    for first in range(0, len(sparse), ROWS_AT_ONCE):
        rows = sparse[first : first + ROWS_AT_ONCE]
        offsets = starts[images[rows]] - (np.cumsum(sizes[rows]) - sizes[rows])
        yield np.repeat(rows, sizes[rows]), order[np.repeat(offsets, sizes[rows]) + np.arange(sizes[rows].sum())]
    by_image = rows_by_key(images, count) if len(sparse) < len(images) else []
    for image in np.unique(images[sizes > BLOCK]).tolist():
        for rows, near in neighbourhoods(own, by_image[image], theirs, order[starts[image] : starts[image + 1]]):
            yield rows[:, None], near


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
