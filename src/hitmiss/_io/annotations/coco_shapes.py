"""The masks and the keypoints of COCO's records, once those are Python objects."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from hitmiss._core.arrays import Array, is_within
from hitmiss._core.boxes import bounds_of
from hitmiss._core.geometry import Fault
from hitmiss._core.messages import InputError
from hitmiss._io.annotations.annotations import LARGEST
from hitmiss._options import Options
from hitmiss._tasks.detection.geometry.masks import Masks, MaskStore, compressed

Locate = Callable[[int], str]  # from a row to its place, in words


def require_sound(fault: Fault | None, locate: Locate) -> None:
    if fault:
        share = f"in {fault.bad.sum():,} of {len(fault.bad):,} records"
        raise InputError(f"{locate(int(fault.bad.argmax()))}: {fault.cause} ({share}). {fault.remedy}")


def masks_of(segmentations: Sequence[Any], image_sizes: Array, locate: Locate) -> Masks:
    """Each is a list of polygons, or RLE of either kind. `image_sizes` has the height and the width for each row."""
    store = store_of(segmentations, locate, image_sizes)
    require_sound(store.fault(), locate)
    return Masks.of(store)


def store_of(segmentations: Sequence[Any], locate: Locate, image_sizes: Array | None = None) -> MaskStore:
    """Not yet checked. Until their images are known, polygons have a size of one pixel."""
    sizes = np.ones((len(segmentations), 2)) if image_sizes is None else np.nan_to_num(image_sizes).astype(float)
    masks: list[bytes | list[Array]] = []
    for row, segmentation in enumerate(segmentations):
        try:
            if isinstance(segmentation, Mapping):
                height, width = segmentation["size"]
                sizes[row] = height, width
                masks.append(text_of(segmentation["counts"]))
            else:
                masks.append([np.asarray(polygon, float).reshape(-1, 2) for polygon in segmentation])
        except (KeyError, TypeError, ValueError, OverflowError):
            raise InputError(
                f"{locate(row)}: the segmentation is neither a list of polygons, each with an x and a y for every "
                'point, nor RLE with a "size" and "counts". Fix or remove that record.'
            ) from None
    return MaskStore.of(np.nan_to_num(sizes), masks)


def text_of(counts: str | bytes | Sequence[int]) -> bytes:
    if isinstance(counts, str):
        return counts.encode()
    return counts if isinstance(counts, bytes) else compressed(np.fromiter(counts, np.int64).clip(-1, 2**32))


def keypoint_triples(lists: Sequence[Any], count: int, locate: Locate) -> Array:
    """For each record and point: x, y and the flag or score."""
    for row, numbers in enumerate(lists):
        if numbers is None or np.size(numbers) != 3 * count:
            raise InputError(
                f"{locate(row)}: there should be {count} keypoints, each as x, y and a flag. "
                f"Fix that record, or give a sigma for each point with {Options.sigmas}."
            )
    return np.array(lists, float).reshape(-1, count, 3)


def stand_in_boxes(numbers: Array) -> Array:
    """Around rows of points, or flat lists of them. They only show whether the points are fractions or pixels."""
    if numbers.ndim == 2:
        each = 2 if numbers.shape[1] % 3 else 3
        numbers = numbers[:, : numbers.shape[1] // each * each].reshape(len(numbers), -1, each)
    bounds = bounds_of(numbers[..., :2])
    bounds[~is_within(bounds, LARGEST)] = 0  # a bad point is refused later
    return bounds
