"""The columns that `hitmiss sample` adds to a table, and what they say once people have worked on it.

A stratum's name records its size. So the weights can be worked out again, however the file was sorted, rounded or
topped up, and rows that were deleted show.
"""

import re
from typing import NamedTuple

import numpy as np

from hitmiss._core.arrays import Array
from hitmiss._core.labels import Labels, class_name
from hitmiss._core.messages import InputError, quoted
from hitmiss._io import columns
from hitmiss._io.tables import Table
from hitmiss._options import Options

ITEM, STRATUM, WEIGHT, TRUTH = "item", "sample_stratum", "sample_weight", "truth"
NAME = re.compile(r"set ([0-9a-f]{6}) part (\d+) of (\d+): (\d+) rows(?: at (-?\d[\d.]*(?:e[+-]\d+)?))?")


class Stratum(NamedTuple):
    population: str  # a checksum, which keeps apart the samples of different rows when their files are joined
    number: int
    of: int
    size: int
    threshold: float | None  # where one was given

    def __str__(self) -> str:
        at = "" if self.threshold is None else f" at {self.threshold!r}"
        return f"set {self.population} part {self.number} of {self.of}: {self.size} rows{at}"

    @classmethod
    def all_of(cls, strata: Labels) -> list["Stratum"]:
        """Empty where the strata were named by someone else."""
        found = [match.groups() for match in map(NAME.fullmatch, strata.names) if match]
        if len(found) < len(strata.names):
            return []
        return [cls(x[0], int(x[1]), int(x[2]), int(x[3]), float(x[4]) if x[4] else None) for x in found]


def is_sample(table: Table) -> bool:
    """One that has lost its weights still counts, so that it is refused and not taken for a random sample."""
    return STRATUM in table and (WEIGHT in table or any(map(NAME.fullmatch, table.texts(STRATUM).names)))


def threshold_of(strata: Labels | None) -> float | None:
    """The one at which a sample was drawn."""
    thresholds = {stratum.threshold for stratum in Stratum.all_of(strata)} if strata else {None}
    if len(thresholds) > 1:
        raise InputError(f"The samples were drawn at different thresholds. Give one with {Options.threshold}.")
    return next(iter(thresholds), None)


def mended(table: Table, truth: str | None, *, may_lack_rows: bool) -> Table:
    """With each row once, and with weights that add up to the size of each stratum."""
    strata = columns.strata(table.texts(STRATUM), table.origin(STRATUM))
    known = Stratum.all_of(strata)
    if not known:
        if any(map(NAME.fullmatch, strata.names)):
            is_odd = np.array([not NAME.fullmatch(name) for name in strata.names])[strata.codes]
            raise table.origin(STRATUM).refuse(is_odd, "the stratum is none of the sample's", "Restore that cell.")
        return table
    sizes = np.array([stratum.size for stratum in known], float)
    require_all_strata(table, known)
    weights = columns.weights(table.floats(WEIGHT), table.origin(WEIGHT))
    if not may_lack_rows:
        require_all_rows(table, strata, sizes, weights)
    rows = distinct_rows(table, strata, truth) if ITEM in table else np.arange(len(table))
    codes = strata.codes[rows]
    return table[rows].with_column(WEIGHT, (sizes / np.bincount(codes))[codes])


def require_all_strata(table: Table, known: list[Stratum]) -> None:
    present = {(stratum.population, stratum.number) for stratum in known}
    for stratum in known:
        if lacking := next((x for x in range(1, stratum.of + 1) if (stratum.population, x) not in present), None):
            raise InputError(
                f"{table.name} has lost every row of part {lacking} of its {STRATUM}, so it stands for only some of "
                f"the population. Put the rows back, even with an empty {TRUTH}. To evaluate a subset, use "
                f"{Options.by} on the whole sample, or take its weights as they are with {Options.weights(WEIGHT)}."
            )


def require_all_rows(table: Table, strata: Labels, sizes: Array, weights: Array) -> None:
    """A weight may have been rounded to a whole number, or to three digits."""
    is_short = np.bincount(strata.codes, 1.005 * weights + 0.5) < sizes
    if is_short.any():
        raise InputError(
            f"{table.name} has lost rows: the weights of {quoted(strata.names[is_short.argmax()])} add up to fewer. "
            f"If only the rows without a label were deleted, add {Options.partial_labels}. If it is a subset, such as "
            f"one region, take its weights as they are with {Options.weights(WEIGHT)}."
        )


def distinct_rows(table: Table, strata: Labels, truth: str | None) -> Array:
    """A larger sample repeats the rows of a smaller one. Of two copies, the one with a label is kept."""
    items = columns.filled(table.series(ITEM), table.origin(ITEM), ITEM)
    labels = table.texts(truth).texts() if truth else [""] * len(table)
    kept: dict[tuple[int, int], int] = {}
    said = [class_name(label).casefold() for label in labels]
    for row, key in enumerate(zip(strata.codes.tolist(), items.codes.tolist(), strict=True)):
        first = kept.setdefault(key, row)
        if said[row] and said[first] and said[row] != said[first]:
            raise InputError(
                f"{table.locate(row)}: the item {quoted(items.names[key[1]])} has another label than in "
                f"{table.locate(first)}. Keep the right one."
            )
        if not said[first]:
            kept[key] = row
    return np.sort(list(kept.values()))
