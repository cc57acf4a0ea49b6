"""The counts of one batch of boxes."""

from collections.abc import Iterable, Mapping

import numpy as np

from hitmiss._api.box_batches import BoxBatch, Entry, without_repeats
from hitmiss._api.detection import run_of_boxes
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
from hitmiss._options import Options
from hitmiss._tasks.detection.matching import coco_counts
from hitmiss._tasks.detection.protocols import Protocol

PLAIN_SETTINGS = {"threshold", "iou", "truth_box_format", "pred_box_format", "zero_division"}
# These are checked against all images or all classes, of which a batch holds only some.
OF_THE_WHOLE = (Options.meta, Options.groups, Options.only, Options.exclude, Options.threshold)


def counts_of(batch: BoxBatch, options: Options) -> Counts:
    if str(options.only_images) not in ("None", "all"):
        raise InputError("batch_counts counts every image of a batch. Leave out only_images=, and pass only those.")
    return plain_counts(*batch, options) or counts_by_detect(batch, options)


def counts_by_detect(batch: BoxBatch, options: Options) -> Counts:
    truth, pred, _ = without_repeats([batch])
    run = run_of_boxes(options.without(*OF_THE_WHOLE).replace(truth=truth, pred=pred))
    wanted = class_filter(options.without(Options.class_map), Reading(options.encoding))
    is_kept = {name: wanted.keeps(name) for name in run.task.classes}
    threshold = read_thresholds(options.threshold) if is_path(options.threshold) else options.threshold
    if isinstance(threshold, Mapping):
        own = {class_name(name): value for name, value in threshold.items() if class_name(name) in is_kept}
        threshold = {name: 0.0 for name in is_kept if not is_kept[name]} | own or None
    counts = run.task.counts(run.at(threshold).threshold)
    return apply(lambda count: count[list(is_kept.values())].sum().item(), counts)


def plain_counts(truth: Iterable[Entry], pred: Iterable[Entry], options: Options) -> Counts | None:
    """None unless the batch can go straight to the matcher: in pixels, with scores, and paired by position."""
    if not (isinstance(truth, PlainBoxes) and isinstance(pred, PlainBoxes) and options.given.keys() <= PLAIN_SETTINGS):
        return None
    ids, objects, predictions = truth.ids or (), truth.boxes(), pred.boxes()
    if pred.ids != truth.ids or len(set(ids)) < len(ids) or predictions.score is None or objects.score is not None:
        return None
    if (threshold := options.threshold) is None:
        threshold = default_for(within_unit_range(predictions.score))
    if not (isinstance(threshold, float) and np.isfinite(threshold) and is_pixels(truth.xywh) and is_pixels(pred.xywh)):
        return None
    iou = Protocol(iou=options.iou).iou
    return coco_counts(
        len(truth.counts), objects, predictions, iou, ScorePrecision(predictions.score).cutoff(threshold)
    )


def is_pixels(xywh: Array) -> bool:
    return max(xywh[0].tolist()) > LARGEST_FRACTION  # where the first box leaves a doubt, `detect` decides
