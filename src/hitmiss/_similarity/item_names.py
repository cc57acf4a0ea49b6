"""What file names and ids tell of where an item came from."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hitmiss._core.arrays import Array
from hitmiss._io.image_files import SUFFIXES

SUFFIX = "|".join(suffix[1:] for suffix in SUFFIXES)
# Roboflow exports `a.jpg` as `a_jpg.rf.HASH.jpg`, and does so again to a file that it has exported before.
EXPORTED = re.compile(rf"(_({SUFFIX}))?[._]rf[._][0-9a-f]{{32}}.*|\.({SUFFIX})$", re.I)
INNER_SUFFIXES = re.compile(rf"(_({SUFFIX}))+$", re.I)
AUGMENTED = re.compile(r"([ _-](aug(mented)?|flip(ped)?|copy)[ _-]?\d*)+$", re.I)
COUNTER = re.compile(r"(.*?)(\d{1,18})(\D*)", re.ASCII | re.S)
VIDEO = re.compile(r"[._-](mp4|avi|mov|mkv|webm)(?![a-z0-9])", re.I)
DATE_OR_HASH = re.compile(r"[1-9]\d{7}|\d{4}-\d\d-\d\d|(?=\d*[a-f])[0-9a-f]{16}", re.I | re.ASCII)
LONG_TITLE = 25  # letters


class Name(NamedTuple):
    """An original name. `frame_0012` is number 12 of the series `frame_#`; a name with no number is its own series."""

    text: str
    series: str
    number: int | None

    @classmethod
    def of(cls, file_name: str) -> "Name":
        base = file_name.replace("\\", "/").rpartition("/")[2]
        text = AUGMENTED.sub("", EXPORTED.sub("", base))
        original = INNER_SUFFIXES.sub("", text)  # they stay in the series: 12_png and 12 are of two collections
        counter = COUNTER.fullmatch(text)
        if counter is None:
            return cls(original, original, None)
        return cls(original, f"{counter[1]}#{counter[3]}", int(counter[2]))

    @property
    def is_frame(self) -> bool:
        """Whether it numbers the frames of a video file that it names."""
        return self.number is not None and VIDEO.search(self.series) is not None

    @property
    def is_distinctive(self) -> bool:
        """Whether two unrelated files are unlikely to bear it, as they might `image_12`."""
        return self.is_frame or bool(DATE_OR_HASH.search(self.text)) or sum(map(str.isalpha, self.text)) >= LONG_TITLE


def namesakes(names: Sequence[Name], among: Sequence[Name]) -> Array:
    """For each name, the place of the same one in `among`, or -1."""
    places = {name.text: place for place, name in enumerate(among) if name.text}
    return np.array([places.get(name.text, -1) for name in names], np.intp)


def next_frames(names: Sequence[Name], among: Sequence[Name]) -> Array:
    """For each frame of a video, the place in `among` of the frame just before or after it, or -1."""
    places = {(name.series, name.number): place for place, name in enumerate(among) if name.is_frame}
    found = np.full(len(names), -1)
    for row, (_, series, number) in enumerate(names):
        if number is not None:
            found[row] = places.get((series, number - 1), places.get((series, number + 1), -1))
    return found


def numbered_alike(names: Sequence[Name], others: Sequence[Name]) -> Array:
    """For each name: whether both sides count its series up from the same start, as two separate exports would.

    A random split of one series leaves the smaller side with wide gaps instead.
    """

    def starts(side: Sequence[Name]) -> dict[str, int]:
        numbers = defaultdict(set)
        for name in side:
            if name.number is not None:
                numbers[name.series].add(name.number)
        return {series: min(own) for series, own in numbers.items() if counts_up(own)}

    ours, theirs = starts(names), starts(others)
    alike = {series for series in ours.keys() & theirs.keys() if abs(ours[series] - theirs[series]) <= 2}
    return np.array([name.series in alike for name in names], bool)


def counts_up(numbers: set[int]) -> bool:
    """Whether most of the numbers in their range are there. One number alone is a count only if it is 0 or 1."""
    if len(numbers) == 1:
        return min(numbers) <= 1
    return 2 * len(numbers) > max(numbers) - min(numbers) + 1
