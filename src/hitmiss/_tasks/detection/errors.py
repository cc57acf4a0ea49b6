"""A detector's errors at one threshold: which belong together, and what caused each."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from hitmiss._core.arrays import Array, inverse, pick
from hitmiss._core.boxes import Boxes, corners
from hitmiss._core.error_table import ErrorBoxes, ErrorTable, threshold_range
from hitmiss._core.fingerprints import combined, occurrence, of_numbers, of_texts
from hitmiss._core.immutable import immutable
from hitmiss._tasks.detection._matching import Relation
from hitmiss._tasks.detection.dataset import Dataset
from hitmiss._tasks.detection.matching import exempt, partners

FP_CAUSES = ("wrong_class", "duplicate", "second_label", "loose_box", "background")
FN_CAUSES = ("wrong_class", "low_score", "loose_box", "unseen")
LOOSE = 0.1


def first_that_fits(candidates: list[Array]) -> tuple[Array, Array]:
    """The number of the first candidate that is not -1, and its value. Where none fits, one more, and -1."""
    table = np.stack([*candidates, np.full(len(candidates[0]), -1)])
    cause = np.vstack([table[:-1] >= 0, np.ones(table.shape[1], bool)]).argmax(axis=0)
    return cause, table[cause, np.arange(table.shape[1])]


@immutable
class BoxErrors:
    dataset: Dataset
    counted: Array  # by prediction: whether it is a TP or an FP
    finder: Array  # by truth: the prediction that matches it at any threshold, or -1
    fp: Array  # predictions, by falling score
    fn: Array  # truths

    @cached_property
    def mistaken_for(self) -> Array:
        """By FP: the place among the FNs of the object that it gave the wrong class, or -1."""
        dataset = self.dataset
        alarms, missed = dataset.pred[self.fp], dataset.truth[self.fn]
        return partners(dataset, alarms, missed, dataset.protocol.iou, Relation.OTHER_CLASS, exclusive=True)

    def _nearest(self, seekers: Boxes, boxes: Boxes, rows: Array, level: float, relation: Relation) -> Array:
        has_seeker = np.bincount(seekers.image, minlength=self.dataset.images.count) > 0
        rows = rows[has_seeker[boxes.image[rows]]]
        return pick(rows, partners(self.dataset, seekers, boxes[rows], level, relation), -1)

    @cached_property
    def fp_causes(self) -> tuple[Array, Array]:
        """By FP: its place in FP_CAUSES, and the truth involved or -1."""
        alarms, objects, iou = (
            self.dataset.pred[self.fp],
            np.flatnonzero(~exempt(self.dataset)),
            self.dataset.protocol.iou,
        )
        tests = ((iou, Relation.SAME_CLASS), (iou, Relation.OTHER_CLASS), (LOOSE, Relation.SAME_CLASS))
        near = [self._nearest(alarms, self.dataset.truth, objects, *test) for test in tests]
        return first_that_fits([pick(self.fn, self.mistaken_for, -1), *near])

    @cached_property
    def fn_causes(self) -> tuple[Array, Array]:
        """By FN: its place in FN_CAUSES, and the prediction involved or -1."""
        missed, counted = self.dataset.truth[self.fn], np.flatnonzero(self.counted)
        mistaken = pick(self.fp, inverse(self.mistaken_for, len(self.fn)), -1)
        loose = self._nearest(missed, self.dataset.pred, counted, LOOSE, Relation.SAME_CLASS)
        return first_that_fits([mistaken, self.finder[self.fn], loose])

    def table(self, fingerprints: tuple[Array, Array]) -> ErrorTable:
        """The FPs, then the FNs. `fingerprints` are those of all true boxes, and of all predicted ones."""
        truth, pred, none = self.dataset.truth, self.dataset.pred, len(self.dataset.classes)
        (fp_cause, objects), (fn_cause, predictions) = self.fp_causes, self.fn_causes
        truth_row, pred_row = np.r_[objects, self.fn], np.r_[self.fp, predictions]
        is_fp = np.arange(len(truth_row)) < len(self.fp)
        predicted, true = corners(pick(pred.xywh, pred_row, np.nan)), corners(pick(truth.xywh, truth_row, np.nan))
        deciding = np.r_[self.fp, self.finder[self.fn]]  # the prediction whose score makes or mends the error
        above, up_to = threshold_range(is_fp, None if pred.score is None else pick(pred.score, deciding, -np.inf))
        return ErrorTable(
            items=self.dataset.images,
            item=np.r_[pred.image[self.fp], truth.image[self.fn]],
            is_fp=is_fp,
            is_fn=~is_fp,
            truth=pick(truth.label, truth_row, none),
            pred=pick(pred.label, pred_row, none),
            score=None if pred.score is None else pick(pred.score, pred_row, np.nan),
            above=above,
            up_to=up_to,
            fingerprint=np.r_[fingerprints[1][self.fp], fingerprints[0][self.fn]],
            boxes=ErrorBoxes(
                cause=np.r_[np.array(FP_CAUSES)[fp_cause], np.array(FN_CAUSES)[fn_cause]],
                own=np.where(is_fp[:, None], predicted, true),
                other=np.where(is_fp[:, None], true, predicted),
                truth_row=truth_row,
                pred_row=pred_row,
            ),
        )


def fingerprints_of(boxes: Boxes, classes: Sequence[str], side: str) -> Array:
    """Of each box's side, class, place and score. Exact copies in one image are told apart by their order."""
    numbers = boxes.xywh if boxes.score is None else np.c_[boxes.xywh, boxes.score]
    content = combined(of_texts(f"{side} {name}" for name in classes)[boxes.label], *of_numbers(numbers).T)
    return combined(content, occurrence(combined(content, boxes.image.astype(np.uint64))))
