"""Edits a data frame, and Parquet through one. A column keeps its type."""

import io
from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl

from hitmiss._core.arrays import Array
from hitmiss._core.labels import class_name
from hitmiss._core.messages import InputError, quoted, some
from hitmiss._io.editing.edits import Cell, TableEdits
from hitmiss._io.tables.table_file import TableFile


def edited_frame(frame: pl.DataFrame, edits: TableEdits) -> pl.DataFrame:
    """`frame` has a row for each record of the file."""
    changes, columns = edits.by_column(len(frame)), []
    for column, series in enumerate(frame):
        values = typed(list(changes[column].values()), series.dtype, edits.table.header[column])
        whole = pl.concat([series.cast(values.dtype), values.extend_constant(None, 1)])
        columns.append(whole.gather(sources(changes[column], len(frame), edits)))
    return pl.DataFrame(columns)


def sources(cells: dict[int, Cell], records: int, edits: TableEdits) -> Array:
    """For each row of the copy: its place among a column's old values, then the new `cells`, then one null."""
    places = np.r_[np.arange(records), np.full(len(edits.added), records + len(cells))]
    places[list(cells)] = records + np.arange(len(cells))
    return places[edits.surviving(records)]


def typed(cells: list[Cell], dtype: pl.DataType, name: str) -> pl.Series:
    """An Enum gains any new category."""
    if all(cell is None for cell in cells):
        return pl.Series(cells, dtype=pl.Null).cast(dtype)
    inner = dtype.inner if isinstance(dtype, pl.List | pl.Array) else dtype
    texts: list[Any] = cells
    if isinstance(dtype, pl.Enum):
        dtype = pl.Enum(list(dict.fromkeys([*dtype.categories, *map(str, filter(None, cells))])))
    try:
        if inner == pl.Boolean:
            texts = [list(map(as_flag, cell)) if isinstance(cell, list) else cell and as_flag(cell) for cell in cells]
        return pl.Series(texts).cast(pl.List(pl.String) if inner == pl.Null and dtype.is_nested() else dtype)
    except (pl.exceptions.PolarsError, ValueError):
        shown = some(dict.fromkeys(map(str, cells)))
        raise InputError(f"The column {quoted(name)} holds {dtype}, not {shown}. Name a .csv file.") from None


def as_flag(text: str) -> bool:
    return bool(("0", "1").index(class_name(text)))


def edited_parquet(file: TableFile, edits: TableEdits) -> bytes:
    """Polars changes a few of Arrow's types, such as the order of pandas' categories. Whoever has those has PyArrow."""
    data, content = file.data[:], io.BytesIO()
    if not any(isinstance(dtype, pl.Enum) for dtype in edits.table.frame.dtypes):  # only Polars knows these
        with suppress(ImportError, NotImplementedError):  # PyArrow lacks a few types too, such as 128-bit integers
            return edited_with_pyarrow(data, edits)
    metadata = pl.read_parquet_metadata(io.BytesIO(data))
    metadata.pop("ARROW:schema", None)  # Polars writes its own
    edited_frame(pl.read_parquet(data), edits).write_parquet(content, metadata=metadata)
    return content.getvalue()


def edited_with_pyarrow(data: bytes, edits: TableEdits) -> bytes:
    import pyarrow as pa
    import pyarrow.parquet as pq

    source, content = pq.ParquetFile(io.BytesIO(data)), io.BytesIO()
    table, columns = source.read(), []
    changes = edits.by_column(len(table))
    for column, old in enumerate(table.columns):
        chunks = list(old.chunks)
        if cells := changes[column]:
            values = typed(list(cells.values()), edits.table.frame.dtypes[column], edits.table.header[column])
            is_categorical = isinstance(values.dtype, pl.Categorical | pl.Enum)
            chunks.append((values.cast(pl.String) if is_categorical else values).to_arrow().cast(old.type))
        whole = pa.chunked_array([*chunks, pa.nulls(1, old.type)], old.type)
        columns.append(whole.take(sources(cells, len(table), edits)))
    fields = [
        each.with_nullable(each.nullable or x.null_count > 0) for each, x in zip(table.schema, columns, strict=True)
    ]
    compression = source.metadata.row_group(0).column(0).compression
    pq.write_table(
        pa.Table.from_arrays(columns, schema=pa.schema(fields, table.schema.metadata)),
        content,
        compression=compression if compression != "UNCOMPRESSED" else "NONE",
        use_deprecated_int96_timestamps=any(each.physical_type == "INT96" for each in source.schema),  # as Spark has
    )
    return content.getvalue()
