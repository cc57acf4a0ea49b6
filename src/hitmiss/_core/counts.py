"""The four outcomes, and every ratio of them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from hitmiss._core.arrays import Array, mean_of_defined, ratio
from hitmiss._core.messages import InputError, percentage

Count: TypeAlias = Any  # a number, or an array with one for each class, threshold or resample

OUTCOMES = ("tp", "fp", "fn", "tn")

# A ratio is part / (part + rest). Intervals, targets and tests read the two halves from here.
Halves: TypeAlias = Callable[["Counts"], tuple[Count, Count]]
RATIOS: dict[str, Halves] = {
    "precision": lambda c: (c.tp, c.fp),
    "recall": lambda c: (c.tp, c.fn),
    "specificity": lambda c: (c.tn, c.fp),
    "npv": lambda c: (c.tn, c.fn),
    "f1": lambda c: (2 * c.tp, c.fp + c.fn),
    "jaccard": lambda c: (c.tp, c.fp + c.fn),
    "accuracy": lambda c: (c.tp + c.tn, c.fp + c.fn),
    "fnr": lambda c: (c.fn, c.tp),
    "fpr": lambda c: (c.fp, c.tn),
}


@dataclass(frozen=True, kw_only=True)
class Counts:
    """The four outcomes of one class against the rest, and the metrics that follow from them. 0/0 is NaN.

    Parameters
    ----------
    tp, fp, fn : number or array
        The true positives (hits), false positives and false negatives (misses).
    tn : number or array, optional
        The true negatives. Leave it out where it is unknown, as for bounding boxes: a metric that needs it is NaN.

    Examples
    --------
    >>> print(hitmiss.Counts(tp=500, fp=300, fn=200).precision)
    0.625
    >>> print(hitmiss.Counts(tp=500, fp=300, fn=200))
    Counts(tp=500, fp=300, fn=200): precision 62.5%, recall 71.4%, F1 66.7%
    """

    tp: Count
    fp: Count
    fn: Count
    tn: Count = np.nan

    def __post_init__(self) -> None:
        for name in OUTCOMES:
            count = getattr(self, name)
            if isinstance(count, np.ndarray) and count.ndim:
                continue
            if not isinstance(count, int | float | np.number | np.ndarray):
                raise InputError(f"{name} must be a number or a NumPy array, but is {count!r}.")
            if not (0 <= count < 2**62 or count != count):
                raise InputError(f"{name} is {count}, but a count cannot be negative, nor 2**62 or more.")

    @property
    def _has_tn(self) -> bool:
        return not np.isnan(self.tn).all()

    def __repr__(self) -> str:
        known = OUTCOMES if self._has_tn else OUTCOMES[:3]
        return f"Counts({', '.join(f'{name}={getattr(self, name)!r}' for name in known)})"

    def __str__(self) -> str:
        if np.ndim(self.f1):
            return repr(self)
        ratios = {"precision": self.precision, "recall": self.recall, "F1": self.f1}
        if self._has_tn:
            ratios |= {"specificity": self.specificity, "accuracy": self.accuracy}
        texts = (f"{name} {'n/a' if np.isnan(value) else percentage(value, 1)}" for name, value in ratios.items())
        return f"{self!r}: {', '.join(texts)}"

    def __getitem__(self, index: Any) -> "Counts":
        return apply(lambda count: count[index], self)

    @property
    def support(self) -> Count:
        """The number of actual positives.

        Returns
        -------
        number or array
            TP + FN.

        Examples
        --------
        >>> hitmiss.Counts(tp=6, fp=2, fn=4, tn=8).support
        10
        """
        return self.tp + self.fn

    @property
    def predicted(self) -> Count:
        """The number of predicted positives.

        Returns
        -------
        number or array
            TP + FP.

        Examples
        --------
        >>> hitmiss.Counts(tp=6, fp=2, fn=4, tn=8).predicted
        8
        """
        return self.tp + self.fp

    @property
    def precision(self) -> Count:
        """The share of the predicted positives that are right: the positive predictive value.

        Returns
        -------
        number or array
            TP / (TP + FP).

        Examples
        --------
        >>> print(hitmiss.Counts(tp=6, fp=2, fn=4, tn=8).precision)
        0.75
        """
        return rate(self, "precision")

    @property
    def recall(self) -> Count:
        """The share of the actual positives that are found: sensitivity, or the true positive rate.

        Returns
        -------
        number or array
            TP / (TP + FN).

        Examples
        --------
        >>> print(hitmiss.Counts(tp=6, fp=2, fn=4, tn=8).recall)
        0.6
        """
        return rate(self, "recall")

    @property
    def specificity(self) -> Count:
        """The share of the actual negatives that are not flagged: the true negative rate.

        Returns
        -------
        number or array
            TN / (TN + FP).

        Examples
        --------
        >>> print(hitmiss.Counts(tp=6, fp=2, fn=4, tn=8).specificity)
        0.8
        """
        return rate(self, "specificity")

    @property
    def npv(self) -> Count:
        """The share of the predicted negatives that are right: the negative predictive value.

        Returns
        -------
        number or array
            TN / (TN + FN).

        Examples
        --------
        >>> print(round(hitmiss.Counts(tp=6, fp=2, fn=4, tn=8).npv, 3))
        0.667
        """
        return rate(self, "npv")

    @property
    def f1(self) -> Count:
        """The harmonic mean of precision and recall.

        Returns
        -------
        number or array
            2TP / (2TP + FP + FN).

        Examples
        --------
        >>> print(round(hitmiss.Counts(tp=6, fp=2, fn=4, tn=8).f1, 3))
        0.667
        """
        return rate(self, "f1")

    @property
    def accuracy(self) -> Count:
        """The share of all items that are right.

        Returns
        -------
        number or array
            (TP + TN) / (TP + FP + FN + TN).

        Examples
        --------
        >>> print(hitmiss.Counts(tp=6, fp=2, fn=4, tn=8).accuracy)
        0.7
        """
        return rate(self, "accuracy")

    @property
    def balanced_accuracy(self) -> Count:
        """The accuracy if positives and negatives were equally common.

        Returns
        -------
        number or array
            The mean of recall and specificity.

        Examples
        --------
        >>> print(round(hitmiss.Counts(tp=6, fp=2, fn=4, tn=8).balanced_accuracy, 3))
        0.7
        """
        return balanced_accuracy(both_sides(self))

    @property
    def mcc(self) -> Count:
        """The Matthews correlation coefficient of truth and prediction.

        Returns
        -------
        number or array
            From -1 to 1, where 0 is chance.

        Examples
        --------
        >>> print(round(hitmiss.Counts(tp=6, fp=2, fn=4, tn=8).mcc, 3))
        0.408
        """
        return mcc(both_sides(self))

    @property
    def kappa(self) -> Count:
        """Cohen's kappa: the agreement of truth and prediction beyond chance.

        Returns
        -------
        number or array
            At most 1, where 0 is chance.

        Examples
        --------
        >>> print(round(hitmiss.Counts(tp=6, fp=2, fn=4, tn=8).kappa, 3))
        0.4
        """
        return kappa(both_sides(self))


def apply(operation: Callable[[Array], Count], counts: Counts) -> Counts:
    """Do the same to each of the counts that is an array."""
    fields = {name: getattr(counts, name) for name in OUTCOMES}
    return Counts(**{name: operation(count) if getattr(count, "ndim", 0) else count for name, count in fields.items()})


def pooled(classes: Counts) -> Counts:
    return apply(lambda count: count.sum(-1), classes)


def both_sides(positive: Counts) -> Counts:
    """The counts of a binary task as those of two classes, along a new last axis: negative, then positive."""

    def pair(first: Count, second: Count) -> Array:
        return np.stack(np.broadcast_arrays(first, second), axis=-1)

    tp, fp, fn, tn = (getattr(positive, name) for name in OUTCOMES)
    return Counts(tp=pair(tn, tp), fp=pair(fn, fp), fn=pair(fp, fn), tn=pair(tp, tn))


def without_rounding_error(rest: Count, total: Count) -> Count:
    """What is left of a sum of weights may be only rounding, which would make an undefined ratio look defined."""
    return np.where(rest <= 1e-14 * total, 0, rest)


def with_tn(total: Count, *, tp: Count, fp: Count, fn: Count) -> Counts:
    """TN is whatever else there is in `total`."""
    return Counts(tp=tp, fp=fp, fn=fn, tn=without_rounding_error(total - (tp + fp + fn), total))


def rate(counts: Counts, name: str, zero_division: float | None = None) -> Count:
    return share(counts, RATIOS[name], zero_division)


def share(counts: Counts, halves: Halves, zero_division: float | None = None) -> Count:
    part, rest = halves(counts)
    value = ratio(part, part + rest)
    return value if zero_division is None else np.where(part + rest == 0, float(zero_division), value)[()]


# Each of the following is for a task that gives every item one class, and takes counts whose last axis is the class.


def accuracy(classes: Counts) -> Count:
    c = as_floats(classes)
    return ratio(c.tp.sum(-1), c.support.sum(-1))


def balanced_accuracy(classes: Counts) -> Count:
    c = as_floats(classes)
    return np.where(np.isnan(c.support.sum(-1)), np.nan, mean_of_defined(c.recall))[()]


def mcc(classes: Counts) -> Count:
    """Matthews' correlation coefficient. The items that got no answer are one more predicted class."""
    c = as_floats(classes)
    n = c.support.sum(-1)
    unanswered = without_rounding_error(n - c.predicted.sum(-1), n)
    truth_variance = (c.support * (c.tn + c.fp)).sum(-1)
    pred_variance = (c.predicted * (c.tn + c.fn)).sum(-1) + unanswered * (n - unanswered)
    return ratio(covariance(c), np.sqrt(truth_variance * pred_variance))


def kappa(classes: Counts) -> Count:
    """Cohen's kappa."""
    c = as_floats(classes)
    return ratio(covariance(c), (c.support * (c.tn + c.fn)).sum(-1))


def covariance(classes: Counts) -> Count:
    """Between the truth and the predictions, times the square of the number of items."""
    return (classes.tp * classes.tn - classes.fp * classes.fn).sum(-1)


def as_floats(counts: Counts) -> Counts:
    """Products of large counts overflow integers."""
    return apply(lambda count: count.astype(float), counts)
