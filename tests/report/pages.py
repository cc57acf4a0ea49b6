"""Reading and working the report as a user would."""

import io

import numpy as np
import polars as pl
import pytest

import hitmiss

HOSTILE = ["</script><img src=x onerror=alert(1)>", "__proto__", "constructor", "<!--{{7*7}}\"'&amp;", "');alert(1)//"]


def detected(truth, pred, scores, **options):
    """One image, "a", with one class."""

    def entry(boxes):
        return {"image_id": "a", "boxes": np.reshape(boxes, (-1, 4)), "labels": ["ball"] * len(boxes)}

    return hitmiss.detect([entry(truth)], [entry(pred) | ({} if scores is None else {"scores": scores})], **options)


def cell(page, truth, pred):
    return page.locator(f'#matrix [data-truth="{truth}"][data-pred="{pred}"]')


def type_threshold(page, threshold):
    page.fill("#threshold", str(threshold))
    page.press("#threshold", "Enter")


def listed(page, kind=""):
    """The number on a kind's button; by default, that of all errors."""
    return int(page.inner_text(f'#kinds [data-kind="{kind}"] b').replace(",", ""))


def downloaded(page, button):
    with page.expect_download() as waiting:
        page.click(button)
    return waiting.value.path().read_bytes()


def as_table(content):
    return pl.read_csv(io.BytesIO(content), infer_schema=False)


def shown_rows(page):
    return as_table(downloaded(page, "#download-list"))


def assert_shows(text, value):
    """To the last digit that is shown."""
    if value is None or text == "n/a":
        assert (text, value) == ("n/a", None)
        return
    digits, scale = text.replace(",", "").removesuffix("%"), 100 if text.endswith("%") else 1
    assert "e" not in digits and "-" not in digits
    assert float(digits) == pytest.approx(scale * value, abs=0.5001 * 10.0 ** -len(digits.partition(".")[2]))


def press(page, keys):
    for key in keys:
        page.keyboard.press(key)
