"""Advice on false positives that may be look-alikes or missing labels. Their cures are opposite."""

from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace

from hitmiss._core.arrays import Array
from hitmiss._core.messages import counted, percentage, quoted
from hitmiss._explain.advice.on_labels import cut_off
from hitmiss._explain.appearance.crop_sampling import FEWEST_FALSE_POSITIVES
from hitmiss._explain.findings import Advice, FalsePositives, Group
from hitmiss._explain.weighted_errors import WeightedErrors

MOSTLY = 0.75
FEWEST_NEGATIVES = 10  # scattered false positives, for a verdict on them to hold as a whole
MOSTLY_SETTLED = 1 / 2  # beyond this share, the rest is no work of its own
MOST_GROUPS = 3


def on_background(
    mistakes: WeightedErrors, false_positives: FalsePositives, suspicion: Array, set_aside: Array
) -> Iterator[Advice]:
    """For a detector. `suspicion` ranks missing labels; `set_aside` marks the errors that have other advice."""

    def most_suspect_first(chosen: Array) -> Array:
        rows = np.flatnonzero(chosen)
        return rows[np.argsort(-suspicion[rows], kind="stable")]

    background = mistakes.caused_by("background") & ~set_aside
    is_open = background & ~false_positives.is_other & ~false_positives.needs_no_label
    real = most_suspect_first(background & false_positives.is_real)
    if len(real) >= FEWEST_FALSE_POSITIVES:
        is_open[real] = False
        yield missing_labels(mistakes, real, int(np.count_nonzero(background)))
    yield from lookalikes(mistakes, false_positives, background)
    unsettled = most_suspect_first(is_open)
    if len(unsettled) > (1 - MOSTLY_SETTLED) * np.count_nonzero(background & ~false_positives.needs_no_label):
        drawn = mistakes.task.words.prediction
        evidence = (
            f"{counted(len(unsettled), drawn)} lay where there is no label: {mistakes.classes_in(unsettled)}."
            f"{in_bare_images(mistakes, unsettled)} Label those that are real, and train against the others. "
            "Until then, precision may read too low."
        )
        todo = "Look at the false positives on the background: are they unlabelled objects, or other things?"
        advice = mistakes.advice("check_false_alarms", todo, evidence, unsettled)
        yield replace(advice, details=places_to_start(mistakes, false_positives.groups, is_open))


def on_grouped_items(mistakes: WeightedErrors, false_positives: FalsePositives) -> Iterator[Advice]:
    """For a classifier."""
    for group in false_positives.groups:
        name = quoted(group.label)
        wrong = f"{len(group.rows):,} items wrongly called {name}"
        likeness = "are confident, and look like the true ones" if group.like_truth else likeness_of(group)
        if false_positives.is_real[group.rows].all():
            action, todo = "review_labels", f"Check whether these items are {name} after all."
        elif false_positives.is_other[group.rows].all():
            action, todo = "label_lookalike", f"Label more items like those taken for {name}."
        else:
            action, todo = (
                "check_false_alarms",
                f"Look at the items taken for {name}: is the label wrong, or the model?",
            )
        yield mistakes.advice(action, todo, f"{wrong} {likeness}.", group.rows)


def likeness_of(group: Group) -> str:
    return f"look like the same thing: {group.name}" if group.name else "look alike"


def missing_labels(mistakes: WeightedErrors, rows: Array, background: int) -> Advice:
    total, image_count = mistakes.total, len(np.unique(mistakes.item[rows]))
    precision = (total.tp + len(rows)) / (total.tp + total.fp)
    evidence = (
        f"About {len(rows):,} of the {background:,} false positives on the background look like real, unlabelled "
        f"objects, in {counted(image_count, 'image')}: {mistakes.classes_in(rows)}.{in_bare_images(mistakes, rows)} "
        f"With them labelled, precision would be {percentage(precision, 1)}, not {percentage(total.precision, 1)}."
    )
    at_border = np.count_nonzero(cut_off(mistakes)[rows])
    if at_border > len(rows) / 3:
        evidence += f" {at_border:,} are cut off by the border, so first settle how much of an object earns a label."
    todo = "Add the missing labels, and check the training set for the same gaps."
    return mistakes.advice("review_labels", todo, evidence, rows)


def in_bare_images(mistakes: WeightedErrors, rows: Array) -> str:
    assert mistakes.box_task
    count = np.count_nonzero(~np.isin(mistakes.item[rows], mistakes.box_task.truth.image))
    # With a filter, an image may have labels of the classes that were left out.
    if count < FEWEST_FALSE_POSITIVES or mistakes.run.wanted:
        return ""
    return f" {count:,} are in images with no labels at all."


def lookalikes(mistakes: WeightedErrors, false_positives: FalsePositives, background: Array) -> Iterator[Advice]:
    words = mistakes.task.words
    at_border, scattered = cut_off(mistakes), background & false_positives.is_other
    others, every = int(scattered.sum()), int(background.sum())
    overall = f" Of all {every:,} on the background, about {others:,} are other things." if others > every / 2 else ""
    for group in false_positives.groups:
        if not false_positives.is_other[group.rows].all():
            continue
        scattered[group.rows] = False
        name = quoted(group.label)
        evidence = f"{len(group.rows):,} false {name} {words.scored} {likeness_of(group)}."
        if at_border[group.rows].mean() > MOSTLY:
            evidence += " They lie at the border, so check first that they are not parts of true ones."
        thing = f"the {group.name}" if group.name else "the look-alike"
        todo = f"Label {thing} that is taken for {name}, as a class of its own or as hard negatives."
        advice = mistakes.advice("label_lookalike", todo, f"{evidence}{overall}", group.rows)
        yield replace(advice, brief=f"{evidence} See {advice.examples[0]}.")
    # Where most of a class's false positives are real, a few that look odd may well be real too.
    other, real = (
        np.bincount(mistakes.pred, x, len(mistakes.task.classes) + 1)
        for x in (false_positives.is_other, false_positives.is_real)
    )
    rows = mistakes.worst_first(scattered & ((other > 2 * real)[mistakes.pred] | false_positives.is_judged))
    if len(rows) >= FEWEST_NEGATIVES or (scattered & false_positives.is_judged).any():
        evidence = f"{len(rows):,} scattered false positives are other things: {mistakes.classes_in(rows)}."
        todo = f"Add hard negatives: training images of the other things that draw {words.scored}."
        yield replace(mistakes.advice("label_lookalike", todo, evidence, rows), is_remainder=True)


def places_to_start(mistakes: WeightedErrors, groups: list[Group], is_open: Array) -> tuple[str, ...]:
    open_groups = [group for group in groups if is_open[group.rows].any()]
    return tuple(
        f"{len(group.rows):,} false {quoted(group.label)} {mistakes.task.words.scored} look like "
        f"{'the true ones' if group.like_truth else 'each other'}, so one look may settle them all. "
        f"See {mistakes.examples(group.rows)[0]}."
        for group in open_groups[:MOST_GROUPS]
    )
