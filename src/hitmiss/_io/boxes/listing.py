"""What every box reader yields: the file's own numbers and names, checked but not yet interpreted."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from hitmiss._core.arrays import Array
from hitmiss._core.labels import Labels, class_name
from hitmiss._core.problems import InputError, suggest

BOX_FORMATS = ("xyxy", "xywh", "cxcywh")
LARGEST = 1e100


@dataclass(frozen=True)
class Image:
    id: str
    file_name: str = ""
    size: tuple[float, float] | None = None


@dataclass(frozen=True)
class Listing:
    name: str
    format: str
    image: Labels  # the id of each box's image
    label: Labels
    numbers: Array  # four for each box
    box_format: str
    locate: Callable[[int], str]
    score: Array | None = None
    area: Array | None = None
    crowd: Array | None = None
    difficult: Array | None = None
    relative: bool = False
    images: Sequence[Image] | None = None  # None where the file knows an image only by its boxes
    categories: Mapping[str, str] = field(default_factory=dict)  # names, by class number

    def __len__(self) -> int:
        return len(self.numbers)

    def __post_init__(self) -> None:
        for what, values in (("box", self.numbers), ("score", self.score)):
            if values is not None and values.size and not (values.min() > -LARGEST and values.max() < LARGEST):
                bad = ~(np.abs(values) < LARGEST).reshape(len(values), -1).all(axis=1)
                raise self.refuse(
                    bad, f"the {what} is missing, NaN or not a finite number", "Mend or remove those records."
                )
        if self.area is not None and (self.area < 0).any():
            raise self.refuse(self.area < 0, "the area is negative", "Mend it, or leave it out.")

    @property
    def per_image(self) -> bool:
        return self.format in ("yolo", "voc", "text")

    def refuse(self, bad: Array, cause: str, remedy: str) -> InputError:
        return InputError(
            f"{self.locate(int(bad.argmax()))}: {cause} (in {bad.sum():,} of {len(bad):,} boxes). {remedy}"
        )

    def xywh(self, box_format: str | None, option: str) -> Array:
        box_format, boxes = box_format or self.box_format, self.numbers
        if box_format not in BOX_FORMATS:
            raise InputError(f"There is no box format {box_format!r}. {suggest(str(box_format), BOX_FORMATS)}")
        if box_format != "xywh":
            boxes = boxes.copy()
            for axis in (0, 1):
                if box_format == "xyxy":
                    boxes[:, axis + 2] -= boxes[:, axis]
                else:
                    boxes[:, axis] -= boxes[:, axis + 2] / 2
        if len(boxes) and min(boxes[:, 2].min(), boxes[:, 3].min()) < 0:
            bad = (boxes[:, 2:] < 0).any(axis=1)
            cause = f"{self.numbers[bad.argmax()].tolist()}, read as {box_format}, has a negative width or height"
            raise self.refuse(bad, cause, f"Mend the box, or name the order of its numbers with {option}.")
        return boxes


@dataclass
class Rows:
    """Collects boxes one at a time, for the formats that have a file for each image."""

    images: list[Image] = field(default_factory=list)
    places: list[tuple[str, str]] = field(default_factory=list)
    owners: list[str] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)
    numbers: list[float] = field(default_factory=list)
    scores: list[float] = field(default_factory=list)
    difficult: list[bool] = field(default_factory=list)

    def add(
        self, place: tuple[str, str], label: str, box: Iterable[float], score: float | None, difficult: bool = False
    ) -> None:
        if self.places and (score is None) == bool(self.scores):
            raise InputError(
                f"{', '.join(place)}: only some of the boxes have a score. Give one to all of them or to none."
            )
        self.places.append(place)
        self.owners.append(self.images[-1].id)
        self.labels.append(label)
        self.numbers += box
        self.scores += [] if score is None else [score]
        self.difficult.append(difficult)

    def listing(self, name: str, format: str, box_format: str, **more: Any) -> Listing:
        return Listing(
            name,
            format,
            Labels.of(self.owners),
            Labels.of(self.labels).renamed(class_name),
            np.array(self.numbers, float).reshape(-1, 4),
            box_format,
            lambda row: ", ".join(self.places[row]),
            score=np.array(self.scores) if self.scores else None,
            difficult=np.array(self.difficult) if any(self.difficult) else None,
            images=self.images,
            **more,
        )
