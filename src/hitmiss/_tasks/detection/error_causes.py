"""A detector's errors at one threshold: what caused each, and the predictions with those of one cause fixed."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
from msgspec.structs import replace

from hitmiss._core.arrays import Array, bin_counts, inverse, pick
from hitmiss._core.boxes import Boxes, corners
from hitmiss._core.confusion import Confusion
from hitmiss._core.counts import Counts
from hitmiss._core.error_table import NO_ROWS, ErrorBoxes, ErrorTable, threshold_range
from hitmiss._core.fingerprints import combined, occurrence, of_numbers, of_texts
from hitmiss._core.frozen import Frozen
from hitmiss._core.ranking import by_falling
from hitmiss._tasks.detection._matching import Relation
from hitmiss._tasks.detection.dataset import Dataset
from hitmiss._tasks.detection.matching import exempt, partners, scores_of

FP_CAUSES = ("wrong_class", "duplicate", "second_label", "loose_box", "background")
FN_CAUSES = ("wrong_class", "low_score", "loose_box", "unseen")
LOOSE = 0.1
Cause = tuple[str, str]  # such as ("fp", "duplicate")


def in_image_order(rows: Array, boxes: Boxes) -> Array:
    """Rather than by place in the file, so that the order of merged parts does not show."""
    return rows[np.argsort(boxes.image[rows], kind="stable")]


def in_choosing_order(false_positives: Array, pred: Boxes) -> Array:
    return by_falling(scores_of(pred), in_image_order(false_positives, pred))


def first_that_fits(candidates: list[Array]) -> tuple[Array, Array]:
    """The number of the first candidate that is not -1, and its value. Where none fits, one more, and -1."""
    table = np.stack([*candidates, np.full(len(candidates[0]), -1)])
    cause = np.vstack([table[:-1] >= 0, np.ones(table.shape[1], bool)]).argmax(axis=0)
    return cause, table[cause, np.arange(table.shape[1])]


class BoxErrors(Frozen):
    dataset: Dataset
    counted: Array  # the predictions that are a TP or an FP
    finder: Array  # by truth: the prediction that matches it at any threshold, or -1
    fp: Array  # predictions, by falling score
    fn: Array  # truths

    @cached_property
    def mistaken_for(self) -> Array:
        """For each FP: the place among the FNs of the object that it gave the wrong class, or -1."""
        return self._paired()

    def _paired(self) -> Array:
        dataset = self.dataset
        false_positives, missed = dataset.pred[self.fp], dataset.truth[self.fn]
        return partners(dataset, false_positives, missed, dataset.protocol.iou, Relation.OTHER_CLASS, exclusive=True)

    def confusion(self, counts: Counts) -> Confusion:
        """The errors that `counts` has beyond these are taken to involve no other class."""
        # Not the cached property, whose lock would let only one thread of a sweep in at a time.
        none, mistaken_for = len(self.dataset.classes), self._paired()
        truth = self.dataset.truth.label[self.fn[mistaken_for[mistaken_for >= 0]]]
        pred = self.dataset.pred.label[self.fp[mistaken_for >= 0]]
        unseen, unfounded = counts.fn - bin_counts(truth, none), counts.fp - bin_counts(pred, none)
        each, background = np.arange(none), np.full(none, none)
        rows, columns = np.r_[each, each, background, truth], np.r_[each, background, each, pred]
        return Confusion.tally(rows, columns, none, np.r_[counts.tp, unseen, unfounded, np.ones(len(truth), int)], True)

    def _nearest(self, seekers: Boxes, boxes: Boxes, rows: Array, *tests: tuple[float, Relation]) -> list[Array]:
        """For each test, a level and a relation: the one among `rows` that each seeker overlaps most, or -1."""
        has_seeker = bin_counts(seekers.image, self.dataset.images.count) > 0
        rows = rows[has_seeker.take(boxes.image.take(rows))]
        sought = boxes[rows]
        return [pick(rows, partners(self.dataset, seekers, sought, *test), -1) for test in tests]

    @cached_property
    def fp_causes(self) -> tuple[Array, Array]:
        """For each FP: its place in FP_CAUSES, and the truth involved or -1."""
        false_positives, objects, iou = (
            self.dataset.pred[self.fp],
            np.flatnonzero(~exempt(self.dataset)),
            self.dataset.protocol.iou,
        )
        tests = ((iou, Relation.SAME_CLASS), (iou, Relation.OTHER_CLASS), (LOOSE, Relation.SAME_CLASS))
        near = self._nearest(false_positives, self.dataset.truth, objects, *tests)
        return first_that_fits([pick(self.fn, self.mistaken_for, -1), *near])

    @cached_property
    def fn_causes(self) -> tuple[Array, Array]:
        """For each FN: its place in FN_CAUSES, and the prediction involved or -1."""
        missed = self.dataset.truth[self.fn]
        mistaken = pick(self.fp, inverse(self.mistaken_for, len(self.fn)), -1)
        loose = self._nearest(missed, self.dataset.pred, self.counted, (LOOSE, Relation.SAME_CLASS))
        return first_that_fits([mistaken, self.finder[self.fn], *loose])

    def table(self, fingerprints: tuple[Array, Array]) -> ErrorTable:
        """The FPs, then the FNs. `fingerprints` are those of all true boxes, and of all predicted ones."""
        truth, pred, none = self.dataset.truth, self.dataset.pred, len(self.dataset.classes)
        (fp_cause, objects), (fn_cause, predictions) = self.fp_causes, self.fn_causes
        truth_row, pred_row = np.r_[objects, self.fn], np.r_[self.fp, predictions]
        is_fp = np.arange(len(truth_row)) < len(self.fp)
        predicted, true = corners(pick(pred.xywh, pred_row, np.nan)), corners(pick(truth.xywh, truth_row, np.nan))
        deciding = np.r_[self.fp, self.finder[self.fn]]  # the prediction whose score makes or fixes the error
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
    """A hash of each box's side, class, place and score. Exact copies in one image are told apart by their order."""
    numbers = boxes.xywh if boxes.score is None else np.c_[boxes.xywh, boxes.score]
    content = combined(of_texts(f"{side} {name}" for name in classes)[boxes.label], *of_numbers(numbers).T)
    return combined(content, occurrence(combined(content, boxes.image.astype(np.uint64))))


