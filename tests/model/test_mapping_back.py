"""Whatever is found in a changed image goes back to where it is in the original."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import hitmiss
from hitmiss._explain.probing.causes import PROBES
from hitmiss._io.annotations.coco_shapes import store_of
from hitmiss._models import changes, detections

EXACT = {"shift": changes.shifted} | {
    probe.name: probe.undo for probe in PROBES if probe.name.startswith(("turn", "mirror"))
}
RESAMPLED = {"tiles": changes.tiled, "turn 45": partial(changes.turned, degrees=45)} | {
    probe.name: probe.undo for probe in PROBES if probe.name in ("tilt_left", "tilt_right", "zoom_out", "pad")
}


def seen_in(pixels):
    """The white object's box and mask; and as keypoints, the centres of the red and the green spot."""
    red, green, blue = np.asarray(pixels, int).transpose(2, 0, 1)
    places = [np.argwhere(flags)[:, ::-1] for flags in (blue > 127, red - green > 127, green - red > 127)]
    if not all(map(len, places)):
        return None
    entry = {"boxes": [[*places[0].min(0), *places[0].max(0) + 1]], "labels": ["x"], "masks": [blue > 127]}
    found = detections.read_detections("mask", None, False, entry, pixels)[0]
    return found | {"keypoints": np.array([[each.mean(0) + 0.5 for each in places[1:]]])}


def bitmap(answer):
    return store_of(answer["masks"], str).bitmap(0)


def scene_of(width, height, x, y):
    rows, columns = np.indices((height, width))
    x, y, pixels = 20 + round(x * (width - 45)), 20 + round(y * (height - 45)), np.zeros((height, width, 3), np.uint8)
    pixels[np.hypot(columns - x, rows - y) < 9.5] = 255
    pixels[y - 16 : y - 11, x - 14 : x - 9, 0] = pixels[y + 11 : y + 16, x - 3 : x + 2, 1] = 255
    return changes.Scene(Image.fromarray(pixels), np.empty((0, 4)), np.empty((0, 4)))


@pytest.mark.parametrize("name", EXACT | RESAMPLED)
@settings(max_examples=15)
@given(st.integers(200, 260), st.integers(200, 260), st.floats(0, 1), st.floats(0, 1))
def test_boxes_masks_and_keypoints_map_back(name, width, height, x, y):
    scene, back = scene_of(width, height, x, y), []
    for view in (EXACT | RESAMPLED)[name](scene):
        if found := seen_in(view.pixels):
            found = detections.moved(found, view.back, scene.size)
            back += [found] if view.keeps is None or view.keeps(found["boxes"])[0] else []
    (found,), truth = back, seen_in(scene.pixels)
    slack = 0 if name in EXACT else 2  # one pixel of an image of half the size
    assert found["boxes"] == pytest.approx(truth["boxes"], abs=slack + 1e-9)
    assert found["keypoints"] == pytest.approx(truth["keypoints"], abs=slack / 2 + 1e-9)
    assert (bitmap(found) != bitmap(truth)).sum() <= slack * 30  # the outline is 60 pixels long


@pytest.mark.parametrize("shape", ["mask", "keypoints", "rotated"])
def test_shapes_are_probed_and_left_and_right_change_places_in_a_mirror(shape, tmp_path):
    def pose(image):
        """It sees only the objects on the left, and takes the point that is further left for the left eye."""
        found = seen_in(image)
        if not found or found["boxes"][0, 0] > image.width / 2 or image.size != (230, 200):
            return {"boxes": [], "labels": [], "scores": [], "masks": [], "keypoints": [], "corners": []}
        return labelled(found) | {"scores": [0.9]}

    def labelled(found):
        x1, y1, x2, y2 = found["boxes"][0]
        corners, points = [[[x1, y1], [x2, y1], [x2, y2], [x1, y2]]], found["keypoints"][0]
        return found | {"corners": corners, "keypoints": points[np.argsort(points[:, 0])][None]}

    truth = []
    for number in range(10):
        (pixels := scene_of(230, 200, 0.9, number / 10).pixels).save(tmp_path / f"{number}.png")
        truth.append(labelled(seen_in(pixels)) | {"image_id": str(number)})
    (tmp_path / "names.yaml").write_text("names: [x]\nkpt_shape: [2, 2]\nflip_idx: [1, 0]\n")
    options = {"sigmas": [0.1, 0.1], "names": tmp_path / "names.yaml"} if shape == "keypoints" else {}
    found = hitmiss.detect(truth, model=lambda images: list(map(pose, images)), images=tmp_path, shape=shape, **options)
    assert {each["change"]: each["recovered"] for each in found.explain(embed="simple")["probes"]}["mirror"] == 10
