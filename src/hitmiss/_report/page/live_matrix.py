"""The confusion matrix at each stop. Its diagonal and its totals are in the class table."""

import math
from collections.abc import Sequence

import numpy as np

from hitmiss._core.arrays import Array, occurring
from hitmiss._core.confusion import Confusion
from hitmiss._report.charts.bars import MOST_IN_MATRIX
from hitmiss._report.page.packing import Json
from hitmiss._report.page.slider_positions import SliderPositions, as_series, changes

MOST_CELLS, MOST_CHANGES = 50_000, 120_000


def keys_of(matrix: Confusion) -> Array:
    return matrix.rows.astype(np.int64) * (matrix.class_count + 1) + matrix.columns


def cells_at(keys: Array, matrix: Confusion | None) -> Array:
    if matrix is None:
        return np.full(len(keys), np.nan)
    own = np.r_[keys_of(matrix), np.iinfo(np.int64).max]  # rising
    places = np.searchsorted(own, keys)
    return np.where(own[places] == keys, np.r_[matrix.cells, 0][places], 0)


def error_cells(matrices: Sequence[Confusion], shown: Sequence[int]) -> Array:
    """The keys of the cells that hold errors at any stop: those among the classes shown, then the largest first."""
    each = np.concatenate([keys_of(matrix)[matrix.rows != matrix.columns] for matrix in matrices])
    keys = occurring(each, (matrices[0].class_count + 1) ** 2)
    rows, columns = np.divmod(keys, matrices[0].class_count + 1)
    is_shown = np.isin(rows, shown) & np.isin(columns, shown)
    return keys[np.lexsort((-cells_at(keys, matrices[-1]), ~is_shown))]


def matrix_of(positions: SliderPositions) -> Json | None:
    task, known = positions.task, [matrix for matrix in positions.matrices if matrix]
    if not known or not task.classes:
        return None
    none = len(task.classes)
    shown = (positions.matrices[-1] or known[positions.home]).most_confused(MOST_IN_MATRIX).tolist()
    every = error_cells(known, [*shown, none])
    keys = every[:MOST_CELLS]
    values = np.array([cells_at(keys, matrix) for matrix in positions.matrices]).reshape(len(positions.matrices), -1).T

    def value_at(row: int, stop: int) -> float | None:
        value = values.item(row, stop)
        return None if math.isnan(value) else value

    series = as_series(changes(values), value_at, MOST_CHANGES)
    truths, preds = (side.tolist() for side in np.divmod(keys, none + 1))
    return {
        "shown": shown,
        "cells": [{"truth": t, "pred": p, "series": each} for t, p, each in zip(truths, preds, series, strict=True)],
        "isComplete": len(keys) == len(every),
        "noClassName": task.words.no_class if any(matrix.has_none for matrix in known) else None,
        "hasBackground": not (task.has_tn or task.picks_a_class),
        "positive": task.positive,
    }
