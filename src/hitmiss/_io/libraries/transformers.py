"""The targets that transformers' image processors make, and what its detectors and its pipeline give.

What `post_process_object_detection` returns needs no adapter.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NoReturn

import numpy as np

from hitmiss._core.messages import InputError
from hitmiss._io.columns import as_array
from hitmiss._io.libraries.facts import FACTS, Entry, Facts, has_attributes
from hitmiss._options import Options

CORNERS = ("xmin", "ymin", "xmax", "ymax")
ROUNDING = 0.01  # how far above 1 a fraction may come out in half precision


def is_target(given: Any) -> bool:
    return isinstance(given, Mapping) and "class_labels" in given and "boxes" in given and "labels" not in given


def entry_of_target(target: Mapping[str, Any], place: str) -> Entry:
    """Its "area" is left out, since that is on the scale of the resized image."""
    size = as_array(target.get("orig_size", ()), f'"orig_size" of {place}').ravel()
    if size.shape != (2,) or size.dtype.kind not in "iuf":
        raise InputError(f'{place} has "class_labels" but no "orig_size". Add the height and the width of its image.')
    height, width = size.tolist()
    fractions = as_array(target["boxes"], f'"boxes" of {place}')
    is_regular = fractions.dtype.kind in "iuf" and fractions.shape[1:] == (4,)
    if fractions.size and not (is_regular and fractions.max() <= 1 + ROUNDING):
        raise InputError(
            f'{place}: beside "class_labels", "boxes" must hold centres and sizes as fractions of the image, as an '
            f'image processor makes them. For other boxes, name the key "labels", and give {Options.truth_box_format}.'
        )
    return {
        "image_id": target.get("image_id"),
        "boxes": fractions.reshape(-1, 4) * np.array([width, height, width, height], float),
        "labels": target["class_labels"],
        "iscrowd": target.get("iscrowd"),
        FACTS: Facts("cxcywh", size=(width, height)),
    }


def is_pipeline_output(given: Any) -> bool:
    return isinstance(given, list) and all(map(is_pipeline_box, given))


def is_pipeline_box(found: Any) -> bool:
    if not (isinstance(found, Mapping) and "label" in found and "score" in found):
        return False
    return isinstance(found.get("box"), Mapping) and all(corner in found["box"] for corner in CORNERS)


def entry_of_pipeline_output(output: Sequence[Mapping[str, Any]], place: str) -> Entry:
    return {
        "boxes": [[found["box"][corner] for corner in CORNERS] for found in output],
        "labels": [found["label"] for found in output],
        "scores": [found["score"] for found in output],
        FACTS: Facts("xyxy"),
    }


def is_raw_output(given: Any) -> bool:
    return has_attributes(given, "logits", "pred_boxes")


def refuse_raw_output(output: Any, side: str) -> NoReturn:
    raise InputError(
        f"{side} holds a model's raw logits, which some models turn into scores by softmax and others by sigmoid. "
        "Give processor.post_process_object_detection(outputs, threshold=0, target_sizes=...)."
    )
