"""The charts with a row for each name: the matrix, slices, periods, causes and changes."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from hitmiss._core.arrays import ratio
from hitmiss._core.confusion import Confusion
from hitmiss._core.task import Task
from hitmiss._explain.findings import Gain
from hitmiss._report.charts.style import (
    AMBER,
    BLUE,
    DASHED,
    DOT,
    GREEN,
    HEIGHT,
    INK,
    MUTED,
    PAPER,
    PINK,
    RED,
    ROW,
    WIDTH,
    Spec,
    chart,
    coloured,
    field,
    label_for,
    layer,
    named,
    number,
    share,
)
from hitmiss._report.formatting import count, in_words, is_undefined
from hitmiss._report.terminal import printable
from hitmiss._stats.binning import MISSING

MOST_IN_MATRIX, MOST_ROWS, MOST_TICKS = 14, 30, 10
NARROW = WIDTH - 30  # leaves room for the names
LETTER = 7  # pixels, about
FAINTEST, DARK = 0.05, 0.75  # shades: of an empty cell, and from which white is easier to read than black


def grid(confusion: Confusion, rows: Sequence[int], columns: Sequence[int]) -> dict[str, Any]:
    """A table of the cells where some rows and columns, both rising, meet."""
    known = np.isin(confusion.rows, rows) & np.isin(confusion.columns, columns)
    cells = np.zeros((len(rows), len(columns)))
    places = np.searchsorted(rows, confusion.rows[known]), np.searchsorted(columns, confusion.columns[known])
    cells[places] = confusion.cells[known]
    totals = np.bincount(confusion.rows, confusion.cells, confusion.class_count + 1)[rows]
    shade = np.sqrt(np.nan_to_num(ratio(cells, totals[:, None]))).ravel()
    truth, pred = np.indices(cells.shape).reshape(2, -1)
    return {
        "truth": truth,
        "pred": pred,
        "count": [count(cell) if cell else "" for cell in cells.ravel().tolist()],
        "shade": np.maximum(shade, FAINTEST),
        "fill": np.select([shade == 0, truth == pred], [MUTED, BLUE], RED),
        "ink": np.where(shade > DARK, PAPER, INK),
    }


def matrix(task: Task, confusion: Confusion) -> Spec:
    labels, none = confusion.most_confused(MOST_IN_MATRIX).tolist(), confusion.class_count
    columns = [*labels, none] if confusion.has_none else labels
    rows = labels if task.has_tn else columns
    table, names = (
        grid(confusion, rows, columns),
        [task.classes[x] if x < none else task.words.no_class for x in columns],
    )
    side = max(LETTER * (max(map(len, table["count"])) + 2), WIDTH // len(columns), 36)
    slant = 0 if LETTER * max(map(len, names)) <= side else -40
    axes = {"x": named("pred", "predicted", orient="top", labelAngle=slant), "y": named("truth", "truth")}
    as_given = {"scale": None, "legend": None}
    fill = {"color": field("fill", "nominal") | as_given, "fillOpacity": field("shade") | as_given}
    text = {"color": field("ink", "nominal") | as_given, "text": field("count", "nominal")}
    layers = [
        layer({"type": "rect", "stroke": PAPER, "strokeWidth": 2}, table, **axes, **fill),
        layer({"type": "text"}, table, **axes, **text),
    ]
    remark = "Shaded by the share of each row."
    remark += f" The {len(labels)} most confused of {none:,} classes." if len(labels) < none else ""
    return chart("Confusion matrix", remark, layers, names, (side * len(columns), min(side, 64) * len(rows)))


def ranges(rows: Sequence[Mapping[str, Any]], axis: Spec, colour: Spec, **more: Spec) -> list[Spec]:
    """A dot at each `value`, on a line from `low` to `high`."""
    table = {name: [np.nan if row[name] is None else row[name] for row in rows] for name in rows[0]}
    shared = {"y": named("row", grid=True), "color": colour, **more}
    return [
        layer({"type": "rule", "strokeWidth": 2}, table, x=axis | {"field": "low"}, x2={"field": "high"}, **shared),
        layer(DOT | {"size": 80, "strokeWidth": 1}, table, x=axis, **shared),
    ]


def slices(task: Task, section: Mapping[str, Mapping[str, Any]]) -> Spec | None:
    """The weak slices are drawn first, if not all fit."""
    by_metric = [metric.key for metric in task.profile.headline]
    every = [(f"{in_words(column)}: {value}", of) for column, values in section.items() for value, of in values.items()]
    kept = sorted(sorted(range(len(every)), key=lambda place: not every[place][1]["flagged"])[:MOST_ROWS])
    shown = [every[place] for place in kept]
    rows = [
        {"row": row, "metric": place, "value": of[name]}
        | {end: of["intervals"].get(name, {}).get(end) for end in ("low", "high")}
        for row, (_, of) in enumerate(shown, len(by_metric))
        for place, name in enumerate(by_metric)
        if not is_undefined(of.get(name))
    ]
    if not rows:
        return None
    names = [
        *(metric.title for metric in task.profile.headline),
        *(f"{name} ▼" if of["flagged"] else name for name, of in shown),
    ]
    lowest = min(row["value"] if row["low"] is None else row["low"] for row in rows)
    axis = share("value", names[0] if len(by_metric) == 1 else None, min(np.floor(10 * lowest) / 10, 0.9))
    layers = ranges(rows, axis, coloured("metric", (PINK, GREEN)[: len(by_metric)]), yOffset=field("metric", "nominal"))
    remark = "Lines are confidence intervals; ▼ marks a weak slice."
    remark += f" {len(shown)} of {len(every):,} slices." if len(shown) < len(every) else ""
    return chart("Slices", remark, layers, names, (NARROW, (ROW + 4) * len(shown)))


def periods(task: Task, column: str, slices: Mapping[str, Mapping[str, Any]]) -> Spec | None:
    metrics, in_order = task.profile.headline, [(name, of) for name, of in slices.items() if name != MISSING]
    rows = [
        {"period": period, "metric": place, "value": of.get(metric.key), "flagged": of["flagged"]}
        | {end: of["intervals"].get(metric.key, {}).get(end) for end in ("low", "high")}
        for period, (_, of) in enumerate(in_order, len(metrics))
        for place, metric in enumerate(metrics)
    ]
    known = [row["value"] if row["low"] is None else row["low"] for row in rows if row["value"] is not None]
    if not known:
        return None
    table = {name: [np.nan if row[name] is None else row[name] for row in rows] for name in rows[0]}
    first, last = len(metrics), len(metrics) + len(in_order) - 1
    ticks = list(range(first, last + 1, -(-len(in_order) // MOST_TICKS)))
    x = number(
        "period",
        None,
        (first - 0.5, last + 0.5),
        values=ticks,
        labelExpr="names[datum.value]",
        labelAngle=-40,
        grid=False,
        tickCount=len(ticks),
    )
    y = share("value", metrics[0].title if len(metrics) == 1 else None, min(np.floor(10 * min(known)) / 10, 0.9))
    lines = {"x": x, "color": coloured("metric", (PINK, GREEN)[: len(metrics)])}
    baseline = {"period": first - 0.5, "end": first - 0.5 + sum(of["baseline"] for _, of in in_order)}
    layers = [
        layer({"type": "rect", "color": MUTED, "opacity": 0.12}, baseline, x=x, x2={"field": "end"}),
        layer(
            {"type": "area", "opacity": 0.18},
            table,
            **lines,
            y=y | {"field": "low", "stack": None},
            y2={"field": "high"},
        ),
        layer({"type": "line", "strokeWidth": 2, "point": {"size": 25}}, table, **lines, y=y),
    ]
    if weak := [period for period, (_, of) in enumerate(in_order, first) if of["flagged"]]:
        mark = {"type": "point", "shape": "triangle-down", "filled": True, "color": RED, "opacity": 1, "size": 70}
        layers.append(layer(mark, {"period": weak}, x=x, y={"value": -6}))
    remark = "Bands are confidence intervals. ▼ marks a period that is worse than the shaded baseline."
    names = [*(metric.title for metric in metrics), *(name for name, _ in in_order)]
    return chart(f"By {label_for(printable(column))}", remark, layers, names, (WIDTH + 60, HEIGHT))


def causes(gains: Sequence[Gain]) -> Spec | None:
    found = sorted((gain for gain in gains if gain.errors), key=lambda gain: (gain.kind, -gain.errors))
    if not found:
        return None
    kinds, names, totals = zip(*((int(gain.kind == "fp"), gain.cause, gain.errors) for gain in found), strict=True)
    table = {"row": np.arange(len(found)) + 2, "kind": kinds, "errors": totals, "text": list(map(count, totals))}
    axes = {"x": number("errors", None, (0, max(totals) * 1.2), labels=False, grid=False), "y": named("row")}
    colour = coloured("kind", (AMBER, RED))
    colour["legend"]["symbolType"] = "square"
    layers = [
        layer({"type": "bar", "height": ROW - 7, "cornerRadiusEnd": 2}, table, **axes, color=colour),
        layer({"type": "text", "align": "left", "dx": 5}, table, **axes, text=field("text", "nominal")),
    ]
    labels = ["false negatives", "false positives", *map(in_words, names)]
    return chart("Causes of the errors", "Each error has one cause.", layers, labels, (NARROW + 30, ROW * len(found)))


def changes(heading: str, found: Sequence[tuple[str, Mapping[str, Any], str]]) -> Spec | None:
    """Each row is a name, a change with its interval, and the verdict on it. Of many, both ends are drawn."""
    verdicts = ("better", "worse", "")
    known = [each for each in found if each[1]["change"] is not None]
    if not known:
        return None
    found = known if len(known) <= MOST_ROWS else [*known[: MOST_ROWS // 2], *known[-MOST_ROWS // 2 :]]
    rows = [
        {"row": row, "verdict": verdicts.index(verdict), "value": of["change"], "low": of["low"], "high": of["high"]}
        for row, (_, of, verdict) in enumerate(found, len(verdicts))
    ]
    reach = 1.1 * max(abs(row[end] or 0) for row in rows for end in ("value", "low", "high")) or 0.01
    axis = number("value", "change", (-reach, reach), format="~f")
    layers = [layer({"type": "rule", **DASHED}, {"value": 0}, x=axis)]
    layers += ranges(rows, axis, coloured("verdict", (BLUE, RED, MUTED)))
    names = ["better", "worse", "may be chance", *(name for name, _, _ in found)]
    remark = "Lines are confidence intervals."
    remark += f" Of {len(known):,}, those that fell and rose most are drawn." if len(found) < len(known) else ""
    return chart(heading, remark, layers, names, (NARROW + 30, ROW * len(found)))


def robustness(steps: Sequence[tuple[str, Mapping[str, Any]]]) -> Spec:
    """The interval of each change is drawn around the recall that it leads to."""
    recalls = [changes["recall"] for _, changes in steps]
    before = recalls[0]["old"]
    table = {"step": np.arange(len(steps)), "recall": [each["new"] for each in recalls]}
    table |= {end: np.clip([before + each[end] for each in recalls], 0, 1) for end in ("low", "high")}
    table["falls"] = [int(each["high"] < 0) for each in recalls]
    x, marks = (
        share("recall", "recall"),
        {"y": named("step"), "color": coloured("falls", (MUTED, RED)) | {"legend": None}},
    )
    layers = [
        layer({"type": "rule", **DASHED}, {"recall": before}, x=x),
        layer({"type": "rule", "strokeWidth": 2}, table, x=x | {"field": "low"}, x2={"field": "high"}, **marks),
        layer(DOT, table, x=x, **marks),
    ]
    remark = "The dashed line is recall on the unchanged images. Red is surely below it."
    return chart("Robustness", remark, layers, [name for name, _ in steps], (WIDTH, ROW * len(steps)))
