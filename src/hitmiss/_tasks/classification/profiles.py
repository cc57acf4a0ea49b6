"""The metrics and the words of each kind of classifier."""

from hitmiss._core.profile import Profile, Words
from hitmiss._metrics.agreement import (
    ACCURACY,
    BALANCED_ACCURACY,
    BINARY_ACCURACY,
    HAMMING_LOSS,
    KAPPA,
    MCC,
    SUBSET_ACCURACY,
    TOP_K_ACCURACY,
)
from hitmiss._metrics.diagnostic import LR_NEGATIVE, LR_POSITIVE, YOUDEN
from hitmiss._metrics.ratios import (
    F1,
    FN,
    FNR,
    FP,
    FPR,
    NPV,
    PRECISION,
    PREDICTED,
    RECALL,
    SELECTION_RATE,
    SPECIFICITY,
    SUPPORT,
    TN,
    TP,
    N,
)
from hitmiss._metrics.scores import AVERAGE_PRECISION, BRIER, ECE, LOG_LOSS, ROC_AUC

ONE_AGAINST_REST = (TP, FP, FN, TN, PRECISION, RECALL, SPECIFICITY, NPV, F1)
RANKING = (ROC_AUC, AVERAGE_PRECISION)
AGREEMENT = (BALANCED_ACCURACY, MCC, KAPPA)
DIAGNOSTIC = (LR_POSITIVE, LR_NEGATIVE, YOUDEN)
CALIBRATION = (BRIER, LOG_LOSS, ECE)
CLASS_METRICS = (SUPPORT, PREDICTED, *ONE_AGAINST_REST, *RANKING)
YES_OR_NO_SLIDER = (TP, FP, FN, TN, RECALL, PRECISION, F1, SPECIFICITY)

BINARY = Profile(
    name="binary",
    title="Binary classifier",
    metrics=(N, *ONE_AGAINST_REST, BINARY_ACCURACY, *AGREEMENT, *DIAGNOSTIC, *RANKING, *CALIBRATION, TOP_K_ACCURACY),
    class_metrics=CLASS_METRICS,
    headline=(RECALL, PRECISION),
    slider=YES_OR_NO_SLIDER,
    slice_columns=(N, SELECTION_RATE, PRECISION, RECALL, FPR),
    slice_rates=(SELECTION_RATE, FNR, FPR),
    compared_by_slice=(PRECISION, RECALL, F1, BINARY_ACCURACY),
    brief=(SPECIFICITY, NPV, F1, BINARY_ACCURACY, *RANKING, TOP_K_ACCURACY),
    one_class_per_item=True,
)
MULTICLASS = Profile(
    name="multiclass",
    title="Multiclass classifier",
    metrics=(N, ACCURACY, *AGREEMENT, *CALIBRATION, TOP_K_ACCURACY),
    class_metrics=CLASS_METRICS,
    headline=(ACCURACY,),
    slider=(TP, FP, FN, ACCURACY, BALANCED_ACCURACY, PRECISION),
    slice_columns=(N, ACCURACY, F1, ROC_AUC),
    slice_rates=(FNR, FPR),
    compared_by_slice=(ACCURACY,),
    brief=(BALANCED_ACCURACY, TOP_K_ACCURACY),
    one_class_per_item=True,
    words=Words(
        tiles={
            "tp": ("right", "given their true class"),
            "fp": ("wrong", "given another class"),
            "fn": ("no answer", "scored below the threshold"),
        }
    ),
)
MULTILABEL = Profile(
    name="multilabel",
    title="Multilabel classifier",
    metrics=(N, SUBSET_ACCURACY, HAMMING_LOSS),
    class_metrics=CLASS_METRICS,
    headline=(SUBSET_ACCURACY,),
    slider=YES_OR_NO_SLIDER,
    slice_columns=(N, SUBSET_ACCURACY, FNR, FPR),
    slice_rates=(FNR, FPR),
    compared_by_slice=(PRECISION, RECALL, F1),
    words=Words(truths="labels", predictions="labels given"),
)
PROFILES = {profile.name: profile for profile in (BINARY, MULTICLASS, MULTILABEL)}
