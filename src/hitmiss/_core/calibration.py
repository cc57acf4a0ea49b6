"""How well probabilities match what happens."""

from collections.abc import Sequence

import numpy as np

from hitmiss._core import _passes
from hitmiss._core.arrays import Array, ratio
from hitmiss._core.frozen import Frozen
from hitmiss._core.parallel import over_rows

BINS = 15
ROUNDING = 1e-4  # a probability may leave [0, 1] by this much, as sums of 32-bit numbers do


def overshoot(scores: Array) -> float:
    """How far the scores leave [0, 1]."""
    if not scores.size:
        return 0.0
    return float(max(over_rows(lambda rows: max(0, -scores[rows].min(), scores[rows].max() - 1), len(scores))))


def within_unit_range(scores: Array) -> bool:
    return overshoot(scores) <= ROUNDING + 1e-12  # 1.0001 - 1 is itself rounded


class Calibration(Frozen):
    """Sums, so that parts add up. Each bin of equal width holds its weight, its chances and its hits."""

    bins: Array
    squared_error: float
    loss: float

    @classmethod
    def of(cls, true: Array, chances: Array, weights: Array | None = None) -> "Calibration":
        flags, chances = np.ascontiguousarray(true).view(np.uint8), np.ascontiguousarray(chances)

        def block(rows: slice) -> Calibration:
            bins = np.zeros((BINS, 2, 2))
            sums = _passes.calibrate(chances[rows], flags[rows], None if weights is None else weights[rows], bins)
            return cls(np.column_stack([bins.sum(axis=1), bins[:, 1, 0]]), *sums)

        return cls.summed(over_rows(block, len(chances)))

    @classmethod
    def summed(cls, parts: Sequence["Calibration"]) -> "Calibration":
        bins = np.sum([part.bins for part in parts], axis=0)
        return cls(bins, sum(part.squared_error for part in parts), sum(part.loss for part in parts))

    def metrics(self) -> dict[str, float]:
        weight, chances, hits = self.bins.T
        sums = {"brier": self.squared_error, "log_loss": self.loss, "ece": np.abs(chances - hits).sum()}
        return {name: float(ratio(total, weight.sum())) for name, total in sums.items()}

    def table(self) -> dict[str, Array]:
        """The reliability table, without its empty bins."""
        filled = np.flatnonzero(self.bins[:, 0])
        weight, chances, hits = self.bins[filled].T
        return {
            "low": filled / BINS,
            "high": (filled + 1) / BINS,
            "n": weight,
            "score": chances / weight,
            "observed": hits / weight,
        }

    def overconfidence(self, two_sided: bool) -> float:
        """Claimed less observed. A two-sided score claims the negative class where it is below a half."""
        table = self.table()
        direction = np.where(table["score"] < 0.5, -1, 1) if two_sided else 1
        return float(ratio((direction * table["n"] * (table["score"] - table["observed"])).sum(), table["n"].sum()))


def chance_ece(n: Array, score: Array) -> float:
    """An ECE that calibrated scores seldom exceed: two deviations above the mean of each bin's half-normal error."""
    variances = n * score * (1 - score)
    return (np.sqrt(2 / np.pi * variances).sum() + 2 * np.sqrt((1 - 2 / np.pi) * variances.sum())) / n.sum()
