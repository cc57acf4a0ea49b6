"""Vectors for texts and for the user's own embeddings, in which the cosine says how alike two things are."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from hitmiss._core.abilities import ItemTask
from hitmiss._core.arrays import Array, spread
from hitmiss._core.messages import InputError
from hitmiss._io.analysis_options import AnalysisOptions
from hitmiss._io.columns import as_array
from hitmiss._picking.pool import Space, Texts, Vectors
from hitmiss._similarity.neighbours import unit_length
from hitmiss._similarity.tfidf import TermIndex

BLOCK = 2**14  # rows that are checked at once
VOCABULARY_SAMPLE = 30_000  # texts of the pool
VOCABULARY_CHARACTERS = 2**23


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
            raise InputError(f"{name}[{start + is_finite.argmin()}] holds a number that is not finite. Fix that row.")
    return values


def text_space(examples: list[str], pool: Texts, pool_size: int) -> Space:
    sample = pool(spread(pool_size, VOCABULARY_SAMPLE))
    step = 1 + sum(map(len, sample)) // VOCABULARY_CHARACTERS
    vocabulary = TermIndex.of(examples + sample[::step], fewest=2)
    return Space(vocabulary.vectors(examples), lambda rows: vocabulary.vectors(pool(rows)))


def embedding_space(examples: Array, pool: Callable[[Array], Array]) -> Space:
    project = projection(examples)
    return Space(project(examples), lambda rows: project(pool(rows)))


def projection(examples: Array) -> Callable[[Array], Array]:
    """From embeddings to unit vectors. A row of NaN, which stands for a missing image, becomes zeros.

    They are centred first, since a model's embeddings share a large part that would make everything alike. One more
    coordinate, of the typical size, keeps points apart that differ only in their distance from the centre.
    """
    present = examples[~np.isnan(examples[:, 0])]
    centre = present.mean(axis=0, dtype=float) if len(present) else np.zeros(examples.shape[1])
    size = np.sqrt(np.mean((present - centre) ** 2)) if len(present) else 0

    def project(embeddings: Array) -> Array:
        lifted = np.ones((len(embeddings), len(centre) + 1), np.float32)
        lifted[:, :-1] = (embeddings - centre) / (size or 1)
        return unit_length(lifted)

    return project


def cosines(one: Vectors, other: Vectors) -> Array:
    """A row for each of `one`. Things that are opposed are merely unlike."""
    products = one @ other.T
    return np.maximum(products, 0, out=products) if isinstance(products, np.ndarray) else products.toarray()
