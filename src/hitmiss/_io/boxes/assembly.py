"""From a truth listing and a prediction listing to scenes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from hitmiss._core.arrays import Array
from hitmiss._core.items import Items
from hitmiss._core.labels import ClassFilter, Labels, natural_order, positions, require_few_classes
from hitmiss._core.problems import InputError, counted, some
from hitmiss._detection.protocols import Protocol
from hitmiss._detection.scenes import Boxes, Scenes
from hitmiss._io.boxes.class_join import join_classes
from hitmiss._io.boxes.image_join import JoinedImages, find_images
from hitmiss._io.boxes.lines import LARGEST_FRACTION
from hitmiss._io.boxes.listing import Image, Listing

SWAPPED = "The two look swapped: the truth comes first, then the predictions."


@dataclass(frozen=True)
class Interpretation:
    """What the user has said about the numbers in the files."""

    protocol: Protocol = field(default_factory=Protocol)
    truth_box_format: str | None = None
    pred_box_format: str | None = None
    pred_relative: bool = False
    class_offset: int = 0
    names: Mapping[str, str] = field(default_factory=dict)
    wanted: ClassFilter = field(default_factory=ClassFilter)
    only_images: Sequence[str] | None = None
    only_predicted: bool = False
    filter_later: bool = False  # for a shard: `wanted` guides the joining of classes, but drops none yet


def refuse_swapped(truth: Listing, pred: Listing) -> None:
    if truth.format == "results" and pred.format == "coco":
        raise InputError(f"{truth.name} is a list of results, and {pred.name} a data set. {SWAPPED}")
    if truth.score is not None and pred.score is None and len(pred) and (truth.score != truth.score[0]).any():
        raise InputError(f"{truth.name} has scores, and {pred.name} has none. {SWAPPED}")


def assemble(truth: Listing, pred: Listing, joined: JoinedImages, how: Interpretation) -> Scenes:
    true_names, predicted_names = join_classes(truth, pred, how.names, how.class_offset, how.wanted)
    classes = natural_order([*true_names, *predicted_names])
    require_few_classes(len(classes))
    true_boxes, boxes = (
        truth.xywh(how.truth_box_format, "--truth-box-format"),
        pred.xywh(how.pred_box_format, "--pred-box-format"),
    )
    relative = truth.relative, pred.relative or how.pred_relative
    sizes = np.array([image.size or (np.nan, np.nan) for image in joined.images], float).reshape(-1, 2)
    if not relative[1] and is_fractions(boxes) and (relative[0] or not is_fractions(true_boxes)) and len(truth):
        raise InputError(
            f"Every number in the boxes of {pred.name} lies between 0 and 1, like fractions of the picture's size. "
            "If they are, add --pred-relative."
        )
    relative = (
        relative[0] or (is_fractions(true_boxes) and (relative[1] or not is_fractions(boxes)) and len(pred) > 0),
        relative[1],
    )
    if any(relative):
        sizes = extents(sizes, joined, relative, truth, pred)
        true_boxes, boxes = (
            side * np.tile(sizes[image], 2) if scaled else side
            for side, image, scaled in zip((true_boxes, boxes), (joined.truth, joined.pred), relative, strict=True)
        )
    elif is_fractions(true_boxes) and (is_fractions(boxes) or not len(boxes)):
        return assemble(replace(truth, relative=True), replace(pred, relative=True), joined, how)
    scores = np.empty(0) if not len(pred) else pred.score
    scenes = Scenes(
        Items(
            len(joined.images),
            Labels(np.arange(len(joined.images), dtype=np.int32), tuple(x.id for x in joined.images)),
        ),
        tuple(image.file_name for image in joined.images),
        sizes,
        classes,
        Boxes(
            joined.truth,
            positions(true_names, classes)[truth.label.codes],
            true_boxes,
            None,
            None if relative[0] else truth.area,
            truth.crowd,
            truth.difficult,
        ),
        Boxes(joined.pred, positions(predicted_names, classes)[pred.label.codes], boxes, scores),
        np.arange(len(joined.images)),
        how.protocol,
    )
    if how.only_predicted:
        scenes = scenes[np.unique(joined.pred)]
    elif how.only_images is not None:
        scenes = scenes[split_of(how.only_images, joined.images, truth.name)]
    kept = scenes if how.filter_later else scenes.filtered(how.wanted)
    return (
        kept.without_unused_classes() if kept is not scenes or len(scenes.sizes) < len(sizes) else kept
    ).in_tie_order()


def is_fractions(xywh: Array) -> bool:
    return bool(
        len(xywh) and xywh[:100].max() <= LARGEST_FRACTION and xywh.max() <= LARGEST_FRACTION and (xywh % 1).any()
    )


def extents(sizes: Array, joined: JoinedImages, relative: tuple[bool, bool], truth: Listing, pred: Listing) -> Array:
    """The sizes by which to multiply fractions. Overlap does not depend on scale, so 1 serves where none meet pixels."""
    unknown = np.isnan(sizes[:, 0])
    has = [np.bincount(image, minlength=len(sizes)) > 0 for image in (joined.truth, joined.pred)]
    if not all(relative) and (stuck := np.flatnonzero(unknown & has[0] & has[1])).size:
        fractions, pixels = (truth, pred) if relative[0] else (pred, truth)
        raise InputError(
            f"The boxes of {fractions.name} are fractions of the picture and those of {pixels.name} are pixels, but "
            f"nothing gives the size of {counted(len(stuck), 'image')} ({some(joined.images[k].id for k in stuck)}). "
            "Name the folder of pictures with --images."
        )
    return np.where((unknown & ((has[0] & relative[0]) | (has[1] & relative[1])))[:, None], 1.0, sizes)


def split_of(names: Sequence[str], images: Sequence[Image], truth: str) -> Array:
    places = find_images(names, images)
    if (places < 0).any():
        unknown = [name for name, place in zip(names, places, strict=True) if place < 0]
        raise InputError(
            f"--only-images lists {some(unknown)}, which {truth} lacks. List one id or file name a line; "
            "for pictures that have no label file, give --images."
        )
    return np.unique(places)
