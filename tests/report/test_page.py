"""The report in a real browser: the matrix, the gallery, odd inputs, and other screens."""

import base64
import io
import shutil

import numpy as np
import polars as pl
import pytest
from PIL import Image

import hitmiss
import samples

HOSTILE = ["</script><img src=x onerror=alert(1)>", "__proto__", "constructor", "<!--{{7*7}}\"'&amp;", "');alert(1)//"]
ODD = {
    "matrix": lambda: hitmiss.from_matrix(samples.ANIMAL_CELLS, samples.ANIMALS),
    "no scores": lambda: hitmiss.classify([0, 1, 1], [0, 1, 0]),
    "no errors": lambda: hitmiss.classify([0, 1], scores=[0.0, 1.0]),
    "no positives": lambda: hitmiss.classify([0, 0], scores=[0.2, 0.7]),
    "no negatives": lambda: hitmiss.classify([1, 1], scores=[0.2, 0.7]),
    "one score": lambda: hitmiss.classify([0, 1], scores=[7.0, 7.0]),
    "huge scores": lambda: hitmiss.classify([0, 1, 1], scores=[-1e300, 1e-300, 1e300]),
    "one class": lambda: hitmiss.classify(["a"], ["a"]),
    "labels without scores": lambda: hitmiss.classify(np.eye(3, dtype=int), np.ones((3, 3), int), multilabel=True),
    "no predictions": lambda: detected([[0, 0, 9, 9]], [], []),
    "no objects": lambda: detected([], [[0, 0, 9, 9]], [0.9]),
    "no boxes at all": lambda: detected([], [], []),
    "boxes without scores": lambda: detected([[0, 0, 9, 9]], [[20, 20, 29, 29]], None),
    "boxes without a threshold": lambda: detected([[0, 0, 9, 9]], [[0, 0, 9, 9], [20, 20, 29, 29]], [31, 8]),
}


def detected(truth, pred, scores, **options):
    def entry(boxes):
        return {"image_id": "a", "boxes": np.reshape(boxes, (-1, 4)), "labels": ["ball"] * len(boxes)}

    return hitmiss.detect([entry(truth)], [entry(pred) | ({} if scores is None else {"scores": scores})], **options)


def cell(page, truth, pred):
    return page.locator(f'#matrix [data-truth="{truth}"][data-pred="{pred}"]')


def chips(page, within):
    return page.locator(f"{within} .chips li").evaluate_all("all => all.map(x => x.firstChild.textContent)")


@pytest.mark.parametrize("case", ODD)
def test_an_odd_input_gets_the_sections_that_it_supports(visit, case):
    evaluation = ODD[case]()
    page = visit(evaluation)
    text = page.inner_text("body")
    assert " ".join(page.inner_text(".lead").split()) in " ".join(repr(evaluation).split())
    assert not {"nan", "NaN", "undefined.", "None", "null", "Infinity"} & set(text.partition("Before you")[0].split())
    unscored = case == "matrix" or case.endswith("scores") != (case == "huge scores")
    assert page.locator("#slider").count() == (
        not unscored and case not in ("one class", "no predictions", "no boxes at all")
    )


@pytest.mark.parametrize("tn", [(), ("--tn", 9000)])
def test_counts_have_a_matrix_only_with_tn(visit, cli, tmp_path, tn):
    assert cli("counts", "--tp", 500, "--fp", 300, "--fn", 200, *tn, "--report", "out.html").status == 0
    page = visit(tmp_path / "out.html")
    assert page.inner_text(".tiles [data-figure=precision]") == "62.5%"
    assert page.locator("#matrix :is(.hit, .error)").all_inner_texts() == ["9,000", "300", "200", "500"] * bool(tn)


def test_a_summary_of_many_classes_has_curves_but_no_slider(visit, tmp_path):
    given = samples.labels("multiclass", 0)
    columns = {f"score_{label}": column for label, column in enumerate(given["scores"].T)}
    pl.DataFrame({"truth": given["truth"], **columns}).write_parquet(tmp_path / "0.parquet")
    page = visit(hitmiss.classify(str(tmp_path / "*.parquet"), keep_rows=10))
    assert [page.locator(x).count() for x in ("#matrix", "#chart-roc", "#slider", "#gallery")] == [1, 1, 0, 0]


