"""Advice on boxes that lie on an object, but twice over or too loosely."""

from collections.abc import Iterator, Mapping

import numpy as np

from hitmiss._core.abilities import BoxTask
from hitmiss._core.arrays import Array
from hitmiss._core.geometry import PointErrors
from hitmiss._core.messages import counted, quoted
from hitmiss._explain.findings import Advice
from hitmiss._explain.weighted_errors import WeightedErrors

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
        "Check the labels where objects touch, and that NMS does not remove the {box} of the one behind.",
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
    words = mistakes.run.task.words
    texts = {
        kind: [x.format(box=words.prediction, boxes=words.scored) for x in pair] for kind, pair in LOOSE_BOXES.items()
    }
    if points := mistakes.box_task and mistakes.box_task.point_errors(mistakes.run.threshold):
        texts["shifted"] = list(on_loose_poses(points))
    for kind, (todo, finding) in texts.items():
        rows = by_kind[kind]
        if len(rows):
            sides = ((mistakes.is_fp[rows].sum(), "false positive"), (mistakes.is_fn[rows].sum(), "miss"))
            errors = " and ".join(counted(count, noun) for count, noun in sides if count)
            yield mistakes.advice("tighten_boxes", todo, f"{finding}: {errors}.", rows)


def on_loose_poses(points: PointErrors) -> tuple[str, str]:
    """The cure, and what happens."""
    if points.mirrored and 2 * points.mirrored > points.poses:
        todo = "List the keypoints in one order on both sides, and check that flips in training swap left and right."
        return todo, f"Left and right are swapped in {points.mirrored:,} of {counted(points.poses, 'pose')}"
    worst = quoted(points.names[np.nanargmin(points.similarity)]) if points.labelled.any() else "any"
    todo = f"Place the keypoints better, above all {worst}: raise the input size, or the weight of the pose loss."
    return todo, "The predicted points stray from the labelled ones"


def on_duplicates(mistakes: WeightedErrors) -> Iterator[Advice]:
    task, boxes = mistakes.box_task, mistakes.table.boxes
    assert task and boxes
    drawn = mistakes.task.words.prediction
    rows = mistakes.worst_first(mistakes.caused_by("duplicate"))
    if len(rows):
        evidence = f"{counted(len(rows), drawn)} lay on an object that a better {drawn} had already found."
        yield mistakes.advice("suppress_duplicates", "Tighten duplicate suppression (NMS).", evidence, rows)

    rows = mistakes.worst_first(mistakes.caused_by("second_label"))
    if not len(rows):
        return
    is_counted = task.counted(mistakes.run.threshold)
    is_outscored = outscored_by_another_class(task, np.flatnonzero(is_counted))
    rows = rows[is_outscored[boxes.pred_row[rows]]]
    lost = int(np.count_nonzero(is_outscored & task.is_hit))
    if len(rows) > lost:
        evidence = f"{counted(len(rows), drawn)} gave a second class to an object that already had a better {drawn}."
        if lost:
            evidence += f" {counted(lost, 'true positive')} would go with them."
        todo = "Suppress duplicates across classes too."
        yield mistakes.advice("suppress_duplicates", todo, evidence, rows, net=len(rows) - lost)


def outscored_by_another_class(task: BoxTask, counted_rows: Array) -> Array:
    """Whether suppression across classes would remove each prediction. Of equal scores, the true positive stays."""
    boxes, scores = task.pred[counted_rows], task.scores[counted_rows]
    rival = task.nearest(boxes, boxes, task.iou, same_class=False)
    loses = np.where(task.is_hit[counted_rows], scores < scores[rival], scores <= scores[rival])
    is_outscored = np.zeros(len(task.pred), bool)
    is_outscored[counted_rows] = (rival >= 0) & loses
    return is_outscored
