"""Drives the compiled COCO scanner over a file, in pieces and in threads."""

import mmap
import re
from typing import NamedTuple

import numpy as np

from hitmiss._core.arrays import Array
from hitmiss._core.labels import Labels
from hitmiss._core.work import in_parallel
from hitmiss._io.boxes import _scanning
from hitmiss._io.files import Content

PIECE = 2**21
SHORTEST_RECORD = len(b'{"image_id":0,"category_id":0,"bbox":[0,0,0,0]}')
BETWEEN_RECORDS = re.compile(rb"\}\s{0,64},\s{0,64}(?=\{)")


class Columns(NamedTuple):
    image: Labels
    label: Labels
    boxes: Array
    score: Array | None
    area: Array | None
    crowd: Array | None


class Piece(NamedTuple):
    columns: list[Array]
    stop: int  # the next record or the closing bracket; -1 where the scanner gave up
    optional: tuple[bool, bool, bool]


def scan(data: Content) -> tuple[Columns | None, Content]:
    """The box records, and the document without them; or None and all of it, for the general reader."""
    first = _scanning.find_records(data)
    if first < 0:
        return None, data
    # Guess where records start. A guess is right if the piece before it ends exactly there.
    guesses = (
        BETWEEN_RECORDS.search(data, place, place + PIECE // 2) for place in range(first + PIECE, len(data), PIECE)
    )
    starts = [first, *(guess.end() for guess in guesses if guess)]
    release(data, 0, len(data))
    spans = list(zip(starts, [*starts[1:], len(data)], strict=True))
    pieces, place = [], first
    for (start, pause), piece in zip(spans, in_parallel(lambda span: read_piece(data, *span), spans), strict=True):
        if place < pause and data[place : place + 1] == b"{":
            pieces.append(piece if start == place else read_piece(data, place, pause))
            if (place := pieces[-1].stop) < 0:
                return None, data
    rest = data[:first] + data[place:]
    if not pieces or data[place : place + 1] != b"]" or rest.count(b'"annotations"') > 1:
        return None, data
    present = [True] * 3 + np.any([piece.optional for piece in pieces], axis=0).tolist()
    columns = in_parallel(
        lambda c: np.concatenate([x.columns[c] for x in pieces]) if present[c] else None, range(6), rows=len(data)
    )
    image, label, boxes, score, area, crowd = columns
    assert image is not None and label is not None and boxes is not None
    crowd = crowd.view(bool) if crowd is not None and crowd.any() else None
    return Columns(Labels.of_integers(image), Labels.of_integers(label), boxes, score, area, crowd), rest


def read_piece(data: Content, start: int, pause: int) -> Piece:
    room = (pause - start) // SHORTEST_RECORD + 1  # pages that are never written cost nothing
    columns = [
        np.empty(room, np.int64),
        np.empty(room, np.int64),
        np.empty((room, 4)),
        np.empty(room),
        np.empty(room),
        np.empty(room, np.uint8),
    ]
    count, stop, optional = _scanning.read_records(data, start, pause, *columns)
    release(data, start, pause)
    return Piece([column[:count] for column in columns], stop, optional)


def release(data: Content, start: int, stop: int) -> None:
    """Let go of the pages of a mapped file, so that memory holds the boxes and not their text."""
    if isinstance(data, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):
        start -= start % mmap.PAGESIZE
        data.madvise(mmap.MADV_DONTNEED, start, stop - start)
