"""Loaded boxes as a COCO data set that labelling tools can open."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from msgspec.structs import replace

from hitmiss._core.abilities import BoxTask
from hitmiss._core.arrays import Array
from hitmiss._core.boxes import Boxes
from hitmiss._core.messages import InputError, Note, counted, some
from hitmiss._io.files import PathLike
from hitmiss._io.image_files import is_image_file
from hitmiss._io.writing import write_text
from hitmiss._options import Options, Subject

Record: TypeAlias = dict[str, Any]  # a JSON object


def labels_from(pred: Boxes) -> Boxes:
    assert pred.shapes is not None
    shapes = pred.shapes.as_truth(pred.xywh)
    return replace(pred, score=None, shapes=shapes, area=shapes.areas())


def shape_fields(labels: Boxes, row: int) -> dict[str, Any]:
    assert labels.shapes is not None and labels.area is not None
    fields = {"bbox": labels.xywh[row].tolist(), "area": float(labels.area[row]), **labels.shapes.coco_fields(row)}
    if "num_keypoints" in fields and labels.ignore is not None and labels.ignore[row]:
        fields["num_keypoints"] = 0
    return fields


def is_plain_number(text: str) -> bool:
    """Whether a JSON integer would be read back as this very text."""
    return text.isascii() and text.isdecimal() and text == str(int(text[:18]))


class CocoExport:
    """Gathers annotations on some of a data set's images. `categories` are the ids of the classes, by name.

    `folder` is the option that names the folder of these images.
    """

    def __init__(self, task: BoxTask, categories: Mapping[str, int] | None = None, folder: Subject = Options.images):
        if not task.in_pixels:
            raise InputError(
                f"COCO's boxes are pixels, and these are fractions. Give the images' sizes with {folder}, "
                "or name a .csv file."
            )
        self.task, self.names = task, task.items.names(np.arange(task.items.count))
        keeps_ids = all(map(is_plain_number, self.names))
        self.image_ids = list(map(int, self.names)) if keeps_ids else list(range(1, len(self.names) + 1))
        self.categories = dict(categories or {})
        self.folder = folder
        self.annotations: list[Record] = []
        for name in task.classes:
            self.category_id(name)

    def category_id(self, name: str) -> int:
        """From 1, since CVAT reads 0 as no class."""
        if name not in self.categories:
            self.categories[name] = max(self.categories.values(), default=0) + 1
        return self.categories[name]

    def add(self, image: int, category: str, xywh: Sequence[float]) -> Record:
        """Returns the annotation, for the caller to add to."""
        annotation: Record = {
            "id": len(self.annotations) + 1,
            "image_id": self.image_ids[image],
            "category_id": self.category_id(category),
            **box_fields(xywh),
            "iscrowd": 0,
        }
        self.annotations.append(annotation)
        return annotation

    def add_prediction(self, row: int) -> Record:
        """As a label, with its shape."""
        pred = self.task.pred[np.array([row])]
        annotation = self.add(pred.image[0], self.task.classes[pred.label[0]], pred.xywh[0].tolist())
        if pred.shapes:
            annotation |= shape_fields(labels_from(pred), 0)
        return annotation

    def add_labels(self, images: Iterable[int]) -> dict[int, Record]:
        """All the true boxes of these images. Returns their annotations, by row of the truth."""
        rows = np.flatnonzero(np.isin(self.task.truth.image, list(images)))
        truth: Boxes = self.task.truth[rows]
        areas, crowd, difficult = truth.sizes(), truth.flags("crowd"), truth.flags("difficult")
        annotations = {}
        for place, row in enumerate(rows.tolist()):
            annotation = self.add(truth.image[place], self.task.classes[truth.label[place]], truth.xywh[place].tolist())
            annotation |= {"area": float(areas[place]), "iscrowd": int(crowd[place])}
            if truth.shapes:
                annotation |= shape_fields(truth, place)
            if difficult[place]:
                annotation["attributes"] = {"difficult": True}
            annotations[row] = annotation
        return annotations

    def image_record(self, image: int) -> Record:
        record: Record = {"id": self.image_ids[image], "file_name": self.file_name(image)}
        size: Array = self.task.sizes[image]
        if np.isfinite(size).all():
            record |= {"width": round(size[0]), "height": round(size[1])}
        return record

    def file_name(self, image: int) -> str:
        return self.task.file_names[image] or self.names[image]

    def write(self, path: PathLike, images: Sequence[int], description: str) -> list[Note]:
        document = {
            "info": {"description": description},
            "licenses": [],
            "images": list(map(self.image_record, images)),
            "categories": [{"id": id, "name": name, "supercategory": ""} for name, id in self.categories.items()],
            "annotations": self.annotations,
        }
        write_text(path, json.dumps(document, ensure_ascii=False))
        return list(self.notes(path, images))

    def notes(self, path: PathLike, images: Sequence[int]) -> Iterator[Note]:
        if unplaced := [self.names[image] for image in images if not self.has_image_file(image)]:
            message = (
                f"A labelling tool needs each image's file name and size, which {path} lacks for "
                f"{counted(len(unplaced), 'image')} ({some(unplaced)}). Name the folder of images with {self.folder}."
            )
            yield Note("coco_without_pictures", message)

    def has_image_file(self, image: int) -> bool:
        return is_image_file(self.file_name(image)) and bool(np.isfinite(self.task.sizes[image]).all())


def box_fields(xywh: Sequence[float]) -> Record:
    """The fields of an annotation that is a bounding box and nothing more."""
    return {"bbox": list(xywh), "area": xywh[2] * xywh[3], "segmentation": []}
