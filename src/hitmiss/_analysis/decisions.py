"""Chooses a threshold, for all classes and for each."""

from bisect import bisect_left
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np

from hitmiss._analysis.targets import Target
from hitmiss._core.arrays import Array, ratio, spread
from hitmiss._core.counts import Counts, pooled, rate
from hitmiss._core.curve import Curve
from hitmiss._core.outcomes import Outcomes
from hitmiss._core.problems import InputError, require_fraction
from hitmiss._core.task import Task, Threshold
from hitmiss._core.work import tracked

MOST_NEEDED = 10**9


@dataclass(frozen=True, kw_only=True)
class Decision:
    """A threshold, and what it gives on this data. Fields that do not apply are None.

    `threshold` is None where no threshold meets the targets; `best` then holds the best value of each.
    `basis` is "exact", "approximate" or "none": how far the targets can be trusted to hold on new data.
    `observed` holds the counts at `observed_threshold`, which only just meets them here.
    `cost_ratios` is the range of cost_fn / cost_fp over which the threshold stays the cheapest.
    """

    threshold: float | None
    tp: float | None = None
    fp: float | None = None
    fn: float | None = None
    precision: float | None = None
    recall: float | None = None
    cost: float | None = None
    saving: float | None = None
    cost_ratios: tuple[float, float] | None = None
    observed_threshold: float | None = None
    observed: Mapping[str, float] | None = None
    basis: str | None = None
    guaranteed: bool | None = None
    more_needed: int | None = None
    best: Mapping[str, float] | None = None
    classes: Mapping[str, "Decision"] = field(default_factory=dict)


def as_section(decision: Decision) -> dict[str, Any]:
    always = ["threshold", "tp", "fp", "fn", "precision", "recall"]
    always += ["observed_threshold"] if decision.basis else []
    always += ["more_needed"] if decision.basis == "none" else []
    values = {entry.name: getattr(decision, entry.name) for entry in fields(decision)}
    values["classes"] = {name: as_section(each) for name, each in decision.classes.items()} or None
    return {name: value for name, value in values.items() if value is not None or name in always}


@dataclass(frozen=True)
class Costs:
    fp: float
    fn: float
    prevalence: float | None = None

    def __post_init__(self) -> None:
        if not (0 <= self.fp < np.inf and 0 <= self.fn < np.inf and self.fp + self.fn > 0):
            raise InputError(f"Costs must be 0 or more, and not both 0, but are {self.fp} and {self.fn}.")

    def expected(self, counts: Counts) -> tuple[Any, Any]:
        """FP and FN; at a prevalence, in a set of the same size that has it."""
        if self.prevalence is None:
            return counts.fp, counts.fn
        n = counts.support + counts.fp + counts.tn
        fpr, fnr = (np.nan_to_num(rate(counts, name)) for name in ("fpr", "fnr"))
        return n * (1 - self.prevalence) * fpr, n * self.prevalence * fnr

    def of(self, counts: Counts) -> Any:
        fp, fn = self.expected(counts)
        return self.fp * fp + self.fn * fn


@dataclass(frozen=True)
class Goal:
    """Targets narrow the thresholds down. Among those left, costs decide; or else F1, or the one target."""

    targets: Mapping[str, float]
    costs: Costs | None
    best_f1: bool
    level: float

    def __bool__(self) -> bool:
        return bool(self.targets or self.costs or self.best_f1)

    def is_met(self, metric: str, value: float) -> bool:
        return value <= self.targets[metric] if metric == "fp_per_image" else value >= self.targets[metric]

    def require_fit(self, task: Task) -> None:
        if not self:
            raise InputError("Say what the threshold is for: a target, both costs, or best_f1=True.")
        task.require_scores("Choosing a threshold")
        if self.costs and self.best_f1:
            raise InputError("--best-f1 is for when there are no costs. Give one or the other.")
        for metric, goal in self.targets.items():
            if metric != "fp_per_image" and goal != 1:
                require_fraction(goal, f"--target-{metric}")
        if "specificity" in self.targets and not task.has_tn:
            raise InputError("Boxes have no TN, and so no specificity. Use --target-fp-per-image.")
        if "fp_per_image" in self.targets and (task.has_tn or not 0 <= self.targets["fp_per_image"] < np.inf):
            raise InputError(
                "--target-fp-per-image takes a number from 0 up, for a detector. Try --target-specificity."
            )

    def pick(self, curve: Curve, allowed: Array) -> int:
        """Of equally good points, the highest threshold."""
        points = np.flatnonzero(allowed)
        if self.costs:
            loss = self.costs.of(curve.counts[points])
        elif self.best_f1 or len(self.targets) > 1:
            loss = 1 - np.nan_to_num(curve.counts[points].f1, nan=1)
        else:
            return int(points[0 if "recall" in self.targets else -1])
        return int(points[np.argmax(loss <= loss.min() * (1 + 1e-12))])


