"""Edits CSV and its kin. A cell keeps its quotation marks and its padding."""

import re
from collections.abc import Iterator

import numpy as np
import polars as pl

from hitmiss._core.arrays import Array
from hitmiss._core.messages import InputError
from hitmiss._io.editing.edits import LINE_END, SourceText, Splice, TableEdits
from hitmiss._io.tables.delimited import opening, separator_of
from hitmiss._io.tables.table_file import TableFile


def separator_in(file: TableFile) -> str:
    return separator_of(opening(file.text), file.name, file.expected)


def edited(file: TableFile, edits: TableEdits) -> bytes:
    source, separator = SourceText(file.data, file.reading.encoding), separator_in(file)
    text, table = source.text, edits.table
    line_starts = np.fromiter((found.end() for found in LINE_END.finditer(text)), np.int64)
    starts = np.r_[0, line_starts].take(first_lines(edits) - 1, mode="clip")

    def cells_of(row: int) -> list[re.Match[str]]:
        """The reader takes a stray quotation mark for text, so both readings are held against what it read."""
        read = [(cell or "").split() for cell in table.frame.row(row)]
        for has_quotes in (True, False):
            cells = list(split(text, int(starts[row]), separator, has_quotes))
            padded = [*map(words_in, cells), *[[]] * len(read)]
            if padded[: len(read)] == read:
                return cells
        raise InputError(f"{table.locate(row)} has stray quotation marks or line breaks. Save the table again.")

    splices = []
    for row, new in edits.changed.items():
        cells = cells_of(row)
        for column, value in new.items():
            if column < len(cells):
                splices.append(Splice(*cells[column].span(), written(value, cells[column], separator)))
        lacking = [written(new.get(column), None, separator) for column in range(len(cells), max(new) + 1)]
        splices.append(Splice(cells[-1].end(), cells[-1].end(), "".join(separator + cell for cell in lacking)))
    for row in edits.removed:
        # It goes with the line break before it, so that the file ends as it did.
        start = int(starts[row])
        splices.append(Splice(start - (2 if text.endswith("\r\n", 0, start) else 1), cells_of(row)[-1].end()))
    if edits.added:
        examples = dict(enumerate(cells_of(len(table) - 1) if len(table) else ()))
        columns = range(len(table.header))
        rows = (
            [written(new.get(column), examples.get(column), separator) for column in columns] for new in edits.added
        )
        splices.append(source.appended(list(map(separator.join, rows))))
    return source.spliced(splices)


def first_lines(edits: TableEdits) -> Array:
    """For each row: the number of the line on which it starts. Cells may hold line breaks."""
    breaks = edits.table.frame.select(pl.sum_horizontal(pl.all().cast(pl.String).str.count_matches(LINE_END.pattern)))
    counts = breaks.to_series().to_numpy().astype(np.int64)
    return edits.table.first_line + edits.places + np.cumsum(counts) - counts


def split(text: str, start: int, separator: str, has_quotes: bool) -> Iterator[re.Match[str]]:
    """The cells of the record that starts here."""
    quoted = r'(?:"(?P<quoted>(?:[^"]++|"")*+)")?' if has_quotes else ""
    cell = re.compile(rf"(?P<padding> *){quoted}(?P<plain>[^{re.escape(separator)}\r\n]*)")
    while found := cell.match(text, start):
        yield found
        if not text.startswith(separator, found.end()):
            return
        start = found.end() + 1


def words_in(cell: re.Match[str]) -> list[str]:
    return ((cell.groupdict().get("quoted") or "").replace('""', '"') + cell["plain"]).split()


def written(value: object, example: re.Match[str] | None, separator: str) -> str:
    text = "" if value is None else str(value)
    was_quoted = example is not None and example.groupdict().get("quoted") is not None
    # Many programs read a TSV without any quoting, so there a mark within a cell stays bare.
    has_marks = text.startswith('"') if separator == "\t" else '"' in text
    if was_quoted or has_marks or separator in text or LINE_END.search(text):
        text = '"' + text.replace('"', '""') + '"'
    elif not text and example is not None and is_whole_line(example):
        text = '""'  # an empty line would be no row at all
    if example is None:
        return text
    return example["padding"] + text + example["plain"][len(example["plain"].rstrip()) :]


def is_whole_line(cell: re.Match[str]) -> bool:
    before, after = cell.string[cell.start() - 1 : cell.start()], cell.string[cell.end() : cell.end() + 1]
    return before in "\r\n" and after in "\r\n"
