"""What may be asked of an evaluation, beyond its counts."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields
from functools import cached_property
from numbers import Integral
from typing import Any

from hitmiss._core.immutable import immutable
from hitmiss._core.messages import InputError, as_switch, close_matches, quoted, require_fraction, suggest
from hitmiss._io.files import PathLike
from hitmiss._io.goals import goal_from, required_number
from hitmiss._stats.gates import Rule
from hitmiss._stats.goals import Costs, Goal

TARGETS = ("recall", "precision", "specificity", "fp_per_image")
SWITCHES = ("intervals", "best_f1", "best_youden", "calibration", "explain")


@immutable(kw_only=True)
class Options:
    """Each field is an option of the command, and a keyword of `to_dict`, `explain`, `charts` and `report`.

    `OptionKeywords` gives editors the types of these keywords, and `Evaluation.to_dict` documents them.
    """

    intervals: bool = False
    level: float = 0.95
    seed: int = 0
    target_recall: object = None
    target_precision: object = None
    target_specificity: object = None
    target_fp_per_image: object = None
    cost_fp: object = None
    cost_fn: object = None
    cost_matrix: object = None
    budget: float | None = None
    best_f1: bool = False
    best_youden: bool = False
    prevalence: float | None = None
    calibration: bool = False
    by: object = None
    folds: object = None
    explain: bool = False
    images: PathLike | None = None
    train: object = None
    train_images: PathLike | None = None
    embed: object = None
    nouns: object = None
    verdicts: object = None
    require: str | Sequence[str] = ()

    def __post_init__(self) -> None:
        for name in SWITCHES:
            object.__setattr__(self, name, as_switch(getattr(self, name), f"--{name.replace('_', '-')}"))
        object.__setattr__(self, "require", rule_texts(self.require))
        if any(given is not None for given in (self.train, self.train_images, self.embed, self.nouns)):
            object.__setattr__(self, "explain", True)  # only an explanation uses them, so they ask for one
        require_fraction(self.level, "--level")
        if not isinstance(self.seed, Integral) or self.seed < 0:
            raise InputError(f"--seed must be a whole number from 0 up, but is {self.seed!r}.")
        if self.prevalence is not None:
            require_fraction(self.prevalence, "--prevalence")
        if (self.cost_fp is None) != (self.cost_fn is None):
            raise InputError("Costs are weighed against each other: give both --cost-fp and --cost-fn.")

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "Options":
        known = [entry.name for entry in fields(cls)]
        for name in given:
            if name not in known:
                raise InputError(f"Unknown option {quoted(name)}. {remedy_for(name, known)}")
        return cls(**given)

    @property
    def targets(self) -> Mapping[str, float]:
        """Those that are for all classes."""
        return self.goal.targets

    @property
    def costs(self) -> Costs | None:
        """Only where they are the same for every item and class."""
        goal = self.goal
        return goal.costs if isinstance(goal.costs, Costs) and not goal.by_class else None

    @cached_property
    def goal(self) -> Goal:
        budget = None if self.budget is None else required_number(self.budget, "--budget")
        common = Goal(level=self.level, budget=budget, best_f1=self.best_f1, best_youden=self.best_youden)
        targets = {metric: getattr(self, f"target_{metric}") for metric in TARGETS}
        return goal_from(common, targets, self.cost_fp, self.cost_fn, self.prevalence)

    @property
    def rules(self) -> list[Rule]:
        return [Rule.parse(text) for text in self.require]


def rule_texts(given: object) -> tuple[str, ...]:
    if isinstance(given, str):
        return (given,)
    texts = tuple(given) if isinstance(given, Iterable) and getattr(given, "ndim", None) != 0 else (given,)
    if not all(isinstance(text, str) for text in texts):
        raise InputError('--require takes a rule such as "recall >= 0.9", or a list of them.')
    return tuple(map(str, texts))


def remedy_for(unknown: str, known: Sequence[str]) -> str:
    if close_matches(unknown, [*known, "threshold"])[:1] == ["threshold"]:
        return "Did you mean to move the threshold? Call .at(threshold) first."
    return suggest(unknown, known)
