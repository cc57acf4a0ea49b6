"""Lets scores meet a threshold in their own precision, so that a 32-bit 0.7 passes 0.7.

All scores are held in 64 bits, where that one is 0.699999988. The format that they came in is inferred from their
values, so it survives saving, merging and a detour through `tolist()` or JSON.
"""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hitmiss._core.arrays import Array
from hitmiss._core.parallel import over_rows

GLANCE = 100  # scores; 64-bit ones give themselves away at once
DRIFT = 16  # roundings that may add up on the way through a model


class FloatFormat(NamedTuple):
    bits: int  # of the significand
    least_exponent: int  # as `frexp` gives it; below it, the spacing stays the same

    def rounded(self, value: float) -> float:
        shift = self.bits - max(math.frexp(value)[1], self.least_exponent)
        return math.ldexp(round(math.ldexp(value, shift)), -shift)

    def steps(self, values: Array) -> tuple[Array, Array]:
        """Each value as a multiple of the format's spacing there, and the exponent that sets this spacing."""
        exponents = np.maximum(np.frexp(values)[1], self.least_exponent)
        return np.ldexp(values, self.bits - exponents), exponents

    def holds(self, values: Array) -> bool:
        return is_whole(self.steps(values)[0])


BFLOAT16, FLOAT16, FLOAT32 = FloatFormat(8, -125), FloatFormat(11, -13), FloatFormat(24, -125)


class ScorePrecision:
    def __init__(self, scores: Array):
        self.scores = scores.reshape(-1)

    def cutoff(self, threshold: float) -> float:
        """The threshold; or, if some score is the threshold as its own format rounds it, that score."""
        if not abs(threshold) < 2**127 or BFLOAT16.rounded(threshold) == threshold or self.format is None:
            return threshold
        rounded = self.format.rounded(threshold)
        is_just_above = threshold == math.nextafter(rounded, math.inf)  # the way to say "more than this score"
        if rounded >= threshold or is_just_above or not (self.scores == rounded).any():
            return threshold
        return rounded

    @cached_property
    def format(self) -> FloatFormat | None:
        """None for 64 bits, and for whole numbers and simple fractions, which every format holds exactly."""
        scores, first = self.scores, self.scores[:GLANCE]
        if not (is_float32(first) and all(over_rows(lambda rows: is_float32(scores[rows]), len(scores)))):
            return None
        if is_whole(first) and is_whole(scores):
            return None
        for half in (BFLOAT16, FLOAT16):
            if half.holds(first) and half.holds(scores):
                return half if were_rounded_to(half, np.unique(scores)) else None
        has_long_digits = not FloatFormat(16, -125).holds(first) or not FloatFormat(16, -125).holds(scores)
        return FLOAT32 if has_long_digits else None


class HalfPrecision(NamedTuple):
    """How far a model's scores for one item may move from one batch to another, where it computes in 16 bits."""

    format: FloatFormat
    lowest: float  # of all its scores

    @classmethod
    def of(cls, scores: Array) -> "HalfPrecision | None":
        """None unless all of a run's scores are of 16 bits."""
        found = ScorePrecision(scores).format if scores.size else None
        if found is None or found == FLOAT32:
            return None
        return cls(found, float(scores.min()))

    def are_close(self, one: Array, other: Array) -> Array:
        """Whether each row is close. A logit's error scales with its row's largest, and a probability's with 1."""
        one, other = one.reshape(len(one), -1), other.reshape(len(other), -1)
        scale = np.abs(one).max(axis=1, keepdims=True, initial=1, where=np.isfinite(one))
        return np.asarray(np.isclose(one, other, rtol=0, atol=DRIFT * 2.0**-self.format.bits * scale).all(axis=1))

    def have_close_best(self, one: Array, other: Array) -> bool:
        """Whether an image's best scores are close. The rest are no guide, as near ties change which boxes survive."""
        one_best, other_best = (np.array([scores.max(initial=self.lowest)]) for scores in (one, other))
        return bool(self.are_close(one_best, other_best).all())


def is_whole(values: Array) -> bool:
    return bool((values == np.floor(values)).all())


@np.errstate(over="ignore", under="ignore")
def is_float32(values: Array) -> bool:
    return bool((values.astype(np.float32) == values).all())


def were_rounded_to(half: FloatFormat, distinct: Array) -> bool:
    """Whether they use the format's last bit, on a grid that gets finer towards zero.

    The votes of 256 trees and the outputs of a quantised model fit bfloat16 too, but lie on one even grid.
    """
    steps, exponents = half.steps(distinct)
    uses_last_bit = steps % 2 == 1
    if not uses_last_bit.any():
        return False
    coarsest = exponents[uses_last_bit].max()
    return not is_whole(np.ldexp(distinct, half.bits - coarsest))
