"""The things that were judged, rows of a table or images: what is known of each, and how two sets of them pair up."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from msgspec import field
from msgspec.structs import replace

from hitmiss._core.arrays import Array, take
from hitmiss._core.frozen import Frozen
from hitmiss._core.labels import Labels
from hitmiss._core.messages import InputError, counted, some
from hitmiss._options import Options, either

MOST_DISTINCT_WEIGHTS = 20
FEWEST_ROWS = 5  # for each distinct weight, on average; with fewer, the weights are the rows' own
GAP = 2  # among many distinct weights, a step by this factor starts another stratum
Column: TypeAlias = Labels | Array  # text, where "" is missing; or floats, where NaN is


WHERE_COLUMNS_ARE = f"Columns come from the table, or {either('', 'for a detector ')}from {Options.meta}."


def strata_from_weights(weights: Array) -> Array:
    """The stratum of each row, from 0."""
    distinct = np.unique(weights)
    if len(distinct) <= min(MOST_DISTINCT_WEIGHTS, len(weights) / FEWEST_ROWS):
        starts = distinct[1:]
    else:
        starts = distinct[1:][distinct[1:] >= GAP * distinct[:-1]]
    return np.searchsorted(starts, weights, "right")


def as_labels(column: Column) -> Labels:
    if isinstance(column, Labels):
        return column
    distinct, codes = np.unique(column, return_inverse=True)
    names = ("" if value != value else repr(value).removesuffix(".0") for value in distinct.tolist())
    return Labels(codes.astype(np.int32), tuple(names))


def joined_column(parts: Sequence[Column]) -> Column:
    numbers = [part for part in parts if not isinstance(part, Labels)]
    return np.concatenate(numbers) if len(numbers) == len(parts) else Labels.joined(list(map(as_labels, parts)))


class Items(Frozen):
    count: int
    ids: Labels | None = None
    weights: Array | None = None
    groups: Labels | None = None
    columns: Mapping[str, Column] = field(default_factory=dict)
    dropped: Array = field(default_factory=lambda: np.empty(0, np.int64))  # the input's places that a filter took out
    strata: Labels | None = None  # the items were sampled within these, each at its own rate
    index: Any = None  # the pandas index that the input had, if any; it is not saved

    def __getitem__(self, rows: Array) -> "Items":
        columns = {name: column[rows] for name, column in self.columns.items()}
        ids, weights, groups = take(self.ids, rows), take(self.weights, rows), take(self.groups, rows)
        return Items(len(rows), ids, weights, groups, columns, strata=take(self.strata, rows))

    @classmethod
    def joined(cls, parts: Sequence["Items"]) -> "Items":
        ids = all_or_none([part.ids for part in parts], "ids")
        weights = all_or_none([part.weights for part in parts], "weights")
        groups = all_or_none([part.groups for part in parts], "groups")
        strata = all_or_none([part.strata for part in parts], "strata")
        shared = [name for name in parts[0].columns if all(name in part.columns for part in parts)]
        firsts = np.cumsum([0, *(part.count + len(part.dropped) for part in parts)])
        return cls(
            sum(part.count for part in parts),
            Labels.joined(ids) if ids else None,
            np.concatenate(weights) if weights else None,
            Labels.joined(groups) if groups else None,
            {name: joined_column([part.columns[name] for part in parts]) for name in shared},
            np.concatenate([part.dropped + first for part, first in zip(parts, firsts, strict=False)]),
            Labels.joined(strata) if strata else None,
        )

    @property
    def total(self) -> float:
        return self.count if self.weights is None else float(self.weights.sum())

    @property
    def independent(self) -> bool:
        """Whether every item is one trial, so that counts of items are binomial."""
        return self.weights is None and self.groups is None

    @cached_property
    def sampling_strata(self) -> Array:
        """The stratum of each item of a weighted sample: as stated, or else as the weights show."""
        assert self.weights is not None
        return strata_from_weights(self.weights) if self.strata is None else self.strata.codes.astype(np.intp)

    @property
    def unit_count(self) -> int:
        return self.count if self.groups is None else len(self.groups.names)

    def units(self) -> Array:
        """What each item is resampled with: its group, or only itself."""
        return (
            np.arange(self.count, dtype=np.int32)
            if self.groups is None
            else self.groups.codes.astype(np.int32, copy=False)
        )

    def places(self, rows: Array) -> Array:
        """In the input, from 0."""
        return rows + np.searchsorted(self.dropped - np.arange(len(self.dropped)), rows, "right")

    def dropping(self, rows: Array) -> Array:
        return np.sort(np.r_[self.dropped, self.places(rows)])

    def names(self, rows: Array) -> list[str]:
        """Ids; or, without them, places."""
        if self.ids is None:
            return list(map(str, self.places(rows).tolist()))
        return [self.ids.names[code] for code in self.ids.codes[rows].tolist()]


def all_or_none(values: Sequence[object], what: str) -> list:  # type: ignore[type-arg]
    """The parts' values of a field that either all of them have, or none."""
    present = [value for value in values if value is not None]
    if 0 < len(present) < len(values):
        raise InputError(f"Only some of the parts have {what}. Evaluate every part with the same options.")
    return present


def different_test_sets(how: str) -> InputError:
    remedy = f"Evaluate both models on the same items. To compare two sets of items, use {Options.unpaired}."
    return InputError(f"The two were evaluated on different test sets: {how}. {remedy}")


def same_order(old: Items, new: Items) -> Array | None:
    """The new items' rows in the old order, where both have ids. Without ids, the order must be the same."""
    if old.ids is None or new.ids is None:
        if old.count != new.count:
            raise different_test_sets(f"the old has {counted(old.count, 'item')} and the new {new.count:,}")
        return None
    if odd := sorted(set(old.ids.names) ^ set(new.ids.names)):
        raise different_test_sets(f"only one of them has {counted(len(odd), 'id')} ({some(odd)})")
    return np.argsort(new.ids.among(old.ids.names))[old.ids.codes]


def shared_items(old: Items, new: Items) -> Items:
    if not np.array_equal(np.asarray(old.weights), np.asarray(new.weights)):
        why = f"with {Options.partial_labels}, name the {Options.strata} in which the labelled rows were chosen"
        raise different_test_sets(f"their weights differ{f' ({why})' if old.strata and new.strata else ''}")
    if old.groups and new.groups and (old.groups.codes != new.groups.among(old.groups.names)).any():
        raise different_test_sets("their groups differ")
    ids, groups, strata = old.ids or new.ids, old.groups or new.groups, old.strata or new.strata
    return replace(old, ids=ids, groups=groups, strata=strata, columns={**old.columns, **new.columns})
