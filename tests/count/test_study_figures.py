"""The metrics of a diagnostic study, and those of a cross-validation, against scikit-learn and statsmodels."""

import numpy as np
import polars as pl
import pytest
from sklearn import metrics
from statsmodels.stats.proportion import confint_proportions_2indep

import hitmiss


def study(seed, size=400):
    """Scores of two decimals, so that there are ties."""
    rng = np.random.default_rng(seed)
    truth = rng.random(size) < 0.35
    return truth.astype(int), (1 / (1 + np.exp(0.8 - 1.6 * truth + rng.normal(size=size)))).round(2)


@pytest.mark.parametrize("seed", range(5))
def test_likelihood_ratios_and_youden_s_j(seed):
    truth, scores = study(seed)
    weights = np.random.default_rng(seed).lognormal(size=len(truth)) if seed % 2 else None
    summary, pred = hitmiss.classify(truth, scores=scores, weights=weights).summary, scores >= 0.5
    ratios = metrics.class_likelihood_ratios(truth, pred, sample_weight=weights)
    assert (summary["lr_positive"], summary["lr_negative"]) == pytest.approx(ratios)
    youden = metrics.balanced_accuracy_score(truth, pred, sample_weight=weights, adjusted=True)
    assert summary["youden"] == pytest.approx(youden)


def test_their_intervals_agree_with_those_for_two_proportions():
    truth, scores = study(0)
    result = hitmiss.classify(truth, scores=scores).to_dict()
    tp, fp, fn, tn = (result["summary"][key] for key in ("tp", "fp", "fn", "tn"))
    ends = {key: (found["low"], found["high"]) for key, found in result["intervals"]["summary"].items()}
    assert ends["youden"] == pytest.approx(confint_proportions_2indep(tp, tp + fn, fp, fp + tn, "newcomb"), abs=1e-3)
    for key, above, below in (("lr_positive", tp, fp), ("lr_negative", fn, tn)):
        by_score = confint_proportions_2indep(above, tp + fn, below, fp + tn, "score", "ratio")
        assert ends[key] == pytest.approx(by_score, rel=0.01)


def test_without_false_positives_lr_positive_is_undefined():
    assert hitmiss.classify([1, 1, 0, 0], [1, 0, 0, 0]).to_dict()["summary"]["lr_positive"] is None


@pytest.mark.parametrize("max_fpr", [0.01, 0.1, 0.37, 1])
def test_partial_auc(max_fpr):
    truth, scores = study(1)
    result = hitmiss.classify(truth, scores=scores, max_fpr=max_fpr).to_dict(intervals=True)
    found, interval = result["summary"]["partial_auc"], result["intervals"]["summary"]["partial_auc"]
    assert found == pytest.approx(metrics.roc_auc_score(truth, scores, max_fpr=max_fpr))
    assert interval["low"] < found < interval["high"]


class TestLowerIsPositive:
    """Every answer equals that for the negated scores, in the user's own units."""

    truth, scores = study(2)
    marker = (40 - 30 * scores).round(1)

    def both(self, threshold):
        return (
            hitmiss.classify(self.truth, scores=self.marker, threshold=threshold, lower_is_positive=True),
            hitmiss.classify(self.truth, scores=-self.marker, threshold=-threshold),
        )

    def test_a_score_at_or_below_the_threshold_is_positive(self):
        low, negated = self.both(25)
        assert low.summary == negated.summary
        assert low.summary["tp"] == ((self.marker <= 25) & (self.truth == 1)).sum()
        assert low.threshold == 25 and low.at(20).summary == negated.at(-20).summary

    def test_frames_hold_the_scores_as_given(self):
        low, negated = self.both(25)
        assert low.curve()["threshold"].equals(-negated.curve()["threshold"])
        assert low.errors()["score"].equals(-negated.errors()["score"])

    @pytest.mark.parametrize("goal", [{"best_youden": True}, {"target_recall": 0.9}, {"cost_fp": 1, "cost_fn": 4}])
    def test_a_chosen_threshold_can_be_typed_back(self, goal):
        low, negated = self.both(25)
        decision = low.choose_threshold(**goal)
        assert decision.threshold == -negated.choose_threshold(**goal).threshold
        assert low.to_dict(**goal)["decision"]["threshold"] == decision.threshold
        assert low.at(decision.threshold).summary["tp"] == decision.tp

    def test_advice_moves_the_threshold_the_right_way(self):
        (advice,) = [x for x in self.both(14)[0].explain().advice if x["action"] == "change_threshold"]
        assert advice["threshold"] > 14 and "Raise the threshold to 2" in str(advice)

    def test_charts_and_saved_files_keep_the_direction(self, tmp_path):
        low = self.both(25)[0]
        assert low.charts()["thresholds"].to_dict()["layer"][0]["encoding"]["x"]["scale"]["domain"][1] > 0
        low.save(tmp_path / "low.hitmiss")
        assert hitmiss.load(tmp_path / "low.hitmiss").to_dict() == low.to_dict()

    def test_saved_thresholds_give_the_same_counts(self, cli):
        pl.DataFrame({"truth": self.truth, "score": self.marker}).write_csv("marker.csv")
        command = ("classify", "marker.csv", "--lower-is-positive", "--json")
        chosen = cli(*command, "--best-youden", "--save-thresholds", "cut.json").json
        assert cli(*command, "--threshold", "cut.json").json["summary"] == chosen["summary"]
        assert chosen["summary"]["tp"] == chosen["decision"]["tp"]


