"""What the figures become at another prevalence, told in counts."""

from collections.abc import Iterator

from hitmiss._core.messages import plural
from hitmiss._core.task import is_unknown
from hitmiss._metrics.ratios import NPV, PRECISION
from hitmiss._options import Options
from hitmiss._report.blocks import Block, Heading, Lines, TextTable
from hitmiss._report.formatting import count, estimated, is_undefined
from hitmiss._report.overview import MOST_CLASSES
from hitmiss._results.results import Results

POPULATIONS = (10_000, 100_000, 1_000_000, 100_000_000)


def are(number: int) -> str:
    return f"{number:,} {'is' if number == 1 else 'are'}"


def prevalence_lines(results: Results) -> list[str]:
    found = results.document["at_prevalence"]
    shares, unit = found["per_item"], plural(results.task.words.item)
    if is_unknown(results.run.threshold):
        return [
            f"This needs a threshold. Give one with {Options.threshold.flag}, or choose one with a target or costs."
        ]
    if any(map(is_undefined, shares.values())):
        return ["Without both positives and negatives in the test set, nothing can be said of another prevalence."]
    rarest = min(found["prevalence"], shares["tp"] + shares["fp"] or 1)
    people = next((n for n in POPULATIONS if n * rarest >= 10), POPULATIONS[-1])
    tp, fp, fn = (round(people * shares[name]) for name in ("tp", "fp", "fn"))
    stated = {x.key: estimated(x, found[x.key], found.get("intervals", {}).get(x.key)) for x in (PRECISION, NPV)}
    opening = "For an average class, of" if "classes" in found else "Of"
    lines = [
        f"{opening} {people:,} {unit}, {are(tp + fp)} flagged, of which {are(tp)} truly positive: "
        f"precision {stated['precision']}.",
        f"Of the other {people - tp - fp:,}, {are(fn)} positive and missed: NPV {stated['npv']}.",
    ]
    if costs := results.options.costs:
        lines.append(f"These errors cost {count(people * (costs.fp * shares['fp'] + costs.fn * shares['fn']))}.")
    return lines


def prevalence_blocks(results: Results) -> Iterator[Block]:
    if found := results.document.get("at_prevalence"):
        yield from (Heading(f"At a prevalence of {found['prevalence'] * 100:g}%"), Lines(prevalence_lines(results)))
        if classes := list(found.get("classes", {}).items())[:MOST_CLASSES]:
            rows = [
                [name, *(estimated(x, of[x.key], of["intervals"][x.key]) for x in (PRECISION, NPV))]
                for name, of in classes
            ]
            yield TextTable(["class", "precision", "NPV"], rows)
