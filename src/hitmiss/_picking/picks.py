"""From an evaluation and a pool to the items to label next."""

import math
from collections.abc import Callable
from functools import cached_property

import numpy as np

from hitmiss._core.abilities import BoxTask, ItemTask
from hitmiss._core.arrays import Array, pick
from hitmiss._core.error_table import ErrorTable
from hitmiss._core.frozen import Frozen
from hitmiss._core.messages import InputError, Note, counted, unworded
from hitmiss._core.run import Run
from hitmiss._io.analysis_options import AnalysisOptions
from hitmiss._io.files import Reading
from hitmiss._options import Options
from hitmiss._options.table import without_foreign_remedies
from hitmiss._picking.classifier_pool import classifier_pool
from hitmiss._picking.copies import LEAKS, copy_groups
from hitmiss._picking.detector_pool import detector_pool
from hitmiss._picking.known_errors import prices_of, targets_of
from hitmiss._picking.pool import Pool, Targets
from hitmiss._picking.selection import Search, Shortlist, select
from hitmiss._tasks.classification.predictions import Predictions

LEAST_SHORTLIST, SHORTLIST_PER_PICK = 10_000, 8
LEAST_WIDTH = 32  # errors that each candidate may serve

SCORES_ALONE = Note(
    "scores_only",
    "With scores alone, the picks are just the items that are likeliest to be errors. They may be alike, or copies of "
    f"test items. To compare them with the known errors, give {Options.text} or {Options.pool_images}, "
    "or in Python embeddings=.",
)


class Picks(Frozen, kw_only=True):
    """A row for each pick, the most useful first."""

    run: Run
    pool: Pool
    item: Array  # among the pool's items
    noun: Array  # what drew attention: the item, a box, or the whole scene
    corners: Array  # of that box; else NaN
    chance: Array  # that the model is wrong about it
    near: Array  # the row of the known error that it resembles, or -1
    notes: list[Note]

    def __len__(self) -> int:
        return len(self.item)

    @cached_property
    def errors(self) -> ErrorTable:
        return ItemTask.require(self.run.task, "Picking").errors(self.run.threshold)


def pick_items(run: Run, options: AnalysisOptions) -> Picks:
    require_usable(options)
    read_pool = pool_reader(ItemTask.require(run.task, "Picking"))
    run.require_counts("Picking")
    reading = Reading(options.encoding)
    notes = reading.notes
    targets = targets_of(run, options, notes)
    try:  # the readers are those of test sets, and may advise options that a pick does not take
        pool = read_pool(run, options, targets, reading)
    except InputError as refusal:
        raise InputError(without_foreign_remedies(unworded(refusal), "pick")) from None
    notes[:] = [Note(note.code, without_foreign_remedies(note.text, "pick")) for note in notes]
    if pool.compared_by is None:
        notes.append(SCORES_ALONE)

    count = min(int(options.n), pool.items.count)
    demand = count * targets.costs / targets.costs.sum()
    candidates, groups = shortlist(pool, demand, prices_of(options), count, notes)
    rows, near = select(candidates, groups, demand, count)
    if len(rows) < options.n:
        notes.append(too_few(len(rows), options.n, pool.items.count))
    chosen = candidates[rows]
    return Picks(
        run=run,
        pool=pool,
        item=chosen.item,
        noun=chosen.noun,
        corners=chosen.corners,
        chance=chosen.chance,
        near=pick(targets.rows, near, -1),
        notes=notes,
    )


def require_usable(options: Options) -> None:
    if not isinstance(options.n, int) or options.n < 1:
        raise InputError(f"The number of items to pick must be a whole number from 1 up, but is {options.n!r}.")
    if (options.embeddings is None) != (options.pool_embeddings is None):
        raise InputError("The pool is compared with the test items: give both embeddings= and pool_embeddings=.")
    if options.embed is not None and options.pool_images is None:
        raise InputError(f"{Options.embed} compares images. Name the folder of the pool's with {Options.pool_images}.")


def pool_reader(task: ItemTask) -> Callable[[Run, AnalysisOptions, Targets, Reading], Pool]:
    if BoxTask.of(task):
        return detector_pool
    if isinstance(task.data, Predictions):
        return classifier_pool
    raise InputError(f"Picking is for classifiers and detectors, and this evaluation is of {task.profile.name}.")


def shortlist(
    pool: Pool, demand: Array, prices: tuple[float, float], count: int, notes: list[Note]
) -> tuple[Shortlist, Array]:
    """The candidates that copy no test item, and each one's group of near copies. It grows until it suffices."""
    searches = [Search(level, demand, prices) for level in pool.levels]
    width = max(LEAST_WIDTH, math.ceil(2 * len(demand) / count))
    size = max(LEAST_SHORTLIST, SHORTLIST_PER_PICK * count)
    while True:
        candidates = Shortlist.joined([search.shortlist(size, min(width, len(demand))) for search in searches])
        groups = copy_groups(candidates.item, pool.copy_finders)
        usable = np.flatnonzero(groups != LEAKS)
        if len(np.unique(groups[usable])) >= 2 * count or all(size >= len(level.pool) for level in pool.levels):
            break
        size *= 4
    if leaking := len(np.unique(candidates.item[groups == LEAKS])):
        message = f"{counted(leaking, 'item')} of the pool would put a near copy of a test item into training"
        notes.append(Note("pool_leakage", f"{message}, and so could not be picked."))
    return candidates[usable], groups[usable]


def too_few(picked: int, wanted: int, pool_size: int) -> Note:
    cause = f"the pool has only {counted(pool_size, 'item')}"
    if picked < pool_size:
        cause = "the pool's other items are near copies, or lack their image"
    return Note("fewer_picks", f"Only {picked:,} of {counted(wanted, 'item')} could be picked: {cause}.")
