"""What `COCOeval.accumulate` and `summarize` give: the arrays of `eval`, `stats`, and the lines that programs parse."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from hitmiss._api.cocoeval.coco_inputs import MOST_LEVELS, Params
from hitmiss._core.arrays import Array
from hitmiss._core.frozen import Frozen
from hitmiss._core.messages import InputError
from hitmiss._tasks.detection._matching import Kind, Relation
from hitmiss._tasks.detection._precision import Flag, Ranked
from hitmiss._tasks.detection.dataset import Dataset
from hitmiss._tasks.detection.matching import (
    ALL_LANES,
    NO_LANES,
    ImageSet,
    exempt,
    lanes_of,
    rank_by_class,
    run,
    scores_of,
)

UNDEFINED = -1
TITLES = {"precision": "Average Precision  (AP)", "recall": "Average Recall     (AR)"}


class SizedMatches(Frozen):
    """The predictions in ranking order, judged for one size range. Bit 1 + t is the overlap t."""

    class_starts: Array
    scores: Array
    rank: Array  # within its image and class
    in_range: Array
    hit: Array
    absorbed: Array
    truths: Array  # by class: the objects that count


def ignored_truths(dataset: Dataset, size_range: Sequence[float]) -> Array:
    sizes = dataset.truth.sizes()
    return exempt(dataset) | (sizes < size_range[0]) | (sizes > size_range[1])


def crowd_kinds(dataset: Dataset) -> Array:
    return dataset.truth.flags("crowd") * np.uint8(Kind.REUSABLE | Kind.CROWD)


def match_by_size(dataset: Dataset, params: Params) -> Iterator[SizedMatches]:
    """As many size ranges share a pass of the matcher as its lanes can hold: by default, all."""
    levels, pred, truth = list(params.iouThrs), dataset.pred, dataset.truth
    ranking, starts = rank_by_class(dataset)
    scores, sizes, at_once = scores_of(pred)[ranking], pred.sizes()[ranking], MOST_LEVELS // len(levels)
    for first in range(0, len(params.areaRng), at_once):
        ranges = params.areaRng[first : first + at_once]
        ignored = np.zeros(len(truth), np.uint64)
        for place, size_range in enumerate(ranges):
            ignored |= np.where(ignored_truths(dataset, size_range), ALL_LANES, NO_LANES) & lanes_of(place, len(levels))
        lanes = [levels[0], *levels * len(ranges)]
        images, kinds = ImageSet.of(dataset), crowd_kinds(dataset)
        found = run(images, pred, ranking, truth, kinds, ignored, lanes, Relation.SAME_CLASS, False)
        hit, absorbed, rank = found.hit[ranking], found.absorbed[ranking], found.rank[ranking]
        for place, (low, high) in enumerate(ranges):
            shift, own = np.uint64(place * len(levels)), lanes_of(0, len(levels))
            objects = np.bincount(truth.label[~ignored_truths(dataset, (low, high))], minlength=len(dataset.classes))
            in_range = (sizes >= low) & (sizes <= high)
            yield SizedMatches(starts, scores, rank, in_range, hit >> shift & own, absorbed >> shift & own, objects)


def curves_under(matches: SizedMatches, cap: int, levels: int, steps: Array) -> tuple[Array, Array, Array]:
    """Precision and scores by class, level and recall step; and recall by class and level."""
    kept, starts = matches.rank < cap, matches.class_starts
    is_matched = kept & ((matches.hit | matches.absorbed) != 0)
    flags = (kept & matches.in_range).view(np.uint8) | is_matched * np.uint8(Flag.MATCHED)
    events, classes = np.flatnonzero(is_matched), len(matches.truths)
    hit, event_starts = matches.hit[events], np.searchsorted(events, starts)
    precision, needed = np.zeros((classes, levels, len(steps))), np.zeros((classes, levels, len(steps)), np.int64)
    ap, recall = np.empty((2, classes, levels))
    ranked = Ranked(flags, starts, hit, matches.absorbed[events], event_starts, steps)
    ranked.accumulate(0, None, None, 1, matches.truths.astype(float), ap, recall, 0, classes, precision, needed)

    scores = np.zeros(precision.shape)
    for level in range(levels):
        hits = np.flatnonzero(hit >> np.uint64(1 + level) & np.uint64(1))
        label, step = np.nonzero(needed[:, level])
        reaching = np.searchsorted(hits, event_starts)[label] + needed[label, level, step] - 1
        scores[label, level, step] = matches.scores[events[hits[reaching]]]
    # A recall of 0 is reached by a class's first prediction, hit or not. No cap above 0 cuts that one.
    answered = np.flatnonzero((np.diff(starts) > 0) & (cap > 0))
    scores[np.ix_(answered, np.arange(levels), steps == 0)] = matches.scores[starts[answered], None, None]
    for table in (precision, scores, recall):
        table[matches.truths == 0] = UNDEFINED
    return precision, scores, recall


def eval_arrays(by_size: Sequence[SizedMatches], params: Params) -> dict[str, Array]:
    levels, steps = len(params.iouThrs), np.ascontiguousarray(params.recThrs, float)
    tables = [[curves_under(matches, cap, levels, steps) for cap in params.maxDets] for matches in by_size]
    precision, scores, recall = (np.array([[each[k] for each in by_cap] for by_cap in tables]) for k in range(3))
    return {
        "precision": np.ascontiguousarray(precision.transpose(3, 4, 2, 0, 1)),
        "recall": np.ascontiguousarray(recall.transpose(3, 2, 0, 1)),
        "scores": np.ascontiguousarray(scores.transpose(3, 4, 2, 0, 1)),
    }


class Statistic(NamedTuple):
    table: str  # precision or recall
    cap: int
    size: str = "all"
    level: float | None = None  # None for the mean over all

    def value(self, tables: Mapping[str, Any], params: Params) -> float:
        chosen = tables[self.table]
        if self.level is not None:
            chosen = chosen[np.asarray(params.iouThrs) == self.level]
        ranges = np.flatnonzero(np.array(params.areaRngLbl) == self.size)  # the last ranges need no labels
        if (ranges >= chosen.shape[-2]).any():
            raise InputError("params.areaRngLbl has more labels than params.areaRng has ranges. Give each range one.")
        chosen = chosen[..., ranges, :][..., np.array(params.maxDets) == self.cap]
        defined = chosen[chosen > UNDEFINED]
        return float(defined.mean()) if defined.size else UNDEFINED

    def line(self, value: float, params: Params) -> str:
        levels = f"{params.iouThrs[0]:.2f}:{params.iouThrs[-1]:.2f}" if self.level is None else f"{self.level:.2f}"
        scope = f"IoU={levels:<9} | area={self.size:>6} | maxDets={self.cap:>3}"
        return f" {TITLES[self.table]} @[ {scope} ] = {value:.3f}"


def statistics_for(params: Params) -> list[Statistic]:
    if params.iouType == "keypoints":
        scopes = (("all", None), ("all", 0.5), ("all", 0.75), ("medium", None), ("large", None))
        return [Statistic(table, 20, *scope) for table in TITLES for scope in scopes]
    caps, sizes = params.maxDets[:3], ("small", "medium", "large")
    return [
        Statistic("precision", 100),  # whatever the caps are, as in pycocotools
        *(Statistic("precision", caps[2], level=level) for level in (0.5, 0.75)),
        *(Statistic("precision", caps[2], size) for size in sizes),
        *(Statistic("recall", cap) for cap in caps),
        *(Statistic("recall", caps[2], size) for size in sizes),
    ]
