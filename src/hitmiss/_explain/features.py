"""Sorts a table's other columns into those that describe an item, and those that name it or restate the results."""

import re
from collections.abc import Iterator

import numpy as np
from msgspec import field

from hitmiss._core.abilities import ItemTask
from hitmiss._core.arrays import Array, ratio
from hitmiss._core.frozen import Frozen
from hitmiss._core.items import Column, as_labels
from hitmiss._core.messages import Note, some
from hitmiss._core.run import Run
from hitmiss._options import Options
from hitmiss._stats.binning import MOST_NUMBERS, as_numbers

ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid|idx|index)$|^id[\W_]|^unnamed)|[a-z]I[dD]$|^$")
OUTPUT_NAME = re.compile(r"(y_)?(scores?|prob|probs|proba|probability|conf|confidence|logits?|pred)([\W_\d]|$)", re.I)
SAMPLE = 20_000  # rows
SAME_VALUES = 0.95  # the dependence at which one set of categories restates another
SAME_ORDER = 0.6  # the same for numbers, where it goes with a rank correlation of about 0.9


class Features(Frozen):
    """Columns by name."""

    sliceable: dict[str, Column] = field(default_factory=dict)
    free_text: list[str] = field(default_factory=list)  # and other text that seldom repeats
    ids: list[str] = field(default_factory=list)
    restating: list[str] = field(default_factory=list)

    @property
    def content(self) -> list[str]:
        return [*self.sliceable, *self.free_text]

    def notes(self) -> Iterator[Note]:
        if self.restating:
            message = f"The search for weak slices left out {some(self.restating, 6)} as restating the truth, the "
            yield Note(
                "restating_columns", message + f"prediction or the score. To slice by one, name it with {Options.by}."
            )


def features_of(run: Run, task: ItemTask) -> Features:
    found = Features()
    names = [name for name in task.items.columns if name != run.text_column]
    if not names:
        return found
    sample = np.random.default_rng(0).permutation(task.size)[:SAMPLE]  # shuffled, so that ties fall in no order
    results = ItemResults.of(run, task, sample)
    for name in names:
        column = task.items.columns[name]
        numbers = as_numbers(column)
        values = as_labels(column).codes if numbers is None else numbers
        distinct = len(np.unique(values))
        is_measure = numbers is not None and distinct > MOST_NUMBERS
        if distinct < 2:
            continue
        if distinct > MOST_NUMBERS and (ID_NAME.search(name) or (is_measure and counts_rows(values, distinct))):
            found.ids.append(name)
        elif numbers is None and distinct > max(task.size / 2, MOST_NUMBERS):
            found.free_text.append(name)
        elif (is_measure and OUTPUT_NAME.match(name)) or results.are_restated_by(values[sample], is_measure):
            found.restating.append(name)
        else:
            found.sliceable[name] = column if numbers is None or not is_measure else numbers
    return found


def counts_rows(numbers: Array, distinct: int) -> bool:
    """Whole numbers that never repeat, and that either leave few gaps or only rise."""
    if distinct < len(numbers) or not np.isfinite(numbers).all() or (numbers != np.round(numbers)).any():
        return False
    return bool(np.ptp(numbers) < 2 * distinct or (np.diff(numbers) > 0).all())


class ItemResults(Frozen):
    """What the evaluation already knows of a sample of items."""

    orders: list[Array]  # each puts items with the same results side by side
    classes: list[Array]  # the true and the predicted, where an item has one of each

    @classmethod
    def of(cls, run: Run, task: ItemTask, sample: Array) -> "ItemResults":
        outcomes = task.outcomes(run.threshold)
        wrong = np.bincount(outcomes.item, outcomes.true != outcomes.counted, task.size)[sample] > 0
        top_score = np.full(task.size, -np.inf)
        np.maximum.at(top_score, outcomes.item, outcomes.score)
        score = top_score[sample]
        classes = [side[sample] for side in task.labels(run.threshold) or ()]
        orders = [np.lexsort((score, wrong, *side)) for side in ([], *([each] for each in classes))]
        return cls(orders, classes)

    def are_restated_by(self, values: Array, is_measure: bool) -> bool:
        """Whether the column follows from the results, or the classes follow from the column."""
        codes = np.unique(values, return_inverse=True)[1]
        if is_measure:
            follows = max(rank_dependence(codes[order]) for order in self.orders) >= SAME_ORDER
        else:
            follows = max(dependence(codes[order]) for order in self.orders) >= SAME_VALUES
        by_column = np.argsort(codes, kind="stable")
        return follows or any(dependence(side[by_column]) >= SAME_VALUES for side in self.classes)


def dependence(codes: Array) -> float:
    """From 0, when neighbours differ as often as any two rows do, to 1, when equal values lie together."""
    sizes = np.bincount(codes)
    unavoidable = np.count_nonzero(sizes) - 1
    by_chance = len(codes) - np.square(sizes).sum() / len(codes)
    if by_chance - unavoidable < 1 / (1 - SAME_VALUES):  # so few changes could all be absent by luck
        return 0.0
    return float(1 - (np.count_nonzero(codes[1:] != codes[:-1]) - unavoidable) / (by_chance - unavoidable))


def rank_dependence(codes: Array) -> float:
    """Chatterjee's coefficient: 1 when the values are any function of what the rows were sorted by, and 0 for none."""
    sizes, count = np.bincount(codes), len(codes)
    at_most = np.cumsum(sizes)
    at_least = (count - at_most + sizes)[codes].astype(float)
    steps = np.abs(np.diff(at_most[codes])).sum()
    return float(np.nan_to_num(1 - ratio(count * float(steps), 2 * (at_least * (count - at_least)).sum())))
