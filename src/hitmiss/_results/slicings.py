"""From what the user passes as `by` to columns with a value for each item."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from hitmiss._core.abilities import ItemTask
from hitmiss._core.items import Column, Items
from hitmiss._core.messages import InputError, some
from hitmiss._core.task import Task
from hitmiss._io import columns
from hitmiss._io.meta import column_of
from hitmiss._io.pandas_index import index_of, is_reordered, two_orders
from hitmiss._options import Options, Subject

if TYPE_CHECKING:
    from hitmiss._stats.slice_tests import Slicing


def slicings_of(task: Task, by: Any) -> list["Slicing"]:
    """`by` is a column's name, several names, the values, values by id, or a dict of any of these by name."""
    if by is None:
        return []
    from hitmiss._stats.slice_tests import Slicing

    sliced = ItemTask.require(task, "Slicing")
    named = by_name(by, sliced.items)
    return [Slicing.of(name, values_of(sliced, values, name), is_named=True) for name, values in named.items()]


def by_name(by: Any, items: Items) -> dict[str, Any]:
    if isinstance(by, str):
        return {by: by}
    if isinstance(by, list | tuple) and all(isinstance(name, str) and name in items.columns for name in by):
        return {name: name for name in by}
    if not isinstance(by, Mapping) or is_by_id(by):
        return {str(getattr(by, "name", None) or "by"): by}
    return {str(name): values for name, values in by.items()}


def require_index_order(items: Items, values: Any, name: str) -> None:
    """Refuses a pandas series that has the items' index in another order."""
    if items.index is None:
        return
    kept = items.index[items.places(np.arange(items.count))] if len(items.dropped) else items.index
    if is_reordered(items.index, index_of(values)) or is_reordered(kept, index_of(values)):
        raise two_orders("truth", name)


def is_by_id(by: Mapping[Any, Any]) -> bool:
    return all(np.isscalar(value) or value is None for value in by.values()) and list(by) != list(by.values())


def values_of(task: ItemTask, values: Any, name: str, option: Subject = Options.by) -> Column:
    items = task.items
    if isinstance(values, str):
        return column_of(items, values, option)
    if isinstance(values, Mapping):
        given, ids = {columns.text_of(key): x for key, x in values.items()}, items.names(np.arange(items.count))
        if given.keys().isdisjoint(ids):
            raise InputError(f"The keys of {name} ({some(given)}) are not the items' ids ({some(ids)}).")
        return columns.attribute([given.get(key) for key in ids], name)
    require_index_order(items, values, name)
    column = columns.attribute(values, name)
    if len(items.dropped) and len(column) == items.count + len(items.dropped):
        return column[items.places(np.arange(items.count))]
    if len(column) != items.count:
        raise InputError(f"There are {items.count:,} items, but {name} has {len(column):,} values. Give one for each.")
    return task.in_item_order(column)
