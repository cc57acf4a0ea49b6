"""CSV and its kin: finds the separator and the header, and lets Polars parse the rest."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
import polars as pl

from hitmiss._core import limits
from hitmiss._core.frozen import Frozen
from hitmiss._core.messages import InputError
from hitmiss._io.files import Content, lines_of, quickest_source
from hitmiss._io.tables.table import Table
from hitmiss._io.tables.table_file import SAMPLE_ROWS, Expected, TableFile

SEPARATORS = ",;\t|"
SAMPLE_BYTES = 2**17
MARKDOWN_RULE = re.compile(r"[\s|:+=-]*")
CELL = r'(?: *"(?:[^"]++|"")*+" *|[^"\t][^\t]*+|)'
WELL_QUOTED = re.compile(rf"{CELL}(?:\t{CELL})*+")  # a record, with tabs for its separators
WIDE = 100  # columns


class Layout(Frozen):
    separator: str
    header: list[str]
    header_lines: int  # the lines up to and including the header
    quotes_are_regular: bool  # in the first rows, quotation marks only enclose whole cells
    repeats: list[bool]  # by column, whether a value occurs twice in the first rows


def read(file: TableFile) -> Table:
    data, name, expected = file.text, file.name, file.expected
    if data.find(b"\n", 0, limits.LINE_BYTES) < 0:
        data = data[:].replace(b"\r", b"\n")  # Excel's "CSV (Macintosh)"
    layout = layout_of(opening(data), name, expected)
    require_filled(data, len(layout.header), name)
    frame = None
    if layout.quotes_are_regular and not expected.has_empty_items(layout.header):
        types = [type_of(*column, expected) for column in zip(layout.header, layout.repeats, strict=True)]
        frame = parse(quickest_source(file.path, data), layout, types)
    if frame is None or may_hide_rows(frame, data, layout):
        return parse_loosely(data[:].decode(), layout, file)
    return Table.whole(name, layout.header, frame, layout.header_lines + 1, spans_lines=True)


def may_hide_rows(frame: pl.DataFrame, data: Content, layout: Layout) -> bool:
    """Whether a cell of a TSV holds a line break and a tab, as when two stray quotation marks enclose some rows."""
    if layout.separator != "\t" or data.find(b'"') < 0 or line_count(data) == layout.header_lines + len(frame):
        return False
    cells = pl.col(pl.String, pl.Categorical).cast(pl.String)
    suspects = frame.select((cells.str.contains("\n", literal=True) & cells.str.contains("\t", literal=True)).any())
    return any(series.any() for series in suspects)


def line_count(data: Content) -> int:
    content = np.frombuffer(data, np.uint8)[:-1]  # the last line counts whether or not a break ends it
    blocks = (content[start : start + SAMPLE_BYTES] for start in range(0, len(content), SAMPLE_BYTES))
    return 1 + sum(int(np.count_nonzero(block == ord("\n"))) for block in blocks)


def opening(data: Content) -> str:
    """The first lines: fewer where they are long."""
    end = 0
    for line in range(2 * SAMPLE_ROWS):
        end = data.find(b"\n", end) + 1 or len(data)
        if end > SAMPLE_BYTES and line > 3:
            break
    return data[:end].decode()


def records(text: str, separator: str, name: str) -> Iterator[tuple[int, list[str]]]:
    """Each record, after the number of the line on which it ends."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_BYTES))
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            if len(cells) > limits.COLUMNS:
                raise InputError(
                    f"{name}, row {reader.line_num} has more than the limit of {limits.COLUMNS:,} columns."
                )
            yield reader.line_num, cells
    except csv.Error as error:
        raise InputError(f"{name}, row {reader.line_num}: {error}. Check the quotation marks.") from None


def separator_of(text: str, name: str, expected: Expected) -> str:
    """The one that brings out the expected names, and splits most of the first lines alike."""
    if declared := re.match(r'"?sep=([,;\t|:])"?\s', text):  # Excel's own hint
        return declared[1]

    def fit(separator: str) -> tuple[int, int, bool]:
        split = [cells for _, cells in islice(records(text, separator, name), SAMPLE_ROWS) if len(cells) > 1]
        names, alike = max(map(expected.names_in, split), default=0), max(Counter(map(len, split)).values(), default=0)
        return names if names > 1 else 0, alike, separator != ","  # commas also occur within cells

    fits = {separator: fit(separator) for separator in SEPARATORS}
    best = max(fits, key=fits.__getitem__)
    first, *others = [line for line in lines_of(text)[:SAMPLE_ROWS] if line.strip()] or [""]
    decimal_commas = "," not in first and all(re.fullmatch(r"\s*-?\d+(,\d+)?\s*", line) for line in others)
    is_one_column = not fits[best][1] or (best == "," and decimal_commas)
    return ";" if is_one_column else best


