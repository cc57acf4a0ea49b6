"""Reviewing as a reader does it, slips and all: by the group, by the keyboard, on a phone, and from a link."""

import json
import re
from collections import Counter

import numpy as np
import pytest
from PIL import Image

import hitmiss
import samples
from report.pages import as_table, cell, downloaded, listed, press, type_threshold

pytestmark = pytest.mark.usefixtures("without_charts")

PHONE = {"viewport": {"width": 390, "height": 780}, "is_mobile": True, "has_touch": True}
LABEL_WRONG = '#viewer [data-verdict="label_wrong"]'


def verdicts_of(page):
    """By error id, from the download."""
    if page.is_visible("#viewer"):
        page.click("#close-viewer")
    table = as_table(downloaded(page, "#download-verdicts"))
    return {row[0]: row[1:] for row in table.select("error_id", "verdict", "label", "what").rows()}


def ids_on(page):
    return page.locator("#list .row").evaluate_all("all => all.map(x => x.dataset.id)")


def fixed_classes(evaluation, page, path, **options):
    path.with_suffix(".csv").write_bytes(downloaded(page, "#download-verdicts"))
    with pytest.warns(UserWarning):
        evaluation.write_fixed_labels(path, path.with_suffix(".csv"), **options)
    fixed = json.loads(path.read_text())
    names = {each["id"]: each["name"] for each in fixed["categories"]}
    return Counter(names[each["category_id"]] for each in fixed["annotations"])


