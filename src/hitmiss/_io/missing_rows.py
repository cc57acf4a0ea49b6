"""Leaves out the items that lack a label or a score, where the user asks for that."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from msgspec.structs import replace

from hitmiss._core.arrays import Array
from hitmiss._core.labels import Labels
from hitmiss._core.messages import InputError, Note, counted, percentage, quoted
from hitmiss._io import columns
from hitmiss._options import Options
from hitmiss._tasks.classification.predictions import Predictions

REQUIRED = ("truth", "pred", "scores", "confidences")
LEAST_FACTOR = 1.5  # between the shares of two groups of rows that have a label, from which that biases the metrics
SIGNIFICANCE = 0.001
SCORE_QUANTILES = (0.01, 0.1, 0.5, 0.9, 0.99)


def is_missing(values: object, name: str) -> Array:
    """Whether each item lacks a value. A row of several values is missing if any of them is."""
    if isinstance(values, list | tuple):
        return np.array([is_blank(value) for value in values], bool)
    array = columns.as_array(values, name)
    blank = np.isnan(array) if array.dtype.kind == "f" else np.vectorize(is_blank, otypes=[bool])(array)
    return np.any(blank.reshape(len(array), -1), axis=1)


def is_blank(value: Any) -> bool:
    is_row = getattr(value, "ndim", 0) > 0
    if is_row or isinstance(value, list | tuple | set | frozenset):
        return any(map(is_blank, value))
    return not columns.text_of(value).strip()


def rows_of(values: Any, rows: Array) -> object:
    if isinstance(values, list | tuple | range):
        return [values[row] for row in rows.tolist()]
    return values.iloc[rows] if hasattr(values, "iloc") else values[rows]


def complete_items(per_item: Mapping[str, Any]) -> tuple[dict[str, Any], Array]:
    """The arguments without the incomplete items; and for each item, whether it was left out."""
    given = {name: values for name, values in per_item.items() if values is not None}
    lengths = {len(values) for values in given.values() if hasattr(values, "__len__")}
    if len(lengths) != 1:  # reading them says which is at fault
        return dict(per_item), np.empty(0, bool)
    dropped = np.any([is_missing(given[name], name) for name in REQUIRED if name in given], axis=0)
    require_some_left(dropped)
    if "weights" not in given and (unlabelled := is_missing(given["truth"], "truth")).any():
        for name in given.keys() & {"pred", "scores"}:
            rows = np.flatnonzero(~is_missing(given[name], name))
            if len(rows) and (answers := answers_in(rows_of(given[name], rows), name)) is not None:
                require_labels_at_random(unlabelled[rows], answers)
    return {**per_item, **{name: rows_of(values, np.flatnonzero(~dropped)) for name, values in given.items()}}, dropped


def answers_in(values: Any, name: str) -> Labels | Array | None:
    """The model's label, or its score, for each item. None for several labels, or a pipeline's output."""
    first = next(iter(values))
    if isinstance(first, Mapping | set | frozenset):
        return None
    if name == "scores":
        return columns.numbers(values, columns.Origin(name))
    is_single = np.ndim(first) == 0 and not hasattr(values, "columns")
    return columns.labels(values, columns.Origin(name)) if is_single else None


def require_labels_at_random(unlabelled: Array, answers: Labels | Array) -> None:
    """Refuses where it depends on the model's answer whether a row has a label, as when only its alerts are checked."""
    from scipy.stats import hypergeom

    groups = list(groups_by_answer(unlabelled, answers))
    total, labelled = len(unlabelled), np.count_nonzero(~unlabelled)
    for which, size, own in groups:
        if not 0 < size < total:
            continue
        inside, outside = own / size, (labelled - own) / (total - size)
        if max(inside, outside) < LEAST_FACTOR * min(inside, outside):
            continue
        chance = min(hypergeom.cdf(own, total, labelled, size), hypergeom.sf(own - 1, total, labelled, size))
        if chance * len(groups) < SIGNIFICANCE:
            raise InputError(
                f"{percentage(inside)} of the rows {which} have a label, and {percentage(outside)} of the others, so "
                f"{Options.drop_missing} would bias the metrics: misses hide among the rows that were not flagged. "
                "Label a random sample of each kind, and give each row the number of rows that it stands for with "
                f"{Options.weights}."
            )


def groups_by_answer(unlabelled: Array, answers: Labels | Array) -> Iterator[tuple[str, int, int]]:
    """Each group's description, its rows, and how many of those have a label."""
    if not isinstance(answers, Labels) and answers.ndim > 1:
        answers = answers[:, 0] if answers.shape[1] == 1 else Labels.of_integers(answers.argmax(axis=1))
    if isinstance(answers, Labels):
        sizes, labelled = np.bincount(answers.codes), np.bincount(answers.codes, ~unlabelled).astype(int)
        yield from zip((f"predicted as {quoted(name)}" for name in answers.names), sizes, labelled, strict=True)
        return
    cuts = [0.5, answers[~unlabelled].min(initial=np.inf), *np.quantile(answers, SCORE_QUANTILES, method="nearest")]
    for cut in dict.fromkeys(cuts):
        flagged = answers >= cut
        yield f"that score {cut:.3g} or more", int(flagged.sum()), int((flagged & ~unlabelled).sum())


def require_some_left(dropped: Array) -> None:
    if len(dropped) and dropped.all():
        raise InputError(
            f"Every row lacks a label or a score, so {Options.drop_missing} leaves none. Check the columns."
        )


def with_dropped(data: Predictions, dropped: Array) -> Predictions:
    """The items keep their places in the input, and a note counts those that were left out."""
    if not dropped.any():
        return data
    share = f"{counted(int(dropped.sum()), 'row')} of {len(dropped):,}"
    message = f"Left out {share} for lack of a label or a score. The metrics describe the other rows."
    data = data.with_items(replace(data.items, dropped=np.flatnonzero(dropped)))
    return data.with_notes([Note("dropped_missing", message)])
