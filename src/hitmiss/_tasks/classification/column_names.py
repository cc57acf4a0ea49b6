"""Works out which class each column of a bare array belongs to."""

from typing import Any

import numpy as np
from msgspec.structs import replace

from hitmiss._core.arrays import ratio, spread
from hitmiss._core.labels import DECIMAL, ClassFilter, Labels, natural_order
from hitmiss._core.messages import InputError, some
from hitmiss._options import Options
from hitmiss._tasks.classification.by_class import ByClass
from hitmiss._tasks.classification.predictions import Predictions

MOST_ROWS_CHECKED = 5000


def named_columns(data: Predictions, wanted: ClassFilter | None = None) -> Predictions:
    """Give names to the columns of bare arrays, where only one reading is possible."""
    grids = {field: value for field, value in data.fields().items() if isinstance(value, ByClass)}
    bare = {field: value for field, value in grids.items() if value.names is None}
    if not bare:
        return data
    widths = {value.values.shape[1] for value in grids.values()}
    if isinstance(data.truth, ByClass) and len(bare) == len(grids) and len(widths) > 1:
        raise InputError(f"The arrays have {some(sorted(widths))} columns. Each needs one for every class.")
    labels = data.class_names()
    fields: dict[str, Any] = {}
    for field, value in bare.items():
        names = data.rules.classes or likely_names(value, labels, data, wanted or ClassFilter())
        if len(names) != len(value.named):
            raise InputError(
                f"{field} has {len(value.named)} columns, and it is not clear which of the classes "
                f"({some(data.rules.classes or labels)}) each belongs to. "
                f"Name every column, in order, with {Options.classes}."
            )
        fields[field] = ByClass(value.values, names)
    if whole := data.population:
        named = {field: ByClass(getattr(whole, field).values, value.names) for field, value in fields.items()}
        fields["population"] = replace(whole, **named)
    return replace(data, **fields)


def require_column_order(data: Predictions, wanted: ClassFilter, labels_are_text: bool) -> None:
    """Numbers order their columns as 1, 2, 10. But scikit-learn orders numbers that are text as 1, 10, 2.

    Refuses where that order fits the truth better. Labels that came as numbers were hardly ever text, so there it must
    fit far better: an untrained model must not be refused for a chance fit.
    """
    truth, is_bare = data.truth, isinstance(data.scores, ByClass) and data.scores.names is None
    if not (is_bare and isinstance(truth, Labels)) or data.rules.classes:
        return
    scores = named_columns(data, wanted).scores
    assert isinstance(scores, ByClass)
    as_numbers, as_text = scores.named, tuple(sorted(scores.named))
    if as_numbers == as_text:
        return
    rows = spread(len(truth), MOST_ROWS_CHECKED)
    best, truth = scores.values[rows].argmax(axis=1), truth[rows]
    disputed = np.flatnonzero((np.array(as_numbers) != np.array(as_text))[best])
    column_as_numbers, column_as_text = truth.among(as_numbers), truth.among(as_text)
    against, in_favour = ((column == best)[disputed].sum() for column in (column_as_numbers, column_as_text))
    if in_favour <= 2 * against:
        return

    # Both in standard deviations: a sign test between the orders, and the lead over guesses that ignore the item.
    over_numbers = (in_favour - against) / np.sqrt(in_favour + against)
    shares = np.bincount(column_as_text[column_as_text >= 0], minlength=len(as_text)) / len(rows)
    chances = shares[best[disputed]]
    over_chance = ratio(in_favour - chances.sum(), np.sqrt((chances * (1 - chances)).sum()))
    fits_better = over_numbers >= 2 and over_chance >= 2
    fits_far_better = in_favour == len(disputed) or (over_numbers > 3 and over_chance > 5)
    if fits_better and (labels_are_text or fits_far_better):
        raise InputError(
            f"The score columns have no names. They fit the truth better in the order of text ({some(as_text, 4)}), as "
            f"scikit-learn has labels that are strings, than in the order of numbers ({some(as_numbers, 4)}). "
            f"Name every column, in order, with {Options.classes}, as the model's classes_ lists them."
        )


def likely_names(bare: ByClass, labels: list[str], data: Predictions, wanted: ClassFilter) -> tuple[str, ...]:
    """Labels that can be column numbers are; a label that is dropped, such as padding, need not have a column."""
    if len(labels) > len(bare.named):
        labels = list(dict.fromkeys(map(data.spellings.class_of, labels)))
    kept = [label for label in labels if wanted.rename(label) not in wanted.exclude]
    if set(labels) <= set(bare.named) or (set(kept) <= set(bare.named) and is_padding(set(labels) - set(kept), bare)):
        return bare.named
    if isinstance(data.truth, ByClass):
        return next(x.names for x in data.fields().values() if isinstance(x, ByClass) and x.names)
    names = natural_order(labels if len(labels) == len(bare.named) else kept)
    agrees_with_scikit_learn = list(names) == sorted(names) or all(map(DECIMAL.fullmatch, names))
    return names if agrees_with_scikit_learn else ()


def is_padding(dropped: set[str], bare: ByClass) -> bool:
    """Such as -100 or 255. With three columns for the classes 1, 2 and 3, a dropped 3 is not."""
    return str(len(bare.named)) not in dropped
