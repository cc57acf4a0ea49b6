"""KITTI: a text file for each image, with lines of a class, 14 numbers and perhaps a score."""

import numpy as np

from hitmiss._io.annotations.annotations import Annotations
from hitmiss._io.annotations.source import Source
from hitmiss._io.annotations.text_files import are_scored, of_label_files, with_crowd_regions

BOX, SCORE = 3, 14  # places among the numbers; truncation, occlusion and angle come first, and the 3D box between
UNLABELLED = "DontCare"


def read(source: Source) -> Annotations:
    lines = source.lines
    if (odd := ~np.isin(lines.counts, (SCORE, SCORE + 1))).any():
        cause = f"{lines.counts[odd.argmax()]} numbers follow the class"
        raise lines.refuse(odd, cause, "A KITTI line has 14, and a score after them if it is a prediction.")
    score = lines.column(SCORE) if are_scored(lines, lines.counts > SCORE) else None
    found = of_label_files(lines, source.text_files, source.name, lines.four_from(BOX), score)
    if not source.is_prediction:
        source.reading.note(
            "dont_care_regions",
            f"KITTI's {UNLABELLED} regions are read as crowds. Its levels of difficulty and its neighbouring classes, "
            "such as Van for Car, are not applied, so these are not the metrics of its benchmark.",
        )
    return with_crowd_regions(found, found.label.among([UNLABELLED]) == 0, source)
