"""The columns that `hitmiss sample` adds to a table, and what they say once people have worked on it.

A stratum's name records its size. So the weights can be worked out again, however the file was sorted, rounded or
topped up, and rows that were deleted show.
"""

import re
from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from hitmiss._core.arrays import Array
from hitmiss._core.items import as_labels
from hitmiss._core.labels import Labels, class_name
from hitmiss._core.messages import InputError, quoted
from hitmiss._io import columns
from hitmiss._io.tables import Table, header_key
from hitmiss._options import Options
from hitmiss._tasks.classification.partial_labels import SAMPLE_ITEM
from hitmiss._tasks.classification.predictions import Predictions, Rules, cells_of

ITEM, STRATUM, WEIGHT, TO_FILL_IN = SAMPLE_ITEM, "sample_stratum", "sample_weight", "truth"
NAME = re.compile(
    r"set ([0-9a-f]{6}) part (\d+) of (\d+): (\d+) rows(?: at (-?\d[\d.]*(?:e[+-]\d+)?))?"
    r"( of logits)?( lowest first)?(?: for (.+))?"
)


class Stratum(NamedTuple):
    population: str  # a checksum, which keeps apart the samples of different rows when their files are joined
    number: int
    of: int
    size: int
    # What the user said of the model's outputs:
    threshold: float | None
    logits: bool
    lower_is_positive: bool
    positive: str | None

    def __str__(self) -> str:
        said = [
            "" if self.threshold is None else f" at {self.threshold!r}",
            " of logits" if self.logits else "",
            " lowest first" if self.lower_is_positive else "",
            "" if self.positive is None else f" for {self.positive}",
        ]
        return f"set {self.population} part {self.number} of {self.of}: {self.size} rows{''.join(said)}"

    @classmethod
    def all_of(cls, strata: Labels) -> list["Stratum"]:
        """Empty where the strata were named by someone else."""
        found = []
        for match in map(NAME.fullmatch, strata.names):
            if match is None:
                return []
            population, number, of, size, at, logits, lower, positive = match.groups()
            said = (float(at) if at else None, bool(logits), bool(lower), positive)
            found.append(cls(population, int(number), int(of), int(size), *said))
        return found


def is_sample(table: Table) -> bool:
    """One that has lost its weights still counts, so that it is refused and not taken for a random sample."""
    return STRATUM in table and (WEIGHT in table or any(map(NAME.fullmatch, table.texts(STRATUM).names)))


def threshold_of(strata: Labels | None) -> float | None:
    """The one at which a sample was drawn."""
    thresholds = {stratum.threshold for stratum in Stratum.all_of(strata)} if strata else {None}
    if len(thresholds) > 1:
        raise InputError(f"The samples were drawn at different thresholds. Give one with {Options.threshold}.")
    return next(iter(thresholds), None)


def rules_of(table: Table, given: Rules, *, holds_the_scores: bool) -> Rules:
    """With what was said when the sample was drawn. Another model's scores may mean something else."""
    said = {(x.logits, x.lower_is_positive, x.positive) for x in Stratum.all_of(table.texts(STRATUM))}
    if len(said) > 1:
        options = f"{Options.logits}, {Options.lower_is_positive} or {Options.positive}"
        raise InputError(f"The samples in {table.name} were drawn with different {options}. Evaluate each alone.")
    logits, lower_is_positive, positive = next(iter(said), (False, False, None))
    return replace(
        given,
        logits=given.logits or (logits and holds_the_scores),
        lower_is_positive=given.lower_is_positive or (lower_is_positive and holds_the_scores),
        positive=given.positive or positive,
        partial_labels=True,
    )


def without_repeated_headers(table: Table) -> Table:
    """Files that were joined end to end keep their headers."""
    return table.only(table.texts(STRATUM).renamed(header_key).among([STRATUM]) < 0)


def mended(table: Table, truth: str | None, scores: Sequence[str], *, may_lack_rows: bool) -> Table:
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
    require_one_design(strata)
    weights = columns.weights(table.floats(WEIGHT), table.origin(WEIGHT))
    if not may_lack_rows:
        require_all_rows(table, strata, sizes, weights)
    rows = np.arange(len(table))
    if ITEM in table:
        items = columns.filled(table.series(ITEM), table.origin(ITEM), ITEM)
        labels = table.texts(truth) if truth else Labels.of([""] * len(table))
        outputs = [table.vectors(name) if table.holds_vectors(name) else table.floats(name) for name in scores]
        rows = distinct_rows(strata, weights, items, labels, outputs, table.locate)
    codes = strata.codes[rows]
    return table[rows].with_column(WEIGHT, (sizes / np.bincount(codes))[codes])


