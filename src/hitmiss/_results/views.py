"""The views of one run that the options ask for. The code of each is imported only if it is asked for."""

import math
from typing import TYPE_CHECKING

from msgspec.structs import replace

from hitmiss._core.abilities import ItemTask
from hitmiss._core.arrays import Array
from hitmiss._core.confusion import Confusion
from hitmiss._core.frozen import Frozen
from hitmiss._core.interval import Intervals
from hitmiss._core.items import as_labels
from hitmiss._core.messages import InputError
from hitmiss._core.run import Run
from hitmiss._core.task import MetricValues, Task, is_unknown
from hitmiss._io.analysis_options import AnalysisOptions
from hitmiss._metrics.on_request import with_plain_delong
from hitmiss._options import Options
from hitmiss._stats.folds import Folds, over_folds
from hitmiss._stats.goals import Goal
from hitmiss._stats.intervals import from_counts, with_resampling
from hitmiss._stats.prevalence import at_prevalence

if TYPE_CHECKING:
    from hitmiss._explain.analysis import ErrorAnalysis
    from hitmiss._explain.probing.robustness import Robustness
    from hitmiss._labels.correction import Correction
    from hitmiss._stats.decision import Decision
    from hitmiss._stats.slice_tests import Slicing
    from hitmiss._stats.slices import Slices


def slicings_of(task: Task, options: Options) -> list["Slicing"]:
    if options.by is None:
        if options.period is not None:
            raise InputError(f"{Options.period} cuts a column of dates. Name that with {Options.by}.")
        return []
    from hitmiss._io.slicings import slicings_by

    return slicings_by(task, options.by, options.period)


class Views(Frozen, kw_only=True):
    """A view that was not asked for is None."""

    before: Run  # as it came
    run: Run  # at the chosen threshold, unless the user gave one
    options: AnalysisOptions
    decision: "Decision | None"
    summary: MetricValues
    classes: dict[str, Array]
    intervals: Intervals
    matrix_costs: Confusion | None  # the total cost in each cell of the confusion matrix
    at_prevalence: MetricValues | None
    calibration: MetricValues | None
    folds: Folds | None
    slicings: list["Slicing"]  # those that the user asked for
    slices: "Slices | None"
    gaps: dict[str, MetricValues]  # by each of `slicings`
    explanation: "ErrorAnalysis | None"
    correction: "Correction | None"
    robustness: "Robustness | None"

    @property
    def task(self) -> Task:
        return self.run.task

    @property
    def goal(self) -> Goal:
        return self.options.goal.fitted_to(self.task)

    def chosen_thresholds(self) -> dict[str, float]:
        """The threshold of each class. One with no usable choice is left out, and so keeps its present threshold."""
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


def views_of(before: Run, options: AnalysisOptions, follow_choice: bool = False, is_quick: bool = False) -> Views:
    """With `follow_choice`, a threshold that the run was saved with gives way to a chosen one.

    `is_quick` leaves out the views that may run a model.
    """
    given = None if follow_choice else before.named_threshold
    decision = decision_of(before, options, given)
    run = following(before, decision) if decision and given is None else before
    task, threshold, prevalence = run.task, run.threshold, options.prevalence
    summary, matrix_costs = task.summary(threshold, run.zero_division), None
    if options.cost_matrix is not None:
        matrix_costs = matrix_costs_of(run, options.cost_matrix)
        summary["cost"] = matrix_costs.cells.sum() if matrix_costs else math.nan
    intervals, folds = intervals_of(run, options), None if options.folds is None else folds_of(run, options.folds)
    slicings = slicings_of(task, options)
    explanation = explanation_of(run, options, slicings) if options.wants_explanation and not is_quick else None
    slices = explanation.slices if explanation else sliced(run, slicings, options.level) if slicings else None
    return Views(
        before=before,
        run=run,
        options=options,
        decision=decision,
        summary=summary,
        classes=task.class_values(threshold, run.zero_division),
        intervals=intervals,
        matrix_costs=matrix_costs,
        at_prevalence=None if prevalence is None else at_prevalence(task, threshold, prevalence, options.level),
        calibration=calibration_of(task) if options.calibration else None,
        folds=folds,
        slicings=slicings,
        slices=slices,
        gaps=gaps_between(slices, slicings, task, options.level) if slices and slicings else {},
        explanation=explanation,
        correction=None if options.verdicts is None else correction_of(run, options),
        robustness=stress_tested(run, options) if options.robustness and not is_quick else None,
    )


