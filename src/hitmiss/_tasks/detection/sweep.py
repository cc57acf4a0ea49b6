"""A detector's counts and errors at many thresholds, without a pass over all predictions for each."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from hitmiss._core.abilities import ErrorSpans
from hitmiss._core.arrays import Array, bin_counts, pick
from hitmiss._core.boxes import Boxes
from hitmiss._core.confusion import Confusion
from hitmiss._core.counts import Counts
from hitmiss._core.frozen import Frozen
from hitmiss._core.outcomes import UNFOUND
from hitmiss._core.parallel import in_parallel
from hitmiss._tasks.detection._matching import Relation
from hitmiss._tasks.detection.dataset import Dataset
from hitmiss._tasks.detection.error_causes import LOOSE, BoxErrors, in_choosing_order, in_image_order
from hitmiss._tasks.detection.matching import partners, scores_of

ROUNDING = 1 - 1e-9  # the overlap of two shapes may depend on which of them comes first, in its last digits


class Sweep(Frozen):
    dataset: Dataset
    judged: Array  # the predictions that are a TP or an FP once they pass
    is_hit: Array
    objects: Array
    finder: Array

    def _overlapping(self, seekers: Boxes, sought: Boxes, level: float, relation: Relation) -> Array:
        return partners(self.dataset, seekers, sought, level, relation) >= 0

    def _found_at(self, objects: Array) -> Array:
        return pick(scores_of(self.dataset.pred), self.finder[objects], UNFOUND)

    @cached_property
    def _pairable(self) -> tuple[Array, Array]:
        """Few FPs lie on an object of another class. Only they and those objects can be paired, at any threshold."""
        truth, pred, iou = self.dataset.truth, self.dataset.pred, self.dataset.protocol.iou
        false_positives, objects = self.judged[~self.is_hit[self.judged]], in_image_order(self.objects, truth)
        false_positives = false_positives[self._overlapping(pred[false_positives], truth, iou, Relation.OTHER_CLASS)]
        is_covered = self._overlapping(truth[objects], pred[false_positives], ROUNDING * iou, Relation.OTHER_CLASS)
        return in_choosing_order(false_positives, pred), objects[is_covered]

    def counts(self, thresholds: Array) -> Counts:
        """The counts at each threshold, for each class."""
        truth, pred, classes = self.dataset.truth, self.dataset.pred, len(self.dataset.classes)
        rising = np.sort(thresholds)
        passed = np.searchsorted(rising, scores_of(pred)[self.judged], side="right")
        cells = 2 * (passed * classes + pred.label[self.judged]) + self.is_hit[self.judged]
        table = np.bincount(cells, minlength=2 * classes * (len(rising) + 1)).reshape(len(rising) + 1, classes, 2)
        fp, tp = np.moveaxis(table[::-1].cumsum(axis=0)[::-1][1 + np.searchsorted(rising, thresholds)], -1, 0)
        return Counts(tp=tp, fp=fp, fn=bin_counts(truth.label[self.objects], classes) - tp)

    def at(self, thresholds: Sequence[float]) -> list[tuple[Counts, Confusion | None]]:
        counts, (false_positives, objects) = self.counts(np.array(thresholds, float)), self._pairable
        scores, found_at = scores_of(self.dataset.pred)[false_positives], self._found_at(objects)

        def at_stop(stop: int) -> tuple[Counts, Confusion | None]:
            fp, fn = (
                false_positives[scores >= thresholds[stop]],
                objects[(found_at < thresholds[stop]) | (found_at == UNFOUND)],
            )
            return counts[stop], BoxErrors(self.dataset, fp, self.finder, fp, fn).confusion(counts[stop])

        return in_parallel(at_stop, range(len(thresholds)), rows=len(false_positives) + len(objects))

    def contested_errors(self, thresholds: Array, fingerprints: tuple[Array, Array]) -> Iterator[ErrorSpans]:
        """An FN's cause changes where an FP can be paired with it, or where it is never found but has a loose box."""
        truth, pred, scores = self.dataset.truth, self.dataset.pred, scores_of(self.dataset.pred)
        false_positives, pairable = self._pairable
        judged, unfound = pred[self.judged], self.objects[self.finder[self.objects] < 0]
        loose = self.judged[self._overlapping(judged, truth[unfound], LOOSE, Relation.SAME_CLASS)]
        touched = unfound[self._overlapping(truth[unfound], judged, LOOSE, Relation.SAME_CLASS)]
        contested = in_image_order(np.union1d(pairable, touched), truth)
        found_at = self._found_at(contested)

        # Nothing changes in an image until one of these predictions passes.
        deciding = np.r_[false_positives, loose, self.finder[contested][found_at > UNFOUND]]
        is_changed = np.zeros((len(thresholds) + 1, self.dataset.images.count), bool)  # by threshold, by image
        is_changed[np.searchsorted(-thresholds, -scores[deciding]), pred.image[deciding]] = True
        is_changed[[0, -1]] = True
        false_positive_scores, false_positive_images, loose_scores = (
            scores[false_positives],
            pred.image[false_positives],
            scores[loose],
        )
        for place, threshold in enumerate(thresholds.tolist()):
            fp = false_positives[(false_positive_scores >= threshold) & is_changed[place, false_positive_images]]
            fn = contested[(found_at < threshold) & is_changed[place, truth.image[contested]]]
            if place == 0 or len(fp) or len(fn):
                counted = loose[loose_scores >= threshold]
                errors = BoxErrors(self.dataset, counted, self.finder, fp, fn).table(fingerprints)
                yield ErrorSpans(errors, place, place + is_changed[place + 1 :, errors.item].argmax(axis=0))
