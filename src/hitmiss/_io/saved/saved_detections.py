"""Converts a detector's images, bounding boxes, masks, keypoints and rotated boxes."""

from collections.abc import Callable
from typing import Any

import numpy as np

from hitmiss._core.arrays import Array
from hitmiss._core.boxes import Boxes, LeftOut
from hitmiss._core.geometry import Geometry
from hitmiss._io.saved import members, schema
from hitmiss._io.saved.members import ArrayReader, ArrayWriter, require
from hitmiss._tasks.detection.dataset import Dataset, ImageLabels
from hitmiss._tasks.detection.geometry.keypoints import Keypoints, Skeleton
from hitmiss._tasks.detection.geometry.masks import Masks, MaskStore
from hitmiss._tasks.detection.geometry.rotated import Quadrilaterals
from hitmiss._tasks.detection.protocols import Protocol


def write_masks(side: str, masks: Masks, arrays: ArrayWriter) -> schema.Masks:
    store = masks.own_store()
    return schema.Masks(
        sizes=arrays.array(f"{side}/masks/sizes", store.sizes),
        text=arrays.array(f"{side}/masks/text", store.text),
        text_starts=arrays.array(f"{side}/masks/text_starts", store.text_starts),
        first_polygons=arrays.array(f"{side}/masks/first_polygons", store.first_polygons),
        first_points=arrays.array(f"{side}/masks/first_points", store.first_points),
        points=arrays.array(f"{side}/masks/points", store.points),
    )


def read_masks(saved: schema.Masks, count: int, arrays: ArrayReader) -> Masks:
    def starts(member: schema.Member, pieces: int | None, end: int) -> Array:
        found = arrays.array(member, "i", None if pieces is None else pieces + 1)
        require(found[0] == 0 and found[-1] == end and found.min() >= 0 and (np.diff(found) >= 0).all(), member)
        return found

    text, points = arrays.bytes(saved.text), arrays.array(saved.points, "f", None, 2)
    first_points = starts(saved.first_points, None, len(points))
    store = MaskStore(
        sizes=arrays.array(saved.sizes, "i", count, 2).clip(0, 2**31 - 1).astype(np.int32),
        text=text,
        text_starts=starts(saved.text_starts, count, len(text)),
        first_polygons=starts(saved.first_polygons, count, len(first_points) - 1),
        first_points=first_points,
        points=points,
    )
    require(store.fault() is None, "a mask")
    return Masks.of(store)


def write_keypoints(side: str, keypoints: Keypoints, arrays: ArrayWriter) -> schema.Keypoints:
    skeleton = keypoints.skeleton
    return schema.Keypoints(
        sigmas=skeleton.sigmas,
        names=skeleton.names,
        limbs=skeleton.limbs,
        mirror=skeleton.mirror,
        points=arrays.array(f"{side}/keypoints/points", keypoints.points),
        labelled=arrays.array(f"{side}/keypoints/labelled", keypoints.labelled),
        xywh=arrays.array(f"{side}/keypoints/xywh", keypoints.xywh),
        area=arrays.array(f"{side}/keypoints/area", keypoints.area),
        is_truth=keypoints.is_truth,
    )


def read_keypoints(saved: schema.Keypoints, count: int, arrays: ArrayReader) -> Keypoints:
    size = len(saved.sigmas)
    mentioned = {*saved.mirror, *(point for limb in saved.limbs for point in limb)}
    require(mentioned <= set(range(size)) and {len(saved.names), len(saved.mirror)} <= {0, size}, "the skeleton")
    return Keypoints(
        skeleton=Skeleton(saved.sigmas, saved.names, saved.limbs, saved.mirror),
        points=arrays.array(saved.points, "f", count, size, 2, finite=False),
        labelled=arrays.array(saved.labelled, "b", count, size),
        xywh=arrays.array(saved.xywh, "f", count, 4),
        area=arrays.array(saved.area, "f", count),
        is_truth=saved.is_truth,
    )


def write_rotated(side: str, boxes: Quadrilaterals, arrays: ArrayWriter) -> schema.Quadrilaterals:
    return schema.Quadrilaterals(corners=arrays.array(f"{side}/corners", boxes.corners))


def read_rotated(saved: schema.Quadrilaterals, count: int, arrays: ArrayReader) -> Quadrilaterals:
    return Quadrilaterals(arrays.array(saved.corners, "f", count, 4, 2))


WRITERS: dict[type[Geometry], Callable[[str, Any, ArrayWriter], schema.Shapes]] = {
    Masks: write_masks,
    Keypoints: write_keypoints,
    Quadrilaterals: write_rotated,
}
READERS: dict[type[schema.Shapes], Callable[[Any, int, ArrayReader], Geometry]] = {
    schema.Masks: read_masks,
    schema.Keypoints: read_keypoints,
    schema.Quadrilaterals: read_rotated,
}


def write_shapes(side: str, shapes: Geometry | None, arrays: ArrayWriter) -> schema.Shapes | None:
    return None if shapes is None else WRITERS[type(shapes)](side, shapes, arrays)


