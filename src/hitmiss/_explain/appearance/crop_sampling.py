"""Chooses the pieces of the images that are compared: few enough to hold in memory, and to embed in minutes."""

from collections.abc import Iterator, Sequence
from enum import IntEnum
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from hitmiss._core.abilities import ItemTask
from hitmiss._core.arrays import Array, rows_by_key, spread
from hitmiss._core.boxes import areas_of, corners
from hitmiss._core.frozen import Frozen
from hitmiss._explain.weighted_errors import WeightedErrors
from hitmiss._options import Options

if TYPE_CHECKING:
    from PIL.Image import Image

FEWEST_FALSE_POSITIVES = 3  # of a class, to make a group
FEWEST_TRUE = 5  # of a class, to know how its examples vary
FEWEST_MISSES = 10  # of a class, and as many found, for a difference between the two to show
USUAL_FOUND = 30  # beside the misses of a class, however few those are


class Budget(NamedTuple):
    """The most crops for each purpose."""

    false_positives: int
    true: int
    true_of_a_class: int
    decoys: int
    misses: int
    misses_of_a_class: int
    training_of_a_class: int


# A pretrained model takes some 0.1 s a crop on two cores, and anything else next to nothing.
SMALL = Budget(
    false_positives=500,
    true=300,
    true_of_a_class=30,
    decoys=40,
    misses=240,
    misses_of_a_class=60,
    training_of_a_class=50,
)
LARGE = Budget(
    false_positives=1500,
    true=1000,
    true_of_a_class=90,
    decoys=100,
    misses=600,
    misses_of_a_class=200,
    training_of_a_class=200,
)


class Role(IntEnum):
    FALSE_POSITIVE = 0  # a false positive that only the image can account for
    TRUE = 1  # a labelled example, to hold the false positives against
    DECOY = 2  # chosen at random, to show how alike things look by chance
    MISSED = 3
    FOUND = 4  # to hold the misses against


class CropSample(Frozen):
    role: Array
    item: Array
    label: Array
    corners: Array  # NaN for a whole image
    row: Array  # among the errors, or -1
    weight: Array  # how many of its class and role it stands for; of misses and found examples only

    def __len__(self) -> int:
        return len(self.role)

    def __getitem__(self, places: Array | slice) -> "CropSample":
        return CropSample(*(getattr(self, name)[places] for name in self.__struct_fields__))

    @classmethod
    def of(
        cls, role: Role, item: Array, label: Array, boxes: Array, row: Array | int = -1, weight: float = 1
    ) -> "CropSample":
        count = len(item)
        return cls(np.full(count, role), item, label, boxes, np.broadcast_to(row, count), np.full(count, float(weight)))

    @classmethod
    def joined(cls, parts: Sequence["CropSample"]) -> "CropSample":
        return cls(*(np.concatenate([getattr(part, name) for part in parts]) for name in cls.__struct_fields__))

    @property
    def log_areas(self) -> Array:
        """0 for a whole image."""
        return np.log(np.maximum(np.nan_to_num(areas_of(self.corners), nan=1), 1e-12))


def unexplained_false_positives(mistakes: WeightedErrors) -> Array:
    """For each error: whether it is a false positive for which only the image can account."""
    return mistakes.caused_by("background") if mistakes.box_task else mistakes.pred < len(mistakes.task.classes)


def unexplained_misses(mistakes: WeightedErrors) -> Array:
    """For each error: whether it is a false negative for which only the image can account."""
    if mistakes.box_task:
        return mistakes.caused_by("unseen") | mistakes.caused_by("low_score")
    return mistakes.is_fn


