"""The seeded bootstrap. A resample is one whole number for each unit: how often it was drawn."""

from collections.abc import Callable, Mapping, Sequence
from itertools import product
from typing import Any, TypeAlias

import numpy as np

from hitmiss._core import _passes
from hitmiss._core.abilities import ItemTask
from hitmiss._core.arrays import Array, group, mean_of_defined, ratio
from hitmiss._core.counts import OUTCOMES, RATIOS, Count, Counts
from hitmiss._core.frozen import Frozen
from hitmiss._core.interval import Interval
from hitmiss._core.items import Items
from hitmiss._core.metric import SQUARED_STEPS, Metric, Sample
from hitmiss._core.outcomes import Tallies
from hitmiss._core.parallel import in_parallel
from hitmiss._core.task import Task, Threshold
from hitmiss._core.weighted_counts import FN, FP, OTHER_CLASS, TP, WeightedCounts
from hitmiss._stats.effective_sample_size import harmonic_size, hedged_size, kish_size, normal_quantile
from hitmiss._stats.interval_formulas import wilson
from hitmiss._stats.weighted_ratios import WeightedRatio

MOST_CLASSES = 20  # those with the heaviest unseen rows; the others add little
RESAMPLES = 1000
FEWEST_RESAMPLES = 200
ROW_BUDGET = 2e9  # rows times resamples; past it, fewer resamples are drawn
BATCH_ROWS = 1_500_000  # rows times resamples in one batch
BATCH_KINDS = 250_000  # the same for units with copies, whose draws depend on the batches
RUNNING_SUMS = 8  # a fixed number, so that the rounding does not depend on the threads
DOMINATED = 1 / 3  # the effective number of groups, as a share of their number
HEADROOM = 1.3  # a metric other than a ratio may vary more than a share of its units would
SPLITS = 40  # few suffice, since the noise of one half cancels most of the other's
# A metric drifts on half of the data by its bias if that falls as 1 / n, and by 0.4 of it if it falls as 1 / sqrt(n).
BIAS_PER_DRIFT = (1, 2.5)

# Takes resamples as rows, and gives metrics by name, each with a row for each resample.
Statistic: TypeAlias = Callable[[Array], Mapping[Any, Array]]


