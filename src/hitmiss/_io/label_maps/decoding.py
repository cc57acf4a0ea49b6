"""One label map, from a file, an array or a tensor, as a two-dimensional array of whole numbers."""

import os
from tokenize import TokenError
from typing import TYPE_CHECKING, Any

import numpy as np

from hitmiss._core import limits
from hitmiss._core.arrays import Array
from hitmiss._core.messages import InputError
from hitmiss._io.columns import as_array
from hitmiss._io.files import PathLike, is_path, read_bytes
from hitmiss._io.label_maps.plain_png import plain_png
from hitmiss._io.pictures import UnreadablePicture, opened
from hitmiss._tasks.segmentation.legend import FIRST_COLOUR, Legend, value_text

if TYPE_CHECKING:
    from PIL.Image import Image

LOSSY = ("JPEG", "MPO", "jpeg", "tiff_jpeg")  # Pillow's names for formats, and for TIFF's compressions
# Pillow stretches greys of fewer than 8 bits so that the highest is 255. By its raw mode: the factor.
STRETCHED = {"L;2": 85, "L;4": 17}
LARGEST_VALUE = 2**31


def label_map_of(source: Any, name: str, legend: Legend) -> Array:
    """`name` is the source in a message."""
    if is_path(source):
        values = read_npy(source) if os.fspath(source).lower().endswith(".npy") else read_picture(source, legend)
    elif hasattr(source, "getbands"):
        values = pixels_of(source, name, legend)
    else:
        values = as_array(source, name)
    if values.ndim == 3 and 1 in (values.shape[0], values.shape[2]):  # a single channel
        values = values[0] if values.shape[0] == 1 else values[..., 0]
    if values.ndim != 2:
        raise InputError(
            f"{name} has the shape {values.shape}, but a label map has one class for each pixel: (height, width). "
            "For scores or one-hot channels, take the argmax; for colours, give each pixel its class number."
        )
    if not values.size:
        raise InputError(f"{name} has no pixels. Leave that image out.")
    return whole_numbers(values, name)


def whole_numbers(values: Array, name: str) -> Array:
    if values.dtype == bool:
        return values.astype(np.uint8)
    if values.dtype.kind in "iu":
        return values
    if values.dtype.kind != "f":
        raise InputError(f"{name} holds values of type {values.dtype}. Give each pixel the number of its class.")
    is_whole = (np.trunc(values) == values) & (np.abs(values) < np.float64(LARGEST_VALUE))
    if not is_whole.all():
        row, column = np.argwhere(~is_whole)[0]
        raise InputError(
            f"{name} holds {values[row, column]:.4g} in row {row}, column {column}, which is no class number. "
            "Apply a threshold to probabilities, and resize label maps by the nearest neighbour."
        )
    return values.astype(np.int32)


def read_npy(path: PathLike) -> Array:
    """Mapped, so that a stack of maps is not in memory all at once."""
    try:
        return np.asarray(np.lib.format.open_memmap(path, "r"))
    except OSError as error:
        raise InputError(f"Cannot read {os.fspath(path)}: {error.strerror}. Check the path.") from None
    except (ValueError, SyntaxError, EOFError, OverflowError, TokenError):
        raise InputError(f"{os.fspath(path)} is cut off, or no array of numbers. Write it with numpy.save.") from None


def read_picture(path: PathLike, legend: Legend) -> Array:
    name = os.fspath(path)
    try:
        if name.lower().endswith(".png") and (values := plain_png(read_bytes(path))) is not None:
            return values
        with opened(path) as picture:
            return pixels_of(picture, name, legend)
    except UnreadablePicture as error:
        if isinstance(error.__cause__, InputError):
            raise error.__cause__ from None
        raise InputError(
            f"{name} is missing, damaged, no picture, or above the limit of {limits.PICTURE_PIXELS:,} pixels. "
            "Give a PNG, TIFF or .npy file."
        ) from None


def pixels_of(picture: "Image", name: str, legend: Legend) -> Array:
    """Of a palette picture, the indices."""
    if picture.format in LOSSY or picture.info.get("compression") in LOSSY:
        raise InputError(
            f"{name} is compressed as JPEG, which changes the values near every edge, so they are no classes. "
            "Export the masks again, as PNG."
        )
    if getattr(picture, "is_animated", False):
        raise InputError(f"{name} holds several pages. Give each label map a file of its own.")
    stretch = STRETCHED.get(raw_mode(picture))
    values = np.asarray(picture)
    if values.ndim == 2:
        return values // stretch if stretch else values
    if picture.mode in ("LA", "PA", "RGBA"):
        values, alpha = values[..., :-1], values[..., -1]
        if alpha.min() != alpha.max():
            raise InputError(f"{name} is partly transparent. Save the classes as grey values or palette indices.")
    if legend.has_colours and picture.mode in ("RGB", "RGBA"):
        return FIRST_COLOUR + values @ np.array([2**16, 2**8, 1])
    if (values != values[..., :1]).any():
        raise InputError(
            f"{name} is a colour picture with no colour table, so its classes are unknown. Save it with a palette "
            'or in grey; or give --names a class for each colour, as in the JSON {"#804080": "road"}.'
        )
    return values[..., 0]


def raw_mode(picture: "Image") -> str:
    """How the file packs its pixels. It is known only until they are decoded."""
    tiles = getattr(picture, "tile", None)
    arguments = tiles[0].args if tiles else ""
    return str(arguments[0] if isinstance(arguments, tuple) else arguments)


def require_known_colours(values: Array, name: str, legend: Legend) -> None:
    for value in values[values >= FIRST_COLOUR].tolist():
        if value not in legend.names and value not in legend.ignore:
            raise InputError(
                f"{name} holds the colour {value_text(value)}, which --names lacks. Name it there; or, if it is a "
                "blend along an edge, export the masks without smoothing."
            )
