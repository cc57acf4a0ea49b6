"""A confusion matrix or a cost matrix, from numbers, a labelled frame or a file. Columns join rows by name."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from msgspec.structs import replace

from hitmiss._core.arrays import Array
from hitmiss._core.confusion import Confusion
from hitmiss._core.labels import positions, require_few_classes
from hitmiss._core.messages import InputError, Note, quoted, some
from hitmiss._core.score_precision import is_whole
from hitmiss._io import columns
from hitmiss._io.files import PathLike, Reading, is_path, shown
from hitmiss._io.grids import Grid, Rows, grid_of, read_grid
from hitmiss._io.squares import side_named
from hitmiss._options import Options
from hitmiss._tasks.bare_counts import Matrix, Unit

TOTAL = re.compile(r"(grand |row |col(umn)? )?(totals?|sum|all|overall|support|__all__|\u03c3)( \(n\))?|", re.I)
DERIVED = re.compile(
    r".*\b(precision|recall|sensitivity|specificity|accuracy|f1|errors?|rate|percent(age)?|correct|[np]pv)\b.*|%", re.I
)
BACKGROUND = re.compile(r"background( f[np])?", re.I)  # YOLOv5 has the latter
SIDE_WORD = re.compile(r"^[^\W_]+[\s_:.]+")  # as in "true cat" and "pred_cat"
ON_FRACTIONS = {
    "true_shares": "Each true class's cells are shares of it, so only recall is known. For the rest, give the counts.",
    "predicted_shares": "The cells are shares of each predicted class, so only precision is known. Give the counts.",
    "weights": "The cells are not whole numbers, so the number of items is unknown, and there are no intervals.",
}
NO_CLASS = ("background", "none")  # either may head the costs of a box with no partner, or of no answer


def read_matrix(path: PathLike, rows: str | None, reading: Reading) -> Matrix:
    name, grid = shown(path), read_grid(path, reading)
    rows = side_of_rows(rows, grid, reading)
    grid = without_margins(spelled_alike(grid), name)
    if min(grid.values.shape) > 2 and ends_in_sums(grid.values) and ends_in_sums(grid.values.T):
        raise InputError(
            f"{name}: the last row and column are the sums of the others. "
            "If they are totals, remove them or label them 'total'."
        )
    only_down, only_across = grid.unshared(), grid.transposed().unshared()
    if only_down and only_across:
        raise InputError(
            f"{name}: the rows have {some(only_down)} where the columns have {some(only_across)}. Spell them alike."
        )
    return counted_matrix(grid, rows, reading, name)


def matrix_of(cells: Any, classes: Sequence[str] | None, rows: str | None, reading: Reading) -> Matrix:
    grid = grid_in_memory(cells, classes, "cells")
    rows = side_of_rows(rows, grid, reading)
    if classes is None and hasattr(cells, "columns"):
        grid = without_margins(spelled_alike(grid), "cells")
    return counted_matrix(grid, rows, reading, "cells")


def side_of_rows(stated: str | None, grid: Grid, reading: Reading) -> str:
    if stated not in (None, "truth", "pred"):
        raise InputError(f"{Options.rows} must be truth or pred, but is {stated!r}.")
    if stated is None and grid.rows_hold == "pred":
        message = (
            f"The rows were read as the predictions, as the headings say. If they are not, add {Options.rows('truth')}."
        )
        reading.note("rows_look_predicted", message)
    return stated or grid.rows_hold or "truth"


def grid_in_memory(cells: Any, classes: Sequence[str] | None, name: str) -> Grid:
    down_title, across_title = (str(getattr(getattr(cells, axis, None), "name", "")) for axis in ("index", "columns"))
    rows_hold = side_named([down_title]) or ("pred" if side_named([across_title]) == "truth" else None)
    if classes is None and hasattr(cells, "columns") and (lines := lines_with_words(cells, name)):
        grid = grid_of([lines], name)
        return replace(grid, rows_hold=grid.rows_hold or rows_hold)
    values = columns.numbers(cells, columns.Origin(name), "count")
    if classes is not None or not hasattr(cells, "columns"):
        return Grid(values, classes, rows_hold=rows_hold)
    across = columns.class_names(list(cells.columns), name)
    down = columns.class_names(list(getattr(cells, "index", range(len(values)))), name)
    is_default_index = down == tuple(map(str, range(len(down)))) and set(down).isdisjoint(across)
    return Grid(values, None if is_default_index else down, across, rows_hold)


def lines_with_words(frame: Any, name: str) -> Rows:
    """A frame as the lines of a file, if it has a column of names or remarks; otherwise nothing."""
    by_column = [columns.as_array(frame[heading], name) for heading in dict.fromkeys(frame.columns)]
    if all(column.dtype.kind in "iufb" or column.ndim > 1 for column in by_column):
        return []
    texts = [
        [str(heading), *map(columns.text_of, cells)] for heading, cells in zip(frame.columns, by_column, strict=False)
    ]
    index = list(map(columns.text_of, getattr(frame, "index", ())))
    if index and index != list(map(str, range(len(index)))):
        texts.insert(0, ["", *index])
    return list(enumerate(zip(*texts, strict=True)))


def counted_matrix(grid: Grid, rows: str, reading: Reading, name: str) -> Matrix:
    """Where both sides are named, a class that one lacks was never true, or never predicted."""
    values = grid.values
    if values.ndim != 2 or not values.size or not (len(values) == values.shape[1] or (grid.down and grid.across)):
        raise InputError(
            f"{name} must be a square matrix, but has the shape {values.shape}. Give each class a row and a column."
        )
    down = columns.class_names(grid.down or grid.across or range(len(values)), name)
    across = columns.class_names(grid.across or down, name)
    if len(down) != len(values):
        raise InputError(f"There are {len(down)} class names for a matrix of {len(values)} rows.")
    classes = tuple(dict.fromkeys((*down, *across)))
    require_few_classes(len(classes))
    row, column = np.nonzero(values)
    counts = checked_counts(values[row, column], name)
    column = positions(across, classes)[column].astype(np.intp)
    truth, pred = (row, column) if rows == "truth" else (column, row)
    order = np.lexsort((pred, truth))
    confusion = Confusion(len(classes), False, truth[order], pred[order], counts[order])
    unit = unit_of(confusion)
    notes = (*reading.notes, *([] if unit == "items" else [Note("fractional_matrix", ON_FRACTIONS[unit])]))
    if len(classes) > 1 and BACKGROUND.fullmatch(classes[-1]) and not confusion.counts().tp[-1]:
        return Matrix(classes[:-1], replace(confusion, class_count=len(classes) - 1, has_none=True), notes, unit)
    return Matrix(classes, confusion, notes, unit)


def checked_counts(values: Array, name: str) -> Array:
    if values.min(initial=0) < 0 or values.max(initial=0) >= 2**62 or values.sum() >= 2**62:
        raise InputError(f"{name} holds a count that is negative, or too large. A cell counts items.")
    return values.astype(np.int64) if is_whole(values) else values


def unit_of(confusion: Confusion) -> Unit:
    """Shares sum to 1 or to 100, but for what rounding each of them to the digits shown can do."""
    cells = confusion.cells
    if cells.dtype.kind == "i":
        return "items"
    digits = next((digits for digits in range(1, 7) if np.allclose(cells, cells.round(digits), 0, 1e-12)), 6)
    sides: dict[Unit, Array] = {"true_shares": confusion.rows, "predicted_shares": confusion.columns}
    gaps: list[tuple[float, Unit]] = []
    for unit, side in sides.items():
        totals = np.bincount(side, cells)[np.unique(side)]
        for whole in (1, 100):
            gap = np.abs(totals - whole).max()
            if gap <= min(confusion.class_count * 10.0**-digits / 2, 0.1 * whole) + 1e-9:
                gaps.append((round(gap, 9), unit))
    return min(gaps, key=lambda found: found[0])[1] if gaps else "weights"


def without_margins(grid: Grid, name: str) -> Grid:
    """Totals, and metrics such as recall that were worked out beside the counts."""
    if not grid.down and grid.across and grid.across[-1] == "Error":  # H2O's, whose last row is an unnamed total
        is_total = len(grid.values) == len(grid.across)
        return Grid(grid.values[: -1 if is_total else None, :-1], None, grid.across[:-1], grid.rows_hold)
    grid = without_derived_rows(without_derived_rows(grid).transposed()).transposed()
    return without_total_row(without_total_row(grid, name).transposed(), name).transposed()


def without_derived_rows(grid: Grid) -> Grid:
    """A row that no column shares its name with is a class only if it holds counts."""
    unshared, names = set(grid.unshared()), grid.down or ()
    own = [row for row, name in enumerate(names) if name not in unshared]
    shared = [column for column, name in enumerate(grid.across or ()) if name in names]
    holds_counts = bool(own) and is_whole(grid.values[np.ix_(own, shared)])

    def is_derived(row: int) -> bool:
        is_unnamed = not names[row] and not np.allclose(grid.values[row, shared], grid.values[own][:, shared].sum(0))
        is_rate = holds_counts and not is_whole(grid.values[row, shared])
        return is_unnamed or is_rate or bool(DERIVED.fullmatch(names[row].replace("_", " ")))

    return grid.without_rows([row for row, name in enumerate(names) if name in unshared and own and is_derived(row)])


def without_total_row(grid: Grid, name: str) -> Grid:
    """A class may be called "all", so the name alone does not decide."""
    names = grid.down or grid.across
    if len(grid.values) < 2 or not names or not TOTAL.fullmatch(names[-1]):
        return grid
    if ends_in_sums(grid.values):
        return grid.without_rows([len(grid.values) - 1])
    if grid.down and ("total" in names[-1].lower() or share_of_sums(grid.values) > 0.5):
        raise InputError(
            f"{name}: {quoted(names[-1])} does not hold the sums of the cells. Fix the cells, or remove the totals."
        )
    return grid


def share_of_sums(values: Array) -> float:
    """The share of the filled columns that end in their own sum."""
    with np.errstate(over="ignore"):
        are_sums = np.isclose(values[-1], values[:-1].sum(axis=0), rtol=1e-6, atol=0)[values.any(axis=0)]
    return float(are_sums.mean()) if are_sums.size else 0


def ends_in_sums(values: Array) -> bool:
    return share_of_sums(values) == 1


def spelled_alike(grid: Grid) -> Grid:
    """The two sides' names, without what only says which side they are on; and in the rows' letter case."""
    down, across = grid.down, grid.across
    if not (down and across):
        return grid
    down, across = (
        ["background" if BACKGROUND.fullmatch(x) and " " in x else x for x in side] for side in (down, across)
    )
    shared = set(map(str.casefold, down)).intersection(map(str.casefold, across))
    if all(map(TOTAL.fullmatch, shared)):
        down, across = (
            [x if DERIVED.fullmatch(x) else SIDE_WORD.sub("", x) for x in names] for names in (down, across)
        )
    spellings = {name.casefold(): name for name in down}
    if len(spellings) == len(down) and len(set(map(str.casefold, across))) == len(across):
        across = [spellings.get(name.casefold(), name) for name in across]
    return replace(grid, down=down, across=across)


def cost_of_cells(source: Any, confusion: Confusion, classes: Sequence[str]) -> Array:
    """The cost of one item in each of the confusion matrix's cells."""
    name = shown(source) if is_path(source) else str(Options.cost_matrix)
    grid = spelled_alike(grid_from(source, name))
    grid = grid.transposed() if grid.rows_hold == "pred" else grid
    if grid.values.ndim != 2:
        raise InputError(f"{name} must have a row for each true class, and a column for each predicted one.")
    if (grid.values < 0).any():
        raise InputError(f"{name} holds a negative cost. Add the same amount to every cell, so that none is.")
    labels = [*classes, NO_CLASS[0]] if confusion.has_none else list(classes)
    if not (grid.down or grid.across) and grid.values.shape != (len(labels), len(labels)):
        raise InputError(
            f"{name} has the shape {grid.values.shape}, and the confusion matrix {len(labels)} rows. "
            "Name the classes of its rows and columns."
        )
    places = []
    sides = (("row", grid.down or grid.across, confusion.rows), ("column", grid.across or grid.down, confusion.columns))
    for axis, (side, headings, used) in enumerate(sides):
        names = columns.class_names(headings, name) if headings else labels
        if len(names) != grid.values.shape[axis]:
            raise InputError(f"{name} has {grid.values.shape[axis]} {side}s for {len(names)} classes. Name each.")
        found = positions(labels, names)
        if confusion.has_none and headings:
            spare = [k for k, each in enumerate(names) if each.casefold() in NO_CLASS and each not in classes]
            found[-1] = spare[0] if spare else -1
        if (lacking := used[found[used] < 0]).size:
            raise InputError(f"{name} has no {side} for {heading_of(lacking[0], classes)}. Add one.")
        places.append(found[used])
    return grid.values[tuple(places)]


def heading_of(label: int, classes: Sequence[str]) -> str:
    return quoted(classes[label]) if label < len(classes) else "no class, headed 'background' or 'none'"


def grid_from(source: Any, name: str) -> Grid:
    if is_path(source):
        return read_grid(source, Reading())
    if not isinstance(source, Mapping):
        return grid_in_memory(source, None, name)
    if not all(isinstance(row, Mapping) for row in source.values()):
        raise InputError(f"{name} must map each true class to a dict of costs by predicted class.")
    across = list(dict.fromkeys([*source, *(pred for row in source.values() for pred in row)]))
    cells = [[row.get(pred, 0 if pred == truth else np.nan) for pred in across] for truth, row in source.items()]
    values = columns.numbers(cells, columns.Origin(name), "cost")
    return Grid(values, columns.class_names(list(source), name), columns.class_names(across, name))
