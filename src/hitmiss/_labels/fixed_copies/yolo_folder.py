"""A copy of a folder of YOLO labels, in which only the fixed lines differ."""

import os
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path, PureWindowsPath

import numpy as np

from hitmiss._core.arrays import Array, rows_by_key
from hitmiss._core.messages import InputError, Note, quoted
from hitmiss._io.annotations.class_join import is_number
from hitmiss._io.annotations.label_lines import split_line
from hitmiss._io.annotations.yolo import centred_bounds
from hitmiss._io.annotations.yolo_yaml import label_file_of
from hitmiss._io.editing.edits import SourceText, Splice
from hitmiss._io.files import read_bytes
from hitmiss._io.image_files import is_image_file
from hitmiss._io.writing import TABLE_SUFFIXES, new_folder, suffix_of
from hitmiss._labels.fixed_copies.box_file import BoxFile, Edit
from hitmiss._options import Options

DECIMALS = 8  # a ten-thousandth of a pixel, in an image of 10,000
LABEL_LINE = re.compile(r"(?<![^\r\n])[^\S\r\n]*(?P<label>[^\s#][^\r\n]*?)[^\S\r\n]*(\r\n|\r|\n|\Z)")
CLASS = re.compile(r"[^\s,]+")


class YoloFolder(BoxFile):
    def suits(self, path: Path) -> bool:
        return suffix_of(path) not in TABLE_SUFFIXES

    def is_relative(self) -> bool:
        return True  # even where no file holds a box yet

    def new_label(self, name: str, may_number: bool) -> str:
        if not is_number(label := super().new_label(name, may_number)):
            raise InputError(
                f"YOLO numbers its classes, and there is no number for {quoted(name)}. Give {Options.names}."
            )
        return label

    def text_of(self, image: str) -> SourceText:
        file = self.listing.label_files.get(image)
        return SourceText(b"" if file is None else read_bytes(file), self.run.provenance.options.encoding)

    @cached_property
    def first_row(self) -> list[float]:
        """The numbers after the class in the first label, which show how a new one must be laid out."""
        if not len(self.listing):
            return [0.0] * 4
        image = self.listing.image.names[self.listing.image.codes[0]]
        return split_line(next(LABEL_LINE.finditer(self.text_of(image).text))["label"])[1]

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

    @cached_property
    def records_by_image(self) -> dict[str, Array]:
        images = self.listing.image
        return dict(zip(images.names, rows_by_key(images.codes, len(images.names)), strict=True))

    def edited(self, image: str, edits: Sequence[Edit]) -> bytes:
        source, splices, records = self.text_of(image), [], self.records_by_image.get(image, np.empty(0, int))
        lines = dict(zip(records.tolist(), LABEL_LINE.finditer(source.text), strict=True))
        for edit in edits:
            if edit.record is None:
                continue
            line = lines[edit.record]
            if edit.label is None:
                splices.append(Splice(*line.span()))
            elif edit.numbers is None:
                splices.append(Splice(*line.span("label"), CLASS.sub(edit.label, line["label"], count=1)))
            else:
                splices.append(Splice(*line.span("label"), self.line_for(edit, line["label"])))
        rest = SourceText(source.spliced(splices), source.encoding)
        return rest.spliced([rest.appended([self.line_for(edit, None) for edit in edits if edit.record is None])])

    @cached_property
    def places(self) -> dict[str, Path]:
        """For each image: its label file, or where a reader would look for one."""
        own = {image: Path(os.path.abspath(file)) for image, file in self.listing.label_files.items()}
        if self.listing.image_files is not None:  # a data.yaml
            return {
                x.id: label_file_of(self.listing.image_files / x.file_name) for x in self.listing.images or ()
            } | own
        top = self.source if self.source.is_dir() else self.source.parent
        common = Path(os.path.commonpath([file.parent for file in own.values()] or [top]))
        names = {  # PureWindowsPath takes either kind of slash
            image: PureWindowsPath(next(filter(is_image_file, (name, image)), f"{image}.png"))
            for image, name in zip(self.image_ids, self.dataset.file_names, strict=True)
        }
        neighbours = {names[image].parent: own[image].parent for image in own if image in names}

        def new_file(name: PureWindowsPath) -> Path:
            if name.parent in neighbours:
                return neighbours[name.parent] / f"{name.stem}.txt"
            if self.run.image_files and (
                usual := label_file_of(Path(self.run.image_files, *name.parts))
            ).is_relative_to(top):
                return usual
            has_subfolders = any(file.parent != top for file in own.values())
            if has_subfolders and len(name.parts) > 1 and not name.anchor and ".." not in name.parts:
                return Path(top, *name.parent.parts, f"{name.stem}.txt")
            return common / f"{name.stem}.txt"

        return {image: new_file(name) for image, name in names.items() if image not in own} | own

    def files_to_copy(self) -> Iterator[Path]:
        """The label files, and what lies beside them, such as classes.txt. A project's other folders stay out."""
        files = [self.places[image] for image in self.listing.label_files]
        yield from files
        is_named = self.source.is_dir()
        for folder in {file.parent for file in files} if is_named or self.listing.image_files else ():
            others = [file for file in folder.iterdir() if file.is_file() and not file.name.startswith(".")]
            holds_more = not is_named and any(is_image_file(file.name) for file in others)
            yield from (file for file in others if file.suffix == ".txt" or not holds_more)

    def write_part(self, edits: Sequence[Edit], files: Mapping[int, Path], folder: Path) -> None:
        """A label file for each of these images, named after the image's file."""
        for image, file in files.items():
            name, copy = self.image_ids[image], folder / file.with_suffix(".txt")
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(self.edited(name, [edit for edit in edits if edit.image == name]))

    def write(self, edits: Sequence[Edit], path: Path) -> list[Note]:
        folders = {file.parent for file in self.places.values()}
        top = self.source if self.source.is_dir() else Path(os.path.commonpath(folders))
        by_image: dict[str, list[Edit]] = {}
        for edit in edits:
            by_image.setdefault(edit.image, []).append(edit)
        with new_folder(path) as scratch:

            def copy_of(file: Path) -> Path:
                copy = scratch / file.relative_to(top)
                copy.parent.mkdir(parents=True, exist_ok=True)
                return copy

            # Contents only: a link would lead an edit back to the original, and a read-only mode would forbid it.
            for file in set(self.files_to_copy()):
                shutil.copyfile(file, copy_of(file))
            for image, own in by_image.items():
                copy = copy_of(self.places[image])
                if image not in self.listing.label_files and copy.exists():
                    raise InputError(f"The labels of {quoted(image)} would replace {copy.name}. Rename one of them.")
                copy.write_bytes(self.edited(image, own))
        message = f"{path} holds only the labels' part of {top}. Copy its files over that folder; do not replace it."
        return [] if top in folders else [Note("fixed_labels_partial", message)]
