"""Counts that the user already has: TP, FP, FN and perhaps TN, or a confusion matrix."""

import dataclasses
from collections.abc import Sequence
from functools import cached_property
from itertools import compress
from typing import Literal, TypeAlias

import numpy as np
from msgspec.structs import replace

from hitmiss._core.arrays import Array
from hitmiss._core.confusion import Confusion, two_by_two
from hitmiss._core.counts import OUTCOMES, Count, Counts, apply, both_sides
from hitmiss._core.data import Data
from hitmiss._core.frozen import Frozen
from hitmiss._core.labels import ClassFilter, positions
from hitmiss._core.messages import InputError, Note, joined_notes
from hitmiss._core.metric import SQUARED_STEPS, Metric, Sample, values_of
from hitmiss._core.profile import Profile, Words
from hitmiss._core.task import MetricValues, Task, Threshold
from hitmiss._metrics.ratios import F1, FN, FP, NPV, OBJECTS, PRECISION, PREDICTED, RECALL, SPECIFICITY, SUPPORT, TP
from hitmiss._options import Options
from hitmiss._tasks.classification.profiles import BINARY, MULTICLASS

WITH_TN = replace(BINARY, name="counts", title="Hits and misses", names_classes=False)
WITHOUT_TN = replace(WITH_TN, class_metrics=[x for x in BINARY.class_metrics if x not in (SPECIFICITY, NPV)])
# What a cell holds. Shares are of the cell's true class, or of its predicted one.
Unit: TypeAlias = Literal["items", "weights", "true_shares", "predicted_shares"]
KNOWN_FROM = {"true_shares": ("recall", "balanced_accuracy"), "predicted_shares": ("precision",)}
OF_A_DETECTOR = replace(
    MULTICLASS,
    name="detection",
    title="Object detector",
    metrics=(OBJECTS, TP, FP, FN, PRECISION, RECALL, F1),
    class_metrics=(SUPPORT, PREDICTED, TP, FP, FN, PRECISION, RECALL, F1),
    headline=(RECALL, PRECISION),
    slider=(TP, FP, FN, RECALL, PRECISION, F1),
    brief=(F1,),
    one_class_per_item=False,
    words=Words(
        item="object", examples="objects", truths="objects", predictions="boxes drawn", no_class="(background)"
    ),
)


class FourCounts(Frozen, Task, Data):
    tp: float
    fp: float
    fn: float
    tn: float | None = None

    classes = ("negative", "positive")
    positive = 1
    has_counts = True

    @property
    def data(self) -> "FourCounts":  # type: ignore[override]
        return self

    def with_data(self, data: "FourCounts") -> "FourCounts":
        return data

    @property
    def size(self) -> Count:
        return self.tp + self.fn + self.fp + self.positive_counts().tn

    @cached_property
    def profile(self) -> Profile:  # type: ignore[override]
        return WITH_TN if self.has_tn else WITHOUT_TN

    @property
    def has_tn(self) -> bool:  # type: ignore[override]
        return self.tn is not None

    @property
    def notes(self) -> Sequence[Note]:  # type: ignore[override]
        message = f"Accuracy, specificity, NPV, MCC and kappa need TN, the true negatives. Give them with {Options.tn}."
        return [] if self.has_tn else [Note("no_tn", message)]

    @classmethod
    def joined(cls, parts: Sequence["FourCounts"]) -> "FourCounts":
        known = [name for name in OUTCOMES if all(getattr(part, name) is not None for part in parts)]
        return cls(**{name: sum(getattr(part, name) for part in parts) for name in known})

    def positive_counts(self) -> Counts:
        return Counts(tp=self.tp, fp=self.fp, fn=self.fn, tn=np.nan if self.tn is None else self.tn)

    def counts(self, threshold: Threshold) -> Counts:
        return both_sides(self.positive_counts())

    def confusion(self, threshold: Threshold) -> Confusion | None:
        return two_by_two(both_sides(self.positive_counts())) if self.has_tn else None

    def summary(self, threshold: Threshold, zero_division: float | None = None) -> MetricValues:
        """From the counts as they were given, so that whole numbers stay whole beside an unknown TN."""
        steps = {SQUARED_STEPS: self.fp + self.fn}
        sample = Sample(self.positive_counts(), self.counts(threshold), self.size, steps, zero_division)
        return values_of(self.profile.metrics, sample)


