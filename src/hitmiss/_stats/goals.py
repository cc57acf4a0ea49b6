"""What a threshold is chosen for: targets, a budget, costs, or the best F1 or Youden's J."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from msgspec import field
from msgspec.structs import replace

from hitmiss._core.arrays import Array, ratio
from hitmiss._core.counts import Counts, rate
from hitmiss._core.frozen import Frozen
from hitmiss._core.messages import InputError, capitalised, plural, quoted, require_fraction, suggest
from hitmiss._core.task import Task
from hitmiss._options import Options


class Costs(Frozen):
    fp: float
    fn: float
    prevalence: float | None = None

    def __post_init__(self) -> None:
        if not (0 <= self.fp < np.inf and 0 <= self.fn < np.inf and self.fp + self.fn > 0):
            raise InputError(f"Costs must be 0 or more, and not both 0, but are {self.fp} and {self.fn}.")

    def expected(self, counts: Counts) -> tuple[Any, Any]:
        """FP and FN; at a prevalence, in a set of the same size that has it. Boxes have no prevalence."""
        if self.prevalence is None or np.isnan(counts.tn).all():
            return counts.fp, counts.fn
        n = counts.support + counts.fp + counts.tn
        fpr, fnr = (np.nan_to_num(rate(counts, name)) for name in ("fpr", "fnr"))
        return n * (1 - self.prevalence) * fpr, n * self.prevalence * fnr

    def of(self, counts: Counts) -> Any:
        fp, fn = self.expected(counts)
        return self.fp * fp + self.fn * fn

    def ratios(self, counts: Counts, point: int) -> tuple[float, float]:
        """The range of cost_fn / cost_fp over which one point of a curve is the cheapest."""
        fp, fn = self.expected(counts)
        added, fixed = fp - fp[point], fn[point] - fn
        even = ratio(added, fixed)  # the ratio at which another point costs the same
        return abs(float(even[fixed < 0].max(initial=0))), float(even[fixed > 0].min(initial=np.inf))


class ItemCosts(Frozen, eq=False):
    """Each is one cost for all items, the name of a column of costs, or a cost for each item as they were given."""

    fp: float | str | Array
    fn: float | str | Array
    prevalence: float | None = None


class Goal(Frozen, kw_only=True):
    """Targets and the budget narrow the thresholds down. Among those left, costs, F1 or J decide; or the one target."""

    targets: Mapping[str, float] = field(default_factory=dict)
    costs: Costs | ItemCosts | None = None
    level: float
    budget: float | None = None  # the most predictions that can be reviewed
    best_f1: bool = False
    best_youden: bool = False
    by_class: Mapping[str, "Goal"] = field(default_factory=dict)  # the classes that have a goal of their own

    def __bool__(self) -> bool:
        return bool(self.targets or self.budget is not None or self.is_tuned or self.by_class)

    @property
    def is_tuned(self) -> bool:
        """Whether it asks for the best threshold on this data, which is luckier than it will be on new data."""
        return bool(self.costs or self.best_f1 or self.best_youden)

    @property
    def is_shared(self) -> bool:
        """Whether it sets a limit that all classes draw on."""
        return self.budget is not None or "fp_per_image" in self.targets

    def without_shared_limits(self) -> "Goal":
        targets = {metric: goal for metric, goal in self.targets.items() if metric != "fp_per_image"}
        return replace(self, targets=targets, budget=None, by_class={})

    def shared_limits(self) -> "Goal":
        targets = {metric: goal for metric, goal in self.targets.items() if metric == "fp_per_image"}
        return Goal(level=self.level, targets=targets, budget=self.budget)

    def of_class(self, name: str) -> "Goal":
        """What one class must meet by itself, where goals differ by class."""
        return self.by_class.get(name, self.without_shared_limits())

    def fitted_to(self, task: Task) -> "Goal":
        """Refuses what the task cannot do. Where only one class is judged, its own goal is the goal."""
        if not self:
            raise InputError("Say what the threshold is for: a target, a budget, both costs, or best_f1=True.")
        task.require_scores("Choosing a threshold")
        for name in self.by_class:
            if name not in task.classes:
                raise InputError(f"There is no class {quoted(name)} to set a goal for. {suggest(name, task.classes)}")
            if name not in task.judged:
                raise InputError(
                    f"{quoted(name)} is the negative class. Its recall is {Options.target_specificity}, "
                    f"and the cost of missing it is {Options.cost_fp}."
                )
        for goal in (self, *self.by_class.values()):
            goal.require_fit(task)
        if self.by_class and len(task.judged) == 1:
            (own,) = self.by_class.values()
            return replace(own, targets={**self.targets, **own.targets}, budget=self.budget)
        return self

    def require_fit(self, task: Task) -> None:
        if self.costs and (self.best_f1 or self.best_youden):
            option = Options.best_f1 if self.best_f1 else Options.best_youden
            raise InputError(f"{option} is for when there are no costs. Give one or the other.")
        if self.best_f1 and self.best_youden:
            raise InputError(
                f"{Options.best_f1} and {Options.best_youden} each choose a threshold. Give one or the other."
            )
        for metric, goal in self.targets.items():
            if metric != "fp_per_image" and goal != 1:
                require_fraction(goal, Options.named(f"target_{metric}"))
        no_tn = f"{capitalised(plural(task.words.prediction))} have no TN"
        if not task.has_tn and self.best_youden:
            raise InputError(f"{no_tn}, and so no Youden's J. Use {Options.best_f1}.")
        if "specificity" in self.targets and not task.has_tn:
            raise InputError(f"{no_tn}, and so no specificity. Use {Options.target_fp_per_image}.")
        if "fp_per_image" in self.targets and not task.profile.has("fp_per_image"):
            raise InputError(
                f"{Options.target_fp_per_image} is for a detector. For a classifier, use {Options.target_specificity}."
            )
        if not 0 <= (false_positives := self.targets.get("fp_per_image", 0)) < np.inf:
            raise InputError(
                f"{Options.target_fp_per_image} must be a number from 0 up, such as 0.1, but is {false_positives}."
            )
        if self.budget is not None and not 1 <= self.budget < np.inf:
            raise InputError(f"{Options.budget} is a number of items to review, from 1 up, but is {self.budget}.")

    def within_budget(self, counts: Counts) -> Array:
        return counts.predicted <= (np.inf if self.budget is None else self.budget * (1 + 1e-12))

    def pick(self, counts: Counts, allowed: Array, costs: Array | None = None) -> int:
        """A point of a curve, whose `costs` are given if the goal has any. The highest threshold wins a tie."""
        points = np.flatnonzero(allowed)
        if costs is not None:
            loss = costs[points]
        elif self.best_youden:
            loss = np.nan_to_num(rate(counts[points], "fnr")) + np.nan_to_num(rate(counts[points], "fpr"))
        elif self.best_f1 or len(self.targets) > 1:
            loss = 1 - np.nan_to_num(counts[points].f1, nan=1)
        else:
            return int(points[0 if "recall" in self.targets else -1])
        return int(points[np.argmax(loss <= loss.min() * (1 + 1e-12))])
