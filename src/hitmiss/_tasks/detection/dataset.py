"""A detector's checked input: images with true and predicted boxes. This is what is saved and merged."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from msgspec import field
from msgspec.structs import replace

from hitmiss._core.arrays import Array, equal_but_for_rounding, rows_by_key
from hitmiss._core.boxes import Boxes, LeftOut
from hitmiss._core.data import ItemData
from hitmiss._core.frozen import Frozen
from hitmiss._core.items import Items
from hitmiss._core.labels import ClassFilter, natural_order, positions
from hitmiss._core.messages import InputError, Note, joined_notes, quoted
from hitmiss._core.score_precision import HalfPrecision
from hitmiss._tasks.detection.protocols import Protocol


class ImageLabels(Frozen):
    """Pairs of an image and a class."""

    image: Array = field(default_factory=lambda: np.empty(0, np.int32))
    label: Array = field(default_factory=lambda: np.empty(0, np.int32))

    @classmethod
    def joined(cls, parts: Sequence["ImageLabels"], first_images: Sequence[int]) -> "ImageLabels":
        images = [part.image + first for part, first in zip(parts, first_images, strict=False)]
        return cls(np.concatenate(images), np.concatenate([part.label for part in parts]))

    def moved(self, images: Array | None = None, labels: Array | None = None) -> "ImageLabels":
        """Give images and classes new numbers, and drop the pairs of those that get -1."""
        image = self.image if images is None else images[self.image]
        label = self.label if labels is None else labels[self.label]
        kept = (image >= 0) & (label >= 0)
        return replace(self, image=image[kept].astype(np.int32), label=label[kept].astype(np.int32))


def pair_keys(image: Array, label: Array, class_count: int) -> Array:
    keys = np.multiply(image, class_count, dtype=np.int64)
    keys += label
    return keys


class Dataset(Frozen, ItemData):
    images: Items
    file_names: tuple[str, ...]  # "" where unknown
    sizes: Array  # width and height; NaN where unknown, and 1 where boxes are fractions of an unknown size
    classes: tuple[str, ...]
    truth: Boxes
    pred: Boxes
    arrival: Array  # each image's place as the truth listed them
    protocol: Protocol
    notes: tuple[Note, ...] = ()
    # For federated protocols:
    verified: ImageLabels = field(default_factory=ImageLabels)  # looked for, whether or not there is a box
    partly_labelled: ImageLabels = field(default_factory=ImageLabels)  # some of the class's objects may have no box
    frequencies: Mapping[str, str] = field(default_factory=dict)  # by class: rare, common or frequent
    left_out: LeftOut = field(default_factory=LeftOut)

    @property
    def in_fractions(self) -> Array:
        """For each image: whether its boxes are fractions of an unknown size."""
        return np.all(self.sizes == 1, axis=1)

    @property
    def in_pixels(self) -> bool:
        return not self.in_fractions.any()

    @property
    def items(self) -> Items:
        return self.images

    def with_items(self, images: Items) -> "Dataset":
        return replace(self, images=images)

    def with_notes(self, notes: Sequence[Note]) -> "Dataset":
        return replace(self, notes=(*self.notes, *notes))

    def image_ids(self) -> list[str]:
        return self.images.names(np.arange(self.images.count))

    def __getitem__(self, images: Array) -> "Dataset":
        """Some images, in this order."""
        places = np.full(self.images.count, -1)
        places[images] = np.arange(len(images))
        return replace(
            self,
            images=self.images[images],
            file_names=tuple(self.file_names[image] for image in images.tolist()),
            sizes=self.sizes[images],
            arrival=np.argsort(np.argsort(self.arrival[images])),
        ).renumbered(images=places)

    def renumbered(self, images: Array | None = None, labels: Array | None = None) -> "Dataset":
        """Give new numbers to the images and classes that the rows refer to. Rows that get -1 are dropped."""
        return replace(
            self,
            truth=self.truth.moved(images, labels),
            pred=self.pred.moved(images, labels),
            verified=self.verified.moved(images, labels),
            partly_labelled=self.partly_labelled.moved(images, labels),
            left_out=replace(self.left_out, boxes=self.left_out.boxes.moved(images)),
        )

    def in_tie_order(self) -> "Dataset":
        """Images in the order that breaks ties of score: by id where the ids are numbers, else by file name."""
        ids = self.image_ids()
        keys: list[Any]
        if all(name.isascii() and name.removeprefix("-").isdecimal() and len(name) < 100 for name in ids):
            keys = [(int(name), name) for name in ids]
        else:
            keys = [(stem(file_name) or name, name) for name, file_name in zip(ids, self.file_names, strict=True)]
        order = sorted(range(len(ids)), key=keys.__getitem__)
        return self if order == list(range(len(ids))) else self[np.array(order)]

    def with_classes(self, classes: tuple[str, ...], names: Sequence[str] | None = None) -> "Dataset":
        """Number the boxes by another list of classes, calling the present ones by `names`."""
        names = self.classes if names is None else names
        renamed = dict(zip(self.classes, names, strict=True))
        frequencies = {renamed[name]: frequency for name, frequency in self.frequencies.items() if name in renamed}
        return replace(self, classes=classes, frequencies=frequencies).renumbered(labels=positions(names, classes))

    def filtered(self, wanted: ClassFilter) -> "Dataset":
        if not wanted:
            return self
        names = [wanted.rename(name) for name in self.classes]
        kept = self.with_classes(natural_order(filter(wanted.keeps, names)), names)
        dropped = np.flatnonzero(~np.array(list(map(wanted.keeps, names)), bool)[self.truth.label])
        boxes = Boxes(self.truth.image[dropped], self.truth.label[dropped], self.truth.xywh[dropped])
        left_out = LeftOut.joined([self.left_out, LeftOut(tuple(names), boxes)])
        return replace(kept, left_out=left_out, notes=(*self.notes, *wanted.unmatched(self.classes)))

    def without_unused_classes(self) -> "Dataset":
        labels = (self.truth.label, self.pred.label, self.verified.label)
        uses = sum(np.bincount(each, minlength=len(self.classes)) for each in labels)
        used = tuple(self.classes[label] for label in np.flatnonzero(uses))
        return self if used == self.classes else self.with_classes(used)

    @classmethod
    def joined(cls, parts: Sequence["Dataset"]) -> "Dataset":
        classes = natural_order(name for part in parts for name in part.classes)
        parts = [part.with_classes(classes) for part in parts]
        firsts = np.cumsum([0] + [part.images.count for part in parts]).tolist()

        def side(name: str) -> Boxes:
            boxes = [getattr(part, name) for part in parts]
            return Boxes.joined([replace(b, image=b.image + first) for b, first in zip(boxes, firsts, strict=False)])

        return cls(
            Items.joined([part.images for part in parts]),
            tuple(name for part in parts for name in part.file_names),
            np.concatenate([part.sizes for part in parts]),
            classes,
            side("truth"),
            side("pred"),
            np.concatenate([part.arrival + first for part, first in zip(parts, firsts, strict=False)]),
            parts[0].protocol,
            joined_notes([part.notes for part in parts]),
            ImageLabels.joined([part.verified for part in parts], firsts),
            ImageLabels.joined([part.partly_labelled for part in parts], firsts),
            {name: frequency for part in parts for name, frequency in part.frequencies.items()},
            LeftOut.joined(
                [
                    replace(own, boxes=replace(own.boxes, image=own.boxes.image + first))
                    for own, first in zip((part.left_out for part in parts), firsts, strict=False)
                ]
            ),
        )

    def require_same(self, images: Array, others: Array) -> None:
        """Images that share an id must be copies of each other."""
        pairs = list(zip(images.tolist(), others.tolist(), self.images.names(images), strict=True))
        for side, boxes in (("truth", self.truth), ("pred", self.pred)):
            rows = rows_by_key(boxes.image, self.images.count)
            half = None if boxes.score is None else HalfPrecision.of(boxes.score)
            for image, other, image_id in pairs:
                require_same_boxes(content(boxes[rows[image]]), content(boxes[rows[other]]), side, image_id, half)


def content(boxes: Boxes) -> dict[str, Any]:
    scores = np.zeros(len(boxes)) if boxes.score is None else boxes.score
    flags = {name: boxes.flags(name) for name in ("crowd", "difficult", "ignore")}
    shapes = {"shapes": boxes.shapes} if boxes.shapes else {}
    return {"labels": boxes.label, "boxes": boxes.xywh, "scores": scores, "area": boxes.sizes(), **flags, **shapes}


def require_same_boxes(
    one: Mapping[str, Any], other: Mapping[str, Any], side: str, image_id: str, half: HalfPrecision | None
) -> None:
    """`half` is given where the model computed in 16 bits."""

    def same(key: str) -> bool:
        if key == "shapes":  # they come last, so both are known to be as many
            own, others = one[key], other[key]
            return own.is_close_to(others) if side == "pred" else np.array_equal(own.signatures(), others.signatures())
        is_computed = side == "pred" and key in ("boxes", "scores", "area", "keypoints", "corners")
        if is_computed and one[key].shape == other[key].shape:
            return bool(equal_but_for_rounding(one[key].astype(float), other[key].astype(float)).all())
        return np.array_equal(one[key], other[key])

    if side == "pred" and half is not None:
        are_copies = half.have_close_best(*(np.asarray(each.get("scores", ()), float) for each in (one, other)))
    else:
        are_copies = one.keys() == other.keys() and all(map(same, one))
    if not are_copies:
        raise InputError(
            f"The parts hold different boxes under the image id {quoted(image_id)}. "
            "Give every image its own id, and merge only parts of one run."
        )


def stem(file_name: str) -> str:
    """A file name without its folders, of either system, and its last extension."""
    name = file_name.replace("\\", "/").rpartition("/")[2]
    return name.rpartition(".")[0] or name
