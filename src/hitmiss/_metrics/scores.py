"""The metrics of a classifier's scores: how well they rank, and how well they are calibrated."""

from functools import partial

import numpy as np

from hitmiss._core.arrays import Array, ratio
from hitmiss._core.counts import Counts, rate
from hitmiss._core.metric import Metric, RankingMetric
from hitmiss._core.outcomes import Outcomes
from hitmiss._core.ranking import Ranking, RankingSample, Side
from hitmiss._stats.effective_sample_size import kish_size
from hitmiss._stats.interval_formulas import ap_interval, auc_interval, delong_variance, placements


def weight_by_unit(side: Side) -> Array:
    assert side.units is not None
    return np.bincount(side.units, side.weights)


def units_behind_auc(ranking: Ranking) -> float:
    """A high ROC AUC varies about half as much as a share of the scarcer side would."""
    return 2 * np.minimum(kish_size(weight_by_unit(ranking.positives)), kish_size(weight_by_unit(ranking.negatives)))


def units_behind_ap(ranking: Ranking) -> float:
    """Where a unit of negatives is heavier than one of positives, it sets how far one error moves AP."""
    positives, negatives = weight_by_unit(ranking.positives), weight_by_unit(ranking.negatives)
    return np.fmin(kish_size(positives), ratio(positives.sum() * negatives.sum(), negatives @ negatives))


def paired_delong_variance(old: Outcomes, new: Outcomes) -> float:
    before, after = placements(old.true, old.score), placements(new.true, new.score)
    return delong_variance(after[0] - before[0], after[1] - before[1])


def standardised_partial_auc(max_fpr: float, sample: RankingSample) -> float:
    return partial_auc_of(sample.curve().counts, max_fpr)


def partial_auc_of(counts: Counts, max_fpr: float) -> float:
    """From the counts along a curve, on McClish's scale, on which chance is 0.5 and a perfect ranking 1."""
    fpr, recall = rate(counts, "fpr"), counts.recall
    if np.isnan(fpr[-1] + recall[-1]):
        return np.nan
    end = np.searchsorted(fpr, max_fpr, "right")
    last = np.interp(max_fpr, fpr[end - 1 : end + 1], recall[end - 1 : end + 1])
    area, chance = np.trapezoid(np.r_[recall[:end], last], np.r_[fpr[:end], max_fpr]), max_fpr**2 / 2
    return float(0.5 + 0.5 * (area - chance) / (max_fpr - chance))


def partial_auc(max_fpr: float) -> RankingMetric:
    """The area under the ROC curve up to a false-positive rate."""

    def units_behind(ranking: Ranking) -> float:
        """Only that share of the negatives plays a part."""
        positives, negatives = weight_by_unit(ranking.positives), weight_by_unit(ranking.negatives)
        return 2 * np.minimum(kish_size(positives), max_fpr * kish_size(negatives))

    formula = partial(standardised_partial_auc, max_fpr)
    return RankingMetric("partial_auc", "partial AUC", formula, units_behind, averaged=True)


ROC_AUC = RankingMetric(
    "roc_auc",
    "ROC AUC",
    lambda sample: sample.areas()[0],
    units_behind_auc,
    undefined_when="it needs both positives and negatives",
    averaged=True,
    ranking_interval=auc_interval,
    paired_variance=paired_delong_variance,
)
AVERAGE_PRECISION = RankingMetric(
    "ap",
    "AP",
    lambda sample: sample.areas()[1],
    units_behind_ap,
    undefined_when="no true examples",
    averaged=True,
    ranking_interval=ap_interval,
)
BRIER = Metric("brier", "Brier score", higher_is_better=False, highest=2)
LOG_LOSS = Metric("log_loss", "log loss", higher_is_better=False, highest=np.inf)
ECE = Metric("ece", "ECE", higher_is_better=False)
