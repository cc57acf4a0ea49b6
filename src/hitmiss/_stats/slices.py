"""Finds the parts of the data on which the model does worse than on the rest, and gives their metrics."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from msgspec import field
from msgspec.structs import replace

from hitmiss._core.abilities import ItemTask
from hitmiss._core.arrays import Array, ratio, rows_by_key, take
from hitmiss._core.counts import Counts, rate
from hitmiss._core.frozen import Frozen
from hitmiss._core.items import Items
from hitmiss._core.metric import Evidence, Sample, closed_form_intervals, values_of
from hitmiss._core.outcomes import Outcomes
from hitmiss._core.parallel import tracked
from hitmiss._core.population import without_unknown
from hitmiss._core.task import MetricValues, Threshold
from hitmiss._stats.confounding import Confounder, findings_among, rule_out, unmasked
from hitmiss._stats.interval_formulas import wilson
from hitmiss._stats.intervals import pooled_evidence
from hitmiss._stats.significance import holm
from hitmiss._stats.slice_tests import PRECISION, Slicing, Trials, Weakness, precision_trials, trials_of, weaknesses


class Slices(Frozen):
    section: dict[str, dict[str, MetricValues]] = field(default_factory=dict)
    tests: list[Weakness] = field(default_factory=list)

    @property
    def findings(self) -> list[Weakness]:
        """Precision also falls where positives are rarer, which is no fault of the model, so it leads to no advice."""
        return [test for test in self.tests if test.flagged and test.trials.kind != PRECISION]


class StandIns(Frozen):
    """Where only some rows have a label: how those stand for the rows of each slice of one slicing."""

    task: ItemTask  # with the weights that hold within the slices
    open_answers: list[Array]  # by slice: the predicted classes of the rows for which no label stands
    answers: list[Array] | None  # by slice: those of all its rows, if these are no mere sample

    @classmethod
    def of(cls, task: ItemTask, slicing: Slicing, threshold: Threshold) -> "StandIns | None":
        population, places, count = task.population, slicing.population_places, len(slicing.bins.names)
        if population is None:
            return None
        predicted = population.predicted(threshold)
        if places is None:
            return cls(task, [np.unique(predicted[population.unrepresented])] * count, None)
        weights, unrepresented = population.within(places, task.items, slicing.places)
        members = rows_by_key(places, count)
        reweighted = ItemTask.require(task.with_items(replace(task.items, weights=weights)), "Slicing")
        return cls(
            reweighted.presented_as(task.profile, task.settings),
            [np.unique(predicted[rows[unrepresented[rows]]]) for rows in members],
            [predicted[rows] for rows in members] if population.items.weights is None else None,
        )

    def fitted(self, trials: Trials, slicing: Slicing) -> Trials:
        """With these weights, and without the slices in which this kind of error is unknown."""
        assert self.task.items.weights is not None
        positive = self.task.positive
        is_known = [positive not in x if trials.kind == PRECISION else not len(x) for x in self.open_answers]
        factors = np.nan_to_num(ratio(self.task.items.weights, trials.items.weights))
        if all(is_known) and np.allclose(factors, 1):
            return trials
        factors = (factors * np.array(is_known)[slicing.places])[trials.item]
        return replace(trials, errors=trials.errors * factors, trials=trials.trials * factors)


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
    kinds = kinds or trials_of(task, outcomes)
    of_named = [*kinds, *precision_trials(task, replace(outcomes, items=kinds[0].items))]
    tests: list[Weakness] = []
    stand_ins_of = cache(lambda slicing: StandIns.of(task, slicing, threshold))
    for slicing in slicings:
        stand_ins = stand_ins_of(slicing) if slicing.is_named else None
        for trials in of_named if slicing.is_named else kinds:
            tests += weaknesses(task, slicing, stand_ins.fitted(trials, slicing) if stand_ins else trials)
    flag_weak(tests, confounders, 1 - level)
    found = Slices(tests=tests)
    weak = {finding.slicing for finding in found.findings}
    shown = [slicing for slicing in slicings if slicing.correction is None or slicing in weak]

    tests_of = defaultdict(list)
    for test in tests:
        tests_of[test.slicing, test.place].append(test)
    for slicing in tracked(shown, "Slicing", len(shown)):
        by_place = metrics_by_slice(task, outcomes, threshold, slicing, stand_ins_of(slicing), level, zero_division)
        for place, by_metric in by_place.items():
            by_metric |= verdict(tests_of[slicing, place])
            if not by_metric["flagged"] and (
                large := [x.trials.kind for x in tests_of[slicing, place] if x.is_unproven]
            ):
                by_metric["unproven"] = large
            if slicing.baseline:
                by_metric["baseline"] = place < slicing.baseline
            found.section.setdefault(slicing.name, {})[slicing.bins.names[place]] = by_metric
    return found


def flag_weak(tests: Sequence[Weakness], confounders: Sequence[Confounder], alpha: float) -> None:
    """Holm's correction over the slices that were listed. Each search brings its own, so it costs those no power."""
    listed = [test for test in tests if test.slicing.correction is None]
    significant_alone = [test for test in listed if test.p <= alpha]
    for test, p in zip(listed, holm(np.array([test.p for test in listed])).tolist(), strict=True):
        test.p = p
    significant = []
    for test in tests:
        if test.slicing.correction is not None:
            test.p = min(test.p * test.slicing.correction, 1)
        if test.slicing.baseline:  # a period that got worse is news, whatever else changed with it
            test.flagged = test.p <= alpha
        elif test.p <= alpha:
            significant.append(test)

    def findings_of(candidates: Sequence[Weakness], earlier: Sequence[Weakness] = ()) -> list[Weakness]:
        for confounder in confounders:
            rule_out(confounder, candidates, len(listed), alpha)
        findings_among([test for test in candidates if test.trials.kind == PRECISION], alpha)
        return findings_among([test for test in candidates if test.trials.kind != PRECISION], alpha, earlier)

    findings = findings_of(significant)
    borderline = [test for test in significant_alone if test.p > alpha]
    findings_of(unmasked(borderline, findings, 2 * len(listed), alpha), findings)


