"""A text file, edited by replacing stretches of it. All other bytes are copied."""

import codecs
import re
from collections.abc import Iterable
from typing import NamedTuple

from hitmiss._core.messages import InputError, quoted
from hitmiss._io.files import Content, guessed_encoding, is_ascii

LINE_END = re.compile(r"\r\n|\r|\n")
# UTF-32's little-endian mark starts with UTF-16's, so it comes first.
MARKED_ENCODINGS = ("utf-8", "utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be")
BYTE_ORDER_MARK = "\ufeff"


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
