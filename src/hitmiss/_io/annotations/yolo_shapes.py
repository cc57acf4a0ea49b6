"""The polygons, keypoints or corners on YOLO's rows, and how to tell which of them a row holds."""

from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from hitmiss._core.arrays import Array
from hitmiss._core.messages import counted
from hitmiss._io.annotations.annotations import Annotations
from hitmiss._io.annotations.label_lines import LabelLines
from hitmiss._io.annotations.outlines import FEWEST_IN_POLYGON
from hitmiss._io.annotations.source import Source
from hitmiss._options import Options
from hitmiss._tasks.detection.geometry.masks import MaskStore, starts_of

SAMPLE = 1000  # rows
SLACK = 0.05  # of a box's side or the image's
NEARLY_ALL = 0.9
SPANNING = 0.55  # of a side: more than points on one side of the box's centre can span
FAR = 2  # times the reach of the other points


class Rows(NamedTuple):
    """Where the coordinates stand among each row's numbers."""

    lines: LabelLines
    first: int  # the place of the first
    lengths: Array  # by row: how many there are
    keypoints: Array  # by row: how many of those belong to keypoints

    def coordinates(self, skipping: int = 0) -> Array:
        """The numbers of all rows end to end, without the first few of each."""
        lengths = self.lengths - skipping
        starts = starts_of(lengths)
        offsets = self.lines.starts + self.first + skipping - starts[:-1]
        return self.lines.numbers[np.repeat(offsets, lengths) + np.arange(starts[-1])]


