"""Keeps near copies out of the picks: of each other, which wastes labels, and of test items, which is leakage."""

from collections.abc import Callable, Sequence

import numpy as np

from hitmiss._core.arrays import Array, spread
from hitmiss._picking.pool import CopyFinder, Texts
from hitmiss._picking.spaces import projection
from hitmiss._similarity import image_copies, text_copies
from hitmiss._similarity.image_store import ImageStore
from hitmiss._similarity.neighbours import connected_groups, merged_groups, most_similar, nearest
from hitmiss._similarity.thumbnails import read_thumbnails

LEAKS = -1
COPY_DISTANCE = 0.2  # of the usual distance from a test item's embedding to the nearest other
ROUNDING = 2e-6  # of a cosine in single precision
SAMPLE = 2000


def text_copy_finder(pool: Texts, tested: Sequence[str]) -> CopyFinder:
    def groups(items: Array) -> Array:
        own = pool(items)
        return np.where(text_copies.copies_among(own, tested) >= 0, LEAKS, text_copies.copy_groups(own))

    return groups


def image_copy_finder(pool: ImageStore, tested: ImageStore) -> CopyFinder:
    others = read_thumbnails(tested.paths(), "Reading the test images")

    def groups(items: Array) -> Array:
        own = read_thumbnails(pool.paths(items), "Reading the shortlist")
        return np.where(image_copies.copies_among(own, others) >= 0, LEAKS, image_copies.copy_groups(own))

    return groups


def embedding_copy_finder(pool: Callable[[Array], Array], tested: Array) -> CopyFinder:
    def groups(items: Array) -> Array:
        project = projection(tested[spread(len(tested), SAMPLE)])
        own, others = project(pool(items)), project(tested)
        least = least_cosine_of_a_copy(others)
        places, similarity = nearest(own, own, 3)
        rows, ranks = np.nonzero(similarity >= least)
        leaks = nearest(own, others, 1).similarity[:, 0] >= least
        return np.where(leaks, LEAKS, connected_groups(len(items), rows, places[rows, ranks]))

    return groups


def least_cosine_of_a_copy(tested: Array) -> float:
    """Between unit vectors, 1 less the cosine is half the squared distance."""
    gaps = 1 - most_similar(tested[spread(len(tested), SAMPLE)], tested, 2).similarity[:, -1]
    distinct = gaps[gaps > ROUNDING]
    usual = float(np.median(distinct)) if len(distinct) else 0
    return 1 - max(COPY_DISTANCE**2 * usual, ROUNDING)


def copy_groups(items: Array, finders: Sequence[CopyFinder]) -> Array:
    """For each of these items of the pool, which may repeat: a number shared by its copies, or `LEAKS`."""
    distinct, places = np.unique(items, return_inverse=True)
    groupings = [np.arange(len(distinct)), *(find(distinct) for find in finders)]
    leaks = np.any([groups == LEAKS for groups in groupings], axis=0)
    return np.where(leaks, LEAKS, merged_groups(groupings))[places]
