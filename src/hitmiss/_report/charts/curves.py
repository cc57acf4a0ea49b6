"""The charts of scores: PR, ROC, metrics and cost against the threshold, and calibration."""

from typing import NamedTuple

import numpy as np

from hitmiss._core.calibration import Calibration
from hitmiss._core.counts import Counts, rate
from hitmiss._core.curve import Curve
from hitmiss._core.task import Task, is_unknown
from hitmiss._metrics.ratios import F1, PRECISION, RECALL
from hitmiss._report.charts.style import (
    BLUE,
    DASHED,
    DOT,
    HUES,
    INK,
    POINTS_DRAWN,
    RED,
    Spec,
    chart,
    coloured,
    field,
    layer,
    number,
    share,
)
from hitmiss._report.formatting import count
from hitmiss._results.results import Results
from hitmiss._results.threshold_grid import ThresholdGrid
from hitmiss._stats.goals import Costs

AGAINST_THRESHOLD = (PRECISION, RECALL, F1)
LONGEST_IN_LEGEND = 17
COST_STEPS, ROUND_STEPS = 4, (1, 2, 3, 4, 5, 6, 8, 10)
AXES = {"pr": ("recall", "precision"), "roc": ("fpr", "recall")}
TITLES = {"pr": "Precision-recall curve", "roc": "ROC curve"}
MEANINGS = {"recall": "recall: share found", "precision": "precision: share right", "fpr": "FPR: negatives flagged"}


def gains_chart(results: Results) -> dict[str, Spec]:
    """Drawn under a budget, where the items that are not flagged can be counted."""
    decision, task = results.decision, results.task
    if decision is None or decision.threshold is None or decision.lift is None:
        return {}
    curve = task.curve()

    def columns(counts: Counts) -> dict[str, object]:
        return {"reviewed": counts.predicted / (counts.support + counts.fp + counts.tn), "found": counts.recall}

    axes = {"x": share("reviewed", "share reviewed, from the highest score"), "y": share("found", "positives found")}
    line, dot = {"type": "line", "color": BLUE, "strokeWidth": 2.5}, {"type": "point", "filled": True, "color": RED}
    layers = [
        layer({"type": "line", **DASHED}, {"reviewed": [0, 1], "found": [0, 1]}, **axes),
        layer(line, columns(curve.counts[curve.outline(POINTS_DRAWN)]), **axes),
        layer(dot | {"size": 130, "opacity": 1}, columns(curve.counts[curve.point(decision.threshold)]), **axes),
    ]
    remark = f"The dot is the budget of {count(results.options.budget)}. Dashes: a random order."
    return {"gains": chart("Cumulative gains", remark, layers)}


class Series(NamedTuple):
    name: str
    counts: Counts
    colour: str


def drawn(curve: Curve) -> Counts:
    return curve.counts[curve.outline(POINTS_DRAWN)]


def class_lines(task: Task) -> dict[int, Counts]:
    """The curves of the commonest classes, as many as there are hues."""
    if task.positive is not None or len(task.classes) < 2 or not task.scored:
        return {}
    support = task.support(task.default_threshold)
    commonest = sorted(task.shown[np.argsort(-task.of_shown(support), kind="stable")[: len(HUES)]].tolist())
    return {label: drawn(task.ranked_curve(label)) for label in commonest if support[label] > 0}


def trade_off(kind: str, lines: list[Series], dots: list[tuple[Counts, str]], remark: str) -> Spec:
    """PR or ROC curves, the first on top. Each dot marks the counts at a threshold, in a colour."""
    across, up = AXES[kind]
    axes = {"x": share(across, MEANINGS[across]), "y": share(up, MEANINGS[up])}
    colour = coloured("line", [line.colour for line in lines])
    layers = [layer({"type": "line", **DASHED}, {across: [0, 1], up: [0, 1]}, **axes)] if kind == "roc" else []
    for place, (_, counts, hue) in reversed(list(enumerate(lines))):
        columns = {x: rate(counts, x) for x in (across, up)} | {"line": place, "step": np.arange(len(counts.tp))}
        mark = {"type": "line", "strokeWidth": 2.5 if hue == INK or len(lines) < 3 else 1.4, "strokeJoin": "round"}
        layers.append(layer(mark, columns, **axes, color=colour, order=field("step")))
    for place, (counts, hue) in enumerate(dots):
        layers.append(layer(DOT | {"color": hue}, {x: rate(counts, x) for x in (across, up)}, f"dot{place}", **axes))
    return chart(TITLES[kind], remark, layers, [line.name for line in lines], longest_name=LONGEST_IN_LEGEND)


def trade_offs(results: Results, grid: ThresholdGrid | None, marked: Counts) -> dict[str, Spec]:
    task, classes = results.task, class_lines(results.task)
    lines = [Series("all classes", drawn(task.ranked_curve()), INK)] if grid else []
    lines += [Series(task.classes[label], classes[label], hue) for label, hue in zip(classes, HUES, strict=False)]
    remarks = ["The dot marks the threshold."] if grid else []
    if classes and task.picks_a_class and task.micro_areas():
        remarks.append("Each class is taken against the rest.")
    if classes and len(task.classes) > len(HUES):
        remarks.append(f"The {len(classes)} commonest classes are drawn.")
    dots = [(marked, INK)] if grid else []
    kinds = list(AXES)[: 2 if task.has_tn else 1] if lines else []
    return {kind: trade_off(kind, lines, dots, " ".join(remarks)) for kind in kinds}


