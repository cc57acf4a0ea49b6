"""LabelMe: a JSON file for each image, with a list of shapes."""

import math

import msgspec

from hitmiss._core.parallel import tracked
from hitmiss._io.annotations.annotations import Annotations, known_size
from hitmiss._io.annotations.collector import Collector
from hitmiss._io.annotations.outlines import Point, bounds
from hitmiss._io.annotations.source import Source, typed_json

NO_OBJECTS = ("__ignore__", "_background_")  # LabelMe reserves these labels


class Shape(msgspec.Struct):
    label: str | int
    points: list[Point]
    shape_type: str | None = None  # early releases drew only polygons
    group_id: int | str | None = None
    score: float | None = None


class LabelFile(msgspec.Struct, rename="camel"):
    shapes: list[Shape]
    image_width: float | None = None
    image_height: float | None = None


def read(source: Source) -> Annotations:
    files, found = source.label_files(".json"), Collector(source)
    texts = tracked(source.reading.texts(list(files.values())), "Reading labels", len(files))
    for (image, path), text in zip(files.items(), texts, strict=True):
        labels = typed_json(text.encode(), LabelFile, str(path), "a LabelMe file")
        found.begin_image(image.file_name, known_size(labels.image_width, labels.image_height), path)
        for shape in labels.shapes:
            if shape.label not in NO_OBJECTS:
                add_shape(shape, found)
    return found.annotations(files)


def add_shape(shape: Shape, found: Collector) -> None:
    label, kind = str(shape.label), shape.shape_type or "polygon"
    if kind == "rectangle":
        if len(shape.points) < 2:
            raise found.refuse("a rectangle needs two corners", "Draw it again.")
        found.add_box(label, bounds(shape.points), shape.score)  # the corners come in the order of drawing
    elif kind == "polygon":
        found.add_outline(label, shape.points, shape.score, shape.group_id)
    elif kind == "mask":  # its points are its first pixel and its last
        x1, y1, x2, y2 = bounds(shape.points)
        found.add_outline(label, [(x1, y1), (x2 + 1, y2 + 1)], shape.score, shape.group_id, is_polygon=False)
    elif kind in ("oriented_rectangle", "rotation"):
        found.add_turned(label, shape.points, shape.score)
    elif kind == "circle" and len(shape.points) == 2:
        (x, y), radius = shape.points[0], math.dist(*shape.points)
        found.add_outline(label, [(x - radius, y - radius), (x + radius, y + radius)], shape.score, is_polygon=False)
    else:
        found.skip(kind)
