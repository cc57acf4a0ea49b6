"""The one list of annotation formats. A new format is a module with `read(source)`, and an entry here."""

import re
from collections.abc import Callable, Mapping
from functools import partial
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from hitmiss._core.arrays import Array
from hitmiss._core.messages import InputError, suggest
from hitmiss._io.annotations import coco, memory
from hitmiss._io.annotations.annotations import Annotations, Traits
from hitmiss._io.annotations.source import Source, head_of
from hitmiss._io.files import Reading, is_json, is_path, read_bytes
from hitmiss._io.nested_text import parse_json
from hitmiss._io.side_files import YAML_SUFFIXES
from hitmiss._options import Options

JSON_LINES = re.compile(rb"\s*\{[^\n]*\}\s*\n\s*\{")
DOTA_OPENING = re.compile(rb"\s*(imagesource:|gsd:|(-?\d[\d.]*[ \t,]+){8}(?!difficult\b|nan\b|inf\b)[A-Za-z])")
DEVKIT_FILE = re.compile(r"(comp\d+(_|[^/]*?_)det_[^_]+|det_(train|val|trainval|test)|Task2)_.+\.txt")
VISDRONE_OPENING = re.compile(rb"\s*(-?[\d.]+, ?){4}[\d.e-]+, ?\d+(\.0*)?(, ?-?[012](\.0*)?){2},?[ \t\r]*(\n|$)")
COCO_KEY = re.compile(rb'"(category_id|categories)"\s*:')
TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xls", ".xlsm", ".ods", ".parquet", ".jsonl", ".ndjson")
BOX_HEADING = re.compile(rb"(?<![a-z0-9])(x_?min|x[01]?|left|cx|xc|x_?center|bbox)(?![a-z0-9])", re.I)


class Format(NamedTuple):
    name: str
    reader: str  # a module with `read`, or "module:function"; imported only when it is needed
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
    return source.suffix == ".xml" and (not source.head.strip() or bool(re.search(rb"<annotation[\s>/]", source.head)))


def is_labelme(source: Source) -> bool:
    return has_keys(source, b"{", b"shapes|imageData")


def is_label_studio(source: Source) -> bool:
    """JSON-MIN has only the regions."""
    has_tasks = has_keys(source, b"[", b"annotations|completions|predictions", b"result|data")
    return not source.is_folder and (
        has_tasks or has_keys(source, b"[", b"rectanglelabels|polygonlabels|ellipselabels")
    )


def is_darknet(source: Source) -> bool:
    return not source.is_folder and has_keys(source, b"[", b"frame_id", b"objects")


def is_coco(source: Source) -> bool:
    if source.is_folder or source.suffix in (".jsonl", ".ndjson") or JSON_LINES.match(source.head):
        return False
    if source.suffix != ".json" and not is_json(source.head):
        return False
    if is_flat_json(source):
        return False
    has_records = has_keys(source, b"[", b"image_id") or has_keys(source, b"{", b"annotations|images")
    if has_records or COCO_KEY.search(source.head) or COCO_KEY.search(source.content):
        return True
    return not parse_json(source.utf8(), source.name)  # no results at all; and JSON that is damaged is told so


def is_flat_json(source: Source) -> bool:
    """A list of rows, as supervision's JSONSink writes it."""
    first = re.match(rb"\s*\[\s*\{[^{}\[\]]*\}", source.head)
    return bool(first and b'"bbox"' not in first[0] and BOX_HEADING.search(first[0]))


def is_voc_results(source: Source) -> bool:
    paths = source.text_files.values() if source.suffix == ".txt" else ()
    return bool(paths) and all(DEVKIT_FILE.fullmatch(path.name) for path in paths)


def is_dota_results(source: Source) -> bool:
    paths = source.text_files.values() if source.suffix == ".txt" else ()
    return bool(paths) and all(path.name.startswith("Task1_") for path in paths)


def opens_with(pattern: re.Pattern[bytes], source: Source) -> bool:
    """Whether the first text file that holds anything does."""
    paths = source.text_files.values() if source.suffix == ".txt" else ()
    heads = (head_of(read_bytes(path)) for path in paths) if source.is_folder else [source.head]
    return bool(paths and pattern.match(next(filter(bytes.strip, heads), b"")))


