"""The share of the training examples that each weak slice holds."""

from collections.abc import Sequence

import numpy as np
from msgspec import field

from hitmiss._core.abilities import BoxTask
from hitmiss._core.arrays import Array, ratio
from hitmiss._core.boxes import Boxes
from hitmiss._core.frozen import Frozen
from hitmiss._core.items import Column
from hitmiss._core.messages import Note
from hitmiss._core.run import Run
from hitmiss._explain.conditions import LIGHTING, box_measures, crowding, orientations
from hitmiss._explain.contacts import touched_class
from hitmiss._explain.image_analysis import lighting_in
from hitmiss._explain.sources import SOURCE, sources_of, texts_of
from hitmiss._explain.training import TrainingSet, columns_of
from hitmiss._explain.wording import Wording
from hitmiss._stats.slice_tests import Condition, Slicing

MOST_IMAGES = 5000


class Coverage(Frozen):
    """The columns have a value for each training example."""

    by_class: dict[str, int]
    given: dict[str, Column] = field(default_factory=dict)  # the user's
    measured: dict[str, Column] = field(default_factory=dict)
    worded: dict[Slicing, Array] = field(default_factory=dict)
    notes: list[Note] = field(default_factory=list)

    @classmethod
    def of(cls, run: Run, training: TrainingSet, weak: Sequence[Slicing], wordings: Sequence[Wording]) -> "Coverage":
        """Measures only what the `weak` slicings need."""
        owner, found = training.owner, cls(training.by_class)
        parts = [condition.slicing for slicing in weak for condition in slicing.conditions]
        names = {slicing.name for slicing in (*weak, *parts) if not slicing.subjects}
        found.given.update((name, column[owner]) for name, column in columns_of(run, training, names).items())

        automatic = {slicing.name for slicing in weak if slicing.subjects}
        task, dataset, objects = BoxTask.of(run.task), training.dataset, training.objects
        if task and dataset and objects is not None:
            measures = box_measures(dataset.sizes, objects)
            areas = measures.pop("object_size")
            if dataset.in_pixels == task.in_pixels:
                # A model resizes its input, so a training set that was saved smaller has no more small objects.
                measures["object_size"] = areas * area_ratio(task.sizes, dataset.sizes)
            measures["orientation"] = orientations(objects, objects, len(training.classes))
            if "contact" in automatic:
                labels = Boxes.joined([Boxes(objects.image, objects.label, objects.xywh), dataset.left_out.boxes])
                measures["contact"] = (touched_class(objects, labels, np.arange(len(objects))) >= 0) * 1.0
            found.measured.update(measures, crowding=crowding(objects, training.items.count)[owner])
        if SOURCE in automatic and any(training.names):
            found.measured[SOURCE] = sources_of(training.names)[owner]
        if training.image_files is not None and not automatic.isdisjoint(LIGHTING):
            seen = lighting_in(training.image_files, MOST_IMAGES)
            found.measured.update((name, column[owner]) for name, column in seen.lighting.items())
            found.notes.extend(seen.notes)
        if run.text_column is not None and run.text_column in training.items.columns:
            texts = texts_of(training.items.columns[run.text_column])
            found.worded.update((each.slicing, each.held_by(texts)[owner]) for each in wordings if each.slicing in weak)
        return found

    def share_of_class(self, name: str) -> float:
        return float(ratio(self.by_class.get(name, 0), sum(self.by_class.values())))

    def share_of_slice(self, slicing: Slicing, place: int) -> float:
        """NaN where the training data does not show it."""
        if slicing in self.worded:
            return float(self.worded[slicing].mean())
        if slicing.subjects and not slicing.conditions:
            if slicing.name not in self.measured:
                return np.nan
            places = slicing.bins.place(self.measured[slicing.name])
            return float(ratio((places == place).sum(), (places >= 0).sum()))  # of those that were measured
        met = []
        for condition in slicing.conditions or [Condition(slicing, (place,), slicing.bins.names[place])]:
            if condition.slicing.name not in self.given:
                return np.nan
            places = condition.slicing.bins.place(self.given[condition.slicing.name])
            if (places < 0).all():  # the values are spelled another way
                return np.nan
            met.append(condition.holds(places))
        return float(np.all(met, axis=0).mean())


def area_ratio(sizes: Array, other_sizes: Array) -> float:
    """Between the typical images of two sets; 1 where either's sizes are unknown."""
    one, other = (areas[areas > 1] for areas in (sizes.prod(axis=1), other_sizes.prod(axis=1)))
    return float(np.median(one) / np.median(other)) if len(one) and len(other) else 1.0
