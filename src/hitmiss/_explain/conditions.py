"""What can be measured of a box or a scene without being told, and the slices that those measures make."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from hitmiss._core.abilities import BoxTask
from hitmiss._core.arrays import Array, inverse, pick, ratio, rows_by_key
from hitmiss._core.boxes import Boxes
from hitmiss._core.messages import FALSE_POSITIVES, quoted
from hitmiss._core.task import Threshold
from hitmiss._explain.contacts import every_label, touched_class
from hitmiss._explain.weighted_errors import WeightedErrors
from hitmiss._stats.binning import Bins, natural_split
from hitmiss._stats.slice_tests import Slicing, Weakness
from hitmiss._tasks.detection.error_causes import LOOSE
from hitmiss._tasks.detection.protocols import SIZE_RANGES

if TYPE_CHECKING:
    from PIL.Image import Image

NOMINAL_AREA = 640 * 480  # of an image whose boxes are fractions of an unknown size
NEAR_BORDER = 0.005  # of the image's width or height
LONG_SHAPE = 1.5
CLEAR_SHAPE = 1.2  # a box, or a class's usual one, is tall or wide from this ratio of its sides
MURKY = 0.12  # of white; a darker image counts as usual in contrast and blur, for which its noise would pass
DARK = 0.4  # of white; a split above this parts only the darker scenes from the lighter
MEASURED_SIDE = 256

BOX_BINS = {
    "orientation": Bins(("usual", "across"), (np.log(CLEAR_SHAPE),)),
    "contact": Bins(("clear", "touching"), (1,)),
    "object_size": Bins(("small", "medium", "large"), SIZE_RANGES["medium"]),
    "aspect_ratio": Bins(("tall", "squarish", "wide"), (1 / LONG_SHAPE, LONG_SHAPE)),
    "border": Bins(("cut-off", "whole"), (NEAR_BORDER,)),
}
BOX_SUBJECTS = {
    "usual": "objects of their class's usual shape",
    "across": "objects of an unusual shape for their class: lying down, turned sideways or partly hidden",
    "clear": "objects that stand alone, apart from other labels",
    "tall": "objects that are tall and narrow",
    "wide": "objects that are wide and low",
}
LIGHTING = {
    "brightness": {"dark": "dark scenes", "bright": "brighter scenes"},
    "contrast": {"low": "scenes of lower contrast", "high": "scenes of higher contrast"},
    "blur": {"sharp": "sharp or grainy scenes", "blurred": "blurred scenes"},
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


def orientations(boxes: Boxes, typical: Boxes, class_count: int) -> Array:
    """How wide each box is where the `typical` ones of its class are tall, or the reverse; else NaN."""
    own, usual = (np.log(ratio(*np.maximum(side.xywh[:, 2:], 1e-9).T)) for side in (boxes, typical))
    medians = np.array([np.median(usual[rows]) if len(rows) else 0 for rows in rows_by_key(typical.label, class_count)])
    return own * np.where(np.abs(medians) >= np.log(CLEAR_SHAPE), -np.sign(medians), np.nan)[boxes.label]


def crowding(objects: Boxes, images: int) -> Array:
    return np.bincount(objects.image, minlength=images).astype(float)


def crowding_bins(objects: Array) -> Bins:
    """Up to three ranges of objects per image, which hold about as many objects each."""
    by_object = np.repeat(objects, objects.astype(int)) if objects.any() else objects
    starts = np.unique(np.quantile(by_object, [1 / 3, 2 / 3], method="lower") + 1)
    edges = [int(edge) for edge in starts if edge <= objects.max()]
    ranges = pairwise([int(objects.min()), *edges, int(objects.max()) + 1])
    return Bins(tuple(f"{low} to {end - 1}" if end > low + 1 else str(low) for low, end in ranges), tuple(edges))


def measures_in_context(
    task: BoxTask, threshold: Threshold, pred_rows: Array, truth_rows: Array
) -> tuple[dict[str, Array], Array]:
    """All that `BOX_BINS` cuts, for some predictions and then some objects; and the class that each touches, or -1."""
    true, labels = task.truth[task.objects], every_label(task)
    found = true[np.flatnonzero(pick(task.counted(threshold), task.finder[task.objects], False))]
    pred, objects = task.pred[pred_rows], task.truth[truth_rows]
    # The object that a prediction is drawn around is no neighbour of it.
    own_rows = np.r_[
        task.nearest(pred, true, LOOSE, same_class=None), inverse(task.objects, len(task.truth))[truth_rows]
    ]
    boxes = Boxes.joined([Boxes(x.image, x.label, x.xywh, area=x.sizes()) for x in (pred, objects)])
    touched = touched_class(boxes, labels, own_rows)
    context = {"orientation": orientations(boxes, found, len(task.classes)), "contact": (touched >= 0) * 1.0}
    return box_measures(task.sizes, boxes) | context, touched


def geometric_slicings(task: BoxTask, threshold: Threshold) -> Iterator[Slicing]:
    """An object goes by its own box, and a false positive by the predicted one."""
    of_pred, of_truth = task.outcome_rows()
    false_positives = np.flatnonzero(task.counted(threshold) & ~task.is_hit)
    rows = np.r_[of_pred[false_positives], of_truth[task.objects]]
    measures, touched = measures_in_context(task, threshold, false_positives, task.objects)
    classes = (*task.classes, *task.left_out.classes)
    words = BOX_SUBJECTS | {"touching": touching_in_words(touched[len(false_positives) :], classes)}
    for name, bins in BOX_BINS.items():
        places = np.full(len(task.outcomes(0.0).item), -1, np.int32)
        places[rows] = bins.place(measures[name])
        yield Slicing(name, bins, places, True, tuple(words.get(value, f"{value} objects") for value in bins.names))
    bins = crowding_bins(objects := crowding(task.truth[task.objects], task.size))
    subjects = tuple("scenes with 1 object" if value == "1" else f"scenes with {value} objects" for value in bins.names)
    yield Slicing("crowding", bins, bins.place(objects), False, subjects)


def touching_in_words(touched: Array, classes: Sequence[str]) -> str:
    counts = np.bincount(touched[touched >= 0], minlength=1)
    other = f"a {quoted(classes[int(counts.argmax())])}" if counts.max() > 2 / 3 * counts.sum() else "another object"
    return f"objects that touch or are partly hidden by {other}"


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
    if (is_lit := table[:, 0] >= np.log(MURKY)).any():
        table[table[:, 0] < np.log(MURKY), 1:] = np.median(table[is_lit, 1:], axis=0)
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
