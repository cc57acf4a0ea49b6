"""What a library's object says of its image, beyond the boxes."""

from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

Entry: TypeAlias = dict[str, Any]  # the "boxes", "labels" and so on of one image

FACTS = "hitmiss.facts"  # their key in an entry


class Facts(NamedTuple):
    box_format: str | None  # None where the library has none of its own, so that the user must name it
    class_names: Mapping[Any, str] | None = None  # by class number
    file_name: str = ""
    size: tuple[float, float] | None = None  # width and height


def facts_of(entry: Any) -> Facts | None:
    """Only the adapters add them, to dicts of their own."""
    return entry.get(FACTS) if type(entry) is dict else None


def without_objects() -> Entry:
    return {key: [] for key in ("boxes", "labels", "masks", "keypoints", "corners")}


def has_attributes(given: object, *names: str) -> bool:
    return all(hasattr(given, name) for name in names)
