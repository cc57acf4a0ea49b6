"""A file or a folder of annotations, as the formats see it. Each part of it is read at most once."""

import os
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import msgspec

from hitmiss._core import limits
from hitmiss._core.messages import InputError, counted, some
from hitmiss._io.annotations.annotations import Image, images_named
from hitmiss._io.annotations.label_lines import LabelLines, read_lines
from hitmiss._io.files import BYTE_ORDER_MARKS, Content, PathLike, Reading, files_under, read_bytes, shown
from hitmiss._io.image_files import is_image_file
from hitmiss._io.nested_text import require_shallow
from hitmiss._options import Options

Parsed = TypeVar("Parsed")

HEAD_BYTES = 2**16
# What labelling tools leave among the label files.
STRAY_FILE = re.compile(r"(.*/)?(_?(predefined_)?classes|labels|train|val|test|readme.*)\.txt", re.I)
FOUR_NUMBERS = re.compile(rb"([ \t,]+[-\d.e]+){4}")
BACKUP_FOLDER = re.compile(r"(?<![a-z])(back.?ups?|bak|old|orig|originals?|copy)(?![a-z])", re.IGNORECASE)
SPLIT_FOLDER = re.compile(r"(train|training|val|valid|validation|test|testing)(20\d\d)?", re.I)


@dataclass
class Source:
    path: PathLike
    side: str  # "truth", "pred" or "train"
    reading: Reading
    score_column: str | None = None
    split: str | None = None
    keypoint_numbers: int | None = None
    shape: str = "box"  # what is compared

    @property
    def name(self) -> str:
        return shown(self.path)

    @property
    def is_prediction(self) -> bool:
        return self.side == "pred"

    @property
    def wanted_split(self) -> str:
        return self.split or ("train" if self.side == "train" else "val")

    @cached_property
    def is_folder(self) -> bool:
        return os.path.isdir(self.path)

    @cached_property
    def suffix(self) -> str:
        """The file's; or that of the label files in the folder, where those at the top decide."""
        if not self.is_folder:
            return Path(os.fspath(self.path).lower().removesuffix(".gz")).suffix
        for names in ([name for name in self._listing if "/" not in name], self._listing):
            present = {name[-4:].lower() for name in names} & {".xml", ".txt"}
            if len(present) > 1:
                raise InputError(
                    f"{self.name} holds both .xml and .txt files. "
                    f"Choose with {Options.truth_format} or {Options.pred_format}."
                )
            if present:
                return present.pop()
        return ".json" if self._listed(".json") else ".txt"

    @cached_property
    def content(self) -> Content:
        if self.is_folder:
            raise InputError(f"{self.name} is a folder, but the format that was named is one file. Name that file.")
        return read_bytes(self.path)

    def utf8(self) -> bytes:
        return self.reading.utf8(self.content, self.path)[:]

    @cached_property
    def head(self) -> bytes:
        """The start of the file, or of the folder's first label file, to recognise a format by."""
        if not self.is_folder:
            return head_of(self.content)
        names = self._listed(self.suffix)
        return head_of(read_bytes(Path(self.path, names[0]))) if names else b""

    @cached_property
    def lines(self) -> LabelLines:
        return read_lines(list(self.text_files.values()), self.reading)

    @cached_property
    def text_files(self) -> dict[Image, Path]:
        return self.label_files(".txt")

    def label_files(self, suffix: str) -> dict[Image, Path]:
        """Each image, named after its label file, and that file. One label file may stand for a folder."""
        if not self.is_folder:
            return {images_named([Path(self.path).name])[0]: Path(self.path)}
        names, folder = self._without_copies(self._listed(suffix)), Path(self.path)
        if not names and any(not name.startswith(".") for name in os.listdir(folder)):
            raise self.holds_no_labels()
        self._check_subfolders(names)
        return {image: folder / name for image, name in zip(images_named(names), names, strict=True)}

    def holds_no_labels(self) -> InputError:
        held = some(sorted(name for name in os.listdir(self.path) if not name.startswith(".")))
        remedy = "Name the folder or the file that has them."
        if self.holds_only_images:
            remedy += f" If these are maps with a number for each object, add {Options.shape('mask')}."
        return InputError(f"{self.name} holds no label files, only {held}. {remedy}")

    @property
    def holds_only_images(self) -> bool:
        """Or arrays, as opposed to label files."""
        has_images = any(is_image_file(name) or name.endswith(".npy") for name in self._listing)
        return has_images and not any(map(self._listed, (".txt", ".xml", ".json")))

    def _listed(self, suffix: str) -> list[str]:
        return [name for name in self._listing if name.lower().endswith(suffix)]

    @cached_property
    def _listing(self) -> list[str]:
        return [name for name in files_under(self.path) if not self._is_stray(name)]

    def _is_stray(self, name: str) -> bool:
        """An image may be called `test.jpg`, so the content decides."""
        if not STRAY_FILE.fullmatch(name):
            return False
        if FOUR_NUMBERS.search(head_of(read_bytes(Path(self.path, name), limits.LABEL_FILE_BYTES))):
            return False
        remedy = f"If it names the classes, give it as {Options.names}."
        self.reading.note("name_list_skipped", f"{name} holds no boxes and was skipped. {remedy}")
        return True

    def _without_copies(self, names: list[str]) -> list[str]:
        """A backup is named so, and only repeats the names of the folder's own files."""
        own, nested = set(names), [name.rpartition("/") for name in names if "/" in name]
        copies = {folder for folder, _, _ in nested if BACKUP_FOLDER.search(folder)}
        copies -= {folder for folder, _, name in nested if name not in own}
        if copies:
            message = f"{self.name} was read without {some(sorted(copies))}, whose label files only repeat its names."
            self.reading.note("labels_in_subfolders", message)
        return [name for name in names if name.rpartition("/")[0] not in copies]

    def _check_subfolders(self, names: list[str]) -> None:
        nested = [name for name in names if "/" in name]
        subfolders = sorted({name.rpartition("/")[0] for name in nested})
        splits = sorted({part for path in subfolders for part in path.split("/") if SPLIT_FOLDER.fullmatch(part)})
        if len(splits) > 1:
            raise InputError(f"{self.name} holds the splits {some(splits)}. Name the folder of one, or a data.yaml.")
        if 0 < len(nested) < len(names):
            which = f"{counted(len(nested), 'label file')} in its subfolders ({some(subfolders)})"
            self.reading.note("labels_in_subfolders", f"{self.name} was read with {which}.")


def head_of(data: Content) -> bytes:
    """Its ASCII reads the same in UTF-16, so nothing need be decoded."""
    return data[:HEAD_BYTES].replace(b"\0", b"").lstrip(b"".join(BYTE_ORDER_MARKS))


def typed_json(data: bytes, kind: type[Parsed], name: str, title: str) -> Parsed:
    require_shallow(data, name)
    try:
        return msgspec.json.decode(data, type=kind, strict=False)
    except (msgspec.DecodeError, UnicodeError, OverflowError) as error:
        raise InputError(f"{name} is not {title}: {error}. Fix the file, or export it again.") from None