def metrics_by_slice(
    task: ItemTask,
    outcomes: Outcomes,
    threshold: Threshold,
    slicing: Slicing,
    stand_ins: StandIns | None,
    level: float,
    zero_division: float | None,
) -> dict[int, MetricValues]:
    if stand_ins:
        task, outcomes = stand_ins.task, replace(outcomes, items=stand_ins.task.items)
    # A stratum's rows fall into the slices by chance, unless they were counted there.
    has_strata = bool(stand_ins and stand_ins.answers)
    whole = outcomes.weighted_counts() if stand_ins and not has_strata else None
    # Without TN, a row that is neither true nor counted is in no metric, and most of a detector's are such.
    matters = outcomes.true | outcomes.counted
    judged = outcomes if task.has_tn else outcomes[np.flatnonzero(matters)]
    found = {}
    for place, rows in slicing.members():
        part = outcomes[rows[matters[rows]]] if slicing.of_boxes else part_of(judged, rows, has_strata)
        evidence = pooled_evidence(task, part)
        if whole and evidence.tallies and (own := evidence.tallies.weighted):  # a small slice may lack a whole stratum
            own = replace(own, unseen=np.maximum(own.unseen, whole.pooled().unseen))
            evidence = replace(evidence, tallies=replace(evidence.tallies, weighted=own))
        if slicing.of_boxes:
            by_metric = box_metrics(evidence.counts, zero_division)
        else:
            by_metric = task.summary_of(rows, threshold, zero_division)
        found[place] = with_rates(task, by_metric, evidence, level)
    if stand_ins is None:
        return found
    blank = undefined_but(next(iter(found.values())), ()) | {"n": 0}  # for a slice that has rows, but no label
    places = found if slicing.population_places is None else np.unique(slicing.population_places).tolist()
    return {place: without_unknown_metrics(found.get(place, blank), stand_ins, place, level) for place in places}


def with_rates(task: ItemTask, by_metric: MetricValues, evidence: Evidence, level: float) -> MetricValues:
    """Adds the rates that only slices have, and the intervals."""
    rates = task.profile.slice_rates
    by_metric = by_metric | values_of(rates, Sample(evidence.counts, evidence.counts, np.nan))
    metrics = [metric for metric in (*task.profile.metrics, *rates) if metric.key in by_metric]
    return by_metric | {"intervals": closed_form_intervals(metrics, evidence, level)}


def without_unknown_metrics(by_metric: MetricValues, stand_ins: StandIns, place: int, level: float) -> MetricValues:
    task = stand_ins.task
    if len(answers := stand_ins.open_answers[place]):
        ones = np.ones(len(task.classes))
        probe = task.sample(without_unknown(Counts(tp=ones, fp=ones, fn=ones, tn=ones), answers), 1)
        known = [key for key, value in values_of(task.profile.metrics, probe).items() if not np.isnan(value)]
        by_metric = undefined_but(by_metric, known)
    if stand_ins.answers and task.positive is not None and task.items.groups is None:  # it needs no labels
        flagged = stand_ins.answers[place] == task.positive
        intervals = by_metric["intervals"] | {"selection_rate": wilson(flagged.mean(), len(flagged), level)}
        return by_metric | {"selection_rate": flagged.mean(), "intervals": intervals}
    return dict(by_metric)


def undefined_but(by_metric: MetricValues, known: Sequence[str]) -> MetricValues:
    intervals = {key: interval.where(key in known) for key, interval in by_metric["intervals"].items()}
    return {key: value if key in known else np.nan for key, value in by_metric.items()} | {"intervals": intervals}


def part_of(outcomes: Outcomes, items: Array, has_strata: bool) -> Outcomes:
    """The outcomes of some items."""
    places = np.full(outcomes.items.count, -1)
    places[items] = np.arange(len(items))
    kept, whole = outcomes[np.flatnonzero(places[outcomes.item] >= 0)], outcomes.items
    some_items = Items(
        len(items),
        weights=take(whole.weights, items),
        groups=take(whole.groups, items),
        strata=take(whole.strata, items) if has_strata else None,
    )
    return replace(kept, items=some_items, item=places[kept.item])


def box_metrics(counts: Counts, zero_division: float | None) -> MetricValues:
    totals = {name: round(getattr(counts, name)) for name in ("tp", "fp", "fn")}
    return totals | {name: rate(counts, name, zero_division) for name in ("precision", "recall", "f1")}


def verdict(tests: Sequence[Weakness]) -> dict[str, Any]:
    """More errors of either kind lower precision too, so precision is named only where nothing else is."""
    p = min((test.p for test in tests), default=np.nan)
    for kinds in ([x for x in tests if x.trials.kind != PRECISION], tests):
        if flagged := [test.trials.kind for test in kinds if test.flagged]:
            return {"p": p, "flagged": True, "worse_in": flagged}
        if mirrors := [str(test.mirrors) for test in kinds if test.mirrors]:
            return {"p": p, "flagged": False, "mirrors": mirrors[0]}
    return {"p": p, "flagged": False}
