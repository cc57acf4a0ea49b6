"""Tells a source's format, and hands it to that reader."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from hitmiss._core.problems import InputError, some, suggest
from hitmiss._io.boxes import coco, lines, memory, voc
from hitmiss._io.boxes.listing import Listing
from hitmiss._io.files import STANDARD_INPUT, Reading

FORMATS = ("coco", "yolo", "voc", "csv", "text")
NAME_LISTS = ("classes.txt", "labels.txt", "obj.names", "predefined_classes.txt", "train.txt", "val.txt", "test.txt")


def is_path(source: object) -> bool:
    return isinstance(source, str | os.PathLike)


def is_by_image(source: Any) -> bool:
    """Whether it is a list with a dict for each image, as opposed to COCO's dict for each box."""
    return isinstance(source, list | tuple) and not any(isinstance(x, Mapping) and "bbox" in x for x in source[:1])


def read_boxes(
    source: Any, side: str, format: str | None, reading: Reading, score_column: str | None = None
) -> Listing:
    if format is not None and format not in FORMATS:
        raise InputError(f"There is no format {format!r}. {suggest(str(format), FORMATS)}")
    if is_by_image(source):
        return memory.read(source, memory.image_ids(source, side) or list(map(str, range(len(source)))), side)
    if isinstance(source, list | tuple | Mapping):
        return coco.from_memory(source, side)
    if is_path(source):
        name = os.fspath(source)
        suffix = Path(name.lower().removesuffix(".gz")).suffix
        if os.path.isdir(source) or suffix == ".xml" or format in ("yolo", "voc", "text"):
            return read_folder(Path(source), format, score_column, reading)
        if suffix in (".yaml", ".yml"):
            raise InputError(f"{name} holds no boxes. Give the folder of label files, and this file as --names.")
        if format == "coco" or (format is None and (suffix == ".json" or name == STANDARD_INPUT)):
            return coco.read(source, reading)
    from hitmiss._io.boxes import table

    return table.read(source, reading)


def read_folder(folder: Path, format: str | None, score_column: str | None, reading: Reading) -> Listing:
    try:
        entries = sorted(x for x in folder.iterdir() if not x.name.startswith(".")) if folder.is_dir() else [folder]
    except OSError as error:
        raise InputError(f"Cannot read {folder}: {error.strerror}. Check the path.") from None
    xml, text = ([x for x in entries if x.suffix.lower() == suffix] for suffix in (".xml", ".txt"))
    text = without_name_lists(text, reading)
    if format in ("coco", "csv"):
        raise InputError(f"{folder} is a folder, but the {format} format is one file. Name the file.")
    if xml and text and format is None:
        raise InputError(f"{folder} holds both .xml and .txt files. Choose with --truth-format or --pred-format.")
    if entries and not (xml if format == "voc" else text if format else xml or text):
        raise InputError(
            f"{folder} holds no label files, only {some(x.name for x in entries)}. Name the folder that has them."
        )
    if format == "voc" or (xml and format is None):
        return voc.read(str(folder), xml, reading)
    return lines.read(str(folder), text, format, score_column, reading)


def without_name_lists(paths: Iterable[Path], reading: Reading) -> list[Path]:
    """Labelling tools leave a list of the classes among the label files."""
    kept = []
    for path in paths:
        if path.name.lower() in NAME_LISTS and not re.search(r"(\s[-\d.e]+){4}", reading.text(path)):
            reading.note(
                "name_list_skipped",
                f"{path.name} holds no boxes and was skipped. If it names the classes, give it as --names.",
            )
        else:
            kept.append(path)
    return kept
