"""A classifier whose rows have a label only here and there: the weights of those that do, and what stays unknown."""

from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np
from msgspec.structs import replace

from hitmiss._core.arrays import Array, ratio
from hitmiss._core.counts import Count, Counts
from hitmiss._core.data import Data
from hitmiss._core.items import Items, as_labels
from hitmiss._core.labels import ClassFilter
from hitmiss._core.messages import InputError, Note, counted, some
from hitmiss._core.population import without_unknown
from hitmiss._core.task import MetricValues, Task, Threshold
from hitmiss._options import Subject
from hitmiss._tasks.classification.classifier import Classifier
from hitmiss._tasks.classification.infer_task import classifier
from hitmiss._tasks.classification.predictions import Predictions

ROWS_NAMED = 5
SAMPLE_ITEM = "item"  # the column that names the rows of a drawn sample


def require_some_label(has_label: Array, source: str) -> None:
    if not has_label.any():
        raise InputError(
            f"No row of {source} has a true label, and scores alone cannot tell how good a model is. "
            "Label some rows: hitmiss sample chooses which."
        )


def labelled_part(population: Predictions) -> Predictions:
    """The rows that have a label. Once there are strata, each weighs as much as the rows that it stands for."""
    items, has_label = population.items, population.has_label
    require_some_label(has_label, "the input")
    rows = np.flatnonzero(has_label)
    part = population[rows]
    own = replace(part.items, dropped=items.dropping(np.flatnonzero(~has_label)), index=items.index)
    if items.strata:
        strata, weights = items.strata.codes, np.ones(items.count) if items.weights is None else items.weights
        factors = ratio(np.bincount(strata, weights), np.bincount(strata, weights * has_label))
        own = replace(own, weights=weights[rows] * np.nan_to_num(factors, posinf=0)[strata[rows]])
    return replace(part, items=own, population=replace(population, notes=()))


def task_of(data: Predictions) -> Task:
    return whole_or_partly_known(classifier(data))


def whole_or_partly_known(task: Classifier) -> Task:
    return PartlyKnown(task) if task.population and task.population.unrepresented.any() else task


def population_of(data: Data) -> Predictions:
    assert isinstance(data, Predictions) and data.population
    return replace(data.population, rules=data.rules, notes=data.notes)


def with_population_items(data: Data, items: Items) -> Task:
    """With other strata, groups or columns for all rows."""
    return task_of(labelled_part(population_of(data).with_items(items)))


def joined_populations(parts: Sequence[Task]) -> Predictions:
    """As in one run, the labels of a stratum stand for its rows in every part."""
    labelled = [Classifier.require(part.labelled, "Merging") for part in parts]
    return labelled[0].joined([population_of(task.data) for task in labelled])


class PartlyKnown(Task):
    """Some stratum has no label. It has no items, so that no view takes the labelled rows for the whole."""

    def __init__(self, labelled: Classifier):
        assert labelled.population
        self._labelled, self._open = labelled, np.flatnonzero(labelled.population.unrepresented)
        self.data, self.profile, self.settings = labelled.data, labelled.profile, labelled.settings
        self.classes, self.positive, self.only = labelled.classes, labelled.positive, labelled.only
        self.direction, self.default_threshold = labelled.direction, labelled.default_threshold
        self.population = labelled.population

    @property
    def labelled(self) -> Classifier:
        return self._labelled.presented_as(self.profile, self.settings)

    @property
    def size(self) -> Count:
        return self._labelled.size

    @property
    def has_counts(self) -> bool:
        return False

    @property
    def binomial(self) -> bool:
        return False

    @property
    def has_class_order(self) -> bool:
        return self._labelled.has_class_order

    def counts(self, threshold: Threshold) -> Counts:
        assert self.population
        return without_unknown(self._labelled.counts(threshold), self.population.predicted(threshold)[self._open])

    def measured(self, threshold: Threshold) -> MetricValues:
        return {} if self.positive is None else dict.fromkeys(self.measured_by_class(threshold), np.nan)

    def measured_by_class(self, threshold: Threshold) -> dict[str, Array]:
        return {key: values * np.nan for key, values in self._labelled.measured_by_class(threshold).items()}

    def examples(self) -> Array:
        return self._labelled.examples()

    def cutoff(self, threshold: float) -> float:
        return self._labelled.cutoff(threshold)

    def require_movable(self, threshold: object) -> None:
        self._labelled.require_movable(threshold)

    def with_data(self, data: Any) -> Task:
        return task_of(data)

    def filtered(self, wanted: ClassFilter) -> Task:
        return whole_or_partly_known(self._labelled.filtered(wanted))

    def merge_settings(self) -> dict[Subject, object]:
        return self._labelled.merge_settings()

    @property
    def _lacking(self) -> str:
        assert self.population
        strata, weights = self.population.strata[self._open], self.population.items.weights
        rows = len(self._open) if weights is None else round(weights[self._open].sum())
        return f"{counted(rows, 'row')} whose stratum has no label ({some(strata.names)})"

    def refuse(self, view: Subject) -> NoReturn:
        raise InputError(f"{view} needs labels in every stratum, and there are {self._lacking}. Label some of those.")

    @property
    def _next_rows(self) -> str:
        assert self.population
        items = self.population.items
        names = as_labels(items.columns[SAMPLE_ITEM]) if SAMPLE_ITEM in items.columns else items.ids
        if items.weights is not None and names:  # a sample is in a random order
            topmost = names.texts()[self._open[:ROWS_NAMED]].tolist()
            return f"Label their topmost empty rows next: the items {some(topmost, ROWS_NAMED)}."
        drawn = np.random.default_rng(0).choice(self._open, min(ROWS_NAMED, len(self._open)), replace=False)
        places = "the rows at the places (from 0) " if items.ids is None else ""
        return f"Label a random sample of those next, such as {places}{some(items.names(drawn), ROWS_NAMED)}."

    @property
    def notes(self) -> Sequence[Note]:  # type: ignore[override]
        message = f"What depends on the {self._lacking} is undefined. {self._next_rows}"
        return [*self._labelled.input_notes, *self._labelled.estimate_notes, Note("unlabelled_strata", message)]
