"""Which keypoints are placed worst, and whether left and right are swapped."""

from collections.abc import Iterator

from hitmiss._core.messages import counted
from hitmiss._core.point_errors import MISPLACED_BELOW
from hitmiss._report.blocks import Block, Heading, Lines, TextTable
from hitmiss._report.formatting import count, percent
from hitmiss._results.results import Results

SHOWN = 5


def keypoint_blocks(results: Results, full: bool) -> Iterator[Block]:
    section = results.document.get("keypoints")
    if section is None:
        return
    labelled = [(name, point) for name, point in section["points"].items() if point["labelled"]]
    worst = sorted(labelled, key=lambda each: each[1]["similarity"])[: None if full else SHOWN]
    shares = {"misplaced": "misplaced", "swapped": "on the other side"}
    shares = {key: title for key, title in shares.items() if all(key in point for _, point in worst)}
    rows = [
        [name, count(x["labelled"]), f"{x['similarity']:.3f}", *(percent(x[key] / x["labelled"]) for key in shares)]
        for name, x in worst
    ]
    yield Heading("Worst keypoints")
    yield TextTable(["point", "labelled", "similarity", *shares.values()], rows)
    poses, mirrored = section["poses"], section["mirrored"]
    scope = f"Over {counted(poses, 'pose')} found at least loosely."
    lines = [f"{scope} A point is misplaced if its similarity is below {MISPLACED_BELOW}."]
    if mirrored:
        lines.append(f"Left and right are swapped in {mirrored:,} of them ({percent(mirrored / poses)}).")
    if mirrored and 2 * mirrored > poses:
        lines.append(
            "Check that both sides list the points in one order, and that flips in training swap them (flip_idx)."
        )
    yield Lines(lines)
