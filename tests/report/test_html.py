from pathlib import Path

import numpy as np
import polars as pl
import pytest

import samples
from samples import labels


@pytest.mark.usefixtures("without_charts")
def test_the_report_works_inside_a_notebooks_page(visit, tmp_path):
    evaluation = samples.evaluation("binary")
    notebook = tmp_path / "notebook.html"
    output = evaluation.report(title='"Quotes" & <tags>')._repr_html_()
    notebook.write_text(f'<!doctype html><meta charset="utf-8"><body class="ready">{output}', encoding="utf-8")
    tab = visit(notebook)
    page = tab.wait_for_selector("iframe").content_frame()
    page.wait_for_selector("body.ready")
    assert page.inner_text("h1") == '"Quotes" & <tags>'
    page.locator("nav a").last.click()
    page.fill("#threshold", "0.3")
    page.press("#threshold", "Enter")
    page.wait_for_function("() => location.hash.includes('0.3')")
    assert page.inner_text('.tiles [data-metric="recall"]') == f"{evaluation.at(0.3).summary['recall']:.1%}"
    assert tab.url == notebook.resolve().as_uri()


def test_the_page_has_every_section_that_the_terminal_has(cli):
    table = labels("binary", 0)
    pl.DataFrame({"truth": table["truth"], "score": table["scores"], "fold": np.arange(120) % 3}).write_csv("a.csv")
    Path("costs.csv").write_text(",0,1\n0,0,1\n1,5,0\n")
    asked = ["--folds", "fold", "--prevalence", 0.1, "--cost-matrix", "costs.csv", "--by", "fold"]
    shown = cli("classify", "a.csv", *asked, "--save", "a", "--report", "a.html").out
    for heading in ("Over 3 folds", "At a prevalence of 10%", "Cost", "By fold"):
        assert f"\n{heading}\n" in shown and f"<h3>{heading}</h3>" in Path("a.html").read_text()
    assert "Over 3 folds" in cli("compare", "a", "a", "--folds", "fold", "--report", "b.html").out
    assert "Over 3 folds" in Path("b.html").read_text()
