"""Finds the pool's images that show a condition in which the model is proven weak, such as darkness or an angle.

Likeness to an error goes by what an image holds, so it would pass over a dark or turned image of another scene.
"""

from collections.abc import Callable, Iterator, Sequence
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
from hitmiss._similarity.embedders import Embedder, quick_embedder
from hitmiss._similarity.image_store import ImageStore

if TYPE_CHECKING:
    from PIL.Image import Image

PAIRS, FEW_PAIRS = 200, 24  # test images that are turned; and of those, for a slow model
HARMLESS = ("contrast", "high")  # no fault of an image, so only a mark of where it came from
RIDGE = 0.3
MAYBE_TURNED = 8  # for each pick: the images that the embedder checks for a turn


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


def turned_among(
    items: Array, offered: ImageStore, quick_vectors: Array, upright: Sequence["Image"], embedder: Embedder, count: int
) -> Array:
    """Up to `count` of these items that seem to be turned, the surest first. Their quick vectors narrow the search."""
    if not upright:
        return items[:0]
    score = turn_score(upright, quick_embedder(embedder).images)
    items = items[np.argsort(-score(quick_vectors), kind="stable")[: MAYBE_TURNED * count]]
    if not (images := whole_images(offered, items)):
        return items[:0]
    items, scenes, embed = items[list(images)], list(images.values()), embedder.layouts or embedder.images
    if embedder.is_pretrained:  # any other is its own quick one
        score = turn_score([upright[x] for x in spread(len(upright), FEW_PAIRS)], embed)
    as_given = score(embed(scenes))
    likely = np.argsort(-as_given, kind="stable")[:count]
    # An unfamiliar scene may score high any way up. A turned one scores lower once it is turned back.
    back = [score(embed([quarter_turned(scenes[x], way) for x in likely])) for way in (90, -90)]
    return positive_first(items[likely], as_given[likely] - np.minimum(*back))


def positive_first(items: Array, scores: Array) -> Array:
    """Those with a score above 0, the highest first."""
    return items[np.argsort(-scores, kind="stable")[: np.count_nonzero(scores > 0)]]


def upright_scenes(run: Run, tested: ImageStore) -> list["Image"]:
    """Test images in which the model finds at least half. The others may be turned already."""
    truths = ItemTask.require(run.task, "Picking").truths(run.threshold)
    found, total = (np.bincount(x, minlength=len(tested.places)) for x in (truths.item[truths.found], truths.item))
    items = np.flatnonzero((found > 0) & (2 * found >= total))
    return list(whole_images(tested, items[spread(len(items), PAIRS)]).values())


def turn_score(upright: Sequence["Image"], embed: Callable[[Sequence["Image"]], Array]) -> Callable[[Array], Array]:
    """From vectors to a score that is positive for a turned image: a ridge regression on these, as is and turned."""
    turned = [quarter_turned(image, 90 if place % 2 else -90) for place, image in enumerate(upright)]
    known, targets = embed([*upright, *turned]), np.repeat([-1, 1], len(upright))
    centre = known.mean(axis=0)
    products = (known - centre) @ (known - centre).T
    damping = (RIDGE * products.diagonal().mean() + 1e-12) * np.eye(len(known))
    direction = (known - centre).T @ np.linalg.solve(products + damping, targets)
    return lambda vectors: (vectors - centre) @ direction
