"""Columns that describe the items, from a table of their own."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from hitmiss._core.arrays import Array
from hitmiss._core.items import WHERE_COLUMNS_ARE, Column, Items, as_labels
from hitmiss._core.labels import positions
from hitmiss._core.messages import InputError, counted, quoted, some, suggest
from hitmiss._io import columns
from hitmiss._io.files import Reading
from hitmiss._options import Options, Subject


def with_meta(items: Items, source: object, file_names: Sequence[str] | None, reading: Reading) -> Items:
    """The table has a row for each item. An image may go by its id or by its file name."""
    import polars as pl

    from hitmiss._io.annotations.annotations import Image
    from hitmiss._io.annotations.box_table import IMAGE
    from hitmiss._io.annotations.image_join import find_images
    from hitmiss._io.tables import Attributes, Expected, read_table

    if items.ids is None and file_names is None:
        raise InputError(f"{Options.meta} is joined on the items' ids. Name their column with {Options.ids}.")
    table = read_table(source, reading, Expected(frozenset(("id", *IMAGE))))
    ids = items.names(np.arange(items.count))
    images = list(map(Image, ids, file_names or ()))

    def places_by(key: str) -> Array:
        names = table.texts(key).texts().tolist()
        return find_images(names, images) if images else positions(names, ids)

    keys = [name for name in ("id", *IMAGE) if name in table] or table.header[:1]
    key, places = max(((key, places_by(key)) for key in keys), key=lambda found: (found[1] >= 0).sum())
    known = np.flatnonzero(places >= 0)
    if not known.size:
        raise InputError(
            f"Column {quoted(key)} of {table.name} names none of the items ({some(ids)}). Head theirs 'id'."
        )
    if (repeats := np.bincount(places[known]) > 1).any():
        raise InputError(f"{table.name} has several rows for {quoted(ids[repeats.argmax()])}. Give each item one.")
    rows = np.full(items.count, len(table))  # a blank row, added below
    rows[places[known]] = known
    if lacking := [ids[item] for item in np.flatnonzero(rows == len(table))]:
        reading.note("missing_meta", f"{table.name} has no row for {counted(len(lacking), 'item')} ({some(lacking)}).")
    in_order = replace(table, frame=pl.concat([table.frame, table.frame.clear(1)])[rows])
    return replace(items, columns={**items.columns, **Attributes([in_order], [table.header[table.matches(key)[0]]])})


def column_name(items: Items, name: str, option: Subject) -> str:
    """The column's own spelling of a name that the user gave in any letter case."""
    known = list(items.columns)
    alike = [each for each in known if each.casefold() == name.strip().casefold()]
    if not alike:
        remedy = suggest(name, known) if known else WHERE_COLUMNS_ARE
        raise InputError(f"{option}: there is no column {quoted(name)}. {remedy}") from None
    return name if name in alike else alike[0]


def column_of(items: Items, name: str, option: Subject) -> Column:
    try:
        return items.columns[name]
    except KeyError:
        return items.columns[column_name(items, name, option)]


def grouped_by(items: Items, name: str) -> Items:
    origin = columns.Origin(name, lambda row: f"item {quoted(items.names(np.array([row]))[0])}")
    return replace(items, groups=columns.groups(as_labels(column_of(items, name, Options.groups)), origin))
