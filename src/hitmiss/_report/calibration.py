"""Whether the scores can be believed."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from hitmiss._core.arrays import ratio
from hitmiss._core.calibration import chance_ece
from hitmiss._metrics.scores import ECE
from hitmiss._options import Options
from hitmiss._report.blocks import Block, Heading, Lines, TextTable
from hitmiss._report.formatting import count, figure, is_undefined, percent
from hitmiss._results.results import Results
from hitmiss._results.views import calibration_of
from hitmiss._stats.effective_sample_size import kish_size

WELL_CALIBRATED = 0.02


def calibration_line(section: Mapping[str, Any], rows_per_weight: float = 1) -> str:
    excess, ece = section["overconfidence"], section["ece"]
    if is_undefined(excess):
        return "There are no scores to judge."
    stated = f"(ECE {figure(ECE, ece)})"
    if ece < WELL_CALIBRATED:
        return f"The scores are well calibrated {stated}."
    n, score, observed = np.array([[x["n"], x["score"], x["observed"]] for x in section["bins"]]).T
    if ece < chance_ece(n * rows_per_weight, score):
        return f"There are too few scores to tell whether they are calibrated: chance alone could give this {stated}."
    lean = np.average(score - observed, weights=n)
    if abs(lean) > 1.5 * abs(excess) and abs(lean) >= ece / 3:
        side, than = ("high", "above") if lean > 0 else ("low", "below")
        return f"The scores run {side}: on average {abs(lean) * 100:.1f} points {than} what comes true {stated}."
    if abs(excess) < ece / 3:
        return f"The model is overconfident at some scores and underconfident at others {stated}."
    side, than = ("overconfident", "more") if excess > 0 else ("underconfident", "less")
    return f"The model is {side}: on average it claims {abs(excess) * 100:.1f} points {than} than comes true {stated}."


def calibration_blocks(results: Results) -> Iterator[Block]:
    task, asked = results.task, results.options.calibration
    if not asked and "ece" not in results.summary:
        return
    section = results.calibration or calibration_of(task)
    weights = None if task.items is None else task.items.weights
    rows_per_weight = 1 if weights is None else ratio(kish_size(weights), weights.sum())
    yield Heading("Calibration")
    verdict = calibration_line(section, rows_per_weight)
    yield Lines([verdict] if asked else [verdict, f"{Options.calibration.flag} shows the table."])
    if asked:
        rows = [
            [f"{x['low']:.2f} to {x['high']:.2f}", count(x["n"]), percent(x["score"]), percent(x["observed"])]
            for x in section["bins"]
        ]
        yield TextTable(["score", "n", "mean score", "came true" if task.has_tn else "precision"], rows)
