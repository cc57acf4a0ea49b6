"""Budgets, Youden's J, costs by item and by class, and thresholds that were chosen elsewhere."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.stats import binomtest
from sklearn.metrics import confusion_matrix, roc_curve

import hitmiss
from samples import boxes, evaluation, labels

GIVEN = labels("binary", 0, 400)
TRUTH, SCORES = GIVEN["truth"].astype(bool), GIVEN["scores"]
AMOUNTS = np.random.default_rng(0).lognormal(2, 1, 400).round(2)


def text_of(result):
    return " ".join((result.out + result.err).split())


@pytest.fixture
def table(tmp_path):
    path = tmp_path / "in.csv"
    pl.DataFrame({"truth": TRUTH, "score": SCORES, "amount": AMOUNTS, "shop": ["a", "b"] * 200}).write_csv(path)
    return path


@pytest.mark.parametrize("budget", [20, 100, 1000])
def test_a_budget_takes_the_lowest_threshold_that_fits(budget):
    choice = hitmiss.classify(**GIVEN).choose_threshold(budget=budget)
    lowest = min(score for score in SCORES if (score <= SCORES).sum() <= budget)
    assert choice.threshold == lowest
    assert choice.lift == pytest.approx(TRUTH[lowest <= SCORES].mean() / TRUTH.mean())


def test_a_budget_draws_the_gains_chart():
    spec = hitmiss.classify([1, 0, 1, 0], scores=[0.9, 0.6, 0.4, 0.1]).charts(budget=2)["gains"].to_dict()
    _, line, dot = (each["data"]["values"] for each in spec["layer"])
    assert [(x["reviewed"], x["found"]) for x in line] == [(0, 0), (0.25, 0.5), (0.5, 0.5), (0.75, 1), (1, 1)]
    assert dot == [{"reviewed": 0.5, "found": 0.5}]


@pytest.mark.parametrize("task", ["multiclass", "multilabel", "detection"])
def test_the_classes_share_a_budget(task):
    ev = evaluation(task)
    classes = ev.at(ev.choose_threshold(budget=30).joint).to_dict()["classes"]
    assert 0 < sum(each["predicted"] for each in classes.values()) <= 30


def test_a_target_beyond_the_budget_is_a_conflict():
    ev = hitmiss.classify(**GIVEN)
    choice = ev.choose_threshold(budget=30, target_recall=0.9)
    assert (choice.threshold, choice.conflict) == (None, True)
    assert choice.best == {"recall": ev.choose_threshold(budget=30).recall}


def test_youdens_j_agrees_with_scikit_learn():
    fpr, tpr, thresholds = roc_curve(TRUTH, SCORES)
    assert hitmiss.classify(**GIVEN).choose_threshold(best_youden=True).threshold == thresholds[np.argmax(tpr - fpr)]


@pytest.mark.parametrize("prevalence", [None, 0.05])
def test_each_item_may_have_its_own_cost(cli, table, prevalence):
    share = prevalence or TRUTH.mean()

    def cost(threshold):
        fp, fn = 5 * (~TRUTH & (threshold <= SCORES)).sum(), AMOUNTS[TRUTH & (threshold > SCORES)].sum()
        return fp * (1 - share) / (1 - TRUTH.mean()) + fn * share / TRUTH.mean()

    least = min(map(cost, [*SCORES, 2]))
    choice = hitmiss.classify(**GIVEN).choose_threshold(cost_fp=5, cost_fn=AMOUNTS, prevalence=prevalence)
    assert (choice.cost, cost(choice.threshold), choice.saving) == pytest.approx((least, least, cost(0.5) - least))
    cli("classify", table, "--save", "run")
    shifted = ("--prevalence", prevalence) if prevalence else ()
    found = cli("show", "run", "--cost-fp", 5, "--cost-fn", "amount", *shifted, "--json").json["decision"]
    assert (found["threshold"], found["tp"]) == (choice.threshold, (TRUTH & (choice.threshold <= SCORES)).sum())


@pytest.mark.parametrize("task", ["multiclass", "multilabel", "detection"])
def test_equal_costs_by_item_are_one_cost(task):
    ev = evaluation(task)
    each = np.full(ev.summary.get("n") or ev.summary["images"], 3)
    one, many = (ev.choose_threshold(cost_fp=1, cost_fn=cost) for cost in (3, each))
    for first, second in zip((one, *one.classes.values()), (many, *many.classes.values()), strict=True):
        assert (first.threshold, first.cost, first.saving) == (second.threshold, second.cost, second.saving)


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"cost_fp": 1, "cost_fn": [1, 2]}, "400 items, but cost_fn= has 2"),
        ({"cost_fp": 1, "cost_fn": np.ones((400, 2))}, "cost_fn="),
        ({"cost_fp": 1, "cost_fn": -AMOUNTS}, "item '0' has no cost of 0 or more"),
        ({"cost_fp": 1, "cost_fn": "shop"}, "has no cost"),
        ({"cost_fp": 1, "cost_fn": "amont"}, "Did you mean 'amount'"),
        ({"cost_fp": 1, "cost_fn": {"cat": 2}}, "no class 'cat'"),
        ({"cost_fp": 1, "cost_fn": object()}, "must be a number"),
        ({"target_recall": [0.9, 0.8]}, "must be a number"),
        ({"target_recall": {0: 0.9}}, "negative class"),
        ({"budget": 0}, "from 1 up"),
        ({"best_youden": True, "best_f1": True}, "one or the other"),
    ],
)
def test_a_bad_cost_or_target_is_refused(table, asked, message):
    with pytest.raises(hitmiss.InputError, match=message):
        hitmiss.classify(table).choose_threshold(**asked)


def test_a_cost_matrix_is_matched_by_name(cli):
    truth, pred = list("aaabbbccc"), list("abcbbacaa")
    costs = np.array([[0, 1, 2.5], [10, 0, 3], [7, 4, 0.5]])
    ev, total = hitmiss.classify(truth, pred), (confusion_matrix(truth, pred) * costs).sum()
    frame = pd.DataFrame(costs, list("abc"), list("abc")).loc[list("cab"), list("bca")]
    frame.to_csv("costs.csv")
    for matrix in (costs, frame, frame.to_dict("index"), "costs.csv"):
        assert ev.to_dict(cost_matrix=matrix)["summary"]["cost"] == total
    ev.save("run")
    result = cli("show", "run", "--cost-matrix", "costs.csv", "--require", "cost < 20", "--report", "page.html")
    assert (result.status, "14, is c predicted as a" in text_of(result)) == (1, True)
    with pytest.raises(hitmiss.InputError, match="no row for 'b'"):
        ev.to_dict(cost_matrix=frame.drop("b"))


def test_a_detectors_cost_matrix_prices_the_background():
    truth = [{"boxes": [[0, 0, 9, 9]], "labels": ["a"]}]
    ev = hitmiss.detect(truth, [{"boxes": [[50, 50, 59, 59]], "labels": ["a"], "scores": [0.9]}])
    costs = {"a": {"background": 5}, "background": {"a": 2}}
    assert ev.to_dict(cost_matrix=costs)["summary"]["cost"] == 7
    with pytest.raises(hitmiss.InputError, match="'background'"):
        ev.to_dict(cost_matrix={"a": {"a": 0}})


@pytest.mark.parametrize("task", ["multiclass", "multilabel", "detection"])
def test_targets_and_costs_may_differ_by_class(cli, task):
    (ev := evaluation(task)).save("run")
    asked = ("--target-recall", "2=0.2", "--cost-fn", "1=9", "--save-thresholds", "chosen.json")
    expected = {
        "2": ev.choose_threshold(target_recall=0.2).classes["2"].threshold,
        "1": ev.choose_threshold(cost_fp=1, cost_fn=9).classes["1"].threshold,
    }
    assert cli("show", "run", *asked).status == 2  # class 1 has only one of its costs
    document = cli("show", "run", *asked, "--cost-fp", 1, "--json").json
    assert document["decision"]["joint"] == json.loads(Path("chosen.json").read_text()) == expected
    assert document["classes"] == ev.at(expected).to_dict()["classes"]
    assert document["decision"]["tp"] == sum(each["tp"] for each in document["classes"].values())


def test_a_bare_value_is_for_the_other_classes():
    ev = evaluation("multilabel")
    joint = ev.choose_threshold(cost_fp=1, cost_fn={"*": 2, 1: 9}).joint
    usual, dear = (ev.choose_threshold(cost_fp=1, cost_fn=cost).classes for cost in (2, 9))
    assert joint == {name: (dear if name == "1" else usual)[name].threshold for name in ev.classes}


def uneven_detector():
    """One class scores far lower than the others, so that no one threshold suits them all."""
    truth, pred = boxes(0, images=400)
    return hitmiss.detect(truth, [x | {"scores": x["scores"] * np.where(x["labels"] == 1, 0.3, 1)} for x in pred])


def test_saved_thresholds_meet_the_false_positives_per_image_together(cli):
    (ev := uneven_detector()).save("run")
    decision = cli("show", "run", "--target-fp-per-image", 1, "--save-thresholds", "chosen.json", "--json").json[
        "decision"
    ]
    again = ev.at("chosen.json").summary
    assert json.loads(Path("chosen.json").read_text()) == decision["joint"]
    assert again["fp_per_image"] == decision["at_joint"]["fp_per_image"] <= 1
    assert again["tp"] > decision["tp"]


def test_the_other_classes_share_what_one_class_leaves():
    ev = uneven_detector()
    choice = ev.choose_threshold(target_recall={1: 0.2}, target_fp_per_image=1.5)
    assert choice.joint["1"] == ev.choose_threshold(target_recall=0.2).classes["1"].threshold
    assert 1.2 < ev.at(choice.joint).summary["fp_per_image"] <= 1.5
    assert ev.choose_threshold(target_recall={1: 0.2}, target_fp_per_image=0.001).conflict


def test_a_class_that_tops_out_is_said_to_and_is_not_saved(cli):
    truth = np.repeat(["a", "b", "c"], 1000)
    pred = np.where(np.arange(3000) % 1000 < np.repeat([901, 1000, 700], 1000), truth, "b")
    hitmiss.classify(truth, pred, confidences=np.random.default_rng(0).uniform(0.4, 1, 3000)).save("run")
    text = text_of(cli("show", "run", "--target-recall", 0.9, "--save-thresholds", "chosen.json"))
    assert "tops out at 90.1%" in text and "at best 70.0%" in text and "label " not in text
    assert list(json.loads(Path("chosen.json").read_text())) == ["b"]


def test_a_given_threshold_is_judged_and_not_retuned(cli, table):
    asked = ("classify", table, "--threshold", 0.4, "--cost-fp", 1, "--cost-fn", 4)
    (_, fp), (fn, _) = confusion_matrix(TRUTH, SCORES >= 0.4)
    document, text = cli(*asked, "--json").json, text_of(cli(*asked))
    assert (document["threshold"], document["decision"]["given"]["cost"]) == (0.4, fp + 4 * fn)
    assert f"That costs {fp + 4 * fn}." in text and "Use threshold" not in text


@pytest.mark.parametrize("margin", [0.15, 0.005, -0.01])
def test_a_given_threshold_is_confirmed_by_one_binomial_test(margin):
    ev = hitmiss.classify(**GIVEN).at(0.4)
    tp, fp, goal = ev.summary["tp"], ev.summary["fp"], ev.summary["precision"] - margin
    given = ev.choose_threshold(target_precision=goal).given
    p = binomtest(tp, tp + fp, goal, alternative="greater").pvalue
    assert (given["meets"], given["confirmed"]) == (margin > 0, p <= 0.05)


@pytest.mark.parametrize("task", ["multiclass", "multilabel", "detection"])
def test_given_thresholds_by_class_are_judged_together_and_each(task):
    ev = evaluation(task)
    ev = ev.at(dict(zip(ev.classes, np.linspace(0.3, 0.6, len(ev.classes)), strict=True)))
    document = ev.to_dict(cost_fp=1, cost_fn=3, target_recall=0.3)
    costs = {name: each["fp"] + 3 * each["fn"] for name, each in document["classes"].items()}
    decision = document["decision"]
    assert {name: each["given"]["cost"] for name, each in decision["classes"].items()} == costs
    assert (decision["given"]["cost"], decision["given"]["recall"]) == (
        sum(costs.values()),
        document["micro"]["recall"],
    )
