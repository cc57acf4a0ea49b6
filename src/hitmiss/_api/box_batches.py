"""An accumulator's batches of boxes: each is checked and copied, and an image that comes again counts once."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np

from hitmiss._core.messages import InputError
from hitmiss._core.score_precision import HalfPrecision
from hitmiss._io.annotations import memory
from hitmiss._io.annotations.loading import paired_ids, prepared
from hitmiss._io.annotations.plain_boxes import PlainBoxes
from hitmiss._io.libraries.facts import FACTS
from hitmiss._options import Options
from hitmiss._tasks.detection.dataset import require_same_boxes
from hitmiss._tasks.detection.protocols import Protocol

Entry: TypeAlias = dict[str, Any]  # the boxes of one image
BoxBatch: TypeAlias = tuple[Iterable[Entry], Iterable[Entry]]  # the truth and the predictions

AS_TWO_LISTS = 'Give boxes as two lists of dicts, with the "scores" and any "image_id" inside the dicts.'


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
