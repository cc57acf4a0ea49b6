import re

import numpy as np
import polars as pl
import pytest
from scipy.special import expit
from scipy.stats import binom, binomtest

import hitmiss
from samples import boxes, evaluation, labels


def smooth(positives, negatives=400, separation=2, **settings):
    """Scores with no ties, then their evaluation."""
    truth = np.arange(positives + negatives) < positives
    scores = 1 / (1 + np.exp(-np.random.default_rng(0).normal(separation * (truth - 0.5))))
    return scores[truth], scores[~truth], hitmiss.classify(truth, scores=scores, **settings)


def errors_allowed(n, goal, level):
    return max(k for k in range(1, n + 1) if binom.sf(k - 1, n, 1 - goal) >= level) - 1


@pytest.mark.parametrize(("goal", "level"), [(0.8, 0.95), (0.95, 0.95), (0.9, 0.99)])
def test_recall_and_specificity_take_an_order_statistic(goal, level):
    hits, _, ev = smooth(203)
    choice = ev.choose_threshold(target_recall=goal, level=level)
    assert (choice.basis, choice.guaranteed) == ("exact", True)
    assert choice.threshold == np.sort(hits)[errors_allowed(203, goal, level)]
    assert choice.observed_threshold == np.sort(hits)[int(203 * (1 - goal))]
    assert ev.choose_threshold(target_specificity=goal, level=level).fp == errors_allowed(400, goal, level)


@pytest.mark.parametrize(("goal", "needed"), [(0.9, 29), (0.95, 59), (0.99, 299)])
def test_too_few_positives_say_how_many_more_to_label(goal, needed):
    short, enough = (smooth(n)[2].choose_threshold(target_recall=goal) for n in (needed - 7, needed))
    assert (short.basis, short.guaranteed, short.more_needed) == ("none", False, 7)
    assert short.threshold == short.observed_threshold
    assert (enough.basis, enough.fn) == ("exact", 0)


@pytest.mark.parametrize(("positives", "goal"), [(1000, 0.9), (300, 0.8), (60, 0.6)])
def test_a_precision_threshold_passes_the_exact_test(positives, goal):
    choice = smooth(positives, positives)[2].choose_threshold(target_precision=goal)
    assert (choice.basis, choice.threshold > choice.observed_threshold) == ("exact", True)
    assert binomtest(choice.tp, choice.tp + choice.fp, goal, alternative="greater").pvalue <= 0.05


def test_an_unbroken_walk_spends_most_of_the_risk():
    """The 200 highest scores hold 4 errors, which pass at a risk of 0.05 but not at 0.02."""
    truth = np.r_[np.ones(196), np.zeros(404)].astype(int)
    truth[[140, 160, 170, 180]], truth[196:200] = 0, 1
    choice = hitmiss.classify(truth, scores=np.linspace(1, 0, 600)).choose_threshold(target_precision=0.95)
    assert 0.02 < binomtest(choice.tp, choice.tp + choice.fp, 0.95, alternative="greater").pvalue <= 0.05
    assert choice.fp == 4


@pytest.mark.simulation
def test_a_precision_that_is_just_short_at_every_threshold_is_seldom_promised():
    """The worst case for the rule, since any promise is then wrong."""
    rng, scores = np.random.default_rng(0), np.linspace(0, 1, 1500)
    sets = (hitmiss.classify(rng.random(1500) < 0.799, scores=scores) for _ in range(400))
    assert np.mean([ev.choose_threshold(target_precision=0.8).basis == "exact" for ev in sets]) <= 0.05


def test_two_targets_share_the_risk():
    fewest_false_positives = {"cost_fp": 1, "cost_fn": 0}
    choice = smooth(203)[2].choose_threshold(target_recall=0.8, target_precision=0.3, **fewest_false_positives)
    assert (choice.basis, choice.fn) == ("exact", errors_allowed(203, 0.8, 0.975))
    assert choice.fn < errors_allowed(203, 0.8, 0.95)


def test_conflicting_targets_show_what_each_allows_the_other():
    ev = smooth(200)[2]
    choice, curve = ev.choose_threshold(target_recall=0.99, target_precision=0.9), ev.curve()[1:]
    assert (choice.threshold, choice.conflict) == (None, True)
    assert choice.best == {
        "recall": curve.filter(curve["precision"] >= 0.9)["recall"].max(),
        "precision": curve.filter(curve["recall"] >= 0.99)["precision"].max(),
    }


