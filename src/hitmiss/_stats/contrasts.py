"""Differences between independent estimates: the widest gap between groups, and the change between two test sets.

A difference's interval is recovered from those of its two sides (Zou and Donner's MOVER), and so allows for groups,
weights and strata just as those do. On independent rows it is Newcombe's interval for two proportions.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from hitmiss._core.arrays import Array
from hitmiss._core.counts import Count
from hitmiss._core.frozen import Frozen
from hitmiss._core.metric import Metric, Style
from hitmiss._core.profile import Profile
from hitmiss._core.task import MetricValues
from hitmiss._stats.effective_sample_size import normal_quantile
from hitmiss._stats.interval_formulas import ROWS_FOR_WILSON, wilson

LARGEST_Z, HALVINGS = 32, 32
NO_GAP = dict.fromkeys(("highest", "lowest", "difference", "low", "high", "p"))


class Estimates(Frozen):
    """Metrics with their confidence intervals at one level, and the limits of each metric."""

    level: float
    value: Array
    low: Array
    high: Array
    lowest: Array
    highest: Array

    @classmethod
    def of(cls, each: Sequence[tuple[Metric, float, float, float]], level: float) -> "Estimates":
        rows = [(*numbers, metric.lowest, metric.highest) for metric, *numbers in each]
        return cls(level, *np.array(rows, float).reshape(-1, 5).T)

    @np.errstate(all="ignore")
    def reaches(self, stretch: Count) -> tuple[Array, Array]:
        """How far each interval would reach down and up, if its normal quantile were `stretch` times as large."""
        span = self.highest - self.lowest
        share, low, high = ((x - self.lowest) / span for x in (self.value, self.low, self.high))
        below, above = reach_down(share, low, stretch, self.level), reach_down(1 - share, 1 - high, stretch, self.level)
        has_limit = np.isfinite(span)  # without one, an interval is taken to grow in proportion
        return (
            np.where(has_limit, span * below, stretch * (self.value - self.low)),
            np.where(has_limit, span * above, stretch * (self.high - self.value)),
        )


def reach_down(share: Array, low: Array, stretch: Count, level: float) -> Array:
    """On the number of trials whose Wilson interval ends at `low`.

    Where few of them succeeded or failed, Wilson's bound takes one error in a tiny group for a finding, so Clopper
    and Pearson's serves.
    """
    z = normal_quantile(level)
    size = z**2 * low * (1 - low) / (share - low) ** 2
    moved = np.array(wilson(share, size / stretch**2, level).low)
    few = (size > 0) & (size * np.minimum(share, 1 - share) < ROWS_FOR_WILSON - 1e-6)
    if few.any():
        from scipy.special import betaincinv

        risk = np.broadcast_to(two_sided(z * stretch) / 2, share.shape)
        moved[few] = betaincinv((size * share)[few], (size * (1 - share))[few] + 1, risk[few])
    return np.where(share > low, share - np.nan_to_num(moved), 0)


def two_sided(z: Count) -> Array:
    """The normal tails beyond `z`. Loading SciPy would take longer than most slicing does."""
    return np.vectorize(math.erfc, otypes=[float])(z / math.sqrt(2))


def p_value(excludes_zero: Callable[[Array], Array], shape: tuple[int, ...], level: float) -> Array:
    """Two-sided, from the largest stretch at which an interval still excludes 0."""
    z = normal_quantile(level)
    below, above = np.zeros(shape), np.full(shape, LARGEST_Z / z)
    for _ in range(HALVINGS):
        middle = (below + above) / 2
        excludes = excludes_zero(middle)
        below, above = np.where(excludes, middle, below), np.where(excludes, above, middle)
    return two_sided(below * z)


def widest_gap(names: Sequence[str], groups: Estimates, level: float) -> MetricValues:
    """The highest and the lowest of many groups differ even if all are alike.

    So the lower end and the p-value have Bonferroni's correction over all pairs. The upper end needs none, since only
    the pair that is truly farthest apart has to lie below it.
    """
    if len(names) < 2:
        return dict(NO_GAP)
    differences, pairs = np.subtract.outer(groups.value, groups.value), len(names) * (len(names) - 1) // 2
    np.fill_diagonal(differences, -np.inf)

    def least(stretch: Count) -> Array:
        return (differences - np.hypot.outer(*groups.reaches(stretch))).max()

    below, above = groups.reaches(1)
    order = np.argsort(groups.value, kind="stable")
    return {
        "highest": names[order[-1]],
        "lowest": names[order[0]],
        "difference": differences.max(),
        "low": max(least(normal_quantile(1 - (1 - level) / pairs) / normal_quantile(level)), 0.0),
        "high": (differences + np.hypot.outer(above, below)).max(),
        "p": min(pairs * float(p_value(lambda stretch: least(stretch) > 0, (), level)), 1.0),
    }


def gaps_of(slices: Mapping[str, MetricValues], profile: Profile, level: float) -> dict[str, MetricValues]:
    """For each rate of one column's slices. A slice in which a rate is undefined takes no part in its gap."""
    gaps = {}
    for metric in (*profile.metrics, *profile.slice_rates):
        intervals = {name: of["intervals"][metric.key] for name, of in slices.items() if metric.key in of["intervals"]}
        if intervals and metric.style is Style.PERCENT:
            known = {name: ends for name, ends in intervals.items() if not np.isnan(ends.low)}
            groups = Estimates.of(
                [(metric, slices[name][metric.key], x.low, x.high) for name, x in known.items()], level
            )
            gaps[metric.key] = widest_gap(list(known), groups, level)
    return gaps


