"""Predicted masks, keypoints and rotated boxes as labels, and their fields in a COCO record."""

from dataclasses import replace
from typing import Any

from hitmiss._core.boxes import Boxes


def labels_from(pred: Boxes) -> Boxes:
    assert pred.shapes is not None
    shapes = pred.shapes.as_truth(pred.xywh)
    return replace(pred, score=None, shapes=shapes, area=shapes.areas())


def shape_fields(labels: Boxes, row: int) -> dict[str, Any]:
    assert labels.shapes is not None and labels.area is not None
    fields = {"bbox": labels.xywh[row].tolist(), "area": float(labels.area[row]), **labels.shapes.coco_fields(row)}
    if "num_keypoints" in fields and labels.ignore is not None and labels.ignore[row]:
        fields["num_keypoints"] = 0
    return fields
