"""The metrics of label maps. All of them pool the pixels of all images first."""

from dataclasses import replace

from hitmiss._core.arrays import mean_of_defined
from hitmiss._core.counts import RATIOS, share
from hitmiss._core.metric import CountMetric, Proportion, Style, Total
from hitmiss._metrics.agreement import ACCURACY
from hitmiss._metrics.ratios import F1, proportion

PIXELS = Total("n", "pixels", lambda sample: sample.counts.support)
# A trial is a pixel, not a whole item, and McNemar's test would take neighbours as independent.
PIXEL_ACCURACY = replace(ACCURACY, title="pixel accuracy", proportion=Proportion(RATIOS["recall"]), exact_test=None)
IOU = proportion("iou", "IoU", RATIOS["jaccard"], undefined_when="neither true nor predicted", averaged=True)
DICE = replace(F1, title="Dice")
MEAN_IOU = CountMetric(
    "miou",
    "mean IoU",
    lambda sample: mean_of_defined(share(sample.shown or sample.classes, RATIOS["jaccard"])),
    style=Style.PERCENT,
    mean_of=IOU.key,
)
MEAN_DICE = CountMetric(
    "mean_dice",
    "mean Dice",
    lambda sample: mean_of_defined((sample.shown or sample.classes).f1),
    style=Style.PERCENT,
    mean_of=DICE.key,
)
