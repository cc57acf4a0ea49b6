"""Two models on the same items: each change, with its paired interval and p-value."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from hitmiss._analysis.estimates import delong_variance, normal_quantile, placements
from hitmiss._analysis.intervals import resampled_areas
from hitmiss._analysis.resampling import Units, shared_tallies
from hitmiss._analysis.significance import holm, mcnemar, normal_p
from hitmiss._analysis.slices import Slicing
from hitmiss._core.arrays import Array, mean_of_defined, ratio
from hitmiss._core.counts import AVERAGED, CLASS_RATIOS, Counts, agreement, pooled, rate
from hitmiss._core.outcomes import Tallies
from hitmiss._core.task import Figures, Task, Threshold, is_unknown

Key = tuple[str, str]  # section and figure
Statistic = Callable[[Array], dict[Key, Any]]


@dataclass(frozen=True)
class Pair:
    """Two tasks with the same items, in the same order, and the same classes."""

    tasks: Sequence[Task]
    thresholds: Sequence[Threshold]
    level: float
    seed: int

    def changes(self, units: Units, statistics: Sequence[Statistic], rows: int) -> dict[Key, Figures]:
        """Both models see each resample, so that what they share cancels."""
        once = np.ones(units.count, np.int32) if units.copies is None else units.copies
        old, new = (statistic(once) for statistic in statistics)

        def change(draws: Array) -> dict[Key, Any]:
            before, after = (statistic(draws) for statistic in statistics)
            return {key: after[key] - before[key] for key in before}

        found = {}
        for key, samples in units.bootstrap(change, self.seed, 2 * rows).items():
            low, high, _ = units.percentiles(samples, self.level)
            variance = mean_of_defined((samples - mean_of_defined(samples.T)).T ** 2)
            # One item that flips moves a figure by about 1/n, however alike the resamples are.
            p = normal_p(new[key] - old[key], variance * small_sample_factor(units) + units.independent_count**-2.0)
            found[key] = {
                "old": old[key],
                "new": new[key],
                "change": new[key] - old[key],
                "low": low,
                "high": high,
                "p": p,
            }
        return found

    def count_changes(self) -> dict[Key, Figures]:
        units, tallies = shared_tallies(self.tasks, self.thresholds)
        in_use = np.any([task.counts(t).predicted + task.counts(t).support > 0 for task, t in self.sides()], axis=0)
        statistics = [partial(figures_of, self.tasks[0], in_use, each) for each in tallies]
        found = self.changes(units, statistics, len(tallies[0].unit))
        if self.tasks[0].binomial and ("summary", "accuracy") in found:
            found["summary", "accuracy"]["p"] = mcnemar(*self.flips())
        if self.tasks[0].name == "multilabel":
            found |= self.changes(units, [exact_matches(*side) for side in self.sides()], units.count)
        return found

    def sides(self) -> list[tuple[Task, Threshold]]:
        return list(zip(self.tasks, self.thresholds, strict=True))

    def flips(self) -> tuple[int, int]:
        """The truths that only the new model gets right, and those that only the old one does."""
        old, new = (task.truths_found(threshold)[1] for task, threshold in self.sides())
        return np.count_nonzero(new & ~old), np.count_nonzero(old & ~new)

    def area_changes(self) -> dict[Key, Figures]:
        first = self.tasks[0]
        if first.name == "detection":
            statistics: list[Statistic] = [partial(detector_areas, task) for task in self.tasks]
            return self.changes(Units.of(first), statistics, len(first.outcomes(0.0).item))
        rankings = [task.rankings(resampled=True) for task in self.tasks]
        if not all(rankings):
            return {}
        statistics = [partial(classifier_areas, first.positive, each) for each in rankings]
        found = self.changes(Units.of(first), statistics, first.require_items("This").count * len(first.classes))
        if first.positive is not None and first.binomial:
            old, new = (placements(rows.true, rows.score) for rows in (task.outcomes(0.0) for task in self.tasks))
            variance, auc = delong_variance(new[0] - old[0], new[1] - old[1]), found["summary", "roc_auc"]
            half = normal_quantile(self.level) * np.sqrt(variance)
            auc |= {"low": auc["change"] - half, "high": auc["change"] + half, "p": normal_p(auc["change"], variance)}
        return found

    def slice_changes(self, slicing: Slicing) -> dict[Key, Figures]:
        """The outcomes tallied by slice in place of class."""
        first, count = self.tasks[0], len(slicing.bins.names)
        items = first.require_items("Slicing")
        tallies = [
            task.outcomes(threshold).relabelled(slicing.places, count).tallies() for task, threshold in self.sides()
        ]
        weights, units = 1 if items.weights is None else items.weights, items.units()

        def figures(each: Tallies, draws: Array) -> dict[Key, Any]:
            counts = each.resampled(draws)
            if first.name == "multiclass":
                return {(slicing.name, "accuracy"): counts.recall}
            found = {(slicing.name, name): rate(counts, name) for name in AVERAGED}
            if first.name == "binary":
                sizes = np.bincount(slicing.places, draws[units] * weights, count)
                found[slicing.name, "accuracy"] = 1 - ratio(counts.fp + counts.fn, sizes)
            return found

        return self.changes(Units.of(first), [partial(figures, each) for each in tallies], items.count)


def small_sample_factor(units: Units) -> float:
    n = max(units.independent_count, 4)
    return n / (n - 3)


def figures_of(task: Task, in_use: Array, tallies: Tallies, draws: Array) -> dict[Key, Any]:
    classes: Counts = tallies.resampled(draws)
    names, total = CLASS_RATIOS if task.has_tn else AVERAGED, pooled(classes)
    figures = {("classes", name): rate(classes, name) for name in names}
    figures |= {("macro", name): mean_of_defined(figures["classes", name]) for name in AVERAGED}
    # A model must not look better by going silent.
    figures["macro", "precision"] = mean_of_defined(np.where(in_use, np.nan_to_num(classes.precision), np.nan))
    summary: Figures = {}
    if task.positive is not None:
        summary = {name: figures["classes", name][task.positive] for name in names}
    if task.name == "detection":
        summary = {name: rate(total, name) for name in names}
        summary["fp_per_image"] = total.fp / (tallies.trials * draws).sum()
    elif task.name == "multilabel":
        summary = {"hamming_loss": 1 - total.accuracy}
    else:
        summary |= agreement(classes)
    return {("summary", name): value for name, value in summary.items()} | figures


def exact_matches(task: Task, threshold: Threshold) -> Statistic:
    items = task.require_items("This")
    exact = task.truths_found(threshold)[1].reshape(items.count, -1).all(axis=1)
    units, weights = items.units(), 1 if items.weights is None else items.weights
    return lambda draws: {
        ("summary", "subset_accuracy"): ratio((draws[units] * weights) @ exact, (draws[units] * weights).sum())
    }


def detector_areas(task: Task, draws: Array) -> dict[Key, Any]:
    areas = task.resampled_ap(draws)
    return {("summary", f"m{x}"): mean_of_defined(y) for x, y in areas.items()} | {
        ("classes", x): y for x, y in areas.items()
    }


def classifier_areas(positive: int | None, rankings: list[Any], draws: Array) -> dict[Key, Any]:
    figures: dict[Key, Any] = {}
    for name, areas in resampled_areas(rankings, draws).items():
        figures["classes", name] = areas
        figures["macro" if positive is None else "summary", name] = (
            mean_of_defined(areas) if positive is None else areas[positive]
        )
    return figures


def by_name(changes: dict[Key, Figures], section: str, names: Sequence[str]) -> dict[str, dict[str, Figures]]:
    """From arrays for each figure to figures for each name."""
    figures = {key[1]: change for key, change in changes.items() if key[0] == section}
    return {
        name: {figure: {x: values[place] for x, values in change.items()} for figure, change in figures.items()}
        for place, name in enumerate(names)
    }


def difference(pair: Pair, slicings: Sequence[Slicing]) -> dict[str, Any]:
    counted = not any(map(is_unknown, pair.thresholds))
    changes = pair.count_changes() if counted else {}
    changes |= pair.area_changes() if all(task.scored for task in pair.tasks) else {}
    found: dict[str, Any] = {
        section: {key[1]: change for key, change in changes.items() if key[0] == section}
        for section in ("summary", "macro")
    }
    found["classes"] = by_name(changes, "classes", pair.tasks[0].classes)
    parts = list(found["classes"].values())
    if slicings and counted:
        found["slices"] = {s.name: by_name(pair.slice_changes(s), s.name, s.bins.names) for s in slicings}
        parts += [part for column in found["slices"].values() for part in column.values()]
    for figure in {figure for part in parts for figure in part}:  # one family: a figure over the classes and slices
        family = [part[figure] for part in parts if figure in part]
        for change, p in zip(family, holm(np.array([change["p"] for change in family], float)), strict=True):
            change["p"] = p
    if counted:
        found["fixed"], found["broken"] = pair.flips()
    return found
