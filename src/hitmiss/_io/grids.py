"""Numbers with headings, as people paste them: CSV, Excel, Markdown, or a printout of NumPy, pandas or R."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hitmiss._core import limits
from hitmiss._core.arrays import Array
from hitmiss._core.immutable import immutable
from hitmiss._core.labels import class_name
from hitmiss._core.messages import InputError, quoted, some
from hitmiss._io import columns
from hitmiss._io.files import PathLike, Reading, lines_of, read_bytes, shown
from hitmiss._io.grid_columns import wanted_columns

NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|\.\d+)([eE][+-]?\d+)?%?", re.ASCII)
THOUSANDS = re.compile(r"[1-9]\d{0,2}([, '\u00a0\u202f]\d{3})+", re.ASCII)
THOUSANDS_OR_DECIMALS = re.compile(r"[1-9]\d{0,2}\.\d{3}", re.ASCII)
LONG_NAME = re.compile(r"\S+( \S+)* [^\d\s]\S*\s{2,}\d+\s{2,}\d")
TRUE_SIDE = re.compile(r"(actual|true|truth|ground truth|reference)( class| label| value)?(e?s)?", re.I)
NOUGHTS = ("", "-", ".", "\u00b7", "\u2013")


class Line(NamedTuple):
    number: int
    cells: list[str]


@immutable
class Grid:
    values: Array
    down: Sequence[str] | None = None  # the rows' names
    across: Sequence[str] | None = None
    rows_look_predicted: bool = False

    def transposed(self) -> "Grid":
        return Grid(self.values.T, self.across, self.down)

    def without_last_row(self) -> "Grid":
        return Grid(self.values[:-1], self.down and self.down[:-1], self.across)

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
        rows = list(enumerate(map(list, sheets.read_sheet(data[:], path, reading).fill_null("").rows()), 1))
    else:
        rows = split_text(reading.utf8(data, path)[:].decode(), name)
    return grid_of([Line(number, list(map(str.strip, cells))) for number, cells in rows], name, reading)


def grid_of(everything: list[Line], name: str, reading: Reading) -> Grid:
    lines = without_side_title(without_titles(everything))
    if not lines:
        raise InputError(f"{name} holds no matrix.")
    lines = with_names_first(lines, name, reading)
    width = Counter(len(line.cells) for line in reversed(lines[1:] or lines)).most_common(1)[0][0]
    top, has_header = lines[0].cells, starts_with_header(lines, width)
    body = lines[has_header:]
    if not has_header and top == [line.cells[0] for line in body] == ["0", *map(str, range(max(width - 1, 2)))]:
        raise InputError(f"{name}: the first row and column may be class numbers. If so, leave the corner cell empty.")
    has_sides = any(not is_count(line.cells[0]) for line in body) or (has_header and has_corner(top, width, len(body)))
    for line in lines:
        if len(line.cells) != width and not (has_sides and line is lines[0] and len(top) == width - 1 and has_header):
            raise InputError(
                f"{name}, row {line.number}: {len(line.cells)} cells, where the others have {width}. "
                "Make the rows alike."
            )
    down = [class_name(line.cells[0]) for line in body] if has_sides else None
    across = list(map(class_name, top[has_sides and len(top) == width :])) if has_header else None
    values = counts_in([Line(number, cells[has_sides:]) for number, cells in body], name)
    headings = side_headings(everything, lines[0], body, has_header and len(top) == width)
    looks_predicted = has_sides and all(heading.lower().startswith("pred") for heading in headings)
    looks_predicted = looks_predicted or titles_say_predicted(everything, lines[0], body)
    return Grid(values.reshape(len(body), width - has_sides), down, across, looks_predicted)


def split_text(text: str, name: str) -> list[tuple[int, list[str]]]:
    from hitmiss._io.tables import Expected, delimited

    if re.search(r"\[\s*\[", text):  # nested lists, or an array's printout
        if "..." in text:
            raise InputError(f"{name}: NumPy left rows out of this printout (...). Save the matrix with np.savetxt.")
        return list(enumerate((row.replace(",", " ").split() for row in re.findall(r"\[([^\[\]]*)\]", text)), 1))
    lines = [(number, line.strip()) for number, line in enumerate(lines_of(text), 1)]
    if len(barred := [(number, line) for number, line in lines if "|" in line]) > 1:
        rows = [
            (number, line.removeprefix("|")) for number, line in barred if not delimited.MARKDOWN_RULE.fullmatch(line)
        ]
        return [(number, [cell.strip(" *`") for cell in line.split("|")]) for number, line in rows]
    separator = delimited.separator_of(text, name, Expected())
    if text.count(separator) > 1:
        return list(delimited.records(text, separator, name))
    # A name of several words holds together where columns stand two spaces apart, as pandas prints them.
    has_long_names = any(LONG_NAME.match(line) for _, line in lines)
    return [(number, re.split(r"\s{2,}", line) if has_long_names else line.split()) for number, line in lines]


def is_count(cell: str) -> bool:
    return bool(cell in NOUGHTS or NUMBER.fullmatch(cell) or THOUSANDS.fullmatch(cell))


def without_titles(lines: list[Line]) -> list[Line]:
    """And without captions, empty rows and empty margins."""
    kept: list[Line] = []
    is_one_cell = all(len(line.cells) <= 1 for line in lines)
    for line in lines:
        filled = list(filter(None, line.cells))
        # A lone cell is a title, unless it is a count or a class and the other cells of its row are blank noughts.
        is_sparse = len(filled) == 1 and len(line.cells) > 1 and (is_count(filled[0]) or names_a_class(line, kept))
        if len(filled) > 1 or is_sparse or (filled and is_one_cell):
            kept.append(line)
    while len(kept) > 2 and is_title(kept):
        del kept[0]
    used = [place for place in range(max((len(line.cells) for line in kept), default=0)) if is_used(place, kept)]
    return [Line(number, cells[used[0] : used[-1] + 1]) for number, cells in kept if any(cells[used[0] :])]


def names_a_class(line: Line, above: list[Line]) -> bool:
    return bool(above and line.cells[0] and line.cells[0] in above[0].cells[1:])


def is_used(place: int, lines: list[Line]) -> bool:
    return any(any(line.cells[place : place + 1]) for line in lines)


def is_title(lines: list[Line]) -> bool:
    """Whether the first line is several words, or "Predicted" over and over, above the real header."""
    first, second = (list(filter(None, line.cells)) for line in lines[:2])
    sides = {cell for line in lines[2:] for cell in line.cells[:2]} | {lines[1].cells[0]}
    sides |= {cell for line in lines[1:] for cell in line.cells[2:] if not is_count(cell)}  # names further right
    if len(first) == len(second) and is_count(second[0]):  # the second is a row of counts, with a remark
        return False
    return not is_count(first[-1]) and sides.isdisjoint(first[1:]) and not all(map(is_count, second[1:]))


def without_side_title(lines: list[Line]) -> list[Line]:
    """A spreadsheet may have "Actual" in a column of its own, to the left of the rows' names."""
    titles = {line.cells[0] for line in lines[1:]} - {""}
    if len(lines) > 2 and len(titles) == 1 and not is_count(*titles) and all(len(line.cells) > 3 for line in lines):
        return [Line(number, cells[1:]) for number, cells in lines]
    return lines


