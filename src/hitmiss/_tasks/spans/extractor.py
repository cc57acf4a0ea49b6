"""A model that finds spans, as a task: they are matched once, by the matcher of boxes, and read at any threshold."""

from collections.abc import Iterator
from functools import cached_property
from typing import Self

import numpy as np
from msgspec.structs import replace

from hitmiss._core.abilities import ErrorSpans, SpanTask, Truths
from hitmiss._core.arrays import Array, inverse, pick
from hitmiss._core.boxes import Boxes, corners
from hitmiss._core.calibration import Calibration, within_unit_range
from hitmiss._core.confusion import Confusion
from hitmiss._core.counts import Counts
from hitmiss._core.data import ItemData
from hitmiss._core.error_table import ErrorBoxes, ErrorTable, threshold_range
from hitmiss._core.items import different_test_sets
from hitmiss._core.labels import natural_order
from hitmiss._core.messages import InputError, some
from hitmiss._core.metric import total
from hitmiss._core.outcomes import UNFOUND, Outcomes
from hitmiss._core.profile import Profile, Words
from hitmiss._core.task import MetricValues, Task, Threshold, passes, remember_last
from hitmiss._metrics.ratios import F1, FN, FNR, FP, PRECISION, PREDICTED, RECALL, SUPPORT, TP
from hitmiss._options import Options, Subject
from hitmiss._tasks.detection.detector import RELATIONS
from hitmiss._tasks.detection.error_causes import fingerprints_of
from hitmiss._tasks.detection.matching import ImageSet, partners_in, scores_of
from hitmiss._tasks.spans.documents import Documents, listed

ANY_OVERLAP = 1e-9
LEVELS = {"exact": 1.0, "overlap": ANY_OVERLAP}  # the IoU that makes a hit
DOCUMENTS = total("documents", "documents", lambda sample: sample.size)
PROFILE = Profile(
    name="spans",
    title="Spans",
    metrics=(DOCUMENTS, TP, FP, FN, PRECISION, RECALL, F1),
    class_metrics=(SUPPORT, PREDICTED, TP, FP, FN, PRECISION, RECALL, F1),
    headline=(RECALL, PRECISION),
    slider=(TP, FP, FN, RECALL, PRECISION, F1),
    slice_columns=(DOCUMENTS, PRECISION, RECALL),
    slice_rates=(FNR,),
    compared_by_slice=(PRECISION, RECALL, F1),
    words=Words(
        input="spans",
        item="document",
        prediction="span",
        examples="spans",
        truths="spans",
        predictions="predicted spans",
        scored="spans",
        negatives="documents",
        no_class="(no span)",
    ),
)


