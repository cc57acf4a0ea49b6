"""A table from any file or frame, with columns found by name and rows known by their line."""

import io
import mmap
import os
import re
import zipfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from hitmiss._core import limits
from hitmiss._core.arrays import Array
from hitmiss._core.items import Column
from hitmiss._core.labels import DECIMAL, Labels
from hitmiss._core.problems import InputError, quoted, some, suggest
from hitmiss._io import columns, delimited
from hitmiss._io.documents import require_shallow
from hitmiss._io.files import Content, PathLike, Reading, read_bytes, shown, too_large

EXCEL_MARKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
INDEX_NAME = re.compile(r"|Unnamed: \d+|__index_level_\d+__|\.\.\.\d+")  # what pandas and R call a saved row index
COMMA_NUMBER = re.compile(r"-?\d+,\d+([eE][+-]?\d+)?")


def header_key(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())


@dataclass(frozen=True)
class Expected:
    """What the caller will look for: it tells the header from a title, and lets Polars parse each column once."""

    names: frozenset[str] = frozenset()  # as header keys
    is_number: Callable[[str], bool] = lambda name: False
    is_label: Callable[[str], bool] = lambda name: False

    def header_among(self, rows: Sequence[Sequence[str]]) -> int:
        """The first row that is about as full as the rows usually are, preferring one with an expected name."""
        filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
        usual = Counter(count for count in reversed(filled) if count).most_common(1)
        full = [
            place for place, count in enumerate(filled) if usual and count >= max(usual[0][0] - 1, min(usual[0][0], 2))
        ]
        named = {place: len(self.names & set(map(header_key, rows[place]))) for place in range(min(len(rows), 15))}
        most = max((count for place, count in named.items() if place in full or count > 1), default=0)
        return next(
            (place for place, count in named.items() if count == most > 0 and (place in full or count > 1)),
            full[0] if full else 0,
        )


@dataclass(frozen=True)
class Table:
    """The frame's columns are numbered, since headers may be empty or repeated."""

    name: str
    header: Sequence[str]
    frame: pl.DataFrame
    first_line: int = 1
    kept: Array | None = None  # each row's place before empty rows were dropped or the rows were reordered
    spans_lines: bool = False  # whether a line break in a cell is one in the file

    @classmethod
    def of(
        cls, name: str, header: Sequence[object], frame: pl.DataFrame, first_line: int, spans_lines: bool = False
    ) -> "Table":
        frame = frame.rename(dict(zip(frame.columns, map(str, range(frame.width)), strict=True)))
        table = cls(name, [str(cell).strip() for cell in header], frame, first_line, None, spans_lines)
        empty = None
        for series in sorted(frame, key=lambda series: not series.dtype.is_numeric()):
            blank = blanks(series if empty is None else series.gather(empty))
            empty = blank if empty is None else empty[blank]
            if not len(empty):
                return table
        return table if empty is None else table[np.delete(np.arange(len(frame)), empty)]

    def __len__(self) -> int:
        return len(self.frame)

    def __getitem__(self, rows: Array) -> "Table":
        return replace(self, frame=self.frame[rows], kept=rows if self.kept is None else self.kept[rows])

    def locate(self, row: int) -> str:
        places = np.arange(len(self)) if self.kept is None else self.kept
        line = self.first_line + places[row]
        if self.spans_lines:
            above = self.frame.filter(places < places[row]).select(pl.col(pl.String, pl.Categorical).cast(pl.String))
            line += sum(series.str.count_matches("\n", literal=True).sum() for series in above)
        return f"{self.name}, row {line}"

    @cached_property
    def _places(self) -> tuple[dict[str, list[int]], dict[str, list[int]]]:
        exact, loose = defaultdict(list), defaultdict(list)
        for place, name in enumerate(self.header):
            exact[name].append(place)
            loose[header_key(name)].append(place)
        return dict(exact), dict(loose)

    @property
    def names(self) -> list[str]:
        return [name for name in self._places[0] if not INDEX_NAME.fullmatch(name)]

    def matches(self, name: str) -> list[int]:
        return self._places[0].get(name.strip()) or self._places[1].get(header_key(name), [])

    def __contains__(self, name: str) -> bool:
        return bool(self.matches(name))

    def series(self, name: str) -> pl.Series:
        if not (places := self.matches(name)):
            raise InputError(f"{self.name} has no column {quoted(name)}. {suggest(name, self.names)}")
        first, *others = (self.frame.to_series(place) for place in places)
        if not all(first.equals(other) for other in others):
            raise InputError(
                f"{self.name} has {len(places)} different columns named {quoted(name)}. Rename all but one."
            )
        return first

    def find(self, synonyms: Sequence[str], option: str, taken: Sequence[str] = ()) -> str | None:
        """The column with the first of the names, or else the only one with any of the others."""
        found = [name for name in synonyms if name in self and name not in map(header_key, taken)]
        if len(found) > 1 and found[0] != synonyms[0]:
            raise InputError(f"{self.name}: any of {some(found, 5)} could be the {synonyms[0]} column. {option}")
        return self.header[self.matches(found[0])[0]] if found else None

    def origin(self, name: str) -> columns.Origin:
        return columns.Origin(name, self.locate)

    def texts(self, name: str) -> Labels:
        found = columns.texts(self.series(name), name)
        numbers = [text for text in found.names[:1000] if text]
        if any("," in text for text in numbers) and all(
            COMMA_NUMBER.fullmatch(x) or DECIMAL.fullmatch(x) for x in numbers
        ):
            return found.renamed(lambda text: text.replace(",", "."))
        return found

    def labels(self, name: str) -> Labels:
        return columns.labels(self.texts(name), self.origin(name))

    def flags(self, name: str) -> Array:
        return columns.flags(self.texts(name), self.origin(name))

    def ids(self, name: str, repeats_allowed: bool = False) -> Labels:
        return columns.ids(self.series(name), self.origin(name), repeats_allowed)

    def floats(self, name: str) -> Array:
        """NaN where a cell is not a number."""
        series = self.series(name)
        if series.dtype in (pl.String, pl.Categorical):
            text = series.cast(pl.String).str.strip_chars().str.replace("\u2212", "-", literal=True)
            self._refuse_thousands(text, name)
            percent = text.str.replace(r"^([^eE]*\d)\s*%$", "${1}e-2")
            series = percent.str.replace(",", ".", literal=True)
        elif not (series.dtype.is_numeric() or series.dtype in (pl.Boolean, pl.Null)):
            raise InputError(f"{self.name}: column {quoted(name)} holds {series.dtype}, not one number a row.")
        return series.cast(pl.Float64, strict=False).to_numpy()

    def _refuse_thousands(self, text: pl.Series, name: str) -> None:
        """1,234 is a little over one or over a thousand, unless another cell shows what the comma is."""
        commas, grouped = text.str.contains(",", literal=True), text.str.contains(r"^-?[1-9]\d{0,2},\d{3}$")
        if commas.any() and ((commas == grouped).all() or text.str.contains(".", literal=True).any()):
            cause = f"the comma in {quoted(text.filter(commas)[0])} may mark decimals or thousands"
            raise self.origin(name).refuse(
                commas.fill_null(False).to_numpy(), cause, "Save plain numbers with a decimal point."
            )

    def numbers(self, name: str, what: str = "score") -> Array:
        return columns.numbers(self.floats(name), self.origin(name), what)

    def attribute(self, name: str) -> Column:
        series = self.series(name)
        return columns.attribute(series, name) if series.dtype.is_float() else self.texts(name)


