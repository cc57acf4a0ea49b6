"""A file on its way to one of the readers, and how its header is told from the titles above it."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property

from hitmiss._core import limits
from hitmiss._core.frozen import Frozen
from hitmiss._core.messages import InputError
from hitmiss._io.files import Content, PathLike, Reading, shown

SAMPLE_ROWS = 30
INDEX_NAME = re.compile(r"|Unnamed: \d+|__index_level_\d+__|\.\.\.\d+")  # what pandas and R call a saved row index


def header_key(name: str) -> str:
    """One spelling for `Y True`, `y-true` and `y_true`."""
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())


def is_beside_index(row: Sequence[str], width: int) -> bool:
    """Whether it is full but for the corner above an unnamed index."""
    return len(row) == width > 1 and not row[0].strip() and all(cell.strip() for cell in row[1:])


class Expected(Frozen):
    """What the caller will look for: it tells the header from a title, and lets Polars parse each column once."""

    names: frozenset[str] = frozenset()  # as header keys
    is_number: Callable[[str], bool] = lambda name: False
    is_label: Callable[[str], bool] = lambda name: False
    labels_may_be_empty: bool = False
    header_is_optional: bool = False

    def names_in(self, row: Sequence[str]) -> int:
        return len(self.names.intersection(map(header_key, row)))

    def header_among(self, rows: Sequence[Sequence[str]]) -> int:
        """The row with the most expected names; else the first that is about as full as the rows usually are."""
        filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
        if not any(filled):
            return 0
        usual = Counter(count for count in reversed(filled) if count).most_common(1)[0][0]
        enough = 1 if self.header_is_optional else max(usual - 1, min(usual, 2))
        full = [place for place, count in enumerate(filled) if count >= enough or is_beside_index(rows[place], usual)]
        named = [self.names_in(row) for row in rows[: SAMPLE_ROWS // 2]]
        # A single expected name may be a word of a title, unless its row is full.
        likely = [
            place
            for place, count in enumerate(named)
            if count > 1 or (count and place in full and not self.header_is_optional)
        ]
        return max(likely, key=named.__getitem__, default=full[0])

    def has_empty_items(self, header: Sequence[str]) -> bool:
        """Whether a row of empty cells is an item with no labels, as opposed to a gap in the table."""
        return self.labels_may_be_empty and all(map(self.is_label, header))


class TableFile(Frozen):
    data: Content
    path: PathLike
    reading: Reading
    expected: Expected

    @property
    def name(self) -> str:
        return shown(self.path)

    @cached_property
    def text(self) -> Content:
        """The content as UTF-8. Only the formats that are text ask for it."""
        if self.data[:1] not in (b"[", b"{"):  # a JSON document is often one line
            require_short_lines(self.data, self.name)
        text = self.reading.utf8(self.data, self.path)
        if not re.search(rb"\S", text):
            raise InputError(f"{self.name} is empty.")
        return text


def require_short_lines(data: Content, name: str) -> None:
    """Leaps to the last line break within the limit, again and again, so that it reads very little."""
    start = 0
    while (reach := start + limits.LINE_BYTES + 1) <= len(data):
        after = data.rfind(b"\n", start, reach) + 1 or data.rfind(b"\r", start, reach) + 1
        if not after:
            row = sum(data[at : min(at + 2**24, start)].count(b"\n") for at in range(0, start, 2**24)) + 1
            raise InputError(
                f"{name}, row {row} is longer than the limit of {limits.LINE_BYTES // 2**20} MB. Is it a table?"
            )
        start = after
