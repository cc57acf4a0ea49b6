"""A file for each class, of `image score x1 y1 x2 y2`: the VOC devkit's `comp4_det_test_CLASS.txt`, or DOTA's second
task's `Task2_CLASS.txt`.
"""

import re

from hitmiss._core.labels import Labels, class_name
from hitmiss._io.annotations.annotations import Annotations
from hitmiss._io.annotations.source import Source

BEFORE_CLASS = re.compile(r"^Task2_|^(.*?_)??det_[^_]+_")


def read(source: Source) -> Annotations:
    lines = source.lines
    if (odd := lines.counts != 5).any():
        cause = f"{lines.counts[odd.argmax()]} numbers follow the image"
        raise lines.refuse(odd, cause, "Write a score and the four of a box.")
    classes = [class_name(BEFORE_CLASS.sub("", path.stem)) for path in source.text_files.values()]
    labels = Labels.of_integers(lines.file).renamed(lambda place: classes[int(place)])
    return Annotations(
        source.name, lines.words, labels, lines.four_from(1), "xyxy", lines.locate, lines.column(0), is_results=True
    )
