"""The report in a real browser: odd inputs, the matrix, the top, and other screens."""

import numpy as np
import polars as pl
import pytest

import hitmiss
import samples
from report.pages import HOSTILE, cell, detected, listed

ODD = {
    "matrix": lambda: hitmiss.from_matrix(samples.ANIMAL_CELLS, samples.ANIMALS),
    "no scores": lambda: hitmiss.classify([0, 1, 1], [0, 1, 0]),
    "no errors": lambda: hitmiss.classify([0, 1], scores=[0.0, 1.0]),
    "no positives": lambda: hitmiss.classify([0, 0], scores=[0.2, 0.7]),
    "no negatives": lambda: hitmiss.classify([1, 1], scores=[0.2, 0.7]),
    "one score": lambda: hitmiss.classify([0, 1], scores=[7.0, 7.0]),
    "huge scores": lambda: hitmiss.classify([0, 1, 1], scores=[-1e300, 1e-300, 1e300]),
    "the largest scores": lambda: hitmiss.classify([0, 1, 0, 1], scores=[-1.7e308, 1.0, 1e308, 1.7e308]),
    "the largest score only": lambda: hitmiss.classify([0, 1], scores=[1.7e308, 1.7e308]),
    "the smallest scores": lambda: hitmiss.classify([0, 1, 1], scores=[-5e-324, 0, 5e-324]),
    "one class": lambda: hitmiss.classify(["a"], ["a"]),
    "labels without scores": lambda: hitmiss.classify(np.eye(3, dtype=int), np.ones((3, 3), int), multilabel=True),
    "no predictions": lambda: detected([[0, 0, 9, 9]], [], []),
    "no objects": lambda: detected([], [[0, 0, 9, 9]], [0.9]),
    "no boxes at all": lambda: detected([], [], []),
    "boxes without scores": lambda: detected([[0, 0, 9, 9]], [[20, 20, 29, 29]], None),
    "boxes without a threshold": lambda: detected([[0, 0, 9, 9]], [[0, 0, 9, 9], [20, 20, 29, 29]], [31, 8]),
}
WITHOUT_SLIDER = (
    *("matrix", "no scores", "one class", "labels without scores"),
    *("no predictions", "no boxes at all", "boxes without scores"),
)


@pytest.mark.parametrize("case", ODD)
def test_an_odd_input_gets_the_sections_that_it_supports(visit, case):
    evaluation = ODD[case]()
    page = visit(evaluation)
    text = page.inner_text("body")
    has_counts = "Without a threshold" not in repr(evaluation)
    assert (" ".join(page.inner_text(".lead").split()) in " ".join(repr(evaluation).split())) == has_counts
    assert not {"nan", "NaN", "undefined.", "None", "null", "Infinity"} & set(text.partition("Before you")[0].split())
    assert page.locator("#slider").count() == (case not in WITHOUT_SLIDER)
    if has_counts and case != "matrix":
        assert listed(page) == len(evaluation.errors())


@pytest.mark.parametrize("tn", [(), ("--tn", 9000)])
def test_counts_have_a_matrix_only_with_tn(visit, without_charts, cli, tmp_path, tn):
    assert cli("counts", "--tp", 500, "--fp", 300, "--fn", 200, *tn, "--report", "out.html").status == 0
    page = visit(tmp_path / "out.html")
    assert page.inner_text(".tiles [data-metric=precision]") == "62.5%"
    assert page.locator("#matrix :is(.hit, .error)").all_inner_texts() == ["9,000", "300", "200", "500"] * bool(tn)


def test_a_summary_of_many_classes_has_curves_but_no_slider(visit, tmp_path):
    given = samples.labels("multiclass", 0)
    columns = {f"score_{label}": column for label, column in enumerate(given["scores"].T)}
    pl.DataFrame({"truth": given["truth"], **columns}).write_parquet(tmp_path / "0.parquet")
    page = visit(hitmiss.classify(str(tmp_path / "*.parquet"), keep_rows=10))
    assert [page.locator(x).count() for x in ("#matrix", "#chart-roc", "#slider", "#errors")] == [1, 1, 0, 0]


def test_the_matrix_explains_itself_to_a_mouse_and_a_keyboard(visit):
    page = visit(ODD["matrix"]())
    cell(page, 2, 3).hover()
    assert page.inner_text("#explainer") == "4 of 104 'Leopard' items were called Tiger."
    page.hover('#matrix .name[data-truth="2"]')
    assert page.inner_text("#explainer") == "Recall of Leopard: 98 found ÷ 104 'Leopard' items in this row = 94.2%."
    page.mouse.move(0, 0)
    page.focus('#matrix [tabindex="0"]')
    assert page.inner_text("#explainer") == "Precision of Cat: 62 right ÷ 65 called Cat in this column = 95.4%."
    page.keyboard.press("ArrowDown"), page.keyboard.press("ArrowRight")
    assert page.inner_text("#explainer") == "2 of 65 'Cat' items were called Dog."
    page.keyboard.press("ArrowUp")
    assert page.locator("#matrix .faded").count()
    page.keyboard.press("Tab")
    assert not page.locator("#matrix .faded").count()


def test_the_search_brings_up_a_class_and_those_it_is_confused_with(visit):
    names = [f"class {n}" for n in range(300)]
    cells = 50 * np.eye(300, dtype=int) + np.diag(np.arange(299, 0, -1), 1)
    page = visit(hitmiss.from_matrix(cells, names))
    assert page.locator("#matrix tbody button.name").all_inner_texts() == names[:14]
    page.fill("#matrix-search", "CLASS 250")
    assert page.locator("#matrix tbody button.name").all_inner_texts() == ["class 250", "class 249", "class 251"]
    assert cell(page, 250, 251).inner_text() == "49"


