"""Reads a table of verdicts, and joins it to the errors at one threshold."""

import re
import sys
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from hitmiss._core.abilities import ItemTask
from hitmiss._core.arrays import Array
from hitmiss._core.error_table import ErrorTable
from hitmiss._core.frozen import Frozen
from hitmiss._core.labels import class_name, natural_order
from hitmiss._core.messages import InputError, counted, quoted, some, suggest
from hitmiss._core.run import Run
from hitmiss._core.task import Threshold
from hitmiss._io import columns
from hitmiss._io.files import Reading
from hitmiss._io.tables import Expected, Table, header_key, read_table
from hitmiss._options import Options

MODEL_WRONG, LABEL_WRONG, UNSURE = VERDICTS = ("model_wrong", "label_wrong", "unsure")
EXPECTED = Expected(frozenset(("error_id", "verdict", "label", "what", "sampled")))


class Verdicts(Frozen):
    """Columns with a row for each of the errors at one threshold."""

    errors: ErrorTable
    verdict: Array  # "" where there is none
    label: Array  # the right class, where the verdict names one; else ""
    what: Array  # what the thing is, where a verdict that the model is wrong says so; else ""
    sampled: Array

    @property
    def label_wrong(self) -> Array:
        return self.verdict == LABEL_WRONG

    @property
    def model_wrong(self) -> Array:
        return self.verdict == MODEL_WRONG


class Entry(NamedTuple):
    """What the table says of one error."""

    verdict: str
    label: str
    what: str
    sampled: bool
    row: int


def read_verdicts(source: object, run: Run, classes: Collection[str], reading: Reading) -> list[Verdicts]:
    """The verdicts on the run's errors; then any on the errors of other thresholds, which fix labels just the same.

    `source` is a file or a frame, and `classes` are those that its column `label` may name.
    """
    task = ItemTask.require(run.task, Options.verdicts)
    table = read_table(source, reading, EXPECTED)
    entries = entries_of(table, classes)
    if not any(entry.verdict for entry in entries.values()):
        reading.note("no_verdicts", f"{table.name} holds no verdict yet. Write {some(VERDICTS)} in that column.")

    pending = dict(entries)
    here = claim(pending, task.errors(run.threshold), task, table)
    if pending:
        rows = f"{counted(len(pending), 'row')} of {table.name} ({some(pending)})"
        message = f"These are errors only at other thresholds: {rows}. A wrong label among them is fixed all the same."
        reading.note("verdicts_at_other_thresholds", message)
    if any(entry.sampled for entry in pending.values()) or is_drawn_elsewhere(table, entries, task, here.errors):
        here = replace(here, sampled=np.zeros_like(here.sampled))
        message = "The sample was drawn at another threshold, so it does not stand for the errors at this one."
        reading.note("sample_unused", f"{message} Give that {Options.threshold} for the estimates.")

    found = [here]
    for threshold in other_thresholds(task, pending):
        if pending:
            found.append(claim(pending, task.errors(threshold), task, table))
    if pending:
        error_id, entry = next(iter(pending.items()))
        raise InputError(
            f"{table.locate(entry.row)}: this evaluation has no error {quoted(error_id)} at any threshold "
            f"({counted(len(pending), 'unknown id')} in all). Verdicts belong to the labels, predictions and options "
            "that gave the errors. Evaluate those again, not the fixed labels, or remove these rows."
        )
    return found


def claim(pending: dict[str, Entry], errors: ErrorTable, task: ItemTask, table: Table) -> Verdicts:
    """Takes the entries that are about these errors out of `pending`."""
    verdict, label, what = np.full((3, len(errors)), "", object)
    sampled = np.zeros(len(errors), bool)
    for place, error_id in enumerate(errors.ids.tolist()):
        if entry := pending.pop(error_id, None):
            require_a_change(entry, table, task, errors, place)
            verdict[place], label[place], what[place], sampled[place], _ = entry
    return Verdicts(errors, verdict, label, what, sampled)


def other_thresholds(task: ItemTask, ids: Collection[str]) -> list[Threshold]:
    """Thresholds at which these errors show, if they ever do.

    False positives are taken at the highest that shows them all, where their causes are most like those judged.
    """
    if not (ids and task.scored):
        return []
    widest = task.errors(-sys.float_info.max)
    lowest = widest.up_to[widest.is_fp & np.isin(widest.ids, list(ids))].min(initial=sys.float_info.max)
    own_predictions = [None] if task.default_threshold is None else []
    return [*own_predictions, float(lowest), sys.float_info.max]


