"""pycocotools' settings, and its `COCO` objects as a data set with the images, classes and order that they select."""

from collections.abc import Mapping, Sequence
from itertools import chain
from operator import itemgetter
from typing import Any, Protocol

import numpy as np
from msgspec.structs import replace

from hitmiss._core.arrays import Array
from hitmiss._core.boxes import Boxes
from hitmiss._core.frozen import Frozen
from hitmiss._core.geometry import Fault, first_fault
from hitmiss._core.items import Items
from hitmiss._core.messages import InputError, quoted
from hitmiss._io.annotations.coco_shapes import keypoint_triples, masks_of, require_sound
from hitmiss._tasks.detection import protocols
from hitmiss._tasks.detection.dataset import Dataset
from hitmiss._tasks.detection.geometry.keypoints import COCO_SKELETON, Keypoints, Skeleton

SHAPES = {"bbox": "box", "segm": "mask", "keypoints": "keypoints"}  # by `iouType`
MOST_LEVELS = 63  # the matcher has a bit for each, beside that of lane 0
Record = Mapping[str, Any]


class Params:
    def __init__(self, iouType: str = "segm"):
        require_known(iouType)
        protocol = protocols.Protocol.of("coco", 0.5, None, SHAPES[iouType])
        self.iouType = iouType
        self.imgIds: list[Any] = []
        self.catIds: list[Any] = []
        self.iouThrs = protocol.levels.copy()
        self.recThrs = protocol.convention.recall_steps.copy()
        self.maxDets = protocol.recall_caps
        self.areaRng = list(map(list, protocol.size_ranges))
        self.areaRngLbl = ["all", *protocol.convention.size_ranges]
        self.useCats = 1
        self.useSegm: int | None = None
        if iouType == "keypoints":
            self.kpt_oks_sigmas = np.array(COCO_SKELETON.sigmas)


def require_known(iou_type: str) -> None:
    if iou_type not in SHAPES:
        raise InputError(f"iouType must be 'bbox', 'segm' or 'keypoints', but is {quoted(iou_type)}.")


def settle(params: Params) -> None:
    """Sort the lists in place, as pycocotools does, and refuse the settings that the matcher cannot honour."""
    if params.useSegm is not None:
        params.iouType = "segm" if params.useSegm == 1 else "bbox"
    require_known(params.iouType)
    if params.iouType == "keypoints" and not params.useCats:
        raise InputError("Keypoints need params.useCats = 1: without it, pycocotools matches nothing.")
    params.imgIds = list(np.unique(params.imgIds))
    if params.useCats:
        params.catIds = list(np.unique(params.catIds))
    params.maxDets = sorted(params.maxDets)
    levels, steps = np.asarray(params.iouThrs, float), np.asarray(params.recThrs, float)
    if not (levels.ndim == 1 and 1 <= len(levels) <= MOST_LEVELS and (levels > 0).all()):
        raise InputError(f"params.iouThrs must hold from 1 to {MOST_LEVELS} numbers, each above 0.")
    if not (steps.ndim == 1 and len(steps) and (np.diff(np.r_[0, steps, 1]) >= 0).all()):
        raise InputError("params.recThrs must hold rising numbers from 0 to 1.")


def layout_of(params: Params) -> list[object]:
    """The settings that give the matches their layout, and that therefore may not change once those are made."""
    categories = params.catIds if params.useCats else []
    return [np.asarray(x).tolist() for x in (params.imgIds, categories, params.iouThrs, params.areaRng)]


class Coco(Protocol):
    """What is read of a `pycocotools.coco.COCO`."""

    imgs: Mapping[Any, Record]
    cats: Mapping[Any, Record]
    imgToAnns: Mapping[Any, Sequence[Record]]

    def annToRLE(self, ann: Record) -> Any: ...


