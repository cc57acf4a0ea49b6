"""Verdicts that are made in the page reach the command, and give the metrics that the page shows."""

import json
import re
import shlex

import polars as pl
import pytest

import samples
from report.pages import as_table, assert_shows, downloaded, listed, press, type_threshold

pytestmark = pytest.mark.usefixtures("without_charts")


def inputs_of(task, folder):
    """The arguments for a task's files, the truth's second."""
    if task == "detection":
        for name, content in zip(("truth", "pred"), samples.as_coco(*samples.boxes(2, images=40)), strict=True):
            (folder / f"{name}.json").write_text(json.dumps(content))
        return ["detect", "truth.json", "pred.json"]
    given = samples.labels(task, 0, n=400)
    scores = {"score": given["scores"]} if task == "binary" else {f"score_{k}": given["scores"][:, k] for k in range(4)}
    pl.DataFrame({"truth": given["truth"], **scores}).write_csv(folder / "truth.csv")
    return ["classify", "truth.csv"]


@pytest.mark.parametrize("task", ["binary", "multiclass", "detection"])
def test_verdicts_fix_the_labels_and_the_sample_gives_the_commands_interval(visit, cli, tmp_path, task):
    command, truth, *others = arguments = inputs_of(task, tmp_path)
    before = cli(*arguments, "--json", "--report", "out.html").json
    page = visit(tmp_path / "out.html")
    if task != "multiclass":
        page.click('#kinds [data-kind="FN"]')
        page.click("#list .row")
        press(page, [*"lml", "Escape"])
    page.click("#check-sample")
    press(page, "lmmul" * 5 + "llmm")
    assert "29 of 30" in page.text_content("#estimate")
    press(page, "l")
    assert not page.is_visible("#viewer")

    (tmp_path / "verdicts.csv").write_bytes(downloaded(page, "#download-verdicts"))
    fixed = f"fixed-{truth}"
    suggested = shlex.split(page.inner_text("#review-command").replace("PATH", fixed))
    corrected = cli(*suggested[1:]).json["corrected"]
    after = cli(command, fixed, *others, "--json").json["summary"]
    assert corrected["label_wrong"] == (13 if task == "multiclass" else 15)
    assert after == corrected["summary"] != before["summary"]

    want = corrected["accuracy" if task == "multiclass" else "precision"]
    value, low, high = re.search(r": ([\d.]+%) \(([\d.]+) to ([\d.]+%)\)", page.inner_text("#estimate")).groups()
    for text, name in ((value, "value"), (f"{low}%", "low"), (high, "high")):
        assert_shows(text, want[name])
    assert "lean toward the model" in page.inner_text("#review")


def test_verdicts_survive_a_reload_another_threshold_and_a_spreadsheet(visit, tmp_path):
    evaluation = samples.evaluation("detection")
    page = visit(evaluation)
    page.focus("#list .row")
    press(page, "mlu")
    page.click("#list .row >> nth=3")
    page.select_option("#right-class", "4")
    page.click("#close-viewer")
    saved = as_table(downloaded(page, "#download-verdicts"))
    assert sorted(saved["verdict"]) == ["label_wrong", "label_wrong", "model_wrong", "unsure"]
    assert "4" in saved["label"] and set(saved["sampled"]) == {"false"}

    page = visit(evaluation.at(0.4))
    type_threshold(page, 0.5)
    page.select_option("#filter-verdict", "label_wrong")
    assert listed(page) == 2
    page.once("dialog", lambda dialog: dialog.accept())
    page.click("#clear-verdicts")
    assert listed(page) == 0

    stranger = saved.head(1).with_columns(error_id=pl.lit("e0000000000000000"))
    pl.concat([saved, stranger]).write_csv(tmp_path / "sheet.csv", separator=";", line_terminator="\r\n")
    page.set_input_files("#verdict-file", tmp_path / "sheet.csv")
    page.locator("#load-result", has_text="Loaded 4 verdicts from sheet.csv. Skipped 1").wait_for()
    columns = ["error_id", "verdict", "label"]
    assert as_table(downloaded(page, "#download-verdicts"))[columns].sort(columns).equals(saved[columns].sort(columns))


@pytest.mark.parametrize(
    ("content", "reason"), [("a,b\n1,2\n", "needs the columns"), ("error_id,verdict\nx,unsure\ny,fine\n", "Row 3")]
)
def test_a_bad_file_of_verdicts_loads_nothing_and_says_why(visit, tmp_path, content, reason):
    page = visit(samples.evaluation("binary"))
    (tmp_path / "bad.csv").write_text(content)
    page.set_input_files("#verdict-file", tmp_path / "bad.csv")
    page.locator("#load-result", has_text=reason).wait_for()
    assert not page.inner_text("#tally")
