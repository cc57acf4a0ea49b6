"""A YOLO data.yaml: it names the classes and each split's images, and the label files follow from those."""

import dataclasses
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from hitmiss._core.messages import InputError, counted, quoted, some
from hitmiss._io.annotations import yolo
from hitmiss._io.annotations.annotations import Annotations, images_named
from hitmiss._io.annotations.image_join import unlabelled
from hitmiss._io.annotations.label_lines import read_lines
from hitmiss._io.annotations.source import Source
from hitmiss._io.files import PathLike, Reading, files_under
from hitmiss._io.image_files import is_image_file, list_image_files
from hitmiss._io.side_files import (
    checked_names,
    facts_of_yaml,
    keypoint_numbers,
    names_by_number,
    read_list,
    yaml_document,
)
from hitmiss._options import Options

USUAL_SPLITS = ("train", "val", "test")
VALIDATION = ("val", "validation", "valid")
WITHOUT_YAML = f"Or give the folder of label files, and this file as {Options.names}."


def read(source: Source) -> Annotations:
    document = yaml_document(source.reading.text(source.path), source.name)
    entries = [located(entry, document, source) for entry in split_entries(document, source)]
    image_files = list(dict.fromkeys(decoded for entry in entries for decoded in images_in(entry, source)))
    folder = Path(os.path.commonpath([decoded.parent for decoded in image_files]))
    images = images_named([decoded.relative_to(folder).as_posix() for decoded in image_files])
    expected = dict(zip(images, map(label_file_of, image_files), strict=True))
    files = {image: path for image, path in expected.items() if os.path.isfile(path)}
    if not files:
        example = f"that of {image_files[0]} would be {label_file_of(image_files[0])}"
        raise InputError(f"{source.name}: no image of the split has a label file; {example}. {WITHOUT_YAML}")

    keypoints = keypoint_numbers(document, source.name)
    lines = read_lines(list(files.values()), source.reading)
    found = yolo.of_lines(lines, files, dataclasses.replace(source, keypoint_numbers=keypoints))
    unlabelled([image for image in images if image not in files], found, source.reading)
    note_labels_without_images(entries, set(files.values()), source)
    return replace(
        found,
        images=images,
        categories=class_names(document, source),
        image_files=folder,
        keypoint_numbers=keypoints or found.keypoint_numbers,
        keypoint_facts=facts_of_yaml(document, source.name) if source.shape == "keypoints" else None,
    )


def class_names(document: Mapping[str, Any], source: Source) -> dict[str, str]:
    if not document.get("names"):  # `nc` alone leaves the classes numbered
        return {}
    return names_by_number(checked_names(document["names"], source.name, "`names: [cat, dog]`"))


def split_entries(document: Mapping[str, Any], source: Source) -> list[str]:
    """Each is a folder of images, or a text file that lists some."""
    split = source.wanted_split
    keys = (split, *VALIDATION) if split in VALIDATION else (split,)
    value = next((document[key] for key in keys if document.get(key)), None)
    entries = value if isinstance(value, list) else [value]
    if not all(isinstance(entry, str) for entry in entries):
        present = [key for key in USUAL_SPLITS if document.get(key) and key != split]
        remedy = f"Name one of {some(present)} with {Options.split}." if present else f"Add `{split}: images/{split}`."
        raise InputError(f"{source.name} gives no images for the split {quoted(split)}. {remedy} {WITHOUT_YAML}")
    return [str(entry).replace("\\", "/") for entry in entries]


def located(entry: str, document: Mapping[str, Any], source: Source) -> Path:
    """Under `path`; else beside the file, as after the data set has moved. Roboflow writes a `../` too many."""
    beside, stated = Path(source.path).parent, str(document.get("path") or "")
    roots = (beside / stated, Path(stated), beside) if stated else (beside,)
    tried = [root / each for root in roots for each in (entry, entry.removeprefix("../"))]
    for path in tried:
        if os.path.exists(path):
            return path.resolve()
    raise InputError(f"{source.name} names {quoted(entry)}, but there is no {tried[0]}. Fix the path. {WITHOUT_YAML}")


def images_in(entry: Path, source: Source) -> list[Path]:
    if entry.is_dir():
        image_files = [entry / name for name in list_image_files(entry)]
    else:
        image_files = [listed_image(line, entry) for line in read_list(entry, source.reading) if is_image_file(line)]
    if not image_files:
        raise InputError(f"{source.name} names {entry}, which holds no images. Fix the path. {WITHOUT_YAML}")
    return image_files


def listed_image(line: str, listing: Path) -> Path:
    line = line.replace("\\", "/")
    for path in (listing.parent / line, line):
        if os.path.isfile(path):
            return Path(os.path.abspath(path))
    raise InputError(f"{listing} lists {quoted(line)}, but there is no such image. Fix or remove that line.")


def among_labels(folder: Path) -> Path:
    """The last folder called `images` becomes `labels`. With none, the labels lie beside the images."""
    before, found, after = f"{folder}{os.sep}".rpartition(f"{os.sep}images{os.sep}")
    return Path(f"{before}{os.sep}labels", after) if found else folder


def label_file_of(image: Path) -> Path:
    return among_labels(image.parent) / f"{image.stem}.txt"


def note_labels_without_images(entries: list[Path], used: set[Path], source: Source) -> None:
    folders = [among_labels(entry) for entry in entries if entry.is_dir() and among_labels(entry).is_dir()]
    present = (folder / name for folder in folders for name in files_under(folder) if name.endswith(".txt"))
    if spare := [path.name for path in present if path not in used and path.name != "classes.txt"]:
        which = f"{counted(len(spare), 'label file')} with no image ({some(spare)})"
        source.reading.note("labels_without_pictures", f"{source.name} was read without {which}.")


def named_paths(path: PathLike) -> list[Path]:
    """The lists, image folders and label folders of every split, as far as they can be found."""
    source, found = Source(path, "truth", Reading()), []
    for split in USUAL_SPLITS:
        with suppress(InputError):
            document = yaml_document(source.reading.text(path), source.name)
            for entry in split_entries(document, dataclasses.replace(source, split=split)):
                found.append(place := located(entry, document, source))
                folders = {place} if place.is_dir() else {image.parent for image in images_in(place, source)}
                found += [*folders, *map(among_labels, folders)]
    return list(dict.fromkeys(found))
