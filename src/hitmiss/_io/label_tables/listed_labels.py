"""One label an item, from a column whose cells may be lists: one-hot rows as Keras takes them, or `['cat']`."""

from collections.abc import Sequence

import numpy as np

from hitmiss._core.arrays import Array
from hitmiss._core.labels import Labels
from hitmiss._core.messages import InputError, quoted
from hitmiss._io import columns, printed
from hitmiss._io.tables import Table
from hitmiss._options import Options


def single_labels(table: Table, name: str, classes: Sequence[str] | None, known: Sequence[str] = ()) -> Labels:
    """`classes` names the places of a one-hot row. Names such as `[PAD]` and `[0, 10]`, and the `known` ones, stay."""
    if not table.holds_vectors(name):
        return table.labels(name)
    origin = table.origin(name)
    if table.holds_lists(name):
        rows = [list(map(columns.text_of, cell or ())) for cell in table.series(name).to_list()]
        codes = np.arange(len(rows))
    else:
        cells = table.labels(name)
        if not all(map(is_printed_list, cells.names)) or set(cells.names) <= {*known, *(classes or ())}:
            return cells
        rows, codes = list(map(printed.elements, cells.names)), cells.codes
        if are_ranges(rows):
            return cells

    lengths = np.array([len(row) for row in rows])
    if (lengths == 1).all():
        return columns.labels(Labels.of(row[0] for row in rows)[codes], origin)
    is_one_hot = np.array([sorted(numbers_in(row)) == [*np.zeros(max(lengths[0] - 1, 0)), 1] for row in rows])
    if not is_one_hot.all():
        bad = ~is_one_hot if is_one_hot.any() else lengths != 1
        remedy = f"For several labels an item, use {Options.multilabel}; for a score for each class, {Options.scores}."
        raise origin.refuse(bad[codes], "the list is neither one label nor a one-hot row", remedy)
    if classes is not None and len(classes) != lengths[0]:
        raise InputError(
            f"{Options.classes} names {len(classes)} classes, but the rows of {quoted(name)} have {lengths[0]}."
        )
    places = Labels.of_integers(np.array([numbers_in(row).argmax() for row in rows])[codes])
    return places if classes is None else places.renamed(lambda place: classes[int(place)])


def numbers_in(row: Sequence[str]) -> Array:
    return np.array([columns.number_or_nan({"True": 1, "False": 0}.get(cell, cell)) for cell in row])


def is_printed_list(text: str) -> bool:
    """Of quoted names, or of numbers."""
    if not (text.startswith("[") and text.endswith("]")):
        return False
    return "'" in text or '"' in text or not np.isnan(numbers_in(printed.elements(text))).any()


def are_ranges(rows: Sequence[Sequence[str]]) -> bool:
    """Classes such as `[0, 10]` and `[10, 20]`, as opposed to two flags or two probabilities."""
    if any(len(row) != 2 for row in rows):
        return False
    low, high = np.array([numbers_in(row) for row in rows]).T
    return bool((low < high).all() and not np.allclose(low + high, 1, atol=0.01))


def holds_scores(table: Table, name: str, truth: Labels) -> bool:
    """Whether a column of predictions holds a row of scores for each item, as `model.predict` returns them."""
    if not table.holds_vectors(name):
        return False
    first = table.series(name).head(100).to_list()
    if not table.holds_lists(name) and not all(isinstance(x, str) and x.strip() not in truth.names for x in first):
        return False
    rows = [printed.elements(cell) if isinstance(cell, str) else list(map(str, cell or ())) for cell in first]
    if len({len(row) for row in rows}) > 1:
        return False
    numbers = np.array([numbers_in(row) for row in rows])
    return bool(np.isfinite(numbers).all() and (numbers % 1).any())
