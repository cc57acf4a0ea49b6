"""Where and why the model fails."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from hitmiss._core.messages import amount, counted, some, term_for
from hitmiss._options import Options
from hitmiss._report.blocks import Block, Heading, Lines, TextTable
from hitmiss._report.formatting import (
    confused,
    count,
    examples_of,
    formatted,
    in_words,
    is_undefined,
    percent,
)
from hitmiss._report.slice_tables import slice_blocks
from hitmiss._results.results import Results
from hitmiss._stats.slice_tests import LARGE_GAP

if TYPE_CHECKING:
    from hitmiss._explain.analysis import ErrorAnalysis
    from hitmiss._explain.data_analysis import DataAnalysis
    from hitmiss._explain.findings import Advice, Gain, Group, MissedGroup
    from hitmiss._explain.wording import WordingGroup

FIRST_ADVICE, FIRST_DETAILS = 5, 2
MOST_PAIRS, MOST_GROUPS, MOST_EXAMPLES = 5, 8, 3
LONGEST_EXAMPLES = 70  # characters
P_VALUE = "A slice's p-value is the chance of so many errors if it were no worse, corrected for all the tests."


def leakage_blocks(data: "DataAnalysis") -> Iterator[Block]:
    leakage = data.leakage
    if leakage is None:
        return
    yield Heading("Leakage from the training set")
    if not leakage.count:
        yield Lines([f"No copy was found, by {' or '.join(map(term_for, leakage.originals))}."])
        return
    ways = ", ".join(f"{leakage.count_by(way):,} by {term_for(way)}" for way in leakage.originals)
    examples = leakage.copies(leakage.examples()[:MOST_EXAMPLES])
    yield Lines(
        [f"{leakage.finding()} Found: {ways}.", *(f"Test {x['item']} repeats training {x['train']}" for x in examples)]
    )
    shown = (*leakage.task.profile.headline, *leakage.task.profile.compared_by_slice)
    metrics = [
        metric for metric in leakage.task.profile.metrics if metric in shown and metric.key in leakage.with_copies
    ]
    sides = {"all": leakage.with_copies, "without the copies": leakage.without_copies}
    rows = [[side, *(formatted(metric, summary[metric.key]) for metric in metrics)] for side, summary in sides.items()]
    yield TextTable(["test set", *(metric.title for metric in metrics)], rows)


def wording_blocks(data: "DataAnalysis") -> Iterator[Block]:
    weak = [wording_line(group) for group in data.wording_groups if group.flagged]
    unproven = [wording_line(group) for group in data.wording_groups if not group.flagged]
    if weak:
        yield from (Heading("Weak wordings"), Lines(weak))
    if unproven:
        yield Heading("Errors that share words, perhaps by chance or through their class")
        yield Lines(unproven)


def wording_line(group: "WordingGroup") -> str:
    return (
        f"{some(group.words, len(group.words))}: {count(group.errors)} {term_for(group.kind)}, a rate of "
        f"{percent(group.rate)} against {percent(group.rest_rate)}. See {', '.join(group.examples[:MOST_EXAMPLES])}."
    )


def group_blocks(results: Results) -> Iterator[Block]:
    if found := results.explanation:
        yield from lookalike_blocks(found)
        yield from missed_group_blocks(found)


def diagnosis(results: Results) -> Iterator[Block]:
    """Leakage, the causes, the confused pairs and the slices."""
    found = results.explanation
    if found:
        yield from leakage_blocks(found.data)
        yield from cause_blocks(found)
        yield from pair_blocks(found)
    asked, calm = {slicing.name for slicing in results.slicings}, dict[bool, list[str]]()
    automatic = {
        test.slicing.name for test in (results.slices.tests if results.slices else ()) if test.slicing.subjects
    }
    slices = results.document.get("slices", {})
    for column, values in slices.items():
        title = in_words(column) if column in automatic else column
        if column in asked or any(of["flagged"] or "unproven" in of for of in values.values()):
            yield from slice_blocks(results, column, title)
        else:
            calm.setdefault(all(rules_out_a_gap(of, results) for of in values.values()), []).append(title)
    if sum(map(len, calm.values())) < len(slices):
        yield Lines([P_VALUE])
    if calm:
        verdicts = {True: "No large weakness", False: "Too little evidence either way"}
        yield from (Heading("Other slices"), Lines([f"{verdicts[key]}: by {', '.join(x)}." for key, x in calm.items()]))
    if found:
        yield from wording_blocks(found.data)
        yield from coverage_blocks(found)


def rules_out_a_gap(of_slice: Mapping[str, Any], results: Results) -> bool:
    """Whether the intervals show that a slice is not much worse than the whole."""
    lows = {
        metric.key: of_slice["intervals"].get(metric.key, {}).get("low") for metric in results.task.profile.headline
    }
    return all(low is None or low >= results.summary.get(key, 0) - LARGE_GAP for key, low in lows.items())


def named_slice_blocks(results: Results) -> Iterator[Block]:
    for slicing in results.slicings:
        yield from slice_blocks(results, slicing.name, slicing.name)
    if results.slicings:
        yield Lines([P_VALUE])


def doubts(found: "ErrorAnalysis") -> Iterator[str]:
    """How the metrics would change on a sound test set."""
    if (leakage := found.data.leakage) and any(advice.action == "remove_leakage" for advice in found.advice):
        clean, metrics = leakage.without_copies, found.run.task.profile.compared_by_slice
        if values := [f"{x.title} {percent(clean[x.key])}" for x in metrics if not is_undefined(clean.get(x.key))]:
            copies = counted(leakage.count, found.run.task.words.item)
            yield f"Without the {copies} that leaked from training: {', '.join(values)}."
    total, real = found.mistakes.total, int(found.false_positives.is_real.sum())
    if found.mistakes.box_task and real and any(advice.action == "review_labels" for advice in found.advice):
        precision = (total.tp + real) / total.predicted
        yield f"With about {counted(real, 'missing label')} added: precision {percent(precision)}."


def trust_blocks(results: Results) -> Iterator[Block]:
    if results.explanation and (lines := list(doubts(results.explanation))):
        yield from (Heading("How far to trust these metrics"), Lines(lines))


def cause_blocks(found: "ErrorAnalysis") -> Iterator[Block]:
    def row(gain: "Gain") -> list[str]:
        cost = "n/a" if is_undefined(gain.map_cost) else f"{gain.map_cost:z.3f}"
        fixed = map(percent, (gain.precision, gain.recall))
        return [gain.kind.upper(), in_words(gain.cause), count(gain.errors), *fixed, cost]

    if rows := [row(gain) for gain in found.gains if gain.errors]:
        header = ["error", "cause", "count", "precision if fixed", "recall if fixed", "mAP cost"]
        yield from (Heading("Causes"), TextTable(header, rows, text_columns=2))


def pair_blocks(found: "ErrorAnalysis") -> Iterator[Block]:
    if lines := [confused(found.run.task, *pair) for pair in found.pairs[:MOST_PAIRS]]:
        yield from (Heading("Confused pairs"), Lines(lines))


def coverage_blocks(found: "ErrorAnalysis") -> Iterator[Block]:
    rows = [
        [spot.subject, term_for(spot.kind), *map(percent, (spot.error_share, spot.test_share, spot.train_share))]
        for spot in found.data.coverage
    ]
    if rows:
        yield Heading("Coverage: the share that each weak part holds")
        yield TextTable(["weak part", "error", "of the errors", "of test", "of training"], rows, text_columns=2)


def see(examples: Sequence[str]) -> str:
    """Long ids would bury the sentence, so fewer of those are shown."""
    shown = list(examples[:MOST_EXAMPLES])
    while len(shown) > 1 and len(", ".join(shown)) > LONGEST_EXAMPLES:
        shown.pop()
    return f" See {', '.join(shown)}." if shown else ""


def lookalike_blocks(found: "ErrorAnalysis") -> Iterator[Block]:
    def line(group: "Group") -> str:
        likeness = f"the same thing: {group.name}" if group.name else "each other"
        if group.like_truth:
            likeness = "the true ones"
        false_positives = f"{len(group.rows):,} false {examples_of(found.run.task, group.label)}"
        return f"{false_positives} look like {likeness}.{see(found.mistakes.examples(group.rows))}"

    lines = list(map(line, found.groups[:MOST_GROUPS]))
    if len(found.groups) > MOST_GROUPS:
        lines.append(f"And {counted(len(found.groups) - MOST_GROUPS, 'smaller group')}.")
    if lines:
        yield from (Heading("Look-alikes"), Lines(lines))


def missed_group_blocks(found: "ErrorAnalysis") -> Iterator[Block]:
    def line(group: "MissedGroup") -> str:
        examples = examples_of(found.run.task, group.label)
        text = (
            f"About {group.errors:,} of {group.errors + group.found:,} {examples} that "
            f"{f'are {group.name}' if group.name else 'look alike'} are missed, "
            f"against {percent(group.rest_rate, 0)} of the others."
        )
        if not is_undefined(group.train_share):
            shares = (percent(share, 0) for share in (group.test_share, group.train_share))
            text += " They are {} of the class here, and about {} in training.".format(*shares)
        return text + see(found.mistakes.examples(group.rows))

    if found.missed_groups:
        yield from (Heading("Misses that look alike"), Lines(list(map(line, found.missed_groups))))


def net_gain(advice: "Advice", error: str) -> str:
    """Empty for advice that fixes the test set and no error."""
    if advice.action == "remove_leakage":
        return ""
    change = f"up to {counted(advice.net, error)} fewer" if advice.net > 0 else f"{counted(-advice.net, error)} more"
    saving = "" if advice.cost is None else f", saving {amount(advice.cost)}"
    return f" Net: {change}{saving}{' in all' if advice.details else ''}."


def advice_blocks(results: Results, full: bool) -> Iterator[Block]:
    found = results.explanation
    if not found or not found.run.task.profile.names_classes:
        return
    yield Heading("What to do")
    if found.advice:
        error = found.run.task.words.error
        shown = found.advice if full else found.advice[:FIRST_ADVICE]
        lines = [advice.sentence + net_gain(advice, error) + see(advice.examples) for advice in shown]
        details = [advice.details if full else advice.details[:FIRST_DETAILS] for advice in shown]
        yield Lines(lines, numbered=True, details=details)
        if not full:
            more = f"{len(found.advice) - len(shown)} more, and " if len(shown) < len(found.advice) else ""
            yield Lines([f"{Options.full.flag} shows {more}the findings behind these."])
    else:
        yield Lines([without_advice(found)])
    if any(advice.examples for advice in found.advice) and found.mistakes.table.items.ids is None:
        yield Lines(["The items have no ids, so each goes by its place in the input, from 0."])


def without_advice(found: "ErrorAnalysis") -> str:
    total = found.mistakes.total
    return "The errors show no pattern to act on." if total.fp + total.fn else "There are no errors."
