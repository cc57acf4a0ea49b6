"""Masks and keypoints against pycocotools, and rotated boxes against shapely."""

import copy
import json

import numpy as np
import pytest
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from shapely import Polygon

import hitmiss
from shape_scenes import HEIGHT, WIDTH, keypoint_scene, mask_scene, rle_of, rotated_scene

SIZES = ("small", "medium", "large")
TWELVE = ["map", *(f"map_{x}" for x in (50, 75, *SIZES)), *(f"mar_{x}" for x in (1, 10, 100, *SIZES))]
TEN = ["map", *(f"map_{x}" for x in (50, 75, *SIZES[1:])), *(f"mar_{x}" for x in (20, 50, 75, *SIZES[1:]))]


def coco_of(document):
    coco = COCO()
    coco.dataset = copy.deepcopy(document)
    coco.createIndex()
    return coco


def stats_of(run):
    run.evaluate(), run.accumulate(), run.summarize()
    return run.stats


def assert_agree(tmp_path, truth, pred, keys, expected, **keywords):
    """Records in memory take the general reader, and files the compiled scanner."""
    for name, document in (("truth", truth), ("pred", pred)):
        (tmp_path / f"{name}.json").write_text(json.dumps(document))
    for sides in ((truth, pred), (tmp_path / "truth.json", tmp_path / "pred.json")):
        summary = hitmiss.detect(*sides, **keywords).summary
        assert 0 < summary["map"] < 1
        assert np.nan_to_num([summary[key] for key in keys], nan=-1) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("seed", range(6))
def test_masks_give_the_metrics_of_pycocotools(seed, tmp_path):
    truth, pred = mask_scene(seed)
    if seed % 2:  # the box then gives the prediction's size
        pred = [record | {"bbox": coco_mask.toBbox(record["segmentation"]).tolist()} for record in pred]
    reference = coco_of(truth)
    expected = stats_of(COCOeval(reference, reference.loadRes(copy.deepcopy(pred)), "segm"))
    assert_agree(tmp_path, truth, pred, TWELVE, expected, shape="mask")


@pytest.mark.parametrize("seed", range(6))
def test_keypoints_give_the_metrics_of_pycocotools(seed, tmp_path):
    truth, pred = keypoint_scene(seed)
    if seed % 3 == 1:
        pred = [record | {"bbox": [0, 0, 20 * (place % 7), 90]} for place, record in enumerate(pred)]
    if seed % 3 == 2:
        squares = (
            [[0, 0, side, 0, side, side, 0, side]] for side in np.resize([20.0, 60.0, 120.0], len(pred)).tolist()
        )
        pred = [record | {"segmentation": rle_of(square)} for record, square in zip(pred, squares, strict=True)]
    reference = coco_of(truth)
    run = COCOeval(reference, reference.loadRes(copy.deepcopy(pred)), "keypoints")
    sigmas = None if seed < 3 else np.random.default_rng(seed).uniform(0.03, 0.1, 17)
    if sigmas is not None:
        run.params.kpt_oks_sigmas = sigmas
    assert_agree(tmp_path, truth, pred, TEN, stats_of(run), shape="keypoints", sigmas=sigmas)


def in_one_wide_image(truth, pred, field, step):
    """The images' records side by side, so that the matcher has many objects to search among."""

    def moved(record):
        numbers = np.array(record[field], float)
        numbers[::step] += 60 * record["image_id"]
        box = {"bbox": np.add(record["bbox"], [60 * record["image_id"], 0, 0, 0]).tolist()} if "bbox" in record else {}
        return record | box | {"image_id": truth["images"][0]["id"], field: numbers.tolist()}

    objects = list(map(moved, truth["annotations"]))
    assert len(objects) > 30
    return truth | {"images": truth["images"][:1], "annotations": objects}, list(map(moved, pred))


@pytest.mark.parametrize("is_crowded", [False, True])
def test_no_pose_that_reaches_a_low_level_is_passed_over(is_crowded):
    truth, pred = in_one_wide_image(*keypoint_scene(0, 30), "keypoints", 3) if is_crowded else keypoint_scene(0, 30)
    curves = []
    for evaluator in (COCOeval, hitmiss.COCOeval):
        reference = coco_of(truth)
        run = evaluator(reference, reference.loadRes(copy.deepcopy(pred)), "keypoints")
        run.params.iouThrs, run.params.maxDets = np.array([1e-3, 0.01, 0.1, 0.5]), [1000]
        run.evaluate(), run.accumulate()
        curves.append(run.eval["precision"])
    assert curves[1] == pytest.approx(curves[0], abs=1e-12)


def polygon_of(record):
    return Polygon(np.reshape(record["poly"], (4, 2)))


class PolygonEval(COCOeval):
    def computeIoU(self, image, category):
        def overlap(drawn, true, is_crowd):
            return drawn.intersection(true).area / (drawn if is_crowd else drawn.union(true)).area

        truths, ranked = self._gts[image, category], sorted(self._dts[image, category], key=lambda x: -x["score"])
        rows = [[overlap(polygon_of(x), polygon_of(true), true["iscrowd"]) for true in truths] for x in ranked]
        return np.array(rows) if truths and ranked else []


@pytest.mark.parametrize("seed", range(4))
def test_rotated_boxes_give_the_metrics_of_shapely(seed, tmp_path):
    truth, pred = in_one_wide_image(*rotated_scene(seed, 20), "poly", 2) if seed % 2 else rotated_scene(seed)

    def sized(records):
        listed = [x | {"id": k, "area": polygon_of(x).area} for k, x in enumerate(records, 1)]
        return coco_of(truth | {"annotations": listed})

    expected = stats_of(PolygonEval(sized(truth["annotations"]), sized(pred), "bbox"))
    assert_agree(tmp_path, truth, pred, TWELVE, expected, shape="rotated")


def test_the_overlap_of_any_two_quadrilaterals_is_shapelys():
    """Concave ones too. A pair matches just below its overlap, and not just above."""
    rng, tried = np.random.default_rng(0), 0
    while tried < 40:
        corners = rng.uniform(0, 100, (2, 4, 2))
        first, second = map(Polygon, corners)
        if first.is_valid and second.is_valid and first.intersection(second).area > 1:
            overlap, tried = first.intersection(second).area / first.union(second).area, tried + 1
            sides = [[{"corners": [each], "labels": [1]}] for each in corners]
            hits = [hitmiss.detect(*sides, shape="rotated", iou=overlap + x).summary["tp"] for x in (-1e-12, 1e-12)]
            assert hits == [1, 0]


@pytest.mark.parametrize("decimals", [0, 1, 6])
def test_polygons_are_drawn_as_pycocotools_draws_them(decimals):
    """They may cross themselves and leave the image. One pixel more or less is an overlap below 1."""
    rng, truth, pred = np.random.default_rng(decimals), [], []
    for image in range(300):
        polygons = [
            rng.uniform(-40, 250, 2 * rng.integers(3, 9)).round(decimals).tolist() for _ in range(image % 3 + 1)
        ]
        if coco_mask.area(rle := rle_of(polygons)):
            truth.append({"image_id": image, "category_id": 1, "segmentation": polygons})
            pred.append({"image_id": image, "category_id": 1, "segmentation": rle})
    images = [{"id": image, "width": WIDTH, "height": HEIGHT} for image in range(300)]
    summary = hitmiss.detect({"images": images, "annotations": truth}, pred, shape="mask", iou=1).summary
    assert summary["tp"] == len(truth) > 290
