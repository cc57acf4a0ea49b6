"""Gives each figure of an evaluation its interval."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from hitmiss._analysis.estimates import (
    Estimate,
    ap_interval,
    auc_interval,
    effective_size,
    mean_interval,
    newcombe,
    normal_quantile,
    ratio_interval,
)
from hitmiss._analysis.resampling import Units, figures_of_counts, harmonic_size, shared_tallies, unseen_errors
from hitmiss._core.arrays import Array, mean_of_defined, total_by_key
from hitmiss._core.counts import AVERAGED, CLASS_RATIOS, Counts, pooled
from hitmiss._core.outcomes import Outcomes
from hitmiss._core.problems import Note, counted, some
from hitmiss._core.ranking import AREAS
from hitmiss._core.task import Task, Threshold, is_unknown

WIDEST_USEFUL = 0.2  # a recall known to no better than this, either way, says little
OBJECTS_FOR_AP = 10  # with fewer, AP reads high by more than resampling can see


@dataclass
class Intervals:
    level: float
    summary: dict[str, Estimate] = field(default_factory=dict)
    classes: dict[str, Estimate] = field(default_factory=dict)  # arrays, by class
    macro: dict[str, Estimate] = field(default_factory=dict)
    notes: list[Note] = field(default_factory=list)


def examples_needed(level: float) -> int:
    """The fewest examples with which Wilson's interval is never wider than WIDEST_USEFUL either way."""
    return int(np.ceil(normal_quantile(level) ** 2 * (1 / (2 * WIDEST_USEFUL) ** 2 - 1)))


def from_counts(task: Task, threshold: Threshold, level: float) -> Intervals:
    """The intervals that need no resampling and no pass over the scores."""
    found = Intervals(level)
    if is_unknown(threshold) or (task.items is None and not task.binomial):
        return found
    counts, tallies = task.counts(threshold), None if task.binomial else task.tallies(threshold)
    names = CLASS_RATIOS if task.has_tn else AVERAGED
    found.classes = {name: ratio_interval(counts, name, level, tallies) for name in names}
    if task.positive is not None:
        if task.has_tn:
            names = (*names, "accuracy")
        found.summary = {name: ratio_interval(counts, name, level, tallies).of_class(task.positive) for name in names}
    elif task.name == "multiclass" and tallies is None:
        found.summary = {"accuracy": ratio_interval(pooled(counts), "recall", level)}
    elif task.items is not None:
        found.summary = overall(task.name, task.outcomes(threshold), level)
    return found


def overall(task_name: str, outcomes: Outcomes, level: float) -> dict[str, Estimate]:
    """The intervals of a summary that follow from the counts of all classes together."""
    tallies, items = outcomes.tallies(pool=True), outcomes.items
    total = tallies.resampled(np.ones(items.unit_count))[0]
    clusters = None if items.independent and task_name in ("binary", "multiclass") else tallies
    if task_name == "multiclass":
        return {"accuracy": ratio_interval(total, "recall", level, clusters)}
    if task_name == "binary":
        return {name: ratio_interval(total, name, level, clusters) for name in (*CLASS_RATIOS, "accuracy")}
    if task_name == "multilabel":
        flawed = np.zeros(items.count, bool)
        flawed[outcomes.item[outcomes.true != outcomes.counted]] = True
        every = np.arange(items.count)
        exact = Outcomes(items, 1, False, every, 0 * every, np.ones(items.count), every >= 0, ~flawed)
        return {
            "subset_accuracy": overall("multiclass", exact, level)["accuracy"],
            "hamming_loss": ratio_interval(total, "accuracy", level, tallies).mirrored(),
        }
    alarms = total_by_key(tallies.unit, items.unit_count, tallies.found.fp)
    return {
        "fp_per_image": mean_interval(alarms, np.bincount(items.units()), level),
        **{name: ratio_interval(total, name, level, tallies) for name in AVERAGED},
    }


def with_resampling(task: Task, threshold: Threshold, level: float, seed: int) -> Intervals:
    found = from_counts(task, threshold, level)
    if found.classes and (task.items is not None or task.confusion(threshold) is not None):
        add_averages(found, task, threshold, seed)
    if task.scored:
        (add_map if task.name == "detection" else add_areas)(found, task, seed)
    return found


