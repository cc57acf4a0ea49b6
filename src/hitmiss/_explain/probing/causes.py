"""The possible causes of a miss, each with the change that undoes it and its cure. A probe is one entry in `PROBES`."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from PIL import ImageStat

from hitmiss._explain.conditions import MEASURED_SIDE, NEAR_BORDER, lighting_of
from hitmiss._models import changes
from hitmiss._models.changes import Change, Scene, View

TILT = 30  # degrees


class Sign(NamedTuple):
    """A measure that rises with the cause. Below `least` there is nothing to undo, and no run is spent."""

    measure: Callable[[Scene], float]
    least: float
    words: str  # as in "3% of the training images are as dark"


class Probe(NamedTuple):
    name: str
    undo: Change
    done: str  # as in "when the image is brightened"
    cure: str
    cost: str  # of the cure; and the other cure, where there is one
    sign: Sign | None = None
    action: str = "augment"
    slicings: tuple[str, ...] = ()  # that guess at the same cause

    def views(self, scene: Scene) -> list[View]:
        return self.undo(scene) if self.sign is None or self.sign.measure(scene) >= self.sign.least else []


def darkness(scene: Scene) -> float:
    return 1 - changes.brightness_of(scene.pixels)


def flatness(scene: Scene) -> float:
    """The share of the grey levels that the image leaves unused. Darkness has a probe of its own."""
    low, high = np.searchsorted(np.cumsum(scene.pixels.convert("L").histogram()) / scene.size.prod(), (0.01, 0.99))
    return 1 - (high - low) / 255 if darkness(scene) < DARK.least else 0


def colour_cast(scene: Scene) -> float:
    means = np.add(ImageStat.Stat(scene.pixels).mean, 10)
    return float(means.max() / means.min())


def blur(scene: Scene) -> float:
    return lighting_of(scene.pixels)[2]


def sharpened(scene: Scene) -> list[View]:
    """In a photograph, a Gaussian blur makes the squared slopes 4/3 sigma² times the squared bends."""
    return changes.deblurred(scene, np.sqrt(0.75 * np.exp(blur(scene))) * scene.size.max() / MEASURED_SIDE)


def nearness_to_edge(scene: Scene) -> float:
    gaps = np.hstack([scene.missed[:, :2], scene.size - scene.missed[:, 2:]]) / np.tile(scene.size, 2)
    return -float(gaps.min(initial=1))


def zoomed_in(scene: Scene) -> list[View]:
    """Tiles would cut up a classifier's one object."""
    is_whole = (scene.shares(scene.objects) == 1).all()
    return changes.centre_enlarged(scene) if is_whole else changes.tiled(scene)


def smallness(scene: Scene) -> float:
    shares = scene.shares(scene.missed)
    return 0 if (scene.shares(scene.objects) == 1).all() else -float(shares.min(initial=1))


DARK = Sign(darkness, 0.7, "are as dark")
BRIGHT = Sign(lambda scene: 1 - darkness(scene), 0.7, "are as bright")
FLAT = Sign(flatness, 0.45, "are as washed out")
CAST = Sign(colour_cast, 1.3, "have as strong a cast")
BLURRED = Sign(blur, 0, "are as blurred")
NOISY = Sign(lambda scene: -blur(scene), 0, "are as grainy")
TINY = Sign(smallness, -changes.SMALL, "hold an object as small")
HUGE = Sign(lambda scene: float(scene.shares(scene.missed).max(initial=0)), 0.6, "hold an object as large")
AT_EDGE = Sign(nearness_to_edge, -2 * NEAR_BORDER, "hold an object at the edge")

OR_BEFORE = "The cure is in training; or, with no training, do the same to such images before the model sees them."
OR_TWICE = "The cure is in training; or, with no training, run the model on such a copy too, at twice the time."
SIDEWAYS = "Add training images of objects that lie on their side, or train with rotation (Ultralytics: degrees=90)."
TILTED = f"Add training images of tilted objects, or train with rotation (Ultralytics: degrees={TILT + 15})."

# fmt: off
PROBES = (
    Probe("brighten", changes.relit, "brightened",
        "Add dark images to training, or train with random brightness (Ultralytics: hsv_v=0.9).", OR_BEFORE, DARK,
        slicings=("brightness",)),
    Probe("darken", changes.relit, "darkened",
        "Add overexposed images to training, or train with random brightness (Ultralytics: hsv_v=0.9).", OR_BEFORE,
        BRIGHT, slicings=("brightness",)),
    Probe("stretch_contrast", changes.stretched, "given more contrast",
        "Add hazy, washed-out images of low contrast to training, or train with random contrast.", OR_BEFORE, FLAT,
        slicings=("contrast",)),
    Probe("balance_colours", changes.colour_balanced, "rid of its colour cast",
        "Add images with such a colour cast to training, or train with random hue (Ultralytics: hsv_h=0.1).", OR_BEFORE,
        CAST),
    Probe("turn_right", partial(changes.turned, degrees=90), "turned a quarter to the right", SIDEWAYS, OR_TWICE),
    Probe("turn_left", partial(changes.turned, degrees=-90), "turned a quarter to the left", SIDEWAYS, OR_TWICE),
    Probe("turn_over", partial(changes.turned, degrees=180), "turned upside down",
        "Add upside-down objects to training, or train with vertical flips or rotation (Ultralytics: flipud=0.5).",
        OR_TWICE),
    Probe("tilt_right", partial(changes.turned, degrees=TILT), f"tilted {TILT}° to the right", TILTED, OR_TWICE),
    Probe("tilt_left", partial(changes.turned, degrees=-TILT), f"tilted {TILT}° to the left", TILTED, OR_TWICE),
    Probe("mirror", changes.mirrored, "mirrored",
        "Train with mirrored images, so that objects face both ways (Ultralytics: fliplr=0.5).", OR_TWICE),
    Probe("sharpen", sharpened, "sharpened",
        "Add blurred images to training, or train with random blur.", OR_BEFORE, BLURRED, slicings=("blur",)),
    Probe("denoise", changes.denoised, "denoised",
        "Add noisy images to training, or train with random noise.", OR_BEFORE, NOISY),
    Probe("zoom_in", zoomed_in, f"enlarged {1 / changes.TILE:.1f} times",
        f"The objects are too small: make the model's input {1 / changes.TILE:.1f} times as wide, or run it on tiles.",
        "The cure is at inference, where it takes about 3 times as long, or 5 with tiles.", TINY, "change_input",
        ("object_size",)),
    Probe("zoom_out", partial(changes.shrunk, scale=0.5), "shrunk to half its size",
        "Add close-ups to training, or train with random scale (Ultralytics: scale=0.9): the objects are too large.",
        OR_TWICE, HUGE),
    Probe("pad", partial(changes.shrunk, scale=0.85), "given a margin",
        "Add objects that the image's edge cuts off to training, or train with shifts (Ultralytics: translate=0.3).",
        OR_BEFORE, AT_EDGE, slicings=("border",)),
)
# fmt: on
