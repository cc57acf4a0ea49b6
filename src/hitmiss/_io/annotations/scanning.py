"""Drives the compiled COCO scanner over a file, in pieces and in threads."""

import mmap
import re
from collections.abc import Callable
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from hitmiss._core.arrays import Array
from hitmiss._core.labels import Labels
from hitmiss._core.parallel import in_turn
from hitmiss._io.annotations import _scanning
from hitmiss._io.annotations.source import HEAD_BYTES
from hitmiss._io.files import Content

if TYPE_CHECKING:
    from hitmiss._tasks.detection.geometry.masks import MaskStore

HEADROOM = 1.25  # pages that are never written cost nothing
PIECE = 2**20
HUGE_PAGE = 2**21  # Linux may map this much of a file when one byte is read
SHORTEST_RECORD = len(b'{"image_id":0,"category_id":0,"poly":[0]}')
BETWEEN_RECORDS = re.compile(rb"\}\s{0,64},\s{0,64}(?=\{)")
# Both in the order in which the scanner takes them. An optional column has a blank, for records that lack it.
COLUMNS = {
    "image": np.dtype(np.int64),
    "label": np.dtype(np.int64),
    "boxes": np.dtype((float, 4)),
    "score": np.dtype(float),
    "area": np.dtype(float),
    "crowd": np.dtype(np.uint8),
    "ignore": np.dtype(np.uint8),
    "point_counts": np.dtype(float),
}
BLANKS = {"boxes": np.nan, "score": np.nan, "area": np.nan, "crowd": 0, "ignore": 0, "point_counts": np.nan}


class Growing:
    def __init__(self, like: Array, parts: float):
        """With room for about so many parts like this one."""
        self.room = np.empty((int(len(like) * parts * HEADROOM), *like.shape[1:]), like.dtype)
        self.length = 0

    @property
    def array(self) -> Array:
        return self.room[: self.length]

    def extend(self, part: Array) -> None:
        self._next(len(part))[:] = part

    def pad(self, length: int, blank: float) -> None:
        if length > self.length:
            self._next(length - self.length)[:] = blank

    def _next(self, count: int) -> Array:
        start, end = self.length, self.length + count
        if end > len(self.room):
            larger = np.empty((2 * end, *self.room.shape[1:]), self.room.dtype)
            larger[:start] = self.array
            self.room = larger
        self.length = end
        return self.room[start:end]


class RecordColumns(NamedTuple):
    image: Labels
    label: Labels
    boxes: Array  # NaN for a record that has only a shape
    score: Array | None
    area: Array | None
    crowd: Array | None
    ignore: Array | None = None
    file_names: Labels | None = None  # Ultralytics adds them to its results
    masks: "MaskStore | None" = None
    keypoints: Array | None = None  # by record, a flat list
    point_counts: Array | None = None
    corners: Array | None = None
    mask_area: Array | None = None


class Scanned(NamedTuple):
    columns: RecordColumns
    rest: Content  # the document without its records
    file_names: list[tuple[bytes, int]]  # as JSON, with how many records in a row have each; empty for none
    head: bytes  # the text of the first records


class Piece(NamedTuple):
    arrays: dict[str, Array]  # the columns that any of its records has, and the parts of their shapes
    file_names: list[tuple[bytes, int]]
    stop: int  # the next record or the closing bracket; -1 where the scanner gave up
    next_byte: bytes  # the one at `stop`, kept because looking again would bring back a page that was let go


def scan(data: Content, shape: str = "box") -> Scanned | None:
    """None leaves the file to the general reader."""
    if (first := _scanning.find_records(data)) < 0:
        return None
    for field, with_shapes in SHAPE_FIELDS[shape].items():
        records = Records(data, first, field)
        if records.read():
            rest, arrays = data[:first] + data[records.stop :], records.arrays()
            columns = with_shapes(columns_of(arrays), arrays)
            if not columns or rest.count(b'"annotations"') > 1:  # of a repeated key, the last stands
                return None
            return Scanned(columns, rest, records.file_names, data[first : min(first + HEAD_BYTES, records.stop)])
    return None


class Records:
    """A file's list of records. Each piece is let go as soon as it is copied, so that memory never holds them twice."""

    def __init__(self, data: Content, first: int, field: str):
        self.data, self.first, self.field = data, first, field
        self.stop, self.rows = first, 0  # as far as they are read
        self.next_byte = data[first : first + 1]
        self.columns: dict[str, Growing] = {}
        self.file_names: list[tuple[bytes, int]] = []

    def read(self) -> bool:
        """Guesses where records start, and reads from several guesses at once. False if the scanner gives up."""
        data = self.data
        release(data, 0, self.first)
        guesses = (guess_start(data, mark) for mark in range(self.first + PIECE, len(data), PIECE))
        starts = [self.first, *filter(None, guesses)]
        in_turn(self._guess, list(pairwise([*starts, len(data)])), self._add)
        return self.rows > 0 and self.next_byte == b"]"

    def arrays(self) -> dict[str, Array]:
        for name in self.columns.keys() & BLANKS:
            self.columns[name].pad(self.rows, BLANKS[name])
        return {name: self.columns.pop(name).array for name in list(self.columns)}

    def _guess(self, span: tuple[int, int]) -> Piece | None:
        return read_piece(self.data, *span, self.field) if self.next_byte == b"{" else None

    def _add(self, span: tuple[int, int], guessed: Piece | None) -> None:
        start, pause = span
        if not (guessed and self.next_byte == b"{" and self.stop < pause):
            return
        # A guess was right if the piece before it ended exactly there.
        piece = guessed if start == self.stop else read_piece(self.data, self.stop, pause, self.field)
        if piece.stop >= 0:
            for name, part in piece.arrays.items():
                if name not in self.columns:
                    self.columns[name] = Growing(part, parts=(len(self.data) - self.first) / (piece.stop - self.first))
                if name in BLANKS:
                    self.columns[name].pad(self.rows, BLANKS[name])
                self.columns[name].extend(part)
            self.file_names += piece.file_names
            self.rows += len(piece.arrays["image"])
        self.stop, self.next_byte = piece.stop, piece.next_byte


