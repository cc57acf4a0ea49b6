"""The views of one run that the options ask for. Each is imported and worked out when it is first needed."""

import math
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from hitmiss._core.abilities import BoxTask, ItemTask
from hitmiss._core.arrays import Array
from hitmiss._core.confusion import Confusion
from hitmiss._core.interval import Intervals
from hitmiss._core.items import as_labels
from hitmiss._core.messages import InputError, Note
from hitmiss._core.pixels import PixelTask
from hitmiss._core.point_errors import PointErrors
from hitmiss._core.run import Run
from hitmiss._core.task import Figures, is_unknown
from hitmiss._options import Options
from hitmiss._results.slicings import slicings_of, values_of
from hitmiss._stats.folds import Folds, over_folds
from hitmiss._stats.goals import Goal
from hitmiss._stats.intervals import from_counts, with_resampling
from hitmiss._stats.prevalence import at_prevalence

if TYPE_CHECKING:
    from hitmiss._explain.analysis import ErrorAnalysis
    from hitmiss._explain.label_issues import LabelIssues
    from hitmiss._review.correction import Correction
    from hitmiss._stats.decision import Decision
    from hitmiss._stats.slices import Slices, Slicing


class Views:
    """`run` is at the chosen threshold, unless the user gave one. `before` is the run as it came."""

    def __init__(self, run: Run, options: Options, follow_choice: bool | None = None):
        self.before, self.task, self.options = run, run.task, options
        only_ranks_advice = options.explain and options.costs and not (run.task.has_curve or options.targets)
        given = None if follow_choice else run.named_threshold
        self.decision: Decision | None = None
        if options.goal and PixelTask.of(run.task):  # each wrong pixel is an FP and an FN, so costs rank nothing
            run.task.require_scores("A target or a cost")
        if options.goal and not only_ranks_advice:
            from hitmiss._stats.threshold_choice import decide

            self.decision = decide(run.task, options.goal, run.threshold, given)
        self.run = run
        if self.decision and given is None:
            self.run = following(run, self.decision)

    @property
    def goal(self) -> Goal:
        return self.options.goal.fitted_to(self.task)

    @property
    def decision_section(self) -> Figures | None:
        if self.decision is None:
            return None
        from hitmiss._stats.threshold_choice import as_section, stated_decision

        return as_section(stated_decision(self.decision, self.task))

    @cached_property
    def matrix_costs(self) -> Confusion | None:
        """The total cost in each cell of the confusion matrix. None where the counts have no threshold."""
        from hitmiss._io.cost_matrix import cost_of_cells

        if is_unknown(self.run.threshold):
            return None
        confusion = self.task.confusion(self.run.threshold)
        if confusion is None:
            raise InputError("--cost-matrix needs a confusion matrix, and this has none. Use --cost-fp and --cost-fn.")
        costs = cost_of_cells(self.options.cost_matrix, confusion, self.task.classes)
        return replace(confusion, cells=confusion.cells * costs)

    @cached_property
    def summary(self) -> Figures:
        figures = self.task.summary(self.run.threshold, self.run.zero_division)
        if self.options.cost_matrix is not None:
            figures["cost"] = self.matrix_costs.cells.sum() if self.matrix_costs else math.nan
        return figures

    @cached_property
    def classes(self) -> dict[str, Array]:
        return self.task.class_figures(self.run.threshold, self.run.zero_division)

    @cached_property
    def intervals(self) -> Intervals:
        if self.options.intervals:
            return with_resampling(self.task, self.run.threshold, self.options.level, self.options.seed)
        return from_counts(self.task, self.run.threshold, self.options.level)

    @cached_property
    def at_prevalence(self) -> Figures | None:
        if self.options.prevalence is None:
            return None
        return at_prevalence(self.task, self.run.threshold, self.options.prevalence, self.options.level)

    @cached_property
    def folds(self) -> Folds | None:
        if self.options.folds is None:
            return None
        task = ItemTask.require(self.task, "--folds")
        folds = as_labels(values_of(task, self.options.folds, "folds", "--folds"))
        return over_folds(task, folds, self.run.threshold, self.run.zero_division)

    @cached_property
    def point_errors(self) -> PointErrors | None:
        detector = BoxTask.of(self.task)
        return detector.point_errors(self.run.threshold) if detector else None

    @cached_property
    def slicings(self) -> list["Slicing"]:
        """Those that the user asked for."""
        return slicings_of(self.task, self.options.by)

    @cached_property
    def slices(self) -> "Slices":
        from hitmiss._stats.slices import Slices, slice_up

        if self.explanation:
            return self.explanation.slices
        if not self.slicings:
            return Slices()
        self.run.require_counts("Slicing")
        return slice_up(
            ItemTask.require(self.task, "Slicing"),
            self.run.threshold,
            self.slicings,
            self.options.level,
            self.run.zero_division,
        )

    @cached_property
    def explanation(self) -> "ErrorAnalysis | None":
        if not self.options.explain:
            return None
        from hitmiss._explain.analysis import explain

        return explain(self.run, self.options, self.slicings)

    @cached_property
    def unlabelled(self) -> tuple[Array, list[Note]]:
        """By error: how likely a false positive is a real, unlabelled object; and the notes on finding that out."""
        from hitmiss._explain.analysis import unlabelled_chances

        if self.explanation:
            return self.explanation.unlabelled, []
        return unlabelled_chances(self.run, self.options)

    @cached_property
    def label_issues(self) -> "LabelIssues":
        from hitmiss._explain.label_issues import label_issues

        return label_issues(self.run, self.unlabelled[0])

    @cached_property
    def correction(self) -> "Correction | None":
        if self.options.verdicts is None:
            return None
        from hitmiss._review.correction import Correction

        return Correction(self.run, self.options.verdicts, self.options.level)

    def chosen_thresholds(self) -> dict[str, float]:
        """By class. One that has no usable choice of its own is left out, and so keeps its present threshold."""
        from hitmiss._stats.threshold_choice import usable_threshold

        whole = self.decision
        assert whole is not None
        if whole.joint is not None:
            return dict(whole.joint)
        if whole.classes and not self.goal.is_shared:
            own = {name: usable_threshold(each) for name, each in whole.classes.items()}
            return {name: threshold for name, threshold in own.items() if threshold is not None}
        if whole.threshold is None:
            return {}
        return dict.fromkeys(self.task.judged, self.task.stated(whole.threshold))


def following(run: Run, decision: "Decision") -> Run:
    if decision.threshold is not None:
        return run.at(run.task.stated(decision.threshold))
    return run.at(decision.joint) if decision.joint and decision.at_joint else run
