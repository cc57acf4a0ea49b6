"""The sections of a summary, in their order. The terminal, Markdown, notebooks and the page all draw from here."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

from hitmiss._core.messages import some
from hitmiss._report.blocks import Block, Heading, Lines
from hitmiss._report.diagnosis import advice_blocks, diagnosis, group_blocks, named_slice_blocks, trust_blocks
from hitmiss._report.experiments import probe_blocks, robustness_blocks
from hitmiss._report.overview import opening, overview, subject
from hitmiss._report.recommendation import decision_blocks, matrix_cost_blocks
from hitmiss._report.sections import (
    calibration_blocks,
    corrected_blocks,
    fold_blocks,
    keypoint_blocks,
    method_blocks,
    prevalence_blocks,
    worst_image_blocks,
)
from hitmiss._results.results import Results


def sections_of(results: Results, full: bool) -> dict[str, list[Block]]:
    """What was asked for comes first. A section with nothing to say is left out."""
    is_calibration_asked = results.calibration is not None
    asked = {
        "threshold": decision_blocks(results),
        "matrix_cost": matrix_cost_blocks(results),
        "prevalence": prevalence_blocks(results),
        "folds": fold_blocks(results),
        "corrected": corrected_blocks(results),
        "calibration": calibration_blocks(results) if is_calibration_asked else (),
    }
    sections = {name: blocks for name, each in asked.items() if (blocks := list(each))}
    is_brief = results.options.wants_explanation and results.task.profile.names_classes and not full
    rest = {
        "overview": [*([Heading("Hits and misses")] if sections else []), *overview(results, full, is_brief)],
        "robustness": robustness_blocks(results),
        "trust": trust_blocks(results),
        "advice": advice_blocks(results, full),
        "probes": probe_blocks(results, full),
    }
    details = {
        "methods": method_blocks(results) if full else (),
        "worst_images": worst_image_blocks(results),
        "keypoints": keypoint_blocks(results, full),
        "calibration": calibration_blocks(results) if full and not is_calibration_asked else (),
        "diagnosis": diagnosis(results),
        "groups": group_blocks(results),
    }
    rest |= {"diagnosis": named_slice_blocks(results)} if is_brief else details
    return sections | {name: blocks for name, each in rest.items() if (blocks := list(each))}


def of_evaluation(results: Results, with_notes: bool = False, full: bool = False) -> list[Block]:
    body = chain.from_iterable(sections_of(results, full).values())
    return [*opening(results), *body, *closing(results.document, with_notes)]


def around_overview(results: Results, full: bool) -> tuple[list[Block], list[Block]]:
    """`of_evaluation`, cut after the main metrics. The first part needs only quick results."""
    sections = sections_of(results, full)
    cut = list(sections).index("overview") + 1
    first, later = (chain.from_iterable(list(sections.values())[part]) for part in (slice(cut), slice(cut, None)))
    return [*opening(results), *first], [*later, *closing(results.document, with_notes=False)]


def of_explanation(results: Results, document: Mapping[str, Any]) -> list[Block]:
    story = (*trust_blocks(results), *advice_blocks(results, full=True), *probe_blocks(results, full=False))
    findings = (*diagnosis(results), *group_blocks(results))
    return [Heading(subject(results)), *story, *findings, *closing(document, with_notes=True)]


def verdicts(requirements: Sequence[Mapping[str, Any]]) -> list[str]:
    def verdict(rule: str, value: float | None, passed: bool, **failing: Sequence[str]) -> str:
        shown = "undefined" if value is None else f"{value:.6g}"
        found = f"the worst is {shown}" if failing else f"it is {shown}"
        if names := list(chain(*failing.values())):  # of classes, or of slices
            found = f"not met for {some(names)}; {found}"
        return f"{'passed' if passed else 'FAILED'}: {rule} ({found})"

    return [verdict(**each) for each in requirements]


def closing(document: Mapping[str, Any], with_notes: bool) -> Iterator[Block]:
    if requirements := document.get("requirements"):
        yield from (Heading("Requirements"), Lines(verdicts(requirements)))
    if with_notes and document["notes"]:
        yield from (Heading("Notes"), Lines([note["message"] for note in document["notes"]]))