class Units(Frozen):
    """What is drawn. Items that no statistic tells apart may be one unit, with `copies` of it."""

    count: int
    copies: Array | None = None
    ranks: Array | None = None  # by name, so that the order in which parts were merged changes no resample
    dominant: float = np.inf  # where a few large groups outweigh all the others, the effective number of groups

    @classmethod
    def of(cls, items: Items) -> "Units":
        named = items.groups or items.ids
        if named is None:
            return cls(items.unit_count)
        ranks = np.argsort(sorted(range(len(named.names)), key=named.names.__getitem__)).astype(np.int32)
        if not items.groups:
            return cls(items.unit_count, ranks=ranks[named.codes])
        sizes = np.bincount(items.groups.codes)
        is_dominated = kish_size(sizes) < DOMINATED * np.count_nonzero(sizes)
        return cls(items.unit_count, ranks=ranks, dominant=kish_size(sizes) if is_dominated else np.inf)

    @property
    def drift(self) -> float | None:
        """Resamples that leave a dominant group out drift toward the other groups, which shows no bias."""
        return 0 if np.isfinite(self.dominant) else None

    @property
    def independent_count(self) -> float:
        return self.count if self.copies is None else self.copies.sum()

    def draw(self, seeds: Array) -> Array:
        """A resample for each seed."""
        if self.copies is not None:
            total = self.copies.sum()
            return np.random.default_rng(seeds).multinomial(round(total), self.copies / total, len(seeds))
        draws = np.empty((len(seeds), self.count), np.int32)
        for seed, resample in zip(seeds.tolist(), draws, strict=True):
            _passes.draw(seed, self.ranks, np.zeros(self.count, np.uint8), resample)
        return draws

    def split(self, seed: int) -> Array:
        """Two random halves of the units, as resamples of zeros and ones."""
        half = np.random.default_rng(seed).permutation(self.count).astype(np.int32) % 2
        half = half if self.ranks is None else half[self.ranks]
        return np.stack([half, 1 - half])

    def observed(self, statistic: Statistic) -> dict[Any, Any]:
        """Each metric of the data as it is."""
        once = np.ones(self.count, np.int32) if self.copies is None else self.copies
        return {name: values[0] for name, values in statistic(once[None]).items()}

    def batches(self, seed: int, rows: int) -> list[Array]:
        """The seeds of the resamples. `rows` is the size of one pass. Equal seeds give equal resamples."""
        rows = max(rows, self.count, 1)
        count = int(np.clip(ROW_BUDGET / rows, FEWEST_RESAMPLES, RESAMPLES))
        batch_rows = BATCH_ROWS if self.copies is None else BATCH_KINDS
        return np.array_split(seeds_from(seed, count), min(-(-count * rows // batch_rows), count))

    def bootstrap(self, statistic: Statistic, seed: int, rows: int) -> dict[Any, Array]:
        """Each metric in every resample."""
        batches, rows = self.batches(seed, rows), max(rows, self.count, 1)
        return joined(in_parallel(lambda some: statistic(self.draw(some)), batches, rows=rows, doing="Resampling"))

    def variances(self, statistic: Statistic, seed: int, rows: int) -> dict[Any, Count]:
        """Each metric's variance, over the resamples in which it is defined. Running sums spare memory."""
        batches, rows = self.batches(seed, rows), max(rows, self.count, 1)

        def sum_over(first: int) -> dict[Any, Array]:
            sums: dict[Any, Array] = {}
            for seeds in batches[first::RUNNING_SUMS]:
                for name, samples in statistic(self.draw(seeds)).items():
                    sums[name] = sums.get(name, 0) + power_sums(samples)
            return sums

        parts = in_parallel(sum_over, range(min(RUNNING_SUMS, len(batches))), rows=rows, doing="Resampling")
        found = {}
        for name in parts[0]:
            count, total, squares = np.sum([part[name] for part in parts], axis=0)
            found[name] = np.maximum(ratio(squares, count) - ratio(total, count) ** 2, 0)
        return found

    def halves(self, statistic: Statistic, seed: int, rows: int) -> dict[Any, Array]:
        """Each metric on random halves of the units. These are true smaller test sets, as resamples are not."""
        return joined(in_parallel(lambda one: statistic(self.split(one)), seeds_from(seed, SPLITS).tolist(), rows=rows))


def seeds_from(seed: int, count: int) -> Array:
    return np.random.SeedSequence(seed).generate_state(count, np.uint64)


def power_sums(samples: Array) -> Array:
    """The number of the finite samples, their sum, and the sum of their squares."""
    finite = np.isfinite(samples)
    values = np.where(finite, samples, 0.0)
    return np.array([finite.sum(axis=0), values.sum(axis=0), np.square(values).sum(axis=0)])


def joined(batches: Sequence[Mapping[Any, Array]]) -> dict[Any, Array]:
    return {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}


def shared_tallies(tasks: Sequence[Task], thresholds: Sequence[Threshold]) -> tuple[Units, list[Tallies]]:
    """The counts of each task by unit, where the tasks judge the same items."""
    first = tasks[0]
    if first.items is None:
        cells = first.confusion(thresholds[0])
        assert cells is not None
        return Units(len(cells.cells), cells.cells), [Tallies.of_labels(cells.rows, cells.columns, cells.class_count)]
    sides = [(ItemTask.require(task, "Resampling"), at) for task, at in zip(tasks, thresholds, strict=True)]
    labels = [pair for task, threshold in sides if (pair := task.labels(threshold))]
    if not (first.items.independent and labels):
        return Units.of(first.items), [task.tallies(threshold) for task, threshold in sides]
    # Items with the same truth and the same predictions are copies of one unit.
    columns = [labels[0][0], *(pred for _, pred in labels)]
    shape = (len(first.classes) + 1,) * len(columns)
    kinds, copies = np.unique(np.ravel_multi_index(columns, shape), return_counts=True)
    truth, *predictions = np.unravel_index(kinds, shape)
    return Units(len(kinds), copies), [Tallies.of_labels(truth, pred, len(first.classes)) for pred in predictions]


def counter_with_trials(tallies: Tallies) -> Callable[[Array], tuple[Counts, Array]]:
    """A function from resamples to their counts, by resample and class; and their trials."""
    found, classes = np.stack([tallies.found.tp, tallies.found.fp, tallies.found.fn]), tallies.class_count
    outcome, row = np.nonzero(found)
    order, starts = group(outcome * classes + tallies.label[row], 3 * classes)
    units = np.r_[tallies.unit[row[order]], np.arange(len(tallies.trials))].astype(np.int32)
    amounts, starts = np.r_[found[outcome, row][order], tallies.trials].astype(float), np.r_[starts, len(units)]
    weights = None if (amounts == 1).all() else amounts  # sums of whole numbers are quicker

    def totals(draws: Array) -> tuple[Counts, Array]:
        times = np.ascontiguousarray(draws, np.int32 if draws.dtype == np.int32 else float)
        sums = np.empty((len(draws), 3 * classes + 1))
        _passes.resampled_sums(times, units, weights, starts, sums)
        tp, fp, fn, trials = np.split(sums, classes * np.arange(1, 4), axis=1)
        return tallies.completed(Counts(tp=tp, fp=fp, fn=fn), trials), trials[:, 0]

    return totals


def counter(tallies: Tallies) -> Callable[[Array], Counts]:
    totals = counter_with_trials(tallies)
    return lambda draws: totals(draws)[0]


def sampler(task: Task, tallies: Tallies) -> Callable[[Array], Sample]:
    """A function from resamples to what their count metrics are computed from."""
    totals = counter_with_trials(tallies)

    def sample(draws: Array) -> Sample:
        classes, trials = totals(draws)
        if task.profile.is_ordinal and tallies.steps is not None:
            return task.sample(classes, trials, {SQUARED_STEPS: draws @ tallies.steps})
        return task.sample(classes, trials)

    return sample


def moments(samples: Array) -> tuple[Count, Count]:
    """The mean and the variance, over the resamples in which a metric is defined."""
    mean = mean_of_defined(samples.T)
    return mean, mean_of_defined((samples - mean).T ** 2)


def percentile_interval(samples: Array, level: float) -> Interval:
    """For a metric with no bounds, such as a likelihood ratio."""
    low, high = np.nanquantile(samples, [(1 - level) / 2, (1 + level) / 2], axis=0, method="nearest")
    return Interval(low, high, "bootstrap")


def bootstrap_interval(
    metric: Metric, value: Count, samples: Array, units: Count, level: float, inflation: float = 1, drift: Count = None
) -> Interval:
    """Wilson's interval on the size that gives the resamples' variance, less the metric's bias.

    Unlike percentiles, it keeps a width where there are no errors to resample: `units` is the size to fall back on.
    Without a `drift` from halves of the data, that of the resamples serves, as it does for a smooth metric.
    """
    lowest, span = metric.lowest, metric.highest - metric.lowest
    if not np.isfinite(span):
        return percentile_interval(samples, level).including(value)
    share, (mean, variance) = np.clip((value - lowest) / span, 0, 1), moments((samples - lowest) / span)
    spread = share * (1 - share)
    measured = np.where(spread > 1e-12, ratio(inflation * variance, spread), 0)
    size = hedged_size(measured, 0, ratio(1, units), units * np.minimum(share, 1 - share), level, HEADROOM)
    low, high, _ = wilson(share, size, level)
    biases = np.multiply.outer(BIAS_PER_DRIFT, np.nan_to_num(mean - share if drift is None else drift / span))
    low, high = (lowest + span * np.clip(end, 0, 1) for end in (low - biases.max(0), high - biases.min(0)))
    return Interval(low, high, "bootstrap").including(value)


def mean_interval(
    metric: Metric, value: Count, samples: Array, sizes: Array, units: Units, level: float, drift: Count = None
) -> Interval:
    """For a metric of all classes. `sizes` are the units behind each class, which classes may share."""
    size = harmonic_size(sizes)
    each = max(ratio(size, np.count_nonzero(sizes > 0)), 2)  # resamples of n units show (n - 1) / n of their variance
    size = min(size, units.independent_count)
    drift = units.drift if drift is None else drift
    return bootstrap_interval(metric, value, samples, size, level, each / (each - 1), drift)


# No resample holds the heavy rows that a weighted sample missed, so the functions below allow for them.


def with_unseen_rows(weighted: WeightedCounts, is_binary: bool, level: float) -> Counts:
    """Counts by case and class. In each case, one outcome of one class gains or loses what chance could account for.

    A row counts only by what it weighs beyond the typical one, for which the bootstrap already allows.
    """
    seen, counts = WeightedRatio.of(weighted, RATIOS["jaccard"]), weighted.sums.sum(axis=1)
    z, excess = normal_quantile(level), np.fmax(weighted.unseen - ratio(seen.total, seen.rows), 0)
    heavy_rows = np.nan_to_num(ratio(weighted.squares.sum(axis=1), weighted.unseen**2))
    gains, losses = z**2 * excess, np.minimum(np.minimum(heavy_rows, z) * excess, counts)
    exposure = np.nan_to_num(ratio(excess[[TP, FP, FN]].max(axis=0), seen.total))
    labels = np.argsort(-exposure, kind="stable")[: 1 if is_binary else MOST_CLASSES]
    cases = []
    for label, outcome, change in product(labels, (TP, FP, FN), (gains, -losses)):
        case = counts.copy()
        case[outcome, label] += change[outcome, label]
        if is_binary:
            case[OTHER_CLASS[outcome], 1 - label] += change[outcome, label]
        cases.append(case)
    return Counts(**dict(zip(OUTCOMES, np.stack(cases, axis=1), strict=True)))


def unseen_variance(value: Count, cases: Array, level: float) -> Count:
    """`cases` holds the metric with unseen rows."""
    return np.square(np.nan_to_num(cases - value)).sum(axis=0) / normal_quantile(level) ** 2


def rows_at_heaviest(weighted: WeightedCounts) -> Array:
    """For each class: the positives or the negatives, whichever are fewer, in units of their heaviest possible row."""
    sides = (WeightedRatio.of(weighted, RATIOS[name]) for name in ("recall", "specificity"))
    return np.minimum(*(ratio(side.total, np.maximum(side.part.unseen, side.rest.unseen)) for side in sides))


def widened(interval: Interval, metric: Metric, value: Count, cases: Array) -> Interval:
    """`cases` holds the metric with unseen rows. Independent sources of error add up as squares."""
    shifts = np.nan_to_num(cases - value)
    below = np.hypot(value - interval.low, np.linalg.norm(np.minimum(shifts, 0)))
    above = np.hypot(interval.high - value, np.linalg.norm(np.maximum(shifts, 0)))
    return Interval(max(value - below, metric.lowest), min(value + above, metric.highest), interval.method)
