"""Ultralytics' `Results`."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from hitmiss._core.arrays import Array
from hitmiss._core.frozen import Frozen
from hitmiss._core.messages import InputError
from hitmiss._io.columns import as_array
from hitmiss._io.image_files import is_image_file
from hitmiss._io.libraries.facts import FACTS, Entry, Facts, has_attributes

# What Ultralytics calls an image that came from memory. It counts from 0 again in every batch.
PLACEHOLDER = re.compile(r"image\d+\.jpg")


def is_results(given: Any) -> bool:
    return has_attributes(given, "orig_shape", "boxes", "names", "path")


def is_list_of_results(given: Any) -> bool:
    """A model returns a list even for one image."""
    return isinstance(given, list) and bool(given) and is_results(given[0])


def entry_of_list(results: list[Any], place: str) -> Entry:
    if len(results) > 1:
        raise InputError(f"{place} holds the results of {len(results):,} images. Join the batches into one list.")
    return entry_of(results[0], place)


def entry_of(results: Any, place: str) -> Entry:
    rotated = getattr(results, "obb", None)
    found = results.boxes if rotated is None else rotated
    if found is None:
        raise InputError(f"{place} holds no boxes. For a classifier, give each result's `probs.data` as the scores.")
    height, width = map(int, results.orig_shape)
    entry: Entry = {
        "boxes": as_array(found.xyxy, place),
        "labels": as_array(found.cls, place).astype(int),
        "scores": as_array(found.conf, place),
        FACTS: Facts("xyxy", results.names, file_name_of(results), (width, height)),
    }
    if not len(entry["labels"]):  # its shapes may be None, whatever the model's task
        return entry | {"masks": [], "keypoints": [], "corners": []}
    if rotated is not None:
        entry["corners"] = rotated.xyxyxyxy
    if getattr(results, "keypoints", None) is not None:
        entry["keypoints"] = results.keypoints.data
    if getattr(results, "masks", None) is not None:
        entry["masks"] = MasksOnImage(results.masks.data, width, height)
    return entry


def file_name_of(results: Any) -> str:
    """Empty unless the path names this image alone: the frames of a video share theirs."""
    path = str(results.path)
    return path if is_image_file(path) and not PLACEHOLDER.fullmatch(path) else ""


class MasksOnImage(Frozen):
    """Masks come at the size of the model's input, in which the image is scaled and centred (letterboxed).

    Each is moved back onto the image only when it is read, since hundreds at full size would fill the memory.
    """

    masks: Any
    width: int
    height: int

    def __len__(self) -> int:
        return len(self.masks)

    def __iter__(self) -> Iterator[Array]:
        return (self.on_image(as_array(mask, "A mask")) for mask in self.masks)

    def on_image(self, mask: Array) -> Array:
        from PIL import Image

        if mask.shape == (self.height, self.width):
            return mask
        scale = min(mask.shape[0] / self.height, mask.shape[1] / self.width)
        rows, columns = max(round(self.height * scale), 1), max(round(self.width * scale), 1)
        top, left = (mask.shape[0] - rows) // 2, (mask.shape[1] - columns) // 2
        inner = Image.fromarray(mask[top : top + rows, left : left + columns].astype(np.float32))
        # Unlike `resize`, this does not blur as it shrinks, and nor does Ultralytics.
        stretched = inner.transform(
            (self.width, self.height), Image.Transform.EXTENT, (0, 0, columns, rows), Image.Resampling.BILINEAR
        )
        return np.asarray(stretched)
