"""A classifier's results without its rows, for data too large to keep. Its size does not grow with the rows."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
from msgspec.structs import replace

from hitmiss._core.arrays import Array, ratio
from hitmiss._core.calibration import Calibration
from hitmiss._core.confusion import Confusion, in_class_order, two_by_two
from hitmiss._core.counts import OUTCOMES, Count, Counts
from hitmiss._core.curve import Curve
from hitmiss._core.data import Data
from hitmiss._core.frozen import Frozen
from hitmiss._core.histogram import Histogram
from hitmiss._core.labels import Labels
from hitmiss._core.messages import InputError, Note, joined_notes
from hitmiss._core.score_precision import ScorePrecision
from hitmiss._core.task import MetricValues, Task, Threshold, is_unknown
from hitmiss._metrics.scores import partial_auc, partial_auc_of
from hitmiss._options import Options, Subject
from hitmiss._tasks.classification.by_class import ByClass
from hitmiss._tasks.classification.classifier import Classifier, on_scores
from hitmiss._tasks.classification.predictions import Predictions
from hitmiss._tasks.classification.profiles import PROFILES

MOST_BINS, FEWEST_BINS, BINS_IN_ALL = 2**18, 2**8, 2**21


class SummarySettings(Frozen):
    """What all parts of a summary share."""

    name: str
    classes: tuple[str, ...]
    positive: int | None
    settings: dict[str, Any]
    threshold: Threshold  # as the user states it
    binomial: bool
    only: tuple[str, ...] | None = None


class StreamingSummary(Frozen, Task, Data):
    kind: SummarySettings
    n: int
    weight: float
    totals: Counts  # by class, at the kind's threshold
    truths: Array  # the support, which is known even where the totals are not
    cells: Confusion | None
    sums: Mapping[str, float]  # of the metrics that are means over the items
    reliability: Calibration | None
    histograms: tuple[Histogram, ...]  # by class; then, with a score for each class, of all together
    input_notes: tuple[Note, ...]

    def __post_init__(self) -> None:
        kind = self.kind
        profile, direction = PROFILES[kind.name], -1 if kind.settings.get("lower_is_positive") else 1
        if max_fpr := kind.settings.get("max_fpr"):
            profile = profile.with_metric(partial_auc(max_fpr))
        vars(self).update(profile=profile, classes=kind.classes, positive=kind.positive, settings=kind.settings)
        vars(self).update(
            default_threshold=kind.threshold, scored=bool(self.histograms), direction=direction, only=kind.only
        )

    @property
    def data(self) -> "StreamingSummary":  # type: ignore[override]
        return self

    def with_data(self, data: "StreamingSummary") -> "StreamingSummary":
        return data

    @property
    def size(self) -> Count:
        return self.n

    @property
    def has_curve(self) -> bool:
        return self.scored and self.positive is not None

    @classmethod
    def of(cls, task: Classifier, threshold: Threshold, binomial: bool) -> "StreamingSummary":
        has_areas = task.class_scores is not None or task.score is not None
        ranked_classes = range(len(task.classes)) if has_areas else ()
        curves = (task.without_logit_order.ranking(label).curve() for label in ranked_classes)
        histograms = [Histogram.of(curve, bins_for(task.classes)) for curve in curves]
        if task.logit_order is not None and any(map(task.ties_by_rounding, ranked_classes)):
            raise InputError(
                "Some logits are so large that right and wrong answers tie at a probability of 1, and a summary cannot "
                f"keep their order. Leave out {Options.logits}, or raise {Options.keep_rows}."
            )
        if task.class_scores is not None:
            histograms.append(Histogram.joined([histograms[label] for label in task.shown], MOST_BINS))
        cutoff = task.cutoffs(task.stated(threshold) if isinstance(threshold, float) else threshold)
        means = task.item_means(cutoff)
        return cls(
            SummarySettings(
                task.profile.name, task.classes, task.positive, dict(task.settings), threshold, binomial, task.only
            ),
            task.items.count,
            task.items.total,
            task.counts(cutoff),
            task.support(cutoff),
            task.confusion(cutoff),
            {name: np.nan_to_num(mean * task.items.total) for name, mean in means.items()},
            task.calibration(),
            tuple(histograms),
            tuple(task.input_notes),
        )

    @classmethod
    def joined(cls, parts: Sequence["StreamingSummary"]) -> "StreamingSummary":
        first = parts[0]
        if len({(repr(part.kind), len(part.histograms), part.reliability is None) for part in parts}) > 1:
            raise InputError(
                "Summaries merge only if they were made with the same classes, threshold and settings. "
                f"Evaluate each part with the same {Options.classes} and {Options.threshold}."
            )
        limits = [bins_for(first.classes)] * len(first.classes) + [MOST_BINS]
        by_place = zip(zip(*(part.histograms for part in parts), strict=True), limits, strict=False)
        return replace(
            first,
            n=sum(part.n for part in parts),
            weight=sum(part.weight for part in parts),
            truths=np.sum([part.truths for part in parts], axis=0),
            totals=Counts(**{name: sum(getattr(part.totals, name) for part in parts) for name in OUTCOMES}),
            cells=first.cells and Confusion.summed([part.cells for part in parts if part.cells]),
            sums={name: sum(part.sums[name] for part in parts) for name in first.sums},
            reliability=first.reliability and Calibration.summed([x.reliability for x in parts if x.reliability]),
            histograms=tuple(Histogram.joined(histograms, most) for histograms, most in by_place),
            input_notes=joined_notes([part.input_notes for part in parts]),
        )

    @property
    def binomial(self) -> bool:
        return self.kind.binomial

    @property
    def notes(self) -> Sequence[Note]:  # type: ignore[override]
        message = f"The {self.n:,} rows were too many to keep, so they were summarised. The counts are exact"
        message += "; ROC AUC and AP lie within the bounds given." if self.histograms else "."
        lacking = "error lists, slices, comparisons, advice on items or check for repeated ids"
        lacking = f"{'intervals for the areas' if self.binomial else 'intervals'}, {lacking}"
        notes = [
            *self.input_notes,
            Note("summarised", f"{message} A summary has no {lacking}. {Options.keep_rows} raises the limit."),
        ]
        if not self.histograms:
            return notes
        return [*notes, *on_scores(self, self.stated(self._edges))]

    def refuse(self, view: Subject) -> NoReturn:
        raise InputError(
            f"{view} needs the rows, and these were summarised. Raise {Options.keep_rows}, or evaluate a sample."
        )

    def require_scores(self, view: Subject) -> None:
        if self.positive is None or not self.histograms:
            self.refuse(view)

    def require_movable(self, threshold: Any) -> None:
        if threshold != self.kind.threshold:
            self.require_scores("Another threshold")

    def curve(self, label: int | None = None) -> Curve:
        label = self.positive if label is None else label
        if label is None or not self.histograms:
            self.refuse("This curve")
        return self.histograms[label].curve()

    def cutoff(self, threshold: float) -> float:
        """Its own threshold met the scores when they were counted. Each bin's lowest and highest score are known."""
        if self.is_own(threshold) or self.positive is None or not self.histograms:
            return threshold
        return ScorePrecision(self._edges).cutoff(threshold)

    def is_own(self, threshold: Threshold) -> bool:
        return is_unknown(threshold) or threshold == self._counted_at

    @cached_property
    def _counted_at(self) -> Threshold:
        """The threshold of the totals, on the scale of the histograms."""
        stated = self.kind.threshold
        if self.direction > 0 or self.positive is None or not isinstance(stated, float):
            return stated
        # Version 0.2 counted without negating the threshold, and the histogram shows whether that happened.
        cutoff, curve = ScorePrecision(self._edges).cutoff(-stated), self.curve()
        totals, point = curve.counts.tp + curve.counts.fp, curve.point(cutoff)
        is_split = self.histograms[self.positive].bin_split_by(cutoff) is not None
        fewest, most = totals[point], totals[point + is_split]
        flagged = (self.totals.tp + self.totals.fp)[self.positive]
        return -stated if fewest * (1 - 1e-9) <= flagged <= most * (1 + 1e-9) else np.nan

    @property
    def _edges(self) -> Array:
        """The lowest and the highest score of each bin."""
        bins = self.histograms[-1 if self.positive is None else self.positive]
        return np.r_[bins.lowest, bins.highest]

    def counts(self, threshold: Threshold) -> Counts:
        if self.is_own(threshold):
            return self.totals
        assert self.positive is not None and isinstance(threshold, float)
        histogram, curve = self.histograms[self.positive], self.curve()
        if (split := histogram.bin_split_by(threshold)) is not None:
            raise InputError(
                f"The rows were summarised, and the counts at {self.stated(threshold)!r} are not known exactly. "
                f"They are at {self.stated(float(histogram.lowest[split]))!r}; or evaluate the rows again with this "
                "threshold."
            )
        return in_class_order(curve.counts[curve.point(threshold)], self.positive)

    def support(self, threshold: Threshold) -> Array:
        return self.truths

    def confusion(self, threshold: Threshold) -> Confusion | None:
        return self.cells if self.is_own(threshold) else two_by_two(self.counts(threshold))

    def calibration(self) -> Calibration | None:
        return self.reliability

    @cached_property
    def _areas(self) -> list[dict[str, Array]]:
        """For each histogram and metric: the value, and its lower and upper bound."""
        found = [dict(zip(("roc_auc", "ap"), histogram.areas(), strict=True)) for histogram in self.histograms]
        if max_fpr := self.settings.get("max_fpr"):
            for areas, histogram in zip(found, self.histograms, strict=True):
                samples = (histogram.curve().counts, *histogram.extreme_counts())
                areas["partial_auc"] = np.array([partial_auc_of(counts, max_fpr) for counts in samples])
        return found

    def measured_by_class(self, threshold: Threshold) -> dict[str, Array]:
        by_class = self._areas[: len(self.classes)]
        return {name: np.array([areas[name][0] for areas in by_class]) for name in by_class[0]} if by_class else {}

    def micro_areas(self) -> dict[str, float]:
        return {name: area[0] for pooled in self._areas[len(self.classes) :] for name, area in pooled.items()}

    def bounds(self) -> MetricValues:
        found = [{name: {"low": low, "high": high} for name, (_, low, high) in x.items()} for x in self._areas]
        if not found:
            return {}
        overall = {} if self.positive is None else {"summary": found[self.positive]}
        micro = {"micro": found[-1]} if self.micro_areas() else {}
        return overall | {"classes": {self.classes[label]: found[label] for label in self.shown}} | micro

    def measured(self, threshold: Threshold) -> MetricValues:
        values = {name: ratio(total, self.weight) for name, total in self.sums.items()}
        if self.positive is not None:
            values |= {name: areas[self.positive] for name, areas in self.measured_by_class(None).items()}
        if self.reliability:
            values |= {name: value for name, value in self.reliability.metrics().items() if not np.isnan(value)}
        return values


def bins_for(classes: Sequence[str]) -> int:
    return min(MOST_BINS, max(FEWEST_BINS, BINS_IN_ALL // len(classes)))


def representative_rows(data: Predictions) -> Predictions:
    """A few rows from which the classes, the task and the kind of scores are inferred as from all of them."""
    rows: list[Any] = [] if data.items.weights is None else [data.items.weights.argmax()]
    for value in data.fields().values() if data.items.count else ():
        if isinstance(value, Labels):
            first = np.empty(len(value.names), np.intp)
            first[value.codes] = np.arange(len(value))
            rows += first.tolist()
        elif value is not None:
            cells = value.values if isinstance(value, ByClass) else value[:, None]
            rows += [x.argmin() for x in (cells.min(axis=1), cells.sum(axis=1))]
            rows += [x.argmax() for x in (cells.max(axis=1), cells.sum(axis=1))]
    return data[np.unique(np.array(rows, np.intp))]
