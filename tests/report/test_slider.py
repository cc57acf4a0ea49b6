"""What the page shows at each stop is what Python gives at that threshold."""

import numpy as np
import polars as pl
import pytest

import hitmiss
import samples
from hitmiss._report.charts.style import HEIGHT, WIDTH
from report.pages import assert_shows

READ = """() => {
    const all = (selector, within = document) => [...within.querySelectorAll(selector)];
    const names = all("#classes [data-name]").map((x) => x.dataset.name);
    const row = (tr) => Object.fromEntries(all("td span", tr).map((x, place) => [names[place], x.textContent]));
    return {
        threshold: document.getElementById("threshold").value,
        tiles: Object.fromEntries(all(".tiles [data-metric]").map((x) => [x.dataset.metric, x.textContent])),
        classes: Object.fromEntries(all("#class-rows tr").map((x) => [x.cells[0].firstChild.textContent, row(x)])),
        cells: all("#matrix :is(.hit, .error)").map((x) => [+x.dataset.truth, +x.dataset.pred, x.textContent]),
        dot: document.querySelector("#chart-pr .dot0_marks path")?.getAttribute("transform"),
    };
}"""
SLIDE = f"""(most) => {{
    const slider = document.getElementById("slider");
    const last = +slider.max, steps = Math.min(last, most);
    return Array.from({{ length: steps + 1 }}, (_, step) => {{
        slider.value = Math.round((step * last) / steps);
        slider.dispatchEvent(new Event("input"));
        return ({READ})();
    }});
}}"""
WEIGHTS = np.random.default_rng(0).uniform(0.1, 3, 120)


def logits():
    given = samples.labels("binary", 0)
    return hitmiss.classify(given["truth"], scores=np.random.default_rng(0).normal(40 * given["scores"], 3) - 25)


def many_classes(count, rows):
    rng = np.random.default_rng(0)
    truth = np.arange(rows) % count
    pred = np.where(rng.random(rows) < 0.7, truth, (truth + rng.integers(1, 3, rows)) % count)
    return hitmiss.classify(truth, pred, confidences=rng.random(rows))


CASES = {
    **{task: lambda task=task: samples.evaluation(task) for task in samples.TASKS},
    **{f"weighted {task}": lambda task=task: samples.evaluation(task, weights=WEIGHTS) for task in samples.TASKS[:3]},
    "first class sought": lambda: samples.evaluation("binary", positive=0, zero_division=1),
    "voc": lambda: samples.evaluation("detection", 3, protocol="voc2010", threshold=0.123456789),
    "logits": logits,
    "many classes": lambda: many_classes(300, 3000),
}
WITH_CHARTS = ("binary", "multiclass", "detection")


def assert_page_is(shown, evaluation):
    document = evaluation.to_dict()
    classes = document["classes"]
    totals = {x: sum(of.get(x, 0) for of in classes.values()) for x in ("tp", "fp", "fn", "tn")}
    want = totals | document["micro"] | document["summary"]
    if evaluation.task == "multiclass":
        want["fn"] -= want["fp"]  # the items that got no answer
    if evaluation.task == "multilabel":
        want["specificity"] = totals["tn"] / (totals["tn"] + totals["fp"])
    assert len(shown["tiles"]) >= 6 and shown["classes"]
    for name, text in shown["tiles"].items():
        assert_shows(text, want[name])
    for label, row in shown["classes"].items():
        for name in row.keys() - {"own_threshold", "best_threshold", "at_prevalence"}:
            assert_shows(row[name], classes[label][name])
    assert bool(shown["cells"]) == ("confusion" in document)
    for truth, pred, text in shown["cells"]:
        if max(truth, pred) <= len(classes):  # the other classes together are tested with the list
            assert_shows(text, [*document["confusion"]["cells"][truth], 0][pred])
    if shown["dot"] and want["tp"] + want["fp"]:
        x, y = map(float, shown["dot"].removeprefix("translate(")[:-1].split(","))
        shares = x / WIDTH, 1 - y / HEIGHT
        assert shares == pytest.approx((want["recall"], want["precision"]), abs=1e-4)


