"""A list with a dict for each image, as torchvision has them: boxes, labels, and perhaps scores."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from hitmiss._core.arrays import Array
from hitmiss._core.labels import Labels, class_name
from hitmiss._core.problems import InputError, quoted
from hitmiss._io import columns
from hitmiss._io.boxes.listing import Image, Listing

KEYS = ("boxes", "labels", "scores", "area", "iscrowd", "difficult")


def image_ids(entries: Sequence[Any], name: str) -> list[str] | None:
    if not all(isinstance(entry, Mapping) and "boxes" in entry and "labels" in entry for entry in entries):
        raise InputError(
            f'{name} must be a file, a folder, or a list with a dict of "boxes" and "labels" for each image.'
        )
    given = [entry["image_id"] for entry in entries if entry.get("image_id") is not None]
    if 0 < len(given) < len(entries):
        raise InputError(f'Only some entries of {name} have an "image_id". Give one to all of them or to none.')
    try:
        return [columns.text_of(x.item() if hasattr(x, "item") else x) for x in given] or None
    except (ValueError, RuntimeError):
        raise InputError(f'Each "image_id" of {name} must be one number or text.') from None


def read(entries: Sequence[Mapping[str, Any]], ids: Sequence[str], name: str) -> Listing:
    if len(set(ids)) < len(ids):
        raise InputError(
            f"{name} has several entries for the image {quoted(max(ids, key=ids.count))}. Give each image one."
        )

    def arrays(key: str) -> list[Any]:
        values = [entry.get(key) for entry in entries]
        return [x if x is None or type(x) is np.ndarray else columns.as_array(x, f'"{key}" of {name}') for x in values]

    boxes = arrays("boxes")
    for place, array in enumerate(boxes):
        if array is None or (array.size and array.shape[1:] != (4,)):
            raise InputError(f'{name}[{place}]: "boxes" must have a row of four numbers for each box.')
    counts = [array.size // 4 for array in boxes]
    filled, starts = [place for place, count in enumerate(counts) if count], np.cumsum([0, *counts])

    def column(key: str, blank: float | None = None, dtype: type | None = float) -> Array | None:
        parts = boxes if key == "boxes" else arrays(key)
        if key not in ("boxes", "labels") and all(parts[place] is None for place in filled):
            return None
        for place, (part, count) in enumerate(zip(parts, counts, strict=True)):
            if part is None and (blank is not None or not count):
                parts[place] = np.full(count, blank)
            elif key != "boxes" and (part is None or part.shape != (count,)):
                raise InputError(f'{name}[{place}] has {count} boxes, so "{key}" must be of that length.')
        try:
            return (
                np.concatenate([parts[place] for place in filled], dtype=dtype, casting="unsafe")
                if filled
                else np.empty(0)
            )
        except (ValueError, TypeError):
            raise InputError(f'"{key}" of {name} must hold numbers.') from None

    def locate(row: int) -> str:
        place = int(np.searchsorted(starts, row, side="right")) - 1
        return f"{name}[{place}], box {row - starts[place]}"

    numbers, crowd, difficult = column("boxes"), column("iscrowd", 0, bool), column("difficult", 0, bool)
    assert numbers is not None
    owners = np.repeat(np.arange(len(filled), dtype=np.int32), [counts[place] for place in filled])
    return Listing(
        name,
        "memory",
        Labels(owners, tuple(ids[place] for place in filled)),
        columns.filled(column("labels", dtype=None), columns.Origin("labels", locate), "label").renamed(class_name),
        numbers.reshape(-1, 4),
        "xyxy",
        locate,
        column("scores"),
        column("area", np.nan),
        crowd,
        difficult,
        images=list(map(Image, ids)),
    )
