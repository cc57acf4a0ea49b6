"""Small grey squares that stand for images, and the fingerprints by which they are searched."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from hitmiss._core.arrays import Array
from hitmiss._core.parallel import in_parallel
from hitmiss._io.files import PathLike
from hitmiss._io.image_files import UnreadableImage, decode
from hitmiss._similarity.neighbours import unit_length

SIDE = 48
DECODED_SIDE = 128  # enough to find a margin's edge to within a thumbnail's pixel
PLAIN = 12  # grey levels by which compression makes a margin vary
EDGE = 3  # pixels over which compression smears the end of a margin
FREQUENCIES = 8  # along each axis of a fingerprint
ORIENTATIONS = 8  # four quarter turns, each also mirrored


def read_thumbnails(paths: Sequence[PathLike | None], doing: str) -> Array:
    """An image that is absent or unreadable has a blank thumbnail, which is a copy of nothing."""
    thumbnails = np.zeros((len(paths), SIDE, SIDE), np.uint8)

    def read(place: int) -> None:
        if (path := paths[place]) is None:
            return
        try:
            grey, _ = decode(path, DECODED_SIDE, "L")
        except UnreadableImage:
            return
        thumbnails[place] = np.asarray(grey.crop(within_margins(np.asarray(grey))).resize((SIDE, SIDE)))

    in_parallel(read, range(len(paths)), doing=doing)
    return thumbnails


def is_blank(thumbnails: Array) -> Array:
    return np.ptp(thumbnails, axis=(1, 2)) <= 2


def within_margins(grey: Array) -> tuple[int, int, int, int]:
    """Left, top, right and bottom of the image inside any letterboxing, padding or frame."""
    varied_rows, varied_columns = (np.flatnonzero(np.ptp(grey, axis=axis) > PLAIN) for axis in (1, 0))
    height, width = grey.shape
    if min(len(varied_rows), len(varied_columns)) < SIDE // 4:
        return 0, 0, width, height
    across = grey[:, varied_columns[0] : varied_columns[-1] + 1].astype(int)
    down = grey[varied_rows[0] : varied_rows[-1] + 1].T.astype(int)
    return (
        margin(down, varied_columns[0]),
        margin(across, varied_rows[0]),
        width - margin(down[::-1], width - 1 - varied_columns[-1]),
        height - margin(across[::-1], height - 1 - varied_rows[-1]),
    )


def margin(rows: Array, plain: int) -> int:
    """How many rows to cut from the start, where the first `plain` of them are of one shade.

    A margin ends in a straight edge. The plain background of an object does not, and is part of the image.
    """
    if plain == 0:
        return 0
    differs = np.abs(rows[plain : plain + EDGE] - rows[plain - 1]) > PLAIN
    straight = np.flatnonzero(differs.mean(axis=1) > 0.6)
    return int(plain + straight[0] + 1) if len(straight) else 0  # the edge itself is blended with the margin


def oriented(thumbnails: Array, orientation: int) -> Array:
    turned = np.rot90(thumbnails, orientation // 2, axes=(-2, -1))
    return turned[..., ::-1] if orientation % 2 else turned


@cache
def cosine_basis(start: float, length: float) -> Array:
    """The lowest frequencies of the discrete cosine transform, over a part of a thumbnail's side."""
    edges = np.clip((np.arange(SIDE + 1) / SIDE - start) / length, 0, 1)
    frequency = np.arange(FREQUENCIES)[:, None]
    integral = edges * np.sinc(frequency * edges)
    return np.diff(integral).astype(np.float32)


def fingerprints(thumbnails: Array, window: Sequence[float]) -> Array:
    """Unit vectors for the coarse layout of a square window: left, top and side, as fractions.

    Each frequency is weighted by its height, since the lowest would otherwise make all skies and floors alike.
    """
    left, top, side = window
    spectra = np.empty((len(thumbnails), FREQUENCIES, FREQUENCIES), np.float32)
    for start in range(0, len(thumbnails), 4096):  # as floats, all the thumbnails would take four times the memory
        block = slice(start, start + 4096)
        spectra[block] = cosine_basis(top, side) @ thumbnails[block].astype(np.float32) @ cosine_basis(left, side).T
    spectra *= np.sqrt(np.hypot(*np.indices((FREQUENCIES, FREQUENCIES))))
    return unit_length(spectra.reshape(len(thumbnails), FREQUENCIES**2))
