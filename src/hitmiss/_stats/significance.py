"""Tests of whether a difference is more than chance."""

import math

import numpy as np

from hitmiss._core.arrays import Array, ratio


def holm(p_values: Array) -> Array:
    """Corrected so that the chance of any false finding is at most the level tested at. NaN is no test."""
    order = np.argsort(p_values)[: np.count_nonzero(~np.isnan(p_values))]
    corrected = np.full(len(p_values), np.nan)
    corrected[order] = np.minimum(np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1)), 1)
    return corrected


def fisher(errors: int, trials: int, all_errors: int, all_trials: int) -> float:
    """One-sided: the chance that a slice of this size holds this many of the errors, or more."""

    def log_choose(n: int, k: int) -> float:
        return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)

    hits = all_trials - all_errors
    exactly = log_choose(all_errors, errors) + log_choose(hits, trials - errors) - log_choose(all_trials, trials)
    k = np.arange(errors, min(trials, all_errors), dtype=float)
    one_more = np.log((all_errors - k) * (trials - k) / ((k + 1) * (hits - trials + k + 1)))
    return min(float(np.exp(exactly + np.r_[0, np.cumsum(one_more)]).sum()), 1)


def sign_flip_test(leads: Array) -> float:
    """One-sided and exact: the chance of so high a sum, if each of these whole numbers were as likely negative."""
    chances = np.ones(1)  # of each sum of the positive ones
    for size in np.abs(leads[leads != 0]).tolist():
        chances = (np.r_[chances, np.zeros(size)] + np.r_[np.zeros(size), chances]) / 2
    return min(float(chances[leads[leads > 0].sum() :].sum()), 1)


def mcnemar(fixed: int, broken: int) -> float:
    from scipy.special import bdtr

    return min(2 * float(bdtr(min(fixed, broken), fixed + broken, 0.5)), 1) if fixed + broken else 1.0


def normal_p(change: Array | float, variance: Array | float) -> Array:
    """Two-sided."""
    from scipy.special import ndtr

    return np.where(change == 0, 1, 2 * ndtr(-np.abs(ratio(change, np.sqrt(variance)))))


def score_test(inside: Array, errors: Array, trials: Array, unit: Array, stratum: Array) -> tuple[float, float]:
    """One-sided, with the variance taken between units. Rows are compared only within their stratum.

    Returns the p-value, and the errors inside beyond what the strata would lead one to expect.
    """
    totals = np.bincount(stratum, trials)
    error_rate, share = (
        np.nan_to_num(ratio(np.bincount(stratum, x), totals))[stratum] for x in (errors, trials * inside)
    )
    by_unit = np.bincount(unit, (inside - share) * (errors - error_rate * trials))
    excess = float(by_unit.sum())
    return (math.erfc(excess / math.sqrt(2 * np.square(by_unit).sum())) / 2 if excess > 1e-9 else 1.0), excess


def shuffle_test(inside: Array, errors: Array, trials: Array, unit: Array) -> float:
    """One-sided, against dealing whole units to the slice at random. Trials within a unit may be alike in any way."""
    sizes = np.bincount(unit, trials)
    residuals = np.bincount(unit, errors) - sizes * errors.sum() / trials.sum()
    shares = ratio(np.bincount(unit, trials * inside), sizes)[sizes > 0]
    excess = errors[inside].sum() - trials[inside].sum() * errors.sum() / trials.sum()
    variance = np.square(shares - shares.mean()).sum() * np.square(residuals).sum() / max(len(shares) - 1, 1)
    return math.erfc(excess / math.sqrt(2 * variance)) / 2 if excess > 1e-9 and variance > 0 else 1.0


def binomial_bound(errors: float, trials: int, expected: float) -> float:
    """At least the chance of so many errors, however the expected ones are spread over the trials (Hoeffding, 1956)."""
    from scipy.special import bdtrc

    return float(bdtrc(round(errors) - 1, trials, max(expected, 0) / trials)) if errors >= expected + 1 else 1.0


def deviance_z(
    errors: Array | float, trials: Array | float, all_errors: Array | float, all_trials: Array | float
) -> Array:
    """How much worse slices are than the rest, as the signed root of the G statistic. It ranks; it does not test."""

    def log_likelihood(wrong: Array | float, total: Array | float) -> Array:
        parts = np.array(np.broadcast_arrays(wrong, total - wrong), float)
        with np.errstate(invalid="ignore", divide="ignore"):
            return np.where((parts > 1e-9) & (total > 1e-9), parts * np.log(parts / total), 0).sum(axis=0)

    apart = log_likelihood(errors, trials) + log_likelihood(all_errors - errors, all_trials - trials)
    gain = np.maximum(apart - log_likelihood(all_errors, all_trials), 0)
    return np.sign(errors * all_trials - all_errors * trials) * np.sqrt(2 * gain)
