"""A comparison in words and tables. It leads with the metrics at the threshold: mAP cannot see a shift in scores."""

from collections.abc import Iterator, Mapping
from typing import Any

from hitmiss._core.counts import share
from hitmiss._core.messages import capitalised, counted, some
from hitmiss._core.metric import Metric
from hitmiss._core.task import is_unknown
from hitmiss._metrics.ratios import PREVALENCE
from hitmiss._options import Options
from hitmiss._report.blocks import Block, Heading, Lines, TextTable
from hitmiss._report.formatting import (
    UNDEFINED,
    count,
    estimated,
    formatted,
    p_value,
    percent,
    signed,
    signed_span,
    sought,
)
from hitmiss._report.outline import closing
from hitmiss._report.overview import MOST_CLASSES, scope, subject
from hitmiss._report.recommendation import targets_text
from hitmiss._report.sections import folds_of_models
from hitmiss._results.compared_models import ComparisonResults, ModelResults

JUDGED = ("precision", "recall", "accuracy", "ap")  # of a class or a slice; the others follow from these
HEADER = ("change", "interval", "p-value")

Change = Mapping[str, Any]
BESIDES_HEADLINE = ("f1", "roc_auc", "ap", "map", "brier")


def verdict(metric: Metric, change: Change, level: float) -> str:
    """Empty where the change may be chance."""
    if change["p"] is None or change["p"] > 1 - level or not change["change"]:
        return ""
    if metric.key == PREVALENCE.key:  # it describes the items, and not the model
        return "higher" if change["change"] > 0 else "lower"
    return "better" if (change["change"] > 0) == metric.higher_is_better else "worse"


def cells(metric: Metric, change: Change) -> list[str]:
    ends = formatted(metric, change["old"]), formatted(metric, change["new"]), signed(metric, change["change"])
    return [*ends, "" if change["change"] is None else signed_span(metric, change), p_value(change["p"])]


def model(name: str) -> str:
    return f"the {name} model" if name in ("old", "new") else name


def title_of(changes: ComparisonResults) -> str:
    old, new = changes.names
    return "Old against new" if (old, new) == ("old", "new") else f"{new} against {old}"


def operating_point(targets: Mapping[str, float]) -> list[str]:
    if not targets:
        return []
    return [
        f"Each model is at the threshold that just gives {targets_text(targets)} here, with no margin for new data."
    ]


def headline(changes: ComparisonResults) -> list[str]:
    found, task, lines = changes.document["difference"], changes.new.task, []
    if not changes.counted:
        return ["Without a threshold for both models, only the areas under their curves can be compared."]
    for metric in task.profile.headline:
        if (change := found["summary"].get(metric.key)) is None or not changes.can_judge(change):
            lines.append(f"{capitalised(metric.title)} cannot be compared: it lacks a value or an interval in one.")
            continue
        judged = verdict(metric, change, changes.options.level)
        ending = "" if not change["change"] else f": {judged}" if judged else ", which may be chance"
        old, new = (formatted(metric, change[side]) for side in ("old", "new"))
        lines.append(f"{capitalised(metric.title)} went from {old} to {new}{ending}.")
    if changes.has_flips:
        truths = "items" if task.profile.one_class_per_item else sought(task)
        new_model = model(changes.names[1])
        lines.append(f"Of the {truths}, {new_model} fixed {found['fixed']:,} and broke {found['broken']:,}.")
    else:
        lines += on_prevalence(changes)
    if "new_fp" in found:
        lines.append(
            f"It raises {counted(found['new_fp'], 'new false positive')}, and no longer raises {found['removed_fp']:,}."
        )
    if changes.thresholds[0] != changes.thresholds[1] and isinstance(own := changes.thresholds[0], float):
        lines.append(f"The threshold of {model(changes.names[0])} is its own, {changes.old.task.threshold_text(own)}.")
    return [*lines, *operating_point(changes.options.targets)]


def on_prevalence(changes: ComparisonResults) -> list[str]:
    """Two sets of items may differ in their share of positives, and then so do the metrics of one model."""
    if changes.new.task.positive is None:
        return []
    sides = (side.task.overall(side.task.counts(side.run.threshold)) for side in (changes.old, changes.new))
    old, new = (percent(share(counts, PREVALENCE.rests_on)) for counts in sides)
    if old == new or UNDEFINED in (old, new):
        return []
    return [f"The share of positives went from {old} to {new}, which by itself moves precision."]