class CropSampler:
    """Examples are taken in one seeded order, so another threshold or budget mostly picks crops that are cached."""

    def __init__(self, mistakes: WeightedErrors, has_image_file: Array, seed: int):
        self.mistakes, self.has_image_file, self.seed = mistakes, has_image_file, seed
        self.classes = len(mistakes.task.classes)
        self.false_positives = np.flatnonzero(unexplained_false_positives(mistakes) & has_image_file[mistakes.item])
        examples = labelled_examples(mistakes)
        examples = examples[np.random.default_rng(seed).permutation(len(examples))]
        self.examples = examples[has_image_file[examples.item]]
        is_found = self.examples.role == Role.FOUND
        is_missed = np.r_[unexplained_misses(mistakes), False][self.examples.row]
        self.labelled = rows_by_key(self.examples.label, self.classes)
        self.found = [places[is_found[places]] for places in self.labelled]
        self.missed = [places[is_missed[places]] for places in self.labelled]

    @property
    def classes_with_misses(self) -> list[int]:
        """Those with enough to test, the most misses first."""
        counts = [min(len(missed), len(found)) for missed, found in zip(self.missed, self.found, strict=True)]
        enough = [label for label, count in enumerate(counts) if count >= FEWEST_MISSES]
        return sorted(enough, key=lambda label: -len(self.missed[label]))

    def _take(self, role: Role, places: Array, weight: float = 1) -> CropSample:
        chosen = self.examples[places]
        return CropSample.of(role, chosen.item, chosen.label, chosen.corners, chosen.row, weight)

    def for_false_positives(self, budget: Budget) -> Iterator[CropSample]:
        if not len(self.false_positives):
            return
        table, rows = (
            self.mistakes.table,
            self.false_positives[spread(len(self.false_positives), budget.false_positives)],
        )
        false_positives = CropSample.of(
            Role.FALSE_POSITIVE, table.item[rows], table.pred[rows], table.corners(rows), rows
        )
        yield false_positives
        counts, left = np.bincount(false_positives.label), budget.true
        for label in np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]:
            if left >= FEWEST_TRUE:
                places = self._true_examples(
                    false_positives[false_positives.label == label], label, min(budget.true_of_a_class, left)
                )
                left -= len(places)
                yield self._take(Role.TRUE, places)
        yield self._decoys(false_positives, budget.decoys)

    def _true_examples(self, false_positives: CropSample, label: int, most: int) -> Array:
        """A third at random, and the rest sized like the false positives, since size changes how a crop looks."""
        pool = self.found[label]
        if len(pool) < FEWEST_TRUE and self.mistakes.box_task:
            pool = self.labelled[label]
        at_random = max(most // 3, FEWEST_TRUE)
        chosen, rest = pool[:at_random].tolist(), pool[at_random:]
        count = min(len(false_positives), most - at_random, len(rest))
        sizes = self.examples[rest].log_areas
        for wanted in np.quantile(false_positives.log_areas, (np.arange(count) + 0.5) / max(count, 1)):
            nearest = np.abs(sizes - wanted).argmin()
            chosen.append(rest[nearest])
            sizes[nearest] = np.inf
        return np.array(chosen, np.intp)

    def _decoys(self, false_positives: CropSample, count: int) -> CropSample:
        """For a detector, the false positives' boxes laid on other images. For a classifier, items of any class."""
        if not self.mistakes.box_task:
            return self._take(Role.DECOY, np.flatnonzero(self.examples.role == Role.FOUND)[-count:])
        rng = np.random.default_rng(self.seed)
        hosts = rng.choice(np.flatnonzero(self.has_image_file), count)
        return CropSample.of(Role.DECOY, hosts, np.full(count, -1), rng.choice(false_positives.corners, count))

    def for_misses(self, budget: Budget) -> Iterator[CropSample]:
        left = budget.misses
        for label in self.classes_with_misses:
            missed = self.missed[label][: min(budget.misses_of_a_class, left)]
            if len(missed) < FEWEST_MISSES:
                return
            left -= len(missed)
            found = self.found[label][: max(len(missed), USUAL_FOUND)]
            yield self._take(Role.MISSED, missed, len(self.missed[label]) / len(missed))
            yield self._take(Role.FOUND, found, len(self.found[label]) / len(found))


def labelled_examples(mistakes: WeightedErrors) -> CropSample:
    """Every object, or every true label of a classifier's items, as FOUND or as MISSED with its error's row."""
    task, threshold = ItemTask.require(mistakes.task, Options.images), mistakes.run.threshold
    missed, box_task, boxes = np.flatnonzero(mistakes.is_fn), mistakes.box_task, mistakes.table.boxes
    if box_task and boxes:
        objects, rows = box_task.truth[box_task.objects], np.full(len(box_task.truth), -1)
        rows[boxes.truth_row[missed]] = missed
        rows = rows[box_task.objects]
        roles = np.where(rows < 0, Role.FOUND, Role.MISSED)
        return CropSample(roles, objects.image, objects.label, corners(objects.xywh), rows, np.ones(len(rows)))
    if (labels := task.labels(threshold)) is not None:
        item = np.flatnonzero(labels[0] == labels[1])
        label = labels[0][item]
    else:
        outcomes = task.outcomes(threshold)
        item, label = (column[outcomes.true & outcomes.counted] for column in (outcomes.item, outcomes.label))
    found = CropSample.of(Role.FOUND, item, label, np.full((len(item), 4), np.nan))
    table = mistakes.table
    wrong = CropSample.of(Role.MISSED, table.item[missed], table.truth[missed], table.corners(missed), missed)
    return CropSample.joined([found, wrong])


class EmbeddedCrops(Frozen):
    sample: CropSample
    vectors: Array
    images: Sequence["Image"]

    @cached_property
    def sides(self) -> Array:
        """In pixels: the root of each crop's area."""
        return np.sqrt([image.width * image.height for image in self.images])

    def __len__(self) -> int:
        return len(self.sample)

    def __getitem__(self, places: Array) -> "EmbeddedCrops":
        images = [self.images[place] for place in np.arange(len(self))[places]]
        return EmbeddedCrops(self.sample[places], self.vectors[places], images)

    def labels_of(self, role: Role) -> list[int]:
        return np.unique(self.sample.label[self.sample.role == role]).tolist()

    def of(self, role: Role, label: int) -> "EmbeddedCrops":
        """For decoys, those that are not of the class."""
        is_own = self.sample.label == label
        return self[(self.sample.role == role) & (~is_own if role == Role.DECOY else is_own)]
