"""Seeded inputs that are rich in what goes wrong: ties, crowds, empty images and absent classes."""

import numpy as np
import pytest

import hitmiss
from hitmiss._cli.demo import ANIMAL_CELLS, ANIMALS  # noqa: F401 (for the tests)

TASKS = ("binary", "multiclass", "multilabel", "detection")


def labels(task, seed, n=120):
    """Keywords for `classify`, with a value for each item."""
    rng = np.random.default_rng(seed)
    if task == "binary":
        truth = rng.permutation(np.arange(n) < max(1, n // 3)).astype(int)
        return {"truth": truth, "scores": np.clip(rng.normal(0.35 + 0.3 * truth, 0.2), 0, 1).round(2)}
    if task == "multilabel":
        truth = (rng.random((n, 4)) < 0.3).astype(int)
        return {"truth": truth, "scores": np.clip(rng.normal(0.35 + 0.3 * truth, 0.2), 0, 1).round(2)}
    truth = rng.permutation(np.arange(n) % 4)
    votes = rng.integers(1, 5, (n, 4)) + 2 * np.eye(4)[truth]
    return {"truth": truth, "scores": votes / votes.sum(axis=1, keepdims=True)}


def boxes(seed, images=12, classes=4, crowds=True):
    """Two lists with a dict for each image. Corners lie on a grid, so that overlaps and areas tie at the edges."""
    rng, truth, pred = np.random.default_rng(seed), [], []

    def anywhere(count):
        corner = 8.0 * rng.integers(0, 12, (count, 2))
        return np.c_[corner, corner + 16 * rng.choice([1, 2, 3, 4, 6, 8], (count, 2))]

    for image in range(1, images + 1):
        count, clutter = rng.choice([0, 1, 3, 6, 20]) if image > 1 else 3, rng.integers(0, 4)
        true, label = anywhere(count), rng.integers(1, classes + 1, count)
        copied = rng.integers(0, max(count, 1), rng.integers(0, 2 * count + 1))
        guessed = np.where(rng.random(len(copied)) < 0.85, label[copied], rng.integers(1, classes + 1, len(copied)))
        crowd = rng.random(count) < 0.1 * crowds
        truth.append({"image_id": image, "boxes": true, "labels": label, "iscrowd": crowd})
        pred.append(
            {
                "image_id": image,
                "boxes": np.r_[true[copied] + rng.choice([0, 0, 0, -4, 4], (len(copied), 4)), anywhere(clutter)],
                "labels": np.r_[guessed, rng.integers(1, classes + 2, clutter)],
                "scores": rng.integers(1, 20, len(copied) + clutter) / 20,
            }
        )
    return truth, pred


def as_coco(truth, pred, classes=5):
    def records(entries):
        for entry in entries:
            for row, (x1, y1, x2, y2) in enumerate(entry["boxes"].tolist()):
                record = {"image_id": entry["image_id"], "category_id": int(entry["labels"][row])}
                yield record | {"bbox": [x1, y1, x2 - x1, y2 - y1]}, entry, row

    annotations = [
        record | {"id": number, "area": record["bbox"][2] * record["bbox"][3], "iscrowd": int(entry["iscrowd"][row])}
        for number, (record, entry, row) in enumerate(records(truth), 1)
    ]
    dataset = {
        "info": {},
        "images": [
            {"id": x["image_id"], "file_name": f"{x['image_id']}.jpg", "width": 256, "height": 256} for x in truth
        ],
        "categories": [{"id": number, "name": str(number)} for number in range(1, classes + 1)],
        "annotations": annotations,
    }
    return dataset, [record | {"score": float(entry["scores"][row])} for record, entry, row in records(pred)]


def evaluation(task, seed=0, **settings):
    if task == "detection":
        return hitmiss.detect(*boxes(seed), **settings)
    return hitmiss.classify(**labels(task, seed), multilabel=task == "multilabel", **settings)


def flat(value, path=""):
    if not isinstance(value, dict | list):
        return {path: value}
    parts = value.items() if isinstance(value, dict) else enumerate(value)
    return {key: leaf for name, part in parts for key, leaf in flat(part, f"{path}/{name}").items()}


def assert_same(got, want, tolerance=1e-12, but=()):
    """Nested dicts and lists, with numbers equal to a tolerance, leaving out the keys in `but`."""
    got, want = ({key: value for key, value in side.items() if key not in but} for side in (got, want))
    near = {"abs": tolerance, "rel": tolerance, "nan_ok": True}
    assert flat(got) == {
        path: pytest.approx(x, **near) if isinstance(x, float) else x for path, x in flat(want).items()
    }


def label_maps(seed, images=12, classes=5, shape=(24, 37), void=None):
    """Patches of classes; and predictions whose borders are off by a pixel, with some wrong patches and speckle."""
    rng = np.random.default_rng(seed)

    def enlarged(patches):
        return patches.repeat(-(-shape[0] // 3), 1).repeat(-(-shape[1] // 3), 2)[:, : shape[0], : shape[1]]

    patches, others = rng.integers(0, classes, (2, images, 3, 3))
    truth = enlarged(patches)
    pred = np.roll(enlarged(np.where(rng.random(patches.shape) < 0.15, others, patches)), 1, axis=2)
    pred = np.where(rng.random(pred.shape) < 0.01, rng.integers(0, classes, pred.shape), pred)
    if void is not None:
        truth[:, :2], pred[:, -1, :5] = void, void
    return truth, pred


def bookings(count):
    """Different texts that all follow one template."""
    choices = np.unravel_index(np.random.default_rng(0).permutation(20 * 20 * 7 * 24)[:count], (20, 20, 7, 24))
    return [
        f"book a flight from town{a} to city{b} on day{c} at {d} sharp" for a, b, c, d in zip(*choices, strict=True)
    ]
