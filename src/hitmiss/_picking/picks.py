"""From an evaluation and a pool to the items to label next."""

import math
from collections.abc import Callable
from functools import cached_property
from itertools import cycle
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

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
from hitmiss._picking.error_chance import chance_from_scores
from hitmiss._picking.known_errors import prices_of, targets_of
from hitmiss._picking.pool import Pool, Targets
from hitmiss._picking.pool_appearance import NARROWED
from hitmiss._picking.selection import Search, Shortlist, select
from hitmiss._tasks.classification.predictions import Predictions

LEAST_SHORTLIST, SHORTLIST_PER_PICK = 10_000, 8
FAVOUR, MOST_SHARE = 1.5, 0.75  # a weakness's share of the picks against that of the errors; and the most for all
FEW_RIGHT = 40  # examples without an error, that a slow model looks at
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
    weakness: Array  # in words, where it was picked for showing one; else ""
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
    shown = weak_spot_picks(pool, targets, count)
    rest, demand = count - len(shown.item), targets.costs / targets.costs.sum()
    if pool.compare_closely and rest:
        pool, demand = narrowed(pool, demand, prices_of(options), NARROWED * rest, shown.item, notes)
    candidates, groups = shortlist(pool, max(rest, 1) * demand, prices_of(options), max(rest, 1), shown.item, notes)
    rows, near = select(candidates, groups, max(rest, 1) * demand, rest)
    if (found := len(shown.item) + len(rows)) < options.n:
        notes.append(too_few(found, options.n, pool.items.count))
    chosen = candidates[rows]
    return Picks(
        run=run,
        pool=pool,
        item=np.r_[shown.item, chosen.item],
        noun=np.r_[np.full(len(shown.item), pool.levels[-1].noun, object), chosen.noun],
        corners=np.r_[np.full((len(shown.item), 4), np.nan), chosen.corners],
        chance=np.r_[shown.chance, chosen.chance],
        weakness=np.r_[shown.weakness, np.full(len(rows), "", object)],
        near=np.r_[shown.near, pick(targets.rows, near, -1)],
        notes=notes,
    )


class WeakSpotPicks(NamedTuple):
    item: Array
    chance: Array
    weakness: Array
    near: Array


def weak_spot_picks(pool: Pool, targets: Targets, count: int) -> WeakSpotPicks:
    """Errors with a known cause are the likeliest to be cured, so each weakness gets more than its share of picks."""
    chosen: list[tuple[float, int, str, int]] = []
    for subject, errors, items in pool.weaknesses:
        is_target = np.isin(targets.rows, errors)
        share = min(FAVOUR * targets.costs[is_target].sum() / targets.costs.sum(), MOST_SHARE / len(pool.weaknesses))
        quota, taken = round(share * count), np.array([each[1] for each in chosen], np.intp)
        items = items[: SHORTLIST_PER_PICK * quota]
        groups = groups_beside(taken, items, pool)
        firsts = np.sort(np.unique(groups, return_index=True)[1])
        usable, near = items[firsts[groups[firsts] != LEAKS]][:quota], cycle(errors[np.isin(errors, targets.rows)])
        chosen += [(place / quota, item, subject, next(near)) for place, item in enumerate(usable.tolist())]
    _, picked, subjects, rows = zip(*sorted(chosen), strict=True) if chosen else [()] * 4  # the weaknesses take turns
    whole, item = pool.levels[-1], np.array(picked, np.intp)
    chance = chance_from_scores(replace(whole, pool=whole.pool[np.searchsorted(whole.pool.item, item)]))
    return WeakSpotPicks(item, chance, np.array(subjects, object), np.array(rows, np.intp))


def groups_beside(taken: Array, items: Array, pool: Pool) -> Array:
    """The items' groups of near copies, in which a copy of one that is taken already counts as `LEAKS` too."""
    if not len(items):
        return items
    before, groups = np.split(copy_groups(np.r_[taken, items], pool.copy_finders), [len(taken)])
    return np.where(np.isin(groups, before), LEAKS, groups)


def narrowed(
    pool: Pool, demand: Array, prices: tuple[float, float], count: int, taken: Array, notes: list[Note]
) -> tuple[Pool, Array]:
    """Picks so many by the quick comparison, and has the slow model compare those with the errors that drew them."""
    assert pool.compare_closely
    candidates, groups = shortlist(pool, count * demand, prices, count, taken, notes)
    rows, near = select(candidates, groups, count * demand, count)
    kept, served = candidates[rows], np.unique(near[near >= 0])
    levels = [
        replace(level, pool=level.pool[np.sort(kept.row[kept.noun == level.noun])], space=None) for level in pool.levels
    ]
    if not len(served):
        return replace(pool, levels=levels), demand
    levels = [replace(level, examples=level.examples.thinned(served, FEW_RIGHT)) for level in levels]
    return replace(pool, levels=pool.compare_closely(levels)), demand / demand[served].sum()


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
    pool: Pool, demand: Array, prices: tuple[float, float], count: int, taken: Array, notes: list[Note]
) -> tuple[Shortlist, Array]:
    """The candidates that copy no test item, and each one's group of near copies. It grows until it suffices."""
    searches = [Search(level, demand, prices) for level in pool.levels]
    width = max(LEAST_WIDTH, math.ceil(2 * len(demand) / count))
    size = max(LEAST_SHORTLIST, SHORTLIST_PER_PICK * count)
    while True:
        candidates = Shortlist.joined([search.shortlist(size, min(width, len(demand))) for search in searches])
        before, groups = np.split(copy_groups(np.r_[taken, candidates.item], pool.copy_finders), [len(taken)])
        usable = np.flatnonzero((groups != LEAKS) & ~np.isin(groups, before))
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
