"""Advice on moving the threshold: to the cheapest one, or else to that of the best F1."""

import dataclasses
from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace

from hitmiss._core.arrays import Array
from hitmiss._core.counts import Counts
from hitmiss._core.messages import amount, percentage
from hitmiss._explain.findings import Advice, FalsePositives
from hitmiss._explain.weighted_errors import WeightedErrors
from hitmiss._stats.cross_validation import best_point, held_out

# At any score, the unlabelled objects are taken to be at most so many times the labelled ones.
MOST_UNLABELLED = 3
UNCOUNTED = 3  # the rule of three: a count of none may stand for so many


def is_worth_moving(mistakes: WeightedErrors, then: Counts) -> bool:
    """Whether other counts cost less, or without costs have a higher F1, by more than chance would give."""
    now = mistakes.total
    f1 = np.nan_to_num(now.f1)  # it rises exactly when the errors get cheaper at the prices F1 and 2 - F1
    prices = np.array(mistakes.prices if mistakes.costs else (f1, 2 - f1))
    fewer = np.array([now.fp - then.fp, now.fn - then.fn])
    return bool(prices @ fewer > 2 * np.sqrt(mistakes.typical_weight * prices**2 @ np.abs(fewer)))


def if_labels_are_missing(
    mistakes: WeightedErrors, then: Counts, dropped: Array, false_positives: FalsePositives
) -> Counts:
    """The counts at a higher threshold, when each dropped box that may be a real object is a miss and no gain."""
    unsettled = dropped & mistakes.caused_by("background") & ~false_positives.is_real & ~false_positives.is_other
    hits_lost = max(float(then.fn - mistakes.total.fn), UNCOUNTED)
    real = int((dropped & false_positives.is_real).sum()) + min(float(unsettled.sum()), MOST_UNLABELLED * hits_lost)
    return dataclasses.replace(then, fp=then.fp + real, fn=then.fn + real)


def on_threshold(mistakes: WeightedErrors, false_positives: FalsePositives) -> Iterator[Advice]:
    task, now, costs = mistakes.task, mistakes.total, mistakes.costs
    if not task.has_curve or (task.picks_a_class and not costs):
        return
    curve = task.curve()
    point = best_point(curve.counts, costs)
    then = curve.counts[point]
    if not point or not is_worth_moving(mistakes, then):
        return
    is_held_out = mistakes.item_task is not None and not (costs and costs.prevalence)
    if mistakes.item_task and is_held_out:
        then = held_out(mistakes.item_task.outcomes(0.0), costs, float(curve.thresholds[point]))
        if not is_worth_moving(mistakes, then):
            return
    fewer_fp, fewer_fn = (now.fp - then.fp).item(), (now.fn - then.fn).item()
    threshold, is_lower = curve.shortest(float(curve.thresholds[point]), task.cutoff), fewer_fn > fewer_fp
    score = mistakes.table.score
    passes = np.zeros(len(mistakes.item), bool) if score is None else score >= task.cutoff(threshold)
    fixed = ~mistakes.is_fp & passes if is_lower else mistakes.is_fp & ~passes
    if mistakes.box_task:
        if is_lower:
            fixed &= mistakes.caused_by("low_score")
        elif not is_worth_moving(mistakes, if_labels_are_missing(mistakes, then, fixed, false_positives)):
            return
    # Where the model picks a class, every error is a false negative, and a wrong answer a false positive as well.
    net = fewer_fn if task.picks_a_class else fewer_fp + fewer_fn
    threshold, goes_down = task.stated(threshold), is_lower == (task.direction > 0)
    basis = "rows that did not choose it" if is_held_out else "this data"
    evidence = f"At {threshold!r} {changes(mistakes, then)}, on {basis}."
    if not costs:
        evidence += f" It serves F1, which goes from {percentage(now.f1, 1)} to {percentage(then.f1, 1)}"
        evidence += "." if net > 0 else ", and does not lower the number of errors."
    todo = f"{'Lower' if goes_down else 'Raise'} the threshold to {threshold!r}."
    if costs and mistakes.run.given_threshold is not None:  # it is being confirmed, so this is the test set
        todo = f"Try a {'lower' if goes_down else 'higher'} threshold, such as {threshold!r}, on validation data."
    advice = mistakes.advice("change_threshold", todo, evidence, mistakes.worst_first(fixed))
    cost = mistakes.cost(fewer_fp, fewer_fn)
    yield replace(advice, errors=max(fewer_fp, fewer_fn), net=net, cost=cost, threshold=threshold)


def changes(mistakes: WeightedErrors, then: Counts) -> str:
    now = mistakes.total
    if mistakes.task.picks_a_class:
        return (
            f"the wrong answers go from {amount(now.fp)} to {amount(then.fp)}, "
            f"and the unanswered items from {amount(now.fn - now.fp)} to {amount(then.fn - then.fp)}"
        )
    return (
        f"the misses go from {amount(now.fn)} to {amount(then.fn)}, "
        f"and the false positives from {amount(now.fp)} to {amount(then.fp)}"
    )
