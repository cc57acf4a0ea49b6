"""A table whose columns are found by name and whose rows are known by their line."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np
import polars as pl
from msgspec.structs import replace

from hitmiss._core import limits
from hitmiss._core.arrays import Array
from hitmiss._core.frozen import Frozen
from hitmiss._core.items import Column
from hitmiss._core.labels import DECIMAL, Labels, require_few_classes
from hitmiss._core.messages import InputError, quoted, some, suggest
from hitmiss._io import columns, printed
from hitmiss._io.tables import cell_values
from hitmiss._io.tables.cell_values import plain_numbers
from hitmiss._io.tables.table_file import INDEX_NAME, header_key

COMMA_NUMBER = re.compile(r"-?\d+,\d+([eE][+-]?\d+)?")


class Table(Frozen):
    """The frame's columns go by their places, since headers may be empty or repeated."""

    name: str
    header: Sequence[str]
    frame: pl.DataFrame
    first_line: int = 1
    kept: Array | None = None  # each row's place before empty rows were dropped or the rows were reordered
    spans_lines: bool = False  # whether a line break in a cell is one in the file
    has_header: bool = True  # a bare array has none, and its columns are numbered from 0

    @classmethod
    def whole(
        cls, name: str, header: Sequence[object], frame: pl.DataFrame, first_line: int, spans_lines: bool = False
    ) -> "Table":
        numbered = frame.rename({column: str(place) for place, column in enumerate(frame.columns)})
        return cls(name, [str(cell).strip() for cell in header], numbered, first_line, None, spans_lines)

    @classmethod
    def without_header(
        cls, name: str, frame: pl.DataFrame, first_line: int, index: Sequence[object] | None = None
    ) -> "Table":
        header = list(map(str, range(frame.width)))
        if index is not None:
            header, frame = [*header, ""], frame.with_columns(index=pl.Series(list(map(str, index)), dtype=pl.String))
        return replace(cls.whole(name, header, frame, first_line), has_header=False)

    def without_empty_rows(self) -> "Table":
        empty = None
        for series in sorted(self.frame, key=lambda series: not series.dtype.is_numeric()):  # the quickest first
            empty = blanks(series) if empty is None else empty[blanks(series.gather(empty))]
            if not len(empty):
                return self
        return self if empty is None else self[np.delete(np.arange(len(self)), empty)]

    def __len__(self) -> int:
        return len(self.frame)

    def __getitem__(self, rows: Array) -> "Table":
        return replace(self, frame=self.frame[rows], kept=rows if self.kept is None else self.kept[rows])

    def only(self, wanted: Sequence[bool] | Array) -> "Table":
        return self[np.flatnonzero(wanted)]

    def with_column(self, name: str, values: Array | pl.Series) -> "Table":
        """With other values in the column of this name."""
        places = self.matches(name)
        return replace(self, frame=self.frame.with_columns(pl.Series(values).alias(str(place)) for place in places))

    def locate(self, row: int) -> str:
        places = np.arange(len(self)) if self.kept is None else self.kept
        line = self.first_line + places[row]
        if self.spans_lines:
            above = self.frame.filter(places < places[row]).select(pl.col(pl.String, pl.Categorical).cast(pl.String))
            line += sum(series.str.count_matches("\n", literal=True).sum() for series in above)
        return f"{self.name}, row {line}"

    def origin(self, name: str) -> columns.Origin:
        return columns.Origin(name, self.locate)

    # Finding columns

    def _places_by(self, key: Callable[[str], str]) -> dict[str, list[int]]:
        places = defaultdict(list)
        for place, name in enumerate(self.header):
            places[key(name)].append(place)
        return dict(places)

    @cached_property
    def _exact(self) -> dict[str, list[int]]:
        return self._places_by(str)

    @cached_property
    def _loose(self) -> dict[str, list[int]]:
        return self._places_by(header_key)

    @cached_property
    def names(self) -> list[str]:
        return [name for name in self._exact if not INDEX_NAME.fullmatch(name)]

    def matches(self, name: str) -> list[int]:
        places = self._exact.get(name.strip()) or self._loose.get(header_key(name), [])
        if not places and name == "index":  # pandas' own name for a row index that has none
            return [place for place, heading in enumerate(self.header) if INDEX_NAME.fullmatch(heading)][:1]
        return places

    def __contains__(self, name: str) -> bool:
        return bool(self.matches(name))

    def find(self, synonyms: Sequence[str], remedy: str, taken: Sequence[str] = ()) -> str | None:
        """The column with the first of the names, or else the only one with any of the others."""
        found = [name for name in synonyms if name in self and name not in map(header_key, taken)]
        if len(found) > 1 and found[0] != synonyms[0]:
            raise InputError(f"{self.name}: any of {some(found, 5)} could be the {synonyms[0]} column. {remedy}")
        return self.header[self.matches(found[0])[0]] if found else None

    def series(self, name: str) -> pl.Series:
        if not (places := self.matches(name)):
            raise InputError(f"{self.name} has no column {quoted(name)}. {suggest(name, self.names)}")
        first, *others = (self.frame.to_series(place) for place in places)
        if not all(first.equals(other) for other in others):
            raise InputError(
                f"{self.name} has {len(places)} different columns named {quoted(name)}. Rename all but one."
            )
        return first

    def holds_lists(self, name: str) -> bool:
        return isinstance(self.series(name).dtype, pl.List | pl.Array)

    def holds_vectors(self, name: str) -> bool:
        """Lists, Spark's vectors, or lists as a CSV file has them."""
        return cell_values.holds_vectors(self.series(name))

    # Reading them

    def texts(self, name: str) -> Labels:
        """A column of numbers gets decimal points for its decimal commas."""
        found = columns.texts(self.series(name), name)
        sample = [text for text in found.names[:1000] if text]
        has_commas = any("," in text for text in sample)
        if has_commas and all(COMMA_NUMBER.fullmatch(text) or DECIMAL.fullmatch(text) for text in sample):
            return found.renamed(lambda text: text.replace(",", "."))
        return found

    def labels(self, name: str) -> Labels:
        series = self.series(name)
        # A glance first: millions of ids would take gigabytes as Python strings.
        if not series.dtype.is_object() and series.head(4 * limits.CLASSES).n_unique() > 2 * limits.CLASSES:
            require_few_classes(series.n_unique())
        found = self.texts(name)
        self._refuse_second_header(found, self.header[self.matches(name)[0]])
        return columns.labels(found.renamed(printed.scalar), self.origin(name))

    def _refuse_second_header(self, found: Labels, heading: str) -> None:
        """Files that were joined end to end keep their headers, which would pass for classes."""
        if heading in found.names and len(self.header) > 1:
            row = found.first_row(heading)
            if [str(cell or "").strip() for cell in self.frame.row(row)] == list(self.header):
                raise InputError(f"{self.locate(row)} repeats the header. Remove that row.")

    def flags(self, name: str) -> Array:
        return columns.flags(self.texts(name).renamed(printed.scalar), self.origin(name))

    def ids(self, name: str, repeats_allowed: bool = False) -> Labels:
        return columns.ids(self.series(name), self.origin(name), repeats_allowed)

    def floats(self, name: str) -> Array:
        """NaN where a cell is not a number."""
        series = self.series(name)
        if isinstance(series.dtype, pl.String | pl.Categorical):
            series = plain_numbers(series.cast(pl.String), self.origin(name))
        elif not (series.dtype.is_numeric() or series.dtype in (pl.Boolean, pl.Null)):
            raise InputError(f"{self.name}: column {quoted(name)} holds {series.dtype}, not one number a row.")
        return series.cast(pl.Float64, strict=False).to_numpy()

    def numbers(self, name: str, what: str = "score") -> Array:
        values = np.require(self.floats(name), requirements="W")  # copies only a view of the frame's own memory
        columns.require_finite(values, self.origin(name), what)
        return values

    def vectors(self, name: str) -> Array:
        """A column of lists, as a row of numbers for each; NaN where a cell is not a number."""
        return cell_values.vectors_in(self.series(name), self.origin(name))

    def attribute(self, name: str) -> Column:
        series = self.series(name)
        return columns.attribute(series, name) if series.dtype.is_float() else self.texts(name)


class Attributes(Mapping[str, Column]):
    """The columns to slice by. Each is converted only when it is used."""

    def __init__(self, tables: Sequence[Table], used: Sequence[str] = ()):
        self.tables, self.used = tables, dict.fromkeys(used)

    def __getitem__(self, name: str) -> Column:
        for table in self.tables:
            if name in table:
                return table.attribute(name)
        raise KeyError(name)

    def __iter__(self) -> Iterator[str]:
        def is_offered(table: Table, name: str) -> bool:
            if name in self.used or len(places := table.matches(name)) > 1:
                return False
            return not table.frame.to_series(places[0]).dtype.is_nested()

        return iter(dict.fromkeys(name for table in self.tables for name in table.names if is_offered(table, name)))

    def __len__(self) -> int:
        return sum(1 for _ in self)


def blanks(series: pl.Series) -> Array:
    """The rows that hold nothing but space."""
    blank = series.is_null()
    if series.dtype == pl.String:
        blank |= series.str.strip_chars() == ""
    elif isinstance(series.dtype, pl.Categorical):
        names = series.dtype.categories.to_series()
        if spaces := names.filter(names.str.strip_chars() == "").to_list():
            blank |= series.is_in(spaces)
    return blank.arg_true().to_numpy()
