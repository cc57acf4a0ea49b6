"""Tests whether a slice has more errors than the rest, and whether something else accounts for them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from hitmiss._core.arrays import Array, ratio, rows_by_key
from hitmiss._core.frozen import Frozen
from hitmiss._core.items import Column, Items
from hitmiss._core.labels import Labels
from hitmiss._core.messages import FALSE_POSITIVES
from hitmiss._core.outcomes import Outcomes
from hitmiss._core.task import Task
from hitmiss._stats.binning import MISSING, Bins, bins_for, bins_in_order
from hitmiss._stats.significance import binomial_bound, fisher, score_test, shuffle_test

CLASS_MIX = "the mix of classes"
PRECISION = "precision"  # the kind of trial that each flagged item is
LARGE_GAP, SUGGESTIVE = 0.25, 0.01  # between two rates; and the p-value of such a gap on its bare counts
BASELINE_SHARE = 0.2  # of the items


class Slicing(Frozen, eq=False):
    """The bin of each item; or, with `of_boxes`, of each row of the outcomes. -1 is no bin."""

    name: str
    bins: Bins
    places: Array
    of_boxes: bool = False
    subjects: tuple[str, ...] = ()  # each bin in words, where there are better ones than its name
    correction: float | None = None  # if a search turned it up: what its p-values are multiplied by
    conditions: tuple["Condition", ...] = ()  # if its one bin is where several conditions meet
    is_named: bool = False  # whether the user asked for it
    baseline: int = 0  # if the bins are periods: how many of the first the others are tested against
    population_places: Array | None = None  # where only some rows have a label: the bin of every row

    @classmethod
    def of(cls, name: str, column: Column, is_named: bool = False) -> "Slicing":
        bins = bins_for(column)
        return cls(name, bins, bins.place(column), is_named=is_named)

    @classmethod
    def of_periods(cls, name: str, periods: Labels) -> "Slicing":
        """The baseline is the earliest periods, as many as hold BASELINE_SHARE of the items, but never the last."""
        bins = bins_in_order(periods)
        places = bins.place(periods)
        totals = np.cumsum(np.bincount(places)[: len(bins.names) - (MISSING in bins.names)])
        baseline = min(int(np.searchsorted(totals, BASELINE_SHARE * totals[-1])) + 1, len(totals) - 1)
        return cls(name, bins, places, is_named=True, baseline=max(baseline, 1))

    def of_rows(self, outcomes: Outcomes) -> Array:
        return self.places if self.of_boxes else self.places[outcomes.item]

    def members(self) -> Iterator[tuple[int, Array]]:
        for place, rows in enumerate(rows_by_key(self.places + 1, len(self.bins.names) + 1)[1:]):
            if len(rows):
                yield place, rows


class Condition(NamedTuple):
    """That an item lies in one of some bins of a column."""

    slicing: Slicing
    bins: tuple[int, ...]
    value: str

    def holds(self, places: Array) -> Array:
        return np.isin(places, self.bins)


class Trials(Frozen, eq=False):
    """Chances to make one kind of error."""

    kind: str  # misses, false positives, errors or precision
    items: Items
    one_each: bool  # whether an item has at most one trial
    rows: Array  # of the outcomes, or -1 where the trial is a whole item
    item: Array
    label: Array
    errors: Array
    trials: Array
    are_pixels: bool = False

    def places(self, slicing: Slicing) -> Array:
        return slicing.places[self.rows if slicing.of_boxes else self.item]

    def __getitem__(self, chosen: Array) -> "Trials":
        columns = ("rows", "item", "label", "errors", "trials")
        return replace(self, **{name: getattr(self, name)[chosen] for name in columns})

    @property
    def independent(self) -> bool:
        return self.one_each and self.items.independent

    @property
    def typical_weight(self) -> float:
        return self.items.total / self.items.count

    @cached_property
    def units(self) -> Array:
        return self.items.units()[self.item]

    def test_within(self, inside: Array, strata: Array) -> tuple[float, float]:
        """The p-value and the excess errors of a slice, when trials are compared only within their stratum."""
        p, excess = score_test(inside, self.errors, self.trials, self.units, strata)
        if self.independent and excess > 0:  # the score test has little power in a small slice
            sizes, own = np.bincount(strata), np.bincount(strata, inside)
            compared = inside & (own < sizes)[strata]
            errors = self.errors[compared].sum()
            p = min(p, binomial_bound(errors, compared.sum(), errors - excess))
        return p, excess


@dataclass(eq=False)
class Weakness:
    """One slice's test for one kind of error."""

    slicing: Slicing
    place: int
    trials: Trials
    p: float
    errors: float
    size: float  # the trials in the slice
    rest_rate: float
    mirrors: "Weakness | str | None" = None  # the stronger finding, or whatever else accounts for it
    flagged: bool = False

    @property
    def value(self) -> str:
        return self.slicing.bins.names[self.place]

    @property
    def rate(self) -> float:
        return self.errors / self.size

    @property
    def excess(self) -> float:
        """The errors beyond what the rest's rate would give."""
        return self.errors - self.rest_rate * self.size

    @property
    def is_unproven(self) -> bool:
        """Whether it is large, and would be significant but for the other tests, the clusters or the sources."""
        trials = self.trials
        if self.flagged or isinstance(self.mirrors, Weakness) or self.mirrors == CLASS_MIX or self.slicing.correction:
            return False
        if self.rate - self.rest_rate < LARGE_GAP or trials.are_pixels or trials.items.weights is not None:
            return False
        totals = self.errors, self.size, trials.errors.sum(), trials.trials.sum()
        return trials.kind != PRECISION and fisher(*(round(x) for x in totals)) <= SUGGESTIVE

    @property
    def inside(self) -> Array:
        """Whether each trial lies in the slice."""
        return self.holds(self.trials)

    def holds(self, trials: Trials) -> Array:
        return trials.places(self.slicing) == self.place

    def __str__(self) -> str:
        return f"{self.slicing.name} = {self.value}"


