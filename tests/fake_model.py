"""Scenes of coloured tiles, and a stand-in for a model of images and words that reads a tile's meaning from it."""

import zlib
from collections import Counter
from typing import ClassVar

import numpy as np
from PIL import Image, ImageDraw

import hitmiss

CELL, COLUMNS, ROWS = 64, 4, 3
TILES = {  # a colour, and the words that fit it
    "bottle": ((250, 250, 250), ["bottle"]),
    "bottle at night": ((20, 0, 0), ["bottle", "at night"]),
    "fire extinguisher": ((0, 250, 0), ["fire extinguisher"]),
    "gizmo": ((0, 0, 250), ["gizmo"]),
    "ground": ((128, 128, 128), ["gravel"]),
}
WORDS = ["bottle", "at night", "fire extinguisher", "gizmo", "gravel"]


def unit(rows):
    return (rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype(np.float32)


class FakeModel:
    """The first axes mean the words. The next ones are an image's accidents, and the last is any other word."""

    knows_words = True
    embedded: ClassVar = Counter()

    def __init__(self, name, revision):
        self.embedded["loads"] += 1

    def images(self, crops):
        self.embedded["pictures"] += len(crops)
        rows = np.zeros((len(crops), len(WORDS) + 9))
        for row, crop in zip(rows, crops, strict=True):
            centre, rng = (
                crop.getpixel((crop.width // 2, crop.height // 2)),
                np.random.default_rng(zlib.crc32(crop.tobytes())),
            )
            _, words = min(TILES.values(), key=lambda tile: np.abs(np.subtract(tile[0], centre)).sum())
            if crop.width < 32:  # too small to read
                words = [WORDS[rng.integers(len(WORDS))]]
            row[[WORDS.index(word) for word in words]] = rng.uniform(0.1, 0.14, len(words))
            row[len(WORDS) : -1] = rng.normal(0.35, 0.01, 8)
        return unit(rows)

    def words(self, phrases):
        rows = np.zeros((len(phrases), len(WORDS) + 9))
        rows[:, : len(WORDS)] = [[word in phrase for word in WORDS] for phrase in phrases]
        rows[:, -1] = ~rows.any(axis=1)
        return unit(rows)


def scenes(folder, things, label="bottle", side=44, seed=0):
    """`things` are (tile, whether it is labelled, its score or None, how many). Returns the truth and predictions."""
    rng = np.random.default_rng(seed)
    every = [thing[:3] for thing in things for _ in range(thing[3])]
    every = [every[place] for place in rng.permutation(len(every))]
    folder.mkdir()
    truth, pred = [], []
    for start in range(0, len(every), 2):
        ground = Image.fromarray(rng.integers(100, 156, (6, 8, 3), np.uint8)).resize((COLUMNS * CELL, ROWS * CELL))
        objects, boxes, scores, name = [], [], [], f"{folder.name}{rng.integers(10**9)}"
        for (tile, is_labelled, score), cell in zip(every[start : start + 2], rng.permutation(12), strict=False):
            x, y = (CELL * np.array([cell % COLUMNS, cell // COLUMNS]) + rng.integers(6, 14, 2)).tolist()
            box = [x, y, x + side, y + side]
            ImageDraw.Draw(ground).rectangle(box, TILES[tile][0])
            if is_labelled:
                objects.append(box)
            if score is not None:
                boxes.append(box)
                scores.append(score)
        ground.save(folder / f"{name}.bmp")
        truth.append({"image_id": name, "boxes": objects, "labels": [label] * len(objects)})
        pred.append({"image_id": name, "boxes": boxes, "labels": [label] * len(boxes), "scores": scores})
    return truth, pred


def detector(folder, things, **how):
    return hitmiss.detect(*scenes(folder, things, **how), images=folder)
