"""Near copies of images: re-encoded, resized, padded, flipped, turned or cropped, or the next frame of a video.

Fingerprints propose a few candidates for each image. Each is then aligned with it and compared in detail.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from hitmiss._core.arrays import Array
from hitmiss._core.parallel import tracked
from hitmiss._similarity.neighbours import connected_groups, nearest
from hitmiss._similarity.thumbnails import ORIENTATIONS, SIDE, fingerprints, is_blank, oriented

STEPS = (3.0, 2.0, 1.5, 1.0, 1.0)  # the blur at each step of the alignment, in pixels
TILE = 8
FAINT = 0.5  # grey levels; detail below this is noise
PLAIN_SHARES = (0.4, 0.7)  # a photograph has less than the first, and a silhouette about the second
FINENESS = (0.2, 0.5)  # an enlarged digit has about the first, and a photograph more than the second
CENTRES = ((np.arange(SIDE) + 0.5) / SIDE - 0.5).astype(np.float32)  # of the pixels, from the middle
# The parts of an image that a crop may have kept: left, top and side. The first is all of it.
WINDOWS = np.array([(0, 0, 1), (0.11, 0.11, 0.78), *((x, y, 0.82) for x in (0.02, 0.16) for y in (0.02, 0.16))])
CANDIDATES = 3
LEAST_FINGERPRINT = 0.75  # cosine similarity
LEAST_LAYOUT = 0.8  # correlation of the whole
LEAST_DETAIL = (0.7, 0.97)  # correlation of the detail: for photographs, and for the simplest images
PAIRS_AT_ONCE = 64


@cache
def gaussian(sigma: float) -> Array:
    distance = np.abs(CENTRES[:, None] - CENTRES) * SIDE / sigma
    kernel = np.where(distance < 4, np.exp(-0.5 * distance**2), 0)  # subnormal floats in the tails would be slow
    return kernel / kernel.sum(axis=1, keepdims=True)


def blurred(image_files: Array, sigma: float) -> Array:
    return gaussian(sigma) @ image_files @ gaussian(sigma).T


def warped(image_files: Array, warps: Array) -> tuple[Array, Array]:
    """Each image resampled, and the mask of the pixels that fall within it.

    A warp is the shift in x and y, then the scale in x and y.
    """
    positions = warps[:, :2, None] + warps[:, 2:, None] * CENTRES
    inside = np.abs(positions) < 0.5
    positions = np.clip(positions, CENTRES[0], CENTRES[-1])
    bilinear = np.maximum(1 - SIDE * np.abs(positions[..., None] - CENTRES), 0)
    across, down = bilinear[:, 0], bilinear[:, 1]
    return down @ image_files @ across.transpose(0, 2, 1), inside[:, 1, :, None] & inside[:, 0, None, :]


def standardised(image_files: Array, mask: Array) -> Array:
    """With mean 0 and length 1 within the mask, and 0 outside it."""
    pixels = np.maximum(mask.sum(axis=(1, 2), keepdims=True, dtype=np.float32), 1)
    centred = (image_files - (image_files * mask).sum(axis=(1, 2), keepdims=True) / pixels) * mask
    return centred / (np.linalg.norm(centred, axis=(1, 2), keepdims=True) + 1e-6)


def aligned(fixed: Array, moving: Array, warps: Array) -> Array:
    """Better warps of `moving` onto `fixed`, by Gauss-Newton steps from coarse to fine (Lucas-Kanade)."""
    for sigma in STEPS:
        moved, mask = warped(moving, warps)
        target, moved = (standardised(blurred(image_files, sigma), mask) for image_files in (fixed, moved))
        down, across = np.gradient((target + moved) * (SIDE / 2), axis=(1, 2))
        slopes = np.stack([across, down, across * CENTRES, down * CENTRES[:, None]], axis=1) * interior(mask)[:, None]
        slopes = slopes.reshape(len(fixed), 4, -1)
        curvature = slopes @ slopes.transpose(0, 2, 1) + 1e-3 * np.eye(4, dtype=np.float32)
        step = np.linalg.solve(curvature, slopes @ (target - moved).reshape(len(fixed), -1, 1))[..., 0]
        warps = warps + np.clip(step, -0.1, 0.1) * np.tile(warps[:, 2:], 2)
    return warps


def interior(mask: Array) -> Array:
    """Without the outermost pixels, where the mask's own edge would pass for a slope."""
    inner = np.zeros_like(mask)
    inner[:, 1:-1, 1:-1] = mask[:, :-2, :-2] & mask[:, 2:, 2:]
    return inner


