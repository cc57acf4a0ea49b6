"""One pass over the images, for both their lighting and the crops that are compared."""

from collections.abc import Container
from typing import TYPE_CHECKING

import numpy as np
from msgspec import field

from hitmiss._core.arrays import Array, rows_by_key, spread
from hitmiss._core.frozen import Frozen
from hitmiss._core.messages import Note, counted, some
from hitmiss._explain.conditions import lighting_columns, lighting_of
from hitmiss._similarity.image_store import DecodedImage, ImageStore, crop_of

if TYPE_CHECKING:
    from PIL.Image import Image

MOST_IMAGES = 20_000


class ImageAnalysis(Frozen):
    lighting: dict[str, Array] = field(default_factory=dict)  # by item; NaN where it was not measured
    crops: dict[int, "Image"] = field(default_factory=dict)  # by row of the boxes, where the image could be read
    notes: list[Note] = field(default_factory=list)


def unseen(store: ImageStore, tried: list[int], seen: Container[int]) -> list[Note]:
    lacking = [store.names[item] or str(item) for item in np.flatnonzero(store.places < 0)]
    broken = [store.files[store.places[item]] for item in tried if item not in seen]
    notes = []
    if lacking:
        message = f"{store.folder} has no file for {counted(len(lacking), 'image')} ({some(lacking)})."
        remedy = "" if any(store.names) else " Images are found by the items' ids: give those."
        notes.append(Note("missing_pictures", message + remedy))
    if broken:
        message = f"{counted(len(broken), 'image')} in {store.folder} could not be read ({some(broken)})"
        notes.append(Note("unreadable_pictures", f"{message}. They count in every metric but lighting and appearance."))
    return notes


def lighting_in(store: ImageStore, most: int, things: str = "training images") -> ImageAnalysis:
    present = np.flatnonzero(store.places >= 0)
    items = present[spread(len(present), most)].tolist()
    seen = store.look(items, lambda _, image: lighting_of(image.pixels))
    notes = unseen(store, items, seen) + sampled("Lighting was measured", most, len(present), things)
    return ImageAnalysis(lighting_columns(seen, len(store.places)), notes=notes)


def sampled(doing: str, most: int, count: int, things: str) -> list[Note]:
    return [Note("sampled", f"{doing} on a sample: {most:,} of the {count:,} {things}.")] if count > most else []


def analyse_images(store: ImageStore, owners: Array, corners: Array, *, with_lighting: bool) -> ImageAnalysis:
    """Cuts a crop for each item in `owners`, around the box in the same row of `corners`."""
    present = np.flatnonzero(store.places >= 0) if with_lighting else np.empty(0, int)
    # Which images are measured must not depend on their errors, or the slices would be biased.
    measured = set(present[spread(len(present), MOST_IMAGES)].tolist())
    hosts, host_of = np.unique(owners, return_inverse=True)
    places = dict(zip(hosts.tolist(), rows_by_key(host_of, len(hosts)), strict=True))

    def see(item: int, image: DecodedImage) -> tuple[tuple[float, float, float] | None, dict[int, "Image"]]:
        crops = {int(place): crop_of(image, corners[place]) for place in places.get(item, ())}
        return lighting_of(image.pixels) if item in measured else None, crops

    items = sorted(measured.union(places))
    seen = store.look(items, see)
    lighting = lighting_columns({item: light for item, (light, _) in seen.items() if light}, len(store.places))
    crops = {place: crop for _, cut in seen.values() for place, crop in cut.items()}
    notes = unseen(store, items, seen) + sampled("Lighting was measured", MOST_IMAGES, len(present), "images")
    return ImageAnalysis(lighting, crops, notes)


def whole_images(store: ImageStore, items: Array) -> dict[int, "Image"]:
    """By place among the items, where the image can be read."""
    return analyse_images(store, items, np.full((len(items), 4), np.nan), with_lighting=False).crops
