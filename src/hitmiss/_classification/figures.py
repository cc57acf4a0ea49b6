"""The summary that each kind of classifier derives from its counts."""

from hitmiss._core.arrays import ratio
from hitmiss._core.counts import OUTCOMES, Counts, agreement, both_sides, rate
from hitmiss._core.task import Figures

CLASS_RATIOS = ("precision", "recall", "specificity", "npv", "f1")


def binary_figures(positive: Counts, zero_division: float | None) -> Figures:
    return {
        **{name: getattr(positive, name) for name in OUTCOMES},
        **{name: rate(positive, name, zero_division) for name in CLASS_RATIOS},
        **agreement(both_sides(positive)),
    }


def hamming_loss(classes: Counts) -> float:
    wrong = (classes.fp + classes.fn).sum(-1)
    return ratio(wrong, wrong + (classes.tp + classes.tn).sum(-1))
