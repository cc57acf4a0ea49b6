"""Chooses the slices to test, and what to hold them against: sources, leakage and near copies."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from hitmiss._core.abilities import ItemTask
from hitmiss._core.arrays import Array
from hitmiss._core.labels import Labels
from hitmiss._core.messages import plural
from hitmiss._explain.conditions import divides, geometric_slicings, lighting_slicings
from hitmiss._explain.features import Features
from hitmiss._explain.provenance import names_of, source_slicing
from hitmiss._explain.weighted_errors import WeightedErrors
from hitmiss._explain.wording import Wording, wordings_of
from hitmiss._stats.confounding import Confounder
from hitmiss._stats.slice_search import searched_in_pairs, searched_singly
from hitmiss._stats.slice_tests import Slicing, trials_of
from hitmiss._stats.slices import Slices, slice_up

# Of the significance level. The listed slices spend all of it once, and the weak classes half: twice in all.
COLUMNS_SHARE, PAIRS_SHARE, WORDING_SHARE = 1 / 4, 1 / 8, 1 / 8


class Known(NamedTuple):
    """What has been worked out about the test items."""

    features: Features
    lighting: Mapping[str, Array]
    texts: Sequence[str] | None
    units: Array | None  # where near copies make them fewer than the items' own
    leaked: Array | None


def find_slices(
    mistakes: WeightedErrors, task: ItemTask, asked: Sequence[Slicing], known: Known, level: float
) -> tuple[Slices, list[Wording]]:
    run, taken = mistakes.run, {slicing.name for slicing in asked}
    automatic = list(lighting_slicings(known.lighting))
    if box_task := mistakes.box_task:
        automatic = [*geometric_slicings(box_task, box_task.counted(run.threshold)), *automatic]
    automatic = [slicing for slicing in automatic if divides(slicing) and slicing.name not in taken]
    taken.update(slicing.name for slicing in automatic)

    columns = [Slicing.of(name, column) for name, column in known.features.sliceable.items() if name not in taken]
    taken.update(column.name for column in columns)
    source = source_slicing(names_of(task.items, task.file_names)) if box_task or known.lighting else None
    are_files = bool(known.lighting) or any(task.file_names or ())  # bare ids name nothing to collect more of
    sources = [source] if source and are_files and source.name not in taken else []
    if not (asked or automatic or columns or sources or known.texts):
        return Slices(), []

    outcomes = task.outcomes(run.threshold)
    if known.units is not None:
        outcomes = replace(outcomes, items=replace(task.items, groups=Labels.of_integers(known.units)))
    kinds = trials_of(task, outcomes)
    singles = searched_singly([*columns, *sources], kinds, COLUMNS_SHARE)
    pairs = searched_in_pairs([*asked, *columns], kinds, PAIRS_SHARE, plural(task.words.item))
    wordings = wordings_of(known.texts, kinds, WORDING_SHARE) if known.texts else []
    slicings = [*asked, *automatic, *singles, *pairs, *(wording.slicing for wording in wordings)]
    confounders = confounders_of(slicings, automatic, source, known.leaked)
    return slice_up(task, run.threshold, slicings, level, run.zero_division, kinds, confounders), wordings


def confounders_of(
    slicings: Sequence[Slicing], automatic: Sequence[Slicing], source: Slicing | None, leaked: Array | None
) -> list[Confounder]:
    found = []
    if leaked is not None and leaked.any():
        found.append(Confounder("the copies in training", leaked.astype(int), leaked.astype(int), slicings))
    if source is not None:
        strata = source.places if leaked is None else 2 * source.places + leaked
        # A user's column that never varies within a source, such as the camera, is a better name for the source.
        suspects = [x for x in slicings if x in automatic or varies_within(x.places, source.places)]
        found.append(Confounder("the source of the pictures", source.places, strata, suspects))
    return found


def varies_within(places: Array, strata: Array) -> bool:
    pairs = strata.astype(np.int64) * (places.max() + 2) + places + 1
    return len(np.unique(pairs)) > len(np.unique(strata))
