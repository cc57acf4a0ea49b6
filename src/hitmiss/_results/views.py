"""The views of one run that the options ask for. The code of each is imported only if it is asked for."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from msgspec.structs import replace

from hitmiss._core.abilities import ItemTask
from hitmiss._core.arrays import Array
from hitmiss._core.confusion import Confusion
from hitmiss._core.frozen import Frozen
from hitmiss._core.interval import Intervals
from hitmiss._core.items import Column, Items, as_labels
from hitmiss._core.messages import InputError, some
from hitmiss._core.run import Run
from hitmiss._core.task import MetricValues, Task, is_unknown
from hitmiss._io import columns
from hitmiss._io.analysis_options import AnalysisOptions
from hitmiss._io.columns import index_of, is_reordered, two_orders
from hitmiss._io.meta import column_of
from hitmiss._metrics.on_request import with_plain_delong
from hitmiss._options import Options, Subject
from hitmiss._stats.folds import Folds, over_folds
from hitmiss._stats.goals import Goal
from hitmiss._stats.intervals import from_counts, with_resampling
from hitmiss._stats.prevalence import at_prevalence

if TYPE_CHECKING:
    from hitmiss._explain.analysis import ErrorAnalysis
    from hitmiss._labels.correction import Correction
    from hitmiss._stats.decision import Decision
    from hitmiss._stats.slice_tests import Slicing
    from hitmiss._stats.slices import Slices


def slicings_of(task: Task, by: Any) -> list["Slicing"]:
    """`by` is a column's name, several names, the values, values by id, or a dict of any of these by name."""
    if by is None:
        return []
    from hitmiss._stats.slice_tests import Slicing

    sliced = ItemTask.require(task, "Slicing")
    named = by_name(by, sliced.items)
    return [Slicing.of(name, values_of(sliced, values, name), is_named=True) for name, values in named.items()]


def by_name(by: Any, items: Items) -> dict[str, Any]:
    if isinstance(by, str):
        return {by: by}
    if isinstance(by, list | tuple) and all(isinstance(name, str) and name in items.columns for name in by):
        return {name: name for name in by}
    if not isinstance(by, Mapping) or is_by_id(by):
        return {str(getattr(by, "name", None) or "by"): by}
    return {str(name): values for name, values in by.items()}


def require_index_order(items: Items, values: Any, name: str) -> None:
    """Refuses a pandas series that has the items' index in another order."""
    if items.index is None:
        return
    kept = items.index[items.places(np.arange(items.count))] if len(items.dropped) else items.index
    if is_reordered(items.index, index_of(values)) or is_reordered(kept, index_of(values)):
        raise two_orders("truth", name)


def is_by_id(by: Mapping[Any, Any]) -> bool:
    return all(np.isscalar(value) or value is None for value in by.values()) and list(by) != list(by.values())


def values_of(task: ItemTask, values: Any, name: str, option: Subject = Options.by) -> Column:
    items = task.items
    if isinstance(values, str):
        return column_of(items, values, option)
    if isinstance(values, Mapping):
        given, ids = {columns.text_of(key): x for key, x in values.items()}, items.names(np.arange(items.count))
        if given.keys().isdisjoint(ids):
            raise InputError(f"The keys of {name} ({some(given)}) are not the items' ids ({some(ids)}).")
        return columns.attribute([given.get(key) for key in ids], name)
    require_index_order(items, values, name)
    column = columns.attribute(values, name)
    if len(items.dropped) and len(column) == items.count + len(items.dropped):
        return column[items.places(np.arange(items.count))]
    if len(column) != items.count:
        raise InputError(f"There are {items.count:,} items, but {name} has {len(column):,} values. Give one for each.")
    return task.in_item_order(column)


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
    explanation: "ErrorAnalysis | None"
    correction: "Correction | None"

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


def views_of(before: Run, options: AnalysisOptions, follow_choice: bool = False) -> Views:
    """With `follow_choice`, a threshold that the run was saved with gives way to a chosen one."""
    given = None if follow_choice else before.named_threshold
    decision = decision_of(before, options, given)
    run = following(before, decision) if decision and given is None else before
    task, threshold, prevalence = run.task, run.threshold, options.prevalence
    summary, matrix_costs = task.summary(threshold, run.zero_division), None
    if options.cost_matrix is not None:
        matrix_costs = matrix_costs_of(run, options.cost_matrix)
        summary["cost"] = matrix_costs.cells.sum() if matrix_costs else math.nan
    intervals, folds = intervals_of(run, options), None if options.folds is None else folds_of(run, options.folds)
    slicings = slicings_of(task, options.by)
    explanation = explanation_of(run, options, slicings) if options.wants_explanation else None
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
        explanation=explanation,
        correction=None if options.verdicts is None else correction_of(run, options),
    )


def decision_of(run: Run, options: AnalysisOptions, given: float | dict[str, float] | None) -> "Decision | None":
    if not options.goal:
        return None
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
    task = ItemTask.require(run.task, Options.folds)
    folds = as_labels(values_of(task, values, "folds", Options.folds))
    return over_folds(task, folds, run.threshold, run.zero_division)


def sliced(run: Run, slicings: list["Slicing"], level: float) -> "Slices":
    from hitmiss._stats.slices import slice_up

    run.require_counts("Slicing")
    return slice_up(ItemTask.require(run.task, "Slicing"), run.threshold, slicings, level, run.zero_division)


def explanation_of(run: Run, options: AnalysisOptions, slicings: list["Slicing"]) -> "ErrorAnalysis":
    from hitmiss._explain.analysis import explain

    return explain(run, options, slicings)


def correction_of(run: Run, options: Options) -> "Correction":
    from hitmiss._labels.correction import Correction

    return Correction(run, options.verdicts, options.level)
