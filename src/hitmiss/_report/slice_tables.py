"""The slices of one column: their metrics, which are weak, and the gaps between them."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from hitmiss._core.messages import quoted, term_for
from hitmiss._core.metric import Metric
from hitmiss._metrics.ratios import OBJECTS
from hitmiss._options import Options
from hitmiss._report.blocks import Block, Heading, Lines, TextTable
from hitmiss._report.formatting import count, estimated, p_value
from hitmiss._results.results import Results

MOST_NAMED = 3  # periods in one sentence
MANY_DAYS = 31


def slice_blocks(results: Results, column: str, title: str) -> Iterator[Block]:
    slices = results.document["slices"][column]

    def cell(metric: Metric, of: Mapping[str, Any]) -> str:
        if metric is OBJECTS:
            return count(of["tp"] + of["fn"])
        return estimated(metric, of[metric.key], of["intervals"].get(metric.key))

    def is_known(metric: Metric) -> bool:
        if not all(metric.key in of for of in slices.values()):
            return metric is OBJECTS
        return results.task.has_counts or any(of[metric.key] is not None for of in slices.values())

    metrics = list(filter(is_known, results.task.profile.slice_columns))
    rows = [
        [name, *(cell(metric, of) for metric in metrics), "baseline" if of.get("baseline") else p_value(of["p"])]
        for name, of in slices.items()
    ]
    yield from (Heading(f"By {title}"), TextTable([title, *(metric.title for metric in metrics), "p-value"], rows))
    if baseline := baseline_of(slices):
        yield Lines(list(period_lines(slices, baseline)))
        return
    if verdicts := list(slice_lines(slices)):
        yield Lines(verdicts)
    yield from gap_blocks(results.document.get("gaps", {}).get(column, {}), metrics, len(slices))


def baseline_of(slices: Mapping[str, Any]) -> list[str]:
    """Empty unless the slices are periods."""
    return [name for name, of in slices.items() if of.get("baseline")]


def fault(kinds: Sequence[str]) -> str:
    return "a lower precision" if list(kinds) == ["precision"] else f"more {' and '.join(map(term_for, kinds))}"


def slice_lines(slices: Mapping[str, Any]) -> Iterator[str]:
    for name, of in slices.items():
        if of["flagged"]:
            yield f"Weak: the slice {quoted(name)} has {fault(of['worse_in'])} than the rest."
        elif "unproven" in of:
            doubt = f"it may only mirror {of['mirrors']}" if "mirrors" in of else "it may be chance"
            yield f"Large but unproven: {name} has far {fault(of['unproven'])} than the rest, but {doubt}."
        elif "mirrors" in of:
            yield f"{name} does worse too, but that only mirrors {of['mirrors']}."


def period_lines(slices: Mapping[str, Any], baseline: Sequence[str]) -> Iterator[str]:
    span = baseline[0] if len(baseline) == 1 else f"{baseline[0]} to {baseline[-1]}"
    yield f"Each later period is tested against the baseline, {span}."
    by_fault: dict[str, list[str]] = {}
    for name, of in slices.items():
        if of["flagged"]:
            by_fault.setdefault(fault(of["worse_in"]), []).append(name)
    for text, names in by_fault.items():
        which = ", ".join(names) if len(names) <= MOST_NAMED else f"{len(names)} periods from {names[0]} to {names[-1]}"
        yield f"Weak: {which} {'has' if len(names) == 1 else 'have'} {text} than the baseline."
    if len(slices) > MANY_DAYS and baseline[0].count("-") == 2:
        yield f"A longer {Options.period.flag} gives fewer rows, and narrower intervals."


def gap_blocks(gaps: Mapping[str, Any], metrics: Sequence[Metric], slice_count: int) -> Iterator[Block]:
    rows = [
        [metric.title, gap["highest"], gap["lowest"], points(gap), p_value(gap["p"])]
        for metric in metrics
        if (gap := gaps.get(metric.key)) and gap["difference"] is not None
    ]
    if rows:
        yield TextTable(["widest gap in", "highest", "lowest", "points", "p-value"], rows, text_columns=3)
        if slice_count > 2:
            yield Lines(["A gap's interval and p-value allow for having picked the two extremes."])


def points(gap: Mapping[str, float]) -> str:
    return "{:.1f} ({:.1f} to {:.1f})".format(*(100 * gap[key] for key in ("difference", "low", "high")))
