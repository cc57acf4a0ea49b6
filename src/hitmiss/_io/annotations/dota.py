"""DOTA: a file of labels for each image, and a file of results for each class. A line has eight coordinates."""

import re

import numpy as np

from hitmiss._core.boxes import bounds_of
from hitmiss._core.labels import Labels, class_name
from hitmiss._core.messages import quoted
from hitmiss._core.parallel import tracked
from hitmiss._io.annotations.annotations import Annotations
from hitmiss._io.annotations.collector import Collector
from hitmiss._io.annotations.outlines import note_upright_bounds, points_of
from hitmiss._io.annotations.source import Source
from hitmiss._io.files import lines_of

HEADER = re.compile(r"[A-Za-z_ ]+:")  # imagesource, gsd and the like


def read(source: Source) -> Annotations:
    files, found = source.text_files, Collector(source)
    texts = tracked(source.reading.texts(list(files.values())), "Reading labels", len(files))
    for (image, path), text in zip(files.items(), texts, strict=True):
        found.begin_image(image.file_name, None, path)
        for line in lines_of(text):
            if line.strip() and not HEADER.match(line):
                add_line(line, found)
    return found.annotations(files)


def add_line(line: str, found: Collector) -> None:
    cells = line.replace(",", " ").split()
    has_flag = len(cells) > 9 and cells[-1] in ("0", "1", "2")  # 2 marks an object that was cut when a tile was made
    try:
        corners = points_of(list(map(float, cells[:8])))
    except ValueError:
        corners = []
    if len(corners) != 4 or len(cells) != (10 if has_flag else 9):
        remedy = "Write eight coordinates, the class in one word, and perhaps 0 or 1 for difficult."
        raise found.refuse(f"{quoted(line)} is not a rotated box", remedy)
    found.add_outline(cells[8], corners, difficult=has_flag and cells[-1] != "0")


def read_results(source: Source) -> Annotations:
    lines = source.lines
    if (odd := lines.counts != 9).any():
        cause = f"{lines.counts[odd.argmax()]} numbers follow the image"
        raise lines.refuse(odd, cause, "Write a score and the eight coordinates of the corners.")
    classes = [class_name(path.stem.removeprefix("Task1_")) for path in source.text_files.values()]
    corners = np.hstack([lines.four_from(1), lines.four_from(5)]).reshape(-1, 4, 2)
    if source.shape == "box":
        note_upright_bounds(source.name, len(corners), source.reading)
    with np.errstate(invalid="ignore", over="ignore"):  # refused later, with its row
        boxes = bounds_of(corners)
    return Annotations(
        source.name,
        lines.words,
        Labels.of_integers(lines.file).renamed(lambda place: classes[int(place)]),
        boxes,
        "xywh",
        lines.locate,
        lines.column(0),
        is_results=True,
        has_boxes=False,
        outlined="rotated",
        corners=corners if source.shape == "rotated" else None,
    )
