"""The metrics and the words of a detector, under each protocol."""

from msgspec.structs import replace

from hitmiss._core.profile import Profile, Words
from hitmiss._metrics.mean_ap import AP, AP_50, AP_75, FREQUENCIES, MAP, mean_ap, mean_ar
from hitmiss._metrics.ratios import (
    F1,
    FN,
    FNR,
    FP,
    FP_PER_IMAGE,
    IMAGES,
    OBJECTS,
    PRECISION,
    PREDICTED,
    RECALL,
    SUPPORT,
    TN_IMAGES,
    TP,
)
from hitmiss._tasks.detection.protocols import Protocol

DRAWN = {
    "box": ("box", "boxes"),
    "mask": ("mask", "masks"),
    "keypoints": ("pose", "poses"),
    "rotated": ("box", "boxes"),
}
WORDS = Words(
    item="image",
    examples="objects",
    truths="objects",
    negatives="images",
    no_class="(background)",
)


def detection_profile(protocol: Protocol) -> Profile:
    convention, has_levels = protocol.convention, len(protocol.levels) > 1
    levels, sizes = ("50", "75") if has_levels else (), tuple(convention.size_ranges)
    frequencies = FREQUENCIES if convention.by_frequency else ()
    recall_levels = levels if convention.recall_by_level else ()
    mean_aps = [MAP, *map(mean_ap, (*levels, *sizes, *frequencies))]
    mean_ars = list(map(mean_ar, (*map(str, protocol.recall_caps), *recall_levels, *sizes)))
    areas = (AP, AP_50, AP_75) if has_levels else (AP,)
    one, several = DRAWN[protocol.shape]
    return Profile(
        name="detection",
        title="Detector",
        metrics=(IMAGES, TP, FP, FN, FP_PER_IMAGE, PRECISION, RECALL, F1, *mean_aps, *mean_ars),
        class_metrics=(SUPPORT, PREDICTED, TP, FP, FN, TN_IMAGES, PRECISION, RECALL, F1, *areas),
        headline=(RECALL, PRECISION),
        slider=(TP, FP, FN, RECALL, PRECISION, F1, FP_PER_IMAGE),
        slice_columns=(OBJECTS, PRECISION, RECALL),
        slice_rates=(FNR,),
        compared_by_slice=(PRECISION, RECALL, F1),
        side_by_side=(mean_aps, mean_ars) if has_levels else (),
        words=replace(WORDS, predictions=f"{several} drawn", scored=several, prediction=one),
    )
