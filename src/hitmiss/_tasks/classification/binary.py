"""Two classes, of which one is sought."""

from collections.abc import Sequence
from functools import cached_property, partial

import numpy as np
from msgspec.structs import replace

from hitmiss._core.abilities import Truths
from hitmiss._core.arrays import Array, take
from hitmiss._core.calibration import Calibration
from hitmiss._core.confusion import Confusion, in_class_order, two_by_two
from hitmiss._core.counts import Counts
from hitmiss._core.curve import Curve
from hitmiss._core.error_table import ErrorTable, threshold_range
from hitmiss._core.messages import Note
from hitmiss._core.outcomes import Outcomes
from hitmiss._core.parallel import over_rows
from hitmiss._core.ranking import Ranking, RankingSample, are_few, areas_by_lookup
from hitmiss._core.task import MetricValues, Threshold, default_for, is_unknown, remember_last
from hitmiss._options import Options
from hitmiss._tasks.classification.classifier import Classifier, Inferred, log_losses, undefined_counts
from hitmiss._tasks.classification.profiles import BINARY


class Binary(Classifier):
    profile = BINARY
    positive: int

    def __init__(self, inferred: Inferred, positive: int):
        super().__init__(inferred)
        self.positive = positive
        if self.class_scores is not None:
            self.score = np.ascontiguousarray(self.class_scores[:, positive])
            if self.pred is None:
                self.pred = self.class_scores.argmax(axis=1).astype(np.int32)
        if self.score is None and self.confidences is not None and self.probabilities:
            self.score = np.where(self.pred == positive, self.confidences, 1 - self.confidences)
        self.scored = self.score is not None
        if self.pred is None:
            self.default_threshold = default_for(self.probabilities)
        if self.score is not None and self.data.rules.lower_is_positive:
            self.score, self.direction, self.probabilities = -self.score, -1, False
            self.logit_order = None if self.logit_order is None else -self.logit_order

    @property
    def notes(self) -> Sequence[Note]:  # type: ignore[override]
        if not self.has_confidences_as_scores():
            return super().notes
        message = (
            "The scores were taken as the positive class's, though none is below 0.5 and the predictions do not "
            f"follow them. If each is the predicted class's, name them with {Options.confidences}."
        )
        return [*super().notes, Note("score_may_be_confidence", message)]

    def has_confidences_as_scores(self) -> bool:
        if not (isinstance(scores := self.data.scores, np.ndarray) and self.data.pred and self.probabilities):
            return False
        flagged = self.flagged(None)
        return bool(scores.min() >= 0.5 and scores[~flagged].max(initial=0) > scores[flagged].min(initial=1))

    @cached_property
    def _true(self) -> Array:
        return self.is_class(self.positive)

    def flagged(self, threshold: Threshold, rows: slice = slice(None)) -> Array:
        if threshold is None or self.score is None:
            assert self.pred is not None
            return self.pred[rows] == self.positive
        return self.score[rows] >= threshold

    def labels(self, threshold: Threshold) -> tuple[Array, Array]:
        return self.truth, np.where(self.flagged(threshold), self.positive, 1 - self.positive)

    @remember_last
    def counts(self, threshold: Threshold) -> Counts:
        if is_unknown(threshold):
            return undefined_counts(2)
        true, weights = self._true, self.items.weights

        def cells(rows: slice) -> Array:
            real, flagged = true[rows], self.flagged(threshold, rows)
            if weights is not None:
                return np.bincount(2 * real + flagged, weights[rows], 4)
            tp, positives, predicted = map(np.count_nonzero, (real & flagged, real, flagged))
            return np.array([len(real) - positives - predicted + tp, predicted - tp, positives - tp, tp])

        tn, fp, fn, tp = np.sum(over_rows(cells, len(true)), axis=0)
        return in_class_order(Counts(tp=tp, fp=fp, fn=fn, tn=tn), self.positive)

    def confusion(self, threshold: Threshold) -> Confusion | None:
        return None if is_unknown(threshold) else two_by_two(self.counts(threshold))

    def sweep(self, thresholds: Sequence[float]) -> list[tuple[Counts, Confusion | None]]:
        curve = self.curve()
        counts = [in_class_order(curve.counts[point], self.positive) for point in curve.point(np.array(thresholds))]
        return [(classes, two_by_two(classes)) for classes in counts]

    @property
    def ranked_score(self) -> Array:
        """What orders the items, from the least to the most likely to be positive."""
        assert self.score is not None
        if self.logit_order is None:
            return self.score
        return self.logit_order if self.class_scores is None else self.ranked_column(self.positive)

    @cached_property
    def _ranking(self) -> Ranking:
        return Ranking.of(self._true, self.ranked_score, self.items.weights)

    def ranking(self, label: int, resampled: bool = False) -> Ranking:
        if label != self.positive:
            if self.class_scores is not None:
                return super().ranking(label, resampled)
            return self.ranking(self.positive, resampled).mirrored()
        if resampled:
            return Ranking.of(self._true, self.ranked_score, self.items.weights, self.items.units())
        return self._ranking

    def ranked_outcomes(self) -> Outcomes:
        return replace(self.outcomes(0.0), score=self.ranked_score)

    def rankings(self, resampled: bool = False) -> list[Ranking]:
        return [self.ranking(label, resampled) for label in (0, 1)] if self.scored else []

    @cached_property
    def _positive_areas(self) -> dict[str, float]:
        if self.score is None:
            return {}
        if "_ranking" in vars(self) or self.items.weights is not None or not are_few(self._true):
            return self.areas_of(self._ranking)
        return self.areas_in(RankingSample(partial(areas_by_lookup, self._true, self.ranked_score), self.scored_curve))

    def class_areas(self) -> list[dict[str, float]]:
        if not self.scored:
            return []
        negative = self.areas_of(self.ranking(1 - self.positive))
        return [negative, self._positive_areas] if self.positive else [self._positive_areas, negative]

    @cached_property
    def _curve(self) -> Curve:
        self.require_scores("A curve")
        return self._ranking.curve()

    def scored_curve(self, label: int | None = None) -> Curve:
        return self._curve if label in (None, self.positive) or not self.scored else self.ranking(label or 0).curve()

    @cached_property
    def _calibration(self) -> Calibration | None:
        if self.score is None or not self.probabilities:
            return None
        return Calibration.of(self._true, self.as_chances(self.score), self.items.weights)

    def calibration(self) -> Calibration | None:
        return self._calibration

    def losses(self) -> dict[str, Array]:
        if self.score is None or not self.probabilities:
            return {}
        chances = self.as_chances(self.score)
        own = np.where(self._true, chances, 1 - chances)
        return {"brier": (1 - own) ** 2, "log_loss": log_losses(own)}

    def measured(self, threshold: Threshold) -> MetricValues:
        calibration = self._calibration.metrics() if self._calibration else {}
        return self._positive_areas | calibration | self.item_means(threshold)

    def outcomes(self, threshold: Threshold) -> Outcomes:
        flagged, n = self.flagged(threshold), self.items.count
        score = flagged.astype(float) if self.score is None else self.score
        return Outcomes(self.items, 1, True, np.arange(n), np.zeros(n, np.int32), score, self._true, flagged)

    def truths(self, threshold: Threshold) -> Truths:
        return Truths(np.arange(self.items.count), self.truth, self.flagged(threshold) == self._true)

    def errors(self, threshold: Threshold) -> ErrorTable:
        rows = np.flatnonzero(self.flagged(threshold) != self._true)
        truth, is_fn, score = self.truth[rows], self._true[rows], take(self.score, rows)
        thresholds = threshold_range(~is_fn, score)
        return self.error_table(
            rows, is_fp=~is_fn, is_fn=is_fn, truth=truth, pred=1 - truth, score=score, thresholds=thresholds
        )
