"""Approximate nearest neighbours of unit vectors, by an inverted file: k-means cells, of which a query visits a few."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from hitmiss._core.arrays import Array, ratio, rows_by_key, spread
from hitmiss._core.parallel import tracked

EXHAUSTIVE_UP_TO = 4096  # vectors; cells would save nothing on so few
CELLS_VISITED = 12
KMEANS_ROUNDS = 4
KMEANS_SAMPLE = 32  # vectors for each cell
BLOCK = 2**22  # similarities held at once


class Neighbours(NamedTuple):
    """A row for each query, the nearest first. Where there are too few, the place is -1 and the similarity -inf."""

    places: Array
    similarity: Array


def nearest(queries: Array, among: Array, count: int) -> Neighbours:
    """The `count` rows of `among` with the highest cosine similarity to each query."""
    found = Neighbours(np.full((len(queries), count), -1), np.full((len(queries), count), -np.inf, np.float32))
    for visitors, members in cells_to_search(queries, among):
        places, similarity = most_similar(queries[visitors], among[members], count)
        places = np.hstack([found.places[visitors], members[places]])
        similarity = np.hstack([found.similarity[visitors], similarity])
        best = np.argsort(-similarity, axis=1, kind="stable")[:, :count]
        found.places[visitors] = np.take_along_axis(places, best, axis=1)
        found.similarity[visitors] = np.take_along_axis(similarity, best, axis=1)
    return found


def cells_to_search(queries: Array, among: Array) -> Iterator[tuple[Array, Array]]:
    """For each cell: the queries that visit it, and its members."""
    if not len(queries) or not len(among):
        return
    if len(among) <= EXHAUSTIVE_UP_TO:
        yield np.arange(len(queries)), np.arange(len(among))
        return
    centres = cell_centres(among, math.isqrt(len(among)))
    members = rows_by_key(most_similar(among, centres, 1).places[:, 0], len(centres))
    visits = rows_by_key(most_similar(queries, centres, CELLS_VISITED).places.ravel(), len(centres))
    for cell in tracked(range(len(centres)), "Searching for copies", len(centres)):
        if len(visits[cell]) and len(members[cell]):
            yield visits[cell] // CELLS_VISITED, members[cell]


def cell_centres(vectors: Array, count: int) -> Array:
    """Spherical k-means on a sample."""
    sample = vectors[spread(len(vectors), KMEANS_SAMPLE * count)]
    centres = sample[spread(len(sample), count)]
    for _ in range(KMEANS_ROUNDS):
        totals = np.zeros_like(centres)
        np.add.at(totals, most_similar(sample, centres, 1).places[:, 0], sample)
        centres = unit_length(totals)
    return centres


def most_similar(queries: Array, among: Array, count: int) -> Neighbours:
    """Finds the nearest neighbours by exhaustive search, in blocks."""
    count = min(count, len(among))
    found = Neighbours(np.empty((len(queries), count), np.intp), np.empty((len(queries), count), np.float32))
    step = max(BLOCK // len(among), 1)
    for start in range(0, len(queries), step):
        block = slice(start, start + step)
        similarity = queries[block] @ among.T
        rows = np.arange(len(similarity))
        for rank in range(count):  # for a small count, this is faster than partitioning
            best = similarity.argmax(axis=1)
            found.places[block, rank], found.similarity[block, rank] = best, similarity[rows, best]
            similarity[rows, best] = -np.inf
    return found


def unit_length(vectors: Array) -> Array:
    """Along the last axis. A vector of zeros stays as it is."""
    return np.nan_to_num(ratio(vectors, np.linalg.norm(vectors, axis=-1, keepdims=True)))


def connected_groups(count: int, one: Array, other: Array) -> Array:
    """A group's number for each of `count` things, given the pairs that belong together."""
    if not len(one):
        return np.arange(count)
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    links = coo_array((np.ones(len(one), bool), (one, other)), shape=(count, count))
    return connected_components(links, directed=False)[1]


def merged_groups(groupings: Sequence[Array]) -> Array:
    """A group's number for each thing. Two are in one group if any of the groupings has them in one."""
    leaders = []
    for groups in groupings:
        _, firsts, group_of = np.unique(groups, return_index=True, return_inverse=True)
        leaders.append(firsts[group_of])
    count = len(groupings[0])
    return connected_groups(count, np.tile(np.arange(count), len(leaders)), np.concatenate(leaders))