def with_names_first(lines: list[Line], name: str, reading: Reading) -> list[Line]:
    """And without columns of remarks, which a line that has none may lack altogether."""
    width = max(len(line.cells) for line in lines)
    if len(lines) < 3 or any(len(line.cells) < width / 2 for line in lines):
        return lines
    lacks_corner = len(lines[0].cells) == width - 1 and lines[0].cells[0] == lines[1].cells[0]
    rows = [[*line.cells, *[""] * (width - len(line.cells))] for line in lines]
    if lacks_corner:
        rows[0] = ["", *lines[0].cells]
    places = wanted_columns(rows, is_count)
    if places == list(range(width)) or any(len(line.cells) <= max(places) for line in lines[lacks_corner:]):
        return lines
    if left_out := [rows[0][place] or f"column {place + 1}" for place in range(width) if place not in places]:
        reading.note("columns_left_out", f"In {name}, {some(left_out)} holds no counts and was left out.")
    return [Line(line.number, [row[place] for place in places]) for line, row in zip(lines, rows, strict=True)]


def starts_with_header(lines: list[Line], width: int) -> bool:
    """Classes may be numbers, so the words in the line do not always tell."""
    top = lines[0].cells
    if not all(map(is_count, top[1:])) or len(top) == width - 1:
        return True
    if not top[0] or not is_count(top[0]):  # a corner, or the first row's name
        heads_the_sides = sorted(top[1:]) == sorted(line.cells[0] for line in lines[1:])
        return heads_the_sides or (len(lines) >= width and all(top[1:]))
    numberings = [list(map(str, range(first, first + width))) for first in (0, 1)]
    return len(lines) == width + 1 and top in numberings


def has_corner(header: list[str], width: int, rows: int) -> bool:
    return not header[0] or len(header) < width or rows < width


def side_headings(everything: list[Line], top: Line, body: list[Line], has_corner: bool) -> list[str]:
    """What is said of the rows: pandas prints it under the header, and others put it in the corner or in each name."""
    under = [line.cells for line in everything if body and top.number < line.number < body[0].number]
    if heading := next((cell for cells in under for cell in cells if cell), has_corner and top.cells[0]):
        return [heading]
    return [line.cells[0] for line in body] or [""]


def titles_say_predicted(everything: list[Line], top: Line, body: list[Line]) -> bool:
    """Whether the titles that were dropped have "Actual" over the columns, or "Predicted" beside the rows."""
    over = [cell for line in everything if line.number < top.number for cell in line.cells[1:] if cell]
    rows = {line.number: line.cells for line in body}
    beside = [cells[0] for number, cells in everything if number in rows and cells[0] not in ("", rows[number][0])]
    return any(map(TRUE_SIDE.fullmatch, over)) or any(title.lower().startswith("pred") for title in beside)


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
