"""The averages over the classes, and the way from arrays to plain values."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from hitmiss._core.arrays import Array, mean_of_defined
from hitmiss._core.counts import pooled
from hitmiss._core.interval import Interval
from hitmiss._core.metric import Sample, values_of
from hitmiss._core.run import Run
from hitmiss._core.task import Figures, Task
from hitmiss._stats.intervals import averaged_metrics


def averages(run: Run, classes: Mapping[str, Array]) -> dict[str, Figures]:
    task = run.task
    counts = task.of_shown(task.counts(run.threshold))
    all_classes = Sample(pooled(counts), counts, task.size, zero_division=run.zero_division)
    micro = values_of(averaged_metrics(task), all_classes) | task.micro_areas()
    table, support = task.of_shown(np.array([classes[key] for key in micro], float)), task.of_shown(classes["support"])
    return {
        "macro": dict(zip(micro, mean_of_defined(table).tolist(), strict=True)),
        "micro": micro,
        "weighted": dict(zip(micro, mean_of_defined(table, support).tolist(), strict=True)),
    }


def of_shown(task: Task, by_name: dict[str, Figures]) -> dict[str, Figures]:
    return by_name if task.only is None else {name: by_name[name] for name in task.shown_classes if name in by_name}


def listed(values: Array, undefined: Any) -> list[Any]:
    return [value if value == value else undefined for value in values.tolist()]


def by_class(columns: Mapping[str, Any], classes: Sequence[str], undefined: Any = None) -> dict[str, Figures]:
    """From an array, or an interval of arrays, for each figure to the figures of each class."""

    def cells(column: Any) -> list[Any]:
        if not isinstance(column, Interval):
            return listed(column, undefined)
        methods = [column.method] * len(classes) if isinstance(column.method, str) else column.method
        ends = zip(listed(column.low, undefined), listed(column.high, undefined), methods, strict=True)
        return [{"low": low, "high": high, "method": method} for low, high, method in ends]

    rows = zip(*map(cells, columns.values()), strict=True)
    return {name: dict(zip(columns, row, strict=True)) for name, row in zip(classes, rows, strict=False)}


def plain(value: Any, undefined: Any = None) -> Any:
    """Only what JSON holds. With `undefined` as NaN, for Python, infinity stays too."""
    if isinstance(value, float):
        if math.isnan(value):
            return undefined  # always the same object, so that two such dicts can be equal
        return float(value) if math.isfinite(value) or undefined is not None else None
    if value is None or type(value) in (str, int):
        return value
    if isinstance(value, np.generic | np.ndarray):
        return plain(value.tolist(), undefined)
    if isinstance(value, dict):
        return {key: plain(each, undefined) for key, each in value.items()}
    if hasattr(value, "_asdict"):
        return plain(value._asdict(), undefined)
    return [plain(each, undefined) for each in value] if isinstance(value, list | tuple) else value
