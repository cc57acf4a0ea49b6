"""AP and AR, of the images as they are or of a resample; and their intervals, since AP reads high on few objects."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from hitmiss._core import _passes
from hitmiss._core.abilities import AreaResampler, ItemTask
from hitmiss._core.arrays import Array, group, mean_of_defined, ratio, take
from hitmiss._core.counts import RATIOS
from hitmiss._core.interval import Intervals
from hitmiss._core.messages import Note
from hitmiss._core.metric import AreaMetric
from hitmiss._core.parallel import in_parallel, over_rows
from hitmiss._core.task import MetricValues
from hitmiss._metrics.mean_ap import AP, FREQUENCIES
from hitmiss._stats.bootstrap import BIAS_PER_DRIFT, Units, bootstrap_interval, mean_interval
from hitmiss._stats.effective_sample_size import UnitShares
from hitmiss._stats.intervals import REMEDY_FOR_RARE, classes_have, too_rare
from hitmiss._tasks.detection import _precision
from hitmiss._tasks.detection._precision import Flag, Ranked
from hitmiss._tasks.detection.dataset import Dataset
from hitmiss._tasks.detection.matching import Matches, exempt, lanes_of, match, rank_by_class, scores_of

LEVEL_50, LEVEL_75 = 0, 5
OBJECTS_FOR_AP = 10  # with fewer, AP reads high by more than resampling can see
NOTABLE_DRIFT = 0.0025
SIZES_DIFFER = "For the same reason, do not compare mAP between test sets or slices of different sizes."


class AveragePrecision:
    """`draws` says how often each image counts. A slice of the images is a resample of zeros and ones."""

    def __init__(self, dataset: Dataset, ranking: Array, starts: Array, matches: Matches):
        self.dataset, self.protocol, self.ranking, self.starts = dataset, dataset.protocol, ranking, starts
        flags, ranges = np.empty(len(dataset.pred), np.uint8), np.array(self.protocol.size_ranges, float)
        xywh, (hit, absorbed, _, rank), cap = dataset.pred.xywh, matches, self.protocol.cap
        areas = None if dataset.pred.area is None else dataset.pred.sizes()

        def flag(at: slice) -> None:
            _precision.flag(xywh[at], rank[at], hit[at], absorbed[at], ranges, cap, flags[at], take(areas, at))

        over_rows(flag, len(flags))
        self.flags = flags.take(ranking)
        places = np.flatnonzero((self.flags & np.uint8(Flag.MATCHED)).astype(bool))
        self.events = ranking[places]
        self.hit, self.absorbed, self.rank = (
            x.take(self.events) for x in (matches.hit, matches.absorbed, matches.rank)
        )
        self.event_starts = np.searchsorted(places, starts)
        sizes, regular = dataset.truth.sizes(), ~exempt(dataset)
        truth, self.truths = dataset.truth, []  # by size range: the image of each object, and where each class starts
        for low, high in ranges:
            in_range = np.flatnonzero(regular & (sizes >= low) & (sizes <= high)).astype(np.int32)
            rows, class_starts = group(truth.label, len(dataset.classes), in_range)
            self.truths.append((truth.image.take(rows), class_starts))

    def _ranked(self, flags: Array) -> Ranked:
        return Ranked(
            flags, self.starts, self.hit, self.absorbed, self.event_starts, self.protocol.convention.recall_steps
        )

    @cached_property
    def _for_resampling(self) -> tuple[Ranked, Array]:
        pred = self.dataset.pred
        image, label, score = (x[self.ranking] for x in (pred.image, pred.label, scores_of(pred)))
        flags = self.flags.copy()
        flags[:-1] |= ((np.diff(image) == 0) & (np.diff(label) == 0) & (np.diff(score) == 0)) * np.uint8(Flag.TIED)
        return self._ranked(flags), image

    @property
    def _undefined(self) -> Array:
        return np.full((len(self.dataset.classes), len(self.protocol.levels)), np.nan)

    def _truth_counts(self, size: int, draws: Array | None) -> Array:
        (images, starts), counts = self.truths[size], np.empty((1, len(self.dataset.classes)))
        if draws is None:
            return np.diff(starts).astype(float)
        _passes.resampled_sums(draws[None], images, None, starts, counts)
        return counts[0]

    def tables(self, size: int = 0, draws: Array | None = None) -> tuple[Array, Array]:
        """AP and recall, by class and level, in one size range. Only images of known size have size ranges."""
        if size and not self.dataset.in_pixels:
            is_sized = ~self.dataset.in_fractions
            if not is_sized.any():
                return self._undefined, self._undefined
            draws = is_sized.astype(np.int32) if draws is None else draws * is_sized
        ranked, images = (self._ranked(self.flags), None) if draws is None else self._for_resampling
        classes, most = len(self.dataset.classes), 1 if draws is None else int(draws.max(initial=1))
        ap, recall = np.empty((2, classes, len(self.protocol.levels)))
        ranked.accumulate(size, images, draws, most, self._truth_counts(size, draws), ap, recall, 0, classes)
        return ap, recall

    def _all_tables(self, draws: Array | None) -> list[tuple[Array, Array]]:
        return in_parallel(lambda size: self.tables(size, draws), range(len(self.truths)), rows=len(self.ranking))

    @cached_property
    def _whole(self) -> list[tuple[Array, Array]]:
        return self._all_tables(None)

    def by_class(self, draws: Array | None = None) -> dict[str, Array]:
        ap = self._whole[0][0] if draws is None else self.tables(0, draws)[0]
        at_levels = {"ap_50": ap[:, LEVEL_50], "ap_75": ap[:, LEVEL_75]} if ap.shape[1] > 1 else {}
        return {"ap": ap.mean(axis=1), **at_levels}

    def _recalls_within(self, caps: Sequence[int], draws: Array | None) -> MetricValues:
        levels, classes = len(self.protocol.levels), len(self.dataset.classes)
        hits = np.bitwise_count(self.hit & lanes_of(0, levels))
        places = np.flatnonzero(hits)
        rows, ranks = self.events.take(places), self.rank.take(places)
        weights = hits.take(places) * (1.0 if draws is None else draws.take(self.dataset.pred.image.take(rows)))
        labels, truths = self.dataset.pred.label.take(rows).astype(np.intp), levels * self._truth_counts(0, draws)
        found = {cap: np.bincount(labels, weights * (ranks < cap), classes) for cap in caps}
        return {f"mar_{cap}": mean_of_defined(ratio(found[cap], truths)) for cap in caps}

    def summary(self, draws: Array | None = None) -> MetricValues:
        tables = self._whole if draws is None else self._all_tables(draws)
        (ap, recall), convention = tables[0], self.protocol.convention
        values = {"map": mean_of_defined(ap.ravel())}
        if ap.shape[1] > 1:
            values |= {"map_50": mean_of_defined(ap[:, LEVEL_50]), "map_75": mean_of_defined(ap[:, LEVEL_75])}
            values |= {"mar_50": mean_of_defined(recall[:, LEVEL_50]), "mar_75": mean_of_defined(recall[:, LEVEL_75])}
        for size, (sized_ap, sized_recall) in zip(convention.size_ranges, tables[1:], strict=True):
            values[f"map_{size}"] = mean_of_defined(sized_ap.ravel())
            values[f"mar_{size}"] = mean_of_defined(sized_recall.ravel())
        if convention.by_frequency:
            frequencies = np.array([self.dataset.frequencies.get(name, "") for name in self.dataset.classes], str)
            values |= {f"map_{name}": mean_of_defined(ap[frequencies == name].ravel()) for name in FREQUENCIES}
        return values | self._recalls_within(self.protocol.recall_caps, draws)


def mean_average_precision(dataset: Dataset) -> float:
    ranking, starts = rank_by_class(dataset)
    ap, _ = AveragePrecision(dataset, ranking, starts, match(dataset, ranking)).tables()
    return float(mean_of_defined(ap.ravel()))


def map_intervals(task: ItemTask, resampler: AreaResampler, level: float, seed: int) -> Intervals:
    found, values = Intervals(level), task.measured_by_class(0.0)
    common, rare = task.examples() >= OBJECTS_FOR_AP, too_rare(task, OBJECTS_FOR_AP)
    if rare:
        cause = f"{classes_have(rare)} fewer than {OBJECTS_FOR_AP} objects"
        message = f"mAP has no confidence interval: it reads high, since {cause}. {REMEDY_FOR_RARE} {SIZES_DIFFER}"
        found.notes.append(Note("map_interval_withheld", message))
    if not common.any():
        return found
    units, sizes = Units.of(task.items), UnitShares(task.tallies(0.0), RATIOS["recall"]).units()
    resamples = units.bootstrap(resampler.statistic, seed, resampler.rows)
    # Most of AP's bias comes from making the curve monotone. Resamples show little of that, but halves do.
    halves = units.halves(resampler.statistic, seed, resampler.rows)
    for metric in AreaMetric.among(task.profile.class_metrics):
        key = metric.key
        drifts = mean_of_defined(halves[key].T) - values[key]
        by_class = bootstrap_interval(metric, values[key], resamples[key], sizes, level, drift=drifts)
        found.classes[key] = by_class.where(common)
        if metric.mean_key and not rare:
            mean, means, drift = map(mean_of_defined, (values[key], resamples[key], drifts))
            found.summary[metric.mean_key] = mean_interval(metric, mean, means, sizes, units, level, drift=drift)
            if metric is AP and drift >= NOTABLE_DRIFT:
                found.notes.append(reads_high(drift))
    return found


def reads_high(drift: float) -> Note:
    least, most = (factor * drift for factor in BIAS_PER_DRIFT)
    bias = f"On a test set of this size mAP reads {least:.3f} to {most:.3f} too high"
    return Note("map_reads_high", f"{bias}, so its interval lies mostly below it. {SIZES_DIFFER}")
