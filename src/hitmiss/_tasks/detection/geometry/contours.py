"""Traces the outline of a run-length mask, along the borders of its pixels."""

from collections import defaultdict

import numpy as np

from hitmiss._core.arrays import Array

Corner = tuple[int, int]

MOST_RUNS = 500  # of a sketch
GRIDS = (256, 128, 64, 32, 16)  # cells to a side; the last cannot hold too many runs


def sketched(edges: Array, height: int, bounds: Array) -> list[Array]:
    """As `traced`. A mask of many runs is sampled first, on the finest grid over its bounds that leaves few."""
    if len(edges) <= 2 * MOST_RUNS:
        return traced(edges, height)
    corner, sides = bounds[:2], bounds[2:]
    for most_cells in GRIDS:
        cells = np.minimum(sides, most_cells).astype(int)
        steps = sides / cells
        x, y = ((corner[axis] + steps[axis] * (np.arange(cells[axis]) + 0.5)).astype(np.int64) for axis in (0, 1))
        is_on = np.searchsorted(edges, (x[:, None] * height + y).ravel(), "right") % 2
        coarse = np.flatnonzero(np.diff(is_on, prepend=0, append=0))
        if len(coarse) <= 2 * MOST_RUNS:
            break
    return [corner + steps * line for line in traced(coarse, cells[1].item())]


def traced(edges: Array, height: int) -> list[Array]:
    """Closed lines around the mask that turns on and off at `edges`. Holes have lines of their own."""
    onward: dict[Corner, list[Corner]] = defaultdict(list)
    for start, end in borders(edges, height):
        onward[start].append(end)
    lines = []
    for start in list(onward):
        line = [start]
        while onward[line[-1]]:
            line.append(onward[line[-1]].pop())
        if len(line) > 1:
            lines.append(without_straight_corners(np.array(line, float)))
    return lines


def borders(edges: Array, height: int) -> list[tuple[Corner, Corner]]:
    """The straight pieces of the outline, each running clockwise around the mask."""
    spans: dict[int, list[tuple[int, int]]] = defaultdict(list)  # by column: the rows that are on
    for on, off in edges.reshape(-1, 2).tolist():
        for x in range(on // height, (off - 1) // height + 1):
            spans[x].append((max(on - x * height, 0), min(off - x * height, height)))
    pieces = []
    for x, column in spans.items():
        for top, bottom in column:
            pieces += [((x, top), (x + 1, top)), ((x + 1, bottom), (x, bottom))]
        pieces += [((x, bottom), (x, top)) for top, bottom in uncovered(column, spans.get(x - 1, []))]
        pieces += [((x + 1, top), (x + 1, bottom)) for top, bottom in uncovered(column, spans.get(x + 1, []))]
    return pieces


def uncovered(spans: list[tuple[int, int]], cover: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """The parts of some rising spans that lie outside others."""
    parts, first = [], 0
    for top, bottom in spans:
        while first < len(cover) and cover[first][1] <= top:
            first += 1
        for place in range(first, len(cover)):
            if cover[place][0] >= bottom:
                break
            parts.append((top, cover[place][0]))
            top = cover[place][1]
        parts.append((top, bottom))
    return [(top, bottom) for top, bottom in parts if top < bottom]


def without_straight_corners(line: Array) -> Array:
    directions = np.sign(np.diff(line, axis=0))
    return line[np.r_[True, (directions[1:] != directions[:-1]).any(axis=1), True]]
