"""Several models at once, and comparisons of calibration or at one operating point."""

import io
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy.stats import ttest_rel
from sklearn import metrics
from statsmodels.stats.multitest import multipletests

import hitmiss

TRUTH = (np.random.default_rng(0).random(600) < 0.4).astype(int)


def scores_with(gap, seed):
    return 1 / (1 + np.exp(gap * (0.5 - TRUTH) + np.random.default_rng(seed).normal(size=len(TRUTH))))


SCORES = {"linear": scores_with(1.5, 1), "forest": scores_with(1.8, 2), "boosted": scores_with(2.6, 3)}
MODELS = {name: hitmiss.classify(TRUTH, scores=scores) for name, scores in SCORES.items()}
COLUMNS = [word for name in SCORES for word in ("--score", name)]


@pytest.fixture
def table(cli):
    pl.DataFrame({"truth": TRUTH, **SCORES}).write_csv("models.csv")
    return "models.csv"


def test_each_column_is_a_model(cli, table):
    result = cli("classify", table, *COLUMNS, "--json").json
    found = {name: model["summary"]["roc_auc"] for name, model in result["models"].items()}
    assert found == pytest.approx({name: metrics.roc_auc_score(TRUTH, scores) for name, scores in SCORES.items()})
    out = cli("classify", table, *COLUMNS).out
    assert all(name in out for name in SCORES) and " old " not in out


def test_standard_input_serves_every_model(cli, table, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(Path(table).read_bytes())))
    piped, saved = (cli("classify", source, *COLUMNS, "--json").json for source in ("-", table))
    assert piped["differences"] == saved["differences"]


@pytest.mark.parametrize("key", ["roc_auc", "accuracy", "brier"])
def test_p_values_are_corrected_for_the_number_of_models(key):
    baseline, *others = MODELS.values()
    alone = [hitmiss.compare(baseline, other).difference["summary"][key]["p"] for other in others]
    together = hitmiss.compare(*MODELS.values(), names=list(MODELS)).to_dict()["differences"]
    assert [each["summary"][key]["p"] for each in together.values()] == pytest.approx(
        multipletests(alone, method="holm")[1]
    )


def test_saved_files_go_by_their_names(cli):
    for name, model in MODELS.items():
        model.save(f"{name}.hitmiss")
    files = [f"{name}.hitmiss" for name in MODELS]
    assert list(cli("compare", *files, "--json").json["models"]) == list(MODELS)
    out = cli("compare", *files[:2]).out
    assert "linear" in out and "forest" in out


def test_one_report_and_one_chart_of_each_kind(cli, table):
    assert cli("classify", table, *COLUMNS, "--report", "models.html", "--plots", "plots").status == 0
    assert all(name in Path("models.html").read_text(encoding="utf-8") for name in SCORES)
    for kind in ("roc", "pr"):
        assert all(name in Path(f"plots/{kind}.svg").read_text(encoding="utf-8") for name in SCORES)


def test_detectors():
    truth = [{"boxes": [[0, 0, 10, 10]], "labels": ["ball"]}] * 20

    def finding(images):
        hit, miss = ({"boxes": [[x, 0, x + 10, 10]], "labels": ["ball"], "scores": [0.9]} for x in (0, 50))
        return hitmiss.detect(truth, [hit] * images + [miss] * (20 - images))

    found = hitmiss.compare(finding(5), finding(10), finding(19), names=list("abc"))
    assert [each["fixed"] for each in found.to_dict()["differences"].values()] == [5, 14]
    assert found.changed().filter(change="fixed")["model"].to_list() == ["b"] * 5 + ["c"] * 14


def test_with_drop_missing_all_models_lose_the_same_rows(cli):
    frame = pl.DataFrame({"truth": TRUTH, **SCORES})
    frame[0, "linear"], frame[7, "boosted"] = None, None
    frame.write_csv("gaps.csv")
    result = cli("classify", "gaps.csv", *COLUMNS, "--drop-missing", "--json").json
    kept = np.setdiff1d(np.arange(600), [0, 7])
    for name, model in result["models"].items():
        assert model["summary"]["roc_auc"] == pytest.approx(metrics.roc_auc_score(TRUTH[kept], SCORES[name][kept]))


def test_brier_score_and_log_loss_are_compared_item_by_item():
    found = hitmiss.compare(MODELS["linear"], MODELS["forest"]).difference["summary"]
    old, new = (np.where(TRUTH, SCORES[name], 1 - SCORES[name]) for name in ("linear", "forest"))
    for key, loss in (("brier", lambda right: (1 - right) ** 2), ("log_loss", lambda right: -np.log(right))):
        reference = ttest_rel(loss(new), loss(old))
        assert found[key]["change"] == pytest.approx(np.mean(loss(new) - loss(old)))
        low, high = reference.confidence_interval()
        assert (found[key]["low"], found[key]["high"]) == pytest.approx((low, high), abs=(high - low) / 10)


