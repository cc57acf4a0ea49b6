"""Image files: finding them, their sizes, and their pixels."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from hitmiss._core import limits
from hitmiss._core.messages import InputError
from hitmiss._io.files import PathLike, files_under

if TYPE_CHECKING:
    from PIL.Image import Image

# Those that Ultralytics trains on, and a few more that Pillow reads. A file that cannot be opened is still an image.
SUFFIXES = (
    *(".avif", ".bmp", ".dng", ".heic", ".heif", ".jp2", ".jpeg", ".jpg", ".mpo", ".png", ".tif", ".tiff", ".webp"),
    *(".gif", ".jfif", ".pgm", ".ppm"),
)
ORIENTATION = 0x0112
QUARTER_TURNS = (5, 6, 7, 8)


class UnreadableImage(Exception):
    pass


def list_image_files(folder: PathLike) -> list[str]:
    """Paths within the folder and its subfolders."""
    if not os.path.isdir(folder):
        raise InputError(f"{os.fspath(folder)} is not a folder. Name the folder that holds the images.")
    return list(filter(is_image_file, files_under(folder)))


def is_image_file(name: str) -> bool:
    return name.lower().endswith(SUFFIXES)


@contextmanager
def opened(path: PathLike) -> Iterator["Image"]:
    from PIL import Image

    warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)  # the limit below is ours
    try:
        with Image.open(path) as image:
            if image.width * image.height > limits.IMAGE_PIXELS:
                raise UnreadableImage
            yield image
    # Ultralytics patches Image.open to import a HEIF plugin for any file that Pillow cannot identify.
    except (OSError, ValueError, SyntaxError, EOFError, ModuleNotFoundError, Image.DecompressionBombError) as error:
        raise UnreadableImage from error


def upright_size(image: "Image") -> tuple[int, int]:
    if image.format == "TIFF":  # Pillow has turned its size already
        return image.size
    if image.format == "PNG" and "exif" not in image.info:  # it would be decoded whole in search of EXIF
        return image.size
    is_turned = image.getexif().get(ORIENTATION) in QUARTER_TURNS
    return (image.height, image.width) if is_turned else image.size


def size_of(path: PathLike) -> tuple[int, int] | None:
    """From the header alone."""
    try:
        with opened(path) as image:
            return upright_size(image)
    except UnreadableImage:
        return None


def decode(path: PathLike, longest: int, mode: str = "RGB") -> tuple["Image", tuple[int, int]]:
    """Upright pixels, shrunk to fit `longest`; and the full size."""
    import numpy as np
    from PIL import Image, ImageOps

    with opened(path) as image:
        size = upright_size(image)
        image.draft(mode, (longest, longest))
        ImageOps.exif_transpose(image, in_place=True)
        pixels = image
        if pixels.mode.startswith(("I", "F")):  # converting would clip everything above 255
            deep = np.asarray(pixels, np.float32)
            pixels = Image.fromarray((deep * (255 / max(deep.max(), 1))).clip(0).astype(np.uint8))
        if pixels.mode != mode:
            pixels = pixels.convert("RGB").convert(mode)
        pixels.thumbnail((longest, longest))
        return pixels, size