class Extractor(SpanTask):
    profile = PROFILE
    has_tn = binomial = False
    data: Documents

    def __init__(self, data: Documents):
        if not data.items.count:
            raise InputError("There are no documents to evaluate.")
        self.data, self.items, self.classes, self.notes = data, data.items, data.classes, data.notes
        self.truth, self.pred, self.texts = data.truth, data.pred, data.texts
        self.iou, self.settings = LEVELS[data.match], {"match": data.match}
        self.causes = {"fp": ("wrong_class", "wrong_boundary", "spurious")}
        self.causes["fn"] = ("wrong_class", "wrong_boundary", "missed")
        self.objects = np.arange(len(data.truth))
        self.scores, self.scored = scores_of(data.pred), data.pred.score is not None
        self._ranking = np.argsort(-self.scores, kind="stable")
        taken = self.nearest(self.pred[self._ranking], self.truth, self.iou, same_class=True, exclusive=True)
        self._finder = pick(self._ranking, inverse(taken, len(self.truth)), -1)
        self.is_hit = inverse(self._finder, len(self.pred)) >= 0

    @property
    def finder(self) -> Array:
        return self._finder

    def nearest(
        self, seekers: Boxes, sought: Boxes, iou: float, *, same_class: bool | None, exclusive: bool = False
    ) -> Array:
        return partners_in(ImageSet(self.size), seekers, sought, iou, RELATIONS[same_class], exclusive=exclusive)

    @remember_last
    def counted(self, threshold: Threshold) -> Array:
        return np.ones(len(self.pred), bool) if threshold is None else passes(self.scores, self.pred.label, threshold)

    def truths(self, threshold: Threshold) -> Truths:
        return Truths(self.truth.image, self.truth.label, pick(self.counted(threshold), self.finder, False))

    @remember_last
    def outcomes(self, threshold: Threshold) -> Outcomes:
        unfound = self.truth[np.flatnonzero(self.finder < 0)]
        return Outcomes(
            self.items,
            len(self.classes),
            has_tn=False,
            item=np.r_[self.pred.image, unfound.image],
            label=np.r_[self.pred.label, unfound.label],
            score=np.r_[self.scores, np.full(len(unfound), UNFOUND)],
            true=np.r_[self.is_hit, np.ones(len(unfound), bool)],
            counted=np.r_[self.counted(threshold), np.zeros(len(unfound), bool)],
        )

    def counts(self, threshold: Threshold) -> Counts:
        outcomes = self.outcomes(threshold)
        return outcomes.count_by(outcomes.label, len(self.classes))

    def summary_of(self, rows: Array, threshold: Threshold, zero_division: float | None = None) -> MetricValues:
        return self[rows].summary(threshold, zero_division)

    def calibration(self) -> Calibration | None:
        return Calibration.of(self.is_hit, self.scores) if self.scored and within_unit_range(self.scores) else None

    def _wrong(self, threshold: Threshold) -> tuple[Array, Array]:
        """The predictions that are false positives, by falling score; and the truths that are false negatives."""
        is_false = self.counted(threshold) & ~self.is_hit
        return self._ranking[is_false[self._ranking]], np.flatnonzero(~self.truths(threshold).found)

    def _mistaken_for(self, fp: Array, fn: Array) -> Array:
        """For each FP: the FN that it would match but for its class, or -1."""
        return pick(fn, self.nearest(self.pred[fp], self.truth[fn], self.iou, same_class=False, exclusive=True), -1)

    def _touched(self, seekers: Boxes, sought: Boxes, rows: Array) -> Array:
        """For each seeker: the one among `rows` that it overlaps most, of its own class if any is; or -1."""
        own, other = (self.nearest(seekers, sought[rows], ANY_OVERLAP, same_class=same) for same in (True, False))
        return pick(rows, np.where(own >= 0, own, other), -1)

    @remember_last
    def confusion(self, threshold: Threshold) -> Confusion:
        (fp, fn), none = self._wrong(threshold), len(self.classes)
        mistaken, hits = self._mistaken_for(fp, fn), self.truth.label[self.truths(threshold).found]
        unpaired = self.truth.label[np.setdiff1d(fn, mistaken)]
        truth = np.r_[hits, pick(self.truth.label, mistaken, none), unpaired]
        pred = np.r_[hits, self.pred.label[fp], np.full(len(unpaired), none)]
        return Confusion.tally(truth, pred, none, has_none=True)

    def _partners(self, fp: Array, fn: Array) -> tuple[Array, Array, Array]:
        """For the FPs, then the FNs: the row of the truth and of the prediction, or -1; and the place of the cause."""
        mistaken_for = self._mistaken_for(fp, fn)
        mistaken_by = pick(fp, inverse(mistaken_for, len(self.truth))[fn], -1)
        near_truth = self._touched(self.pred[fp], self.truth, fn[mistaken_by < 0])
        near_pred = self._touched(self.truth[fn], self.pred, fp[mistaken_for < 0])
        mistaken, near = np.r_[mistaken_for, mistaken_by], np.r_[near_truth, near_pred]
        other = np.where(mistaken >= 0, mistaken, near)
        cause = np.select([mistaken >= 0, near >= 0], [0, 1], 2)
        return np.r_[other[: len(fp)], fn], np.r_[fp, other[len(fp) :]], cause

    @cached_property
    def _fingerprints(self) -> tuple[Array, Array]:
        unscored = replace(self.pred, score=None)  # the same span is the same error, whichever model gives it
        return fingerprints_of(self.truth, self.classes, "truth"), fingerprints_of(unscored, self.classes, "pred")

    def _table(self, fp: Array, fn: Array) -> ErrorTable:
        truth, pred, none = self.truth, self.pred, len(self.classes)
        truth_row, pred_row, cause = self._partners(fp, fn)
        is_fp = np.arange(len(cause)) < len(fp)
        predicted, true = corners(pick(pred.xywh, pred_row, np.nan)), corners(pick(truth.xywh, truth_row, np.nan))
        deciding = np.r_[fp, self.finder[fn]]  # the prediction whose score makes or fixes the error
        above, up_to = threshold_range(is_fp, pick(self.scores, deciding, UNFOUND) if self.scored else None)
        return ErrorTable(
            items=self.items,
            item=np.r_[pred.image[fp], truth.image[fn]],
            is_fp=is_fp,
            is_fn=~is_fp,
            truth=pick(truth.label, truth_row, none),
            pred=pick(pred.label, pred_row, none),
            score=pick(self.scores, np.where(pred_row >= 0, pred_row, deciding), np.nan) if self.scored else None,
            above=above,
            up_to=up_to,
            fingerprint=np.r_[self._fingerprints[1][fp], self._fingerprints[0][fn]],
            boxes=ErrorBoxes(
                cause=np.where(is_fp, np.array(self.causes["fp"])[cause], np.array(self.causes["fn"])[cause]),
                own=np.where(is_fp[:, None], predicted, true),
                other=np.where(is_fp[:, None], true, predicted),
                truth_row=truth_row,
                pred_row=pred_row,
            ),
        )

    @remember_last
    def errors(self, threshold: Threshold) -> ErrorTable:
        return self._table(*self._wrong(threshold))

    def contested_errors(self, thresholds: Array) -> Iterator[ErrorSpans]:
        """A cause can change only where a wrong prediction overlaps a true span."""
        wrong, _ = self._wrong(None)
        wrong = wrong[self.nearest(self.pred[wrong], self.truth, ANY_OVERLAP, same_class=None) >= 0]
        touched = np.flatnonzero(self.nearest(self.truth, self.pred[wrong], ANY_OVERLAP, same_class=None) >= 0)
        found_at = pick(self.scores, self.finder[touched], UNFOUND)
        for stop, threshold in enumerate(thresholds.tolist()):
            errors = self._table(wrong[self.scores[wrong] >= threshold], touched[found_at < threshold])
            yield ErrorSpans(errors, stop, np.full(len(errors), stop))

    @remember_last
    def sections(self, threshold: Threshold) -> MetricValues:
        fp, fn = self._wrong(threshold)
        by_kind = zip(self.causes.items(), np.split(self._partners(fp, fn)[2], [len(fp)]), strict=True)
        counts = {
            kind: dict(zip(names, np.bincount(causes, minlength=len(names)).tolist(), strict=True))
            for (kind, names), causes in by_kind
        }
        return {"causes": counts}

    def with_data(self, data: Documents) -> "Extractor":
        return Extractor(data)

    def merge_settings(self) -> dict[Subject, object]:
        return super().merge_settings() | {Options.match: self.data.match}

    def paired(self, other: Self, own_data: ItemData, other_data: ItemData) -> tuple[Task, Task]:
        assert isinstance(own_data, Documents) and isinstance(other_data, Documents)
        if own_data.match != other_data.match:
            raise InputError(f"The two were evaluated with different {Options.match}. Give both the same.")
        classes = natural_order([*self.classes, *other.classes])
        old, new = own_data.with_classes(classes), other_data.with_classes(classes)
        before, after = (listed(data.truth, classes, self.size) for data in (old, new))
        if differ := [row for row in range(self.size) if before[row] != after[row]]:
            raise different_test_sets(f"the true spans differ in {some(old.items.names(np.array(differ)))}")
        return Extractor(old), Extractor(new)
