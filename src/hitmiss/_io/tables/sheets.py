"""Excel workbooks."""

import io
import re
import zipfile
import zlib
from typing import IO, TYPE_CHECKING

import polars as pl

from hitmiss._core import limits
from hitmiss._core.messages import InputError, quoted
from hitmiss._io.files import Content, PathLike, Reading, shown, unpacks_too_far
from hitmiss._io.tables.table import Table
from hitmiss._io.tables.table_file import SAMPLE_ROWS, TableFile

if TYPE_CHECKING:
    from fastexcel import ExcelReader, ExcelSheet

ZIP_MARK, XLS_MARK = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
DECLARED_CORNER = re.compile(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,7})"')
FILLED_CELL = re.compile(rb'<c r="([A-Z]{1,3})(\d{1,7})"[^<>/]*>')


def is_workbook(data: Content) -> bool:
    return data[:4] in (ZIP_MARK, XLS_MARK)


def read(file: TableFile) -> Table:
    cells = read_sheet(file.data[:], file.path, file.reading)
    first_rows = cells.head(SAMPLE_ROWS).fill_null("").rows()
    place = file.expected.header_among(first_rows)
    return Table.whole(file.name, first_rows[place], cells[place + 1 :], first_line=place + 2)


def read_sheet(data: bytes, path: PathLike, reading: Reading) -> pl.DataFrame:
    """The first visible sheet that holds anything, as text, with its rows numbered as Excel numbers them."""
    import fastexcel

    damage = (fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OSError)
    try:
        if data.startswith(ZIP_MARK):
            require_modest(zipfile.ZipFile(io.BytesIO(data)), path)
        book = fastexcel.read_excel(data)
        if sheet := first_sheet(book):
            if len(book.sheet_names) > 1:
                reading.note("first_sheet", f"{shown(path)} has several sheets; only {quoted(sheet.name)} was read.")
            texts = sheet.to_polars().cast(pl.String)
            numbers = book.load_sheet(sheet.name, header_row=None, skip_rows=0, dtypes="float").to_polars()
            return pl.DataFrame(map(with_every_digit, texts, numbers))
    except InputError:
        raise
    except damage as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"{shown(path)} cannot be read as a workbook: {cause}. Save it again.") from None
    raise InputError(f"{shown(path)} is empty.")


def first_sheet(book: "ExcelReader") -> "ExcelSheet | None":
    sheets = (book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string") for name in book.sheet_names)
    return next((sheet for sheet in sheets if sheet.visible == "visible" and sheet.height), None)


def with_every_digit(texts: pl.Series, numbers: pl.Series) -> pl.Series:
    """fastexcel rounds a number to nine decimals when it gives it as text. A text such as `007` stays as it is."""
    numbers = numbers.cast(pl.Float64)
    was_rounded = (texts.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    return texts.zip_with(~was_rounded, numbers.cast(pl.String))


def require_modest(archive: zipfile.ZipFile, path: PathLike) -> None:
    """A sheet is loaded as a full grid, so one stray cell in a far corner would take hundreds of gigabytes."""
    if sum(part.file_size for part in archive.infolist()) > limits.UNPACKED_BYTES:
        raise unpacks_too_far(path)
    for part in archive.namelist():
        if part.startswith("xl/worksheets/") and cells_spanned(archive.open(part)) > limits.SHEET_CELLS:
            raise InputError(
                f"A sheet of {shown(path)} spans more than the limit of {limits.SHEET_CELLS:,} cells. "
                "Clear any stray cell far from the table, or save it as CSV."
            )


def cells_spanned(sheet: IO[bytes]) -> int:
    """The declared size will do where it is small. It may be large only because empty cells were formatted."""
    width = height = 0
    while chunk := sheet.read(2**22):
        declared = DECLARED_CORNER.search(chunk)
        if declared and (size := column_number(declared[1]) * int(declared[2])) <= limits.SHEET_CELLS:
            return size
        if cells := FILLED_CELL.findall(chunk):
            width = max(width, *map(column_number, {letters for letters, _ in cells}))
            height = max(height, int(cells[-1][1]))
    return width * height


def column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters)))
