"""Gathers the advice that the findings support into a short list: one entry for each kind of work, the best first."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from msgspec.structs import replace

from hitmiss._core.abilities import BoxTask, PixelTask, SpanTask, entry_for
from hitmiss._core.arrays import Array, take
from hitmiss._core.frozen import Frozen
from hitmiss._core.task import Task
from hitmiss._explain.advice.on_boxes import on_loose_boxes, on_misplaced_boxes
from hitmiss._explain.advice.on_classes import on_pairs, on_unshared, unshared_classes
from hitmiss._explain.advice.on_duplicates import on_duplicates
from hitmiss._explain.advice.on_false_positives import on_background, on_grouped_items
from hitmiss._explain.advice.on_labels import (
    labelled_twice,
    on_confident_errors,
    on_repeats,
    on_underlabelled,
    on_wrong_labels,
)
from hitmiss._explain.advice.on_misses import on_missed_groups, on_tiny_objects, on_unseen
from hitmiss._explain.advice.on_pixels import on_pixels
from hitmiss._explain.advice.on_spans import on_spans
from hitmiss._explain.advice.on_threshold import on_threshold
from hitmiss._explain.data_analysis import DataAnalysis
from hitmiss._explain.findings import Advice, FalsePositives, MissedGroup, Pair
from hitmiss._explain.training import TrainingSet
from hitmiss._explain.weighted_errors import WeightedErrors
from hitmiss._labels.verdicts import Verdicts

if TYPE_CHECKING:
    from hitmiss._explain.probing.probes import Probing

MOST_ENTRIES, MOST_PARTS = 8, 4
FEWEST_BOXES = 4  # errors, for advice to a detector
LEAST_SHARE = 0.01  # of the errors, or of their cost, for an entry
LEAST_PART = 0.1  # of its entry's first part
MATERIAL = 0.1  # of the errors: from here, doubt about the labels is doubt about the metrics


class Findings(Frozen):
    """Each list has the most important first, and is empty where the input does not support it."""

    mistakes: WeightedErrors
    data: DataAnalysis
    training: TrainingSet | None
    false_positives: FalsePositives
    unlabelled: Array  # by error: how likely a detector's false positive is a real object; NaN for the others
    missed_groups: list[MissedGroup]
    loose_boxes: dict[str, Array]  # the errors of each kind
    pairs: list[Pair]
    probing: "Probing | None"
    verdicts: Verdicts


def training_counts(training: TrainingSet | None, classes: Sequence[str]) -> Array | None:
    return None if training is None else np.array([training.by_class.get(name, 0) for name in classes])


class Accounts(NamedTuple):
    """Masks over the errors: what is known of each before a task gives its own advice."""

    unlabelled_class: Array
    is_settled: Array  # by a verdict against its label, or by a probe
    is_judged: Array
    accounted_for: Array  # so that no slice needs to explain it


def on_detections(found: Findings, known: Accounts) -> Iterator[Advice]:
    mistakes, false_positives = found.mistakes, found.false_positives
    yield from on_background(mistakes, false_positives, found.unlabelled, known.unlabelled_class | known.is_settled)
    if (counts := training_counts(found.training, mistakes.task.classes)) is not None:
        yield from on_underlabelled(mistakes, counts, false_positives.is_other | known.is_judged)
    yield from on_repeats(mistakes, known.is_judged)
    yield from on_duplicates(mistakes)
    yield from on_loose_boxes(mistakes, found.loose_boxes)
    if found.probing is None:  # which has tried a larger input
        yield from on_tiny_objects(mistakes)
    yield from on_unseen(mistakes, found.data.weak_spots, found.missed_groups, known.accounted_for)


def on_extractions(found: Findings, known: Accounts) -> Iterator[Advice]:
    return on_spans(SpanTask.require(found.mistakes.task, "Advice"), found.mistakes, found.training, known.is_judged)


def on_items(found: Findings, known: Accounts) -> Iterator[Advice]:
    yield from on_grouped_items(found.mistakes, found.false_positives)
    yield from on_confident_errors(found.mistakes, known.accounted_for | known.is_judged)


OWN_ADVICE = {BoxTask: on_detections, SpanTask: on_extractions, Task: on_items}


def accounts_of(found: Findings, unlabelled_class: Array, unknown_class: Array) -> Accounts:
    mistakes, verdicts = found.mistakes, found.verdicts
    is_settled = verdicts.label_wrong.copy()
    if found.probing:
        is_settled[found.probing.explained] = True
    accounted_for = unlabelled_class | unknown_class | labelled_twice(mistakes) | is_settled
    for group in found.false_positives.groups:
        accounted_for[group.rows] = True
    for missed in found.missed_groups:
        if missed.name:  # which says more than a slice that holds the same errors
            accounted_for[missed.rows] = True
    if mistakes.box_task:  # no slice may send the user after hard negatives that lie on objects, labelled or not
        accounted_for |= mistakes.is_fp & ~found.false_positives.is_other
    return Accounts(unlabelled_class, is_settled, verdicts.label_wrong | verdicts.model_wrong, accounted_for)


def candidates(found: Findings, *, may_move_threshold: bool) -> Iterator[Advice]:
    mistakes, spots = found.mistakes, found.data.weak_spots
    if pixel_task := PixelTask.of(mistakes.task):  # it has no single errors to account for
        yield from on_pixels(pixel_task, mistakes, spots, found.pairs)
        return
    if mistakes.box_task and (misplaced := on_misplaced_boxes(mistakes)):
        yield misplaced
        return
    unlabelled_class, unknown_class = unshared_classes(mistakes, found.training)
    known = accounts_of(found, unlabelled_class, unknown_class)
    yield from on_unshared(mistakes, unlabelled_class, unknown_class)
    yield from on_wrong_labels(mistakes, found.verdicts.label_wrong)
    yield from entry_for(mistakes.task, OWN_ADVICE)(found, known)
    yield from found.data.advice(mistakes, known.accounted_for, found.probing.settled if found.probing else ())
    yield from on_missed_groups(mistakes, found.missed_groups, spots, known.is_settled)
    yield from on_pairs(mistakes, found.pairs, unlabelled_class | unknown_class)
    if may_move_threshold:
        yield from on_threshold(mistakes, found.false_positives)


def priority(advice: Advice) -> float:
    """Advice that names no cause seldom brings all that it could."""
    return advice.gain / 2 if advice.is_remainder else advice.gain


def stake(advice: Advice) -> float:
    """Unlike the gain, it is positive for a threshold that serves F1 at the price of more errors."""
    return advice.errors if advice.cost is None else advice.cost


def ranked(proven: Sequence[Advice], advice: Iterable[Advice], mistakes: WeightedErrors) -> list[Advice]:
    """Leakage and what the probes have proven come first; then doubt about the labels, by which all work is judged."""
    by_action = dict[str, list[Advice]]()
    for part in sorted(advice, key=lambda each: each.gain, reverse=True):
        if part.errors >= FEWEST_BOXES or not mistakes.box_task or part.action == "remove_leakage":
            by_action.setdefault(part.action, []).append(part)
    total = mistakes.total
    errors = max(total.fp, total.fn)
    everything = mistakes.cost(total.fp, total.fn) or errors
    # A classifier's confident errors may as well be overconfidence, so only a detector's labels are in such doubt.
    doubts = {"align_classes", "review_labels", "check_false_alarms"} if mistakes.box_task else {"align_classes"}

    leakage = by_action.pop("remove_leakage", [])
    entries = sorted((joined(parts, mistakes) for parts in by_action.values()), key=priority, reverse=True)
    first, later = [], []
    for entry in entries:
        if entry.action in doubts and entry.errors > MATERIAL * errors:
            first.append(entry)
        elif stake(entry) > LEAST_SHARE * everything:
            later.append(entry)
    return [*leakage, *proven, *first, *later][:MOST_ENTRIES]


def joined(parts: list[Advice], mistakes: WeightedErrors) -> Advice:
    """The first part leads, and the others become its details. An error that two parts share counts once."""
    entry, *others = sorted(parts, key=lambda part: part.is_remainder)
    if entry.threshold is not None:  # one threshold for all classes and one for a class are alternatives
        others = [part for part in others if len(part.classes) == len(entry.classes) == 1]
    least = LEAST_PART * stake(entry)
    for part in others:
        is_new = ~np.isin(part.rows, entry.rows)
        share = float(np.average(is_new, weights=take(mistakes.table.pixels, part.rows))) if len(is_new) else 1
        is_full = 1 + len(entry.details) >= MOST_PARTS and not part.is_remainder
        if share < 1 / 2 or stake(part) <= least or is_full:
            continue
        rows = np.r_[entry.rows, part.rows[is_new]]
        entry = replace(
            entry,
            errors=entry.errors + mistakes.rounded(share * part.errors),
            net=entry.net + mistakes.rounded(share * part.net),
            cost=None if entry.cost is None or part.cost is None else entry.cost + share * part.cost,
            classes=tuple(name for name, _ in mistakes.class_counts(rows)) or merged(entry.classes, part.classes),
            details=(*entry.details, part.brief or part.sentence, *part.details),
            rows=rows,
            rows_of_details=entry.rows_of_details + int(is_new.sum()),
        )
    return entry


def merged(names: tuple[str, ...], more: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys([*names, *more]))
