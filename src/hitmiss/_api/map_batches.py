"""Label maps in an accumulator: each batch is counted at once, and its pixels are not kept."""

from collections.abc import Mapping
from typing import Any

from hitmiss._api.segmentation import with_ids_and_groups
from hitmiss._core.messages import InputError
from hitmiss._io.files import Reading
from hitmiss._io.label_maps.numbering import Numbering
from hitmiss._io.label_maps.pairing import pairs_of
from hitmiss._io.label_maps.reading import read_label_maps
from hitmiss._tasks.segmentation.label_maps import LabelMaps


def are_label_maps(truth: Any) -> bool:
    """A batch of them has three axes or more. With two, it would be a multilabel classifier's."""
    if isinstance(truth, list | tuple):
        return bool(truth) and getattr(truth[0], "ndim", 0) >= 2
    return getattr(truth, "ndim", 0) >= 3


def is_empty_batch(truth: Any, pred: Any) -> bool:
    return pred is not None and len(truth) == len(pred) == 0


def counted_batch(truth: Any, pred: Any, per_item: Mapping[str, Any], numbering: Numbering) -> LabelMaps:
    given = [name for name, values in per_item.items() if values is not None and name not in ("ids", "groups")]
    if given or pred is None:
        raise InputError("Give label maps as truth and pred, with at most ids= and groups=. Take scores' argmax.")
    maps = read_label_maps(pairs_of(truth, pred, None, Reading()), numbering)
    return maps.with_items(with_ids_and_groups(maps.images, per_item["ids"], per_item["groups"]))


def with_batch(parts: list[LabelMaps], batch: LabelMaps) -> list[LabelMaps]:
    """Joining drops all previews but the worst. Only parts of like size are joined, so that it stays cheap."""
    parts = list(parts)
    while parts and parts[-1].images.count <= 2 * batch.images.count:
        batch = LabelMaps.joined([parts.pop(), batch])
    return [*parts, batch]
