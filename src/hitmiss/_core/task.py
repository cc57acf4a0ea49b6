"""What every kind of evaluation can answer. What only some can is in abilities.py."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from typing import Any, NoReturn, Self, TypeAlias, TypeVar

import numpy as np
from msgspec.structs import replace

from hitmiss._core.arrays import Array, mean_of_defined
from hitmiss._core.calibration import Calibration
from hitmiss._core.confusion import Confusion, squared_steps
from hitmiss._core.counts import Count, Counts, apply, pooled
from hitmiss._core.curve import Curve
from hitmiss._core.data import Data
from hitmiss._core.items import Items
from hitmiss._core.labels import ClassFilter, positions
from hitmiss._core.messages import InputError, Note
from hitmiss._core.metric import SQUARED_STEPS, Sample, values_of
from hitmiss._core.population import Population
from hitmiss._core.profile import Profile, Words
from hitmiss._options import Options, Subject

# One for all classes, or one for each. None takes the model's own predictions; NaN leaves the counts undefined.
Threshold: TypeAlias = float | tuple[float, ...] | None
MetricValues: TypeAlias = dict[str, Any]

View = TypeVar("View")
Owner = TypeVar("Owner")


def is_unknown(threshold: Threshold) -> bool:
    return isinstance(threshold, float) and threshold != threshold


def default_for(in_unit_range: bool) -> float:
    return 0.5 if in_unit_range else np.nan


def passes(scores: Array, labels: Array, threshold: float | tuple[float, ...]) -> Array:
    return scores >= (np.array(threshold)[labels] if isinstance(threshold, tuple) else threshold)


def remember_last(view: Callable[[Owner, Threshold], View]) -> Callable[[Owner, Threshold], View]:
    """Cache a method's result for the latest threshold only, so that a sweep over thresholds does not fill memory."""

    @wraps(view)
    def remembered(task: Owner, threshold: Threshold) -> View:
        key = f"_last_{view.__name__}"
        last = task.__dict__.get(key)
        if last is None or last[0] != threshold:
            last = task.__dict__[key] = (threshold, view(task, threshold))
        return last[1]

    return remembered


