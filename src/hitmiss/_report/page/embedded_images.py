"""The items' images: as many inside the page as its size allows, and links to the rest."""

import base64
import io
import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypedDict
from urllib.parse import quote

import numpy as np

from hitmiss._io.files import PathLike
from hitmiss._similarity.image_store import LONGEST, DecodedImage, ImageStore

SHORTEST = 640  # pixels; below this, fewer images are better than smaller ones
BYTES_A_PIXEL = 0.08  # of a typical photograph, as it is encoded here
QUALITY, EFFORT = 60, 0  # more effort saves a tenth of the bytes, and takes half as long again
BATCH = 16
ENTRY_BYTES = 80  # of the JSON around an image


class Embedded(TypedDict):
    source: str  # a data URL
    size: list[float]  # in the units of the boxes


@dataclass
class EmbeddedImages:
    embedded: dict[int, Embedded] = field(default_factory=dict)  # by item
    unreadable: list[int] = field(default_factory=list)  # the missing ones too

    @property
    def bytes_each(self) -> float:
        return float(np.mean([len(each["source"]) + ENTRY_BYTES for each in self.embedded.values()] or [0]))


def embedded(image: DecodedImage, longest: int) -> Embedded:
    """Encoded anew, so that no metadata, such as where it was taken, goes with it."""
    pixels, encoded = image.pixels.copy(), io.BytesIO()
    pixels.info.clear()
    pixels.thumbnail((longest, longest))
    pixels.save(encoded, "WEBP", quality=QUALITY, method=EFFORT)
    size = np.divide(image.pixels.size, image.scale[:2]).round(3).tolist()
    return {"source": f"data:image/webp;base64,{base64.b64encode(encoded.getvalue()).decode()}", "size": size}


def embed_images(store: ImageStore, items: Sequence[int], most_bytes: int, needed: int) -> EmbeddedImages:
    """In the order given, until the bytes are spent. Large images shrink so that about `needed` of them fit."""
    longest = int(np.clip(math.sqrt(max(most_bytes, 0) / max(needed, 1) / BYTES_A_PIXEL), SHORTEST, LONGEST))
    image_files = EmbeddedImages(unreadable=[item for item in items if store.places[item] < 0])
    present, bytes_left = [item for item in items if store.places[item] >= 0], most_bytes
    for start in range(0, len(present), BATCH):
        batch = present[start : start + BATCH]
        seen = store.look(batch, lambda _, image: embedded(image, longest))
        image_files.unreadable += [item for item in batch if item not in seen]
        for item, each in seen.items():
            bytes_left -= len(each["source"]) + ENTRY_BYTES
            if bytes_left < 0:
                return image_files
            image_files.embedded[item] = each
    return image_files


def image_links(store: ImageStore, items: Sequence[int], page: PathLike) -> list[str | None]:
    """Relative to the page, so that the two can be moved together."""
    try:
        folder = quote(os.fsencode(Path(os.path.relpath(store.folder, Path(page).parent)).as_posix()))
    except ValueError:  # on another drive
        folder = store.folder.absolute().as_uri()
    places = store.places[list(items)].tolist()
    return [f"{folder}/{quote(os.fsencode(store.files[place]))}" if place >= 0 else None for place in places]
