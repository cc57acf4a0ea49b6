"""Drives the compiled COCO scanner over a file, in pieces and in threads."""

import mmap
import re
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from hitmiss._core.arrays import Array
from hitmiss._core.growing import Growing
from hitmiss._core.labels import Labels
from hitmiss._core.parallel import streamed
from hitmiss._io.annotations import _scanning
from hitmiss._io.annotations.source import HEAD_BYTES
from hitmiss._io.files import Content

if TYPE_CHECKING:
    from hitmiss._tasks.detection.geometry.masks import MaskStore

PIECE = 2**21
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


def scan(data: Content, shape: str = "box") -> Scanned | None:
    """None leaves the file to the general reader."""
    if (first := _scanning.find_records(data)) < 0:
        return None
    for field, with_shapes in SHAPE_FIELDS[shape].items():
        if whole := joined(read_pieces(data, first, field), data, first):
            rest = data[:first] + data[whole.stop :]
            columns = with_shapes(columns_of(whole.arrays), whole.arrays)
            if not columns or rest.count(b'"annotations"') > 1:  # of a repeated key, the last stands
                return None
            return Scanned(columns, rest, whole.file_names, data[first : min(first + HEAD_BYTES, whole.stop)])
    return None


def read_pieces(data: Content, first: int, field: str) -> Iterator[Piece]:
    """Guesses where records start, and reads from several guesses at once."""
    marks = range(first + PIECE, len(data), PIECE)
    guesses = (BETWEEN_RECORDS.search(data, mark, mark + PIECE // 2) for mark in marks)
    starts = [first, *(guess.end() for guess in guesses if guess)]
    release(data, 0, len(data))
    spans, place = list(zip(starts, [*starts[1:], len(data)], strict=True)), first
    for (start, pause), guessed in zip(
        spans, streamed(lambda span: read_piece(data, *span, field), spans), strict=True
    ):
        if place < 0 or data[place : place + 1] != b"{":
            return
        if place < pause:
            # A guess was right if the piece before it ended exactly there.
            piece = guessed if start == place else read_piece(data, place, pause, field)
            place = piece.stop
            yield piece


def joined(pieces: Iterator[Piece], data: Content, first: int) -> Piece | None:
    """Each piece is let go as soon as it is copied, so that memory never holds the records twice."""
    columns: dict[str, Growing] = {}
    file_names, stop, rows = [], -1, 0
    for piece in pieces:
        if (stop := piece.stop) < 0:
            return None
        for name, part in piece.arrays.items():
            if name not in columns:
                columns[name] = Growing(part, parts=(len(data) - first) / (stop - first))
            if name in BLANKS:
                columns[name].pad(rows, BLANKS[name])
            columns[name].extend(part)
        file_names += piece.file_names
        rows += len(piece.arrays["image"])
    for name in columns.keys() & BLANKS:
        columns[name].pad(rows, BLANKS[name])
    arrays = {name: column.array for name, column in columns.items()}
    return Piece(arrays, file_names, stop) if stop >= 0 and data[stop : stop + 1] == b"]" else None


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
    release(data, start, pause)
    absent = {name for name, is_present in zip(BLANKS, present, strict=True) if not is_present}
    arrays = {name: column[:rows] for name, column in columns.items() if name not in absent}
    if field != "bbox":
        arrays |= {"numbers": numbers[: shapes.number_count], "number_counts": counts[0, :rows]}
    if field == "segmentation":
        arrays |= {"text": text[: shapes.text_length], "text_lengths": counts[1, :rows], "sizes": sizes[:rows]}
        arrays |= {"polygon_counts": counts[2, :rows], "polygon_lengths": polygon_lengths[: shapes.polygon_count]}
    return Piece(arrays, file_names, stop)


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
        start -= start % mmap.PAGESIZE
        data.madvise(mmap.MADV_DONTNEED, start, stop - start)
