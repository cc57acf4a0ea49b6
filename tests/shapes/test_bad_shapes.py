"""A bad shape gets an error that names its record, and no input can harm the kernels."""

import json
import random

import numpy as np
import pytest

import hitmiss
from inputs.damage import mutated
from shape_scenes import SCENES

PLACE = {"image_id": 1, "category_id": 1}
GOOD = {
    "mask": {"segmentation": [[1, 1, 8, 1, 8, 8]]},
    "keypoints": {"keypoints": [3, 4, 2] * 17, "bbox": [0, 0, 9, 9]},
    "rotated": {"poly": [0, 0, 9, 0, 9, 9, 0, 9]},
}


def data_set(*records):
    return {"images": [{"id": 1, "width": 10, "height": 10}], "annotations": [PLACE | x for x in records]}


def written(folder, truth, pred):
    for name, document in (("truth", truth), ("pred", pred)):
        (folder / f"{name}.json").write_text(json.dumps(document))
    return folder / "truth.json", folder / "pred.json"


@pytest.mark.parametrize(
    ("shape", "bad", "cause"),
    [
        ("mask", {"segmentation": {"size": [10, 10], "counts": [90, 20]}}, "run lengths"),
        ("mask", {"segmentation": {"size": [10, 10], "counts": [-5, 105]}}, "run lengths"),
        ("mask", {"segmentation": {"size": [10, 10], "counts": "ooooooooooo"}}, "run lengths"),
        ("mask", {"segmentation": {"size": [10**9, 10**9], "counts": "0"}}, "larger than the limit"),
        ("mask", {"segmentation": {"size": [5, 20], "counts": [100]}}, "20 by 5 pixels"),
        ("mask", {"segmentation": {"counts": [100]}}, "neither"),
        ("mask", {"segmentation": [[1, 1, 8, 1, 8]]}, "an x and a y"),
        ("mask", {"segmentation": [[1, 1, 8, 1, 8, 1e30]]}, "not a finite number"),
        ("mask", {"segmentation": [], "bbox": [0, 0, 5, 5]}, "no mask"),
        ("keypoints", {"keypoints": [3, 4, 2] * 16, "bbox": [0, 0, 9, 9]}, "not 51 numbers"),
        ("keypoints", {"keypoints": [None, 4, 2] * 17, "bbox": [0, 0, 9, 9]}, "NaN"),
        ("keypoints", {"bbox": [0, 0, 9, 9]}, "no keypoints"),
        ("rotated", {"poly": [0, 0, 9, 9, 9, 0, 0, 9]}, "crosses itself"),
        ("rotated", {"poly": [0, 0, 9, 0, 9, 9]}, "no rotated box"),
        ("rotated", {"rbox": [5, 5, -3, 2, 0]}, "negative"),
        ("rotated", {"rbox": [5, 5, 3, 2, None]}, "NaN"),
    ],
)
def test_the_record_is_named(shape, bad, cause, tmp_path):
    good, damaged = data_set(GOOD[shape]), data_set(GOOD[shape], bad, GOOD[shape])
    for truth, pred in ((damaged, good["annotations"]), (good, damaged["annotations"])):
        for sides in ((truth, pred), written(tmp_path, truth, pred)):
            with pytest.raises(hitmiss.InputError, match=f"record 2 .*{cause}"):
                hitmiss.detect(*sides, shape=shape)


@pytest.mark.parametrize(
    ("shape", "entry", "cause"),
    [
        ("mask", {"boxes": [[0, 0, 5, 5]]}, 'no "masks"'),
        ("mask", {"masks": np.full((1, 4, 4), -3.0)}, "logits"),
        ("mask", {"masks": np.ones((4, 4))}, "height and the width"),
        ("mask", {"masks": np.ones((2, 4, 4)), "boxes": [[0, 0, 5, 5]]}, "of that length"),
        ("keypoints", {"keypoints": np.full((1, 5, 3), 9), "area": [50]}, "5 keypoints.*0 sigmas"),
        ("keypoints", {"keypoints": np.full((1, 17, 3), 9)}, "no scale"),
        ("rotated", {"corners": np.ones((1, 5))}, "four corners"),
    ],
)
def test_bad_arrays_are_refused(shape, entry, cause):
    side = [{"labels": [1]} | entry]
    with pytest.raises(hitmiss.InputError, match=cause):
        hitmiss.detect(side, side, shape=shape)


@pytest.mark.parametrize(
    ("shape", "row", "cause"),
    [
        ("mask", "0 0.5 0.5 0.2 0.2", "row 1: the row holds no polygon"),
        ("mask", "0 0.1 0.1 0.5 0.1 0.5 0.5", "row 1: .* no size.*--images"),
        ("rotated", "0 0.1 0.1 0.5 0.1 0.5 0.5", "row 1: .*four corners"),
        ("keypoints", "0 0.5 0.5 0.2 0.2", "row 1: .*keypoints"),
        ("keypoints", "0 0.5 0.5 0.2 0.2" + " 0.5 0.5 2" * 17, "row 1: .*unknown size.*--images"),
    ],
)
def test_yolo_rows_that_lack_something(shape, row, cause, cli, tmp_path):
    (tmp_path / "labels").mkdir()
    (tmp_path / "labels/a.txt").write_text(row)
    with pytest.raises(hitmiss.InputError, match=cause.replace("--images", "images")):
        hitmiss.detect("labels", "labels", shape=shape)


