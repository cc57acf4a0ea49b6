"""A copy of a folder of YOLO labels, in which only the fixed lines differ."""

import os
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path, PurePath, PureWindowsPath
from tempfile import TemporaryDirectory

import numpy as np

from hitmiss._core.arrays import Array, rows_by_key
from hitmiss._core.messages import InputError, quoted
from hitmiss._io.annotations.class_join import is_number
from hitmiss._io.annotations.label_lines import split_line
from hitmiss._io.annotations.yolo import centred_bounds
from hitmiss._io.pictures import is_picture
from hitmiss._io.recorded import reading_of
from hitmiss._review.truths.box_file import BoxFile, Edit

DECIMALS = 8  # a ten-thousandth of a pixel, in a picture of 10,000
LINE = re.compile(r"([^\r\n]*)(\r\n|\r|\n|\Z)")
CLASS = re.compile(r"[^\s,]+")


class YoloFolder(BoxFile):
    formats = ("yolo", "yolo-yaml")

    def suits(self, path: Path) -> bool:
        return path.suffix.lower() not in (".json", ".csv", ".tsv", ".parquet", ".jsonl", ".ndjson", ".xlsx")

    def is_relative(self) -> bool:
        return True  # even where no file holds a box yet

    @cached_property
    def folder(self) -> Path:
        """The one that was named; for a data.yaml or a single file, the one that holds the label files."""
        parents = {file.parent for file in self.listing.label_files.values()}
        return self.source if self.source.is_dir() or not parents else Path(os.path.commonpath(parents))

    def originals(self) -> list[Path]:
        return [*super().originals(), self.folder]

    def new_label(self, name: str) -> str:
        if not is_number(label := super().new_label(name)):
            raise InputError(f"YOLO numbers its classes, and there is no number for {quoted(name)}. Give --names.")
        return label

    def lines_of(self, image: str) -> list[list[str]]:
        """Each line of an image's file, as its text and its ending."""
        file = self.listing.label_files.get(image)
        text = "" if file is None else reading_of(self.run).text(file)
        return [[line, ending] for line, ending in LINE.findall(text) if line or ending]

    @cached_property
    def first_row(self) -> list[float]:
        """The numbers after the class in the first label, which show how a new one must be laid out."""
        if not len(self.listing):
            return [0.0] * 4
        image = self.listing.image.names[self.listing.image.codes[0]]
        return next(split_line(line)[1] for line, _ in self.lines_of(image) if holds_a_box(line))

    @cached_property
    def has_polygons(self) -> bool:
        return len(self.listing) > 0 and self.first_row[:4] != self.listing.numbers[0].tolist()

    def stored(self, numbers: list[float]) -> list[float]:
        """Among polygons, a box is written as its four corners, since trainers want all rows of one kind."""
        if self.has_polygons:
            cx, cy, w, h = numbers
            left, top, right, bottom = cx - w / 2, cy - h / 2, cx + w / 2, cy + h / 2
            numbers = [left, top, right, top, right, bottom, left, bottom]
        return [round(number, DECIMALS) for number in numbers]

    def read_back(self, numbers: list[float]) -> list[float]:
        return centred_bounds(np.array(self.stored(numbers))).tolist() if self.has_polygons else self.stored(numbers)

    def shape_numbers(self, edit: Edit) -> list[float]:
        """With every digit, so that the shape is read back as it was evaluated."""
        assert edit.shape is not None and edit.shape.shapes is not None and edit.numbers is not None
        size = self.dataset.sizes[edit.shape.image[0]]
        if keypoints := edit.shape.shapes.coco_fields(0).get("keypoints"):
            triples = np.reshape(keypoints, (-1, 3)) / [*size, 1]
            each = 2 if len(self.first_row) - 4 == 2 * len(triples) else 3
            return [*edit.numbers, *triples[:, :each].ravel().tolist()]
        lines = edit.shape.shapes.outline(0)
        if len(lines) != 1 or len(lines[0]) < 4:
            raise InputError(
                f"A predicted mask in {quoted(edit.image)} is empty, has holes or has several parts, which one YOLO "
                "polygon cannot hold. Name a .json file, to get COCO."
            )
        return (lines[0][:-1] / size).ravel().tolist()

    def line_for(self, edit: Edit, old: str | None) -> str:
        """A box keeps the keypoints that it had, and a new one gets unlabelled ones."""
        assert edit.label is not None and edit.numbers is not None
        numbers = self.stored(edit.numbers) if edit.shape is None else self.shape_numbers(edit)
        if edit.shape is None and not self.has_polygons and len(self.first_row) > 4:
            numbers += [0.0] * (len(self.first_row) - 4) if old is None else split_line(old)[1][4:]
        return " ".join([edit.label, *(np.format_float_positional(number, trim="-") for number in numbers)])

    def edited(self, image: str, records: Array, edits: Sequence[Edit]) -> str:
        """`records` are the places of this image's boxes among all."""
        lines = self.lines_of(image)
        by_record = dict(zip(records.tolist(), (line for line in lines if holds_a_box(line[0])), strict=True))
        newline = (lines[0][1] if lines else "") or "\n"
        added = []
        for edit in edits:
            if edit.record is None:
                added.append(self.line_for(edit, None) + newline)
                continue
            line = by_record[edit.record]
            if edit.label is None:
                line[:] = ["", ""]
            elif edit.numbers is None:
                line[0] = CLASS.sub(edit.label, line[0], count=1)
            else:
                line[0] = self.line_for(edit, line[0])
        text = "".join(text + ending for text, ending in lines)
        if added and text and not text.endswith(("\r", "\n")):
            text += newline
        return text + "".join(added)

    @cached_property
    def picture_names(self) -> dict[str, str]:
        return dict(zip(self.dataset.image_ids(), self.dataset.file_names, strict=True))

    @cached_property
    def has_subfolders(self) -> bool:
        return any(file.parent != self.folder for file in self.listing.label_files.values())

    def file_for(self, image: str) -> PurePath:
        """Within the folder. An image with no label file gets one, named after its picture."""
        if (file := self.listing.label_files.get(image)) is not None:
            return file.relative_to(self.folder)
        picture = self.picture_names[image]
        name = PureWindowsPath(picture if is_picture(picture) else image)  # which takes either kind of slash
        label_name = f"{name.stem if is_picture(name.name) else name.name}.txt"
        keeps_folders = self.has_subfolders and not name.anchor and ".." not in name.parts
        return PurePath(*name.parts[:-1], label_name) if keeps_folders else PurePath(label_name)

    def write_copy(self, edits: Sequence[Edit], path: Path) -> None:
        by_image: dict[str, list[Edit]] = {}
        for edit in edits:
            by_image.setdefault(edit.image, []).append(edit)
        images = self.listing.image
        records = dict(zip(images.names, rows_by_key(images.codes, len(images.names)), strict=True))
        with new_folder(path) as scratch:
            copy_files(self.folder, scratch)
            for image, own in by_image.items():
                target = scratch / self.file_for(image)
                if image not in self.listing.label_files and target.exists():
                    raise InputError(f"The labels of {quoted(image)} would replace {target.name}. Rename one of them.")
                text = self.edited(image, records.get(image, np.empty(0, int)), own)
                target.parent.mkdir(parents=True, exist_ok=True)
                target.write_bytes(text.encode(self.run.inputs.get("encoding", "utf-8")))


def holds_a_box(line: str) -> bool:
    return line.lstrip()[:1] not in ("", "#")


def copy_files(source: Path, target: Path) -> None:
    """Contents only: a link would lead an edit back to the original, and a read-only mode would forbid it."""
    for folder, _, names in os.walk(source, followlinks=True):
        copy = target / Path(folder).relative_to(source)
        copy.mkdir(exist_ok=True)
        for name in names:
            shutil.copyfile(Path(folder, name), copy / name)


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """Yields a scratch folder, which becomes `path` once it is whole. Nothing that exists is replaced."""
    target = Path(os.path.realpath(path))
    try:
        if target.exists() and (not target.is_dir() or any(target.iterdir())):
            raise InputError(f"{path} exists already. For YOLO labels, name a new or empty folder, or remove that one.")
        target.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".hitmiss-", dir=target.parent) as holder:
            scratch = Path(holder, "labels")
            scratch.mkdir()
            yield scratch
            if target.exists():
                target.rmdir()  # Windows renames nothing onto a folder, even an empty one
            scratch.rename(target)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}. Choose another place.") from None
