"""What a report adds to the results that were asked for: advice, a threshold to use, and suspect labels."""

import numpy as np
from msgspec.structs import replace

from hitmiss._core.abilities import ItemTask
from hitmiss._core.arrays import Array
from hitmiss._core.frozen import Frozen
from hitmiss._core.messages import InputError, Note
from hitmiss._core.task import is_unknown
from hitmiss._explain.advice.on_threshold import on_threshold
from hitmiss._explain.analysis import ErrorAnalysis, explain
from hitmiss._explain.findings import FalsePositives
from hitmiss._explain.weighted_errors import WeightedErrors
from hitmiss._results.results import Results
from hitmiss._results.review_files import label_issues_of
from hitmiss._results.threshold_grid import ThresholdGrid, threshold_grid
from hitmiss._stats.slice_tests import Slicing
from hitmiss._stats.threshold_choice import decide


class ReportResults(Frozen):
    asked: Results
    explained: Results  # with advice, where the input supports it
    choice: Results  # with a decision, where there is one to recommend
    grid: ThresholdGrid | None
    suspicion: Array | None  # by error, where single errors can be listed and judged


def report_results(asked: Results) -> ReportResults:
    results, grid = with_offered_slices(with_advice(asked)), threshold_grid(asked)
    task, suspicion = ItemTask.of(results.task), None
    if task and task.has_single_errors:
        has_errors = not is_unknown(results.run.threshold) and len(task.errors(results.run.threshold)) > 0
        suspicion = label_issues_of(results)[0].suspicion if has_errors else np.empty(0)
    return ReportResults(asked, results, with_choice(asked, results.explanation, grid), grid, suspicion)


def with_advice(results: Results) -> Results:
    if results.explanation or not results.task.profile.names_classes or is_unknown(results.run.threshold):
        return results
    try:
        found = explain(results.run, results.options, results.slicings)
    except InputError as error:  # unless they asked for it, it must not cost them the report
        if results.options.images is not None:
            raise
        return results.with_notes([Note("no_advice", f"This report has no advice. {error.message}")])
    return replace(results, explanation=found, slices=found.slices).with_notes(found.notes)


def with_choice(results: Results, found: ErrorAnalysis | None, grid: ThresholdGrid | None) -> Results:
    """The user's choice of threshold; or else the best F1, where there is none yet or the advice's rule moves it."""
    if results.decision or not grid:
        return results
    if not is_unknown(results.run.threshold):
        mistakes = found.mistakes if found else WeightedErrors(results.run, None)
        seen = found.false_positives if found else FalsePositives.unsettled(len(mistakes.item))
        if not any(on_threshold(mistakes, seen)):
            return results
    options = results.options.replace(best_f1=True)
    decision = decide(results.task, options.goal, results.run.threshold, by_class=False)
    return replace(results, options=options, decision=decision)


def offered_slicings(results: Results) -> list[tuple[Slicing, list[str | None]]]:
    """Each with the names of its bins. Of a column that the user did not name, only a weak value may enter the file."""
    if results.slices is None:
        return []
    asked = {slicing.name for slicing in results.slicings}
    weak = {(finding.slicing.name, finding.place) for finding in results.slices.findings}
    offered = []
    tested = dict.fromkeys(test.slicing for test in results.slices.tests)
    for slicing in (each for each in tested if each.name in results.slices.section):
        is_open = slicing.name in asked or bool(slicing.subjects)
        bins = [name if is_open or (slicing.name, x) in weak else None for x, name in enumerate(slicing.bins.names)]
        if any(name is not None for name in bins):
            offered.append((slicing, bins))
    return offered


def with_offered_slices(results: Results) -> Results:
    """For the tables and the chart of slices, which would otherwise show every value of every column."""
    if results.slices is None:
        return results
    offered = {slicing.name: bins for slicing, bins in offered_slicings(results)}
    asked = {slicing.name for slicing in results.slicings}
    section = {
        column: {value: of for value, of in values.items() if column in asked or value in offered.get(column, ())}
        for column, values in results.slices.section.items()
    }
    return replace(results, slices=replace(results.slices, section=section))
