"""NumPy's .npy and .npz. Arrays of objects are refused, since unpickling them could run any code."""

import io
import zipfile
import zlib
from tokenize import TokenError

import numpy as np

from hitmiss._core import limits
from hitmiss._core.arrays import Array
from hitmiss._core.messages import InputError, quoted, some
from hitmiss._io.files import Content, unpacks_too_far
from hitmiss._io.tables.in_memory import frame_of
from hitmiss._io.tables.table import Table
from hitmiss._io.tables.table_file import TableFile
from hitmiss._options import Options

NAME_LENGTH, NAME = slice(26, 28), 30  # where a zip archive has the name of its first member
ARCHIVE_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OSError)
ARRAY_DAMAGE = (ValueError, TypeError, SyntaxError, TokenError, OverflowError, MemoryError, EOFError)


class PickledArrayError(InputError):
    pass


def is_npy(data: Content) -> bool:
    return data[:6] == b"\x93NUMPY"


def is_npz(data: Content) -> bool:
    end = NAME + int.from_bytes(data[NAME_LENGTH], "little")
    return data[:4] == b"PK\x03\x04" and data[NAME:end].endswith(b".npy")


def array_in(data: bytes, name: str) -> Array:
    try:
        array = np.lib.format.read_array(io.BytesIO(data), allow_pickle=False)
    except ARRAY_DAMAGE as error:
        if "allow_pickle" in str(error):
            raise PickledArrayError(
                f"{name} holds pickled Python objects, which are never loaded. "
                "Save it again as text or numbers, with array.astype(str) or array.astype(float)."
            ) from None
        cause = str(error).partition("\n")[0]
        raise InputError(f"{name} cannot be read as a NumPy array: {cause}. Save it again.") from None
    return array.astype(array.dtype.newbyteorder("="), copy=False)


def is_column(array: Array) -> bool:
    """Whether it has a value, or a row of values, for each item."""
    return array.ndim in (1, 2) and array.nbytes > 0 and array.dtype.kind in "iufbUS"


def read_npy(file: TableFile) -> Table:
    return of_array(array_in(file.data[:], file.name), file.name)


def of_array(array: Array, name: str) -> Table:
    """A structured array names its columns, and any other does not."""
    fields = array.dtype.names
    cells = [array[field] for field in fields] if fields else [array]
    if not all(map(is_column, cells)):
        raise InputError(
            f"{name} holds {array.dtype} in the shape {array.shape}. Save a value, or a row of values, for each item."
        )
    if fields:
        return Table.whole(name, fields, frame_of(cells), first_line=0)
    if array.ndim == 2 and array.shape[1] > limits.COLUMNS:
        raise InputError(f"{name} has more than the limit of {limits.COLUMNS:,} columns.")
    return Table.without_header(name, frame_of(array.reshape(len(array), -1).T), first_line=0)


def read_npz(file: TableFile) -> Table:
    """Each array is a column. Those that have no value for each item, such as a list of classes, are left out."""
    members, arrays = members_of(file), {}
    for key, content in members.items():
        try:
            arrays[key] = array_in(content, f"{file.name}, array {quoted(key)}")
        except PickledArrayError:
            if file.expected.names_in([key]) or len(members) == 1:
                raise
    if list(members) == ["arr_0"]:  # np.savez's name for an array that was given none
        return of_array(arrays["arr_0"], file.name)

    lengths = {key: len(array) for key, array in arrays.items() if is_column(array)}
    sought = {key: length for key, length in lengths.items() if file.expected.names_in([key])}
    rows = next(iter(sought.values()), max(lengths.values(), default=0))
    if len(set(sought.values())) > 1:
        raise InputError(f"{file.name}: the arrays {some(sought)} differ in length. Give each one value an item.")
    header = [key for key, length in lengths.items() if length == rows]
    if left_out := [key for key in members if key not in header]:
        message = f"In {file.name}, {some(left_out)} were not read, since they hold no plain value for each item."
        file.reading.note("arrays_left_out", f"{message} Give the order of any score columns with {Options.classes}.")
    return Table.whole(file.name, header, frame_of(arrays[key] for key in header), first_line=0)


def members_of(file: TableFile) -> dict[str, bytes]:
    try:
        archive = zipfile.ZipFile(io.BytesIO(file.data))
        if sum(member.file_size for member in archive.infolist()) <= max(limits.UNPACKED_BYTES, len(file.data)):
            return {member.removesuffix(".npy"): archive.read(member) for member in archive.namelist()}
    except ARCHIVE_DAMAGE as error:
        raise InputError(f"{file.name} is a damaged .npz file ({error}). Save it again.") from None
    raise unpacks_too_far(file.path)
