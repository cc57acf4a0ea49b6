import json

import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import hitmiss
from samples import as_coco, assert_same, boxes

SIZES = ("small", "medium", "large")
TWELVE = ["map", *(f"map_{x}" for x in (50, 75, *SIZES)), *(f"mar_{x}" for x in (1, 10, 100, *SIZES))]


def reference(dataset, results, **params):
    truth = COCO()
    truth.dataset = json.loads(json.dumps(dataset))
    truth.createIndex()
    run = COCOeval(truth, truth.loadRes(json.loads(json.dumps(results))), "bbox")
    vars(run.params).update(params)
    run.evaluate()
    run.accumulate()
    return run


def mean_of_defined(values):
    return values[values > -1].mean() if (values > -1).any() else None


def check(found, dataset, results):
    run = reference(dataset, results)
    run.summarize()
    assert_same(
        {x: found["summary"][x] for x in TWELVE},
        {x: None if y < 0 else y for x, y in zip(TWELVE, run.stats, strict=True)},
    )
    names = {category["id"]: category["name"] for category in dataset["categories"]}
    for place, number in enumerate(run.params.catIds):
        precision = run.eval["precision"][:, :, place, 0, -1]
        want = {name: mean_of_defined(precision[at]) for name, at in (("ap", slice(None)), ("ap_50", 0), ("ap_75", 5))}
        assert_same({name: found["classes"].get(names[number], {}).get(name) for name in want}, want)


@pytest.mark.parametrize("seed", range(25))
def test_the_twelve_numbers_and_ap_by_class(seed, tmp_path):
    truth, pred = boxes(seed, classes=[4, 1, 2][seed % 3])
    dataset, results = as_coco(truth, pred)
    np.random.default_rng(seed).shuffle(results)
    for record in dataset["annotations"][::3]:
        record["area"] *= 0.5  # a mask's area, which decides the size range
    for name, content in (("truth.json", dataset), ("pred.json", results)):
        (tmp_path / name).write_text(json.dumps(content))
    check(hitmiss.detect(tmp_path / "truth.json", tmp_path / "pred.json").to_dict(), dataset, results)


@pytest.mark.parametrize("seed", range(5))
def test_boxes_in_memory(seed):
    truth, pred = boxes(seed)
    check(hitmiss.detect(truth[::-1], pred).to_dict(), *as_coco(truth, pred))


@pytest.mark.parametrize("cap", [3, 300])
def test_another_cap(cap):
    truth, pred = boxes(1, images=30, classes=1)
    found = hitmiss.detect(truth, pred, max_dets=cap).to_dict()
    run = reference(*as_coco(truth, pred), maxDets=[cap])
    assert found["summary"]["map"] == pytest.approx(mean_of_defined(run.eval["precision"][..., 0, 0]), abs=1e-12)
    assert found["summary"][f"mar_{cap}"] == pytest.approx(mean_of_defined(run.eval["recall"][..., 0, 0]), abs=1e-12)
    assert ("max_dets" in [note["code"] for note in found["notes"]]) == (cap == 3)
    assert found["summary"]["tp"] == hitmiss.detect(truth, pred).summary["tp"]


@pytest.mark.parametrize("iou", [0.3, 0.5, 0.77])
@pytest.mark.parametrize("seed", range(6))
def test_counts_equal_a_matching_of_only_the_counted_boxes(seed, iou):
    truth, pred = boxes(seed)
    dataset, results = as_coco(truth, pred)
    kept = [record for record in results if record["score"] >= 0.35]
    run = reference(dataset, kept, iouThrs=np.array([iou]), areaRng=[[0, 1e10]], maxDets=[1000])
    images = [image for image in run.evalImgs if image]
    matched, ignored = (np.concatenate([image[key][0] for image in images]) > 0 for key in ("dtMatches", "dtIgnore"))
    objects = sum(not record["iscrowd"] for record in dataset["annotations"])
    tp, fp = (matched & ~ignored).sum(), (~matched & ~ignored).sum()
    summary = hitmiss.detect(truth, pred, iou=iou).at(0.35).summary
    assert (summary["tp"], summary["fp"], summary["fn"]) == (tp, fp, objects - tp)


def test_real_annotations(data):
    folder = data / "coco-val2014-100"
    paths = folder / "instances_val2014_100.json", folder / "instances_val2014_fakebbox100_results.json"
    dataset, results = (json.loads(path.read_text()) for path in paths)
    check(hitmiss.detect(*paths).to_dict(), {"info": {}} | dataset, results)
