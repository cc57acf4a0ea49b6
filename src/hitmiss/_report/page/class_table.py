"""Each class's metrics at each stop of the slider, and its own best threshold."""

from functools import cache, partial

import numpy as np

from hitmiss._core.abilities import ItemTask
from hitmiss._core.counts import Counts
from hitmiss._core.curve import Curve
from hitmiss._core.metric import AreaMetric, Metric, Sample, values_of
from hitmiss._report.formatting import examples_of, formatted, short_names, span
from hitmiss._report.overview import class_columns
from hitmiss._report.page.packing import Json, numbers
from hitmiss._report.page.slider import candidates_of, same_counts
from hitmiss._report.page.slider_positions import Series, SliderPositions, as_series, changes
from hitmiss._results.notes import scarce_classes
from hitmiss._results.results import Results
from hitmiss._stats.goals import Goal
from hitmiss._stats.intervals import averaged_metrics
from hitmiss._stats.prevalence import at_prevalence

MOST_CHANGES = 30_000
LONGEST_IN_MATRIX = 22
COUNTS = ("support", "tp", "fp", "fn")
MOST_CLASSES = 2000  # each needs a curve of its own


def area_metrics(results: Results) -> list[AreaMetric]:
    return AreaMetric.among(class_columns(results))


def class_header(results: Results) -> dict[str, str]:
    task = results.task
    metrics = [*map(task.profile.metric, COUNTS), *averaged_metrics(task), *area_metrics(results)]
    header = {metric.key: metric.title for metric in metrics}
    if isinstance(results.run.threshold, tuple):
        header["own_threshold"] = "threshold in use"
    return header


def fixed_columns(results: Results) -> dict[str, list[str]]:
    """Those that the slider leaves alone."""
    columns = {x.key: [formatted(x, value) for value in results.classes[x.key].tolist()] for x in area_metrics(results)}
    if isinstance(own := results.run.stated_threshold, tuple):
        columns["own_threshold"] = list(map(repr, own))
    return columns


def interval_texts(results: Results, metric: Metric) -> list[str]:
    if (found := results.intervals.classes.get(metric.key)) is None:
        return []
    text = cache(lambda low, high: span(metric, {"low": low, "high": high}))
    return list(map(text, found.low.tolist(), found.high.tolist()))


def distinct_counts(classes: Counts) -> tuple[Counts, list[Series]]:
    """The counts that any class has at any stop, and for each class a series of places among them."""
    tp, fp, fn = (np.transpose(count) for count in (classes.tp, classes.fp, classes.fn))
    places: dict[tuple[float, float, float], int] = {}

    def place_of(label: int, stop: int) -> int:
        return places.setdefault((tp.item(label, stop), fp.item(label, stop), fn.item(label, stop)), len(places))

    series = as_series(changes(tp) | changes(fp) | changes(fn), place_of, MOST_CHANGES)
    columns = np.array(list(places), float).reshape(-1, 3).T
    return Counts(tp=columns[0], fp=columns[1], fn=columns[2]), series


def at_even_odds(positions: SliderPositions) -> Json | None:
    """What the page needs to give each class's precision at any prevalence.

    Bayes' rule moves the ends of a confidence interval as it moves the value, so those at a prevalence of a half do.
    """
    task, results = positions.task, positions.results
    if not (positions.grid and task.has_tn and task.labelled is task):
        return None
    found = at_prevalence(task, results.run.threshold, 0.5, results.options.level)
    if "classes" in found:
        intervals = [each["intervals"]["precision"] for each in found["classes"].values()]
    else:  # the precision of the negative class is the NPV
        positive = task.positive or 0
        intervals = [found["intervals"]["precision" if x == positive else "npv"] for x in range(len(task.classes))]
    return {
        "negatives": numbers((positions.classes.fp + positions.classes.tn)[0]),
        "intervals": [numbers(np.array([each.low, each.high], float)) for each in intervals],
        "positive": task.positive,
    }


def class_table_of(positions: SliderPositions) -> Json:
    results, task = positions.results, positions.task
    # The classes with the most errors are the first to follow the slider.
    worst_first = np.argsort(-np.nan_to_num(positions.classes.fp + positions.classes.fn)[-1], kind="stable")
    counts, series = distinct_counts(positions.classes[:, worst_first])
    columns = {key: getattr(counts, key) for key in (*COUNTS, "predicted")}
    columns |= values_of(averaged_metrics(task), Sample(counts, counts, task.size, {}, results.run.zero_division))
    metric = task.profile.metric
    with_intervals = [metric("precision"), metric("recall"), *area_metrics(results)]
    return {
        "shortNames": short_names(task.classes, LONGEST_IN_MATRIX),
        "plurals": [examples_of(task, name) for name in task.classes],
        "worstFirst": worst_first.tolist(),
        "shown": task.shown.tolist(),
        "scarce": np.flatnonzero(scarce_classes(results)).tolist(),
        "series": [series[place] for place in np.argsort(worst_first).tolist()],
        "texts": {key: list(map(cache(partial(formatted, metric(key))), x.tolist())) for key, x in columns.items()},
        "totals": {key: numbers(columns[key]) for key in ("tp", "support", "predicted")},
        "fixed": fixed_columns(results),
        "evenOdds": at_even_odds(positions),
        "intervals": {each.key: interval_texts(results, each) for each in with_intervals},
    }


def best_f1(curve: Curve) -> float:
    goal = Goal(best_f1=True, level=0.95)
    return float(curve.thresholds[goal.pick(curve.counts, np.ones(len(curve), bool))])


def class_thresholds_of(results: Results) -> Json | None:
    """For the goal that was given, or else for the best F1."""
    task = ItemTask.of(results.task)
    if not task or not task.has_curve or task.positive is not None or len(task.classes) < 2:
        return None
    curves = [part.curve() for part in task.outcomes(0.0).by_class()] if len(task.classes) <= MOST_CLASSES else []
    if results.decision:
        given = results.chosen_thresholds()
        chosen = [given.get(name) for name in task.classes]
    elif curves:
        chosen = list(map(best_f1, curves))
    else:
        return None

    def text(label: int, threshold: float | None) -> str:
        if threshold is None:
            return "none"
        return repr(curves[label].shortest(threshold, task.cutoff) if curves else threshold).removesuffix(".0")

    def candidates(curve: Curve) -> Json:
        points = curve.hull()
        hull = curve[points]
        return candidates_of(task, hull.thresholds, hull.counts) | {"above": same_counts(curve, points)["above"]}

    return {
        "chosen": chosen,
        "texts": [text(label, threshold) for label, threshold in enumerate(chosen)],
        "goal": "the target or the costs that were given" if results.decision else "the best F1",
        "candidates": list(map(candidates, curves)) or None,
    }
