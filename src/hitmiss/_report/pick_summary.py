"""The picks, summed up by reason."""

from collections import Counter
from collections.abc import Iterator

from hitmiss._core.messages import counted, percentage, some
from hitmiss._picking.pick_outputs import reasons_of
from hitmiss._picking.picks import Picks
from hitmiss._report.blocks import Block, Heading, Lines

MOST_REASONS = 12


def title_of(picks: Picks) -> str:
    noun = "image" if picks.pool.detections else "item"
    return f"{counted(len(picks), noun)} to label next, from a pool of {picks.pool.items.count:,}"


def method_of(picks: Picks) -> list[str]:
    lines = []
    if picks.pool.compared_by and (picks.near >= 0).any():
        lines.append(f"They were compared with the known errors by {picks.pool.compared_by}.")
    if picks.chance.any():
        lines.append(f"Their estimated chance of being an error averages {percentage(picks.chance.mean())}.")
    return lines


def of_picks(picks: Picks) -> Iterator[Block]:
    yield Heading(title_of(picks))
    if not len(picks):
        return
    tally = Counter(reasons_of(picks)).most_common()
    lines = [f"{count:,}: {reason}" for reason, count in tally[:MOST_REASONS]]
    if rest := tally[MOST_REASONS:]:
        lines.append(f"{sum(count for _, count in rest):,}: for {counted(len(rest), 'other reason')}")
    yield Lines(lines)
    yield Lines([*method_of(picks), f"The most useful: {some(picks.pool.items.names(picks.item), 5)}."])
