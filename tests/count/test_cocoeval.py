"""`hitmiss.COCOeval` against pycocotools' own class, as frameworks drive it."""

import copy
import pickle

import numpy as np
import pytest
from pycocotools import cocoeval
from pycocotools import mask as rle
from pycocotools.coco import COCO

import hitmiss
from samples import as_coco, boxes

IOU_TYPES = ("bbox", "segm", "keypoints")
CHANGES = {
    "nothing": {},
    "imgIds": {"imgIds": [7, 2, 2, 11, 5]},
    "catIds": {"catIds": [4, 1, 9]},
    "iouThrs": {"iouThrs": np.array([0.75, 0.1, 0.5, 1.0])},
    "many iouThrs": {"iouThrs": np.linspace(0.05, 0.95, 37)},
    "recThrs": {"recThrs": np.linspace(0, 1, 11)},
    "maxDets": {"maxDets": [20, 2, 5]},
    "areaRng": {
        "areaRng": [[0, 1e10], [0, 600], [600, 4096], [4096, 1e10], [1000, 2000], [0, 1], [300, 9000]],
        "areaRngLbl": ["all", "small", "medium", "large", "a", "b", "c"],
    },
    "areaRng without labels": {"areaRng": [[0, 1e10], [0, 600], [600, 4096], [4096, 1e10], [1000, 2000]]},
    "useCats": {"useCats": 0},
    "useCats of some": {"useCats": 0, "catIds": [3, 1]},
}


def cases(changes):
    every = [(iou_type, change) for iou_type in IOU_TYPES for change in changes]
    return [(iou_type, change) for iou_type, change in every if iou_type != "keypoints" or "useCats" not in change]


def coco_objects(seed, iou_type):
    dataset, results = as_coco(*boxes(seed))
    rng = np.random.default_rng(seed)
    for record in (*dataset["annotations"], *results):
        x, y, w, h = record["bbox"]
        polygon = [[x, y + h / 3, x + w, y, x + w * 0.8, y + h, x, y + h]]
        along = np.linspace(0, 1, 17)
        points = np.c_[x + w * along, y + h * along[::-1], np.full(17, 2)]
        if "score" not in record:
            points[:, 2] *= rng.random(17) < rng.choice([0, 0.5, 1], p=[0.1, 0.5, 0.4])
            labelled = int(np.count_nonzero(points[:, 2]))
            record.update(segmentation=polygon, keypoints=points.ravel().tolist(), num_keypoints=labelled)
        elif iou_type == "segm":
            record["segmentation"] = rle.frPyObjects(polygon, 256, 256)[0]
            del record["bbox"]
        elif iou_type == "keypoints":
            record["keypoints"] = points.ravel().tolist()
            del record["bbox"]
    truth = COCO()
    truth.dataset = dataset
    truth.createIndex()
    return truth, truth.loadRes(results)


def evaluated(evaluator, objects, iou_type, **changes):
    found = evaluator(*copy.deepcopy(objects), iou_type)
    vars(found.params).update(copy.deepcopy(changes))
    found.evaluate()
    found.accumulate()
    return found


def summary_of(found, capsys):
    capsys.readouterr()
    found.summarize()
    return capsys.readouterr().out


def assert_same_arrays(ours, theirs):
    assert ours.eval["counts"] == theirs.eval["counts"]
    for name in ("precision", "recall", "scores"):
        np.testing.assert_allclose(ours.eval[name], theirs.eval[name], rtol=0, atol=1e-12, err_msg=name)


@pytest.mark.parametrize(("iou_type", "change"), cases(CHANGES))
def test_the_arrays_and_the_summary_are_pycocotools(iou_type, change, capsys):
    objects = coco_objects(list(CHANGES).index(change), iou_type)
    ours, theirs = (
        evaluated(each, objects, iou_type, **CHANGES[change]) for each in (hitmiss.COCOeval, cocoeval.COCOeval)
    )
    assert theirs.eval["precision"].max() > 0
    assert_same_arrays(ours, theirs)
    assert summary_of(ours, capsys) == summary_of(theirs, capsys)
    assert ours.stats == pytest.approx(theirs.stats, abs=1e-12)


@pytest.mark.parametrize(("iou_type", "change"), cases(["nothing", "maxDets", "useCats"]))
def test_the_results_by_image_are_pycocotools(iou_type, change):
    objects = coco_objects(3, iou_type)
    ours, theirs = (
        evaluated(each, objects, iou_type, **CHANGES[change]) for each in (hitmiss.COCOeval, cocoeval.COCOeval)
    )
    assert ours.ious.keys() == theirs.ious.keys()
    for key, overlaps in theirs.ious.items():
        np.testing.assert_allclose(ours.ious[key], overlaps, rtol=0, atol=1e-12)
    for own, entry in zip(ours.evalImgs, theirs.evalImgs, strict=True):
        assert (own is None) == (entry is None)
        for key, value in (entry or {}).items():
            np.testing.assert_array_equal(own[key], value, err_msg=key)


