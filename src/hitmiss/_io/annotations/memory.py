"""A list with a dict for each image, as torchvision has them: boxes, labels, and perhaps scores."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import compress
from typing import Any

import numpy as np
from msgspec.structs import replace

from hitmiss._core.arrays import Array
from hitmiss._core.labels import Labels, class_name, encodable
from hitmiss._core.messages import InputError, quoted, some
from hitmiss._io import columns
from hitmiss._io.annotations.annotations import Annotations, Image, converted, known_size
from hitmiss._io.libraries.facts import FACTS, Facts, facts_of
from hitmiss._options import Options

KEYS = ("boxes", "labels", "scores", "area", "iscrowd", "difficult")
# By shape: its key in an entry. Beyond boxes, that is also its field in `Annotations`.
SHAPE_KEYS = {"box": "boxes", "mask": "masks", "keypoints": "keypoints", "rotated": "corners"}
NEAR_SCORES = {"score", "conf", "confidence", "confidences"}


def places(entries: Sequence[Any]) -> list[str]:
    """What images without ids go by."""
    return list(map(str, range(len(entries))))


def has_shapes(entry: Mapping[str, Any]) -> bool:
    return any(key in entry for key in SHAPE_KEYS.values())


def image_ids(entries: Sequence[Any], name: str) -> list[str] | None:
    are_dicts = all(issubclass(kind, Mapping) for kind in set(map(type, entries)))
    if not (are_dicts and all("labels" in x and ("boxes" in x or has_shapes(x)) for x in entries)):
        raise InputError(
            f'{name} must be a file, a folder, or a list with a dict of "boxes" and "labels" for each image.'
        )
    if entries and name == "pred" and "scores" not in entries[0] and (near := NEAR_SCORES.intersection(entries[0])):
        raise InputError(f'The entries of pred have {some(sorted(near))}. Put the scores under the key "scores".')
    given = [entry["image_id"] for entry in entries if entry.get("image_id") is not None]
    if 0 < len(given) < len(entries):
        raise InputError(f'Only some entries of {name} have an "image_id". Give one to all of them or to none.')
    try:
        ids = [columns.text_of(value.item() if hasattr(value, "item") else value) for value in given]
    except (ValueError, RuntimeError):
        raise InputError(f'Each "image_id" of {name} must be one number or text.') from None
    return ids or file_names(entries)


def in_box_format(entries: Sequence[Any], box_format: str | None, name: str, shape: str) -> Sequence[Any]:
    """Converts the boxes whose library states their format to that of the others."""

    def plain(place: int, entry: Any, facts: Facts) -> Any:
        stated, wanted = facts.box_format or box_format, box_format or "xyxy"
        if stated is None:
            option = Options.pred_box_format if name == "pred" else Options.truth_box_format
            raise InputError(
                f"{name}[{place}] does not say in which order a box's four numbers are, and data sets differ. "
                f"Name it with {option}: xywh, xyxy or cxcywh."
            )
        if entry.get("boxes") is None:
            if shape != "rotated" and "boxes" in entry:
                raise InputError(
                    f'{name}[{place}]: "boxes" has the format {stated.upper()}, which is not upright. '
                    f"Add {Options.shape('rotated')}."
                )
            return entry
        boxes = columns.as_array(entry["boxes"], f'"boxes" of {name}')
        if boxes.shape[1:] == (4,) and boxes.dtype.kind in "iuf":  # anything else is refused later
            boxes = converted(boxes, stated, wanted)
        return {**entry, "boxes": boxes, FACTS: facts._replace(box_format=wanted)}

    return [plain(place, x, facts) if (facts := facts_of(x)) else x for place, x in enumerate(entries)]


def file_names(entries: Sequence[Any]) -> list[str] | None:
    """Those that a library's objects state, if all do."""
    if not (entries and all(facts and facts.file_name for facts in map(facts_of, entries))):
        return None
    return [encodable(entry[FACTS].file_name) for entry in entries]