def read_shapes(saved: schema.Shapes | None, count: int, arrays: ArrayReader) -> Geometry | None:
    return None if saved is None else READERS[type(saved)](saved, count, arrays)


def write(data: Dataset, arrays: ArrayWriter) -> schema.Detections:
    protocol = data.protocol
    return schema.Detections(
        images=members.write_items(data.images, arrays),
        file_names=data.file_names,
        sizes=arrays.array("sizes", data.sizes),
        classes=data.classes,
        truth=write_boxes("truth", data.truth, arrays),
        pred=write_boxes("pred", data.pred, arrays),
        arrival=arrays.array("arrival", data.arrival),
        protocol=schema.Protocol(
            name=protocol.name, iou=float(protocol.iou), max_dets=protocol.max_dets, shape=protocol.shape
        ),
        notes=members.write_notes(data.notes),
        verified=write_image_labels("verified", data.verified, arrays),
        partly_labelled=write_image_labels("partly_labelled", data.partly_labelled, arrays),
        frequencies=dict(data.frequencies),
        left_out=write_boxes("left_out", data.left_out.boxes, arrays) if data.left_out.classes else None,
        left_out_classes=data.left_out.classes,
    )


def read(saved: schema.Detections, arrays: ArrayReader) -> Dataset:
    images, protocol = members.read_items(saved.images, arrays), saved.protocol
    require(len(saved.file_names) == images.count, "file_names")
    require(type(saved.truth.shapes) is type(saved.pred.shapes), "the shape")
    if isinstance(saved.truth.shapes, schema.Keypoints) and isinstance(saved.pred.shapes, schema.Keypoints):
        require(saved.truth.shapes.sigmas == saved.pred.shapes.sigmas, "the skeleton")
    left_out, names = LeftOut(), saved.left_out_classes
    if saved.left_out:
        left_out = LeftOut(names, read_boxes(saved.left_out, images.count, len(names), arrays))
    return Dataset(
        images=images,
        file_names=saved.file_names,
        sizes=arrays.array(saved.sizes, "f", images.count, 2, finite=False),
        classes=saved.classes,
        truth=read_boxes(saved.truth, images.count, len(saved.classes), arrays),
        pred=read_boxes(saved.pred, images.count, len(saved.classes), arrays),
        arrival=arrays.codes(saved.arrival, images.count, images.count),
        protocol=Protocol(name=protocol.name, iou=protocol.iou, max_dets=protocol.max_dets, shape=protocol.shape),
        notes=members.read_notes(saved.notes),
        verified=read_image_labels(saved.verified, images.count, len(saved.classes), arrays),
        partly_labelled=read_image_labels(saved.partly_labelled, images.count, len(saved.classes), arrays),
        frequencies=saved.frequencies,
        left_out=left_out,
    )


def write_boxes(side: str, boxes: Boxes, arrays: ArrayWriter) -> schema.Boxes:
    return schema.Boxes(
        image=arrays.array(f"{side}/image", boxes.image),
        label=arrays.array(f"{side}/label", boxes.label),
        xywh=arrays.array(f"{side}/xywh", boxes.xywh),
        score=arrays.optional(f"{side}/score", boxes.score),
        area=arrays.optional(f"{side}/area", boxes.area),
        crowd=arrays.optional(f"{side}/crowd", boxes.crowd),
        difficult=arrays.optional(f"{side}/difficult", boxes.difficult),
        ignore=arrays.optional(f"{side}/ignore", boxes.ignore),
        shapes=write_shapes(side, boxes.shapes, arrays),
    )


def read_boxes(saved: schema.Boxes, image_count: int, class_count: int, arrays: ArrayReader) -> Boxes:
    xywh = arrays.array(saved.xywh, "f", None, 4)
    count = len(xywh)
    return Boxes(
        image=arrays.codes(saved.image, count, image_count),
        label=arrays.codes(saved.label, count, class_count),
        xywh=xywh,
        score=arrays.optional(saved.score, "f", count),
        area=arrays.optional(saved.area, "f", count, finite=False),
        crowd=arrays.optional(saved.crowd, "b", count),
        difficult=arrays.optional(saved.difficult, "b", count),
        ignore=arrays.optional(saved.ignore, "b", count),
        shapes=read_shapes(saved.shapes, count, arrays),
    )


def write_image_labels(name: str, pairs: ImageLabels, arrays: ArrayWriter) -> schema.ImageLabels | None:
    if not len(pairs.image):
        return None
    return schema.ImageLabels(
        image=arrays.array(f"{name}/image", pairs.image), label=arrays.array(f"{name}/label", pairs.label)
    )


def read_image_labels(saved: schema.ImageLabels | None, images: int, classes: int, arrays: ArrayReader) -> ImageLabels:
    if saved is None:
        return ImageLabels()
    image = arrays.codes(saved.image, None, images)
    return ImageLabels(image, arrays.codes(saved.label, len(image), classes))
