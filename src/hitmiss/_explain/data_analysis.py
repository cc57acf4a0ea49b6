"""What the data has to do with the errors: leakage from training, weak slices and classes, and their coverage."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from msgspec import field
from msgspec.structs import replace

from hitmiss._core.abilities import ItemTask
from hitmiss._core.arrays import Array
from hitmiss._core.frozen import Frozen
from hitmiss._core.labels import Labels
from hitmiss._core.messages import BY_IMAGE, FALSE_POSITIVES, Note, plural, some
from hitmiss._explain import weak_spots
from hitmiss._explain.conditions import divides, geometric_slicings, lighting_slicings
from hitmiss._explain.coverage import Coverage
from hitmiss._explain.features import Features, features_of
from hitmiss._explain.findings import Advice
from hitmiss._explain.leakage import Leakage, find_leakage
from hitmiss._explain.sources import described, independent_units, names_of, source_slicing, texts_of
from hitmiss._explain.training import TrainingSet
from hitmiss._explain.weak_spots import WeakSpot, has_its_share, weak_classes, weak_slice
from hitmiss._explain.weighted_errors import WeightedErrors
from hitmiss._explain.wording import Wording, WordingGroup, group_of, wordings_of
from hitmiss._options import Options
from hitmiss._similarity.image_store import ImageStore
from hitmiss._similarity.thumbnails import read_thumbnails
from hitmiss._stats.confounding import Confounder
from hitmiss._stats.slice_search import searched_in_pairs, searched_singly
from hitmiss._stats.slice_tests import Slicing, trials_of
from hitmiss._stats.slices import Slices, slice_up

# Of the significance level. The listed slices spend all of it once, and the weak classes half: twice in all.
COLUMNS_SHARE, PAIRS_SHARE, WORDING_SHARE = 1 / 4, 1 / 8, 1 / 8
NEARLY = 4  # times the significance level: the p-value up to which a large effect gets advice as unproven
COVERAGE = ("column", "value", "kind", "errors", "error_share", "test_share", "train_share")
MOST_IMAGES = 20_000  # with more, and no training images to compare them with, near copies are not sought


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
        automatic = [*geometric_slicings(box_task, run.threshold), *automatic]
    automatic = [slicing for slicing in automatic if divides(slicing) and slicing.name not in taken]
    taken.update(slicing.name for slicing in automatic)

    columns = [Slicing.of(name, column) for name, column in known.features.sliceable.items() if name not in taken]
    taken.update(column.name for column in columns)
    source = source_slicing(names_of(task.items, task.file_names)) if box_task or known.lighting else None
    are_files = bool(known.lighting) or any(task.file_names or ())  # bare ids name nothing to collect more of
    sources = (
        [described(source, automatic, task.outcomes(run.threshold), task.classes)]
        if source and are_files and source.name not in taken
        else []
    )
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
        found.append(Confounder("the source of the images", source.places, strata, suspects))
    return found


def varies_within(places: Array, strata: Array) -> bool:
    pairs = strata.astype(np.int64) * (places.max() + 2) + places + 1
    return len(np.unique(pairs)) > len(np.unique(strata))


class DataAnalysis(Frozen):
    slices: Slices = field(default_factory=Slices)
    weak_spots: list[WeakSpot] = field(default_factory=list)  # the most excess errors first
    unproven: list[WeakSpot] = field(default_factory=list)  # the one large excess of misses that is nearest to proof
    wording_groups: list[WordingGroup] = field(default_factory=list)
    leakage: Leakage | None = None
    units: Array | None = None  # by item, with near copies and groups joined; None where there are no near copies
    notes: list[Note] = field(default_factory=list)

    @property
    def coverage(self) -> list[WeakSpot]:
        return [spot for spot in self.weak_spots if not np.isnan(spot.train_share)]

    def sections(self) -> dict[str, Any]:
        found = {
            "leakage": self.leakage.section() if self.leakage else None,
            "coverage": [{name: getattr(spot, name) for name in COVERAGE} for spot in self.coverage],
            "wording_groups": [group._asdict() for group in self.wording_groups],
        }
        return {name: section for name, section in found.items() if section}

    def advice(self, mistakes: WeightedErrors, accounted_for: Array, settled: Collection[str]) -> Iterator[Advice]:
        """`accounted_for` marks the errors that have another explanation, such as a missing label.

        `settled` names the slicings on which a probe has had the last word.
        """
        if self.leakage:
            yield from self.leakage.advice(mistakes)
        yield from weak_spots.on_weak_spots(
            mistakes, [x for x in self.weak_spots if x.column not in settled], accounted_for
        )
        yield from weak_spots.on_unproven(
            mistakes, [x for x in self.unproven if x.column not in settled], accounted_for
        )


def analyse_data(
    mistakes: WeightedErrors,
    asked: Sequence[Slicing],
    store: ImageStore | None,
    lighting: Mapping[str, Array],
    training: TrainingSet | None,
    level: float,
) -> DataAnalysis:
    """`store` holds the test images, and `lighting` their measures by item."""
    run, task = mistakes.run, ItemTask.of(mistakes.task)
    slices, leakage, units = Slices(), None, None
    notes = list(training.notes) if training else []
    wordings: list[Wording] = []
    if task:
        features, thumbnails = features_of(run, task), thumbnails_of(store, training)
        if training:
            leakage = find_leakage(run, training, store, thumbnails, features)
        texts = None if run.text_column is None else texts_of(task.items.columns[run.text_column])
        units = independent_units(task.items, thumbnails, texts, np.bincount(mistakes.item, minlength=task.size) > 0)
        known = Known(features, lighting, texts, units, leakage.leaked if leakage else None)
        slices, wordings = find_slices(mistakes, task, asked, known, level)
        notes += [*features.notes(), *unchecked(training, leakage, store)]

    large = [x for x in slices.tests if x.is_unproven and x.mirrors is None and x.trials.kind != FALSE_POSITIVES]
    large = sorted((x for x in large if x.p <= NEARLY * (1 - level)), key=lambda test: test.p)[:1]
    coverage = (
        Coverage.of(run, training, [x.slicing for x in (*slices.findings, *large)], wordings) if training else None
    )
    spots = [weak_slice(finding, slices, mistakes, coverage) for finding in slices.findings]
    spots = sorted([*spots, *weak_classes(mistakes, coverage, level)], key=lambda spot: -spot.excess)
    if coverage:
        notes += [*coverage.notes, *coverage_notes(spots)]
    groups = [group for wording in wordings if (group := group_of(wording, slices, mistakes))]
    groups.sort(key=lambda group: (not group.flagged, group.p, -group.errors))
    unproven = [weak_slice(test, slices, mistakes, coverage) for test in large if mistakes.box_task]
    return DataAnalysis(slices, spots, unproven, groups, leakage, units, notes)


def thumbnails_of(store: ImageStore | None, training: TrainingSet | None) -> Array | None:
    if store is None or (len(store.places) > MOST_IMAGES and not (training and training.image_files)):
        return None
    return read_thumbnails(store.paths(), "Looking for near copies")


def unchecked(training: TrainingSet | None, leakage: Leakage | None, store: ImageStore | None) -> Iterator[Note]:
    """No leakage found must not pass for none there, when the images were not compared."""
    if training is None or (leakage and BY_IMAGE in leakage.originals):
        return
    if training.image_files is not None and store is not None:
        message = f"{training.image_files.folder} has no image that {Options.train} names, so no images were compared."
        yield Note("leakage_unchecked", message + f" A classifier's training table needs the column of {Options.ids}.")
    elif leakage and (store is not None or training.dataset is not None):
        message = (
            "Leakage was sought by name only. "
            f"To compare the images too, give {Options.images} and {Options.train_images}."
        )
        yield Note("leakage_unchecked", message)


def coverage_notes(spots: Sequence[WeakSpot]) -> Iterator[Note]:
    if unknown := dict.fromkeys(spot.subject for spot in spots if np.isnan(spot.train_share)):
        yield Note(
            "coverage_unknown",
            f"The training data does not show its share of {some(unknown)}. Give {Options.train_images} for lighting "
            f"and sizes; a column must be in {Options.train} or {Options.meta}, with the same values.",
        )
    if plenty := dict.fromkeys(spot.subject for spot in spots if has_its_share(spot) and spot.fixed_at is None):
        yield Note(
            "not_scarce",
            f"Perhaps hard rather than scarce: {'; '.join(plenty)}. They are weak though training has its share of "
            "them, so check their labels before you collect more.",
        )
