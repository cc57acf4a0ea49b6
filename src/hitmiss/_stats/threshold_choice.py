"""Chooses a threshold, for all classes and for each.

The allowance finds the most objects when every class stops at the same price: the objects found for one more false
positive. Thresholds fitted to that rule raise more false positives on new images than on their own, so the price is
set by cross-validation.
"""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import fields
from functools import cached_property
from typing import Any

import numpy as np
from msgspec.structs import replace

from hitmiss._core.abilities import BoxTask, ItemTask
from hitmiss._core.arrays import Array, ratio
from hitmiss._core.counts import Counts, pooled
from hitmiss._core.curve import Curve
from hitmiss._core.outcomes import UNFOUND, Outcomes
from hitmiss._core.parallel import tracked
from hitmiss._core.task import Task, Threshold, is_unknown, passes
from hitmiss._stats.cross_validation import FOLDS, held_out
from hitmiss._stats.decision import Decision
from hitmiss._stats.goals import Costs, Goal, ItemCosts
from hitmiss._stats.pricing import Pricing, priced_by_image, priced_by_item
from hitmiss._stats.targets import Target
from hitmiss._stats.threshold_search import AT_THRESHOLD, Candidates, choose, judge, lift, outcome_at

PRICES = np.geomspace(1000, 0.001, 400)
RISK_SHARE = 0.1  # the rest allows for the last fit, on all the images, differing from those that were tested
LEAST_GAIN = 1.02  # in objects found, for thresholds by class to be worth more than one for all
BASES = ("none", "approximate", "exact")  # from the weakest
SETTLED = 1e300  # stands for the score of a prediction that counts, whatever threshold is sought for the others


def thresholds_at_prices(curve: Curve) -> Array:
    hull = curve.hull()
    worth = ratio(np.diff(curve.counts.tp[hull]), np.diff(curve.counts.fp[hull]))  # falls along the hull
    return curve.thresholds[hull[np.searchsorted(-worth, -PRICES, "right")]]


def held_out_counts(outcomes: Outcomes) -> Counts:
    """One class's counts in each fold, at each price, at the thresholds that the other folds give."""
    fold, totals = outcomes.items.units()[outcomes.item] % FOLDS, np.zeros((3, len(PRICES)))
    for held in range(FOLDS):
        thresholds, curve = thresholds_at_prices(outcomes[fold != held].curve()), outcomes[fold == held].curve()
        counts = curve.counts[curve.point(thresholds)]
        totals += (counts.tp, counts.fp, counts.fn)
    return Counts(tp=totals[0], fp=totals[1], fn=totals[2])


def thresholds_by_class(parts: list[Outcomes], target: Target, risk: float, shared_tp: float) -> list[float] | None:
    """None unless they can be trusted to meet the target, and find more than the one threshold's `shared_tp`."""
    each = [held_out_counts(part) for part in parts]
    held_out = Counts(**{name: np.sum([getattr(x, name) for x in each], axis=0) for name in ("tp", "fp", "fn")})
    assured = np.flatnonzero(replace(target, curve=Curve(PRICES, held_out)).assured(RISK_SHARE * risk))
    if not assured.size or held_out.tp[assured[-1]] <= LEAST_GAIN * shared_tp:
        return None
    curves = [part.curve() for part in parts]
    thresholds = [float(thresholds_at_prices(curve)[assured[-1]]) for curve in curves]
    fp = sum(curve.counts.fp[curve.point(threshold)] for curve, threshold in zip(curves, thresholds, strict=True))
    return thresholds if fp <= target.goal * target.images else None


def as_section(decision: Decision) -> dict[str, Any]:
    always = ["threshold", *AT_THRESHOLD]
    always += ["observed_threshold"] if decision.basis else []
    always += ["more_needed"] if decision.basis == "none" else []
    values = {entry.name: getattr(decision, entry.name) for entry in fields(decision)}
    values["classes"] = {name: as_section(each) for name, each in decision.classes.items()} or None
    return {name: value for name, value in values.items() if value is not None or name in always}