class Matrix(Frozen, Task, Data):
    """A detector's has a last row and column for the background, which hold its false positives and its misses."""

    classes: tuple[str, ...]
    cells: Confusion
    notes: tuple[Note, ...] = ()
    unit: Unit = "items"
    only: tuple[str, ...] | None = None

    @cached_property
    def profile(self) -> Profile:  # type: ignore[override]
        return MULTICLASS if self.has_tn else OF_A_DETECTOR

    @property
    def has_tn(self) -> bool:  # type: ignore[override]
        return not self.cells.has_none

    @property
    def binomial(self) -> bool:
        return self.unit == "items"

    @property
    def data(self) -> "Matrix":  # type: ignore[override]
        return self

    def with_data(self, data: "Matrix") -> "Matrix":
        return data

    @property
    def size(self) -> Count:
        return self.counts(None).support.sum()

    @classmethod
    def joined(cls, parts: Sequence["Matrix"]) -> "Matrix":
        if len({part.has_tn for part in parts}) > 1:
            raise InputError("Only some of the matrices have a background. Merge only parts of one evaluation.")
        classes = tuple(dict.fromkeys(name for part in parts for name in part.classes))
        cells = Confusion.summed([part.cells_among(classes, part.classes) for part in parts])
        unit: Unit = "items" if all(part.unit == "items" for part in parts) else "weights"
        return cls(classes, cells, joined_notes([part.notes for part in parts]), unit, parts[0].only)

    def cells_among(self, classes: Sequence[str], names: Sequence[str], exclude: Sequence[str] = ()) -> Confusion:
        """The cells under other classes, where `names` are those of the present ones."""
        if self.unit in KNOWN_FROM:
            raise InputError(
                "A matrix of shares has lost the classes' sizes, so it cannot be merged or cut. Give the counts."
            )
        places, cells = np.r_[positions(names, classes), len(classes)], self.cells
        kept = np.r_[positions(names, exclude) < 0, True][cells.rows]
        rows, columns = places[cells.rows[kept]], places[cells.columns[kept]]
        return Confusion.tally(rows, columns, len(classes), cells.cells[kept], cells.has_none)

    def filtered(self, wanted: ClassFilter) -> "Matrix":
        """Drops the excluded rows. Their classes stay only if other rows predict them."""
        names, notes = list(map(wanted.rename, self.classes)), (*self.notes, *wanted.unmatched(self.classes))
        only = wanted.only or (self.only and tuple(map(wanted.rename, self.only)))
        classes, cells = tuple(dict.fromkeys(names)), self.cells
        if wanted.exclude or len(classes) < len(names):
            is_predicted = self.cells_among(classes, names, wanted.exclude).counts().predicted > 0
            classes = tuple(compress(classes, is_predicted | (positions(classes, wanted.exclude) < 0)))
            cells = self.cells_among(classes, names, wanted.exclude)
        return Matrix(classes, cells, notes, self.unit, only)

    def counts(self, threshold: Threshold) -> Counts:
        counts = self.cells.counts()
        if self.unit in KNOWN_FROM:
            return apply(lambda count: count * np.nan, counts)
        return counts if self.has_tn else dataclasses.replace(counts, tn=np.nan)

    def from_shares(self, metrics: Sequence[Metric]) -> MetricValues:
        """The few metrics that a matrix of shares still gives."""
        known = [metric for metric in metrics if metric.key in KNOWN_FROM.get(self.unit, ())]
        shares = self.cells.counts()
        return values_of(known, Sample(shares, shares, self.size))

    def summary(self, threshold: Threshold, zero_division: float | None = None) -> MetricValues:
        of_classes = [metric for metric in self.profile.metrics if metric.key == "balanced_accuracy"]
        return super().summary(threshold, zero_division) | self.from_shares(of_classes)

    def class_values(self, threshold: Threshold, zero_division: float | None = None) -> dict[str, Array]:
        return super().class_values(threshold, zero_division) | self.from_shares(self.profile.class_metrics)

    def confusion(self, threshold: Threshold) -> Confusion:
        return self.cells
