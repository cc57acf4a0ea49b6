"""The task of a model that gives each pixel a class."""

import dataclasses
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NoReturn, Self

import numpy as np
from msgspec.structs import replace

from hitmiss._core.abilities import ImageMetrics, PixelTask, Preview, Truths
from hitmiss._core.arrays import Array, ratio, total_by_key
from hitmiss._core.confusion import Confusion
from hitmiss._core.counts import Counts, rate
from hitmiss._core.data import ItemData
from hitmiss._core.error_table import ErrorTable, threshold_range
from hitmiss._core.fingerprints import combined, of_texts
from hitmiss._core.items import Items, different_test_sets
from hitmiss._core.labels import positions, require_few_classes
from hitmiss._core.messages import InputError, Note, quoted
from hitmiss._core.outcomes import Outcomes, Tallies
from hitmiss._core.task import MetricValues, Task, Threshold, shared_choice
from hitmiss._options import Subject
from hitmiss._tasks.segmentation.label_maps import WORST_IMAGES, Cells, LabelMaps
from hitmiss._tasks.segmentation.pixel_profile import SEGMENTATION

FOUND_FROM = 0.5  # the IoU from which a region, which is one class in one image, counts as found


class Segmenter(PixelTask):
    """An ignored pixel of the truth is in no count. To predict an ignored value is an FN, and no class's FP."""

    profile = SEGMENTATION
    has_tn = False  # the other classes' pixels would swamp any metric that counted them
    data: LabelMaps

    def __init__(
        self, data: LabelMaps, class_of: Mapping[int, str | None], classes: tuple[str, ...], notes: Sequence[Note] = ()
    ):
        """`class_of` is by pixel value. It and `classes` may hold more than the data does."""
        self.data, self.items, self.class_of, self.classes, self.notes = data, data.images, class_of, classes, notes
        self.settings = {"ignore": list(data.legend.ignore)} if data.legend.ignore else {}
        self.only = data.legend.only
        self.image, self.cells = self._cells_by_class()

    @classmethod
    def of_maps(cls, data: LabelMaps) -> Self:
        """The classes are in the order of their values. One that has a name is listed even if it has no pixel."""
        legend = data.legend
        class_of = {value: legend.class_of(value) for value in legend.names} | legend.classes_of(*data.values)
        require_few_classes(len(class_of))
        classes = tuple(dict.fromkeys(name for _, name in sorted(class_of.items()) if name is not None))
        return cls(data, class_of, classes, (*data.notes, *legend.notes(*data.values)))

    def _labels_of(self, values: Array) -> Array:
        """The number of classes stands for an ignored value."""
        known = sorted(self.class_of)
        labels = positions((self.class_of[value] or "" for value in known), self.classes)
        return np.where(labels < 0, len(self.classes), labels)[np.searchsorted(known, values)]

    def _cells_by_class(self) -> tuple[Array, Cells]:
        """In the order of the images, then of the true classes."""
        data, side = self.data, len(self.classes) + 1
        truth, pred = self._labels_of(data.cells.truth), self._labels_of(data.cells.pred)
        judged, shape = truth < len(self.classes), (self.size, side, side)
        keys = np.ravel_multi_index((data.image[judged], truth[judged], pred[judged]), shape)
        keys, places = np.unique(keys, return_inverse=True)
        image, truth, pred = np.unravel_index(keys, shape)
        return image, Cells(truth, pred, total_by_key(places, len(keys), data.cells.pixels[judged]))

    @property
    def binomial(self) -> bool:
        return False

    @property
    def picks_a_class(self) -> bool:
        return True

    def with_data(self, data: LabelMaps) -> Self:
        return self.of_maps(data)

    def __getitem__(self, rows: Array) -> Self:
        part = type(self)(self.data[rows], self.class_of, self.classes)
        part.only = self.only
        return part

    def summary_of(self, rows: Array, threshold: Threshold, zero_division: float | None = None) -> MetricValues:
        return self[rows].summary(threshold, zero_division)

    def paired(self, other: Self, own_data: ItemData, other_data: ItemData) -> tuple[Task, Task]:
        assert isinstance(own_data, LabelMaps) and isinstance(other_data, LabelMaps)
        classes = tuple(dict.fromkeys((*self.classes, *other.classes)))
        old = Segmenter(own_data, self.class_of, classes, self.notes)
        new = Segmenter(other_data, other.class_of, classes, other.notes)
        if changed := old._true_areas() ^ new._true_areas():
            name = old.items.names(np.array(min(changed)[:1]))[0]
            raise different_test_sets(f"the true classes of the image {quoted(name)} differ in their pixels")
        old.only = new.only = shared_choice(old, new)
        return old, new

    def _true_areas(self) -> set[tuple[int, int, int]]:
        regions = self._regions
        rows = np.column_stack([regions.unit, regions.label, regions.found.support])[regions.found.support > 0]
        return set(map(tuple, rows.tolist()))

    def require_scores(self, view: Subject) -> NoReturn:
        raise InputError(f"{view} needs scores, and a label map holds only each pixel's class.")

    def require_calibration(self) -> NoReturn:
        self.require_scores("Calibration")

    @cached_property
    def _confusion(self) -> Confusion:
        truth, pred, pixels = self.cells
        return Confusion.tally(truth, pred, len(self.classes), pixels, bool((pred == len(self.classes)).any()))

    def confusion(self, threshold: Threshold) -> Confusion:
        return self._confusion

    def counts(self, threshold: Threshold) -> Counts:
        return dataclasses.replace(self._confusion.counts(), tn=np.nan)

    def examples(self) -> Array:
        """The images that hold each class. Its pixels are far from independent examples."""
        return np.bincount(self.truths(None).label, minlength=len(self.classes))

    def outcomes(self, threshold: Threshold) -> Outcomes:
        """A row for each cell under its true class, and one for each wrong cell under its predicted class."""
        truth, pred, pixels = self.cells
        false_positives = np.flatnonzero((truth != pred) & (pred < len(self.classes)))
        cell = np.r_[np.arange(len(truth)), false_positives]
        true = np.arange(len(cell)) < len(truth)
        counted = ~true | (truth == pred)[cell]
        label, score = np.r_[truth, pred[false_positives]], counted.astype(float)
        return Outcomes(
            self.items, len(self.classes), False, self.image[cell], label, score, true, counted, pixels[cell]
        )

    def errors(self, threshold: Threshold) -> ErrorTable:
        """A row for each image and pair of classes."""
        wrong = self.cells.truth != self.cells.pred
        truth, pred, pixels = (column[wrong] for column in self.cells)
        is_fp, names = pred < len(self.classes), of_texts((*self.classes, ""))
        above, up_to = threshold_range(is_fp, None)
        return ErrorTable(
            items=self.items,
            item=self.image[wrong],
            is_fp=is_fp,
            is_fn=np.ones(len(truth), bool),
            truth=truth,
            pred=pred,
            score=None,
            above=above,
            up_to=up_to,
            fingerprint=combined(names[truth], names[pred]),
            pixels=pixels,
        )

    @cached_property
    def _regions(self) -> Tallies:
        """The counts of each class in each image."""
        return replace(self.outcomes(None), items=Items(self.size)).tallies()

    def truths(self, threshold: Threshold) -> Truths:
        regions = self._regions
        is_true, is_found = regions.found.support > 0, rate(regions.found, "jaccard") >= FOUND_FROM
        return Truths(regions.unit[is_true], regions.label[is_true], is_found[is_true])

    @cached_property
    def by_image(self) -> ImageMetrics:
        image, counts = self._regions.unit, self._regions.found
        n, wrong = (total_by_key(image, self.size, count) for count in (counts.support, counts.fn))
        ious = total_by_key(image, self.size, rate(counts, "jaccard"))
        return ImageMetrics(n, wrong, ratio(n - wrong, n), ratio(ious, total_by_key(image, self.size)))

    @property
    def worst_images(self) -> Array:
        wrong = self.by_image.wrong
        worst = np.argsort(-wrong, kind="stable")[:WORST_IMAGES]
        return worst[wrong[worst] > 0]

    def sections(self, threshold: Threshold) -> MetricValues:
        """The worst images, each with its commonest error. Its `pred` is None where that is an ignored value."""
        errors, names, found = self.errors(None), (*self.classes, None), []
        for item, name in zip(self.worst_images, self.items.names(self.worst_images), strict=True):
            rows = np.flatnonzero(errors.item == item)
            row = rows[errors.weights[rows].argmax()]
            error = {"truth": names[errors.truth[row]], "pred": names[errors.pred[row]], "pixels": errors.weights[row]}
            values = {key: column[item] for key, column in self.by_image._asdict().items()}
            found.append({"item": name, **values, "commonest_error": error})
        return {"worst_images": found}

    def preview(self, item: int) -> Preview | None:
        kept = self.data.previews.get(item)
        return None if kept is None else Preview(*map(self._labels_of, kept.values))
