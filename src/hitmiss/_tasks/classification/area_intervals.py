"""The confidence intervals of a classifier's ranking metrics, such as ROC AUC."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np

from hitmiss._core.abilities import ItemTask
from hitmiss._core.arrays import Array, mean_of_defined
from hitmiss._core.interval import Interval, Intervals
from hitmiss._core.metric import RankingMetric
from hitmiss._core.ranking import Ranking, RankingSample
from hitmiss._stats.bootstrap import Units, bootstrap_interval, mean_interval, rows_at_heaviest


def resampled_areas(metrics: Sequence[RankingMetric], rankings: Sequence[Ranking], draws: Array) -> dict[str, Array]:
    """Each metric, by resample and class."""
    samples = (RankingSample.of(ranking, resample) for resample in draws for ranking in rankings)
    values = np.array([[metric.formula(sample) for metric in metrics] for sample in samples])
    return {metric.key: values[:, place].reshape(len(draws), -1) for place, metric in enumerate(metrics)}


def has_closed_form(task: ItemTask, metric: RankingMetric) -> bool:
    return task.binomial and metric.ranking_interval is not None


def needs_resampling(task: ItemTask) -> bool:
    metrics = RankingMetric.among(task.profile.class_metrics)
    return bool(task.micro_areas()) or not all(has_closed_form(task, metric) for metric in metrics)


def units_beside_an_unseen_row(task: ItemTask) -> Array | float:
    """Each class's number of trials, one of which moves an area as much as an item that was not drawn would."""
    if task.items.weights is None:
        return np.inf
    weighted = task.tallies(0.0).weighted
    assert weighted
    rows = rows_at_heaviest(weighted)
    return np.where(rows > 0, 2 * rows, np.inf)  # at a random rank, it is wrong in half of its pairs


def area_intervals(task: ItemTask, rankings: Sequence[Ranking], level: float, seed: int) -> Intervals:
    found, values = Intervals(level), task.measured_by_class(None)
    metrics, units = RankingMetric.among(task.profile.class_metrics), Units(0)
    resamples: Mapping[str, Array] = {}
    if needs_resampling(task):
        units = Units.of(task.items)
        resamples = units.bootstrap(partial(resampled_areas, metrics, rankings), seed, task.items.count * len(rankings))
    most_units = np.minimum(units_beside_an_unseen_row(task), units.dominant)
    for metric in metrics:
        key = metric.key
        sizes = np.minimum(list(map(metric.units_behind, rankings)), most_units) if resamples else np.empty(0)
        if metric.ranking_interval and task.binomial:
            each = [metric.ranking_interval(*side, level) for side in zip(rankings, values[key], strict=True)]
            found.classes[key] = Interval.stacked(each)
        else:
            found.classes[key] = bootstrap_interval(
                metric, values[key], resamples[key], sizes, level, drift=units.drift
            )
        if task.micro_areas():
            mean, means = (mean_of_defined(task.of_shown(each[key])) for each in (values, resamples))
            found.macro[key] = mean_interval(metric, mean, means, task.of_shown(sizes), units, level)
        if task.positive is not None:
            found.summary[key] = found.classes[key].of_class(task.positive)
    return found
