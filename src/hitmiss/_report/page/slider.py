"""What the top card, the tiles and the slider show at each stop."""

from typing import NamedTuple

import numpy as np

from hitmiss._core.arrays import Array
from hitmiss._core.counts import Counts, rate
from hitmiss._core.curve import Curve
from hitmiss._core.json_values import plain
from hitmiss._core.metric import Metric, Sample, values_of
from hitmiss._core.score_precision import ScorePrecision
from hitmiss._core.task import Task
from hitmiss._report.formatting import count, formatted, is_share
from hitmiss._report.overview import headline, headline_of, unanswered
from hitmiss._report.page.packing import Json, numbers
from hitmiss._report.page.slider_positions import SliderPositions
from hitmiss._report.recommendation import outcome
from hitmiss._results.threshold_grid import ThresholdGrid
from hitmiss._stats.goals import Costs

ERROR_COUNTS = ("fp", "fn")


class Tile(NamedTuple):
    title: str
    meaning: str


TILES = {
    "tp": Tile("true positives", "found"),
    "fn": Tile("false negatives", "missed"),
    "fp": Tile("false positives", "wrongly predicted"),
    "tn": Tile("true negatives", "rightly passed over"),
    "recall": Tile("recall", "of what was there, the share found"),
    "precision": Tile("precision", "of what it said, the share right"),
    "f1": Tile("F1", "recall and precision in one metric"),
    "specificity": Tile("specificity", "of the negatives, the share left alone"),
    "fp_per_image": Tile("FP per image", "false positives in an average image"),
    "accuracy": Tile("accuracy", "of all items, the share right"),
    "balanced_accuracy": Tile("balanced accuracy", "as if all classes were equally common"),
}


def slider_metrics(task: Task) -> list[Metric]:
    return [metric for metric in task.profile.slider if task.has_tn or metric.key not in ("tn", "specificity")]


def tiles_of(task: Task) -> dict[str, Tile]:
    known = TILES | {key: Tile(*texts) for key, texts in task.words.tiles.items()}
    return {metric.key: known.get(metric.key, Tile(metric.title, "")) for metric in slider_metrics(task)}


def bars_of(task: Task, total: Counts) -> list[Json]:
    """Each is a whole, split into the part that went well and the rest."""
    splits = [("found", total.fn, "missed"), ("right", total.fp, "false positives")]
    if task.picks_a_class:
        splits = [("right", total.fn, "not right")]
    return [
        {"share": float(total.tp / whole), "right": f"{count(total.tp)} {right}", "wrong": f"{count(rest)} {wrong}"}
        for right, rest, wrong in splits
        if (whole := total.tp + rest) > 0
    ]


def summary_of(positions: SliderPositions) -> Json:
    task, metrics = positions.task, slider_metrics(positions.task)
    sample = Sample(positions.total, positions.classes, task.size, zero_division=positions.results.run.zero_division)
    values = {key: np.asarray(column) for key, column in values_of(metrics, sample).items()}
    if task.picks_a_class:
        values["fn"] = unanswered(positions.total)

    def headline_at(stop: int) -> list[str]:
        return headline_of(task, positions.total[stop], {key: column[stop] for key, column in values.items()}, {})

    def tile_of(metric: Metric) -> Json:
        return {
            "texts": [formatted(metric, value) for value in values[metric.key].tolist()],
            "values": numbers(values[metric.key]),
            "isPercent": is_share(metric),
            "higherIsBetter": metric.higher_is_better and metric.key not in ERROR_COUNTS,
        }

    return {
        "headlines": [*map(headline_at, range(positions.standing)), headline(positions.results)],
        "bars": [bars_of(task, positions.total[stop]) for stop in range(positions.standing + 1)],
        "metrics": {metric.key: tile_of(metric) for metric in metrics},
    }


def candidates_of(task: Task, thresholds: Array, counts: Counts) -> Json:
    """What the page needs to find the cheapest threshold. Any prevalence is a mix of the two extremes."""
    extremes = [Costs(1, 1, prevalence).of(counts) for prevalence in (0.0, 1.0)] if task.has_tn else None
    return plain({"thresholds": thresholds, "errors": [counts.fp, counts.fn], "extremes": extremes})


def same_counts(curve: Curve, points: Array) -> Json:
    """For each of these points of a curve, the range of thresholds that give its counts."""
    scores = curve.thresholds[1:]
    edges = np.r_[np.inf, scores, -np.inf]
    above, up_to = edges[points + 1], edges[points]
    if narrow := ScorePrecision(scores).format:  # a threshold just over such a score may be rounded down to it
        above = above * (1 + np.sign(above) * 2.0**-narrow.bits)
    return {"above": numbers(above), "upTo": numbers(up_to)}


def slider_of(positions: SliderPositions, grid: ThresholdGrid) -> Json:
    task, options = positions.task, positions.results.options
    return candidates_of(task, grid.thresholds, positions.total) | {
        "texts": [repr(threshold).removesuffix(".0") for threshold in task.stated(grid.thresholds).tolist()],
        "direction": task.direction,
        "sameCounts": None if task.items is None else same_counts(grid.curve, grid.curve.point(grid.cutoffs)),
        "span": grid.span,
        "rates": {name: numbers(rate(positions.total, name)) for name in ("recall", "precision", "fpr")},
        "outcomes": [outcome(task, positions.total[stop]) for stop in range(positions.standing)],
        "home": positions.home,
        "homeIsExact": positions.home_is_exact,
        "standingText": positions.standing_text,
        "costs": plain({"fp": options.costs.fp, "fn": options.costs.fn}) if options.costs else None,
        "prevalence": plain(options.prevalence) if task.has_tn else None,  # a detector's is of images, not of boxes
        "prevalenceSubject": "an average class's precision" if task.positive is None else "precision",
    }
