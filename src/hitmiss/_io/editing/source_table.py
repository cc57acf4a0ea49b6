"""A user's table, written again with some cells edited: in its own format, or in the one that a name asks for."""

import dataclasses
import json
from collections.abc import Callable
from pathlib import Path

import polars as pl
from msgspec.structs import replace

from hitmiss._core.messages import InputError
from hitmiss._io.editing import edit_arrays, edit_delimited, edit_frames, edit_json, edit_sheets
from hitmiss._io.editing.edits import TableEdits
from hitmiss._io.files import Reading, lines_of, read_bytes
from hitmiss._io.tables import Expected, parse_table
from hitmiss._io.tables.table_file import TableFile
from hitmiss._io.tables.table_formats import format_of
from hitmiss._io.writing import TABLE_SUFFIXES, suffix_of, write_data, write_packed

EDITORS: dict[str, Callable[[TableFile, TableEdits], bytes]] = {
    ".parquet": edit_frames.edited_parquet,
    ".npy": edit_arrays.edited_npy,
    ".npz": edit_arrays.edited_npz,
    ".xlsx": edit_sheets.edited,
    ".json": edit_json.edited,
    ".csv": edit_delimited.edited,
}


class SourceTable:
    def __init__(self, path: Path, reading: Reading, expected: Expected):
        # The cells of a CSV file stay text, as they are written.
        self.file = TableFile(read_bytes(path), path, reading, replace(expected, is_number=lambda name: False))
        self.table = parse_table(self.file.data, path, reading, self.file.expected)
        self.format = format_of(self.file).suffix

    def own_suffixes(self) -> tuple[str, ...]:
        """Those that ask for a copy in this table's format."""
        usual: tuple[str, ...] = (self.format,)
        if self.format == ".csv" and edit_delimited.separator_in(self.file) == "\t":
            usual = (".tsv",)
        elif self.format == ".json" and edit_json.layout_in(self.file) == "lines":
            usual = (".jsonl", ".ndjson")
        return (suffix_of(self.file.path), *usual)

    def write(self, edits: TableEdits, path: Path) -> None:
        if suffix_of(path) not in TABLE_SUFFIXES or suffix_of(path) in self.own_suffixes():
            write_packed(EDITORS[self.format](self.file, edits), path)
        else:
            write_data(self.converted(edits, suffix_of(path) in (".csv", ".tsv")), path)

    def converted(self, edits: TableEdits, is_text: bool) -> pl.DataFrame:
        """The edited table, for a file of another format."""
        table = edits.table
        if len(set(table.header)) < len(table.header):
            raise InputError(f"{table.name} repeats a column's name. Name a file of the same format.")
        if self.format == ".json" and not is_text and (records := self.records(edits)):
            return pl.DataFrame(records, strict=False, infer_schema_length=None)
        frame = table.frame.with_columns(pl.col(pl.Categorical).cast(pl.String))
        if is_text:  # as text, a 32-bit score would be read back as another number
            frame = frame.cast({pl.Float32: pl.Float64}).with_columns((~pl.selectors.nested()).cast(pl.String))
        frame = edit_frames.edited_frame(frame, dataclasses.replace(edits, table=replace(table, kept=None)))
        if not is_text and self.format in (".csv", ".xlsx", ".json"):
            frame = pl.DataFrame(map(with_numbers, frame))
        return frame.rename(dict(zip(frame.columns, table.header, strict=True)))

    def records(self, edits: TableEdits) -> list[dict[str, object]]:
        """The edited objects with all their types, if the JSON has one for each row."""
        layout = edit_json.layout_in(self.file)
        if layout not in ("lines", "items") or not edits.table.has_header:
            return []
        text = self.file.reading.utf8(edit_json.edited(self.file, edits), self.file.path)[:].decode()
        return json.loads(text) if layout == "items" else [json.loads(x) for x in lines_of(text) if x.strip()]


def with_numbers(series: pl.Series) -> pl.Series:
    """A column of text becomes one of numbers where that loses no spelling, such as that of 007."""
    if series.dtype == pl.String:
        for dtype in (pl.Int64, pl.Float64):
            numbers = series.cast(dtype, strict=False)
            if numbers.cast(pl.String).str.strip_suffix(".0").equals(series.str.strip_suffix(".0")):
                return numbers
    return series
