"""Items as the page shows them side by side: a small image with its boxes, or a text."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from hitmiss._core.arrays import Array, rows_by_key
from hitmiss._report.page.embedded_images import embedded
from hitmiss._results.results import Results
from hitmiss._similarity.image_store import DecodedImage, ImageStore

if TYPE_CHECKING:
    from PIL.Image import Image

LONGEST_TEXT = 600  # characters
SIDE = 256  # pixels
CONTEXT = 2.5  # a window's side, in lengths of the box that it shows


class Thumbnail(NamedTuple):
    source: str
    size: tuple[int, int]
    boxes: list[list[float]]  # left, top, width and height, in the thumbnail's pixels


class Shown(NamedTuple):
    name: str
    text: str | None
    thumbnail: Thumbnail | None


def shown(names: list[str], texts: list[str] | None, image_files: dict[int, Thumbnail]) -> list[Shown]:
    return [
        Shown(name, None if texts is None else shortened(texts[place]), image_files.get(place))
        for place, name in enumerate(names)
    ]


def shortened(text: str) -> str:
    return " ".join(text.split()) if len(text) <= LONGEST_TEXT else " ".join(text[:LONGEST_TEXT].split()) + "…"


def thumbnails(store: ImageStore | None, items: Array, corners: Array, zoom: Array) -> dict[int, Thumbnail]:
    """The thumbnails by place, where the image can be read."""
    if store is None:
        return {}
    distinct, owners = np.unique(items, return_inverse=True)
    places = dict(zip(distinct.tolist(), rows_by_key(owners, len(distinct)), strict=True))

    def see(item: int, image: DecodedImage) -> dict[int, Thumbnail]:
        return {place: thumbnail(image, corners[place], zoom[place]) for place in places[item].tolist()}

    return {place: each for found in store.look(list(places), see).values() for place, each in found.items()}


def thumbnail(image: DecodedImage, corners: Array, zoom: bool) -> Thumbnail:
    box = image.in_pixels(corners)
    window = image.around(box, CONTEXT) if zoom else image.whole
    boxes = np.empty((0, 4)) if np.isnan(corners).any() else box[None]
    return marked(image, window, boxes)


def marked(image: DecodedImage, window: Array, boxes: Array) -> Thumbnail:
    """The window and the boxes are x1 y1 x2 y2, in pixels."""
    pixels = image.cut(window, SIDE)
    source = embedded(DecodedImage(pixels, np.ones(4)), SIDE)["source"]
    drawn = np.c_[boxes[:, :2] - window[:2], boxes[:, 2:] - boxes[:, :2]] * SIDE / (window[2:] - window[:2]).max()
    return Thumbnail(source, pixels.size, drawn.round(1).tolist())


def probe_pairs(results: Results) -> dict[str, list[list[Shown]]]:
    """For each flagged probe: some of the images that it cured, before and after."""

    def side(name: str, pixels: "Image", boxes: Array) -> Shown:
        image = DecodedImage(pixels, np.ones(4))
        return Shown(name, None, marked(image, image.whole, boxes))

    probing = results.explanation and results.explanation.probing
    return {
        result.probe.name: [[side(name, *before), side(name, *after)] for name, before, after in result.pairs]
        for result in (probing.proven if probing else ())
    }
