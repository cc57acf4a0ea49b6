"""The mean and the standard deviation of each metric over the folds of a cross-validation."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from hitmiss._core.abilities import ItemTask
from hitmiss._core.arrays import mean_of_defined, ratio, rows_by_key
from hitmiss._core.labels import Labels
from hitmiss._core.messages import InputError, Note
from hitmiss._core.metric import Style
from hitmiss._core.task import MetricValues, Threshold
from hitmiss._options import Options

MOST_FOLDS = 1000


class Folds(NamedTuple):
    by_metric: MetricValues
    notes: list[Note]


def over_folds(task: ItemTask, folds: Labels, threshold: Threshold, zero_division: float | None) -> Folds:
    """A fold in which a metric is undefined is left out of that metric's mean."""
    if "" in folds.names:
        raise InputError(
            f"{Options.folds}: item {task.items.names(np.array([folds.first_row('')]))[0]!r} has no fold. Give it one."
        )
    if not 2 <= len(folds.names) <= MOST_FOLDS:
        raise InputError(
            f"{Options.folds} needs from 2 to {MOST_FOLDS:,} folds, but there are {len(folds.names):,}. "
            "Check the column."
        )
    parts = [task[rows] for rows in rows_by_key(folds.codes, len(folds.names))]
    summaries = [part.summary(threshold, zero_division) for part in parts]
    keys = [metric.key for metric in task.profile.metrics if metric.style is not Style.COUNT]
    keys = [key for key in keys if key in summaries[0]]
    macros = [part.macro(threshold, zero_division) for part in parts]
    values = {"count": len(parts), "summary": spread_of(summaries, keys), "macro": spread_of(macros, list(macros[0]))}
    lacking = {task.profile.metric(key).title: sum(np.isnan(each[key]) for each in summaries) for key in keys}
    partial = [f"{title} in {count:,}" for title, count in lacking.items() if 0 < count < len(parts)]
    message = f"Each mean leaves out those of the {len(parts):,} folds where it is undefined: {', '.join(partial)}."
    return Folds(values, [Note("undefined_in_folds", message)] if partial else [])


def spread_of(by_fold: Sequence[Mapping[str, float]], keys: Sequence[str]) -> MetricValues:
    found = {}
    for key in keys:
        values = np.array([by_metric[key] for by_metric in by_fold], float)
        mean, freedom = mean_of_defined(values), max(np.count_nonzero(~np.isnan(values)) - 1, 0)
        found[key] = {"mean": mean, "sd": np.sqrt(ratio(np.nansum((values - mean) ** 2), freedom))}
    return found
