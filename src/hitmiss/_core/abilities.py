"""What only some tasks can do. A view asks for the ability that it needs, as in `BoxTask.of(task)`."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
from msgspec.structs import replace

from hitmiss._core.arrays import Array
from hitmiss._core.boxes import CORNERS, Boxes, LeftOut
from hitmiss._core.confusion import squared_steps
from hitmiss._core.counts import Counts
from hitmiss._core.curve import Curve
from hitmiss._core.data import ItemData
from hitmiss._core.error_table import ErrorTable
from hitmiss._core.geometry import PointErrors
from hitmiss._core.interval import Intervals
from hitmiss._core.items import Column, Items, different_test_sets, same_order, shared_items
from hitmiss._core.labels import ClassFilter, Labels
from hitmiss._core.outcomes import Outcomes, Tallies
from hitmiss._core.score_precision import ScorePrecision
from hitmiss._core.task import MetricValues, Task, Threshold
from hitmiss._options import Subject

Entry = TypeVar("Entry")


class Ability(Task):
    @classmethod
    def of(cls, task: Task) -> Self | None:
        return task if isinstance(task, cls) else None

    @classmethod
    def require(cls, task: Task, view: Subject) -> Self:
        """`view` names what needs the ability, for the refusal."""
        return cls.of(task) or task.refuse(view)


class Truths(NamedTuple):
    """A row for each thing that the model can get right."""

    item: Array
    label: Array
    found: Array


class ItemTask(Ability):
    """It knows each item, so it can be sliced, resampled and compared, and it can list its errors."""

    items: Items
    data: ItemData
    file_names: Sequence[str] | None = None  # of the items' images; "" where one is unknown
    class_scores: Array | None = None  # by item and class, where the model scores every class

    def __getitem__(self, rows: Array) -> "ItemTask":
        """Some of the items. A task that tells its classes from its data overrides this, to keep them."""
        return ItemTask.require(self.with_data(self.data[rows]), "Taking some items")

    @abstractmethod
    def outcomes(self, threshold: Threshold) -> Outcomes:
        """The table of outcomes; for a task with a positive class, only that class's."""

    @abstractmethod
    def errors(self, threshold: Threshold) -> ErrorTable: ...

    @abstractmethod
    def truths(self, threshold: Threshold) -> Truths: ...

    @abstractmethod
    def summary_of(self, rows: Array, threshold: Threshold, zero_division: float | None = None) -> MetricValues:
        """The summary of some of the items."""

    @abstractmethod
    def paired(self, other: Self, own_data: ItemData, other_data: ItemData) -> tuple[Task, Task]:
        """Both tasks under the same classes, from data on the same items. Refuses if their truths differ."""

    @property
    def size(self) -> int:
        return self.items.count

    def labels(self, threshold: Threshold) -> tuple[Array, Array] | None:
        """The true and the predicted class of each item, where an item has one of each."""
        return None

    def item_values(self) -> dict[str, Array]:
        """Each item's term in each metric that is a mean over the items, such as log loss."""
        return {}

    def tallied_outcomes(self, threshold: Threshold) -> Outcomes:
        """The outcomes, for counting at this threshold alone. Rows that are no TP, FP or FN may be left out."""
        return self.outcomes(threshold)

    def tallies(self, threshold: Threshold) -> Tallies:
        tallies = self.tallied_outcomes(threshold).tallies()
        if self.profile.is_ordinal and (labels := self.labels(threshold)):
            steps, weights = squared_steps(*labels, len(self.classes)), self.items.weights
            by_unit = np.bincount(self.items.units(), steps if weights is None else steps * weights)
            tallies = replace(tallies, steps=by_unit)
        return tallies if self.positive is None else tallies.with_other_side(self.positive)

    def curve(self, label: int | None = None) -> Curve:
        self.require_scores("A curve")
        outcomes = self.outcomes(0.0)
        return (outcomes if label is None else outcomes.by_class()[label]).curve()

    def in_item_order(self, column: Column) -> Column:
        """From a value for each item as the user gave them, to one for each row of `items`."""
        return column

    def with_items(self, items: Items) -> Task:
        return self.with_data(self.data.with_items(items))

    def filtered(self, wanted: ClassFilter) -> Task:
        return self.with_data(self.data.filtered(wanted))

    def merged(self, parts: Sequence[Task]) -> Task:
        whole = type(self.data).joined([ItemTask.require(part, "Merging").data for part in parts])
        return self.with_data(whole.without_repeats())

    def aligned(self, other: "ItemTask") -> tuple[Task, Task]:
        """This task and the other on the same items, in this one's order."""
        is_alike = self.profile.one_class_per_item == other.profile.one_class_per_item
        if type(self.data) is not type(other.data) or not is_alike:
            raise different_test_sets(f"one task is {self.profile.name} and the other {other.profile.name}")
        order = same_order(self.items, other.items)
        reordered = other.data if order is None else other.data[order]
        items = shared_items(self.items, reordered.items)
        return self.paired(other, self.data.with_items(items), reordered.with_items(items))