@pytest.mark.parametrize("counts", ["", [100]])
def test_an_empty_mask_matches_nothing_as_in_pycocotools(counts):
    empty = data_set({"segmentation": {"size": [10, 10], "counts": counts}})
    summary = hitmiss.detect(empty, empty["annotations"], shape="mask").summary
    assert (summary["tp"], summary["fp"], summary["fn"]) == (0, 1, 1)


def outcome(*sides, shape):
    try:
        return json.dumps(hitmiss.detect(*sides, shape=shape).summary)
    except hitmiss.InputError:
        return None


@pytest.mark.parametrize("shape", SCENES)
def test_damaged_files_are_refused_or_read_as_in_memory(shape, tmp_path):
    """The file goes through the compiled scanner, and its records through the general reader."""
    rng, documents, outcomes = random.Random(0), SCENES[shape](2, images=1), set()
    for turn in range(150):
        paths = written(tmp_path, *documents)
        paths[turn % 2].write_bytes(mutated(paths[turn % 2].read_bytes(), rng))
        outcomes.add(found := outcome(*paths, shape=shape))
        if found and all(path.read_bytes().isascii() for path in paths):
            assert found == outcome(*(json.loads(path.read_bytes()) for path in paths), shape=shape)
    assert None in outcomes and len(outcomes) > 1


def wild_shape(shape, rng):
    def numbers(count):
        return (rng.integers(-3, 14, count) * rng.choice([1, 1, 1, 0.5, 0, 1e-300, 5e6], count)).tolist()

    if shape == "rotated":
        return {"poly": numbers(8)}
    if shape == "keypoints":
        return {"keypoints": numbers(51), "bbox": np.abs(numbers(4)).tolist()}
    if rng.random() < 0.6:
        return {"segmentation": [numbers(2 * rng.integers(1, 40)) for _ in range(rng.integers(1, 4))]}
    runs = np.diff([0, *np.sort(rng.integers(0, 101, rng.integers(9))), 100]).tolist()
    text = "".join(map(chr, rng.integers(48, 112, rng.integers(12))))
    return {"segmentation": {"size": [10, 10], "counts": runs if rng.random() < 0.8 else text}}


@pytest.mark.parametrize("shape", SCENES)
def test_wild_shapes_give_counts_that_add_up_or_an_error(shape, tmp_path):
    rng, answered = np.random.default_rng(0), 0
    for _ in range(120):
        truth = data_set(wild_shape(shape, rng))
        pred = [PLACE | wild_shape(shape, rng) | {"score": 1}, truth["annotations"][0] | {"score": 1}]
        if found := outcome(*written(tmp_path, truth, pred), shape=shape):
            summary, answered = json.loads(found), answered + 1
            assert summary["tp"] + summary["fn"] <= 1 and summary["tp"] + summary["fp"] <= 2
    assert answered > 20


@pytest.mark.parametrize("side", ["truth", "pred"])
@pytest.mark.parametrize(
    ("shape", "key", "pixels"),
    [
        ("keypoints", "keypoints", [20, 30, 1] * 17),
        ("mask", "segmentation", [[10, 10, 40, 10, 40, 40]]),
        ("rotated", "poly", [10, 10, 40, 10, 40, 40, 10, 40]),
    ],
)
def test_fractions_beside_boxes_in_pixels_are_refused(shape, key, pixels, side, tmp_path):
    records = {name: PLACE | {"bbox": [10, 10, 30, 30], key: pixels} for name in ("truth", "pred")}
    records[side][key] = (np.array(pixels) / 100).tolist()
    files = written(tmp_path, data_set(records["truth"]), [records["pred"] | {"score": 1}])
    with pytest.raises(hitmiss.InputError, match=r"are fractions .* but its bounding boxes are pixels"):
        hitmiss.detect(*files, shape=shape)


@pytest.mark.parametrize(
    ("masks", "cause"),
    [([np.array([[0.1, 0.1], [0.9, 0.1], [0.9, 0.8]])], "corners of a polygon"), (np.array(1), "array of masks")],
)
def test_what_is_no_stack_of_masks_is_refused(masks, cause):
    entries = [{"masks": masks, "labels": [1]}]
    with pytest.raises(hitmiss.InputError, match=cause):
        hitmiss.detect(entries, entries, shape="mask")


def test_a_placeholder_area_does_not_set_the_scale_of_a_pose():
    truth = {"keypoints": [[[10, 10], [50, 50]]], "boxes": [[10, 10, 50, 50]], "labels": [1]}
    pred = [truth | {"keypoints": [[[12, 10], [50, 52]]], "scores": [0.9]}]
    plain, placeholder = (
        hitmiss.detect([each], pred, shape="keypoints", sigmas=[0.1, 0.1]) for each in (truth, truth | {"area": [1]})
    )
    assert placeholder.summary["map"] == plain.summary["map"] > 0.5


def test_sigmas_in_thousandths_are_refused():
    entries = [{"keypoints": [[[10, 10], [50, 50]]], "boxes": [[10, 10, 50, 50]], "labels": [1]}]
    with pytest.raises(hitmiss.InputError, match="one is 26"):
        hitmiss.detect(entries, entries, shape="keypoints", sigmas=[26, 25])
