"""Changes to an image. Each gives the views that the model is run on, and the way back from each view's pixels."""

from collections.abc import Callable
from itertools import product
from typing import NamedTuple, TypeAlias

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageOps, ImageStat

from hitmiss._core.arrays import Array

WELL_LIT = (0.3, 0.55)  # the range of mean brightness, as a share of white
NOISE = 0.001  # the power of an image's noise, against that of its content
TILE = 0.6  # of the image's sides
SMALL = 2 * TILE - 1  # a box up to this share of the sides lies whole in the tile whose quarter holds its centre
UNMOVED = np.eye(3)


class Scene(NamedTuple):
    """The boxes are x1 y1 x2 y2 in pixels. A classifier's one object is the whole image."""

    pixels: Image.Image
    objects: Array
    missed: Array

    @property
    def size(self) -> Array:
        return np.array(self.pixels.size, float)

    def shares(self, boxes: Array) -> Array:
        """For each box: the larger share that it takes of the image's width or height."""
        return ((boxes[:, 2:] - boxes[:, :2]) / self.size).max(axis=1)


class View(NamedTuple):
    pixels: Image.Image
    back: Array = UNMOVED  # the affine map from its coordinates to the scene's
    keeps: Callable[[Array], Array] | None = None  # which boxes count, once they are back in the scene
    swaps_sides: bool = False


Change: TypeAlias = Callable[[Scene], list[View]]


def affine(linear: Array, shift: Array | float = 0) -> Array:
    matrix = np.eye(3)
    matrix[:2, :2], matrix[:2, 2] = linear, shift
    return matrix


def moved_points(points: Array, matrix: Array) -> Array:
    return points @ matrix[:2, :2].T + matrix[:2, 2]


def moved_boxes(boxes: Array, matrix: Array) -> Array:
    """The bounds of the ellipse in each box. That is exact but for a tilt, where the corners would give too much."""
    centres = moved_points((boxes[:, :2] + boxes[:, 2:]) / 2, matrix)
    halves = np.sqrt(np.square((boxes[:, 2:] - boxes[:, :2]) / 2) @ np.square(matrix[:2, :2]).T)
    return np.hstack([centres - halves, centres + halves])


def warped(pixels: Image.Image, back: Array, size: Array, smooth: bool = True) -> Image.Image:
    """What lies outside the source gets its mean colour; or 0, without `smooth`, as a mask needs."""
    fill = tuple(map(round, ImageStat.Stat(pixels).mean)) if smooth else 0
    resampling = Image.Resampling.BICUBIC if smooth else Image.Resampling.NEAREST
    width, height = np.maximum(size.round(), 1).astype(int).tolist()
    return pixels.transform((width, height), Image.Transform.AFFINE, back[:2].ravel().tolist(), resampling, 1, fill)


def about_centre(scene: Scene, linear: Array, size: Array) -> View:
    back = affine(linear, scene.size / 2 - linear @ size.round() / 2)
    return View(warped(scene.pixels, back, size), back, swaps_sides=bool(np.linalg.det(linear) < 0))


def unchanged(scene: Scene) -> list[View]:
    return [View(scene.pixels)]