def decide(task: Task, goal: Goal, current: Threshold, by_class: bool = True) -> Decision:
    """`current` is the threshold against which a saving is measured."""
    goal.require_fit(task)
    binomial, before = task.binomial, task.counts(current)
    if task.positive is not None:
        clustered = task.outcomes(0.0) if goal.targets and not binomial else None
        return decide_on(task.curve(), clustered, goal, before[task.positive])
    outcomes = task.outcomes(0.0)
    # An item with several labels, or several classes that it is not, is several trials.
    single_trials = task.name == "multiclass" and "specificity" not in goal.targets
    whole = decide_on(outcomes.curve(), None if binomial and single_trials else outcomes, goal, pooled(before))
    if not by_class or len(task.classes) < 2:
        return whole
    parts = tracked(outcomes.by_class(), "Choosing thresholds", len(task.classes))
    each = [
        decide_on(part.curve(), None if binomial else part, goal, before[label]) for label, part in enumerate(parts)
    ]
    return replace(whole, classes=dict(zip(task.classes, each, strict=True)))


def at_point(curve: Curve, point: int) -> dict[str, Any]:
    counts = curve.counts[point]
    return {name: getattr(counts, name).item() for name in ("tp", "fp", "fn", "precision", "recall")}


def decide_on(curve: Curve, clustered: Outcomes | None, goal: Goal, before: Counts) -> Decision:
    """`clustered` are the outcomes behind the curve, where they are not independent trials."""
    allowed, found = np.ones(len(curve), bool), dict[str, Any]()
    if goal.targets:
        targets = [Target.on(*target, curve, clustered, goal.level) for target in goal.targets.items()]
        allowed = np.all([target.observed() for target in targets], axis=0)
        if not allowed.any():
            best = {target.metric: target.best() for target in targets}
            return Decision(threshold=None, basis="none", guaranteed=False, best=best)
        naive, risk = goal.pick(curve, allowed), (1 - goal.level) / len(targets)
        found = {"observed_threshold": float(curve.thresholds[naive]), "observed": at_point(curve, naive)}
        assured = np.all([allowed, *(target.assured(risk) for target in targets)], axis=0)
        if assured.any():
            allowed, found["basis"] = assured, "exact" if clustered is None else "approximate"
        else:
            points = np.flatnonzero(allowed)[spread(np.count_nonzero(allowed), 200)]
            found |= {"basis": "none", "more_needed": more_needed(targets, risk, points)}
        found["guaranteed"] = found["basis"] == "exact"
    point = goal.pick(curve, allowed)
    if goal.costs:
        cost = float(goal.costs.of(curve.counts[point]))
        found |= {"cost": cost, "saving": float(goal.costs.of(before)) - cost}
        found["cost_ratios"] = None if goal.targets else cost_ratios(curve, point, goal.costs)
    return Decision(threshold=float(curve.thresholds[point]), **at_point(curve, point), **found)


def more_needed(targets: list[Target], risk: float, points: Array) -> int | None:
    """The positives to add until one of `points` passes every target's test, were the new data like the old."""
    counts = targets[0].curve.counts[points]
    have = max(round(float(counts.support[0])), 1)

    def suffices(positives: int) -> bool:
        tests = [target.p_values(counts, positives / have) <= target.share_of(risk) for target in targets]
        return bool(np.all(tests, axis=0).any())

    more = bisect_left(range(have + 1, MOST_NEEDED), True, key=suffices) + 1
    return more if suffices(have + more) else None


def cost_ratios(curve: Curve, point: int, costs: Costs) -> tuple[float, float]:
    fp, fn = costs.expected(curve.counts)
    added, mended = fp - fp[point], fn[point] - fn
    even = ratio(added, mended)  # the ratio at which another threshold costs the same
    return float(even[mended < 0].max(initial=0)) + 0.0, float(even[mended > 0].min(initial=np.inf))
