"""The report of two models on the same items."""

from typing import Any

from hitmiss._answers.changes import Changes
from hitmiss._core.problems import counted
from hitmiss._report.blocks import Heading, Table
from hitmiss._report.changes import LEADING, headline, of_comparison, verdict
from hitmiss._report.charts import tables
from hitmiss._report.charts.curves import AXES, drawn, trade_off
from hitmiss._report.charts.stops import has_curve, overall
from hitmiss._report.charts.style import BLUE, RED, Spec
from hitmiss._report.outline import verdicts
from hitmiss._report.overview import subject
from hitmiss._report.page.rendering import figures_of, rendered, settings_of
from hitmiss._report.phrases import title

MOST_LISTED = 200
FLIPS = {"broken": "Broken", "fixed": "Fixed", "new_fp": "New false alarms", "removed_fp": "False alarms that went"}


def charts(changes: Changes) -> dict[str, Spec | None]:
    found, task, level = changes.document["difference"], changes.new.task, changes.questions.level
    overall_rows = [(title(name), of, verdict(name, of, level)) for name, of in found["summary"].items()]
    specs = {
        "changes": tables.changes("Changes overall", [row for row in overall_rows if row[0] != title("fp_per_image")])
    }
    parts = {"classes": found["classes"] if task.positive is None and len(task.classes) > 1 else {}}
    parts["slices"] = {
        f"{x}: {value}": of for x, values in found.get("slices", {}).items() for value, of in values.items()
    }
    for kind, by_name in parts.items():
        if name := next(
            (x for x in (*LEADING[task.name], "recall", "ap") if any(x in of for of in by_name.values())), None
        ):
            rows = [(part, of[name], verdict(name, of[name], level)) for part, of in by_name.items()]
            rows.sort(key=lambda row: (row[2] != "worse", row[1]["change"] or 0))
            specs[kind] = tables.changes(
                f"Change in {title(name)}, by {'class' if kind == 'classes' else 'slice'}", rows
            )
    if all(map(has_curve, changes.tasks)):
        sides = list(zip(("new", "old"), changes.tasks[::-1], changes.thresholds[::-1], (BLUE, RED), strict=True))
        lines = {name: (drawn(each.curve()), hue) for name, each, _, hue in sides}
        dots = [(overall(each, each.counts(threshold)), hue) for _, each, threshold, hue in sides]
        for kind in list(AXES)[: 2 if task.positive is not None else 1]:
            specs[kind] = trade_off(kind, lines, dots, "Each dot marks that model's threshold.")
    return specs


def flips(changes: Changes) -> list[dict[str, Any]]:
    frame, found = changes.flips(), []

    def cell(value: Any) -> str:
        return "" if value is None else f"{value:.4g}" if isinstance(value, float) else value

    for kind, heading in FLIPS.items():
        if size := len(part := frame.filter(change=kind).drop("change")):
            rows = [list(map(cell, row)) for row in part.head(MOST_LISTED).rows()]
            table = Table(part.columns, rows, sum(not dtype.is_numeric() for dtype in part.dtypes))
            sample = f"These are the first {len(rows)} of {counted(size, 'row')}; --errors writes them all."
            found.append({"heading": f"{heading}: {size:,}", "table": table, "sample": sample * (size > len(rows))})
    return found


def comparison_page(changes: Changes) -> str:
    document, blocks = changes.document, of_comparison(changes)[2:]  # after the heading and the headline
    tables_end = [place for place, block in enumerate(blocks) if isinstance(block, Heading)][1:]
    asked = {"level": changes.questions.level, "seed": changes.questions.seed}
    return rendered(
        "comparison.html",
        (),
        subject=subject(changes.new),
        headline=headline(changes),
        requirements=list(
            zip(document.get("requirements", ()), verdicts(document.get("requirements", ())), strict=True)
        ),
        tables=blocks[: min(tables_end, default=len(blocks))],
        charts=figures_of(charts(changes)),
        flips=flips(changes) if changes.counted else [],
        notes=[note["message"] for note in document["notes"]],
        settings={"Old model": settings_of(changes.old.run, {}), "New model": settings_of(changes.new.run, asked)},
        data={},
    )
