"""Rotated boxes, as any four corners in either winding. Their overlap is that of the polygons, exactly."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hitmiss._core.arrays import Array, is_within, take
from hitmiss._core.boxes import bounds_of
from hitmiss._core.frozen import Frozen
from hitmiss._core.geometry import Fault, Geometry, first_fault
from hitmiss._core.parallel import over_rows
from hitmiss._tasks.detection.geometry import _similarity

FARTHEST = 1e100  # so that areas stay finite
UNIT_SQUARE = np.array([[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]])


def cross(first: Array, second: Array) -> Array:
    return first[..., 0] * second[..., 1] - first[..., 1] * second[..., 0]


class Quadrilaterals(Frozen, Geometry):
    corners: Array  # by instance, by corner: x and y

    @classmethod
    def of_rectangles(cls, centres: Array, sides: Array, radians: Array) -> "Quadrilaterals":
        """A positive angle turns clockwise on the screen, where y points down."""
        corners = np.empty((len(centres), 4, 2))

        def fill(at: slice) -> None:
            cos, sin = np.cos(radians[at]), np.sin(radians[at])
            for corner, (along, across) in enumerate(UNIT_SQUARE):
                x, y = along * sides[at, 0], across * sides[at, 1]
                corners[at, corner, 0] = centres[at, 0] + (x * cos - y * sin)
                corners[at, corner, 1] = centres[at, 1] + (x * sin + y * cos)

        over_rows(fill, len(corners), 8)
        return cls(corners)

    def __getitem__(self, rows: Array) -> "Quadrilaterals":
        return Quadrilaterals(take(self.corners, rows))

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
        """The corners' sorted projections. Those in five directions determine four points, in whatever order."""
        weights = np.linspace(0, 1, 5)
        return np.sort(self.corners @ np.array([weights, 1 - weights]), axis=1).reshape(-1, 4 * len(weights))

    def coco_fields(self, row: int) -> dict[str, Any]:
        poly = self.corners[row].ravel().tolist()
        return {"poly": poly, "segmentation": [poly]}

    def overlaps(self, rows: Array, other: "Quadrilaterals", other_rows: Array, crowd: Array) -> Array:
        result, flags = np.empty(len(rows)), crowd.view(np.uint8)
        own, others = (np.ascontiguousarray(side.corners, float) for side in (self, other))

        def fill(pairs: slice) -> None:
            _similarity.quadrilateral_overlaps(own, rows[pairs], others, other_rows[pairs], flags[pairs], result[pairs])

        over_rows(fill, len(rows), 8)
        return result

    def fault(self) -> Fault | None:
        finite = is_within(self.corners, FARTHEST)
        if fault := first_fault(Fault(~finite, "a corner is missing, NaN or not a finite number")):
            return fault
        crosses_itself = np.empty(len(self.corners), bool)
        _similarity.find_crossed(np.ascontiguousarray(self.corners, float), crosses_itself.view(np.uint8))
        remedy = "List the four corners in their order around the box."
        return first_fault(Fault(crosses_itself, "the outline of the rotated box crosses itself", remedy))
