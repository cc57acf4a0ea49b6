"""Which test items belong together: those from one source, and those that are near copies of each other."""

from collections.abc import Sequence

import numpy as np

from hitmiss._core.arrays import Array
from hitmiss._core.items import Column, Items, as_labels
from hitmiss._core.labels import Labels
from hitmiss._similarity import image_copies, text_copies
from hitmiss._similarity.item_names import Name
from hitmiss._similarity.neighbours import merged_groups
from hitmiss._stats.binning import OTHER, Bins
from hitmiss._stats.slice_tests import Slicing

SOURCE = "source"
FEWEST_IN_A_SOURCE = 5


def names_of(items: Items, file_names: Sequence[str] | None) -> list[str]:
    """File names, or else ids. A place in a list is no name, so an item that has neither gets ""."""
    ids = [""] * items.count if items.ids is None else items.names(np.arange(items.count))
    return ids if file_names is None else [name or key for name, key in zip(file_names, ids, strict=True)]


def texts_of(column: Column) -> list[str]:
    return as_labels(column).texts().tolist()


def sources_of(names: Sequence[str]) -> Labels:
    """Images in one folder, whose names differ only in a counter, come from one video, camera or collection."""

    def source(name: str) -> str:
        folder = name.replace("\\", "/").split("/")[-2:-1]
        return "/".join([*folder, Name.of(name).series])

    return Labels.of(map(source, names))


def source_slicing(names: Sequence[str]) -> Slicing | None:
    """None where the names show only one source. Sources too small to compare within are pooled."""
    sources = sources_of(names)
    sizes = np.bincount(sources.codes).tolist()
    large = sorted(name for name, size in zip(sources.names, sizes, strict=True) if name and size >= FEWEST_IN_A_SOURCE)
    bins = Bins((*large, OTHER))
    places = bins.place(sources)
    if len(np.unique(places)) < 2:
        return None
    subjects = (*(f"images named like '{name}'" for name in large), "images from the small sources")
    return Slicing(SOURCE, bins, places, subjects=subjects)


def independent_units(
    items: Items, thumbnails: Array | None, wording: Sequence[str] | None, wrong: Array
) -> Array | None:
    """The unit of each item, with near copies as one: a model that fails on one of them fails on the others.

    None where there are no near copies. `wrong` marks the items that have an error.
    """
    groupings = [] if thumbnails is None else [image_copies.copy_groups(thumbnails)]
    # The model may see more than the text. Items that merely share a stock phrase then fail independently.
    if wording and fail_together(groups := text_copies.copy_groups(wording), wrong):
        groupings.append(groups)
    if all(groups.max() + 1 == items.count for groups in groupings):
        return None
    return merged_groups([items.units(), *groupings])


def fail_together(groups: Array, wrong: Array) -> bool:
    """Whether two members of a group differ in outcome far less often than any two items do."""
    sizes, errors = np.bincount(groups), np.bincount(groups, wrong)
    split_pairs, pairs = (errors * (sizes - errors)).sum(), (sizes * (sizes - 1) / 2).sum()
    by_chance = 2 * wrong.mean() * (1 - wrong.mean())
    return bool(split_pairs < pairs * by_chance / 2)
