"""From the annotations of both sides to one data set, on one scale: pixels where the images' sizes are known."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from hitmiss._core.arrays import Array
from hitmiss._core.boxes import Boxes
from hitmiss._core.items import Items
from hitmiss._core.labels import Labels, natural_order, positions, recoded, require_few_classes
from hitmiss._core.messages import InputError, Note, counted, some
from hitmiss._io.annotations.annotations import LARGEST_FRACTION, Annotations, Image
from hitmiss._io.annotations.class_join import join_classes
from hitmiss._io.annotations.federated import with_image_level
from hitmiss._io.annotations.image_join import JoinedImages, find_images
from hitmiss._io.annotations.interpretation import Interpretation
from hitmiss._options import Options
from hitmiss._tasks.detection.dataset import Dataset
from hitmiss._tasks.detection.protocols import Crowds

TINY_BOX = 100  # square pixels, within which rounding explains any area
NOTABLE_SHARE = 0.05  # real data sets have a few odd areas, which their benchmarks use as they are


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
                f"Every number in the boxes of {pred.name} lies between 0 and 1, like fractions of the image's "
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
            f"The boxes of {fractions.name} are fractions of the image and those of {pixels.name} are pixels, but "
            f"nothing gives the size of {counted(len(stuck), 'image')} ({some(joined.images[k].id for k in stuck)}). "
            f"Name the folder of images with {Options.images}."
        )
    # Overlap does not depend on scale, so 1 serves as the size wherever fractions do not meet pixels.
    sizes[unsized & ((has_truth & truth_relative) | (has_pred & pred_relative))] = 1
    notes = []
    if truth_relative and not truth.relative and not pred_relative and len(pred):
        message = f"The boxes of {truth.name} lie between 0 and 1, and were read as fractions of the image's size."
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


def assemble(truth: Annotations, pred: Annotations, joined: JoinedImages, how: Interpretation) -> Dataset:
    true_names, predicted_names, notes = join_classes(truth, pred, how)
    classes = natural_order([*true_names, *predicted_names])
    require_few_classes(len(classes))
    true_labels = recoded(truth.label.codes, positions(true_names, classes))
    predicted_labels = recoded(pred.label.codes, positions(predicted_names, classes))
    scaled, count = on_one_scale(truth, pred, joined, how), len(joined.images)
    convention = how.protocol.convention
    areas = scaled.areas
    if areas is not None and (is_placeholder := placeholder_areas(areas, scaled.truth)).any():
        areas = np.where(is_placeholder, np.nan, areas)
        message = f"The area of {counted(int(is_placeholder.sum()), 'true object')} does not fit the bounding box"
        notes.append(Note("placeholder_area", f"{message}, so the object's own size was used in its place."))
    true_boxes = Boxes(joined.truth, true_labels, scaled.truth, None, areas, truth.crowd, truth.difficult)
    if convention.crowds is Crowds.UNKNOWN:
        true_boxes = replace(true_boxes, crowd=None, ignore=truth.ignore)
    boxes = Boxes(joined.pred, predicted_labels, scaled.pred, pred.score if len(pred) else np.empty(0), pred.mask_area)
    shape_notes: tuple[Note, ...] = ()
    if how.protocol.shape != "box":
        from hitmiss._io.annotations.placing import PLACERS, ListedSide

        sides = ListedSide(truth, true_boxes, scaled.relative[0]), ListedSide(pred, boxes, scaled.relative[1])
        true_boxes, boxes, shape_notes = PLACERS[how.protocol.shape](*sides, scaled.sizes, how)
    whole = Dataset(
        Items(count, Labels(np.arange(count, dtype=np.int32), tuple(image.id for image in joined.images))),
        tuple(image.file_name for image in joined.images),
        scaled.sizes,
        classes,
        true_boxes,
        boxes,
        np.arange(count),
        how.protocol,
        (*notes, *scaled.notes, *shape_notes),
    )
    dataset = with_image_level(whole, truth, joined.images, how)
    kept = np.arange(count)
    if how.only_predicted:
        kept = np.unique(joined.pred)
    elif how.only_images is not None:
        kept = split_of(how.only_images, joined.images, truth.name)
    if truth.unannotated:
        kept = kept[[joined.images[place].id not in truth.unannotated for place in kept.tolist()]]
    if len(kept) < count:
        dataset = dataset[kept]
    if not how.filter_later:
        dataset = dataset.filtered(how.wanted)
    return (whole if dataset is whole else dataset.without_unused_classes()).in_tie_order()


def placeholder_areas(areas: Array, xywh: Array) -> Array:
    """Whether each area is a placeholder. A real mask fills more than a pixel, at most its box, and varying shares."""
    is_stated, drawn = ~np.isnan(areas), xywh[:, 2] * xywh[:, 3]
    stated = areas[is_stated]
    middle = len(stated) // 2  # np.median would import numpy.ma, which takes longer than a small evaluation
    is_usual = areas == (np.partition(stated, middle)[middle] if len(stated) else np.nan)
    if np.count_nonzero(is_usual) > len(stated) / 2 and drawn[is_usual].max() > 2 * drawn[is_usual].min():
        return is_usual
    is_odd = ((areas <= 1) & (drawn >= TINY_BOX)) | (areas > 2 * drawn + TINY_BOX)
    if 2 * np.count_nonzero(is_odd) > len(stated):
        return is_stated
    return is_odd & (np.count_nonzero(is_odd) >= NOTABLE_SHARE * len(stated))


def split_of(names: Sequence[str], images: Sequence[Image], truth: str) -> Array:
    places = find_images(names, images)
    if (places < 0).any():
        unknown = [name for name, place in zip(names, places, strict=True) if place < 0]
        raise InputError(
            f"{Options.only_images} lists {some(unknown)}, which {truth} lacks. List one id or file name a line; "
            f"for images that have no label file, give {Options.images}."
        )
    return np.unique(places)