def decision_of(run: Run, options: AnalysisOptions, given: float | dict[str, float] | None) -> "Decision | None":
    if not options.goal:
        return None
    if run.task.labelled is not run.task:
        run.task.refuse("A target or a cost")
    if not run.task.has_single_errors:  # each wrong pixel is an FP and an FN, so costs rank nothing
        run.task.require_scores("A target or a cost")
    if options.wants_explanation and options.costs and not (run.task.has_curve or options.targets):
        return None  # the costs only rank the advice
    from hitmiss._stats.threshold_choice import decide

    return decide(run.task, options.goal, run.threshold, given)


def following(run: Run, decision: "Decision") -> Run:
    if decision.threshold is not None:
        return run.at(run.task.stated(decision.threshold))
    return run.at(decision.joint) if decision.joint and decision.at_joint else run


def matrix_costs_of(run: Run, cost_matrix: object) -> Confusion | None:
    from hitmiss._io.matrices import cost_of_cells

    if is_unknown(run.threshold):
        return None
    if run.task.labelled is not run.task:
        run.task.refuse(Options.cost_matrix)
    confusion = run.task.confusion(run.threshold)
    if confusion is None:
        raise InputError(
            f"{Options.cost_matrix} needs a confusion matrix, and this has none. "
            f"Use {Options.cost_fp} and {Options.cost_fn}."
        )
    return replace(confusion, cells=confusion.cells * cost_of_cells(cost_matrix, confusion, run.task.classes))


def intervals_of(run: Run, options: Options) -> Intervals:
    if options.intervals or options.delong:
        task = with_plain_delong(run.task) if options.delong else run.task
        return with_resampling(task, run.threshold, options.level, options.seed)
    return from_counts(run.task, run.threshold, options.level)


def calibration_of(task: Task) -> MetricValues:
    calibration = task.require_calibration()
    table = calibration.table()
    return {
        "ece": calibration.metrics()["ece"],
        "overconfidence": calibration.overconfidence(two_sided=task.has_tn and not task.picks_a_class),
        "bins": [dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)],
    }


def folds_of(run: Run, values: object) -> Folds:
    from hitmiss._io.slicings import values_of

    task = ItemTask.require(run.task, Options.folds)
    folds = as_labels(values_of(task, values, "folds", Options.folds))
    return over_folds(task, folds, run.threshold, run.zero_division)


def sliced(run: Run, slicings: list["Slicing"], level: float) -> "Slices":
    from hitmiss._stats.slices import slice_up

    task = ItemTask.require(run.task.labelled, "Slicing")
    replace(run, task=task).require_counts("Slicing")
    return slice_up(task, run.threshold, slicings, level, run.zero_division)


def gaps_between(slices: "Slices", slicings: list["Slicing"], task: Task, level: float) -> dict[str, MetricValues]:
    from hitmiss._stats.contrasts import gaps_of

    return {slicing.name: gaps_of(slices.section[slicing.name], task.profile, level) for slicing in slicings}


def explanation_of(run: Run, options: AnalysisOptions, slicings: list["Slicing"]) -> "ErrorAnalysis":
    from hitmiss._explain.analysis import explain

    return explain(run, options, slicings)


def correction_of(run: Run, options: Options) -> "Correction":
    from hitmiss._labels.correction import Correction

    return Correction(run, options.verdicts, options.level)


def stress_tested(run: Run, options: Options) -> "Robustness":
    from hitmiss._explain.probing.robustness import robustness_of

    return robustness_of(run, options)
