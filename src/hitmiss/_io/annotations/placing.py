"""Gives both sides their shapes, in pixels. A shape that cannot be compared is refused here, with its record."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from hitmiss._core.arrays import Array
from hitmiss._core.boxes import Boxes
from hitmiss._core.geometry import Fault, first_fault
from hitmiss._core.messages import InputError, Note, counted
from hitmiss._io.annotations.annotations import LARGEST_FRACTION, Annotations
from hitmiss._io.annotations.coco_shapes import require_sound
from hitmiss._io.annotations.interpretation import Interpretation
from hitmiss._io.side_files import KeypointFacts
from hitmiss._options import Options
from hitmiss._tasks.detection.geometry.keypoints import AREA_OF_BOX, COCO_SKELETON, Keypoints, Skeleton
from hitmiss._tasks.detection.geometry.masks import Masks, MaskStore
from hitmiss._tasks.detection.geometry.rotated import Quadrilaterals

COCO_POINTS = len(COCO_SKELETON.sigmas)
SIDE = re.compile(r"left|right|(?<![a-z])[lr](?![a-z])")
OTHER_SIDE = {"left": "right", "right": "left", "l": "r", "r": "l"}
ASK_FOR_SIZES = f"Name the folder of images with {Options.images}."


def skeleton_of(truth: Annotations, pred: Annotations, how: Interpretation) -> tuple[Skeleton, tuple[Note, ...]]:
    stated = how.keypoint_facts or truth.keypoint_facts or pred.keypoint_facts
    count = point_count(truth if len(truth) else pred, stated, how.sigmas)
    facts = stated if stated and stated.count == count else KeypointFacts(count)
    names = facts.names if len(set(facts.names)) == len(facts.names) == count else ()
    is_coco = count == COCO_POINTS and list(map(bare, names)) in ([], list(map(bare, COCO_SKELETON.names)))
    sigmas = how.sigmas or facts.sigmas or (COCO_SKELETON.sigmas if count == COCO_POINTS else ())
    if len(sigmas) != count:
        raise InputError(
            f"Each object has {counted(count, 'keypoint')}, but there are {counted(len(sigmas), 'sigma')}. "
            f"Give one for each point with {Options.sigmas}; Ultralytics takes 1/{count} = {1 / count:.4g} for all."
        )
    notes = []
    if not (how.sigmas or facts.sigmas or is_coco):
        message = "COCO's sigmas for a person were used, as the data set states none for its 17 keypoints."
        notes.append(Note("coco_sigmas", f"{message} Give its own with {Options.sigmas}."))
    limbs = tuple(limb for limb in facts.limbs if min(limb) >= 0 and max(limb) < count)
    if is_coco and not how.sigmas:
        names, limbs = names or COCO_SKELETON.names, limbs or COCO_SKELETON.limbs
    is_mirror = sorted(facts.mirror) == list(range(count)) and facts.mirror != tuple(range(count))
    return Skeleton(sigmas, names, limbs, facts.mirror if is_mirror else mirror_of(names)), tuple(notes)


def point_count(listing: Annotations, stated: KeypointFacts | None, sigmas: Sequence[float]) -> int:
    """A flat list has three numbers for each point, unless something says that it has two."""
    hints = [count for count in (stated.count if stated else 0, len(sigmas)) if count]
    if listing.keypoints is None or not len(listing):
        return len(sigmas) or next(iter(hints), COCO_POINTS)
    if listing.keypoints.ndim == 3:
        return int(listing.keypoints.shape[1])
    length = int(listing.keypoints.shape[1])
    usual = length // 2 if length % 3 else length // 3
    return next((count for count in hints if length in (2 * count, 3 * count)), max(usual, 1))


def bare(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def mirror_of(names: Sequence[str]) -> tuple[int, ...]:
    """Pairs names such as left_eye and right_eye, or L_Eye and R_Eye."""
    places = {name.casefold(): place for place, name in enumerate(names)}
    opposites = (SIDE.sub(lambda side: OTHER_SIDE[side[0]], name.casefold(), count=1) for name in names)
    mirror = tuple(places.get(opposite, place) for place, opposite in enumerate(opposites))
    return () if mirror == tuple(range(len(names))) else mirror


class ListedSide(NamedTuple):
    listing: Annotations
    boxes: Boxes  # already in pixels
    relative: bool  # whether the listing holds fractions

    def scales(self, sizes: Array) -> Array:
        """For each row: what its fractions are multiplied by."""
        return sizes[self.boxes.image]

    def stated(self, shapes: object, what: str) -> None:
        if shapes is None and len(self.boxes):
            raise InputError(
                f"{self.listing.name} holds no {what}. Give a file that does, or leave out {Options.shape}."
            )

    def require_units_of_boxes(self, points: Array, what: str) -> None:
        """The boxes alone decide whether a side is scaled, so fractions beside pixels would pass for pixels."""
        if self.relative or not points.size or points[0].max() > LARGEST_FRACTION:  # the first mostly settles it
            return
        are_fractions = np.all(np.abs(points) <= LARGEST_FRACTION) and np.any(points % 1)
        if are_fractions and self.boxes.xywh[:, 2:].max() > 2 * LARGEST_FRACTION:
            raise InputError(
                f"The {what} of {self.listing.name} are fractions of the image's size, but its bounding boxes are "
                "pixels. Give both in pixels."
            )


class Placed(NamedTuple):
    truth: Boxes
    pred: Boxes
    notes: tuple[Note, ...] = ()


def with_masks(truth: ListedSide, pred: ListedSide, sizes: Array, how: Interpretation) -> Placed:
    true_masks, masks = masks_in_pixels(truth, sizes), masks_in_pixels(pred, sizes)
    canvases = np.zeros((len(sizes), 2), np.int32)  # by image: the size of its first mask
    for side, own in ((pred, masks), (truth, true_masks)):
        canvases[side.boxes.image[::-1]] = own.sizes[::-1]
    for side, own in ((truth, true_masks), (pred, masks)):
        require_one_size(side, own.sizes, canvases.take(side.boxes.image, axis=0))

    area = np.full(len(truth.boxes), np.nan) if truth.boxes.area is None else truth.boxes.area
    if np.isnan(area).any():
        area = np.where(np.isnan(area), true_masks.areas(), area)
    by_shape = pred.listing.sized_by_shape
    return Placed(
        replace(truth.boxes, shapes=true_masks, area=area),
        replace(pred.boxes, shapes=masks, area=None if by_shape is None else np.where(by_shape, masks.areas(), np.nan)),
    )


def masks_in_pixels(side: ListedSide, sizes: Array) -> Masks:
    """RLE states its own size. Polygons take that of their image."""
    side.stated(side.listing.masks, "masks")
    store = side.listing.masks or MaskStore.of(np.empty((0, 2)), [])
    if store.has_polygons.any():
        own = np.nan_to_num(sizes[side.boxes.image, ::-1]).clip(0, 2**31 - 1).astype(np.int32)
        own[(own == 1).all(axis=1)] = 0  # fractions of an unknown size
        points = store.points
        side.require_units_of_boxes(points, "polygons")
        if side.relative:
            points = points * np.repeat(side.scales(sizes), np.diff(store.point_starts), axis=0)
        store = replace(store, sizes=np.where(store.has_polygons[:, None], own, store.sizes), points=points)
    require_sound(store.fault(), side.listing.locate)
    return Masks.of(store)


def require_one_size(side: ListedSide, own: Array, canvases: Array) -> None:
    """pycocotools gives such masks no overlap, and says nothing."""
    if not np.array_equal(own, canvases):
        differs = (own != canvases).any(axis=1)
        (height, width), (usual_height, usual_width) = own[differs.argmax()], canvases[differs.argmax()]
        cause = f"the mask is {width} by {height} pixels, but others of its image are {usual_width} by {usual_height}"
        remedy = "Save every mask at the size of its image; RLE's size is the height, then the width."
        require_sound(Fault(differs, cause, remedy), side.listing.locate)


def with_keypoints(truth: ListedSide, pred: ListedSide, sizes: Array, how: Interpretation) -> Placed:
    for side in (truth, pred):
        side.stated(side.listing.keypoints, "keypoints")
    skeleton, notes = skeleton_of(truth.listing, pred.listing, how)
    return Placed(true_poses(truth, skeleton, sizes), predicted_poses(pred, skeleton, sizes), notes)


def true_poses(truth: ListedSide, skeleton: Skeleton, sizes: Array) -> Boxes:
    listing, boxes = truth.listing, truth.boxes
    numbers = keypoints_in_pixels(truth, len(skeleton.sigmas), sizes)
    points = numbers[..., :2]
    # With no flags, a point that was not labelled is written at 0, 0, or below 0.
    labelled = numbers[..., 2] > 0 if numbers.shape[2] == 3 else (points.min(axis=2) >= 0) & (points.max(axis=2) > 0)
    stated = np.full(len(boxes), np.nan) if boxes.area is None else boxes.area
    if listing.sized_by_shape is not None:
        cause = "the object has neither an area nor a bounding box, so its keypoints have no scale"
        require_sound(first_fault(Fault(listing.sized_by_shape & np.isnan(stated), cause)), listing.locate)
    area = np.where(np.isnan(stated), AREA_OF_BOX * (boxes.xywh[:, 2] * boxes.xywh[:, 3]), stated)
    shapes = Keypoints(skeleton, points, labelled, boxes.xywh, area, is_truth=True)
    require_sound(shapes.fault(), listing.locate)
    counts = labelled.sum(axis=1)
    if listing.point_counts is not None:
        counts = np.where(np.isnan(listing.point_counts), counts, listing.point_counts)
    return replace(boxes, shapes=shapes, area=area, ignore=boxes.flags("ignore") | (counts == 0))


def predicted_poses(pred: ListedSide, skeleton: Skeleton, sizes: Array) -> Boxes:
    points = keypoints_in_pixels(pred, len(skeleton.sigmas), sizes)[..., :2]
    with np.errstate(invalid="ignore", over="ignore"):  # refused next
        shapes = Keypoints.of_predictions(skeleton, points)
    require_sound(shapes.fault(), pred.listing.locate)
    if (by_shape := pred.listing.sized_by_shape) is None:
        return replace(pred.boxes, shapes=shapes)
    xywh = shapes.xywh if by_shape.all() else np.where(by_shape[:, None], shapes.xywh, pred.boxes.xywh)
    return replace(pred.boxes, shapes=shapes, xywh=xywh)


def keypoints_in_pixels(side: ListedSide, count: int, sizes: Array) -> Array:
    """For each row and point: x, y, and perhaps a flag."""
    stated, rows = side.listing.keypoints, len(side.boxes)
    if stated is None or not rows:
        return np.empty((0, count, 3))
    length = stated[0].size
    if length not in (2 * count, 3 * count) or (stated.ndim == 3 and stated.shape[1] != count):
        raise InputError(
            f"{side.listing.locate(0)}: the keypoints are {length} numbers, but there should be {count} points of "
            f"2 or 3 numbers each. Give both sides the same keypoints, and a sigma for each with {Options.sigmas}."
        )
    numbers = stated.reshape(rows, count, -1)
    side.require_units_of_boxes(numbers[..., :2], "keypoints")
    if not side.relative:
        return numbers
    scales = side.scales(sizes)
    cause = "the keypoints are fractions of an image of unknown size, and their distances depend on it"
    require_sound(first_fault(Fault((scales == 1).all(axis=1), cause, ASK_FOR_SIZES)), side.listing.locate)
    return np.concatenate([numbers[..., :2] * scales[:, None], numbers[..., 2:]], axis=2)


def with_rotated_boxes(truth: ListedSide, pred: ListedSide, sizes: Array, how: Interpretation) -> Placed:
    def placed(side: ListedSide) -> Boxes:
        side.stated(side.listing.corners, "rotated boxes")
        corners = np.empty((0, 4, 2)) if side.listing.corners is None else side.listing.corners
        side.require_units_of_boxes(corners, "corners")
        shapes = Quadrilaterals(corners * side.scales(sizes)[:, None] if side.relative else corners)
        require_sound(shapes.fault(), side.listing.locate)
        return replace(side.boxes, shapes=shapes, xywh=shapes.bounds(), area=shapes.areas())

    return Placed(placed(truth), placed(pred))


PLACERS: dict[str, Callable[[ListedSide, ListedSide, Array, Interpretation], Placed]] = {
    "mask": with_masks,
    "keypoints": with_keypoints,
    "rotated": with_rotated_boxes,
}
