"""A user's table, read so that it can be written again with some cells changed and all others as they were."""

import codecs
import csv
import io
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl

from hitmiss._core.arrays import Array
from hitmiss._core.immutable import immutable
from hitmiss._core.messages import InputError
from hitmiss._io.atomic_write import replacing
from hitmiss._io.exports import write_table
from hitmiss._io.files import Reading, read_bytes
from hitmiss._io.tables import Expected, Table, parse_table
from hitmiss._io.tables.delimited import opening, separator_of

OTHER_THAN_TEXT = (".parquet", ".json", ".jsonl", ".ndjson", ".xlsx", ".xls", ".gz")


@immutable
class Dialect:
    separator: str = ","
    newline: str = "\n"
    encoding: str = "utf-8"


@immutable
class TableCopy:
    table: Table
    dialect: Dialect

    @classmethod
    def read(cls, path: Path, reading: Reading, expected: Expected) -> Self:
        """A CSV file's cells stay text, so that 0.10 and 007 are written as they were."""
        data = read_bytes(path)
        expected = replace(expected, is_number=lambda name: False)
        table = parse_table(data, path, reading, expected)
        dialect = Dialect(encoding=reading.encoding or ("utf-8-sig" if data[:3] == codecs.BOM_UTF8 else "utf-8"))
        if table.spans_lines:  # as only delimited text does
            start = opening(reading.utf8(data, path))
            separator = separator_of(start, table.name, expected)
            dialect = replace(dialect, separator=separator, newline="\r\n" if "\r\n" in start else "\n")
        return cls(table, dialect)

    def with_cells(self, name: str, cells: Mapping[int, object]) -> Self:
        """`cells` are by row."""
        frame = self.table.frame
        for place in self.table.matches(name) if cells else ():
            frame = frame.with_columns(with_values(frame.to_series(place), cells))
        return replace(self, table=replace(self.table, frame=frame))

    def with_blank_rows(self, count: int) -> Self:
        frame = pl.concat([self.table.frame, self.table.frame.clear(count)])
        return replace(self, table=replace(self.table, frame=frame, kept=None))

    def write(self, path: Path, rows: Array | None = None) -> None:
        frame, header = self.table.frame if rows is None else self.table.frame[rows], list(self.table.header)
        if path.suffix.lower() not in OTHER_THAN_TEXT:
            write_delimited(frame, header, path, self.dialect)
        elif len(set(header)) < len(header):
            raise InputError(f"{self.table.name} repeats a column's name, which {path} cannot. Name a .csv file.")
        else:
            write_table(frame.rename(dict(zip(frame.columns, header, strict=True))), path)


def with_values(column: pl.Series, cells: Mapping[int, object]) -> pl.Series:
    """The column keeps its type, unless that cannot hold the new values."""
    values = pl.Series(column.name, list(cells.values()), strict=False)
    fitted = values.cast(column.dtype, strict=False)
    if column.dtype == pl.String and values.dtype.is_float() and column.str.contains(",", literal=True).any():
        fitted = fitted.str.replace(".", ",", literal=True)  # a column may not mix decimal commas and points
    elif not fitted.cast(values.dtype, strict=False).equals(values):
        wider = pl.Float64 if column.dtype.is_numeric() and values.dtype.is_numeric() else pl.String
        column, fitted = column.cast(wider), values.cast(wider)
    rows = np.arange(len(column))
    rows[list(cells)] = len(column) + np.arange(len(cells))
    return pl.concat([column, fitted]).gather(rows)


def write_frame(frame: pl.DataFrame, path: Path) -> None:
    TableCopy(Table.whole(str(path), frame.columns, frame, first_line=0), Dialect()).write(path)


def write_delimited(frame: pl.DataFrame, header: list[str], path: Path, dialect: Dialect) -> None:
    """No cell is guarded against a spreadsheet's formulas, as other tables' are: that would change the labels."""
    if any(dtype.is_nested() for dtype in frame.dtypes):
        raise InputError(f"The truth has a column of lists, which {path} cannot hold. Name a .parquet file.")
    separator = "\t" if path.suffix.lower() == ".tsv" else dialect.separator
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=dialect.newline).writerow(header)
    # As text, a 32-bit score would be read back as another number.
    exact = frame.with_columns(pl.col(pl.Float32).cast(pl.Float64))
    text.write(exact.write_csv(include_header=False, separator=separator, line_terminator=dialect.newline))
    try:
        content = text.getvalue().encode(dialect.encoding)
    except UnicodeError:
        raise InputError(f"A fixed label cannot be written in {dialect.encoding}. Name a .parquet file.") from None
    with replacing(path) as scratch:
        scratch.write_bytes(content)
