"""Writes a seeded workload of a given size: `sized_workloads.py KIND SIZE FOLDER`."""

import json
import sys
from pathlib import Path

import numpy as np
import polars as pl
from PIL import Image

ROWS_A_FILE = 5_000_000


def scene(rng, objects, classes, side):
    """Objects, and a noisy prediction of each, as class, x, y, w, h and score."""
    true = np.c_[
        rng.integers(0, classes, objects), rng.uniform(0, side - 40, (objects, 2)), rng.uniform(10, 40, (objects, 2))
    ]
    noisy = true + np.c_[np.zeros(objects), rng.normal(0, 1.5, (objects, 4))]
    return true.round(3), np.c_[noisy, rng.random(objects)].round(3)


def write_coco(folder, scenes):
    def records(side):
        for image, pair in enumerate(scenes, 1):
            for label, *numbers in pair[side].tolist():
                own = {"score": numbers[4]} if side else {"area": numbers[2] * numbers[3], "iscrowd": 0}
                yield {"image_id": image, "category_id": int(label), "bbox": numbers[:4]} | own

    truth = {
        "images": [{"id": image + 1, "width": 0, "height": 0} for image in range(len(scenes))],
        "annotations": [record | {"id": number} for number, record in enumerate(records(0), 1)],
        "categories": [{"id": x, "name": str(x)} for x in sorted({record["category_id"] for record in records(0)})],
    }
    (folder / "truth.json").write_text(json.dumps(truth))
    (folder / "pred.json").write_text(json.dumps(list(records(1))))


def yolo(folder, files, rng):
    """With the same boxes as COCO, for a peer to read."""
    scenes = [scene(rng, 8, 80, 640) for _ in range(files)]
    for image, pair in enumerate(scenes):
        for name, rows in zip(("truth", "pred"), pair, strict=True):
            (folder / name).mkdir(exist_ok=True)
            rows[:, 1:5] = (np.c_[rows[:, 1:3] + rows[:, 3:5] / 2, rows[:, 3:5]] / 640).round(6)
            np.savetxt(folder / name / f"{image:06}.txt", rows, fmt="%.6g")
            rows[:, 1:5] = 640 * np.c_[rows[:, 1:3] - rows[:, 3:5] / 2, rows[:, 3:5]]
    write_coco(folder, scenes)


def classes(folder, count, rng):
    write_coco(folder, [scene(rng, 20, count, 640) for _ in range(4 * count)])


def crowded(folder, objects, rng):
    write_coco(folder, [scene(rng, objects, 1, 50 * objects**0.5)])


def images(folder, count, rng):
    """For the `coco` workload: coarse and fine grain, which JPEG packs no better than a photograph."""
    for image in range(1, count + 1):
        coarse = Image.fromarray(rng.integers(0, 256, (30, 40, 3), np.uint8)).resize((640, 480))
        fine = Image.fromarray(rng.integers(0, 256, (240, 320, 3), np.uint8)).resize((640, 480), Image.NEAREST)
        Image.blend(coarse, fine, 0.25).save(folder / f"{image:012}.jpg")


def rows(folder, count, rng):
    """Drawn as the `binary` workload is."""
    for part in range(count // ROWS_A_FILE):
        truth = (rng.random(ROWS_A_FILE) < 0.1).astype(np.int64)
        score = 1 / (1 + np.exp(2 - 2.5 * truth - rng.normal(0, 1.3, ROWS_A_FILE)))
        pl.DataFrame({"truth": truth, "score": score}).write_parquet(folder / f"part-{part}.parquet")


if __name__ == "__main__":
    kind, size, folder = sys.argv[1:]
    Path(folder).mkdir(parents=True, exist_ok=True)
    globals()[kind](Path(folder), int(size), np.random.default_rng(0))
