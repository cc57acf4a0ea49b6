"""Gives each figure of an evaluation its interval."""

from dataclasses import dataclass, field
from functools import partial

import numpy as np

from hitmiss._analysis.effective import UnitShares, harmonic_size, kish_size, normal_quantile
from hitmiss._analysis.estimates import Estimate, ap_interval, auc_interval, per_image_interval, ratio_interval
from hitmiss._analysis.resampling import (
    Units,
    bootstrap_interval,
    counter,
    detector_areas,
    moments,
    ranking_areas,
    shared_tallies,
)
from hitmiss._core.arrays import Array, mean_of_defined, ratio, total_by_key
from hitmiss._core.counts import AVERAGED, CLASS_RATIOS, RATIOS, agreement, pooled, rate
from hitmiss._core.outcomes import Outcomes, Tallies
from hitmiss._core.problems import Note, counted, some
from hitmiss._core.ranking import AREAS, Ranking, Side
from hitmiss._core.task import Task, Threshold, is_unknown

WIDEST_USEFUL = 0.2  # a recall known to no better than this, either way, says little
OBJECTS_FOR_AP = 10  # with fewer, AP reads high by more than resampling can see
MOST_RARE = 0.1  # the share of such classes that an interval of mAP can make room for
NOTABLE_BIAS = 0.005
LOWEST = {"balanced_accuracy": 0, "mcc": -1, "kappa": -1}
SIZES_DIFFER = "do not compare mAP between test sets or slices of different sizes"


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
        accuracy = {"accuracy": ratio_interval(counts, "accuracy", level, tallies)} if task.has_tn else {}
        found.summary = {name: each.of_class(task.positive) for name, each in (found.classes | accuracy).items()}
    elif task.name == "multiclass" and tallies is None:
        found.summary = {"accuracy": ratio_interval(pooled(counts), "recall", level)}
    elif task.items is not None:
        found.summary = overall(task.name, task.outcomes(threshold), level)
    return found


def overall(task_name: str, outcomes: Outcomes, level: float) -> dict[str, Estimate]:
    """The intervals of a summary that follow from the counts of all classes together."""
    tallies, items = outcomes.tallies(pool=True), outcomes.items
    total = tallies.completed(pooled(tallies.found), tallies.trials.sum())
    clusters = None if items.independent else tallies
    if task_name == "multiclass":
        return {"accuracy": ratio_interval(total, "recall", level, clusters)}
    if task_name == "binary":
        return {name: ratio_interval(total, name, level, clusters) for name in (*CLASS_RATIOS, "accuracy")}
    if task_name == "multilabel":
        return {
            "subset_accuracy": overall("multiclass", exact_matches(outcomes), level)["accuracy"],
            "hamming_loss": ratio_interval(total, "accuracy", level, tallies).mirrored(),
        }
    alarms = total_by_key(tallies.unit, items.unit_count, tallies.found.fp)
    return {
        "fp_per_image": per_image_interval(alarms, np.bincount(items.units()), level),
        **{name: ratio_interval(total, name, level, tallies) for name in AVERAGED},
    }


def exact_matches(outcomes: Outcomes) -> Outcomes:
    """Each item as one truth, which is found if all its labels are right."""
    count = outcomes.items.count
    right, every = np.ones(count, bool), np.arange(count)
    right[outcomes.item[outcomes.true != outcomes.counted]] = False
    return Outcomes(outcomes.items, 1, False, every, np.zeros(count, int), np.ones(count), np.ones(count, bool), right)


def with_resampling(task: Task, threshold: Threshold, level: float, seed: int) -> Intervals:
    found = from_counts(task, threshold, level)
    if found.classes and (task.items is not None or task.confusion(threshold) is not None):
        add_averages(found, task, threshold, seed)
    if task.scored and task.classes:
        (add_map if task.name == "detection" else add_areas)(found, task, seed)
    return found


def averaged_size(sizes: Array, units: Units) -> float:
    """Classes may share their units, so their mean is never worth more than there are units."""
    return min(harmonic_size(sizes), units.independent_count)


def add_averages(found: Intervals, task: Task, threshold: Threshold, seed: int) -> None:
    units, (tallies,) = shared_tallies([task], [threshold])
    if not (units.independent_count >= 1 and task.classes):
        return
    count = counter(tallies)

    def figures(draws: Array) -> dict[str, Array]:
        counts = count(draws)
        macro = {name: mean_of_defined(rate(counts, name)) for name in AVERAGED}
        one_class_each = task.name not in ("multilabel", "detection")
        return macro | {name: x for name, x in agreement(counts).items() if name in LOWEST} if one_class_each else macro

    samples = units.bootstrap(figures, seed, rows=len(tallies.unit) + len(task.classes))
    for name, value in units.observed(figures).items():
        if not np.isnan(value):
            size = averaged_size(units_behind(task, threshold, tallies, name), units)
            section = found.summary if name in LOWEST else found.macro
            section[name] = bootstrap_interval(value, samples[name], size, found.level, LOWEST.get(name, 0))


