"""Splits the lines of many small text files into a class and the numbers after it."""

from collections.abc import Callable, Sequence
from itertools import chain
from pathlib import Path

import numpy as np

from hitmiss._core.arrays import Array
from hitmiss._core.frozen import Frozen
from hitmiss._core.labels import Labels
from hitmiss._core.messages import InputError, quoted
from hitmiss._core.parallel import tracked
from hitmiss._io.annotations.annotations import LARGEST_FRACTION
from hitmiss._io.files import Reading, lines_of

Words = tuple[list[str], Array, Array, Array]  # by line, the class; all the numbers; how many each has; "difficult"


class LabelLines(Frozen):
    """Line i has `counts[i]` of the `numbers`, from `starts[i]` on."""

    file: Array
    words: Labels  # what stands before the numbers: in most formats, the class
    numbers: Array
    starts: Array
    counts: Array
    difficult: Array
    locate: Callable[[int], str]

    def column(self, place: int | Array) -> Array:
        return self.numbers[np.add(self.starts, place)]

    def four_from(self, place: int | Array) -> Array:
        return self.numbers[np.add(self.starts, place)[:, None] + np.arange(4)]

    def start_with_numbers(self) -> Array:
        return np.array([word.partition(".")[0].isdecimal() for word in self.words.names], bool)[self.words.codes]

    def are_fractions(self) -> Array:
        return np.all(self.four_from(0) <= LARGEST_FRACTION, axis=1)

    def refuse(self, bad: Array, cause: str, remedy: str) -> InputError:
        return InputError(f"{self.locate(int(bad.argmax()))}: {cause}. {remedy}")


def read_lines(paths: Sequence[Path], reading: Reading) -> LabelLines:
    texts: list[str] = []
    rows = []
    for text in tracked(reading.texts(paths), "Reading labels", len(paths)):
        lines = lines_of(text)
        filled = [place for place, line in enumerate(lines) if line.lstrip()[:1] not in ("", "#")]
        texts += map(lines.__getitem__, filled)
        rows.append(np.array(filled, np.int32) + 1)
    file = np.repeat(np.arange(len(paths)), list(map(len, rows)))
    row = np.concatenate([np.empty(0, np.int32), *rows])

    def locate(line: int) -> str:
        return f"{paths[file[line]]}, row {row[line]}"

    words, numbers, counts, difficult = split_alike(texts) or split_each(texts)
    found = LabelLines(file, Labels.of(words), numbers, counts.cumsum() - counts, counts, difficult, locate)
    if (short := counts < 4).any():
        raise found.refuse(short, f"{quoted(texts[short.argmax()])} is not a box", "Write a class, then four numbers.")
    return found


def split_alike(texts: list[str]) -> Words | None:
    """In one call, where every line has one word and as many numbers as the first: many times faster."""
    if not texts or (count := len(texts[0].split()) - 1) < 4:
        return None
    try:
        table = np.loadtxt(texts, [("label", object), ("numbers", float, count)], comments=None, ndmin=1)
    except ValueError:
        return None
    if len(table) != len(texts) or table["label"][0].endswith(","):
        return None
    return table["label"].tolist(), table["numbers"].ravel(), np.full(len(texts), count), np.zeros(len(texts), bool)


def split_each(texts: list[str]) -> Words:
    parts = list(map(split_line, tracked(texts, "Reading boxes", len(texts))))
    return (
        [label for label, _, _ in parts],
        np.fromiter(chain.from_iterable(numbers for _, numbers, _ in parts), float),
        np.array([len(numbers) for _, numbers, _ in parts], np.intp),
        np.array([difficult for _, _, difficult in parts], bool),
    )


def split_line(line: str) -> tuple[str, list[float], bool]:
    """The class may be several words, so the numbers are taken from the end."""
    # A comma parts the cells, unless spaces do and it stands between digits.
    cells = line.replace(", ", " ").split()
    if len(cells) < 5:
        cells = line.replace(",", " ").split() or [line]
    if difficult := cells[-1].lower() == "difficult":
        cells.pop()
    numbers = []
    while len(cells) > 1:
        try:
            numbers.append(float(cells[-1].replace(",", ".")))
        except ValueError:
            break
        cells.pop()
    return " ".join(cells), numbers[::-1], difficult
