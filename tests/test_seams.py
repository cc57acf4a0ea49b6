"""A task and two metrics that the package has never heard of get every view, with no change to the package.

This is the one test that builds on the private interfaces: it is what docs/architecture.md tells a contributor to do.
"""

import ast
import html
import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pytest
from statsmodels.stats.proportion import proportion_confint

import hitmiss
from hitmiss._core.abilities import ItemTask, Truths
from hitmiss._core.counts import Counts
from hitmiss._core.data import ItemData
from hitmiss._core.error_table import ErrorTable, threshold_range
from hitmiss._core.items import Items
from hitmiss._core.metric import CountMetric
from hitmiss._core.outcomes import Outcomes
from hitmiss._core.profile import Profile, Words
from hitmiss._core.run import Run
from hitmiss._metrics.ratios import F1, FN, FP, PRECISION, PREDICTED, RECALL, SUPPORT, TP, N, proportion

FDR = proportion("fdr", "false discovery rate", lambda counts: (counts.fp, counts.tp), higher_is_better=False)
G_MEASURE = CountMetric("g", "G-measure", lambda sample: np.sqrt(sample.counts.precision * sample.counts.recall))


@dataclass(frozen=True)
class Searches(ItemData):
    """For each query, which of some documents are relevant, and which were retrieved."""

    items: Items
    relevant: np.ndarray
    retrieved: np.ndarray

    @classmethod
    def joined(cls, parts):
        sides = (np.concatenate([getattr(part, side) for part in parts]) for side in ("relevant", "retrieved"))
        return cls(Items.joined([part.items for part in parts]), *sides)

    def __getitem__(self, rows):
        return Searches(self.items[rows], self.relevant[rows], self.retrieved[rows])

    def with_items(self, items):
        return replace(self, items=items)

    def with_notes(self, notes):
        return self

    def filtered(self, wanted):
        return self

    def require_same(self, rows, others):
        assert (self.retrieved[rows] == self.retrieved[others]).all()


class Retrieval(ItemTask):
    profile = Profile(
        name="retrieval",
        title="Search engine",
        metrics=(N, TP, FP, FN, PRECISION, RECALL, FDR, G_MEASURE),
        class_metrics=(SUPPORT, PREDICTED, TP, FP, FN, PRECISION, RECALL, F1, FDR),
        headline=(RECALL, FDR),
        slider=(TP, FP, FN, FDR),
        slice_columns=(N, FDR, G_MEASURE),
        compared_by_slice=(RECALL, FDR),
        words=Words(
            item="search", prediction="result", examples="documents", truths="documents", predictions="results"
        ),
    )
    classes = ("document",)
    has_tn = binomial = False

    def __init__(self, data):
        self.data, self.items = data, data.items

    def with_data(self, data):
        return Retrieval(data)

    def paired(self, other, own_data, other_data):
        return Retrieval(own_data), Retrieval(other_data)

    def summary_of(self, rows, threshold, zero_division=None):
        return Retrieval(self.data[rows]).summary(threshold, zero_division)

    def outcomes(self, threshold):
        relevant, retrieved = self.data.relevant, self.data.retrieved
        cells = np.nonzero(relevant | retrieved)
        item, true, counted = cells[0], relevant[cells], retrieved[cells]
        return Outcomes(self.items, 1, False, item, np.zeros_like(item), counted.astype(float), true, counted)

    def counts(self, threshold):
        outcomes = self.outcomes(threshold)
        return outcomes.count_by(outcomes.label, 1)

    def truths(self, threshold):
        item = np.nonzero(self.data.relevant)[0]
        return Truths(item, np.zeros_like(item), self.data.retrieved[self.data.relevant])

    def errors(self, threshold):
        item, document = np.nonzero(self.data.relevant != self.data.retrieved)
        is_fp = self.data.retrieved[item, document]
        above, up_to = threshold_range(is_fp, None)
        sides = {"is_fp": is_fp, "is_fn": ~is_fp, "truth": is_fp.astype(int), "pred": (~is_fp).astype(int)}
        fingerprint = document.astype(np.uint64)
        return ErrorTable(
            items=self.items, item=item, score=None, above=above, up_to=up_to, fingerprint=fingerprint, **sides
        )


LANGUAGE = np.repeat(["en", "fi"], 100)


