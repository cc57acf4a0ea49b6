"""From what `by` and `folds` name or hold, to a column of the items and its slices."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from msgspec.structs import replace

from hitmiss._core.abilities import ItemTask
from hitmiss._core.items import Column, Items, joined_column
from hitmiss._core.labels import Labels
from hitmiss._core.messages import InputError, quoted, some
from hitmiss._core.task import Task
from hitmiss._io import columns
from hitmiss._io.columns import index_of, is_reordered, two_orders
from hitmiss._io.meta import column_of
from hitmiss._io.periods import NAMES, periods_among
from hitmiss._options import Options, Subject
from hitmiss._stats.binning import bins_for
from hitmiss._stats.slice_tests import Slicing

CROSS = "+"


def slicings_by(task: Task, by: Any, period: str | None) -> list[Slicing]:
    """`by` is a column's name, several names, the values, values by id, or a dict of any of these by name."""
    if period not in (None, *NAMES):
        raise InputError(f"{Options.period} must be day, week or month, but is {quoted(period)}.")
    sliced = ItemTask.require(task.labelled, "Slicing")
    # By the name of each slicing: the one column that it has, or those that it crosses.
    found = {
        name: {part: column_with_population(sliced, each, part) for part, each in crossed(name, values, sliced.items)}
        for name, values in by_name(by, sliced.items).items()
    }
    every = {part: column for parts in found.values() for part, column in parts.items()}
    periods = periods_among(every, period)
    slicings = []
    for name, parts in found.items():
        if len(parts) > 1:
            slicings.append(Slicing.of(name, crossing([periods.get(x, column) for x, column in parts.items()]), True))
        elif name in periods:
            slicings.append(Slicing.of_periods(name, periods[name]))
        else:
            slicings.append(Slicing.of(name, parts[name], is_named=True))
    return [without_population(slicing, sliced.items.count) for slicing in slicings]


def has_column(items: Items, name: str) -> bool:
    return name.strip().casefold() in map(str.casefold, items.columns) or name in items.columns


def crossed(name: str, values: Any, items: Items) -> list[tuple[str, Any]]:
    """The names and the values of the columns that one slicing crosses. A column's own name may hold a plus."""
    if not (isinstance(values, str) and CROSS in values) or has_column(items, values):
        return [(name, values)]
    parts = dict.fromkeys(part.strip() for part in values.split(CROSS))
    return [(part, part) for part in parts] if len(parts) > 1 else [(name, values)]


def crossing(parts: Sequence[Column]) -> Labels:
    length = min(map(len, parts))  # only some of the columns may go on with the population
    binned = [(bins_for(part), part) for part in parts]
    return Labels.crossed([Labels(bins.place(part)[:length], bins.names) for bins, part in binned], CROSS)


def column_with_population(task: ItemTask, values: Any, name: str) -> Column:
    """The items' values, and then those of their whole population, where it has them. Both are then cut alike."""
    own, population = values_of(task, values, name), task.population
    if population is None:
        return own
    if isinstance(values, str) and not has_column(population.items, values):
        return own
    if not isinstance(values, str | Mapping) and len(values) == len(own):
        return own
    whole = values_among(population.items, values, name, Options.by, lambda column: column)
    unlabelled = whole[np.flatnonzero(~population.has_label)]
    is_blank = unlabelled.names == ("",) if isinstance(unlabelled, Labels) else np.isnan(unlabelled).all()
    return own if len(unlabelled) and is_blank else joined_column([own, whole])


def without_population(slicing: Slicing, count: int) -> Slicing:
    if len(slicing.places) == count:
        return slicing
    return replace(slicing, places=slicing.places[:count], population_places=slicing.places[count:])


def by_name(by: Any, items: Items) -> dict[str, Any]:
    def is_name(name: object) -> bool:
        return isinstance(name, str) and all(part in items.columns for part, _ in crossed(name, name, items))

    if isinstance(by, str):
        return {by: by}
    if isinstance(by, list | tuple) and all(map(is_name, by)):
        return {name: name for name in by}
    if not isinstance(by, Mapping) or is_by_id(by):
        return {str(getattr(by, "name", None) or "by"): by}
    return {str(name): values for name, values in by.items()}


def is_by_id(by: Mapping[Any, Any]) -> bool:
    return all(np.isscalar(value) or value is None for value in by.values()) and list(by) != list(by.values())


def require_index_order(items: Items, values: Any, name: str) -> None:
    """Refuses a pandas series that has the items' index in another order."""
    if items.index is None:
        return
    kept = items.index[items.places(np.arange(items.count))] if len(items.dropped) else items.index
    if is_reordered(items.index, index_of(values)) or is_reordered(kept, index_of(values)):
        raise two_orders("truth", name)


def values_of(task: ItemTask, values: Any, name: str, option: Subject = Options.by) -> Column:
    return values_among(task.items, values, name, option, task.in_item_order)


def values_among(
    items: Items, values: Any, name: str, option: Subject, in_item_order: Callable[[Column], Column]
) -> Column:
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
    return in_item_order(column)
