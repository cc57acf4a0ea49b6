"""A dict that holds torchvision's `BoundingBoxes`, which state their format. Its other `tv_tensors` are plain."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from hitmiss._core.arrays import Array
from hitmiss._core.messages import InputError
from hitmiss._io.columns import as_array
from hitmiss._io.libraries.facts import FACTS, Entry, Facts, without_objects

ROTATED_WIDTHS = {"xyxyxyxy": 8, "xywhr": 5, "cxcywhr": 5}
UNIT_SQUARE = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])


def format_of(boxes: Any) -> str | None:
    stated = getattr(boxes, "format", None)
    stated = getattr(stated, "name", stated)  # a member of an enumeration
    return stated.lower() if isinstance(stated, str) else None


def has_bounding_boxes(given: Any) -> bool:
    return isinstance(given, Mapping) and format_of(given.get("boxes")) is not None


def is_empty_target(given: Any) -> bool:
    """The wrapper of `CocoDetection` gives an image with no objects only its id."""
    return isinstance(given, Mapping) and given.keys() == {"image_id"}


def with_empty_entries(targets: Sequence[Any]) -> list[Any]:
    """The wrapper gives that id even where `target_keys` leaves it out of the other targets."""
    have_ids = all("image_id" in target for target in targets if isinstance(target, Mapping))
    return [without_objects() | (dict(x) if have_ids else {}) if is_empty_target(x) else x for x in targets]


def entry_of(target: Mapping[str, Any], place: str) -> Entry:
    box_format, boxes = format_of(target["boxes"]), as_array(target["boxes"], f'"boxes" of {place}')
    if box_format not in ROTATED_WIDTHS:
        return {**target, "boxes": boxes, FACTS: Facts(box_format)}
    if boxes.shape[1:] != (ROTATED_WIDTHS[box_format],):
        raise InputError(f'{place}: "boxes" has the format {box_format.upper()}, but the shape {boxes.shape}.')
    return {**target, "boxes": None, "corners": corners_of(boxes.astype(float), box_format), FACTS: Facts(box_format)}


def corners_of(boxes: Array, box_format: str) -> Array:
    """The angle is in degrees, anticlockwise on the screen, about the point that the first two numbers give."""
    if box_format == "xyxyxyxy":
        return boxes.reshape(-1, 4, 2)
    square = UNIT_SQUARE - 0.5 if box_format == "cxcywhr" else UNIT_SQUARE
    x, y, width, height, degrees = boxes.T[..., None]
    along, across = width * square[:, 0], height * square[:, 1]
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return np.stack([x + along * cos + across * sin, y - along * sin + across * cos], axis=-1)
