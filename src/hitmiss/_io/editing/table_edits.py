"""What changes in a table, in terms that hold for every format."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np

from hitmiss._core.arrays import Array
from hitmiss._io.tables import Table

Cell: TypeAlias = str | list[str] | None  # as text: each format gives it the type of its column


@dataclass
class TableEdits:
    """Rows and columns go by their places in `table`, which is the file as it was read."""

    table: Table
    changed: dict[int, dict[int, Cell]] = field(default_factory=lambda: defaultdict(dict))  # by row, by column
    removed: set[int] = field(default_factory=set)
    added: list[dict[int, Cell]] = field(default_factory=list)  # the other cells of a new row are empty

    @property
    def places(self) -> Array:
        """By row: its place among the file's records, which include the empty ones."""
        return np.arange(len(self.table)) if self.table.kept is None else self.table.kept

    def by_column(self, records: int) -> dict[int, dict[int, Cell]]:
        """The new cells, by the place of their record. New rows follow the file's `records`."""
        places = self.places
        rows = [(int(places[row]), cells) for row, cells in self.changed.items()]
        columns: dict[int, dict[int, Cell]] = defaultdict(dict)
        for place, cells in (*rows, *enumerate(self.added, records)):
            for column, cell in cells.items():
                columns[column][place] = cell
        return columns

    def surviving(self, records: int) -> Array:
        """The places of the records that stay, and of the new ones."""
        return np.delete(np.arange(records + len(self.added)), self.places[sorted(self.removed)])
