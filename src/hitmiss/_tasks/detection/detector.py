"""A detector as a task: boxes matched once, then read at any threshold."""

import copy
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
from msgspec.structs import replace

from hitmiss._core.abilities import AreaResampler, AreaTask, BoxTask, ErrorSpans, Truths
from hitmiss._core.arrays import Array, bin_counts, inverse, occurring, pick
from hitmiss._core.boxes import Boxes
from hitmiss._core.calibration import Calibration, within_unit_range
from hitmiss._core.confusion import Confusion
from hitmiss._core.counts import OUTCOMES, Counts, apply, pooled
from hitmiss._core.data import ItemData
from hitmiss._core.error_table import ErrorTable
from hitmiss._core.geometry import PointErrors
from hitmiss._core.interval import Intervals
from hitmiss._core.items import Column, Items, different_test_sets
from hitmiss._core.json_values import by_class
from hitmiss._core.labels import natural_order
from hitmiss._core.messages import InputError, Note, counted, some
from hitmiss._core.metric import Sample, values_of
from hitmiss._core.outcomes import UNFOUND, Outcomes
from hitmiss._core.task import MetricValues, Task, Threshold, default_for, is_unknown, passes, remember_last
from hitmiss._options import Options, Subject
from hitmiss._tasks.detection._matching import Relation
from hitmiss._tasks.detection.average_precision import AveragePrecision, map_intervals, mean_average_precision
from hitmiss._tasks.detection.box_profile import detection_profile
from hitmiss._tasks.detection.dataset import Dataset, ImageLabels, pair_keys
from hitmiss._tasks.detection.error_causes import (
    FN_CAUSES,
    FP_CAUSES,
    LOOSE,
    BoxErrors,
    fingerprints_of,
    fixed_predictions,
    in_choosing_order,
    in_image_order,
)
from hitmiss._tasks.detection.input_checks import input_notes
from hitmiss._tasks.detection.matching import exempt, in_first_lane, match, partners, rank_by_class, scores_of
from hitmiss._tasks.detection.sweep import Sweep

SAME_PLACE = 0.01  # pixels: one truth may have been saved in two formats
RELATIONS = {True: Relation.SAME_CLASS, False: Relation.OTHER_CLASS, None: Relation.ANY_CLASS}


