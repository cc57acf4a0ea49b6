"""Finds and reads files, as bytes or as UTF-8."""

import codecs
import gzip
import io
import mmap
import os
import re
import sys
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from hitmiss._core import limits
from hitmiss._core.messages import InputError, Note
from hitmiss._options import Options

if TYPE_CHECKING:
    from typing_extensions import TypeIs

PathLike: TypeAlias = str | os.PathLike[str]
Content: TypeAlias = bytes | mmap.mmap  # a large file is mapped, not copied

STANDARD_INPUT = "-"
LARGE = 2**20
UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
LIKELY_ENCODINGS = (*UNICODE, "cp1252", "cp1251", "cp932", "gb18030")
BYTE_ORDER_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


def shown(path: PathLike) -> str:
    return "standard input" if path == STANDARD_INPUT else os.fspath(path)


def is_glob(source: object) -> bool:
    if not isinstance(source, str | os.PathLike):
        return False
    return any(mark in os.fspath(source) for mark in "*?[") and not os.path.exists(source)


def files_under(folder: PathLike) -> list[str]:
    """The sorted paths, relative to the folder, of the files in it and in its subfolders. Hidden ones are left out."""
    found, visited, waiting = [], set(), [""]
    for prefix in waiting:
        subfolder = os.path.join(folder, prefix)
        if (real := os.path.realpath(subfolder)) in visited:  # links may lead in a circle
            continue
        visited.add(real)
        try:
            with os.scandir(subfolder) as listing:
                entries = sorted((entry.name, entry.is_dir()) for entry in listing if not entry.name.startswith("."))
        except OSError as error:
            raise InputError(f"Cannot read {subfolder}: {error.strerror}. Check the path.") from None
        found += [prefix + name for name, is_folder in entries if not is_folder]
        waiting += [f"{prefix}{name}/" for name, is_folder in entries if is_folder]
    return sorted(found)


def unpacks_too_far(path: PathLike) -> InputError:
    limit = limits.UNPACKED_BYTES // 2**20
    return InputError(f"{shown(path)} unpacks to more than the limit of {limit} MB. Split it, or unpack it first.")


def read_bytes(path: PathLike, limit: int | None = None) -> Content:
    """The content, unpacked if it is gzip."""
    data: Content
    try:
        if path == STANDARD_INPUT:
            data = sys.stdin.buffer.read()
        else:
            with open(path, "rb") as file:
                large = os.fstat(file.fileno()).st_size > LARGE
                data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if large else file.read()
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {shown(path)}: {getattr(error, 'strerror', error)}. Check the path.") from None
    if data[:2] == b"\x1f\x8b":
        data = unpack(data[:], path, limit)
    if limit is not None and len(data) > limit:
        raise InputError(f"{shown(path)} is larger than the limit of {limit // 2**20} MB for a file of its kind.")
    return data


def unpack(packed: bytes, path: PathLike, limit: int | None) -> bytes:
    """Stops just past the limit, so that a small file cannot fill the memory."""
    unpacked = io.BytesIO()
    try:
        with gzip.open(io.BytesIO(packed)) as file:
            while unpacked.write(file.read(LARGE)) and (limit is None or unpacked.tell() <= limit):
                if unpacked.tell() > limits.UNPACKED_BYTES:
                    raise unpacks_too_far(path)
        return unpacked.getvalue()
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{shown(path)} is a damaged gzip file ({error}). Copy or pack it again.") from None


def quickest_source(path: PathLike, data: Content) -> str | bytes:
    """Polars maps a file by itself, so it gets the path where the content is still the file's own."""
    return os.path.abspath(path) if isinstance(data, mmap.mmap) else data


def is_path(source: object) -> "TypeIs[PathLike]":
    return isinstance(source, str | os.PathLike)


def is_json(data: Content) -> bool:
    """An object, or a list that is empty or holds objects."""
    return bool(re.match(rb"\s*(\{|\[\s*[{\]])", data))


def is_ascii(data: Content) -> bool:
    """And free of NUL, of which UTF-16 is full."""
    if isinstance(data, bytes):
        return data.isascii() and b"\0" not in data
    return bool(np.frombuffer(data, np.int8).min(initial=1) > 0)  # signed, only those bytes are positive


def guessed_encoding(data: bytes) -> str:
    import chardet

    return chardet.detect(data, max_bytes=len(data), include_encodings=LIKELY_ENCODINGS)["encoding"] or "utf-8"


def encoding_sample(paths: Sequence[PathLike]) -> bytes:
    """The lines that are not ASCII, from the files that do not state their encoding."""
    contents = (read_bytes(path, limits.LABEL_FILE_BYTES)[:] for path in paths)
    unmarked = (data for data in contents if not data.startswith(BYTE_ORDER_MARKS))
    return b"".join(line for data in unmarked for line in data.splitlines(keepends=True) if not is_ascii(line))


@dataclass
class Reading:
    """The user's word on the encoding, and the notes that reading gives rise to."""

    encoding: str | None = None
    notes: list[Note] = field(default_factory=list)

    def note(self, code: str, message: str) -> None:
        if Note(code, message) not in self.notes:
            self.notes.append(Note(code, message))

    def utf8(self, data: Content, path: PathLike) -> Content:
        if self.encoding is None and is_ascii(data):  # nothing to convert, and chardet would double a large file's time
            return data
        data = data[:]
        return self._recoded(data, self.encoding or guessed_encoding(data), path)

    def text(self, path: PathLike, limit: int = limits.LABEL_FILE_BYTES) -> str:
        return self.utf8(read_bytes(path, limit), path)[:].decode()

    def texts(self, paths: Sequence[PathLike]) -> Iterator[str]:
        """The files of one folder share one guess: a guess for each could spell one class in two ways."""
        shared = self.encoding
        for place, path in enumerate(paths):
            data = read_bytes(path, limits.LABEL_FILE_BYTES)[:]
            if is_ascii(data) or data.startswith(BYTE_ORDER_MARKS):
                yield self.utf8(data, path)[:].decode()
            else:
                shared = shared or guessed_encoding(encoding_sample(paths[place:]))
                yield self._recoded(data, shared, path).decode()

    def _recoded(self, data: bytes, encoding: str, path: PathLike) -> bytes:
        try:
            text = data.decode(encoding).removeprefix("\ufeff").encode()
        except LookupError:
            raise InputError(f"There is no encoding {encoding!r}. Try utf-8, utf-16 or cp1252.") from None
        except UnicodeError:
            raise InputError(
                f"{shown(path)} is not text in {encoding}. Name its encoding with {Options.encoding}."
            ) from None
        if self.encoding is None and not codecs.lookup(encoding).name.startswith(("utf", "ascii")):
            message = f"Text that is not Unicode was read as {encoding}. If labels look wrong, use {Options.encoding}."
            self.note("guessed_encoding", message)
        return text


def lines_of(text: str) -> list[str]:
    return text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
