"""Rows that lack a label or a score: leaves them out, or finds the strata in which the others stand for them."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from msgspec.structs import replace

from hitmiss._core.arrays import Array, rows_by_key
from hitmiss._core.items import Column
from hitmiss._core.labels import Labels
from hitmiss._core.messages import InputError, Note, counted, percentage, quoted, some
from hitmiss._core.population import Population
from hitmiss._core.run import Run
from hitmiss._core.task import is_unknown
from hitmiss._io import columns
from hitmiss._io.periods import MOST_PERIODS, ever_finer_periods
from hitmiss._options import Options
from hitmiss._stats.binning import bins_for
from hitmiss._stats.significance import fisher
from hitmiss._tasks.classification.predictions import Predictions

REQUIRED = ("truth", "pred", "scores", "confidences")
LEAST_FACTOR = 1.5  # between the shares of two groups of rows that have a label, from which that biases the metrics
SIGNIFICANCE = 0.001
STRAY_SHARE = 0.01  # of the rows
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


def complete_items(per_item: Mapping[str, Any], keep_unlabelled: bool) -> tuple[dict[str, Any], Array]:
    """The arguments without the incomplete items; and for each item, whether it was left out."""
    given = {name: values for name, values in per_item.items() if values is not None}
    lengths = {len(values) for values in given.values() if hasattr(values, "__len__")}
    if len(lengths) != 1:  # reading them says which is at fault
        return dict(per_item), np.empty(0, bool)
    required = [name for name in REQUIRED if name in given and not (keep_unlabelled and name == "truth")]
    dropped = np.any([is_missing(given[name], name) for name in required], axis=0)
    require_some_left(dropped)
    if "weights" not in given and not keep_unlabelled and (unlabelled := is_missing(given["truth"], "truth")).any():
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
    if finding := uneven_labelling(unlabelled, answers, SIGNIFICANCE):
        raise InputError(
            f"{finding}, so {Options.drop_missing} would bias the metrics: misses hide among the rows that were not "
            f"flagged. Use {Options.partial_labels}, which weights each labelled row by the rows that it stands for."
        )


def uneven_labelling(unlabelled: Array, answers: Labels | Array, significance: float) -> str:
    """Says how it depends on the model's answer whether a row has a label. Empty if it does not, beyond chance."""
    groups = list(groups_by_answer(unlabelled, answers))
    total, labelled = len(unlabelled), np.count_nonzero(~unlabelled)
    for which, size, own in groups:
        if not 0 < size < total:
            continue
        inside, outside = own / size, (labelled - own) / (total - size)
        if max(inside, outside) < LEAST_FACTOR * min(inside, outside):
            continue
        more_often = (own, size) if inside > outside else (labelled - own, total - size)
        if fisher(*map(int, (*more_often, labelled, total))) * len(groups) < significance:
            return f"{percentage(inside)} of the rows {which} have a label, and {percentage(outside)} of the others"
    return ""


def strata_of(run: Run, scores: Array | None) -> Labels:
    """For every row of the population: its stratum as it was stated, or else its predicted class.

    The strata are cut further by whatever still decided, beyond chance, which rows got a label: the predicted class,
    or a date, since labels come late.
    """
    population, names = run.task.population, (*(f"predicted {name}" for name in run.task.classes), "no answer")
    assert population
    strata, unlabelled = population.items.strata, ~population.has_label
    if strata is None:
        run.require_counts(Options.partial_labels)
    if not is_unknown(run.threshold):
        answers = Labels.of_integers(population.predicted(run.threshold)).renamed(lambda label: names[int(label)])
        strata = answers if strata is None else cut_by(strata, unlabelled, [answers])
    assert strata
    if scores is not None and (finding := uneven_within(strata, unlabelled, scores)):
        raise InputError(
            f"{finding}, so the labelled rows cannot stand for them. Give the {Options.threshold} at which they were "
            f"chosen, or name the bands of scores with {Options.strata}, or label the others as often."
        )
    for name, column in known_beforehand(population):
        strata = cut_by(strata, unlabelled, map(without_stray_blanks, ever_finer_periods(column, name)))
    return strata


def known_beforehand(population: Population) -> Iterator[tuple[str, Column]]:
    """The columns that can have decided which rows got a label: not those that came with it, such as its date."""
    unlabelled = ~population.has_label
    for name, column in population.items.columns.items() if unlabelled.any() else ():
        blank = column.among([""]) == 0 if isinstance(column, Labels) else np.isnan(column)
        if blank[unlabelled].mean() <= blank[~unlabelled].mean() + 1 / 2:
            yield name, column


def without_stray_blanks(periods: Labels) -> Labels:
    """A few rows without a date join the largest period. On their own, they would be a stratum without a label."""
    sizes = dict(zip(periods.names, np.bincount(periods.codes).tolist(), strict=True))
    is_stray = sizes.get("", 0) <= STRAY_SHARE * len(periods)
    filler = max(sizes, key=sizes.__getitem__) if is_stray else "no date"
    return periods.renamed(lambda period: period or filler)


def uneven_columns(population: Population, strata: Labels) -> list[Note]:
    """A note on the other columns on which it still depends whether a row has a label."""
    uneven = []
    for name, column in known_beforehand(population):
        bins = bins_for(column)
        places = Labels.of_integers(bins.place(column))
        if len(places.names) <= MOST_PERIODS and uneven_within(strata, ~population.has_label, places):
            uneven.append(name)
    message = (
        f"The share of rows that have a label varies with {some(uneven)}. If the model does better on some of those "
        f"rows than on others, the metrics are biased: name the groups with {Options.strata}."
    )
    return [Note("uneven_labels", message)] if uneven else []


def cut_by(strata: Labels, unlabelled: Array, ever_finer: Iterable[Labels]) -> Labels:
    """By the coarsest of these, within which the labels are even; by none, if they are even already."""
    found = strata
    for parts in ever_finer:
        if uneven_within(found, unlabelled, parts):
            found = Labels.crossed([strata, parts], ", ")
    return found


def uneven_within(strata: Labels, unlabelled: Array, answers: Labels | Array) -> str:
    for name, rows in zip(strata.names, rows_by_key(strata.codes, len(strata.names)), strict=True):
        if 0 < unlabelled[rows].sum() < len(rows) and (
            finding := uneven_labelling(unlabelled[rows], answers[rows], SIGNIFICANCE / len(strata.names))
        ):
            return f"Within the stratum {quoted(name)}, {finding}"
    return ""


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
