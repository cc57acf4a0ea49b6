"""A copy of a table with a row for each box, in which only the fixed rows differ."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from hitmiss._io.annotations.table import BOXES, EXPECTED, IMAGE, LABEL, first_of, label_column
from hitmiss._io.recorded import reading_of
from hitmiss._io.tables import Table
from hitmiss._review.truths.box_file import BoxFile, Edit
from hitmiss._review.truths.table_copy import TableCopy

PICTURE_SIZES = (("image_width", "image_height"), ("width", "height"))


class BoxTable(BoxFile):
    formats = ("csv",)

    def suits(self, path: Path) -> bool:
        return path.suffix.lower() != ".json" or self.source.suffix.lower() == ".json"

    def write_copy(self, edits: Sequence[Edit], path: Path) -> None:
        copy = TableCopy.read(self.source, reading_of(self.run), EXPECTED)
        table = copy.table
        image_column, class_column = first_of(table, IMAGE), label_column(table)
        assert image_column and class_column
        headings = next(form for form in BOXES if all(name in table for name in form.split())).split()
        images = table.texts(image_column).texts()
        rows = np.flatnonzero(table.texts(class_column).texts() != "")  # the others only name an image
        row_of_image = {image: row for row, image in enumerate(images.tolist())}
        row_of_label = dict(zip(self.listing.label.texts().tolist(), rows.tolist(), strict=True))
        of_image, of_class = self.image_columns(table, headings), columns_that_follow(table, class_column)

        cells: dict[str, dict[int, object]] = defaultdict(dict)
        count = len(table)
        for edit in edits:
            if edit.label is None:
                continue
            if edit.record is None:
                row, count = count, count + 1
                if edit.image in row_of_image:
                    for name in of_image:
                        cells[name][row] = table.series(name)[row_of_image[edit.image]]
                else:
                    cells[image_column][row] = edit.image
            else:
                row = int(rows[edit.record])
            for name in of_class:
                cells[name][row] = table.series(name)[row_of_label[edit.label]] if edit.label in row_of_label else None
            if edit.label not in row_of_label:
                cells[class_column][row] = edit.label
            if edit.numbers is not None:
                for name, value in self.box_cells(table, headings, edit.numbers).items():
                    cells[name][row] = value

        # An image must keep a row, or it would leave the test set along with its last label.
        removed = {int(rows[edit.record]) for edit in edits if edit.label is None}
        with_a_row = {image for row, image in enumerate(images.tolist()) if row not in removed}
        with_a_row |= {edit.image for edit in edits if edit.record is None}
        for image in set(row_of_image) - with_a_row:
            removed.remove(row_of_image[image])
            for name in (*of_class, *headings):
                cells[name][row_of_image[image]] = None

        copy = copy.with_blank_rows(count - len(table))
        for name, values in cells.items():
            copy = copy.with_cells(name, values)
        copy.write(path, np.delete(np.arange(count), sorted(removed)))

    def image_columns(self, table: Table, headings: list[str]) -> list[str]:
        """Those that describe the image, which a new row takes from another row of it."""
        names = list(IMAGE)
        if any(image.size for image in self.listing.images or ()):
            names += [name for pair in PICTURE_SIZES for name in pair if name not in headings]
        return [name for name in names if name in table]

    def box_cells(self, table: Table, headings: list[str], numbers: list[float]) -> dict[str, object]:
        cells: dict[str, object]
        if len(headings) > 1:
            cells = dict(zip(headings, numbers, strict=True))
        else:
            cells = {headings[0]: numbers if table.holds_lists(headings[0]) else str(numbers)}
        if "area" in table:
            cells["area"] = float(self.listed_xywh(numbers)[2:].prod())
        return cells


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
