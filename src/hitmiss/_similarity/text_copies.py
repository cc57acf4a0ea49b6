"""Near copies of texts: those that share most of their words and pairs of words, whatever the case and punctuation.

MinHash proposes the candidates, and their exact Jaccard similarity decides. Exact copies are always candidates.
"""

from collections.abc import Callable, Sequence
from itertools import chain

import numpy as np

from hitmiss._core.arrays import Array
from hitmiss._core.parallel import tracked
from hitmiss._similarity.neighbours import connected_groups
from hitmiss._similarity.tfidf import chunks, term_counts

LEAST_JACCARD = 0.8
BANDS, HASHES_PER_BAND = 12, 5  # a pair at the least similarity shares some band 99 times in 100
WIDTHS = (1, 2, 4)  # in bands
PAIRS_AT_ONCE = 50_000


def copies_among(queries: Sequence[str], among: Sequence[str]) -> Array:
    """For each of `queries`, the place of a near copy in `among`, or -1."""
    texts = [*among, *queries]
    later, first = candidates(texts, lambda later, first: (later >= len(among)) & (first < len(among)))
    similarity = jaccard(texts, later, first)
    copies = np.argsort(similarity, kind="stable")[
        np.count_nonzero(similarity < LEAST_JACCARD) :
    ]  # the best comes last
    found = np.full(len(queries), -1)
    found[later[copies] - len(among)] = first[copies]
    return found


def copy_groups(texts: Sequence[str]) -> Array:
    """A group's number for each text."""
    later, first = candidates(texts, np.not_equal)
    copies = jaccard(texts, later, first) >= LEAST_JACCARD
    return connected_groups(len(texts), later[copies], first[copies])


def candidates(texts: Sequence[str], is_wanted: Callable[[Array, Array], Array]) -> tuple[Array, Array]:
    """Each text with the first that shares a band with it, so that a thousand copies make only a thousand pairs.

    Texts of one template share bands without being copies, so the first may be the wrong one. Wider bands, made of
    several, tell such texts apart.
    """
    *bands, whole = band_keys(texts)
    worded = np.flatnonzero(whole)
    wider = (np.sum((bands * 2)[start : start + width], axis=0) for width in WIDTHS for start in range(BANDS))
    pairs = []
    for band in chain([whole], wider):
        _, firsts, bucket = np.unique(band[worded], return_index=True, return_inverse=True)
        first = worded[firsts[bucket]]
        pairs.append((worded * len(texts) + first)[is_wanted(worded, first)])
    every = np.sort(np.concatenate(pairs))
    return np.divmod(every[np.diff(every, prepend=-1) > 0], max(len(texts), 1))


def band_keys(texts: Sequence[str]) -> Array:
    """A key for each band and text; the last band is a hash of all the terms. A text with no words has zeros."""
    multipliers = np.random.default_rng(0).integers(2**64, size=(BANDS, HASHES_PER_BAND), dtype=np.uint64) | 1
    keys = np.zeros((BANDS + 1, len(texts)), np.uint64)
    parts = list(chunks(texts))
    for chunk in tracked(parts, "Searching for copies", len(parts)):
        terms = term_counts(texts[chunk])
        owners, starts = np.unique(terms["text"].to_numpy(), return_index=True)
        hashes = terms["key"].to_numpy()
        keys[-1, chunk][owners] = np.add.reduceat(hashes, starts)
        for band, own in zip(keys[:-1], multipliers, strict=True):
            band[chunk][owners] = sum(np.minimum.reduceat(hashes * multiplier, starts) for multiplier in own)
    return keys


def jaccard(texts: Sequence[str], one: Array, other: Array) -> Array:
    """For pairs of places: the share of their terms that both texts hold."""
    from scipy.sparse import csr_array

    similarity = np.zeros(len(one))
    for start in range(0, len(one), PAIRS_AT_ONCE):
        batch = slice(start, start + PAIRS_AT_ONCE)
        involved, places = np.unique([one[batch], other[batch]], return_inverse=True)  # each text is split only once
        terms = term_counts([texts[place] for place in involved.tolist()])
        columns = terms["key"].rank("dense").to_numpy()
        holds = csr_array((np.ones(len(terms), bool), (terms["text"].to_numpy(), columns)))
        left, right = (holds[rows] for rows in places.reshape(2, -1))
        both = np.diff(left.multiply(right).tocsr().indptr)
        similarity[batch] = both / (np.diff(left.indptr) + np.diff(right.indptr) - both)
    return similarity
