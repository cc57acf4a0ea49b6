"""COCO's records, and those of the formats that extend it, as columns of the shape that is compared."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, Generic, TypeVar

import msgspec
import numpy as np

from hitmiss._core.arrays import Array
from hitmiss._core.boxes import bounds_of
from hitmiss._core.geometry import Fault, first_fault
from hitmiss._core.messages import InputError
from hitmiss._io.annotations.coco_shapes import Locate, require_sound, stand_in_boxes, store_of
from hitmiss._io.annotations.outlines import note_upright_bounds
from hitmiss._io.annotations.scanning import RecordColumns
from hitmiss._io.files import Reading
from hitmiss._options import Options
from hitmiss._tasks.detection.geometry.masks import MaskStore
from hitmiss._tasks.detection.geometry.rotated import Quadrilaterals

Id = int | float | str
Number = float | None  # many writers put null for NaN
NO_BOX = [np.nan] * 4


class CocoRecord(msgspec.Struct, gc=False, kw_only=True):
    image_id: Id
    category_id: Id
    score: Number | msgspec.UnsetType = msgspec.UNSET
    area: Number = None
    iscrowd: int | bool | None = None
    ignore: Any = None
    file_name: Any = None  # Ultralytics adds it to its results


class BoxRecord(CocoRecord, gc=False, kw_only=True):
    bbox: tuple[Number, Number, Number, Number]


class ShapeRecord(CocoRecord, gc=False, kw_only=True):
    bbox: list[Number] | None = None  # four numbers, or Detectron2's five
    segmentation: Any = None
    keypoints: Any = None
    num_keypoints: Any = None
    poly: list[Number] | None = None  # Ultralytics: four corners
    rbox: list[Number] | None = None  # Ultralytics: centre, size and radians
    attributes: Any = None  # CVAT: {"rotation": degrees}, by which the bbox is turned clockwise about its centre


class ImageEntry(msgspec.Struct, gc=False):
    id: Id
    file_name: str | None = None
    width: Number = None
    height: Number = None
    neg_category_ids: list[Id] | None = None
    not_exhaustive_category_ids: list[Id] | None = None


class Category(msgspec.Struct, gc=False):
    id: Id
    name: str | int | None = None
    frequency: Any = None
    keypoints: Any = None
    skeleton: Any = None


Kind = TypeVar("Kind", bound=CocoRecord)


class CocoDataset(msgspec.Struct, Generic[Kind]):
    annotations: list[Kind]
    images: list[ImageEntry] | None = None
    categories: list[Category] = []


class ShapeReader:
    def __init__(self, records: Sequence[ShapeRecord], name: str, locate: Locate, reading: Reading):
        self.records, self.name, self.locate, self.reading = records, name, locate, reading
        self.box_lengths = np.array([len(record.bbox or ()) for record in records], int)
        self.refuse(~np.isin(self.box_lengths, (0, 4, 5)), "the bbox is not four numbers")

    def refuse(self, bad: Array | list[bool], cause: str, remedy: str = "Fix or remove those records.") -> None:
        require_sound(first_fault(Fault(np.asarray(bad, bool), cause, remedy)), self.locate)

    def read(self, columns: RecordColumns, shape: str) -> RecordColumns:
        boxes = [record.bbox if len(record.bbox or ()) == 4 else NO_BOX for record in self.records]
        columns = columns._replace(boxes=np.array(boxes, float).reshape(-1, 4))
        readers = {"box": self.bounds, "mask": self.masks, "keypoints": self.keypoints, "rotated": self.rotated}
        return readers[shape](columns)

    def outlined(self) -> str | None:
        """The shape that every record holds in place of an upright box. CVAT's plain boxes have the angle 0."""
        if all(is_rotated(x) for x in self.records if len(x.bbox or ()) != 4) and any(map(rotation_of, self.records)):
            return "rotated"
        if (self.box_lengths == 4).any():
            return None
        return "rotated" if all(map(is_rotated, self.records)) else "mask"

    def may_be_radians(self) -> bool:
        """Detectron2's fifth number is degrees, but other libraries write radians there."""
        if (self.box_lengths != 5).any() or any(record.poly or record.rbox for record in self.records):
            return False
        return bool(0 < np.abs(numbers_of([record.bbox for record in self.records])[4::5]).max() <= np.pi)

    def store(self, rows: Array) -> MaskStore:
        """The masks of some records, checked as far as they can be without their images."""

        def locate(place: int) -> str:
            return self.locate(rows[place])

        store = store_of([polygons_of(self.records[row].segmentation) for row in rows.tolist()], locate)
        require_sound(store.fault(), locate)
        return store

    def bounds(self, columns: RecordColumns) -> RecordColumns:
        """A record with no upright box takes that around its mask, or else that around its rotated box."""
        boxless = (self.box_lengths != 4) | np.array([rotation_of(record) != 0 for record in self.records], bool)
        masked = boxless & np.array([bool(record.segmentation) for record in self.records], bool)
        is_turned = np.array([is_rotated(record) for record in self.records], bool)
        remedy = f"Give each a bbox of four numbers; or, to compare keypoints, add {Options.shape('keypoints')}."
        self.refuse(boxless & ~masked & ~is_turned, "the record has no bbox", remedy)
        store, turned = self.store(np.flatnonzero(masked)), np.flatnonzero(boxless & ~masked)
        columns.boxes[masked] = store.extents
        with np.errstate(invalid="ignore", over="ignore"):  # refused later
            columns.boxes[turned] = bounds_of(self.corners(turned))
        area = np.full(len(boxless), np.nan)
        area[masked] = np.where(store.has_polygons, np.nan, store.measured_texts[0])
        note_upright_bounds(self.name, int(boxless.sum()), self.reading)
        return columns._replace(mask_area=None if np.isnan(area).all() else area)

    def masks(self, columns: RecordColumns) -> RecordColumns:
        remedy = f"Give each a segmentation, or leave out {Options.shape}."
        self.refuse([not record.segmentation for record in self.records], "the record has no mask", remedy)
        return columns._replace(masks=store_of([polygons_of(x.segmentation) for x in self.records], self.locate))

    def keypoints(self, columns: RecordColumns) -> RecordColumns:
        lists = [numbers_of(record.keypoints) for record in self.records]
        lengths = np.array(list(map(len, lists)), int)
        remedy = f"Give each a list of x, y and a flag for every point, or leave out {Options.shape}."
        self.refuse(lengths == 0, "the record has no keypoints, or they are not numbers", remedy)
        usual = Counter(lengths.tolist()).most_common(1)[0][0] if lists else 0
        self.refuse(lengths != usual, f"the keypoints are not {usual} numbers, as those of most records are")
        counts = [x.num_keypoints if isinstance(x.num_keypoints, int | float) else np.nan for x in self.records]
        columns = columns._replace(
            keypoints=np.array(lists).reshape(len(lists), usual), point_counts=numbers_of(counts)
        )
        if lists and not self.box_lengths[0] and all(record.segmentation for record in self.records):
            store = self.store(np.arange(len(lists)))  # pycocotools then takes the size from the mask
            return columns._replace(mask_area=np.where(store.has_polygons, np.nan, store.measured_texts[0]))
        return columns

    def rotated(self, columns: RecordColumns) -> RecordColumns:
        if self.records and not any(is_rotated(x) or len(outline_of(x)) == 8 for x in self.records):
            return columns
        return columns._replace(corners=self.corners(np.arange(len(self.records))))

    def corners(self, rows: Array) -> Array:
        """From a list of corners where a record has one, else from a centre, a size and an angle."""
        corners, rectangles = np.full((len(rows), 8), np.nan), np.full((len(rows), 5), np.nan)
        is_listed = np.zeros(len(rows), bool)
        for place, row in enumerate(rows.tolist()):
            record = self.records[row]
            box = numbers_of(record.bbox)
            if len(record.poly or ()) == 8:
                corners[place], is_listed[place] = numbers_of(record.poly), True
            elif len(record.rbox or ()) == 5:
                rectangles[place] = numbers_of(record.rbox)
            elif len(box) == 5:  # Detectron2 turns anticlockwise
                rectangles[place] = [*box[:4], -np.radians(box[4])]
            elif len(outline := outline_of(record)) == 8:
                corners[place], is_listed[place] = outline, True
            elif len(box) == 4 and not (record.poly or record.rbox or record.segmentation):
                rectangles[place] = [
                    box[0] + box[2] / 2,
                    box[1] + box[3] / 2,
                    box[2],
                    box[3],
                    np.radians(rotation_of(record)),
                ]
            else:
                raise InputError(
                    f"{self.locate(row)}: the record has no rotated box. Give it a poly of eight numbers, or an rbox "
                    f"or a bbox of five. To compare polygons, use {Options.shape('mask')}."
                )
        negative = np.zeros(len(self.records), bool)
        negative[rows] = (rectangles[:, 2:4] < 0).any(axis=1)
        self.refuse(negative, "the rotated box has a negative width or height")
        with np.errstate(invalid="ignore", over="ignore"):  # refused later
            turned = Quadrilaterals.of_rectangles(rectangles[:, :2], rectangles[:, 2:4], rectangles[:, 4])
        return np.where(is_listed[:, None, None], corners.reshape(-1, 4, 2), turned.corners)


