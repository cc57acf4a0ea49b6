import numpy as np
import polars as pl
import pytest
from scipy.stats import fisher_exact
from statsmodels.stats.multitest import multipletests

import hitmiss


def test_p_values_are_fishers_with_holms_correction():
    rng = np.random.default_rng(0)
    truth, site = rng.integers(0, 3, 900), rng.integers(0, 4, 900)
    wrong = rng.random(900) < np.array([0.1, 0.12, 0.2, 0.3])[site]
    tables = [[[(side & wrong).sum(), (side & ~wrong).sum()] for side in (site == s, site != s)] for s in range(4)]
    expected = multipletests([fisher_exact(table, "greater").pvalue for table in tables], method="holm")[1]
    slices = hitmiss.classify(truth, (truth + wrong) % 3).by(site)
    assert slices["p"].to_list() == pytest.approx(expected, rel=1e-8)
    assert slices["flagged"].to_list() == [False, False, False, True]


def test_a_slice_that_only_holds_a_hard_class_is_no_finding():
    rng = np.random.default_rng(1)
    truth = rng.integers(0, 3, 3000)
    outdoors = rng.random(3000) < np.where(truth == 2, 0.9, 0.1)
    wrong = rng.random(3000) < np.where(truth == 2, 0.4, 0.05)
    found = hitmiss.classify(truth, (truth + wrong) % 3).explain(by={"place": np.where(outdoors, "out", "in")})
    outside = found["slices"]["place"]["out"]
    assert outside["p"] < 0.001
    assert (outside["flagged"], outside["mirrors"]) == (False, "the mix of classes")
    assert [x["evidence"][:15] for x in found.advice if x["action"] == "collect_examples"] == ["Among '2' items"]


@pytest.mark.parametrize("order", [1, -1])
def test_a_slice_that_mirrors_another_is_no_second_finding(order):
    rng = np.random.default_rng(2)
    truth, night, wet = rng.integers(0, 3, 4000), rng.random(4000) < 0.3, rng.random(4000) < 0.3
    lamps = night ^ (rng.random(4000) < 0.15)
    wrong = rng.random(4000) < 0.05 + 0.3 * night + 0.2 * wet
    by = dict([("night", 1 * night), ("lamps", 1 * lamps), ("wet", 1 * wet)][::order])
    slices = hitmiss.classify(truth, (truth + wrong) % 3).by(by)
    assert set(slices.filter("flagged")["column"]) == {"night", "wet"}
    assert slices.filter(column="lamps", value="1")["mirrors"].item() == "night = 1"


def test_numbers_are_cut_into_quarters_and_blanks_kept_apart():
    age = np.r_[np.arange(100.0), [np.nan] * 10]
    slices = hitmiss.classify([0, 1] * 55, [0, 1] * 55).by({"age": age})
    assert dict(slices.select("value", "n").rows()) == {
        "< 25": 25, "25 to < 50": 25, "50 to < 75": 25, ">= 75": 25, "(missing)": 10,
    }  # fmt: skip


def coco(boxes, size=(400, 300)):
    images = [{"id": image, "width": size[0], "height": size[1]} for image in range(len(boxes))]
    records = [{"image_id": image, "category_id": 1, "bbox": box} for image, own in enumerate(boxes) for box in own]
    return {"images": images, "categories": [{"id": 1, "name": "car"}], "annotations": records}


@pytest.mark.parametrize(("plain_misses", "is_weak"), [(3, True), (33, False)])
def test_one_weakness_does_not_hide_another(plain_misses, is_weak):
    """Cut-off objects are missed little more than all the others, but only since the small ones are all missed."""
    small, cut_off, plain = [200, 150, 20, 20], [350, 150, 50, 50], [20, 20, 50, 50]
    truth = [[small]] * 40 + [[cut_off]] * 20 + [[plain]] * 60
    found = [[]] * 54 + [[cut_off]] * 6 + [[]] * plain_misses + [[plain]] * (60 - plain_misses)
    pred = [box | {"score": 0.9} for box in coco(found)["annotations"]]
    slices = hitmiss.detect(coco(truth), pred).explain()["slices"]
    assert slices["object_size"]["small"]["flagged"]
    assert slices["border"]["cut-off"]["flagged"] == is_weak


