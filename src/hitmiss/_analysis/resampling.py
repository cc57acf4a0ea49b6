"""The seeded bootstrap. A resample is one whole number for each unit: how often it was drawn."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np

from hitmiss._analysis.estimates import Estimate, normal_quantile, student_quantile
from hitmiss._core import _passes
from hitmiss._core.arrays import Array, mean_of_defined, ratio
from hitmiss._core.counts import AVERAGED, Counts, agreement, rate
from hitmiss._core.outcomes import Tallies
from hitmiss._core.problems import InputError
from hitmiss._core.task import Task, Threshold
from hitmiss._core.work import in_parallel

RESAMPLES = 1000
FEWEST_RESAMPLES = 200
ROW_BUDGET = 2e9  # rows times resamples; past it, fewer resamples are drawn
BATCH = 20


@dataclass(frozen=True)
class Units:
    """What is drawn. Items that no statistic tells apart may be one unit, with `copies` of it."""

    count: int
    copies: Array | None = None
    ranks: Array | None = None  # by name, so that the order in which parts were merged changes no resample

    @classmethod
    def of(cls, task: Task) -> "Units":
        items = task.require_items("Resampling")
        named = items.groups or items.ids
        if named is None:
            return cls(items.unit_count)
        ranks = np.argsort(sorted(range(len(named.names)), key=named.names.__getitem__))
        return cls(items.unit_count, ranks=ranks if items.groups else ranks[named.codes])

    @property
    def independent_count(self) -> float:
        return self.count if self.copies is None else self.copies.sum()

    def draw(self, seed: int) -> Array:
        if self.copies is not None:
            total = self.copies.sum()
            return np.random.default_rng(seed).multinomial(round(total), self.copies / total)
        draws = np.zeros(self.count, np.int32)
        _passes.draw(seed, draws)
        return draws if self.ranks is None else draws[self.ranks]

    def bootstrap(self, statistic: Callable[[Array], Mapping[Any, Any]], seed: int, rows: int) -> dict[Any, Array]:
        """Each figure in every resample. `rows` is the size of one pass. Equal seeds give equal resamples."""
        if seed < 0:
            raise InputError(f"--seed must be 0 or more, but is {seed}.")
        count = int(np.clip(ROW_BUDGET / max(rows, 1), FEWEST_RESAMPLES, RESAMPLES))
        seeds = np.random.SeedSequence(seed).generate_state(count, np.uint64).tolist()

        def batch(start: int) -> list[Mapping[Any, Any]]:
            return [statistic(self.draw(seed)) for seed in seeds[start : start + BATCH]]

        batches = in_parallel(batch, range(0, count, BATCH), rows=rows, doing="Resampling")
        return {key: np.array([sample[key] for some in batches for sample in some]) for key in batches[0][0]}

    def percentiles(self, samples: Array, level: float) -> Estimate:
        """Widened as Student's t widens the normal, since resamples of few units vary too little."""
        n = max(self.independent_count, 2)
        tail = NormalDist().cdf(-student_quantile(level, n) * np.sqrt(n / (n - 1)))
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # a figure undefined in every resample
            low, high = np.nanquantile(samples, [tail, 1 - tail], axis=0)
        return Estimate(low, high, "bootstrap")


def unseen_errors(value: Any, n: Any, level: float, lowest: float = 0) -> Estimate:
    """The least that an interval must span: resampling cannot invent an error that the sample lacks."""
    slack = normal_quantile(level) ** 2 / (n + normal_quantile(level) ** 2)
    return Estimate(value - slack * (value - lowest), value + slack * (1 - value), "bootstrap")


def shared_tallies(tasks: Sequence[Task], thresholds: Sequence[Threshold]) -> tuple[Units, list[Tallies]]:
    """The counts of each task by unit, where the tasks judge the same items."""
    first = tasks[0]
    if first.items is None:
        cells = first.confusion(thresholds[0])
        assert cells is not None
        return Units(len(cells.cells), cells.cells), [Tallies.of_labels(cells.rows, cells.columns, cells.class_count)]
    labels = [task.labels(threshold) for task, threshold in zip(tasks, thresholds, strict=True)]
    if not first.items.independent or labels[0] is None:
        return Units.of(first), [task.tallies(threshold) for task, threshold in zip(tasks, thresholds, strict=True)]
    columns = [labels[0][0], *(pair[1] for pair in labels if pair)]
    shape = (len(first.classes) + 1,) * len(columns)
    kinds, copies = np.unique(np.ravel_multi_index(columns, shape), return_counts=True)
    truth, *predictions = np.unravel_index(kinds, shape)
    return Units(len(kinds), copies), [Tallies.of_labels(truth, pred, len(first.classes)) for pred in predictions]


def figures_of_counts(task: Task, classes: Counts) -> dict[tuple[str, str], Any]:
    """The figures of all classes together that have no formula for their interval."""
    figures = {("macro", name): mean_of_defined(rate(classes, name)) for name in AVERAGED}
    if task.name in ("counts", "binary", "multiclass"):
        overall = agreement(classes)
        figures |= {("summary", name): overall[name] for name in ("balanced_accuracy", "mcc", "kappa")}
    return figures


def harmonic_size(sizes: Array) -> float:
    """The number of trials that one share would need, to be as certain as the mean of these shares."""
    sizes = sizes[sizes > 0]
    return float(ratio(len(sizes) ** 2, (1 / sizes).sum()))
