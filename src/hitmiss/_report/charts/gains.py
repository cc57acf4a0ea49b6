"""The cumulative gains chart: how many of the positives a review of the highest scores finds."""

from hitmiss._core.counts import Counts
from hitmiss._report.charts.style import BLUE, DASHED, POINTS_DRAWN, RED, Spec, chart, layer, share
from hitmiss._report.formatting import count
from hitmiss._results.results import Results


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
