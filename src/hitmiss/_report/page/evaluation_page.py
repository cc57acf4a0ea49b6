"""The report of one evaluation: how it did, which threshold to use, why it fails, and how far to trust it."""

from collections.abc import Iterator
from typing import Any

from hitmiss._core.abilities import ItemTask, PixelTask
from hitmiss._core.messages import quoted
from hitmiss._core.task import Task
from hitmiss._report.blocks import TextTable
from hitmiss._report.charts import findings_of
from hitmiss._report.charts.curves import curves_of
from hitmiss._report.charts.style import HEIGHT, WIDTH
from hitmiss._report.diagnosis import doubts, without_advice
from hitmiss._report.formatting import estimated
from hitmiss._report.outline import sections_of
from hitmiss._report.overview import headline, other_metrics, scope
from hitmiss._report.page.class_table import class_header, class_table_of, class_thresholds_of
from hitmiss._report.page.conclusions import weakest_label
from hitmiss._report.page.leaked_pairs import leaked_pairs
from hitmiss._report.page.listing.error_list import ErrorList
from hitmiss._report.page.listing.fitting import Listing, ListView
from hitmiss._report.page.listing.list_columns import slice_links
from hitmiss._report.page.live_matrix import matrix_of
from hitmiss._report.page.overlays import overlays_of
from hitmiss._report.page.packing import Json, packed
from hitmiss._report.page.rendering import PageOptions, by_heading, figures_of, rendered, requirements_of
from hitmiss._report.page.reproduction import asked, command_of, default_title, review_command, settings_of
from hitmiss._report.page.slider import slider_of, summary_of, tiles_of
from hitmiss._report.page.slider_positions import SliderPositions
from hitmiss._report.page.thumbnails import probe_pairs
from hitmiss._report.recommendation import class_choices, held_out_line, recommendation
from hitmiss._report.sections import calibration_line
from hitmiss._results.report_results import ReportResults
from hitmiss._results.results import Results
from hitmiss._results.views import calibration_of
from hitmiss._stats.gates import AVERAGES

# The page draws these sections of the outline in its own way, with the slider, charts and images.
INTERACTIVE = ("threshold", "overview", "worst_images", "calibration", "groups", "advice", "trust")
FINDINGS = ("probes", "robustness", "diagnosis")
LEADING = ("keypoints", "corrected")


def averages(results: Results) -> Iterator[TextTable]:
    document = results.document
    if len(document.get("classes", ())) < 2:
        return
    metrics = list(map(results.task.profile.metric, document["macro"]))

    def row(kind: str) -> list[str]:
        values, intervals = document[kind], document["intervals"].get(kind, {})
        return [kind, *(estimated(x, values[x.key], intervals.get(x.key)) if x.key in values else "" for x in metrics)]

    yield TextTable(["average", *(x.title for x in metrics)], [row(kind) for kind in AVERAGES if document.get(kind)])


def cost_labels(task: Task) -> dict[str, str]:
    """Each kind of error in plain words, with the name of the class where one is sought."""
    if len(task.judged) != 1 or task.judged[0] in ("1", "positive"):
        return {"fn": "a miss", "fp": "a wrong prediction"}
    name = quoted(task.judged[0])
    return {"fn": f"{name} missed", "fp": f"wrongly called {name}"}


def data_of(positions: SliderPositions, given: Results, options: PageOptions) -> Json:
    """All but the list of errors."""
    task, grid = positions.task, positions.grid
    has_classes = bool(task.classes) and (task.profile.names_classes or task.has_tn)
    return {
        "standing": positions.standing,
        "classes": task.classes,
        "plot": {"width": WIDTH, "height": HEIGHT},
        "summary": summary_of(positions) if grid or positions.standing_text else None,
        "slider": slider_of(positions, grid) if grid else None,
        "command": command_of(given, options.arguments) if grid else None,
        "classTable": class_table_of(positions) if has_classes else None,
        "classThresholds": class_thresholds_of(given) if grid else None,
        "matrix": matrix_of(positions),
        "review": None,
    }


def content_of(positions: SliderPositions, given: Results, choice: Results) -> dict[str, Any]:
    """What is written into the page as text, and so shows without scripts."""
    results, task, grid = positions.results, positions.task, positions.grid
    specs = curves_of(results, grid, positions.thresholds.item(positions.home) if grid else None)
    lists = {"by": [slicing.name for slicing in given.slicings], "require": [x.text for x in given.options.rules]}
    settings = asked(given) | {name: ", ".join(each) for name, each in lists.items() if each}
    decision, explanation, sections = given.decision, results.explanation, sections_of(results, full=True)
    return {
        "scope": scope(task),
        "task": task,
        "options": results.options,
        "headline": headline(results),
        "doubts": list(doubts(explanation)) if explanation else [],
        "weakest_label": weakest_label(results),
        "level": f"{results.options.level * 100:g}%",
        "has_intervals": bool(results.intervals.summary),
        "requirements": requirements_of(results.document),
        "standing": positions.standing_text,
        "choice": recommendation(choice) if choice.decision else None,
        "choice_held_out": held_out_line(x) if (x := choice.decision and choice.decision.held_out) else None,
        "choice_was_asked": choice is given,
        "class_choices": list(class_choices(given, decision)) if decision and decision.classes else [],
        "advice": explanation.advice if explanation else None,
        "probe_pairs": probe_pairs(results),
        "without_advice": without_advice(explanation) if explanation else None,
        "tiles": tiles_of(task),
        "cost_labels": cost_labels(task),
        "whole_hull": not grid or grid.whole_hull,
        "class_header": class_header(results) if task.classes and task.profile.names_classes else None,
        "more_metrics": [*other_metrics(results), *averages(results)],
        "leading": {name: sections[name] for name in LEADING if name in sections},
        "findings": by_heading(block for name in FINDINGS for block in sections.get(name, ())),
        "others": {name: each for name, each in sections.items() if name not in (*INTERACTIVE, *LEADING, *FINDINGS)},
        "calibration": calibration_line(calibration_of(task)) if "calibration" in specs else None,
        "charts": figures_of(specs | findings_of(results)),
        "notes": [note.message for note in results.notes],
        "settings": {"Settings and inputs": settings_of(results.run, settings)},
    }


def evaluation_page(report: ReportResults, options: PageOptions) -> str:
    given, results, choice, grid = report.asked, report.explained, report.choice, report.grid
    positions = SliderPositions(results, grid, choice.decision.threshold if choice.decision else None)
    data, content = data_of(positions, given, options), content_of(positions, given, choice)
    content |= {"title": options.title or default_title(results.run), "data": data}
    content["leakage"] = leakage = leaked_pairs(results, options)
    data["copies"] = leakage.copies if leakage else None

    task, pixel_task = ItemTask.of(results.task), PixelTask.of(results.task)
    content["overlays"] = overlays_of(pixel_task, results, options) if pixel_task else None
    if task is None or report.suspicion is None or data["summary"] is None:
        return rendered("evaluation.html", "main.js", **content, packed=packed(data), list=None, sets=[], links={})

    errors = ErrorList(task, positions, report.suspicion, options)
    listing = Listing.fitted(results, options, errors.draft)
    data["review"] = errors.review(listing.draft)
    content |= {"packed": packed(data), "sets": errors.sets, "links": slice_links(results)}
    content |= {"review_command": review_command(options.arguments), "shows_columns": bool(results.run.shown_columns)}

    def render(view: ListView) -> str:
        return rendered("evaluation.html", "main.js", **content, list=view)

    return listing.page(render, errors.featured, positions.home)
