"""The entries of COCO's files, and of the formats that extend them: LVIS, Ultralytics' and Detectron2's."""

from typing import Any, Generic, TypeVar

import msgspec

Id = int | float | str
Number = float | None  # many writers put null for NaN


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
