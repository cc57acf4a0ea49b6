"""One label map, from a file, an array or a tensor, as an array of whole numbers."""

import math
import os
import zlib
from tokenize import TokenError
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from hitmiss._core import limits
from hitmiss._core.arrays import Array
from hitmiss._core.messages import InputError
from hitmiss._io.columns import as_array
from hitmiss._io.files import PathLike, is_path, read_bytes
from hitmiss._io.image_files import UnreadableImage, opened
from hitmiss._io.label_maps.plain_png import plain_png
from hitmiss._options import Options
from hitmiss._tasks.segmentation.legend import FIRST_COLOUR, WHITE

if TYPE_CHECKING:
    from PIL.Image import Image

NIFTI_SUFFIXES = (".nii", ".nii.gz")
LOSSY = ("JPEG", "MPO", "jpeg", "tiff_jpeg")  # Pillow's names for formats, and for TIFF's compressions
JPEG_NOISE, NOISY_WIDTH = 16, 5  # JPEG moves a value further than this only in patches of fewer pixels across
# Pillow stretches greys of fewer than 8 bits so that the highest is 255. By its raw mode: the factor.
STRETCHED = {"L;2": 85, "L;4": 17, "L;2I": 85, "L;4I": 17}
BITS_PER_SAMPLE, PHOTOMETRIC, WHITE_IS_ZERO = 258, 262, 0  # TIFF's tags, and a value of the last
LARGEST_VALUE = 2**31
LARGEST_VOLUME = 2**30  # voxels


class Placement(NamedTuple):
    """Where a volume lies in space."""

    stored_axes: tuple[str, ...]  # the direction of each axis in the file, such as "L", "P", "S"
    affine: Array  # of the values as they are read


class LabelMap(NamedTuple):
    values: Array  # height and width; or a volume, slice by slice
    palette: bytes = b""  # where the values are indices: the red, green and blue of each
    placement: Placement | None = None


def label_map_of(source: Any, name: str, as_colours: bool = False) -> LabelMap:
    """`name` is the source in a message. With `as_colours`, the value of a pixel in RGB stands for its colour."""
    path, palette = os.fspath(source).lower() if is_path(source) else "", b""
    if path.endswith(NIFTI_SUFFIXES):
        values, placement = read_nifti(source)
        return LabelMap(whole_numbers(values, name), placement=placement)
    if path.endswith(".npy"):
        values = read_npy(source)
    elif path:
        values, palette, _ = read_image(source, as_colours)
    elif hasattr(source, "getbands"):
        values, palette, _ = pixels_of(source, name, as_colours)
    else:
        values = as_array(source, name)
    if values.ndim == 3 and 1 in (values.shape[0], values.shape[2]):  # a single channel
        values = values[0] if values.shape[0] == 1 else values[..., 0]
    if values.ndim != 2:
        raise InputError(
            f"{name} has the shape {values.shape}, but a label map has one class for each pixel: (height, width). "
            "For scores or one-hot channels, take the argmax; for colours, give each pixel its class number."
        )
    return LabelMap(whole_numbers(values, name), palette)


def are_on_other_grids(one: Placement | None, other: Placement | None) -> bool:
    """Whether the two were turned differently, though their headers do not put them in one place."""
    if one is None or other is None or one.stored_axes == other.stored_axes:
        return False
    return not np.allclose(one.affine, other.affine, rtol=1e-3, atol=1e-2)


