"""Edits a table of JSON, in any layout that is read. A value keeps its type."""

import re
from collections.abc import Iterable
from functools import cache, cached_property
from typing import Any

from hitmiss._io.editing.edits import LINE_END, Cell, SourceText, Splice, TableEdits
from hitmiss._io.editing.json_nodes import Literal, Node, nodes_between
from hitmiss._io.files import lines_of
from hitmiss._io.tables.json_tables import NEXT_LINE, decode, layout_of
from hitmiss._io.tables.table_file import TableFile

NUMBER = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?", re.ASCII)


class Lines(Node):
    """JSON Lines, as an array without brackets."""

    is_object = False

    @cached_property
    def children(self) -> list[Node]:
        return list(nodes_between(self.text, self.start, self.end, have_keys=False))

    @property
    def separator(self) -> str:
        return found[0] if (found := LINE_END.search(self.text)) else "\n"


def layout_in(file: TableFile) -> str:
    """One of the reader's layouts; or "lines", or "items" for a list."""
    text = file.text[:].decode()
    if NEXT_LINE.search(text):
        return "lines"
    return "items" if text.lstrip().startswith("[") else layout_of(decode(text), file.expected)


def edited(file: TableFile, edits: TableEdits) -> bytes:
    source, layout = SourceText(file.data, file.reading.encoding), layout_in(file)
    root, places = Node.root(source.text), edits.places.tolist()
    if layout in ("lists", "columns"):
        return source.spliced(edited_columns(root, edits))
    if layout in ("lines", "record"):
        filled = (number for number, line in enumerate(lines_of(source.text.rstrip())) if line.strip())
        ranks = {number: rank for rank, number in enumerate(filled)} if layout == "lines" else {0: 0}
        rows: Node = Lines(root.text, root.start, root.end)
        places = [ranks[place] for place in places]
    else:
        rows = root.members["data"] if layout in ("table", "split") else root
    is_frame = layout == "split" and "columns" in root.members
    index = root.members.get("index") if layout == "split" else None
    if index is None or not index.is_array:
        return source.spliced(edited_rows(rows, places, edits, 0, is_frame))
    # The reader puts the index before named columns, and after a bare series.
    splices = edited_rows(rows, places, edits, int(edits.table.has_header), is_frame)
    labels = [typed(row.get(0), index.children[-1]) for row in edits.added]
    return source.spliced([*splices, *index.rearranged(edits.removed, labels)])


def edited_rows(rows: Node, places: list[int], edits: TableEdits, first_column: int, is_frame: bool) -> list[Splice]:
    """Each child of `rows` is an object, a list of cells or one cell. `places` are theirs, by row of the table."""
    header = edits.table.header
    lists_are_cells = (
        not is_frame and len(edits.table.names) == 1 and edits.table.frame.dtypes[first_column].is_nested()
    )

    def cell(row: Node, column: int) -> Node | None:
        if row.is_object:
            return next((node for key, node in row.members.items() if key.strip() == header[column]), None)
        return row.children[column - first_column] if row.is_array and not lists_are_cells else row

    @cache
    def example(column: int) -> Node | None:
        return first_filled(cell(rows.children[place], column) for place in places)

    splices = []
    for row, cells in edits.changed.items():
        node, lacking = rows.children[places[row]], {}
        for column, value in cells.items():
            old = cell(node, column)
            like = first_filled([old]) or example(column)
            if old is not None:
                splices.append(old.replaced(typed(value, like), like))
            elif value is not None:
                lacking[header[column]] = typed(value, like)
        splices += node.rearranged(added=lacking)

    def new_row(cells: dict[int, Cell]) -> Any:
        columns = range(int(rows.is_object) or first_column, len(header))  # without the index
        values = {header[column]: typed(cells.get(column), example(column)) for column in columns}
        return values if rows.children[0].is_object else list(values.values())

    added: Any = {row[0]: new_row(row) for row in edits.added} if rows.is_object else list(map(new_row, edits.added))
    return splices + rows.rearranged({places[row] for row in edits.removed}, added)


def edited_columns(root: Node, edits: TableEdits) -> list[Splice]:
    """Each member of `root` is a column: a list of cells, or an object that has them by the rows' index."""
    first, places = root.children[0], edits.places.tolist()
    keys, splices = list(first.members), []
    for column, node in enumerate(root.members.values(), int(first.is_object)):
        cells = [node.members[key] for key in keys] if first.is_object else node.children
        example = first_filled(cells)
        for row, new in edits.changed.items():
            if column in new:
                like = first_filled([cells[places[row]]]) or example
                splices.append(cells[places[row]].replaced(typed(new[column], like), like))
        gone = {cells[places[row]] for row in edits.removed}
        added: Any = [typed(row.get(column), example) for row in edits.added]
        if first.is_object:
            added = dict(zip((row[0] for row in edits.added), added, strict=True))
        splices += node.rearranged({place for place, child in enumerate(node.children) if child in gone}, added)
    return splices


def first_filled(nodes: Iterable[Node | None]) -> Node | None:
    """The first that shows the type of its column."""
    for node in nodes:
        if node is not None and (node.children or node.source[0] not in "nN[{"):
            return node
    return None


def typed(cell: Cell, example: Node | None) -> Any:
    """A text becomes a number or a truth value, unless the example is a string."""
    if isinstance(cell, list):
        element = example.children[0] if example and example.children else example
        return [typed(text, element) for text in cell]
    if cell is None or example is None or example.source.startswith('"'):
        return cell
    if cell.lower() in ("true", "false"):
        return Literal(cell.lower())
    return Literal(cell) if NUMBER.fullmatch(cell) else cell