def is_instance_maps(source: Source) -> bool:
    """A folder of images may as well be the photographs, so it takes --shape mask."""
    return source.shape == "mask" and source.is_folder and source.holds_only_images


def has_text_files(source: Source) -> bool:
    return source.is_folder and source.suffix == ".txt"


def is_text(source: Source) -> bool:
    return has_text_files(source) and mostly(source.lines.counts <= 6)


def is_yolo(source: Source) -> bool:
    return has_text_files(source) and mostly(source.lines.start_with_numbers() & source.lines.are_fractions())


def is_kitti(source: Source) -> bool:
    return has_text_files(source) and mostly(
        ~source.lines.start_with_numbers() & np.isin(source.lines.counts, (14, 15))
    )


def is_table(source: Source) -> bool:
    if source.is_folder or source.suffix == ".xml":
        return False
    if is_json(source.head) and source.suffix not in TABLE_SUFFIXES and not JSON_LINES.match(source.head):
        return is_flat_json(source)
    is_binary_table = source.head.startswith((b"PAR1", b"PK")) and source.suffix in ("", ".npz")
    return source.suffix in TABLE_SUFFIXES or is_binary_table or bool(BOX_HEADING.search(source.head[:2000]))


LABEL_FOLDER = Traits(file_per_image=True, omits_empty_images=True)
COCO = Format("coco", "coco", is_coco, Traits(has_image_ids=True))
TABLE = Format("csv", "box_table", is_table, Traits(omits_empty_images=True, names_may_be_ids=True))
FORMATS = (  # the first that recognises a source reads it
    Format("yolo-yaml", "yolo_yaml", is_yolo_yaml, Traits(has_splits=True, is_yolo_data_set=True)),
    Format("yolo-ndjson", "yolo_ndjson", is_yolo_ndjson, Traits(has_splits=True, is_yolo_data_set=True)),
    Format("instance-maps", "instance_maps", is_instance_maps, Traits()),
    Format("cvat", "cvat", is_cvat, Traits(has_splits=True)),
    Format("voc", "voc", is_voc, LABEL_FOLDER),
    Format("labelme", "labelme", is_labelme, LABEL_FOLDER),
    Format("label-studio", "label_studio", is_label_studio, Traits()),
    Format("darknet", "darknet", is_darknet, Traits()),
    COCO,
    Format("voc-results", "voc:read_results", is_voc_results, Traits()),
    Format("dota-results", "dota:read_results", is_dota_results, Traits()),
    Format("dota", "dota", partial(opens_with, DOTA_OPENING), LABEL_FOLDER),
    Format("visdrone", "visdrone", partial(opens_with, VISDRONE_OPENING), LABEL_FOLDER),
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
    if split is not None and not found.traits.has_splits:
        raise InputError(
            f"{Options.split} picks a split of a data.yaml, an NDJSON file or a CVAT project, not of {found.name}. "
            f"List the images of a split with {Options.only_images}."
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
    raise InputError(
        f"{source.name} is in none of the formats that are read: {', '.join(each.name for each in FORMATS)}. Convert "
        "it to COCO JSON, or to a table with the columns image,label,x1,y1,x2,y2,score."
    )


def read_source(source: Source, format: Format) -> Annotations:
    if format.traits.is_yolo_data_set and source.is_prediction:
        raise InputError(f"{source.name} describes a data set. The truth comes first, then the predictions.")
    module, _, function = format.reader.partition(":")
    return marked(getattr(import_module(f"{__package__}.{module}"), function or "read")(source), format)


def read_objects(given: Any, side: str, reading: Reading, shape: str) -> Annotations:
    if is_by_image(given):
        return memory.read(given, memory.image_ids(given, side) or memory.places(given), side, shape)
    if isinstance(given, Mapping) and any(key in given for key in memory.SHAPE_KEYS.values()):
        raise InputError(f"{side} is the dict of one image. Put it in a list.")
    if isinstance(given, list | tuple | Mapping):
        return marked(coco.from_memory(given, side, reading, shape), COCO)
    from hitmiss._io.annotations.box_table import of_table
    from hitmiss._io.tables import of_frame

    return marked(of_table(of_frame(given)), TABLE)


def marked(found: Annotations, format: Format) -> Annotations:
    return replace(found, format=format.name, traits=format.traits).checked()
