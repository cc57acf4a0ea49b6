"""A confusion matrix as people paste it: CSV, Excel, Markdown, or a printout of NumPy or pandas."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from hitmiss._classification.tables import Matrix
from hitmiss._core import limits
from hitmiss._core.arrays import Array
from hitmiss._core.confusion import Confusion
from hitmiss._core.labels import class_name, positions
from hitmiss._core.problems import InputError, quoted, some
from hitmiss._io import columns
from hitmiss._io.files import PathLike, Reading, lines_of, read_bytes, shown

Row = tuple[int, list[str]]  # the line in the file, and its cells

TOTALS = re.compile(r"(grand |row |col(umn)? )?(totals?|sum|all|support|__all__|\u03c3)", re.I)
THOUSANDS = re.compile(r"[1-9]\d{0,2}([, '\u00a0\u202f]\d{3})+")
NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|\.\d+)([eE][+-]?\d+)?%?", re.ASCII)


def matrix_of(cells: Any, classes: Sequence[str] | None, rows: str, reading: Reading, name: str = "cells") -> Matrix:
    if rows not in ("truth", "pred"):
        raise InputError(f"--rows must be truth or pred, but is {rows!r}.")
    values = columns.numbers(cells, columns.Origin(name), "count")
    if classes is None and hasattr(cells, "iloc") and values.ndim == 2:  # such as pandas' crosstab
        down, across = (list(columns.class_names(list(x), name)) for x in (cells.index, cells.columns))
        if down == list(map(str, range(len(across)))) and not set(down) & set(across):
            down = across
        values, down_only = without_total(values, down, across, name)
        values, across_only = without_total(values.T, across, down, name)
        values, classes = aligned(values.T, down_only or [], across_only or [], name)
    if values.ndim != 2 or values.shape[0] != values.shape[1] or not values.size:
        raise InputError(
            f"{name} must be a square matrix, but has the shape {values.shape}. Give each class a row and a column."
        )
    if classes is not None and len(classes) != len(values):
        raise InputError(f"There are {len(classes)} class names for a matrix of {len(values)} rows.")
    if values.min() < 0 or values.sum() >= 2**62:
        raise InputError(f"{name} holds a count that is negative, or too large. A cell counts items.")
    if (values == np.floor(values)).all():
        values = values.astype(np.int64)
    else:
        message = "The matrix holds fractions. If it was normalised, precision, accuracy and the intervals mislead."
        reading.note("fractional_matrix", f"{message} Give the counts.")
    values = values.T if rows == "pred" else values
    filled = np.nonzero(values)
    confusion = Confusion(len(values), False, filled[0], filled[1], values[filled])
    return Matrix(tuple(classes or map(str, range(len(values)))), confusion, tuple(reading.notes))


def read_matrix(path: PathLike, rows: str, reading: Reading) -> Matrix:
    return labelled_matrix(read_cells(path, reading), rows, reading, shown(path))


def read_cells(path: PathLike, reading: Reading) -> list[Row]:
    from hitmiss._io import delimited, tables

    data, name = read_bytes(path, limits.MATRIX_BYTES), shown(path)
    if data[:4] in tables.EXCEL_MARKS:
        return list(
            enumerate(([cell or "" for cell in row] for row in tables.read_sheet(data[:], path, reading).rows()), 1)
        )
    text = reading.utf8(data, path)[:].decode()
    lines = list(enumerate(lines_of(text), 1))
    if re.search(r"\[\s*\[", text):
        if "..." in text:
            raise InputError(f"{name}: NumPy left rows out of this printout (...). Save the matrix with np.savetxt.")
        return [
            (number, re.findall(r"[^\s,]+", row)) for number, row in enumerate(re.findall(r"\[([^\[\]]*)\]", text), 1)
        ]
    if sum("|" in line for _, line in lines) > 1:
        table = [
            (number, line.strip()) for number, line in lines if "|" in line and not re.fullmatch(r"[\s|:+=-]*", line)
        ]
        return [(number, [cell.strip(" *`") for cell in line.removeprefix("|").split("|")]) for number, line in table]
    separator = delimited.separator_of(text, name)
    if text.count(separator) > 1:
        return list(delimited.records(text, separator, name))
    return [(number, line.split()) for number, line in lines]


def count_in(cell: str) -> float | None:
    if THOUSANDS.fullmatch(cell):
        return float(re.sub(r"\D", "", cell))
    if NUMBER.fullmatch(cell):
        return float(cell.replace(",", ".").removesuffix("%")) / (100 if cell.endswith("%") else 1)
    return 0.0 if cell in ("", "-", ".", "\u00b7", "\u2013") else None


def trimmed(lines: list[Row]) -> list[Row]:
    """Without titles, captions, and empty rows and margins."""
    lines = [(number, [cell.strip() for cell in cells]) for number, cells in lines]
    filled = [[place for place, cell in enumerate(cells) if cell] for _, cells in lines]
    fullest = max(map(len, filled), default=0)
    kept = [(line, places) for line, places in zip(lines, filled, strict=True) if len(places) >= min(2, fullest) > 0]
    left, right = min((places[0] for _, places in kept), default=0), max((places[-1] for _, places in kept), default=0)
    return [(number, cells[left : right + 1]) for (number, cells), _ in kept]


def labelled_matrix(lines: list[Row], rows: str, reading: Reading, name: str) -> Matrix:
    lines = trimmed(lines)
    if not lines:
        raise InputError(f"{name} holds no matrix.")
    width = len(lines[-1][1])
    while (
        len(lines) > 2 and count_in(lines[0][1][-1]) is None and any(count_in(cell) is None for cell in lines[1][1][1:])
    ):
        lines = lines[1:]  # a title of several words, or "Predicted" above the classes
    top, sides = lines[0][1], [cells[0] for _, cells in lines[1:]]
    numbered = [str(place) for place in range(width)]
    has_header = any(count_in(x) is None for x in top[1:]) or len(top) == width - 1 or (len(top) > 1 and not top[0])
    has_header |= sorted(top[1:]) == sorted(sides) and (count_in(top[0]) is None)
    has_header |= count_in(top[0]) is None and len(lines) >= width
    has_header |= top == numbered and len(lines) == width + 1
    body = lines[has_header:]
    has_sides = any(count_in(cells[0]) is None for _, cells in body) or (has_header and len(body) < width)
    column_names = [class_name(x) for x in top[len(top) - (width - has_sides) :]] if has_header else None
    row_names = [class_name(cells[0]) for _, cells in body] if has_sides else None
    values = np.array([counts_of(line, width, has_sides, name) for line in body]).reshape(len(body), width - has_sides)

    values, row_names = without_total(values, row_names, column_names, name)
    values, column_names = without_total(values.T, column_names, row_names, name)
    values, names = values.T, row_names or column_names
    if not has_header and not has_sides and len(values) > 2 and is_total(values) and is_total(values.T):
        raise InputError(
            f"{name}: the last row and column are the sums of the others. If they are totals, remove or label them."
        )
    for given in (row_names, column_names):
        columns.class_names(given or [], name)
    if row_names and column_names:
        values, names = aligned(values, row_names, column_names, name)
    return matrix_of(values, names, rows, reading, name)


def counts_of(line: Row, width: int, has_sides: bool, name: str) -> list[float]:
    number, cells = line
    if len(cells) != width:
        raise InputError(
            f"{name}, row {number}: {len(cells)} cells, where the last row has {width}. Make the rows alike."
        )
    counts = [count_in(cell) for cell in cells[has_sides:]]
    for cell, count in zip(cells[has_sides:], counts, strict=True):
        if count is None or count < 0:
            raise InputError(
                f"{name}, row {number}: {quoted(cell)} is not a count. Cells must be numbers, and not negative."
            )
    return [count or 0 for count in counts]


def is_total(values: Array) -> bool:
    return bool(np.allclose(values[-1], values[:-1].sum(axis=0), rtol=1e-6, atol=0))


def without_total(
    values: Array, names: list[str] | None, across: list[str] | None, file: str
) -> tuple[Array, list[str] | None]:
    """Drop a last row that holds the sums. A class may be called "all", so the name alone does not decide."""
    label = (names or across or [""])[-1]
    if len(values) < 2 or not (TOTALS.fullmatch(label) or (names and label == "")):
        return values, names
    if is_total(values):
        return values[:-1], names and names[:-1]
    if names and "total" in label.lower():
        raise InputError(
            f"{file}: {quoted(label)} does not hold the sums of the cells. Mend the cells, or remove the totals."
        )
    return values, names


def aligned(values: Array, row_names: list[str], column_names: list[str], file: str) -> tuple[Array, list[str]]:
    """Match the columns to the rows by name. A class that one side lacks was never true, or never predicted."""
    if not set(row_names) & set(column_names):
        row_names, column_names = ([re.sub(r"^\w+[\s_:]+", "", name) for name in x] for x in (row_names, column_names))
    only_rows, only_columns = (
        [x for x in a if x not in set(b)] for a, b in ((row_names, column_names), (column_names, row_names))
    )
    if (
        (only_rows and only_columns)
        or len(set(row_names)) < len(row_names)
        or len(set(column_names)) < len(column_names)
    ):
        raise InputError(
            f"{file}: the rows have {some(only_rows)} where the columns have {some(only_columns)}. Spell them alike."
        )
    names = row_names + only_columns
    square = np.zeros((len(names), len(names)))
    square[: len(row_names), positions(column_names, names)] = values
    return square, names
