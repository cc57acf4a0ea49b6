"""Probes name a planted cause and no other; robustness finds the faults that the test set lacks."""

import zlib
from pathlib import Path

import numpy as np
import pytest
import scipy.stats
from PIL import Image

import hitmiss
from hitmiss._stats.significance import sign_flip_test
from model import posts


def flagged(found):
    return [each["change"] for each in found["probes"] if each["flagged"]]


@pytest.mark.parametrize(
    ("fault", "change", "action", "words"),
    [
        ("dark", "brighten", "augment", "dark images"),
        ("washed out", "stretch_contrast", "augment", "washed-out"),
        ("blurred", "sharpen", "augment", "blurred"),
        ("lying", "turn_right", "augment", "rotation"),
        ("small", "zoom_in", "change_input", "tiles"),
    ],
)
def test_a_planted_cause_leads_the_advice(fault, change, action, words, tmp_path):
    data_set = posts.write_set(tmp_path / "test", [None] * 6 + [fault] * 12)
    train = posts.write_set(tmp_path / "train", [None] * 5, seed=1).parent
    evaluation = hitmiss.detect(data_set, model=posts.detect)
    found = evaluation.explain(embed="simple", train=train / "labels", train_images=train / "images")
    best, advice = found["probes"][0], [each for each in found.advice if each["action"] != "remove_leakage"]
    assert (best["change"], best["images"], best["recovered"], best["control"]) == (change, 12, 24, 0)
    assert (advice[0]["action"], advice[0]["errors"]) == (action, 24) and words in advice[0]["todo"]
    assert "24 of 24 misses come back" in advice[0]["evidence"]
    assert fault == "lying" or "and 0% in training" in advice[0]["evidence"]
    assert sum("probe" in each for each in advice) == 1
    assert "Left unexplained: 0 of their 24 misses" in " ".join(repr(found).split())


def fickle(images):
    """It finds each post half of the time, and any change to the pixels tosses the coin again."""
    for image, found in zip(images, posts.detect(images), strict=True):
        yield found | {"scores": np.random.default_rng(zlib.crc32(image.tobytes())).random(len(found["labels"]))}


def test_what_any_change_brings_back_is_no_cause_and_the_cost_is_bounded(tmp_path, caplog):
    runs = []

    def counting(images):
        runs.extend(images)
        return fickle(images)

    found = hitmiss.detect(posts.write_set(tmp_path, [None] * 250), model=counting).explain(embed="simple")
    assert not flagged(found) and max(each["recovered"] for each in found["probes"]) > 10
    assert found["probed"]["unexplained"] == found["probed"]["misses"]
    assert len(runs) <= 1500 and "at most 1,250 runs" in caplog.text
    assert min(each["tried"] for each in found["probes"] if each["change"].startswith("turn")) == 40


def test_a_classifier_s_cause_is_found_but_not_a_change_that_only_makes_it_guess(tmp_path):
    def guessing(images):
        """Whatever is not the usual way up is a post to it."""
        for image, said in zip(images, posts.classify(images), strict=True):
            top, bottom = np.asarray(image)[[2, -2]].mean(axis=(1, 2))
            yield said if top < bottom / 4 else {"post": 1, "empty": 0}

    folder = posts.write_class_folders(tmp_path, ["dark"] * 20 + [None] * 5, empty=60)
    found = hitmiss.classify(folder, model=guessing, positive="post").explain(embed="simple")
    assert {each["change"]: each["images"] for each in found["probes"]}["turn_over"] == 20
    assert flagged(found) == ["brighten"]


def test_robustness_is_measured_and_gated(cli):
    data_set = posts.write_set("set", [None] * 8)
    rules = ("robustness.turn.90.recall >= 0.5", "robustness.*.recall.change >= -0.1", "robustness.hide.15.recall >= 1")
    gates = [f"--require={rule}" for rule in rules]
    result = cli(
        "detect", data_set, "--model", "model.posts:detect", "--robustness", "--plots", "plots", *gates, "--json"
    )
    found, (turned, every, hidden) = result.json["robustness"], result.json["requirements"]
    assert list(found) == ["darken", "turn", "blur", "shrink", "hide"]
    fall = found["turn"]["90"]["recall"]
    assert (fall["old"], fall["new"], fall["change"]) == (1, 0, -1) and fall["low"] <= -1 < fall["high"] < 0
    assert found["shrink"]["25"]["recall"]["change"] == 0
    assert result.status == 1 and not turned["passed"] and hidden["passed"]
    assert {"turn.90", "darken.90"} <= set(every["failing_steps"]) and "shrink.25" not in every["failing_steps"]


