"""pycocotools' results for each image and class, `ious` and `evalImgs`. They are made only for a caller that asks."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from hitmiss._api.cocoeval.accumulation import SizedMatches, crowd_kinds, ignored_truths
from hitmiss._api.cocoeval.coco_inputs import Coco, Instances, Params, Record
from hitmiss._core.arrays import Array, pick
from hitmiss._core.ranking import rank_within
from hitmiss._tasks.detection._matching import Relation, box_overlaps
from hitmiss._tasks.detection.matching import ALL_LANES, NO_LANES, ImageSet, rank_by_class, run

Entry = dict[str, Any]
ByImageAndClass = dict[tuple[Any, Any], list[Record]]
NO_ROWS = np.empty(0, np.int32)


class PerImage:
    def __init__(self, instances: Instances, sides: tuple[Coco, Coco], params: Params):
        self.instances, self.dataset, self.sides, self.params = instances, instances.dataset, sides, params
        self._handed_out: dict[tuple[Any, Any], object] | None = None
        self._matched: dict[tuple[float, ...], tuple[Array, Array]] = {}

    @cached_property
    def ranking(self) -> Array:
        return rank_by_class(self.dataset)[0]

    @cached_property
    def _rows(self) -> list[dict[tuple[Any, Any], list[int]]]:
        """The true rows and the predicted rows, for each image id and category id. Predictions go by falling score."""
        image_ids, category_ids = self.params.imgIds, self.params.catIds if self.params.useCats else [-1]
        sides: list[dict[tuple[Any, Any], list[int]]] = [{}, {}]
        truth, pred = self.dataset.truth, self.dataset.pred
        for rows_of, boxes, rows in zip(sides, (truth, pred), (np.arange(len(truth)), self.ranking), strict=True):
            for row, image, label in zip(
                *(x.tolist() for x in (rows, boxes.image[rows], boxes.label[rows])), strict=True
            ):
                rows_of.setdefault((image_ids[image], category_ids[label]), []).append(row)
        return sides

    @cached_property
    def records(self) -> list[ByImageAndClass]:
        """The true records and the predicted records, for each image id and their own category id.

        They are copies, with what pycocotools adds for a subclass's own matcher: the flag "ignore", and masks as RLE.
        """
        truth = self.dataset.truth
        flags = (truth.flags("crowd") | truth.flags("ignore")).tolist()
        true_records = [{**record, "ignore": flag} for record, flag in zip(self.instances.truth, flags, strict=True)]
        sides: list[ByImageAndClass] = [defaultdict(list), defaultdict(list)]
        for found, records, coco in zip(sides, (true_records, map(dict, self.instances.pred)), self.sides, strict=True):
            for record in records:
                if self.params.iouType == "segm":
                    record["segmentation"] = coco.annToRLE(record)
                found[record["image_id"], record["category_id"]].append(record)
        self._handed_out = {key: state_of(sides, key) for side in sides for key in side}
        return sides

    def was_edited(self, image_id: Any, category_id: Any) -> bool:
        """Whether a subclass has added, removed or flagged some of the `records`, which would have no effect."""
        if self._handed_out is None:
            return False
        keys = [(image_id, each) for each in ([category_id] if self.params.useCats else self.params.catIds)]
        return any(state_of(self.records, key) != self._handed_out.get(key, [[], []]) for key in keys)

    def rows(self, image_id: Any, category_id: Any, cap: int) -> tuple[Array, Array]:
        truth, pred = (np.array(side.get((image_id, category_id), NO_ROWS), np.int32) for side in self._rows)
        return truth, pred[:cap]

    def overlaps(self, image_id: Any, category_id: Any) -> Array | list[float]:
        """The overlap of each prediction with each truth; an empty list where either is missing."""
        true_rows, pred_rows = self.rows(image_id, category_id, self.params.maxDets[-1])
        if not (len(true_rows) and len(pred_rows)):
            return []
        truth, pred = self.dataset.truth, self.dataset.pred
        own, others = np.repeat(pred_rows, len(true_rows)), np.tile(true_rows, len(pred_rows))
        crowd, result = truth.flags("crowd")[others], np.empty(len(own))
        if pred.shapes and truth.shapes:
            result = pred.shapes.overlaps(own, truth.shapes, others, crowd)
        else:
            box_overlaps(pred.xywh[own], truth.xywh[others], crowd.view(np.uint8), result)
        return result.reshape(len(pred_rows), len(true_rows))

    def matched(self, size_range: Sequence[float]) -> tuple[Array, Array]:
        """Whether each truth is ignored; and the truth that each prediction takes at each level, or -1."""
        key, dataset, levels = tuple(size_range), self.dataset, list(self.params.iouThrs)
        if key not in self._matched:
            ignored, partners = ignored_truths(dataset, key), np.full((len(dataset.pred), len(levels)), -1, np.int32)
            sides, lanes = (dataset.pred, self.ranking, dataset.truth), np.where(ignored, ALL_LANES, NO_LANES)
            run(ImageSet.of(dataset), *sides, crowd_kinds(dataset), lanes, levels, Relation.SAME_CLASS, False, partners)
            self._matched[key] = ignored, partners
        return self._matched[key]

    def entry(self, image_id: Any, category_id: Any, size_range: Sequence[float], cap: int) -> Entry | None:
        if not any((image_id, category_id) in side for side in self._rows):
            return None
        true_rows, pred_rows = self.rows(image_id, category_id, cap)
        all_ignored, partners = self.matched(size_range)
        ignored = all_ignored[true_rows]
        regular_first = np.argsort(ignored, kind="stable")
        true_rows, ignored = true_rows[regular_first], ignored[regular_first]
        records = [self.instances.pred[row] for row in pred_rows.tolist()]
        true_ids, pred_ids = [self.instances.truth[row]["id"] for row in true_rows.tolist()], [x["id"] for x in records]

        takes = partners[pred_rows].T[..., None] == true_rows  # by level, prediction and truth
        matched, sizes = takes.any(axis=2), np.array([record["area"] for record in records], float)
        out_of_range = (sizes < size_range[0]) | (sizes > size_range[1])
        last_taker = (takes * np.arange(1, len(records) + 1)[:, None]).max(axis=1, initial=0) - 1
        return {
            "image_id": image_id,
            "category_id": category_id,
            "aRng": size_range,
            "maxDet": cap,
            "dtIds": pred_ids,
            "gtIds": true_ids,
            "dtMatches": takes @ np.array(true_ids, float),
            "gtMatches": pick(np.array(pred_ids, float), last_taker.ravel(), 0).reshape(last_taker.shape),
            "dtScores": [record["score"] for record in records],
            "gtIgnore": ignored.astype(int),
            "dtIgnore": np.where(matched, takes @ ignored, out_of_range),
            # Not in pycocotools: a match with the id 0 looks like none, and a report needs the predictions.
            "dtMatched": matched,
            "dts": records,
        }


def state_of(sides: list[ByImageAndClass], key: tuple[Any, Any]) -> object:
    return [[(id(record), bool(record.get("ignore"))) for record in side.get(key, ())] for side in sides]


def gathered_matches(entries: Sequence[Entry | None], params: Params) -> Iterator[SizedMatches]:
    """From entries laid out by class, size range and image, such as a framework gathers from its batches."""
    classes, levels = len(params.catIds) if params.useCats else 1, len(params.iouThrs)
    table = np.array(entries, object).reshape(classes, len(params.areaRng), len(params.imgIds))
    lanes = np.uint64(2) << np.arange(levels, dtype=np.uint64)
    for size in range(len(params.areaRng)):
        present = [(label, each) for label, row in enumerate(table[:, size]) for each in row if each is not None]
        labels, counts = np.array([label for label, _ in present], int), [len(each["dtScores"]) for _, each in present]
        none = np.empty((levels, 0), bool)
        matched = np.hstack([none, *(each.get("dtMatched", each["dtMatches"] != 0) for _, each in present)])
        ignored = np.hstack([none, *(np.asarray(each["dtIgnore"], bool) for _, each in present)])
        scores = np.array([score for _, each in present for score in each["dtScores"]], float)
        order, starts = rank_within(np.repeat(labels, counts), classes, scores)
        rank = np.concatenate([NO_ROWS, *map(np.arange, counts)])
        objects = [np.count_nonzero(np.asarray(each["gtIgnore"]) == 0) for _, each in present]
        yield SizedMatches(
            class_starts=starts,
            scores=scores[order],
            rank=rank[order],
            in_range=np.ones(len(order), bool),
            hit=(lanes @ (matched & ~ignored))[order],
            absorbed=(lanes @ ignored)[order],
            truths=np.bincount(labels, objects, classes),
        )
