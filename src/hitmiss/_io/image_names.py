"""Finds an image by any of the names that people give it."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property

from hitmiss._core.messages import InputError, quoted
from hitmiss._tasks.detection.dataset import stem

MISSING, AMBIGUOUS = -1, -2
EXTENSION = re.compile(r"\.[a-z][a-z0-9]{1,4}$", re.I)
# Label Studio puts eight hex digits before the name of a file that it stores. A date is no such hash.
UPLOAD_HASH = re.compile(r"^((?!(19|20)\d\d[01]\d[0-3]\d)[0-9a-f]{8}(-|__))+")


def posix(name: str) -> str:
    return name.replace("\\", "/").removeprefix("./")


def spellings(name: str) -> list[str]:
    """From the most exact to the loosest: the number 9 names `images/000009.jpg`."""
    path = posix(name)
    base, bare = path.rpartition("/")[2], stem(path)
    return [path, base, bare, *([bare.lstrip("0")] if bare.isdecimal() else [])]


def without_hash(name: str) -> str:
    return UPLOAD_HASH.sub("", posix(name).rpartition("/")[2])


def tails(path: str) -> list[str]:
    """`/a/b/c`, `/b/c` for `a/b/c`: the file with ever fewer of its folders, but at least one."""
    parts = path.split("/")
    return ["/" + "/".join(parts[first:]) for first in range(max(len(parts) - 1, 1))]


def enter(index: dict[str, int], key: str, place: int) -> None:
    index[key] = place if index.setdefault(key, place) == place else AMBIGUOUS


class NameIndex:
    def __init__(self, file_names: Iterable[str]):
        self.file_names = list(file_names)
        self.levels: list[dict[str, int]] = [{}, {}, {}, {}]  # one for each spelling
        for place, name in enumerate(self.file_names):
            for level, key in zip(self.levels, spellings(name) if name else (), strict=False):
                enter(level, key, place)

    def find_all(self, names: Sequence[str], strict: bool = True) -> list[int]:
        """Where some of the names have folders, one that has none is a file at the top."""
        are_paths = any("/" in posix(name) for name in names)
        return [self.find(name, strict, are_paths) for name in names]

    def find(self, name: str, strict: bool = True, is_path: bool = False) -> int:
        """The place of the file, or -1. `name` may have an extension or not, and a dot is no proof of one."""
        place = self._by_spelling(name)
        if place == AMBIGUOUS and (is_path or "/" in posix(name)):
            place = self._by_folders(name)
        if place == MISSING:  # never off both sides: two hashes may be two uploads
            place = self._by_spelling(without_hash(name))
        if place == MISSING:
            place = self._without_hashes._by_spelling(name)
        if place == AMBIGUOUS and strict:
            raise InputError(
                f"Several images answer to the name {quoted(name)}. Give each its own file name, or join them by id."
            )
        return max(place, MISSING)

    def _by_spelling(self, name: str) -> int:
        paths, bases, stems, numbers = self.levels
        path, base, bare, *number = spellings(name)
        tries = [(paths, path), (bases, base), (stems, base)]
        if EXTENSION.search(base):
            tries.append((stems, bare))
        if number and base == bare and (bare == "0" or not bare.startswith("0")):
            tries.append((numbers, number[0]))
        return next((level[key] for level, key in tries if key in level), MISSING)

    def _by_folders(self, name: str) -> int:
        """Tells `day/1.jpg` from `night/1.jpg`."""
        keys = [*tails(posix(name)), *tails(EXTENSION.sub("", posix(name)))]
        return next((self._tails[key] for key in keys if key in self._tails), AMBIGUOUS)

    @cached_property
    def _tails(self) -> dict[str, int]:
        index: dict[str, int] = {}
        for place, name in enumerate(self.file_names):
            for key in tails(EXTENSION.sub("", posix(name))):
                enter(index, key, place)
        return index

    @cached_property
    def _without_hashes(self) -> "NameIndex":
        return NameIndex(map(without_hash, self.file_names))
