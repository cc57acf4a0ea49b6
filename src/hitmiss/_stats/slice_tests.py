"""Tests whether a slice has more errors than the rest, and whether something else accounts for them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hitmiss._core.arrays import Array, ratio, rows_by_key
from hitmiss._core.frozen import Frozen
from hitmiss._core.items import Column, Items
from hitmiss._core.messages import FALSE_POSITIVES
from hitmiss._core.outcomes import Outcomes
from hitmiss._core.task import Task
from hitmiss._stats.binning import Bins, bins_for
from hitmiss._stats.significance import binomial_bound, fisher, score_test, shuffle_test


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

    @classmethod
    def of(cls, name: str, column: Column, is_named: bool = False) -> "Slicing":
        bins = bins_for(column)
        return cls(name, bins, bins.place(column), is_named=is_named)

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

    kind: str  # misses, false positives or errors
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
    def inside(self) -> Array:
        """Whether each trial lies in the slice."""
        return self.holds(self.trials)

    def holds(self, trials: Trials) -> Array:
        return trials.places(self.slicing) == self.place

    def __str__(self) -> str:
        return f"{self.slicing.name} = {self.value}"


def trials_of(task: Task, outcomes: Outcomes) -> list[Trials]:
    items, one_each = outcomes.items, task.profile.one_class_per_item
    weights = np.ones(items.count) if items.weights is None else items.weights

    def of_rows(kind: str, chosen: Array, wrong: Array) -> Trials:
        rows = np.flatnonzero(chosen)
        item = outcomes.item[rows]
        are_pixels = outcomes.pixels is not None
        chances = weights[item] if outcomes.pixels is None else outcomes.pixels[rows].astype(float)
        label = outcomes.label[rows]
        return Trials(kind, items, one_each, rows, item, label, wrong[rows] * chances, chances, are_pixels)

    misses = of_rows("errors" if task.picks_a_class else "misses", outcomes.true, ~outcomes.counted)
    if task.picks_a_class:
        return [misses]
    if one_each or not task.has_tn:
        chances = ~outcomes.true if task.has_tn else outcomes.counted
        return [misses, of_rows(FALSE_POSITIVES, chances, outcomes.counted & ~outcomes.true)]
    # An item has a chance of a false positive for each class that it lacks, and most of those have no row.
    every = np.arange(items.count)
    found, no_rows = outcomes.count_by(outcomes.item, len(every)), np.full(len(every), -1)
    absent = weights * outcomes.class_count - found.support
    return [misses, Trials(FALSE_POSITIVES, items, False, no_rows, every, np.zeros_like(every), found.fp, absent)]


def weaknesses(task: Task, slicing: Slicing, trials: Trials) -> Iterator[Weakness]:
    """A test of each bin against the rest, with its p-value not yet corrected."""
    places, count = trials.places(slicing), len(slicing.bins.names)
    errors, sizes = (np.bincount(places + 1, x, count + 1)[1:] for x in (trials.errors, trials.trials))
    all_errors, all_trials = trials.errors.sum(), trials.trials.sum()
    for place in np.flatnonzero((sizes > 0) & (sizes < all_trials * (1 - 1e-12))).tolist():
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
        yield score_test(slicing.places == test.place, false_positives, ones, items.units(), np.zeros_like(ones))[0]
    for condition in slicing.conditions:  # where two conditions meet must be worse than either alone
        parent = condition.holds(trials.places(condition.slicing))
        if trials.are_pixels:
            yield shuffle_test(*(x[parent] for x in (test.inside, trials.errors, trials.trials, trials.units)))
        elif items.weights is None:
            totals = test.errors, test.size, trials.errors[parent].sum(), trials.trials[parent].sum()
            yield fisher(*(round(x) for x in totals))
        if not trials.independent:
            yield trials.test_within(test.inside, parent.astype(int))[0]
