"""When almost nothing matches, tries the usual mix-ups, and names the one that would explain it."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from hitmiss._core.problems import InputError, Note
from hitmiss._detection.detector import Detector
from hitmiss._io.boxes.assembly import Interpretation, assemble
from hitmiss._io.boxes.class_join import is_numbered
from hitmiss._io.boxes.image_join import JoinedImages
from hitmiss._io.boxes.listing import BOX_FORMATS, Listing

HEALTHY = 0.4  # of the boxes that could match
LEAST_GAIN, LEAST_FACTOR, FEWEST_HITS = 0.25, 2.5, 2

Trial = tuple[str, str, Listing, Interpretation]  # the mix-up, the option, and the input under it


def matched_share(detector: Detector) -> float:
    return np.count_nonzero(detector.is_hit) / max(min(len(detector.objects), len(detector.is_hit)), 1)


def trials(truth: Listing, pred: Listing, how: Interpretation) -> Iterator[Trial]:
    true_format, pred_format = how.truth_box_format or truth.box_format, how.pred_box_format or pred.box_format
    for other in BOX_FORMATS:
        if other != pred_format:
            yield (
                f"the predicted boxes are {other}",
                f"--pred-box-format {other}",
                pred,
                replace(how, pred_box_format=other),
            )
        if other != true_format:
            yield (
                f"the true boxes are {other}",
                f"--truth-box-format {other}",
                pred,
                replace(how, truth_box_format=other),
            )
    if is_numbered(pred):
        for offset in {how.class_offset - 1, how.class_offset + 1}:
            yield (
                "the class numbers are off by one",
                f"--class-offset {offset}",
                pred,
                replace(how, class_offset=offset),
            )
    if how.pred_relative:
        yield "the predicted boxes are in pixels", "no --pred-relative", pred, replace(how, pred_relative=False)
    if pred.format in ("yolo", "text") and pred.score is not None:
        scores, numbers = pred.score, pred.numbers
        first = replace(pred, score=numbers[:, 0].copy(), numbers=np.c_[numbers[:, 1:], scores])
        last = replace(pred, score=numbers[:, 3].copy(), numbers=np.c_[scores, numbers[:, :3]])
        yield "the score comes before the box", "--pred-score-column first", first, how
        yield "the score comes after the box", "--pred-score-column last", last, how


def diagnose(
    truth: Listing, pred: Listing, joined: JoinedImages, how: Interpretation, detector: Detector | None
) -> Note | None:
    """`detector` is None where the input as it stands was refused."""
    share = matched_share(detector) if detector else 0
    if share >= HEALTHY or not len(truth) or not len(pred):
        return None
    best, note = max(share + LEAST_GAIN, share * LEAST_FACTOR), None
    for mix_up, option, listing, other in trials(truth, pred, how):
        try:
            tried = Detector(assemble(truth, listing, joined, other))
        except InputError:
            continue
        if matched_share(tried) > best and np.count_nonzero(tried.is_hit) >= FEWEST_HITS:
            best = matched_share(tried)
            message = f"It looks as if {mix_up}: with {option}, {best:.0%} of the boxes would match"
            note = Note("likely_mix_up", f"{message}, against {share:.0%} as they are." if detector else f"{message}.")
    return note