def entries_of(table: Table, classes: Collection[str]) -> dict[str, Entry]:
    """The entries, by error id. A row with no verdict counts only if it was sampled."""
    for name in ("error_id", "verdict"):
        if name not in table:
            raise InputError(
                f"{table.name} has no column {quoted(name)}. Write the errors with {Options.errors}, and add a column "
                f"'verdict' that holds {some(VERDICTS)}."
            )
    ids = table.texts("error_id").renamed(str.lower).texts()
    verdicts = table.texts("verdict").renamed(header_key).texts()
    blank = np.full(len(table), "", object)
    labels, whats = (table.texts(name).texts() if name in table else blank for name in ("label", "what"))
    sampled = np.zeros(len(table), bool)
    if "sampled" in table:
        filled = table.texts("sampled").renamed(lambda text: text or "0")
        sampled = columns.flags(filled, table.origin("sampled"), "Write true or false.")

    entries: dict[str, Entry] = {}
    spellings = {name.casefold(): name for name in natural_order(classes)}
    for row in np.flatnonzero((verdicts != "") | (labels != "") | (whats != "") | sampled).tolist():
        what = named_thing(whats[row])
        if what not in classes:  # "Steward" and "steward" are one thing
            what = spellings.setdefault(what.casefold(), what)
        entry = Entry(verdicts[row], named_class(labels[row], classes), what, bool(sampled[row]), row)
        if fault := fault_of(entry, ids[row], classes):
            raise InputError(f"{table.locate(row)}: {fault}")
        earlier = entries.get(ids[row])
        entries[ids[row]] = entry if earlier is None else agreed(earlier, entry, ids[row], table)
    return entries


def named_class(text: str, classes: Collection[str]) -> str:
    """A class such as `-a` may have been copied with the apostrophe that keeps it from running as a formula."""
    name = class_name(text)
    return name[1:] if name not in classes and name.startswith("'") and name[1:] in classes else name


def named_thing(text: str) -> str:
    """On one line, and without the apostrophe that keeps a name from running as a formula."""
    return class_name(re.sub(r"^'(?=[=+@-])", "", " ".join(text.split())))


def fault_of(entry: Entry, error_id: str, classes: Collection[str]) -> str | None:
    if not error_id:
        return f"there is no error_id. Copy the whole row from the table that {Options.errors} wrote."
    if entry.verdict and entry.verdict not in VERDICTS:
        return f"{quoted(entry.verdict)} is not a verdict. Write one of {some(VERDICTS)}."
    if entry.label and entry.verdict != LABEL_WRONG:
        return f"the label {quoted(entry.label)} needs the verdict {LABEL_WRONG}. Write that, or clear the label."
    if entry.what and entry.verdict != MODEL_WRONG:
        return f"{quoted(entry.what)} in the column 'what' needs the verdict {MODEL_WRONG}. Write that, or clear it."
    if entry.label and entry.label not in classes:
        return f"the label {quoted(entry.label)} is not a class. {suggest(entry.label, natural_order(classes))}"
    return None


def agreed(first: Entry, second: Entry, error_id: str, table: Table) -> Entry:
    """Two rows for one error, as when two people's tables are joined."""
    differ = first.verdict and second.verdict and (first.verdict, first.label) != (second.verdict, second.label)
    if differ or (first.what and second.what and first.what != second.what):
        one, other = (f"{entry.verdict} {entry.label or entry.what}".strip() for entry in (first, second))
        raise InputError(
            f"{table.locate(second.row)}: the error {error_id} is {quoted(other)} here, but {quoted(one)} in "
            f"{table.locate(first.row)}. Keep one of the two rows."
        )
    judged = first if first.verdict else second
    return judged._replace(what=first.what or second.what, sampled=first.sampled or second.sampled)


def require_a_change(entry: Entry, table: Table, task: ItemTask, errors: ErrorTable, place: int) -> None:
    """A wrong label must get another class than it has."""
    if entry.verdict != LABEL_WRONG:
        return
    names = (*task.classes, None)
    if task.picks_a_class and names[errors.pred[place]] is None and not entry.label:
        raise InputError(
            f"{table.locate(entry.row)}: the model gave no answer here, so there is no predicted class for the item "
            "to take. Name the right one in a column 'label'."
        )
    is_the_truth = errors.is_fn[place] or task.profile.one_class_per_item
    if is_the_truth and entry.label == names[errors.truth[place]]:
        raise InputError(
            f"{table.locate(entry.row)}: the label is called wrong, but {quoted(entry.label)} is what it already "
            f"says. Name another class, clear the cell, or write {MODEL_WRONG}."
        )


def is_drawn_elsewhere(table: Table, entries: dict[str, Entry], task: ItemTask, errors: ErrorTable) -> bool:
    """Whether the optional column `threshold` says that a sampled row was drawn from other errors than these."""
    if "threshold" not in table or not task.scored:
        return False
    given = table.floats("threshold")[[entry.row for entry in entries.values() if entry.sampled]]
    thresholds = task.stated(np.unique(given[np.isfinite(given)])).tolist()
    return any(not np.array_equal(task.errors(threshold).ids, errors.ids) for threshold in thresholds)
