"""What verdicts change in a detector's truth."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from hitmiss._core.arrays import Array
from hitmiss._core.boxes import Boxes, corners, overlaps
from hitmiss._core.labels import natural_order
from hitmiss._labels.coco_export import labels_from
from hitmiss._labels.label_issues import renames_an_object
from hitmiss._labels.verdicts import Verdicts
from hitmiss._tasks.detection.dataset import Dataset
from hitmiss._tasks.spans.documents import Documents

MISPLACED = ("loose_box", "wrong_boundary")  # the causes under which a label moves to the prediction


class BoxFix(NamedTuple):
    image: int
    row: int | None  # of the true box that changes; None adds one
    label: str | None  # its class from now on; None removes it
    xywh: Array | None = None  # None leaves the box where it is
    prediction: int | None = None  # the row that `xywh` is from, whose shape it takes too
    is_named: bool = False  # whether its class comes from a verdict's `what`, and so may be new


def box_fixes(dataset: Dataset | Documents, judged: Sequence[Verdicts]) -> list[BoxFix]:
    """A false positive becomes an object, or takes the place of a label. A missed label goes, or gets its class."""
    changed: dict[int, BoxFix] = {}
    added: list[BoxFix] = []
    settled = {row for verdicts in judged for row in labels_that_stay(verdicts)}
    for verdicts in judged:
        errors, boxes = verdicts.errors, verdicts.errors.boxes
        assert boxes is not None
        contests = contests_a_label(verdicts)
        # Where several lie on one label, the one that the confusion matrix pairs with it has the first claim.
        false_positives = np.flatnonzero(verdicts.label_wrong & errors.is_fp)
        for error in false_positives[np.argsort(boxes.cause[false_positives] != "wrong_class", kind="stable")].tolist():
            image, row = int(errors.item[error]), int(boxes.truth_row[error])
            label = verdicts.label[error] or dataset.classes[errors.pred[error]]
            prediction = int(boxes.pred_row[error])
            drawn = BoxFix(image, None, label, dataset.pred.xywh[prediction], prediction)
            if contests[error] and row not in changed and row not in settled:
                changed[row] = drawn._replace(row=row) if boxes.cause[error] in MISPLACED else BoxFix(image, row, label)
            else:
                added.append(drawn)
    for verdicts in judged:
        errors, boxes = verdicts.errors, verdicts.errors.boxes
        assert boxes is not None
        for error in np.flatnonzero(verdicts.label_wrong & errors.is_fn).tolist():
            image, row, label = int(errors.item[error]), int(boxes.truth_row[error]), verdicts.label[error]
            if row not in changed:
                changed[row] = BoxFix(image, row, label or None)
            elif label:
                changed[row] = changed[row]._replace(label=label)
    return [*changed.values(), *added]


def named_things(dataset: Dataset, judged: Sequence[Verdicts]) -> list[BoxFix]:
    """A new label for each false positive whose verdict says what it is. Several boxes on one thing give one label."""
    added: list[BoxFix] = []
    labelled: dict[tuple[int, str], list[Array]] = {}  # by image and class
    for verdicts in judged:
        errors, boxes, truth = verdicts.errors, verdicts.errors.boxes, dataset.truth
        assert boxes is not None
        for error in np.flatnonzero((verdicts.what != "") & errors.is_fp).tolist():
            image, name, prediction = int(errors.item[error]), verdicts.what[error], int(boxes.pred_row[error])
            if (image, name) not in labelled:
                label = dataset.classes.index(name) if name in dataset.classes else -1
                labelled[image, name] = list(corners(truth.xywh[(truth.image == image) & (truth.label == label)]))
            known, own = np.reshape(labelled[image, name], (-1, 4)), boxes.own[error]
            if not (overlaps(known, own[None])[0] >= dataset.protocol.iou).any():
                labelled[image, name].append(own)
                added.append(BoxFix(image, None, name, dataset.pred.xywh[prediction], prediction, is_named=True))
    return added


def labels_that_stay(verdicts: Verdicts) -> list[int]:
    """The missed labels that were judged to be right. No false positive takes their place."""
    assert verdicts.errors.boxes is not None
    return verdicts.errors.boxes.truth_row[verdicts.model_wrong & verdicts.errors.is_fn].tolist()


def contests_a_label(verdicts: Verdicts) -> Array:
    """For each error: whether its box and the label that it overlaps cannot both be right.

    A label that the model found is borne out, so a box beside it is another object.
    """
    errors, boxes = verdicts.errors, verdicts.errors.boxes
    assert boxes is not None
    return np.isin(boxes.truth_row, boxes.truth_row[errors.is_fn]) | renames_an_object(boxes)


def with_box_fixes(dataset: Dataset, fixes: Sequence[BoxFix]) -> Dataset:
    """Changed boxes keep their place and new ones come last, as in the files, since order breaks ties of overlap."""
    classes = natural_order([*dataset.classes, *(fix.label for fix in fixes if fix.label is not None)])
    dataset = dataset.with_classes(classes)
    numbers = {name: number for number, name in enumerate(classes)}
    truth = dataset.truth
    if truth.shapes:
        return replace(dataset, truth=with_shape_fixes(dataset, fixes, numbers))
    label, xywh, kept = truth.label.copy(), truth.xywh.copy(), np.ones(len(truth), bool)
    area = None if truth.area is None else truth.area.copy()
    new_images, new_labels, new_boxes = [], [], []
    for fix in fixes:
        if fix.label is None:
            kept[fix.row] = False
        elif fix.row is None:
            new_images.append(fix.image)
            new_labels.append(numbers[fix.label])
            new_boxes.append(fix.xywh)
        else:
            label[fix.row] = numbers[fix.label]
            if fix.xywh is not None:
                xywh[fix.row] = fix.xywh
                if area is not None:
                    area[fix.row] = np.nan
    old = replace(truth, label=label, xywh=xywh, area=area)[np.flatnonzero(kept)]
    new = Boxes(
        np.array(new_images, np.int32), np.array(new_labels, np.int32), np.array(new_boxes, float).reshape(-1, 4)
    )
    return replace(dataset, truth=Boxes.joined([old, new]))


def with_shape_fixes(dataset: Dataset, fixes: Sequence[BoxFix], numbers: Mapping[str, int]) -> Boxes:
    """A redrawn or a new object is the prediction, shape and all."""
    truth, drawn = dataset.truth, [fix.prediction for fix in fixes if fix.prediction is not None]
    every = Boxes.joined([truth, labels_from(dataset.pred[np.array(drawn, int)])])
    sources: list[int | None] = list(range(len(truth)))  # by place in the fixed truth: its row in `every`
    label, new_rows = every.label.copy(), iter(range(len(truth), len(every)))
    for fix in fixes:
        source = fix.row if fix.prediction is None else next(new_rows)
        if fix.label is None:
            source = None
        else:
            label[source] = numbers[fix.label]
        if fix.row is None:
            sources.append(source)
        else:
            sources[fix.row] = source
    return replace(every, label=label)[np.array([row for row in sources if row is not None], int)]
