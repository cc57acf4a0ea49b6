"""The list of errors holds what `errors()` holds, at every threshold and under every filter."""

import numpy as np
import polars as pl
import pytest

import hitmiss
import samples
from report.pages import HOSTILE, as_table, cell, downloaded, listed, shown_rows, type_threshold

pytestmark = pytest.mark.usefixtures("without_charts")

# Moves the slider from end to end, and reads the CSV that the download button would save at each.
SWEEP = """async () => {
    const slider = document.getElementById("slider"), stops = [], { createObjectURL } = URL;
    let saved;
    URL.createObjectURL = (blob) => ((saved = blob), "");
    HTMLAnchorElement.prototype.click = () => {};
    for (let step = 0; step <= 25; step++) {
        saved = null;
        slider.value = Math.round((step * slider.max) / 25);
        slider.dispatchEvent(new Event("input"));
        document.getElementById("download-list").click();
        const count = document.querySelector("#kinds b").textContent;
        stops.push([+document.getElementById("threshold").value, +count, await saved?.text()]);
    }
    URL.createObjectURL = createObjectURL;
    return stops;
}"""


def own_predictions():
    given = samples.labels("multiclass", 0)
    return hitmiss.classify(**given, pred=np.random.default_rng(1).integers(0, 4, 120))


def narrow_scores():
    given = samples.labels("binary", 0)
    return hitmiss.classify(given["truth"], scores=given["scores"].astype(np.float32), threshold=0.45)


CASES = {
    **{task: lambda task=task: samples.evaluation(task) for task in samples.TASKS},
    "crowded boxes": lambda: hitmiss.detect(*samples.boxes(5, images=25, classes=3)),
    "voc, by class": lambda: samples.evaluation("detection", 3, protocol="voc2010").at({1: 0.2, 2: 0.8, 3: 0.6}),
    "own predictions": own_predictions,
    "32-bit scores": narrow_scores,
    "lower is positive": lambda: samples.evaluation("binary", lower_is_positive=True, threshold=0.4),
    "weights": lambda: samples.evaluation("binary", positive=0, weights=np.linspace(0.5, 2, 120)),
}


def assert_same_errors(shown, errors):
    assert shown.columns[: errors.width] == errors.columns
    shown = shown.select(errors.columns).cast(errors.schema).sort("error_id")
    assert shown.rows() == errors.sort("error_id").rows()


@pytest.mark.parametrize("case", CASES)
def test_at_any_threshold_it_holds_the_rows_of_errors_with_their_causes(visit, case):
    evaluation = CASES[case]()
    page = visit(evaluation)
    assert_same_errors(shown_rows(page), evaluation.errors())
    stops = page.evaluate(SWEEP)
    assert len({count for _, count, _ in stops}) > 5
    for threshold, count, text in stops:
        errors = evaluation.at(threshold).errors()
        assert count == len(errors)
        if count:
            assert_same_errors(as_table(text.encode()), errors)


def test_the_sample_boxes_do_change_their_causes():
    evaluation = CASES["crowded boxes"]()
    causes = pl.concat(evaluation.at(t).errors() for t in (0.1, 0.5, 0.9)).group_by("error_id", "kind").n_unique()
    assert set(causes.filter(pl.col("cause") > 1)["kind"]) == {"FP", "FN"}


@pytest.mark.parametrize("task", ["binary", "multiclass", "detection"])
def test_each_cell_and_class_opens_as_many_rows_as_it_counts(visit, task):
    page = visit(samples.evaluation(task))
    opened = """all => all.map(x => (x.click(), [x.textContent, document.querySelector("#kinds b").textContent]))"""
    for threshold in (0.3, 0.6):
        type_threshold(page, threshold)
        counts = page.locator("#matrix :is(.hit, .error), #class-rows td button").evaluate_all(opened)
        assert sum(int(count) for count, _ in counts) > 50 and all(count == rows for count, rows in counts)


