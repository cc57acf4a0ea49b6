"""The page states its conclusions, and shows what they rest on."""

import re

import numpy as np
import polars as pl
import pytest

import hitmiss
import samples
from report.pages import HOSTILE, as_table, detected, downloaded, listed

pytestmark = pytest.mark.usefixtures("without_charts")


def test_leakage_shows_its_pairs_and_lists_them(visit, cli, tmp_path):
    texts = [f"{HOSTILE[0]} {' '.join(f'w{n}x{k}' for k in range(12))}" for n in range(60)]
    rows = pl.DataFrame({"id": [f"m{n}" for n in range(60)], "truth": [0, 1] * 30, "pred": [0, 1, 1] * 20, "t": texts})
    rows[:40].write_csv(tmp_path / "test.csv")
    rows[30:].with_columns(id="old-" + pl.col("t").str.slice(-7)).write_csv(tmp_path / "train.csv")
    arguments = ["test.csv", "--id", "id", "--text", "t", "--train", "train.csv", "--report", "out.html", "--json"]
    copies = cli("classify", *arguments).json["leakage"]["copies"]
    page = visit(tmp_path / "out.html")
    page.click('#advice a:text("See the 10 pairs")')
    assert page.locator("#leakage figure p").all_inner_texts() == [text for text in texts[30:40] for _ in "ab"]
    assert as_table(downloaded(page, "#download-copies")).to_dicts() == copies
    assert "copies" not in page.text_content("#filter-advice")


def test_an_entrys_link_has_the_count_of_its_evidence(visit):
    page = visit(hitmiss.detect(*samples.boxes(0, images=60)))
    page.locator("#advice details").evaluate_all("all => all.forEach(x => (x.open = true))")
    entry = page.locator('[data-action="tighten_boxes"]')
    (link := entry.locator("[data-filter]")).click()
    false_positives, misses, _ = map(int, re.findall(r"\d+", entry.locator(".evidence").inner_text()))
    assert listed(page) == false_positives + misses and link.inner_text() == f"See the {listed(page)} errors"


def test_a_pose_has_limbs_and_a_line_from_each_labelled_point(visit):
    points = np.array([[20.0, 20], [20, 40], [20, 60], [40, 60]])
    pose = {"image_id": "a", "labels": ["ape"], "boxes": [[10, 10, 50, 70]]}
    truth = pose | {"keypoints": [np.c_[points, [2, 2, 2, 0]]]}
    pred = pose | {"keypoints": [np.c_[points + np.array([9, 0]), np.ones(4)]], "scores": [0.9]}
    page = visit(hitmiss.detect([truth], [pred], shape="keypoints", sigmas=[0.1] * 4))
    page.click("#list .row")
    assert page.get_attribute("#stage .offsets", "d") == "M20,20 29,20M20,40 29,40M20,60 29,60"
    assert page.get_attribute("#stage .own .truth .line", "d").startswith("M20,20 20,40M20,40 20,60M")
    oks = np.exp(-(9**2) / (2 * 0.53 * 40 * 60 * 0.2**2))
    assert f"OKS\n{np.floor(100 * oks) / 100:.2f}" in page.inner_text("#viewer-facts")


def test_a_label_map_opens_and_keeps_its_zoom_across_layers(visit):
    page = visit(hitmiss.segment(*samples.label_maps(0)))
    page.click(".overlay .panels button")
    whole, truth = page.get_attribute("#map-stage", "viewBox"), page.get_attribute("#map-stage image", "href")
    page.keyboard.press("+")
    page.click('#map-panels :text("Prediction")')
    assert page.get_attribute("#map-stage", "viewBox") != whole == "0 0 37 24"
    assert page.get_attribute("#map-stage image", "href") != truth and "wrong pixels" in page.inner_text("#map-key")


def test_a_comparison_says_which_is_better_and_when_a_threshold_does_not_suit(visit):
    given = samples.labels("binary", 0, n=600)
    usual, timid = (hitmiss.classify(given["truth"], scores=given["scores"] * scale) for scale in (1, 0.6))
    better, ranked, warning = visit(hitmiss.compare(usual, timid)).locator("#conclusion p").all_inner_texts()
    assert better.startswith("The old model is better than the new model: F1") and "p-value <0.001" in better
    assert "neither" in ranked and warning.startswith("Threshold 0.5 does not suit the new model")
    page = visit(hitmiss.compare(timid, usual, timid, names=["timid", "usual", "twin"]), {"java_script_enabled": False})
    assert page.inner_text("#conclusion p").startswith("usual is better than timid")


def test_a_broken_object_does_not_blame_the_box_of_its_neighbour(visit):
    truth = [[0, 0, 20, 20], [12, 0, 32, 20]]
    page = visit(hitmiss.compare(detected(truth, truth, [0.9, 0.8]), detected(truth, truth[:1], [0.9])))
    page.click("#list .row")
    page.wait_for_selector("#stage .own .box.old")
    assert page.inner_text("#viewer-cause").startswith("unseen") and not page.locator("#stage .own .pred").count()


def test_a_multilabel_report_names_its_weakest_label_and_shows_its_folds(visit):
    evaluation = samples.evaluation("multilabel")
    page, classes = visit(evaluation, folds=[0, 1, 2] * 40), evaluation.to_dict()["classes"]
    weakest = min(classes, key=lambda name: classes[name]["f1"])
    assert f"'{weakest}', with an F1 of {classes[weakest]['f1']:.1%}" in page.inner_text("#weakest-label")
    assert "Over 3 folds" in page.inner_text("#more")