def test_a_model_that_finds_tilted_objects_is_not_blamed_for_their_wider_boxes(tmp_path):
    def any_way_up(images):
        for image in images:
            red, green, _ = np.asarray(image, int).transpose(2, 0, 1)
            found = posts.ndimage.find_objects(posts.ndimage.label(red - green > 110)[0])
            boxes = [[x.start, y.start, x.stop, y.stop] for y, x in found]
            yield {"boxes": np.reshape(boxes, (-1, 4)), "labels": ["post"] * len(boxes)}

    found = hitmiss.detect(posts.write_set(tmp_path, [None] * 4), model=any_way_up).to_dict(robustness=True)
    assert [step["recall"]["new"] for step in found["robustness"]["turn"].values()] == [1, 1, 1]


def test_a_classifier_s_robustness(tmp_path):
    folder = posts.write_class_folders(tmp_path, [None] * 6, empty=6)
    found = hitmiss.classify(folder, model=posts.classify, positive="post").to_dict(robustness=True)["robustness"]
    assert (found["darken"]["90"]["recall"]["new"], found["shrink"]["25"]["recall"]["new"]) == (0, 1)


def test_the_report_shows_images_before_and_after(cli):
    data_set = posts.write_set("set", [None] * 2 + ["dark"] * 10)
    cli("detect", data_set, "--model", "model.posts:detect", "--embed", "simple", "--report", "page.html")
    advice = Path("page.html").read_text().partition('data-action="augment"')[2].partition("</li>")[0]
    assert advice.count("<image ") == 6 and advice.count("box marked truth") == advice.count("box marked pred") == 6


def test_a_cause_shows_beside_objects_that_the_change_loses(tmp_path):
    rng, truth = np.random.default_rng(0), []
    for number in range(12):
        (upright, boxes), (lying, more) = posts.photograph(rng), posts.photograph(rng, "lying")
        Image.fromarray(np.hstack([upright, lying])).save(tmp_path / f"{number}.png")
        truth.append({"image_id": number, "boxes": np.r_[boxes, more + np.tile([128, 0], 2)], "labels": ["post"] * 4})
    found = hitmiss.detect(truth, model=posts.detect, images=tmp_path).explain(embed="simple")
    assert "on their side" in found.advice[0]["todo"] and found.advice[0]["errors"] == 24


def test_a_change_that_the_model_cannot_take_is_left_out_with_a_note(tmp_path):
    def one_size(images):
        assert all(image.size == (128, 96) for image in images), "the size is wrong"
        return posts.detect(images)

    found = hitmiss.detect(posts.write_set(tmp_path, ["dark"] * 10), model=one_size).explain(embed="simple")
    assert flagged(found) == ["brighten"]
    assert any("turned a quarter to the right, so that was not tried" in x["message"] for x in found["notes"])


def test_the_metrics_are_printed_before_the_slow_work_and_only_once(cli, capsys, monkeypatch):
    printed = []

    def watched(images):
        printed.append(capsys.readouterr().out)
        return posts.detect(images)

    monkeypatch.setattr(posts, "watched", watched, raising=False)
    data_set = posts.write_set("set", [None] * 2 + ["dark"] * 10)
    rest = cli("detect", data_set, "--model", "model.posts:watched", "--explain", "--embed", "simple").out
    assert "".join(printed).count("Found 4 of 24") == 1 and "What to do" in rest and "Found 4 of 24" not in rest


def test_the_sign_flip_test_is_that_of_scipy():
    leads = np.array([5, 4, 7, -1, -2, 0, 3, -1, 6])
    exact = scipy.stats.permutation_test([leads], np.sum, permutation_type="samples", alternative="greater")
    assert sign_flip_test(leads) == pytest.approx(exact.pvalue)
