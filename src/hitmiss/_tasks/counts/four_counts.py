"""TP, FP, FN and perhaps TN, as the user counted them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hitmiss._core.confusion import Confusion
from hitmiss._core.counts import OUTCOMES, Count, Counts, both_sides
from hitmiss._core.data import Data
from hitmiss._core.immutable import immutable
from hitmiss._core.messages import Note
from hitmiss._core.metric import Sample, values_of
from hitmiss._core.profile import Profile
from hitmiss._core.task import Figures, Task, Threshold
from hitmiss._metrics.ratios import NPV, SPECIFICITY
from hitmiss._options import Options
from hitmiss._tasks.classification.profiles import BINARY
from hitmiss._tasks.classification.two_classes import two_by_two

WITH_TN = replace(BINARY, name="counts", title="Hits and misses", names_classes=False)
WITHOUT_TN = replace(WITH_TN, class_metrics=[x for x in BINARY.class_metrics if x not in (SPECIFICITY, NPV)])


@immutable
class FourCounts(Task, Data):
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

    @property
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

    def summary(self, threshold: Threshold, zero_division: float | None = None) -> Figures:
        """From the counts as they were given, so that whole numbers stay whole beside an unknown TN."""
        sample = Sample(self.positive_counts(), self.counts(threshold), self.size, zero_division=zero_division)
        return values_of(self.profile.metrics, sample)
