"""What binary, multiclass and multilabel tasks share."""

import copy
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from msgspec.structs import replace

from hitmiss._core.abilities import AreaResampler, AreaTask
from hitmiss._core.arrays import Array, ratio, take
from hitmiss._core.calibration import overshoot, within_unit_range
from hitmiss._core.counts import Counts
from hitmiss._core.curve import Curve
from hitmiss._core.data import ItemData
from hitmiss._core.error_table import ErrorTable
from hitmiss._core.fingerprints import of_texts
from hitmiss._core.frozen import Frozen
from hitmiss._core.interval import Intervals
from hitmiss._core.items import Items, different_test_sets
from hitmiss._core.labels import ClassFilter, Labels, are_numbers, natural_order
from hitmiss._core.messages import InputError, Note, amount, counted, some
from hitmiss._core.metric import RankingMetric
from hitmiss._core.parallel import in_parallel
from hitmiss._core.population import Population
from hitmiss._core.ranking import Ranking, RankingSample
from hitmiss._core.score_precision import ScorePrecision
from hitmiss._core.task import MetricValues, Task, Threshold, shared_choice
from hitmiss._metrics.ratios import PRECISION, PREVALENCE
from hitmiss._metrics.scores import partial_auc
from hitmiss._options import Options, Subject
from hitmiss._tasks.classification.area_intervals import area_intervals, needs_resampling, resampled_areas
from hitmiss._tasks.classification.by_class import ByClass
from hitmiss._tasks.classification.column_names import named_columns, require_column_order
from hitmiss._tasks.classification.predictions import Predictions, in_logit_order

EPSILON = np.finfo(np.float64).eps
FAR_BELOW_CHANCE = 0.35
MOST_NAMED = 6  # strata
STATED_RULES = (
    "logits",
    "top_k",
    "ignore_case",
    "max_fpr",
    "lower_is_positive",
    "partial_labels",
)  # in the JSON's settings
UNNAMED_NEGATIVE = "not {}"


def log_losses(chances: Array) -> Array:
    """From the probability that each item's true class was given."""
    return -np.log(np.clip(chances, EPSILON, 1 - EPSILON))


def undefined_counts(class_count: int) -> Counts:
    unknown = np.full(class_count, np.nan)
    return Counts(tp=unknown, fp=unknown, fn=unknown, tn=unknown)


class Inferred(Frozen):
    """The input, and what was inferred from all of it."""

    given: Predictions  # as it is saved and merged
    named: Predictions  # with a name for each column, and one spelling for each class
    classes: tuple[str, ...]
    notes: Sequence[Note]
    infer: Callable[[Predictions], "Classifier"]  # other data, such as a merged whole, may make another kind of task


class Answers:
    """The model's answer for every row of the population, which is worked out only if it is asked for."""

    def __init__(self, inferred: Inferred):
        self.inferred = inferred

    @cached_property
    def _task(self) -> "Classifier":
        named = self.inferred.named
        assert named.population
        return self.inferred.infer(named.population.without_truth(replace(named.rules, classes=self.inferred.classes)))

    def __call__(self, threshold: Threshold) -> Array:
        labels = self._task.labels(threshold)
        assert labels
        return labels[1]


