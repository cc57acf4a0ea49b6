"""Edits NumPy's .npy and .npz. An array keeps its type and its order in memory; one of text may grow wider."""

import io
import zipfile

import numpy as np

from hitmiss._core.arrays import Array
from hitmiss._core.labels import class_name
from hitmiss._core.messages import InputError, quoted
from hitmiss._io.editing.edit_sheets import with_members
from hitmiss._io.editing.edits import Cell, TableEdits
from hitmiss._io.tables.table_file import TableFile


def edited_npy(file: TableFile, edits: TableEdits) -> bytes:
    return edited_table(file.data[:], edits)


def edited_npz(file: TableFile, edits: TableEdits) -> bytes:
    archive = zipfile.ZipFile(io.BytesIO(file.data))
    if archive.namelist() == ["arr_0.npy"]:
        return with_members(archive, {"arr_0.npy": edited_table(archive.read("arr_0.npy"), edits)})
    members = {}
    for member in archive.namelist():
        if (name := member.removesuffix(".npy").strip()) in edits.table.header:
            array = np.load(io.BytesIO(archive.read(member)))
            members[member] = saved(edited_column(array, edits.table.header.index(name), edits), array)
    return with_members(archive, members)


def edited_table(content: bytes, edits: TableEdits) -> bytes:
    """Edits one array that holds all the columns."""
    array = np.load(io.BytesIO(content))
    if not (names := array.dtype.names):
        columns = [edited_column(each, place, edits) for place, each in enumerate(array.reshape(len(array), -1).T)]
        widest = max((column.dtype for column in columns), key=lambda dtype: dtype.itemsize)
        return saved(np.stack(columns, axis=1, dtype=widest).reshape(-1, *array.shape[1:]), array)
    fields = {name: edited_column(array[name], place, edits) for place, name in enumerate(names)}
    dtype = np.dtype([(name, x.dtype, x.shape[1:]) for name, x in fields.items()], align=array.dtype.isalignedstruct)
    return saved(np.rec.fromarrays(list(fields.values()), dtype), array)


def edited_column(array: Array, column: int, edits: TableEdits) -> Array:
    cells = edits.by_column(len(array)).get(column, {})
    blank = np.full((len(edits.added), *array.shape[1:]), {"f": np.nan, "U": "", "S": ""}.get(array.dtype.kind, 0))
    result = np.concatenate([array, blank.astype(array.dtype)], dtype=array.dtype)
    for place, cell in cells.items():
        try:
            value = typed(cell, array.dtype)
            if value.dtype.itemsize > result.dtype.itemsize:
                result = result.astype(value.dtype)
            result[place] = value
        except (ValueError, OverflowError):
            raise InputError(
                f"{edits.table.name} holds {array.dtype}, which has no place for {quoted(cell or '')}. "
                "Name a .csv file."
            ) from None
    return result[edits.surviving(len(array))]


def typed(cell: Cell, dtype: np.dtype) -> Array:
    texts = cell if isinstance(cell, list) else [cell or ("nan" if dtype.kind == "f" else "")]
    values: Array
    if dtype.kind in "US":
        values = np.array(texts if dtype.kind == "U" else [text.encode() for text in texts])
    elif dtype.kind == "b":
        values = np.array([("0", "1").index(class_name(text)) for text in texts], dtype)
    else:
        values = np.array(list(map(float if dtype.kind == "f" else int, texts)), dtype)
    return values if isinstance(cell, list) else values.reshape(())


def saved(array: Array, original: Array) -> bytes:
    content = io.BytesIO()
    np.save(content, np.asarray(array, order="F" if np.isfortran(original) else "C"))
    return content.getvalue()