class Task(ABC):
    """Checked input that never changes. Anything that depends on the threshold takes it as an argument."""

    profile: Profile
    data: Data
    classes: tuple[str, ...]
    positive: int | None = None
    only: tuple[str, ...] | None = None  # the classes that are shown and averaged, where that is not all
    items: Items | None = None
    population: Population | None = None  # where only some of the rows have a label
    has_tn = True  # whether true negatives can be counted, as they cannot among boxes or spans
    has_single_errors = True  # whether an error is one thing, which a person can judge, rather than many pixels
    scored = False  # whether the threshold can move
    probabilities = False  # whether each score is the chance that its class is the true one
    direction = 1  # -1 where lower scores mean positive. Inside, those are negated, so that higher always does
    default_threshold: Threshold = None
    notes: Sequence[Note] = ()
    settings: Mapping[str, Any] = {}

    @abstractmethod
    def counts(self, threshold: Threshold) -> Counts:
        """The counts of each class."""

    @property
    @abstractmethod
    def size(self) -> Count:
        """The number of items."""

    @abstractmethod
    def with_data(self, data: Any) -> "Task":
        """The task for other data of the type of its own."""

    def presented_as(self, profile: Profile, settings: Mapping[str, Any]) -> Self:
        """The same task with other metrics."""
        task = copy.copy(self)
        vars(task).update(vars(self), profile=profile, settings=settings)
        return task

    def stated(self, score: Any) -> Any:
        """A score or a threshold as the user knows it. The same turn leads back."""
        return score if self.direction > 0 else 0 - score

    def cutoff(self, threshold: float) -> float:
        """What to compare the scores with, so that they meet the threshold in their own precision."""
        return threshold

    def cutoffs(self, threshold: Threshold) -> Threshold:
        if isinstance(threshold, tuple):
            by_value = {each: self.cutoff(each) for each in set(threshold)}
            return tuple(by_value[each] for each in threshold)
        return None if threshold is None else self.cutoff(threshold)

    def measured(self, threshold: Threshold) -> MetricValues:
        """The summary's metrics that do not follow from the counts, by key."""
        return {}

    def measured_by_class(self, threshold: Threshold) -> dict[str, Array]:
        return {}

    def micro_areas(self) -> dict[str, float]:
        """The areas of all classes' scores in one ranking, where there is a score for each class."""
        return {}

    def bounds(self) -> MetricValues:
        """Hard limits on the metrics that are not exact, laid out as the intervals are."""
        return {}

    def sections(self, threshold: Threshold) -> MetricValues:
        """The sections of the JSON that only this kind of task has."""
        return {}

    def confusion(self, threshold: Threshold) -> Confusion | None:
        return None

    def calibration(self) -> Calibration | None:
        return None

    def curve(self, label: int | None = None) -> Curve:
        """The curve of one class, or of all classes under one threshold."""
        self.refuse("A curve")

    def ranked_curve(self, label: int | None = None) -> Curve:
        """The curve to show. It keeps apart the scores that only rounding ties, though no threshold can."""
        return self.curve(label)

    def sweep(self, thresholds: Sequence[float]) -> list[tuple[Counts, Confusion | None]]:
        return [(self.counts(threshold), self.confusion(threshold)) for threshold in thresholds]

    def support(self, threshold: Threshold) -> Array:
        """The true examples of each class, which are known even where the counts are not."""
        return self.counts(0.0 if is_unknown(threshold) else threshold).support

    def examples(self) -> Array:
        """For each class: the number of true examples, whatever their weights."""
        return self.support(self.default_threshold)

    def filtered(self, wanted: ClassFilter) -> "Task":
        self.refuse("Changing the classes")

    def merged(self, parts: Sequence["Task"]) -> "Task":
        """One task for all the parts, of which this is the first."""
        return self.with_data(type(self.data).joined([part.data for part in parts]))

    def merge_settings(self) -> dict[Subject, object]:
        """What the parts of one evaluation must agree on, by option. None agrees with anything."""
        return {"kind of input": type(self.data).__name__.lower(), Options.only: sorted(self.only or ()) or "not given"}

    def threshold_text(self, threshold: float, label: int | None = None) -> str:
        """Short, and giving the same counts if it is typed back."""
        if len(repr(threshold)) > 7 and self.has_curve:
            threshold = self.curve(label).shortest(threshold, self.cutoff)
        return repr(float(self.stated(threshold))).removesuffix(".0")

    @property
    def words(self) -> Words:
        return self.profile.words

    @property
    def labelled(self) -> "Task":
        """The task of the rows that have a label. It is another only where they leave some of the counts unknown."""
        return self

    @property
    def binomial(self) -> bool:
        """Whether each class's counts are sums of independent trials."""
        return self.items is None or self.items.independent

    @property
    def picks_a_class(self) -> bool:
        """Whether each item gets one of several equal classes, so that an error is a wrong answer."""
        return self.profile.one_class_per_item and self.positive is None

    @property
    def has_class_order(self) -> bool:
        """False where the classes are only in the order of the alphabet."""
        return True

    @property
    def has_counts(self) -> bool:
        """False where only shares are known, or only some of the counts."""
        return not np.isnan(self.size)

    @property
    def has_curve(self) -> bool:
        """Whether the counts are known at every threshold."""
        return self.scored

    @property
    def judged(self) -> tuple[str, ...]:
        """The positive class, or all of them."""
        return self.classes if self.positive is None else (self.classes[self.positive],)

    @property
    def shown(self) -> Array:
        """The places of the classes that are shown and averaged."""
        if self.only is None:
            return np.arange(len(self.classes))
        return np.flatnonzero(positions(self.classes, self.only) >= 0)

    @property
    def shown_classes(self) -> tuple[str, ...]:
        return self.classes if self.only is None else tuple(self.classes[label] for label in self.shown)

    def of_shown(self, by_class: Any) -> Any:
        """Keeps the classes that are shown and averaged, along the last axis of an array or of counts."""
        return by_class if self.only is None else by_class[..., self.shown]

    def dropped_by(self, wanted: ClassFilter) -> ClassFilter:
        """The part of the filter that changed this task's data. A choice of the classes to show drops nothing."""
        return wanted if self.only is None else replace(wanted, only=None)

    def sample(
        self, classes: Counts, size: Count, measured: MetricValues | None = None, zero_division: float | None = None
    ) -> Sample:
        """What the summary's metrics are computed from."""
        return Sample(self.overall(classes), classes, size, measured or {}, zero_division, self.of_shown(classes))

    def overall(self, classes: Counts) -> Counts:
        """From counts by class, on the last axis, to those of the positive class or of all classes pooled."""
        positive = self.positive
        if positive is None:
            return pooled(classes)
        return apply(lambda count: count.take(positive, axis=-1), classes)

    def summary(self, threshold: Threshold, zero_division: float | None = None) -> MetricValues:
        measured = self.measured(threshold)
        if self.profile.is_ordinal and self.has_counts and (confusion := self.confusion(threshold)):
            steps = squared_steps(confusion.rows, confusion.columns, len(self.classes))
            measured = {**measured, SQUARED_STEPS: confusion.cells @ steps}
        sample = self.sample(self.counts(threshold), self.size, measured, zero_division)
        return values_of(self.profile.metrics, sample)

    def class_values(self, threshold: Threshold, zero_division: float | None = None) -> dict[str, Array]:
        classes = self.counts(threshold)
        measured = {"support": self.support(threshold), **self.measured_by_class(threshold)}
        return values_of(self.profile.class_metrics, Sample(classes, classes, self.size, measured, zero_division))

    def macro(self, threshold: Threshold, zero_division: float | None = None) -> MetricValues:
        """The plain mean over the classes, of each metric that has one."""
        by_class = self.class_values(threshold, zero_division)
        keys = [metric.key for metric in self.profile.class_metrics if metric.averaged and metric.key in by_class]
        return {key: mean_of_defined(self.of_shown(by_class[key])) for key in keys}

    def refuse(self, view: Subject) -> NoReturn:
        raise InputError(f"{view} needs the items behind the counts. Evaluate the labels themselves, with classify.")

    def require_scores(self, view: Subject) -> None:
        if self.items is None:
            self.refuse(view)
        if not self.scored:
            raise InputError(f"{view} needs scores, and these predictions have none. Save the model's scores too.")

    def require_single_errors(self, view: Subject) -> None:
        if not self.has_single_errors:
            raise InputError(f"{view} is for classifiers and detectors, not for {self.words.input}. Leave it out.")

    def require_movable(self, threshold: object) -> None:
        self.require_scores("A threshold")

    def require_calibration(self) -> Calibration:
        if calibration := self.calibration():
            return calibration
        if self.labelled is not self:
            self.refuse("Calibration")
        raise InputError(f"Calibration needs scores that are probabilities. If they are logits, add {Options.logits}.")


def shared_choice(old: Task, new: Task) -> tuple[str, ...] | None:
    """The classes that both models' means are over. An answer that is no true class must not add a class to one."""
    if old.only or new.only:
        if set(old.only or ()) != set(new.only or ()):
            raise InputError(f"The two were evaluated with different {Options.only}. Give both the same.")
        return old.only
    is_true = old.examples() > 0
    if not any(task.counts(None).predicted[~is_true].any() for task in (old, new)):
        return None
    return tuple(name for name, true in zip(old.classes, is_true, strict=True) if true)
