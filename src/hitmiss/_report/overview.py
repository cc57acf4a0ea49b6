"""Hits and misses in words and tables: the headline, the classes and the matrix."""

from collections.abc import Callable, Iterator, Mapping
from math import ceil, floor
from typing import Any

import numpy as np

from hitmiss._core.confusion import Confusion
from hitmiss._core.counts import Counts
from hitmiss._core.messages import capitalised, counted
from hitmiss._core.metric import AreaMetric, Metric, Style
from hitmiss._core.task import Task, is_unknown
from hitmiss._metrics.ratios import PRECISION, PREVALENCE, RECALL
from hitmiss._options import Options
from hitmiss._report.blocks import Block, Heading, Lines, TextTable
from hitmiss._report.formatting import UNDEFINED, confused, count, estimated, percent, sought
from hitmiss._results.notes import scarce_classes
from hitmiss._results.results import Results
from hitmiss._stats.gates import AVERAGES
from hitmiss._stats.intervals import averaged_metrics, examples_needed

MOST_CLASSES, WORST_SHOWN = 25, 15
MOST_IN_MATRIX, MATRIX_WIDTH = 12, 56
CONFUSIONS_SHOWN = 8
LONGEST_LIST = 60  # characters


def scope(task: Task) -> str:
    """What was evaluated."""
    if not task.profile.names_classes:
        return task.profile.title
    parts = [counted(task.size, task.words.item)] if task.has_counts else []
    if task.population:
        parts = [f"{task.size:,} labelled of {counted(round(task.population.items.total), task.words.item)}"]
    if task.positive is None:
        parts.append(counted(len(task.classes), "class"))
    if "iou" in task.settings:
        parts.append(f"IoU {task.settings['iou']:g}")
    if "match" in task.settings:
        parts.append(f"{task.settings['match']} match")
    return f"{task.profile.title}: {', '.join(parts)}"


def subject(results: Results) -> str:
    """What was evaluated, and at which threshold."""
    task, threshold = results.task, results.run.threshold
    if threshold is None or is_unknown(threshold):
        return scope(task)
    if isinstance(threshold, tuple):
        return f"{scope(task)}, a threshold for each class"
    side = "" if task.direction > 0 else " or lower"
    return f"{scope(task)}, threshold {task.threshold_text(threshold)}{side}"


def headline(results: Results) -> list[str]:
    task, document = results.task, results.document
    if is_unknown(results.run.threshold):
        return ["Without a threshold there are no hits or misses to count, only the areas under the curves."]
    if not (task.has_counts or task.population):
        return ["The matrix holds shares, so the numbers of hits and misses are unknown."]
    values, intervals = (of.get("micro", {}) | of["summary"] for of in (document, document["intervals"]))
    lines = headline_of(task, task.overall(task.counts(results.run.threshold)), values, intervals)
    return [*lines, *by_cause(task.sections(results.run.threshold).get("causes", {}))]


def by_cause(causes: Mapping[str, Mapping[str, int]]) -> Iterator[str]:
    """Where a task knows its causes without an explanation."""
    for kind, title in (("fn", "False negatives"), ("fp", "False positives")):
        if parts := [f"{count(n)} {cause.replace('_', ' ')}" for cause, n in causes.get(kind, {}).items() if n]:
            yield f"{title}: {', '.join(parts)}."


def headline_of(task: Task, total: Counts, values: Mapping[str, Any], intervals: Mapping[str, Any]) -> list[str]:
    def stated(metric: Metric) -> str:
        return f"{metric.title} {estimated(metric, values[metric.key], intervals.get(metric.key))}."

    if not task.has_counts:
        return list(partly_known(task, total, stated))
    if task.picks_a_class:
        first, *others = task.profile.headline
        whole = f"{count(total.support)} {task.words.answered}".rstrip()
        lines = [f"Got {count(total.tp)} of {whole} right: {stated(first)}"]
        if silent := unanswered(total):
            lines.append(task.words.no_answer.format(count=count(silent), precision=percent(total.precision)))
        return [*lines, *(capitalised(stated(metric)) for metric in others)]
    return [
        f"Found {count(total.tp)} of {count(total.support)} {sought(task)}: {stated(RECALL)}",
        f"{count(total.tp)} of {count(total.predicted)} {task.words.predictions} were right: {stated(PRECISION)}",
        f"{counted(total.fn, 'false negative')} (missed), and {counted(total.fp, 'false positive')}.",
    ]


