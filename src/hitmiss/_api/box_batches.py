"""An accumulator's batches of boxes: each is checked and copied, and can be counted by itself."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from hitmiss._api.detect import run_of_boxes
from hitmiss._core.arrays import Array
from hitmiss._core.calibration import within_unit_range
from hitmiss._core.counts import Counts, apply
from hitmiss._core.labels import class_name
from hitmiss._core.messages import InputError
from hitmiss._core.score_precision import HalfPrecision, ScorePrecision
from hitmiss._core.task import default_for
from hitmiss._io.annotations import memory
from hitmiss._io.annotations.annotations import LARGEST_FRACTION
from hitmiss._io.annotations.loading import paired_ids, prepared
from hitmiss._io.annotations.plain_boxes import PlainBoxes
from hitmiss._io.files import Reading, is_path
from hitmiss._io.libraries.facts import FACTS
from hitmiss._io.side_files import class_filter, read_thresholds
from hitmiss._options import Options
from hitmiss._tasks.detection.dataset import require_same_boxes
from hitmiss._tasks.detection.matching import coco_counts
from hitmiss._tasks.detection.protocols import Protocol

Entry: TypeAlias = dict[str, Any]  # the boxes of one image
BoxBatch: TypeAlias = tuple[Iterable[Entry], Iterable[Entry]]  # the truth and the predictions

AS_TWO_LISTS = 'Give boxes as two lists of dicts, with the "scores" and any "image_id" inside the dicts.'
PLAIN_SETTINGS = {"threshold", "iou", "truth_box_format", "pred_box_format", "zero_division"}
# These are checked against all images or all classes, of which a batch holds only some.
OF_THE_WHOLE = (Options.meta, Options.groups, Options.only, Options.exclude, Options.threshold)


def kept_batch(truth: Any, pred: Any, options: Options) -> BoxBatch:
    """Checked and copied."""
    shape = Protocol(shape=options.shape or "box").shape
    true_format, pred_format = options.truth_box_format, options.pred_box_format
    truth, pred = prepared(truth, true_format, "truth", shape), prepared(pred, pred_format, "pred", shape)
    if not (isinstance(truth, list) and isinstance(pred, list)):
        raise InputError(AS_TWO_LISTS)
    if options.shape is None and memory.are_rotated(truth) and memory.are_rotated(pred):
        raise InputError(
            "Both sides hold rotated boxes. "
            f"Say what to compare: {Options.shape('rotated')}, or {Options.shape('box')}."
        )
    true_ids, pred_ids = paired_ids(truth, pred)
    kept_truth = kept_side(truth, true_ids, "truth", true_format, shape)
    return kept_truth, kept_side(pred, pred_ids, "pred", pred_format, shape)


def kept_side(
    entries: Sequence[Entry], ids: Sequence[str] | None, side: str, box_format: str | None, shape: str
) -> Iterable[Entry]:
    if shape == "box" and (plain := PlainBoxes.of(entries, ids, box_format or "xyxy")):
        return plain
    copies = [memory.kept(entry, shape, f"{side}[{place}]") for place, entry in enumerate(entries)]
    memory.read(copies, memory.places(copies), side, shape).xywh(box_format, "box_format=")
    return [copy | {"image_id": name} for copy, name in zip(copies, ids, strict=True)] if ids else copies


def without_repeats(batches: Sequence[BoxBatch]) -> tuple[list[Entry], list[Entry], list[str]]:
    """The first entry of each image, for both sides; and the ids of those that came again."""
    truth, repeats = first_of_each([entry for side, _ in batches for entry in side], "truth")
    pred, _ = first_of_each([entry for _, side in batches for entry in side], "pred")
    return truth, pred, repeats


def first_of_each(entries: list[Entry], side: str) -> tuple[list[Entry], list[str]]:
    firsts: dict[Any, Entry] = {}
    repeats = []
    for place, entry in enumerate(entries):
        if firsts.setdefault(entry.get("image_id", place), entry) is not entry:
            repeats.append(entry)
    half = half_precision_of(entries) if repeats and side == "pred" else None
    for entry in repeats:
        first = firsts[entry["image_id"]]
        require_same_boxes(comparable(first), comparable(entry), side, entry["image_id"], half)
    return list(firsts.values()), [entry["image_id"] for entry in repeats]


def half_precision_of(entries: list[Entry]) -> HalfPrecision | None:
    return HalfPrecision.of(np.concatenate([np.asarray(entry.get("scores", ()), float).ravel() for entry in entries]))


def comparable(entry: Entry) -> Entry:
    """Flat, since an image with no boxes may come in any shape."""
    return {key: value.ravel() if key in memory.KEYS else value for key, value in entry.items() if key != FACTS}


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
