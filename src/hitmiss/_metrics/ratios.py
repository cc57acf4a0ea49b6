"""The numbers of items and outcomes, and the metrics that are a share of them. A share has Wilson's interval."""

from functools import partial

import numpy as np
from msgspec.structs import replace

from hitmiss._core.arrays import ratio
from hitmiss._core.counts import RATIOS, Halves, share
from hitmiss._core.interval import Interval
from hitmiss._core.metric import CountMetric, Evidence, Metric, Proportion, Style, total
from hitmiss._stats.interval_formulas import per_image_interval, ratio_interval

N = total("n", "n", lambda sample: sample.size)
IMAGES = total("images", "images", lambda sample: sample.size)
OBJECTS = total("objects", "objects", lambda sample: sample.counts.support)
PREDICTED = total("predicted", "predicted", lambda sample: sample.counts.predicted)
TP = total("tp", "TP", lambda sample: sample.counts.tp)
FP = total("fp", "FP", lambda sample: sample.counts.fp)
FN = total("fn", "FN", lambda sample: sample.counts.fn)
TN = total("tn", "TN", lambda sample: sample.counts.tn)

# The task gives the support itself, since it is known even where there is no threshold to count at.
SUPPORT = Metric("support", "support", style=Style.COUNT)
TN_IMAGES = Metric("tn_images", "TN images", style=Style.COUNT)


def wilson_interval(halves: Halves, evidence: Evidence, level: float) -> Interval | None:
    """None for a ratio that needs the true negatives, where those are unknown."""
    trials = np.add(*halves(evidence.counts))
    if trials.size and np.isnan(trials).all():
        return None
    return ratio_interval(evidence.counts, halves, level, evidence.tallies)


def proportion(
    key: str,
    title: str,
    halves: Halves,
    *,
    undefined_when: str = "",
    averaged: bool = False,
    higher_is_better: bool = True,
) -> CountMetric:
    """The metric part / (part + rest), where `halves` gives the part and the rest of some counts."""
    return CountMetric(
        key,
        title,
        lambda sample: share(sample.counts, halves, sample.zero_division),
        style=Style.PERCENT,
        higher_is_better=higher_is_better,
        undefined_when=undefined_when,
        averaged=averaged,
        closed_form=partial(wilson_interval, halves),
        proportion=Proportion(halves),
        rests_on=halves,
    )


def f1_interval(evidence: Evidence, level: float) -> Interval:
    """F1 counts each TP twice, so it is no share of trials. The Jaccard index J is one, and F1 is 2J / (1 + J)."""
    low, high, method = ratio_interval(evidence.counts, RATIOS["jaccard"], level, evidence.tallies)
    return Interval(2 * low / (1 + low), 2 * high / (1 + high), method)


def fp_per_image_interval(evidence: Evidence, level: float) -> Interval:
    assert evidence.tallies and evidence.outcomes  # boxes are never independent trials
    return per_image_interval(evidence.tallies.by_unit().fp, np.bincount(evidence.outcomes.items.units()), level)


PRECISION = proportion("precision", "precision", RATIOS["precision"], undefined_when="never predicted", averaged=True)
RECALL = proportion("recall", "recall", RATIOS["recall"], undefined_when="no true examples", averaged=True)
SPECIFICITY = proportion("specificity", "specificity", RATIOS["specificity"], undefined_when="no negatives")
NPV = proportion("npv", "NPV", RATIOS["npv"], undefined_when="always predicted")
FNR = proportion("fnr", "FNR", RATIOS["fnr"], higher_is_better=False)
FPR = proportion("fpr", "FPR", RATIOS["fpr"], higher_is_better=False)
SELECTION_RATE = proportion("selection_rate", "selection rate", lambda c: (c.tp + c.fp, c.fn + c.tn))
PREVALENCE = proportion("prevalence", "prevalence", lambda c: (c.tp + c.fn, c.fp + c.tn))
F1 = replace(
    proportion("f1", "F1", RATIOS["f1"], undefined_when="neither true nor predicted", averaged=True),
    closed_form=f1_interval,
    rests_on=RATIOS["jaccard"],
)
FP_PER_IMAGE = CountMetric(
    "fp_per_image",
    "FP per image",
    lambda sample: ratio(sample.counts.fp, sample.size),
    higher_is_better=False,
    highest=np.inf,
    closed_form=fp_per_image_interval,
)
