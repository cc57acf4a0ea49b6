"""The one list of annotation formats. A new format is a module with `read(source)`, and an entry here."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

from hitmiss._core.arrays import Array
from hitmiss._core.messages import InputError, suggest
from hitmiss._io.annotations import coco, memory
from hitmiss._io.annotations.annotations import Annotations, Traits
from hitmiss._io.annotations.source import Source, head_of
from hitmiss._io.files import Reading, is_json, is_path, read_bytes
from hitmiss._io.side_files import YAML_SUFFIXES

JSON_LINES = re.compile(rb"\s*\{[^\n]*\}\s*\n\s*\{")
DOTA_OPENING = re.compile(rb"\s*(imagesource:|gsd:|(-?\d[\d.]*[ \t,]+){8}(?!difficult\b|nan\b|inf\b)[A-Za-z])")
DEVKIT_FILE = re.compile(r"(comp\d+(_|[^/]*?_)det_[^_]+|det_(train|val|trainval|test))_.+\.txt")


class Format(NamedTuple):
    name: str
    reader: str  # a module of this package, imported only when it is needed
    recognises: Callable[[Source], bool]
    traits: Traits


def has_keys(source: Source, opening: bytes, *keys: bytes) -> bool:
    """Whether it is JSON that opens so and has these keys near its start, but is not COCO's."""
    head = source.head
    if not head.lstrip().startswith(opening) or b'"category_id"' in head:
        return False
    return all(re.search(rb'"(%b)"\s*:' % key, head) for key in keys)


def mostly(flags: Array) -> bool:
    return 2 * int(np.count_nonzero(flags)) >= len(flags)


def is_yolo_yaml(source: Source) -> bool:
    return source.suffix in YAML_SUFFIXES


def is_yolo_ndjson(source: Source) -> bool:
    return not source.is_folder and bool(re.match(rb'\s*\{[^\n]*"type"\s*:\s*"dataset"[^\n]*\n\s*\{', source.head))


def is_cvat(source: Source) -> bool:
    return source.head.lstrip().startswith(b"<") and bool(re.search(rb"<annotations[\s>]", source.head))


def is_voc(source: Source) -> bool:
    return source.suffix == ".xml"


def is_labelme(source: Source) -> bool:
    return has_keys(source, b"{", b"shapes|imageData")


def is_label_studio(source: Source) -> bool:
    """JSON-MIN too, which has only the regions, so that its refusal names the export to use."""
    has_tasks = has_keys(source, b"[", b"annotations|completions|predictions", b"result|data")
    return not source.is_folder and (has_tasks or has_keys(source, b"[", b"rectanglelabels|polygonlabels"))


def is_darknet(source: Source) -> bool:
    return not source.is_folder and has_keys(source, b"[", b"frame_id", b"objects")


def is_coco(source: Source) -> bool:
    if source.is_folder or source.suffix in (".jsonl", ".ndjson") or JSON_LINES.match(source.head):
        return False
    return source.suffix == ".json" or is_json(source.head)


def is_voc_results(source: Source) -> bool:
    paths = source.text_files.values() if source.suffix == ".txt" else ()
    return bool(paths) and all(DEVKIT_FILE.fullmatch(path.name) for path in paths)


def is_dota_results(source: Source) -> bool:
    paths = source.text_files.values() if source.suffix == ".txt" else ()
    return bool(paths) and all(path.name.startswith("Task1_") for path in paths)


def is_dota(source: Source) -> bool:
    paths = source.text_files.values() if source.suffix == ".txt" else ()
    heads = (head_of(read_bytes(path)) for path in paths) if source.is_folder else [source.head]
    return bool(paths and DOTA_OPENING.match(next(filter(bytes.strip, heads), b"")))


def is_text(source: Source) -> bool:
    return source.is_folder and source.suffix == ".txt"


def is_yolo(source: Source) -> bool:
    return is_text(source) and mostly(source.lines.start_with_numbers() & source.lines.are_fractions())


def is_kitti(source: Source) -> bool:
    return is_text(source) and mostly(~source.lines.start_with_numbers() & np.isin(source.lines.counts, (14, 15)))