def test_rows_with_missing_values_are_dropped_only_on_request(cli):
    with open("gaps.csv", "w") as file:
        file.write("truth,score\n1,0.9\n0,\n,0.4\n1,NA\n0,0.7\n1,0.2\n")
    refused = cli("classify", "gaps.csv")
    assert refused.status == 2 and "--drop-missing" in refused.err
    result = cli("classify", "gaps.csv", "--drop-missing", "--errors", "errors.csv", "--json").json
    assert result["summary"] == hitmiss.classify([1, 0, 1], scores=[0.9, 0.7, 0.2]).to_dict()["summary"]
    assert any("3 " in note["message"] for note in result["notes"] if "missing" in note["code"])
    assert pl.read_csv("errors.csv")["item"].to_list() == [4, 5]  # their places in the file


def test_missing_values_in_arrays():
    found = hitmiss.classify([1, 0, None, 1, 0], scores=[0.9, np.nan, 0.4, 0.2, 0.7], drop_missing=True)
    assert found.summary == hitmiss.classify([1, 1, 0], scores=[0.9, 0.2, 0.7]).summary


def test_folds_of_a_binary_task():
    (truth, scores), folds = study(3), np.arange(400) % 5
    result = hitmiss.classify(truth, scores=scores).to_dict(folds=folds)
    aucs = [metrics.roc_auc_score(truth[folds == fold], scores[folds == fold]) for fold in range(5)]
    assert result["folds"]["summary"]["roc_auc"] == pytest.approx({"mean": np.mean(aucs), "sd": np.std(aucs, ddof=1)})
    assert result["summary"]["roc_auc"] == pytest.approx(metrics.roc_auc_score(truth, scores))


def test_multiclass_folds_and_slices_have_f1_and_auc():
    rng, folds = np.random.default_rng(4), np.arange(300) % 3
    truth = rng.integers(4, size=300)
    odds = np.exp(2 * np.eye(4)[truth] + rng.normal(size=(300, 4)))
    scores = odds / odds.sum(axis=1, keepdims=True)
    result = hitmiss.classify(truth, scores=scores).to_dict(folds=folds, by={"fold": folds})
    parts = [(truth[folds == fold], scores[folds == fold]) for fold in range(3)]
    f1s = [metrics.f1_score(y, s.argmax(axis=1), average="macro") for y, s in parts]
    aucs = [metrics.roc_auc_score(y, s, multi_class="ovr") for y, s in parts]
    for key, expected in (("f1", f1s), ("roc_auc", aucs)):
        assert result["folds"]["macro"][key]["mean"] == pytest.approx(np.mean(expected))
        assert [each[key] for each in result["slices"]["fold"].values()] == pytest.approx(expected)


def test_a_slice_table_without_scores_has_no_auc(cli):
    pl.DataFrame({"truth": list("abcabc"), "pred": list("abcacb"), "site": list("xxxyyy")}).write_csv("rows.csv")
    out = cli("classify", "rows.csv", "--by", "site").out
    assert "By site" in out and "AUC" not in out


def test_the_roc_chart_states_the_auc_and_the_threshold():
    truth, scores = study(5)
    chart = hitmiss.classify(truth, scores=scores).charts()["roc"].to_json()
    assert f"AUC {metrics.roc_auc_score(truth, scores):.3f} (" in chart and "threshold 0.5" in chart


def test_the_decision_curve_shows_the_net_benefit():
    truth, scores = study(5)
    rows = hitmiss.classify(truth, scores=scores).charts()["decision"].to_dict()["layer"][0]["data"]["values"]
    assert len(rows) == 99
    for row in rows:
        risk = round(row["risk"], 2)
        _, fp, _, tp = metrics.confusion_matrix(truth, scores >= risk).ravel()
        assert row["benefit"] == pytest.approx((tp - fp * risk / (1 - risk)) / len(truth), abs=1e-4)


def test_a_falling_probability_states_its_default_threshold_in_its_own_units():
    evaluation = hitmiss.classify([1, 1, 0, 0], scores=[0.1, 0.5, 0.4, 0.9], lower_is_positive=True)
    assert evaluation.threshold == evaluation.to_dict()["threshold"] == 0.5
    assert evaluation.at(evaluation.threshold).summary["tp"] == evaluation.summary["tp"] == 2
    assert "threshold 0.5 or lower" in str(evaluation)


def test_a_note_counts_the_folds_that_a_mean_leaves_out():
    result = hitmiss.classify([1, 0, 1, 0, 0, 0], [1, 0, 0, 1, 0, 1]).to_dict(folds=[0, 0, 1, 1, 2, 2])
    (message,) = (note["message"] for note in result["notes"] if note["code"] == "undefined_in_folds")
    assert result["folds"]["summary"]["recall"]["mean"] == 0.5
    assert "recall in 1" in message and "specificity" not in message
