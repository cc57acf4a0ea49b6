"""The usual batch of a training loop: arrays of sound boxes and class numbers, and nothing else to interpret.

It is checked and copied a column at a time. Any other batch goes to the general reader, which also writes the messages.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate, compress, pairwise
from typing import Any, Self

import numpy as np

from hitmiss._core.arrays import Array, all_within
from hitmiss._core.boxes import Boxes
from hitmiss._core.frozen import Frozen
from hitmiss._io.annotations.annotations import LARGEST, converted, has_negative_side
from hitmiss._io.annotations.memory import KEYS
from hitmiss._io.columns import as_array
from hitmiss._io.libraries.facts import FACTS


class PlainBoxes(Frozen):
    """One side of a batch. Iterating over it gives back a dict for each image."""

    columns: Mapping[str, Array]
    xywh: Array
    counts: Sequence[int]  # by image
    ids: Sequence[str] | None

    @classmethod
    def of(cls, entries: Sequence[Mapping[str, Any]], ids: Sequence[str] | None, box_format: str) -> Self | None:
        keys = entries[0].keys() if entries else {FACTS}
        if FACTS in keys or any(entry.keys() != keys for entry in entries):
            return None
        try:
            counts = [len(entry["boxes"]) for entry in entries]
            columns = {key: joined([entry[key] for entry in entries], counts) for key in KEYS if key in keys}
        except (KeyError, TypeError, ValueError):
            return None
        if not all(is_sound(key, column) for key, column in columns.items()):
            return None
        xywh = converted(columns["boxes"].astype(float, copy=False), box_format, "xywh")
        return None if has_negative_side(xywh) else cls(columns, xywh, counts, ids)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        for place, (start, stop) in enumerate(pairwise(accumulate(self.counts, initial=0))):
            entry = {key: column[start:stop] for key, column in self.columns.items()}
            yield entry | {"image_id": self.ids[place]} if self.ids else entry

    def boxes(self) -> Boxes:
        """Their images are places in the batch, and their labels the class numbers themselves."""
        image, label = np.arange(len(self.counts), dtype=np.int32).repeat(self.counts), self.columns["labels"]
        score, crowd = self.columns.get("scores"), self.columns.get("iscrowd")
        return Boxes(
            image,
            label.astype(np.int32),
            np.ascontiguousarray(self.xywh),
            score=None if score is None else score.astype(float, copy=False),
            crowd=None if crowd is None else crowd.astype(bool),
        )


def joined(parts: list[Any], counts: list[int]) -> Array:
    """The arrays of images without boxes are left out, since they may be of any type."""
    if set(map(type, parts)) != {np.ndarray}:
        parts = [as_array(part, "") for part in parts]
    if list(map(len, parts)) != counts:
        raise ValueError("an array has another length than its boxes")
    return np.concatenate(list(compress(parts, counts)))


def is_sound(key: str, column: Array) -> bool:
    if column.shape[1:] != ((4,) if key == "boxes" else ()) or column.dtype.kind not in "iufb":
        return False
    if key == "labels":
        return column.dtype.kind != "f" and all_within(column, 2**31)
    if key == "area":
        return bool(column.min() >= 0)
    return column.dtype.kind != "f" or all_within(column, LARGEST)