class Classifier(AreaTask):
    """Labels are codes among `classes`; in a multilabel task, a column of flags for each class."""

    data: Predictions
    overshoots = True  # whether some score may lie outside [0, 1]
    _named: Predictions | None = None  # a subset of the items has none

    def __init__(self, inferred: Inferred):
        data = self._named = inferred.named
        self.data, self.items, self.classes = inferred.given, data.items, inferred.classes
        self.input_notes, self.infer = inferred.notes, inferred.infer
        self.class_scores: Array | None = self._coded(data.scores)
        self.score = data.scores if isinstance(data.scores, np.ndarray) else None
        self.confidences = data.confidences
        self.top_k, self.only = data.rules.top_k, data.rules.only
        self.logit_order = self._logit_order(data)
        if data.rules.max_fpr is not None:
            self.profile = self.profile.with_metric(partial_auc(data.rules.max_fpr))
        if data.population:
            self.population = Population(data.population.items, data.population.has_label, Answers(inferred))
            self.profile = self.profile.with_metric(PREVALENCE, in_summary=self.profile.has(PRECISION.key))
        self.settings = {x: value for x in STATED_RULES if (value := getattr(data.rules, x))}
        self.scored = data.scores is not None or data.confidences is not None
        if isinstance(data.scores, ByClass) and isinstance(data.truth, Labels):
            self.probabilities = data.scores.are_probabilities()
        else:
            scores = [x for x in (self.class_scores, self.score, self.confidences) if x is not None]
            self.overshoots = bool(scores) and overshoot(scores[0]) > 0
            self.probabilities = bool(scores) and (not self.overshoots or within_unit_range(scores[0]))

    def _logit_order(self, data: Predictions) -> Array | None:
        """Where logits were so large that their probabilities tie: what ranks the items in place of the scores."""
        if self.class_scores is not None and data.logits is not None:
            return in_logit_order(self.class_scores, self._coded(data.logits), isinstance(data.truth, Labels))
        if self.score is not None and isinstance(data.logits, np.ndarray):
            return in_logit_order(self.score, data.logits, exclusive=False)
        return None

    @property
    def named_data(self) -> Predictions:
        """The input with a name for each column, and one spelling for each class."""
        return self._named or self.infer(self.data).named_data

    @property
    def has_class_order(self) -> bool:
        return self.data.rules.classes is not None or are_numbers(self.classes)

    def as_chances(self, scores: Array) -> Array:
        """Probabilities may leave [0, 1] by rounding. They seldom do, which spares a copy."""
        return scores.clip(0, 1) if self.overshoots else scores

    def _coded(self, value: Any) -> Any:
        return value.among(self.classes) if isinstance(value, Labels | ByClass) else None

    # Made when first needed: the commonest questions are answered from the input's own, smaller codes.
    @cached_property
    def truth(self) -> Array:
        return self._coded(self._named and self._named.truth)

    @cached_property
    def pred(self) -> Array | None:
        return self._coded(self._named and self._named.pred)

    def __getitem__(self, rows: Array) -> Self:
        """Some of the items, with all that was told from the whole."""
        part = self.without_views()
        for name in ("truth", "pred", "class_scores", "score", "confidences", "logit_order"):
            setattr(part, name, take(getattr(self, name), rows))
        part.items = Items(len(rows), weights=take(self.items.weights, rows))
        return part

    def without_views(self) -> Self:
        bare = copy.copy(self)
        for name in list(vars(bare)):
            if name.startswith("_"):  # a remembered view
                delattr(bare, name)
        return bare

    @cached_property
    def _score_precision(self) -> ScorePrecision:
        scores = [x for x in (self.score, self.class_scores, self.confidences) if x is not None]
        return ScorePrecision(scores[0] if scores else np.empty(0))

    def cutoff(self, threshold: float) -> float:
        return self._score_precision.cutoff(threshold)

    def summary_of(self, rows: Array, threshold: Threshold, zero_division: float | None = None) -> MetricValues:
        return self[rows].summary(threshold, zero_division)

    def examples(self) -> Array:
        return np.bincount(self.truth, minlength=len(self.classes)) if self.truth.ndim == 1 else self.truth.sum(axis=0)

    def is_class(self, label: int) -> Array:
        if self._named and isinstance(truth := self._named.truth, Labels) and self.classes[label] in truth.names:
            return truth.codes == truth.names.index(self.classes[label])
        return self.truth == label

    def ranked_column(self, label: int) -> Array:
        scores = self.class_scores if self.logit_order is None else self.logit_order
        assert scores is not None
        return np.ascontiguousarray(scores[:, label])

    def ranking(self, label: int, resampled: bool = False) -> Ranking:
        units = self.items.units() if resampled else None
        return Ranking.of(self.is_class(label), self.ranked_column(label), self.items.weights, units)

    def rankings(self, resampled: bool = False) -> list[Ranking]:
        if self.class_scores is None:
            return []
        labels = range(len(self.classes))
        return in_parallel(lambda label: self.ranking(label, resampled), labels, rows=self.class_scores.size)

    @property
    def ranking_metrics(self) -> list[RankingMetric]:
        return RankingMetric.among(self.profile.class_metrics)

    def areas_of(self, ranking: Ranking) -> dict[str, float]:
        return self.areas_in(RankingSample.of(ranking))

    def areas_in(self, sample: RankingSample) -> dict[str, float]:
        return {metric.key: metric.formula(sample) for metric in self.ranking_metrics}

    def class_areas(self) -> list[dict[str, float]]:
        if self.class_scores is None:
            return []
        labels = range(len(self.classes))
        return in_parallel(lambda label: self.areas_of(self.ranking(label)), labels, rows=self.class_scores.size)

    @cached_property
    def _areas(self) -> dict[str, Array]:
        by_class = self.class_areas()
        return {key: np.array([areas[key] for areas in by_class]) for key in by_class[0]} if by_class else {}

    def measured_by_class(self, threshold: Threshold) -> dict[str, Array]:
        return self._areas

    def area_resampler(self) -> AreaResampler | None:
        if not (rankings := self.rankings(resampled=True)):
            return None
        return AreaResampler(partial(resampled_areas, self.ranking_metrics, rankings), self.size * len(rankings))

    def area_intervals(self, level: float, seed: int) -> Intervals:
        rankings = self.rankings(resampled=needs_resampling(self))
        return area_intervals(self, rankings, level, seed) if rankings else Intervals(level)

    def pooled_ranking(self) -> Ranking:
        scores = self.class_scores if self.logit_order is None else self.logit_order
        assert scores is not None
        true = np.stack([self.is_class(label) for label in self.shown.tolist()], axis=1)
        weights = None if self.items.weights is None else np.repeat(self.items.weights, len(self.shown))
        return Ranking.of(true.ravel(), (scores if self.only is None else scores[:, self.shown]).ravel(), weights)

    @cached_property
    def _micro_areas(self) -> dict[str, float]:
        return {} if self.class_scores is None else self.areas_of(self.pooled_ranking())

    def micro_areas(self) -> dict[str, float]:
        return self._micro_areas

    def scored_curve(self, label: int | None = None) -> Curve:
        """Over what ranks the items, which is their scores unless there is a `logit_order`."""
        if label is None or self.class_scores is None:
            return super().curve(label)
        return self.ranking(label).curve()

    @cached_property
    def _rounded(self) -> Self:
        rounded = self.without_views()
        rounded.logit_order, rounded._named = None, self._named
        return rounded

    @property
    def without_logit_order(self) -> Self:
        """The same task, in which probabilities that are equal tie, as they do for any threshold."""
        return self if self.logit_order is None else self._rounded

    def ties_by_rounding(self, label: int) -> bool:
        """Whether an item of another class has the probability 1 of this one."""
        if self.class_scores is not None:
            return bool((self.class_scores[~self.is_class(label), label] == 1).any())
        is_wrong_at_one = ~self.is_class(label) if self.direction > 0 else self.is_class(label)
        return label == self.positive and bool((self.stated(self.score)[is_wrong_at_one] == 1).any())

    def curve(self, label: int | None = None) -> Curve:
        return self.without_logit_order.scored_curve(label)

    def ranked_curve(self, label: int | None = None) -> Curve:
        curve = self.scored_curve(label)
        if self.logit_order is None:
            return curve
        rounded = self.curve(label)  # each point shows the probability of the tie that it lies in
        ties = np.searchsorted(rounded.counts.predicted, curve.counts.predicted * (1 - 1e-12))
        return replace(curve, thresholds=rounded.thresholds[ties.clip(max=len(rounded) - 1)])

    def total(self, values: Array) -> float:
        """Over the items, by their weights."""
        return float((values if self.items.weights is None else values * self.items.weights).sum())

    def mean(self, values: Array) -> float:
        return float(ratio(self.total(values), self.items.total))

    def item_means(self, threshold: Threshold) -> MetricValues:
        """The metrics that are means over the items, and that neither counts nor the calibration's sums give."""
        return {} if (in_top_k := self.in_top_k()) is None else {"top_k_accuracy": self.mean(in_top_k)}

    def in_top_k(self) -> Array | None:
        if self.top_k is None or self.class_scores is None:
            return None
        own = np.take_along_axis(self.class_scores, self.truth[:, None], axis=1)
        earlier = np.arange(len(self.classes)) < self.truth[:, None]  # the first class wins a tie
        ahead = ((self.class_scores > own) | (earlier & (self.class_scores == own))).sum(axis=1)
        return ahead < self.top_k

    def losses(self) -> dict[str, Array]:
        """For each item: the terms of the Brier score and of log loss, where the scores are probabilities."""
        return {}

    def item_values(self) -> dict[str, Array]:
        return self.losses() | ({} if (in_top_k := self.in_top_k()) is None else {"top_k_accuracy": in_top_k})

    def error_table(
        self,
        rows: Array,
        *,
        is_fp: Array,
        is_fn: Array,
        truth: Array,
        pred: Array,
        score: Array | None,
        thresholds: tuple[Array, Array],
    ) -> ErrorTable:
        about = np.where(truth < len(self.classes), truth, pred)  # an item's errors each concern another class
        return ErrorTable(
            items=self.items,
            item=rows,
            is_fp=is_fp,
            is_fn=is_fn,
            truth=truth,
            pred=pred,
            score=score,
            above=thresholds[0],
            up_to=thresholds[1],
            fingerprint=of_texts(self.classes)[about],
        )

    def with_data(self, data: Predictions) -> "Classifier":
        return self.infer(data)

    def filtered(self, wanted: ClassFilter) -> "Classifier":
        return self.infer(named_columns(self.data).filtered(wanted))

    def merge_settings(self) -> dict[Subject, object]:
        rules = self.data.rules
        return super().merge_settings() | {
            Options.classes: rules.classes,
            Options.positive: None if self.positive is None else self.classes[self.positive],
            Options.logits: rules.logits,
            Options.top_k: rules.top_k or "not given",
            Options.ignore_case: rules.ignore_case,
            Options.max_fpr: rules.max_fpr or "not given",
            Options.lower_is_positive: rules.lower_is_positive,
            Options.partial_labels: rules.partial_labels,
        }

    def merged(self, parts: Sequence[Task]) -> "Classifier":
        whole = self.joined([Classifier.require(part, "Merging").data for part in parts]).without_repeats()
        require_column_order(whole, ClassFilter(), labels_are_text=False)
        return self.infer(whole)

    def joined(self, every: Sequence[Predictions]) -> Predictions:
        """One part may name the classes, or the positive one, for all. Each part's bare columns keep their meaning."""
        if len({data.rules for data in every}) > 1:
            classes = next(filter(None, (data.rules.classes for data in every)), None)
            positive = next(filter(None, (data.rules.positive for data in every)), None)
            exact_labels = any(data.rules.exact_labels for data in every)
            rules = replace(self.data.rules, classes=classes, positive=positive, exact_labels=exact_labels)
            every = [replace(named_columns(data), rules=rules) for data in every]
        return Predictions.joined(every)

    def paired(self, other: "Classifier", own_data: ItemData, other_data: ItemData) -> tuple[Task, Task]:
        assert isinstance(own_data, Predictions) and isinstance(other_data, Predictions)
        if self.data.spellings.ignores_case != other.data.spellings.ignores_case:
            # A model that uses both cases shows that the truth means them.
            own_data, other_data = (
                replace(x, rules=replace(x.rules, exact_labels=True)) for x in (own_data, other_data)
            )
        old, new = self.infer(own_data), self.infer(other_data)
        classes = old._shared_classes(new)
        differ = old._truth_among(classes) != new._truth_among(classes)
        if differ.any():
            rows = np.flatnonzero(differ.reshape(len(differ), -1).any(axis=1))
            where = f"{counted(len(rows), 'item')} ({some(old.items.names(rows))})"
            raise different_test_sets(f"the truth differs for {where}")
        if old.classes != classes or new.classes != classes:
            old, new = old._with_classes(classes), new._with_classes(classes)
        if old.positive != new.positive:
            raise InputError(
                f"The two were evaluated with different positive classes. Give both the same {Options.positive}."
            )
        only = shared_choice(old, new) if old.picks_a_class else old.only
        return old._showing(only), new._showing(only)

    def _showing(self, only: tuple[str, ...] | None) -> "Classifier":
        return self if only == self.only else self.infer(replace(self.data, rules=replace(self.data.rules, only=only)))

    def _shared_classes(self, other: "Classifier") -> tuple[str, ...]:
        if self.classes == other.classes:
            return self.classes
        stand_ins = {UNNAMED_NEGATIVE.format(task.judged[0]) for task in (self, other) if task.positive is not None}
        every = {*self.classes, *other.classes}
        return natural_order(every - stand_ins if len(every) > 2 else every)

    def _truth_among(self, classes: tuple[str, ...]) -> Array:
        if self.truth.ndim == 1:
            return Labels(self.truth, self.classes).among(classes)
        return ByClass(self.truth, self.classes).among(classes)

    def _with_classes(self, classes: tuple[str, ...]) -> "Classifier":
        data = named_columns(self.data)
        if data.pred is None and self.class_scores is not None and (labels := self.labels(None)):
            # Ties go to the first class, so another order would change the answers.
            data = replace(data, pred=Labels(labels[1], self.classes))
        return self.infer(replace(data, rules=replace(data.rules, classes=classes)))

    @property
    def estimate_notes(self) -> list[Note]:
        if self.population is None:
            return []
        strata = natural_order(self.population.strata.names)
        each = f"of {some(strata, MOST_NAMED)}" if len(strata) <= MOST_NAMED else f"of the {len(strata):,} strata"
        message = (
            f"The metrics are estimates for all {amount(round(self.population.items.total))} rows, from the "
            f"{self.size:,} that have a label. They hold if those are a random sample within each {each}."
        )
        return [Note("partial_labels", message)]

    @property
    def notes(self) -> Sequence[Note]:  # type: ignore[override]
        notes = [*self.input_notes, *self.estimate_notes]
        scores = self.class_scores if self.score is None else self.score
        if scores is None:
            return notes
        if self.class_scores is not None and not self.probabilities:
            message = "The scores are not probabilities, so Brier score, log loss and ECE are left out."
            notes.append(Note("not_probabilities", f"{message} If they are logits, add {Options.logits}."))
        return [*notes, *on_scores(self, scores)]


def on_scores(task: Task, scores: Array) -> Iterator[Note]:
    if all(((some_scores == 0) | (some_scores == 1)).all() for some_scores in (scores[:100], scores)):
        message = "The scores are all 0 or 1, like hard labels, so each curve has one point and its area says little."
        yield Note("hard_scores", f"{message} Give the model's probabilities instead.")
    areas = dict(zip(task.classes, task.measured_by_class(None)["roc_auc"], strict=True))
    if low := [name for name in task.judged if areas[name] < FAR_BELOW_CHANCE]:
        message = f"ROC AUC is far below 0.5 for {some(low)}, so the scores may belong to another class."
        yield Note("auc_below_chance", f"{message} Check {Options.positive} and the score columns.")