def mended_parts(joined: Predictions) -> Predictions:
    """The same for the rows of merged evaluations, among which may be a sample and its own top-up."""
    items = joined.items
    known = Stratum.all_of(items.strata) if items.strata else []
    if not (known and items.strata and items.weights is not None):
        return joined.without_repeats()
    require_one_design(items.strata)
    sizes = np.array([stratum.size for stratum in known], float)
    if (np.bincount(items.strata.codes, items.weights) < 1.5 * sizes).all():
        return joined.without_repeats()
    rows = np.arange(items.count)
    if names := as_labels(items.columns[ITEM]) if ITEM in items.columns else items.ids:
        assert isinstance(joined.truth, Labels)
        outputs = [cells_of(each, rows) for each in (joined.scores, joined.confidences) if each is not None]
        rows = distinct_rows(items.strata, items.weights, names, joined.truth, outputs, "the parts' row {}".format)
    kept, codes = joined[rows], items.strata.codes[rows]
    return kept.with_items(replace(kept.items, weights=(sizes / np.bincount(codes))[codes])).without_repeats()


def require_one_design(strata: Labels) -> None:
    """Two samples of the same rows in different strata would each stand for all of them."""
    sizes: dict[tuple[str, int], tuple[int, int]] = {}
    for stratum in Stratum.all_of(strata):
        if sizes.setdefault((stratum.population, stratum.number), (stratum.of, stratum.size)) != stratum[2:4]:
            raise InputError(
                "Two samples were drawn from the same rows with different options, so they would count those twice. "
                f"Evaluate each alone, or draw the second again with the first one's {Options.threshold}."
            )


def require_all_strata(table: Table, known: list[Stratum]) -> None:
    present = {(stratum.population, stratum.number) for stratum in known}
    for stratum in known:
        if lacking := next((x for x in range(1, stratum.of + 1) if (stratum.population, x) not in present), None):
            raise InputError(
                f"{table.name} has lost every row of part {lacking} of its {STRATUM}, so it stands for only some of "
                f"the population. Put the rows back, even with an empty {TO_FILL_IN}. To evaluate a subset, use "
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


def distinct_rows(
    strata: Labels, weights: Array, items: Labels, labels: Labels, scores: Sequence[Array], locate: Callable[[int], str]
) -> Array:
    """A larger sample repeats the rows of a smaller one. Of two copies, the one with a label is kept.

    Different rows may share an item, as when a spreadsheet has rounded long ids. So copies must agree in their scores
    too, and a stratum whose weights add up to its size, which was drawn only once, has none.
    """
    sizes = [stratum.size for stratum in Stratum.all_of(strata)]
    is_drawn_once = np.isclose(np.bincount(strata.codes, weights), sizes, rtol=0.01)
    outputs = np.column_stack([np.zeros(len(items)), *scores]).tolist()
    said = [class_name(label).casefold() for label in labels.texts()]
    kept: dict[tuple[int, int], list[int]] = {}
    for row, key in enumerate(zip(strata.codes.tolist(), items.codes.tolist(), strict=True)):
        alike = kept.setdefault(key, [])
        copies = (other for other in alike if all(map(agree_as_written, outputs[row], outputs[other])))
        first = None if is_drawn_once[key[0]] else next(copies, None)
        if first is None:
            alike.append(row)
        elif not said[first]:
            alike[alike.index(first)] = row
        elif said[row] and said[row] != said[first]:
            raise InputError(
                f"{locate(row)}: the item {quoted(items.names[key[1]])} has another label than in "
                f"{locate(first)}. Keep the right one."
            )
    return np.sort([row for alike in kept.values() for row in alike])


def agree_as_written(first: float, second: float) -> bool:
    """Whether one may be the other, as a spreadsheet has rounded it."""
    if not np.isfinite(first + second):
        return True
    last_digit = max(int(Decimal(repr(score)).as_tuple().exponent) for score in (first, second))
    return abs(first - second) <= 0.51 * 10.0**last_digit + 1e-7 * abs(first)
