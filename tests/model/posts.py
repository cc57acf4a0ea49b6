"""Images of red posts, and models with known blind spots."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageFilter
from scipy import ndimage

FAULTS = {
    "dark": lambda image: image.point(lambda level: level // 8),
    "washed out": lambda image: image.point(lambda level: 120 + level // 5),
    "blurred": lambda image: image.filter(ImageFilter.GaussianBlur(2.5)),
}


def photograph(rng, fault=None):
    """An image, and the boxes of its two posts. A post is three times as tall as it is wide."""
    pixels = rng.normal((110, 120, 115), 6, (96, 128, 3))
    pixels[:4], pixels[-4:] = 0, 255
    width, height = {"lying": (30, 10), "small": (3, 9)}.get(fault, (10, 30))
    boxes = [[x, y, x + width, y + height] for x, y in rng.integers((12, 15), (28, 50), (2, 2)) + np.diag([60, 0])]
    for x1, y1, x2, y2 in boxes:
        pixels[y1:y2, x1:x2] = (230, 30, 30)
    image = Image.fromarray(pixels.clip(0, 255).astype(np.uint8))
    return FAULTS.get(fault, lambda same: same)(image), np.array(boxes, float)


def write_set(folder, faults, seed=0):
    """As a YOLO data set. Returns its data.yaml."""
    rng, folder = np.random.default_rng(seed), Path(folder)
    for kind in ("images", "labels"):
        (folder / kind).mkdir(parents=True)
    for number, fault in enumerate(faults):
        image, boxes = photograph(rng, fault)
        image.save(folder / "images" / f"{number:03}.png")
        rows = np.c_[(boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]] / np.tile(image.size, 2)
        (folder / "labels" / f"{number:03}.txt").write_text("\n".join(f"0 {' '.join(map(str, x))}" for x in rows))
    (folder / "data.yaml").write_text("val: images\nnames: [post]\n")
    return folder / "data.yaml"


def posts_in(image):
    """It needs them vivid, upright, sharp and at least 4 pixels wide."""
    red, green, _ = np.asarray(image, int).transpose(2, 0, 1)
    blobs, boxes = ndimage.label(red - green > 110)[0], []
    steepest = np.abs(np.diff(red - green, axis=1)).max()
    for rows, columns in ndimage.find_objects(blobs):
        if rows.stop - rows.start > 2 * (columns.stop - columns.start) >= 8 and steepest > 45:
            boxes.append([columns.start, rows.start, columns.stop, rows.stop])
    return {"boxes": np.reshape(boxes, (-1, 4)), "labels": ["post"] * len(boxes), "scores": [0.9] * len(boxes)}


def detect(images):
    return list(map(posts_in, images))


def classify(images):
    """Whether an image holds a post."""
    return [{"post": 0.9, "empty": 0.1} if posts_in(x)["labels"] else {"post": 0.2, "empty": 0.8} for x in images]


def write_class_folders(folder, faults, empty):
    rng = np.random.default_rng(0)
    for name, count in (("post", len(faults)), ("empty", empty)):
        Path(folder, name).mkdir(parents=True)
        for number in range(count):
            image = photograph(rng, faults[number % len(faults)])[0]
            image = image if name == "post" else image.convert("L")
            image.save(Path(folder, name, f"{number}.png"))
    return folder
