"""Masks, rotated boxes and poses as SVG paths; and how far each row's prediction overlaps its label."""

import numpy as np

from hitmiss._core.abilities import BoxTask
from hitmiss._core.arrays import Array, ratio, spread
from hitmiss._core.boxes import Boxes, corners, overlaps

MOST_OUTLINES, MOST_POINTS = 20_000, 80  # of a layer, and of a line
PIXEL_DIGITS = 1
POSES_FOR_LIMBS = 200
LEAST_OVERLAP = 0.01  # less is shown as 0.00


def path_of(lines: list[Array]) -> str:
    """A line of one point is a dot."""

    def steps(line: Array) -> str:
        points = line[spread(len(line), MOST_POINTS)].round(PIXEL_DIGITS).tolist()
        text = " ".join(f"{x:g},{y:g}" for x, y in points)
        return f"M{text}" if len(points) > 1 else f"M{text}h0"

    return "".join(map(steps, lines))


def has_poses(boxes: Boxes) -> bool:
    return boxes.shapes is not None and boxes.shapes.has_named_points


def points_of(poses: Boxes, row: int) -> Array:
    """A pose's keypoints. One that has no label is NaN."""
    assert poses.shapes is not None
    triples = np.reshape(poses.shapes.coco_fields(row)["keypoints"], (-1, 3))
    return np.where(triples[:, 2:] > 0, triples[:, :2], np.nan)


def whole_lines(lines: Array) -> list[Array]:
    return [line for line in lines if np.isfinite(line).all()]


def guessed_limbs(truth: Boxes) -> Array:
    """Where the labels name no limbs: the shortest tree through the keypoints, by their mean distances."""
    from scipy.sparse.csgraph import minimum_spanning_tree

    rows = spread(len(truth), POSES_FOR_LIMBS).tolist()
    shapes = truth.shapes
    if not (rows and shapes and has_poses(truth)) or any(len(x) > 1 for row in rows for x in shapes.sketch(row)):
        return np.empty((0, 2), int)
    points = np.array([points_of(truth, row) for row in rows])
    distances = np.linalg.norm(points[:, :, None] - points[:, None], axis=3)
    mean = ratio(np.nansum(distances, axis=0), np.isfinite(distances).sum(axis=0))
    return np.transpose(minimum_spanning_tree(np.nan_to_num(mean)).nonzero())


def outlines_of(boxes: Boxes, rows: Array, truth: Boxes) -> list[str] | None:
    """Past a limit, instances are left to be drawn as their boxes."""
    if (shapes := boxes.shapes) is None:
        return None
    limbs = guessed_limbs(truth)

    def outline(row: int) -> str:
        guessed = whole_lines(points_of(boxes, row)[limbs]) if len(limbs) else []
        return path_of([*guessed, *shapes.sketch(row)])

    return list(map(outline, rows[:MOST_OUTLINES].tolist()))


def offsets_of(task: BoxTask, truth_rows: Array, pred_rows: Array) -> dict[int, str]:
    """For each pair of poses, by its place: a line from each labelled keypoint to its prediction."""
    if not has_poses(task.truth):
        return {}

    def lines(place: int) -> list[Array]:
        ends = points_of(task.truth, truth_rows[place]), points_of(task.pred, pred_rows[place])
        return whole_lines(np.stack(ends, axis=1))

    pairs = np.flatnonzero((truth_rows >= 0) & (pred_rows >= 0))[:MOST_OUTLINES]
    return {place: path_of(lines(place)) for place in pairs.tolist()}


def overlaps_of(task: BoxTask, truth_rows: Array, pred_rows: Array) -> Array:
    """The IoU or OKS of each pair. Where one side is -1, the closest of the other's class stands in."""

    def closest(seekers: Boxes, rows: Array, sought: Boxes, known: Array) -> Array:
        alone, found = (rows >= 0) & (known < 0), known.copy()
        found[alone] = task.nearest(seekers[rows[alone]], sought, LEAST_OVERLAP, same_class=True)
        return found

    truths = closest(task.pred, pred_rows, task.truth, truth_rows)
    preds = closest(task.truth, truth_rows, task.pred, pred_rows)
    paired, found = (truths >= 0) & (preds >= 0), np.zeros(len(truths))
    truths, preds = truths[paired].astype(np.int32), preds[paired].astype(np.int32)
    if task.pred.shapes and task.truth.shapes:
        found[paired] = task.pred.shapes.overlaps(preds, task.truth.shapes, truths, np.zeros(len(preds), bool))
    else:
        found[paired] = overlaps(corners(task.pred.xywh[preds]), corners(task.truth.xywh[truths]))[0]
    return found
