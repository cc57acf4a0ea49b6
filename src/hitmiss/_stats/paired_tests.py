"""Two models on the same items: the change in each metric, with its paired interval and p-value."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from hitmiss._core.abilities import AreaTask, ItemTask
from hitmiss._core.arrays import Array, mean_of_defined, ratio
from hitmiss._core.counts import RATIOS, Count, Counts, Halves, share
from hitmiss._core.frozen import Frozen
from hitmiss._core.messages import InputError
from hitmiss._core.metric import AreaMetric, CountMetric, Metric, Sample
from hitmiss._core.outcomes import Outcomes, Tallies
from hitmiss._core.task import MetricValues, Task, Threshold, is_unknown
from hitmiss._options import Options
from hitmiss._stats.bootstrap import (
    Statistic,
    Units,
    counter,
    rows_at_heaviest,
    sampler,
    shared_tallies,
    unseen_variance,
    with_unseen_rows,
)
from hitmiss._stats.effective_sample_size import (
    UnitShares,
    effective_size,
    harmonic_size,
    kish_size,
    ratio_size,
    score_reach,
)
from hitmiss._stats.significance import holm, normal_p
from hitmiss._stats.slice_tests import Slicing

FEWEST_CLUSTERS = 4  # with fewer, Student's t has no variance

Key: TypeAlias = tuple[str, Metric]  # a section of the JSON, and a metric in it
Changes: TypeAlias = dict[Key, MetricValues]


class ModelPair(Frozen):
    """Two tasks with the same items, in the same order, and the same classes. The old one comes first."""

    tasks: Sequence[ItemTask]
    thresholds: Sequence[Threshold]
    level: float
    seed: int

    @property
    def sides(self) -> list[tuple[ItemTask, Threshold]]:
        return list(zip(self.tasks, self.thresholds, strict=True))

    def tested(self, metric: Metric, change: Count, variance: Count, trials: Count = np.inf) -> MetricValues:
        """A score test, and the interval of the changes that it does not reject.

        `variance` holds at the observed change. Were the true change 0, the trials that flipped would have done so by
        chance, which adds change² / trials, as in McNemar's test. The variance runs linearly through those two points.
        """
        slope, largest = ratio(change, trials), metric.highest - metric.lowest
        slopes = np.array([slope, -slope])
        if np.isinf(largest):  # only a bound squeezes the variance on the side away from 0
            slopes = np.maximum(slopes, 0)
        below, above = score_reach(variance, slopes, self.level)
        low, high = np.maximum(change - below, -largest), np.minimum(change + above, largest)
        return {"change": change, "low": low, "high": high, "p": normal_p(change, variance + slope * change)}

    def changes(
        self,
        units: Units,
        statistics: Sequence[Statistic],
        rows: int,
        trials: Mapping[Key, Count],
        clusters: Mapping[str, Count],
        unseen: Mapping[Key, Count] | None = None,
    ) -> Changes:
        """Both models see each resample, so what they share cancels.

        `clusters` holds the effective number of groups or images, by section. A metric that it or `trials` lacks rests
        on all the units. `unseen` holds the variance from the heavy rows that a weighted sample missed.
        """
        old, new = map(units.observed, statistics)

        def change_in(draws: Array) -> dict[Key, Array]:
            before, after = (statistic(draws) for statistic in statistics)
            return {key: after[key] - before[key] for key in before}

        found, count = {}, max(units.independent_count, FEWEST_CLUSTERS)
        for key, resampled in units.variances(change_in, self.seed, 2 * rows).items():
            section, metric = key
            change, n = new[key] - old[key], trials.get(key, count)
            effective = np.fmax(clusters.get(section, count), FEWEST_CLUSTERS)
            variance = resampled * effective / (effective - 3)  # as Student's t has, between so few units
            # Resamples are alike where all of a few trials flipped, or none did. So add the variance of one more flip.
            variance = variance + ratio(1, n * n)
            if unseen:
                variance = variance + unseen[key]
            found[key] = {"old": old[key], "new": new[key], **self.tested(metric, change, variance, n)}
        return found

    @property
    def is_clustered(self) -> bool:
        """Whether a unit is a group or an image, which may hold any number of trials."""
        task = self.tasks[0]
        return task.items.groups is not None or not task.has_tn

    def clusters(self, thresholds: Sequence[Threshold], halves: Halves) -> dict[str, Count]:
        """For each section: the effective number of the units that hold its trials, by the model that has fewer."""
        if not self.is_clustered:
            return {}
        first = self.tasks[0]
        outcomes = [task.outcomes(threshold) for task, threshold in zip(self.tasks, thresholds, strict=True)]
        of_items = kish_size(np.bincount(first.items.units(), first.items.weights))
        overall = np.fmin(fewer_clusters([each.tallies(pool=True) for each in outcomes], halves)[0], of_items)
        if first.positive is not None:
            return {"summary": overall, "macro": overall, "classes": overall}
        by_class = np.fmin(fewer_clusters([each.tallies() for each in outcomes], halves), of_items)
        return {"summary": overall, "macro": overall, "classes": by_class}

    def flips(self) -> tuple[int, int]:
        """The truths that only the new model gets right, and those that only the old one does."""
        old, new = (task.truths(threshold).found for task, threshold in self.sides)
        return int(np.count_nonzero(new & ~old)), int(np.count_nonzero(old & ~new))

    def count_changes(self) -> Changes:
        first = self.tasks[0]
        units, tallies = shared_tallies(self.tasks, self.thresholds)
        counts = [task.counts(threshold) for task, threshold in self.sides]
        in_use = np.sum([each.predicted + each.support for each in counts], axis=0) > 0
        statistics = [count_statistic(first, in_use, each) for each in tallies]
        rows = len(tallies[0].unit) + len(first.classes)
        clusters, unseen = self.clusters(self.thresholds, RATIOS["jaccard"]), self.unseen_variances(in_use, tallies)
        found = self.changes(units, statistics, rows, self.count_trials(counts, tallies), clusters, unseen)
        for metric in first.profile.metrics:
            if not isinstance(metric, CountMetric):
                if metric.proportion:
                    outcomes = [task.outcomes(threshold) for task, threshold in self.sides]
                    found |= self.overall_change(metric, outcomes, clusters)
            elif metric.exact_test and first.binomial:
                found["summary", metric]["p"] = metric.exact_test(*self.flips())
        return found

    def unseen_variances(self, in_use: Array, tallies: Sequence[Tallies]) -> dict[Key, Count]:
        """The variance from unseen rows, for the model that they move more. An audit shows few of the other's FP."""
        found: dict[Key, Count] = {}
        for (task, threshold), each in zip(self.sides, tallies, strict=True):
            if each.weighted:
                cases = with_unseen_rows(each.weighted, task.positive is not None, self.level)
                values, moved = (
                    count_metrics(task, in_use, task.sample(counts, task.items.total))
                    for counts in (task.counts(threshold), cases)
                )
                for key, value in values.items():
                    found[key] = np.maximum(found.get(key, 0), unseen_variance(value, moved[key], self.level))
        return found

    def count_trials(self, counts: Sequence[Counts], tallies: Sequence[Tallies]) -> dict[Key, Count]:
        """The independent trials behind each metric, by the model that has more."""
        first = self.tasks[0]

        def by_class(halves: Halves) -> Array:
            clusters = [None, None] if first.binomial else tallies
            return np.fmax(*(ratio_size(*side, halves, self.level) for side in zip(counts, clusters, strict=True)))

        trials: dict[Key, Count] = {}
        for metric in CountMetric.among(first.profile.class_metrics):
            trials |= trials_by_section(first, metric, by_class(metric.rests_on))
        for metric in CountMetric.among(first.profile.metrics):
            if metric.closed_form is None:
                trials["summary", metric] = harmonic_size(by_class(RATIOS["recall"]))
            elif (
                not first.has_single_errors
            ):  # pixel accuracy is the pooled recall; an image is far more than one trial
                trials["summary", metric] = np.nansum(by_class(RATIOS["recall"]))
        return trials

    def overall_change(self, metric: Metric, outcomes: Sequence[Outcomes], clusters: Mapping[str, Count]) -> Changes:
        """The change in a proportion that no counts by class give, such as subset accuracy."""
        assert metric.proportion
        halves, of_items = metric.proportion

        def statistic(count: Callable[[Array], Counts], draws: Array) -> dict[Key, Array]:
            return {("summary", metric): share(count(draws), halves)[:, 0]}

        tallies = [(each.whole_items() if of_items else each).tallies(pool=True) for each in outcomes]
        units = Units.of(self.tasks[0].items)
        statistics = [partial(statistic, counter(each)) for each in tallies]
        return self.changes(units, statistics, units.count, {}, clusters)

    def area_changes(self) -> Changes:
        tasks = list(filter(None, map(AreaTask.of, self.tasks)))
        first, second = (task.area_resampler() for task in tasks) if tasks else (None, None)
        if first is None or second is None:
            return {}
        task = self.tasks[0]
        if len({each.settings.get("max_fpr") for each in self.tasks}) > 1:
            raise InputError(f"The two were evaluated with different {Options.max_fpr}. Give both the same.")
        metrics = AreaMetric.among(task.profile.class_metrics)
        positives = task.examples()
        if task.items.weights is not None and (weighted := task.tallies(0.0).weighted):
            positives = rows_at_heaviest(weighted)
        trials: dict[Key, Count] = {}
        for metric in metrics:
            trials |= trials_by_section(task, metric, positives)
        statistics = [partial(area_metrics, task, each.statistic) for each in (first, second)]
        clusters = self.clusters((0.0, 0.0), RATIOS["recall"])
        found = self.changes(Units.of(task.items), statistics, first.rows, trials, clusters)
        for metric in metrics:
            if metric.paired_variance and task.positive is not None and task.binomial:
                change = found["summary", metric]
                if (variance := metric.paired_variance(*(each.ranked_outcomes() for each in tasks))) > 0:
                    change |= self.tested(metric, change["change"], variance)
        return found

    def mean_changes(self) -> Changes:
        """The changes in the metrics that are a mean over the items, where both models have them."""
        first, (old, new) = self.tasks[0], (task.item_values() for task in self.tasks)
        metrics = [metric for metric in first.profile.metrics if metric.key in old and metric.key in new]
        if not metrics:
            return {}
        items, units = first.items, first.items.units()
        weights = np.ones(items.count) if items.weights is None else items.weights

        def means(values: Mapping[str, Array]) -> Statistic:
            sizes = np.bincount(units, weights)
            totals = {metric: np.bincount(units, weights * values[metric.key]) for metric in metrics}
            return lambda draws: {("summary", metric): ratio(draws @ x, draws @ sizes) for metric, x in totals.items()}

        clusters = self.clusters((0.0, 0.0), RATIOS["jaccard"])
        return self.changes(Units.of(items), [means(old), means(new)], items.count, {}, clusters)

    def slice_changes(self, slicing: Slicing) -> Changes:
        """The outcomes are tallied by slice in place of class."""
        outcomes = [task.outcomes(threshold) for task, threshold in self.sides]
        found: Changes = {}
        for of_items in (False, True):
            metrics = {
                metric: metric.proportion.halves
                for metric in self.tasks[0].profile.compared_by_slice
                if metric.proportion and metric.proportion.of_items == of_items
            }
            if metrics:
                trials = [each.whole_items() for each in outcomes] if of_items else outcomes
                tallies = [each.relabelled(slicing.places, len(slicing.bins.names)).tallies() for each in trials]
                found |= self.proportion_changes(slicing.name, metrics, tallies)
        return found

    def proportion_changes(self, section: str, metrics: Mapping[Metric, Halves], tallies: Sequence[Tallies]) -> Changes:
        def statistic(count: Callable[[Array], Counts], draws: Array) -> dict[Key, Array]:
            counts = count(draws)
            return {(section, metric): share(counts, halves) for metric, halves in metrics.items()}

        chosen = np.fmin if tallies[0].weighted else np.fmax  # either model may have missed a heavy row
        trials = {
            (section, metric): chosen(*(effective_size(each, halves, self.level) for each in tallies))
            for metric, halves in metrics.items()
        }
        statistics = [partial(statistic, counter(each)) for each in tallies]
        clusters = {section: fewer_clusters(tallies, RATIOS["jaccard"])} if self.is_clustered else {}
        return self.changes(Units.of(self.tasks[0].items), statistics, len(tallies[0].unit), trials, clusters)