def trials_among(task: Task, outcomes: Outcomes, kind: str, chosen: Array, wrong: Array) -> Trials:
    rows, weights = np.flatnonzero(chosen), outcomes.weights
    chances = np.ones(len(rows)) if weights is None else weights[rows].astype(float)
    columns = rows, outcomes.item[rows], outcomes.label[rows], wrong[rows] * chances, chances
    return Trials(kind, outcomes.items, task.profile.one_class_per_item, *columns, outcomes.pixels is not None)


def precision_trials(task: Task, outcomes: Outcomes) -> list[Trials]:
    """A binary task's false positives are counted among its negatives, which says nothing of its precision."""
    if task.positive is None:
        return []
    return [trials_among(task, outcomes, PRECISION, outcomes.counted, ~outcomes.true)]


def trials_of(task: Task, outcomes: Outcomes) -> list[Trials]:
    items, one_each = outcomes.items, task.profile.one_class_per_item
    misses = trials_among(
        task, outcomes, "errors" if task.picks_a_class else "misses", outcomes.true, ~outcomes.counted
    )
    if task.picks_a_class:
        return [misses]
    if one_each or not task.has_tn:
        chances = ~outcomes.true if task.has_tn else outcomes.counted
        return [misses, trials_among(task, outcomes, FALSE_POSITIVES, chances, outcomes.counted & ~outcomes.true)]
    # An item has a chance of a false positive for each class that it lacks, and most of those have no row.
    every = np.arange(items.count)
    found, no_rows = outcomes.count_by(outcomes.item, len(every)), np.full(len(every), -1)
    absent = (1.0 if items.weights is None else items.weights) * outcomes.class_count - found.support
    return [misses, Trials(FALSE_POSITIVES, items, False, no_rows, every, np.zeros_like(every), found.fp, absent)]


def weaknesses(task: Task, slicing: Slicing, trials: Trials) -> Iterator[Weakness]:
    """A test of each bin against the rest, or of each period against the baseline. No p-value is corrected yet."""
    if not slicing.baseline:
        yield from against_the_rest(task, slicing, trials)
        return
    places = trials.places(slicing)
    for place in range(slicing.baseline, len(slicing.bins.names)):
        pair = trials[(places < slicing.baseline) | (places == place)]
        for test in against_the_rest(task, slicing, pair, only=place):
            test.trials = trials
            yield test


def against_the_rest(task: Task, slicing: Slicing, trials: Trials, only: int | None = None) -> Iterator[Weakness]:
    places, count = trials.places(slicing), len(slicing.bins.names)
    errors, sizes = (np.bincount(places + 1, x, count + 1)[1:] for x in (trials.errors, trials.trials))
    all_errors, all_trials = trials.errors.sum(), trials.trials.sum()
    for place in np.flatnonzero((sizes > 0) & (sizes < all_trials * (1 - 1e-12))).tolist():
        if only not in (None, place):
            continue
        rest_rate = ratio(all_errors - errors[place], all_trials - sizes[place])
        test = Weakness(slicing, place, trials, 1.0, errors[place], sizes[place], rest_rate)
        if test.rate > rest_rate:
            test.p = 0.0
            for p in p_values(task, test, all_errors, all_trials):
                test.p = max(test.p, p)
                if test.p * (slicing.correction or 1) >= 1:  # the later tests, which cost more, cannot matter
                    break
        yield test


def p_values(task: Task, test: Weakness, all_errors: float, all_trials: float) -> Iterator[float]:
    """The p-values of the tests that a weak slice must all pass."""
    trials, slicing, items = test.trials, test.slicing, test.trials.items
    if trials.are_pixels:  # so many that Fisher's test would be no floor at all
        yield shuffle_test(test.inside, trials.errors, trials.trials, trials.units)
    elif items.weights is None:  # with clusters too, as a floor that guards against few of them
        yield fisher(*(round(x) for x in (test.errors, test.size, all_errors, all_trials)))
    if not trials.independent:
        yield trials.test_within(test.inside, np.zeros_like(trials.item))[0]
    if trials.kind == FALSE_POSITIVES and not task.has_tn and not slicing.of_boxes:
        # Precision also falls where there is less to find, so ask for more false positives per image as well.
        false_positives, ones = np.bincount(trials.item, trials.errors, items.count), np.ones(items.count, int)
        inside = slicing.places == test.place
        is_compared = inside | (slicing.places < slicing.baseline) if slicing.baseline else ones
        yield score_test(inside, false_positives, ones, items.units(), is_compared.astype(int))[0]
    for condition in slicing.conditions:  # where two conditions meet must be worse than either alone
        parent = condition.holds(trials.places(condition.slicing))
        if trials.are_pixels:
            yield shuffle_test(*(x[parent] for x in (test.inside, trials.errors, trials.trials, trials.units)))
        elif items.weights is None:
            totals = test.errors, test.size, trials.errors[parent].sum(), trials.trials[parent].sum()
            yield fisher(*(round(x) for x in totals))
        if not trials.independent:
            yield trials.test_within(test.inside, parent.astype(int))[0]
