"""F-beta, the quadratic weighted kappa, DeLong's plain interval, and what is shown only when asked."""

import pickle

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import cohen_kappa_score, confusion_matrix, fbeta_score
from statsmodels.stats.inter_rater import cohens_kappa

import hitmiss
from samples import boxes

RNG = np.random.default_rng(0)
TRUTH = RNG.integers(0, 4, 600)
PRED = np.clip(TRUTH + RNG.integers(-1, 3, 600) * (RNG.random(600) < 0.5), 0, 3)
WEIGHTS, GRADES = RNG.uniform(0.5, 3, 600), np.array(["none", "mild", "moderate", "severe"])


@pytest.mark.parametrize("weights", [None, WEIGHTS])
def test_they_are_scikit_learn_s_also_after_saving_and_merging(weights):
    def evaluate(rows):
        options = {
            "classes": GRADES,
            "ordinal": True,
            "beta": 0.5,
            "weights": None if weights is None else weights[rows],
        }
        return hitmiss.classify(GRADES[TRUTH[rows]], GRADES[PRED[rows]], **options)

    parts = [pickle.loads(pickle.dumps(evaluate(rows))) for rows in (slice(3), slice(3, None))]
    for each in (evaluate(slice(None)), hitmiss.merge(parts)):
        found = each.to_dict(intervals=True)
        kappa = cohen_kappa_score(TRUTH, PRED, weights="quadratic", sample_weight=weights)
        interval = found["intervals"]["summary"]["quadratic_kappa"]
        assert (
            found["summary"]["quadratic_kappa"] == pytest.approx(kappa) and interval["low"] < kappa < interval["high"]
        )
        for average in ("macro", "micro", "weighted"):
            expected = fbeta_score(TRUTH, PRED, beta=0.5, average=average, sample_weight=weights)
            assert found[average]["f_beta"] == pytest.approx(expected)


def test_a_matrix_gives_the_kappa_with_about_statsmodels_interval():
    cells = confusion_matrix(TRUTH, PRED)
    found, expected = hitmiss.from_matrix(cells, GRADES, ordinal=True), cohens_kappa(cells, wt="quadratic")
    interval = found.intervals()["summary"]["quadratic_kappa"]
    assert found.summary["quadratic_kappa"] == pytest.approx(expected.kappa)
    assert (interval["low"], interval["high"]) == pytest.approx((expected.kappa_low, expected.kappa_upp), abs=0.01)


def test_they_are_added_to_saved_files_slices_and_comparisons(cli):
    hitmiss.classify({"truth": TRUTH, "pred": PRED, "half": np.arange(600) // 300}).save("old")
    hitmiss.classify(TRUTH, np.where(TRUTH == 0, 0, PRED), beta=2).save("new")
    first_half = cli("show", "old", "--ordinal", "--by", "half", "--json").json["slices"]["half"]["0"]
    assert first_half["quadratic_kappa"] == pytest.approx(
        cohen_kappa_score(TRUTH[:300], PRED[:300], weights="quadratic")
    )
    found = cli("compare", "old", "new", "--ordinal", "--report", "r.html", "--json").json["difference"]
    assert found["summary"]["quadratic_kappa"]["low"] > 0
    assert found["macro"]["f_beta"]["old"] == pytest.approx(fbeta_score(TRUTH, PRED, beta=2, average="macro"))
    assert "--beta is not given in part 1" in cli("merge", "old", "new").err


def test_f_beta_of_counts_a_binary_task_and_a_saved_detector(cli):
    assert cli("counts", "--tp", 6, "--fp", 2, "--fn", 4, "--beta", 2, "--json").json["summary"]["f_beta"] == 30 / 48
    found = hitmiss.classify(TRUTH > 1, scores=PRED / 3, beta=2)
    assert found.summary["f_beta"] == pytest.approx(fbeta_score(TRUTH > 1, PRED > 1, beta=2))
    found.report("r.html")
    hitmiss.detect(*boxes(0, 20)).save("boxes")
    summary = cli("show", "boxes", "--beta", 1, "--intervals", "--json").json["summary"]
    assert summary["f_beta"] == pytest.approx(summary["f1"])


def test_an_abstention_leaves_the_kappa_undefined():
    found = hitmiss.classify([0, 1, 2], scores=[[0.9, 0.1, 0], [0.2, 0.6, 0.2], [0, 0.1, 0.9]], ordinal=True)
    assert found.summary["quadratic_kappa"] == 1
    assert found.at(0.8).to_dict(intervals=True)["summary"]["quadratic_kappa"] is None


@pytest.mark.parametrize(
    ("options", "says"),
    [
        ({"ordinal": True}, "from the lowest to the highest"),
        ({"beta": 0}, "above 0"),
        ({"beta": "2"}, "above 0"),
        ({"beta": np.nan}, "above 0"),
    ],
)
def test_refusals(options, says):
    with pytest.raises(hitmiss.InputError, match=says):
        hitmiss.classify(GRADES[TRUTH], GRADES[PRED], **options)


def test_delong_s_plain_interval_is_that_of_all_pairs():
    truth, scores = TRUTH[:80] > 1, PRED[:80] / 3
    wins = (np.sign(np.subtract.outer(scores[truth], scores[~truth])) + 1) / 2
    error = np.sqrt(sum(wins.mean(axis).var(ddof=1) / wins.shape[1 - axis] for axis in (0, 1)))
    found = hitmiss.classify(truth, scores=scores).to_dict(delong=True)["intervals"]["summary"]["roc_auc"]
    assert (found["low"], found["high"]) == pytest.approx(wins.mean() + 1.959964 * error * np.array([-1, 1]))
    with pytest.raises(hitmiss.InputError, match="no weights or groups"):
        hitmiss.classify(truth, scores=scores, groups=np.arange(80) // 2).to_dict(delong=True)


def test_the_basics_come_first_and_the_rest_with_its_methods_when_asked(cli):
    pl.DataFrame({"truth": TRUTH > 1, "score": PRED / 3}).write_csv("binary.csv")
    pl.DataFrame({"truth": TRUTH, "pred": PRED}).write_csv("grades.csv")
    for name, later in (("binary.csv", "LR+"), ("grades.csv", "MCC")):
        short, full = cli("classify", name).out, cli("classify", name, "--full").out
        assert later in full and "Wilson's score interval: " in full
        assert not any(word in short for word in (later, "sensitivity", "PPV", "kappa", "Wilson"))
    assert "DeLong's interval: ROC AUC." in cli("classify", "binary.csv", "--delong", "--full").out


def test_counts_print_their_metrics_and_no_unknown_tn():
    assert str(hitmiss.Counts(tp=0, fp=0, fn=4)) == "Counts(tp=0, fp=0, fn=4): precision n/a, recall 0.0%, F1 0.0%"
    assert str(hitmiss.Counts(tp=6, fp=2, fn=4, tn=8)).endswith("specificity 80.0%, accuracy 70.0%")
    assert str(hitmiss.Counts(tp=np.ones(2), fp=np.ones(2), fn=np.ones(2))).startswith("Counts(tp=array(")
