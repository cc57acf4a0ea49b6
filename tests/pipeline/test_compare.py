from pathlib import Path

import numpy as np
import pytest

import hitmiss
from samples import TASKS, boxes, evaluation, labels


def flipped(truth, rows):
    pred = truth.copy()
    pred[rows] = (pred[rows] + 1) % (truth.max() + 1)
    return pred


@pytest.mark.parametrize("task", TASKS)
def test_a_model_does_not_differ_from_itself(task):
    comparison = hitmiss.compare(evaluation(task), evaluation(task))
    found = comparison.difference
    assert (found["fixed"], found["broken"], found.get("new_fp", 0), len(comparison.changed())) == (0, 0, 0, 0)
    assert {(x["change"], x["low"] + x["high"], x["p"]) for x in found["summary"].values()} == {(0, 0, 1)}
    assert "Nothing got worse" in str(comparison)


def test_agreement_on_few_items_leaves_more_room_for_a_change_than_on_many():
    few, many = (hitmiss.classify(**labels("binary", 0, n)) for n in (30, 3000))
    wide, narrow = (hitmiss.compare(x, x).difference["summary"]["recall"]["high"] for x in (few, many))
    assert wide > 0.1 > 0.01 > narrow > 0


@pytest.mark.parametrize("options", [{}, {"groups": np.arange(900) % 450}, {"weights": 1 + np.arange(900) % 3}])
@pytest.mark.parametrize("missed", [15, 60, 150])
def test_against_a_model_that_finds_nothing_the_change_is_as_certain_as_the_metric(missed, options):
    truth, pred = np.repeat([1, 1, 0, 0], [300 - missed, missed, 30, 570]), np.zeros(900, int)
    pred[: 300 - missed], pred[300:330] = 1, 1
    good, silent = (hitmiss.classify(truth, each, **options) for each in (pred, 0 * pred))
    alone, change = good.intervals()["summary"], hitmiss.compare(silent, good).difference["summary"]
    for name in ("recall", "f1"):
        ends = [(each[name]["low"], each[name]["high"]) for each in (alone, change)]
        assert ends[1] == pytest.approx(ends[0], abs=0.15 * np.ptp(ends[0])), name


@pytest.mark.parametrize(("positives", "is_significant"), [(2, False), (4, False), (5, True), (30, True)])
def test_where_every_positive_flips_the_interval_agrees_with_the_test(positives, is_significant):
    truth = np.repeat([1, 0], [positives, 50])
    change = hitmiss.compare(hitmiss.classify(truth, 0 * truth), hitmiss.classify(truth, truth))
    recall = change.difference["summary"]["recall"]
    assert (recall["p"] < 0.05, recall["low"] > 0) == (is_significant, is_significant)
    assert recall["low"] < 1 - 3 / positives


@pytest.mark.parametrize("task", TASKS)
def test_each_side_is_its_own_evaluation_at_its_own_threshold(task):
    old, new = evaluation(task).at(0.3), evaluation(task).at(0.45)
    comparison = hitmiss.compare(old, new)
    for name, change in comparison.difference["summary"].items():
        assert (change["old"], change["new"]) == pytest.approx((old.summary[name], new.summary[name]))
        assert change["change"] == pytest.approx(change["new"] - change["old"])
    changed = comparison.changed()["change"].to_list()
    for kind in ("fixed", "broken", "new_fp", "removed_fp"):
        assert changed.count(kind) == comparison.difference.get(kind, 0)


def test_items_pair_by_id_and_what_got_worse_is_named():
    truth, ids = np.arange(900) % 3, np.arange(900)
    site = np.where(ids < 300, "north", "south")
    broken, order = ids[(ids < 300) & (truth == 1)][:60], np.random.default_rng(0).permutation(900)
    old = hitmiss.classify(truth, flipped(truth, [800, 801]), ids=ids)
    new = hitmiss.classify(truth[order], flipped(truth, broken)[order], ids=ids[order])
    comparison = hitmiss.compare(old, new, by={"site": site})
    found = comparison.difference
    assert (found["fixed"], found["broken"]) == (2, 60)
    assert comparison.changed().filter(change="broken")["item"].to_list() == list(map(str, broken))
    assert found["classes"]["1"]["recall"]["p"] < 0.001 < 0.5 < found["classes"]["0"]["recall"]["p"]
    assert found["slices"]["site"]["north"]["accuracy"]["change"] == pytest.approx(-0.2)
    assert "site = north" in str(comparison) and "site = south" not in str(comparison)


