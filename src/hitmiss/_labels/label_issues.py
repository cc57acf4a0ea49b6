"""Ranks the errors by how strongly they suggest a fault of the labels, and names the fault."""

import numpy as np

from hitmiss._core.abilities import BoxTask, InstanceTask, ItemTask, SpanTask
from hitmiss._core.arrays import Array, ratio
from hitmiss._core.boxes import corners, overlaps
from hitmiss._core.calibration import within_unit_range
from hitmiss._core.error_table import ErrorBoxes, ErrorTable
from hitmiss._core.frozen import Frozen
from hitmiss._core.run import Run

MISSING, WRONG_CLASS, REPEATED, MISPLACED, NO_ISSUE = "missing", "wrong_class", "repeated", "misplaced", ""

SAME_OBJECT = 0.75  # the IoU from which two boxes are taken to be drawn around one object
STRONG = 0.9  # the suspicion from which an issue is worth acting on unseen
UNSCORED = 0.5  # the confidence of a model that gives no scores
SIGN_ODDS = 3  # by which each sign of careless labelling multiplies the odds of a missing label
UNDERLABELLED = 0.25  # a class's share of the test labels, against its share of the training labels
FEWEST_EXPECTED = 20  # test labels of a class, for a shortfall to be more than chance


class LabelIssues(Frozen):
    """Columns with a row for each of the run's errors. `suspicion` lies in [0, 1], but it only ranks."""

    issue: Array
    suspicion: Array

    @property
    def ranked(self) -> Array:
        """The rows that have an issue, the most suspect first."""
        rows = np.flatnonzero(self.issue != NO_ISSUE)
        return rows[np.argsort(-self.suspicion[rows], kind="stable")]

    @property
    def strong(self) -> Array:
        return self.suspicion >= STRONG


def label_issues(run: Run, unlabelled: Array | None = None) -> LabelIssues:
    """`unlabelled` is, by error, how likely a false positive is a real object; NaN leaves that to the plain signs."""
    task = ItemTask.require(run.task, "A list of label issues")
    task.require_single_errors("A list of label issues")
    run.require_counts("A list of label issues")
    errors = task.errors(run.threshold)
    detector = BoxTask.of(task)
    if span_task := SpanTask.of(task):
        return span_issues(span_task, errors)
    if detector is None or errors.boxes is None:
        return item_issues(task, errors)
    missing = missing_label_signs(run)
    if unlabelled is not None:
        missing = np.where(np.isnan(unlabelled), missing, unlabelled)
    return box_issues(detector, errors, errors.boxes, missing)


def as_confidence(scores: Array) -> Array:
    """Scores in [0, 1] as they are. Others, such as logits, become the share of the scores that they exceed."""
    if within_unit_range(scores):
        return np.clip(scores, 0, 1).astype(float)
    return np.searchsorted(np.sort(scores), scores) / len(scores)


def item_issues(task: ItemTask, errors: ErrorTable) -> LabelIssues:
    """A classifier's label is the more suspect, the more the model prefers its own answer to it."""
    none = len(task.classes)
    suspicion = np.full(len(errors), UNSCORED)
    if task.picks_a_class and task.class_scores is not None:
        scores, answer = task.class_scores, np.minimum(errors.pred, none - 1)
        margin = scores[errors.item, answer] - scores[errors.item, errors.truth]
        suspicion = (1 + margin) / 2 if task.probabilities else as_confidence(margin)
    elif errors.score is not None:
        confidence = as_confidence(errors.score)
        suspicion = np.where(errors.is_fp, confidence, 1 - confidence)
    issue = np.where(errors.truth == none, MISSING, WRONG_CLASS)
    if task.picks_a_class:
        issue = np.where(errors.pred == none, NO_ISSUE, issue)  # to give no answer is not to dispute the label
    return LabelIssues(issue, np.where(issue == NO_ISSUE, 0, np.clip(suspicion, 0, 1)))


def span_issues(task: SpanTask, errors: ErrorTable) -> LabelIssues:
    """A label is the more suspect, the surer the model is of the span that disputes it."""
    assert errors.boxes is not None
    issue = np.select(list(map(errors.caused_by, task.causes["fp"])), [WRONG_CLASS, MISPLACED, MISSING], NO_ISSUE)
    confidence = np.r_[confidences(task), 0][errors.boxes.pred_row]
    return LabelIssues(np.where(errors.is_fp, issue, NO_ISSUE), np.where(errors.is_fp, confidence, 0))


def confidences(task: InstanceTask) -> Array:
    """The model's confidence in each prediction."""
    return as_confidence(task.scores) if task.scored else np.full(len(task.pred), UNSCORED)


