"""A detector's truth in the user's own files: ties each loaded box to its record, and words the fixes as edits."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from hitmiss._core.arrays import Array
from hitmiss._core.boxes import Boxes, bounds_of
from hitmiss._core.labels import positions
from hitmiss._core.messages import InputError, Note, quoted
from hitmiss._core.run import Run
from hitmiss._io.annotations.annotations import Annotations, converted
from hitmiss._io.annotations.assembly import is_fractions
from hitmiss._io.annotations.class_join import is_number, is_numbered
from hitmiss._io.annotations.formats import read_boxes
from hitmiss._io.recorded import names_file_of, reading_of
from hitmiss._io.side_files import read_keypoint_numbers
from hitmiss._labels.box_fixes import BoxFix
from hitmiss._labels.coco_export import labels_from
from hitmiss._labels.fixed_copies.truth import FileSpellings
from hitmiss._options import Options
from hitmiss._tasks.detection.dataset import Dataset


class Edit(NamedTuple):
    """A fix in the file's own terms."""

    image: str
    record: int | None  # the box's place in the file; None adds one
    label: str | None  # None removes it
    numbers: list[float] | None  # None leaves the box where it is
    shape: Boxes | None = None  # one label, in pixels, whose shape it takes


class BoxFile(ABC):
    def __init__(self, run: Run, dataset: Dataset, source: Path, listing: Annotations):
        self.run, self.dataset, self.source, self.listing = run, dataset, source, listing
        self.image_ids = dataset.image_ids()
        self.box_format = run.provenance.options.truth_box_format or listing.box_format
        self.xywh = listing.xywh(self.box_format, Options.truth_box_format)
        if listing.corners is not None:
            self.xywh = bounds_of(listing.corners)
        self.relative = self.is_relative()
        self.declared = dict(run.class_names if is_numbered(listing) else listing.categories)
        meanings = {label: self.declared.get(label, label) for label in (*self.declared, *listing.label.names)}
        uses = dict(zip(listing.label.names, np.bincount(listing.label.codes).tolist(), strict=True))
        self.spellings = FileSpellings(run, meanings, uses)
        self.records = self.find_records()
        self.numbered: dict[str, str] = {}  # the new classes' numbers, by name, where the file holds no names

    @classmethod
    def open(cls, run: Run, dataset: Dataset) -> Self | None:
        """None unless the files still hold the boxes that were evaluated."""
        source, format = run.provenance.file(Options.truth), run.provenance.truth_format
        if not os.path.exists(source):
            return None
        try:
            reading, names = reading_of(run), names_file_of(run)
            keypoints = read_keypoint_numbers(names, reading) if os.path.isfile(names) else None
            split = run.provenance.options.split
            listing = read_boxes(
                source, "truth", format, reading, split=split, keypoint_numbers=keypoints, shape=dataset.protocol.shape
            )
            file = cls(run, dataset, Path(source), listing)
        except InputError:  # it has changed since it was evaluated
            return None
        return None if file.records is None else file

    @abstractmethod
    def suits(self, path: Path) -> bool:
        """Whether this name asks for the original's format."""

    @abstractmethod
    def write(self, edits: Sequence[Edit], path: Path) -> list[Note]: ...

    def is_relative(self) -> bool:
        return is_fractions(self.xywh)

    def find_records(self) -> Array | None:
        """For each loaded box: its place in the file. None if the two do not hold the same boxes."""
        dataset, listing, truth = self.dataset, self.listing, self.dataset.truth
        classes = map(self.spellings.class_of, listing.label.names)
        label = positions(classes, dataset.classes)[listing.label.codes]
        image = listing.image.among(self.image_ids)
        kept = np.flatnonzero((image >= 0) & (label >= 0))
        if len(kept) != len(truth):
            return None
        records = np.empty(len(truth), np.intp)
        records[np.argsort(truth.image, kind="stable")] = kept[np.argsort(image[kept], kind="stable")]
        loaded = (truth.image, truth.label, truth.xywh)
        listed = (image[records], label[records], self.xywh[records] * self.scale(image[records]))
        are_alike = np.allclose if truth.shapes else np.array_equal  # a shape is scaled before its box is taken
        return records if all(map(np.array_equal, loaded[:2], listed[:2])) and are_alike(loaded[2], listed[2]) else None

    def scale(self, images: Array | int) -> Array | int:
        return np.tile(self.dataset.sizes[images], 2) if self.relative else 1

    def numbers_of(self, image: int, xywh: Array) -> list[float]:
        """A box in the file's units and order."""
        return converted(xywh[None] / self.scale(image), "xywh", self.box_format)[0].tolist()

    def read_back(self, numbers: list[float]) -> list[float]:
        """The four numbers that the reader will give, once these are written."""
        return numbers

    def can_hold_a_box(self, image: int) -> bool:
        """Not where only one of the truth and the predictions is in fractions, and the image's size is unknown."""
        width, height = self.dataset.sizes[image].tolist()
        return not np.isnan(width) if self.relative else (width, height) != (1, 1)

    def as_stored(self, fix: BoxFix) -> BoxFix:
        if fix.xywh is None or self.dataset.truth.shapes or not self.can_hold_a_box(fix.image):
            return fix
        numbers = self.read_back(self.numbers_of(fix.image, fix.xywh))
        return fix._replace(xywh=self.listed_xywh(numbers) * self.scale(fix.image))

    def listed_xywh(self, numbers: list[float]) -> Array:
        """The boxes as the reader computes them, so that the last digits agree."""
        return converted(np.array([numbers]), self.box_format, "xywh")[0]

    def edit_for(self, fix: BoxFix) -> Edit:
        assert self.records is not None
        image_id = self.image_ids[fix.image]
        if fix.xywh is not None and not self.can_hold_a_box(fix.image):
            raise InputError(
                f"To write a predicted box into the labels of {quoted(image_id)} takes the image's size, since one "
                f"side is in fractions and the other in pixels. Name the folder of images with {Options.images}."
            )
        record = None if fix.row is None else int(self.records[fix.row])
        numbers = None if fix.xywh is None else self.numbers_of(fix.image, fix.xywh)
        if fix.label is None:
            return Edit(image_id, record, None, numbers)
        shape = None
        if self.dataset.truth.shapes and fix.prediction is not None:
            shape = labels_from(self.dataset.pred[np.array([fix.prediction])])
        if fix.row is not None and fix.label == self.dataset.classes[self.dataset.truth.label[fix.row]]:
            return Edit(image_id, record, self.listing.label.names[self.listing.label.codes[record]], numbers, shape)
        label = self.spellings.of(fix.label) or self.new_label(fix.label, may_number=fix.is_named)
        return Edit(image_id, record, label, numbers, shape)

    def notes(self) -> list[Note]:
        """What the user should know of the edits so far."""
        if not self.numbered:
            return self.spellings.notes
        numbers = ", ".join(f"{number} is {quoted(name)}" for name, number in self.numbered.items())
        message = f"Among the new labels, class {numbers}. Add that to the data set's class names before you train."
        return [*self.spellings.notes, Note("classes_added", message)]

    def numbers_its_classes(self) -> bool:
        return bool(self.declared) or (len(self.listing) > 0 and is_numbered(self.listing))

    def unused_number(self) -> str:
        """One that neither the file nor an option speaks of."""
        wanted = self.run.wanted
        known = (self.declared, self.listing.label.names, self.dataset.classes, wanted.renames, wanted.exclude)
        return str(next_id(chain(*known, self.numbered.values())))

    def new_label(self, name: str, may_number: bool) -> str:
        """For a class that the file neither uses nor declares."""
        label = self.spellings.new_name(name)
        if self.numbers_its_classes() and (self.declared or not is_number(label)):
            if may_number:
                return self.numbered.setdefault(label, self.unused_number())
            raise InputError(
                f"{self.source} numbers its classes, and has no number for {quoted(name)}. Add that class to its "
                "names, or name a .json file, to get COCO."
            )
        return label


def next_id(taken: Iterable[str]) -> int:
    return max((int(id) for id in taken if is_number(id)), default=0) + 1
