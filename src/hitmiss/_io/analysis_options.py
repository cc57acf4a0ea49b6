"""What the user asks of an evaluation, checked: targets and costs become a goal, and gates become rules."""

import math
from collections.abc import Iterable, Mapping
from decimal import Decimal
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
from msgspec.structs import replace

from hitmiss._core.arrays import Array
from hitmiss._core.labels import class_name
from hitmiss._core.messages import InputError, quoted, require_fraction
from hitmiss._io import columns
from hitmiss._options import Options, Subject
from hitmiss._options.table import target
from hitmiss._stats.gates import Rule
from hitmiss._stats.goals import Costs, Goal, ItemCosts

OTHER_CLASSES = "*"
BOTH_COSTS = f"Costs are weighed against each other: give both {Options.cost_fp} and {Options.cost_fn}"
TARGETS = {option.name.removeprefix("target_"): option for option in Options.table() if option.parse is target}


class AnalysisOptions(Options):
    def __init__(self, given: Mapping[str, Any] = {}, /, **more: Any):
        super().__init__(given, **more)
        require_fraction(self.level, Options.level)
        if self.seed < 0:
            raise InputError(f"{Options.seed} must be a whole number from 0 up, but is {self.seed!r}.")
        if self.prevalence is not None:
            require_fraction(self.prevalence, Options.prevalence)
        if (self.cost_fp is None) != (self.cost_fn is None):
            raise InputError(f"{BOTH_COSTS}.")
        if self.save_predictions is not None and self.model is None:
            raise InputError(f"{Options.save_predictions} keeps what a model said. Name one with {Options.model}.")
        if not (isinstance(self.report_size, Real) and 1 <= self.report_size < math.inf):
            size = repr(self.report_size)
            raise InputError(f"{Options.report_size} is in megabytes, and must be a number from 1 up, but is {size}.")
        self.rules: list[Rule] = list(map(Rule.parse, rule_texts(self.require)))

    @property
    def wants_explanation(self) -> bool:
        """Only an explanation uses the training set or the crops, so those options ask for one."""
        implying = (Options.train, Options.train_images, Options.embed, Options.nouns, Options.review)
        return self.explain or any(option in self for option in implying)

    @cached_property
    def goal(self) -> Goal:
        budget = None if self.budget is None else required_number(self.budget, Options.budget)
        common = Goal(level=self.level, budget=budget, best_f1=self.best_f1, best_youden=self.best_youden)
        targets = {metric: self[option] for metric, option in TARGETS.items()}
        return goal_from(common, targets, self.cost_fp, self.cost_fn, self.prevalence)

    @property
    def targets(self) -> Mapping[str, float]:
        """The targets that are for all classes."""
        return self.goal.targets

    @property
    def costs(self) -> Costs | None:
        """The costs, if they are the same for every item and class."""
        goal = self.goal
        return goal.costs if isinstance(goal.costs, Costs) and not goal.by_class else None


def rule_texts(given: object) -> list[str]:
    is_several = isinstance(given, Iterable) and not isinstance(given, str) and getattr(given, "ndim", None) != 0
    texts = list(given) if is_several else [given]  # type: ignore[call-overload]
    if not all(isinstance(text, str) for text in texts):
        raise InputError(f'{Options.require} takes a rule such as "recall >= 0.9", or a list of them.')
    return list(map(str, texts))


def by_class(given: object) -> dict[str, object]:
    """A bare value is for the classes that have none of their own."""
    if not isinstance(given, Mapping):
        given = {OTHER_CLASSES: given}
    return {class_name(columns.text_of(name)): value for name, value in given.items() if value is not None}


def as_number(value: object) -> float | None:
    if isinstance(value, int | float):
        return value
    if isinstance(value, Real | Decimal):
        return float(value)
    if getattr(value, "ndim", None) == 0:  # an array or a tensor of one number
        return columns.number_or_nan(value)
    return None


def required_number(value: object, option: Subject) -> float:
    number = as_number(value)
    if number is None:
        raise InputError(f"{option} must be a number, but is {quoted(value)}.")
    return number


def cost_from(value: object, option: Subject) -> float | str | Array:
    if isinstance(value, str):
        return value
    number = as_number(value)
    if number is not None:
        return number
    if not hasattr(value, "__len__") or isinstance(value, Mapping):
        raise InputError(f"{option} must be a number, a column, or a cost for each item, but is {quoted(value)}.")
    return columns.numbers(columns.as_vector(value, str(option)), columns.Origin(str(option)), "cost")


def costs_from(fp: object, fn: object, prevalence: float | None) -> Costs | ItemCosts:
    fp, fn = cost_from(fp, Options.cost_fp), cost_from(fn, Options.cost_fn)
    if isinstance(fp, str | np.ndarray) or isinstance(fn, str | np.ndarray):
        return ItemCosts(fp, fn, prevalence)
    return Costs(fp, fn, prevalence)


def goal_from(common: Goal, targets: Mapping[str, object], fp: object, fn: object, prevalence: float | None) -> Goal:
    """`common` holds what cannot differ by class."""
    wishes, costs = {metric: by_class(given) for metric, given in targets.items()}, (by_class(fp), by_class(fn))
    has_class_costs = any(set(values) - {OTHER_CLASSES} for values in costs)

    def goal_of(name: str, inherited: Mapping[str, float]) -> Goal:
        own = {
            metric: required_number(values[name], TARGETS[metric])
            for metric, values in wishes.items()
            if name in values
        }
        fp, fn = (values.get(name, values.get(OTHER_CLASSES)) for values in costs)
        if (fp is None) == (fn is None):
            priced = None if fp is None else costs_from(fp, fn, prevalence)
        elif has_class_costs and (name == OTHER_CLASSES or all(name not in values for values in costs)):
            priced = None  # a bare cost by itself only completes those of the named classes
        else:
            whose = "" if name == OTHER_CLASSES else f" for {quoted(name)}"
            raise InputError(f"{BOTH_COSTS}{whose}.")
        return replace(common, targets={**inherited, **own}, costs=priced)

    shared = goal_of(OTHER_CLASSES, {})
    named = dict.fromkeys(name for values in (*wishes.values(), *costs) for name in values if name != OTHER_CLASSES)
    inherited = shared.without_shared_limits().targets
    return replace(shared, by_class={name: replace(goal_of(name, inherited), budget=None) for name in named})
