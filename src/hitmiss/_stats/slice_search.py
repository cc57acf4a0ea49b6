"""Searches columns, and pairs of them, for weak slices. Every test is corrected for all that could have been found."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from hitmiss._core.arrays import Array
from hitmiss._core.messages import quoted
from hitmiss._core.parallel import tracked
from hitmiss._stats.binning import MISSING, Bins, range_names
from hitmiss._stats.significance import deviance_z
from hitmiss._stats.slice_tests import Condition, Slicing, Trials

MOST_PAIRED = 32  # columns; more would make the time grow with their square
CELLS_OF_A_PAIR = 2  # as many as an exclusive-or has
MOST_CELLS = 20  # that go on to be tested, for each kind of error
LEAST_Z = 3  # no cell below this can pass a corrected test


class Cell(NamedTuple):
    z: float
    conditions: tuple[Condition, Condition]


def searched_singly(columns: Sequence[Slicing], kinds: Sequence[Trials], share: float) -> list[Slicing]:
    """The columns, with tests that together spend `share` of the significance level."""
    correction = len(kinds) * sum(len(column.bins.names) for column in columns) / share
    return [replace(column, correction=correction) for column in columns]


def searched_in_pairs(columns: Sequence[Slicing], kinds: Sequence[Trials], share: float, things: str) -> list[Slicing]:
    """The likeliest slices where two conditions meet. `things` names the items."""
    sizes = np.array([len(conditions_on(column)) for column in columns])
    correction = len(kinds) * (sizes.sum() ** 2 - np.square(sizes).sum()) / 2 / share
    likeliest = (sorted(weak_cells(columns, trials), key=lambda cell: -cell.z)[:MOST_CELLS] for trials in kinds)
    distinct = dict.fromkeys(cell.conditions for cells in likeliest for cell in cells)
    return [where_they_meet(*conditions, things, correction) for conditions in distinct]


def where_they_meet(one: Condition, other: Condition, things: str, correction: float) -> Slicing:
    inside = one.holds(one.slicing.places) & other.holds(other.slicing.places)
    subject = f"{things} with {in_words(one.slicing, one.value)} and {in_words(other.slicing, other.value)}"
    return Slicing(
        name=f"{one.slicing.name} & {other.slicing.name}",
        bins=Bins((f"{one.value} & {other.value}",)),
        places=np.where(inside, np.int8(0), np.int8(-1)),
        subjects=(subject,),
        correction=correction,
        conditions=(one, other),
    )


def in_words(column: Slicing, value: str) -> str:
    """Such as `age >= 60` or `site = 'north'`."""
    return f"{column.name} {value}" if column.bins.edges else f"{column.name} = {quoted(value)}"


def conditions_on(column: Slicing) -> list[Condition]:
    """Each bin; and for numbers, the two sides of each inner edge."""
    found = [Condition(column, (place,), name) for place, name in enumerate(column.bins.names)]
    ranges = [place for place, name in enumerate(column.bins.names) if name != MISSING]
    for cut, edge in enumerate(column.bins.edges or (), 1):
        for side, name in zip((ranges[:cut], ranges[cut:]), range_names([edge]), strict=True):
            if len(side) > 1:
                found.append(Condition(column, tuple(side), name))
    return found


class Tally:
    """A column's bins on some trials."""

    def __init__(self, column: Slicing, trials: Trials):
        self.conditions, self.size = conditions_on(column), len(column.bins.names)
        self.places = trials.places(column).astype(np.int16)
        self.membership = np.array([condition.holds(np.arange(self.size)) for condition in self.conditions], float)
        self.errors, self.trials = (
            self.membership @ np.bincount(self.places, x, self.size) / trials.typical_weight
            for x in (trials.errors, trials.trials)
        )


def weak_cells(columns: Sequence[Slicing], trials: Trials) -> Iterator[Cell]:
    """Those that look worse than each of their two conditions alone."""
    errors, chances = trials.errors / trials.typical_weight, trials.trials / trials.typical_weight
    wrong, totals = np.flatnonzero(errors), (errors.sum(), chances.sum())
    tallies = [Tally(column, trials) for column in columns]
    signal = np.array([deviance_z(tally.errors, tally.trials, *totals).max() for tally in tallies])
    pairs = list(combinations([tallies[place] for place in np.sort(np.argsort(-signal)[:MOST_PAIRED])], 2))
    for one, other in tracked(pairs, "Searching pairs of columns", len(pairs)):
        keys = one.places * other.size + other.places
        cell_errors = by_conditions(one, other, keys[wrong], errors[wrong])
        cell_trials = by_conditions(one, other, keys, chances)
        z = np.minimum(
            deviance_z(cell_errors, cell_trials, one.errors[:, None], one.trials[:, None]),
            deviance_z(cell_errors, cell_trials, other.errors, other.trials),
        )
        for best in np.argsort(-z, axis=None)[:CELLS_OF_A_PAIR].tolist():
            row, column = divmod(best, len(other.conditions))
            if z[row, column] >= LEAST_Z:
                yield Cell(z[row, column], (one.conditions[row], other.conditions[column]))


def by_conditions(one: Tally, other: Tally, keys: Array, weights: Array) -> Array:
    by_bins = np.bincount(keys, weights, one.size * other.size).reshape(one.size, other.size)
    return one.membership @ by_bins @ other.membership.T
