"""Images of discs among clutter, and a made-up detector that errs at random except where a fault is planted."""

from dataclasses import dataclass, field

import numpy as np
from PIL import Image, ImageDraw

import hitmiss

CELL, COLUMNS, ROWS = 40, 4, 3
RED = np.array([205, 50, 45])


@dataclass
class Planted:
    folder: object
    truth: list = field(default_factory=list)
    pred: list = field(default_factory=list)
    dark: set = field(default_factory=set)  # ids
    kinds: dict = field(default_factory=dict)  # what is in each false positive, by id and corner

    def evaluation(self, **options):
        return hitmiss.detect(self.truth, self.pred, images=self.folder, **options)

    def kinds_in(self, review):
        return [self.kinds[row["item"], row["x1"], row["y1"]] for row in review.iter_rows(named=True)]


def draw(pen, kind, box, rng):
    x1, y1, x2, y2 = box
    colour = tuple((rng.integers(0, 256, 3) if kind == "clutter" else RED + rng.integers(-25, 26, 3)).tolist())
    if kind == "lookalike":
        pen.polygon([((x1 + x2) / 2, y1), (x2, y2), (x1, y2)], colour)
    elif kind == "clutter":
        pen.polygon([tuple(point) for point in rng.uniform(box[:2], box[2:], (5, 2))], colour)
    else:
        pen.ellipse(box, colour)


def planted(folder, seed, images=100, faults=True):
    """The faults: red triangles draw boxes, discs in dark scenes are missed, and some discs have no label."""
    rng, made = np.random.default_rng(seed), Planted(folder)
    folder.mkdir()
    for name in map("scene{}".format, range(images)):
        ground = rng.integers(90, 190, 3) + rng.integers(-25, 26, (ROWS, COLUMNS, 3))
        picture = Image.fromarray(ground.astype(np.uint8)).resize((COLUMNS * CELL, ROWS * CELL))
        pen, is_dark, objects, found = ImageDraw.Draw(picture), rng.random() < 0.18, [], []
        counts = {"disc": rng.integers(1, 5), "clutter": 3, "lookalike": rng.random() < 0.3}
        kinds = [kind for kind, count in counts.items() for _ in range(int(count))]
        for kind, cell in zip(kinds, rng.permutation(COLUMNS * ROWS), strict=False):
            side = int(rng.integers(20, 39))
            x, y = (CELL * np.array([cell % COLUMNS, cell // COLUMNS]) + rng.integers(0, CELL - side, 2)).tolist()
            draw(pen, kind, box := [x, y, x + side, y + side], rng)
            if kind == "disc" and faults and rng.random() < 0.07:
                kind = "unlabelled"
            chance = {"clutter": 0.08, "lookalike": 0.8 * faults}.get(kind, 0.35 if is_dark and faults else 0.9)
            objects += [box] * (kind == "disc")
            if rng.random() < chance:
                found.append(box)
                made.kinds[name, x, y] = kind
        light = rng.uniform(0.2, 0.4) if is_dark else rng.uniform(0.8, 1.2)
        picture.point(lambda level, light=light: level * light).save(folder / f"{name}.jpg", quality=90)
        made.dark |= {name} if is_dark else set()
        made.truth.append({"image_id": name, "boxes": objects, "labels": ["disc"] * len(objects)})
        scores = rng.uniform(0.55, 1, len(found))
        made.pred.append({"image_id": name, "boxes": found, "labels": ["disc"] * len(found), "scores": scores})
    return made


def leading(explanation, action, path):
    """The errors behind the first piece of advice of a kind, from the file to review."""
    import polars as pl

    explanation.write_review(path)
    review = pl.read_csv(path).filter(pl.col("action") == action)
    return review.filter(pl.col("advice") == pl.col("advice").min())


def largest_group(made, explanation, like_truth):
    """The false positives in the largest group of a kind."""
    groups = [group.rows for group in explanation._found.groups if group.like_truth == like_truth]
    return made.evaluation().errors()[groups[0] if groups else []]


def is_mostly(kind, made, review, fewest):
    kinds = made.kinds_in(review.filter(review["kind"] == "FP"))
    return kinds.count(kind) >= max(fewest, 0.8 * len(review))
