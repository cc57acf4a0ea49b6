"""Any number of classes an item: one yes or no for each. Sets of labels are counted without a grid of flags."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from hitmiss._core.abilities import Truths
from hitmiss._core.arrays import Array, take, total_by_key
from hitmiss._core.calibration import Calibration
from hitmiss._core.confusion import Confusion
from hitmiss._core.counts import Counts, with_tn
from hitmiss._core.error_table import ErrorTable, threshold_range
from hitmiss._core.items import Items
from hitmiss._core.outcomes import Outcomes
from hitmiss._core.task import MetricValues, Threshold, default_for, is_unknown, remember_last
from hitmiss._tasks.classification.by_class import LabelSets
from hitmiss._tasks.classification.classifier import Classifier, Inferred, undefined_counts
from hitmiss._tasks.classification.profiles import MULTILABEL


class LabelCells(NamedTuple):
    """Some pairs of an item and a class, by item."""

    items: Array
    labels: Array
    true: Array
    flagged: Array


class Multilabel(Classifier):
    profile = MULTILABEL

    def __init__(self, inferred: Inferred):
        super().__init__(inferred)
        if inferred.named.pred is None:
            self.default_threshold = default_for(self.probabilities)

    def is_class(self, label: int) -> Array:
        return self.truth[:, label]

    def flagged(self, threshold: Threshold) -> Array:
        if threshold is None or self.class_scores is None:
            assert self.pred is not None
            return self.pred
        return self.class_scores >= np.array(threshold)

    @remember_last
    def counts(self, threshold: Threshold) -> Counts:
        if is_unknown(threshold):
            return undefined_counts(len(self.classes))
        flagged, weights = self.flagged(threshold), self.items.weights
        masks = (self.truth & flagged, ~self.truth & flagged, self.truth & ~flagged)
        tp, fp, fn = (mask.sum(axis=0) if weights is None else weights @ mask for mask in masks)
        return with_tn(self.items.total, tp=tp, fp=fp, fn=fn)

    def sweep(self, thresholds: Sequence[float]) -> list[tuple[Counts, Confusion | None]]:
        curves = (self.curve(label) for label in range(len(self.classes)))
        columns = [curve.counts[curve.point(np.array(thresholds))] for curve in curves]
        table = Counts(**{x: np.stack([getattr(c, x) for c in columns], axis=1) for x in ("tp", "fp", "fn", "tn")})
        return [(table[stop], None) for stop in range(len(thresholds))]

    @cached_property
    def _calibration(self) -> Calibration | None:
        if self.class_scores is None or not self.probabilities:
            return None
        columns = zip(self.truth.T, self.as_chances(self.class_scores).T, strict=True)
        return Calibration.summed([Calibration.of(true, scores, self.items.weights) for true, scores in columns])

    def calibration(self) -> Calibration | None:
        return self._calibration

    def item_means(self, threshold: Threshold) -> MetricValues:
        return {"subset_accuracy": np.nan if is_unknown(threshold) else self.mean(self.are_exact(threshold))}

    def are_exact(self, threshold: Threshold) -> Array:
        """For each item: whether all of its labels are right."""
        return (self.flagged(threshold) == self.truth).all(axis=1)

    def measured(self, threshold: Threshold) -> MetricValues:
        return self.item_means(threshold)

    def cells(self, threshold: Threshold) -> LabelCells:
        """Those that are true or flagged, or that another threshold could flag."""
        flagged = self.flagged(threshold)
        places = np.nonzero(self.truth | flagged | self.scored)
        return LabelCells(places[0], places[1], self.truth[places], flagged[places])

    def wrong_cells(self, threshold: Threshold) -> LabelCells:
        items, labels = np.nonzero(self.flagged(threshold) != self.truth)
        true = self.truth[items, labels]
        return LabelCells(items, labels, true, ~true)

    def outcomes(self, threshold: Threshold) -> Outcomes:
        items, labels, true, flagged = self.cells(threshold)
        score = flagged.astype(float) if self.class_scores is None else self.class_scores[items, labels]
        return Outcomes(self.items, len(self.classes), True, items, labels, score, true, flagged)

    def truths(self, threshold: Threshold) -> Truths:
        items, labels = np.indices(self.truth.shape, np.int32).reshape(2, -1)
        return Truths(items, labels, (self.flagged(threshold) == self.truth).ravel())

    def errors(self, threshold: Threshold) -> ErrorTable:
        rows, labels, is_fn, _ = self.wrong_cells(threshold)
        none = len(self.classes)
        score = None if self.class_scores is None else self.class_scores[rows, labels]
        return self.error_table(
            rows,
            is_fp=~is_fn,
            is_fn=is_fn,
            truth=np.where(is_fn, labels, none),
            pred=np.where(is_fn, none, labels),
            score=score,
            thresholds=threshold_range(~is_fn, score),
        )


class SparseMultilabel(Multilabel):
    """It has no scores. The few views that need every pair of an item and a class still get the full table."""

    def __init__(self, inferred: Inferred, truth: LabelSets, pred: LabelSets):
        super().__init__(inferred)
        self.true_sets, self.predicted_sets = truth.with_classes(self.classes), pred.with_classes(self.classes)

    @cached_property
    def truth(self) -> Array:
        return self.true_sets.values

    @cached_property
    def pred(self) -> Array:
        return self.predicted_sets.values

    def __getitem__(self, rows: Array) -> Self:
        part = self.without_views()
        vars(part).pop("truth", None)
        vars(part).pop("pred", None)
        part.true_sets, part.predicted_sets = self.true_sets[rows], self.predicted_sets[rows]
        part.items = Items(len(rows), weights=take(self.items.weights, rows))
        return part

    def examples(self) -> Array:
        return self.true_sets.totals()

    @cached_property
    def _cells(self) -> LabelCells:
        true, predicted = self.true_sets.cells, self.predicted_sets.cells
        either = np.union1d(true, predicted)
        items, labels = np.divmod(either, len(self.classes))
        return LabelCells(items, labels, np.isin(either, true), np.isin(either, predicted))

    def cells(self, threshold: Threshold) -> LabelCells:
        return self._cells

    def wrong_cells(self, threshold: Threshold) -> LabelCells:
        is_wrong = self._cells.true != self._cells.flagged
        return LabelCells(*(column[is_wrong] for column in self._cells))

    @remember_last
    def counts(self, threshold: Threshold) -> Counts:
        items, labels, true, flagged = self._cells
        tp, fp, fn = (
            total_by_key(labels[kind], len(self.classes), take(self.items.weights, items[kind]))
            for kind in (true & flagged, ~true, ~flagged)
        )
        return with_tn(self.items.total, tp=tp, fp=fp, fn=fn)

    def are_exact(self, threshold: Threshold) -> Array:
        return np.bincount(self.wrong_cells(threshold).items, minlength=self.items.count) == 0
