"""A value for each item and class: scores, or the flags of a multilabel task."""

from collections.abc import Callable, Sequence
from itertools import compress

import numpy as np

from hitmiss._core.arrays import Array, rows_by_key
from hitmiss._core.calibration import ROUNDING
from hitmiss._core.labels import Labels, natural_order, positions
from hitmiss._core.messages import InputError
from hitmiss._options import Options

SUM_TOLERANCE = 0.01 + 1e-12
FEW_CLASSES = 64  # up to here, a full table of flags is about as small as a list of those that are set, and quicker


class ByClass:
    """A column for each class: flags or scores. Bare arrays have no names until all labels are known."""

    may_be_labels = False  # read as flags from lists that, in other company, would be the labels 0 and 1

    def __init__(self, values: Array, names: tuple[str, ...] | None, may_be_labels: bool = False):
        self._values, self.names, self.may_be_labels = values, names, may_be_labels

    @property
    def values(self) -> Array:
        return self._values

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Array) -> "ByClass":
        return ByClass(self.values[rows], self.names)

    @property
    def named(self) -> tuple[str, ...]:
        return self.names or tuple(map(str, range(self.values.shape[1])))

    @staticmethod
    def joined(parts: Sequence["ByClass"]) -> "ByClass":
        if any(isinstance(part, LabelSets) for part in parts) and all(part.names is not None for part in parts):
            return LabelSets.stacked([LabelSets.of(part) for part in parts])
        if len({part.named if part.names is None else None for part in parts}) > 1:
            parts = [part.as_label_sets() if part.may_be_labels else part for part in parts]
        names = names_of_all(parts)
        if parts[0].values.dtype != bool and any(len(part.named) != len(names) for part in parts):
            raise InputError(
                "The parts have scores for different classes. "
                f"Give each a score for every class, and the {Options.classes}."
            )
        values, is_named = np.concatenate([x.among(names) for x in parts]), any(x.names is not None for x in parts)
        return ByClass(values, names if is_named else None, all(part.may_be_labels for part in parts))

    def as_label_sets(self) -> "ByClass":
        holds = np.c_[~self.values.all(axis=1), self.values.any(axis=1)]
        return ByClass(holds[:, holds.any(axis=0)], tuple(compress("01", holds.any(axis=0))))

    def totals(self) -> Array:
        """The totals of each class."""
        return self.values.sum(axis=0)

    def with_classes(self, names: Sequence[str]) -> "ByClass":
        return ByClass(self.among(names), tuple(names))

    def among(self, names: Sequence[str]) -> Array:
        """The columns in the order of `names`, with zeros for a class that has none."""
        if tuple(names) == self.named:
            return self.values
        places = positions(names, self.named)
        columns = np.zeros((len(self), len(names)), self.values.dtype)
        columns[:, places >= 0] = self.values[:, places[places >= 0]]
        return columns

    def are_probabilities(self) -> bool:
        """Whether each row shares one whole among the classes."""
        return bool((self.values >= -ROUNDING).all() and (np.abs(self.values.sum(1) - 1) <= SUM_TOLERANCE).all())

    def renamed(self, rename: Callable[[str], str], exclusive: bool) -> "ByClass":
        """Merged classes add their probabilities if an item has only one class; else the highest value stands."""
        is_merging = len(set(map(rename, self.named))) < len(self.named)
        return self.combined(rename, np.sum if is_merging and exclusive and self.are_probabilities() else np.max)

    def combined(self, rename: Callable[[str], str], combine: Callable[..., Array]) -> "ByClass":
        """`combine` reduces the columns of the classes that get one name."""
        merged = Labels.of(map(rename, self.named))
        if len(merged.names) == len(self.named):
            return ByClass(self.values, merged.names)
        columns = [combine(self.values[:, c], axis=1) for c in rows_by_key(merged.codes, len(merged.names))]
        return ByClass(np.stack(columns, axis=1), merged.names)


class LabelSets(ByClass):
    """Flags, held as only those that are set: thousands of classes cost no more than the labels that items have."""

    names: tuple[str, ...]

    def __init__(self, item_count: int, names: Sequence[str], items: Array, labels: Array):
        """Item `items[i]` has the class `names[labels[i]]`. The pairs may come in any order, and may repeat."""
        self.item_count, self.names = item_count, tuple(names)
        cells = np.sort(items.astype(np.int64) * len(names) + labels)
        self.cells = cells[np.diff(cells, prepend=-1) > 0]  # the places in `values.ravel()`, each once

    @classmethod
    def of(cls, flags: ByClass) -> "LabelSets":
        return flags if isinstance(flags, LabelSets) else cls(len(flags), flags.named, *np.nonzero(flags.values))

    def smallest_form(self) -> ByClass:
        return self if len(self.names) > FEW_CLASSES else ByClass(self.values, self.names)

    @property
    def values(self) -> Array:
        flags = np.zeros((len(self), len(self.names)), bool)
        flags[self.pairs()] = True
        return flags

    def pairs(self) -> tuple[Array, Array]:
        return np.divmod(self.cells, max(len(self.names), 1))

    def __len__(self) -> int:
        return self.item_count

    def __getitem__(self, rows: Array) -> "LabelSets":
        firsts = np.asarray(rows, np.int64) * len(self.names)
        starts, ends = (np.searchsorted(self.cells, edge) for edge in (firsts, firsts + len(self.names)))
        lengths = ends - starts
        items = np.repeat(np.arange(len(rows)), lengths)
        within_item = np.arange(len(items)) - (np.cumsum(lengths) - lengths)[items]
        return LabelSets(len(rows), self.names, items, self.cells[starts[items] + within_item] - firsts[items])

    @property
    def named(self) -> tuple[str, ...]:
        return self.names

    def totals(self) -> Array:
        return np.bincount(self.pairs()[1], minlength=len(self.names))

    def with_classes(self, names: Sequence[str]) -> "LabelSets":
        items, labels = self.pairs()
        places = positions(self.names, names)[labels]
        return LabelSets(len(self), names, items[places >= 0], places[places >= 0])

    def among(self, names: Sequence[str]) -> Array:
        return self.with_classes(names).values

    def renamed(self, rename: Callable[[str], str], exclusive: bool) -> "LabelSets":
        (items, labels), merged = self.pairs(), Labels.of(map(rename, self.names))
        return LabelSets(len(self), merged.names, items, merged.codes[labels])

    @classmethod
    def stacked(cls, parts: Sequence["LabelSets"]) -> "LabelSets":
        names = names_of_all(parts)
        firsts = np.cumsum([0, *map(len, parts)])
        pairs = [part.with_classes(names).pairs() for part in parts]
        items = np.concatenate([items + first for (items, _), first in zip(pairs, firsts, strict=False)])
        return cls(int(firsts[-1]), names, items, np.concatenate([labels for _, labels in pairs]))


def names_of_all(parts: Sequence[ByClass]) -> tuple[str, ...]:
    """In the first part's order if it has them all, and else in natural order. Bare score columns follow it."""
    names = {name for part in parts for name in part.named}
    return parts[0].named if len(parts[0].named) == len(names) else natural_order(names)