def image_of(image_id: str, entry: Mapping[str, Any]) -> Image:
    facts = entry.get(FACTS)
    if facts is None:
        return Image(image_id)
    return Image(image_id, encodable(facts.file_name), facts.size and known_size(*facts.size))


def class_names(entries: Sequence[Mapping[str, Any]], name: str) -> dict[str, str]:
    """The names of the class numbers, where a library's objects state them. A model with none calls class 0 "0"."""
    stated = [entry[FACTS].class_names for entry in entries if FACTS in entry]
    found: dict[str, str] = {}
    for names in {id(each): each for each in stated if each}.values():  # most images share one dict
        for number, label in names.items():
            known = found.setdefault(class_name(number), class_name(label))
            if known != class_name(label):
                raise InputError(
                    f"{name} calls its class {number} both {quoted(known)} and {quoted(label)}. "
                    "Evaluate the output of one model at a time."
                )
    return {} if all(number == label for number, label in found.items()) else found


def kept(entry: Mapping[str, Any], shape: str, place: str) -> dict[str, Any]:
    """A copy of only what is evaluated: images and the like would fill the memory."""
    copy: dict[str, Any] = {
        key: np.array(columns.as_array(entry[key], f'"{key}" of {place}')) for key in KEYS if entry.get(key) is not None
    }
    if shape != "box":
        copy[SHAPE_KEYS[shape]] = shapes_in(entry, shape, place)
    if FACTS in entry:
        copy[FACTS] = entry[FACTS]
    return copy


def shapes_in(entry: Mapping[str, Any], shape: str, place: str) -> Any:
    from hitmiss._io.annotations.memory_shapes import SHAPE_READERS

    if entry.get(SHAPE_KEYS[shape]) is None:
        raise InputError(f'{place} has no "{SHAPE_KEYS[shape]}". Add them, or leave out {Options.shape}.')
    return SHAPE_READERS[shape].compact(entry[SHAPE_KEYS[shape]], place)


def read(entries: Sequence[Mapping[str, Any]], ids: Sequence[str], name: str, shape: str = "box") -> Annotations:
    if len(set(ids)) < len(ids):
        twice = Counter(ids).most_common(1)[0][0]
        raise InputError(f"{name} has several entries for the image {quoted(twice)}. Give each image one.")
    batch = Batch(entries, name, shape)
    counts = list(filter(None, batch.counts))
    owners = np.repeat(np.arange(len(counts), dtype=np.int32), counts)
    labels = columns.filled(batch.column("labels", dtype=None), columns.Origin("labels", batch.locate), "label")
    listing = Annotations(
        name,
        Labels(owners, tuple(compress(ids, batch.counts))),
        labels.renamed(class_name),
        batch.joined("boxes", batch.boxes, float).reshape(-1, 4) if batch.boxes else np.empty((0, 4)),
        "xyxy",
        batch.locate,
        batch.optional("scores"),
        batch.optional("area", blank=np.nan),
        batch.optional("iscrowd", blank=0, dtype=bool),
        batch.optional("difficult", blank=0, dtype=bool),
        images=list(map(image_of, ids, entries) if FACTS in batch.keys else map(Image, ids)),
        categories=class_names(entries, name) if FACTS in batch.keys else {},
        outlined="rotated" if FACTS in batch.keys and are_rotated(entries) else None,
    )
    if shape != "box":
        listing = with_shapes(listing, batch, shape)
    listing.checked().require_finite(listing.score, "score")
    return listing


def are_rotated(entries: Sequence[Any]) -> bool:
    """Whether they are a library's rotated boxes, whose "boxes" are only the bounds."""
    if not all(facts_of(entry) and entry.get("corners") is not None for entry in entries):
        return False
    return any(len(entry["corners"]) for entry in entries)