def missing_label_signs(run: Run, train_counts: Array | None = None) -> Array:
    """For each error: how likely a detector's false positive is an unlabelled object, without a look at the image.

    The signs are its score, an image with no labels, and a class that the test set has nearly stopped labelling.
    `train_counts` are the training labels by class. Other errors get NaN.
    """
    task = BoxTask.require(run.task, "A search for missing labels")
    errors = task.errors(run.threshold)
    assert errors.boxes is not None
    false_positives = errors.boxes.pred_row[errors.is_fp]
    is_bare = np.bincount(task.truth.image, minlength=task.items.count) == 0
    is_underlabelled = underlabelled_classes(run, train_counts)
    signs = is_bare[task.pred.image[false_positives]].astype(int) + is_underlabelled[task.pred.label[false_positives]]
    confidence = confidences(task)[false_positives]
    raised = confidence * SIGN_ODDS**signs
    chance = np.full(len(errors), np.nan)
    chance[errors.is_fp] = raised / (raised + 1 - confidence)
    return chance


def underlabelled_classes(run: Run, train_counts: Array | None = None) -> Array:
    """For each class: whether a detector's test set has far fewer labels of it than there is reason to expect.

    The expectation is the class's share of the training labels. Without those, it is the number of its predictions
    that score as high as the typical true positive. A class with no label at all is then left out, since a model
    may simply know classes that the test set is not about.
    """
    task = BoxTask.require(run.task, "A search for missing labels")
    labelled = np.bincount(task.truth.label, minlength=len(task.classes))
    counted = task.counted(run.threshold)
    if train_counts is not None:
        expected = ratio(train_counts, train_counts.sum()) * labelled.sum()
    elif (counted & task.is_hit).any():
        is_sure = counted & (task.scores >= np.median(task.scores[counted & task.is_hit]))
        expected = np.where(labelled > 0, np.bincount(task.pred.label[is_sure], minlength=len(labelled)), 0)
    else:
        expected = np.zeros(len(labelled))
    return (expected >= FEWEST_EXPECTED) & (labelled < UNDERLABELLED * expected)


def renames_an_object(boxes: ErrorBoxes) -> Array:
    """Whether each error is a second class for the very object that a label is drawn around, not for a neighbour."""
    renames = boxes.cause == "second_label"
    renames[renames] = overlaps(boxes.own[renames], boxes.other[renames])[0] >= SAME_OBJECT
    return renames


def box_issues(task: BoxTask, errors: ErrorTable, boxes: ErrorBoxes, missing: Array) -> LabelIssues:
    """A fault that makes both a false positive and a false negative is listed once, at the false positive."""
    by_prediction = np.r_[confidences(task), 0]  # row -1, which is no prediction, reads as 0
    confidence = by_prediction[boxes.pred_row]
    for_the_label = by_prediction[np.r_[task.finder, -1][boxes.truth_row]]
    margin = confidence - for_the_label
    label_is_missed = np.isin(boxes.truth_row, boxes.truth_row[errors.is_fn])
    is_loose = errors.is_fp & errors.caused_by("loose_box")
    other_class = (errors.is_fp & errors.caused_by("wrong_class")) | renames_an_object(boxes)
    beside_a_label = is_loose | errors.caused_by("second_label")
    covered = overlaps(boxes.own, boxes.other)[1]
    repetition = repeated_labels(task, errors, boxes)
    # The first that fits: when it applies, the issue, and the suspicion.
    rules = [
        (errors.caused_by("background"), MISSING, missing),
        (other_class, WRONG_CLASS, margin),
        (is_loose & label_is_missed, MISPLACED, margin / 2),  # either box may be the one that is off
        (beside_a_label, MISSING, missing * (1 - covered)),  # a box within a labelled object is rather a part of it
        (errors.is_fn, REPEATED, repetition),
    ]
    applies, issues, suspicions = zip(*rules, strict=True)
    suspicion = np.select(applies, suspicions, 0)
    is_listed = (suspicion > 0) | errors.caused_by("background")
    return LabelIssues(np.where(is_listed, np.select(applies, issues, NO_ISSUE), NO_ISSUE), np.maximum(suspicion, 0))


def repeated_labels(task: BoxTask, errors: ErrorTable, boxes: ErrorBoxes) -> Array:
    """For each error: for a missed label that lies on another of its class, from 0 at `SAME_OBJECT` to 1 for a copy."""
    rows = np.flatnonzero(errors.is_fn)
    missed = boxes.truth_row[rows]
    found = np.setdiff1d(task.objects, missed, assume_unique=True)
    nearest = task.nearest(task.truth[missed], task.truth[found], SAME_OBJECT, same_class=True)
    twin = np.r_[found, -1][nearest]
    # Where the model missed both copies, the matcher pairs each with the last of equals, which is the one to keep.
    among_missed = np.r_[missed, -1][task.nearest(task.truth[missed], task.truth[missed], SAME_OBJECT, same_class=True)]
    twin = np.where((twin < 0) & (among_missed != missed), among_missed, twin)
    has_twin = twin >= 0
    iou = overlaps(boxes.own[rows[has_twin]], corners(task.truth.xywh[twin[has_twin]]))[0]
    repetition = np.zeros(len(errors))
    repetition[rows[has_twin]] = (iou - SAME_OBJECT) / (1 - SAME_OBJECT)
    return repetition