def add_averages(found: Intervals, task: Task, threshold: Threshold, seed: int) -> None:
    units, (tallies,) = shared_tallies([task], [threshold])
    if not units.independent_count >= 1:
        return
    counts: Counts = tallies.resampled(np.ones(units.count) if units.copies is None else units.copies)
    samples = units.bootstrap(lambda draws: figures_of_counts(task, tallies.resampled(draws)), seed, len(tallies.unit))
    sizes = counts.support if task.binomial else effective_size(tallies, "recall", found.level)
    for (section, name), value in figures_of_counts(task, counts).items():
        if value == value:
            least = unseen_errors(value, harmonic_size(sizes), found.level, -1 if name in ("mcc", "kappa") else 0)
            getattr(found, section)[name] = units.percentiles(samples[section, name], found.level).including(least)


def stacked(estimates: list[Estimate]) -> Estimate:
    lows, highs, methods = zip(*estimates, strict=True)
    return Estimate(np.array(lows), np.array(highs), np.array(methods, object))


def add_areas(found: Intervals, task: Task, seed: int) -> None:
    level, averaged, binomial = found.level, bool(task.averaged_areas()), task.binomial
    rankings = task.rankings(resampled=averaged or not binomial)
    if not rankings:
        return
    areas: dict[str, Any] = task.class_figures(None)
    positives, negatives = np.array([(len(r.positives.scores), len(r.negatives.scores)) for r in rankings]).T
    found.classes["ap"] = ap_interval(areas["ap"], positives, level)
    if binomial:
        found.classes["roc_auc"] = stacked([auc_interval(ranking, level) for ranking in rankings])
    else:
        sizes = zip(areas["roc_auc"], positives, negatives, strict=True)
        found.classes["roc_auc"] = stacked([newcombe(auc, hits, alarms, level) for auc, hits, alarms in sizes])
    if averaged or not binomial:
        units = Units.of(task)
        samples = units.bootstrap(
            lambda draws: resampled_areas(rankings, draws), seed, positives.sum() + negatives.sum()
        )
        for name in AREAS:
            if not binomial:
                spread = units.percentiles(samples[name], level)
                if name == "roc_auc":  # a miss within a group of positives is as hard to see as a single one
                    groups = np.array([[len(np.unique(s.units)) for s in (r.positives, r.negatives)] for r in rankings])  # type: ignore[arg-type]
                    spread = spread.including(unseen_errors(areas[name], groups.min(axis=1) * 2, level))
                found.classes[name] = spread.including(found.classes[name])
            if averaged:
                least = unseen_errors(mean_of_defined(areas[name]), harmonic_size(positives), level)
                found.macro[name] = units.percentiles(mean_of_defined(samples[name]), level).including(least)
    if task.positive is not None:
        found.summary |= {name: found.classes[name].of_class(task.positive) for name in AREAS}


def resampled_areas(rankings: list[Any], draws: Array) -> dict[str, Array]:
    return dict(zip(AREAS, np.array([ranking.areas(draws) for ranking in rankings]).T, strict=True))


def add_map(found: Intervals, task: Task, seed: int) -> None:
    """AP reads high on few objects. Resamples read higher again by about as much, which measures the bias."""
    level, units, support = found.level, Units.of(task), task.support(0.0)
    samples = units.bootstrap(task.resampled_ap, seed, rows=len(task.outcomes(0.0).item))
    values, enough = task.class_figures(0.0), support >= OBJECTS_FOR_AP
    rare = [task.classes[label] for label in np.flatnonzero((support > 0) & ~enough)]

    def corrected(value: Any, resampled: Array, objects: Any) -> Estimate:
        low, high, _ = units.percentiles(resampled, level)
        bias = np.maximum(mean_of_defined(resampled.T) - value, 0)
        # Resamples sit one bias above the value, and the truth one to two below it.
        shifted = Estimate(np.maximum(low - 3 * bias, 0), high - bias, "bootstrap_corrected")
        return shifted.including(unseen_errors(value, objects, level))

    for name, resampled in samples.items():
        low, high, method = corrected(values[name], resampled, support).including(
            ap_interval(values[name], support, level)
        )
        found.classes[name] = Estimate(np.where(enough, low, np.nan), np.where(enough, high, np.nan), method)
        if enough.any() and not rare:
            mean = mean_of_defined(values[name])
            found.summary[f"m{name}"] = corrected(mean, mean_of_defined(resampled), harmonic_size(support))
    if rare:
        message = (
            f"mAP has no interval: {counted(len(rare), 'class')} ({some(rare)}) with fewer than {OBJECTS_FOR_AP} "
            "objects make it read high. Label more of them, or leave them out with --exclude. For the same reason, "
            "do not compare mAP between test sets or slices of different sizes."
        )
        found.notes.append(Note("map_interval_withheld", message))
