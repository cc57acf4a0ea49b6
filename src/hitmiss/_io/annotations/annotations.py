"""What every box reader yields: the file's own numbers and names, checked but not yet interpreted."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from msgspec import field

from hitmiss._core import _passes
from hitmiss._core.arrays import Array, is_within
from hitmiss._core.frozen import Frozen
from hitmiss._core.labels import Labels, encodable
from hitmiss._core.messages import InputError, suggest
from hitmiss._core.parallel import over_rows
from hitmiss._io.image_level import ImageLevel
from hitmiss._io.side_files import KeypointFacts
from hitmiss._options import Subject
from hitmiss._options.table import BOX_FORMATS
from hitmiss._tasks.detection.dataset import stem

if TYPE_CHECKING:
    from hitmiss._tasks.detection.geometry.masks import MaskStore

LARGEST = 1e100  # so that areas stay finite
LARGEST_FRACTION = 1.5  # boxes may reach a little past the image

Size = tuple[float, float]


def known_size(width: float | None, height: float | None) -> Size | None:
    """Labelling tools write 0 or 1 where they do not know."""
    return (width, height) if width and height and 1 < width < LARGEST and 1 < height < LARGEST else None


def converted(boxes: Array, source: str, target: str) -> Array:
    """From one order of a box's four numbers to another."""
    for box_format in (source, target):
        if box_format not in BOX_FORMATS:
            raise InputError(f"There is no box format {box_format!r}. {suggest(str(box_format), BOX_FORMATS)}")
    if source == target:
        return boxes
    boxes = boxes.astype(float)
    for axis in (0, 1):
        start, length = boxes[:, axis], boxes[:, axis + 2]
        if source == "xyxy":
            length -= start
        elif source == "cxcywh":
            start -= length / 2
        if target == "xyxy":
            length += start
        elif target == "cxcywh":
            start += length / 2
    return boxes


def has_negative_side(xywh: Array) -> bool:
    xywh = np.ascontiguousarray(xywh, float)
    return any(over_rows(lambda rows: _passes.has_negative_side(xywh[rows]), len(xywh)))


class Image(NamedTuple):
    id: str
    file_name: str = ""
    size: Size | None = None

    @property
    def name(self) -> str:
        return self.file_name or self.id


def images_named(file_names: Sequence[str]) -> list[Image]:
    """An image's id is its file's bare name; or its path, where several have that name."""
    names = list(map(encodable, file_names))
    stems = list(map(stem, names))
    uses = Counter(stems)
    return [Image(bare if uses[bare] == 1 else name, name) for name, bare in zip(names, stems, strict=True)]


class Traits(NamedTuple):
    """All that the code beyond a format's reader knows of it."""

    file_per_image: bool = False  # an image goes by the name of its label file, and may have none
    omits_empty_images: bool = False  # an image file that it does not mention has no objects
    has_image_ids: bool = False  # ids that need have nothing to do with the file names
    names_may_be_ids: bool = False  # one field holds either
    has_splits: bool = False
    is_yolo_data_set: bool = False  # it has names for YOLO's class numbers, and is never the predictions


class Annotations(Frozen):
    name: str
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
    score_column: str | None = None  # "first" or "last", where only its place says which number is the score
    mask_area: Array | None = None  # the pixels of the masks that the boxes were taken from; NaN for other boxes
    is_results: bool = False  # a bare list of predictions, which refers to the images of another file
    label_files: Mapping[str, Path] = field(default_factory=dict)  # by image id
    image_files: Path | None = None  # the folder that the images' file names start from, where the source names one
    keypoint_numbers: int | None = None  # in a YOLO row, where the source says
    ignore: Array | None = None  # LVIS's flag
    image_level: ImageLevel | None = None
    outlined: str | None = None  # "rotated" or "mask", where the file holds that shape and no upright boxes
    unannotated: Collection[str] = ()  # the ids of the images that nobody has labelled yet
    splits: Mapping[str, str] = field(default_factory=dict)  # by image id, where the file holds several
    record_names: Mapping[str, str] = field(default_factory=dict)  # file names, by the number of the image's record
    unread_classes: Collection[str] = ()  # of the objects whose shape could not be read
    may_be_radians: bool = False  # its angles were read as degrees, but none is above pi

    # A reader gives only the shape that is compared, on the scale of `numbers`.
    masks: "MaskStore | None" = None  # polygons have no size yet
    keypoints: Array | None = None  # by row: a flat list of numbers, or a row for each point
    corners: Array | None = None  # by row, by corner: x and y
    has_boxes: bool = True  # else `numbers` are the bounds of the shapes, and no box format applies to them
    sized_by_shape: Array | None = None  # by row: whether its box only stands in for the shape
    point_counts: Array | None = None  # COCO's num_keypoints; NaN where it is left out
    keypoint_facts: KeypointFacts | None = None

    format: str = ""
    traits: Traits = field(default_factory=Traits)

    def __len__(self) -> int:
        return len(self.numbers)

    def checked(self) -> "Annotations":
        self.require_finite(self.numbers, "box")
        if self.area is not None and (self.area < 0).any():
            raise self.refuse(self.area < 0, "the area is negative", "Fix it, or leave it out.")
        return self

    def require_finite(self, values: Array | None, what: str) -> None:
        if values is not None and (bad := ~is_within(values, LARGEST)).any():
            raise self.refuse(bad, f"the {what} is missing, NaN or not a finite number", "Fix or remove those records.")

    def refuse(self, bad: Array | np.bool, cause: str, remedy: str) -> InputError:
        return InputError(
            f"{self.locate(int(bad.argmax()))}: {cause} (in {bad.sum():,} of {bad.size:,} boxes). {remedy}"
        )

    def xywh(self, box_format: str | None, option: Subject) -> Array:
        box_format = box_format if box_format and self.has_boxes else self.box_format
        boxes = np.ascontiguousarray(converted(self.numbers, box_format, "xywh"))  # a data frame gives them by column
        if has_negative_side(boxes):
            bad = (boxes[:, 2:] < 0).any(axis=1)
            cause = f"{self.numbers[bad.argmax()].tolist()}, read as {box_format}, has a negative width or height"
            raise self.refuse(bad, cause, f"Fix the box, or name the order of its numbers with {option}.")
        return boxes