class AreaResampler(NamedTuple):
    statistic: Callable[[Array], Mapping[str, Array]]  # from resamples to each area, by resample and class
    rows: int  # the work of one resample


class AreaTask(ItemTask):
    """It has areas under curves, such as average precision, and can resample them."""

    @abstractmethod
    def area_resampler(self) -> AreaResampler | None:
        """None where the scores give no areas."""

    @abstractmethod
    def area_intervals(self, level: float, seed: int) -> Intervals: ...

    def ranked_outcomes(self) -> Outcomes:
        """The outcomes, with the scores that the areas rank them by."""
        return self.outcomes(0.0)


class ErrorSpans(NamedTuple):
    """Errors that hold unchanged over a run of thresholds, both ends included."""

    errors: ErrorTable
    first: int
    last: Array  # by error


class InstanceTask(ItemTask):
    """An item holds any number of truths and predictions, which are matched by where they lie."""

    truth: Boxes
    pred: Boxes
    left_out: LeftOut
    iou: float  # the overlap that makes a hit
    objects: Array  # the rows of `truth` that can be missed, which leaves out crowds
    scores: Array  # by prediction; 1 where the model gave none
    is_hit: Array  # by prediction: whether it matches an object, once its score passes
    causes: Mapping[str, Sequence[str]]  # of "fp" and of "fn", in the order in which they are tried

    @cached_property
    def _score_precision(self) -> ScorePrecision:
        return ScorePrecision(self.scores)

    def cutoff(self, threshold: float) -> float:
        return self._score_precision.cutoff(threshold)

    @property
    @abstractmethod
    def finder(self) -> Array:
        """For each truth: the prediction that matches it at some threshold, or -1."""

    @abstractmethod
    def counted(self, threshold: Threshold) -> Array:
        """For each prediction: whether it is a TP or an FP."""

    @abstractmethod
    def contested_errors(self, thresholds: Array) -> Iterator[ErrorSpans]:
        """Over falling thresholds, the rows of `errors` whose cause can depend on the threshold.

        An image's rows are given anew only at a threshold where something in it may have changed.
        """

    @abstractmethod
    def nearest(
        self, seekers: Boxes, sought: Boxes, iou: float, *, same_class: bool | None, exclusive: bool = False
    ) -> Array:
        """For each seeker, the row of the box in its image that it overlaps most, by `iou` or more; or -1.

        `same_class` is None for any class. With `exclusive`, the seekers choose in order, and each box is taken once.
        """

    @abstractmethod
    def places(self, items: Array, corners: Array) -> Mapping[str, Array]:
        """The columns of a table that say where some instances lie. Corners of NaN stand for none."""


