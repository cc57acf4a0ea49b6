"""From the annotations of both sides to one data set."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hitmiss._core.arrays import Array
from hitmiss._core.boxes import Boxes
from hitmiss._core.items import Items
from hitmiss._core.labels import Labels, natural_order, positions, recoded, require_few_classes
from hitmiss._core.messages import InputError, Note, counted, some
from hitmiss._io.annotations.annotations import Annotations, Image
from hitmiss._io.annotations.class_join import join_classes
from hitmiss._io.annotations.federated import with_image_level
from hitmiss._io.annotations.image_join import JoinedImages, find_images
from hitmiss._io.annotations.interpretation import Interpretation
from hitmiss._io.annotations.units import on_one_scale
from hitmiss._options import Options
from hitmiss._tasks.detection.dataset import Dataset
from hitmiss._tasks.detection.protocols import Crowds

TINY_BOX = 100  # square pixels, within which rounding explains any area
NOTABLE_SHARE = 0.05  # real data sets have a few odd areas, which their benchmarks use as they are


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
    """By object. A mask may fill little of its box, but hardly one pixel, never much more, and not always as much."""
    is_stated, drawn = ~np.isnan(areas), xywh[:, 2] * xywh[:, 3]
    stated = areas[is_stated]
    is_usual = areas == (np.median(stated) if len(stated) else np.nan)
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
            f"for pictures that have no label file, give {Options.images}."
        )
    return np.unique(places)
