"""How many labels to get, and which: what `plan` and `sample` print."""

from collections.abc import Iterator, Mapping
from typing import Any

from hitmiss._core.messages import counted
from hitmiss._options import Options
from hitmiss._report.blocks import Block, Heading, Lines

TRIALS = {"positives": "positive", "negatives": "negative", "flagged": "flagged item"}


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
