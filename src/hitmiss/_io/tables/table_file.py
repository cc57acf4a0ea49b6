"""A file on its way to one of the readers."""

import re
from functools import cached_property

from hitmiss._core import limits
from hitmiss._core.immutable import immutable
from hitmiss._core.messages import InputError
from hitmiss._io.files import Content, PathLike, Reading, shown
from hitmiss._io.tables.headers import Expected


@immutable
class TableFile:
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