@pytest.mark.parametrize("iou_type", IOU_TYPES)
def test_batches_gathered_as_torchvision_and_detr_do_equal_the_whole(iou_type):
    truth, pred = objects = coco_objects(1, iou_type)
    found, gathered = hitmiss.COCOeval(copy.deepcopy(truth), iouType=iou_type), []
    for images in np.array_split(sorted(truth.imgs), 4):
        keys = ("image_id", "category_id", "score", "segmentation" if iou_type == "segm" else iou_type)
        records = [{key: record[key] for key in keys} for image in images for record in pred.imgToAnns[image]]
        found.cocoDt = COCO.loadRes(truth, copy.deepcopy(records)) if records else COCO()
        found.params.imgIds = list(images)
        found.evaluate()
        batch = np.asarray(found.evalImgs).reshape(-1, len(found.params.areaRng), len(images))
        gathered.append(pickle.loads(pickle.dumps(batch)))
    found.evalImgs = list(np.concatenate(gathered, axis=2).flatten())
    found.params.imgIds = sorted(truth.imgs)
    found._paramsEval = copy.deepcopy(found.params)
    found.accumulate()
    assert_same_arrays(found, evaluated(cocoeval.COCOeval, objects, iou_type))
    whole = evaluated(hitmiss.COCOeval, objects, iou_type)
    assert found.evaluation.summary == pytest.approx(whole.evaluation.summary, nan_ok=True)


@pytest.mark.parametrize(("iou_type", "change"), cases(["nothing", "imgIds", "catIds", "useCats"]))
def test_the_evaluation_has_the_same_metrics(iou_type, change):
    found = evaluated(hitmiss.COCOeval, coco_objects(2, iou_type), iou_type, **CHANGES[change])
    found.summarize()
    summary = found.evaluation.summary
    assert [summary[key] for key in ("map", "map_50", "map_75")] == pytest.approx(found.stats[:3], abs=1e-12)


def test_an_annotation_with_the_id_0_can_be_found():
    truth, pred = coco_objects(0, "bbox")
    expected = evaluated(cocoeval.COCOeval, (truth, pred), "bbox")
    for record in truth.dataset["annotations"]:
        record["id"] = 0
    found = evaluated(hitmiss.COCOeval, (truth, pred), "bbox")
    assert_same_arrays(found, expected)
    found.evalImgs = list(found.evalImgs)
    found.accumulate()
    assert_same_arrays(found, expected)


def test_no_predictions_score_0():
    found = evaluated(hitmiss.COCOeval, (coco_objects(0, "bbox")[0], COCO()), "bbox")
    found.summarize()
    assert found.stats[0] == 0


def test_what_it_cannot_do_is_refused():
    class Rotated(hitmiss.COCOeval):
        def computeIoU(self, imgId, catId):
            return []

    objects = coco_objects(0, "bbox")
    with pytest.raises(hitmiss.InputError, match="its own computeIoU"):
        evaluated(Rotated, objects, "bbox")
    with pytest.raises(hitmiss.InputError, match="iouThrs"):
        evaluated(hitmiss.COCOeval, objects, "bbox", iouThrs=np.array([0.0, 0.5]))
    with pytest.raises(hitmiss.InputError, match="useCats"):
        evaluated(hitmiss.COCOeval, coco_objects(0, "keypoints"), "keypoints", useCats=0)
    with pytest.raises(hitmiss.InputError, match="iouType must be"):
        evaluated(hitmiss.COCOeval, objects, "bbox", iouType="box")
    with pytest.raises(hitmiss.InputError, match="areaRngLbl"):
        evaluated(hitmiss.COCOeval, objects, "bbox", areaRng=[[0, 1e10]]).summarize()
    found = evaluated(hitmiss.COCOeval, objects, "bbox")
    found.params.catIds = [1]
    with pytest.raises(hitmiss.InputError, match="evaluate"):
        found.accumulate()
    objects[1].anns[1]["bbox"][0] = float("nan")
    with pytest.raises(hitmiss.InputError, match="cocoDt, annotation 1: its 'bbox' is not finite"):
        evaluated(hitmiss.COCOeval, objects, "bbox")


@pytest.mark.parametrize("iou_type", IOU_TYPES)
def test_a_subclass_with_its_own_matcher_finds_the_records_that_pycocotools_prepares(iou_type):
    def prepared(evaluator):
        found = evaluator(*copy.deepcopy(objects), iou_type)
        found._prepare()
        return [{key: records for key, records in side.items() if records} for side in (found._gts, found._dts)]

    objects = coco_objects(0, iou_type)
    for record in objects[0].dataset["annotations"]:
        record["ignore"] = 1  # which pycocotools overwrites
    expected = prepared(cocoeval.COCOeval)
    assert {bool(record["ignore"]) for records in expected[0].values() for record in records} == {False, True}
    np.testing.assert_equal(prepared(hitmiss.COCOeval), expected)


def test_a_subclass_with_its_own_records_is_refused():
    class OwnPreparation(hitmiss.COCOeval):
        def _prepare(self):
            self._gts, self._dts = {}, {}

    class Assigning(hitmiss.COCOeval):
        def evaluate(self):
            self._gts = {(1, 1): [{}]}

    class Flagging(hitmiss.COCOeval):
        def evaluate(self):
            self._prepare()
            key, records = next(iter(self._gts.items()))
            records[0]["ignore"] = not records[0]["ignore"]
            self.evaluateImg(*key, [0, 1e10], 100)

    with pytest.raises(hitmiss.InputError, match="its own _prepare"):
        OwnPreparation()
    for subclass in (Assigning, Flagging):
        with pytest.raises(hitmiss.InputError, match="its own _gts"):
            evaluated(subclass, coco_objects(0, "bbox"), "bbox")


def test_a_subclass_may_start_as_pycocotools_does():
    class OwnStart(hitmiss.COCOeval):
        __init__ = cocoeval.COCOeval.__init__

    objects = coco_objects(0, "bbox")
    assert_same_arrays(evaluated(OwnStart, objects, "bbox"), evaluated(cocoeval.COCOeval, objects, "bbox"))


def test_the_patch_can_be_undone():
    original, undo = cocoeval.COCOeval, hitmiss.patch_pycocotools()
    assert cocoeval.COCOeval is hitmiss.COCOeval
    undo()
    assert cocoeval.COCOeval is original
