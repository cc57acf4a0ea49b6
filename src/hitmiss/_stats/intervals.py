"""Gives each metric of an evaluation its confidence interval."""

from collections.abc import Sequence

import numpy as np

from hitmiss._core.abilities import AreaTask, ItemTask
from hitmiss._core.arrays import Array, mean_of_defined
from hitmiss._core.counts import pooled
from hitmiss._core.interval import Interval, Intervals
from hitmiss._core.messages import Note, counted, some
from hitmiss._core.metric import CountMetric, Evidence, Sample, closed_form_intervals
from hitmiss._core.outcomes import Outcomes, Tallies
from hitmiss._core.task import Task, Threshold, is_unknown
from hitmiss._options import Options
from hitmiss._stats.bootstrap import mean_interval, sampler, shared_tallies, widened, with_unseen_rows
from hitmiss._stats.effective_sample_size import UnitShares, normal_quantile

WIDEST_USEFUL = 0.2  # a recall that is known less well than this, either way, says little
EXAMPLES_FOR_MACRO = 5  # with fewer, resamples vary too little, and macro F1 reads low
MOST_RARE = 0.05  # the share of rare classes that a mean over the classes can bear
MANY_CLASSES = 10  # with fewer rare classes than this, a macro average's interval is wide enough to hold their bias
REMEDY_FOR_RARE = f"Label more of them, or leave them out with {Options.exclude}."


def examples_needed(level: float) -> int:
    """The fewest examples with which Wilson's interval is never wider than WIDEST_USEFUL either way."""
    return int(np.ceil(normal_quantile(level) ** 2 * (1 / (2 * WIDEST_USEFUL) ** 2 - 1)))


def from_counts(task: Task, threshold: Threshold, level: float) -> Intervals:
    """The intervals that need no resampling and no pass over the scores."""
    if task.labelled is not task:
        return where_known(from_counts(task.labelled, threshold, level), task, threshold)
    found, profile = Intervals(level), task.profile
    item_task = ItemTask.of(task)
    if is_unknown(threshold) or not (item_task or task.binomial):
        return found
    counts = task.counts(threshold)
    tallies = item_task.tallies(threshold) if item_task and not task.binomial else None
    found.classes = closed_form_intervals(profile.class_metrics, Evidence(counts, tallies), level)
    if not (item_task or profile.one_class_per_item):  # pooled labels move together, and a summary cannot say how much
        return found

    if item_task and not (task.binomial and profile.one_class_per_item):
        evidence = pooled_evidence(task, item_task.tallied_outcomes(threshold))
    else:
        evidence = Evidence(task.overall(counts))
    found.summary = closed_form_intervals(profile.metrics, evidence, level)
    if not profile.one_class_per_item:  # where an item has one class, the micro averages only restate accuracy
        lacking = [metric for metric in averaged_metrics(task) if metric.key not in found.summary]
        found.micro = closed_form_intervals(lacking, evidence, level)
    return found


def where_known(labelled: Intervals, task: Task, threshold: Threshold) -> Intervals:
    """The intervals of the labelled rows, for those metrics that the other rows cannot change."""
    summary, classes = task.summary(threshold), task.class_values(threshold)
    return Intervals(
        labelled.level,
        {key: interval.where(~np.isnan(summary[key])) for key, interval in labelled.summary.items()},
        {key: interval.where(~np.isnan(classes[key])) for key, interval in labelled.classes.items()},
    )


def pooled_evidence(task: Task, outcomes: Outcomes) -> Evidence:
    """For all classes together. An item with several labels or boxes is a cluster of trials."""
    tallies = outcomes.tallies(pool=True)
    total = tallies.completed(pooled(tallies.found), tallies.trials.sum())
    if outcomes.items.independent and task.profile.one_class_per_item:
        return Evidence(total)
    return Evidence(total, tallies, outcomes)


def averaged_metrics(task: Task) -> list[CountMetric]:
    return [metric for metric in CountMetric.among(task.profile.class_metrics) if metric.averaged]


def with_resampling(task: Task, threshold: Threshold, level: float, seed: int) -> Intervals:
    found = from_counts(task, threshold, level)
    if not task.classes:
        return found
    # A detector's matrix has no units to resample: its false positives belong to no object.
    if found.classes and (task.items is not None or (task.has_tn and task.confusion(threshold) is not None)):
        found.update(bootstrapped(task, threshold, level, seed))
        if not task.has_single_errors:
            widen_means(found, task, threshold)
    if task.scored and (area_task := AreaTask.of(task)):
        found.update(area_task.area_intervals(level, seed))
    rare = too_rare(task, EXAMPLES_FOR_MACRO)
    if found.macro and len(rare) >= MANY_CLASSES:
        withhold_macro_averages(found, task, rare)
    return found