@pytest.mark.parametrize("case", CASES)
def test_each_stop_shows_what_python_gives(visit, case, request):
    if case not in WITH_CHARTS:
        request.getfixturevalue("without_charts")
    evaluation = CASES[case]()
    stops = visit(evaluation).evaluate(SLIDE, 12 if case == "many classes" else 1000)
    thresholds = [float(shown["threshold"]) for shown in stops]
    assert len(stops) > 12 and thresholds == sorted(set(thresholds))
    assert bool(stops[0]["dot"]) == (case in WITH_CHARTS)
    for shown, threshold in zip(stops, thresholds, strict=True):
        assert_page_is(shown, evaluation.at(threshold))


@pytest.mark.parametrize(
    ("task", "threshold", "label"),
    [
        ("multiclass", None, "the model's own predictions"),
        ("multilabel", {0: 0.2, 1: 0.4, 2: 0.6, 3: 0.8}, "a threshold for each class"),
        ("detection", {1: 0.2, 2: 0.4, 3: 0.6, 4: 0.8, 5: 0.1}, "a threshold for each class"),
        ("binary", 0.437, "0.437"),
    ],
)
def test_it_starts_at_the_evaluation_and_goes_back_there(visit, without_charts, task, threshold, label):
    evaluation = samples.evaluation(task, threshold=threshold)
    page = visit(evaluation)
    assert_page_is(first := page.evaluate(READ), evaluation)
    assert page.inner_text("#place").endswith(label)
    page.press("#slider", "End")
    assert page.evaluate(READ)["tiles"]["tp"] == "0"
    page.click("#reset")
    assert page.evaluate(READ) == first


def test_without_a_threshold_it_starts_at_the_best_f1(visit, without_charts):
    evaluation = logits()
    page = visit(evaluation)
    assert_page_is(shown := page.evaluate(READ), evaluation.at(evaluation.choose_threshold(best_f1=True).threshold))
    assert f"Use threshold {shown['threshold']}:" in page.inner_text("#choice")
    assert "No target or costs were given" in page.inner_text("#choice")


def test_a_summary_without_rows_stops_only_where_it_is_exact(visit, without_charts, tmp_path):
    rng = np.random.default_rng(0)
    for part in range(2):
        truth = rng.integers(0, 2, 150_000)  # more scores than bins
        scores = 1 / (1 + np.exp(rng.normal(0.5 - truth)))
        pl.DataFrame({"truth": truth, "score": scores}).write_parquet(tmp_path / f"{part}.parquet")
    evaluation = hitmiss.classify(str(tmp_path / "*.parquet"), keep_rows=10)
    page = visit(evaluation)
    assert "summarised" in page.inner_text("#notes") and not page.locator("#errors").count()
    assert_page_is(page.evaluate(READ), evaluation)
    for shown in page.evaluate(SLIDE, 15):
        assert_page_is(shown, evaluation.at(float(shown["threshold"])))


def test_21000_classes_fit_and_any_can_be_found(visit, without_charts, tmp_path):
    evaluation = many_classes(21_000, 63_000)
    page, want = visit(evaluation), evaluation.per_class()
    assert (tmp_path / "report-0.html").stat().st_size < 5e6
    name, tp = want.filter(fp=0, fn=0).select("class", "tp").row(-1)
    page.fill("#class-search", name), page.fill("#matrix-search", name)
    assert page.evaluate(READ)["classes"][name]["tp"] == str(tp) == page.locator("#matrix .hit").first.inner_text()
    page.press("#slider", "End")  # the classes with the fewest errors say that they do not follow
    assert page.evaluate(READ)["classes"][name]["tp"] == "\N{EN DASH}" and page.is_visible("#class-gaps")
