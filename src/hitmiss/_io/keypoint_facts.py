"""What a data set's description says of its keypoints: a YOLO data.yaml, or a category of COCO's."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec

from hitmiss._core.immutable import immutable
from hitmiss._core.labels import encodable
from hitmiss._core.messages import InputError
from hitmiss._io.files import Reading, is_path, shown
from hitmiss._io.side_files import YAML_SUFFIXES, keypoint_numbers, yaml_document


@immutable
class KeypointFacts:
    count: int
    names: tuple[str, ...] = ()
    limbs: tuple[tuple[int, int], ...] = ()  # pairs of points, from 0
    mirror: tuple[int, ...] = ()  # by point: the same point on the other side of the body
    sigmas: tuple[float, ...] = ()


class PoseYaml(msgspec.Struct):
    kpt_shape: tuple[int, int]
    flip_idx: tuple[int, ...] = ()
    kpt_names: dict[str, tuple[str, ...]] | tuple[str, ...] = ()  # by class number, or for all classes
    kpt_oks_sigmas: tuple[float, ...] = ()


def read_facts(source: object, reading: Reading) -> KeypointFacts | None:
    """From whatever was given as the class names, if that is a data.yaml."""
    if not is_path(source) or Path(source).suffix.lower() not in YAML_SUFFIXES:
        return None
    return facts_of_yaml(yaml_document(reading.text(source), shown(source)), shown(source))


def facts_of_yaml(document: Mapping[str, Any], name: str) -> KeypointFacts | None:
    if not keypoint_numbers(document, name):
        return None
    try:
        stated = msgspec.convert({key: value for key, value in document.items() if value}, PoseYaml, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"{name} does not describe its keypoints properly: {error}. Mend that entry.") from None
    lists = set(stated.kpt_names.values()) if isinstance(stated.kpt_names, dict) else {stated.kpt_names}
    names = lists.pop() if len(lists) == 1 else ()
    return KeypointFacts(stated.kpt_shape[0], names, (), stated.flip_idx, stated.kpt_oks_sigmas)


def facts_of_category(names: object, skeleton: object) -> KeypointFacts | None:
    """They serve only to name and to draw the points, so a list that makes no sense is passed over."""
    if not isinstance(names, Sequence) or isinstance(names, str) or not names:
        return None
    try:
        limbs = msgspec.convert(skeleton, list[tuple[int, int]])
    except msgspec.ValidationError:
        limbs = []
    first = 0 if any(0 in limb for limb in limbs) else 1  # COCO counts the points from 1, and some tools from 0
    return KeypointFacts(
        len(names),
        tuple(encodable(str(name)) for name in names),
        tuple((start - first, end - first) for start, end in limbs),
    )
