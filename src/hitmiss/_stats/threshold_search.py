"""Finds the threshold that serves a goal on one curve, or judges a threshold that was chosen elsewhere."""

from typing import Any

import numpy as np

from hitmiss._core.arrays import Array, ratio
from hitmiss._core.counts import Counts
from hitmiss._core.curve import Curve
from hitmiss._core.frozen import Frozen
from hitmiss._core.outcomes import Outcomes
from hitmiss._stats.decision import Decision
from hitmiss._stats.goals import Goal
from hitmiss._stats.pricing import Pricing
from hitmiss._stats.targets import Target, more_needed

AT_THRESHOLD = ("tp", "fp", "fn", "precision", "recall")
# More labels are no remedy if it takes this many times as many, and at least this number.
HOPELESS_FACTOR, HOPELESS_NUMBER = 10, 1000


class Candidates(Frozen):
    """The thresholds to choose from, for one class or for all."""

    curve: Curve
    clustered: Outcomes | None  # what is behind the curve, where that is not independent trials
    pricing: Pricing | None = None
    flagged_only: bool = False  # the misses may never have been labelled, so no recall can be promised

    @property
    def positives(self) -> int:
        """As rows, whatever their weights."""
        return int(self.curve.counts[0].support if self.clustered is None else self.clustered.true.sum())

    def targets(self, goal: Goal, point: int | None = None) -> list[Target]:
        return [Target.on(*target, self.curve, self.clustered, goal.level, point) for target in goal.targets.items()]


def outcome_at(counts: Counts) -> dict[str, Any]:
    return {name: np.asarray(getattr(counts, name)).item() for name in AT_THRESHOLD}


def lift(counts: Counts) -> float:
    """How many times more positives the flagged items hold than as many random ones would."""
    return float(ratio(counts.precision * (counts.support + counts.fp + counts.tn), counts.support))


def choose(candidates: Candidates, goal: Goal) -> Decision:
    curve, pricing, found = candidates.curve, candidates.pricing, dict[str, Any]()
    costs, allowed = pricing.totals if pricing else None, goal.within_budget(curve.counts)
    if goal.targets:
        targets, affordable = candidates.targets(goal), allowed
        allowed = affordable & np.all([target.observed for target in targets], axis=0)
        if not allowed.any():
            return unmet(targets, affordable)
        naive, risk = goal.pick(curve.counts, allowed, costs), (1 - goal.level) / len(targets)
        found = {"observed_threshold": float(curve.thresholds[naive]), "observed": outcome_at(curve.counts[naive])}
        assured: Array = allowed & np.all([target.assured(risk) for target in targets], axis=0)
        if candidates.flagged_only:
            found |= {"basis": "none", "flagged_only": True}
        elif assured.any():
            allowed, found["basis"] = assured, "exact" if candidates.clustered is None else "approximate"
        else:
            found |= {"basis": "none", **shortfall(targets, risk, allowed, candidates.positives)}
        found["guaranteed"] = found["basis"] == "exact"
    point = goal.pick(curve.counts, allowed, costs)
    if pricing and costs is not None:
        found |= {"cost": float(costs[point]), "saving": pricing.present_total - float(costs[point])}
        found["cost_ratios"] = None if goal.targets or goal.budget else pricing.ratios(point)
    return Decision(threshold=float(curve.thresholds[point]), **outcome_at(curve.counts[point]), **found)


def shortfall(targets: list[Target], risk: float, allowed: Array, positives: int) -> dict[str, Any]:
    """Why a target that is met here cannot be promised: too few labels, or a model that only just reaches it."""
    more = more_needed(targets, risk, np.flatnonzero(allowed), positives)
    is_hopeless = more is None or more > max(HOPELESS_FACTOR * positives, HOPELESS_NUMBER)
    capped = [target for target in targets if target.has_ceiling]
    if is_hopeless and capped:
        return {"tops_out": True, "best": {target.metric: target.best() for target in capped}}
    return {"more_needed": more}


def unmet(targets: list[Target], affordable: Array) -> Decision:
    best = {target.metric: target.best() for target in targets if not target.observed.any()}
    if conflict := not best:
        for target in targets:
            others = np.all([affordable, *(other.observed for other in targets if other is not target)], axis=0)
            if others.any():
                best[target.metric] = target.best(others)
    return Decision(threshold=None, basis="none", guaranteed=False, best=best, conflict=conflict)


def judge(candidates: Candidates, goal: Goal, threshold: float) -> dict[str, Any]:
    """The threshold owes nothing to this data, so each target is one test at the whole risk."""
    point = int(candidates.curve.point(threshold))
    counts = candidates.curve.counts[point]
    found = outcome_at(counts)
    if candidates.pricing:
        found["cost"] = candidates.pricing.present_total
    targets = candidates.targets(goal, point)
    if targets or goal.budget is not None:
        found["meets"] = bool(goal.within_budget(counts)) and all(target.observed[point] for target in targets)
    if targets:
        is_sure = all(target.passes(point, 1 - goal.level) for target in targets)
        found["confirmed"] = found["meets"] and is_sure and not candidates.flagged_only
    return found
