"""The counts of one batch of boxes."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from hitmiss._api.box_batches import BoxBatch, Entry, without_repeats
from hitmiss._api.detection import detect
from hitmiss._core.arrays import Array
from hitmiss._core.calibration import within_unit_range
from hitmiss._core.counts import Counts, apply
from hitmiss._core.labels import class_name
from hitmiss._core.messages import InputError
from hitmiss._core.score_precision import ScorePrecision
from hitmiss._core.task import default_for
from hitmiss._io.annotations.annotations import LARGEST_FRACTION
from hitmiss._io.annotations.plain_boxes import PlainBoxes
from hitmiss._io.files import Reading, is_path
from hitmiss._io.side_files import class_filter, read_thresholds
from hitmiss._tasks.detection.matching import coco_counts
from hitmiss._tasks.detection.protocols import Protocol

PLAIN_SETTINGS = {"threshold", "iou", "box_format", "truth_box_format", "pred_box_format", "zero_division"}
# These are checked against all images or all classes, of which a batch holds only some.
OF_THE_WHOLE = ("meta", "groups", "only", "exclude", "threshold")


def counts_of(batch: BoxBatch, settings: Mapping[str, Any]) -> Counts:
    if str(settings.get("only_images")) not in ("None", "all"):
        raise InputError("batch_counts counts every image of a batch. Leave out only_images=, and pass only those.")
    return plain_counts(*batch, settings) or counts_by_detect(batch, settings)


def counts_by_detect(batch: BoxBatch, settings: Mapping[str, Any]) -> Counts:
    truth, pred, _ = without_repeats([batch])
    run = detect(truth, pred, **{name: value for name, value in settings.items() if name not in OF_THE_WHOLE})._run
    reading, threshold = Reading(settings.get("encoding")), settings.get("threshold")
    wanted = class_filter(None, settings.get("only"), settings.get("exclude"), reading)
    is_kept = {name: wanted.keeps(name) for name in run.task.classes}
    threshold = read_thresholds(threshold) if is_path(threshold) else threshold
    if isinstance(threshold, Mapping):
        own = {class_name(name): value for name, value in threshold.items() if class_name(name) in is_kept}
        threshold = {name: 0.0 for name in is_kept if not is_kept[name]} | own or None
    counts = run.task.counts(run.at(threshold).threshold)
    return apply(lambda count: count[list(is_kept.values())].sum().item(), counts)


def plain_counts(truth: Iterable[Entry], pred: Iterable[Entry], settings: Mapping[str, Any]) -> Counts | None:
    """None unless the batch can go straight to the matcher: in pixels, with scores, and paired by position."""
    if not (isinstance(truth, PlainBoxes) and isinstance(pred, PlainBoxes) and settings.keys() <= PLAIN_SETTINGS):
        return None
    ids, objects, predictions = truth.ids or (), truth.boxes(), pred.boxes()
    if pred.ids != truth.ids or len(set(ids)) < len(ids) or predictions.score is None or objects.score is not None:
        return None
    if (threshold := settings.get("threshold")) is None:
        threshold = default_for(within_unit_range(predictions.score))
    if not (isinstance(threshold, float) and np.isfinite(threshold) and is_pixels(truth.xywh) and is_pixels(pred.xywh)):
        return None
    iou = Protocol(iou=settings.get("iou", Protocol.iou)).iou
    return coco_counts(
        len(truth.counts), objects, predictions, iou, ScorePrecision(predictions.score).cutoff(threshold)
    )


def is_pixels(xywh: Array) -> bool:
    return max(xywh[0].tolist()) > LARGEST_FRACTION  # where the first box leaves a doubt, `detect` decides
