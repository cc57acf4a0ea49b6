"""The report of two or more models on the same items."""

from collections.abc import Mapping

import numpy as np

from hitmiss._core.metric import Metric
from hitmiss._metrics.ratios import PREVALENCE
from hitmiss._report.blocks import TextTable
from hitmiss._report.changes import (
    JUDGED,
    Change,
    asked_blocks,
    difference_blocks,
    headline,
    models_table,
    moved_blocks,
    overall_blocks,
    title_of,
    verdict,
)
from hitmiss._report.charts import bars
from hitmiss._report.charts.curves import AXES, Series, drawn, trade_off
from hitmiss._report.charts.study import model_charts
from hitmiss._report.charts.style import INK, PINK, Spec
from hitmiss._report.formatting import formatted, signed
from hitmiss._report.overview import scope
from hitmiss._report.page.conclusions import conclusion
from hitmiss._report.page.listing.change_list import ChangeList
from hitmiss._report.page.listing.fitting import Listing, ListView
from hitmiss._report.page.packing import packed
from hitmiss._report.page.rendering import PageOptions, figures_of, rendered, requirements_of
from hitmiss._report.page.reproduction import model_name, settings_of
from hitmiss._results.compared_models import ComparisonResults, ModelResults


def change_chart(changes: ComparisonResults, kind: str, parts: Mapping[str, Mapping[str, Change]]) -> Spec | None:
    """The leading metric of each class or slice."""
    profile, known = changes.new.task.profile, next(iter(parts.values()), {})
    keys = [key for key in (*(metric.key for metric in profile.headline), "recall", "ap") if key in known]
    if not keys:
        return None
    metric = profile.metric(keys[0])
    rows = [
        (part, of[metric.key], verdict(metric, of[metric.key], changes.options.level)) for part, of in parts.items()
    ]
    rows.sort(key=lambda row: row[1]["change"] or 0)
    return bars.changes(f"Change in {metric.title}, by {kind}", rows)


def charts(changes: ComparisonResults) -> dict[str, Spec | None]:
    found, task, level = changes.document["difference"], changes.new.task, changes.options.level
    overall = [(task.profile.metric(key), change) for key, change in found["summary"].items()]
    on_one_axis = [
        (x.title, change, verdict(x, change, level)) for x, change in overall if x.highest == 1 and x is not PREVALENCE
    ]
    slices = {f"{x}: {value}": of for x, values in found.get("slices", {}).items() for value, of in values.items()}
    specs = {
        "changes": bars.changes("Changes overall", on_one_axis),
        "classes": change_chart(changes, "class", found["classes"] if len(task.judged) > 1 else {}),
        "slices": change_chart(changes, "slice", slices),
    }
    tasks = (changes.old.task, task)
    if all(each.has_curve for each in tasks):
        sides = list(zip(changes.names[::-1], tasks[::-1], changes.thresholds[::-1], (INK, PINK), strict=True))
        lines = [Series(name, drawn(each.ranked_curve()), hue) for name, each, _, hue in sides]
        dots = [(each.overall(each.counts(threshold)), hue) for _, each, threshold, hue in sides]
        for kind in AXES if task.positive is not None else ["pr"]:
            specs[kind] = trade_off(kind, lines, dots, "Each dot marks that model's threshold.")
    return specs


def class_changes(changes: ComparisonResults) -> tuple[TextTable, list[list[str]]] | None:
    """Every class's metrics, old and new; and for each cell whether the change is for the better or the worse."""
    task, classes = changes.new.task, changes.document["difference"]["classes"]
    if len(task.judged) < 2 or not classes:
        return None
    metrics = [task.profile.metric(key) for key in next(iter(classes.values())) if key in (*JUDGED, "f1")]

    def cells(metric: Metric, change: Change) -> list[str]:
        moved = signed(metric, change["change"])
        if change["change"] is not None and change["low"] is not None:
            moved += f" ({signed(metric, change['low'])} to {signed(metric, change['high'])})"
        return [f"{formatted(metric, change['old'])} → {formatted(metric, change['new'])}", moved]

    rows, marks = [], []
    for name, of in classes.items():
        rows.append([name, *(cell for x in metrics for cell in cells(x, of[x.key]))])
        marks.append(["", *(mark for x in metrics for mark in ("", verdict(x, of[x.key], changes.options.level)))])
    header = ["class", *(heading for metric in metrics for heading in (metric.title, "change"))]
    return TextTable(header, rows), marks


def default_title(changes: ComparisonResults) -> str:
    if changes.names != ("old", "new"):
        return title_of(changes)
    old, new = (model_name(side.run) for side in (changes.old, changes.new))
    return f"{new} against {old}" if old and new and old != new else "The new model against the old"


def pair_page(changes: ComparisonResults, options: PageOptions) -> str:
    task, asked = changes.new.task, {"level": changes.options.level, "seed": changes.options.seed}
    old, new = changes.titles
    data = {"standing": 0, "classes": task.classes, "models": changes.titles}
    data |= dict.fromkeys(("plot", "summary", "slider", "command", "classTable", "classThresholds", "matrix", "review"))
    content = {
        "title": options.title or default_title(changes),
        "scope": scope(task),
        "task": task,
        "conclusion": conclusion(changes),
        "headline": headline(changes),
        "requirements": requirements_of(changes.document),
        "overall": list(overall_blocks(changes)),
        "moved": [list(moved_blocks(changes, direction)) for direction in ("worse", "better")],
        "class_changes": class_changes(changes),
        "charts": figures_of(charts(changes)),
        "notes": [note["message"] for note in changes.document["notes"]],
        "model_titles": changes.titles,
        "settings": {old: settings_of(changes.old.run, {}), new: settings_of(changes.new.run, asked)},
        "shows_columns": bool(changes.new.run.shown_columns),
        "data": data,
        "packed": packed(data),
    }

    def render(view: ListView | None) -> str:
        return rendered("comparison.html", "main.js", **content, list=view)

    changed = ChangeList(changes) if changes.has_flips and task.has_single_errors else None
    if changed is None or not len(changed.rows):
        return render(None)
    return Listing.fitted(changes.new, options, changed.draft).page(render, np.empty(0, np.intp), 0)


def models_page(found: ModelResults, options: PageOptions) -> str:
    return rendered(
        "models.html",
        title=options.title or f"{len(found.models)} models, with {found.baseline} as the baseline",
        scope=scope(found.models[found.last].task),
        requirements=requirements_of(found.document),
        conclusion=conclusion(found),
        models=[models_table(found), *asked_blocks(found)],
        differences=list(difference_blocks(found, full=True)),
        charts=figures_of(model_charts(found.models)),
        notes=[note["message"] for note in found.document["notes"]],
        settings={name: settings_of(results.run, {}) for name, results in found.models.items()},
        list=None,
    )


def comparison_page(changes: ComparisonResults | ModelResults, options: PageOptions) -> str:
    return models_page(changes, options) if isinstance(changes, ModelResults) else pair_page(changes, options)