def test_filters_narrow_it_and_pages_reach_every_row(visit):
    evaluation, sites = CASES["crowded boxes"](), ["north", "south", "south", "east", "east"] * 5
    page, errors = visit(evaluation, by={"site": sites}), evaluation.at(0.3).errors()
    type_threshold(page, 0.3)
    seen = []
    for _ in range(-(-len(errors) // 24)):
        seen += page.locator("#list .row").evaluate_all("all => all.map(x => x.dataset.id)")
        page.locator("#next-page").dispatch_event("click")
    assert len(errors) > 48 and sorted(seen) == sorted(errors["error_id"])

    page.click('#kinds [data-kind="FP"]')
    page.select_option("#filter-label", label="2")
    page.select_option("#filter-cause", "background")
    page.select_option("#filter-slice", label="south")
    page.select_option("#order", "lowest")
    south = [str(image) for image, site in enumerate(sites, 1) if site == "south"]
    want = errors.filter(pl.col("item").is_in(south), kind="FP", pred="2", cause="background")
    assert_same_errors(shown := shown_rows(page), want)
    assert len(want) > 1 and shown["score"].cast(float).is_sorted()


def test_a_slice_of_boxes_and_a_piece_of_advice_open_their_own_errors(visit):
    evaluation = hitmiss.detect(*samples.boxes(0, images=60))
    page, document = visit(evaluation, by={"site": ["north", "south"] * 30}), evaluation.to_dict(explain=True)
    page.select_option("#filter-slice", label="small")
    small = document["slices"]["object_size"]["small"]
    assert [listed(page, kind) for kind in ("TP", "FP", "FN")] == [small["tp"], small["fp"], small["fn"]]

    page.press("#slider", "End")
    page.locator("#why button", has_text="north").click()
    assert_same_errors(shown_rows(page), evaluation.errors().filter(pl.col("item").cast(int) % 2 == 1))
    link = page.locator("#advice [data-filter]").first
    advice = document["advice"][int(link.get_attribute("data-value"))]
    link.click()
    assert f"See the {listed(page)} errors" == link.inner_text()
    assert set(advice["examples"]) <= set(shown_rows(page)["item"])


def test_the_most_suspect_labels_can_come_first(visit):
    evaluation = samples.evaluation("detection")
    page, issues = visit(evaluation), evaluation.label_issues()
    page.select_option("#order", "suspicion")
    suspicion = dict(issues.select("error_id", "suspicion").rows())
    order = [suspicion.get(name, 0) for name in shown_rows(page)["error_id"]]
    assert order[0] > 0 and (np.diff(order) < 1e-3).all()


def test_named_columns_are_shown_and_text_stays_text_in_the_download_too(visit, cli, tmp_path):
    texts = [*HOSTILE, "=1+1", '@a,"b"\nc', "-3"]
    columns = {"truth": ["=x", "y"] * 4, "pred": ["y", "=x"] * 4, "body": texts, "+site": "north"}
    pl.DataFrame(columns).write_csv(tmp_path / "in.csv")
    arguments = ["classify", "in.csv", "--text", "body", "--keep-columns", "+site", "--errors", "errors.csv"]
    assert cli(*arguments, "--report", "out.html", "--title", HOSTILE[0]).status == 0
    page = visit(tmp_path / "out.html")
    assert sorted(page.locator("#list .words").all_text_contents()) == sorted(texts)
    written = as_table((tmp_path / "errors.csv").read_bytes())
    assert_same_errors(as_table(downloaded(page, "#download-list")), written)
    assert "'=1+1" in written["item_body"]

    page.fill("#filter-search", "ONERROR")
    page.click("#list .row")
    assert page.inner_text("#viewer-text") == HOSTILE[0] == page.inner_text("h1")
    assert "north" in page.inner_text("#viewer-facts") and page.locator("img, [onerror]").count() == 0


def test_a_column_that_was_not_named_gives_away_only_a_weak_value(visit, cli, tmp_path):
    ward = np.repeat(["Weak ward", "Second ward", "Third ward"], 200)
    is_wrong = np.random.default_rng(0).random(600) < np.where(ward == "Weak ward", 0.5, 0.05)
    private = {"ward": ward, "doctor": ["Dr Even", "Dr Odd"] * 300, "phone": [f"555-{n:04}" for n in range(600)]}
    truth = np.arange(600) // 2 % 2
    pl.DataFrame({"truth": truth, "pred": truth ^ is_wrong, **private}).write_csv(tmp_path / "in.csv")
    assert "Second ward" in cli("classify", "in.csv", "--explain", "--json", "--report", "out.html").out
    page = visit(tmp_path / "out.html")
    unpack = """all => Promise.all(all.map(x => new Response(
        new Blob([Uint8Array.from(atob(x.textContent), c => c.charCodeAt(0))]).stream()
            .pipeThrough(new DecompressionStream("gzip"))).text()))"""
    content = "".join([page.content(), *page.locator("#data, #list-data").evaluate_all(unpack)])
    assert "Weak ward" in content and '"kinds"' in content
    assert not [secret for secret in ("Second ward", "Dr Even", "555-0") if secret in content]


@pytest.mark.parametrize("task", ["binary", "multiclass", "detection"])
def test_what_does_not_fit_is_counted_and_the_own_threshold_comes_first(visit, task, tmp_path):
    if task == "detection":
        evaluation = hitmiss.detect(*samples.boxes(0, images=450))
    else:
        evaluation = hitmiss.classify(**samples.labels(task, 0, n=6000), weights=np.linspace(1, 2, 6000))
    page = visit(evaluation, report_size=1)
    assert (tmp_path / "report-0.html").stat().st_size < 1e6
    assert_same_errors(shown_rows(page), evaluation.errors())
    assert not page.is_visible("#left-out") and "--report-size" in page.inner_text("#list-remarks")
    left_out = []
    for threshold in (0.05, 0.95):
        type_threshold(page, threshold)
        left_out.append(int(page.text_content("#left-out-count").replace(",", "")))
        assert listed(page) + left_out[-1] == len(evaluation.at(threshold).errors())
    assert any(left_out)


def test_an_exact_name_stands_alone_in_the_matrix_and_every_row_adds_up(visit):
    rng = np.random.default_rng(0)
    truth = np.arange(30_000) % 1000
    pred = np.where(rng.random(len(truth)) < 0.4, truth, rng.integers(0, 1000, len(truth)))
    page = visit(hitmiss.classify(truth, pred))
    page.fill("#matrix-search", "78")
    names = page.locator("#matrix tbody button.name").all_inner_texts()
    assert names[0] == "78" and set(map(int, names[1:])) <= {*pred[truth == 78], *truth[pred == 78]}
    for name in names:
        assert sum(map(int, page.locator(f'#matrix [data-truth="{name}"][data-pred]').all_inner_texts())) == 30
    others = cell(page, 78, 1001)
    others.click()
    assert listed(page) == int(others.inner_text()) > 0


def test_a_cell_that_did_not_fit_says_how_much_of_it_is_listed(visit):
    page = visit(hitmiss.classify(**samples.labels("binary", 0, n=20_000)), report_size=1)
    cell(page, 0, 0).click()
    assert f"only {listed(page):,} of the {cell(page, 0, 0).inner_text()} in" in page.inner_text("#not-listed")


def test_moving_the_threshold_lists_the_errors_that_came_and_went(visit):
    evaluation = CASES["crowded boxes"]()
    page = visit(evaluation)
    type_threshold(page, 0.3)
    before, now = (set(each.errors()["error_id"]) for each in (evaluation, evaluation.at(0.3)))
    for change, wanted in {"came": now - before, "went": before - now}.items():
        page.click(f'[data-change="{change}"]:text("{len(wanted)} errors {change}")')
        assert sorted(shown_rows(page)["error_id"]) == sorted(wanted)


@pytest.mark.parametrize("task", samples.TASKS)
def test_a_comparison_lists_what_got_better_as_fully_as_what_got_worse(visit, task):
    comparison = hitmiss.compare(samples.evaluation(task).at(0.3), samples.evaluation(task).at(0.45))
    if task == "detection":
        truth, old = samples.boxes(0)
        new = [entry | {"scores": entry["scores"][::-1]} for entry in old]
        comparison = hitmiss.compare(hitmiss.detect(truth, old), hitmiss.detect(truth, new))
    page, found = visit(comparison), comparison.difference
    assert f"fixed {found['fixed']} and broke {found['broken']}." in page.inner_text("#summary")
    assert {"What got worse", "What got better"} <= set(page.locator("#changes h3").all_inner_texts())
    assert sorted(shown_rows(page).select("item", "kind").rows()) == sorted(
        comparison.changed().select("item", "change").rows()
    )
    rows = page.locator("#class-changes tbody tr")
    assert rows.count() == (0 if task == "binary" else len(found["classes"]))
    if task == "detection":
        recall = found["classes"]["1"]["recall"]
        assert f"{recall['old']:.1%} → {recall['new']:.1%}" in rows.first.inner_text()
        page.click('#kinds [data-kind="fixed"]')
        page.click("#list .row")
        page.wait_for_selector("#stage .own .box.pred")
        assert page.locator("#stage .box.old").count() > 0 and page.locator("#stage .own .box.truth").count() == 1
