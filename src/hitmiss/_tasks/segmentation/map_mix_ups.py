"""Refuses label maps whose regions agree while their numbers do not: the metrics would measure the numbering.

An untrained model's regions may follow the colours of an image, so a batch in memory needs more evidence than files do.
"""

import numpy as np

from hitmiss._core.arrays import Array, total_by_key
from hitmiss._core.messages import InputError
from hitmiss._options import Options
from hitmiss._tasks.segmentation.label_maps import Cells, LabelMaps

FEWEST_PIXELS = 200
FEWEST_CLASSES, FEWEST_IN_MEMORY = 3, 5  # that pair up under other numbers
OBJECTS_AN_IMAGE = 3
IF_MEANT = f"If the numbers are right as they are, add {Options.class_offset(0)}."


def refuse_mix_ups(maps: LabelMaps, from_files: bool) -> None:
    unlabelled = [*maps.legend.ignore, *maps.legend.void(*maps.values)]
    judged = ~np.isin(maps.cells.truth, unlabelled)
    image, cells = maps.image[judged], Cells(*(column[judged] for column in maps.cells))
    if cells.pixels.sum() < FEWEST_PIXELS or maps.legend.white_is_one(*maps.values):
        return
    is_object = cells.truth != 0
    if 2 * cells.pixels[is_object & (cells.truth == cells.pred)].sum() < cells.pixels[is_object].sum():
        refuse_other_numbering(maps, image, cells, from_files)
    if from_files:
        refuse_unshared_values(maps)


def refuse_unshared_values(maps: LabelMaps) -> None:
    """A region is one value in the truth and another in the predictions, and neither side has the other's value."""
    true, predicted = maps.values
    only_true = list((true - predicted).difference(maps.legend.ignore))
    only_predicted = list((predicted - true).difference(maps.legend.ignore, maps.legend.names))
    if only_true and only_predicted:
        truth, pred, _ = paired_regions(np.zeros_like(maps.image), maps.cells)
        if (unshared := np.flatnonzero(np.isin(truth, only_true) & np.isin(pred, only_predicted))).size:
            raise renumbered(truth[unshared[0]], pred[unshared[0]])


def renumbered(true: int, predicted: int) -> InputError:
    return InputError(
        f"The two sides number their classes differently: the truth's {true} is the predictions' {predicted}. "
        f"Give each side's list of classes, with {Options.truth_names} and {Options.names}. {IF_MEANT}"
    )


def refuse_other_numbering(maps: LabelMaps, image: Array, cells: Cells, from_files: bool) -> None:
    """For maps in which most pixels besides the background are wrong."""
    if shift := shift_of(cells, from_files):
        unused = f" and {Options.ignore(0)}" if shift == 1 and 0 in cells.truth else ""
        raise InputError(
            f"Most predicted values are 1 {'below' if shift == 1 else 'above'} the true ones, so the two sides count "
            f"their classes from different numbers. Add {Options.class_offset(shift)}{unused}. {IF_MEANT}"
        )
    truth, pred, pixels = paired_regions(np.zeros_like(image), cells)
    is_moved, total = truth != pred, cells.pixels.sum()
    has_moved = is_moved.sum() >= (FEWEST_CLASSES if from_files else FEWEST_IN_MEMORY)
    if not maps.legend.names and are_instances(image, cells, from_files):
        raise InputError(
            "Each object seems to have a number of its own, in no shared order, so these are instance maps and their "
            f"numbers are no classes. Match the objects with hitmiss detect {Options.shape('mask')}. {IF_MEANT}"
        )
    if has_moved and 2 * is_moved.sum() > len(is_moved) and 2 * pixels.sum() > total:
        first = np.flatnonzero(is_moved)[pixels[is_moved].argmax()]
        raise renumbered(truth[first], pred[first])


def shift_of(cells: Cells, from_files: bool) -> int:
    """What to add to the predicted values so that most pixels agree, or 0."""
    truth, pred, pixels = cells
    for shift, last in ((1, truth.max()), (-1, truth.min())):
        is_shifted = truth - pred == shift
        is_most = pixels[is_shifted].sum() > (0.5 if from_files else 0.7) * pixels.sum()
        if is_most and len(np.unique(truth[is_shifted])) > 1 and (from_files or last not in pred):
            return shift
    return 0


def paired_regions(image: Array, cells: Cells) -> Cells:
    """The true and the predicted values whose regions in one image overlap by an IoU above a half."""
    pairs, places = np.unique(np.c_[image, cells.truth, cells.pred], axis=0, return_inverse=True)
    shared, sizes = total_by_key(places, len(pairs), cells.pixels), []
    for side in (1, 2):
        regions, owners = np.unique(pairs[:, [0, side]], axis=0, return_inverse=True)
        sizes.append(total_by_key(owners, len(regions), shared)[owners])
    is_paired = 3 * shared > sizes[0] + sizes[1]
    return Cells(pairs[is_paired, 1], pairs[is_paired, 2], shared[is_paired])


def are_instances(image: Array, cells: Cells, from_files: bool) -> bool:
    """Whether the objects are numbered from 1 in each image, and are found under other numbers than their own."""
    owners, values = np.unique(np.c_[image, cells.truth][cells.truth != 0], axis=0).T
    counts = np.bincount(owners)
    highest = values[np.cumsum(counts[counts > 0]) - 1]
    if np.mean(counts[counts > 0] >= 0.9 * highest) < 0.9 or len(values) < OBJECTS_AN_IMAGE * len(highest):
        return False
    truth, pred, _ = paired_regions(image, cells)
    is_moved = (truth != pred) & (truth > 0) & (pred > 0)
    is_one_renaming = len(highest) > 1 and len(set(zip(truth, pred, strict=True))) == len(set(truth))
    has_enough = is_moved.sum() >= (FEWEST_CLASSES if from_files else 2 * FEWEST_IN_MEMORY)
    return bool(has_enough and 3 * is_moved.sum() > len(values) and not is_one_renaming)
