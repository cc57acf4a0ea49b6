"""Views as Polars frames."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from hitmiss._core.abilities import InstanceTask, ItemTask
from hitmiss._core.arrays import Array
from hitmiss._core.counts import OUTCOMES, rate
from hitmiss._core.items import Column
from hitmiss._core.labels import Labels
from hitmiss._core.run import Run
from hitmiss._core.task import MetricValues, Task


def errors_frame(run: Run) -> pl.DataFrame:
    """An item without an id goes by its place, from 0. `truth` or `pred` is null where there is none."""
    task = ItemTask.require(run.task, "A list of errors")
    run.require_counts("A list of errors")
    errors, classes = task.errors(run.threshold), pl.Series([*task.classes, None], dtype=pl.String)
    table = {"item": pl.Series(task.items.names(errors.item), dtype=pl.String)}
    if task.file_names and any(task.file_names):
        table["file_name"] = pl.Series(task.file_names).gather(errors.item)
    table |= {
        "kind": pl.Series(errors.kind, dtype=pl.String),
        "truth": classes.gather(errors.truth),
        "pred": classes.gather(errors.pred),
        "score": numbers(np.full(len(errors), np.nan) if errors.score is None else task.stated(errors.score)),
    }
    if (boxes := errors.boxes) and (instances := InstanceTask.of(task)):
        table["cause"] = pl.Series(boxes.cause, dtype=pl.String)
        table |= place_columns(instances, errors.item, boxes.own)
        table |= {f"other_{name}": x for name, x in place_columns(instances, errors.item, boxes.other).items()}
    if errors.pixels is not None:
        table["pixels"] = pl.Series(errors.pixels)
    if task.items.weights is not None:
        table["weight"] = pl.Series(errors.weights)
    for name in run.shown_columns:
        table[f"item_{name}"] = series_of(task.items.columns[name][errors.item])
    return pl.DataFrame(table | {"error_id": pl.Series(errors.ids, dtype=pl.String)})


def place_columns(task: InstanceTask, items: Array, corners: Array) -> dict[str, pl.Series]:
    places = task.places(items, corners)
    return {name: pl.Series(x.tolist()) if x.dtype == object else numbers(x) for name, x in places.items()}


def numbers(values: Array) -> pl.Series:
    return pl.Series(values, nan_to_null=True)


def series_of(column: Column) -> pl.Series:
    if isinstance(column, Labels):
        return pl.Series([name or None for name in column.names], dtype=pl.String).gather(column.codes)
    return numbers(column)


def curve_frame(task: Task, label: int | None) -> pl.DataFrame:
    curve, has_tn = task.ranked_curve(label), task.has_tn
    counts = {name: getattr(curve.counts, name) for name in OUTCOMES[: 4 if has_tn else 3]}
    ratios = {name: rate(curve.counts, name) for name in ("precision", "recall", "f1", "fpr")[: 4 if has_tn else 3]}
    return pl.DataFrame({"threshold": task.stated(curve.thresholds), **counts, **ratios})


def classes_frame(task: Task, values: Mapping[str, Array]) -> pl.DataFrame:
    return pl.DataFrame({"class": pl.Series(task.classes, dtype=pl.String), **values})[task.shown]


def slices_frame(section: Mapping[str, Mapping[str, MetricValues]]) -> pl.DataFrame:
    rows = []
    for column, values in section.items():
        for value, by_metric in values.items():
            ends = {f"{name}_{end}": x[end] for name, x in by_metric["intervals"].items() for end in ("low", "high")}
            flat = {name: value for name, value in by_metric.items() if not isinstance(value, dict | list)}
            rows.append({"column": column, "value": value, **flat, **ends})
    return pl.DataFrame(rows, infer_schema_length=None)
