"""The metrics and the words of label maps. Every metric pools the pixels of all images first."""

from msgspec.structs import replace

from hitmiss._core.arrays import mean_of_defined
from hitmiss._core.counts import RATIOS, share
from hitmiss._core.metric import CountMetric, Proportion, Style, total
from hitmiss._core.profile import Profile, Words
from hitmiss._metrics.agreement import ACCURACY
from hitmiss._metrics.ratios import F1, FN, FNR, FP, IMAGES, PRECISION, PREDICTED, RECALL, SUPPORT, TP, proportion

PIXELS = total("n", "pixels", lambda sample: sample.counts.support)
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
SEGMENTATION = Profile(
    name="segmentation",
    title="Semantic segmentation",
    metrics=(IMAGES, PIXELS, PIXEL_ACCURACY, MEAN_IOU, MEAN_DICE),
    class_metrics=(SUPPORT, PREDICTED, TP, FP, FN, PRECISION, RECALL, IOU, DICE),
    headline=(PIXEL_ACCURACY, MEAN_IOU),
    slider=(PIXEL_ACCURACY, MEAN_IOU, MEAN_DICE),
    slice_columns=(IMAGES, PIXEL_ACCURACY, MEAN_IOU),
    slice_rates=(FNR,),
    compared_by_slice=(PIXEL_ACCURACY,),
    words=Words(
        input="label maps",
        item="image",
        error="wrong pixel",
        examples="pixels",
        truths="regions",
        answered="pixels",
        predictions="pixels",
        evidence="images with",
        no_class="(ignored)",
        no_answer="Of the wrong ones, {count} were predicted as an ignored value.",
        tiles={
            "accuracy": ("pixel accuracy", "of all pixels, the share right"),
            "miou": ("mean IoU", "overlap over union, with each class counting the same"),
            "mean_dice": ("mean Dice", "the F1 of the pixels, with each class counting the same"),
        },
    ),
)
