"""The instances of one side of a detector's data, as flat columns. Each has a bounding box, and may have a shape."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec.structs import replace

from hitmiss._core import _passes
from hitmiss._core.arrays import Array, ratio, take
from hitmiss._core.frozen import Frozen
from hitmiss._core.geometry import Geometry
from hitmiss._core.labels import natural_order, positions
from hitmiss._core.messages import InputError
from hitmiss._core.parallel import over_rows

CORNERS = ("x1", "y1", "x2", "y2")


def corners(xywh: Array) -> Array:
    found = xywh.copy()
    found[:, 2] += xywh[:, 0]
    found[:, 3] += xywh[:, 1]
    return found


def areas_of(boxes: Array) -> Array:
    """From their corners. Whole columns are several times as fast as a product along each row."""
    left, top, right, bottom = boxes.T
    return (right - left) * (bottom - top)


def shared_areas(one: Array, other: Array) -> Array:
    width, height = (np.minimum(one[:, x + 2], other[:, x + 2]) - np.maximum(one[:, x], other[:, x]) for x in (0, 1))
    return np.maximum(width, 0) * np.maximum(height, 0)


def overlaps(one: Array, other: Array) -> tuple[Array, Array]:
    """The IoU of each pair of boxes, given by their corners; and the share of the smaller that the larger covers."""
    shared, areas = shared_areas(one, other), (areas_of(one), areas_of(other))
    iou, covered = ratio(shared, areas[0] + areas[1] - shared), ratio(shared, np.minimum(*areas))
    return np.nan_to_num(iou), np.nan_to_num(covered)


def bounds_of(points: Array, wanted: Array | None = None) -> Array:
    """The upright box, as x, y, width and height, around each row of points, or around the wanted ones."""
    points, xywh = np.asarray(points, float), np.empty((len(points), 4))
    flags = None if wanted is None else np.ascontiguousarray(wanted).view(np.uint8)
    over_rows(lambda at: _passes.point_bounds(points[at], take(flags, at), xywh[at]), len(points), points.shape[1])
    return xywh


class Boxes(Frozen):
    """Flat columns, in the order of the file. A column that the file does not give is None."""

    image: Array
    label: Array
    xywh: Array
    score: Array | None = None
    area: Array | None = None  # NaN where it is width times height
    crowd: Array | None = None
    difficult: Array | None = None
    ignore: Array | None = None  # never a miss, but it excuses only one prediction
    shapes: Geometry | None = None  # what is compared in place of the boxes

    def __len__(self) -> int:
        return len(self.image)

    def __getitem__(self, rows: Array) -> "Boxes":
        return Boxes(*[take(getattr(self, name), rows) for name in self.__struct_fields__])

    @classmethod
    def joined(cls, parts: Sequence["Boxes"]) -> "Boxes":
        if len({part.score is None for part in parts if len(part)}) > 1:
            raise InputError("Only some of the parts have scores. Save the scores for all of them.")
        blanks = {"score": np.nan, "area": np.nan, "crowd": False, "difficult": False, "ignore": False}
        filled = [part for part in parts if len(part)] or parts[:1]
        columns: dict[str, Any] = {}
        for name in cls.__struct_fields__:
            pieces = [(getattr(part, name), len(part)) for part in filled]
            if isinstance(first := pieces[0][0], Geometry):
                columns[name] = type(first).joined([piece for piece, _ in pieces])
            elif any(piece is not None for piece, _ in pieces):
                columns[name] = np.concatenate([np.full(n, blanks[name]) if x is None else x for x, n in pieces])
        return cls(**columns)

    def flags(self, name: str) -> Array:
        column = getattr(self, name)
        return np.zeros(len(self), bool) if column is None else column

    def sizes(self) -> Array:
        if self.area is not None and not np.isnan(self.area).any():
            return self.area
        drawn = self.xywh[:, 2] * self.xywh[:, 3]
        return drawn if self.area is None else np.where(np.isnan(self.area), drawn, self.area)

    def moved(self, images: Array | None = None, labels: Array | None = None) -> "Boxes":
        """Give images and classes new numbers, and drop the boxes of those that get -1."""
        image = self.image if images is None else images.astype(np.int32)[self.image]
        label = self.label if labels is None else labels.astype(np.int32)[self.label]
        moved = replace(self, image=image, label=label)
        if all(places is None or places.min(initial=0) >= 0 for places in (images, labels)):
            return moved
        return moved[np.flatnonzero((image >= 0) & (label >= 0))]


class LeftOut(Frozen):
    """The labels of the classes that a filter dropped. They count in no metric, but may hide or explain an error."""

    classes: tuple[str, ...] = ()
    boxes: Boxes = Boxes(np.empty(0, np.int32), np.empty(0, np.int32), np.empty((0, 4)))

    @classmethod
    def joined(cls, parts: Sequence["LeftOut"]) -> "LeftOut":
        classes = natural_order(part.classes[label] for part in parts for label in set(part.boxes.label.tolist()))
        return cls(classes, Boxes.joined([part.boxes.moved(labels=positions(part.classes, classes)) for part in parts]))
