from collections import Counter

import numpy as np
import pytest

import hitmiss
from hitmiss._report.page.listing.rows import CAUSES, swept_rows
from span_samples import documents_with_spans

pytestmark = pytest.mark.usefixtures("without_charts")


def test_an_error_stands_in_its_sentence_as_text(visit):
    text = "Something came before. 🌲 <b>Ada</b> King & co left. Something comes after."
    page = visit(hitmiss.spans([[(25, 40, "PER")]], [[(36, 45, "PER")]], text=[text]))
    words = page.locator("#list .words").first
    assert words.inner_text() == "🌲 <b>Ada</b> King & co left."
    assert "".join(words.locator(".in-truth").all_text_contents()) == "<b>Ada</b> King"
    assert "".join(words.locator(".in-pred").all_text_contents()) == "King & co"
    page.locator("#list .row").first.click()
    assert page.locator("#viewer-text mark").count() == 3
    assert "starts or ends elsewhere" in page.inner_text("#viewer-cause")


def test_a_scored_model_s_report_lists_all_its_errors(visit):
    found = hitmiss.spans(documents_with_spans(0, 10))
    page = visit(found, explain=True)
    assert f"of {len(found.errors())}" in page.inner_text("#list-count")
    assert found.label_issues()["suspicion"].to_list() == found.errors().filter(kind="FP")["score"].to_list()


def test_a_comparison_marks_both_models(visit):
    page = visit(hitmiss.compare(*(hitmiss.spans(documents_with_spans(0, 10, model)) for model in (0, 1))))
    assert all(page.locator(f"#list mark.in-{role}").count() for role in ("truth", "old", "pred"))


@pytest.mark.parametrize("match", ["exact", "overlap"])
def test_the_list_has_the_causes_of_every_threshold(match):
    found, thresholds = hitmiss.spans(documents_with_spans(0), match=match), np.array([0.9, 0.6, 0.3, 0])
    rows = swept_rows(found._run.task, thresholds)
    for stop, threshold in enumerate(thresholds):
        listed = rows[(rows.first <= stop) & (stop <= rows.last) & rows.is_error]
        assert Counter(list(CAUSES)[cause] for cause in listed.cause) == Counter(found.at(threshold).errors()["cause"])