def usable_threshold(choice: Decision) -> float | None:
    """Where a class tops out at its target, the threshold that just reaches it lets everything through, or nothing."""
    return None if choice.tops_out else choice.threshold


def decide(
    task: Task, goal: Goal, current: Threshold, given: float | Mapping[str, float] | None = None, by_class: bool = True
) -> Decision:
    """`current` is the threshold against which a saving is measured. `given` is the same as the user stated it."""
    goal = goal.fitted_to(task)
    chooser = Chooser(task, goal, current, given)
    if goal.by_class:
        return chooser.for_differing_goals()
    decision = chooser.for_all()
    if task.positive is not None or len(task.classes) < 2 or not by_class:
        return decision
    if goal.budget is None:  # which no class may spend by itself
        decision = dataclasses.replace(decision, classes=chooser.for_each(dict.fromkeys(task.classes, goal)))
    return chooser.with_joint(decision) if goal.is_shared and decision.threshold is not None else decision


class Chooser:
    """A label of None stands for the positive class, or for all classes under one threshold."""

    def __init__(self, task: Task, goal: Goal, current: Threshold, given: float | Mapping[str, float] | None):
        self.task, self.goal, self.current, self.given = task, goal, current, given

    @property
    def item_task(self) -> ItemTask:
        return ItemTask.require(self.task, "This choice of threshold")

    @cached_property
    def outcomes(self) -> Outcomes:
        return self.item_task.outcomes(0.0)

    @cached_property
    def parts(self) -> list[Outcomes]:
        return self.outcomes.by_class()

    @cached_property
    def present_parts(self) -> list[Outcomes]:
        return self.item_task.outcomes(self.current).by_class()

    @cached_property
    def images(self) -> tuple[Outcomes, list[Outcomes], Counts, Counts]:
        """A detector as a classifier of images: its outcomes, those by class, and its counts at 0 and at present."""
        task = BoxTask.require(self.task, "Counting images")
        outcomes = task.image_outcomes(0.0)
        return outcomes, outcomes.by_class(), task.presence(0.0), task.presence(self.current)

    def of(self, counts: Counts, label: int | None) -> Counts:
        return self.task.overall(counts) if label is None else counts[label]

    def candidates(self, goal: Goal, label: int | None = None) -> Candidates:
        task = self.task
        if task.positive is not None:
            curve, clustered = task.curve(), self.outcomes if goal.targets and not task.binomial else None
        else:
            outcomes = self.outcomes if label is None else self.parts[label]
            curve, clustered = outcomes.curve(), None if self.is_binomial(goal, label) else outcomes
        pricing = self.pricing(goal.costs, curve, label) if goal.costs else None
        return Candidates(curve, clustered, pricing, "recall" in goal.targets and self.holds_flagged_only())

    def holds_flagged_only(self) -> bool:
        """Whether no row lies below the model's own threshold, as when only its alerts were labelled."""
        task = self.task
        given = [self.current] if isinstance(self.current, float) and self.current > 0 else []
        at_each = (task.overall(task.counts(threshold)) for threshold in (task.default_threshold, *given))
        return task.positive is not None and any(counts.fn + counts.tn == 0 for counts in at_each)

    def is_binomial(self, goal: Goal, label: int | None) -> bool:
        """An item with several labels, or several classes that it is not, is several trials of the pooled classes."""
        one_trial_each = self.task.picks_a_class and "specificity" not in goal.targets
        return self.task.binomial and (label is not None or one_trial_each)

    def pricing(self, costs: Costs | ItemCosts, curve: Curve, label: int | None) -> Pricing:
        if isinstance(costs, ItemCosts):
            every, present = self.outcomes if label is None else self.parts[label], None
            if not is_unknown(self.current):
                present = self.item_task.outcomes(self.current) if label is None else self.present_parts[label]
            return priced_by_item(costs, self.item_task, curve, every, present)
        if costs.prevalence and BoxTask.of(self.task):
            whole, parts, known, now = self.images
            images, negatives = whole if label is None else parts[label], self.of(known, label)
            return priced_by_image(costs, curve, images, negatives.fp + negatives.tn, self.of(now, label))
        return Pricing(costs, curve.counts, self.of(self.task.counts(self.current), label))

    def for_one(self, goal: Goal, label: int | None) -> Decision:
        candidates = self.candidates(goal, label)
        decision = choose(candidates, goal)
        if self.given is None or self.current is None:
            return decision
        if not isinstance(self.current, tuple):
            given = {"threshold": self.given} | judge(candidates, goal, self.current)
        elif label is None:
            given = {"threshold": self.given} | self.judged_together(goal, self.current, candidates.pricing)
        else:
            assert isinstance(self.given, Mapping)
            given = {"threshold": self.given[self.task.classes[label]]} | judge(candidates, goal, self.current[label])
        return dataclasses.replace(decision, given=given)

    def judged_together(
        self, goal: Goal, thresholds: float | tuple[float, ...], pricing: Pricing | None
    ) -> dict[str, Any]:
        outcomes = self.settled(thresholds, np.ones(len(self.task.classes), bool))
        clustered = None if self.is_binomial(goal, None) else outcomes
        return judge(Candidates(outcomes.curve(), clustered, pricing), goal, SETTLED)

    def settled(self, thresholds: float | tuple[float, ...], classes: Array) -> Outcomes:
        """The outcomes with some classes held at their thresholds. Only the other classes still follow the scores."""
        outcomes = self.outcomes
        counted, is_settled = passes(outcomes.score, outcomes.label, thresholds), classes[outcomes.label]
        scores = np.where(is_settled, np.where(counted, SETTLED, UNFOUND), outcomes.score)
        return replace(outcomes, score=scores)[np.flatnonzero(outcomes.true | (scores > UNFOUND))]

    def for_all(self) -> Decision:
        decision, task = self.with_held_out(self.for_one(self.goal, None)), self.task
        if self.goal.budget is None or decision.threshold is None or not task.has_tn or task.picks_a_class:
            return decision
        return dataclasses.replace(decision, lift=lift(task.overall(task.counts(decision.threshold))))

    def with_held_out(self, decision: Decision) -> Decision:
        """For the best F1 or the least cost. A target has its own allowance for new data."""
        goal, costs = self.goal, self.goal.costs
        is_plain = costs is None or (isinstance(costs, Costs) and costs.prevalence is None)
        is_tuned = (costs or goal.best_f1) and not (goal.targets or goal.budget is not None or goal.best_youden)
        if not (is_plain and is_tuned and ItemTask.of(self.task)) or decision.threshold is None:
            return decision
        counts = held_out(self.outcomes, costs if isinstance(costs, Costs) else None, decision.threshold)
        return dataclasses.replace(decision, held_out=outcome_at(counts))

    def for_each(self, goals: Mapping[str, Goal]) -> dict[str, Decision]:
        named = [(label, name) for label, name in enumerate(self.task.classes) if name in goals]
        return {name: self.for_one(goals[name], k) for k, name in tracked(named, "Choosing thresholds", len(named))}

    def totals_at(self, thresholds: Sequence[float]) -> dict[str, Any]:
        counts = pooled(self.task.counts(tuple(thresholds)))
        per_image = {"fp_per_image": float(counts.fp / self.task.size)} if self.task.profile.has("fp_per_image") else {}
        return outcome_at(counts) | per_image

    def with_joint(self, shared: Decision) -> Decision:
        """The one threshold meets a shared limit. Thresholds by class may find more objects within it."""
        assert shared.threshold is not None and shared.tp is not None
        goal, thresholds = self.goal, None
        is_only_goal = goal == goal.shared_limits() and goal.budget is None
        if is_only_goal and shared.basis != "none":
            (target,) = self.candidates(goal).targets(goal)
            thresholds = thresholds_by_class(self.parts, target, 1 - goal.level, shared.tp)
        thresholds = thresholds or [shared.threshold for _ in self.task.classes]
        joint = dict(zip(self.task.classes, thresholds, strict=True))
        return dataclasses.replace(shared, joint=joint, at_joint=self.totals_at(thresholds))

    def for_differing_goals(self) -> Decision:
        """No one threshold serves, so the answer is `joint`. It leaves out the classes that have nothing to use."""
        goals = {name: goal for name in self.task.classes if (goal := self.goal.of_class(name))}
        classes = self.for_each(goals)
        joint = {name: threshold for name, each in classes.items() if (threshold := usable_threshold(each)) is not None}
        bases, found = [each.basis for each in classes.values() if each.basis], dict[str, Any]()
        if self.goal.is_shared:
            rest = self.for_the_rest(joint)
            if rest.threshold is None:
                return dataclasses.replace(rest, classes=classes, given=self.given_by_class(classes))
            joint = {name: joint.get(name, rest.threshold) for name in self.task.classes}
            bases += [rest.basis] if rest.basis else []
        if bases:
            found = {"basis": min(bases, key=BASES.index), "guaranteed": set(bases) == {"exact"}}
        priced = [each for name, each in classes.items() if each.cost is not None and name in joint]
        if priced:
            found |= {name: sum(getattr(each, name) for each in priced) for name in ("cost", "saving")}
        if joint and (thresholds := self.completed(joint)):
            found["at_joint"] = self.totals_at(thresholds)
            found |= {name: found["at_joint"][name] for name in AT_THRESHOLD}
        return Decision(threshold=None, joint=joint, classes=classes, given=self.given_by_class(classes), **found)

    def completed(self, joint: Mapping[str, float]) -> list[float] | None:
        """With the present threshold for the other classes, if there is one."""
        if is_unknown(self.current) and len(joint) < len(self.task.classes):
            return None
        present = np.broadcast_to(-SETTLED if self.current is None else self.current, len(self.task.classes))
        return [joint.get(name, own) for name, own in zip(self.task.classes, present.tolist(), strict=True)]

    def for_the_rest(self, joint: Mapping[str, float]) -> Decision:
        """One threshold for the classes that have none, within what the others leave of the shared limits."""
        names, limits = self.task.classes, self.goal.shared_limits()
        outcomes = self.settled(tuple(joint.get(x, 0.0) for x in names), np.array([x in joint for x in names]))
        curve = outcomes.curve()
        # The first point must hold the settled classes' predictions, and none of the others'.
        curve = curve[np.arange(int(curve.point(SETTLED)), len(curve))]
        above_all = np.nextafter(curve.thresholds[1], np.inf) if len(curve) > 1 else 1.0
        curve = replace(curve, thresholds=np.r_[above_all, curve.thresholds[1:]])
        if not limits.within_budget(curve.counts[0]):
            return Decision(threshold=None, basis="none", guaranteed=False, best={}, conflict=True)
        rest = choose(Candidates(curve, outcomes), limits)
        return rest if rest.threshold is not None else dataclasses.replace(rest, conflict=True)

    def given_by_class(self, classes: Mapping[str, Decision]) -> dict[str, Any] | None:
        if self.given is None or self.current is None:
            return None
        together = self.judged_together(self.goal.shared_limits(), self.current, None)
        verdicts, found = [together, *(each.given for each in classes.values() if each.given)], dict(together)
        for key, combined in (("cost", sum), ("meets", all), ("confirmed", all)):
            if values := [verdict[key] for verdict in verdicts if key in verdict]:
                found[key] = combined(values)
        return {"threshold": self.given} | found


def stated_decision(decision: Decision, task: Task) -> Decision:
    """With its thresholds as the user knows them. Only a binary task can turn them, and it has no choices by class."""
    chosen, observed = (x if x is None else task.stated(x) for x in (decision.threshold, decision.observed_threshold))
    return dataclasses.replace(decision, threshold=chosen, observed_threshold=observed)
