"""A detector's answers: checked, moved from one frame of coordinates to another, and saved."""

import json
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from PIL import Image

from hitmiss._core.arrays import Array
from hitmiss._core.boxes import CORNERS, corners
from hitmiss._core.labels import class_name
from hitmiss._core.messages import InputError
from hitmiss._io.annotations import memory
from hitmiss._io.annotations.annotations import converted
from hitmiss._io.annotations.coco_shapes import store_of
from hitmiss._io.files import PathLike
from hitmiss._io.libraries import adapters
from hitmiss._io.libraries.facts import FACTS, Entry, Facts, facts_of
from hitmiss._io.writing import suffix_of, write_data, write_text
from hitmiss._models.changes import UNMOVED, affine, moved_boxes, moved_points, warped
from hitmiss._models.model import Answer, AnswerFormat, ClassNames, Model
from hitmiss._options import Options
from hitmiss._similarity.image_store import DecodedImage, ImageStore
from hitmiss._tasks.detection.geometry.masks import compressed_bitmap

POINTS = ("keypoints", "corners")


def detector_of(spec: object, options: Options) -> Model:
    settings = (options.shape or "box", options.pred_box_format, options.pred_relative)
    return Model(spec, AnswerFormat(partial(read_detections, *settings), settings))


def read_detections(
    shape: str, box_format: str | None, is_relative: bool, returned: Any, image: Image.Image
) -> tuple[Answer, ClassNames | None]:
    """As "boxes" in xyxy and pixels, "labels", "scores", and the shape that is compared."""
    entry = adapters.converted(returned, adapters.IMAGES, "it")
    if not (isinstance(entry, Mapping) and "labels" in entry and memory.has_shapes(entry)):
        raise InputError(f'it is a {type(returned).__name__}. Return a dict of "boxes", "labels" and "scores".')
    facts = facts_of(entry)
    memory.image_ids([entry], "pred")  # refuses scores under another key
    if shape == "box" and memory.are_rotated([entry]):
        shape = "rotated"
    listing = memory.read(memory.in_box_format([entry], box_format, "pred", shape), ["0"], "pred", shape)
    answer = {
        "boxes": corners(listing.xywh(box_format, Options.pred_box_format)),
        "labels": listing.label.texts().tolist(),
    }
    if listing.score is not None:
        answer["scores"] = listing.score
    if shape != "box":
        answer[memory.SHAPE_KEYS[shape]] = memory.shapes_in(entry, shape, "it")
    if is_relative:
        answer = moved(answer, affine(np.diag(image.size)))
    if "masks" in answer and (
        wrong := [x["size"] for x in answer["masks"] if x["size"] != [image.height, image.width]]
    ):
        raise InputError(f"a mask is {wrong[0][1]} by {wrong[0][0]} pixels. Resize each to the size of its image.")
    return answer, facts and facts.class_names


def moved(answer: Answer, matrix: Array, size: Array | None = None, mirror: Sequence[int] = ()) -> Answer:
    """`size` is the width and height that masks get. `mirror` gives each keypoint the place of its other side."""
    if np.array_equal(matrix, UNMOVED) or not answer["labels"]:
        return answer
    answer = answer | {"boxes": moved_boxes(answer["boxes"], matrix)}
    for key in answer.keys() & POINTS:
        points = np.array(answer[key], float)
        if points.ndim == 2:
            points = points.reshape(len(points), -1, 2 if points.shape[1] % 3 else 3)
        points[..., :2] = moved_points(points[..., :2], matrix)
        answer[key] = points[:, list(mirror)] if mirror else points
    if "masks" in answer and size is not None:
        store, back = store_of(answer["masks"], str), np.linalg.inv(matrix)
        bitmaps = (Image.fromarray(store.bitmap(row)) for row in range(len(answer["masks"])))
        masks = (np.asarray(warped(bitmap, back, size, smooth=False)) for bitmap in bitmaps)
        answer["masks"] = [{"size": list(mask.shape), "counts": compressed_bitmap(mask)} for mask in masks]
    return answer


