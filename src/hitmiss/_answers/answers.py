"""The answers to one set of questions. Each is worked out when it is first needed."""

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from hitmiss._analysis.decisions import Decision, decide
from hitmiss._analysis.gates import figures_of
from hitmiss._analysis.intervals import Intervals, from_counts, with_resampling
from hitmiss._analysis.prevalence import at_prevalence
from hitmiss._analysis.slices import Slices, Slicing, slice_up
from hitmiss._answers.document import document_of
from hitmiss._answers.figures import class_figures
from hitmiss._answers.notes import notes_on
from hitmiss._answers.questions import Questions
from hitmiss._answers.slicings import slicings_of
from hitmiss._core.arrays import Array
from hitmiss._core.problems import Note
from hitmiss._core.run import Run
from hitmiss._core.task import Figures

if TYPE_CHECKING:
    from hitmiss._advice.explanation import Explanation


class Answers:
    """`run` is at the chosen threshold, unless the user gave one. `before` is the run as it came."""

    def __init__(self, run: Run, questions: Questions, follow_choice: bool | None = None):
        self.before, self.task, self.questions = run, run.task, questions
        only_ranks_advice = questions.explain and not (run.task.has_curve or questions.targets or questions.best_f1)
        chooses = questions.goal and not only_ranks_advice
        self.decision: Decision | None = decide(run.task, questions.goal, run.threshold) if chooses else None
        chosen = self.decision.threshold if self.decision else None
        follows = run.given_threshold is None if follow_choice is None else follow_choice
        self.run = run.at(chosen) if follows and chosen is not None else run

    @cached_property
    def summary(self) -> Figures:
        return self.task.summary(self.run.threshold, self.run.zero_division)

    @cached_property
    def classes(self) -> dict[str, Array]:
        return class_figures(self.run)

    @cached_property
    def intervals(self) -> Intervals:
        if self.questions.intervals:
            return with_resampling(self.task, self.run.threshold, self.questions.level, self.questions.seed)
        return from_counts(self.task, self.run.threshold, self.questions.level)

    @cached_property
    def at_prevalence(self) -> Figures | None:
        if self.questions.prevalence is None:
            return None
        return at_prevalence(self.task, self.run.threshold, self.questions.prevalence, self.questions.level)

    @cached_property
    def slicings(self) -> list[Slicing]:
        """Those that the user asked for."""
        return slicings_of(self.task, self.questions.by)

    @cached_property
    def slices(self) -> Slices:
        if self.explanation:
            return self.explanation.slices
        if not self.slicings:
            return Slices()
        self.run.require_counts("Slicing")
        return slice_up(self.task, self.run.threshold, self.slicings, self.questions.level, self.run.zero_division)

    @cached_property
    def explanation(self) -> "Explanation | None":
        if not self.questions.explain:
            return None
        from hitmiss._advice.explanation import explain

        return explain(self.run, self.questions, self.slicings)

    @cached_property
    def notes(self) -> list[Note]:
        return notes_on(self)

    @cached_property
    def document(self) -> dict[str, Any]:
        """The JSON. A rule on a bound that only resampling gives turns the resampling on."""
        document, rules = document_of(self), self.questions.rules
        if not rules:
            return document
        figures = figures_of(document)
        if not self.questions.intervals and any(rule.needs_resampling(figures) for rule in rules):
            self.questions = replace(self.questions, intervals=True)
            del self.intervals, self.notes
            figures = figures_of(document := document_of(self))
        return document | {"requirements": [rule.check(figures) for rule in rules]}

    def chosen_thresholds(self) -> dict[str, float]:
        """By class. A class that has no choice of its own takes the one for all."""
        assert self.decision is not None
        whole = self.decision
        own = {name: whole.classes.get(name, whole).threshold for name in self.task.judged}
        found = {name: whole.threshold if threshold is None else threshold for name, threshold in own.items()}
        return {name: threshold for name, threshold in found.items() if threshold is not None}
