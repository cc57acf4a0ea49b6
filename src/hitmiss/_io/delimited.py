"""CSV and its kin: finds the separator and the header, and lets Polars parse the rest."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import polars as pl

from hitmiss._core import limits
from hitmiss._core.problems import InputError
from hitmiss._io.files import Content, lines_of

SEPARATORS = ",;\t|"
SAMPLE_ROWS = 30
SAMPLE_BYTES = 2**17

# From the first rows of a table, as cells, which is the header.
HeaderRule = Callable[[Sequence[Sequence[str]]], int]


@dataclass(frozen=True)
class Layout:
    separator: str
    header: list[str]
    header_lines: int  # the lines up to and including the header
    first_rows: list[list[str]]


def records(text: str, separator: str, name: str) -> Iterator[tuple[int, list[str]]]:
    """Each record, after the number of the line on which it ends."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_BYTES))
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            yield reader.line_num, cells
    except csv.Error as error:
        raise InputError(f"{name}, row {reader.line_num}: {error}. Check the quotation marks.") from None


def separator_of(text: str, name: str) -> str:
    """The one that splits most of the first lines alike. A decimal comma does not split the header."""
    if declared := re.match(r'"?sep=(.)"?\s', text):  # Excel's own hint
        return declared[1]

    def fit(separator: str) -> tuple[int, bool]:
        widths = Counter(
            len(cells) for _, cells in islice(records(text, separator, name), SAMPLE_ROWS) if len(cells) > 1
        )
        return max(widths.values(), default=0), separator != ","

    best = max(SEPARATORS, key=fit)
    filled = [line for line in lines_of(text)[:SAMPLE_ROWS] if line.strip()]
    one_column = not fit(best)[0] or (
        best == "," and all(re.fullmatch(r"\s*-?\d+(,\d+)?\s*", x) for x in filled[1:]) and "," not in filled[0]
    )
    return ";" if one_column else best


def layout_of(data: Content, name: str, find_header: HeaderRule) -> Layout:
    end = 0
    for line in range(SAMPLE_ROWS):
        stop = data.find(b"\n", end, end + limits.LINE_BYTES) + 1
        if not stop and len(data) > end + limits.LINE_BYTES:
            raise InputError(
                f"{name}, row {line + 1} is longer than the limit of {limits.LINE_BYTES // 2**20} MB. Is it a table?"
            )
        end = stop or len(data)
        if end > SAMPLE_BYTES and line > 3:
            break
    text = data[:end].decode()
    separator = separator_of(text, name)
    sample = list(records(text, separator, name))
    place = find_header([cells for _, cells in sample])
    if len(sample[place][1]) > limits.COLUMNS:
        raise InputError(f"{name} has more columns than the limit of {limits.COLUMNS:,}.")
    return Layout(separator, sample[place][1], sample[place][0], [cells for _, cells in sample[place + 1 :]])


def parse(source: str | bytes, data: Content, layout: Layout, types: Sequence[pl.DataType], name: str) -> pl.DataFrame:
    """One row for each record after the header, empty ones included. `source` is the file of `data`, or `data`."""
    schema = {str(place): kind for place, kind in enumerate(types)}
    if not any('"' in cell for row in layout.first_rows for cell in row) and data.find(b' "', 0, SAMPLE_BYTES) < 0:
        try:
            return pl.read_csv(
                source,
                has_header=False,
                skip_lines=layout.header_lines,
                separator=layout.separator,
                schema=schema,
                missing_columns="insert",
                raise_if_empty=False,
                glob=False,
            )
        except pl.exceptions.PolarsError:
            if pl.Float64() in types:  # decimal commas, padding, or a cell that a message must point to
                return parse(source, data, layout, [pl.String()] * len(types), name)
    return parse_loosely(data[:].decode(), layout, name)


def parse_loosely(text: str, layout: Layout, name: str) -> pl.DataFrame:
    """For what Polars refuses and spreadsheets accept: stray quotation marks, and separators that end a line."""
    width, rows, previous = len(layout.header), [], 0
    for line, cells in records(text, layout.separator, name):
        if line > layout.header_lines:
            if any(cell.strip() for cell in cells[width:]):
                raise InputError(
                    f"{name}, row {line}: {len(cells)} cells, but the header has {width}. "
                    f"Put quotation marks around any cell that holds {layout.separator!r}."
                )
            rows.append([cell or None for cell in cells[:width]] + [None] * (width - len(cells)))
            last_start = previous + 1
        previous = line
    if rows and any(cell and cell.endswith("\n") for cell in rows[-1]) and not text.rstrip().endswith('"'):
        raise InputError(f"{name}, row {last_start}: a quotation mark is never closed. Close or remove it.")
    return pl.DataFrame(rows, schema={str(place): pl.String for place in range(width)}, orient="row")
