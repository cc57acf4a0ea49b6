"""Seeded stand-ins for DOTA's and LVIS's validation sets: `validation_sets.py dota|lvis|lvis50 FOLDER`."""

import json
import sys
from functools import partial
from pathlib import Path

import numpy as np


def long_tail(rng, count, classes, steepness):
    share = np.arange(1, classes + 1) ** -steepness
    return rng.choice(classes, count, p=share / share.sum()) + 1


def objects_by_image(rng, objects, images, spread):
    """At least one in each image, and very many in a few."""
    share = rng.lognormal(0, spread, images)
    return 1 + rng.multinomial(objects - images, share / share.sum())


def predictions(rng, true, labels, clutter, other_labels, near):
    """`near` of the clutter's rows give way to noisy copies of true objects, which are scored by their fit."""
    sources, noise = rng.integers(0, len(true), near), rng.gamma(1.6, 0.05, near)
    shapes, guesses, scores = clutter.copy(), other_labels.copy(), rng.beta(1, 14, len(clutter))
    scale = np.c_[true[sources, 2:4], true[sources, 2:4], np.ones(near)][:, : true.shape[1]]
    shapes[:near] = true[sources] + rng.normal(0, noise[:, None], scale.shape) * scale
    shapes[:, 2:4] = np.maximum(shapes[:, 2:4], 1)
    guesses[:near] = np.where(rng.random(near) < 0.8, labels[sources], guesses[:near])
    scores[:near] = np.clip(np.exp(-9 * noise) + rng.normal(0, 0.08, near), 0.001, 0.999)
    return zip(guesses.tolist(), shapes.round(3).tolist(), scores.round(5).tolist(), strict=True)


def write(folder, images, categories, annotations, results):
    for number, annotation in enumerate(annotations, 1):
        annotation["id"] = number
    folder.mkdir(parents=True, exist_ok=True)
    truth = {"info": {}, "licenses": [], "images": images, "annotations": annotations, "categories": categories}
    (folder / "truth.json").write_text(json.dumps(truth))
    (folder / "pred.json").write_text(json.dumps(results))


def dota(folder, rng):
    """458 aerial images with 28,853 objects of 15 classes, and ten predictions for each object."""

    def rectangles(count, side):
        length = np.exp(rng.uniform(np.log(12), np.log(200), count))
        centres, turns = rng.uniform(0, side, (count, 2)), rng.uniform(-np.pi / 2, np.pi / 2, count)
        return np.c_[centres, length, length * rng.uniform(0.2, 1, count), turns].round(3)

    images, annotations, results = [], [], []
    for image, count in enumerate(objects_by_image(rng, 28_853, 458, 1.5).tolist(), 1):
        side = int(rng.integers(800, 4000))
        images.append({"id": image, "file_name": f"P{image:04}.png", "width": side, "height": side})
        true, labels = rectangles(count, side), rng.choice(long_tail(rng, 3, 15, 1.0), count)
        for label, box in zip(labels.tolist(), true.tolist(), strict=True):
            annotations.append(
                {"image_id": image, "category_id": label, "rbox": box, "area": box[2] * box[3], "iscrowd": 0}
            )
        found = predictions(
            rng, true, labels, rectangles(10 * count, side), long_tail(rng, 10 * count, 15, 1.0), 4 * count
        )
        results += [{"image_id": image, "category_id": x, "rbox": box, "score": score} for x, box, score in found]
    write(folder, images, [{"id": x, "name": f"class_{x}"} for x in range(1, 16)], annotations, results)
    (folder / "obb").mkdir()
    for name in ("truth.json", "pred.json"):  # hotcoco has another name for the same five numbers
        (folder / "obb" / name).write_text((folder / name).read_text().replace('"rbox"', '"obb"'))


def lvis(folder, rng, per_image=300):
    """19,809 images with 244,707 objects of 1,203 classes, and by default as many predictions as LVIS allows."""
    classes, size = 1203, np.array([640, 480])

    def boxes(count):
        side, stretch = np.exp(rng.uniform(np.log(6), np.log(400), count)), np.exp(rng.normal(0, 0.35, count))
        extent = np.minimum(np.c_[side * stretch, side / stretch], size - 1)
        return np.c_[rng.random((count, 2)) * (size - extent), extent].round(2)

    turn = np.linspace(0, 2 * np.pi, 40, endpoint=False)
    ring = (1 + np.c_[np.cos(turn), np.sin(turn)]) / 2
    images, annotations, results = [], [], []
    for image, count in enumerate(objects_by_image(rng, 244_707, 19_809, 1.1).tolist(), 1):
        true, labels = boxes(count), rng.choice(long_tail(rng, 4, classes, 0.9), count)
        present = np.unique(labels)
        images.append(
            {
                "id": image,
                "width": 640,
                "height": 480,
                "coco_url": f"val2017/{image:012}.jpg",
                "neg_category_ids": np.setdiff1d(rng.integers(1, classes + 1, 10), present).tolist(),
                "not_exhaustive_category_ids": present[rng.random(len(present)) < 0.08].tolist(),
            }
        )
        for label, box in zip(labels.tolist(), true, strict=True):
            outline, area = (box[:2] + box[2:] * ring).round(2).ravel().tolist(), round(box[2] * box[3] * np.pi / 4, 2)
            annotations.append(
                {"area": area, "segmentation": [outline], "image_id": image, "bbox": box.tolist(), "category_id": label}
            )
        clutter = boxes(per_image), long_tail(rng, per_image, classes, 0.6)
        found = predictions(rng, true, labels, *clutter, min(per_image // 2, 4 * count))
        results += [{"image_id": image, "category_id": x, "bbox": box, "score": score} for x, box, score in found]
    frequencies = "f" * 405 + "c" * 461 + "r" * 337
    categories = [{"id": x, "name": f"class_{x}", "frequency": each} for x, each in enumerate(frequencies, 1)]
    write(folder, images, categories, annotations, results)


if __name__ == "__main__":
    name, folder = sys.argv[1:]
    {"dota": dota, "lvis": lvis, "lvis50": partial(lvis, per_image=50)}[name](Path(folder), np.random.default_rng(0))
