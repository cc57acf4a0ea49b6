"""Shapes other than an upright box, and the bounding boxes that stand in for them."""

import math
from collections.abc import Sequence

from hitmiss._core.messages import counted
from hitmiss._io.files import Reading
from hitmiss._options import Options

Point = tuple[float, float]
Corners = tuple[float, float, float, float]  # x1 y1 x2 y2

UNKNOWN: Corners = (math.nan, math.nan, math.nan, math.nan)  # refused later, with its place
FEWEST_IN_POLYGON = 6  # numbers


def points_of(numbers: Sequence[float]) -> list[Point]:
    """From x, y, x, y and so on."""
    return [] if len(numbers) % 2 else list(zip(numbers[::2], numbers[1::2], strict=True))


def bounds(points: Sequence[Point]) -> Corners:
    xs, ys = [x for x, _ in points], [y for _, y in points]
    if not points or math.isnan(sum(xs) + sum(ys)):
        return UNKNOWN
    return min(xs), min(ys), max(xs), max(ys)


def corners_of(box: Sequence[float]) -> list[Point]:
    x1, y1, x2, y2 = box
    return [(x1, y1), (x2, y1), (x2, y2), (x1, y2)]


def turned(box: Corners, degrees: float, pivot: Point) -> list[Point]:
    """The corners of a box that is rotated clockwise, as it is seen in the image."""
    pivot_x, pivot_y = pivot
    cos, sin = cos_and_sin(degrees)
    offsets = [(x - pivot_x, y - pivot_y) for x, y in corners_of(box)]
    return [(pivot_x + x * cos - y * sin, pivot_y + x * sin + y * cos) for x, y in offsets]


def around_ellipse(centre: Point, radii: Point, degrees: float) -> list[Point]:
    """Two opposite corners of its upright bounds."""
    (x, y), (radius_x, radius_y), (cos, sin) = centre, radii, cos_and_sin(degrees)
    across, down = math.hypot(radius_x * cos, radius_y * sin), math.hypot(radius_x * sin, radius_y * cos)
    return [(x - across, y - down), (x + across, y + down)]


def cos_and_sin(degrees: float) -> tuple[float, float]:
    angle = math.radians(degrees % 360)  # NaN for an infinite angle, where the cosine would raise
    return math.cos(angle), math.sin(angle)


def note_upright_bounds(name: str, count: int, reading: Reading) -> None:
    if count:
        reading.note(
            "upright_bounds",
            f"{name} holds rotated boxes, polygons or masks ({counted(count, 'object')}). Each was scored by the "
            "upright bounding box around it, so two shapes that barely overlap may match. To compare the shapes, add "
            f"{Options.shape('mask')} or {Options.shape('rotated')}.",
        )
