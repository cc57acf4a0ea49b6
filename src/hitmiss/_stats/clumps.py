"""Confidence bounds on a share of pixels, which allow for a large region that did not fail in this sample.

A region is one class in one image or group. Where a few large regions hold most of the pixels, a sample often shows
only small ones failing, and so shows too few errors and too little variance at once. It does show how large the regions
are, and how far their pixels fail together. Those give the clumps in which the errors that it lacks would come.
"""

import numpy as np

from hitmiss._core.arrays import Array, ratio
from hitmiss._core.counts import RATIOS, Count, Counts, Halves, share
from hitmiss._core.outcomes import Tallies
from hitmiss._stats.effective_sample_size import UNSEEN_FAILURE, UnitShares, normal_quantile, score_reach


def clump_sizes(regions: UnitShares) -> Array:
    """By class: the pixels of a clump, were the regions' error rates dealt out at random. At most a whole region."""
    sizes, value = regions.whole, ratio(regions.sum(regions.part), regions.total)
    between = regions.sum(np.nan_to_num(ratio((regions.part - value[regions.tallies.label] * sizes) ** 2, sizes)))
    unseen = UNSEEN_FAILURE * ratio(regions.total, regions.sum(sizes > 0))
    correlation = ratio(between + unseen, regions.total * value * (1 - value) + unseen)
    squares, cubes = regions.sum(sizes**2), regions.sum(sizes**3)
    return np.minimum(correlation * ratio(cubes, squares), ratio(squares, regions.total))


def clumps_of(regions: Tallies, halves: Halves, pooled: bool) -> Count:
    """A wrong pixel has two classes, so the errors of the largest class, the background, are those of the others."""
    unions = UnitShares(regions, RATIOS["jaccard"])
    largest = np.argsort(unions.total)[-1:]
    of_others = np.fmax.reduce(np.delete(clump_sizes(unions), largest), initial=0)
    if pooled:
        return of_others
    clumps = clump_sizes(UnitShares(regions, halves))
    clumps[largest] = of_others
    return clumps


def clumped_ends(counts: Counts, halves: Halves, size: Count, regions: Tallies, level: float) -> tuple[Count, Count]:
    """Wilson's ends on `size` trials, where the errors that part an end from the value come in clumps."""
    value = share(counts, halves)
    clumps = clumps_of(regions, halves, pooled=np.ndim(value) == 0)
    noise = np.fmax(ratio(clumps, sum(halves(counts))), ratio(1, size))
    # An end solves (end - value)² = z² (value (1 - value) / size + noise (end (1 - end) - value (1 - value))).
    scale = 1 + normal_quantile(level) ** 2 * noise
    variance, slope = ratio(value * (1 - value), size * scale), ratio(noise * (1 - 2 * value), scale)
    return value - score_reach(variance, -slope, level), value + score_reach(variance, slope, level)