class SpanTask(InstanceTask):
    """Its items are documents. A span is a box of height 1, whose sides are its offsets."""

    texts: Labels | None

    def phrases(self, items: Array, corners: Array) -> list[str]:
        assert self.texts
        ends = np.nan_to_num(corners[:, ::2]).astype(int).tolist()
        return [text[start:end] for text, (start, end) in zip(self.texts.texts()[items], ends, strict=True)]

    def places(self, items: Array, corners: Array) -> Mapping[str, Array]:
        ends = {"start": corners[:, 0].tolist(), "end": corners[:, 2].tolist()}
        whole = {name: np.array([int(x) if x == x else None for x in each], object) for name, each in ends.items()}
        if self.texts is None:
            return whole
        return whole | {"span": np.array([phrase or None for phrase in self.phrases(items, corners)], object)}


class BoxTask(InstanceTask):
    """Its items are images, and its truths and predictions have a bounding box in them."""

    file_names: Sequence[str]
    sizes: Array  # by image: width and height; NaN where unknown, and 1 where the boxes are fractions
    in_pixels: bool

    def places(self, items: Array, corners: Array) -> Mapping[str, Array]:
        return dict(zip(CORNERS, corners.T, strict=True))

    @abstractmethod
    def keeping(self, predictions: Array) -> "BoxTask":
        """The task with only these rows of `pred`, matched again."""

    @abstractmethod
    def presence(self, threshold: Threshold) -> Counts:
        """Each class's counts over images: does this image hold one, and does the model say so?"""

    @abstractmethod
    def map_if_fixed(self, threshold: Threshold) -> Mapping[tuple[str, str], float]:
        """The mAP with the errors of each kind and cause fixed, and nothing else changed."""

    @abstractmethod
    def outcome_rows(self) -> tuple[Array, Array]:
        """The row of the outcomes that stands for each prediction, and for each truth."""

    @abstractmethod
    def point_errors(self, threshold: Threshold) -> PointErrors | None:
        """None unless keypoints were compared, and some object was found at least loosely."""

    def image_outcomes(self, threshold: Threshold) -> Outcomes:
        """The detector as a classifier of images, as in `presence`: a row for each image and class."""
        boxes, classes = self.outcomes(threshold), max(len(self.classes), 1)
        pairs, places = np.unique(boxes.item.astype(np.int64) * classes + boxes.label, return_inverse=True)
        best_score = np.full(len(pairs), -np.inf)
        np.maximum.at(best_score, places, boxes.score)
        true, counted = (np.bincount(places, flags, len(pairs)) > 0 for flags in (boxes.true, boxes.counted))
        image, label = np.divmod(pairs, classes)
        rows = Outcomes(self.items, len(self.classes), True, image, label, best_score, true, counted)
        labelled = np.isin(pairs, self.truth.image.astype(np.int64) * classes + self.truth.label)
        return rows[true | ~labelled]  # leaves out an image whose only truth of the class is a crowd


class ImageMetrics(NamedTuple):
    """Columns with a row for each image. Ignored pixels are in none of them."""

    n: Array
    wrong: Array
    accuracy: Array
    miou: Array  # over the classes that the image has, on either side


class Preview(NamedTuple):
    """Small copies of an image's two label maps."""

    truth: Array
    pred: Array


class PixelTask(ItemTask):
    """Its items are images, and each pixel has a class. A row of its outcomes or errors stands for many pixels."""

    has_single_errors = False

    @property
    @abstractmethod
    def by_image(self) -> ImageMetrics: ...

    @property
    @abstractmethod
    def worst_images(self) -> Array:
        """The few items with the most wrong pixels, the worst first."""

    @abstractmethod
    def preview(self, item: int) -> Preview | None:
        """As classes, where their number stands for an ignored pixel. Only the worst images have one."""


def entry_for(task: Task, entries: Mapping[Any, Entry]) -> Entry:
    """That of the first ability which the task has. `Task` stands for any."""
    return next(entry for ability, entry in entries.items() if isinstance(task, ability))
