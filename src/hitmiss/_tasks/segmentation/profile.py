"""The metrics and the words of a model that gives each pixel a class."""

from hitmiss._core.profile import Profile, Words
from hitmiss._metrics.ratios import PRECISION, RECALL
from hitmiss._metrics.segmentation import DICE, IOU, MEAN_DICE, MEAN_IOU, PIXEL_ACCURACY, PIXELS
from hitmiss._metrics.totals import FN, FP, IMAGES, PREDICTED, SUPPORT, TP

SEGMENTATION = Profile(
    name="segmentation",
    title="Semantic segmentation",
    metrics=(IMAGES, PIXELS, PIXEL_ACCURACY, MEAN_IOU, MEAN_DICE),
    class_metrics=(SUPPORT, PREDICTED, TP, FP, FN, PRECISION, RECALL, IOU, DICE),
    headline=(PIXEL_ACCURACY, MEAN_IOU),
    slider=(PIXEL_ACCURACY, MEAN_IOU, MEAN_DICE),
    slice_columns=(IMAGES, PIXEL_ACCURACY, MEAN_IOU),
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
