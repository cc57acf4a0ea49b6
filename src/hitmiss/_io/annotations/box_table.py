"""One table with a row for each box. A row that names only an image is an image with no boxes."""

from itertools import product

import numpy as np

from hitmiss._core.arrays import Array
from hitmiss._core.labels import Labels
from hitmiss._core.messages import InputError, some
from hitmiss._io import columns
from hitmiss._io.annotations.annotations import Annotations, Image, Size, known_size
from hitmiss._io.annotations.class_join import is_number
from hitmiss._io.annotations.source import Source
from hitmiss._io.tables import Expected, Table, parse_table

# fmt: off
IMAGE = (
    "image", "image_id", "filename", "file_name", "file", "image_name", "image_path", "path", "img", "imageid", "frame",
)
# fmt: on
LABEL = ("label", "class", "class_name", "category", "name", "labelname", "class_id", "category_id", "cls", "labels")
SCORE = ("score", "confidence", "conf", "prob", "probability", "scores", "confidence_score")
CROWD = ("iscrowd", "is_crowd", "isgroupof", "is_group_of")  # Open Images calls a crowd a group

CORNERS = ("x1 y1 x2 y2", "xmin ymin xmax ymax", "x_min y_min x_max y_max", "x0 y0 x1 y1", "left top right bottom")
CENTRES = ("cx cy", "xc yc", "x_center y_center", "xcenter ycenter")
TOP_LEFTS = ("x y", "left top", "xmin ymin", "x_min y_min", "x1 y1")
SIDES = ("w h", "width height")
BOXES = {  # the headings of a box, and its format; the first that a table has is taken
    **dict.fromkeys(CORNERS, "xyxy"),
    **dict.fromkeys(map(" ".join, product(CENTRES, SIDES)), "cxcywh"),
    **dict.fromkeys(map(" ".join, product(TOP_LEFTS, SIDES)), "xywh"),
    "bbox_x bbox_y bbox_width bbox_height": "xywh",
    "bbox": "xywh",  # one column of lists, as in COCO's records
}
EXPECTED = Expected(frozenset((*IMAGE, *LABEL, *" ".join(BOXES).split())))


def read(source: Source) -> Annotations:
    return of_table(parse_table(source.content, source.path, source.reading, EXPECTED))


def of_table(table: Table) -> Annotations:
    image, label, score = first_of(table, IMAGE), label_column(table), first_of(table, SCORE)
    headings = next((form for form in BOXES if all(name in table for name in form.split())), "")
    if not (image and label and headings) or (headings == "bbox" and not table.holds_vectors("bbox")):
        raise InputError(
            f"{table.name} needs the columns image,label,x1,y1,x2,y2, but has {some(table.names, 12)}. Rename them; "
            "or, if it holds the labels of one image, name its folder."
        )
    ids = columns.filled(table.series(image), table.origin(image), "image")
    numbers = numbers_under(table, headings.split())
    sizes = image_sizes(table, ids, headings, numbers)
    rows = np.flatnonzero(~np.isnan(numbers).all(axis=1) | (table.texts(label).texts() != ""))
    boxes = table[rows]
    scores = boxes.floats(score) if score and boxes.series(score).count() else None
    return Annotations(
        table.name,
        ids[rows],
        boxes.labels(label),
        numbers[rows],
        BOXES[headings],
        boxes.locate,
        scores,
        boxes.floats("area") if "area" in table else None,
        flags_under(boxes, first_of(table, CROWD)),
        flags_under(boxes, "difficult"),
        images=[Image(name, name, sizes.get(code)) for code, name in enumerate(ids.names)],
    )


def first_of(table: Table, synonyms: tuple[str, ...]) -> str | None:
    return next((name for name in synonyms if name in table), None)


def label_column(table: Table) -> str | None:
    """Where one column numbers the classes and another names them, the names."""
    found = {name: table.texts(name) for name in LABEL if name in table}
    first = next(iter(found), None)
    if first is None or not all(is_number(label) for label in found[first].names if label):
        return first
    for name, labels in found.items():
        pairs = np.unique(labels.codes.astype(np.int64) << 32 | found[first].codes)
        if len(pairs) == len(labels.names) == len(found[first].names) and not any(map(is_number, labels.names)):
            return name
    return first


def numbers_under(table: Table, headings: list[str]) -> Array:
    if len(headings) > 1:
        return np.stack([table.floats(name) for name in headings], axis=1)
    numbers = table.vectors(headings[0])
    if len(numbers) and numbers.shape[1] != 4:
        raise InputError(f"{table.locate(0)}: the bbox has {numbers.shape[1]} numbers. Give it four.")
    return numbers.reshape(-1, 4)


def flags_under(table: Table, name: str | None) -> Array | None:
    """An empty cell is no flag, and nor is -1, which Open Images writes for "unknown"."""
    if name is None or name not in table:
        return None
    cells = table.texts(name).renamed(lambda text: "0" if text in ("", "-1") else text)
    return columns.flags(cells, table.origin(name), "Write 0 or 1.")


def image_sizes(table: Table, ids: Labels, headings: str, numbers: Array) -> dict[int, Size | None]:
    """The size of each image, by its code. A column `width` may be the image's, or the box's once more."""
    for width, height in (("image_width", "image_height"), ("width", "height")):
        if width in table and height in table and width not in headings.split():
            widths, heights = table.floats(width), table.floats(height)
            with np.errstate(all="ignore"):  # a bad number is refused later, with its row
                box_widths = numbers[:, 2] - numbers[:, 0] if BOXES[headings] == "xyxy" else numbers[:, 2]
                if width == "image_width" or (np.abs(widths - box_widths) > 1).any():
                    sizes = map(known_size, widths.tolist(), heights.tolist())
                    return dict(zip(ids.codes.tolist(), sizes, strict=True))
    return {}
