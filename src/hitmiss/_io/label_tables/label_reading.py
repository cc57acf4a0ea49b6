"""Reads the tables, and gathers the columns."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from msgspec.structs import replace

from hitmiss._core.arrays import Array, take
from hitmiss._core.items import Items
from hitmiss._core.labels import ClassFilter, Labels
from hitmiss._core.messages import InputError, some
from hitmiss._io import columns
from hitmiss._io.columns import index_of, require_one_order
from hitmiss._io.files import Reading
from hitmiss._io.label_arrays import finished
from hitmiss._io.label_tables.choices import PRED, SCORE, TRUTH, Choices, Sides, keys
from hitmiss._io.label_tables.joining import (
    bare_results,
    bare_truths,
    joined,
    require_same_order,
    spread_over,
    with_headings,
)
from hitmiss._io.label_tables.one_label import one_label
from hitmiss._io.label_tables.pipelines import holds_answers
from hitmiss._io.label_tables.sample_sheets import (
    STRATUM,
    WEIGHT,
    is_sample,
    mended,
    rules_of,
    without_repeated_headers,
)
from hitmiss._io.label_tables.several_labels import several_labels
from hitmiss._io.missing_rows import require_labels_at_random, require_some_left, with_dropped
from hitmiss._io.tables import Attributes, Table, header_key, read_table
from hitmiss._options import Options
from hitmiss._tasks.classification.partial_labels import require_some_label
from hitmiss._tasks.classification.predictions import Predictions, Rules

STAND_IN = "(no truth yet)"
TOTALS = ("total", "totals", "grand total", "sum")


def incomplete_rows(sides: Sides, multilabel: bool) -> Array:
    """In a multilabel task, an empty list of labels is an answer, so only columns of flags and scores can lack one."""
    choices, (unlabelled, unanswered) = sides.choices, np.zeros((2, len(sides.truths)), bool)
    class_scores = sides.score_columns()
    numbers: list[tuple[Table, str]] = []
    answers: list[Labels] = []
    if multilabel:
        flags = ((sides.truths, choices.truth_prefix, unlabelled), (sides.results, choices.pred_prefix, unanswered))
        for table, prefix, is_missing in flags:
            for name in sides.prefixed(table, prefix).values() if prefix else ():
                is_missing |= is_empty(table, name)
    else:
        truth_name = sides.truth_column()
        unlabelled |= is_empty(sides.truths, truth_name)
        if pred_name := sides.pred_column(truth_name):
            table = sides.answer_holder(pred_name)
            unanswered |= is_empty(table, pred_name)
            answers += [] if table.series(pred_name).dtype.is_nested() else [table.texts(pred_name)]
        if choices.score_prefix == "":
            classes = sides.truths.texts(truth_name).names
            class_scores = {label: name for label, name in class_scores.items() if label in classes}
    single = choices.score or choices.confidence or (None if class_scores else sides.find(sides.results, SCORE))
    if single:
        numbers.append((sides.answer_holder(single), single))
    else:
        numbers += [(sides.results, name) for name in class_scores.values()]
    for table, name in numbers:
        unanswered |= is_empty(table, name) if table.holds_vectors(name) else np.isnan(table.floats(name))

    rows = np.flatnonzero(~unanswered)
    if unlabelled[rows].any() and not choices.weight:
        scores = [table.floats(name)[rows] for table, name in numbers if not table.holds_vectors(name)]
        for labels in answers:
            require_labels_at_random(unlabelled[rows], labels[rows])
        if scores:
            require_labels_at_random(unlabelled[rows], np.stack(scores, axis=1))
    return unlabelled | unanswered


def is_empty(table: Table, name: str) -> Array:
    series = table.series(name)
    return series.is_null().to_numpy() if series.dtype.is_nested() else table.texts(name).texts() == ""


def from_tables(
    first: object,
    second: object,
    choices: Choices,
    rules: Rules,
    multilabel: bool,
    reading: Reading,
    wanted: ClassFilter,
    shown: Sequence[str] = (),
    repeats_allowed: bool = False,
) -> Predictions:
    """The `shown` columns stay with the items, even if they have another use."""
    tables = [with_rows(read_table(x, reading, choices.expected())) for x in (first, second) if x is not None]
    drawn = next((place for place, table in enumerate(tables) if is_sample(table)), None)
    if drawn is not None and choices.weight is None and not multilabel:
        tables[drawn] = mended_sample(tables[drawn], choices, rules, reading)
        rules = rules_of(tables[drawn], rules, holds_the_scores=drawn == len(tables) - 1)
        choices = replace(choices, weight=WEIGHT, strata=STRATUM)
    truths = results = tables[0]
    ids, index = truths.ids(choices.id, repeats_allowed) if choices.id else None, index_of(first)
    if second is not None:
        sides = Sides(bare_truths(truths, choices), bare_results(tables[1], choices), choices, reading)
        if ids is None:
            require_one_order(truth=first, pred=second)
        is_spread = ids is not None and rules.partial_labels and drawn != 0
        truths, results, ids = row_by_row(sides, ids, is_spread=is_spread, may_lack=drawn == 0)
        index = index_of(second) if is_spread else index
    if index is not None and len(index) != len(truths):  # a sample's repeated rows are gone
        index = None
    dropped, has_label = np.empty(0, bool), None
    if rules.partial_labels:
        truths, has_label = with_stand_in_labels(Sides(truths, results, choices, reading))
        results = truths if second is None else results
    if choices.drop_missing:
        dropped = incomplete_rows(Sides(truths, results, choices, reading), multilabel)
        require_some_left(dropped)
        kept = np.flatnonzero(~dropped)
        truths, ids, has_label = truths[kept], take(ids, kept), take(has_label, kept)
        results = truths if second is None else results[kept]
    sides = Sides(truths, results, choices, reading)
    given = several_labels(sides) if multilabel else one_label(sides, rules, wanted)
    if has_label is not None:
        given["truth"] = blank_unless(given["truth"], has_label)
    items = replace(items_of(sides, ids, shown), index=index)
    data = Predictions(items, rules=rules, notes=tuple(reading.notes), **given)
    return finished(with_dropped(data, dropped))


def mended_sample(table: Table, choices: Choices, rules: Rules, reading: Reading) -> Table:
    if keys(choices.strata) - {STRATUM}:
        raise InputError(f"{table.name} was drawn within its {STRATUM}. Leave out {Options.strata}.")
    table = without_repeated_headers(table)
    truth = choices.truth or table.find(TRUTH, f"Name one with {Options.truth_column}.")
    sides = Sides(table, table, choices, reading)
    by_class = sides.score_columns().values() if choices.score_prefix != "" else ()
    scores = [name for name in (choices.score, choices.confidence, *SCORE, *by_class) if name and name in table]
    return mended(table, truth, scores, may_lack_rows=rules.partial_labels)


def row_by_row(
    sides: Sides, ids: Labels | None, *, is_spread: bool, may_lack: bool
) -> tuple[Table, Table, Labels | None]:
    """Both tables with the same items in the same order, and their ids.

    With `is_spread` the items are the second table's, of which only some have a label. With `may_lack` they are the
    first table's, and the second may have more.
    """
    truths, results, choices = sides.truths, sides.results, sides.choices
    if not (choices.id and ids):
        truths, results = with_headings(truths, results, choices, sides.reading)
        require_same_order(truths, results, choices)
        return truths, results, None
    answer_ids = results.ids(choices.id)
    if is_spread:
        return spread_over(truths, ids, results, answer_ids, sides.truth_column()), results, answer_ids
    return truths, joined(truths, ids, results, answer_ids, may_lack), ids


def without_labels(source: object, choices: Choices, rules: Rules, reading: Reading) -> tuple[Table, Predictions]:
    """A table of the model's outputs alone, and those with a stand-in for the truth."""
    table = bare_results(with_rows(read_table(source, reading, choices.expected())), choices)
    sides, label = Sides(table, table, choices, reading), rules.classes[0] if rules.classes else rules.positive or "1"
    pred_name = choices.pred or sides.find(table, PRED)
    if pred_name and not (table.holds_vectors(pred_name) or holds_answers(table.series(pred_name))):
        label = table[np.arange(1)].texts(pred_name).names[0] or label
    elif len(by_class := sides.score_columns()) > 1 and not rules.classes:
        label = next(iter(by_class))
    # One known class is enough for the columns to be found as they will be once the rows have labels.
    truths = Table.whole(table.name, [STAND_IN], pl.select(pl.repeat(label, len(table), dtype=pl.Categorical)), 1)
    given = one_label(Sides(truths, table, replace(choices, truth=STAND_IN), reading), rules, ClassFilter())
    if choices.id and ((ids := table.series(choices.id)).has_nulls() or ids.n_unique() < len(ids)):
        table.ids(choices.id)  # refuses. Millions of good ids are never read, since Python's strings would take long
    data = Predictions(Items(len(table)), rules=rules, notes=tuple(reading.notes), **given)
    return table, finished(data.without_truth(rules))