def shifted(scene: Scene) -> list[View]:
    """By about 1% of the sides, and an odd number of pixels, so that it is no multiple of the model's stride."""
    back = affine(np.eye(2), -(2 * (scene.size // 200) + 1))
    return [View(warped(scene.pixels, back, scene.size), back)]


def turned(scene: Scene, degrees: float) -> list[View]:
    """Clockwise, on a canvas that holds all of it."""
    cos, sin = np.round([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))], 15)
    linear = np.array([[cos, sin], [-sin, cos]])
    return [about_centre(scene, linear, np.abs(linear) @ scene.size)]


def mirrored(scene: Scene) -> list[View]:
    return [about_centre(scene, np.diag([-1.0, 1]), scene.size)]


def shrunk(scene: Scene, scale: float) -> list[View]:
    """In the middle of a canvas of the same size, so that the model cannot enlarge it again."""
    small = scene.pixels.resize(np.maximum(scale * scene.size, 1).round().astype(int).tolist())
    corner, steps = (scene.size - small.size) // 2, scene.size / small.size
    return [View(warped(small, affine(np.eye(2), -corner), scene.size), affine(np.diag(steps), -corner * steps))]


def centre_enlarged(scene: Scene) -> list[View]:
    return [about_centre(scene, TILE * np.eye(2), scene.size)]


def tiled(scene: Scene) -> list[View]:
    """Small boxes come from four enlarged tiles that overlap, and the others from the whole image."""

    def tile(quarter: Array) -> View:
        def keeps(boxes: Array) -> Array:
            is_here = ((boxes[:, :2] + boxes[:, 2:] >= scene.size) == quarter).all(axis=1)
            return is_here & (scene.shares(boxes) <= SMALL)

        back = affine(TILE * np.eye(2), quarter * (1 - TILE) * scene.size)
        return View(warped(scene.pixels, back, scene.size), back, keeps)

    whole = View(scene.pixels, keeps=lambda boxes: scene.shares(boxes) > SMALL)
    return [*(tile(np.array(quarter)) for quarter in product((0, 1), repeat=2)), whole]


def brightness_of(pixels: Image.Image) -> float:
    return ImageStat.Stat(pixels.convert("L")).mean[0] / 255


def stretched(scene: Scene) -> list[View]:
    return [View(ImageOps.autocontrast(scene.pixels, cutoff=0.5, preserve_tone=True))]


def relit(scene: Scene) -> list[View]:
    """Stretches the levels; and bends them where that is not enough, as with a lamp at night."""
    pixels = stretched(scene)[0].pixels
    brightness = np.clip(brightness_of(pixels), 0.01, 0.99)
    gamma = np.log(np.clip(brightness, *WELL_LIT)) / np.log(brightness)
    return [View(pixels.point(lambda level: round(255 * (level / 255) ** gamma)))]


def dimmed(scene: Scene, factor: float) -> list[View]:
    return [View(scene.pixels.point(lambda level: round(level * factor)))]


def colour_balanced(scene: Scene) -> list[View]:
    """So that the mean colour is grey."""
    means = np.maximum(ImageStat.Stat(scene.pixels).mean, 1)
    levels = np.outer(means.mean() / means, np.arange(256)).round().clip(0, 255)
    return [View(scene.pixels.point(levels.astype(int).ravel().tolist()))]


def blurred(scene: Scene, share: float) -> list[View]:
    """`share` is the Gaussian's sigma, against the longer side."""
    return [View(scene.pixels.filter(ImageFilter.GaussianBlur(share * max(scene.pixels.size))))]


def deblurred(scene: Scene, sigma: float) -> list[View]:
    """Wiener's filter, for a Gaussian blur of so many pixels. An unsharp mask brings back half as many misses."""
    from scipy import fft

    down, across = (np.exp(-((np.pi * sigma * np.arange(side) / side) ** 2) / 2) for side in scene.pixels.size[::-1])
    kept = np.outer(down, across)[..., None].astype(np.float32)  # of each frequency, by the blur
    spectrum = fft.dctn(np.asarray(scene.pixels, np.float32), axes=(0, 1)) * kept * (1 + NOISE) / (kept**2 + NOISE)
    return [View(Image.fromarray(fft.idctn(spectrum, axes=(0, 1)).round().clip(0, 255).astype(np.uint8)))]


def denoised(scene: Scene) -> list[View]:
    return [View(scene.pixels.filter(ImageFilter.MedianFilter(3)).filter(ImageFilter.GaussianBlur(0.7)))]


def partly_hidden(scene: Scene, share: float) -> list[View]:
    """Covers the lower part of each object in grey."""
    pixels = scene.pixels.copy()
    for x1, y1, x2, y2 in scene.objects.tolist():
        ImageDraw.Draw(pixels).rectangle((x1, y2 - share * (y2 - y1), x2, y2), "grey")
    return [View(pixels)]