def whole_numbers(values: Array, name: str) -> Array:
    if not values.size:
        raise InputError(f"{name} has no pixels. Leave that image out.")
    if values.dtype == bool:
        return values.astype(np.uint8)
    if values.dtype.kind in "iu":
        return values
    if values.dtype.kind != "f":
        raise InputError(f"{name} holds values of type {values.dtype}. Give each pixel the number of its class.")
    is_whole = (np.trunc(values) == values) & (np.abs(values) < np.float64(LARGEST_VALUE))
    if not is_whole.all():
        place = np.unravel_index(is_whole.argmin(), values.shape)
        raise InputError(
            f"{name} holds {values[place]:.4g} in row {place[-2]}, column {place[-1]}, which is no class number. "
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


def read_nifti(path: PathLike) -> tuple[Array, Placement]:
    """In one orientation, since two tools may store the same voxels with their axes in other orders or directions."""
    try:
        import nibabel
    except ImportError:
        raise InputError(f"{os.fspath(path)} is a NIfTI volume. To read it, install the extra `volumes`.") from None
    from nibabel.filebasedimages import ImageFileError
    from nibabel.orientations import OrientationError
    from nibabel.spatialimages import HeaderDataError

    try:
        volume = nibabel.squeeze_image(nibabel.load(path))
        if volume.ndim > 3 or math.prod(volume.shape) > LARGEST_VOLUME:
            raise InputError(
                f"{os.fspath(path)} has the shape {volume.shape}, but a label volume has three axes and at most "
                f"{LARGEST_VOLUME:,} voxels. For a channel for each class, take the argmax."
            )
        turned = nibabel.as_closest_canonical(volume) if volume.ndim == 3 else volume
        stored_axes = nibabel.aff2axcodes(volume.affine) if volume.ndim == 3 else ()
        return np.asarray(turned.dataobj).T, Placement(stored_axes, turned.affine)
    except (OSError, EOFError, zlib.error, ImageFileError, HeaderDataError, OrientationError):
        raise InputError(f"{os.fspath(path)} is missing, damaged, or no NIfTI volume. Write it again.") from None


def read_image(path: PathLike, as_colours: bool) -> LabelMap:
    name = os.fspath(path)
    try:
        if name.lower().endswith(".png") and (plain := plain_png(read_bytes(path))) is not None:
            return LabelMap(*plain)
        with opened(path) as image:
            return pixels_of(image, name, as_colours)
    except UnreadableImage as error:
        if isinstance(error.__cause__, InputError):
            raise error.__cause__ from None
        if name.lower().endswith((".tif", ".tiff")) and is_tiff_of_64_bits(path):
            return LabelMap(read_wide_tiff(name))
        raise InputError(
            f"{name} is missing, damaged, no image, or above the limit of {limits.IMAGE_PIXELS:,} pixels. "
            "Give a PNG, TIFF or .npy file."
        ) from None


def is_tiff_of_64_bits(path: PathLike) -> bool:
    """As tifffile saves an argmax. Pillow reads the tags of such a file, but not its pixels."""
    from PIL.TiffImagePlugin import ImageFileDirectory_v2

    try:
        with open(path, "rb") as file:
            start = file.read(16)
            tags = ImageFileDirectory_v2(start if b"+" in start[2:4] else start[:8])  # BigTIFF's header is longer
            file.seek(tags.next)
            tags.load(file)
        return tags.get(BITS_PER_SAMPLE) == (64,)
    except (OSError, ValueError, SyntaxError, IndexError):
        return False


def read_wide_tiff(path: str) -> Array:
    try:
        import tifffile
    except ImportError:
        raise InputError(
            f"{path} is a TIFF of 64-bit numbers. To read it, install the extra `volumes`; or save it with fewer bits."
        ) from None
    try:
        with tifffile.TiffFile(path) as file:
            if file.series[0].size > limits.IMAGE_PIXELS:
                raise InputError(f"{path} is above the limit of {limits.IMAGE_PIXELS:,} pixels. Cut it into tiles.")
            return file.asarray()
    except InputError:
        raise
    except (OSError, ValueError, LookupError, zlib.error) as error:
        raise InputError(f"Cannot read {path}: {error}. Save it again, without compression.") from None


def pixels_of(image: "Image", name: str, as_colours: bool) -> LabelMap:
    """The values that the file stores, which are not always those that Pillow shows."""
    if getattr(image, "is_animated", False):
        raise InputError(f"{name} holds several pages. Give each label map a file of its own.")
    packing, values = raw_mode(image), np.asarray(image)
    if image.format in LOSSY or image.info.get("compression") in LOSSY:
        return LabelMap(without_jpeg_noise(np.asarray(image.convert("RGB")), name))
    palette = bytes(image.getpalette() or ()) if image.mode in ("P", "PA") else b""
    if values.ndim == 2:
        if image.mode in ("1", "L") and getattr(image, "tag_v2", {}).get(PHOTOMETRIC) == WHITE_IS_ZERO:
            values = ~values
        return LabelMap(values // STRETCHED[packing] if packing in STRETCHED else values, palette)
    if ";16" in packing and not as_colours:
        values = values.astype(np.uint16) << 8 | low_bytes(image, packing, name)
    if image.mode in ("LA", "PA", "RGBA"):
        values, alpha = values[..., :-1], values[..., -1]
        if alpha.min() != alpha.max():
            raise InputError(f"{name} is partly transparent. Save the classes as grey values or palette indices.")
    if as_colours and image.mode in ("RGB", "RGBA"):
        return LabelMap(colour_values(values))
    if (values != values[..., :1]).any():
        raise InputError(
            f"{name} is a colour image with no colour table, so its classes are unknown. Save it with a palette or in "
            f"grey; or give {Options.names} a class for each colour, "
            'as a CSV of name,r,g,b or the JSON {"#804080": "road"}.'
        )
    return LabelMap(values[..., 0], palette)


def colour_values(rgb: Array) -> Array:
    return FIRST_COLOUR + rgb @ np.array([2**16, 2**8, 1])


def raw_mode(image: "Image") -> str:
    """How the file packs its pixels. It is known only until they are decoded."""
    tiles = getattr(image, "tile", None)
    arguments = tiles[0].args if tiles else ""
    return str(arguments[0] if isinstance(arguments, tuple) else arguments)


def low_bytes(image: "Image", packing: str, name: str) -> Array:
    """The low bytes of 16-bit channels. Pillow keeps the high ones, unless it is told that the order is reversed."""
    if image.format != "PNG" or packing not in ("RGB;16B", "RGBA;16B") or not (path := getattr(image, "filename", "")):
        raise InputError(f"{name} has several channels of 16 bits. Save the classes in one channel.")
    with opened(path) as again:
        again.tile = [tile._replace(args=packing.replace("16B", "16L")) for tile in again.tile]  # type: ignore[attr-defined]
        return np.asarray(again)


def without_jpeg_noise(rgb: Array, name: str) -> Array:
    """A mask in black and white is cut at half. Any other classes are lost in the noise along their edges."""
    from scipy.ndimage import minimum_filter

    is_between = (rgb.max(axis=2) > JPEG_NOISE) & (rgb.min(axis=2) < WHITE - JPEG_NOISE)
    is_white = rgb[..., 1] > WHITE // 2
    if minimum_filter(is_between, NOISY_WIDTH).any() or (rgb.any() and not is_white.any()):
        raise InputError(
            f"{name} is compressed as JPEG, which changes the values near every edge, and it is not black and white. "
            "Export the masks again, as PNG."
        )
    return is_white * np.uint8(WHITE)
