"""Numbers with headings, as people paste them: CSV, Excel, Markdown, or a printout of NumPy, pandas or R."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import TypeAlias

import numpy as np

from hitmiss._core import limits
from hitmiss._core.arrays import Array
from hitmiss._core.frozen import Frozen
from hitmiss._core.labels import class_name
from hitmiss._core.messages import InputError, quoted
from hitmiss._io import columns
from hitmiss._io.files import PathLike, Reading, lines_of, read_bytes, shown
from hitmiss._io.squares import NOUGHTS, NUMBER, THOUSANDS, Line, is_count, named_squares, plain_square

THOUSANDS_OR_DECIMALS = re.compile(r"[1-9]\d{0,2}\.\d{3}", re.ASCII)
ERROR_RATE = re.compile(r"(?:= *)?(\d[\d,]*) / (\d[\d,]*)")  # H2O's last column, as in "= 3 / 50"
RULE = re.compile(r"[-+ ]*---[-+ ]*")
LONG_NAME = re.compile(r"\S+( \S+)* [^\d\s]\S*\s{2,}\d+\s{2,}\d")


Rows: TypeAlias = Iterable[tuple[int, Sequence[str]]]  # the cells of each line, with its number


class Grid(Frozen):
    values: Array
    down: Sequence[str] | None = None  # the rows' names
    across: Sequence[str] | None = None
    rows_hold: str | None = None  # "truth" or "pred", where the headings say so

    def transposed(self) -> "Grid":
        return Grid(self.values.T, self.across, self.down)

    def without_rows(self, rows: Sequence[int]) -> "Grid":
        down = self.down and [name for row, name in enumerate(self.down) if row not in rows]
        return Grid(np.delete(self.values, list(rows), axis=0), down, self.across)

    def unshared(self) -> list[str]:
        """The rows' names that no column has, where the columns have names."""
        across = set(self.across or self.down or ())
        return [name for name in self.down or () if name not in across]


def read_grid(path: PathLike, reading: Reading) -> Grid:
    from hitmiss._io.tables import numpy_files, sheets

    name, data = shown(path), read_bytes(path, limits.MATRIX_BYTES)
    if numpy_files.is_npy(data):
        return Grid(columns.numbers(numpy_files.array_in(data[:], name), columns.Origin(name), "count"))
    if sheets.is_workbook(data):
        return grid_of([enumerate(sheets.read_sheet(data[:], path, reading).fill_null("").rows(), 1)], name)
    return grid_of(ways_to_split(reading.utf8(data, path)[:].decode(), name), name)


def grid_of(readings: Iterable[Rows], name: str) -> Grid:
    """From the first of the `readings` in which both sides name the classes; or else from the first."""
    tried = []
    for rows in readings:
        lines = [Line(number, list(map(str.strip, cells))) for number, cells in rows]
        tried.append([line for line in lines if any(line.cells)])
        if squares := list(islice(named_squares(tried[-1]), 2)):
            break
    if len(squares) > 1:
        rows_text = " and ".join(str(square.body[0].number) for square in squares)
        raise InputError(f"{name} holds several matrices, from rows {rows_text}. Give one at a time.")
    square = squares[0] if squares else plain_square(tried[0], name)
    if not (square.columns and square.body):
        raise InputError(f"{name} holds no matrix. Give a row of counts for each class.")
    values = counts_in([Line(line.number, list(map(line.at, square.columns))) for line in square.body], name)
    down, across = (names and list(map(class_name, names)) for names in square.names())
    return Grid(values.reshape(len(square.body), -1), down, across, square.rows_hold())


def ways_to_split(text: str, name: str) -> Iterator[Rows]:
    """The likeliest first. The text around a printed matrix may hold commas or bars that separate nothing."""
    from hitmiss._io.tables import Expected, delimited

    if re.search(r"\[\s*\[", text):  # nested lists, or an array's printout
        if "..." in text:
            raise InputError(f"{name}: NumPy left rows out of this printout (...). Save the matrix with np.savetxt.")
        yield enumerate((row.replace(",", " ").split() for row in re.findall(r"\[([^\[\]]*)\]", text)), 1)
        return
    text = ERROR_RATE.sub(r"\1/\2", text)
    lines = [(number, line.strip()) for number, line in enumerate(lines_of(text), 1) if not RULE.fullmatch(line)]
    if len(barred := [(number, line) for number, line in lines if "|" in line]) > 1:
        rows = [(number, line) for number, line in barred if not delimited.MARKDOWN_RULE.fullmatch(line)]
        yield [(number, [cell.strip(" *`") for cell in line.removeprefix("|").split("|")]) for number, line in rows]
    elif text.count(separator := delimited.separator_of(text, name, Expected())) > 1:
        yield delimited.records(text, separator, name)
    # A name of several words holds together where columns stand two spaces apart, as pandas prints them.
    if any(LONG_NAME.match(line) for _, line in lines):
        yield [(number, re.split(r"\s{2,}", line)) for number, line in lines]
    yield [(number, line.split()) for number, line in lines]


def counts_in(lines: list[Line], name: str) -> Array:
    distinct = {cell for line in lines for cell in line.cells}
    marked = {cell for cell in distinct if cell not in NOUGHTS and not cell.isdecimal()}

    def refuse(cells: set[str], complaint: str) -> InputError:
        number, cell = next((line.number, cell) for line in lines for cell in line.cells if cell in cells)
        return InputError(f"{name}, row {number}: {quoted(cell)} {complaint}")

    if bad := {cell for cell in distinct if not is_count(cell) or (cell.startswith("-") and cell != "-")}:
        raise refuse(bad, "is not a count. Cells must be numbers, and not negative.")
    if marked and marked != distinct and all(map(THOUSANDS_OR_DECIMALS.fullmatch, marked)):
        raise refuse(marked, "may be a decimal or a count in thousands. Write counts without the point.")
    has_decimal_commas = any("," in cell and not THOUSANDS.fullmatch(cell) for cell in marked)
    counts = {cell: count_in(cell, has_decimal_commas) for cell in distinct}
    if bad := {cell for cell, count in counts.items() if not np.isfinite(count)}:
        raise refuse(bad, "is not a count. Write plain numbers.")
    return np.fromiter((counts[cell] for line in lines for cell in line.cells), float)


def count_in(cell: str, has_decimal_commas: bool) -> float:
    if cell in NOUGHTS:
        return 0
    if THOUSANDS.fullmatch(cell) and not (has_decimal_commas and NUMBER.fullmatch(cell)):
        return float(re.sub(r"\D", "", cell))
    return float(cell.replace(",", ".").removesuffix("%")) / (100 if cell.endswith("%") else 1)
