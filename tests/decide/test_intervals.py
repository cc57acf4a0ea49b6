import numpy as np
import pytest
from scipy.special import expit, logit
from scipy.stats import bootstrap, norm
from sklearn.metrics import matthews_corrcoef
from statsmodels.stats.proportion import proportion_confint

import hitmiss
from samples import TASKS, boxes, evaluation, labels


def ends(interval):
    return interval["low"], interval["high"]


def width(interval):
    return interval["high"] - interval["low"]


@pytest.mark.parametrize("level", [0.8, 0.95, 0.99])
@pytest.mark.parametrize(("tp", "fp", "fn", "tn"), [(42, 10, 4, 900), (5, 0, 0, 3), (0, 7, 2, 1)])
def test_ratios_of_counts_get_wilsons_interval(cli, level, tp, fp, fn, tn):
    found = cli("counts", "--tp", tp, "--fp", fp, "--fn", fn, "--tn", tn, "--level", level, "--json").json["intervals"]

    def wilson(right, wrong):
        return np.array(proportion_confint(right, right + wrong, 1 - level, "wilson"))

    jaccard = wilson(tp, fp + fn)
    expected = {
        "precision": wilson(tp, fp),
        "recall": wilson(tp, fn),
        "specificity": wilson(tn, fp),
        "npv": wilson(tn, fn),
        "accuracy": wilson(tp + tn, fp + fn),
        "f1": 2 * jaccard / (1 + jaccard),
    }
    for name, interval in expected.items():
        assert ends(found["summary"][name]) == pytest.approx(interval, abs=1e-12), name


def test_intervals_show_by_default_and_a_rare_class_is_marked(cli):
    assert "91.3% (80 to 97%)" in cli("counts", "--tp", 42, "--fp", 10, "--fn", 4).out
    truth = ["cat"] * 21 + ["dog"] * 21 + ["owl"] * 20
    text = str(hitmiss.classify(truth, truth))
    assert "owl *" in text and "cat *" not in text and "21 are needed" in text


def test_auc_gets_delongs_interval_where_that_is_the_wider():
    rng = np.random.default_rng(0)
    hits, false_positives = rng.normal(2, 4, 40), rng.normal(0, 1, 400)
    wins = hits[:, None] > false_positives
    auc, variance = wins.mean(), sum(x.var(ddof=1) / len(x) for x in (wins.mean(0), wins.mean(1)))
    half = norm.ppf(0.975) * np.sqrt(variance) / (auc * (1 - auc))
    found = hitmiss.classify([1] * 40 + [0] * 400, scores=np.r_[hits, false_positives]).intervals()["summary"][
        "roc_auc"
    ]
    assert ends(found) == pytest.approx(expit(logit(auc) + np.array([-half, half])))


def test_the_bootstrap_agrees_with_scipys():
    given = labels("binary", 0, 1000)
    rows = given["truth"], (given["scores"] >= 0.5).astype(int)
    theirs = bootstrap(rows, matthews_corrcoef, paired=True, n_resamples=300, method="percentile", rng=0)
    ours = hitmiss.classify(*rows).intervals()["summary"]["mcc"]
    assert ends(ours) == pytest.approx(tuple(theirs.confidence_interval), abs=0.012)


@pytest.mark.parametrize("groups", [None, np.arange(60) // 3])
def test_a_perfect_model_still_has_intervals_with_a_width(groups):
    truth = np.arange(60) % 2
    found = hitmiss.classify(truth, scores=truth * 0.8 + 0.1, groups=groups).intervals()
    positive, negative = found["summary"].pop("lr_positive"), found["summary"].pop("lr_negative")
    assert 1 < positive["low"] < 30 and positive["high"] == np.inf and negative["low"] == 0 < negative["high"] < 1
    for name, interval in (found["summary"] | found["macro"]).items():
        assert interval["low"] < 0.99 and interval["high"] == pytest.approx(1), name


def test_copies_within_a_group_add_no_certainty():
    given = labels("binary", 0, 300)
    copies = {name: np.repeat(values, 9) for name, values in given.items()}
    once, grouped = hitmiss.classify(**given), hitmiss.classify(**copies, groups=np.arange(2700) // 9)
    plain, found = once.intervals()["summary"], grouped.intervals()["summary"]
    for name in ("recall", "precision", "f1", "mcc", "roc_auc"):
        assert width(found[name]) == pytest.approx(width(plain[name]), rel=0.25), name


@pytest.mark.parametrize("task", TASKS)
def test_the_seed_alone_decides_the_resamples(task, monkeypatch):
    first = evaluation(task).to_dict(intervals=True, seed=1)["intervals"]
    monkeypatch.setenv("HITMISS_THREADS", "1")
    again, other = (evaluation(task).to_dict(intervals=True, seed=seed)["intervals"] for seed in (1, 2))
    assert first == again != other


def test_map_has_an_interval_only_where_its_classes_have_enough_objects():
    few, many = (hitmiss.detect(*boxes(0, images, classes)) for images, classes in ((12, 20), (60, 3)))
    withheld, shown = few.to_dict(intervals=True), many.to_dict(intervals=True)
    assert "map" not in withheld["intervals"]["summary"]
    assert "map_interval_withheld" in [note["code"] for note in withheld["notes"]]
    low, high = ends(shown["intervals"]["summary"]["map"])
    assert 0 < low < shown["summary"]["map"] < high < 1


def test_where_groups_fail_on_both_classes_at_once_youden_s_j_is_as_uncertain_as_twice_recall():
    """Recall equals specificity in every resample of these groups, so J is 2 recall - 1."""
    group, truth = np.arange(800) // 2, np.arange(800) % 2
    found = hitmiss.classify(truth, truth ^ (group < 100), groups=group).intervals()["summary"]
    assert ends(found["youden"]) == pytest.approx(2 * np.array(ends(found["recall"])) - 1)