def test_showing_more_classes_moves_the_focus_to_the_first_of_them(visit):
    page = visit(hitmiss.from_matrix(np.eye(20, dtype=int), [f"class {n}" for n in range(20)]))
    page.press("#more-classes", "Enter")
    assert page.evaluate("document.activeElement.textContent").startswith("class 15")


def test_long_names_stay_apart(visit):
    names = [f"products/outdoor and garden/{kind}/replacement parts and accessories" for kind in ("mowers", "hoses")]
    names += ["x" * 30 + middle + "x" * 30 for middle in ("a" * 40 + "1", "a" * 40 + "2", "b")]
    evaluation = hitmiss.from_matrix(np.ones((5, 5), int), names)
    in_chart = evaluation.charts()["matrix"].to_dict(validate=False)["params"][0]["value"]
    for shown in (visit(evaluation).locator("#matrix tbody button.name").all_inner_texts(), in_chart):
        assert len(set(shown)) == 5 and "mowers" in shown[0] and max(map(len, shown[:2])) <= 32


def test_the_top_gives_the_threshold_and_the_advice_unasked(visit, without_charts):
    evaluation = hitmiss.detect(*samples.boxes(0, images=60))
    page, advice = visit(evaluation), evaluation.to_dict(explain=True)["advice"]
    assert advice and page.locator("#advice .evidence").all_text_contents() == [each["evidence"] for each in advice]
    assert f"Use threshold {evaluation.choose_threshold(best_f1=True).threshold}:" in page.inner_text("#choice")


def test_the_options_reach_the_page(visit):
    options = {"target_recall": 0.7, "prevalence": 0.01, "intervals": True, "require": "recall >= 0.999", "seed": 3}
    page = visit(samples.evaluation("binary"), by={"site": ["north", "south"] * 60}, **options)
    assert "recall of 70% or more" in page.inner_text("#choice") and "No target" not in page.inner_text("#choice")
    assert f"Use threshold {page.input_value('#threshold')}:" in page.inner_text("#choice")
    assert "FAILED" in page.inner_text("#requirements") and page.input_value("#prevalence") == "1"
    assert "site: north" in page.text_content("#chart-slices") and "target recall" in page.inner_text("#notes")


def test_users_text_stays_text(visit):
    given, names = samples.labels("multiclass", 0), np.array(HOSTILE)
    ids = [f"{HOSTILE[0]}{n}" for n in range(120)]
    evaluation = hitmiss.classify(names[given["truth"]], scores=given["scores"], classes=HOSTILE[:4], ids=ids)
    by = {HOSTILE[4]: HOSTILE * 24}
    page = visit(evaluation, by=by)
    cell(page, 2, 0).click()
    assert page.locator("#matrix tbody button.name").evaluate_all("all => all.map(x => x.title)") == HOSTILE[:4]
    assert HOSTILE[0] in page.inner_text("#cell-filter") and page.inner_text("#list .item").startswith(HOSTILE[0])
    legend = page.text_content("#chart-pr").replace("\u200b", "")
    assert all(name[:8] in legend for name in HOSTILE[:4])  # the rest may be cut to fit
    assert page.locator("img, [onerror]").count() == 0 and page.locator("script").count() == 4

    page = visit(hitmiss.compare(evaluation, evaluation.at(0.4), by=by))
    assert HOSTILE[0] in page.inner_text("#list") and HOSTILE[0] in page.inner_text("#class-changes")
    assert page.locator("#chart-changes svg, #chart-pr svg").count() == 2
    assert page.locator("img, [onerror]").count() == 0 and page.locator("script").count() == 4


def test_a_comparison_without_a_threshold_or_a_change(visit, without_charts):
    evaluation = ODD["boxes without a threshold"]()
    assert "Without a threshold" in visit(hitmiss.compare(evaluation, evaluation)).inner_text("#summary")
    assert not visit(hitmiss.compare(evaluation.at(9), evaluation.at(9))).locator("#errors").count()


def test_it_fits_a_phone_and_follows_the_dark_theme_but_prints_light(visit):
    page = visit(samples.evaluation("detection"), {"viewport": {"width": 340, "height": 700}, "color_scheme": "dark"})
    assert page.evaluate("document.documentElement.scrollWidth") <= 340
    page.click('nav a[href="#confusion"]')
    control, heading = (page.locator(x).bounding_box() for x in ("#control", "#confusion h2"))
    assert control["y"] + control["height"] <= heading["y"]
    page.locator("#confusion .scroll").evaluate("x => x.scrollTo(1000, 0)")
    assert page.locator("#matrix tbody .name").first.bounding_box()["x"] > 0
    colour = "x => getComputedStyle(x).fill.match(/\\d+/g).reduce((sum, each) => sum + +each, 0) / 3"
    assert page.locator("#chart-pr text").first.evaluate(colour) > 128
    page.emulate_media(media="print")
    assert page.locator("#chart-pr text").first.evaluate(colour) < 128 and not page.is_visible("#slider")


def test_without_scripts_the_summary_and_the_charts_remain(visit):
    evaluation = samples.evaluation("binary")
    page = visit(evaluation, {"java_script_enabled": False})
    assert page.inner_text(".tiles [data-metric=tp]") == str(evaluation.summary["tp"])
    assert page.is_visible("#chart-roc svg")


def test_the_threshold_stays_unless_another_is_clearly_better(visit, without_charts):
    assert "Keep threshold 0.5." in visit(ODD["no errors"]()).inner_text("#choice")


def test_a_report_does_not_hide_a_bad_argument(tmp_path):
    with pytest.raises(hitmiss.InputError, match=r"nowhere\.csv"):
        samples.evaluation("binary").report(tmp_path / "out.html", train=tmp_path / "nowhere.csv")
