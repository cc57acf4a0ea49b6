"""A classifier's truth in the user's own table, whose other columns and rows a copy keeps."""

import os
from abc import abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np

from hitmiss._core.messages import InputError, Note
from hitmiss._core.run import Run
from hitmiss._io.label_tables import Sides
from hitmiss._io.recorded import choices_of, reading_of
from hitmiss._review.label_fixes import LabelFix
from hitmiss._review.truths.loaded_labels import LoadedLabels
from hitmiss._review.truths.table_copy import TableCopy
from hitmiss._review.truths.truth import Spellings
from hitmiss._review.verdicts import Verdicts
from hitmiss._tasks.classification.by_class import ByClass, LabelSets
from hitmiss._tasks.classification.predictions import Predictions


class LabelTable(LoadedLabels):
    def __init__(self, run: Run, data: Predictions, copy: TableCopy, sides: Sides):
        super().__init__(run, data)
        self.copy, self.table, self.sides = copy, copy.table, sides
        self.rows = data.items.places(np.arange(data.items.count))  # of the table, by item

    @classmethod
    def open(cls, run: Run) -> Self | None:
        data, source = run.task.data, run.inputs.get("truth_path", "")
        if not (isinstance(data, Predictions) and cls.may_hold(run, data) and os.path.isfile(source)):
            return None
        choices, reading = choices_of(run), reading_of(run)
        try:
            copy = TableCopy.read(Path(source), reading, choices.expected())
            if len(copy.table) != data.items.count + len(data.items.dropped):
                return None
            # Only whether the model's answers are in another table matters here, not what they are.
            answers = copy.table[np.arange(0)] if "pred" in run.inputs else copy.table
            file = cls(run, data, copy, Sides(copy.table, answers, choices, reading))
            return file if file.has_the_ids() and file.has_the_labels() else None
        except InputError:  # it has another form, or has changed since it was evaluated
            return None

    @classmethod
    @abstractmethod
    def may_hold(cls, run: Run, data: Predictions) -> bool: ...

    @property
    @abstractmethod
    def spellings(self) -> Spellings: ...

    @abstractmethod
    def has_the_labels(self) -> bool:
        """Whether the table's labels are those that were evaluated."""

    @abstractmethod
    def edited(self, fixes: Sequence[LabelFix]) -> TableCopy: ...

    def has_the_ids(self) -> bool:
        column, ids = self.sides.choices.id, self.data.items.ids
        if column is None or ids is None:
            return True
        return np.array_equal(self.table.texts(column).among(ids.names)[self.rows], ids.codes)

    def spellings_of(self, meanings: dict[str, str], uses: dict[str, int]) -> Spellings:
        """Under --ignore-case, a label means the class of the run that it spells."""
        wanted = self.run.wanted
        if not self.data.spellings.ignores_case:
            return Spellings(wanted, meanings, uses)
        wanted = wanted.in_any_spelling(key=str.casefold, names=set(meanings.values()))
        own = {name.casefold(): name for name in self.run.task.classes}
        in_one_case = {
            cell: name if name in wanted.renames else own.get(name.casefold(), name) for cell, name in meanings.items()
        }
        return Spellings(wanted, in_one_case, uses)

    def has_the_flags(self, flags: ByClass) -> bool:
        """`flags` are the table's, under the labels that `spellings` knows."""
        assert isinstance(self.data.truth, ByClass)
        listed = flags[self.rows].renamed(self.spellings.class_of, exclusive=False)
        one, other = (LabelSets.of(each.with_classes(self.run.task.classes)) for each in (listed, self.data.truth))
        return np.array_equal(one.cells, other.cells)

    def classes(self) -> set[str]:
        return super().classes() | set(self.spellings.by_class)

    def write(self, judged: Sequence[Verdicts], path: Path) -> list[Note]:
        self.edited(self.fixes(judged)).write(path)
        return self.spellings.notes
