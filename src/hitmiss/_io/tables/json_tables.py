"""Tables as JSON: an item a line, a list of items, or any of the layouts that pandas writes."""

import json
import re
from collections.abc import Sequence
from typing import Any

from hitmiss._core import limits
from hitmiss._core.messages import InputError
from hitmiss._io.files import Content, is_json, lines_of
from hitmiss._io.label_scores import is_answer
from hitmiss._io.nested_text import require_shallow
from hitmiss._io.tables.in_memory import frame_of
from hitmiss._io.tables.table import Table
from hitmiss._io.tables.table_file import Expected, TableFile

NEXT_LINE = re.compile(r"\}\s*[\r\n]\s*\{|\]\s*[\r\n]\s*\[")  # in one document, a comma would stand between
LIST_OF_VALUES = re.compile(rb'\s*\[\s*(\[|("[^"\n]*"|-?\d[\d.eE+-]*|true|false|null|NaN)\s*(,|\]\s*\Z))')
ROW_INDEX = ""  # as pandas heads it in a CSV file

# Numbers stay text, so that labels and ids keep their spelling.
decode = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None).decode


def is_json_table(text: Content) -> bool:
    return is_json(text) or bool(LIST_OF_VALUES.match(text))


def read(file: TableFile) -> Table:
    data = file.text[:]
    require_shallow(data, file.name)
    text = data.decode()
    if NEXT_LINE.search(text):
        # An empty line gives an empty object, so that the rows keep their numbers.
        lines = enumerate(lines_of(text), 1)
        return of_items([parsed(line, file.name, number) if line.strip() else {} for number, line in lines], file)
    document = parsed(text, file.name, 1)
    return of_items(document, file) if isinstance(document, list) else of_object(document, file)


def parsed(text: str, name: str, first_line: int) -> Any:
    try:
        return decode(text)
    except json.JSONDecodeError as error:
        place = f"{name}, row {first_line + error.lineno - 1}"
        raise InputError(f"{place}: broken JSON ({error.msg}). Write one object a line.") from None


def of_items(items: list[Any], file: TableFile) -> Table:
    """Objects (pandas' "records"), lists (its "values"), single values, or a pipeline's lists of labels and scores."""
    filled = [item for item in items if item != {}]
    if all(isinstance(item, dict) for item in filled):
        table = of_records(items, file)
    elif all(isinstance(item, list) and is_answer(item) for item in filled):
        table = of_columns({"pred": [item or None for item in items]}, file)
    elif all(isinstance(item, list) and len(item) == len(filled[0]) for item in filled):
        require_shared_keys(len(filled[0]), len(items), file)
        rows = [item or [None] * len(filled[0]) for item in items]
        table = Table.without_header(file.name, frame_of(zip(*rows, strict=True)), first_line=1)
    elif not any(isinstance(item, dict) for item in items):
        table = Table.without_header(file.name, frame_of([items]), first_line=1)
    else:
        raise InputError(f"{file.name} must hold one JSON object for each item.")
    return table if len(filled) == len(items) or not len(table) else table.only([item != {} for item in items])


def of_records(records: Sequence[dict[str, Any]], file: TableFile) -> Table:
    header = list(dict.fromkeys(key for record in records for key in record))
    require_shared_keys(len(header), len(records), file)
    return of_columns({key: [record.get(key) for record in records] for key in header}, file)


def require_shared_keys(width: int, height: int, file: TableFile) -> None:
    if width > limits.COLUMNS or width * height - len(file.text) > limits.MISSING_CELLS:
        raise InputError(f"{file.name}: the objects do not share their keys. Write one object for each item.")


def of_columns(columns: dict[str, Sequence[Any]], file: TableFile) -> Table:
    require_shared_keys(len(columns), 0, file)
    return Table.whole(file.name, list(columns), frame_of(columns.values()), first_line=1)


def layout_of(document: dict[str, Any], expected: Expected) -> str:
    """The layout of one object that holds the whole table. The first four are named as pandas' `orient` is."""
    values = list(document.values())
    if isinstance(document.get("schema"), dict) and isinstance(document.get("data"), list):
        return "table"
    if document.keys() - {"index"} in ({"columns", "data"}, {"name", "data"}):
        return "split"
    if values and all(isinstance(value, dict) for value in values):
        if is_by_row(document, expected):
            return "index"
        if all(value.keys() == values[0].keys() for value in values):
            return "columns"
    if values and all(isinstance(value, list) and len(value) == len(values[0]) for value in values):
        return "lists"
    return "series" if len(document) > 1 and not expected.names_in(list(document)) else "record"


def of_object(document: dict[str, Any], file: TableFile) -> Table:
    match layout_of(document, file.expected):
        case "table":
            return of_items(document["data"], file)
        case "split":
            return of_split(document, file)
        case "index":
            return of_records([{ROW_INDEX: key, **record} for key, record in document.items()], file)
        case "columns":
            index = list(next(iter(document.values())))
            columns = {name: [column[key] for key in index] for name, column in document.items()}
            return of_columns({ROW_INDEX: index, **columns}, file)
        case "lists":
            return of_columns(document, file)
        case "series":  # a value for each key
            cells = frame_of([list(document.values())])
            return Table.without_header(file.name, cells, first_line=1, index=list(document))
    return of_records([document], file)


def is_by_row(document: dict[str, dict[str, Any]], expected: Expected) -> bool:
    """Whether the outer keys name rows, not columns. Rows are mostly numbered, and else the more numerous."""

    def likeness_to_header(keys: list[str]) -> tuple[int, bool, int]:
        return expected.names_in(keys), not all(map(str.isdecimal, keys)), -len(keys)

    outer, inner = list(document), list(next(iter(document.values())))
    return likeness_to_header(inner) > likeness_to_header(outer)


def of_split(document: dict[str, Any], file: TableFile) -> Table:
    """A frame's `columns` or a series' `name`, then `data` by row, and perhaps the `index`."""
    rows, index = document["data"], document.get("index")
    if not isinstance(rows, list) or not (index is None or (isinstance(index, list) and len(index) == len(rows))):
        raise InputError(f'{file.name}: "data" and "index" must be lists with an entry for each row.')
    if "columns" in document:
        header = document["columns"]
    elif document["name"] is None:
        return Table.without_header(file.name, frame_of([rows]), first_line=1, index=index)
    else:
        header, rows = [document["name"]], [[value] for value in rows]
    if not isinstance(header, list) or not all(isinstance(row, list) and len(row) == len(header) for row in rows):
        raise InputError(f'{file.name}: each row of "data" must be a list with a cell for each of the "columns".')
    require_shared_keys(len(header), len(rows), file)
    cells = [[row[place] for row in rows] for place in range(len(header))]
    if index is not None:
        header, cells = [ROW_INDEX, *header], [index, *cells]
    return Table.whole(file.name, header, frame_of(cells), first_line=1)