def is_rotated(record: ShapeRecord) -> bool:
    return bool(record.poly or record.rbox or rotation_of(record)) or len(record.bbox or ()) == 5


def rotation_of(record: ShapeRecord) -> float:
    degrees = record.attributes.get("rotation") if isinstance(record.attributes, dict) else None
    return degrees % 360 if isinstance(degrees, int | float) and not record.segmentation else 0


def polygons_of(segmentation: Any) -> Any:
    """Some writers leave out the outer list around a single polygon."""
    is_flat = isinstance(segmentation, list) and segmentation and isinstance(segmentation[0], int | float)
    return [segmentation] if is_flat else segmentation


def outline_of(record: ShapeRecord) -> Array:
    """The numbers of its only polygon, without a closing point; or none."""
    polygons = polygons_of(record.segmentation)
    numbers = numbers_of(polygons[0] if isinstance(polygons, list | tuple) and len(polygons) == 1 else None)
    return numbers[:8] if len(numbers) == 10 and np.array_equal(numbers[:2], numbers[8:]) else numbers


def numbers_of(values: object) -> Array:
    """Flat, with NaN for null. Anything but a list of numbers gives none."""
    try:
        return np.array(values if isinstance(values, list | tuple) else [], float).ravel()
    except (TypeError, ValueError, OverflowError):
        return np.empty(0)


def with_stand_in_boxes(columns: RecordColumns, is_results: bool, locate: Locate) -> tuple[RecordColumns, Array | None]:
    """The columns with a box in every row, and which rows take their size from their shape.

    As in pycocotools, a first result with no box decides that for all.
    """
    boxless = np.isnan(columns.boxes[:, 0])
    if is_results and len(boxless) and np.isnan(columns.boxes[0]).all():
        boxless[:] = True
    else:
        boxless[boxless] = np.isnan(columns.boxes[boxless]).all(axis=1)
    if not boxless.any():
        return columns, None
    if columns.masks:
        require_sound(columns.masks.fault(), locate)
        bounds = columns.masks.extents
    elif (points := columns.keypoints if columns.corners is None else columns.corners) is not None:
        bounds = stand_in_boxes(points)
    else:
        return columns, None
    boxes = bounds if boxless.all() else np.where(boxless[:, None], bounds, columns.boxes)
    return columns._replace(boxes=boxes), boxless