def fewer_clusters(tallies: Sequence[Tallies], halves: Halves) -> Array:
    return np.fmin.reduce([UnitShares(each, halves).clusters() for each in tallies])


def mean_key(task: Task, metric: Metric) -> Key:
    """Where the JSON holds a metric's mean over the classes."""
    if isinstance(metric, AreaMetric) and metric.mean_key:
        return "summary", task.profile.metric(metric.mean_key)
    return "macro", metric


def trials_by_section(task: Task, metric: Metric, by_class: Array) -> dict[Key, Count]:
    overall = np.nansum(by_class) if task.positive is None else by_class[task.positive]
    return {
        ("classes", metric): by_class,
        ("summary", metric): overall,
        mean_key(task, metric): harmonic_size(task.of_shown(by_class)),
    }


def count_statistic(task: Task, in_use: Array, tallies: Tallies) -> Statistic:
    sample_of = sampler(task, tallies)
    return lambda draws: count_metrics(task, in_use, sample_of(draws))


def count_metrics(task: Task, in_use: Array, sample: Sample) -> dict[Key, Array]:
    each_class = Sample(sample.classes, sample.classes, sample.size)
    by_metric: dict[Key, Array] = {("summary", x): x.value(sample) for x in CountMetric.among(task.profile.metrics)}
    for metric in CountMetric.among(task.profile.class_metrics):
        values = by_metric["classes", metric] = metric.value(each_class)
        if metric.rests_on is RATIOS["precision"]:  # a model must not look better by never predicting a class
            values = np.where(in_use, np.nan_to_num(values), np.nan)
        if metric.averaged:
            by_metric["macro", metric] = mean_of_defined(task.of_shown(values))
    return by_metric


