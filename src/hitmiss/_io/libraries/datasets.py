"""Hugging Face's data sets for detection, whose rows hold their boxes under "objects", in no fixed format."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any, NoReturn

from hitmiss._core.messages import InputError, some
from hitmiss._io.libraries.facts import FACTS, Entry, Facts, has_attributes

BOX_KEYS = ("bbox", "bboxes", "boxes")
LABEL_KEYS = ("category", "categories", "category_id", "label", "labels")
COLUMNS = ("objects", "image_id")
TABLE_FORMATS = ("arrow", "pandas", "polars")  # under these, a row is a table and not a dict


def is_dataset(given: Any) -> bool:
    return has_attributes(given, "features", "select_columns") and "objects" in (given.features or ())


def is_untyped_stream(given: Any) -> bool:
    """After `map`, an `IterableDataset` no longer knows its features."""
    return has_attributes(given, "features", "select_columns") and given.features is None


def rows_of_stream(stream: Any, side: str) -> Iterator[Any]:
    return iter(stream.with_format(None))


def is_dataset_dict(given: Any) -> bool:
    """What `load_dataset` returns unless it is asked for a split."""
    splits = given.values() if isinstance(given, Mapping) else ()
    return bool(splits) and all(is_dataset(split) or is_untyped_stream(split) for split in splits)


def refuse_dataset_dict(splits: Mapping[str, Any], side: str) -> NoReturn:
    example = f"dataset[{str(list(splits)[-1])!r}]"
    raise InputError(f"{side} holds a data set's splits ({some(splits)}). Name one, as in {example}.")


def is_batch(given: Any) -> bool:
    """Whether it is a slice of a data set: a list for each column."""
    return isinstance(given, Mapping) and isinstance(given.get("objects"), list) and "bbox" not in given


def is_row(given: Any) -> bool:
    return isinstance(given, Mapping) and "objects" in given and "labels" not in given


def entries_of_dataset(dataset: Any, side: str) -> list[Entry]:
    class_names = class_names_of(dataset.features["objects"])
    format_type = getattr(dataset, "format", {}).get("type")
    if format_type in TABLE_FORMATS or not hasattr(dataset, "format"):  # a stream does not tell its format
        dataset = dataset.with_format(None)
    has_transform = format_type == "custom"  # which may need every column
    if not has_transform:  # so that no image is decoded
        dataset = dataset.select_columns([name for name in COLUMNS if name in dataset.features])
    return [entry_of(row, f"{side}[{place}]") | {FACTS: Facts(None, class_names)} for place, row in enumerate(dataset)]


def class_names_of(objects: Any) -> dict[int, str] | None:
    """From the `ClassLabel` among the features, which are a list of dicts or a dict of lists."""
    fields = item_of(objects)
    key = first_key(fields, LABEL_KEYS) if isinstance(fields, Mapping) else None
    names = None if key is None else getattr(item_of(fields[key]), "names", None)
    return dict(enumerate(names)) if names else None


def item_of(feature: Any) -> Any:
    return feature[0] if isinstance(feature, list) else getattr(feature, "feature", feature)


def first_key(fields: Collection[str], keys: tuple[str, ...]) -> str | None:
    return next((key for key in keys if key in fields), None)


def rows_of_batch(batch: Mapping[str, Any], side: str) -> list[Entry]:
    names = [name for name in COLUMNS if name in batch]
    if any(not hasattr(batch[name], "__len__") or len(batch[name]) != len(batch["objects"]) for name in names):
        raise InputError(f"{side} is the row of one image. Put it in a list.")
    return [dict(zip(names, row, strict=True)) for row in zip(*(batch[name] for name in names), strict=True)]


def entry_of(row: Mapping[str, Any], place: str) -> Entry:
    objects = columns_of(row.get("objects"), place)
    box_key, label_key = first_key(objects, BOX_KEYS), first_key(objects, LABEL_KEYS)
    if box_key is None or label_key is None:
        raise InputError(f'{place}: "objects" must hold "bbox" and "category", but holds {some(objects)}.')
    return {
        "image_id": row.get("image_id"),
        "boxes": objects[box_key],
        "labels": objects[label_key],
        "scores": objects.get("score"),
        "area": objects.get("area"),
        "iscrowd": objects.get("iscrowd"),
        FACTS: Facts(None),
    }


def columns_of(objects: Any, place: str) -> Mapping[str, Any]:
    if isinstance(objects, Mapping):
        return objects
    if not (isinstance(objects, Collection) and all(isinstance(each, Mapping) for each in objects)):
        raise InputError(f'{place}: "objects" must be a dict of lists, or a list with a dict for each box.')
    keys = set[str]().union(*objects) or {"bbox", "category"}
    return {key: [each.get(key) for each in objects] for key in keys}