def is_table(source: Source) -> bool:
    return not source.is_folder


LABEL_FOLDER = Traits(file_per_image=True, omits_empty_images=True)
COCO = Format("coco", "coco", is_coco, Traits(has_image_ids=True))
TABLE = Format("csv", "table", is_table, Traits(omits_empty_images=True, names_may_be_ids=True))
FORMATS = (  # the first that recognises a source reads it
    Format("yolo-yaml", "yolo_yaml", is_yolo_yaml, Traits(is_yolo_data_set=True)),
    Format("yolo-ndjson", "yolo_ndjson", is_yolo_ndjson, Traits(is_yolo_data_set=True)),
    Format("cvat", "cvat", is_cvat, Traits()),
    Format("voc", "voc", is_voc, LABEL_FOLDER),
    Format("labelme", "labelme", is_labelme, LABEL_FOLDER),
    Format("label-studio", "label_studio", is_label_studio, Traits()),
    Format("darknet", "darknet", is_darknet, Traits()),
    COCO,
    Format("voc-results", "voc_results", is_voc_results, Traits()),
    Format("dota-results", "dota_results", is_dota_results, Traits()),
    Format("dota", "dota", is_dota, LABEL_FOLDER),
    Format("yolo", "yolo", is_yolo, LABEL_FOLDER),
    Format("kitti", "kitti", is_kitti, LABEL_FOLDER),
    Format("text", "text_files", is_text, LABEL_FOLDER),
    TABLE,
)


def is_by_image(source: Any) -> bool:
    """Whether it is a list with a dict for each image, as opposed to COCO's dict for each box."""
    if not isinstance(source, list | tuple):
        return False
    first = source[0] if source and isinstance(source[0], Mapping) else {}
    return "bbox" not in first and ("category_id" not in first or "boxes" in first or "labels" in first)


def read_boxes(
    given: Any,
    side: str,
    format_name: str | None,
    reading: Reading,
    *,
    score_column: str | None = None,
    split: str | None = None,
    keypoint_numbers: int | None = None,
    shape: str = "box",
) -> Annotations:
    """`side` is "truth", "pred" or "train". With no `format_name`, the format is recognised."""
    named = None if format_name is None else format_named(format_name)
    if is_path(given):
        source = Source(given, side, reading, score_column, split, keypoint_numbers, shape)
        found = read_source(source, named or recognised(source))
    else:
        found = read_objects(given, side, reading, shape)
    if split is not None and not found.traits.is_yolo_data_set:
        raise InputError(
            f"--split picks a split of a data.yaml or an Ultralytics NDJSON file, but {found.name} is neither. "
            "List the images of a split with --only-images."
        )
    return found


def format_named(name: str) -> Format:
    by_name = {each.name: each for each in FORMATS}
    if name not in by_name:
        raise InputError(f"There is no format {name!r}. {suggest(str(name), list(by_name))}")
    return by_name[name]


def recognised(source: Source) -> Format:
    for each in FORMATS:
        if each.recognises(source):
            return each
    raise source.holds_no_labels()


def read_source(source: Source, format: Format) -> Annotations:
    if format.traits.is_yolo_data_set and source.is_prediction:
        raise InputError(f"{source.name} describes a data set. The truth comes first, then the predictions.")
    return marked(import_module(f"{__package__}.{format.reader}").read(source), format)


def read_objects(given: Any, side: str, reading: Reading, shape: str) -> Annotations:
    if is_by_image(given):
        return memory.read(given, memory.image_ids(given, side) or memory.places(given), side, shape)
    if isinstance(given, Mapping) and any(key in given for key in memory.SHAPE_KEYS.values()):
        raise InputError(f"{side} is the dict of one image. Put it in a list.")
    if isinstance(given, list | tuple | Mapping):
        return marked(coco.from_memory(given, side, reading, shape), COCO)
    from hitmiss._io.annotations.table import of_table
    from hitmiss._io.tables import of_frame

    return marked(of_table(of_frame(given)), TABLE)


def marked(found: Annotations, format: Format) -> Annotations:
    return replace(found, format=format.name, traits=format.traits).checked()