def area_metrics(task: Task, areas: Statistic, draws: Array) -> dict[Key, Array]:
    values: dict[Key, Array] = {}
    for key, by_class in areas(draws).items():
        metric = task.profile.metric(key)
        values["classes", metric] = by_class
        if task.positive is None:
            values[mean_key(task, metric)] = mean_of_defined(task.of_shown(by_class))
        else:
            values["summary", metric] = by_class[:, task.positive]
    return values


def section_of(changes: Changes, section: str) -> dict[str, MetricValues]:
    return {metric.key: change for (owner, metric), change in changes.items() if owner == section}


def by_name(by_metric: Mapping[str, MetricValues], names: Sequence[str]) -> dict[str, dict[str, MetricValues]]:
    """From arrays for each metric to the metrics of each class or slice."""
    return {
        name: {key: {field: values[place] for field, values in change.items()} for key, change in by_metric.items()}
        for place, name in enumerate(names)
    }


def correct_p_values(found: Mapping[str, Any]) -> None:
    """Holm's correction, where one family of tests is one metric over all the classes and slices."""
    slices = (part for column in found.get("slices", {}).values() for part in column.values())
    parts = [*found["classes"].values(), *slices]
    for key in {key for part in parts for key in part}:
        family = [part[key] for part in parts if key in part]
        for change, p in zip(family, holm(np.array([change["p"] for change in family], float)), strict=True):
            change["p"] = p


def difference(pair: ModelPair, slicings: Sequence[Slicing]) -> dict[str, Any]:
    has_counts = not any(map(is_unknown, pair.thresholds))
    changes = pair.count_changes() if has_counts else {}
    if all(task.scored for task in pair.tasks):
        changes |= pair.area_changes() | pair.mean_changes()
    found: dict[str, Any] = {section: section_of(changes, section) for section in ("summary", "macro")}
    found["classes"] = by_name(section_of(changes, "classes"), pair.tasks[0].classes)
    if slicings and has_counts:
        found["slices"] = {
            slicing.name: by_name(section_of(pair.slice_changes(slicing), slicing.name), slicing.bins.names)
            for slicing in slicings
        }
    if has_counts:
        found["fixed"], found["broken"] = pair.flips()
    return found
