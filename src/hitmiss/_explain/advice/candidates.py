"""Gathers every piece of advice that the findings support."""

from collections.abc import Iterator, Sequence

import numpy as np

from hitmiss._core.arrays import Array
from hitmiss._core.immutable import immutable
from hitmiss._core.pixels import PixelTask
from hitmiss._explain.advice.boxes import on_duplicates, on_loose_boxes
from hitmiss._explain.advice.classes import on_pairs, on_unshared, unshared_classes
from hitmiss._explain.advice.false_alarms import on_background, on_grouped_items
from hitmiss._explain.advice.labels import on_confident_errors, on_repeats, on_underlabelled
from hitmiss._explain.advice.misses import on_missed_groups, on_unseen
from hitmiss._explain.advice.pixels import on_pixels
from hitmiss._explain.advice.threshold import on_threshold
from hitmiss._explain.data_analysis import DataAnalysis
from hitmiss._explain.label_errors import labelled_twice
from hitmiss._explain.records import Advice, FalseAlarms, MissedGroup, Pair
from hitmiss._explain.training import TrainingSet
from hitmiss._explain.weighted_errors import WeightedErrors


@immutable
class Findings:
    """Each list has the most important first, and is empty where the input does not support it."""

    mistakes: WeightedErrors
    data: DataAnalysis
    training: TrainingSet | None
    alarms: FalseAlarms
    unlabelled: Array  # by error: how likely a detector's false positive is a real object; NaN for the others
    missed_groups: list[MissedGroup]
    loose_boxes: dict[str, Array]  # the errors of each kind
    pairs: list[Pair]


def training_counts(training: TrainingSet | None, classes: Sequence[str]) -> Array | None:
    return None if training is None else np.array([training.by_class.get(name, 0) for name in classes])


def candidates(found: Findings, *, may_move_threshold: bool) -> Iterator[Advice]:
    mistakes, alarms, spots = found.mistakes, found.alarms, found.data.weak_spots
    if pixel_task := PixelTask.of(mistakes.task):
        yield from on_pixels(pixel_task, mistakes, spots, found.pairs)
        return
    unlabelled_class, unknown_class = unshared_classes(mistakes, found.training)
    yield from on_unshared(mistakes, unlabelled_class, unknown_class)

    accounted_for = unlabelled_class | unknown_class | labelled_twice(mistakes)
    for group in alarms.groups:
        accounted_for[group.rows] = True
    for missed in found.missed_groups:
        if missed.name:  # which says more than a slice that holds the same errors
            accounted_for[missed.rows] = True
    if mistakes.box_task:
        # No slice may send the user after hard negatives that lie on objects, labelled or not.
        accounted_for |= mistakes.is_fp & ~alarms.is_other
        yield from on_background(mistakes, alarms, found.unlabelled, unlabelled_class)
        if (counts := training_counts(found.training, mistakes.task.classes)) is not None:
            yield from on_underlabelled(mistakes, counts, alarms.is_other)
        yield from on_repeats(mistakes)
        yield from on_duplicates(mistakes)
        yield from on_loose_boxes(mistakes, found.loose_boxes)
        yield from on_unseen(mistakes, spots, found.missed_groups, accounted_for)
    else:
        yield from on_grouped_items(mistakes, alarms)
        yield from on_confident_errors(mistakes, accounted_for)

    yield from found.data.advice(mistakes, accounted_for)
    yield from on_missed_groups(mistakes, found.missed_groups, spots)
    yield from on_pairs(mistakes, found.pairs, unlabelled_class | unknown_class)
    if may_move_threshold:
        yield from on_threshold(mistakes, alarms)