def bootstrapped(task: Task, threshold: Threshold, level: float, seed: int) -> Intervals:
    """The macro averages, and the summary's count metrics that have no closed form."""
    found = Intervals(level)
    units, (tallies,) = shared_tallies([task], [threshold])
    if not units.independent_count >= 1:
        return found
    macro = averaged_metrics(task)
    overall = [metric for metric in CountMetric.among(task.profile.metrics) if metric.closed_form is None]
    sample_of = sampler(task, tallies)

    def metrics_of(sample: Sample) -> dict[tuple[str, CountMetric], Array]:
        each_class = Sample(task.of_shown(sample.classes), sample.classes, sample.size)
        values = {("macro", metric): mean_of_defined(metric.value(each_class)) for metric in macro}
        return values | {("summary", metric): metric.value(sample) for metric in overall}

    def statistic(draws: Array) -> dict[tuple[str, CountMetric], Array]:
        return metrics_of(sample_of(draws))

    resamples = units.bootstrap(statistic, seed, rows=len(tallies.unit) + len(task.classes))
    unseen = {}
    if tallies.weighted:
        cases = with_unseen_rows(tallies.weighted, task.positive is not None, level)
        unseen = metrics_of(task.sample(cases, tallies.trials.sum()))
    sections: dict[str, dict[str, Interval]] = {"macro": found.macro, "summary": found.summary}
    for (section, metric), value in units.observed(statistic).items():
        if not np.isnan(value):
            sizes = units_behind(metric, task, threshold, tallies)
            sizes = task.of_shown(sizes) if section == "macro" else sizes
            interval = mean_interval(metric, value, resamples[section, metric], sizes, units, level)
            if unseen:
                interval = widened(interval, metric, value, unseen[section, metric])
            sections[section][metric.key] = interval
    return found


def widen_means(found: Intervals, task: Task, threshold: Threshold) -> None:
    """No resample misses a large region unless the sample does, but each class's own interval allows for that.

    So a mean reaches at least as far as those intervals do, when they are added up as independent errors (MOVER).
    """
    counts = task.counts(threshold)
    each_class = Sample(counts, counts, task.size)
    for metric in averaged_metrics(task):
        if metric.key in found.macro:
            low, high, _ = found.classes[metric.key]
            values, lows, highs = map(task.of_shown, (metric.value(each_class), low, high))
            count, mean = np.count_nonzero(~np.isnan(values)), mean_of_defined(values)
            below, above = (np.sqrt(np.nansum((ends - values) ** 2)) / count for ends in (lows, highs))
            found.macro[metric.key] = found.macro[metric.key].including(mean - below).including(mean + above)
    for metric in CountMetric.among(task.profile.metrics):
        if metric.mean_of in found.macro:
            found.summary[metric.key] = found.macro[metric.mean_of]


def units_behind(metric: CountMetric, task: Task, threshold: Threshold, tallies: Tallies) -> Array:
    """For each class: the independent units that a metric rests on."""
    if task.binomial:
        return np.add(*metric.rests_on(task.counts(threshold)))
    return UnitShares(tallies, metric.rests_on).units()


def withhold_macro_averages(found: Intervals, task: Task, rare: Sequence[str]) -> None:
    found.macro.clear()
    for metric in CountMetric.among(task.profile.metrics):
        if metric.mean_of:
            found.summary.pop(metric.key, None)
    cause = f"{classes_have(rare)} fewer than {EXAMPLES_FOR_MACRO} examples"
    message = f"The macro averages have no confidence interval, since {cause}. {REMEDY_FOR_RARE}"
    found.notes.append(Note("macro_interval_withheld", message))


def too_rare(task: Task, enough: int) -> list[str]:
    """The classes with fewer examples than `enough`, if they are so many that they spoil a mean over the classes."""
    examples, classes = task.of_shown(task.examples()), task.shown_classes
    rare = np.flatnonzero((examples > 0) & (examples < enough))
    return [classes[label] for label in rare] if len(rare) > MOST_RARE * np.count_nonzero(examples) else []


def classes_have(classes: Sequence[str]) -> str:
    return f"{counted(len(classes), 'class')} ({some(classes)}) {'has' if len(classes) == 1 else 'have'}"