def with_stand_in_labels(sides: Sides) -> tuple[Table, Array]:
    """Repeats the first label in the rows that have none, so that they are read as any others. Says which do."""
    table, name = sides.truths, sides.truth_column()
    has_label = ~is_empty(table, name)
    require_some_label(has_label, table.name)
    rows = np.where(has_label, np.arange(len(table)), has_label.argmax())
    return table.with_column(name, table.series(name).gather(rows)), has_label


def blank_unless(truth: Labels, has_label: Array) -> Labels:
    every = Labels.joined([truth, Labels.of([""])])
    return every[np.where(has_label, np.arange(len(truth)), len(truth))]


def items_of(sides: Sides, ids: Labels | None, shown: Sequence[str]) -> Items:
    choices, weights, groups, strata = sides.choices, None, None, None
    if choices.weight:
        table = sides.truth_holder(choices.weight)
        weights = columns.weights(table.floats(choices.weight), table.origin(choices.weight))
    if choices.group:
        table = sides.truth_holder(choices.group)
        groups = columns.groups(table.texts(choices.group), table.origin(choices.group))
    if choices.strata:
        table = sides.truth_holder(choices.strata)
        strata = columns.strata(table.texts(choices.strata), table.origin(choices.strata))
    hidden = [name for name in sides.used if header_key(name) not in keys(*shown)]
    others = Attributes([sides.truths, sides.results], hidden)
    return Items(len(sides.truths), ids=ids, weights=weights, groups=groups, strata=strata, columns=others)


def with_rows(table: Table) -> Table:
    if not len(table):
        raise InputError(f"{table.name} has a header ({some(table.header, 6)}) but no rows.")
    if ends_in_totals(table):
        raise InputError(f"{table.locate(len(table) - 1)} holds totals, which would pass for an item. Remove that row.")
    return table


def ends_in_totals(table: Table) -> bool:
    """A class or a token may be called "total", so a column must add up as well."""
    if str(table.frame[-1, 0]).strip(" :").lower() not in TOTALS:
        return False
    plain = (series for series in table.frame if not series.dtype.is_nested())
    numbers = (np.array([columns.number_or_nan(str(cell).replace(",", ".")) for cell in series]) for series in plain)
    return any(
        np.count_nonzero(x[:-1]) > 1 and np.isfinite(x).all() and np.isclose(x[-1], x[:-1].sum()) for x in numbers
    )
