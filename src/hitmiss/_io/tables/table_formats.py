"""Tells a table's format by its content, and hands it to that format's reader."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import NamedTuple

import polars as pl

from hitmiss._core.messages import InputError
from hitmiss._io.files import Content, PathLike, Reading, is_path, read_bytes, shown
from hitmiss._io.tables import delimited, json_tables, numpy_files, parquet, sheets
from hitmiss._io.tables.in_memory import of_frame, require_working_polars
from hitmiss._io.tables.table import Table
from hitmiss._io.tables.table_file import Expected, TableFile


class TableFormat(NamedTuple):
    suffix: str  # the usual one
    fits: Callable[[TableFile], bool]
    read: Callable[[TableFile], Table]  # with a row for each record, the empty ones included


# The first that fits reads the file.
FORMATS = (
    TableFormat(".parquet", lambda file: parquet.is_parquet(file.data), parquet.read),
    TableFormat(".npy", lambda file: numpy_files.is_npy(file.data), numpy_files.read_npy),
    TableFormat(".npz", lambda file: numpy_files.is_npz(file.data), numpy_files.read_npz),
    TableFormat(".xlsx", lambda file: sheets.is_workbook(file.data), sheets.read),
    TableFormat(".json", lambda file: json_tables.is_json_table(file.text), json_tables.read),
    TableFormat(".csv", lambda file: True, delimited.read),
)


class ReadOnce(str):
    """The name of a file that several tables are made from. It keeps the content, since a pipe gives it only once."""

    @cached_property
    def content(self) -> Content:
        return read_bytes(self)


def read_table(source: object, reading: Reading, expected: Expected | None = None) -> Table:
    """From a file, a folder of Parquet parts, or a frame."""
    if isinstance(source, Table):
        return source
    if not is_path(source):
        return of_frame(source)
    if os.path.isdir(source):
        with polars_reading(source):
            return parquet.read_folder(source).without_empty_rows()
    content = source.content if isinstance(source, ReadOnce) else read_bytes(source)
    return parse_table(content, source, reading, expected or Expected())


def parse_table(data: Content, path: PathLike, reading: Reading, expected: Expected) -> Table:
    file = TableFile(data, path, reading, expected)
    with polars_reading(path):
        table = format_of(file).read(file)
        if not table.has_header or expected.has_empty_items(table.header):
            return table  # in a bare array, NaN or null is a missing value, not a gap between rows
        return table.without_empty_rows()


def format_of(file: TableFile) -> TableFormat:
    return next(each for each in FORMATS if each.fits(file))


@contextmanager
def polars_reading(path: PathLike) -> Iterator[None]:
    require_working_polars()
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"{shown(path)} cannot be read as a table: {cause}. Save it again.") from None
