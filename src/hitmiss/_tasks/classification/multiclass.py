"""One class an item, out of several. Under a threshold, the model may give no answer."""

from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate

import numpy as np
from msgspec.structs import replace

from hitmiss._core.abilities import Truths
from hitmiss._core.arrays import Array, rows_by_key, take
from hitmiss._core.calibration import Calibration
from hitmiss._core.confusion import Confusion
from hitmiss._core.counts import Counts
from hitmiss._core.error_table import ErrorTable
from hitmiss._core.labels import Labels
from hitmiss._core.outcomes import UNFOUND, Outcomes
from hitmiss._core.task import MetricValues, Threshold, passes, remember_last
from hitmiss._tasks.classification.classifier import Classifier, log_losses
from hitmiss._tasks.classification.profiles import MULTICLASS


class Multiclass(Classifier):
    profile = MULTICLASS

    @cached_property
    def _top(self) -> tuple[Array, Array | None]:
        """The best class of each item, and its score."""
        if self.class_scores is None:
            assert self.pred is not None
            return self.pred, self.confidences
        return self.class_scores.argmax(axis=1).astype(np.int32), self.class_scores.max(axis=1)

    def predicted(self, threshold: Threshold) -> Array:
        """The class of each item; for no answer, one past the last class."""
        if threshold is None and self.pred is not None:
            return self.pred
        best, score = self._top
        if threshold is None or score is None:
            return best
        return np.where(passes(score, best, threshold), best, np.int32(len(self.classes)))

    def labels(self, threshold: Threshold) -> tuple[Array, Array]:
        return self.truth, self.predicted(threshold)

    @remember_last
    def confusion(self, threshold: Threshold) -> Confusion:
        if threshold is None and self._named and isinstance(self._named.pred, Labels):
            assert isinstance(self._named.truth, Labels)
            return Confusion.of_labels(self._named.truth, self._named.pred, self.classes, self.items.weights)
        pred = self.predicted(threshold)
        return Confusion.tally(self.truth, pred, len(self.classes), self.items.weights, threshold is not None)

    @remember_last
    def counts(self, threshold: Threshold) -> Counts:
        return self.confusion(threshold).counts()

    def sweep(self, thresholds: Sequence[float]) -> list[tuple[Counts, Confusion | None]]:
        """For falling thresholds. Both parts are sums, since a difference of weights would leave rounding errors."""
        (best, score), none = self._top, len(self.classes)
        assert score is not None
        admitted = rows_by_key(np.searchsorted(-np.array(thresholds), -score), len(thresholds) + 1)

        def running(pred: Array, steps: list[Array]) -> list[Confusion]:
            weights = self.items.weights
            each = (Confusion.tally(self.truth[rows], pred[rows], none, take(weights, rows), True) for rows in steps)
            return list(accumulate(each, lambda *both: Confusion.summed(both)))

        answered, silent = running(best, admitted[:-1]), running(np.full_like(best, none), admitted[:0:-1])[::-1]
        return [(matrix.counts(), matrix) for matrix in map(Confusion.summed, zip(answered, silent, strict=True))]

    @cached_property
    def _calibration(self) -> Calibration | None:
        best, score = self._top
        if score is None or not self.probabilities:
            return None
        top = Calibration.of(best == self.truth, score, self.items.weights)
        losses = self.losses()
        if not losses:
            return replace(top, squared_error=np.nan, loss=np.nan)
        return replace(top, squared_error=self.total(losses["brier"]), loss=self.total(losses["log_loss"]))

    def losses(self) -> dict[str, Array]:
        if self.class_scores is None or not self.probabilities:
            return {}
        scores = self.as_chances(self.class_scores)
        own = scores[np.arange(len(scores)), self.truth]
        return {"brier": np.einsum("ij,ij->i", scores, scores) - own**2 + (1 - own) ** 2, "log_loss": log_losses(own)}

    def summary_of(self, rows: Array, threshold: Threshold, zero_division: float | None = None) -> MetricValues:
        """With macro F1 and ROC AUC, since accuracy alone hides a slice's rare classes."""
        part = self[rows]
        macro = part.macro(threshold, zero_division)
        return part.summary(threshold, zero_division) | {key: macro[key] for key in ("f1", "roc_auc") if key in macro}

    def calibration(self) -> Calibration | None:
        return self._calibration if self.scored else None

    def measured(self, threshold: Threshold) -> MetricValues:
        values = {}
        if calibration := self.calibration():
            found = calibration.metrics()
            values = {"ece": found["ece"]} if self.class_scores is None else found
        return values | self.item_means(threshold)

    def outcomes(self, threshold: Threshold) -> Outcomes:
        (best, score), n = self._top, self.items.count
        label = self.predicted(None) if threshold is None else best
        wrong = np.flatnonzero(label != self.truth)
        return Outcomes(
            self.items,
            len(self.classes),
            has_tn=True,
            item=np.r_[np.arange(n), wrong],
            label=np.r_[label, self.truth[wrong]],
            score=np.r_[np.ones(n) if score is None else score, np.full(len(wrong), UNFOUND)],
            true=np.r_[label == self.truth, np.ones(len(wrong), bool)],
            counted=np.r_[self.predicted(threshold) < len(self.classes), np.zeros(len(wrong), bool)],
        )

    def truths(self, threshold: Threshold) -> Truths:
        return Truths(np.arange(self.items.count), self.truth, self.predicted(threshold) == self.truth)

    def errors(self, threshold: Threshold) -> ErrorTable:
        """A wrong answer is an FN of one class and an FP of another, and has one row."""
        predicted = self.predicted(threshold)
        rows = np.flatnonzero(predicted != self.truth)
        pred, score = predicted[rows], take(self._top[1], rows)
        if threshold is None and self.class_scores is not None:
            score = self.class_scores[rows, pred]
        # Where the best class is the true one, the item is an error only while the threshold silences it.
        (best, best_score), truth, always = self._top, self.truth[rows], np.full(len(rows), np.inf)
        above = -always if best_score is None else np.where(best[rows] == truth, best_score[rows], -always)
        is_fp, is_fn = pred < len(self.classes), np.ones(len(rows), bool)
        return self.error_table(
            rows, is_fp=is_fp, is_fn=is_fn, truth=truth, pred=pred, score=score, thresholds=(above, always)
        )