def guess_start(data: Content, mark: int) -> int | None:
    """Where the next record seems to start."""
    between = BETWEEN_RECORDS.search(data, mark, mark + PIECE // 2)
    release(data, mark, mark + PIECE // 2)
    return between.end() if between else None


def read_piece(data: Content, start: int, pause: int, field: str) -> Piece:
    """The buffers have room for all that the bytes can hold. Pages that are never written cost nothing."""
    room, shape_bytes = (pause - start) // SHORTEST_RECORD + 1, 0 if field == "bbox" else pause - start
    columns, names = {name: np.empty(room, kind) for name, kind in COLUMNS.items()}, np.empty((room, 3), np.int64)
    numbers, text = np.empty(shape_bytes // len(b"0,") + 1), np.empty(shape_bytes + 1, np.uint8)
    sizes, counts = np.empty((room, 2), np.int32), np.empty((3, room), np.int64)
    polygon_lengths = np.empty(shape_bytes // len(b"[0,0]") + 1, np.int64)
    shapes = _scanning.Shapes(field, numbers, text, sizes, *counts, polygon_lengths)
    rows, runs, stop, present = _scanning.read_columns(data, start, pause, shapes, names, *columns.values())

    firsts, name_starts, name_ends = names[:runs].T.tolist()
    literals = (bytes(data[begin:end]) for begin, end in zip(name_starts, name_ends, strict=True))
    file_names = list(zip(literals, np.diff([*firsts, rows]).tolist(), strict=True))
    next_byte = data[stop : stop + 1] if stop >= 0 else b""
    release(data, start, max(pause, stop + 1))
    absent = {name for name, is_present in zip(BLANKS, present, strict=True) if not is_present}
    arrays = {name: column[:rows] for name, column in columns.items() if name not in absent}
    if field != "bbox":
        arrays |= {"numbers": numbers[: shapes.number_count], "number_counts": counts[0, :rows]}
    if field == "segmentation":
        arrays |= {"text": text[: shapes.text_length], "text_lengths": counts[1, :rows], "sizes": sizes[:rows]}
        arrays |= {"polygon_counts": counts[2, :rows], "polygon_lengths": polygon_lengths[: shapes.polygon_count]}
    return Piece(arrays, file_names, stop, next_byte)


def columns_of(arrays: dict[str, Array]) -> RecordColumns:
    image, label = (Labels.of_integers(arrays.pop(name)) for name in ("image", "label"))
    crowd, ignore = (x.view(bool) if x is not None and x.any() else None for x in map(arrays.get, ("crowd", "ignore")))
    boxes = arrays.get("boxes", np.broadcast_to(np.nan, (len(image), 4)))
    score, area, point_counts = map(arrays.get, ("score", "area", "point_counts"))
    return RecordColumns(image, label, boxes, score, area, crowd, ignore, point_counts=point_counts)


def with_masks(columns: RecordColumns, arrays: dict[str, Array]) -> RecordColumns:
    from hitmiss._tasks.detection.geometry.masks import MaskStore, starts_of

    text, polygons, points = (starts_of(arrays[name]) for name in ("text_lengths", "polygon_counts", "polygon_lengths"))
    masks = MaskStore(arrays["sizes"], arrays["text"], text, polygons, points, arrays["numbers"].reshape(-1, 2))
    return columns._replace(masks=masks)


def with_keypoints(columns: RecordColumns, arrays: dict[str, Array]) -> RecordColumns | None:
    numbers = rows_of(arrays, arrays["number_counts"][0])
    return None if numbers is None else columns._replace(keypoints=numbers)


def with_corners(columns: RecordColumns, arrays: dict[str, Array]) -> RecordColumns | None:
    numbers = rows_of(arrays, 8)
    return None if numbers is None else columns._replace(corners=numbers.reshape(-1, 4, 2))


def with_rectangles(columns: RecordColumns, arrays: dict[str, Array]) -> RecordColumns | None:
    from hitmiss._tasks.detection.geometry.rotated import Quadrilaterals

    if (numbers := rows_of(arrays, 5)) is None or (numbers[:, 2:4] < 0).any():
        return None
    with np.errstate(invalid="ignore", over="ignore"):  # refused later
        turned = Quadrilaterals.of_rectangles(numbers[:, :2], numbers[:, 2:4], numbers[:, 4])
    return columns._replace(corners=turned.corners)


def rows_of(arrays: dict[str, Array], length: int) -> Array | None:
    return arrays["numbers"].reshape(-1, length) if (arrays["number_counts"] == length).all() else None


# By shape: the fields that may hold it, in the order in which they are tried, and what makes shapes of their numbers.
SHAPE_FIELDS: dict[str, dict[str, Callable[[RecordColumns, dict[str, Array]], RecordColumns | None]]] = {
    "box": {"bbox": lambda columns, _: columns},
    "mask": {"segmentation": with_masks},
    "keypoints": {"keypoints": with_keypoints},
    "rotated": {"poly": with_corners, "rbox": with_rectangles},
}


def release(data: Content, start: int, stop: int) -> None:
    """Let go of the pages of a mapped file, so that memory holds the boxes and not their text."""
    if isinstance(data, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED") and start < stop:
        start, stop = start - start % HUGE_PAGE, stop + -stop % HUGE_PAGE
        data.madvise(mmap.MADV_DONTNEED, start, stop - start)
