"""A confusion matrix, held as its cells that are not zero."""

from collections.abc import Sequence

import numpy as np

from hitmiss._core import _passes
from hitmiss._core.arrays import Array, total_by_key
from hitmiss._core.counts import Counts, both_sides, with_tn
from hitmiss._core.frozen import Frozen
from hitmiss._core.labels import Labels, positions
from hitmiss._core.parallel import over_rows

SMALL = 2**12  # cells


def count_pairs(truth: Array, pred: Array, side: int) -> Array:
    def count(rows: slice) -> Array:
        cells = np.zeros((side, side), np.int64)
        first, second = (
            np.ascontiguousarray(x[rows], np.uint8 if x.dtype == np.uint8 else np.int32) for x in (truth, pred)
        )
        _passes.count_pairs(first, second, cells)
        return cells

    return sum(over_rows(count, len(truth)), start=np.zeros((side, side), np.int64))


class Confusion(Frozen):
    """Truth is in the rows. With `has_none`, a last row and column stand for no class: background, or no answer."""

    class_count: int
    has_none: bool
    rows: Array
    columns: Array
    cells: Array

    @classmethod
    def tally(
        cls, truth: Array, pred: Array, class_count: int, weights: Array | None = None, has_none: bool = False
    ) -> "Confusion":
        side = class_count + has_none
        if side**2 > max(len(truth), SMALL):
            places, keys = np.unique(truth.astype(np.int64) * side + pred, return_inverse=True)
            totals = total_by_key(keys, len(places), weights)
        elif weights is None and side**2 <= max(len(truth) // 16, SMALL):
            places, totals = np.arange(side**2), count_pairs(truth, pred, side).ravel()
        else:
            places, totals = np.arange(side**2), total_by_key(truth.astype(np.int64) * side + pred, side**2, weights)
        filled = totals != 0
        rows, columns = np.divmod(places[filled], max(side, 1))
        return cls(class_count, has_none, rows, columns, totals[filled])

    @classmethod
    def of_labels(cls, truth: Labels, pred: Labels, classes: tuple[str, ...], weights: Array | None) -> "Confusion":
        """Counts by each side's own codes, and then renumbers the cells rather than the rows."""
        found = cls.tally(truth.codes, pred.codes, len(classes), weights)
        if truth.names == pred.names == classes:
            return found
        rows, columns = positions(truth.names, classes)[found.rows], positions(pred.names, classes)[found.columns]
        return cls.tally(rows, columns, len(classes), found.cells)

    @classmethod
    def summed(cls, parts: Sequence["Confusion"]) -> "Confusion":
        rows, columns, cells = (np.concatenate([getattr(p, x) for p in parts]) for x in ("rows", "columns", "cells"))
        return cls.tally(rows, columns, parts[0].class_count, cells, parts[0].has_none)

    def counts(self) -> Counts:
        """Each class against the rest."""
        hit = self.rows == self.columns

        def by_class(keys: Array, cells: Array) -> Array:
            return total_by_key(keys[cells], self.class_count + 1, self.cells[cells])[:-1]

        tp, fp, fn = by_class(self.rows, hit), by_class(self.columns, ~hit), by_class(self.rows, ~hit)
        return with_tn(self.cells.sum(), tp=tp, fp=fp, fn=fn)

    def dense(self) -> Array:
        cells = np.zeros((self.class_count + self.has_none,) * 2, self.cells.dtype)
        cells[self.rows, self.columns] = self.cells
        return cells

    def mistakes(self, most: int) -> list[tuple[int, int, float]]:
        """The commonest (true class, predicted class, count) among two different classes."""
        wrong = np.flatnonzero((self.rows != self.columns) & (np.maximum(self.rows, self.columns) < self.class_count))
        top = wrong[np.argsort(-self.cells[wrong], kind="stable")[:most]]
        return list(zip(self.rows[top].tolist(), self.columns[top].tolist(), self.cells[top].tolist(), strict=True))

    def most_confused(self, most: int) -> Array:
        """The classes in the commonest mistakes, filled up with the commonest classes, in class order."""
        involved = [label for row, column, _ in self.mistakes(most * most) for label in (row, column)]
        commonest = np.argsort(-self.counts().support, kind="stable")[:most].tolist()
        return np.array(sorted(list(dict.fromkeys(involved + commonest))[:most]), np.intp)


def squared_steps(truth: Array, pred: Array, class_count: int) -> Array:
    """How far apart two places among the classes are, squared. NaN where there is no answer."""
    return np.where(pred < class_count, (truth.astype(float) - pred) ** 2, np.nan)


def two_by_two(classes: Counts) -> Confusion:
    cells = np.array([classes.tp[0], classes.fn[0], classes.fn[1], classes.tp[1]])
    return Confusion.tally(np.array([0, 0, 1, 1]), np.array([0, 1, 0, 1]), 2, cells)


def in_class_order(counts: Counts, positive: int) -> Counts:
    """From the counts of the positive class to those of both."""
    return both_sides(counts)[:: 1 if positive else -1]