class Detector(BoxTask, AreaTask):
    has_tn = False
    binomial = False
    data: Dataset

    def __init__(self, dataset: Dataset):
        if not dataset.images.count:
            raise InputError("There are no images to evaluate.")
        self.data = self.dataset = dataset
        self.classes, self.items = dataset.classes, dataset.images
        self.truth, self.pred, self.left_out = dataset.truth, dataset.pred, dataset.left_out
        self.file_names, self.sizes, self.in_pixels = dataset.file_names, dataset.sizes, dataset.in_pixels
        protocol = dataset.protocol
        self.profile, self.iou = detection_profile(protocol), protocol.iou
        self.causes = {"fp": FP_CAUSES, "fn": FN_CAUSES}
        self.settings: dict[str, object] = {
            "protocol": protocol.name,
            "iou": protocol.iou,
            "max_dets": protocol.max_dets,
        }
        if protocol.shape != "box":
            self.settings["shape"] = protocol.shape
        if dataset.truth.shapes:
            self.settings |= dataset.truth.shapes.settings()
        self.scores, self.scored = scores_of(dataset.pred), dataset.pred.score is not None
        self.in_unit_range = within_unit_range(self.scores)
        self.default_threshold = default_for(self.in_unit_range) if self.scored else None
        self.ranking, self.class_starts = rank_by_class(dataset)
        self.matches = match(dataset, self.ranking)
        self.is_hit, self.is_absorbed = map(in_first_lane, self.matches[:2])
        self.objects = np.flatnonzero(~exempt(dataset))

    def described_by(self, dataset: Dataset) -> "Detector":
        """The same matches, for a data set that differs only in its notes, columns or groups."""
        other = copy.copy(self)
        for view in ("notes", "_last_outcomes", "_last_tallied_outcomes", "_last_errors", "_last_box_errors", "_sweep"):
            vars(other).pop(view, None)
        other.data = other.dataset = dataset
        other.items = dataset.images
        return other

    @cached_property
    def notes(self) -> Sequence[Note]:  # type: ignore[override]
        return [*self.dataset.notes, *input_notes(self.dataset, self.matches.rank)]

    @cached_property
    def precision(self) -> AveragePrecision:
        return AveragePrecision(self.dataset, self.ranking, self.class_starts, self.matches)

    @cached_property
    def finder(self) -> Array:
        finder, hits = np.full(len(self.truth), -1), np.flatnonzero(self.is_hit)
        finder[self.matches.partner[hits]] = hits
        return finder

    @remember_last
    def counted(self, threshold: Threshold) -> Array:
        if threshold is None:
            return ~self.is_absorbed
        return passes(self.scores, self.pred.label, threshold) & ~self.is_absorbed

    @remember_last
    def counted_rows(self, threshold: Threshold) -> Array:
        return np.flatnonzero(self.counted(threshold))

    @remember_last
    def missed_rows(self, threshold: Threshold) -> Array:
        return self.objects[~self._found(threshold)]

    def _count(self, predictions: Array, objects: Array) -> Counts:
        pred, classes = self.pred, len(self.classes)
        fp, tp = bin_counts(2 * pred.label[predictions] + self.is_hit[predictions], 2 * classes).reshape(-1, 2).T
        return Counts(tp=tp, fp=fp, fn=bin_counts(self.truth.label[objects], classes) - tp)

    @remember_last
    def counts(self, threshold: Threshold) -> Counts:
        return known_if(self._count(self.counted_rows(threshold), self.objects), threshold)

    def measured(self, threshold: Threshold) -> MetricValues:
        return self._if_scored(self.precision.summary())

    def summary_of(self, rows: Array, threshold: Threshold, zero_division: float | None = None) -> MetricValues:
        chosen = np.zeros(self.items.count, bool)
        chosen[rows] = True
        counted = self.counted_rows(threshold)
        counts = self._count(
            counted[chosen[self.pred.image[counted]]], self.objects[chosen[self.truth.image[self.objects]]]
        )
        classes, measured = known_if(counts, threshold), self.precision.summary(chosen.astype(np.int32))
        sample = Sample(pooled(classes), classes, len(rows), self._if_scored(measured), zero_division)
        return values_of(self.profile.metrics, sample)

    def _if_scored(self, values: MetricValues) -> MetricValues:
        return values if self.scored else {name: value * np.nan for name, value in values.items()}

    def measured_by_class(self, threshold: Threshold) -> dict[str, Array]:
        return {"tn_images": self.presence(threshold).tn, **self._if_scored(self.precision.by_class())}

    def area_resampler(self) -> AreaResampler:
        units = self.items.units()

        def statistic(draws: Array) -> dict[str, Array]:
            each = [self.precision.by_class(resample[units]) for resample in draws]
            return {key: np.array([areas[key] for areas in each]) for key in each[0]}

        return AreaResampler(statistic, sum(map(len, self._outcome_boxes)))

    def area_intervals(self, level: float, seed: int) -> Intervals:
        return map_intervals(self, self.area_resampler(), level, seed)

    @remember_last
    def sections(self, threshold: Threshold) -> MetricValues:
        presence, points = self.presence(threshold), self.point_errors(threshold)
        found = {"presence": by_class({name: getattr(presence, name) for name in OUTCOMES}, self.classes)}
        return found | {"keypoints": points.section()} if points else found

    def keeping(self, predictions: Array) -> "Detector":
        return Detector(replace(self.dataset, pred=self.pred[predictions]))

    def presence(self, threshold: Threshold) -> Counts:
        truth, pred, classes = self.truth, self.pred, max(len(self.classes), 1)

        def pairs(boxes: Boxes | ImageLabels, rows: Array | slice) -> Array:
            return occurring(pair_keys(boxes.image[rows], boxes.label[rows], classes), self.size * classes)

        def by_class(keys: Array) -> Array:
            return np.bincount(keys % classes, minlength=len(self.classes))

        present, labelled, flagged = (
            pairs(truth, self.objects),
            pairs(truth, slice(None)),
            pairs(pred, self.counted_rows(threshold)),
        )
        tp = by_class(np.intersect1d(present, flagged, assume_unique=True))
        fp = by_class(np.setdiff1d(flagged, labelled, assume_unique=True))
        absent = self.items.count - by_class(labelled)
        if self.dataset.protocol.convention.federated:  # elsewhere, nobody looked for the class
            absent = by_class(np.setdiff1d(pairs(self.dataset.verified, slice(None)), labelled, assume_unique=True))
        counts = Counts(tp=tp, fp=fp, fn=by_class(present) - tp, tn=absent - fp)
        return known_if(counts, threshold)

    @remember_last
    def box_errors(self, threshold: Threshold) -> BoxErrors:
        counted = self.counted_rows(threshold)
        fp = in_choosing_order(counted[~self.is_hit[counted]], self.pred)
        return BoxErrors(
            self.dataset, counted, self.finder, fp, in_image_order(self.missed_rows(threshold), self.truth)
        )

    def _found(self, threshold: Threshold) -> Array:
        return pick(self.counted(threshold), self.finder[self.objects], False)

    @remember_last
    def confusion(self, threshold: Threshold) -> Confusion | None:
        return None if is_unknown(threshold) else self.box_errors(threshold).confusion(self.counts(threshold))

    @cached_property
    def _sweep(self) -> Sweep:
        return Sweep(self.dataset, self._outcome_boxes[0], self.is_hit, self.objects, self.finder)

    def sweep(self, thresholds: Sequence[float]) -> list[tuple[Counts, Confusion | None]]:
        return self._sweep.at(thresholds)

    def contested_errors(self, thresholds: Array) -> Iterator[ErrorSpans]:
        return self._sweep.contested_errors(thresholds, self._fingerprints)

    @cached_property
    def _fingerprints(self) -> tuple[Array, Array]:
        """Only a prediction that is ranked can be an error."""
        of_pred, ranked = np.zeros(len(self.pred), np.uint64), np.flatnonzero(bin_counts(self.ranking, len(self.pred)))
        of_pred[ranked] = fingerprints_of(replace(self.pred, shapes=None)[ranked], self.classes, "pred")
        return fingerprints_of(self.truth, self.classes, "truth"), of_pred

    @remember_last
    def errors(self, threshold: Threshold) -> ErrorTable:
        return self.box_errors(threshold).table(self._fingerprints)

    def truths(self, threshold: Threshold) -> Truths:
        return Truths(self.truth.image[self.objects], self.truth.label[self.objects], self._found(threshold))

    def nearest(
        self, seekers: Boxes, sought: Boxes, iou: float, *, same_class: bool | None, exclusive: bool = False
    ) -> Array:
        return partners(self.dataset, seekers, sought, iou, RELATIONS[same_class], exclusive=exclusive)

    def point_errors(self, threshold: Threshold) -> PointErrors | None:
        if not (self.pred.shapes and self.truth.shapes and self.pred.shapes.has_named_points) or is_unknown(threshold):
            return None
        # A pose with left and right swapped is seldom a hit, so each miss is paired with a loose prediction too.
        errors, hits = self.box_errors(threshold), np.flatnonzero(self.counted(threshold) & self.is_hit)
        loose = self.nearest(self.pred[errors.fp], self.truth[errors.fn], LOOSE, same_class=True, exclusive=True)
        rows, objects = (
            np.r_[hits, errors.fp[loose >= 0]],
            np.r_[self.matches.partner[hits], errors.fn[loose[loose >= 0]]],
        )
        order = np.lexsort((objects, self.truth.image[objects]))  # so that the order of merged parts does not show
        return self.pred.shapes.point_errors(rows[order], self.truth.shapes, objects[order]) if len(rows) else None

    @remember_last
    def map_if_fixed(self, threshold: Threshold) -> dict[tuple[str, str], float]:
        errors, now = self.box_errors(threshold), float(self.measured(threshold)["map"])
        values = {(kind, cause): now for kind, causes in self.causes.items() for cause in causes}
        if threshold is not None and self.scored:
            for keys, pred in fixed_predictions(errors, np.broadcast_to(threshold, len(self.classes))):
                values |= dict.fromkeys(keys, mean_average_precision(replace(self.dataset, pred=pred)))
        return values

    def outcome_rows(self) -> tuple[Array, Array]:
        found, unfound = self._outcome_boxes
        of_pred, of_truth = inverse(found, len(self.pred)), len(found) + inverse(unfound, len(self.truth))
        matched = self.finder >= 0
        of_truth[matched] = of_pred[self.finder[matched]]
        return of_pred, of_truth

    @cached_property
    def _outcome_boxes(self) -> tuple[Array, Array]:
        """The predictions, then the unfound truths, that are the rows of the outcomes."""
        return np.flatnonzero(~self.is_absorbed), self.objects[self.finder[self.objects] < 0]

    @remember_last
    def outcomes(self, threshold: Threshold) -> Outcomes:
        return self._outcomes(*self._outcome_boxes, threshold)

    @remember_last
    def tallied_outcomes(self, threshold: Threshold) -> Outcomes:
        return self._outcomes(self.counted_rows(threshold), self.missed_rows(threshold), threshold)

    def _outcomes(self, found: Array, unfound: Array, threshold: Threshold) -> Outcomes:
        truth, pred = self.truth, self.pred
        return Outcomes(
            self.items,
            len(self.classes),
            has_tn=False,
            item=np.r_[pred.image[found], truth.image[unfound]],
            label=np.r_[pred.label[found], truth.label[unfound]],
            score=np.r_[self.scores[found], np.full(len(unfound), UNFOUND)],
            true=np.r_[self.is_hit[found], np.ones(len(unfound), bool)],
            counted=np.r_[self.counted(threshold)[found], np.zeros(len(unfound), bool)],
        )

    def calibration(self) -> Calibration | None:
        judged = ~self.is_absorbed
        return Calibration.of(self.is_hit[judged], self.scores[judged]) if self.scored and self.in_unit_range else None

    def in_item_order(self, column: Column) -> Column:
        return column[self.dataset.arrival]

    def with_data(self, data: Dataset) -> "Detector":
        return Detector(data)

    def with_items(self, items: Items) -> "Detector":
        return self.described_by(self.dataset.with_items(items))

    def merge_settings(self) -> dict[Subject, object]:
        settings = self.settings | {"shape": self.dataset.protocol.shape}
        own: dict[Subject, object] = {Options.named(name): value for name, value in settings.items()}
        return super().merge_settings() | own

    def merged(self, parts: Sequence[Task]) -> "Detector":
        whole = Dataset.joined([Detector.require(part, "Merging").dataset for part in parts])
        return Detector(whole.without_repeats().in_tie_order())

    def paired(self, other: "Detector", own_data: ItemData, other_data: ItemData) -> tuple[Task, Task]:
        assert isinstance(own_data, Dataset) and isinstance(other_data, Dataset)
        if self.settings != other.settings:
            raise InputError(
                "The two were evaluated under different settings. "
                f"Give both the same {Options.shape}, {Options.sigmas}, {Options.protocol}, "
                f"{Options.iou} and {Options.max_dets}."
            )
        classes = self.classes if self.classes == other.classes else natural_order([*self.classes, *other.classes])
        old, new = own_data.with_classes(classes), other_data.with_classes(classes)
        require_same_truth(old, new)
        return Detector(old), Detector(replace(new, truth=old.truth, arrival=old.arrival))


def require_same_truth(old: Dataset, new: Dataset) -> None:
    def sorted_truth(dataset: Dataset) -> Array:
        truth = dataset.truth
        rows = np.c_[truth.image, truth.label, truth.xywh, exempt(dataset)]
        if truth.shapes:
            rows = np.c_[rows, truth.shapes.signatures()]
        return rows[np.lexsort(rows.round(1).T[::-1])]

    if len(old.truth) != len(new.truth):
        raise different_test_sets(f"the old has {counted(len(old.truth), 'true box')} and the new {len(new.truth):,}")
    first, second = sorted_truth(old), sorted_truth(new)
    differ = (np.abs(first - second) > (SAME_PLACE if old.in_pixels else 1e-5)).any(axis=1)
    if differ.any():
        images = np.unique(first[differ, 0]).astype(int)
        raise different_test_sets(f"the true boxes differ in {some(old.images.names(images))}")


def known_if(counts: Counts, threshold: Threshold) -> Counts:
    return apply(lambda count: count * np.nan, counts) if is_unknown(threshold) else counts
