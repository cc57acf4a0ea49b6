"""What verdicts change in a classifier's truth, and the cells of the user's own table that hold it."""

import os
import re
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from hitmiss._core.labels import Labels, class_name
from hitmiss._core.messages import InputError, quoted
from hitmiss._core.run import Run
from hitmiss._io import columns, printed
from hitmiss._io.editing.edits import Cell, TableEdits
from hitmiss._io.editing.source_table import SourceTable
from hitmiss._io.label_tables import Choices, Sides
from hitmiss._io.label_tables.joining import headed, is_bare
from hitmiss._io.label_tables.several_labels import listed
from hitmiss._io.recorded import reading_of, renaming_of
from hitmiss._labels.fixed_copies.truth import FileSpellings, spelled_like
from hitmiss._labels.verdicts import Verdicts
from hitmiss._options import Options
from hitmiss._tasks.classification.by_class import ByClass, LabelSets
from hitmiss._tasks.classification.predictions import Predictions


class LabelFix(NamedTuple):
    item: int
    removed: str | None
    added: str | None


def label_fixes(classes: Sequence[str], judged: Sequence[Verdicts]) -> list[LabelFix]:
    """An item loses the class that the model denied it, and gains the predicted one, or the one that is named."""
    names = (*classes, None)
    fixes = []
    for verdicts in judged:
        errors = verdicts.errors
        for error in np.flatnonzero(verdicts.label_wrong).tolist():
            added = verdicts.label[error] or names[errors.pred[error]]
            fixes.append(LabelFix(int(errors.item[error]), names[errors.truth[error]], added))
    return fixes


def with_one_label_fixed(truth: Labels, fixes: Sequence[LabelFix]) -> Labels:
    added = {fix.item: fix.added for fix in fixes if fix.added is not None}
    both = Labels.joined([truth, Labels.of(added.values())])
    rows = np.arange(len(truth))
    rows[list(added)] = len(truth) + np.arange(len(added))
    return both[rows]


def with_flags_fixed(flags: ByClass, fixes: Sequence[LabelFix]) -> ByClass:
    """A class that one verdict removes and another names as right is kept."""
    named = [name for fix in fixes for name in (fix.removed, fix.added) if name is not None]
    names = tuple(dict.fromkeys([*flags.named, *named]))
    columns = {name: column for column, name in enumerate(names)}
    removed = [fix.item * len(names) + columns[fix.removed] for fix in fixes if fix.removed is not None]
    added = [fix.item * len(names) + columns[fix.added] for fix in fixes if fix.added is not None]
    cells = LabelSets.of(flags.with_classes(names)).cells
    cells = np.r_[cells[~np.isin(cells, removed)], np.array(added, np.int64)]
    return LabelSets(len(flags), names, *np.divmod(cells, len(names))).smallest_form()


class RowFix(NamedTuple):
    """The classes that one row loses and gains."""

    removed: set[str]
    added: list[str]


class LabelTable(ABC):
    has_flags = False

    def __init__(self, run: Run, data: Predictions, source: SourceTable, sides: Sides):
        self.run, self.data, self.source, self.table, self.sides = run, data, source, source.table, sides
        self.rows = data.items.places(np.arange(data.items.count))  # of the table, by item
        self.labels, meanings = self.read()
        self.spellings = FileSpellings(run, meanings, dict(zip(self.labels.named, self.labels.totals(), strict=True)))

    @abstractmethod
    def read(self) -> tuple[ByClass, Mapping[str, str]]:
        """The labels of each row as they are written, and the class that each one names."""

    @abstractmethod
    def cells_for(self, row: int, fix: RowFix) -> dict[int, Cell]:
        """The new cells, by the place of their column."""

    def holds_the_truth(self) -> bool:
        column, ids, truth = self.sides.choices.id, self.data.items.ids, self.data.truth
        if column and ids and not np.array_equal(self.table.texts(column).among(ids.names)[self.rows], ids.codes):
            return False
        loaded = as_sets(truth) if isinstance(truth, Labels) else LabelSets.of(truth)
        found = LabelSets.of(self.labels[self.rows]).renamed(self.spellings.class_of, exclusive=False)
        return np.array_equal(found.with_classes(loaded.names).cells, loaded.cells)

    def write(self, fixes: Sequence[LabelFix], path: Path) -> None:
        by_row = defaultdict(list)
        for fix in fixes:
            by_row[int(self.rows[fix.item])].append(fix)
        edits = TableEdits(self.table)
        for row, own in by_row.items():
            added = list(dict.fromkeys(fix.added for fix in own if fix.added is not None))
            removed = {fix.removed for fix in own if fix.removed is not None}.difference(added)
            if cells := self.cells_for(row, RowFix(removed, added)):
                edits.changed[row] = cells
        self.source.write(edits, path)

    def fixed_flags(self, flags: list[str], fix: RowFix) -> list[str]:
        """`flags` are one row's, in the order of the labels."""
        values = {label: "0" for name in fix.removed for label in self.spellings.by_class.get(name, ())}
        for name in fix.added:
            if (label := self.spellings.of(name)) is None:
                raise InputError(f"{self.table.name} has no column of flags for {quoted(name)}. Add one.")
            values[label] = "1"
        by_label = zip(self.labels.named, flags, strict=True)
        return [spelled_like(values[label], flag) if label in values else flag for label, flag in by_label]

    def names_by_position(self, width: int) -> tuple[str, ...]:
        """The classes of flags that have no heading."""
        truth = self.data.truth
        names = truth.named if isinstance(truth, ByClass) else self.data.rules.classes or ()
        return names if len(names) == width else tuple(map(str, range(width)))


