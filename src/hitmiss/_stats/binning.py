"""Turns a column into a few named slices."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from hitmiss._core.arrays import Array
from hitmiss._core.frozen import Frozen
from hitmiss._core.items import Column, as_labels
from hitmiss._core.labels import DECIMAL, Labels, natural_order, positions

MISSING, OTHER = "(missing)", "(other)"
MOST_NUMBERS = 12  # a column with more distinct numbers is cut into quarters
MOST_VALUES = 100


class Bins(Frozen):
    """Named ranges with `edges` between them, or named values. They place the training data as they do the test's."""

    names: tuple[str, ...]
    edges: tuple[float, ...] | None = None

    def place(self, column: Column) -> Array:
        """The bin of each row, or -1."""
        numbers = as_numbers(column) if self.edges is not None else None
        if self.edges is not None and numbers is not None:
            missing = self.names.index(MISSING) if MISSING in self.names else -1
            return np.where(np.isnan(numbers), missing, np.searchsorted(self.edges, numbers, side="right"))
        labels = as_labels(column)
        places = positions((name or MISSING for name in labels.names), self.names)
        return (np.where(places < 0, self.names.index(OTHER), places) if OTHER in self.names else places)[labels.codes]


def as_numbers(column: Column) -> Array | None:
    if not isinstance(column, Labels):
        return column
    if not all(
        not name or (DECIMAL.fullmatch(name) and not (name[0] == "0" and name[1:2].isdigit())) for name in column.names
    ):
        return None
    return np.array([name or "nan" for name in column.names], float)[column.codes]


def bins_for(column: Column) -> Bins:
    numbers = as_numbers(column)
    if numbers is not None and len(np.unique(known := numbers[np.isfinite(numbers)])) > MOST_NUMBERS:
        quartiles = np.quantile(known, [0.25, 0.5, 0.75], method="higher").tolist()
        digits = next(d for d in range(3, 18) if len({f"{q:.{d}g}" for q in quartiles}) == len(set(quartiles)))
        edges = sorted({edge for q in quartiles if (edge := float(f"{q:.{digits}g}")) > known.min()})
        edges = edges or [float(known[known > known.min()].min())]
        return Bins(range_names(edges) + ((MISSING,) if np.isnan(numbers).any() else ()), tuple(edges))
    labels = as_labels(column)
    commonest = np.argsort(-np.bincount(labels.codes), kind="stable")[:MOST_VALUES]
    names = natural_order(labels.names[code] or MISSING for code in commonest)
    return Bins(names + ((OTHER,) if len(labels.names) > MOST_VALUES and OTHER not in names else ()))


def bins_in_order(periods: Labels) -> Bins:
    return Bins(natural_order(filter(None, periods.names)) + ((MISSING,) if "" in periods.names else ()))


def range_names(edges: Sequence[float]) -> tuple[str, ...]:
    texts = [repr(edge).removesuffix(".0") for edge in edges]
    return (f"< {texts[0]}", *(f"{low} to < {high}" for low, high in pairwise(texts)), f">= {texts[-1]}")


def natural_split(values: Array, names: tuple[str, str]) -> Bins:
    """Two bins, cut where they differ most (Otsu's rule), so that a small odd group stays whole."""
    ordered = np.sort(values[~np.isnan(values)])
    if len(ordered) < 2:
        return Bins(names, (-np.inf,))
    below, totals = np.arange(1, len(ordered)), np.cumsum(ordered - ordered.mean())[:-1]
    cut = int(np.argmax(totals**2 / (below * (len(ordered) - below))))
    return Bins(names, (float(ordered[cut : cut + 2].mean()),))
