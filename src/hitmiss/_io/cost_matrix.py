"""A cost for each true class, in the rows, and each predicted class."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from hitmiss._core.arrays import Array
from hitmiss._core.confusion import Confusion
from hitmiss._core.labels import positions
from hitmiss._core.messages import InputError, quoted
from hitmiss._io import columns
from hitmiss._io.files import Reading, is_path, shown
from hitmiss._io.grids import Grid, read_grid
from hitmiss._io.matrices import grid_in_memory, spelled_alike
from hitmiss._options import Options

NO_CLASS = ("background", "none")  # either may head the costs of a box with no partner, or of no answer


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
