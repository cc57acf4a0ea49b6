"""The metrics of a diagnostic study, and of several models: ROC curves with their areas, and the decision curve."""

from collections.abc import Mapping

import numpy as np

from hitmiss._core.arrays import ratio
from hitmiss._core.counts import rate
from hitmiss._core.task import is_unknown
from hitmiss._metrics.scores import ROC_AUC
from hitmiss._report.charts.curves import AXES, Series, drawn, trade_off
from hitmiss._report.charts.style import (
    BLUE,
    DASHED,
    DOT,
    HUES,
    INK,
    MUTED,
    RED,
    Spec,
    chart,
    coloured,
    field,
    layer,
    number,
    share,
)
from hitmiss._report.formatting import estimated, percent
from hitmiss._results.results import Results
from hitmiss._stats.roc_band import roc_band

SQUARE = (300, 300)
RISKS = np.arange(1, 100) / 100


def study_charts(results: Results) -> dict[str, Spec]:
    """For a binary task that has its scores, and both positives and negatives."""
    task = results.task
    if task.positive is None or not task.has_curve or np.isnan(results.summary.get("roc_auc", np.nan)):
        return {}
    charts = {"roc": roc_figure(results)}
    return charts | {"decision": decision_curve(results)} if task.probabilities else charts


def roc_figure(results: Results) -> Spec:
    task, level, threshold = results.task, results.options.level, results.run.threshold
    axes = {"x": share("fpr", "1 - specificity"), "y": share("recall", "sensitivity")}
    counts, interval = drawn(task.ranked_curve()), None
    layers = [layer({"type": "line", **DASHED}, {"fpr": [0, 1], "recall": [0, 1]}, **axes)]
    remarks = []
    if band := roc_band(task, level, results.options.seed):
        columns = {"fpr": band.fpr, "recall": band.low, "high": band.high}
        layers.append(layer({"type": "area", "color": BLUE, "opacity": 0.18}, columns, **axes, y2={"field": "high"}))
        remarks.append(f"The band is a pointwise {level * 100:g}% confidence interval.")
        interval = results.intervals.summary.get("roc_auc", band.auc)._asdict()
    line = {"fpr": rate(counts, "fpr"), "recall": counts.recall, "step": np.arange(len(counts.tp))}
    layers.append(layer({"type": "line", "color": BLUE, "strokeWidth": 2}, line, **axes, order=field("step")))
    caption = [f"AUC {estimated(ROC_AUC, results.summary['roc_auc'], interval)}"]
    if not is_unknown(threshold):
        marked = task.overall(task.counts(threshold))
        layers.append(layer(DOT | {"color": RED}, {"fpr": rate(marked, "fpr"), "recall": marked.recall}, **axes))
        at = f"threshold {task.threshold_text(threshold)}" if isinstance(threshold, float) else "own predictions"
        caption += [f"● {at}", f"sensitivity {percent(marked.recall)}", f"specificity {percent(marked.specificity)}"]
    corner = {"fpr": 0.97, "recall": 0.05 + 0.06 * np.arange(len(caption))[::-1], "text": caption}
    layers.append(
        layer({"type": "text", "align": "right", "color": INK}, corner, **axes, text=field("text", "nominal"))
    )
    return chart("ROC curve", " ".join(remarks), layers, size=SQUARE)


def decision_curve(results: Results) -> Spec:
    """Vickers and Elkin's net benefit: true positives, less false ones at the odds of the threshold, per item."""
    curve, odds = results.task.curve(), RISKS / (1 - RISKS)
    counts = curve.counts[curve.point(RISKS)]
    positives, negatives = counts.support, counts.fp + counts.tn
    prevalence = results.options.prevalence or float(ratio(positives[0], positives[0] + negatives[0]))
    benefits = {
        "model": prevalence * counts.recall - (1 - prevalence) * rate(counts, "fpr") * odds,
        "treat all": prevalence - (1 - prevalence) * odds,
        "treat none": np.zeros(len(RISKS)),
    }
    axes = {
        "x": share("risk", "threshold probability"),
        "y": number("benefit", "net benefit", (-prevalence / 5, prevalence * 1.05), clamp=False),
        "color": coloured("line", (BLUE, RED, MUTED)),
    }
    mark = {"type": "line", "strokeWidth": 2, "clip": True}
    layers = [
        layer(mark, {"risk": RISKS, "benefit": benefit, "line": place}, **axes)
        for place, benefit in enumerate(benefits.values())
    ]
    return chart("Decision curve", "The model helps where its line is the highest.", layers, list(benefits))


def model_charts(models: Mapping[str, Results]) -> dict[str, Spec]:
    """One PR chart and one ROC chart, with a line for each model that has scores."""
    scored = {name: results for name, results in models.items() if results.task.has_curve}
    hues = [HUES[place % len(HUES)] for place in range(len(scored))]
    lines = [
        Series(name, drawn(each.task.ranked_curve()), hue)
        for (name, each), hue in zip(scored.items(), hues, strict=True)
    ]
    dots = [
        (each.task.overall(each.task.counts(each.run.threshold)), hue)
        for each, hue in zip(scored.values(), hues, strict=True)
    ]
    kinds = list(AXES) if all(each.task.has_tn for each in scored.values()) else ["pr"]
    return {kind: trade_off(kind, lines, dots, "Each dot marks that model's threshold.") for kind in kinds if lines}