def units_behind(task: Task, threshold: Threshold, tallies: Tallies, figure: str) -> Array:
    """By class: the independent units that a figure of all classes rests on."""
    name = {"precision": "precision", "recall": "recall", "balanced_accuracy": "recall"}.get(figure, "jaccard")
    return sum(RATIOS[name](task.counts(threshold))) if task.binomial else UnitShares(tallies, name).units()


def add_areas(found: Intervals, task: Task, seed: int) -> None:
    level, areas, averaged = found.level, task.class_figures(None), bool(task.averaged_areas())
    resampled = averaged or not task.binomial
    rankings = task.rankings(resampled)
    if not rankings:
        return
    positives, negatives = np.array([(units_in(x.positives), units_in(x.negatives)) for x in rankings]).T
    if task.binomial:
        found.classes["roc_auc"] = Estimate.stacked([auc_interval(ranking, level) for ranking in rankings])
        found.classes["ap"] = ap_interval(areas["ap"], positives, level)
    if resampled:
        units, rows = Units.of(task), task.require_items("Resampling").count * len(rankings)
        samples = units.bootstrap(partial(ranking_areas, rankings), seed, rows)
        # A high ROC AUC varies about half as much as a share of the scarcer side would.
        auc_sizes = 2 * np.minimum(positives, negatives)
        for name, sizes in (("roc_auc", auc_sizes), ("ap", np.array(list(map(units_behind_ap, rankings))))):
            if not task.binomial:
                found.classes[name] = bootstrap_interval(areas[name], samples[name], sizes, level)
            if averaged:
                mean, means = mean_of_defined(areas[name]), mean_of_defined(samples[name])
                found.macro[name] = bootstrap_interval(mean, means, averaged_size(sizes, units), level)
    if task.positive is not None:
        found.summary |= {name: found.classes[name].of_class(task.positive) for name in AREAS}


def units_in(side: Side) -> float:
    return len(side.scores) if side.units is None else kish_size(np.bincount(side.units, side.weights))


def units_behind_ap(ranking: Ranking) -> float:
    """Where a unit of negatives is heavier than one of positives, it sets how far one error moves AP."""
    hits, alarms = (np.bincount(side.units, side.weights) for side in (ranking.positives, ranking.negatives))  # type: ignore[arg-type]
    return np.fmin(kish_size(hits), ratio(hits.sum() * alarms.sum(), alarms @ alarms))


def add_map(found: Intervals, task: Task, seed: int) -> None:
    """The bootstrap sees the bias of the common classes only. Each rare one brings its own whole interval along."""
    level, units, support, values = found.level, Units.of(task), task.support(0.0), task.class_figures(0.0)
    common = support >= OBJECTS_FOR_AP
    rare = (support > 0) & ~common
    rare_share = rare.sum() / max(np.count_nonzero(support), 1)
    if rare_share > MOST_RARE:
        found.notes.append(withheld([task.classes[label] for label in np.flatnonzero(rare)]))
    if not common.any():
        return
    sizes = UnitShares(task.tallies(0.0), "recall").units()
    samples = units.bootstrap(partial(detector_areas, task), seed, rows=len(task.outcomes(0.0).item))
    for name, resampled in samples.items():
        each = bootstrap_interval(values[name], resampled, sizes, level)
        found.classes[name] = each.where(common)
        if rare_share > MOST_RARE:
            continue
        mean, means = values[name][common].mean(), mean_of_defined(resampled[:, common])
        whole = bootstrap_interval(mean, means, averaged_size(sizes[common], units), level)
        low, high = ((whole[end] * common.sum() + each[end][rare].sum()) / (common | rare).sum() for end in (0, 1))
        found.summary[f"m{name}"] = Estimate(low, high, whole.method)
        if name == "ap" and (drift := moments(means)[0] - mean) >= NOTABLE_BIAS / 2:
            found.notes.append(reads_high(drift))


def withheld(rare: list[str]) -> Note:
    return Note(
        "map_interval_withheld",
        f"mAP has no interval: it reads high with fewer than {OBJECTS_FOR_AP} objects of a class, as of "
        f"{counted(len(rare), 'class')} here ({some(rare)}). Label more, or leave such classes out with --exclude. "
        f"For the same reason, {SIZES_DIFFER}.",
    )


def reads_high(drift: float) -> Note:
    return Note(
        "map_reads_high",
        f"On a test set of this size mAP reads about {drift:.3f} to {2 * drift:.3f} too high, so its interval "
        f"lies mostly below it. For the same reason, {SIZES_DIFFER}.",
    )
