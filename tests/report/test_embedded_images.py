"""Thumbnails and the viewer show the right piece of the right image, within the report's size."""

import io
import re
import shutil

import numpy as np
import pytest
from PIL import Image

import hitmiss
from report.pages import detected

pytestmark = pytest.mark.usefixtures("without_charts")


@pytest.fixture
def folder(tmp_path):
    """A red object, in an image that is too large to be stored as it is."""
    (folder := tmp_path / "my images #1").mkdir()
    picture = Image.new("RGB", (3000, 2000), "white")
    picture.paste("red", (2000, 1000, 2600, 1400))
    picture.save(folder / "a.png")
    return folder


def found_loosely(**options):
    truth, pred = [[2000, 1000, 2600, 1400]], [[2300, 900, 2900, 1300], [100, 100, 400, 400]]
    return detected(truth, pred, [0.9, 0.2], **options)


def assert_box_is_on_the_object(scene):
    """From a screenshot, so that it holds for what the reader sees."""
    scene.locator("image").wait_for()
    scene.locator("image").evaluate("x => x.decode()")
    pixels = np.asarray(Image.open(io.BytesIO(scene.screenshot())).convert("RGB"), int)
    rows, columns = np.nonzero((pixels[..., 0] > 220) & (pixels[..., 1] < 50) & (pixels[..., 2] < 50))
    whole, box = (x.evaluate("x => x.getBoundingClientRect().toJSON()") for x in (scene, scene.locator(".truth .line")))
    left, top = box["x"] - whole["x"], box["y"] - whole["y"]
    red = [columns.min(), rows.min(), columns.max(), rows.max()]
    assert [left, top, left + box["width"], top + box["height"]] == pytest.approx(red, abs=7)
    return box["width"]


def test_the_boxes_lie_on_the_object_in_a_thumbnail_and_at_any_zoom(visit, folder, tmp_path):
    page = visit(found_loosely(images=folder))
    assert (tmp_path / "report-0.html").read_text(encoding="utf-8").count("data:image/webp") == 1
    assert_box_is_on_the_object(page.locator("#list .scene").first)
    page.click("#list .row")
    stage = page.locator("#stage")
    width = assert_box_is_on_the_object(stage)
    assert page.inner_text("#viewer-place") == "1 of 2" and "false positive" in page.inner_text("#viewer-title")
    assert stage.locator(".box:visible").count() == 2
    page.check("#show-low")
    assert stage.locator(".box:visible").count() == 3

    page.keyboard.press("z")
    assert assert_box_is_on_the_object(stage) > 1.2 * width
    page.keyboard.press("ArrowRight")
    assert page.inner_text("#viewer-place") == "2 of 2" and "false negative" in page.inner_text("#viewer-title")
    page.keyboard.press("Escape")
    assert page.evaluate("document.activeElement.className") == "row"


def test_without_images_it_says_what_they_would_add_and_takes_a_folder(visit, folder):
    page = visit(found_loosely())
    assert "--images" in page.inner_text("#list-remarks") and page.locator("#list .scene").count() == 0
    page.set_input_files("#folder", folder)
    assert_box_is_on_the_object(page.locator("#list .scene").first)


def test_an_evaluation_outlives_its_images(visit, folder):
    evaluation = found_loosely(images=folder)
    shutil.rmtree(folder)
    page = visit(evaluation)
    assert "no images" in page.inner_text("#list-remarks") and page.locator("#list .row").count() == 2


def test_images_past_the_size_load_from_their_folder(visit, folder, tmp_path):
    rng, names = np.random.default_rng(0), [f"{number} é?" for number in range(12)]
    for name in names:
        Image.fromarray(rng.integers(0, 256, (400, 400, 3), np.uint8)).save(folder / f"{name}.jpg")
    scores = np.linspace(0.6, 0.95, 12)
    evaluation = hitmiss.classify([0] * 12, scores=scores, ids=names)
    page = visit(evaluation, images=folder, report_size=1)
    assert 0.8e6 < (tmp_path / "report-0.html").stat().st_size <= 1e6
    remark = r"holds (\d+) images.* The other (\d+) .* --report-size (\d+)"
    held, left_out, enough = map(int, re.search(remark, page.inner_text("#list-remarks")).groups())

    page.locator("#list image").nth(11).wait_for()
    sources = page.locator("#list image").evaluate_all("all => all.map(x => x.getAttribute('href').slice(0, 5))")
    assert held + left_out == 12 and sources.count("data:") == held > 0 and sources.count("my%20") == left_out > 0
    assert "The other" not in visit(evaluation, images=folder, report_size=enough).inner_text("#list-remarks")


@pytest.mark.parametrize("size", [0, -1, float("nan"), "big"])
def test_a_size_that_makes_no_sense_is_refused(tmp_path, size):
    with pytest.raises(hitmiss.InputError, match="megabytes"):
        found_loosely().report(tmp_path / "out.html", report_size=size)


def test_a_real_data_set_has_every_errors_image_under_25_megabytes(visit, data, tmp_path):
    ppe = data / "ppe-yolo"
    files = {"names": ppe / "data.yaml", "images": ppe / "valid/images"}
    evaluation = hitmiss.detect(ppe / "valid/labels", ppe / "predictions.json", class_offset=-1, **files).at(0.25)
    page = visit(evaluation, embed="simple")
    assert (tmp_path / "report-0.html").stat().st_size < 25e6
    held = page.evaluate("Object.keys(JSON.parse(document.getElementById('images').textContent)).length")
    assert held >= evaluation.at(0).errors()["item"].n_unique() and "The other" not in page.inner_text("#list-remarks")
