"""Edits the cells of an .xlsx workbook in its XML. Styles, formulas, charts and the other sheets are copied."""

import copy
import io
import posixpath
import re
import zipfile
from xml.etree import ElementTree
from xml.sax.saxutils import escape

from hitmiss._core.labels import DECIMAL
from hitmiss._core.messages import InputError
from hitmiss._io.editing.edits import Cell, TableEdits
from hitmiss._io.tables.sheets import column_number, first_sheet
from hitmiss._io.tables.table_file import TableFile

SHEET_DATA = re.compile(r"<((?:\w+:)?)sheetData>(.*)</\1sheetData>", re.S)
DIMENSION = re.compile(r'(dimension ref="\w+:[A-Z]+)(\d+)')


def edited(file: TableFile, edits: TableEdits) -> bytes:
    """A removed row is emptied, since formulas refer to the rows below it by their numbers."""
    import fastexcel

    sheet = first_sheet(fastexcel.read_excel(file.data[:]))
    archive = zipfile.ZipFile(io.BytesIO(file.data))
    part = part_of(archive, sheet.name) if sheet and "xl/workbook.xml" in archive.namelist() else None
    xml = archive.read(part).decode() if part else ""
    if not (sheet and part and (data := SHEET_DATA.search(xml))):
        raise InputError(f"{file.name} is not an .xlsx workbook. Save it as one, or name a .csv file.")
    prefix, first_column = data[1], sheet.available_columns()[0].absolute_index + 1
    rows = numbered(data[2], f"{prefix}row")

    numbers = (edits.table.first_line + edits.places).tolist()
    last = max(numbers, default=edits.table.first_line - 1)
    changes = {numbers[row]: cells for row, cells in edits.changed.items()}
    changes |= {numbers[row]: dict.fromkeys(range(len(edits.table.header))) for row in edits.removed}
    changes |= dict(enumerate(edits.added, last + 1))
    examples = numbered(rows[last], f"{prefix}c")
    for number, new in changes.items():
        row = rows.get(number, f'<{prefix}row r="{number}"/>')
        cells = numbered(row, f"{prefix}c")
        for column, value in new.items():
            place = first_column + column
            reference = f"{column_letters(place)}{number}"
            if re.search(rf"<{prefix}f[ />]", cells.get(place, "")):
                raise InputError(f"In {file.name}, a formula computes {reference}. Name a .csv file, to get values.")
            cells[place] = cell_xml(reference, value, cells.get(place) or examples.get(place, ""), prefix)
        opening = row[: row.index(">")].removesuffix("/")
        rows[number] = f"{opening}>{in_order(cells)}</{prefix}row>"
    head = DIMENSION.sub(lambda found: f"{found[1]}{max(int(found[2]), *rows)}", xml[: data.start(2)])
    return with_members(archive, {part: (head + in_order(rows) + xml[data.end(2) :]).encode()})


def part_of(archive: zipfile.ZipFile, name: str) -> str:
    """The archive's member that holds this sheet."""
    sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    attributes = next(sheet.attrib for sheet in sheets if sheet.get("name") == name)
    relation = next(value for key, value in attributes.items() if key.endswith("}id"))
    relations = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(each.attrib["Target"] for each in relations if each.get("Id") == relation)
    return posixpath.normpath(posixpath.join("/xl", target)).lstrip("/")


def numbered(xml: str, tag: str) -> dict[int, str]:
    """The rows of a sheet, or the cells of a row. One that does not state its number follows the last."""
    elements, number = {}, 0
    for found in re.finditer(rf"<{tag}\b([^>]*?)(?:/>|>.*?</{tag}>)", xml, re.S):
        if stated := re.search(r"""\br=["']([A-Z]*)(\d+)""", found[1]):
            number = column_number(stated[1].encode()) if stated[1] else int(stated[2])
        else:
            number += 1
        elements[number] = found[0]
    return elements


def in_order(elements: dict[int, str]) -> str:
    return "".join(elements[number] for number in sorted(elements))


def column_letters(number: int) -> str:
    before, letter = divmod(number - 1, 26)
    return (column_letters(before) if before else "") + chr(ord("A") + letter)


def cell_xml(reference: str, value: Cell, example: str, prefix: str) -> str:
    """With the example's style, and with its type where that can hold the value."""
    attributes = dict(re.findall(r"""(\w+)=["'](\w+)""", example.partition(">")[0]))
    opening = f'<{prefix}c r="{reference}"' + (f' s="{attributes["s"]}"' if "s" in attributes else "")
    kind, text = attributes.get("t", "n"), str(value)
    if not value:
        return f"{opening}/>"
    if kind == "b" and text.lower() in ("true", "false"):
        return f'{opening} t="b"><{prefix}v>{int(text.lower() == "true")}</{prefix}v></{prefix}c>'
    if kind == "n" and DECIMAL.fullmatch(text) and not re.match(r"0\d", text):
        return f"{opening}><{prefix}v>{text}</{prefix}v></{prefix}c>"
    return f'{opening} t="inlineStr"><{prefix}is><{prefix}t>{escape(text)}</{prefix}t></{prefix}is></{prefix}c>'


def with_members(archive: zipfile.ZipFile, members: dict[str, bytes]) -> bytes:
    """A copy of the archive, with this content for some of its members."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as copied:
        for member in archive.infolist():
            copied.writestr(copy.copy(member), members.get(member.filename) or archive.read(member))
    return content.getvalue()