def partly_known(task: Task, total: Counts, stated: Callable[[Metric], str]) -> Iterator[str]:
    has_precision = task.positive is not None and total.predicted > 0
    if has_precision:
        yield f"{count(total.tp)} of {count(total.predicted)} {task.words.predictions} were right: {stated(PRECISION)}"
    unknown = [x.title for x in task.profile.headline if not (x is PRECISION and has_precision)]
    yield f"The labels cannot tell {' or '.join(unknown)}: some strata have none."


def unanswered(total: Counts) -> Any:
    """The items with no answer, from a multiclass task's pooled counts, where a wrong answer is an FN and an FP."""
    silent = total.fn - total.fp
    return np.where(silent > 1e-9 * total.support, silent, 0)[()]  # sums of weights have rounding errors


def other_metrics(results: Results) -> Iterator[TextTable]:
    """What the headline leaves. COCO's metrics stand side by side, unless they have intervals."""
    task, summary, intervals = results.task, results.document["summary"], results.document["intervals"]["summary"]
    stated = task.profile.headline if task.picks_a_class else (PRECISION, RECALL)
    cells = {
        metric: estimated(metric, summary[metric.key], intervals.get(metric.key))
        for metric in task.profile.metrics
        if metric.key in summary and metric.style is not Style.COUNT and metric not in stated
    }
    across = []
    for family in task.profile.side_by_side:
        metrics = [metric for metric in family if metric.key not in intervals]
        across.append(TextTable([metric.title for metric in metrics], [[cells.pop(metric) for metric in metrics]], 0))
    yield TextTable(["metric", "value"], [[metric.title, cell] for metric, cell in cells.items()])
    yield from across


