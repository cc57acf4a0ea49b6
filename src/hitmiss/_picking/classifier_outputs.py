"""A classifier's predictions, as the evaluation understands them: its classes, its threshold and its kind of task."""

from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from hitmiss._core.arrays import Array, spread
from hitmiss._core.labels import Labels
from hitmiss._core.run import Run
from hitmiss._core.task import passes
from hitmiss._picking.error_chance import SMALLEST, bare, distance_from, log_odds, threshold_signs
from hitmiss._picking.pool import ModelOutputs
from hitmiss._tasks.classification.by_class import ByClass

BLOCK = 2**16  # rows of scores that are worked on at once
GLANCE = 1000  # rows that show whether scores are probabilities


class Predicted(NamedTuple):
    """As in `Predictions`, with the evaluation's name for every class."""

    pred: Labels | ByClass | None = None
    scores: Array | ByClass | None = None
    confidences: Array | None = None

    @property
    def size(self) -> int:
        return next(len(values) for values in self if values is not None)

    @property
    def is_scored(self) -> bool:
        return self.scores is not None or self.confidences is not None


def outputs_of(given: Predicted, run: Run) -> ModelOutputs:
    if not run.task.profile.one_class_per_item:
        return multilabel_outputs(given, run)
    return multiclass_outputs(given, run) if run.task.positive is None else binary_outputs(given, run)


def binary_outputs(given: Predicted, run: Run) -> ModelOutputs:
    task, positive = run.task, run.task.positive
    assert positive is not None
    flagged = None if given.pred is None else given.pred.among(task.classes) == positive
    scores = given.scores.among(task.judged)[:, 0] if isinstance(given.scores, ByClass) else given.scores
    if given.confidences is not None and flagged is not None and task.probabilities:
        scores = np.where(flagged, given.confidences, 1 - given.confidences)
    if scores is None:
        assert flagged is not None
        return bare(np.where(flagged, positive, 1 - positive), flagged)
    threshold = binary_threshold(run)
    if flagged is None or run.threshold is not None:
        flagged = task.stated(scores) >= threshold
    distance = distance_from(task.stated(threshold), scores, task.probabilities)
    outputs = bare(np.where(flagged, positive, 1 - positive), flagged)
    return replace(outputs, doubt=-distance, signs=threshold_signs(flagged, distance))


def binary_threshold(run: Run) -> float:
    """Where the model's own labels count, the threshold that flags as many test items as they do."""
    if run.threshold is not None:
        return float(np.max(run.threshold))
    if not run.task.scored:
        return 0.5
    curve, own = run.task.curve(), run.task.overall(run.task.counts(None))
    place = np.searchsorted(curve.counts.tp + curve.counts.fp, own.tp + own.fp)
    return float(curve.thresholds[np.clip(place, 1, len(curve.thresholds) - 1)])


def multiclass_outputs(given: Predicted, run: Run) -> ModelOutputs:
    task = run.task
    answers = None if given.pred is None else given.pred.among(task.classes)
    best_score, signs, doubt, probabilities = given.confidences, {}, np.zeros(given.size), None
    if isinstance(given.scores, ByClass):
        scores = given.scores.among(task.classes)
        if answers is None or run.threshold is not None:
            answers = scores.argmax(axis=1)
        runner_up, best_score = top_two(scores).T
        doubt = runner_up - best_score
        signs["runner_up"] = np.log(runner_up.clip(SMALLEST)) if task.probabilities else runner_up
        if task.probabilities and given.scores[spread(len(scores), GLANCE)].are_probabilities():
            probabilities = scores
    elif best_score is not None:
        doubt = -best_score
    assert answers is not None
    if best_score is not None:
        signs["best"] = log_odds(best_score) if task.probabilities else best_score
        if run.threshold is not None:
            is_answered = passes(best_score, answers, run.threshold)
            answers, signs["answered"] = np.where(is_answered, answers, len(task.classes)), is_answered.astype(float)
    return replace(bare(answers), doubt=doubt, signs=signs, probabilities=probabilities)


def top_two(scores: Array) -> Array:
    """For each row: the second highest, then the highest."""
    if scores.shape[1] == 1:
        return np.repeat(scores, 2, axis=1)
    parts = [scores[start : start + BLOCK] for start in range(0, len(scores), BLOCK)]
    return np.vstack([np.partition(part, -2, axis=1)[:, -2:].astype(float) for part in parts])


def multilabel_outputs(given: Predicted, run: Run) -> ModelOutputs:
    """The one answer is that all of an item's labels are right."""
    outputs = bare(np.zeros(given.size, int))
    if not isinstance(given.scores, ByClass):
        return outputs
    scores = given.scores.among(run.task.classes)
    own_threshold = 0.5 if run.task.probabilities else 0.0
    threshold = np.array(own_threshold if run.threshold is None else run.threshold)
    parts = [scores[start : start + BLOCK] for start in range(0, len(scores), BLOCK)]
    closest = np.vstack([top_two(-distance_from(threshold, part, run.task.probabilities)) for part in parts])
    signs = {"closest": closest[:, 1], "next_closest": closest[:, 0], "labels": (scores >= threshold).sum(axis=1)}
    return replace(outputs, doubt=closest[:, 1], signs=signs)
