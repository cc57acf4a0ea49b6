"""VisDrone: a text file for each image, with lines of `left,top,width,height,score,class,truncation,occlusion`."""

import numpy as np
from msgspec.structs import replace

from hitmiss._core.labels import Labels
from hitmiss._io.annotations.annotations import Annotations
from hitmiss._io.annotations.source import Source
from hitmiss._io.annotations.text_files import of_label_files, with_crowd_regions
from hitmiss._io.columns import number_or_nan

SCORE, CLASS, COUNT = 3, 4, 7  # among the numbers that follow the first
UNLABELLED = (0, 11)  # the classes "ignored regions" and "others", which its benchmark does not judge


def read(source: Source) -> Annotations:
    lines = source.lines
    if (odd := lines.counts != COUNT).any():
        cause = f"the line has {lines.counts[odd.argmax()] + 1} numbers"
        raise lines.refuse(odd, cause, "Write left, top, width, height, score, class, truncation and occlusion.")
    lefts = np.array(list(map(number_or_nan, lines.words.names)))[lines.words.codes]
    boxes, scores, classes = np.c_[lefts, lines.four_from(0)[:, :3]], lines.column(SCORE), lines.column(CLASS)
    labelled = replace(lines, words=Labels.of(map(str, classes.tolist())))
    found = replace(of_label_files(labelled, source.text_files, source.name, boxes, None), box_format="xywh")
    if source.is_prediction:
        return replace(found, score=scores)
    found = replace(found, crowd=scores == 0)  # in the truth, a score of 0 marks a box to ignore
    return with_crowd_regions(found, np.isin(classes, UNLABELLED) & (scores == 0), source)
