"""Edits as data: stretches of a text to replace, and changes to a table in terms that hold for every format."""

import codecs
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

import numpy as np

from hitmiss._core.arrays import Array
from hitmiss._core.messages import InputError, quoted
from hitmiss._io.files import Content, guessed_encoding, is_ascii
from hitmiss._io.tables import Table

LINE_END = re.compile(r"\r\n|\r|\n")
# UTF-32's little-endian mark starts with UTF-16's, so it comes first.
MARKED_ENCODINGS = ("utf-8", "utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be")
BYTE_ORDER_MARK = "\ufeff"
Cell: TypeAlias = str | list[str] | None  # as text: each format gives it the type of its column


class Splice(NamedTuple):
    """Puts `text` in place of the characters from `start` up to `end`."""

    start: int
    end: int
    text: str = ""


class SourceText:
    def __init__(self, content: Content, encoding: str | None):
        data = content[:]
        encoding = codecs.lookup(encoding or ("utf-8" if is_ascii(data) else guessed_encoding(data))).name
        marked = [name for name in MARKED_ENCODINGS if data.startswith(BYTE_ORDER_MARK.encode(name))]
        self.mark = BYTE_ORDER_MARK.encode(marked[0]) if marked else b""
        # These three codecs would put a mark before each piece that they encode.
        unmarked = {"utf-8-sig": "utf-8", "utf-16": "utf-16-le", "utf-32": "utf-32-le"}
        self.encoding = marked[0] if marked else unmarked.get(encoding, encoding)
        self.data = data[len(self.mark) :]
        self.text = self.data.decode(self.encoding)
        self.newline = found[0] if (found := LINE_END.search(self.text)) else "\n"

    def appended(self, lines: list[str]) -> Splice:
        """New last lines. The file ends with a line break if it did before."""
        end = len(self.text)
        if not self.text or self.text.endswith(("\r", "\n")):
            return Splice(end, end, "".join(line + self.newline for line in lines))
        return Splice(end, end, "".join(self.newline + line for line in lines))

    def spliced(self, splices: Iterable[Splice]) -> bytes:
        """The rest is not encoded anew, since some encodings have two codes for one character."""
        pieces, character, byte = [self.mark], 0, 0
        for start, end, text in sorted(splices, key=lambda splice: splice[:2]):
            kept = len(self.encoded(self.text[character:start]))
            pieces += [self.data[byte : byte + kept], self.encoded(text)]
            character, byte = end, byte + kept + len(self.encoded(self.text[start:end]))
        return b"".join([*pieces, self.data[byte:]])

    def encoded(self, text: str) -> bytes:
        try:
            return text.encode(self.encoding)
        except UnicodeError:
            raise InputError(
                f"{quoted(text)} cannot be written in {self.encoding}, the truth's encoding. Save the truth as UTF-8."
            ) from None


@dataclass
class TableEdits:
    """Rows and columns go by their places in `table`, which is the file as it was read."""

    table: Table
    changed: dict[int, dict[int, Cell]] = field(default_factory=lambda: defaultdict(dict))  # by row, by column
    removed: set[int] = field(default_factory=set)
    added: list[dict[int, Cell]] = field(default_factory=list)  # the other cells of a new row are empty

    @property
    def places(self) -> Array:
        """For each row: its place among the file's records, which include the empty ones."""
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