def test_the_matrix_explains_itself_to_a_mouse_and_a_keyboard(visit):
    page = visit(ODD["matrix"]())
    cell(page, 2, 3).hover()
    assert page.inner_text("#explainer") == "4 of 104 Leopards were called Tiger."
    page.hover('#matrix .name[data-truth="2"]')
    assert page.inner_text("#explainer") == "Recall of Leopard: 98 found ÷ 104 Leopards in this row = 94.2%."
    page.mouse.move(0, 0)
    page.focus('#matrix [tabindex="0"]')
    assert page.inner_text("#explainer") == "Precision of Cat: 62 right ÷ 65 called Cat in this column = 95.4%."
    page.keyboard.press("ArrowDown"), page.keyboard.press("ArrowRight")
    assert page.inner_text("#explainer") == "2 of 65 Cats were called Dog."


def test_a_click_lists_the_items_of_a_cell(visit):
    given, ids = samples.labels("multiclass", 0), np.array([f"item-{n}" for n in range(120)])
    page, pred = visit(hitmiss.classify(**given, ids=ids)), given["scores"].argmax(axis=1)
    cell(page, 2, 0).click()
    assert sorted(chips(page, "#cell-items")) == sorted(ids[(given["truth"] == 2) & (pred == 0)])
    cell(page, 0, 0).click()
    right = ids[(given["truth"] == 0) & (pred == 0)]
    assert set(chips(page, "#cell-items")) < set(right) and f"24 of {len(right)}" in page.inner_text("#cell-items")
    page.press("#slider", "End")
    assert "not at the slider" in page.inner_text("#cell-items")


def test_each_cell_of_a_detector_holds_as_many_items_as_it_counts(visit):
    page = visit(samples.evaluation("detection"))
    listed = page.locator("#matrix :is(.hit, .error)").evaluate_all(
        "all => all.map(x => (x.click(), [+x.textContent, document.querySelectorAll('#cell-items li').length]))"
    )
    assert sum(count for count, _ in listed) > 50 and all(min(count, 24) == items for count, items in listed)


def test_the_search_brings_up_a_class_and_those_it_is_confused_with(visit):
    names = [f"class {n}" for n in range(300)]
    cells = 50 * np.eye(300, dtype=int) + np.diag(np.arange(299, 0, -1), 1)
    page = visit(hitmiss.from_matrix(cells, names))
    assert page.locator("#matrix tbody .name").all_inner_texts() == names[:14]
    page.fill("#matrix-search", "CLASS 250")
    assert page.locator("#matrix tbody .name").all_inner_texts() == ["class 250", "class 249", "class 251"]
    assert cell(page, 250, 251).inner_text() == "49"


@pytest.fixture
def pictured(tmp_path):
    """A red object that is found too loosely."""
    (folder := tmp_path / "pictures").mkdir()
    picture = Image.new("RGB", (300, 200), "white")
    picture.paste("red", (200, 100, 260, 140))
    picture.save(folder / "a.png")
    return detected([[200, 100, 260, 140]], [[230, 90, 290, 130]], [0.9], images=folder)


def test_a_crop_has_its_boxes_in_the_right_place(visit, pictured):
    frame = visit(pictured).locator("#gallery .frame").first
    jpeg = base64.b64decode(frame.locator("img").get_attribute("src").partition(",")[2])
    rows, columns = np.nonzero(np.asarray(crop := Image.open(io.BytesIO(jpeg)))[..., 1] < 128)
    whole, truth, pred = (frame.locator(x).bounding_box() for x in ("img", ".truth", ".pred"))
    scale = crop.width / whole["width"]
    drawn = scale * np.array([truth["x"] - whole["x"], truth["y"] - whole["y"], truth["width"], truth["height"]])
    assert drawn == pytest.approx([columns.min(), rows.min(), np.ptp(columns) + 1, np.ptp(rows) + 1], abs=2)
    assert (pred["x"] - truth["x"]) / truth["width"] == pytest.approx(0.5, abs=0.02)


def test_without_its_pictures_the_gallery_lists_ids(visit, pictured, tmp_path):
    shutil.rmtree(tmp_path / "pictures")
    page = visit(pictured)
    assert "no pictures" in page.inner_text("#gallery") and len(chips(page, "#gallery")) == 2
    page.select_option("#gallery-why", "missed: loose box")
    assert page.locator("#gallery .group").count() == 1


def test_the_top_gives_the_threshold_and_the_advice_unasked(visit):
    evaluation = hitmiss.detect(*samples.boxes(0, images=60))
    page, advice = visit(evaluation), evaluation.to_dict(explain=True)["advice"]
    assert advice and page.locator("#advice .aside").all_inner_texts() == [each["evidence"] for each in advice[:3]]
    assert f"Use threshold {evaluation.choose_threshold(best_f1=True).threshold}:" in page.inner_text("#choice")


