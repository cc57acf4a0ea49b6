"""The threshold, the costs and the prevalence are one state, which the page, its address and its command follow."""

import json
import re
import shlex

import numpy as np
import polars as pl
import pytest

import hitmiss
import samples
from report.pages import assert_shows, downloaded, listed, type_threshold

pytestmark = pytest.mark.usefixtures("without_charts")


def tile(page, name):
    return page.inner_text(f".tiles [data-metric={name}]")


def finely_scored(task):
    """With more distinct scores than stops."""
    if task == "detection":
        return hitmiss.detect(*samples.boxes(1, images=60))
    given = samples.labels(task, 1, n=3000)
    given["scores"] = given["scores"] + np.random.default_rng(0).uniform(0, 0.01, given["scores"].shape)
    return hitmiss.classify(**given, multilabel=task == "multilabel", threshold=0.5)


@pytest.mark.parametrize("task", samples.TASKS)
def test_the_cheapest_thresholds_are_those_that_python_chooses(visit, task):
    evaluation = finely_scored(task)
    page = visit(evaluation)

    def assert_class_thresholds_are(decision):
        if task != "binary":
            saved = json.loads(downloaded(page, "#download-thresholds"))
            assert saved == {name: each.threshold for name, each in decision.classes.items()}

    assert_class_thresholds_are(evaluation.choose_threshold(best_f1=True))
    for fp, fn, prevalence in [(1, 1, None), (1, 7.5, None), (30, 1, None), (0, 1, None), (1, 0, None), (1, 40, 0.02)]:
        if prevalence and task == "detection":
            assert not page.locator("#prevalence").count()
            continue
        page.fill("#cost-fp", str(fp)), page.fill("#cost-fn", str(fn))
        if prevalence:
            page.fill("#prevalence", str(100 * prevalence))
        decision = evaluation.choose_threshold(cost_fp=fp, cost_fn=fn, prevalence=prevalence)
        threshold, cost = page.locator("#cheapest strong").all_inner_texts()
        assert_shows(cost, decision.cost)
        assert evaluation.at(float(threshold)).per_class().equals(evaluation.at(decision.threshold).per_class())
        assert page.inner_text("#choice strong:visible").startswith(f"Use threshold {threshold}:")
        assert float(page.input_value("#threshold")) == float(threshold) and cost in page.inner_text("#cost-here")
        assert_class_thresholds_are(decision)


def test_costs_that_make_no_sense_choose_nothing(visit):
    page = visit(samples.evaluation("binary"), cost_fp=0, cost_fn=3)
    for field, text in [("#cost-fn", "0"), ("#cost-fn", "-1"), ("#prevalence", "100")]:
        page.fill("#cost-fn", "3")
        assert "The cheapest" in page.inner_text("#cheapest")
        page.fill(field, text)
        assert page.is_disabled("#go") and "The page still uses" in page.inner_text("#refusal")


@pytest.mark.parametrize("task", samples.TASKS[:3])
def test_precision_follows_the_prevalence(visit, task):
    evaluation = samples.evaluation(task)
    page = visit(evaluation)
    for threshold, prevalence in [(None, 0.01), (0.3, 0.6), (0.42, 0.0007), (1, 0.5)]:
        page.fill("#prevalence", f"{100 * prevalence:g}")
        if threshold:
            type_threshold(page, threshold)
        want = evaluation.at(threshold).to_dict(prevalence=prevalence)["at_prevalence"]["precision"]
        assert_shows(tile(page, "precision"), want)
        assert f"would be {tile(page, 'precision')}" in page.inner_text("#headline")


@pytest.mark.parametrize("task", ["binary", "multilabel"])
def test_each_class_has_pythons_precision_and_interval_at_a_typed_prevalence(visit, task):
    evaluation = samples.evaluation(task)
    page, found = visit(evaluation), evaluation.to_dict(prevalence=0.03)["at_prevalence"]
    assert not page.is_visible("#at-prevalence")
    page.fill("#prevalence", "3")
    wanted = [(found, "npv"), (found, "precision")]
    if task == "binary":  # the other class is then the common one
        assert re.search(r"would be [\d.]+% \([\d.]+ to [\d.]+%\)", page.inner_text("#headline"))
    else:
        wanted = [(each, "precision") for each in found["classes"].values()]
    for text, (of, key) in zip(page.locator("td.of-at_prevalence").all_inner_texts(), wanted, strict=True):
        values = (of[key], of["intervals"][key]["low"], of["intervals"][key]["high"])
        for shown, value in zip(re.findall(r"[\d.]+", text), values, strict=True):
            assert_shows(f"{shown}%", value)


def test_a_field_does_what_was_typed_and_enter_does_no_more(visit):
    page = visit(samples.evaluation("binary"))

    def enter(field, text):
        page.click(field, click_count=3)
        page.keyboard.type(f"{text}\n")
        return page.inner_text("#command")

    assert enter("#prevalence", "0,5") == "ev.at(0.5).to_dict(prevalence=0.005)"
    assert enter("#threshold", "0,7") == "ev.at(0.7).to_dict(prevalence=0.005)"
    assert enter("#prevalence", "150") == "ev.at(0.7).to_dict(prevalence=0.005)"
    assert "prevalence of 0.5%" in page.inner_text("#refusal")
    assert enter("#prevalence", "40") == "ev.at(0.7).to_dict(prevalence=0.4)" and not page.is_visible("#refusal")
    assert enter("#cost-fn", "1,000") == "ev.at(0.7).to_dict(prevalence=0.4)" and page.is_visible("#refusal")
    assert "cost_fp=1, cost_fn=2.5," in enter("#cost-fn", "2,5")
    assert "cost_fp=3, cost_fn=2.5," in enter("#cost-fp", "3")


