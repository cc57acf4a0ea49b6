"""Finds the parts of the data on which the model does worse than on the rest, and gives their metrics."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec import field
from msgspec.structs import replace

from hitmiss._core.abilities import ItemTask
from hitmiss._core.arrays import Array, take
from hitmiss._core.counts import Counts, rate
from hitmiss._core.frozen import Frozen
from hitmiss._core.items import Items
from hitmiss._core.metric import closed_form_intervals
from hitmiss._core.outcomes import Outcomes
from hitmiss._core.parallel import tracked
from hitmiss._core.task import MetricValues, Threshold
from hitmiss._stats.confounding import Confounder, findings_among, rule_out
from hitmiss._stats.intervals import pooled_evidence
from hitmiss._stats.significance import holm
from hitmiss._stats.slice_tests import Slicing, Trials, Weakness, trials_of, weaknesses


class Slices(Frozen):
    section: dict[str, dict[str, MetricValues]] = field(default_factory=dict)
    tests: list[Weakness] = field(default_factory=list)

    @property
    def findings(self) -> list[Weakness]:
        return [test for test in self.tests if test.flagged]


def slice_up(
    task: ItemTask,
    threshold: Threshold,
    slicings: Sequence[Slicing],
    level: float,
    zero_division: float | None,
    kinds: Sequence[Trials] | None = None,
    confounders: Sequence[Confounder] = (),
) -> Slices:
    """`kinds` are the trials to test on, where the caller knows better than the items which are independent."""
    outcomes = task.outcomes(threshold)
    tests = corrected_tests(task, slicings, kinds or trials_of(task, outcomes))
    significant = [test for test in tests if test.p <= 1 - level]
    listed = sum(test.slicing.correction is None for test in tests)
    for confounder in confounders:
        rule_out(confounder, significant, listed, 1 - level)
    weak = {finding.slicing for finding in findings_among(significant, 1 - level)}
    shown = [slicing for slicing in slicings if slicing.correction is None or slicing in weak]

    # Without TN, a row that is neither true nor counted is in no metric, and most of a detector's are such.
    matters = outcomes.true | outcomes.counted
    judged = outcomes if task.has_tn else outcomes[np.flatnonzero(matters)]
    tests_of = defaultdict(list)
    for test in tests:
        tests_of[test.slicing, test.place].append(test)
    found = Slices(tests=tests)
    for slicing in tracked(shown, "Slicing", len(shown)):
        for place, rows in slicing.members():
            part = outcomes[rows[matters[rows]]] if slicing.of_boxes else part_of(judged, rows)
            counts = part.tallies(pool=True).resampled(np.ones(part.items.unit_count, int))[0]
            if slicing.of_boxes:
                by_metric = box_metrics(counts, zero_division)
            else:
                by_metric = task.summary_of(rows, threshold, zero_division)
            by_metric |= {name: rate(counts, name) for name in (("fnr", "fpr") if task.has_tn else ("fnr",))}
            metrics = [metric for metric in task.profile.metrics if metric.key in by_metric]
            by_metric["intervals"] = closed_form_intervals(metrics, pooled_evidence(task, part), level)
            values = found.section.setdefault(slicing.name, {})
            values[slicing.bins.names[place]] = by_metric | verdict(tests_of[slicing, place])
    return found


def corrected_tests(task: ItemTask, slicings: Sequence[Slicing], kinds: Sequence[Trials]) -> list[Weakness]:
    """Holm's correction over the slices that were listed. Each search brings its own, so it costs those no power."""
    tests = [test for slicing in slicings for trials in kinds for test in weaknesses(task, slicing, trials)]
    listed = [test for test in tests if test.slicing.correction is None]
    for test, p in zip(listed, holm(np.array([test.p for test in listed])).tolist(), strict=True):
        test.p = p
    for test in tests:
        if test.slicing.correction is not None:
            test.p = min(test.p * test.slicing.correction, 1)
    return tests


def part_of(outcomes: Outcomes, items: Array) -> Outcomes:
    """The outcomes of some items."""
    places = np.full(outcomes.items.count, -1)
    places[items] = np.arange(len(items))
    kept, whole = outcomes[np.flatnonzero(places[outcomes.item] >= 0)], outcomes.items
    some_items = Items(
        len(items),
        weights=take(whole.weights, items),
        groups=take(whole.groups, items),
        strata=take(whole.strata, items),
    )
    return replace(kept, items=some_items, item=places[kept.item])


def box_metrics(counts: Counts, zero_division: float | None) -> MetricValues:
    totals = {name: round(getattr(counts, name)) for name in ("tp", "fp", "fn")}
    return totals | {name: rate(counts, name, zero_division) for name in ("precision", "recall", "f1")}


def verdict(tests: Sequence[Weakness]) -> dict[str, Any]:
    flagged = [test.trials.kind for test in tests if test.flagged]
    mirrors = [str(test.mirrors) for test in tests if test.mirrors]
    found: dict[str, Any] = {"p": min((test.p for test in tests), default=np.nan), "flagged": bool(flagged)}
    if flagged:
        found["worse_in"] = flagged
    elif mirrors:
        found["mirrors"] = mirrors[0]
    return found