def with_shapes(listing: Annotations, batch: "Batch", shape: str) -> Annotations:
    from hitmiss._io.annotations.memory_shapes import SHAPE_READERS

    filled = [part for part in batch.shapes if len(part)]
    shapes, bounds = SHAPE_READERS[shape].join(filled, batch.locate) if filled else (None, np.empty((0, 4)))
    field: dict[str, Any] = {SHAPE_KEYS[shape]: shapes}
    listing = replace(listing, **field, sized_by_shape=np.ones(len(bounds), bool))
    if not batch.boxes:
        return replace(listing, numbers=bounds, box_format="xywh", has_boxes=False)
    # A prediction's size is its shape's, as in torchvision; but a true pose has the size of its box.
    return listing if listing.name == "pred" else replace(listing, sized_by_shape=None)


class Batch:
    """Joins the entries' arrays end to end."""

    def __init__(self, entries: Sequence[Mapping[str, Any]], name: str, shape: str):
        self.entries, self.name = entries, name
        self.boxes = self.arrays("boxes")
        self.shapes = []
        if shape != "box":
            self.shapes = [shapes_in(entry, shape, f"{name}[{place}]") for place, entry in enumerate(entries)]
            if shape == "rotated" or any(boxes is None for boxes in self.boxes):
                self.boxes = []
        for place, array in enumerate(self.boxes):
            if array is None:
                raise InputError(
                    f'{name}[{place}] has no "boxes". Add them, or say what to compare with {Options.shape}.'
                )
            if array.size and array.shape[1:] != (4,):
                raise InputError(f'{name}[{place}]: "boxes" must have a row of four numbers for each box.')
        self.counts = [array.size // 4 for array in self.boxes] or list(map(len, self.shapes))
        for place, (shapes, count) in enumerate(zip(self.shapes, self.counts, strict=False)):
            if len(shapes) != count:
                raise InputError(f'{name}[{place}] has {count} boxes, so "{SHAPE_KEYS[shape]}" must be of that length.')
        self.flat_shapes = list(zip(self.counts))
        self.keys = set[str]().union(*entries)

    def locate(self, row: int) -> str:
        place = int(np.searchsorted(np.cumsum(self.counts), row, side="right"))
        return f"{self.name}[{place}], box {row - sum(self.counts[:place])}"

    def arrays(self, key: str) -> list[Any]:
        values, name = [entry.get(key) for entry in self.entries], f'"{key}" of {self.name}'
        if set(map(type, values)) == {np.ndarray}:
            return values
        return [x if x is None else columns.as_array(x, name) for x in values]

    def optional(self, key: str, blank: float | None = None, dtype: type = float) -> Array | None:
        is_given = key in self.keys and any(x.get(key) is not None for x in compress(self.entries, self.counts))
        return self.column(key, blank, dtype) if is_given else None

    def column(self, key: str, blank: float | None = None, dtype: type | None = float) -> Array:
        """`blank` fills in for an entry that lacks the key."""
        parts = self.arrays(key)
        if [getattr(part, "shape", None) for part in parts] == self.flat_shapes:
            return self.joined(key, parts, dtype)
        for place, (part, count) in enumerate(zip(parts, self.counts, strict=True)):
            if part is None and (blank is not None or not count):
                parts[place] = np.full(count, blank)
            elif part is None or part.size != count:
                raise InputError(f'{self.name}[{place}] has {count} boxes, so "{key}" must be of that length.')
            elif part.ndim != 1:
                parts[place] = part.ravel()
        return self.joined(key, parts, dtype)

    def joined(self, key: str, parts: list[Array], dtype: type | None) -> Array:
        """The arrays of images without boxes are left out, since they may be of any type."""
        filled = list(compress(parts, self.counts))
        try:
            return np.concatenate(filled, dtype=dtype, casting="unsafe") if filled else np.empty(0)
        except (ValueError, TypeError, OverflowError):
            raise InputError(f'"{key}" of {self.name} must hold numbers.') from None
