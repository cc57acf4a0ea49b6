"""From arrays to the plain values that JSON holds."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from hitmiss._core.arrays import Array
from hitmiss._core.interval import Interval
from hitmiss._core.task import MetricValues


def listed(values: Array, undefined: Any) -> list[Any]:
    return [value if value == value else undefined for value in values.tolist()]


def by_class(columns: Mapping[str, Any], classes: Sequence[str], undefined: Any = None) -> dict[str, MetricValues]:
    """From an array, or an interval of arrays, for each metric to the metrics of each class."""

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
