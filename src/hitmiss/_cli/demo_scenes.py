"""The demo's generated photographs of a training pitch, their labels, and a ball detector that looks for blobs."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage, special

from hitmiss._core.arrays import Array

LEAST_ORANGE, LEAST_AREA = 26, 60
DISC = np.pi / 4  # the share of its box that a ball fills
WIDTH, HEIGHT = 320, 240
COLUMNS, ROWS = 4, 3  # each thing stands in a cell of its own
FINE = 2  # drawn this much larger and then shrunk, which smooths the edges
GRASS, ORANGE, SEAM, CHALK, SKIN = (62, 132, 58), (236, 122, 32), (128, 58, 20), (232, 236, 228), (172, 146, 128)
SHIRTS = ((40, 80, 190), (235, 235, 240), (120, 60, 160))


def find_balls(images: list[Image.Image]) -> list[dict[str, Any]]:
    return list(map(balls_in, images))


def balls_in(image: Image.Image) -> dict[str, Any]:
    red, green, blue = np.asarray(image, np.int16).transpose(2, 0, 1)
    orange = np.minimum(red - green, green - blue + 20)
    blobs, _ = ndimage.label(ndimage.uniform_filter(orange, 3) >= LEAST_ORANGE)
    boxes, scores = [], []
    for number, (rows, columns) in enumerate(ndimage.find_objects(blobs), 1):
        inside = blobs[rows, columns] == number
        if inside.sum() >= LEAST_AREA:
            vividness, misshapen = orange[rows, columns][inside].mean(), abs(inside.mean() - DISC)
            boxes.append([columns.start, rows.start, columns.stop, rows.stop])
            scores.append(round(special.expit((vividness - 44) / 17 - 9 * misshapen), 3))
    return {"boxes": np.reshape(boxes, (-1, 4)), "labels": ["ball"] * len(boxes), "scores": scores}


class Scene(NamedTuple):
    decoded: Image.Image
    balls: Array  # x1 y1 x2 y2
    is_dim: bool
    has_cones: bool


def tinted(colour: tuple[int, int, int], rng: np.random.Generator) -> tuple[int, ...]:
    return tuple(np.clip(rng.normal(colour, 5) * rng.uniform(0.9, 1.05), 0, 255).astype(int).tolist())


def draw_grass(pen: ImageDraw.ImageDraw, rng: np.random.Generator) -> None:
    width, height, stripe = FINE * WIDTH, FINE * HEIGHT, FINE * int(rng.integers(30, 60))
    for left in range(0, width, stripe):
        pen.rectangle((left, 0, left + stripe, height), tinted(GRASS, rng))
    pen.line([(0, rng.uniform(0, height)), (width, rng.uniform(0, height))], CHALK, 2 * FINE)


def draw_ball(pen: ImageDraw.ImageDraw, x: float, y: float, r: float, rng: np.random.Generator) -> list[float]:
    pen.ellipse(box := [x - r, y - r, x + r, y + r], tinted(ORANGE, rng))
    tilt = rng.uniform(0, np.pi)
    for dx, dy in r * np.array([[np.cos(tilt), np.sin(tilt)], [-np.sin(tilt), np.cos(tilt)]]):
        pen.line([(x - dx, y - dy), (x + dx, y + dy)], SEAM, FINE)
    return box


def draw_cone(pen: ImageDraw.ImageDraw, x: float, y: float, r: float, rng: np.random.Generator) -> list[float]:
    colour, top, foot = tinted(ORANGE, rng), rng.uniform(0.15, 0.35) * r, 0.8 * r
    pen.polygon([(x - top, y - r), (x + top, y - r), (x + foot, y + r), (x - foot, y + r)], colour)
    pen.rectangle((x - r, y + foot, x + r, y + r), colour)
    pen.rectangle((x - top, y - 0.25 * r, x + top, y), CHALK)
    return [x - r, y - r, x + r, y + r]


def draw_player(pen: ImageDraw.ImageDraw, x: float, y: float, r: float, rng: np.random.Generator) -> list[float]:
    for side in (-1, 1):
        pen.line([(x + side * r / 4, y), (x + side * r * rng.uniform(0.2, 0.6), y + 1.5 * r)], (30, 34, 44), 4 * FINE)
    pen.rounded_rectangle((x - r / 2, y - r, x + r / 2, y + r / 3), r / 4, tinted(SHIRTS[rng.integers(3)], rng))
    pen.circle((x, y - 1.25 * r), 0.3 * r, SKIN)
    return [x - r, y - 1.6 * r, x + r, y + 1.5 * r]


def scene(rng: np.random.Generator, dim_share: float, cones: float) -> Scene:
    canvas = Image.new("RGB", (FINE * WIDTH, FINE * HEIGHT))
    pen, cells = ImageDraw.Draw(canvas), iter(rng.permutation(COLUMNS * ROWS).tolist())
    draw_grass(pen, rng)
    boxes = []
    for draw, count in (
        (draw_player, rng.integers(4)),
        (draw_cone, rng.poisson(cones)),
        (draw_ball, rng.integers(1, 4)),
    ):
        drawn = []
        for _ in range(min(count, 4)):
            row, column = divmod(next(cells), COLUMNS)
            x, y = np.array([column, row]) + rng.uniform(0.33, 0.67, 2)
            drawn.append(
                draw(pen, x * canvas.width / COLUMNS, y * canvas.height / ROWS, FINE * rng.uniform(11, 22), rng)
            )
        boxes.append(np.reshape(drawn, (-1, 4)) / FINE)
    is_dim = rng.random() < dim_share
    light = rng.uniform(0.25, 0.48) if is_dim else rng.uniform(0.85, 1.1)
    grain = rng.normal(light, 0.03 * light, (HEIGHT, WIDTH, 1)).astype(np.float32)
    pixels = (np.asarray(canvas.reduce(FINE)) * grain).clip(0, 255).astype(np.uint8)
    return Scene(Image.fromarray(pixels), boxes[2], is_dim, len(boxes[1]) > 0)


@dataclass
class Photographs:
    folder: Path
    truth: list[dict[str, Any]] = field(default_factory=list)
    every_ball: list[dict[str, Any]] = field(default_factory=list)  # the truth, with no ball left out
    pred: list[dict[str, Any]] = field(default_factory=list)
    dim: set[str] = field(default_factory=set)  # image ids
    with_cones: set[str] = field(default_factory=set)


def photograph(
    folder: Path,
    rng: np.random.Generator,
    count: int,
    *,
    dim_share: float,
    cones: float = 0.35,
    unlabelled_share: float = 0,
) -> Photographs:
    """`cones` is their mean number in an image. `unlabelled_share` of the balls are left out of the labels."""
    folder.mkdir()
    made = Photographs(folder)
    for name in (f"{folder.name}-{number:03}" for number in range(1, count + 1)):
        drawn = scene(rng, dim_share, cones)
        drawn.decoded.save(folder / f"{name}.jpg", quality=90)
        labelled = drawn.balls[rng.random(len(drawn.balls)) >= unlabelled_share]
        made.truth.append({"image_id": name, "boxes": labelled, "labels": ["ball"] * len(labelled)})
        made.every_ball.append({"image_id": name, "boxes": drawn.balls, "labels": ["ball"] * len(drawn.balls)})
        made.pred.append({"image_id": name, **balls_in(drawn.decoded)})
        if drawn.is_dim:
            made.dim.add(name)
        if drawn.has_cones:
            made.with_cones.add(name)
    return made