def threshold_axis(task: Task, grid: ThresholdGrid) -> Spec:
    """Stricter thresholds are on the right, so the axis falls where a low score is positive."""
    return number("threshold", "threshold", list(map(task.stated, grid.span)), format="~g")


def steps(task: Task) -> Spec:
    return {"type": "line", "strokeWidth": 2, "interpolate": "step-before" if task.direction > 0 else "step-after"}


def cursor(task: Task, grid: ThresholdGrid, threshold: float | None) -> list[Spec]:
    if threshold is None:
        return []
    mark = {"type": "rule", "color": INK, "strokeWidth": 1.5}
    return [layer(mark, {"threshold": task.stated(threshold)}, "cursor", x=threshold_axis(task, grid))]


def thresholds(task: Task, grid: ThresholdGrid, marked: float | None) -> Spec:
    axes = {
        "x": threshold_axis(task, grid),
        "y": share("value", None),
        "color": coloured("line", HUES[: len(AGAINST_THRESHOLD)]),
    }
    stops = task.stated(grid.thresholds)
    layers = [
        layer(steps(task), {"threshold": stops, "value": rate(grid.counts, metric.key), "line": place}, **axes)
        for place, metric in enumerate(AGAINST_THRESHOLD)
    ]
    remark = f"{'Higher' if task.direction > 0 else 'Lower'}: fewer false positives, more false negatives."
    return chart(
        "Precision, recall and F1 by threshold",
        remark,
        [*layers, *cursor(task, grid, marked)],
        [x.title for x in AGAINST_THRESHOLD],
    )


def round_step(least: float) -> float:
    unit = 10.0 ** np.floor(np.log10(least))
    return next((step * unit for step in ROUND_STEPS if step * unit >= least), 10 * unit)


def cost(task: Task, grid: ThresholdGrid, costs: Costs, marked: float | None) -> Spec:
    """The axis ends at a few times the lowest cost, so that the valley shows; but it holds half of the curve."""
    totals, stops = costs.of(grid.counts), task.stated(grid.thresholds)
    reach = min(max(COST_STEPS * totals.min(), np.median(totals)) or np.inf, totals.max())
    top = COST_STEPS * round_step(reach / COST_STEPS or 1)
    best, ticks = np.argmin(totals), np.linspace(0, top, COST_STEPS + 1)
    labels = {"values": ticks.tolist(), "labelExpr": f"names[round(datum.index * {COST_STEPS})]", "minExtent": 70}
    axes = {"x": threshold_axis(task, grid), "y": number("cost", None, (0, ticks[-1]), clamp=False, **labels)}
    layers = [
        layer(steps(task) | {"color": RED, "clip": True}, {"threshold": stops, "cost": totals}, "cost", **axes),
        *cursor(task, grid, marked),
        layer(DOT | {"color": INK}, {"threshold": stops[best], "cost": totals[best]}, "cheapest", **axes),
    ]
    remark = f"An FN costs {count(costs.fn)} and an FP {count(costs.fp)}. The dot is the cheapest."
    return chart("Cost by threshold", remark, layers, list(map(count, ticks)))


def calibration(task: Task, found: Calibration) -> Spec:
    table = found.table()
    axes = {"x": share("score", "mean score"), "y": share("observed", "share that came true")}
    size = field("n") | {"scale": {"range": [25, 320]}, "legend": None}
    layers = [
        layer({"type": "line", **DASHED}, {"score": [0, 1], "observed": [0, 1]}, **axes),
        layer({"type": "line", "color": INK, "strokeWidth": 2}, table, **axes),
        layer(DOT | {"color": INK, "strokeWidth": 1, "tooltip": True}, table, **axes, size=size),
    ]
    unit = task.words.scored
    return chart("Calibration", f"Honest scores lie on the dashes. Larger dots hold more {unit}.", layers)


def curves_of(results: Results, grid: ThresholdGrid | None, at: float | None = None) -> dict[str, Spec]:
    """`at` is the threshold to mark, if not the evaluation's own."""
    task, present = results.task, results.run.threshold
    if at is None or grid is None:
        at = present if isinstance(present, float) and not is_unknown(present) else None
        marked = task.overall(task.counts(present))
    else:
        marked = grid.curve.counts[grid.curve.point(task.cutoff(at))]
    specs = trade_offs(results, grid, marked)
    if grid:
        costs = results.options.costs or Costs(1, 1)
        specs |= {"thresholds": thresholds(task, grid, at), "cost": cost(task, grid, costs, at)}
    specs |= gains_chart(results)
    if (found := task.calibration()) and found.bins.any():
        specs["calibration"] = calibration(task, found)
    return specs
