"""A ball detector that looks for round orange blobs. Cones are orange too, and at dusk nothing is."""

from typing import Any

import numpy as np
from PIL.Image import Image
from scipy import ndimage, special

LEAST_ORANGE, LEAST_AREA = 26, 60
DISC = np.pi / 4  # the share of its box that a ball fills


def find_balls(picture: Image) -> dict[str, Any]:
    red, green, blue = np.asarray(picture, np.int16).transpose(2, 0, 1)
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
