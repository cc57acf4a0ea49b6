"""Which thresholds meet a target on this data, and which can be trusted to meet it on new data."""

from bisect import bisect_left
from dataclasses import dataclass

import numpy as np

from hitmiss._analysis.effective import dispersion, effective_size
from hitmiss._core.arrays import Array, ratio, total_by_key
from hitmiss._core.counts import RATIOS, Counts, rate
from hitmiss._core.curve import Curve
from hitmiss._core.outcomes import Outcomes

PRECISION_STARTS = 5


@dataclass(frozen=True)
class Target:
    metric: str  # recall, precision, specificity or fp_per_image
    goal: float
    curve: Curve
    images: int = 1
    worth: float = 1  # of one count, in independent trials

    @classmethod
    def on(cls, metric: str, goal: float, curve: Curve, outcomes: Outcomes | None, level: float) -> "Target":
        if outcomes is None:
            return cls(metric, goal, curve)
        plain = cls(metric, goal, curve, outcomes.items.count)
        # How much counts move together differs along the curve, so take the worst of the target and the middle.
        meeting, tp = np.flatnonzero(plain.observed()), curve.counts.tp
        near = meeting[0 if metric == "recall" else -1] if meeting.size else len(curve) - 1
        points = {int(near), int(np.searchsorted(tp, tp[-1] / 2))}
        worths = [plain.worth_at(outcomes, point, level) for point in points]
        worth = min((worth for worth in worths if worth > 0), default=1)
        return cls(metric, goal, curve, plain.images, worth)

    def worth_at(self, outcomes: Outcomes, point: int, level: float) -> float:
        tallies, items = outcomes.at(self.curve.thresholds[point]).tallies(pool=True), outcomes.items
        if self.metric == "fp_per_image":
            alarms = total_by_key(tallies.unit, items.unit_count, tallies.found.fp)
            return 1 / dispersion(alarms, np.bincount(items.units()), level)
        return float(
            ratio(effective_size(tallies, self.metric, level)[0], sum(RATIOS[self.metric](self.curve.counts[point])))
        )

    def values(self) -> Array:
        counts = self.curve.counts
        return counts.fp / self.images if self.metric == "fp_per_image" else rate(counts, self.metric)

    def best(self) -> float:
        return float((np.fmin if self.metric == "fp_per_image" else np.fmax).reduce(self.values()))

    def observed(self) -> Array:
        return self.values() <= self.goal if self.metric == "fp_per_image" else self.values() >= self.goal

    def p_values(self, counts: Counts, scale: float = 1) -> Array:
        """The chance of counts this good if the target were only just missed: an exact binomial or Poisson test."""
        from scipy.special import betainc, gammaincc

        worth = self.worth * scale
        if self.metric == "fp_per_image":
            return gammaincc(counts.fp * worth + 1, self.goal * self.images * worth)
        part, rest = RATIOS[self.metric](counts)
        return np.where(part > 0, betainc(np.maximum(part * worth, 1e-300), rest * worth + 1, self.goal), 1)

    def share_of(self, risk: float) -> float:
        """The risk that one test may take."""
        return risk / PRECISION_STARTS if self.metric == "precision" else risk

    def assured(self, risk: float) -> Array:
        """The points that can be chosen with a chance of at most `risk` of missing the target on new data."""
        assured, points = np.zeros(len(self.curve), bool), np.arange(len(self.curve))
        if self.metric != "precision":  # monotone: walk in from the safe end
            assured[self.walk(points[::-1] if self.metric == "recall" else points, risk)] = True
            return assured
        # Learn-then-Test: precision is not monotone, so walk down from several starts that share the risk.
        risk, predicted = self.share_of(risk), self.curve.counts.predicted
        first = np.ceil(np.log(risk) / np.log(self.goal)) / self.worth if self.goal < 1 else np.inf
        if first <= predicted[-1]:
            ranks = np.geomspace(first, predicted[-1], PRECISION_STARTS, endpoint=False)
            for start in np.searchsorted(predicted, ranks * (1 - 1e-12)):
                if not assured[start]:
                    assured[self.walk(points[start:], risk)] = True
        return assured

    def walk(self, points: Array, risk: float) -> Array:
        """The points up to the first whose test fails."""
        if self.metric != "precision":
            return points[: bisect_left(points, True, key=lambda point: self.p_values(self.curve.counts[point]) > risk)]
        for start in range(0, len(points), 4096):
            counts = self.curve.counts[points[start : start + 4096]]
            # Hoeffding's bound passes most points without the costly exact test.
            margin = np.maximum(counts.precision - self.goal, 0)
            doubtful = np.flatnonzero(~(2 * counts.predicted * self.worth * margin**2 >= -np.log(risk)))
            failed = doubtful[self.p_values(counts[doubtful]) > risk]
            if failed.size:
                return points[: start + failed[0]]
        return points
