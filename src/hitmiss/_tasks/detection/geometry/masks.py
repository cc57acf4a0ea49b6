"""Instance masks, kept as they came: as COCO's run-length encoding (RLE), or as polygons."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from hitmiss._core import limits
from hitmiss._core.arrays import Array
from hitmiss._core.fingerprints import combined
from hitmiss._core.frozen import Frozen
from hitmiss._core.geometry import Fault, Geometry, first_fault
from hitmiss._core.messages import InputError
from hitmiss._core.parallel import in_parallel
from hitmiss._options import Options
from hitmiss._tasks.detection.geometry import _run_lengths
from hitmiss._tasks.detection.geometry.contours import sketched, traced

BATCH = 4096  # masks, or pairs of them; only one batch for each thread is unpacked at a time
FARTHEST = 1e8  # pixels; five times this still fits the 32 bits in which pycocotools draws
MOST_PARTS = 100  # of a mask whose polygons are drawn as they are
IOU_OF_A_COPY = 0.99  # a few pixels of a predicted mask may depend on the batch
MOST_CROSSINGS = 10_000_000  # of one mask's outline with the columns of pixels


def starts_of(lengths: Iterable[int] | Array) -> Array:
    """Where each of some pieces starts when they are laid end to end, and where the last one ends."""
    return np.r_[0, np.cumsum(lengths if isinstance(lengths, np.ndarray) else list(lengths))].astype(np.int64)


def pieces(starts: Array, rows: Array) -> tuple[Array, Array]:
    """The places that some pieces take up, and their starts when only they are laid end to end."""
    lengths = starts[rows + 1] - starts[rows]
    new_starts = starts_of(lengths)
    return np.repeat(starts[rows] - new_starts[:-1], lengths) + np.arange(new_starts[-1]), new_starts


def compressed(runs: Array) -> bytes:
    """COCO's text for some run lengths, of which the first is background."""
    text = np.empty(13 * len(runs), np.uint8)
    return text[: _run_lengths.compress(np.ascontiguousarray(runs, np.int64), text)].tobytes()


def compressed_bitmap(bitmap: Array) -> bytes:
    """COCO's text for an array of flags, by row and column."""
    by_column = bitmap.T.ravel()
    changes = np.flatnonzero(by_column[1:] != by_column[:-1]) + 1
    ends = [0, 0] if by_column[:1].any() else [0]
    return compressed(np.diff(np.r_[ends, changes, by_column.size]))


