"""What the data has to do with the errors: leakage from training, weak slices and classes, and their coverage."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import field
from typing import Any

import numpy as np

from hitmiss._core.abilities import ItemTask
from hitmiss._core.arrays import Array
from hitmiss._core.immutable import immutable
from hitmiss._core.messages import Note, some
from hitmiss._explain import data_collection
from hitmiss._explain.coverage import Coverage
from hitmiss._explain.features import features_of
from hitmiss._explain.image_store import ImageStore
from hitmiss._explain.leakage import Leakage, find_leakage
from hitmiss._explain.near_copies.thumbnails import read_thumbnails
from hitmiss._explain.provenance import independent_units, paths_in, texts_of
from hitmiss._explain.records import Advice
from hitmiss._explain.slice_finding import Known, find_slices
from hitmiss._explain.training import TrainingSet
from hitmiss._explain.weak_spots import WeakSpot, has_its_share, weak_classes, weak_slice
from hitmiss._explain.weighted_errors import WeightedErrors
from hitmiss._explain.wording import Wording, WordingGroup, group_of
from hitmiss._options import Options
from hitmiss._stats.slices import Slices, Slicing

COVERAGE = ("column", "value", "kind", "errors", "error_share", "test_share", "train_share")
MOST_PICTURES = 20_000  # with more, and no training pictures to compare them with, near copies are not sought


@immutable
class DataAnalysis:
    slices: Slices = field(default_factory=Slices)
    weak_spots: list[WeakSpot] = field(default_factory=list)  # the most excess errors first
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

    def advice(self, mistakes: WeightedErrors, accounted_for: Array) -> Iterator[Advice]:
        """`accounted_for` marks the errors that have another explanation, such as a missing label."""
        if self.leakage:
            yield from self.leakage.advice(mistakes)
        yield from data_collection.on_weak_spots(mistakes, self.weak_spots, accounted_for)


def analyse_data(
    mistakes: WeightedErrors,
    asked: Sequence[Slicing],
    store: ImageStore | None,
    lighting: Mapping[str, Array],
    training: TrainingSet | None,
    level: float,
) -> DataAnalysis:
    """`store` holds the test pictures, and `lighting` their measures by item."""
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

    coverage = Coverage.of(run, training, [x.slicing for x in slices.findings], wordings) if training else None
    spots = [weak_slice(finding, slices, mistakes, coverage) for finding in slices.findings]
    spots = sorted([*spots, *weak_classes(mistakes, coverage, level)], key=lambda spot: -spot.excess)
    if coverage:
        notes += [*coverage.notes, *coverage_notes(spots)]
    groups = [group for wording in wordings if (group := group_of(wording, slices, mistakes))]
    groups.sort(key=lambda group: (not group.flagged, group.p, -group.errors))
    return DataAnalysis(slices, spots, groups, leakage, units, notes)


def thumbnails_of(store: ImageStore | None, training: TrainingSet | None) -> Array | None:
    if store is None or (len(store.places) > MOST_PICTURES and not (training and training.pictures)):
        return None
    return read_thumbnails(paths_in(store), "Looking for near copies")


def unchecked(training: TrainingSet | None, leakage: Leakage | None, store: ImageStore | None) -> Iterator[Note]:
    """No leakage found must not pass for none there, when the pictures were not compared."""
    if training is None or (leakage and "picture" in leakage.originals):
        return
    if training.pictures is not None and store is not None:
        message = f"{training.pictures.folder} has no picture that {Options.train} names, so no pictures were compared."
        yield Note("leakage_unchecked", message + f" A classifier's training table needs the column of {Options.ids}.")
    elif leakage and (store is not None or training.dataset is not None):
        message = (
            "Leakage was sought by name only. "
            f"To compare the pictures too, give {Options.images} and {Options.train_images}."
        )
        yield Note("leakage_unchecked", message)


def coverage_notes(spots: Sequence[WeakSpot]) -> Iterator[Note]:
    if unknown := [spot.subject for spot in spots if np.isnan(spot.train_share)]:
        yield Note(
            "coverage_unknown",
            f"The training data does not show its share of {some(unknown)}. Give {Options.train_images} for lighting "
            f"and sizes; a column must be in {Options.train} or {Options.meta}, with the same values.",
        )
    if plenty := [spot.subject for spot in spots if has_its_share(spot) and spot.mended_at is None]:
        yield Note(
            "not_scarce",
            f"Perhaps hard rather than scarce: {'; '.join(plenty)}. They are weak though training has its share of "
            "them, so check their labels before you collect more.",
        )
