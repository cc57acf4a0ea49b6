"""Puts the boxes of both sides on one scale: pixels where the pictures' sizes are known, and fractions elsewhere."""

from typing import NamedTuple

import numpy as np

from hitmiss._core.arrays import Array
from hitmiss._core.messages import InputError, Note, counted, some
from hitmiss._io.annotations.annotations import LARGEST_FRACTION, Annotations
from hitmiss._io.annotations.image_join import JoinedImages
from hitmiss._io.annotations.interpretation import Interpretation
from hitmiss._options import Options


class Scaled(NamedTuple):
    truth: Array  # xywh
    pred: Array
    sizes: Array  # by image; NaN where unknown, and 1 where its boxes stay fractions
    areas: Array | None  # the truth's own, which mean nothing beside fractions
    notes: tuple[Note, ...] = ()
    relative: tuple[bool, bool] = (False, False)  # whether the truth, and the predictions, were fractions


def on_one_scale(truth: Annotations, pred: Annotations, joined: JoinedImages, how: Interpretation) -> Scaled:
    true_boxes = truth.xywh(how.truth_box_format, Options.truth_box_format)
    boxes = pred.xywh(how.pred_box_format, Options.pred_box_format)
    sizes = np.array([image.size or (np.nan, np.nan) for image in joined.images], float).reshape(-1, 2)
    for listing, image in ((truth, joined.truth), (pred, joined.pred)):
        if listing.masks:  # RLE states the size of its image
            tells = ~listing.masks.has_polygons & np.isnan(sizes[image, 0])
            sizes[image[tells]] = listing.masks.sizes[tells, ::-1]
    truth_relative, pred_relative = truth.relative or is_fractions(true_boxes), pred.relative or how.pred_relative
    if not pred_relative and len(truth) and is_fractions(boxes):
        if truth.relative or not truth_relative:
            raise InputError(
                f"Every number in the boxes of {pred.name} lies between 0 and 1, like fractions of the picture's "
                f"size. If they are, add {Options.pred_relative}."
            )
        pred_relative = True  # neither side says so, but both are alike
    if not (truth_relative or pred_relative):
        return Scaled(true_boxes, boxes, sizes, truth.area)

    unsized = np.isnan(sizes[:, 0])
    has_truth, has_pred = (np.bincount(image, minlength=len(sizes)) > 0 for image in (joined.truth, joined.pred))
    if truth_relative != pred_relative and (stuck := np.flatnonzero(unsized & has_truth & has_pred)).size:
        fractions, pixels = (truth, pred) if truth_relative else (pred, truth)
        raise InputError(
            f"The boxes of {fractions.name} are fractions of the picture and those of {pixels.name} are pixels, but "
            f"nothing gives the size of {counted(len(stuck), 'image')} ({some(joined.images[k].id for k in stuck)}). "
            f"Name the folder of pictures with {Options.images}."
        )
    # Overlap does not depend on scale, so 1 serves as the size wherever fractions do not meet pixels.
    sizes[unsized & ((has_truth & truth_relative) | (has_pred & pred_relative))] = 1
    notes = []
    if truth_relative and not truth.relative and not pred_relative and len(pred):
        message = f"The boxes of {truth.name} lie between 0 and 1, and were read as fractions of the picture's size."
        notes.append(Note("relative_truth", message))
    return Scaled(
        true_boxes * np.tile(sizes, 2)[joined.truth] if truth_relative else true_boxes,
        boxes * np.tile(sizes, 2)[joined.pred] if pred_relative else boxes,
        sizes,
        None if truth_relative else truth.area,
        tuple(notes),
        (truth_relative, pred_relative),
    )


def is_fractions(xywh: Array) -> bool:
    is_small = len(xywh) and xywh[:100].max() <= LARGEST_FRACTION and xywh.max() <= LARGEST_FRACTION  # a glance first
    return bool(is_small and (xywh % 1).any())