def test_top_k_accuracy_is_compared():
    rng = np.random.default_rng(5)
    truth = rng.integers(5, size=300)
    old, new = (gap * np.eye(5)[truth] + rng.normal(size=(300, 5)) for gap in (0.5, 2))
    models = [hitmiss.classify(truth, scores=scores, top_k=2) for scores in (old, new)]
    found = hitmiss.compare(*models).difference["summary"]["top_k_accuracy"]
    expected = metrics.top_k_accuracy_score(truth, new, k=2) - metrics.top_k_accuracy_score(truth, old, k=2)
    assert found["change"] == pytest.approx(expected) and found["low"] > 0


def test_at_one_operating_point_a_shift_in_the_scores_changes_nothing():
    shifted = hitmiss.classify(TRUTH, scores=SCORES["linear"] / 2)
    assert hitmiss.compare(MODELS["linear"], shifted).difference["summary"]["recall"]["change"] < -0.5
    found = hitmiss.compare(MODELS["linear"], shifted, target_recall=0.9).difference
    assert found["fixed"] == found["broken"] == 0
    assert 0.9 <= found["summary"]["recall"]["new"] < 0.905


def test_folds_slices_and_costs_are_shown_for_each_model(cli):
    fold, site = np.arange(600) % 3, np.where(np.arange(600) < 300, "north", "south")
    broken = np.where(site == "south", SCORES["boosted"] / 2, SCORES["boosted"])
    columns = {"boosted": SCORES["boosted"], "broken": broken}
    pl.DataFrame({"truth": TRUTH, "fold": fold, "site": site, **columns}).write_csv("sites.csv")
    Path("costs.csv").write_text(",0,1\n0,0,1\n1,3,0\n")
    models = ["--score", "boosted", "--score", "broken"]
    out = cli("classify", "sites.csv", *models, "--folds", "fold", "--by", "site", "--cost-matrix", "costs.csv").out
    for scores in columns.values():
        areas = [metrics.roc_auc_score(TRUTH[fold == k], scores[fold == k]) for k in range(3)]
        assert f"{np.mean(areas):.3f} ({np.std(areas, ddof=1):.3f})" in out
        assert f" {(metrics.confusion_matrix(TRUTH, scores >= 0.5) * [[0, 1], [3, 0]]).sum()}\n" in out
    assert [line.split()[:2] for line in out.splitlines() if "recall worse" in line] == [["south", "broken"]]


def test_notes_say_which_model_is_gated_and_which_rows_are_shared(cli):
    frame = pl.DataFrame({"truth": TRUTH, **SCORES})
    frame[0, "linear"], frame[7, "boosted"] = None, None
    frame.write_csv("gaps.csv")
    result = cli("classify", "gaps.csv", *COLUMNS, "--drop-missing", "--require", "recall > 0", "--json").json
    notes = {note["code"]: note["message"] for note in result["notes"]}
    assert notes["shared_rows"].startswith("Every model is evaluated on the 598 rows")
    assert "'boosted'" in notes["last_model_judged"]


@pytest.mark.parametrize("choice", [["--budget", "500"], ["--best-f1"], ["--target-precision", "1=0.5"]])
def test_a_choice_beside_the_target_is_refused(cli, table, choice):
    result = cli("classify", table, *COLUMNS, "--target-recall", "0.5", *choice)
    assert result.status == 2 and "one model at a time" in result.err


def test_a_worse_macro_average_is_not_denied():
    truth = np.repeat(np.arange(21), [2000, *[2] * 20])
    old, new = truth.copy(), truth.copy()
    old[:20], new[2000::2] = 1, 0
    text = str(hitmiss.compare(hitmiss.classify(truth, old), hitmiss.classify(truth, new)))
    assert any(line.startswith("macro recall") and line.endswith("worse") for line in text.splitlines())
    assert "Nothing got worse" not in text


def test_the_report_of_two_models_has_their_names_and_no_absolute_path(cli, table):
    for name in ("linear", "forest"):
        cli("classify", table, "--score", name, "--save", f"{name}.hitmiss")
    cli("compare", "linear.hitmiss", "forest.hitmiss", "--report", "two.html")
    page = Path("two.html").read_text(encoding="utf-8")
    assert "forest against linear" in page and ">old<" not in page and "Old model" not in page
    assert str(Path.cwd()) not in page


def test_multilabel_models_have_macro_metrics_and_verdicts_by_slice():
    truth = np.column_stack([TRUTH, 1 - TRUTH])
    scores = [np.column_stack([each, 1 - each]) for each in SCORES.values()]
    models = [hitmiss.classify(truth, scores=each, multilabel=True) for each in scores]
    text = str(hitmiss.compare(*models, by={"half": np.arange(600) % 2}))
    assert "macro F1" in text and "recall better" in text
    for each in scores:
        assert f"{metrics.f1_score(truth, each >= 0.5, average='macro'):.1%}" in text