def searches(noise_in_finnish):
    relevant = np.random.default_rng(0).random((200, 12)) < 0.3
    noise = np.where(LANGUAGE == "fi", noise_in_finnish, 0.05)[:, None]
    return Searches(Items(200), relevant, relevant ^ (np.random.default_rng(1).random((200, 12)) < noise))


def evaluation_of(data):
    return hitmiss.Evaluation(Run(Retrieval(data)))


def counts_of(data):
    relevant, retrieved = data.relevant, data.retrieved
    return Counts(tp=(relevant & retrieved).sum(), fp=(~relevant & retrieved).sum(), fn=(relevant & ~retrieved).sum())


def test_a_new_task_gets_intervals_for_new_metrics():
    data = searches(0.05)
    result, counts = evaluation_of(data).to_dict(intervals=True), counts_of(data)
    assert result["task"] == "retrieval"
    assert result["summary"]["fdr"] == pytest.approx(1 - counts.precision)
    assert result["classes"]["document"]["fdr"] == result["summary"]["fdr"]
    fdr, g = (result["intervals"]["summary"][key] for key in ("fdr", "g"))
    # The errors are independent here, so allowing for the searches should hardly widen Wilson's interval.
    wilson = proportion_confint(counts.fp, counts.predicted, method="wilson")
    assert (fdr["low"], fdr["high"]) == pytest.approx(wilson, abs=0.005)
    assert g["method"] == "bootstrap"
    assert g["low"] < np.sqrt(counts.precision * counts.recall) < g["high"] < g["low"] + 0.06


def test_a_new_task_gets_slices_gates_and_errors():
    data = searches(0.3)
    evaluation = evaluation_of(data)
    rules = ["slices.language.en.fdr.high < 0.2", "g.low > 0.9"]
    result = evaluation.to_dict(by={"language": LANGUAGE}, require=rules)
    english, finnish = result["slices"]["language"].values()
    assert finnish["fdr"] == pytest.approx(1 - counts_of(data[np.arange(100, 200)]).precision)
    assert (english["flagged"], finnish["flagged"]) == (False, True)
    assert [each["passed"] for each in result["requirements"]] == [True, False]
    assert evaluation.errors()["error_id"].n_unique() == (data.relevant != data.retrieved).sum()
    text = str(evaluation)
    assert "Search engine: 200 searches" in text and "G-measure" in text


def test_a_new_task_is_explained_in_its_own_words(tmp_path):
    evaluation, by = evaluation_of(searches(0.3)), {"language": LANGUAGE}
    (advice,) = evaluation.explain(by=by).advice
    assert advice["todo"] == "Collect more searches with language = 'fi'."
    assert "of the results are false positives" in advice["evidence"]
    evaluation.report(tmp_path / "report.html", by=by)
    page = re.sub(r"(?s)<(script|style).*?</\1>|<[^>]*>", " ", (tmp_path / "report.html").read_text())
    assert advice["todo"] in html.unescape(page)
    for text in (page, str(evaluation.explain(by=by))):
        assert re.findall(r"\b(?:searchs|boxes|pixels|objects|look-alikes)\b", text) == []


def test_a_new_task_merges_and_is_compared():
    old, new = searches(0.3), searches(0.05)
    halves = [evaluation_of(old[rows]) for rows in np.split(np.arange(200), 2)]
    assert hitmiss.merge(halves).summary == evaluation_of(old).summary
    comparison = hitmiss.compare(evaluation_of(old), evaluation_of(new), by={"language": LANGUAGE})
    difference = comparison.difference
    assert difference["summary"]["fdr"]["change"] == pytest.approx(counts_of(old).precision - counts_of(new).precision)
    assert difference["summary"]["fdr"]["high"] < 0 < difference["summary"]["g"]["low"]
    assert difference["slices"]["language"]["en"]["fdr"]["change"] == 0
    assert difference["slices"]["language"]["fi"]["fdr"]["p"] < 0.001
    assert any("False discovery rate" in line and "better" in line for line in str(comparison).splitlines())


def test_nothing_outside_the_tasks_compares_a_task_s_name():
    source = Path(hitmiss.__file__).parent
    found = [
        f"{path.relative_to(source)}:{node.lineno}"
        for path in source.rglob("*.py")
        if "_tasks" not in path.parts
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Compare) and "profile.name " in f"{ast.unparse(node)} "
    ]
    assert not found