def layout_of(text: str, name: str, expected: Expected) -> Layout:
    separator = separator_of(text, name, expected)
    sample = list(records(text, separator, name))
    place = expected.header_among([cells for _, cells in sample])
    line, header = sample[place]
    below = [cell for _, cells in sample[place + 1 : place + 2] for cell in cells]
    is_markdown = separator == "|" and not header[0]
    dashes = "-" if is_markdown else "---"  # as databases print under a header; a lone "-" may be a class
    if any(dashes in cell for cell in below) and all(map(MARKDOWN_RULE.fullmatch, below)):
        line += 1
    edge = re.escape(separator) + r"\r\n"
    outside_cells = re.sub(rf'(?<![^{edge}])"(?:[^"]++|"")*+(?:"(?![^{edge}])|\Z)', "", text)
    rows = [cells for _, cells in sample[place:] if len(cells) == len(header)]
    repeats = [len(set(column)) < len(column) for column in zip(*rows, strict=True)]
    return Layout(separator, [cell.strip() for cell in header], line, '"' not in outside_cells, repeats)


def require_filled(data: Content, width: int, name: str) -> None:
    """Each cell that a row lacks takes memory, though it takes no byte of the file."""
    may_swell = isinstance(data, bytes) or width > WIDE  # otherwise the size on disk bounds it; spare the count
    if may_swell and data[:].count(b"\n") * width - len(data) > limits.MISSING_CELLS:
        raise InputError(
            f"The rows of {name} lack more than the limit of {limits.MISSING_CELLS:,} cells. Remove its empty lines."
        )


def type_of(column: str, repeats: bool, expected: Expected) -> pl.DataType:
    """Categories are quick for classes, and costly for a column that turns out to hold ids."""
    if expected.is_number(column):
        return pl.Float64()
    return pl.Categorical(pl.Categories.random()) if repeats and expected.is_label(column) else pl.String()


def parse(source: str | bytes, layout: Layout, types: Sequence[pl.DataType]) -> pl.DataFrame | None:
    """A row for each record after the header, empty ones included; or None where Polars refuses."""
    try:
        return pl.read_csv(
            source,
            has_header=False,
            skip_lines=layout.header_lines,
            separator=layout.separator,
            schema={str(place): kind for place, kind in enumerate(types)},
            missing_columns="insert",
            raise_if_empty=False,
            glob=False,
        )
    except pl.exceptions.PolarsError:
        # As text, numbers may have decimal commas or padding, and a message can point to a bad one.
        return parse(source, layout, [pl.String()] * len(types)) if pl.Float64() in types else None


def parse_loosely(text: str, layout: Layout, file: TableFile) -> Table:
    """For what Polars refuses and spreadsheets accept: stray quotation marks, and separators that end a line."""
    name, width = file.name, len(layout.header)
    body = list(rows_below_header(text, layout, file))
    for line, cells in body:
        if any(cell.strip() for cell in cells[width:]):
            raise InputError(
                f"{name}, row {line}: {len(cells)} cells, but the header has {width}. "
                f"Put quotation marks around any cell that holds {layout.separator!r}."
            )
    if body and any("\n" in cell for cell in body[-1][1][-1:]) and not text.rstrip().endswith('"'):
        start = 1 + (body[-2][0] if len(body) > 1 else layout.header_lines)
        raise InputError(f"{name}, row {start}: a quotation mark is never closed. Close or remove it.")
    rows = [[cell or None for cell in cells[:width]] + [None] * (width - len(cells)) for _, cells in body]
    frame = pl.DataFrame(rows, schema={str(place): pl.String for place in range(width)}, orient="row")
    table = Table.whole(name, layout.header, frame, layout.header_lines + 1, spans_lines=True)
    return table.only([bool(cells) for _, cells in body])  # a line with no cell at all is never an item


def rows_below_header(text: str, layout: Layout, file: TableFile) -> Iterator[tuple[int, list[str]]]:
    """As `records`, except that a stray quotation mark never swallows the rows below it.

    TSV is often written without quoting, so there the mark is text. In any other table it is a fault.
    """
    lines, start = lines_of(text), 0
    for end, cells in records(text, layout.separator, file.name):
        spanned, first, start = lines[start:end], start + 1, end
        if end <= layout.header_lines:
            continue
        if not are_rows(spanned, layout):
            yield end, cells
        elif layout.separator == "\t":
            message = f"In {file.name}, a quotation mark that is not closed on its line was read as text."
            file.reading.note("stray_quotation_mark", message)
            yield from ((number, line.split("\t") if line else []) for number, line in enumerate(spanned, first))
        elif WELL_QUOTED.fullmatch("\n".join(spanned).replace(layout.separator, "\t")):
            yield end, cells
        else:
            raise InputError(f"{file.name}, row {first}: a quotation mark is never closed. Close or remove it.")


def are_rows(lines: Sequence[str], layout: Layout) -> bool:
    """Whether the lines of one record look like rows of their own: most of them have a cell for every column."""
    if len(lines) < 2:
        return False
    full = sum(line.count(layout.separator) == len(layout.header) - 1 for line in lines if line)
    return len(layout.header) > 1 and full > max(1, sum(map(bool, lines)) / 2)
