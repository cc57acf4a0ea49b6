"""A comparison in words and tables. It leads with the figures at the threshold: mAP cannot see a shift in scores."""

from collections.abc import Iterator, Mapping
from typing import Any

from hitmiss._core.messages import capitalised, counted, some
from hitmiss._core.metric import Metric
from hitmiss._options import Options
from hitmiss._report.blocks import Block, Heading, Lines, TextTable
from hitmiss._report.folds import folds_of_models
from hitmiss._report.formatting import (
    UNDEFINED,
    figure,
    is_share,
    is_undefined,
    p_value,
    sought,
)
from hitmiss._report.outline import closing
from hitmiss._report.overview import MOST_CLASSES, subject
from hitmiss._report.threshold_choice import targets_text
from hitmiss._results.comparison import ComparisonResults

JUDGED = ("precision", "recall", "accuracy", "ap")  # of a class or a slice; the others follow from these
HEADER = ("change", "interval", "p-value")

Change = Mapping[str, Any]


def signed(metric: Metric, value: float | None) -> str:
    if value is None or is_undefined(value):
        return UNDEFINED
    return f"{100 * value:+.1f}" if is_share(metric) else f"{value:+.3f}"


def verdict(metric: Metric, change: Change, level: float) -> str:
    """Empty where the change may be chance."""
    if change["p"] is None or change["p"] > 1 - level or not change["change"]:
        return ""
    return "better" if (change["change"] > 0) == metric.higher_is_better else "worse"


def signed_span(metric: Metric, change: Change) -> str:
    return f"{signed(metric, change['low'])} to {signed(metric, change['high'])}"


def cells(metric: Metric, change: Change) -> list[str]:
    ends = figure(metric, change["old"]), figure(metric, change["new"]), signed(metric, change["change"])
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
        change = found["summary"][metric.key]
        judged = verdict(metric, change, changes.options.level)
        ending = "" if not change["change"] else f": {judged}" if judged else ", which may be chance"
        old, new = (figure(metric, change[side]) for side in ("old", "new"))
        lines.append(f"{capitalised(metric.title)} went from {old} to {new}{ending}.")
    truths = "items" if task.profile.one_class_per_item else sought(task)
    lines.append(f"Of the {truths}, {model(changes.names[1])} fixed {found['fixed']:,} and broke {found['broken']:,}.")
    if "new_fp" in found:
        lines.append(
            f"It raises {counted(found['new_fp'], 'new false positive')}, and no longer raises {found['removed_fp']:,}."
        )
    if changes.thresholds[0] != changes.thresholds[1] and isinstance(own := changes.thresholds[0], float):
        lines.append(f"The threshold of {model(changes.names[0])} is its own, {changes.old.task.threshold_text(own)}.")
    return [*lines, *operating_point(changes.options.targets)]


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
    yield TextTable(["class or slice", "figure", *changes.names, *HEADER], rows, text_columns=2)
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
    yield TextTable(["figure", *changes.names, *HEADER, ""], rows)
    yield Lines(
        [
            f"Changes in a percentage are in points. The {level * 100:g}% confidence intervals are paired.",
            "The p-value is the chance of so large a change between two models that are equally good.",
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
    if changes.counted and (lines := list(examples(changes))):
        blocks += [Heading("Items"), Lines([*lines, f"{Options.errors.flag} writes them all."])]
    return [*blocks, *closing(changes.document, with_notes)]
