"""The masks, keypoints and corners in the dict of one image: arrays, tensors or lists."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from hitmiss._core import limits
from hitmiss._core.arrays import Array
from hitmiss._core.messages import InputError
from hitmiss._io import columns
from hitmiss._io.annotations.coco_shapes import Locate, require_sound, stand_in_boxes, store_of
from hitmiss._tasks.detection.geometry.masks import MaskStore, compressed_bitmap

SOFT_FROM = 0.5  # a pixel of a soft mask is on above this, as in torchvision


class ShapeReader(NamedTuple):
    compact: Callable[[Any, str], Any]  # a copy of one image's shapes, with a row for each instance
    join: Callable[[Sequence[Any], Locate], tuple[Any, Array]]  # those copies end to end, and their bounds as xywh


def compact_masks(values: Any, place: str) -> list[dict[str, Any]]:
    """As RLE, so that a loop can keep them."""
    if hasattr(values, "__array__") and not isinstance(values, Iterable):
        values = columns.as_array(values, f'"masks" of {place}')
    is_scalar = getattr(values, "ndim", None) == 0
    if isinstance(values, Mapping | str | bytes | memoryview) or is_scalar or not hasattr(values, "__len__"):
        raise InputError(f'{place}: "masks" must be an array of masks, or a list of masks or of RLE.')
    return [encoded(mask, place) for mask in values]


def encoded(mask: Any, place: str) -> dict[str, Any]:
    if isinstance(mask, Mapping):
        store = store_of([mask], lambda _: place)
        return {"size": store.sizes[0].tolist(), "counts": store.text.tobytes()}
    pixels = columns.as_array(mask, f'"masks" of {place}')
    if pixels.ndim == 3 and len(pixels) == 1:  # torchvision's predictions have one channel
        pixels = pixels[0]
    if pixels.ndim != 2 or pixels.dtype.kind not in "biuf" or not 0 < pixels.size <= limits.IMAGE_PIXELS:
        raise InputError(
            f'{place}: each of the "masks" must be RLE, or an array of the height and the width of its image, '
            f"of at most {limits.IMAGE_PIXELS:,} pixels; but one has the shape {pixels.shape}."
        )
    if is_polygon(pixels):
        raise InputError(
            f'{place}: one of the "masks" has the shape {pixels.shape}, like the corners of a polygon. '
            "Give each mask's pixels, or RLE; polygons are read from COCO's records and from files."
        )
    return {"size": list(pixels.shape), "counts": compressed_bitmap(bitmap_of(pixels, place))}


def is_polygon(array: Array) -> bool:
    """Corners in fractions would pass for a soft mask that is two pixels wide."""
    return len(array) >= 3 and array.shape[1] == 2 and not np.isin(array, (0, 1, 255)).all()


def bitmap_of(pixels: Array, place: str) -> Array:
    if pixels.dtype == bool:
        return pixels
    low, high = pixels.min(), pixels.max()
    if low >= 0 and high <= 1:
        return pixels > SOFT_FROM
    if low >= 0 and high == 255 and not pixels[pixels < 255].any():
        return pixels > 0
    raise InputError(
        f"{place}: a mask holds values from {low:g} to {high:g}. Give flags, or probabilities from 0 to 1; "
        "for logits, give `masks > 0`."
    )


def joined_masks(parts: Sequence[Any], locate: Locate) -> tuple[MaskStore, Array]:
    store = store_of([mask for part in parts for mask in part], locate)
    require_sound(store.fault(), locate)
    return store, store.extents


def compact_keypoints(values: Any, place: str) -> Array:
    array = numbers_of(values, "keypoints", place)
    if has_no_rows(array) or (array.size and (array.ndim == 2 or array.shape[2:] in ((2,), (3,)))):
        return array
    layout = "for each instance and point, x, y and perhaps a flag"
    raise InputError(f'{place}: "keypoints" has the shape {array.shape}, but must hold, {layout}.')


def compact_corners(values: Any, place: str) -> Array:
    array = numbers_of(values, "corners", place)
    if has_no_rows(array) or array.shape[1:] in ((8,), (4, 2)):
        return array.reshape(-1, 4, 2)
    layout = "for each instance, four corners of x and y"
    raise InputError(f'{place}: "corners" has the shape {array.shape}, but must hold, {layout}.')


def numbers_of(values: Any, key: str, place: str) -> Array:
    try:
        return np.array(columns.as_array(values, f'"{key}" of {place}'), float)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f'{place}: "{key}" must hold numbers.') from None


def has_no_rows(array: Array) -> bool:
    return array.shape[:1] == (0,)


def joined_points(parts: Sequence[Array], locate: Locate) -> tuple[Array, Array]:
    row = 0
    for part in parts:
        if part.shape[1:] != parts[0].shape[1:]:
            raise InputError(f"{locate(row)}: the keypoints differ in number from those before. Give all the same.")
        row += len(part)
    numbers = np.concatenate(parts)
    return numbers, stand_in_boxes(numbers)


SHAPE_READERS = {
    "mask": ShapeReader(compact_masks, joined_masks),
    "keypoints": ShapeReader(compact_keypoints, joined_points),
    "rotated": ShapeReader(compact_corners, joined_points),
}
