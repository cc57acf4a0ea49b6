"""Tables in memory: frames of pandas and Polars, and dicts of columns."""

import os
import sys
from collections.abc import Iterable, Mapping
from functools import cache
from threading import Thread
from typing import Any

import numpy as np
import polars as pl

from hitmiss._core.labels import encodable
from hitmiss._core.messages import InputError, some
from hitmiss._io import columns
from hitmiss._io.label_scores import is_answer, pairs_in
from hitmiss._io.tables.cell_values import is_spark_record, spark_series
from hitmiss._io.tables.table import Table

IMPORTED_BY = os.getpid()
PATIENCE = 2.0  # seconds, for a query that takes milliseconds


def require_working_polars() -> None:
    if is_forked() and not polars_answers(os.getpid()):
        raise InputError(
            "Tables cannot be read in this process: it was forked after its parent had used Polars, whose threads "
            'do not survive a fork. Start the workers with multiprocessing.get_context("spawn"), or pass arrays.'
        )


def is_forked() -> bool:
    if os.getpid() != IMPORTED_BY:
        return True
    multiprocessing = sys.modules.get("multiprocessing")  # this module may have been imported after the fork
    if multiprocessing is None or multiprocessing.parent_process() is None:
        return False
    return multiprocessing.get_start_method(allow_none=True) == "fork"


@cache
def polars_answers(process_id: int) -> bool:
    """Tried once in each process, since Polars cannot be asked whether the parent had started its threads."""
    trial = Thread(target=lambda: pl.read_csv(b"a\n2\n1\n").lazy().sort("a").collect(), daemon=True)
    trial.start()
    trial.join(PATIENCE)
    return not trial.is_alive()


def of_frame(source: Any) -> Table:
    """Empty rows stay: in memory they are no accident of saving."""
    require_working_polars()
    if isinstance(source, pl.LazyFrame | pl.DataFrame):
        frame = source.lazy().collect()
        return Table.whole("the table", frame.columns, frame, first_line=0)
    if isinstance(source, Mapping):
        named = [(name, as_column(values, str(name))) for name, values in source.items()]
    elif hasattr(source, "iloc") and hasattr(source, "columns"):
        levels = [name for name in source.index.names if name is not None and name not in source.columns]
        indices = [(name, source.index.get_level_values(name)) for name in levels]
        named = [(name, columns.as_array(values, str(name))) for name, values in (*source.items(), *indices)]
    else:
        raise InputError(f"Expected a file, a data frame or a dict of columns, but got {type(source).__name__}.")
    header = [name for name, _ in named]
    if len({len(values) for _, values in named}) > 1:
        raise InputError(f"The columns {some(header)} differ in length. Give each one value an item.")
    return Table.whole("the table", header, frame_of(values for _, values in named), first_line=0)


def as_column(values: Any, name: str) -> Any:
    """A list stays one, since its cells may be lists of any length."""
    return values if isinstance(values, list | tuple) else np.atleast_1d(columns.as_array(values, name))


def frame_of(cells: Iterable[Any]) -> pl.DataFrame:
    return pl.DataFrame({str(place): series_of(values) for place, values in enumerate(cells)})


def series_of(values: Any) -> pl.Series:
    """Arrays of numbers stay numbers. All else becomes text, so that a column may mix 1 and "cat"."""
    if isinstance(values, np.ndarray) and values.dtype.kind in "iufb":
        kind = np.float64 if values.dtype == np.longdouble else values.dtype
        own = np.array(values, kind, order="C")  # Polars would share the caller's memory, which may change later
        return pl.Series(own.ravel() if own.shape[1:] == (1,) else own, nan_to_null=True)
    if isinstance(values, np.ndarray) and values.dtype.kind == "M":
        values = columns.without_datetimes(values).tolist()
    if len(values) and is_spark_record(values[0]) and (vectors := spark_series(values)) is not None:
        return vectors
    if len(values) and is_answer(values[0]):
        answers = [[answer_of(*pair) for pair in pairs_in(cell)] for cell in values]
        return pl.Series(answers, dtype=pl.List(pl.Struct({"label": pl.String, "score": pl.Float64})))
    if any(isinstance(cell, columns.SEVERAL) for cell in values):
        lists = (cell if isinstance(cell, columns.SEVERAL) else [cell] for cell in values)
        return pl.Series([list(filter(None, map(cell_text, cells))) for cells in lists], dtype=pl.List(pl.String))
    return pl.Series(list(map(cell_text, values)), dtype=pl.String)


def answer_of(label: object, score: object) -> dict[str, object]:
    return {"label": cell_text(label), "score": columns.number_or_nan(score)}


def cell_text(cell: Any) -> str | None:
    text = str(cell) if isinstance(cell, (dict, *columns.SEVERAL)) else columns.text_of(cell)
    return encodable(text) or None
