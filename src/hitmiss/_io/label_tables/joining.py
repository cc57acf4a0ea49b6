"""Pairs the rows of two tables, by id or by their order."""

import numpy as np
import polars as pl
from msgspec.structs import replace

from hitmiss._core.arrays import Array
from hitmiss._core.labels import DECIMAL, Labels, class_name
from hitmiss._core.messages import InputError, counted, quoted, some
from hitmiss._io.files import Reading
from hitmiss._io.label_tables.choices import Choices
from hitmiss._io.tables import Table
from hitmiss._options import Options

USUAL_IDS = ("id", "image", "file", "filename")


def with_headings(truths: Table, results: Table, choices: Choices, reading: Reading) -> tuple[Table, Table]:
    """Two files of one value a line, as np.savetxt writes them, have no header to lose an item to."""
    if choices.taken or len(truths.header) > 1 or len(results.header) > 1:
        return truths, results
    if any(table.frame.dtypes[0].is_nested() for table in (truths, results)):
        return truths, results
    headings = truths.header[0], results.header[0]
    labels = truths.texts(headings[0]).renamed(class_name).names
    if headings == ("0", "0") and "0" in labels:
        raise InputError(
            f"{truths.name} and {results.name} both start with 0, which may be a label, or pandas' heading of a column "
            "with no name. If it is a label, add the headings truth and pred. "
            f"If not, add {Options.truth_column(0)} and {Options.pred_column(0)}."
        )
    if headings == ("0", "0"):
        return truths, results
    if not all(DECIMAL.fullmatch(heading) or class_name(heading) in labels for heading in headings):
        return truths, results
    fractions = any(DECIMAL.fullmatch(x) and float(x) % 1 for x in results.texts(headings[1]).names[:1000])
    reading.note("first_line", "The files have no header, so their first lines were read as items.")
    return headed(truths, "truth"), headed(results, "score" if fractions else "pred")


def headed(table: Table, heading: str) -> Table:
    cells = pl.concat([pl.Series(table.header), table.frame.to_series().cast(pl.String).alias("")])
    return Table.whole(table.name, [heading], cells.to_frame(), table.first_line - 1)


def bare_truths(table: Table, choices: Choices) -> Table:
    return as_one_column(table, "truth") if is_bare(table, choices) else table


def bare_results(table: Table, choices: Choices) -> Table:
    """Labels are text or whole numbers. Fractions are scores."""
    if not is_bare(table, choices):
        return table
    numbers = [table.series(name).cast(pl.Float64, strict=False) for name in table.names]
    has_fractions = any((series % 1 != 0).any() for series in numbers)
    return as_one_column(table, "score" if has_fractions else "pred")


def is_bare(table: Table, choices: Choices) -> bool:
    """Whether it is an array without a header, none of whose columns the user has named by its number."""
    return not table.has_header and not any(name in table.names for name in choices.taken)


def as_one_column(table: Table, heading: str) -> Table:
    """Several columns become a list for each item: its scores, or its flags. A row index stays."""
    places = list(map(str, range(len(table.names))))
    values = pl.concat_list(places) if len(places) > 1 else pl.col("0")
    frame = table.frame.select(values, *table.frame.columns[len(places) :])
    frame.columns = list(map(str, range(frame.width)))
    return replace(table, header=[heading, *table.header[len(places) :]], frame=frame, has_header=True)


def require_same_order(truths: Table, results: Table, choices: Choices) -> None:
    if len(truths) != len(results):
        raise InputError(
            f"{truths.name} has {counted(len(truths), 'row')}, but {results.name} has {len(results):,}. "
            f"Give both the same items, and join them with {Options.ids}."
        )
    expected = choices.expected()
    for name in truths.header:
        if name not in results or expected.is_label(name) or expected.is_number(name) or len(truths.matches(name)) > 1:
            continue
        first, second = truths.series(name), results.series(name)
        if first.dtype.is_nested() or second.dtype.is_nested():
            continue
        first, second = (series.cast(pl.String).str.strip_chars() for series in (first, second))
        if not first.equals(second) and are_ids(name, first, second):
            name = name or "index"
            remedy = f"Join them with {Options.ids(quoted(name))}."
            raise InputError(f"The {quoted(name)} columns of the two files differ, row by row. {remedy}")


def are_ids(name: str, first: pl.Series, second: pl.Series) -> bool:
    """Whether a column that both files have holds ids. A row index of numbers may only count each file's own rows."""
    is_index_of_names = not name and first.cast(pl.Float64, strict=False).has_nulls()
    if is_index_of_names and first.is_in(second.implode()).any():
        return True
    return name.casefold() in USUAL_IDS or is_shuffled(first, second)


def is_shuffled(first: pl.Series, second: pl.Series) -> bool:
    """Whether both hold the same ids. Two flags in the other order are not that."""
    return first.n_unique() == len(first) > 2 and first.sort().equals(second.sort())


def joined(truths: Table, true_ids: Labels, results: Table, answer_ids: Labels, may_lack: bool = False) -> Table:
    """The second table, in the order of the first. With `may_lack`, its other rows are left out."""
    require_partners(truths, true_ids, results, answer_ids)
    if not may_lack:
        remedy = f" If only some items have a label, use {Options.partial_labels}."
        require_partners(results, answer_ids, truths, true_ids, remedy)
    return results[rows_of(true_ids, answer_ids)]


def rows_of(ids: Labels, others: Labels) -> Array:
    """The row of each id among the others, which do not repeat."""
    return np.argsort(others.codes)[ids.among(others.names)]


def spread_over(truths: Table, true_ids: Labels, results: Table, answer_ids: Labels, truth: str) -> Table:
    """The first table in the order of the second, with an empty row for each item that it lacks.

    Of the columns that both have, it keeps only the truth, since the second table's are complete.
    """
    require_partners(truths, true_ids, results, answer_ids)
    rows = np.full(len(results), len(truths))
    rows[rows_of(true_ids, answer_ids)] = np.arange(len(truths))
    own = [place for place, name in enumerate(truths.header) if name not in results or place in truths.matches(truth)]
    frame = pl.concat([truths.frame, truths.frame.clear(1)])[rows].select(pl.nth(own))
    places = np.arange(len(truths)) if truths.kept is None else truths.kept
    spread = Table.whole(truths.name, [truths.header[place] for place in own], frame, truths.first_line)
    return replace(spread, kept=np.r_[places, places[-1] + 1][rows])


def require_partners(table: Table, ids: Labels, other: Table, other_ids: Labels, remedy: str = "") -> None:
    if unmatched := sorted(set(ids.names).difference(other_ids.names)):
        raise InputError(
            f"{table.locate(ids.first_row(unmatched[0]))}: {counted(len(unmatched), 'id')} missing from "
            f"{other.name}: {some(unmatched)}. Both files must list the same ids, spelled alike.{remedy}"
        )
