"""What a metric is. The metrics themselves are in `_metrics`, and each task lists those that it reports."""

from collections.abc import Callable, Iterable, Mapping
from enum import Enum, auto
from typing import NamedTuple, Self

from msgspec import field

from hitmiss._core.counts import RATIOS, Count, Counts, Halves
from hitmiss._core.frozen import Frozen
from hitmiss._core.interval import Interval
from hitmiss._core.outcomes import Outcomes, Tallies
from hitmiss._core.ranking import Ranking, RankingSample

# In `Sample.measured`, where the classes are in order: the sum over the items of (true place - predicted place)².
SQUARED_STEPS = "squared_steps"


class Sample(Frozen):
    """What metrics are computed from. The counts may have a first axis, of resamples or of thresholds."""

    counts: Counts  # what the metric is about: the positive class, all classes pooled, or each class
    classes: Counts  # the last axis is the class
    size: Count  # the number of items
    measured: Mapping[str, Count] = field(default_factory=dict)  # by key: what no counts give, such as log loss
    zero_division: float | None = None
    shown: Counts | None = None  # of `classes`, those that are shown and averaged


class Evidence(Frozen):
    """What a closed-form interval is computed from. Where the trials are independent, the counts are enough."""

    counts: Counts
    tallies: Tallies | None = None
    outcomes: Outcomes | None = None


class Proportion(NamedTuple):
    """Says that a metric is a share of some trials, so that it can be tallied by slice."""

    halves: Halves
    of_items: bool = False  # each trial is a whole item, which succeeds if all of its labels are right


class Style(Enum):
    COUNT = auto()
    PERCENT = auto()
    DECIMAL = auto()


class Named(Frozen, eq=False):
    key: str  # in the JSON
    title: str


class Metric(Named, eq=False, kw_only=True):
    """A metric that the task measures itself. It is reported wherever the task has a value for its key."""

    style: Style = Style.DECIMAL
    higher_is_better: bool = True
    lowest: float = 0
    highest: float = 1
    undefined_when: str = ""  # the reason for a 0/0, for the note that reports one
    averaged: bool = False  # whether it has macro, micro and weighted averages over the classes
    closed_form: Callable[[Evidence, float], Interval | None] | None = None  # its interval, at a confidence level
    proportion: Proportion | None = None

    @classmethod
    def among(cls, metrics: Iterable["Metric"]) -> list[Self]:
        return [metric for metric in metrics if isinstance(metric, cls)]

    def value(self, sample: Sample) -> Count | None:
        return sample.measured.get(self.key)


class Total(Metric, eq=False):
    """A number of items or outcomes. It describes the test set, so it gets no interval and no comparison."""

    formula: Callable[[Sample], Count]

    def value(self, sample: Sample) -> Count:
        return self.formula(sample)


def total(key: str, title: str, formula: Callable[[Sample], Count]) -> Total:
    return Total(key, title, formula, style=Style.COUNT)


class CountMetric(Metric, eq=False):
    """A function of the counts. Without a `closed_form`, its interval comes from the bootstrap."""

    formula: Callable[[Sample], Count]
    rests_on: Halves = RATIOS["jaccard"]  # the trials that set how certain it is
    mean_of: str | None = None  # the key of the metric whose macro average it is
    exact_test: Callable[[int, int], float] | None = None  # a p-value, from the items that were fixed and broken

    def value(self, sample: Sample) -> Count:
        return self.formula(sample)


class AreaMetric(Metric, eq=False, kw_only=True):
    """An area under a curve, which no threshold affects. The task measures it by class, and resamples it."""

    mean_key: str | None = None  # where the summary holds its mean over the classes, as `map` is that of `ap`
    paired_variance: Callable[[Outcomes, Outcomes], float] | None = None  # of the change between two models


class RankingMetric(AreaMetric, eq=False):
    """A function of one class's ranking against the rest."""

    formula: Callable[[RankingSample], float]
    units_behind: Callable[[Ranking], float]  # the number of independent trials that it is as certain as
    # From the ranking, the value and the confidence level. Without it, or with groups or weights, the bootstrap serves.
    ranking_interval: Callable[[Ranking, float, float], Interval] | None = None


def values_of(metrics: Iterable[Metric], sample: Sample) -> dict[str, Count]:
    """The value of each metric that applies, under its key."""
    values = {metric.key: metric.value(sample) for metric in metrics}
    return {key: value for key, value in values.items() if value is not None}


def closed_form_intervals(metrics: Iterable[Metric], evidence: Evidence, level: float) -> dict[str, Interval]:
    intervals = {metric.key: metric.closed_form(evidence, level) for metric in metrics if metric.closed_form}
    return {key: interval for key, interval in intervals.items() if interval is not None}