def test_a_class_threshold_as_shown_gives_the_counts_of_the_cheapest(visit):
    evaluation = finely_scored("multilabel")
    page = visit(evaluation)
    for cost in (2, 5, 11):
        page.fill("#cost-fn", str(cost))
        shown = dict(enumerate(map(float, page.locator("td.of-best_threshold").all_inner_texts())))
        exact = json.loads(downloaded(page, "#download-thresholds"))
        assert evaluation.at(shown).per_class().equals(evaluation.at(exact).per_class())
        assert list(shown.values()) != list(exact.values())


def test_the_address_and_the_command_give_the_same_decision_again(visit, cli, tmp_path):
    given = samples.labels("binary", 0)
    table = {"truth": np.where(given["truth"], "spam", "ham"), "score": given["scores"]}
    pl.DataFrame(table).write_csv(tmp_path / "my mail.csv")
    cli("classify", "my mail.csv", "--positive", "spam", "--best-f1", "--report=out.html", "--errors", "errors.csv")
    page = visit(tmp_path / "out.html")
    assert page.inner_text("h1") == "my mail.csv" and "'spam' missed" in page.inner_text("#costs")
    assert page.inner_text("#command") == "hitmiss classify 'my mail.csv' --positive spam --best-f1"
    start = int(tile(page, "fn"))

    page.fill("#cost-fn", "5"), page.fill("#prevalence", "7")
    type_threshold(page, 0.715)
    page.click('nav a[href="#notes"]')
    page.wait_for_url("**/out.html#threshold=0.715&cost-fp=1&cost-fn=5&prevalence=0.07")
    before = [page.inner_text(part) for part in ("#summary", ".tiles", "#costs", "#errors")]
    page.reload()
    page.wait_for_selector("body.ready")
    assert [page.inner_text(part) for part in ("#summary", ".tiles", "#costs", "#errors")] == before

    again = cli(*shlex.split(page.inner_text("#command"))[1:], "--json").json
    assert f"Found {again['summary']['tp']} of 40" in page.inner_text("#headline")
    assert page.inner_text("#change-fn") == f"+{again['summary']['fn'] - start}"
    assert_shows(tile(page, "precision"), again["at_prevalence"]["precision"])
    assert_shows(page.locator("#cheapest strong").last.inner_text(), again["decision"]["cost"])

    page.click("#reset")
    page.wait_for_url("**/out.html")
    assert page.evaluate("document.activeElement.id") == "reset" and not page.input_value("#cost-fn")


def test_a_typed_threshold_is_exact_or_says_that_it_is_not(visit):
    given = samples.labels("binary", 1, n=3000)
    scores = given["scores"] + np.random.default_rng(0).uniform(0, 0.01, 3000)
    evaluation = hitmiss.classify(given["truth"], scores=(scores / 2).astype(np.float32))
    page, exact = visit(evaluation, fragment="#threshold=nonsense&cost-fp=-1&cost-fn=1&prevalence=7"), []
    assert page.input_value("#threshold") == "0.5" and page.is_disabled("#reset")
    for typed in (0.25, 0.2345, 0.777, -3, 1e-9):
        type_threshold(page, typed)
        shown = float(page.input_value("#threshold"))
        assert listed(page) == len(evaluation.at(shown).errors())
        assert (shown == typed) != ("nearest" in page.inner_text("#threshold-remark"))
        exact.append(shown == typed)
    assert exact == [True, False, True, True, True]


def test_whole_scores_have_whole_stops(visit):
    scores = np.random.default_rng(0).integers(1, 11, 200)
    page = visit(hitmiss.classify(scores > 4, scores=np.roll(scores, 1) + scores, threshold=10))
    page.press("#slider", "Home")
    stops = []
    for _ in range(int(page.get_attribute("#slider", "max")) + 1):
        stops.append(page.input_value("#threshold"))
        page.press("#slider", "ArrowRight")
    assert stops == list(map(str, range(int(stops[0]), int(stops[-1]) + 1))) and len(stops) > 15


def test_a_multiclass_threshold_tells_wrong_answers_from_no_answer(visit):
    evaluation = samples.evaluation("multiclass")
    page, decision = visit(evaluation, target_precision=0.9), evaluation.choose_threshold(target_precision=0.9)
    kinds = evaluation.at(decision.threshold).errors()["kind"]
    wrong, unanswered = (kinds == "FP+FN").sum(), (kinds == "FN").sum()
    assert unanswered and f"gives {wrong} wrong answer" in page.inner_text("#choice")
    assert f"leaves {unanswered} unanswered" in page.inner_text("#choice")


def test_the_cost_form_says_when_it_leaves_out_the_costs_that_were_given(visit):
    page = visit(samples.evaluation("multiclass"), cost_fp={"1": 1}, cost_fn={"1": 4})
    assert "The errors of '1' then cost" in page.inner_text("#summary")
    assert "not those that were given" in page.inner_text("#costs")
    assert "not those" not in visit(samples.evaluation("binary"), cost_fp=1, cost_fn=4).inner_text("#costs")
