"""Several models in one table, and each one's change from the first."""

from collections.abc import Iterator

from hitmiss._core.metric import Metric
from hitmiss._core.task import is_unknown
from hitmiss._report.blocks import Block, Heading, Lines, TextTable
from hitmiss._report.comparison import HEADER, JUDGED, of_comparison, operating_point, signed, signed_span, verdict
from hitmiss._report.folds import folds_of_models
from hitmiss._report.formatting import count, estimated, figure, p_value
from hitmiss._report.outline import closing
from hitmiss._report.overview import scope
from hitmiss._results.comparison import ComparisonResults
from hitmiss._results.models import ModelResults

BESIDES_HEADLINE = ("f1", "roc_auc", "ap", "map", "brier")


def shown_metrics(found: ModelResults) -> list[Metric]:
    """Those that every model has a value for."""
    profile = found.models[found.last].task.profile
    keys = (*(metric.key for metric in profile.headline), *BESIDES_HEADLINE)
    summaries = [results.document["summary"] for results in found.models.values()]
    return [profile.metric(key) for key in keys if all(summary.get(key) is not None for summary in summaries)]


def macro_metrics(found: ModelResults) -> list[Metric]:
    """For a classifier of several classes, whose summary has no F1 and no areas."""
    task = found.models[found.last].task
    if "f1" in found.models[found.last].summary:
        return []
    averages = [results.document.get("macro", {}) for results in found.models.values()]
    keys = [key for key in BESIDES_HEADLINE if all(macro.get(key) is not None for macro in averages)]
    return [task.profile.metric(key) for key in keys]


def models_table(found: ModelResults) -> TextTable:
    metrics, rows = shown_metrics(found), []
    for name, results in found.models.items():
        summary, intervals, threshold = results.summary, results.document["intervals"]["summary"], results.run.threshold
        at = (
            results.task.threshold_text(threshold) if isinstance(threshold, float) and not is_unknown(threshold) else ""
        )
        cells = {"model": name, "threshold": at}
        cells |= {x.title: estimated(x, summary[x.key], intervals.get(x.key)) for x in metrics}
        cells |= {f"macro {x.title}": figure(x, results.document["macro"][x.key]) for x in macro_metrics(found)}
        rows.append(cells | {"cost": count(summary["cost"]) if "cost" in summary else ""})
    header = [title for title in rows[0] if any(row[title] for row in rows)]
    return TextTable(header, [[row[title] for title in header] for row in rows])


def asked_blocks(found: ModelResults) -> Iterator[Block]:
    """What a target, --folds and --by add to the table of models."""
    if lines := operating_point(found.options.targets):
        yield Lines(lines)
    yield from folds_of_models(found.models, shown_metrics(found))
    for column in found.models[found.last].document.get("slices", {}):
        yield from (Heading(f"By {column}"), slices_table(found, column))


def slices_table(found: ModelResults, column: str) -> TextTable:
    """Each model in each slice, and where it differs from the baseline by more than chance."""
    last, differences, rows = found.models[found.last], found.document["differences"], []
    metrics = [metric for metric in shown_metrics(found) if metric in last.task.profile.headline]
    for value in last.document["slices"][column]:
        for name, results in found.models.items():
            own = results.document["slices"][column][value]
            changes = differences.get(name, {}).get("slices", {}).get(column, {}).get(value, {})
            tested = [last.task.profile.metric(key) for key in changes if key in JUDGED]
            tested = [metric for metric in metrics if metric in tested] or tested
            verdicts = {x.title: verdict(x, changes[x.key], found.options.level) for x in tested}
            moved = ", ".join(f"{title} {word}" for title, word in verdicts.items() if word)
            rows.append([value, name, *(estimated(x, own[x.key], own["intervals"].get(x.key)) for x in metrics), moved])
    header = [column, "model", *(metric.title for metric in metrics), f"against {found.baseline}"]
    return TextTable(header, rows, text_columns=2)


def difference_blocks(found: ModelResults, full: bool) -> Iterator[Block]:
    level, shown, rows = found.options.level, shown_metrics(found), []
    for name, difference in found.document["differences"].items():
        for key, change in difference["summary"].items():
            metric = found.models[name].task.profile.metric(key)
            if full or key in [each.key for each in shown]:
                cells = [signed(metric, change["change"]), signed_span(metric, change), p_value(change["p"])]
                rows.append([name, metric.title, *cells, verdict(metric, change, level)])
    yield Heading(f"Against {found.baseline}")
    yield TextTable(["model", "figure", *HEADER, ""], rows, text_columns=2)
    paired = f"Changes in a percentage are in points. Each {level * 100:g}% confidence interval is paired"
    corrected = "; the p-values are corrected for the number of models." if len(found.pairs) > 1 else "."
    yield Lines([paired + corrected])


def of_models(found: ModelResults, with_notes: bool = False, full: bool = False) -> list[Block]:
    heading = Heading(f"{len(found.models)} models. {scope(found.models[found.last].task)}")
    blocks = [heading, models_table(found), *asked_blocks(found), *difference_blocks(found, full)]
    return [*blocks, *closing(found.document, with_notes)]


def blocks_of(changes: ComparisonResults | ModelResults, with_notes: bool, full: bool = False) -> list[Block]:
    """Two models are told side by side, and several in one table."""
    if isinstance(changes, ModelResults):
        return of_models(changes, with_notes, full)
    return of_comparison(changes, with_notes)
