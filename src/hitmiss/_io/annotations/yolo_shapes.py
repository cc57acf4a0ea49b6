"""The polygons, keypoints or corners on YOLO's rows."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from hitmiss._core.arrays import Array
from hitmiss._io.annotations.annotations import Annotations
from hitmiss._io.annotations.label_lines import LabelLines
from hitmiss._io.annotations.outlines import FEWEST_IN_POLYGON
from hitmiss._options import Options
from hitmiss._tasks.detection.geometry.masks import MaskStore, starts_of


class Rows(NamedTuple):
    """Where the coordinates stand among each row's numbers."""

    lines: LabelLines
    first: int  # the place of the first
    lengths: Array  # by row: how many there are
    keypoints: Array  # by row: how many of those belong to keypoints

    def coordinates(self, skipping: int = 0) -> Array:
        """Of all rows end to end, without the first few of each."""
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
