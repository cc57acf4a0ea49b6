"""A classifier's input gives the right metrics or a refusal, and a weak model is never refused."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import hitmiss
from inputs.writers import file
from samples import assert_same, labels

RNG = np.random.default_rng(0)
TRUTH = RNG.choice(["no", "yes", "unsure"], 90)
PRED = np.where(RNG.random(90) < 0.8, TRUTH, RNG.choice(["no", "yes", "unsure"], 90))


def dressed(answers, forms):
    return [forms[row % len(forms)](answer) for row, answer in enumerate(answers.tolist())]


def table(**columns):
    pd.DataFrame(columns).to_csv("table.csv", index=False)
    return "table.csv"


@pytest.mark.parametrize(
    "form", [str.upper, "{}.".format, "**{}**".format, lambda x: f'"{x.title()}!"\n', "_{}_".format]
)
def test_another_spelling_of_an_answer_is_its_class(form):
    pred, clean = dressed(PRED, [str, form]), hitmiss.classify(TRUTH, PRED, exclude="unsure").to_dict()
    parts = [hitmiss.classify(TRUTH[rows], pred[rows], exclude="UNSURE") for rows in (slice(7), slice(7, None))]
    for evaluation in (hitmiss.classify(TRUTH, pred, exclude="unsure"), hitmiss.merge(parts)):
        assert_same(evaluation.to_dict(), clean, but=["notes"])


def test_a_truth_that_was_typed_in_several_cases_fits_the_score_columns():
    given = labels("multiclass", 0)
    names = np.array(["ant", "bee", "cow", "dog"])[given["truth"]]
    typed = hitmiss.classify(dressed(names, [str, str, str.title]), scores=given["scores"])
    assert_same(typed.to_dict(), hitmiss.classify(names, scores=given["scores"]).to_dict(), but=["notes"])


@pytest.mark.parametrize("answer", ["yes+", "-yes", "not yes", "yes, no", "maybe"])
def test_an_answer_that_spells_no_class_is_wrong(answer):
    assert hitmiss.classify(["yes", "no", "yes"], ["yes", "no", answer]).summary["accuracy"] == 2 / 3


def test_case_tells_letters_apart_even_those_that_the_model_never_predicts():
    assert hitmiss.classify(list("AaBb"), list("AaBB")).summary["accuracy"] == 0.75
    assert hitmiss.classify(list("AaBb"), list("AaBB"), ignore_case=True).summary["accuracy"] == 1
    capitals_only, better = hitmiss.classify(list("AaBb"), list("AABB")), hitmiss.classify(list("AaBb"), list("AaBB"))
    assert hitmiss.compare(capitals_only, better).to_dict()["difference"]["summary"]["accuracy"]["change"] == 0.25


@pytest.mark.parametrize("stated", [{"ignore_case": False}, {"classes": ["red", "Red", "red.", "tan"]}])
def test_spellings_that_the_user_keeps_apart_stay_apart(stated, tmp_path):
    hitmiss.classify(["red", "red", "red", "tan"], ["red", "Red", "red.", "tan"], **stated).save(tmp_path / "run")
    assert hitmiss.load(tmp_path / "run").summary["accuracy"] == 0.5


def test_words_in_careless_case_on_both_sides_are_refused():
    truth, pred = dressed(TRUTH, [str, str.title]), dressed(PRED, [str, str, str.title, str.title])
    with pytest.raises(hitmiss.InputError, match="ignore_case=True"):
        hitmiss.classify(truth, pred)


def test_spss_prints_zero_without_its_digit():
    assert hitmiss.classify([".00", "1.00", ".00"], [0, 1, 1]).summary["precision"] == 0.5


CODES = np.unique(TRUTH, return_inverse=True)[1], np.unique(PRED, return_inverse=True)[1]


@pytest.mark.parametrize(
    ("truth", "pred", "cause"),
    [
        (TRUTH, CODES[1], "class_map="),
        (TRUTH, [f"LABEL_{code}" for code in CODES[1]], "class_map="),
        (TRUTH, np.array(["nein", "unsicher", "ja"])[CODES[1]], "class_map="),
        (CODES[0], CODES[1] + 10, "class_map="),
        (CODES[0] % 2, CODES[1] % 2 * 2 - 1, "class_map="),
        (CODES[0], CODES[1] + 1, "1 above"),
        (CODES[0] + 1, CODES[1], "1 below"),
    ],
)
def test_two_sides_that_name_their_classes_differently_are_refused(truth, pred, cause, cli):
    for given in ([truth, pred], [table(truth=truth, pred=pred)]):
        with pytest.raises(hitmiss.InputError, match=cause):
            hitmiss.classify(*given)
    assert hitmiss.classify(truth, pred, classes=sorted({*map(str, truth), *map(str, pred)})).summary["n"] == 90


@pytest.mark.parametrize("named", [False, True])
@pytest.mark.parametrize(("classes", "size"), [(2, 2), (3, 4), (3, 32), (10, 8), (1000, 32)])
def test_an_untrained_models_batches_are_scored(classes, size, named):
    for seed in range(40):
        rng = np.random.default_rng(seed)
        truth = rng.choice(rng.integers(0, classes, rng.choice([1, 2, size])), size)  # perhaps sorted by class
        pred = rng.choice(rng.integers(0, classes, rng.choice([1, 2, size])), size)
        sides = [[f"c{code}" for code in side] if named else side for side in (truth, pred)]
        assert hitmiss.classify(*sides).summary["accuracy"] == (truth == pred).mean()


def test_the_predicted_classs_score_is_refused_unless_it_is_named(cli):
    truth, scores = labels("binary", 0).values()
    pred, confidences = (scores >= 0.5).astype(int), np.maximum(scores, 1 - scores)
    with pytest.raises(hitmiss.InputError, match="confidences="):
        hitmiss.classify(truth, pred, scores=confidences)
    path = table(truth=truth, pred=pred, score=confidences)
    assert cli("classify", path).status == 2
    stated = cli("classify", path, "--score", "score", "--json").json
    assert stated["summary"]["roc_auc"] == pytest.approx(metrics.roc_auc_score(truth, confidences))
    assert hitmiss.classify(truth, scores > 0.7, scores=0.5 + scores / 2).summary["n"] == len(truth)


def test_the_other_classs_score_is_refused_and_a_model_worse_than_chance_is_not():
    truth, scores = labels("binary", 0).values()
    with pytest.raises(hitmiss.InputError, match="other class"):
        hitmiss.classify(truth, scores >= 0.5, scores=1 - scores)
    assert hitmiss.classify(1 - truth, scores >= 0.5, scores=scores).summary["roc_auc"] < 0.2


def test_score_columns_in_a_doubtful_order_are_refused_where_the_labels_are_text():
    truth = np.repeat([1, 2, 10], 12)
    best = np.where(np.arange(36) % 4, np.repeat([0, 2, 1], 12), np.repeat([0, 1, 2], 12))
    with pytest.raises(hitmiss.InputError, match="order of text"):
        hitmiss.classify(truth.astype(str), scores=np.eye(3)[best])
    assert hitmiss.classify(truth, scores=np.eye(3)[best]).summary["accuracy"] == 0.5


@pytest.mark.parametrize("lower_is_positive", [False, True])
def test_huge_logits_keep_their_order(lower_is_positive, tmp_path):
    rng = np.random.default_rng(0)
    truth = rng.random(200) < 0.3
    ranked = rng.normal(40 * truth, 300) * rng.choice([0.01, 1, 5], 200)
    logits, settings = (
        -ranked if lower_is_positive else ranked,
        {"logits": True, "lower_is_positive": lower_is_positive},
    )
    parts = [hitmiss.classify(truth[rows], scores=logits[rows], **settings) for rows in (slice(3), slice(3, None))]
    hitmiss.merge(parts).save(tmp_path / "run")
    evaluation = hitmiss.load(tmp_path / "run")
    assert evaluation.summary["roc_auc"] == pytest.approx(metrics.roc_auc_score(truth, ranked), abs=1e-12)
    assert evaluation.summary["ap"] == pytest.approx(metrics.average_precision_score(truth, ranked), abs=1e-12)
    curve = evaluation.curve()
    assert curve["tp"].to_list()[1:] == truth[np.argsort(-ranked)].cumsum().tolist()
    assert curve["threshold"][1:].is_between(0, 1).all()
    choice = evaluation.choose_threshold(best_f1=True)
    assert evaluation.at(choice.threshold).summary["tp"] == choice.tp


def test_huge_logits_of_several_classes_are_ranked_by_their_log_odds():
    from scipy.special import logsumexp

    rng = np.random.default_rng(0)
    truth = rng.integers(0, 4, 200)
    logits = 100 * (rng.normal(size=(200, 4)) + np.eye(4)[truth])
    found = hitmiss.classify(truth, scores=logits, logits=True, class_map={3: 2}).to_dict()["classes"]
    for name, own in (("0", [0]), ("2", [2, 3])):
        odds = logsumexp(logits[:, own], axis=1) - logsumexp(np.delete(logits, own, axis=1), axis=1)
        assert found[name]["roc_auc"] == pytest.approx(metrics.roc_auc_score(np.isin(truth, own), odds))


def test_only_chooses_the_classes_of_the_means_as_scikit_learn_does(cli):
    chosen = ["no", "unsure"]
    cli("classify", table(truth=TRUTH, pred=PRED), "--only", "no,unsure", "--save", "run", "--report", "page.html")
    file("matrix.csv", pd.crosstab(TRUTH, PRED).to_csv())
    for command in (["show", "run"], ["matrix", "matrix.csv", "--only", "no,unsure"]):
        found = cli(*command, "--intervals", "--json").json
        assert list(found["classes"]) == list(found["intervals"]["classes"]) == chosen
        assert found["summary"]["accuracy"] == metrics.accuracy_score(TRUTH, PRED)
        for average in ("macro", "micro", "weighted"):
            want = metrics.precision_recall_fscore_support(TRUTH, PRED, labels=chosen, average=average)[:3]
            assert [found[average][key] for key in ("precision", "recall", "f1")] == pytest.approx(want)
        assert (
            found["intervals"]["macro"]["f1"]["low"] < found["macro"]["f1"] < found["intervals"]["macro"]["f1"]["high"]
        )
    assert hitmiss.load("run").per_class()["class"].to_list() == chosen


def test_compared_models_share_the_classes_of_their_means():
    rambling = np.where(np.arange(90) % 15, TRUTH, [f"answer {row}" for row in range(90)])
    found = hitmiss.compare(hitmiss.classify(TRUTH, PRED), hitmiss.classify(TRUTH, rambling)).to_dict()
    want = metrics.f1_score(TRUTH, rambling, labels=np.unique(TRUTH), average="macro")
    assert found["macro"]["f1"] == pytest.approx(want) == found["difference"]["macro"]["f1"]["new"]


@pytest.mark.parametrize("output", ["score", "pred"])
@pytest.mark.parametrize(("unflagged_share", "is_refused"), [(0, True), (0.2, True), (0.7, False)])
def test_labels_that_follow_the_prediction_cannot_be_dropped(output, unflagged_share, is_refused, cli):
    truth, scores = labels("binary", 0, 400).values()
    has_label = np.random.default_rng(0).random(400) < np.where(scores >= 0.5, 0.7, unflagged_share)
    partial, answers = np.where(has_label, truth, np.nan), {"score": scores, "pred": (scores >= 0.5).astype(int)}
    path = table(truth=partial, weight=np.where(scores >= 0.5, 1, 3), **{output: answers[output]})
    assert cli("classify", path, "--drop-missing").status == 2 * is_refused
    assert cli("classify", path, "--drop-missing", "--weight", "weight").status == 0
    keywords = {"scores" if output == "score" else "pred": answers[output], "drop_missing": True}
    if is_refused:
        with pytest.raises(hitmiss.InputError, match="bias"):
            hitmiss.classify(partial, **keywords)
    else:
        assert hitmiss.classify(partial, **keywords).summary["n"] == has_label.sum()


def test_no_recall_is_promised_from_flagged_rows_alone():
    truth, scores = labels("binary", 0, 2000).values()
    assert hitmiss.classify(truth, scores=scores).choose_threshold(target_recall=0.9).basis == "exact"
    flagged = hitmiss.classify(truth[scores >= 0.5], scores=scores[scores >= 0.5])
    found = flagged.at(0.51).to_dict(target_recall=0.9)
    assert found["decision"]["basis"] == "none" and not found["decision"]["given"]["confirmed"]
    assert "flagged_only" in [note["code"] for note in flagged.to_dict(target_recall=0.9)["notes"]]
    assert flagged.choose_threshold(target_precision=0.8).basis == "exact"


def test_bigquerys_lists_of_labels_and_probabilities(cli):
    truth, scores = labels("binary", 0).values()
    lists = [[{"label": "1", "prob": score}, {"label": "0", "prob": 1 - score}] for score in scores]
    frame = pd.DataFrame(
        {"predicted_label": (scores > 0.7).astype(int), "predicted_label_probs": lists, "label": truth}
    )
    frame.to_json("rows.jsonl", orient="records", lines=True)
    summary = cli("classify", "rows.jsonl", "--json").json["summary"]
    assert summary["roc_auc"] == pytest.approx(metrics.roc_auc_score(truth, scores))
    assert summary["recall"] == metrics.recall_score(truth, scores > 0.7)


def test_a_first_line_that_may_be_a_label_or_a_heading_is_refused(cli):
    file("truth", "0\n0\n1\n1\n"), file("pred", "0\n0\n1\n0\n")
    assert "--truth 0" in cli("classify", "truth", "pred").err
    assert cli("classify", "truth", "pred", "--truth", "0", "--pred", "0", "--json").json["summary"]["n"] == 3


def test_a_language_model_that_never_answers_is_scored(cli):
    assert hitmiss.classify(["1", "2", "3"], ["I cannot", "As an AI", "The"]).summary["accuracy"] == 0
    path = file("answers.csv", "truth,pred\n" + "yes,I cannot answer that\nno,I cannot answer that\n" * 5)
    assert cli("classify", path, "--json").json["summary"]["accuracy"] == 0


def test_the_positive_class_may_come_from_an_array():
    truth = np.array(["spam", "ham"])
    assert hitmiss.classify(truth, truth, positive=truth[0]).to_dict()["positive"] == "spam"
