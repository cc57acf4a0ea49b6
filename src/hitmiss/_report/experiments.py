"""What running the model on changed images showed: the probes, and its robustness."""

from collections.abc import Iterator

from hitmiss._core.messages import counted
from hitmiss._metrics.ratios import PRECISION, RECALL
from hitmiss._report.blocks import Block, Heading, Lines, TextTable
from hitmiss._report.formatting import count, formatted, p_value, signed, signed_span
from hitmiss._results.results import Results


def probe_blocks(results: Results, full: bool) -> Iterator[Block]:
    if not (results.explanation and (probing := results.explanation.probing)):
        return
    noun = "miss" if results.explanation.mistakes.box_task else "error"
    rows = [
        [x.probe.done, *map(count, (x.tried, len(x.cured), len(x.rows), x.control, x.added_fp_in_all)), p_value(x.p)]
        for x in (probing.results if full else probing.proven)
    ]
    yield Heading("Probes: what comes back when the image is changed")
    if rows:
        yield TextTable(["the image is", "tried", "cured", "came back", "by chance", "FP added", "p"], rows)
    tried = f"{counted(len(probing.results), 'change')} were tried, on up to {counted(probing.images, 'image')}."
    unexplained = (
        f"Left unexplained: {probing.misses - len(probing.explained):,} of their {counted(probing.misses, noun)}."
    )
    others = probing.all_misses - probing.misses
    yield Lines([f"{tried} {unexplained}" + (f" The other {others:,} were not probed." if others else "")])


def robustness_blocks(results: Results) -> Iterator[Block]:
    if results.robustness is None:
        return
    rows = []
    for step, changes in results.robustness.steps():
        recall, precision = changes["recall"], changes["precision"]
        change = f"{signed(RECALL, recall['change'])} ({signed_span(RECALL, recall)})"
        rows.append([step, formatted(RECALL, recall["new"]), change, formatted(PRECISION, precision["new"])])
    first = ["unchanged", formatted(RECALL, recall["old"]), "", formatted(PRECISION, precision["old"])]
    yield Heading(f"Robustness, on {counted(results.robustness.images, 'image')}")
    yield TextTable(["change", "recall", "change in recall", "precision"], [first, *rows])
