"""One table with a row for each box. A row that names only an image is an image with no boxes."""

from typing import Any

import numpy as np

from hitmiss._core.problems import InputError, some
from hitmiss._io import columns
from hitmiss._io.boxes.listing import Image, Listing
from hitmiss._io.files import Reading
from hitmiss._io.tables import Expected, Table, read_table

IMAGE = (
    "image",
    "image_id",
    "filename",
    "file_name",
    "file",
    "image_name",
    "image_path",
    "path",
    "img",
    "imageid",
    "frame",
)
LABEL = ("label", "class", "class_name", "category", "name", "labelname", "class_id", "category_id", "cls")
SCORE = ("score", "confidence", "conf", "prob", "probability")
BOXES = (
    ("xyxy", ("x1", "y1", "x2", "y2")),
    ("xyxy", ("xmin", "ymin", "xmax", "ymax")),
    ("xyxy", ("x_min", "y_min", "x_max", "y_max")),
    ("xyxy", ("x0", "y0", "x1", "y1")),
    ("xyxy", ("left", "top", "right", "bottom")),
    *(
        (box_format, (*place, *size))
        for box_format, places in (
            ("cxcywh", (("cx", "cy"), ("xc", "yc"), ("x_center", "y_center"), ("xcenter", "ycenter"))),
            ("xywh", (("x", "y"), ("left", "top"), ("xmin", "ymin"), ("x_min", "y_min"), ("x1", "y1"))),
        )
        for place in places
        for size in (("w", "h"), ("width", "height"))
    ),
    ("xywh", ("bbox_x", "bbox_y", "bbox_width", "bbox_height")),
)


def first_of(table: Table, synonyms: tuple[str, ...]) -> str | None:
    return next((name for name in synonyms if name in table), None)


def read(source: Any, reading: Reading) -> Listing:
    table = read_table(source, reading, Expected(frozenset((*IMAGE, *LABEL, *(x for _, box in BOXES for x in box)))))
    image, label, score = (first_of(table, synonyms) for synonyms in (IMAGE, LABEL, SCORE))
    box_format, box = next((form for form in BOXES if all(name in table for name in form[1])), (None, ()))
    if not (image and label and box_format):
        raise InputError(
            f"{table.name} needs the columns image,label,x1,y1,x2,y2, but has {some(table.names, 12)}. Rename them."
        )
    ids = columns.filled(table.series(image), table.origin(image), "image")
    sizes: dict[int, Any] = {}
    for width, height in (("image_width", "image_height"), ("width", "height")):
        if width in table and height in table and width not in box and not sizes:
            pairs = np.c_[table.floats(width), table.floats(height)]
            if box_format != "xyxy" or not np.allclose(
                pairs[:, 0], table.floats(box[2]) - table.floats(box[0]), atol=1
            ):
                sizes = {
                    code: tuple(pair)
                    for code, pair in zip(ids.codes.tolist(), pairs.tolist(), strict=True)
                    if min(pair) > 1
                }
    images = [Image(name, name, sizes.get(code)) for code, name in enumerate(ids.names)]

    numbers, classes = np.stack([table.floats(name) for name in box], axis=1), table.texts(label)
    rows = np.flatnonzero(~(np.isnan(numbers).all(axis=1) & (classes.texts() == "")))
    boxes = table[rows]
    crowd, difficult = (boxes.flags(name) if name in table else None for name in ("iscrowd", "difficult"))
    scores = boxes.floats(score) if score else None
    return Listing(
        table.name,
        "csv",
        ids[rows],
        boxes.labels(label),
        numbers[rows],
        box_format,
        boxes.locate,
        None if scores is None or np.isnan(scores).all() else scores,
        boxes.floats("area") if "area" in table else None,
        crowd,
        difficult,
        images=images,
    )
