"""A class map: pairs of an old name and a new one, from a table, a JSON object, a dict or a list."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from hitmiss._core.labels import class_name
from hitmiss._core.messages import InputError, quoted
from hitmiss._io.columns import text_of
from hitmiss._io.files import Reading, is_path, shown
from hitmiss._io.json_text import parse_json
from hitmiss._options import Options

OLD, NEW = {"from", "old", "source", "original"}, {"to", "new", "target", "mapped", "merged"}
HEADING_WORDS = frozenset({*OLD, *NEW, "class", "label", "name"})


def read_class_map(source: Any, reading: Reading) -> dict[str, str]:
    if is_path(source) and os.fspath(source).lower().endswith(".json"):
        source = parse_json(reading.text(source).encode(), shown(source))
        if not isinstance(source, dict):
            raise InputError('A class map in JSON is one object, as in {"truck": "car"}.')
    pairs = source.items() if isinstance(source, Mapping) else source
    if not isinstance(source, Mapping | list | tuple):
        pairs = pairs_in_table(source, reading)
    renames: dict[str, str] = {}
    for pair in pairs:
        if not isinstance(pair, list | tuple) or len(pair) != 2:
            raise InputError(f"The class map must hold pairs of an old name and a new one, but has {quoted(pair)}.")
        old, new = (class_name(text_of(name)) for name in pair)
        if renames.setdefault(old, new) != new or not (old and new):
            raise InputError(
                f"The class map must give {quoted(old)} exactly one new name. Drop classes with {Options.exclude}."
            )
    return renames


def pairs_in_table(source: Any, reading: Reading) -> Iterable[Any]:
    """The header is optional, so in a file it may be the first pair."""
    from hitmiss._io.tables import Expected, header_key, read_table

    table = read_table(source, reading, Expected(HEADING_WORDS, header_is_optional=True))
    words = {name: set(header_key(name).split("_")) for name in table.names}
    old, new = ([name for name in words if words[name] & side and words[name] <= HEADING_WORDS] for side in (OLD, NEW))
    if len(old) == len(new) == 1 and old != new:
        return zip(table.texts(old[0]).texts(), table.texts(new[0]).texts(), strict=True)
    rows = [[cell for cell in map(text_of, row) if cell.strip()] for row in (table.header, *table.frame.rows())]
    has_header = not is_path(source) or all(used <= HEADING_WORDS for used in words.values())
    for place, row in enumerate(rows, -1):
        if len(row) != 2:
            where = table.locate(place) if place >= 0 else f"{table.name}, row {table.first_line - 1}"
            raise InputError(f"{where}: a class map needs two columns, the old name and the new, not {quoted(row)}.")
    return rows[has_header:]