def test_the_options_reach_the_page(visit):
    options = {"target_recall": 0.7, "prevalence": 0.01, "intervals": True, "require": "recall >= 0.999", "seed": 3}
    page = visit(samples.evaluation("binary"), by={"site": ["north", "south"] * 60}, **options)
    assert "recall of 70% or more" in page.inner_text("#choice") and "No target" not in page.inner_text("#choice")
    assert f"Use threshold {page.inner_text('#threshold')}:" in page.inner_text("#choice")
    assert "FAILED" in page.inner_text("#requirements") and page.input_value("#prevalence") == "1"
    assert "site: north" in page.text_content("#chart-slices") and "target recall" in page.inner_text(".settings")


def test_users_text_stays_text(visit):
    given, names = samples.labels("multiclass", 0), np.array(HOSTILE)
    ids = [f"{HOSTILE[0]}{n}" for n in range(120)]
    evaluation = hitmiss.classify(names[given["truth"]], scores=given["scores"], classes=HOSTILE[:4], ids=ids)
    by = {HOSTILE[4]: HOSTILE * 24}
    page, compared = visit(evaluation, by=by), visit(hitmiss.compare(evaluation, evaluation.at(0.4), by=by))
    cell(page, 2, 0).click()
    assert page.locator("#matrix tbody .name").all_inner_texts() == HOSTILE[:4]
    assert HOSTILE[0] in page.inner_text("#explainer") and chips(page, "#cell-items")[0].startswith(HOSTILE[0])
    legend = page.text_content("#chart-pr").replace("\u200b", "")
    assert all(name[:11] in legend for name in HOSTILE[:4])  # the rest may be cut to fit
    assert HOSTILE[0] in compared.text_content("#items")
    for each in (page, compared):
        assert each.locator("img, [onerror]").count() == 0 and each.locator("script").count() == 2


@pytest.mark.parametrize("task", samples.TASKS)
def test_a_comparison_lists_what_changed(visit, task):
    comparison = hitmiss.compare(samples.evaluation(task).at(0.3), samples.evaluation(task).at(0.45))
    page, found = visit(comparison), comparison.difference
    assert f"fixed {found['fixed']} and broke {found['broken']}." in page.inner_text("#summary")
    assert page.locator("details", has_text="Broken").locator("tbody tr").count() == found["broken"]
    sizes = [int(text.split()[0]) for text in page.locator("#gallery h4 .aside").all_inner_texts()]
    assert sum(sizes) == found["broken"] + found.get("new_fp", 0)
    assert page.locator("#chart-changes svg, #chart-pr svg").count() == 2


def test_a_comparison_without_a_threshold_or_a_change(visit):
    evaluation = ODD["boxes without a threshold"]()
    assert "Without a threshold" in visit(hitmiss.compare(evaluation, evaluation)).inner_text("#summary")
    assert not visit(hitmiss.compare(evaluation.at(9), evaluation.at(9))).locator("#items").count()


def test_it_fits_a_phone_and_follows_the_dark_theme_but_prints_light(visit):
    page = visit(samples.evaluation("detection"), {"viewport": {"width": 340, "height": 700}, "color_scheme": "dark"})
    assert page.evaluate("document.documentElement.scrollWidth") <= 340
    colour = "x => getComputedStyle(x).fill.match(/\\d+/g).reduce((sum, each) => sum + +each, 0) / 3"
    assert page.locator("#chart-pr text").first.evaluate(colour) > 128
    page.emulate_media(media="print")
    assert page.locator("#chart-pr text").first.evaluate(colour) < 128 and not page.is_visible("#slider")


def test_without_scripts_the_summary_and_the_charts_remain(visit):
    evaluation = samples.evaluation("binary")
    page = visit(evaluation, {"java_script_enabled": False})
    assert page.inner_text(".tiles [data-figure=tp]") == str(evaluation.summary["tp"])
    assert page.is_visible("#chart-roc svg")


def test_the_threshold_stays_unless_another_is_clearly_better(visit):
    assert "Keep threshold 0.5." in visit(ODD["no errors"]()).inner_text("#choice")


def test_a_report_does_not_hide_a_bad_argument(tmp_path):
    with pytest.raises(hitmiss.InputError, match=r"nowhere\.csv"):
        samples.evaluation("binary").report(tmp_path / "out.html", train=tmp_path / "nowhere.csv")