def moved(changes: ComparisonResults, direction: str) -> list[tuple[str, Metric, Change]]:
    """The classes and slices that got "better" or "worse" by more than chance, the largest change first."""
    found = changes.document["difference"]
    parts = [(name, found["classes"][name]) for name in changes.new.task.judged if name in found["classes"]]
    parts += [(f"{column} = {x}", of) for column, values in found.get("slices", {}).items() for x, of in values.items()]
    profile = changes.new.task.profile
    judged = [(part, profile.metric(key), of[key]) for part, of in parts for key in of if key in JUDGED]
    chosen = [each for each in judged if verdict(each[1], each[2], changes.options.level) == direction]
    return sorted(chosen, key=lambda each: -abs(each[2]["change"]))


def moved_blocks(changes: ComparisonResults, direction: str) -> Iterator[Block]:
    found, level = moved(changes, direction), changes.options.level
    yield Heading(f"What got {direction}")
    if not found:
        overall = [name for name, x, change in overall_changes(changes) if verdict(x, change, level) == direction]
        yield Lines([f"Overall: {', '.join(overall)}." if overall else f"Nothing got {direction} by more than chance."])
        return
    rows = [[part, metric.title, *cells(metric, change)] for part, metric, change in found[:MOST_CLASSES]]
    yield TextTable(["class or slice", "metric", *changes.names, *HEADER], rows, text_columns=2)
    if len(found) > len(rows):
        yield Lines([f"And {len(found) - len(rows):,} more: see {Options.json.flag}."])


def examples(changes: ComparisonResults) -> Iterator[str]:
    flips = changes.flips()
    for kind, lead in (("broken", "Broken"), ("fixed", "Fixed"), ("new_fp", "New false positives in")):
        if items := flips.filter(change=kind)["item"].unique(maintain_order=True).to_list():
            yield f"{lead}: {some(items, 5)}."


def overall_changes(changes: ComparisonResults) -> list[tuple[str, Metric, Change]]:
    found, named = changes.document["difference"], changes.new.task.profile.metric
    overall = [(named(key).title, named(key), change) for key, change in found["summary"].items()]
    if changes.new.task.positive is None and len(found["classes"]) > 1:
        overall += [(f"macro {named(key).title}", named(key), change) for key, change in found["macro"].items()]
    return overall


def overall_blocks(changes: ComparisonResults) -> Iterator[Block]:
    if changes.options.folds is not None:
        yield from folds_of_models(changes.models, changes.new.task.profile.metrics)
        yield Heading("All folds pooled")
    overall, level = overall_changes(changes), changes.options.level
    rows = [[label, *cells(metric, change), verdict(metric, change, level)] for label, metric, change in overall]
    yield TextTable(["metric", *changes.names, *HEADER, ""], rows)
    yield Lines(
        [
            f"Changes in a percentage are in points. The {level * 100:g}% confidence intervals are {changes.pairing}.",
            f"The p-value is the chance of so large a change {changes.if_equal}.",
        ]
    )


def of_comparison(changes: ComparisonResults, with_notes: bool = False) -> list[Block]:
    blocks: list[Block] = [
        Heading(f"{title_of(changes)}. {subject(changes.new)}"),
        Lines(headline(changes)),
        *overall_blocks(changes),
        *moved_blocks(changes, "worse"),
        *moved_blocks(changes, "better"),
    ]
    if changes.has_flips and (lines := list(examples(changes))):
        blocks += [Heading("Items"), Lines([*lines, f"{Options.errors.flag} writes them all."])]
    return [*blocks, *closing(changes.document, with_notes)]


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
        cells |= {f"macro {x.title}": formatted(x, results.document["macro"][x.key]) for x in macro_metrics(found)}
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
            if (own := results.document["slices"][column].get(value)) is None:
                continue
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
    yield TextTable(["model", "metric", *HEADER, ""], rows, text_columns=2)
    pairing = found.pairs[found.last].pairing
    paired = f"Changes in a percentage are in points. Each {level * 100:g}% confidence interval is {pairing}"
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
