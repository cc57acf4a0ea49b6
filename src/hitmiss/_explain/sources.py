"""Which test items belong together: those from one source, and those that are near copies of each other."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from hitmiss._core.arrays import Array
from hitmiss._core.items import Column, Items, as_labels
from hitmiss._core.labels import Labels
from hitmiss._core.messages import quoted
from hitmiss._core.outcomes import Outcomes
from hitmiss._similarity import image_copies, text_copies
from hitmiss._similarity.item_names import Name
from hitmiss._similarity.neighbours import merged_groups
from hitmiss._stats.binning import OTHER, Bins
from hitmiss._stats.slice_tests import Slicing

SOURCE = "source"
FEWEST_IN_A_SOURCE = 5
TELLING = 0.25  # how much more of a source than of the rest has a trait, for that to describe it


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


def described(source: Slicing, measures: Sequence[Slicing], outcomes: Outcomes, classes: Sequence[str]) -> Slicing:
    """Each source's subject gains what most of its examples share and few of the others do."""
    true = np.flatnonzero(outcomes.true)
    sources, traits = source.of_rows(outcomes)[true], dict[str, Array]()
    for slicing in measures:
        traits |= {subject: slicing.of_rows(outcomes)[true] == place for place, subject in enumerate(slicing.subjects)}

    def subject(place: int, name: str) -> str:
        inside = sources == place
        if inside.all() or not inside.any():
            return name
        leads = {
            trait: has[inside].mean() - has[~inside].mean()
            for trait, has in traits.items()
            if has[inside].mean() > 1 / 2
        }
        telling = [trait for trait in sorted(leads, key=leads.__getitem__, reverse=True) if leads[trait] >= TELLING][:2]
        counts = np.bincount(outcomes.label[true[inside]])
        if (
            len(classes) > 2
            and counts[commonest := np.argsort(-counts, kind="stable")[:2]].sum() > 2 / 3 * counts.sum()
        ):
            telling.append(" and ".join(quoted(classes[label]) for label in commonest if counts[label]))
        return f"{name} (mostly {'; '.join(telling)})" if telling else name

    return replace(source, subjects=tuple(subject(*each) for each in enumerate(source.subjects)))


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