class Attributes(Mapping[str, Column]):
    """The columns to slice by. Each is converted only when it is used."""

    def __init__(self, tables: Sequence[Table], used: Sequence[str] = ()):
        self.tables, self.used = tables, set(used)

    def __getitem__(self, name: str) -> Column:
        for table in self.tables:
            if name in table:
                return table.attribute(name)
        raise KeyError(name)

    def __iter__(self) -> Iterator[str]:
        def is_plain(table: Table, name: str) -> bool:
            places = table.matches(name)
            return len(places) == 1 and not table.frame.dtypes[places[0]].is_nested()

        return iter({x: 0 for table in self.tables for x in table.names if x not in self.used and is_plain(table, x)})

    def __len__(self) -> int:
        return sum(1 for _ in self)


def blanks(series: pl.Series) -> Array:
    """The rows that hold nothing but space."""
    if series.dtype == pl.String:
        blank = series.str.strip_chars().fill_null("") == ""
    elif series.dtype == pl.Categorical:
        spaces = [name for name in series.unique().cast(pl.String) if name is not None and not name.strip()]
        blank = series.is_null() | series.is_in(spaces) if spaces else series.is_null()
    else:
        blank = series.is_null()
    return blank.arg_true().to_numpy()


def read_table(source: Any, reading: Reading, expected: Expected = Expected()) -> Table:
    """From a file, told by its content, or from a pandas or Polars frame."""
    if not isinstance(source, str | os.PathLike):
        return source if isinstance(source, Table) else of_frame(source)
    name, raw = shown(source), read_bytes(source)
    try:
        if raw[:4] == b"PAR1":
            frame = pl.read_parquet(polars_source(source, raw), glob=False)
            return Table.of(name, frame.columns, frame, first_line=1)
        if raw[:4] in EXCEL_MARKS:
            cells = read_sheet(raw[:], source, reading)
            place = expected.header_among(
                [[cell or "" for cell in row] for row in cells.head(delimited.SAMPLE_ROWS).rows()]
            )
            return Table.of(name, [cell or "" for cell in cells.row(place)], cells[place + 1 :], first_line=place + 2)
        data = reading.utf8(raw, source)
        if not re.search(rb"\S", data):
            raise InputError(f"{name} is empty.")
        if re.match(rb"\s*(\[\s*)?\{", data):
            return of_json(data[:], name)
        return of_delimited(data, source, expected)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise InputError(f"{name} cannot be read as a table: {str(error).splitlines()[0]}. Save it again.") from None


