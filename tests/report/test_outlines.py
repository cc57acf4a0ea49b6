"""The page draws each mask's outline, in a bounded number of lines."""

import base64
import gzip
import json
import re

import numpy as np
import pytest
import shapely

import hitmiss

pytestmark = pytest.mark.usefixtures("without_charts")

HEIGHT, WIDTH = 900, 1400
ROWS, COLUMNS = np.mgrid[:HEIGHT, :WIDTH]
DISC = np.hypot(COLUMNS - 800, ROWS - 450) < 400
SPECKS = np.random.default_rng(0).random((HEIGHT, WIDTH))


def drawn(segmentation, tmp_path):
    """The lines that the page holds for one missed object, each as a polygon."""
    if isinstance(segmentation, np.ndarray):
        truth = [{"image_id": 0, "masks": segmentation[None], "labels": ["a"]}]
    else:
        image, category = {"id": 0, "width": WIDTH, "height": HEIGHT}, {"id": 1, "name": "a"}
        missed = {"id": 1, "image_id": 0, "category_id": 1, "segmentation": segmentation}
        truth = {"images": [image], "categories": [category], "annotations": [missed]}
    pred = [{"image_id": 0, "masks": (COLUMNS + ROWS < 9)[None], "labels": ["a"], "scores": [0.9]}]
    hitmiss.detect(truth, pred, shape="mask").report(tmp_path / "report.html")
    packed = re.search(r'id="list-data">([^<]*)<', (tmp_path / "report.html").read_text(encoding="utf-8"))[1]
    layers = json.loads(gzip.decompress(base64.b64decode(packed)))["layers"]
    ((path,),) = (layer["outlines"] for layer in layers if layer["role"] == "truth")
    return [shapely.Polygon([point.split(",") for point in line.split()]) for line in path.split("M")[1:]]


@pytest.mark.parametrize("specks", [0, 0.02])
def test_a_large_mask_keeps_its_shape_among_specks(specks, tmp_path):
    lines = drawn(DISC ^ (specks > SPECKS), tmp_path)
    disc, largest = shapely.Point(800, 450).buffer(400), max(lines, key=lambda line: line.area).buffer(0)
    assert len(lines) <= 500 and disc.intersection(largest).area > 0.95 * disc.union(largest).area


@pytest.mark.parametrize(
    "segmentation",
    [
        SPECKS < 0.3,
        (ROWS + COLUMNS) % 2 == 0,
        [[x, y, x + 5, y, x + 5, y + 5, x, y + 5] for x in range(0, WIDTH, 13) for y in range(0, HEIGHT, 13)],
    ],
    ids=["noise", "chessboard", "polygons"],
)
def test_a_speckled_mask_is_drawn_over_its_whole_extent_in_few_lines(segmentation, tmp_path):
    lines = drawn(segmentation, tmp_path)
    assert len(lines) <= 500
    assert shapely.total_bounds(lines) == pytest.approx([0, 0, WIDTH, HEIGHT], abs=100)