class Instances(Frozen):
    """The records are those behind the rows of the data set's two sides."""

    dataset: Dataset
    truth: list[Record]
    pred: list[Record]

    @classmethod
    def of(cls, truth: Coco, pred: Coco, params: Params) -> "Instances":
        true_records, true_boxes = read_side(truth, params, is_truth=True)
        pred_records, pred_boxes = read_side(pred, params, is_truth=False)
        count = len(params.imgIds)
        dataset = Dataset(
            images=Items(count),
            file_names=("",) * count,
            sizes=np.full((count, 2), np.nan),
            classes=tuple(map(str, params.catIds if params.useCats else [-1])),
            truth=true_boxes,
            pred=pred_boxes,
            arrival=np.arange(count),
            protocol=protocols.Protocol(shape=SHAPES[params.iouType]),
        )
        return cls(dataset, true_records, pred_records)


def chosen_records(coco: Coco, params: Params) -> tuple[list[Record], Array, Array]:
    """The records of the chosen images and classes, with the place of each one's image and class."""
    by_image = [coco.imgToAnns.get(image, ()) for image in params.imgIds]
    records = list(chain.from_iterable(by_image))
    image = np.repeat(np.arange(len(by_image), dtype=np.int32), list(map(len, by_image)))
    places = {category: place for place, category in enumerate(np.asarray(params.catIds).tolist())}
    label = np.array([places.get(record["category_id"], -1) for record in records], np.int32)
    rows = np.flatnonzero(label >= 0)
    if not params.useCats:  # an image's records are then taken class by class, which decides ties
        rows, label = rows[np.argsort(label[rows], kind="stable")], np.zeros_like(label)
    elif len(rows) == len(records):
        return records, image, label
    return [records[row] for row in rows.tolist()], image[rows], label[rows]


def read_side(coco: Coco, params: Params, is_truth: bool) -> tuple[list[Record], Boxes]:
    records, image, label = chosen_records(coco, params)

    def locate(row: int) -> str:
        return f"{'cocoGt' if is_truth else 'cocoDt'}, annotation {records[row].get('id')}"

    def column(key: str, width: int = 1) -> Array:
        try:
            values = list(map(itemgetter(key), records))
            numbers = np.fromiter(values if width == 1 else chain.from_iterable(values), float)
            if width > 1 and set(map(len, values)) - {width}:
                raise ValueError(key)
        except (KeyError, TypeError, ValueError):
            raise InputError(f"Each annotation of {'cocoGt' if is_truth else 'cocoDt'} needs its {key!r}.") from None
        is_bad = ~np.all(np.isfinite(numbers).reshape(-1, width), axis=1)
        require_sound(first_fault(Fault(is_bad, f"its {key!r} is not finite")), locate)
        return numbers if width == 1 else numbers.reshape(-1, width)

    has_box = params.iouType == "bbox" or (params.iouType == "keypoints" and is_truth)
    boxes = Boxes(image, label, column("bbox", 4) if has_box else np.zeros((len(records), 4)), area=column("area"))
    if is_truth:
        boxes = replace(boxes, crowd=np.array([bool(record.get("iscrowd")) for record in records], bool))
    else:
        boxes = replace(boxes, score=column("score"))
    if params.iouType == "segm":
        images = (coco.imgs.get(record["image_id"], {}) for record in records)
        sizes = np.array([(each.get("height", 0), each.get("width", 0)) for each in images], float).reshape(-1, 2)
        boxes = replace(boxes, shapes=masks_of([record.get("segmentation") for record in records], sizes, locate))
    elif params.iouType == "keypoints":
        skeleton = Skeleton(tuple(np.asarray(params.kpt_oks_sigmas, float).tolist()))
        triples = keypoint_triples([record.get("keypoints") for record in records], len(skeleton.sigmas), locate)
        points = np.ascontiguousarray(triples[..., :2])
        if is_truth:
            keypoints = Keypoints(skeleton, points, triples[..., 2] > 0, boxes.xywh, boxes.sizes(), is_truth=True)
            boxes = replace(boxes, ignore=column("num_keypoints") == 0)
        else:
            keypoints = Keypoints.of_predictions(skeleton, points)
        require_sound(keypoints.fault(), locate)
        boxes = replace(boxes, shapes=keypoints)
    return records, boxes