def test_a_target_out_of_reach_gives_the_best_there_is(cli):
    (ev := evaluation("detection")).save("run")
    choice = ev.choose_threshold(target_recall=0.99)
    assert (choice.threshold, choice.conflict, choice.best) == (None, False, {"recall": ev.at(0).summary["recall"]})
    assert (
        f"at best {ev.at(0).to_dict()['classes']['1']['recall']:.1%}" in cli("show", "run", "--target-recall", 0.99).out
    )


def test_false_positives_per_image_keep_a_margin():
    choice = hitmiss.detect(*boxes(0, images=200)).choose_threshold(target_fp_per_image=2)
    assert choice.fp < choice.observed["fp"] <= 2 * 200
    assert choice.basis == "approximate"


def with_bursts(count, of_positives, as_boxes):
    """300 images or groups of three positives and a negative. The first few also hold 20 errors of one kind."""
    unit = np.r_[np.arange(1200) // 4, np.arange(20 * count) // 20]
    truth = np.r_[np.arange(1200) % 4 > 0, np.full(20 * count, of_positives)]
    scores = np.r_[expit(np.random.default_rng(0).normal(2 * truth[:1200])), np.full(20 * count, not of_positives)]
    if not as_boxes:
        return hitmiss.classify(truth, scores=scores, groups=unit)
    left = 20.0 * np.arange(len(unit))
    pred = pl.DataFrame({"image": unit, "label": "a", "x1": left, "x2": left + 9, "score": scores})
    pred = pred.with_columns(y1=0, y2=9)
    return hitmiss.detect(pred.filter(truth).drop("score"), pred)


@pytest.mark.parametrize(
    ("metric", "goal", "as_boxes", "bursts"),
    [
        ("precision", 0.82, True, 5),
        ("precision", 0.82, False, 5),
        ("recall", 0.9, True, 3),
        ("recall", 0.9, False, 3),
        ("specificity", 0.6, False, 4),
        ("fp_per_image", 0.5, True, 4),
    ],
)
def test_a_promise_made_on_one_burst_of_errors_would_survive_several(metric, goal, as_boxes, bursts):
    """Where a test set holds three bursts on average, one in five holds at most one."""
    lucky, usual = (with_bursts(count, metric == "recall", as_boxes) for count in (1, bursts))
    choice = lucky.choose_threshold(**{f"target_{metric}": goal})
    assert choice.basis == "approximate"
    assert usual.at(choice.threshold).choose_threshold(**{f"target_{metric}": goal}).given["meets"]


@pytest.mark.parametrize(
    ("make", "basis"),
    [
        (lambda: smooth(200)[2], "exact"),
        (lambda: smooth(2)[2], "none"),
        (lambda: smooth(200, groups=np.arange(600) // 4)[2], "approximate"),
        (lambda: smooth(200, weights=1 + np.arange(600) % 3)[2], "approximate"),
        (lambda: hitmiss.classify(**labels("multilabel", 0), multilabel=True), "approximate"),
        (lambda: hitmiss.detect(*boxes(0, images=80)), "approximate"),
    ],
    ids=["rows", "few", "groups", "weights", "labels", "boxes"],
)
def test_only_an_exact_bound_is_called_guaranteed(cli, make, basis):
    make().save("run")
    asked = ("show", "run", "--target-recall", 0.3)
    decision, result = cli(*asked, "--json").json["decision"], cli(*asked)
    assert (decision["basis"], decision["guaranteed"]) == (basis, basis == "exact")
    assert bool(re.search("guarantee", result.out + result.err, re.I)) == (basis == "exact")


@pytest.mark.parametrize(
    ("task", "asked", "message"),
    [
        ("binary", {}, "what the threshold is for"),
        ("binary", {"target_recall": 95}, "target_recall="),
        ("binary", {"cost_fp": 1}, "both"),
        ("binary", {"cost_fp": -1, "cost_fn": 2}, "0 or more"),
        ("binary", {"target_fp_per_image": 1}, "target_specificity="),
        ("detection", {"target_specificity": 0.9}, "target_fp_per_image="),
    ],
)
def test_a_goal_that_makes_no_sense_is_refused(task, asked, message):
    with pytest.raises(hitmiss.InputError, match=message):
        evaluation(task).choose_threshold(**asked)
