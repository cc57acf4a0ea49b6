"""What can be measured of a box or a scene without being told, and the slices that those measures make."""

from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from hitmiss._core.abilities import BoxTask
from hitmiss._core.arrays import Array, ratio
from hitmiss._core.boxes import Boxes
from hitmiss._core.messages import FALSE_POSITIVES
from hitmiss._explain.weighted_errors import WeightedErrors
from hitmiss._stats.binning import Bins, natural_split
from hitmiss._stats.slice_tests import Slicing, Weakness
from hitmiss._tasks.detection.protocols import SIZE_RANGES

if TYPE_CHECKING:
    from PIL.Image import Image

NOMINAL_AREA = 640 * 480  # of an image whose boxes are fractions of an unknown size
NEAR_BORDER = 0.005  # of the image's width or height
LONG_SHAPE = 1.5
DARK = 0.4  # of white; a split above this parts only the darker scenes from the lighter
MEASURED_SIDE = 256

BOX_BINS = {
    "object_size": Bins(("small", "medium", "large"), SIZE_RANGES["medium"]),
    "aspect_ratio": Bins(("tall", "squarish", "wide"), (1 / LONG_SHAPE, LONG_SHAPE)),
    "border": Bins(("cut-off", "whole"), (NEAR_BORDER,)),
}
LIGHTING = {
    "brightness": {"dark": "dark scenes", "bright": "brighter scenes"},
    "contrast": {"low": "scenes of lower contrast", "high": "scenes of higher contrast"},
    "blur": {"sharp": "sharper scenes", "blurred": "blurrier scenes"},
}


def box_measures(sizes: Array, boxes: Boxes) -> dict[str, Array]:
    """NaN where a measure needs the image's size, and that is unknown."""
    x, y, w, h = boxes.xywh.T
    width, height = (side[boxes.image] for side in sizes.T)
    in_fractions = (width == 1) & (height == 1)
    return {
        "object_size": boxes.sizes() * np.where(in_fractions, NOMINAL_AREA, 1),
        "aspect_ratio": np.where(in_fractions, np.nan, ratio(w, h)),
        "border": np.minimum(ratio(np.minimum(x, width - x - w), width), ratio(np.minimum(y, height - y - h), height)),
    }


def crowding(objects: Boxes, images: int) -> Array:
    return np.bincount(objects.image, minlength=images).astype(float)


def crowding_bins(objects: Array) -> Bins:
    """Up to three ranges of objects per image, which hold about as many objects each."""
    by_object = np.repeat(objects, objects.astype(int)) if objects.any() else objects
    starts = np.unique(np.quantile(by_object, [1 / 3, 2 / 3], method="lower") + 1)
    edges = [int(edge) for edge in starts if edge <= objects.max()]
    ranges = pairwise([int(objects.min()), *edges, int(objects.max()) + 1])
    return Bins(tuple(f"{low} to {end - 1}" if end > low + 1 else str(low) for low, end in ranges), tuple(edges))


def geometric_slicings(task: BoxTask, counted: Array) -> Iterator[Slicing]:
    """An object goes by its own box, and a false positive by the predicted one."""
    of_pred, of_truth = task.outcome_rows()
    false_positives = np.flatnonzero(counted & ~task.is_hit)
    rows = np.r_[of_pred[false_positives], of_truth[task.objects]]
    measures = [box_measures(task.sizes, boxes) for boxes in (task.pred[false_positives], task.truth[task.objects])]
    for name, bins in BOX_BINS.items():
        places = np.full(len(task.outcomes(0.0).item), -1, np.int32)
        places[rows] = bins.place(np.concatenate([side[name] for side in measures]))
        yield Slicing(name, bins, places, True, tuple(f"{value} objects" for value in bins.names))
    bins = crowding_bins(objects := crowding(task.truth[task.objects], task.size))
    subjects = tuple("scenes with 1 object" if value == "1" else f"scenes with {value} objects" for value in bins.names)
    yield Slicing("crowding", bins, bins.place(objects), False, subjects)


def lighting_of(pixels: "Image") -> tuple[float, float, float]:
    """Brightness, contrast and blur, as logarithms. Dimming an image changes only the first."""
    from PIL import ImageOps

    grey = np.asarray(ImageOps.contain(pixels.convert("F"), (MEASURED_SIDE, MEASURED_SIDE)))
    slope, bend = (sum(np.square(np.diff(grey, order, axis)).sum() for axis in (0, 1)) + 1 for order in (1, 2))
    level = grey.mean() + 1
    return np.log(level / 256), np.log((grey.std() + 0.1) / level), np.log(slope / bend)


def lighting_columns(measured: Mapping[int, tuple[float, float, float]], count: int) -> dict[str, Array]:
    table = np.full((count, len(LIGHTING)), np.nan)
    table[list(measured)] = np.reshape(list(measured.values()), (-1, len(LIGHTING)))
    return dict(zip(LIGHTING, table.T, strict=True))


def lighting_slicings(columns: Mapping[str, Array]) -> Iterator[Slicing]:
    for name, column in columns.items():
        (low, lower), (high, higher) = LIGHTING[name].items()
        bins = natural_split(column, (low, high))
        if name == "brightness" and bins.edges and bins.edges[0] > np.log(DARK):
            lower = "darker scenes"
        yield Slicing(name, bins, bins.place(column), False, (lower, higher))


def divides(slicing: Slicing) -> bool:
    return bool(np.count_nonzero(np.bincount(slicing.places + 1)[1:]) > 1)


def errors_in(test: Weakness, mistakes: WeightedErrors) -> Array:
    """For each error: whether it is of the test's kind, and in its slice."""
    task, boxes, slicing = mistakes.box_task, mistakes.table.boxes, test.slicing
    rows = mistakes.item
    if slicing.of_boxes and task and boxes:
        of_pred, of_truth = task.outcome_rows()
        rows = np.r_[of_pred[boxes.pred_row[mistakes.is_fp]], of_truth[boxes.truth_row[mistakes.is_fn]]]
    of_kind = mistakes.is_fp if test.trials.kind == FALSE_POSITIVES else mistakes.is_fn
    return of_kind & (slicing.places[rows] == test.place)