def brief_metrics(results: Results) -> Iterator[TextTable]:
    """The short form: two metrics a line, without those that are undefined."""
    task, summary, intervals = results.task, results.document["summary"], results.document["intervals"]["summary"]
    if task.profile.brief is None:
        overall, *families = other_metrics(results)
        defined = [row for row in overall.rows if row[1] != UNDEFINED]
        cells, tables = [cell for row in defined for cell in row], families[:1]
    else:
        shown = [metric for metric in task.profile.brief if summary.get(metric.key) is not None]
        cells, tables = [x for m in shown for x in (m.title, estimated(m, summary[m.key], intervals.get(m.key)))], []
    if "cost" in summary and task.profile.brief:
        cells += ["cost", count(summary["cost"])]
    if cells:
        width = min(len(cells), 4)
        cells += [""] * (-len(cells) % width)
        rows = [cells[start : start + width] for start in range(0, len(cells), width)]
        yield TextTable(["metric", "value"] * (width // 2), rows)
    yield from tables


def hard_bounds(results: Results) -> Iterator[Block]:
    bounds = results.task.bounds()
    whole, overall = ("", bounds["summary"]) if "summary" in bounds else (" (micro)", bounds.get("micro", {}))
    if overall:
        ends = {
            name: (floor(x["low"] * 1e6) / 1e6, ceil(x["high"] * 1e6) / 1e6)
            for name, x in overall.items()
            if x["low"] >= 0
        }
        yield Lines(
            [
                f"{results.task.profile.metric(name).title}{whole} lies between {low:.6f} and {high:.6f}."
                for name, (low, high) in ends.items()
            ]
        )


def worst_classes(results: Results) -> list[int]:
    """Those whose F1 is most surely low, so that one miss of one example does not lead the list."""
    f1, bound = results.classes["f1"], results.intervals.classes.get("f1")
    if is_unknown(results.run.threshold):
        f1 = results.classes.get("ap", f1)
    task = results.task
    worst = task.shown[np.argsort(task.of_shown(f1 if bound is None else bound.high), kind="stable")[:WORST_SHOWN]]
    return worst[np.argsort(f1[worst], kind="stable")].tolist()


def class_columns(results: Results) -> list[Metric]:
    """The metrics that a table of classes shows besides the counts: those that have an average."""
    task = results.task
    areas = AreaMetric.among(task.profile.class_metrics) if task.scored else []
    return [*averaged_metrics(task), *(metric for metric in areas if metric.averaged and metric.key in results.classes)]


def class_tables(results: Results, full: bool) -> Iterator[Block]:
    document, names, scarce = results.document, results.task.classes, scarce_classes(results)
    total = len(results.task.shown)
    shown = worst_classes(results) if total > MOST_CLASSES else results.task.shown.tolist()
    labels = {names[label]: names[label] + (" *" if scarce[label] else "") for label in shown}
    counts = [metric for metric in results.task.profile.class_metrics if metric.style is Style.COUNT]
    ratios = class_columns(results)
    if is_unknown(results.run.threshold) and not full:
        ratios = list(AreaMetric.among(ratios))
    if PREVALENCE.key in results.classes:
        ratios.append(PREVALENCE)
    with_intervals = ratios if results.options.intervals or results.options.delong else (PRECISION, RECALL, PREVALENCE)

    def row(label: str, values: Mapping[str, Any], intervals: Mapping[str, Any]) -> list[str]:
        spans = {metric: intervals.get(metric.key) for metric in with_intervals}
        return [label, *(estimated(x, values[x.key], spans.get(x)) if x.key in values else "" for x in ratios)]

    yield Heading("By class" if len(shown) == total else f"The {len(shown)} worst of {total:,} classes")
    has_counts = not is_unknown(results.run.threshold)
    if full and has_counts:
        rows = [[label, *(count(document["classes"][name][x.key]) for x in counts)] for name, label in labels.items()]
        yield TextTable(["class", *(metric.title for metric in counts)], rows)
    intervals = document["intervals"]
    rows = [row(label, document["classes"][name], intervals["classes"].get(name, {})) for name, label in labels.items()]
    if total > 1:
        rows += [row(f"({name})", document[name], intervals.get(name, {})) for name in AVERAGES[: None if full else 1]]
    header = ["class", *(metric.title for metric in ratios)]
    if not full:  # one table, with the support in place of all the counts
        supports = {label: count(document["classes"][name]["support"]) for name, label in labels.items()}
        header.insert(1, "support")
        rows = [[label, supports.get(label, ""), *rest] for label, *rest in rows]
    yield TextTable(header, rows)
    remarks = []
    if scarce[shown].any():
        remarks.append(f"* Too few examples to judge: {examples_needed(results.options.level)} are needed.")
    if len(shown) < total:
        remarks.append(f"For every class, use {Options.json.flag} or {Options.report.flag}.")
    if remarks:
        yield Lines(remarks)


def matrix(task: Task, confusion: Confusion) -> Iterator[Block]:
    if len(task.classes) > MOST_IN_MATRIX:
        if lines := confusions(task, confusion):
            yield from (Heading("The commonest confusions"), Lines(lines))
        return
    cells = confusion.dense()
    names = [*task.classes, task.words.no_class] if confusion.has_none else list(task.classes)
    rows = [[name, *map(count, row), count(row.sum())] for name, row in zip(names, cells, strict=True)]
    if confusion.has_none and not (task.has_tn or task.picks_a_class):
        rows[-1][-2] = "-"  # the TN
    elif confusion.has_none:
        rows.pop()
    if sum(len(name) + 2 for name in names) > MATRIX_WIDTH:
        rows = [[f"{place} {name}", *rest] for place, (name, *rest) in enumerate(rows, 1)]
        names = [str(place) if place <= len(rows) else "none" for place in range(1, len(names) + 1)]
    yield Heading("Confusion matrix: the truth in rows, the predictions in columns")
    yield TextTable(["truth \\ pred", *names, "total"], [*rows, ["total", *map(count, cells.sum(axis=0)), ""]])


def confusions(task: Task, confusion: Confusion) -> list[str]:
    support, names = confusion.counts().support, task.classes
    pairs = confusion.mistakes(CONFUSIONS_SHOWN)
    return [confused(task, names[row], names[column], cell, support[row]) for row, column, cell in pairs]


def opening(results: Results) -> Iterator[Block]:
    yield Heading(subject(results))
    if used := results.run.provenance.columns_used:
        yield Lines([f"Columns: {shortened_list(', '.join(used))}."])


def shortened_list(names: str) -> str:
    return names if len(names) <= LONGEST_LIST else f"{names[:LONGEST_LIST].rpartition(', ')[0]} and more"


def overview(results: Results, full: bool, is_brief: bool = False) -> Iterator[Block]:
    """`is_brief` leaves out the tables by class, to make room for advice."""
    task, lines = results.task, headline(results)
    remarks = [] if full else [f"{Options.full.flag} shows every table."]
    if results.intervals.summary:
        remarks.insert(0, f"In brackets: {results.options.level * 100:g}% confidence intervals.")
    yield Lines([*lines, " ".join(remarks)] if remarks else lines)
    yield from other_metrics(results) if full else brief_metrics(results)
    yield from hard_bounds(results)
    if is_brief:
        return
    if task.profile.names_classes and task.classes and (full or task.positive is None):
        yield from class_tables(results, full)
    if task.classes and (confusion := task.confusion(results.run.threshold)):
        yield from matrix(task, confusion)