class MaskStore(Frozen):
    """Each mask has either some text or some polygons, which are united. With neither, it is empty."""

    sizes: Array  # the height and the width of each mask's image, in 32 bits
    text: Array  # bytes
    text_starts: Array  # by mask
    first_polygons: Array  # by mask
    first_points: Array  # by polygon
    points: Array  # x and y

    @classmethod
    def of(cls, sizes: Array, masks: Sequence[bytes | Sequence[Array]]) -> "MaskStore":
        """Each mask is its compressed text, or a list of polygons that each have a row for each point."""
        texts = [mask if isinstance(mask, bytes) else b"" for mask in masks]
        outlines = [() if isinstance(mask, bytes) else mask for mask in masks]
        polygons = [polygon for outline in outlines for polygon in outline]
        return cls(
            np.clip(sizes, 0, 2**31 - 1).astype(np.int32).reshape(-1, 2),
            np.frombuffer(b"".join(texts), np.uint8),
            starts_of(map(len, texts)),
            starts_of(map(len, outlines)),
            starts_of(map(len, polygons)),
            np.concatenate([np.empty((0, 2)), *polygons], dtype=float),
        )

    def __getitem__(self, rows: Array) -> "MaskStore":
        characters, text_starts = pieces(self.text_starts, rows)
        polygons, first_polygons = pieces(self.first_polygons, rows)
        points, first_points = pieces(self.first_points, polygons)
        return MaskStore(
            self.sizes[rows], self.text[characters], text_starts, first_polygons, first_points, self.points[points]
        )

    @classmethod
    def joined(cls, parts: Sequence["MaskStore"]) -> "MaskStore":
        def starts(each: Iterable[Array]) -> Array:
            return starts_of(np.concatenate(list(map(np.diff, each))))

        return cls(
            np.concatenate([part.sizes for part in parts]),
            np.concatenate([part.text for part in parts]),
            starts(part.text_starts for part in parts),
            starts(part.first_polygons for part in parts),
            starts(part.first_points for part in parts),
            np.concatenate([part.points for part in parts]),
        )

    def unpacker(self) -> _run_lengths.Unpacker:
        return _run_lengths.Unpacker(
            self.sizes, self.text, self.text_starts, self.first_polygons, self.first_points, self.points
        )

    def edges(self, rows: Array) -> tuple[Array, Array]:
        """Where some masks turn on and off, down the columns; and where each mask's edges start."""
        starts = np.empty(len(rows) + 1, np.int64)
        return np.frombuffer(self.unpacker().edges_of(rows.astype(np.int32), starts), np.uint32), starts

    def bitmap(self, row: int) -> Array:
        """One mask as flags, by row and column."""
        height, width = self.sizes[row].tolist()
        runs = np.diff(np.r_[0, self.edges(np.array([row]))[0], height * width].astype(np.int64))
        return np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(width, height).T

    def measure(self, rows: Array, areas: Array, bounds: Array) -> None:
        batches = np.array_split(rows.astype(np.int32), len(rows) // BATCH + 1)
        in_parallel(lambda batch: self.unpacker().measure(batch, areas, bounds), batches)

    @cached_property
    def has_polygons(self) -> Array:
        return np.diff(self.first_polygons) > 0

    @cached_property
    def point_starts(self) -> Array:
        """Where each mask's points start."""
        return self.first_points[self.first_polygons]

    @cached_property
    def measured_texts(self) -> tuple[Array, Array]:
        """The area and the bounds of each mask, but zeros for polygons, which are costly to draw."""
        areas, bounds = np.zeros(len(self.sizes)), np.zeros((len(self.sizes), 4))
        self.measure(np.flatnonzero(~self.has_polygons), areas, bounds)
        return areas, bounds

    @cached_property
    def measured(self) -> tuple[Array, Array]:
        areas, bounds = (column.copy() for column in self.measured_texts)
        self.measure(np.flatnonzero(self.has_polygons), areas, bounds)
        return areas, bounds

    @cached_property
    def extents(self) -> Array:
        """The bounds of RLE, and of the corners of polygons."""
        extents = self.measured_texts[1].copy()
        _run_lengths.polygon_bounds(self.points, self.point_starts, extents)
        return extents

    @cached_property
    def reach(self) -> Array:
        """A drawn polygon may reach a pixel past its corners."""
        if not len(self.points):
            return self.measured_texts[1]
        return self.extents + np.outer(self.has_polygons, [-1, -1, 2, 2])

    def fault(self) -> Fault | None:
        """The kernels may see the masks only once this is None."""
        pixels = self.sizes[:, 0].astype(np.int64) * self.sizes[:, 1]
        limit = f"the limit of {limits.IMAGE_PIXELS:,} pixels"
        if (
            fault := first_fault(
                Fault(
                    pixels <= 0,
                    "the mask's image has no size",
                    f"Give each image's width and height, or {Options.images}.",
                ),
                Fault(
                    pixels > limits.IMAGE_PIXELS, f"the mask's image is larger than {limit}", "Check its stated size."
                ),
            )
            or self.polygon_fault()
        ):
            return fault
        damaged = self.measured_texts[0] < 0
        return first_fault(Fault(damaged, "the mask's run lengths are damaged, or do not add up to its stated size"))

    def polygon_fault(self) -> Fault | None:
        def by_mask(by_point: Array) -> Array:
            return np.diff(np.r_[0, np.cumsum(by_point)][self.point_starts])

        if not (self.points.min(initial=0) >= -FARTHEST and self.points.max(initial=0) <= FARTHEST):
            is_bad = by_mask(~np.all(np.abs(self.points) <= FARTHEST, axis=1)) > 0
            return Fault(is_bad, "a polygon has a coordinate that is not a finite number of pixels")
        widths, corners = self.sizes[:, 1], np.diff(self.point_starts)
        if (corners * widths).max(initial=0) <= MOST_CROSSINGS:
            return None
        columns = np.clip(self.points[:, 0], 0, np.repeat(widths, corners))
        previous, is_drawn = np.arange(len(columns)) - 1, np.diff(self.first_points) > 0
        previous[self.first_points[:-1][is_drawn]] = (
            self.first_points[1:][is_drawn] - 1
        )  # each polygon closes on itself
        is_long = by_mask(np.abs(columns - columns[previous])) > MOST_CROSSINGS
        cause = f"the outline is longer than the limit of {MOST_CROSSINGS:,} pixels"
        return first_fault(Fault(is_long, cause, "Simplify it, or give the mask as RLE."))


class Masks(Frozen, Geometry):
    """Some masks of a store, so that choosing rows copies no runs and no points."""

    store: MaskStore
    rows: Array

    @classmethod
    def of(cls, store: MaskStore) -> "Masks":
        return cls(store, np.arange(len(store.sizes)))

    def __getitem__(self, rows: Array) -> "Masks":
        return Masks(self.store, self.rows[rows])

    @classmethod
    def joined(cls, parts: Sequence["Masks"]) -> "Masks":
        return cls.of(MaskStore.joined([part.own_store() for part in parts]))

    def own_store(self) -> MaskStore:
        """With just these masks, in their order."""
        is_whole = np.array_equal(self.rows, np.arange(len(self.store.sizes)))
        return self.store if is_whole else self.store[self.rows]

    @property
    def sizes(self) -> Array:
        return self.store.sizes.take(self.rows, axis=0)

    def areas(self) -> Array:
        return self.store.measured[0][self.rows]

    def bounds(self) -> Array:
        return self.store.measured[1][self.rows]

    def reaches(self, other: "Masks", level: float) -> tuple[Array, Array]:
        return self.store.reach.take(self.rows, axis=0), other.store.reach.take(other.rows, axis=0)

    def overlaps(self, rows: Array, other: "Masks", other_rows: Array, crowd: Array) -> Array:
        if not np.array_equal(self[rows].sizes, other[other_rows].sizes):
            raise InputError("Two masks of one image have different sizes. Save all masks at the size of their image.")
        result = np.empty(len(rows))

        def fill(start: int) -> None:
            pairs = slice(start, start + BATCH)
            first, first_places = np.unique(self.rows[rows[pairs]], return_inverse=True)
            second, second_places = np.unique(other.rows[other_rows[pairs]], return_inverse=True)
            own, others = self.store.edges(first), other.store.edges(second)
            _run_lengths.overlaps(
                *own, first_places, *others, second_places, crowd[pairs].view(np.uint8), result[pairs]
            )

        in_parallel(fill, range(0, len(rows), BATCH))
        return result

    def signatures(self) -> Array:
        """With a hash of the pixels, since a mask and its mirror image have the same bounds and area."""
        hashes = []
        for batch in np.array_split(self.rows, len(self.rows) // BATCH + 1):
            edges, starts = self.store.edges(batch)
            totals = np.concatenate([np.zeros(1, np.uint64), np.cumsum(combined(edges.astype(np.uint64)))])
            hashes.append(np.diff(totals[starts]) >> np.uint64(16))  # so that a float holds it exactly
        return np.c_[self.bounds(), self.areas(), np.concatenate(hashes)]

    def is_close_to(self, other: "Masks") -> bool:
        rows = np.flatnonzero(self.areas() + other.areas())
        return bool((self.overlaps(rows, other, rows, np.zeros(len(rows), bool)) >= IOU_OF_A_COPY).all())

    def coco_fields(self, row: int) -> dict[str, Any]:
        store, mask = self.store, int(self.rows[row])
        if store.has_polygons[mask]:
            return {"segmentation": [closed[:-1].ravel().tolist() for closed in self.outline(row)]}
        text = store.text[store.text_starts[mask] : store.text_starts[mask + 1]].tobytes().decode()
        return {"segmentation": {"size": store.sizes[mask].tolist(), "counts": text}}

    def outline(self, row: int) -> list[Array]:
        store, mask = self.store, int(self.rows[row])
        if not store.has_polygons[mask]:
            return traced(store.edges(np.array([mask]))[0].astype(np.int64), int(store.sizes[mask, 0]))
        starts = store.first_points[store.first_polygons[mask] : store.first_polygons[mask + 1] + 1]
        polygons = np.split(store.points[starts[0] : starts[-1]], starts[1:-1] - starts[0])
        return [np.vstack([polygon, polygon[:1]]) for polygon in polygons]

    def sketch(self, row: int) -> list[Array]:
        store, mask = self.store, int(self.rows[row])
        if 0 < store.first_polygons[mask + 1] - store.first_polygons[mask] <= MOST_PARTS:
            return self.outline(row)
        edges, _ = store.edges(np.array([mask]))
        return sketched(edges.astype(np.int64), int(store.sizes[mask, 0]), store.measured[1][mask])