def chosen(answer: Answer, flags: Array) -> Answer:
    rows = np.flatnonzero(flags)
    return {key: x[rows] if isinstance(x, np.ndarray) else [x[row] for row in rows] for key, x in answer.items()}


def joined(answers: Sequence[Answer]) -> Answer:
    filled = [answer for answer in answers if answer["labels"]] or answers[:1]
    return {
        key: np.concatenate([x[key] for x in filled])
        if isinstance(value, np.ndarray)
        else [row for x in filled for row in x[key]]
        for key, value in filled[0].items()
    }


def frame_of(image: DecodedImage) -> tuple[Array, Array]:
    """The map from its pixels to the coordinates of its labels, and its size in those."""
    return affine(np.diag(1 / image.scale[:2])), np.divide(image.pixels.size, image.scale[:2]).round(6)


def entry_of(answer: Answer, image_id: str, size: Array, names: ClassNames) -> Entry:
    """As the readers take predictions in memory."""
    empty: Entry = {} if answer["labels"] else {key: [] for key in (*POINTS, "masks")}
    return {**answer, **empty, "image_id": image_id, FACTS: Facts("xyxy", names, size=tuple(size.tolist()))}


def detections_on(model: Model, store: ImageStore, ids: Sequence[str], saved_as: PathLike | None) -> list[Entry]:
    found = [(moved(answer, *frame_of(image)), frame_of(image)[1]) for answer, image in model.on_images(store)]
    entries = [entry_of(answer, name, size, model.class_names) for name, (answer, size) in zip(ids, found, strict=True)]
    if saved_as is not None:
        write = write_coco if suffix_of(saved_as) == ".json" else write_box_table
        write(entries, [store.files[place] for place in store.places], model.class_names, saved_as)
    return entries


def named_labels(entry: Entry, names: ClassNames) -> list[str]:
    by_number = {class_name(number): name for number, name in names.items()}
    return [by_number.get(label, label) for label in entry["labels"]]


def write_coco(entries: Sequence[Entry], file_names: Sequence[str], names: ClassNames, path: PathLike) -> None:
    images, annotations, categories = [], list[Entry](), dict[str, int]()
    for image, (entry, file_name) in enumerate(zip(entries, file_names, strict=True), 1):
        width, height = map(round, entry[FACTS].size)
        images.append({"id": image, "file_name": file_name, "width": width, "height": height})
        boxes = converted(entry["boxes"], "xyxy", "xywh").tolist()
        for row, label in enumerate(named_labels(entry, names)):
            category = categories.setdefault(label, int(label) if label.isdecimal() else len(categories) + 1)
            record = {"id": len(annotations) + 1, "image_id": image, "category_id": category, "bbox": boxes[row]}
            annotations.append(record | coco_fields(entry, row))
    listed = [{"id": number, "name": name} for name, number in categories.items() if not name.isdecimal()]
    write_text(path, json.dumps({"images": images, "annotations": annotations, "categories": listed}))


def coco_fields(entry: Entry, row: int) -> dict[str, Any]:
    fields = {"score": float(entry["scores"][row])} if "scores" in entry else {}
    if "masks" in entry:
        return fields | {"segmentation": entry["masks"][row] | {"counts": entry["masks"][row]["counts"].decode()}}
    keys = {"keypoints": "keypoints", "corners": "poly"}
    return fields | {keys[key]: entry[key][row].ravel().tolist() for key in entry.keys() & POINTS}


def write_box_table(entries: Sequence[Entry], file_names: Sequence[str], names: ClassNames, path: PathLike) -> None:
    import polars as pl

    if any(len(entry.get(key, ())) for entry in entries for key in (*POINTS, "masks")):
        raise InputError(
            f"A table holds only bounding boxes. For other shapes, give {Options.save_predictions} a .json."
        )
    every = joined([{key: x for key, x in entry.items() if key in ("boxes", "labels", "scores")} for entry in entries])
    images = np.repeat(file_names, [len(entry["labels"]) for entry in entries])
    table = {"image": images, "label": named_labels(every, names), **dict(zip(CORNERS, every["boxes"].T, strict=True))}
    write_data(pl.DataFrame(table | ({"score": every["scores"]} if "scores" in every else {})), path)
