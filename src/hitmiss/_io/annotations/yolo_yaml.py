"""A YOLO data.yaml: it names the classes and each split's pictures, and the label files follow from those."""

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from hitmiss._core.messages import InputError, counted, quoted, some
from hitmiss._io.annotations import yolo
from hitmiss._io.annotations.annotations import Annotations, images_named
from hitmiss._io.annotations.image_join import unlabelled
from hitmiss._io.annotations.label_lines import read_lines
from hitmiss._io.annotations.source import Source
from hitmiss._io.files import PathLike, Reading, files_under
from hitmiss._io.image_files import is_picture, list_pictures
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
    pictures = list(dict.fromkeys(picture for entry in entries for picture in pictures_in(entry, source)))
    folder = Path(os.path.commonpath([picture.parent for picture in pictures]))
    images = images_named([picture.relative_to(folder).as_posix() for picture in pictures])
    expected = dict(zip(images, map(label_file_of, pictures), strict=True))
    files = {image: path for image, path in expected.items() if os.path.isfile(path)}
    if not files:
        example = f"that of {pictures[0]} would be {label_file_of(pictures[0])}"
        raise InputError(f"{source.name}: no picture of the split has a label file; {example}. {WITHOUT_YAML}")

    keypoints = keypoint_numbers(document, source.name)
    lines = read_lines(list(files.values()), source.reading)
    found = yolo.of_lines(lines, files, replace(source, keypoint_numbers=keypoints))
    unlabelled([image for image in images if image not in files], found, source.reading)
    note_labels_without_pictures(entries, set(files.values()), source)
    return replace(
        found,
        images=images,
        categories=class_names(document, source),
        pictures=folder,
        keypoint_numbers=keypoints or found.keypoint_numbers,
        keypoint_facts=facts_of_yaml(document, source.name) if source.shape == "keypoints" else None,
    )


def class_names(document: Mapping[str, Any], source: Source) -> dict[str, str]:
    if not document.get("names"):  # `nc` alone leaves the classes numbered
        return {}
    return names_by_number(checked_names(document["names"], source.name, "`names: [cat, dog]`"))


def split_entries(document: Mapping[str, Any], source: Source) -> list[str]:
    """Each is a folder of pictures, or a text file that lists some."""
    split = source.wanted_split
    keys = (split, *VALIDATION) if split in VALIDATION else (split,)
    value = next((document[key] for key in keys if document.get(key)), None)
    entries = value if isinstance(value, list) else [value]
    if not all(isinstance(entry, str) for entry in entries):
        present = [key for key in USUAL_SPLITS if document.get(key) and key != split]
        remedy = f"Name one of {some(present)} with {Options.split}." if present else f"Add `{split}: images/{split}`."
        raise InputError(f"{source.name} gives no pictures for the split {quoted(split)}. {remedy} {WITHOUT_YAML}")
    return [str(entry).replace("\\", "/") for entry in entries]


def located(entry: str, document: Mapping[str, Any], source: Source) -> Path:
    """Under `path`; else beside the file, as after the data set has moved. Roboflow writes a `../` too many."""
    beside, stated = Path(source.path).parent, str(document.get("path") or "")
    roots = (beside / stated, Path(stated), beside) if stated else (beside,)
    tried = [root / each for root in roots for each in (entry, entry.removeprefix("../"))]
    for path in tried:
        if os.path.exists(path):
            return path.resolve()
    raise InputError(f"{source.name} names {quoted(entry)}, but there is no {tried[0]}. Mend the path. {WITHOUT_YAML}")


def pictures_in(entry: Path, source: Source) -> list[Path]:
    if entry.is_dir():
        pictures = [entry / name for name in list_pictures(entry)]
    else:
        pictures = [listed_picture(line, entry) for line in read_list(entry, source.reading) if is_picture(line)]
    if not pictures:
        raise InputError(f"{source.name} names {entry}, which holds no pictures. Mend the path. {WITHOUT_YAML}")
    return pictures


def listed_picture(line: str, listing: Path) -> Path:
    line = line.replace("\\", "/")
    for path in (listing.parent / line, line):
        if os.path.isfile(path):
            return Path(os.path.abspath(path))
    raise InputError(f"{listing} lists {quoted(line)}, but there is no such picture. Mend or remove that line.")


def among_labels(folder: Path) -> Path:
    """The last folder called `images` becomes `labels`. With none, the labels lie beside the pictures."""
    before, found, after = f"{folder}{os.sep}".rpartition(f"{os.sep}images{os.sep}")
    return Path(f"{before}{os.sep}labels", after) if found else folder


def label_file_of(picture: Path) -> Path:
    return among_labels(picture.parent) / f"{picture.stem}.txt"


def note_labels_without_pictures(entries: list[Path], used: set[Path], source: Source) -> None:
    folders = [among_labels(entry) for entry in entries if entry.is_dir() and among_labels(entry).is_dir()]
    present = (folder / name for folder in folders for name in files_under(folder) if name.endswith(".txt"))
    if spare := [path.name for path in present if path not in used and path.name != "classes.txt"]:
        which = f"{counted(len(spare), 'label file')} with no picture ({some(spare)})"
        source.reading.note("labels_without_pictures", f"{source.name} was read without {which}.")


def named_paths(path: PathLike) -> list[Path]:
    """The lists, picture folders and label folders of every split, as far as they can be found."""
    source, found = Source(path, "truth", Reading()), []
    for split in USUAL_SPLITS:
        with suppress(InputError):
            document = yaml_document(source.reading.text(path), source.name)
            for entry in split_entries(document, replace(source, split=split)):
                found.append(place := located(entry, document, source))
                folders = {place} if place.is_dir() else {picture.parent for picture in pictures_in(place, source)}
                found += [*folders, *map(among_labels, folders)]
    return list(dict.fromkeys(found))