def changes_between(old: Estimates, new: Estimates, level: float) -> Iterator[MetricValues]:
    change = new.value - old.value

    def ends(stretch: Count) -> tuple[Array, Array]:
        (old_below, old_above), (new_below, new_above) = old.reaches(stretch), new.reaches(stretch)
        return change - np.hypot(new_below, old_above), change + np.hypot(new_above, old_below)

    def excludes_zero(stretch: Array) -> Array:
        low, high = ends(stretch)
        return (low > 0) | (high < 0)

    is_known = ~np.isnan(change + old.low + new.low)
    low, high, p = np.where(is_known, [*ends(1), p_value(excludes_zero, change.shape, level)], np.nan)
    columns = {"old": old.value, "new": new.value, "change": change, "low": low, "high": high, "p": p}
    return (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))


def parts_of(document: Mapping[str, Any]) -> dict[tuple[str, ...], tuple[MetricValues, MetricValues]]:
    """The metrics and the intervals of each part of an evaluation's JSON, by its path."""
    intervals = document["intervals"]
    parts: dict[tuple[str, ...], Any] = {
        (x,): (document.get(x, {}), intervals.get(x, {})) for x in ("summary", "macro")
    }
    for name, values in document.get("classes", {}).items():
        parts["classes", name] = values, intervals["classes"].get(name, {})
    for column, slices in document.get("slices", {}).items():
        parts |= {("slices", column, name): (values, values["intervals"]) for name, values in slices.items()}
    return parts


def unpaired_difference(
    old: Mapping[str, Any], new: Mapping[str, Any], profile: Profile, level: float
) -> dict[str, Any]:
    """From the JSON of two evaluations: the change in each metric to which both give an interval."""
    sides = parts_of(old), parts_of(new)
    if old.get("classes", {}).keys() != new.get("classes", {}).keys():  # the means would be of different things
        del sides[1]["macro",]
    shared = [
        (path, key)
        for path, (_, intervals) in sides[1].items()
        for key in intervals
        if path in sides[0] and key in sides[0][path][1]
    ]

    def estimates(parts: Mapping[tuple[str, ...], tuple[MetricValues, MetricValues]]) -> Estimates:
        rows = []
        for path, key in shared:
            values, intervals = parts[path]
            low, high = intervals[key]["low"], intervals[key]["high"]
            rows.append((profile.metric(key), values[key], low, np.inf if high is None else high))
        return Estimates.of(rows, level)

    found: dict[str, Any] = {"summary": {}, "macro": {}, "classes": {}}
    for (path, key), change in zip(
        shared, changes_between(estimates(sides[0]), estimates(sides[1]), level), strict=True
    ):
        section = found
        for name in path:
            section = section.setdefault(name, {})
        section[key] = change
    return found
