"""A copy of a table with a row for each box, in which only the fixed rows differ."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from hitmiss._core.messages import Note
from hitmiss._io import columns, printed
from hitmiss._io.annotations.box_table import BOXES, CROWD, EXPECTED, IMAGE, LABEL, first_of, label_column
from hitmiss._io.editing.edits import Cell, TableEdits
from hitmiss._io.editing.source_table import SourceTable
from hitmiss._io.recorded import reading_of
from hitmiss._io.tables import Table
from hitmiss._io.tables.table_file import INDEX_NAME
from hitmiss._io.writing import suffix_of
from hitmiss._labels.fixed_copies.box_file import BoxFile, Edit
from hitmiss._labels.fixed_copies.truth import spelled_like

IMAGE_SIZES = ("image_width", "image_height", "width", "height")


class BoxTable(BoxFile):
    @cached_property
    def file(self) -> SourceTable:
        return SourceTable(self.source, reading_of(self.run), EXPECTED)

    @cached_property
    def headings(self) -> list[str]:
        return next(form for form in BOXES if all(name in self.file.table for name in form.split())).split()

    def suits(self, path: Path) -> bool:
        return suffix_of(path) != ".json" or suffix_of(self.source) == ".json"

    def read_back(self, numbers: list[float]) -> list[float]:
        """The columns keep their types, so whole numbers stay whole, and 32 bits stay 32."""
        dtypes = [self.file.table.series(name).dtype for name in self.headings]
        if len(dtypes) == 1:
            dtypes = [getattr(dtypes[0], "inner", dtypes[0])] * len(numbers)
        return list(map(as_stored_in, numbers, dtypes))

    def write(self, edits: Sequence[Edit], path: Path) -> list[Note]:
        table = self.file.table
        image_column, class_column = first_of(table, IMAGE), label_column(table)
        assert image_column and class_column
        images = table.texts(image_column).texts().tolist()
        rows = np.flatnonzero(table.texts(class_column).texts() != "").tolist()  # the others only name an image
        row_of_image = {image: row for row, image in enumerate(images)}
        row_of_label = dict(zip(self.listing.label.texts().tolist(), rows, strict=True))
        has_sizes = any(image.size for image in self.listing.images or ())
        of_image = [x for x in (*IMAGE, *IMAGE_SIZES * has_sizes) if x in table and x not in self.headings]
        of_class = columns_that_follow(table, class_column)

        def copied(names: list[str], row: int) -> dict[str, Cell]:
            return {name: columns.text_of(table.series(name)[row]).strip() or None for name in names}

        def by_place(cells: dict[str, Cell]) -> dict[int, Cell]:
            return {place: cell for name, cell in cells.items() for place in table.matches(name)}

        changes = TableEdits(table)
        for edit in edits:
            row = None if edit.record is None else rows[edit.record]
            if edit.label is None:
                assert row is not None
                changes.removed.add(row)
                continue
            cells = {} if edit.numbers is None else self.box_cells(edit.numbers)
            if edit.label not in row_of_label:
                cells |= dict.fromkeys(of_class) | {class_column: edit.label}
            elif row is None or edit.label != self.listing.label.names[self.listing.label.codes[edit.record]]:
                cells |= copied(of_class, row_of_label[edit.label])
            if row is not None:
                changes.changed[row] = by_place(cells)
                continue
            known = edit.image in row_of_image
            cells |= copied(of_image, row_of_image[edit.image]) if known else {image_column: edit.image}
            flags = copied([name for name in (*CROWD, "difficult") if name in table], rows[0]) if rows else {}
            cells |= {name: spelled_like("0", str(flag)) for name, flag in flags.items()}
            changes.added.append(by_place(cells))
        number_new_rows(changes)

        # An image must keep a row, or it would leave the test set along with its last label.
        with_a_row = {image for row, image in enumerate(images) if row not in changes.removed}
        with_a_row |= {edit.image for edit in edits if edit.record is None}
        for image in set(images) - with_a_row:
            changes.removed.remove(row_of_image[image])
            changes.changed[row_of_image[image]] = by_place(dict.fromkeys([*of_class, *self.headings]))
        self.file.write(changes, path)
        return []

    def box_cells(self, numbers: list[float]) -> dict[str, Cell]:
        table, numbers = self.file.table, self.read_back(numbers)
        texts = list(map(self.number_text, numbers))
        cells: dict[str, Cell]
        if len(self.headings) > 1:
            cells = dict(zip(self.headings, texts, strict=True))
        elif table.holds_lists("bbox"):
            cells = {"bbox": texts}
        else:
            cells = {"bbox": printed.like(texts, str(table.series("bbox").drop_nulls().first()))}
        if "area" in table:
            area = float(self.listed_xywh(numbers)[2:].prod())
            cells["area"] = self.number_text(as_stored_in(area, table.series("area").dtype))
        return cells

    @cached_property
    def decimal_mark(self) -> str:
        """A column may not mix decimal commas and points."""
        texts = [self.file.table.series(name) for name in self.headings] if len(self.headings) > 1 else []
        return "," if any(x.dtype == pl.String and x.str.contains(",").any() for x in texts) else "."

    def number_text(self, number: float) -> str:
        return np.format_float_positional(number, trim="-").replace(".", self.decimal_mark)


def as_stored_in(number: float, dtype: pl.DataType) -> float:
    if dtype.is_integer():
        return float(max(round(number), 0) if dtype.is_unsigned_integer() else round(number))
    return float(pl.Series([number]).cast(dtype)[0]) if dtype.is_numeric() else number


def number_new_rows(edits: TableEdits) -> None:
    """A saved row index goes on counting."""
    for place, name in enumerate(edits.table.header):
        if edits.added and (name == "index" or INDEX_NAME.fullmatch(name)):
            numbers = [int(text) for text in columns.texts(edits.table.frame[:, place], name).names if text.isdecimal()]
            for number, cells in enumerate(edits.added, max(numbers, default=0) + 1) if numbers or not name else ():
                cells[place] = str(number)


def columns_that_follow(table: Table, class_column: str) -> list[str]:
    """The column of classes, and any that gives the same classes in another way, such as by number."""
    classes = table.texts(class_column)
    found = []
    for name in LABEL:
        if name in table:
            other = table.texts(name)
            pairs = set(zip(classes.codes.tolist(), other.codes.tolist(), strict=True))
            if len(pairs) == len(classes.names) == len(other.names):
                found.append(name)
    return found