def fixed_predictions(errors: BoxErrors, thresholds: Array) -> Iterator[tuple[list[Cause], Boxes]]:
    """For each fix that changes something: the causes that it removes, and the predictions after it.

    A false positive is dropped or given the right class, and a loose box moves onto its object. A miss that had no
    counted box gets one with the lowest score that counts, which `thresholds` gives by class.
    """
    truth, pred = errors.dataset.truth, errors.dataset.pred
    scores = scores_of(pred)

    def of_cause(kind: str, cause: str) -> tuple[Array, Array]:
        """The predictions and the truths that these errors involve."""
        if kind == "fp":
            chosen = errors.fp_causes[0] == FP_CAUSES.index(cause)
            return errors.fp[chosen], errors.fp_causes[1][chosen]
        chosen = errors.fn_causes[0] == FN_CAUSES.index(cause)
        return errors.fn_causes[1][chosen], errors.fn[chosen]

    def redrawn(dropped: Array, objects: Array = NO_ROWS, new_scores: Array = NO_ROWS) -> Boxes:
        """Without some predictions, and with an exact box on each of the objects in place of its weak one."""
        is_kept = np.ones(len(pred), bool)
        weak = errors.finder[objects]
        is_kept[np.r_[dropped, weak[weak >= 0]]] = False
        true = truth[objects]
        exact = Boxes(true.image, true.label, true.xywh, new_scores.astype(scores.dtype), shapes=true.shapes)
        return Boxes.joined([pred[np.flatnonzero(is_kept)], exact])

    for cause in ("duplicate", "second_label", "background"):
        boxes, _ = of_cause("fp", cause)
        if len(boxes):
            yield [("fp", cause)], redrawn(boxes)

    boxes, objects = of_cause("fp", "wrong_class")
    if len(boxes):
        labels = pred.label.copy()
        labels[boxes] = truth.label[objects]
        yield [("fp", "wrong_class"), ("fn", "wrong_class")], replace(pred, label=labels)

    boxes, objects = of_cause("fp", "loose_box")
    if len(boxes):
        _, best = np.unique(objects, return_index=True)  # the false positives come by falling score
        moved = best[np.isin(objects[best], errors.fn)]
        yield [("fp", "loose_box")], redrawn(boxes, objects[moved], scores[boxes[moved]])

    boxes, objects = of_cause("fn", "loose_box")
    if len(boxes):
        yield [("fn", "loose_box")], redrawn(np.intersect1d(boxes, errors.fp), objects, scores[boxes])

    boxes, objects = of_cause("fn", "low_score")
    if len(boxes):
        raised = scores.copy()
        raised[boxes] = thresholds[truth.label[objects]]
        yield [("fn", "low_score")], replace(pred, score=raised)

    _, objects = of_cause("fn", "unseen")
    if len(objects):
        yield [("fn", "unseen")], redrawn(NO_ROWS, objects, thresholds[truth.label[objects]])
