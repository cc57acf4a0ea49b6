"""Checks the embeddings that a user brings."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from hitmiss._core.abilities import ItemTask
from hitmiss._core.arrays import Array
from hitmiss._core.messages import InputError
from hitmiss._io.analysis_options import AnalysisOptions
from hitmiss._io.columns import as_array

BLOCK = 2**14  # rows that are checked at once


class Embeddings(NamedTuple):
    tested: Array  # by item
    of_pool: Callable[[Array], Array]  # of these items; the pool's are never copied whole


def embeddings_of(options: AnalysisOptions, task: ItemTask, pool_places: Array) -> Embeddings | None:
    """`pool_places` is where each item of the pool stood in the user's input."""
    if options.embeddings is None:
        return None
    items = task.items
    tested = checked(options.embeddings, "embeddings", {items.count, items.count + len(items.dropped)}, "evaluation")
    pool = checked(options.pool_embeddings, "pool_embeddings", {len(pool_places)}, "pool")
    if tested.shape[1] != pool.shape[1]:
        raise InputError(
            f"embeddings has {tested.shape[1]} numbers an item, but pool_embeddings has {pool.shape[1]}. "
            "Make both with the same model."
        )
    rows = np.arange(items.count)
    places = task.in_item_order(rows) if len(tested) == items.count else items.places(rows)
    return Embeddings(tested[np.asarray(places)], lambda items: pool[pool_places[items]])


def checked(given: object, name: str, counts: set[int], owner: str) -> Array:
    values = as_array(given, name)
    if values.ndim != 2 or not values.shape[1] or len(values) not in counts or values.dtype.kind not in "biuf":
        raise InputError(
            f"{name} must have a row of numbers for each of the {owner}'s {min(counts):,} items, "
            f"but holds {values.dtype} in the shape {values.shape}."
        )
    for start in range(0, len(values), BLOCK):
        is_finite = np.isfinite(values[start : start + BLOCK]).all(axis=1)
        if not is_finite.all():
            raise InputError(f"{name}[{start + is_finite.argmin()}] holds a number that is not finite. Mend that row.")
    return values
