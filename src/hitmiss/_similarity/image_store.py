"""The images behind the items, and pieces cut from them."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from hitmiss._core.abilities import BoxTask, ItemTask
from hitmiss._core.arrays import Array
from hitmiss._core.frozen import Frozen
from hitmiss._core.items import Items
from hitmiss._core.parallel import in_parallel
from hitmiss._core.run import Run
from hitmiss._io.files import PathLike
from hitmiss._io.image_files import UnreadableImage, decode, list_image_files
from hitmiss._io.image_names import NameIndex
from hitmiss._options import Options

if TYPE_CHECKING:
    from PIL.Image import Image

Seen = TypeVar("Seen")

LONGEST = 1600  # pixels; the same for every image, so that measures of sharpness compare
MARGIN = 0.15  # on each side of a box that is embedded, so that the object's outline is in the crop
NARROWEST = 1 / 2  # such a crop's short side against its long one; a model makes it square
CROP_SIDE = 224  # pixels at most


class DecodedImage(Frozen):
    pixels: "Image"
    scale: Array  # from the boxes' coordinates to pixels, for x1 y1 x2 y2

    @property
    def whole(self) -> Array:
        return np.array([0, 0, *self.pixels.size], float)

    def in_pixels(self, corners: Array) -> Array:
        """At least a pixel wide, and within the image. A box of NaN is all of it."""
        if np.isnan(corners).any():
            return self.whole
        box, size = corners * self.scale, self.whole[2:]
        low = np.clip(box[:2], 0, size - 1)
        return np.r_[low, np.clip(box[2:], low + 1, size)]

    def around(self, box: Array, context: float, least: float = 1) -> Array:
        """A window on a box of pixels: square and centred, as far as the image allows."""
        size = self.whole[2:]
        sides = np.minimum(max(context * (box[2:] - box[:2]).max(), least), size)
        low = np.clip((box[:2] + box[2:] - sides) / 2, 0, size - sides)
        return np.r_[low, np.minimum(low + sides, size)]

    def cut(self, window: Array, longest: int) -> "Image":
        sides = window[2:] - window[:2]
        width, height = np.maximum(np.round(longest * sides / sides.max()), 1).astype(int).tolist()
        return self.pixels.resize((width, height), box=tuple(window.tolist()))


def crop_of(image: DecodedImage, corners: Array) -> "Image":
    """What is embedded of a box. It is never enlarged, so its size shows how much detail it holds."""
    box = image.in_pixels(corners)
    centre, sides = (box[:2] + box[2:]) / 2, (1 + 2 * MARGIN) * (box[2:] - box[:2])
    sides = np.maximum(sides, NARROWEST * sides.max())
    window = np.r_[np.floor(centre - sides / 2), np.ceil(centre + sides / 2)].clip(0, np.tile(image.pixels.size, 2))
    crop = image.pixels.crop(tuple(window.astype(int).tolist()))
    crop.thumbnail((CROP_SIDE, CROP_SIDE))
    return crop


class ImageStore:
    """A folder of images, joined to items by file name or id."""

    def __init__(
        self, folder: PathLike, items: Items, file_names: Sequence[str] | None = None, sizes: Array | None = None
    ):
        self.folder, self.files = Path(folder), list_image_files(folder)
        self.sizes, file_names = sizes, file_names or [""] * items.count
        # A place in a list is no name: item 9 need not be 9.jpg.
        ids = [""] * items.count if items.ids is None else items.names(np.arange(items.count))
        self.names = [file_name or name for file_name, name in zip(file_names, ids, strict=True)]
        index = NameIndex(self.files)
        self.places = np.array([index.find(name, strict=False) if name else -1 for name in self.names], int)

    def paths(self, items: Array | None = None) -> list[Path | None]:
        """The file of each of these items, or of all. None where an item has none."""
        places = self.places if items is None else self.places[items]
        return [self.folder / self.files[place] if place >= 0 else None for place in places.tolist()]

    @classmethod
    def of(cls, run: Run, folder: PathLike) -> "ImageStore":
        task, box_task = ItemTask.require(run.task, Options.images), BoxTask.of(run.task)
        return cls(folder, task.items, task.file_names, box_task.sizes if box_task else None)

    def open(self, item: int, longest: int = LONGEST) -> DecodedImage | None:
        if self.places[item] < 0:
            return None
        try:
            pixels, full_size = decode(self.folder / self.files[self.places[item]], longest)
        except UnreadableImage:
            return None
        declared = self.sizes is not None and (self.sizes[item] > 0).all()
        size = self.sizes[item] if self.sizes is not None and declared else full_size
        return DecodedImage(pixels, np.tile(np.divide(pixels.size, size), 2))

    def look(self, items: Sequence[int], see: Callable[[int, DecodedImage], Seen]) -> dict[int, Seen]:
        """What `see` makes of each image that can be read. Only one image for each thread is in memory."""

        def visit(item: int) -> list[tuple[int, Seen]]:
            image = self.open(item)
            return [] if image is None else [(item, see(item, image))]

        return dict(pair for pairs in in_parallel(visit, items, doing="Looking at images") for pair in pairs)
