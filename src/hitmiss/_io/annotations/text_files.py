"""A text file for each image, with lines of `name [score] a b c d [difficult]` in pixels."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from hitmiss._core.arrays import Array
from hitmiss._core.labels import Labels, class_name
from hitmiss._io.annotations.annotations import Annotations, Image
from hitmiss._io.annotations.label_lines import LabelLines
from hitmiss._io.annotations.source import Source


def read(source: Source) -> Annotations:
    lines = with_numbers_in_names(source.lines)
    if (long := lines.counts > 5).any():
        cause = f"{lines.counts[long.argmax()]} numbers follow the class"
        raise lines.refuse(long, cause, "Write four, with or without a score.")
    if not are_scored(lines, lines.counts == 5):
        return of_label_files(lines, source.text_files, source.name, lines.four_from(0), None)
    score_column = source.score_column or "first"
    if score_column == "first":
        score, boxes = lines.column(0), lines.four_from(1)
    else:
        score, boxes = lines.column(4), lines.four_from(0)
    return replace(of_label_files(lines, source.text_files, source.name, boxes, score), score_column=score_column)


def are_scored(lines: LabelLines, has_score: Array) -> bool:
    if (odd := has_score != has_score[:1]).any():
        raise lines.refuse(odd, "only some of the boxes have a score", "Give one to all of them or to none.")
    return bool(has_score.any())


def of_label_files(
    lines: LabelLines, files: Mapping[Image, Path], name: str, corners: Array, score: Array | None
) -> Annotations:
    """For any format with a text file for each image, and a line for each box."""
    images = list(files)
    return Annotations(
        name,
        Labels.of_integers(lines.file).renamed(lambda place: images[int(place)].id),
        lines.words.renamed(class_name),
        corners,
        "xyxy",
        lines.locate,
        score,
        difficult=lines.difficult if lines.difficult.any() else None,
        images=images,
        label_files={image.id: path for image, path in files.items()},
    )


def with_numbers_in_names(lines: LabelLines) -> LabelLines:
    """`speed limit 30` ends in a number: a whole one, on lines that all have one more than the others have."""
    usual, first = lines.counts.min(initial=5), lines.column(0)
    longer = (lines.counts == usual + 1) & (np.abs(first) < 1e9) & (first == np.floor(first))
    if usual == 4:  # it might be a score that the other lines lack
        longer &= (first > 1) & ~np.isin(lines.words.codes, lines.words.codes[lines.counts == usual])
    if not longer.any():
        return lines
    names = lines.words.texts()
    names[longer] = [f"{name} {number:.0f}" for name, number in zip(names[longer], first[longer], strict=True)]
    return replace(lines, words=Labels.of(names), starts=lines.starts + longer, counts=lines.counts - longer)


def with_crowd_regions(found: Annotations, is_region: Array, source: Source) -> Annotations:
    """A region where nothing was labelled excuses predictions of any class, so it becomes a crowd of each."""
    if not is_region.any():
        return found
    objects, regions = np.flatnonzero(~is_region), np.flatnonzero(is_region)
    labels = found.label[objects]
    classes = np.arange(0 if source.is_prediction else len(labels.names))
    rows = np.r_[objects, np.repeat(regions, len(classes))]
    return replace(
        found,
        image=found.image[rows],
        label=Labels(np.r_[labels.codes, np.tile(classes, len(regions))], labels.names),
        numbers=found.numbers[rows],
        locate=lambda row: found.locate(rows[row]),
        score=None if found.score is None else found.score[rows],
        crowd=(is_region if found.crowd is None else is_region | found.crowd)[rows],
        difficult=None,
    )
