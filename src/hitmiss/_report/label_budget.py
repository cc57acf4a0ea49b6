"""How many labels to get, and which: what `plan` and `sample` print."""

import shlex
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from hitmiss._core.messages import counted
from hitmiss._options import Options, Role
from hitmiss._report.blocks import Block, Heading, Lines

if TYPE_CHECKING:
    from hitmiss._results.drawn_sample import DrawnSample

TRIALS = {"positives": "positive", "negatives": "negative", "flagged": "flagged item"}


def of_sample(drawn: "DrawnSample") -> Iterator[Block]:
    options, strata = drawn.options, len(drawn.design.sizes)
    yield Heading(f"{len(drawn.rows):,} of {counted(len(drawn.table), 'row')} to label, from {strata} strata")
    margins = [f"{name} within {100 * x:.1f} points" for name, x in drawn.margins.items() if x == x]
    basis = "If the scores are calibrated" if drawn.run.task.probabilities else "As a rough guess"
    lines = [f"{basis}, they give {' and '.join(margins)} either way, at {options.level * 100:g}% confidence."]
    if options.out is None:
        yield Lines([*lines, f"{Options.out.flag} writes them."])
    else:
        yield Lines([*lines, "Fill in the column truth from the top. You may stop at any row. Then run:"])
        yield Lines([shlex.join(["hitmiss", "classify", str(options.out), *repeated_arguments(options)])])


def repeated_arguments(options: Options) -> Iterator[str]:
    """Those that say how to read the model's outputs. The sample is UTF-8, and remembers a single threshold."""
    repeated = options.without(Options.pred, Options.encoding, Options.ids).stated(Role.READING)
    if isinstance(options.threshold, str):
        repeated[Options.threshold] = options.threshold
    for option, value in repeated.items():
        yield from [option.flag] if option.is_switch else [option.flag, value]


def of_plan(plan: Mapping[str, Any]) -> Iterator[Block]:
    lines = []
    for name, each in plan["metrics"].items():
        among = "" if each["items"] is None else f", to be expected among {counted(each['items'], 'item')}"
        lines.append(
            f"A {name} of {each['value'] * 100:g}% needs {counted(each['needed'], TRIALS[each['of']])}{among}."
        )
    if plan["items"] is not None:
        lines.insert(0, f"Label {counted(plan['items'], 'item')}, drawn at random.")
    else:
        needed = [Options.prevalence, *([Options.recall] if "precision" in plan["metrics"] else [])]
        lines.append(f"For the number of items that hold so many, give {' and '.join(x.flag for x in needed)}.")
    yield Heading(f"For {plan['level'] * 100:g}% confidence intervals of {plan['margin'] * 100:g} points either way")
    yield Lines(lines)
