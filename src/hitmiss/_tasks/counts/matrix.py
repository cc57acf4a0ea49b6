"""A confusion matrix that the user already has."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from hitmiss._core.confusion import Confusion
from hitmiss._core.counts import Count, Counts
from hitmiss._core.data import Data
from hitmiss._core.immutable import immutable
from hitmiss._core.labels import ClassFilter, Labels, positions
from hitmiss._core.messages import Note, joined_notes
from hitmiss._core.task import Task, Threshold
from hitmiss._tasks.classification.profiles import MULTICLASS


@immutable
class Matrix(Task, Data):
    classes: tuple[str, ...]
    cells: Confusion
    notes: tuple[Note, ...] = ()

    profile = MULTICLASS

    @property
    def data(self) -> "Matrix":  # type: ignore[override]
        return self

    def with_data(self, data: "Matrix") -> "Matrix":
        return data

    @property
    def size(self) -> Count:
        return self.cells.cells.sum()

    @classmethod
    def joined(cls, parts: Sequence["Matrix"]) -> "Matrix":
        classes = tuple(dict.fromkeys(name for part in parts for name in part.classes))
        moved = []
        for part in parts:
            place, cells = positions(part.classes, classes), part.cells
            moved.append(Confusion(len(classes), False, place[cells.rows], place[cells.columns], cells.cells))
        return cls(classes, Confusion.summed(moved), joined_notes([part.notes for part in parts]))

    def filtered(self, wanted: ClassFilter) -> "Matrix":
        """Drops the rows that are not kept. Their classes stay only if other rows predict them."""
        merged, cells = Labels.of(map(wanted.rename, self.classes)), self.cells
        keep = np.array([wanted.keeps(name) for name in merged.names])
        kept = keep[merged.codes[cells.rows]]
        rows, columns = merged.codes[cells.rows[kept]], merged.codes[cells.columns[kept]]
        keep[columns] = True
        classes, place = tuple(compress(merged.names, keep)), np.cumsum(keep) - 1
        confusion = Confusion.tally(place[rows], place[columns], len(classes), cells.cells[kept])
        return Matrix(classes, confusion, (*self.notes, *wanted.unmatched(self.classes)))

    def counts(self, threshold: Threshold) -> Counts:
        return self.cells.counts()

    def confusion(self, threshold: Threshold) -> Confusion:
        return self.cells