def test_a_shift_in_scores_shows_at_the_threshold_though_not_in_map():
    truth, pred = boxes(0, images=60)
    weaker = [image | {"scores": image["scores"] * 0.7} for image in pred]
    comparison = hitmiss.compare(hitmiss.detect(truth, pred), hitmiss.detect(truth, weaker))
    found, text = comparison.difference, str(comparison)
    assert found["summary"]["map"]["change"] == 0 > found["summary"]["recall"]["high"]
    assert (found["fixed"], found["new_fp"], found["removed_fp"] > 0) == (0, 0, True)
    assert text.index("Recall went from") < text.index("mAP")


def test_a_false_positive_that_only_moved_a_little_is_not_new():
    truth = [{"boxes": [[0, 0, 10, 10]], "labels": ["a"]}]
    old = [{"boxes": [[50, 50, 70, 70], [20, 80, 30, 90]], "labels": ["a", "a"], "scores": [0.9, 0.9]}]
    new = [
        {"boxes": [[51, 50, 71, 70], [90, 0, 99, 9], [0, 40, 9, 49]], "labels": ["a", "a", "b"], "scores": [0.9] * 3}
    ]
    found = hitmiss.compare(hitmiss.detect(truth, old), hitmiss.detect(truth, new)).difference
    assert (found["new_fp"], found["removed_fp"]) == (2, 1)


def test_going_silent_does_not_raise_the_macro_precision():
    truth = list("aaaabbbbcc")
    old, new = hitmiss.classify(truth, list("aaacbbbcca")), hitmiss.classify(truth, list("aaaabbbbaa"))
    assert new.to_dict()["macro"]["precision"] > old.to_dict()["macro"]["precision"]
    assert hitmiss.compare(old, new).difference["macro"]["precision"]["change"] < 0


@pytest.mark.parametrize("task", TASKS)
def test_different_test_sets_are_refused(task):
    for other in (evaluation(task, seed=1), evaluation(TASKS[TASKS.index(task) - 1])):
        with pytest.raises(hitmiss.InputError, match="different test sets"):
            hitmiss.compare(evaluation(task), other)


def test_other_ids_are_another_test_set():
    old, new = (hitmiss.classify(**labels("binary", 0), ids=np.arange(120) + shift) for shift in (0, 1))
    with pytest.raises(hitmiss.InputError, match="only one of them has 2 ids"):
        hitmiss.compare(old, new)


def test_a_gate_on_a_change(cli):
    evaluation("binary").save("old")
    evaluation("binary").at(0.7).save("new")
    rules = ["--require", "recall.change >= -0.01", "--require", "precision.change >= 0"]
    result = cli("compare", "old", "new", *rules, "--json", "--errors", "changed.csv")
    assert (result.status, [rule["passed"] for rule in result.json["requirements"]]) == (1, [False, True])
    assert "recall.change >= -0.01" in result.err and "precision.change" not in result.err
    assert Path("changed.csv").read_text().count("broken") == result.json["difference"]["broken"]


def test_a_change_in_one_dominant_group_is_no_finding():
    truth, groups = np.arange(400) % 2, np.r_[np.zeros(200, int), 1 + np.arange(200) // 4]
    broken = np.r_[np.arange(60), 200 + 17 * np.arange(12)]

    def p(groups):
        old, new = (hitmiss.classify(truth, pred, groups=groups) for pred in (truth, flipped(truth, broken)))
        return hitmiss.compare(old, new).difference["summary"]["accuracy"]["p"]

    assert p(groups) > 0.05 > p(np.arange(400) // 4)


def test_a_detectors_slices_take_the_old_models_order():
    truth = [{"image_id": k, "boxes": [[0, 0, 9, 9]], "labels": ["a"]} for k in range(4)]
    hits = [image | {"scores": [0.9 if image["image_id"] else 0.1]} for image in truth]
    old, new = hitmiss.detect(truth, hits), hitmiss.detect(truth[::-1], hits[::-1])
    document = hitmiss.compare(old, new, by={"site": ["x", "y", "y", "y"]}).to_dict()
    assert document["difference"]["slices"]["site"]["x"]["recall"]["new"] == 0
    assert document["slices"]["site"]["x"]["recall"] == 0
