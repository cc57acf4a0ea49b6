"""The results of DOTA's first task: a file `Task1_CLASS.txt` for each class, of an image, a score and four corners."""

import numpy as np

from hitmiss._core.boxes import bounds_of
from hitmiss._core.labels import Labels, class_name
from hitmiss._io.annotations.annotations import Annotations
from hitmiss._io.annotations.outlines import note_upright_bounds
from hitmiss._io.annotations.source import Source


def read(source: Source) -> Annotations:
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
