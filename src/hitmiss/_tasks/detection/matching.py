"""Sets up the matcher: once for the protocol, and again for questions about the errors."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hitmiss._core.arrays import Array, group, is_among
from hitmiss._core.boxes import Boxes
from hitmiss._core.counts import Counts
from hitmiss._core.parallel import over_groups
from hitmiss._core.ranking import order_by_falling, rank_within
from hitmiss._tasks.detection._matching import FEW_TRUTHS, Kind, Matcher, Relation
from hitmiss._tasks.detection.dataset import Dataset, ImageLabels, pair_keys
from hitmiss._tasks.detection.protocols import Crowds

HIGHEST_LEVEL = 1 - 1e-10  # rounding leaves the overlap of a box with itself a hair under 1
ALL_LANES, NO_LANES = ~np.uint64(0), np.uint64(0)


class Matches(NamedTuple):
    """What each prediction matched. Lane 0 serves the counts; lane 1 + size * levels + level serves AP."""

    hit: Array  # the lanes in which it took a regular truth
    absorbed: Array  # and those in which it is neither a TP nor an FP
    partner: Array  # the truth that it took in lane 0, or -1
    rank: Array  # its place among the predictions that share a cap with it


class ImageSet(NamedTuple):
    """All that the matcher needs to know of the images."""

    size: int
    pixel_margin: float = 0

    @classmethod
    def of(cls, dataset: Dataset) -> "ImageSet":
        margin = dataset.protocol.convention.pixel_margin
        return cls(dataset.images.count, margin if margin and dataset.in_pixels else 0)


def lanes_of(size: int, level_count: int) -> np.uint64:
    return np.uint64(((1 << level_count) - 1) << (1 + size * level_count))


def absorbing(dataset: Dataset) -> Array:
    """The truths that are never an FN, and that any number of predictions may take."""
    truth, convention = dataset.truth, dataset.protocol.convention
    crowds = truth.flags("crowd") & (convention.crowds is not Crowds.GROUP)
    return crowds | truth.flags("difficult") if convention.skips_difficult else crowds


def exempt(dataset: Dataset) -> Array:
    """The truths that are never an FN."""
    return absorbing(dataset) | dataset.truth.flags("ignore")


def scores_of(pred: Boxes) -> Array:
    return np.ones(len(pred)) if pred.score is None else pred.score


def in_first_lane(lanes: Array) -> Array:
    return np.bitwise_and(lanes, 1, dtype=np.uint8, casting="unsafe").view(bool)


def rank_by_class(dataset: Dataset) -> tuple[Array, Array]:
    """Predictions by class, falling score, image, and order in the file; and where each class starts.

    A federated protocol leaves out those of a class that nobody looked for in their image, which are often most.
    """
    pred, rows = dataset.pred, None
    if dataset.protocol.convention.federated:
        rows = np.flatnonzero(in_pairs(pred, [dataset.truth, dataset.verified], dataset)).astype(np.int32)
    if not (pred.image[1:] >= pred.image[:-1]).all():
        rows, _ = group(pred.image, dataset.images.count, rows)
    return rank_within(pred.label, len(dataset.classes), scores_of(pred), rows)


def match(dataset: Dataset, ranking: Array) -> Matches:
    """Greedy matching never revises itself, so this one pass serves every threshold and every cap."""
    protocol, convention, sizes = dataset.protocol, dataset.protocol.convention, dataset.truth.sizes()
    ignored = np.where(exempt(dataset), ALL_LANES, NO_LANES)
    for size, (low, high) in enumerate(protocol.size_ranges):
        ignored |= ((sizes < low) | (sizes > high)) * lanes_of(size, len(protocol.levels))
    levels = np.r_[protocol.iou, np.tile(protocol.levels, len(protocol.size_ranges))]
    if convention.strictly_above:
        levels = np.nextafter(levels, np.inf)
    if convention.crowds is Crowds.GROUP:
        found = match_with_groups(dataset, ranking, ignored, levels.tolist())
    else:
        kinds = absorbing(dataset) * np.uint8(Kind.REUSABLE | (Kind.CROWD if convention.crowds is Crowds.REGION else 0))
        pred, truth, best_only = dataset.pred, dataset.truth, convention.best_only
        images, same = ImageSet.of(dataset), Relation.SAME_CLASS
        found = run(images, pred, ranking, truth, kinds, ignored, levels.tolist(), same, best_only)
    if convention.federated:
        # Where nobody looked for all objects of its class, a prediction cannot be an FP.
        ranked = ImageLabels(dataset.pred.image.take(ranking), dataset.pred.label.take(ranking))
        absorbed = np.where(
            in_pairs(ranked, [dataset.partly_labelled], dataset), ~found.hit.take(ranking), found.absorbed.take(ranking)
        )
        found.absorbed[:] = ALL_LANES
        found.absorbed[ranking] = absorbed
    if convention.cap_per_image:
        found.rank[:] = rank_in_image(dataset.pred, dataset.images.count)
    return found


def coco_counts(images: int, truth: Boxes, pred: Boxes, iou: float, threshold: float) -> Counts:
    """The counts of all classes together, with no work for AP. Predictions that fail the threshold play no part."""
    passing, crowd = pred[(scores_of(pred) >= threshold).nonzero()[0]], truth.flags("crowd")
    order = (-scores_of(passing)).argsort(kind="stable").astype(np.int32)
    kinds, ignored = crowd * np.uint8(Kind.REUSABLE | Kind.CROWD), crowd * ALL_LANES
    found = run(ImageSet(images), passing, order, truth, kinds, ignored, [iou], Relation.SAME_CLASS, best_only=False)
    tp, absorbed, crowds = map(np.count_nonzero, (found.hit, found.absorbed, crowd))
    return Counts(tp=int(tp), fp=int(len(passing) - tp - absorbed), fn=int(len(truth) - crowds - tp))


def match_with_groups(dataset: Dataset, ranking: Array, ignored: Array, levels: Sequence[float]) -> Matches:
    """The predictions that find no single object try the group that covers most of them. There is one level."""
    pred, truth, images, same = dataset.pred, dataset.truth, ImageSet.of(dataset), Relation.SAME_CLASS
    singles, groups = np.flatnonzero(~truth.flags("crowd")), np.flatnonzero(truth.flags("crowd"))
    ordinary = np.zeros(len(singles), np.uint8)
    found = run(images, pred, ranking, truth[singles], ordinary, ignored[singles], levels, same, best_only=True)
    found.partner[:] = np.r_[singles, -1][found.partner]

    failed = ranking[found.hit[ranking] == NO_LANES]  # by falling score within each class
    regions = np.full(len(groups), Kind.REUSABLE | Kind.CROWD, np.uint8)
    covered = run(images, pred[failed], None, truth[groups], regions, ignored[groups], levels, same, best_only=True)
    inside, cover = failed[covered.partner >= 0], covered.partner[covered.partner >= 0]
    best = np.unique(cover, return_index=True)[1]
    found.absorbed[inside] = ALL_LANES
    finders = inside[best]
    found.hit[finders], found.absorbed[finders], found.partner[finders] = ALL_LANES, NO_LANES, groups[cover[best]]
    return found


def in_pairs(own: Boxes | ImageLabels, others: Sequence[Boxes | ImageLabels], dataset: Dataset) -> Array:
    """For each row: whether the others have its image and class too."""
    classes = len(dataset.classes)
    keys, *other_keys = (pair_keys(side.image, side.label, classes) for side in (own, *others))
    return is_among(keys, np.concatenate(other_keys), dataset.images.count * classes)


def rank_in_image(pred: Boxes, images: int) -> Array:
    rows, starts = rank_within(pred.image, images, scores_of(pred))
    rank = np.empty(len(rows), np.int32)
    rank[rows] = np.arange(len(rows), dtype=np.int32) - np.repeat(starts[:-1].astype(np.int32), np.diff(starts))
    return rank


def partners(
    dataset: Dataset, seekers: Boxes, sought: Boxes, level: float, relation: Relation, *, exclusive: bool = False
) -> Array:
    """For each seeker, the instance that it overlaps most, at `level` or more; or -1.

    With `exclusive`, the seekers choose in their order, and each instance is taken once.
    """
    return partners_in(ImageSet.of(dataset), seekers, sought, level, relation, exclusive=exclusive)


def partners_in(
    images: ImageSet, seekers: Boxes, sought: Boxes, level: float, relation: Relation, *, exclusive: bool
) -> Array:
    kinds = np.full(len(sought), 0 if exclusive else Kind.REUSABLE, np.uint8)
    none_ignored = np.zeros(len(sought), np.uint64)
    return run(images, seekers, None, sought, kinds, none_ignored, [level], relation, best_only=False).partner


def run(
    images: ImageSet,
    pred: Boxes,
    order: Array | None,
    truth: Boxes,
    kinds: Array,
    ignored: Array,
    lane_levels: Sequence[float],
    relation: Relation,
    best_only: bool,
    every_partner: Array | None = None,
) -> Matches:
    """`every_partner`, by prediction and lane, gets the truth that was taken."""
    asked = [min(level, HIGHEST_LEVEL) for level in lane_levels]
    levels = sorted(set(asked))
    reached = [sum(1 << lane for lane, wanted in enumerate(asked) if wanted <= level) for level in levels]
    pred_rows, starts = group(pred.image, images.size, order)
    n = len(pred)
    found = Matches(np.zeros(n, np.uint64), np.zeros(n, np.uint64), np.full(n, -1, np.int32), np.zeros(n, np.int32))
    shapes = (pred.shapes, truth.shapes) if pred.shapes and truth.shapes else None
    pred_boxes, truth_boxes = shapes[0].reaches(shapes[1], levels[0]) if shapes else (pred.xywh, truth.xywh)
    truth_rows, truth_starts = in_search_order(truth.image, images.size, truth_boxes, kinds)
    matcher = Matcher(
        (pred_boxes, pred.label, pred_rows, starts),
        (truth_boxes, truth.label, truth_rows, truth_starts),
        kinds,
        ignored,
        margin=0 if shapes else images.pixel_margin,
        relation=relation,
    )
    matcher.use_rules(np.array(levels), np.array(reached, np.uint64), best_only, found)
    if shapes:
        pair_starts, places = candidate_pairs(matcher, starts)
        own, others = np.repeat(pred_rows, np.diff(pair_starts)), truth_rows[places]
        in_crowd = (kinds[others] & np.uint8(Kind.CROWD)).astype(bool)
        matcher.use_pairs(pair_starts, places, shapes[0].overlaps(own, shapes[1], others, in_crowd))
    if every_partner is not None:
        matcher.record(every_partner)
    over_groups(matcher.run, starts)
    return found


def in_search_order(image: Array, images: int, xywh: Array, kinds: Array) -> tuple[Array, Array]:
    """Rows by image, and where each starts. In a full image the crowds come first, then the rest from the left."""
    rows, starts = group(image, images)
    if (starts[1:] - starts[:-1]).max(initial=0) > FEW_TRUTHS:
        order_by_falling(np.where(kinds & np.uint8(Kind.CROWD), np.inf, -xywh[:, 0]), rows, starts)
    return rows, starts


def touching_pairs(boxes: Boxes, others: Boxes) -> tuple[Array, Array]:
    """The rows of each two whose bounding boxes meet in one image."""
    images, kinds = int(max(x.image.max(initial=0) for x in (boxes, others))) + 1, np.zeros(len(others), np.uint8)
    rows, starts = group(boxes.image, images)
    other_rows, other_starts = in_search_order(others.image, images, others.xywh, kinds)
    matcher = Matcher(
        (boxes.xywh, boxes.label.astype(np.int32), rows, starts),
        (others.xywh, others.label.astype(np.int32), other_rows, other_starts),
        kinds,
        ignored=np.zeros(len(others), np.uint64),
        margin=0,
        relation=Relation.ANY_CLASS,
    )
    pair_starts, places = candidate_pairs(matcher, starts)
    return np.repeat(rows, np.diff(pair_starts)), other_rows[places]


def candidate_pairs(matcher: Matcher, starts: Array) -> tuple[Array, Array]:
    """One pass counts each prediction's pairs, and a second lists them."""
    counts = np.zeros(starts[-1] + 1, np.int64)
    over_groups(lambda first, last: matcher.list_pairs(first, last, counts, None), starts)
    pair_starts = np.cumsum(counts)
    places = np.empty(pair_starts[-1], np.int32)
    over_groups(lambda first, last: matcher.list_pairs(first, last, pair_starts, places), starts)
    return pair_starts, places
