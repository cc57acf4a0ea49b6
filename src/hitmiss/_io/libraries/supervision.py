"""supervision's `Detections` and `KeyPoints`, and the data sets that hold them."""

from typing import Any

import numpy as np

from hitmiss._core.messages import InputError
from hitmiss._io.columns import as_array
from hitmiss._io.libraries.facts import FACTS, Entry, Facts, has_attributes, without_objects

TRUTH_FIELDS = ("iscrowd", "area")  # of `data`; its own metrics read them only from the truth


def is_detections(given: Any) -> bool:
    return has_attributes(given, "xyxy", "class_id", "confidence", "mask", "data") or is_key_points(given)


def is_key_points(given: Any) -> bool:
    return has_attributes(given, "xy", "class_id", "data")


def is_dataset(given: Any) -> bool:
    return has_attributes(given, "classes", "image_paths", "annotations")


def entry_of(detections: Any, place: str) -> Entry:
    count = len(detections.xy if is_key_points(detections) else detections.xyxy)
    if not count:
        return without_objects() | {FACTS: Facts("xyxy")}
    numbers, names = detections.class_id, detections.data.get("class_name")
    if numbers is None and names is None:
        raise InputError(f"{place} has no class_id. Set it; to zeros, if there is only one class.")
    class_names = None
    if numbers is not None and names is not None:
        pairs = set(zip(as_array(numbers, place).tolist(), map(str, names), strict=True))
        class_names = dict(pairs)
        if len(class_names) < len(pairs):
            raise InputError(f'{place} has several names for one class_id. Fix its data["class_name"], or remove it.')
    entry = poses_of(detections) if is_key_points(detections) else shapes_of(detections)
    if not place.startswith("pred"):
        # One value may stand for all the objects.
        stated = {key: detections.data[key] for key in TRUTH_FIELDS if key in detections.data}
        entry |= {key: np.full(count, values) if np.ndim(values) == 0 else values for key, values in stated.items()}
        if np.any(np.logical_and(detections.data.get("ignore", 0), np.logical_not(entry.get("iscrowd", 0)))):
            raise InputError(
                f'{place} flags an object in data["ignore"], which COCO\'s rules would count like any other. '
                'Flag it in data["iscrowd"] too, or remove the flag.'
            )
    return entry | {"labels": names if numbers is None else numbers, FACTS: Facts("xyxy", class_names)}


def shapes_of(detections: Any) -> Entry:
    corners = detections.data.get("xyxyxyxy")
    return {"boxes": detections.xyxy, "scores": detections.confidence, "masks": detections.mask, "corners": corners}


def poses_of(poses: Any) -> Entry:
    visible = getattr(poses, "visible", None)
    entry = {
        "keypoints": np.dstack([poses.xy, np.ones(np.shape(poses.xy)[:2]) if visible is None else visible]),
        "scores": getattr(poses, "detection_confidence", None),
    }
    return entry | ({"boxes": poses.data["xyxy"]} if "xyxy" in poses.data else {})


def entries_of_dataset(dataset: Any, side: str) -> list[Entry]:
    class_names = dict(enumerate(dataset.classes))
    return [
        entry_of(dataset.annotations[path], f"{side}[{place}]") | {FACTS: Facts("xyxy", class_names, str(path))}
        for place, path in enumerate(dataset.image_paths)
    ]
