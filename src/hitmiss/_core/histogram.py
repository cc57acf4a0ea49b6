"""A ranking of bounded size. It merges exactly, and brackets the areas that it can no longer give exactly."""

from collections.abc import Sequence

import numpy as np

from hitmiss._core.arrays import Array, ratio
from hitmiss._core.counts import Counts
from hitmiss._core.curve import Curve
from hitmiss._core.frozen import Frozen

ROUNDING = 1e-12  # more than summing the bins can lose


def keys_of(scores: Array) -> Array:
    """Whole numbers that order as the scores do."""
    bits = (scores + 0.0).view(np.int64)
    return (bits ^ ((bits >> 63) | np.int64(-(2**63)))).view(np.uint64)


class Histogram(Frozen):
    """Bins by falling score. A bin holds the scores whose keys agree but for their last `shift` bits.

    The shift is the least that keeps the bins few enough, so it does not depend on how the rows were split.
    """

    shift: int
    lowest: Array
    highest: Array
    positives: Array
    negatives: Array

    @classmethod
    def of(cls, curve: Curve, most: int) -> "Histogram":
        scores = curve.thresholds[1:]
        return cls(0, scores, scores, np.diff(curve.counts.tp), np.diff(curve.counts.fp)).coarsened(most)

    @classmethod
    def joined(cls, parts: Sequence["Histogram"], most: int) -> "Histogram":
        columns = [np.concatenate(column) for column in zip(*(part.columns for part in parts), strict=True)]
        order = np.argsort(-columns[0], kind="stable")
        return cls(max(part.shift for part in parts), *(column[order] for column in columns)).coarsened(most)

    @property
    def columns(self) -> tuple[Array, Array, Array, Array]:
        return self.lowest, self.highest, self.positives, self.negatives

    def coarsened(self, most: int) -> "Histogram":
        keys = keys_of(self.lowest)
        differences, shift = keys[1:] ^ keys[:-1], self.shift
        if len(keys) > most:
            shift = max(shift, int(np.partition(differences, -most)[-most]).bit_length())
        starts = np.flatnonzero(np.r_[True, differences >> np.uint64(shift) > 0][: len(keys)])
        combine = (np.minimum, np.maximum, np.add, np.add)
        return Histogram(shift, *(how.reduceat(x, starts) for how, x in zip(combine, self.columns, strict=True)))

    def curve(self) -> Curve:
        """The counts at the lowest score of each bin, where they are exact."""
        tp, fp = (np.r_[0, np.cumsum(column)] for column in (self.positives, self.negatives))
        thresholds = np.r_[np.nextafter(self.highest[0], np.inf), self.lowest]
        return Curve(thresholds, Counts(tp=tp, fp=fp, fn=tp[-1] - tp, tn=fp[-1] - fp))

    def extreme_counts(self) -> tuple[Counts, Counts]:
        """Along the lowest and the highest ROC curve possible: with each bin's negatives first, or its positives."""
        counts, mixed = self.curve().counts, self.lowest < self.highest

        def with_corners(positives: Array | int, negatives: Array | int) -> Counts:
            tp, fp = np.repeat(counts.tp, 2)[:-1], np.repeat(counts.fp, 2)[:-1]
            tp[1::2] += positives * mixed
            fp[1::2] += negatives * mixed
            return Counts(tp=tp, fp=fp, fn=tp[-1] - tp, tn=fp[-1] - fp)

        return with_corners(0, self.negatives), with_corners(self.positives, 0)

    def bin_split_by(self, threshold: float) -> int | None:
        split = np.flatnonzero((self.lowest < threshold) & (threshold <= self.highest))
        return int(split[0]) if split.size else None

    def areas(self) -> Array:
        """Rows for ROC AUC and AP; columns for the value if each bin were one tie, and the least and most possible."""
        hits, false_positives, mixed = (
            self.positives.astype(float),
            self.negatives.astype(float),
            self.lowest < self.highest,
        )
        tp, fp = hits.cumsum(), false_positives.cumsum()
        auc = 1 - ratio(hits @ (fp - false_positives / 2), tp[-1] * fp[-1])
        doubt = ratio(hits @ (false_positives * mixed), 2 * tp[-1] * fp[-1])
        tied, hits_first = (np.nan_to_num(hits * ratio(tp, tp + ahead)) for ahead in (fp, fp - false_positives))
        # With the bin's false positives first, precision rises from hit to hit, and its integral is below their sum.
        false_positives_first = hits - fp * np.log1p(ratio(hits, np.where(fp > 0, tp - hits + fp, 1)))
        ap = [ratio(np.where(mixed, each, tied).sum(), tp[-1]) for each in (tied, false_positives_first, hits_first)]
        return np.clip(np.array([[auc, auc - doubt, auc + doubt], ap]) + ROUNDING * np.array([0, -1, 1]), 0, 1)
