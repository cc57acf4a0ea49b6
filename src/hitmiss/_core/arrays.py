"""Small array operations that NumPy lacks."""

from itertools import pairwise
from typing import Any, TypeAlias, TypeGuard

import numpy as np
from numpy.typing import NDArray

from hitmiss._core import _passes, _sorting

Array: TypeAlias = NDArray[Any]

SPARSEST = 16  # with more possible keys than this for each that is given, sorting beats a table


def group(keys: Array, count: int, order: Array | None = None) -> tuple[Array, Array]:
    """Row numbers by rising key, otherwise as in `order`, which may leave some out; and where each key starts."""
    rows, starts = np.empty(len(keys if order is None else order), np.int32), np.zeros(count + 1, np.int64)
    _sorting.group(np.ascontiguousarray(keys, np.int32), order, rows, starts)
    return rows, starts


def rows_by_key(keys: Array, count: int) -> list[Array]:
    rows, starts = group(keys, count)
    return [rows[start:end] for start, end in pairwise(starts.tolist())]


def total_by_key(keys: Array, count: int, weights: Array | None = None) -> Array:
    """`np.bincount`, except that whole weights give whole totals."""
    totals = np.bincount(keys, weights, minlength=count)
    return totals if weights is not None and weights.dtype.kind == "f" else totals.astype(np.int64, copy=False)


def bin_counts(keys: Array, count: int) -> Array:
    """`np.bincount` for keys from 0 to below `count`, without its copy of them and its pass for their range."""
    totals = np.zeros(count, np.int64)
    _passes.count_keys(np.ascontiguousarray(keys, np.int32), totals)
    return totals


def occurring(keys: Array, count: int) -> Array:
    """The distinct ones among keys from 0 to below `count`, rising."""
    if count > SPARSEST * len(keys):
        ordered = np.sort(keys)
        return ordered[np.diff(ordered, prepend=-1) > 0]
    occurs = np.zeros(count, bool)
    occurs[keys] = True
    return np.flatnonzero(occurs)


def is_among(keys: Array, others: Array, count: int) -> Array:
    """`np.isin`, for keys from 0 to below `count`."""
    if count > 8 * SPARSEST * len(keys):  # its table is only read, and sorting would take both lists
        return np.isin(keys, others)
    occurs = np.zeros(count, bool)
    occurs[others] = True
    return occurs.take(keys)


def distinct(keys: Array, count: int) -> tuple[Array, Array]:
    """As `occurring`, with each key's place among them."""
    if count > SPARSEST * len(keys):
        return np.unique(keys, return_inverse=True)
    found, places = occurring(keys, count), np.empty(count, np.int32)
    places[found] = np.arange(len(found))
    return found, places.take(keys)


def take(values: Any, rows: Array | slice) -> Any:
    """Rows of a column that may be absent."""
    if values is None:
        return None
    if isinstance(values, np.ndarray) and values.ndim > 1 and values.flags.c_contiguous and is_row_numbers(rows):
        return values.take(rows, axis=0)  # several times as fast as indexing
    return values[rows]


def is_row_numbers(rows: object) -> TypeGuard[Array]:
    return isinstance(rows, np.ndarray) and rows.dtype.kind == "i"


def all_within(values: Array, limit: float) -> bool:
    """Whether every value lies below `limit` in size. NaN does not."""
    return _passes.all_within(np.ascontiguousarray(values, float).ravel(), limit)


def is_within(values: Array, limit: float) -> Array:
    """`all_within`, by row."""
    if all_within(values, limit):
        return np.ones(len(values), bool)
    return np.all(np.abs(values) < limit, axis=tuple(range(1, values.ndim)))


def inverse(partner: Array, count: int) -> Array:
    """From each seeker's partner, or -1, to the seeker of each of `count` partners, or -1."""
    seeker, taken = np.full(count, -1), np.flatnonzero(partner >= 0)
    seeker[partner[taken]] = taken
    return seeker


def pick(values: Array, rows: Array, blank: float) -> Array:
    """`values[rows]`, with `blank` for -1."""
    picked = take(values, rows) if len(values) else np.empty((len(rows), *values.shape[1:]), values.dtype)
    picked[rows < 0] = blank
    return picked


@np.errstate(invalid="ignore", divide="ignore")
def ratio(part: Any, whole: Any) -> Any:
    """0/0 is NaN: undefined is not zero."""
    return np.divide(part, whole)


def mean_of_defined(values: Array, weights: Array | None = None) -> Any:
    """The mean over the last axis, leaving out what is undefined."""
    defined = ~np.isnan(values)
    share = defined if weights is None else defined * weights
    return ratio((np.where(defined, values, 0) * share).sum(-1), share.sum(-1))


def equal_but_for_rounding(one: Array, other: Array) -> Array:
    """For a model's numbers, whose last digits depend on the batch that the item was in."""
    return np.isclose(one, other, rtol=1e-3, atol=1e-5)


def spread(count: int, most: int) -> Array:
    """At most `most` evenly spaced positions below `count`, the first and the last among them."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.intp)
