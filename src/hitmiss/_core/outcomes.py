"""The one table that intervals, thresholds, slices and comparisons read, whatever the task."""

import numpy as np
from msgspec.structs import replace

from hitmiss._core.arrays import Array, distinct, rows_by_key, take, total_by_key
from hitmiss._core.confusion import squared_steps
from hitmiss._core.counts import Counts, apply, both_sides, with_tn
from hitmiss._core.curve import Curve
from hitmiss._core.frozen import Frozen
from hitmiss._core.items import Items
from hitmiss._core.ranking import Ranking
from hitmiss._core.weighted_counts import WeightedCounts

UNFOUND = -np.inf  # the score of a truth that no prediction names, at any threshold


class Outcomes(Frozen):
    """A row for each prediction, and one for each truth that no prediction finds.

    A row is a TP if it is true and counted, an FP if only counted, and an FN if only true. Where `has_tn`,
    each item is one trial of each class, and every other trial is a TN, whether or not it has a row.
    """

    items: Items
    class_count: int
    has_tn: bool
    item: Array
    label: Array
    score: Array
    true: Array
    counted: Array
    pixels: Array | None = None  # where a row stands for many trials, which are not independent

    def __getitem__(self, rows: Array) -> "Outcomes":
        columns = ("item", "label", "score", "true", "counted", "pixels")
        return replace(self, **{name: take(getattr(self, name), rows) for name in columns})

    @property
    def weights(self) -> Array | None:
        return take(self.items.weights, self.item) if self.pixels is None else self.pixels

    def at(self, threshold: float) -> "Outcomes":
        return replace(self, counted=self.score >= threshold)

    def relabelled(self, by_item: Array, count: int) -> "Outcomes":
        """With a property of the item, such as its slice, in place of the class."""
        return replace(self, label=by_item[self.item], class_count=count, has_tn=False)

    def whole_items(self) -> "Outcomes":
        """Each item as one truth, which is found if all of its labels are right."""
        count = self.items.count
        right = np.ones(count, bool)
        right[self.item[self.true != self.counted]] = False
        item, label = np.arange(count), np.zeros(count, int)
        return Outcomes(self.items, 1, False, item, label, np.ones(count), np.ones(count, bool), right)

    def by_class(self) -> list["Outcomes"]:
        """Each class as a task of its own."""
        parts = (self[rows] for rows in rows_by_key(self.label, self.class_count))
        return [replace(part, class_count=1, label=np.zeros_like(part.label)) for part in parts]

    def count_by(self, keys: Array, count: int) -> Counts:
        """TP, FP and FN for each key of the rows."""
        kinds = 4 * keys.astype(np.int64) + 2 * self.true + self.counted
        _, fp, fn, tp = total_by_key(kinds, 4 * count, self.weights).reshape(count, 4).T
        return Counts(tp=tp, fp=fp, fn=fn)

    def curve(self) -> Curve:
        """All classes together, under one threshold."""
        found = self.score > UNFOUND
        scored = self if found.all() else self[found]
        weights = self.weights
        unfound, positives = (int(x.sum()) if weights is None else weights[x].sum() for x in (~found, self.true))
        negatives = self.items.total * self.class_count - positives if self.has_tn else np.nan
        return Ranking.of(scored.true, scored.score, scored.weights).curve(unfound, negatives)

    def tallies(self, pool: bool = False) -> "Tallies":
        """The counts within each independent unit: by class, or with the classes pooled into one."""
        is_tallied = self.true | self.counted
        rows = self if is_tallied.all() else self[np.flatnonzero(is_tallied)]
        units, class_count = self.items.units(), 1 if pool else self.class_count
        keys = units.take(rows.item).astype(np.int64) * class_count + (0 if pool else rows.label)
        keys, places = distinct(keys, self.items.unit_count * class_count)
        trials = total_by_key(units, self.items.unit_count, self.items.weights) * (self.class_count if pool else 1)
        unit, label = np.divmod(keys, max(class_count, 1))
        weighted = self.weighted_counts()
        if weighted and pool:
            weighted = weighted.pooled()
        tallies = Tallies(class_count, self.has_tn, trials, unit, label, rows.count_by(places, len(keys)), weighted)
        if self.pixels is None:
            return tallies
        return replace(tallies, regions=self.tallies() if pool else tallies)

    def weighted_counts(self) -> WeightedCounts | None:
        if self.items.weights is None:
            return None
        outcome = 2 * ~self.counted + ~self.true  # its place in OUTCOMES
        return WeightedCounts.of(self.items, self.class_count, self.has_tn, self.item, self.label, outcome, self.score)


class Tallies(Frozen):
    """TP, FP and FN for each pair of a unit and a class that has any. The other pairs hold only TN."""

    class_count: int
    has_tn: bool
    trials: Array  # of each class, by unit
    unit: Array
    label: Array
    found: Counts
    weighted: WeightedCounts | None = None
    regions: "Tallies | None" = None  # where the trials are pixels: the tallies by class, even if these are pooled
    steps: Array | None = None  # where the classes are in order: the squared steps from truth to prediction, by unit

    @classmethod
    def of_labels(cls, truth: Array, pred: Array, class_count: int) -> "Tallies":
        """Each item as a unit. A prediction of `class_count` is no answer."""
        hit, false_positive = truth == pred, np.flatnonzero((truth != pred) & (pred < class_count))
        none = np.zeros(len(false_positive), int)
        found = Counts(tp=np.r_[hit, none], fp=np.r_[0 * hit, none + 1], fn=np.r_[~hit, none])
        unit, label = np.r_[np.arange(len(truth)), false_positive], np.r_[truth, pred[false_positive]]
        steps = squared_steps(truth, pred, class_count)
        return cls(class_count, True, np.ones(len(truth), int), unit, label, found, steps=steps)

    def completed(self, found: Counts, trials: Array) -> Counts:
        return with_tn(trials, tp=found.tp, fp=found.fp, fn=found.fn) if self.has_tn else found

    def by_unit(self) -> Counts:
        """The counts of every unit, including those that hold only TN. The tallies must have one class."""
        found = apply(lambda count: total_by_key(self.unit, len(self.trials), count), self.found)
        return self.completed(found, self.trials)

    def with_other_side(self, positive: int) -> "Tallies":
        """From the positive class of a binary task, both classes."""
        every = np.arange(len(self.trials))
        both = apply(np.ravel, both_sides(self.by_unit()))
        label = np.tile([1 - positive, positive], len(every))
        weighted = self.weighted.with_other_side(positive) if self.weighted else None
        return replace(self, class_count=2, unit=np.repeat(every, 2), label=label, found=both, weighted=weighted)

    def cells(self) -> Counts:
        return self.completed(self.found, self.trials[self.unit])

    def resampled(self, draws: Array) -> Counts:
        """The counts by class when each unit counts as often as it was drawn."""
        times = draws[self.unit]
        found = apply(lambda count: np.bincount(self.label, count * times, self.class_count), self.found)
        return self.completed(found, (self.trials * draws).sum())