def with_masks(found: Annotations, rows: Rows) -> Annotations:
    if (bad := (rows.lengths < FEWEST_IN_POLYGON) | (rows.keypoints > 0)).any():
        raise rows.lines.refuse(
            bad, "the row holds no polygon", f"Give it three corners or more, or leave out {Options.shape}."
        )
    count = len(found)
    store = MaskStore(
        sizes=np.ones((count, 2), np.int32),
        text=np.empty(0, np.uint8),
        text_starts=np.zeros(count + 1, np.int64),
        first_polygons=np.arange(count + 1, dtype=np.int64),
        first_points=starts_of(rows.lengths // 2),
        points=rows.coordinates().reshape(-1, 2),
    )
    return replace(found, masks=store, has_boxes=False, sized_by_shape=np.ones(count, bool))


def with_keypoints(found: Annotations, rows: Rows) -> Annotations:
    if (bad := (rows.keypoints == 0) | (rows.lengths != 4 + rows.keypoints.max())).any():
        remedy = f"Give every row all the points, and a data.yaml with their kpt_shape as {Options.names}."
        raise rows.lines.refuse(bad, "the row is not a bounding box and its keypoints", remedy)
    numbers = rows.coordinates(skipping=4).reshape(len(found), -1)
    return replace(found, keypoints=numbers, keypoint_numbers=numbers.shape[1])


def with_corners(found: Annotations, rows: Rows) -> Annotations:
    if (bad := (rows.lengths != 8) | (rows.keypoints > 0)).any():
        remedy = f"Write eight coordinates; or, for polygons, use {Options.shape('mask')}."
        raise rows.lines.refuse(bad, "the row is not the four corners of a rotated box", remedy)
    corners = rows.coordinates().reshape(-1, 4, 2)
    return replace(found, corners=corners, has_boxes=False, sized_by_shape=np.ones(len(found), bool))


SHAPED = {"mask": with_masks, "keypoints": with_keypoints, "rotated": with_corners}


def could_be_track_ids(numbers: Array) -> Array:
    return (numbers >= 1) & (numbers == np.floor(numbers))


def keypoint_counts(lines: LabelLines, source: Source) -> Array:
    """How many of each row's numbers belong to keypoints."""
    is_box = source.shape == "box"
    if source.keypoint_numbers and (fits := has_room_for(source.keypoint_numbers, lines)).any():
        if is_box:
            message = f"The rows of {source.name} hold keypoints, but only their bounding boxes were compared."
            source.reading.note("boxes_only", f"{message} To compare the keypoints, add {Options.shape('keypoints')}.")
        return np.where(fits, source.keypoint_numbers, 0)
    if source.shape == "keypoints" and not (source.keypoint_numbers or source.is_prediction):
        return lines.counts - 4
    if (is_box or source.shape == "keypoints") and (shape := inferred_shape(lines, source.is_prediction)):
        points, each = shape
        if is_box:
            source.reading.note(
                "read_as_keypoints",
                f"Each row of {source.name} was read as a bounding box and {counted(points, 'keypoint')}, not as a "
                f"polygon. Only the boxes were compared; to compare the keypoints, add {Options.shape('keypoints')}. "
                f"A data.yaml with kpt_shape, given as {Options.names}, settles this.",
            )
        return np.full_like(lines.counts, points * each)
    return np.zeros_like(lines.counts)


def has_room_for(numbers: int, lines: LabelLines) -> Array:
    """For each row: whether it is a box and so many numbers, with no more after them than a score and a track id."""
    spare = lines.counts - 4 - numbers
    return (spare == 0) | (spare == 1) | ((spare == 2) & could_be_track_ids(lines.column(lines.counts - 1)))


def inferred_shape(lines: LabelLines, is_prediction: bool) -> tuple[int, int] | None:
    """The number of keypoints and the numbers in each, under which the most points lie in their row's box."""
    length = int(lines.counts.min()) if len(lines.counts) else 0
    if length < 6 or lines.counts.max() > length + 1:
        return None
    starts = lines.starts[:: len(lines.starts) // SAMPLE + 1]
    rows = lines.numbers[starts[:, None] + np.arange(length)]
    if not (np.abs(rows) < 1e9).all() or not are_in_image(rows[:, :4]) or are_rotated_boxes(rows):
        return None
    if are_convex_polygons(rows):
        return None
    boxes, readings = rows[:, :4], []
    for spare in (1, 2, 0) if is_prediction else (0, 1):  # the likeliest first, since it wins a tie
        for each in (3, 2):
            points, left_over = divmod(length - 4 - spare, each)
            if points and not left_over and has_room_for(points * each, lines).all():
                readings.append(rows[:, 4 : length - spare].reshape(len(rows), points, each))
    best = max(readings, key=lambda keypoints: share_held(boxes, keypoints), default=None)
    if best is None or not share_held(boxes, best):
        return None
    has_visibility_flags = best.shape[2] == 3 and np.isin(best[..., 2], (0, 1, 2)).all()
    least = NEARLY_ALL * share_held(boxes, best)
    rivals = [each for each in readings if each.shape[2] == 2 and share_held(boxes, each) >= least]
    if not has_visibility_flags and any(could_be_polygons(boxes, each) for each in (best, *rivals)):
        return None
    return best.shape[1], best.shape[2]


def are_in_image(boxes: Array) -> bool:
    """Most of them; a few may reach past its edge."""
    fit = (np.abs(boxes[:, :2] - 0.5) + boxes[:, 2:] / 2 <= 0.5 + SLACK).all(axis=1)
    return bool(fit.mean() > 0.5)


def are_rotated_boxes(rows: Array) -> bool:
    """Four corners whose diagonals halve each other, with no more after them than a score and a track id."""
    if not 8 <= rows.shape[1] <= 10:
        return False
    return bool(np.allclose(rows[:, 0:2] + rows[:, 4:6], rows[:, 2:4] + rows[:, 6:8], atol=0.005))


def are_convex_polygons(rows: Array) -> bool:
    """Whether rows trace convex polygons of five or more corners. A centre, a size and keypoints hardly ever do."""
    corner_count = rows.shape[1] // 2
    if corner_count < 5:
        return False
    corners = rows[:, : 2 * corner_count].reshape(len(rows), corner_count, 2)
    edges = np.roll(corners, -1, axis=1) - corners
    headings = np.arctan2(edges[..., 1], edges[..., 0])
    turns = (np.roll(headings, -1, axis=1) - headings + np.pi) % (2 * np.pi) - np.pi
    return bool(np.allclose(np.abs(turns).sum(axis=1), 2 * np.pi, atol=0.1))  # any other outline turns further


def are_marked(keypoints: Array) -> Array:
    """A keypoint that was not labelled is written at 0, 0, or with a visibility of 0."""
    return np.any(keypoints[..., :2] > 0, axis=2) & np.all(keypoints[..., 2:] != 0, axis=2)


def share_held(boxes: Array, keypoints: Array) -> float:
    """The share of the marked points that lie in their box; 0 unless nearly every box holds most of its own."""
    is_marked = are_marked(keypoints)
    is_inside = (np.abs(keypoints[..., :2] - boxes[:, None, :2]) <= (0.5 + SLACK) * boxes[:, None, 2:]).all(axis=2)
    held, marked = (is_inside & is_marked).sum(axis=1), is_marked.sum(axis=1)
    if ((2 * held > marked) | (marked == 0)).mean() < NEARLY_ALL or keypoints[..., 2:].max(initial=0) > 2:
        return 0
    return float(held.sum() / marked.sum()) if marked.any() else 0


def could_be_polygons(boxes: Array, keypoints: Array) -> bool:
    """A polygon's first two corners, read as a centre and a size, often make a box that holds the others too.

    But then its second corner is about as near to the first as the others are, and they do not surround the first.
    """
    offsets = (keypoints[..., :2] - boxes[:, None, :2]) * are_marked(keypoints)[..., None]
    low, high = offsets.min(axis=1), offsets.max(axis=1)
    surround = ((low < 0) & (high > 0)).all(axis=1) & (high - low > SPANNING * boxes[:, 2:]).any(axis=1)
    reach = np.linalg.norm(offsets, axis=2).max(axis=1)
    is_far = np.linalg.norm(boxes[:, 2:] - boxes[:, :2], axis=1) > FAR * reach
    return bool((surround | is_far).mean() < 0.5)
