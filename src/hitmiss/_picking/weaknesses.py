"""Finds the pool's images that show a condition in which the model is proven weak, such as darkness or an angle.

Likeness to an error goes by what an image holds, so it would pass over a dark or turned image of another scene.
"""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

import numpy as np

from hitmiss._core.abilities import ItemTask
from hitmiss._core.arrays import Array, spread
from hitmiss._core.messages import FALSE_POSITIVES
from hitmiss._core.run import Run
from hitmiss._explain.conditions import LIGHTING, errors_in
from hitmiss._explain.data_analysis import analyse_data
from hitmiss._explain.image_analysis import MOST_IMAGES, lighting_in, whole_images
from hitmiss._explain.weighted_errors import WeightedErrors
from hitmiss._picking.pool import Weakness
from hitmiss._similarity.embedders import Embedder
from hitmiss._similarity.image_store import ImageStore

if TYPE_CHECKING:
    from PIL.Image import Image

PAIRS = {True: 24, False: 200}  # test images that are turned, by whether the embedder is a slow one
HARMLESS = ("contrast", "high")  # no fault of an image, so only a mark of where it came from
RIDGE = 0.3


def weaknesses_in(
    run: Run, tested: ImageStore, lighting: Array, turned_first: Callable[[], Array], level: float, seed: int
) -> Iterator[Weakness]:
    """`lighting` has a row for each item of the pool. `turned_first` gives those that seem to be turned."""
    mistakes = WeightedErrors(run, None)
    measured = lighting_in(tested, MOST_IMAGES, "images").lighting
    for found in analyse_data(mistakes, [], tested, measured, None, level).slices.findings:
        slicing = found.slicing
        if found.trials.kind == FALSE_POSITIVES or (slicing.name, found.value) == HARMLESS:
            continue
        if slicing.name in LIGHTING:
            column = lighting[:, list(LIGHTING).index(slicing.name)]
            items = np.random.default_rng(seed).permutation(np.flatnonzero(slicing.bins.place(column) == found.place))
        elif (slicing.name, found.value) == ("orientation", "across"):
            items = turned_first()
        else:
            continue
        yield Weakness(slicing.subjects[found.place], mistakes.worst_first(errors_in(found, mistakes)), items)


def quarter_turned(image: "Image", degrees: int) -> "Image":
    """At the same size, or the shape of the frame would give it away."""
    return image.rotate(degrees, expand=True).resize(image.size)


def turn_detector(run: Run, tested: ImageStore, embedder: Embedder) -> Callable[[Array], Array]:
    """From embeddings to a score that is positive for a turned image.

    It is a ridge regression on test images, as they are and turned by a quarter. Only those in which the model finds
    at least half are taken, since the others may be turned already.
    """
    truths = ItemTask.require(run.task, "Picking").truths(run.threshold)
    found, total = (np.bincount(x, minlength=len(tested.places)) for x in (truths.item[truths.found], truths.item))
    items = np.flatnonzero((found > 0) & (2 * found >= total))
    upright = list(whole_images(tested, items[spread(len(items), PAIRS[embedder.is_pretrained])]).values())
    if not upright:
        return lambda vectors: np.zeros(len(vectors))
    turned = [quarter_turned(image, 90 if place % 2 else -90) for place, image in enumerate(upright)]
    known, targets = embedder.images([*upright, *turned]), np.repeat([-1, 1], len(upright))
    centre = known.mean(axis=0)
    products = (known - centre) @ (known - centre).T
    damping = (RIDGE * products.diagonal().mean() + 1e-12) * np.eye(len(known))
    direction = (known - centre).T @ np.linalg.solve(products + damping, targets)
    return lambda vectors: (vectors - centre) @ direction
