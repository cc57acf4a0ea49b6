"""Advice on boxes that lie on an object too loosely, or hardly ever on one."""

from collections.abc import Iterator, Mapping

import numpy as np

from hitmiss._core.arrays import Array
from hitmiss._core.geometry import PointErrors
from hitmiss._core.messages import amount, counted, quoted
from hitmiss._explain.findings import Advice
from hitmiss._explain.weighted_errors import WeightedErrors

FEWEST_MISPLACED, HARDLY_ANY = 30, 0.02  # errors of each kind; and their share that may match by luck
# By kind of loose box: the cure, and what happens. A repeated label has advice of its own.
LOOSE_BOXES = {
    "several": (
        "Train on more crowded scenes, with a label for each object.",
        "One {box} is drawn around several objects",
    ),
    "part": (
        "Suppress a {box} that lies inside a better one of its class, which NMS by IoU lets through.",
        "A {box} is drawn on a part of an object that was already found",
    ),
    "neighbour": (
        "Check the labels where objects touch.",
        "A {box} or an object lies beside an object that was found",
    ),
    "too_small": (
        "Check that the test and training labels are drawn equally wide, with or without hidden parts.",
        "The label is wider than the predicted {box}",
    ),
    "too_large": (
        "Check that the test and training labels are drawn equally tight, with or without attached parts.",
        "The predicted {box} is wider than the label",
    ),
    "shifted": (
        "Place the {boxes} better: raise the input size, or the weight of the {box} loss.",
        "The predicted {box} is shifted from the label",
    ),
}


def on_loose_boxes(mistakes: WeightedErrors, by_kind: Mapping[str, Array]) -> Iterator[Advice]:
    """Only on the commonest kind."""
    words = mistakes.run.task.words
    texts = {
        kind: [x.format(box=words.prediction, boxes=words.scored) for x in pair] for kind, pair in LOOSE_BOXES.items()
    }
    if points := mistakes.box_task and mistakes.box_task.point_errors(mistakes.run.threshold):
        texts["shifted"] = list(on_loose_poses(points))
    kind = max(texts, key=lambda kind: len(by_kind[kind]))
    if len(rows := by_kind[kind]):
        (todo, finding), loose = texts[kind], sum(map(len, by_kind.values()))
        if kind == "neighbour" and mistakes.is_fn[rows].mean() > 1 / 2:
            todo += f" Check too that NMS does not remove the {words.prediction} of the one behind."
        sides = ((mistakes.is_fp[rows].sum(), "false positive"), (mistakes.is_fn[rows].sum(), "miss"))
        errors = " and ".join(counted(count, noun) for count, noun in sides if count)
        share = f", of {loose:,} errors from loose {words.scored}" if loose > len(rows) else ""
        yield mistakes.advice("tighten_boxes", todo, f"{finding}: {errors}{share}.", rows)


def on_misplaced_boxes(mistakes: WeightedErrors) -> Advice | None:
    """Where hardly any box lies on an object, all other advice would have the user train against the objects."""
    total, words = mistakes.total, mistakes.task.words
    on_objects = total.tp + (mistakes.is_fp & mistakes.caused_by("wrong_class")).sum()
    if min(total.fp, total.fn) < FEWEST_MISPLACED or on_objects > HARDLY_ANY * min(total.fp, total.fn):
        return None
    todo = (
        "Check that the predictions are in the pixels of the labelled images, not of a resized or padded input, "
        "and that each is given to the right image."
    )
    evidence = (
        f"Of {amount(total.predicted)} {words.scored}, {amount(on_objects)} match an object of any class. "
        "If the coordinates are right, the model has not learned these objects yet."
    )
    return mistakes.advice("check_coordinates", todo, evidence, mistakes.worst_first(mistakes.is_fp | mistakes.is_fn))


def on_loose_poses(points: PointErrors) -> tuple[str, str]:
    """The cure, and what happens."""
    if points.mirrored and 2 * points.mirrored > points.poses:
        todo = "List the keypoints in one order on both sides, and check that flips in training swap left and right."
        return todo, f"Left and right are swapped in {points.mirrored:,} of {counted(points.poses, 'pose')}"
    worst = quoted(points.names[np.nanargmin(points.similarity)]) if points.labelled.any() else "any"
    todo = f"Place the keypoints better, above all {worst}: raise the input size, or the weight of the pose loss."
    return todo, "The predicted points stray from the labelled ones"