def polars_source(path: PathLike, data: Content) -> str | bytes:
    return os.path.abspath(path) if isinstance(data, mmap.mmap) else data


def of_delimited(data: Content, path: PathLike, expected: Expected) -> Table:
    if data.find(b"\n", 0, limits.LINE_BYTES) < 0 and data.find(b"\r", 0, limits.LINE_BYTES) >= 0:
        data = data[:].replace(b"\r", b"\n")  # Excel's "CSV (Macintosh)"
    layout = delimited.layout_of(data, shown(path), expected.header_among)
    types = [
        pl.Float64()
        if expected.is_number(name)
        else pl.Categorical(pl.Categories.random())
        if expected.is_label(name)
        else pl.String()
        for name in map(str.strip, layout.header)
    ]
    frame = delimited.parse(polars_source(path, data), data, layout, types, shown(path))
    return Table.of(shown(path), layout.header, frame, layout.header_lines + 1, spans_lines=True)


def of_json(data: bytes, name: str) -> Table:
    """JSON Lines, or one list of records. Each field is read as text, so that a column may mix 1 and "cat"."""
    import json

    require_shallow(data, name)
    is_list, rows = data.lstrip().startswith(b"["), []
    for number, line in enumerate([data] if is_list else data.split(b"\n"), 1):
        try:
            found = (
                json.loads(line, parse_int=str, parse_float=str, parse_constant=lambda _: None) if line.strip() else {}
            )
        except ValueError as error:
            raise InputError(f"{name}, row {number}: broken JSON ({error}). Write one object a line.") from None
        rows += found if is_list else [found]
    if not all(isinstance(row, dict) for row in rows):
        raise InputError(f"{name} must hold one JSON object for each item.")
    header = list(dict.fromkeys(key for row in rows for key in row))
    if len(header) > limits.COLUMNS or len(header) * len(rows) > max(100 * len(data), 10**6):
        raise InputError(f"{name}: the objects do not share their keys. Write one object for each item.")
    return Table.of(name, header, frame_of([[row.get(key) for row in rows] for key in header]), first_line=1)


def frame_of(cells: Sequence[Any]) -> pl.DataFrame:
    def series(values: Any) -> pl.Series:
        if isinstance(values, np.ndarray) and values.dtype.kind in "iufb":
            return pl.Series(values, nan_to_null=True)
        if any(isinstance(cell, list | tuple | set | np.ndarray) for cell in values):
            lists = [
                [str(x) for x in cell] if isinstance(cell, list | tuple | set | np.ndarray) else None for cell in values
            ]
            return pl.Series(lists, dtype=pl.List(pl.String))
        return pl.Series(
            [(str(cell) if isinstance(cell, dict) else columns.text_of(cell)) or None for cell in values],
            dtype=pl.String,
        )

    return pl.DataFrame({str(place): series(values) for place, values in enumerate(cells)})


def of_frame(frame: Any) -> Table:
    """Empty rows stay: in memory they are no accident of saving."""
    if isinstance(frame, Mapping):
        header, cells = list(frame), [columns.as_vector(values, str(name)) for name, values in frame.items()]
        if len({len(values) for values in cells}) > 1:
            raise InputError(f"The columns {some(header)} differ in length. Give each one value an item.")
        frame = frame_of(cells)
    elif isinstance(frame, pl.DataFrame):
        header = frame.columns
    elif hasattr(frame, "iloc") and hasattr(frame, "columns"):
        header, frame = list(frame.columns), frame_of([values.to_numpy() for _, values in frame.items()])
    else:
        raise InputError(f"Expected a file, a data frame or a dict of columns, but got {type(frame).__name__}.")
    numbered = frame.rename(dict(zip(frame.columns, map(str, range(frame.width)), strict=True)))
    return Table("the table", [str(name).strip() for name in header], numbered, first_line=0)


def read_sheet(data: bytes, path: PathLike, reading: Reading) -> pl.DataFrame:
    """The first sheet that holds anything, as text, with its rows numbered as Excel numbers them."""
    import fastexcel

    try:
        if (
            data.startswith(b"PK")
            and sum(x.file_size for x in zipfile.ZipFile(io.BytesIO(data)).infolist()) > limits.UNPACKED_BYTES
        ):
            raise too_large(path, limits.UNPACKED_BYTES, "unpacks to")
        book = fastexcel.read_excel(data)
        for sheet in book.sheet_names:
            cells = book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes="string").to_polars()
            if len(cells):
                if len(book.sheet_names) > 1:
                    reading.note("first_sheet", f"{shown(path)} has several sheets; only {quoted(sheet)} was read.")
                return cells
    except (fastexcel.FastExcelError, zipfile.BadZipFile, NotImplementedError) as error:
        raise InputError(
            f"{shown(path)} cannot be read as a workbook: {str(error).splitlines()[0]}. Save it again."
        ) from None
    raise InputError(f"{shown(path)} is empty.")
