"""YOLO: a text file for each image, with rows of `class cx cy w h [keypoints] [score] [track id]` in fractions.

A polygon, or the four corners of a rotated box, may stand in place of the box.
"""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from hitmiss._core.arrays import Array
from hitmiss._io.annotations.annotations import LARGEST_FRACTION, Annotations, Image
from hitmiss._io.annotations.label_lines import LabelLines
from hitmiss._io.annotations.outlines import FEWEST_IN_POLYGON, note_upright_bounds
from hitmiss._io.annotations.source import Source
from hitmiss._io.annotations.text_files import are_scored, of_label_files
from hitmiss._io.annotations.yolo_shapes import could_be_track_ids, keypoint_counts
from hitmiss._options import Options


def read(source: Source) -> Annotations:
    return of_lines(source.lines, source.text_files, source)


def of_lines(lines: LabelLines, files: Mapping[Image, Path], source: Source) -> Annotations:
    score_column = source.score_column or "last"
    ends, keypoints = lines.counts, np.zeros_like(lines.counts)
    if score_column == "last":  # as Ultralytics writes its rows
        keypoints = keypoint_counts(lines, source)
        ends = ends - ends_in_track_id(lines, keypoints, source)
    elif source.shape == "keypoints":
        keypoints = lines.counts - 5
    first, score = 0, None
    if are_scored(lines, (ends - keypoints) % 2 == 1):
        if score_column == "first":
            score, first = lines.column(0), 1
        else:
            score, ends = lines.column(ends - 1), ends - 1

    boxes = lines.four_from(first)
    polygons = np.flatnonzero(ends - keypoints - first >= FEWEST_IN_POLYGON)
    for row, start in zip(polygons, lines.starts[polygons], strict=True):
        boxes[row] = centred_bounds(lines.numbers[start + first : start + ends[row]])
    if source.shape == "box":
        note_upright_bounds(source.name, len(polygons), source.reading)

    found = replace(
        of_label_files(lines, files, source.name, boxes, score),
        box_format="cxcywh",
        relative=len(boxes) > 0,
        score_column=None if score is None else score_column,
        outlined=outlined((ends - keypoints - first)[polygons]) if 0 < len(polygons) == len(boxes) else None,
    )
    if (large := (boxes > LARGEST_FRACTION).any(axis=1)).any():
        remedy = f"For pixels, use {Options.truth_format('text')} or {Options.pred_format('text')}."
        if len(polygons):
            remedy += f" For keypoints, give a data.yaml with their kpt_shape as {Options.names}."
        raise found.refuse(large, "YOLO boxes are fractions of the image, but this one is far above 1", remedy)
    if source.shape == "box" or not len(found):
        return found
    from hitmiss._io.annotations.yolo_shapes import SHAPED, Rows

    return SHAPED[source.shape](found, Rows(lines, first, ends - first, keypoints))


def outlined(coordinates: Array) -> str:
    return "rotated" if (coordinates == 8).all() else "mask"


def ends_in_track_id(lines: LabelLines, keypoints: Array, source: Source) -> Array:
    """Whether each row ends in a track id. A tracker gives none to a box that it has not yet confirmed."""
    counts, last = lines.counts - keypoints, lines.column(lines.counts - 1)
    are_all_whole = bool((last == np.floor(last)).all() and (last > 1).any())
    if source.is_prediction:  # a box or a polygon is an even count of numbers, and so is one with a score and an id
        candidates = (counts >= 6) & (counts % 2 == 0)
        found = candidates & could_be_track_ids(last)
        # A polygon may end at the lower edge, 1; but not every polygon does.
        found &= (last[found] > 1).any() or found[counts >= 6].all()
    else:
        found = (counts > 4) & are_all_whole
    if found.any():
        source.reading.note("track_ids", f"The last number on the rows of {source.name} was read as a track id.")
    elif are_all_whole and (counts % 2 == 1).all():  # it might as well be a score in percent
        cause = "the last number is whole on every line, like a track id rather than a score"
        raise lines.refuse(last > 1, cause, "Track with save_conf=True, or write the scores as fractions.")
    return found


def centred_bounds(polygon: Array) -> Array:
    points = polygon.reshape(-1, 2)
    with np.errstate(invalid="ignore", over="ignore"):  # refused later, with its row
        low, high = points.min(axis=0), points.max(axis=0)
        return np.concatenate([(low + high) / 2, high - low])
