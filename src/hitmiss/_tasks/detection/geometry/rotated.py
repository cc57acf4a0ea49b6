"""Rotated boxes, as any four corners in either winding. Their overlap is that of the polygons, exactly."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hitmiss._core.arrays import Array
from hitmiss._core.boxes import bounds_of
from hitmiss._core.geometry import Geometry
from hitmiss._core.immutable import immutable
from hitmiss._core.parallel import over_rows
from hitmiss._tasks.detection.geometry import _similarity
from hitmiss._tasks.detection.geometry.faults import Fault, first_fault

FARTHEST = 1e100  # so that areas stay finite
UNIT_SQUARE = np.array([[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]])


def cross(first: Array, second: Array) -> Array:
    return first[..., 0] * second[..., 1] - first[..., 1] * second[..., 0]


@immutable
class Quadrilaterals(Geometry):
    corners: Array  # by instance, by corner: x and y

    @classmethod
    def of_rectangles(cls, centres: Array, sides: Array, radians: Array) -> "Quadrilaterals":
        """A positive angle turns clockwise on the screen, where y points down."""
        x, y = np.moveaxis(UNIT_SQUARE * sides[:, None], -1, 0)
        cos, sin = np.cos(radians)[:, None], np.sin(radians)[:, None]
        return cls(centres[:, None] + np.stack([x * cos - y * sin, x * sin + y * cos], axis=-1))

    def __getitem__(self, rows: Array) -> "Quadrilaterals":
        return Quadrilaterals(self.corners[rows])

    @classmethod
    def joined(cls, parts: Sequence["Quadrilaterals"]) -> "Quadrilaterals":
        return cls(np.concatenate([part.corners for part in parts]))

    def areas(self) -> Array:
        first, second, third, fourth = np.moveaxis(self.corners, 1, 0)
        return np.abs(cross(third - first, fourth - second)) / 2

    def bounds(self) -> Array:
        return bounds_of(self.corners)

    def outline(self, row: int) -> list[Array]:
        return [self.corners[row, [0, 1, 2, 3, 0]]]

    def signatures(self) -> Array:
        return np.sort(self.corners, axis=1).reshape(-1, 8)

    def coco_fields(self, row: int) -> dict[str, Any]:
        poly = self.corners[row].ravel().tolist()
        return {"poly": poly, "segmentation": [poly]}

    def overlaps(self, rows: Array, other: "Quadrilaterals", other_rows: Array, crowd: Array) -> Array:
        result, flags = np.empty(len(rows)), crowd.view(np.uint8)
        own, others = (np.ascontiguousarray(side.corners, float) for side in (self, other))

        def fill(pairs: slice) -> None:
            _similarity.quadrilateral_overlaps(own, rows[pairs], others, other_rows[pairs], flags[pairs], result[pairs])

        over_rows(fill, len(rows))
        return result

    def fault(self) -> Fault | None:
        finite = np.all(np.abs(self.corners) < FARTHEST, axis=(1, 2))
        if fault := first_fault(Fault(~finite, "a corner is missing, NaN or not a finite number")):
            return fault
        sides = np.roll(self.corners, -1, axis=1) - self.corners
        turns = cross(sides, np.roll(sides, -1, axis=1))
        # A simple quadrilateral turns one way at three corners or more. One that crosses itself turns twice each way.
        crosses_itself = ((turns > 0).sum(axis=1) == 2) & ((turns < 0).sum(axis=1) == 2)
        remedy = "List the four corners in their order around the box."
        return first_fault(Fault(crosses_itself, "the outline of the rotated box crosses itself", remedy))
