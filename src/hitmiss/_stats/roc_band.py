"""A pointwise confidence band for a ROC curve: the sensitivity at each false-positive rate."""

from typing import NamedTuple

import numpy as np

from hitmiss._core.abilities import AreaTask
from hitmiss._core.arrays import Array, take
from hitmiss._core.counts import rate
from hitmiss._core.interval import Interval
from hitmiss._core.ranking import Ranking, RankingSample
from hitmiss._core.task import Task
from hitmiss._stats.bootstrap import Units
from hitmiss._stats.effective_sample_size import kish_size
from hitmiss._stats.interval_formulas import wilson

RATES = np.unique(np.r_[np.linspace(0, 0.1, 21), np.linspace(0, 1, 51)])
PASSES_A_CURVE = 10  # how much more work a resampled curve is than its area


class Band(NamedTuple):
    fpr: Array
    low: Array
    high: Array
    auc: Interval


def sensitivities(sample: RankingSample) -> Array:
    counts = sample.curve().counts
    return np.interp(RATES, rate(counts, "fpr"), counts.recall)


def roc_band(task: Task, level: float, seed: int) -> Band | None:
    """Percentiles of the bootstrap, but no narrower than Wilson's interval, since resamples of a corner do not vary."""
    area_task = AreaTask.of(task)
    if area_task is None:
        return None
    rows, units = area_task.outcomes(0.0), Units.of(area_task.items)
    ranking = Ranking.of(rows.true, rows.score, rows.weights, area_task.items.units())

    def statistic(draws: Array) -> dict[str, Array]:
        return {"recall": np.array([sensitivities(RankingSample.of(ranking, resample)) for resample in draws])}

    resamples = units.bootstrap(statistic, seed, PASSES_A_CURVE * len(rows.item))["recall"]
    low, high = np.nanquantile(resamples, [(1 - level) / 2, (1 + level) / 2], axis=0)
    positives = kish_size(np.bincount(area_task.items.units()[rows.true], take(rows.weights, rows.true)))
    floor = wilson(sensitivities(RankingSample.of(ranking)), positives, level)
    auc = area_task.area_intervals(level, seed).summary["roc_auc"]
    return Band(RATES, np.minimum(low, floor.low), np.maximum(high, floor.high), auc)
