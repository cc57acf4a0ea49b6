"""Advice on the misses that no weak slice accounts for."""

from collections.abc import Iterator, Sequence

import numpy as np
from msgspec.structs import replace

from hitmiss._core.arrays import Array, pick
from hitmiss._core.calibration import within_unit_range
from hitmiss._core.messages import FALSE_POSITIVES, counted, percentage, quoted
from hitmiss._explain.appearance.crop_sampling import FEWEST_MISSES
from hitmiss._explain.findings import Advice, MissedGroup
from hitmiss._explain.weak_spots import WeakSpot, has_its_share
from hitmiss._explain.weighted_errors import WeightedErrors
from hitmiss._options import Options
from hitmiss._stats.slice_tests import LARGE_GAP

ACTION = "collect_examples"
USUAL_INPUT, STRIDE = 640, 32  # pixels
TINY = 10  # pixels at that input: the root of an object's area
FAINT = 0.05  # a score that no threshold in use would let through


def on_missed_groups(
    mistakes: WeightedErrors, groups: Sequence[MissedGroup], spots: Sequence[WeakSpot], is_settled: Array
) -> Iterator[Advice]:
    """At stake is the excess, as for a weak slice. `is_settled` marks the errors that a probe or a verdict explains."""
    slices = [spot.rows for spot in spots if spot.column is not None and spot.kind != FALSE_POSITIVES]
    for group in groups:
        mirrors_a_slice = not group.name and any(np.isin(group.rows, rows).mean() > 1 / 2 for rows in slices)
        if has_its_share(group) or mirrors_a_slice or is_settled[group.rows].mean() > 1 / 2:
            continue
        examples, size = f"{quoted(group.label)} {mistakes.task.words.examples}", group.errors + group.found
        todo = f"Collect more {examples} that {f'are {group.name}' if group.name else 'look like these missed ones'}."
        evidence = (
            f"Of about {size:,} that look alike, {percentage(group.errors / size)} are missed, "
            f"against {percentage(group.rest_rate)} of the other {examples}."
        )
        if not np.isnan(group.train_share):
            shares = percentage(group.test_share), percentage(group.train_share)
            evidence += " They are {} of the class here, and about {} of it in training.".format(*shares)
        yield mistakes.advice(ACTION, todo, evidence, group.rows, round(group.errors - group.rest_rate * size))


def on_tiny_objects(mistakes: WeightedErrors) -> Iterator[Advice]:
    """Detectors shrink an image to their input, and their finest grid has cells of 8 pixels."""
    task, boxes = mistakes.box_task, mistakes.table.boxes
    assert task and boxes
    image_sides = task.sizes.max(axis=1)[task.truth.image]
    sides = np.sqrt(task.truth.xywh[:, 2:].prod(axis=1)) * USUAL_INPUT / image_sides  # NaN where the size is unknown
    is_tiny = sides < TINY
    rows = mistakes.worst_first(
        mistakes.is_fn & pick(is_tiny, boxes.truth_row, False) & ~mistakes.caused_by("wrong_class")
    )
    tiny, others = (int(flags[task.objects].sum()) for flags in (is_tiny, ~is_tiny))
    rest_rate = (mistakes.total.fn - len(rows)) / others if others >= FEWEST_MISSES else 0
    if len(rows) < FEWEST_MISSES or len(rows) / tiny < rest_rate + LARGE_GAP:
        return
    usual = float(np.median(sides[boxes.truth_row[rows]]))
    wanted = STRIDE * int(np.ceil(USUAL_INPUT * np.clip(2 * TINY / max(usual, 1), 2, 3) / STRIDE))
    todo = f"Train and run at an input of {wanted:,} pixels (Ultralytics: imgsz={wanted}), or on tiles."
    evidence = (
        f"{len(rows):,} of {counted(tiny, 'tiny object')} are missed: at an input of {USUAL_INPUT} they are about "
        f"{usual:.0f} pixels across. It takes {(wanted / USUAL_INPUT) ** 2:.0f} times as long as that input, and its "
        f"gain is not measured: {Options.model.flag} would try it."
    )
    advice = mistakes.advice("change_input", todo, evidence, rows, round(len(rows) - rest_rate * tiny))
    yield replace(
        advice, is_remainder=others < FEWEST_MISSES
    )  # with no larger objects, nothing shows that size matters


def faintly_seen(mistakes: WeightedErrors) -> Array:
    """For each error: whether it is a miss whose best box scored so low that it is in effect unseen."""
    task, scores = mistakes.box_task, mistakes.table.score
    if task is None or scores is None or not within_unit_range(task.scores):
        return np.zeros(len(mistakes.item), bool)
    return mistakes.caused_by("low_score") & (scores < FAINT)


def on_unseen(
    mistakes: WeightedErrors, spots: Sequence[WeakSpot], groups: Sequence[MissedGroup], accounted_for: Array
) -> Iterator[Advice]:
    """The objects that drew no box to speak of, less those that training has its share of."""
    task, is_faint = mistakes.box_task, faintly_seen(mistakes)
    assert task
    is_open = (mistakes.caused_by("unseen") | is_faint) & ~accounted_for
    weak = [spot for spot in spots if spot.kind == "misses"]
    parts: list[WeakSpot | MissedGroup] = [*weak, *groups]
    for part in parts:
        if has_its_share(part):
            is_open[part.rows] = False
    rows = mistakes.worst_first(is_open)
    # A weak spot is the better lead, unless it accounts for little.
    explained = sum(spot.excess * is_open[spot.rows].mean() for spot in weak if len(spot.rows))
    if explained >= len(rows) / 3:
        return
    words = mistakes.task.words
    reach, caveat = "", ""
    if is_faint[rows].any():
        reach = f" that scored {FAINT} or more"
    elif task.scored and len(task.scores):
        reach = f", down to the lowest score given ({task.scores.min():.2g})"
        if within_unit_range(task.scores) and task.scores.min() > FAINT:
            caveat = (
                f" If weaker {words.scored} were filtered out, save them first: "
                "a lower threshold may find some of these."
            )
    evidence = f"{counted(len(rows), 'object')} had no matching {words.prediction}{reach}: {mistakes.classes_in(rows)}."
    advice = mistakes.advice(ACTION, "Collect more objects like the missed ones.", evidence + caveat, rows)
    yield replace(advice, is_remainder=True)