class LabelColumn(LabelTable):
    """One class an item, in one column."""

    def read(self) -> tuple[ByClass, Mapping[str, str]]:
        if not isinstance(self.data.truth, Labels):
            raise InputError("An item may have several labels.")
        self.column = self.sides.truth_column()
        cells, as_read = columns.texts(self.table.series(self.column), self.column), self.table.texts(self.column)
        codes, rows = np.unique(cells.codes, return_index=True)
        meanings = {cells.names[code]: as_read.names[as_read.codes[row]] for code, row in zip(codes, rows, strict=True)}
        return as_sets(cells), {cell: class_name(printed.scalar(text)) for cell, text in meanings.items()}

    def cells_for(self, row: int, fix: RowFix) -> dict[int, Cell]:
        label = self.spellings.written(fix.added[-1], columns.text_of(self.table.series(self.column)[row]).strip())
        return dict.fromkeys(self.table.matches(self.column), label)


class ListColumn(LabelTable):
    """One column, whose cells each list an item's classes, or a flag for every class."""

    def read(self) -> tuple[ByClass, Mapping[str, str]]:
        self.column, self.separator = self.sides.truth_column(), self.sides.choices.label_separator or ""
        self.series, self.are_lists = self.table.series(self.column), self.table.holds_lists(self.column)
        texts = [] if self.are_lists else list(filter(None, columns.texts(self.series, self.column).names))
        self.are_printed = bool(texts) and all(map(printed.is_collection, texts))
        self.example = max(texts, key=lambda text: len(self.values_in(text)), default="")
        labels = listed(self.table, self.column, self.separator)
        if labels.names is None:
            self.has_flags, labels = True, ByClass(labels.values, self.names_by_position(len(labels.named)))
        return labels, {name: name for name in labels.named}

    def values_in(self, cell: Any) -> list[str]:
        if self.are_lists:
            values = list(map(columns.text_of, () if cell is None else cell))
        elif self.are_printed:
            values = printed.elements(columns.text_of(cell))
        else:
            values = columns.text_of(cell).split(self.separator or None)
        return [value.strip() for value in values if value.strip()]

    def cells_for(self, row: int, fix: RowFix) -> dict[int, Cell]:
        old = self.values_in(self.series[row])
        if self.has_flags:
            new = self.fixed_flags(old, fix)
        else:
            classes = [self.spellings.class_of(class_name(label)) for label in old]
            new = [label for label, name in zip(old, classes, strict=True) if name not in fix.removed]
            new += [self.spellings.written(name, old[0] if old else "") for name in fix.added if name not in classes]
        return dict.fromkeys(self.table.matches(self.column), self.cell_for(new)) if new != old else {}

    def cell_for(self, values: list[str]) -> Cell:
        if self.are_lists:
            return values
        if self.are_printed:
            return printed.like(values, self.example)
        spaced = re.search(rf"\s*{re.escape(self.separator)}\s*", self.example)
        return (spaced[0] if spaced else self.separator).join(values)


class FlagColumns(LabelTable):
    """A column of flags for each class."""

    has_flags = True

    def read(self) -> tuple[ByClass, Mapping[str, str]]:
        prefix, class_of, classes = self.sides.choices.truth_prefix, renaming_of(self.run), self.run.task.classes
        if is_bare(self.table, self.sides.choices):
            meanings = dict(zip(self.table.names, self.names_by_position(len(self.table.names)), strict=True))
        else:  # with no prefix, only the columns of the evaluated classes are known to be flags
            found = self.sides.prefixed(self.table, prefix or "")
            meanings = {column: name for name, column in found.items() if prefix or class_of(name) in classes}
        if not meanings:
            raise InputError("No column holds flags.")
        return ByClass(np.stack(list(map(self.table.flags, meanings)), axis=1), tuple(meanings)), meanings

    def cells_for(self, row: int, fix: RowFix) -> dict[int, Cell]:
        old = [columns.text_of(self.table.series(column)[row]).strip() for column in self.labels.named]
        flags = zip(self.labels.named, old, self.fixed_flags(old, fix), strict=True)
        return {place: new for column, was, new in flags if new != was for place in self.table.matches(column)}


def as_sets(labels: Labels) -> LabelSets:
    return LabelSets(len(labels), labels.names, np.arange(len(labels)), labels.codes)


def open_label_table(run: Run, data: Predictions) -> LabelTable | None:
    """None unless the truth is a table's file that still holds the labels that were evaluated."""
    path, choices, reading = run.provenance.file(Options.truth), Choices.of(run.provenance.options), reading_of(run)
    try:
        if not os.path.isfile(path):
            return None
        source = SourceTable(Path(path), reading, choices.expected())
    except InputError:
        return None
    table, rows = source.table, data.items.count + len(data.items.dropped)
    if len(table) == rows - 1 and len(table.header) == 1 and table.first_line > 1:  # its first line was an item
        places = np.r_[0, TableEdits(table).places + 1]
        source.table = table = replace(headed(table, "truth"), kept=places)
    if len(table) != rows:
        return None
    # Only whether the model's answers are in another table matters here, not what they are.
    answers = table[np.arange(0)] if Options.pred in run.provenance.options else table
    for form in (LabelColumn, ListColumn, FlagColumns):
        with suppress(InputError):  # it has another form
            if (file := form(run, data, source, Sides(table, answers, choices, reading))).holds_the_truth():
                return file
    return None
