"""Ultralytics NDJSON: a line that describes the data set, then a line for each image, with YOLO's rows."""

import os
from pathlib import Path

import msgspec
from msgspec.structs import replace

from hitmiss._core.labels import class_name
from hitmiss._core.messages import InputError, quoted, suggest
from hitmiss._io.annotations.annotations import Annotations, known_size
from hitmiss._io.annotations.collector import Collector
from hitmiss._io.annotations.outlines import FEWEST_IN_POLYGON, points_of
from hitmiss._io.annotations.source import Source, typed_json
from hitmiss._io.side_files import KeypointFacts, names_by_number
from hitmiss._options import Options

TITLE = "Ultralytics NDJSON"


class Header(msgspec.Struct):
    task: str = "detect"
    class_names: dict[str, str] = {}
    path: str | None = None  # of a local data set, whose images are in PATH/images/SPLIT
    kpt_shape: tuple[int, int] | None = None
    flip_idx: tuple[int, ...] | None = None
    kpt_oks_sigmas: tuple[float, ...] | None = None


class ImageLine(msgspec.Struct):
    file: str
    split: str
    width: float | None = None
    height: float | None = None
    annotations: dict[str, list[list[float]]] | None = None  # under one key: boxes, segments, pose or obb


def read(source: Source) -> Annotations:
    header, records = parse(source)
    splits = list(dict.fromkeys(record.split for record in records))
    if source.wanted_split not in splits:
        raise InputError(
            f"{source.name} has no split {quoted(source.wanted_split)}. "
            f"{suggest(source.wanted_split, splits)} Name one with {Options.split}."
        )
    found = Collector(source, relative=True)
    for record in records:
        if record.split == source.wanted_split:
            found.begin_image(record.file, known_size(record.width, record.height))
            for row in next(iter((record.annotations or {}).values()), []):
                add_row(row, header.task == "pose", found)
    image_files = Path(source.path).parent / (header.path or "") / "images" / source.wanted_split
    mirror, sigmas = header.flip_idx or (), header.kpt_oks_sigmas or ()
    facts = KeypointFacts(header.kpt_shape[0], mirror=mirror, sigmas=sigmas) if header.kpt_shape else None
    return replace(
        found.annotations(),
        categories=names_by_number(header.class_names) if header.class_names else {},
        image_files=image_files if header.path and os.path.isdir(image_files) else None,
        keypoint_numbers=header.kpt_shape[0] * header.kpt_shape[1] if header.kpt_shape else None,
        keypoint_facts=facts,
        record_names={str(n): x.file.strip() for n, x in enumerate(records, 1) if x.split == source.wanted_split},
    )


def parse(source: Source) -> tuple[Header, list[ImageLine]]:
    numbered = enumerate(source.utf8().splitlines(), 1)
    lines = [(line, f"{source.name}, row {row}") for row, line in numbered if line.strip()]
    if not lines:
        raise InputError(f"{source.name} is empty.")
    (first, place), *others = lines
    header = typed_json(first, Header, place, TITLE)
    if header.task not in ("detect", "segment", "pose", "obb"):
        raise InputError(f"{source.name} is a data set for the task {quoted(header.task)}, which has no boxes.")
    return header, [typed_json(line, ImageLine, place, TITLE) for line, place in others]


def add_row(row: list[float], is_pose: bool, found: Collector) -> None:
    numbers = row[1:]
    if len(numbers) == 4 or (is_pose and len(numbers) > 4):
        x, y, width, height = numbers[:4]
        box = (x - width / 2, y - height / 2, x + width / 2, y + height / 2)
        found.add_box(class_name(row[0]), box, keypoints=numbers[4:])
    elif len(numbers) >= FEWEST_IN_POLYGON and len(numbers) % 2 == 0:
        found.add_outline(class_name(row[0]), points_of(numbers))
    else:
        raise found.refuse(f"{quoted(row)} is not a box", "Write a class, then four numbers or a polygon.")