def agreement(fixed: Array, moving: Array, warps: Array) -> tuple[Array, Array, Array]:
    """For each pair, once aligned: the correlation of the whole, that of the detail, and the pair's simplicity.

    Every tile with detail has one vote, so a shared outline, frame or caption cannot outweigh the rest.
    """
    fixed, moving = fixed.astype(np.float32), moving.astype(np.float32)
    moved, mask = warped(moving, aligned(fixed, moving, warps.astype(np.float32)))
    layout = (standardised(fixed, mask) * standardised(moved, mask)).sum(axis=(1, 2))

    def by_tile(values: Array) -> Array:
        tiles = (values * mask).reshape(len(fixed), SIDE // TILE, TILE, SIDE // TILE, TILE)
        return tiles.mean(axis=(2, 4)).reshape(len(fixed), -1)

    one, other = (blurred(image_files, 0.6) - blurred(image_files, 1.2) for image_files in (fixed, moved))
    energies = by_tile(one * one), by_tile(other * other)
    correlation = by_tile(one * other) / (np.sqrt(energies[0] * energies[1]) + 1e-6)
    votes = np.maximum(*energies) > FAINT**2
    detail = (correlation * votes).sum(axis=1) / np.maximum(votes.sum(axis=1), 1)
    has_detail = mask & (np.maximum(np.abs(one), np.abs(other)) > FAINT)
    plain = 1 - has_detail.sum(axis=(1, 2)) / np.maximum(mask.sum(axis=(1, 2)), 1)
    return layout, detail, simplicity(plain, np.maximum(fineness(fixed), fineness(moving)))


def fineness(image_files: Array) -> Array:
    """The finest detail against that of four times its size."""
    fine, coarse = image_files - blurred(image_files, 0.6), blurred(image_files, 1.2) - blurred(image_files, 2.4)
    return fine.std(axis=(1, 2)) / (coarse.std(axis=(1, 2)) + 1e-6)


def simplicity(plain: Array, fine: Array) -> Array:
    """From 0 for an ordinary photograph to 1 for a bare outline or a smooth shape, which agree by chance."""
    return np.maximum(np.interp(plain, PLAIN_SHARES, (0, 1)), np.interp(fine, FINENESS, (1, 0)))


class CandidatePairs(NamedTuple):
    """Pairs that may be copies: a window of the query, in some orientation, resembles a window of the other."""

    query: Array
    other: Array
    orientation: Array
    query_window: Array
    other_window: Array
    similarity: Array

    def take(self, rows: Array) -> "CandidatePairs":
        return CandidatePairs(*(column[rows] for column in self))


def copies_among(queries: Array, among: Array) -> Array:
    """For each thumbnail of `queries`, the place of a near copy in `among`, or -1."""
    found = np.full(len(queries), -1)
    pairs = propose(queries, among)
    ranks = ranks_within(pairs.query)
    for rank in range(CANDIDATES):
        tried = pairs.take(np.flatnonzero((ranks == rank) & (found[pairs.query] < 0)))
        copies = tried.take(are_copies(tried, queries, among))
        found[copies.query] = copies.other
    return found


def copy_groups(thumbnails: Array) -> Array:
    """A group's number for each thumbnail. A chain of near copies, such as a video's frames, is one group."""
    pairs = propose(thumbnails, thumbnails, same=True)
    ends = np.sort([pairs.query, pairs.other], axis=0)
    pairs = pairs.take(np.unique(ends[0] * len(thumbnails) + ends[1], return_index=True)[1])
    copies = pairs.take(are_copies(pairs, thumbnails, thumbnails))
    return connected_groups(len(thumbnails), copies.query, copies.other)


def propose(queries: Array, among: Array, same: bool = False) -> CandidatePairs:
    """The best few for each query, in order. With `same`, the two are one set, and no image is its own copy."""
    asking, offered = np.flatnonzero(~is_blank(queries)), np.flatnonzero(~is_blank(among))
    whole, every, cropped = range(1), range(len(WINDOWS)), range(1, len(WINDOWS))
    # Either side may be the crop. Within one set, the wide crops that the alignment finds by itself are enough.
    searches = [(whole, whole)] if same else [(every, whole), (whole, cropped)]
    parts = []
    for query_windows, other_windows in searches:
        views = np.array([(turn, window) for turn in range(ORIENTATIONS) for window in query_windows])
        asked = np.vstack([fingerprints(oriented(queries, turn), WINDOWS[window])[asking] for turn, window in views])
        index = np.vstack([fingerprints(among, WINDOWS[window])[offered] for window in other_windows])
        places, similarity = nearest(asked, index, CANDIDATES + 1 if same else CANDIDATES)
        rows, columns = np.nonzero(similarity >= LEAST_FINGERPRINT)
        view, query = np.divmod(rows, len(asking))
        window, other = np.divmod(places[rows, columns], len(offered))
        turn, query_window = views[view].T
        other_window = np.array(other_windows)[window]
        parts.append((asking[query], offered[other], turn, query_window, other_window, similarity[rows, columns]))
    pairs = CandidatePairs(*map(np.concatenate, zip(*parts, strict=True)))
    if same:
        pairs = pairs.take(pairs.query != pairs.other)
    pairs = pairs.take(np.lexsort((-pairs.similarity, pairs.query)))
    best_view_of_each_pair = np.unique(pairs.query * len(among) + pairs.other, return_index=True)[1]
    pairs = pairs.take(np.sort(best_view_of_each_pair))
    return pairs.take(ranks_within(pairs.query) < CANDIDATES)


def ranks_within(sorted_keys: Array) -> Array:
    return np.arange(len(sorted_keys)) - np.searchsorted(sorted_keys, sorted_keys)


def are_copies(pairs: CandidatePairs, queries: Array, among: Array) -> Array:
    layout, detail, simplicity = compared(pairs, queries, among)
    return (layout >= LEAST_LAYOUT) & (detail >= np.interp(simplicity, (0, 1), LEAST_DETAIL))


def compared(pairs: CandidatePairs, queries: Array, among: Array) -> Array:
    """The `agreement` of each pair."""
    found = np.zeros((3, len(pairs.query)))
    starts = range(0, len(pairs.query), PAIRS_AT_ONCE)
    for start in tracked(starts, "Comparing near copies", len(starts)):
        rows = np.arange(start, min(start + PAIRS_AT_ONCE, len(pairs.query)))
        batch = pairs.take(rows)
        turned = np.array(list(map(oriented, queries[batch.query], batch.orientation)))
        # The image that is seen whole stays fixed, and the other's window is laid over it.
        query_is_whole = (batch.query_window == 0)[:, None, None]
        fixed = np.where(query_is_whole, turned, among[batch.other])
        moving = np.where(query_is_whole, among[batch.other], turned)
        left, top, side = WINDOWS[np.maximum(batch.query_window, batch.other_window)].T
        warps = np.column_stack([left + side / 2 - 0.5, top + side / 2 - 0.5, side, side])
        found[:, rows] = agreement(fixed, moving, warps)
    return found
