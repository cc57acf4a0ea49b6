"""Advice for label maps. Pixels come in patches, so a pattern counts only if several images show it."""

from collections.abc import Iterator, Sequence

import numpy as np
from msgspec.structs import replace

from hitmiss._core.abilities import PixelTask
from hitmiss._core.arrays import Array, ratio
from hitmiss._core.counts import rate
from hitmiss._core.messages import amount, counted, percentage, quoted
from hitmiss._explain.findings import Advice, Pair
from hitmiss._explain.weak_spots import WeakSpot
from hitmiss._explain.weighted_errors import WeightedErrors
from hitmiss._options import Options

FEWEST_IMAGES = 3
LEAST_CONFUSED = 0.02  # of a class's pixels. Any two classes that touch trade a few along their border.
LEAST_MISSED = 0.05  # of a class's pixels. The smaller of two classes always loses more along their border.
MOST_OUTLIERS = 5
OUTLYING = 5  # an image's share of wrong pixels, against that of the other images
WORTH_A_LOOK = 0.2  # of all wrong pixels, in the outlying images


def on_pixels(
    task: PixelTask, mistakes: WeightedErrors, spots: Sequence[WeakSpot], pairs: Sequence[Pair]
) -> Iterator[Advice]:
    unshared = list(on_unshared(task, mistakes))
    yield from unshared
    one_sided = {name for advice in unshared for name in advice.classes}
    for spot in spots:
        if spot.column is not None:
            yield on_weak_slice(mistakes, spot)
        elif spot.value not in one_sided and is_badly_missed(mistakes, spot):
            yield on_weak_class(task, mistakes, spot)
    if len(task.classes) > 2:  # between two classes, every error is that one confusion
        yield from on_pairs(mistakes, [pair for pair in pairs if one_sided.isdisjoint(pair[:2])])
    yield from on_outliers(task, mistakes)


def images_among(mistakes: WeightedErrors, rows: Array) -> int:
    return len(np.unique(mistakes.item[rows]))


def is_badly_missed(mistakes: WeightedErrors, spot: WeakSpot) -> bool:
    return spot.rate >= LEAST_MISSED and images_among(mistakes, spot.rows) >= FEWEST_IMAGES


def on_unshared(task: PixelTask, mistakes: WeightedErrors) -> Iterator[Advice]:
    counts = task.counts(None)
    for is_lacking, labels, fault, remedy in (
        (
            counts.predicted == 0,
            mistakes.truth,
            "never predicted",
            f"train on it, rename it with {Options.class_map.flag}",
        ),
        (counts.support == 0, mistakes.pred, "never labelled", f"label it, rename it with {Options.class_map.flag}"),
    ):
        for label in np.flatnonzero(is_lacking):
            rows, name = mistakes.worst_first(labels == label), task.classes[label]
            images, pixels = images_among(mistakes, rows), counted(mistakes.weights[rows].sum(), "pixel")
            if images >= FEWEST_IMAGES:
                todo = f"{quoted(name)} is {fault}: {remedy}, or leave it out with {Options.exclude.flag}."
                evidence = f"The other side has it on {pixels} of {counted(images, 'image')}."
                yield replace(mistakes.advice("align_classes", todo, evidence, rows), classes=(name,))


def on_weak_slice(mistakes: WeightedErrors, spot: WeakSpot) -> Advice:
    evidence = f"In those, {percentage(spot.rate, 1)} of the pixels are wrong, against {percentage(spot.rest_rate, 1)}"
    todo = f"Collect more {spot.subject}."
    return mistakes.advice("collect_examples", todo, f"{evidence} in the rest.", spot.rows, round(spot.excess))


def on_weak_class(task: PixelTask, mistakes: WeightedErrors, spot: WeakSpot) -> Advice:
    label = task.classes.index(spot.value)
    iou = rate(task.counts(None), "jaccard")[label]
    evidence = (
        f"It has {percentage(spot.test_share, 1)} of the pixels, in {counted(task.examples()[label], 'image')}. "
        f"{percentage(spot.rate, 1)} of them are missed, against {percentage(spot.rest_rate, 1)} of the other "
        f"classes', and its IoU is {percentage(iou, 1)}. A small or thin class loses more along its borders, so see "
        "in the report's overlays whether whole patches are missed."
    )
    todo = f"Collect more images with {quoted(spot.value)}, or give it more weight in the loss."
    return mistakes.advice("collect_examples", todo, evidence, spot.rows, round(spot.excess))


def on_pairs(mistakes: WeightedErrors, pairs: Sequence[Pair]) -> Iterator[Advice]:
    """Both directions of a pair are one piece of work."""
    classes, both_ways = mistakes.task.classes, dict[frozenset[str], list[Pair]]()
    for pair in pairs:
        both_ways.setdefault(frozenset(pair[:2]), []).append(pair)
    for directions in both_ways.values():
        is_pair, sayings = np.zeros(len(mistakes.item), bool), []
        for truth, pred, pixels, support in directions:
            is_pair |= (mistakes.truth == classes.index(truth)) & (mistakes.pred == classes.index(pred))
            sayings.append(f"{percentage(pixels / support, 1)} of {quoted(truth)} was called {quoted(pred)}")
        rows, (one, other) = mistakes.worst_first(is_pair), directions[0][:2]
        images = images_among(mistakes, rows)
        if images >= FEWEST_IMAGES and any(pair.errors >= LEAST_CONFUSED * pair.support for pair in directions):
            pixels_in = f"{amount(mistakes.weights[rows].sum())} pixels in {counted(images, 'image')}"
            brief = f"{', and '.join(sayings)}: {pixels_in}."
            todo = f"Teach the model to tell {quoted(one)} from {quoted(other)}."
            evidence = f"{brief} Where the two touch, this includes borders that are only drawn a little apart."
            advice = mistakes.advice("separate_classes", todo, evidence, rows)
            yield replace(advice, brief=brief, classes=(one, other))


def on_outliers(task: PixelTask, mistakes: WeightedErrors) -> Iterator[Advice]:
    """A few images that are far worse than all the others often have a wrong mask, or that of another image."""
    n, wrong = task.by_image.n, task.by_image.wrong
    suspects = task.worst_images[: min(MOST_OUTLIERS, task.size // 10)]
    others = ratio(wrong.sum() - wrong[suspects].sum(), n.sum() - n[suspects].sum())
    outliers = suspects[wrong[suspects] > OUTLYING * others * n[suspects]]
    if wrong[outliers].sum() > WORTH_A_LOOK * wrong.sum():
        evidence = (
            f"{percentage(wrong[outliers].sum() / wrong.sum())} of the wrong pixels lie in {len(outliers)} of the "
            f"{task.size:,} images. Either their labels are wrong, or they show something new to the model."
        )
        rows = mistakes.worst_first(np.isin(mistakes.item, outliers))
        yield mistakes.advice("review_labels", "Check the labels of the worst images.", evidence, rows)