def test_a_finding_does_not_make_sparse_images_seem_to_draw_false_positives():
    """Every image has as many of them. Their precision is lower only where there is less to find."""
    for seed in range(20):
        rng = np.random.default_rng(seed)
        sides = [rng.choice([20, 45], count, p=[0.3, 0.7]).tolist() for count in [1, 4, 7] * 80]
        truth = [[[10 + 52 * place, 20, side, side] for place, side in enumerate(own)] for own in sides]
        found = [[box for box in own if box[2] == 45] + [[10, 200, 45, 45]] * rng.poisson(0.7) for own in truth]
        pred = [box | {"score": 0.9} for box in coco(found)["annotations"]]
        slices = hitmiss.detect(coco(truth), pred).explain()["slices"]
        assert slices["object_size"]["small"]["flagged"]
        assert not any(each["flagged"] for each in slices["crowding"].values())


@pytest.mark.parametrize(
    ("hard", "column", "value"),
    [
        ([200, 150, 20, 20], "object_size", "small"),
        ([200, 150, 30, 90], "aspect_ratio", "tall"),
        ([350, 150, 50, 50], "border", "cut-off"),
    ],
)
def test_a_detector_is_sliced_by_its_objects(hard, column, value):
    easy = [20, 20, 50, 50]
    found = coco([[easy, hard] if image < 5 else [easy] for image in range(40)])["annotations"]
    explained = hitmiss.detect(coco([[easy, hard]] * 40), [x | {"score": 0.9} for x in found]).explain()
    assert list(explained["slices"]) == [column]
    weak = explained["slices"][column][value]
    assert (weak["tp"], weak["fn"], weak["flagged"]) == (5, 35, True)
    assert weak["intervals"]["recall"]["low"] < 5 / 40 < weak["intervals"]["recall"]["high"]
    first = explained.advice[0]
    assert (first["action"], first["errors"], first["examples"][0]) == ("collect_examples", 35, "5")
    assert value in first["todo"]


def test_crowded_images_and_columns_of_meta_are_slices():
    boxes = [[[10 + 60 * k, 20, 50, 50] for k in range(6 if image % 4 == 0 else 1)] for image in range(120)]
    found = [x | {"score": 0.9} for x in coco([own[:2] for own in boxes])["annotations"]]
    meta = pl.DataFrame({"id": range(120), "camera": ["a"] * 60 + ["b"] * 60})
    slices = hitmiss.detect(coco(boxes), found, meta=meta).explain(by="camera")["slices"]
    assert {value: (x["images"], x["fn"], x["flagged"]) for value, x in slices["crowding"].items()} == {
        "1": (90, 0, False),
        "2 to 6": (30, 120, True),
    }
    assert [(x["images"], x["flagged"]) for x in slices["camera"].values()] == [(60, False)] * 2


@pytest.mark.parametrize("by", [["region"], ["region", "young in the north"]])
def test_a_named_group_keeps_its_flag_though_a_part_of_it_does_worse_still(by):
    rng = np.random.default_rng(0)
    region, age, truth = rng.choice(["north", "south"], 8000), rng.integers(18, 80, 8000), rng.random(8000) < 0.4
    worst = (region == "north") & (age < 42)
    pred = rng.random(8000) < np.select([truth, worst, region == "north"], [0.8, 0.5, 0.2], 0.15)
    table = {"truth": truth, "pred": pred, "region": region, "age": age} | dict.fromkeys(by[1:], worst)
    slices = hitmiss.classify(table).to_dict(by=by, explain=True)["slices"]
    assert slices["region"]["north"]["worse_in"] == ["false alarms"]
    assert any(of["flagged"] for name, values in slices.items() if name != "region" for of in values.values())
