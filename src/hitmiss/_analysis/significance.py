"""Tests of whether a difference is more than chance."""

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
    from scipy.special import gammaln

    def log_choose(n: int, k: Array | int) -> Array:
        return gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)

    more = np.arange(errors, min(trials, all_errors) + 1)
    ways = log_choose(all_errors, more) + log_choose(all_trials - all_errors, trials - more)
    return min(float(np.exp(ways - log_choose(all_trials, trials)).sum()), 1)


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
    from scipy.special import ndtr

    totals = np.bincount(stratum, trials)
    error_rate, share = (
        np.nan_to_num(ratio(np.bincount(stratum, x), totals))[stratum] for x in (errors, trials * inside)
    )
    by_unit = np.bincount(unit, (inside - share) * (errors - error_rate * trials))
    excess = float(by_unit.sum())
    return (float(ndtr(-excess / np.sqrt(by_unit @ by_unit))) if excess > 1e-9 else 1.0), excess
