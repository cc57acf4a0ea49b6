"""The arrays in a saved file, and the parts that all kinds of data share. The kernels trust what is checked here."""

import zipfile
from collections.abc import Iterable

import numpy as np

from hitmiss._core.arrays import Array
from hitmiss._core.confusion import Confusion
from hitmiss._core.items import Column, Items
from hitmiss._core.labels import Labels
from hitmiss._core.messages import Note
from hitmiss._io.saved import schema
from hitmiss._io.saved.schema import Member

WIDEST = {"b": np.bool_, "f": np.float64, "i": np.int64, "u": np.int64}  # by NumPy's letter for a kind of number


def require(holds: object, what: str) -> None:
    if not holds:
        raise ValueError(f"{what} does not fit the rest")


class ArrayWriter:
    def __init__(self, archive: zipfile.ZipFile, folder: str = ""):
        self._archive, self._folder = archive, folder

    def within(self, folder: str) -> "ArrayWriter":
        return ArrayWriter(self._archive, f"{self._folder}{folder}/")

    def array(self, name: str, values: Array) -> Member:
        member = f"{self._folder}{name}.npy"
        with self._archive.open(member, "w", force_zip64=True) as file:
            np.lib.format.write_array(file, np.ascontiguousarray(values), allow_pickle=False)
        return member

    def optional(self, name: str, values: Array | None) -> Member | None:
        return None if values is None else self.array(name, values)


class ArrayReader:
    def __init__(self, archive: zipfile.ZipFile):
        self._archive = archive

    def array(self, member: Member, kinds: str, *shape: int | None, finite: bool = True) -> Array:
        """`kinds` are NumPy's letters for the kinds of number allowed. A length of None may be anything."""
        values = self._read(member)
        require(values.dtype.kind in kinds and values.ndim == len(shape), member)
        require(all(wanted in (None, found) for wanted, found in zip(shape, values.shape, strict=True)), member)
        if finite and values.dtype.kind == "f":
            require(np.isfinite(values).all(), member)
        return np.ascontiguousarray(values, WIDEST[values.dtype.kind])

    def _read(self, member: Member) -> Array:
        with self._archive.open(member) as file:
            values = np.lib.format.read_array(file, allow_pickle=False)
            if file.read():  # reaching the end is also what checks the CRC
                raise ValueError(f"{member} is too long")
        return values

    def bytes(self, member: Member) -> Array:
        values = self._read(member)
        require(values.dtype == np.uint8 and values.ndim == 1, member)
        return values

    def optional(self, member: Member | None, kinds: str, length: int, finite: bool = True) -> Array | None:
        return None if member is None else self.array(member, kinds, length, finite=finite)

    def codes(self, member: Member, length: int | None, below: int) -> Array:
        codes = self.array(member, "iu", length)
        require(codes.min(initial=0) >= 0 and codes.max(initial=-1) < below, member)
        return codes.astype(np.int32)


def write_notes(notes: Iterable[Note]) -> schema.Notes:
    return tuple((note.code, note.message) for note in notes)


def read_notes(saved: schema.Notes) -> tuple[Note, ...]:
    return tuple(Note(code, message) for code, message in saved)


def write_labels(name: str, labels: Labels, arrays: ArrayWriter) -> schema.Text:
    return schema.Text(codes=arrays.array(name, labels.codes.astype(np.int32, copy=False)), names=labels.names)


def read_labels(saved: schema.Text, count: int, arrays: ArrayReader) -> Labels:
    require(len(set(saved.names)) == len(saved.names), saved.codes)
    return Labels(arrays.codes(saved.codes, count, len(saved.names)), saved.names)


def write_items(items: Items, arrays: ArrayWriter) -> schema.Items:
    def text(name: str, labels: Labels | None) -> schema.Text | None:
        return None if labels is None else write_labels(name, labels, arrays)

    def column(name: str, values: Column) -> schema.Text | schema.Member:
        return write_labels(name, values, arrays) if isinstance(values, Labels) else arrays.array(name, values)

    # A column's own name may be anything, so its array is named after its place.
    columns = {name: column(f"columns/{place}", values) for place, (name, values) in enumerate(items.columns.items())}
    return schema.Items(
        count=items.count,
        ids=text("ids", items.ids),
        weights=arrays.optional("weights", items.weights),
        groups=text("groups", items.groups),
        columns=columns,
        dropped=arrays.array("dropped", items.dropped),
        strata=text("strata", items.strata),
    )


def read_items(saved: schema.Items, arrays: ArrayReader) -> Items:
    def text(labels: schema.Text | None) -> Labels | None:
        return None if labels is None else read_labels(labels, saved.count, arrays)

    def column(values: schema.Text | schema.Member) -> Column:
        if isinstance(values, schema.Text):
            return read_labels(values, saved.count, arrays)
        return arrays.array(values, "f", saved.count, finite=False)

    ids, weights = text(saved.ids), arrays.optional(saved.weights, "f", saved.count)
    require(ids is None or np.bincount(ids.codes).max(initial=0) <= 1, "an id")
    require(weights is None or (weights >= 0).all(), "a weight")
    return Items(
        count=saved.count,
        ids=ids,
        weights=weights,
        groups=text(saved.groups),
        columns={name: column(values) for name, values in saved.columns.items()},
        dropped=arrays.array(saved.dropped, "i", None),
        strata=text(saved.strata),
    )


def write_cells(confusion: Confusion, arrays: ArrayWriter) -> schema.Cells:
    return schema.Cells(
        has_none=confusion.has_none,
        rows=arrays.array("confusion/rows", confusion.rows),
        columns=arrays.array("confusion/columns", confusion.columns),
        cells=arrays.array("confusion/cells", confusion.cells),
    )


def read_cells(saved: schema.Cells, class_count: int, arrays: ArrayReader) -> Confusion:
    cells = arrays.array(saved.cells, "if", None)
    require((cells >= 0).all(), saved.cells)
    side = class_count + 1 if saved.has_none else class_count
    rows, columns = arrays.codes(saved.rows, len(cells), side), arrays.codes(saved.columns, len(cells), side)
    return Confusion(class_count, saved.has_none, rows, columns, cells)
