"""What is kept of the label maps: each image's confusion matrix of pixel values, and a few small previews."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from msgspec.structs import replace

from hitmiss._core.abilities import Preview
from hitmiss._core.arrays import Array, inverse, total_by_key
from hitmiss._core.data import ItemData
from hitmiss._core.fingerprints import combined, of_numbers
from hitmiss._core.frozen import Frozen
from hitmiss._core.items import Items
from hitmiss._core.labels import ClassFilter
from hitmiss._core.messages import InputError, Note, joined_notes, quoted
from hitmiss._tasks.segmentation import _pixels
from hitmiss._tasks.segmentation.legend import Legend

BYTE_VALUES = np.arange(256)
KERNEL_TYPES = tuple(map(np.dtype, (np.int16, np.uint16, np.int32, np.int64)))
WORST_IMAGES = 12


class Cells(NamedTuple):
    """The cells of a confusion matrix of pixel values that are not zero."""

    truth: Array
    pred: Array
    pixels: Array


def numbered(label_map: Array) -> tuple[Array, Array]:
    """A code for each pixel, which is a single byte if that can be; and the value of each code."""
    values = label_map.ravel()
    if values.dtype == np.uint8:
        return values, BYTE_VALUES
    values = np.require(values, values.dtype if values.dtype in KERNEL_TYPES else np.int64, "A")
    codes, distinct = np.empty(len(values), np.uint8), np.zeros(256, np.int64)
    if _pixels.narrow(values, codes):
        return codes, BYTE_VALUES
    if _pixels.number(values, codes, distinct):
        return codes, distinct
    distinct, places = np.unique(values, return_inverse=True)
    return places, distinct.astype(np.int64)


def count_cells(truth: Array, pred: Array) -> Cells:
    """The maps hold whole numbers, and have one shape."""
    (true_codes, true_values), (pred_codes, pred_values) = numbered(truth), numbered(pred)
    if true_codes.dtype == pred_codes.dtype == np.uint8:
        cells, keys = np.zeros(256 * 256, np.int64), np.empty(256 * 256, np.int64)
        keys = keys[: _pixels.count_pairs(true_codes, pred_codes, cells, keys)]
        pixels = cells[keys]
    else:
        keys, pixels = np.unique(true_codes.astype(np.int64) * len(pred_values) + pred_codes, return_counts=True)
    rows, columns = np.divmod(keys, len(pred_values))
    return Cells(true_values[rows], pred_values[columns], pixels)


class KeptPreview(NamedTuple):
    wrong: int  # the image's wrong pixels, for which it was kept
    values: Preview


def of_worst(previews: Mapping[int, KeptPreview]) -> dict[int, KeptPreview]:
    """The previews of the worst images. Among equally bad ones, the first is kept."""
    worst = sorted(previews, key=lambda image: (-previews[image].wrong, image))[:WORST_IMAGES]
    return {image: previews[image] for image in worst}


class LabelMaps(Frozen, ItemData):
    """The values are as they were read, so that the classes can be renamed, merged or left out later."""

    images: Items
    image: Array  # of each cell
    cells: Cells
    legend: Legend
    previews: Mapping[int, KeptPreview]  # by image
    notes: tuple[Note, ...] = ()

    @property
    def items(self) -> Items:
        return self.images

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        firsts = np.cumsum([0, *(part.images.count for part in parts[:-1])]).tolist()
        placed = list(zip(parts, firsts, strict=True))
        return cls(
            Items.joined([part.images for part in parts]),
            np.concatenate([part.image + first for part, first in placed]),
            Cells(*map(np.concatenate, zip(*(part.cells for part in parts), strict=True))),
            Legend.shared([part.legend for part in parts]),
            of_worst({first + image: kept for part, first in placed for image, kept in part.previews.items()}),
            joined_notes([part.notes for part in parts]),
        )

    def __getitem__(self, rows: Array) -> Self:
        places = inverse(rows, self.images.count)
        kept = np.flatnonzero(places[self.image] >= 0)
        return replace(
            self,
            images=self.images[rows],
            image=places[self.image[kept]],
            cells=Cells(*(column[kept] for column in self.cells)),
            previews={int(places[image]): each for image, each in self.previews.items() if places[image] >= 0},
        )

    def with_items(self, items: Items) -> Self:
        return replace(self, images=items)

    def with_notes(self, notes: Sequence[Note]) -> Self:
        return replace(self, notes=(*self.notes, *notes))

    def filtered(self, wanted: ClassFilter) -> Self:
        return replace(self, legend=self.legend.filtered(wanted))

    @cached_property
    def values(self) -> tuple[set[int], set[int]]:
        """Those of the truth, and those of the predictions."""
        return set(np.unique(self.cells.truth).tolist()), set(np.unique(self.cells.pred).tolist())

    def require_same(self, rows: Array, others: Array) -> None:
        hashes = combined(*map(of_numbers, self.cells)) >> np.uint64(32)  # short enough for exact sums
        by_image = total_by_key(self.image, self.images.count, hashes)
        differing = rows[by_image[rows] != by_image[others]]
        if len(differing):
            raise InputError(
                f"The image {quoted(self.images.names(differing)[0])} occurs twice, with different label maps. "
                "Give each image its own name."
            )