def unlabelled_balls(folder, count):
    """One image, with one label and a row of false positives."""
    folder.mkdir()
    Image.new("RGB", (400, 400), "green").save(folder / "a.png")
    boxes = [[20 * (n % 20), 20 * (n // 20), 20 * (n % 20) + 9, 20 * (n // 20) + 9] for n in range(count + 1)]
    truth = [{"image_id": "a", "boxes": boxes[:1], "labels": ["ball"]}]
    scores = np.linspace(0.99, 0.6, count + 1)
    pred = [{"image_id": "a", "boxes": boxes, "labels": ["ball"] * (count + 1), "scores": scores}]
    return hitmiss.detect(truth, pred, images=folder, max_dets=300)


def test_a_piece_of_advice_is_settled_in_a_dozen_actions(visit, tmp_path):
    evaluation = unlabelled_balls(tmp_path / "images", 197)
    page = visit(evaluation, embed="simple")
    page.click('#advice [data-filter]:text("See the 197 errors")')
    page.click("#select-all")
    odd = ids_on(page)[4:7]
    page.click("#list .row >> nth=4")
    page.click("#list .row >> nth=6", modifiers=["Shift"])
    assert "Adds a label ‘ball’ (97)." in page.inner_text('#selected [data-verdict="label_wrong"]')  # noqa: RUF001
    press(page, "ll")  # the second has nothing left to act on
    page.click("#select-all")
    page.fill("#selected .what", "steward")
    page.press("#selected .what", "Enter")
    page.click("#next-page")
    page.click("#select-all")
    page.dblclick('#selected [data-verdict="label_wrong"]')

    given = verdicts_of(page)
    assert Counter(given.values()) == {("label_wrong", None, None): 194, ("model_wrong", None, "steward"): 3}
    assert {given[name][2] for name in odd} == {"steward"}
    assert fixed_classes(evaluation, page, tmp_path / "fixed.json", add_classes=True) == {"ball": 195, "steward": 3}
    page.click("#selection .undo")
    assert len(verdicts_of(page)) == 100


def test_the_fixed_labels_are_what_the_verdicts_said_that_they_would_be(visit, tmp_path):
    truth, pred = samples.boxes(5, images=25, classes=3)
    evaluation = hitmiss.detect(truth, pred)
    page, count = visit(evaluation), len(evaluation.errors())
    page.click("#list .row")
    press(page, ("lllm" * count)[:count])
    read_back = """count => Array.from({length: count}, () => {
        const effect = document.querySelector('#viewer [aria-pressed="true"] small').textContent;
        document.getElementById("previous").click();
        return effect;
    })"""
    effects, expected = page.evaluate(read_back, count), Counter(str(x) for each in truth for x in each["labels"])
    for effect in effects:
        verb, names = effect.split()[0], re.findall(r"\d+", effect)
        if verb in ("Removes", "Changes", "Moves"):
            expected.subtract(names[:1])
        expected.update({"Adds": names[:1], "Changes": names[1:], "Moves": names[-1:]}.get(verb, []))
    assert {"Adds", "Removes", "Changes", "Moves", "Leaves"} <= {effect.split()[0] for effect in effects}
    page.click("#close-viewer")
    assert fixed_classes(evaluation, page, tmp_path / "fixed.json") == expected


def test_a_miss_of_the_wrong_class_keeps_its_label_unless_that_is_to_go(visit, tmp_path):
    box = {"image_id": "a", "boxes": [[0, 0, 9, 9], [50, 50, 59, 59]]}
    evaluation = hitmiss.detect(
        [box | {"labels": ["cat", "hen"]}], [box | {"labels": ["dog", "hen"], "scores": [1, 1]}]
    )
    page = visit(evaluation, fragment="#kind=FN")
    page.click("#list .row")
    assert re.search("Changes the label .cat. to .dog.", page.inner_text(LABEL_WRONG))
    assert re.search(r"IoU\s+1.00", page.inner_text("#viewer-facts"))
    press(page, ["l", "Escape"])
    assert fixed_classes(evaluation, page, tmp_path / "fixed.json") == {"dog": 1, "hen": 1}
    page.click("#list .row")
    page.select_option("#right-class", label="removed")
    assert "Removes the label" in page.inner_text(LABEL_WRONG)
    press(page, ["Escape"])
    assert fixed_classes(evaluation, page, tmp_path / "fixed.json") == {"hen": 1}


def test_no_answer_needs_a_class_before_its_label_can_be_wrong(visit):
    page = visit(samples.evaluation("multiclass"), fragment="#threshold=0.45&kind=FN")
    first = ids_on(page)[0]
    page.press("#list .row", "l")
    assert "First choose its class" in page.inner_text(LABEL_WRONG)
    press(page, "l")
    assert not page.text_content("#tally") and page.inner_text("#viewer-place").startswith("1 of")
    other = page.locator("#right-class option:enabled").last.inner_text()
    page.select_option("#right-class", other)
    assert verdicts_of(page) == {first: ("label_wrong", other, None)}


def test_ordinary_slips_neither_erase_nor_misplace_a_verdict(visit):
    page = visit(samples.evaluation("detection"), fragment="#kind=FP&cause=background")
    ids = ids_on(page)
    page.dblclick("#list .row")
    page.focus("#right-class")
    page.select_option("#right-class", "3")
    page.click(LABEL_WRONG)  # confirms
    page.focus("#right-class")
    page.select_option("#right-class", "2")
    press(page, ["ArrowDown", "ArrowRight"])
    page.dblclick('#viewer [data-verdict="unsure"]')
    assert page.inner_text("#viewer-place").startswith("4 of")
    page.click("#previous")
    page.click('#viewer [data-verdict="unsure"]')  # a second time
    page.fill("#viewer .what", "mule")
    press(page, ["Enter", "m", "Backspace"])
    assert page.inner_text("#viewer-place").startswith("5 of")
    wanted = [("label_wrong", "3", None), ("label_wrong", "2", None), ("unsure", None, None)]
    wanted = dict(zip(ids, [*wanted, ("model_wrong", None, "mule")], strict=False))
    assert verdicts_of(page) == wanted

    page.once("dialog", lambda dialog: dialog.accept())
    page.click("#clear-verdicts")
    press(page, ["Control+z", "Control+z", "Control+Shift+z"])
    assert verdicts_of(page) == wanted


def test_verdicts_that_an_older_report_stored_still_show(visit):
    page = visit(samples.evaluation("binary"))
    page.press("#list .row", "u")
    name, key = ids_on(page)[3], page.evaluate("localStorage.key(0)")
    page.evaluate("x => localStorage.setItem(...x)", [key, json.dumps([[name, {"verdict": "unsure", "label": ""}]])])
    page.reload()
    page.wait_for_selector("body.ready")
    assert verdicts_of(page) == {name: ("unsure", None, None)}


def test_the_address_holds_the_filters_and_the_open_error(visit):
    page = visit(samples.evaluation("detection"), fragment="#kind=no&label=99&cells=9_9&advice=77&order=x&error=e1")
    everything = listed(page)
    assert everything == len(samples.evaluation("detection").errors()) and not page.is_visible("#viewer")
    type_threshold(page, 0.3)
    cell(page, 5, 0).click()
    in_cell = ids_on(page)
    page.select_option("#order", "lowest")
    page.click("#list .row")
    press(page, ["ArrowRight"])
    page.wait_for_url(f"**error={ids_on(page)[1]}")
    parts = ("#viewer .about", "#viewer-place", "#list", "#cell-filter", "#list-count")
    before = list(map(page.text_content, parts))
    page.reload()
    page.wait_for_selector("#viewer[open]")
    assert list(map(page.text_content, parts)) == before

    page.go_back()
    page.wait_for_selector("#viewer", state="hidden")
    assert sorted(ids_on(page)) == sorted(in_cell)
    page.go_back()
    page.wait_for_selector("#clear-filters", state="hidden")


def test_the_keyboard_pans_and_keeps_its_place(visit):
    page = visit(samples.evaluation("detection"), fragment="#verdict=none")
    page.press("#list .row >> nth=23", "Enter")
    press(page, "++")
    left, top = map(float, page.get_attribute("#stage", "viewBox").split()[:2])
    press(page, ["Shift+ArrowRight", "ArrowDown"])
    moved = list(map(float, page.get_attribute("#stage", "viewBox").split()))
    assert moved[0] > left and moved[1] > top
    press(page, ["ArrowRight", "Escape"])
    assert page.inner_text("#page-number").startswith("Page 2")
    second = ids_on(page)[1]
    press(page, "u")  # which takes the first off the list
    assert page.evaluate("document.activeElement.dataset.id") == second == ids_on(page)[0]


def test_on_a_phone_the_image_pinches_and_the_links_are_large(visit):
    page = visit(samples.evaluation("detection"), PHONE)
    heights = page.locator("a:visible, button.link:visible").evaluate_all("all => all.map(x => x.offsetHeight)")
    assert len(heights) > 10 and min(heights) >= 44
    page.tap("#list .row")
    whole, touches = float(page.get_attribute("#stage", "viewBox").split()[2]), page.context.new_cdp_session(page)
    for kind, reach in (("touchStart", 40), ("touchMove", 60), ("touchMove", 80)):
        points = [{"x": 195 + side * reach, "y": 200, "id": number} for number, side in enumerate((-1, 1))]
        touches.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    touches.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    assert float(page.get_attribute("#stage", "viewBox").split()[2]) == pytest.approx(whole / 2, rel=0.02)
