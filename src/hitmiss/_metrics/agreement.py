"""The metrics of how well the predictions agree with the truth over all classes."""

from functools import partial

from msgspec.structs import replace

from hitmiss._core.counts import RATIOS, Counts, accuracy, balanced_accuracy, kappa, mcc, pooled, share
from hitmiss._core.interval import Interval
from hitmiss._core.metric import CountMetric, Evidence, Metric, Proportion, Style
from hitmiss._metrics.ratios import wilson_interval
from hitmiss._stats.interval_formulas import ratio_interval
from hitmiss._stats.significance import mcnemar

RIGHT_ITEMS = Proportion(RATIOS["recall"], of_items=True)
ONE_CLASS = "the truth or the predictions hold only one class"


def wrong_and_right(counts: Counts) -> tuple[float, float]:
    right, wrong = RATIOS["accuracy"](counts)
    return wrong, right


def hamming_interval(evidence: Evidence, level: float) -> Interval:
    return ratio_interval(evidence.counts, RATIOS["accuracy"], level, evidence.tallies).mirrored()


def subset_accuracy_interval(evidence: Evidence, level: float) -> Interval:
    assert evidence.outcomes  # the labels of one item are never independent trials
    whole_items = evidence.outcomes.whole_items()
    tallies = whole_items.tallies()
    clusters = None if whole_items.items.independent else tallies
    return ratio_interval(pooled(tallies.found), RATIOS["recall"], level, clusters)


# With all classes pooled, each item is one truth, so its interval is that of the pooled recall.
ACCURACY = CountMetric(
    "accuracy",
    "accuracy",
    lambda sample: accuracy(sample.classes),
    style=Style.PERCENT,
    closed_form=partial(wilson_interval, RATIOS["recall"]),
    proportion=RIGHT_ITEMS,
    exact_test=mcnemar,
)
BINARY_ACCURACY = replace(ACCURACY, closed_form=partial(wilson_interval, RATIOS["accuracy"]))
BALANCED_ACCURACY = CountMetric(
    "balanced_accuracy",
    "balanced accuracy",
    lambda sample: balanced_accuracy(sample.classes),
    style=Style.PERCENT,
    rests_on=RATIOS["recall"],
    mean_of="recall",
)
MCC = CountMetric("mcc", "MCC", lambda sample: mcc(sample.classes), lowest=-1, undefined_when=ONE_CLASS)
KAPPA = CountMetric("kappa", "kappa", lambda sample: kappa(sample.classes), lowest=-1, undefined_when=ONE_CLASS)
HAMMING_LOSS = CountMetric(
    "hamming_loss",
    "Hamming loss",
    lambda sample: share(sample.counts, wrong_and_right),
    higher_is_better=False,
    closed_form=hamming_interval,
)
SUBSET_ACCURACY = Metric(
    "subset_accuracy",
    "subset accuracy",
    style=Style.PERCENT,
    closed_form=subset_accuracy_interval,
    proportion=RIGHT_ITEMS,
)
TOP_K_ACCURACY = Metric("top_k_accuracy", "top-k accuracy", style=Style.PERCENT)
