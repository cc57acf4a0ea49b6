"""Audits and case-control studies, whose heavy rows may hide errors."""

import numpy as np
import pytest
from scipy.stats import beta
from statsmodels.stats.proportion import proportion_confint

import hitmiss
from samples import labels

TRUTH, SCORES = np.repeat([1, 0], [120, 480]), np.repeat([0.9, 0.1], 300)
WEIGHTS = np.repeat([12.0, 650.0], 300)
JITTER = np.random.default_rng(0).uniform(0.98, 1.02, 600)
AUDITS = {
    "two weights": {"weights": WEIGHTS},
    "stated strata": {"weights": WEIGHTS, "strata": SCORES},
    "many weights": {"weights": WEIGHTS * JITTER},
    "groups": {"weights": WEIGHTS, "groups": np.arange(600) % 300 + 300 * (np.arange(600) >= 300)},
}


def ends(interval):
    return interval["low"], interval["high"]


@pytest.fixture(params=AUDITS)
def audit(request):
    """No heavy row is positive. The second evaluation has two that are."""
    unlucky = TRUTH | (np.arange(600) >= 598)
    return [hitmiss.classify(truth, scores=SCORES, **AUDITS[request.param]) for truth in (TRUTH, unlucky)]


def test_every_interval_holds_what_two_more_heavy_positives_would_give(audit):
    seen, unlucky = audit
    for name, interval in seen.intervals()["summary"].items():
        assert interval["low"] <= unlucky.summary[name] <= interval["high"], name


def test_heavy_unflagged_rows_do_not_widen_precision(audit):
    found = audit[0].intervals()["summary"]["precision"]
    assert ends(found) == pytest.approx(proportion_confint(120, 300, method="wilson"), abs=0.004)


def test_an_audit_promises_precision_but_not_recall(audit):
    assert audit[0].choose_threshold(target_recall=0.9).basis == "none"
    assert audit[0].choose_threshold(target_precision=0.33).basis == "approximate"


def test_recall_is_bounded_by_the_rate_that_the_heavy_stratum_could_have():
    document = hitmiss.classify(TRUTH, scores=SCORES, weights=WEIGHTS).to_dict()
    hidden = 300 * 650 * beta.ppf(0.975, 1, 300)
    assert document["intervals"]["summary"]["recall"]["low"] == pytest.approx(1440 / (1440 + hidden), abs=0.01)
    assert any("from 100% to 69%" in note["message"] for note in document["notes"])


def test_a_case_control_study_is_unsure_of_precision_but_not_of_recall():
    truth, pred = np.repeat([1, 0], 300), np.repeat([1, 0], [270, 330])
    found = hitmiss.classify(truth, pred, weights=np.where(truth, 1, 100)).intervals()["summary"]
    assert ends(found["recall"]) == pytest.approx(proportion_confint(270, 300, method="wilson"))
    assert found["precision"]["low"] < 270 / (270 + 3 * 100)


def test_an_audit_is_still_known_by_its_scores_at_another_threshold():
    rng = np.random.default_rng(0)
    truth, scores = rng.permutation(TRUTH[:300]), rng.uniform(0.5, 1, 300)
    audit = hitmiss.classify(np.r_[truth, TRUTH[300:]], scores=np.r_[scores, rng.uniform(0, 0.5, 300)], weights=WEIGHTS)
    expected = proportion_confint(truth[scores >= 0.8].sum(), (scores >= 0.8).sum(), method="wilson")
    assert ends(audit.at(0.8).intervals()["summary"]["precision"]) == pytest.approx(expected)


def test_stated_strata_have_fixed_sizes():
    found = hitmiss.classify(TRUTH, scores=SCORES, weights=WEIGHTS, strata=SCORES).intervals()["summary"]
    false_positives = 3600 * np.array(proportion_confint(180, 300, method="beta"))
    assert ends(found["specificity"]) == pytest.approx(195_000 / (195_000 + false_positives[::-1]), abs=5e-4)


def test_an_audit_of_several_classes():
    pred = np.repeat(["a", "b", "none"], 100)
    truth = np.where(np.arange(300) % 100 < 80, pred, "none")
    found = hitmiss.classify(truth, pred, weights=np.repeat([1, 2, 100], 100)).intervals()["classes"]["a"]
    assert found["recall"]["low"] < 80 / (80 + 300)
    assert ends(found["precision"]) == pytest.approx(proportion_confint(80, 100, method="wilson"))


@pytest.mark.parametrize("kind", ["binary", "multiclass"])
def test_equal_weights_change_no_interval_of_a_ratio(kind):
    given = labels(kind, 0)
    plain, weighted = (hitmiss.classify(**given, weights=x).to_dict()["intervals"] for x in (None, np.full(120, 2.5)))
    for label, intervals in plain["classes"].items():
        for name, interval in intervals.items():
            assert ends(weighted["classes"][label][name]) == pytest.approx(ends(interval)), name


def test_an_audit_drawn_by_one_model_proves_no_loss_of_recall_in_another():
    """The new model misses 30 of the old one's hits, but may find positives among the heavy rows."""
    new_scores = np.where(np.arange(600) < 30, 0.1, np.where(np.arange(600) >= 590, 0.9, SCORES))
    old, new = (hitmiss.classify(TRUTH, scores=x, weights=WEIGHTS) for x in (SCORES, new_scores))
    assert hitmiss.compare(old, new).difference["summary"]["recall"]["p"] > 0.05


@pytest.mark.parametrize("design", ["strata", "weights", "groups"])
def test_likelihood_ratios_and_youden_s_j_follow_from_the_intervals_of_recall_and_specificity(design):
    truth, pred = np.repeat([1, 0, 1, 0], [380, 120, 50, 450]), np.repeat([1, 0], 500)
    weights = np.where(pred, 8, 40)
    options = {
        "strata": {"weights": weights, "strata": pred},
        "weights": {"weights": weights},
        "groups": {"groups": np.arange(1000) // 2},
    }
    ev = hitmiss.classify(truth, pred, **options[design])
    found = ev.intervals()["summary"]
    recall, specificity = (np.array([ev.summary[name], *ends(found[name])]) for name in ("recall", "specificity"))

    def difference(first, second):
        """Each is a value and the two ends of its interval, in either order."""
        (a, a_ends), (b, b_ends) = ((x[0], np.sort(x[1:])) for x in (first, second))
        return a - b + np.array([-1, 1]) * np.hypot(a_ends - a, b_ends[::-1] - b)

    assert ends(found["youden"]) == pytest.approx(difference(recall, 1 - specificity))
    assert np.log(ends(found["lr_positive"])) == pytest.approx(difference(np.log(recall), np.log(1 - specificity)))
    assert np.log(ends(found["lr_negative"])) == pytest.approx(difference(np.log(1 - recall), np.log(specificity)))
