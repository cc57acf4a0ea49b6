"""COCO JSON: a data set, or a list of results."""

from collections.abc import Callable
from typing import Any, TypeVar

import msgspec
import numpy as np

from hitmiss._core.labels import Labels, class_name
from hitmiss._core.problems import InputError, quoted
from hitmiss._io.boxes.listing import Image, Listing
from hitmiss._io.boxes.scanning import Columns, scan
from hitmiss._io.documents import parse_json, require_shallow
from hitmiss._io.files import PathLike, Reading, read_bytes, shown

Id = int | float | str
Parsed = TypeVar("Parsed")


class Annotation(msgspec.Struct, gc=False):
    image_id: Id
    category_id: Id
    bbox: tuple[float, float, float, float]
    score: float | None = None
    area: float | None = None
    iscrowd: int | bool | None = None


class ImageEntry(msgspec.Struct, gc=False):
    id: Id
    file_name: str | None = None
    width: float | None = None
    height: float | None = None


class Category(msgspec.Struct, gc=False):
    id: Id
    name: str | int | None = None


class Dataset(msgspec.Struct):
    annotations: list[Annotation]
    images: list[ImageEntry] | None = None
    categories: list[Category] = []


def id_text(value: Id) -> str:
    return value.strip() if isinstance(value, str) else str(value).removesuffix(".0")


def decode(data: bytes, name: str) -> Dataset | list[Annotation]:
    require_shallow(data, name)
    kind: Any = Dataset | list[Annotation]
    try:
        try:
            return msgspec.json.decode(data, type=kind, strict=False)
        except msgspec.ValidationError:
            raise
        except msgspec.DecodeError:  # Python's own json writes NaN, which only it reads back
            return msgspec.convert(parse_json(data, name), kind, strict=False)
    except (msgspec.ValidationError, UnicodeError, OverflowError) as error:
        raise InputError(
            f"{name} is not COCO JSON: {error}. Each box needs image_id, category_id and a bbox of four numbers."
        ) from None


def columns_of(records: list[Annotation]) -> Columns:
    def optional(field: str) -> Any:
        values = [getattr(record, field) for record in records]
        return np.array(values, float) if any(value is not None for value in values) else None

    crowd = np.array([bool(record.iscrowd) for record in records], bool)
    return Columns(
        Labels.of(id_text(record.image_id) for record in records),
        Labels.of(id_text(record.category_id) for record in records).renamed(class_name),
        np.array([record.bbox for record in records], float).reshape(-1, 4),
        optional("score"),
        optional("area"),
        crowd if crowd.any() else None,
    )


def read(path: PathLike, reading: Reading) -> Listing:
    name = shown(path)
    found, rest = scan(read_bytes(path))
    return listing(decode(reading.utf8(rest, path)[:], name), name, found)


def from_memory(document: Any, name: str) -> Listing:
    try:
        return listing(decode(msgspec.json.encode(document, enc_hook=lambda value: value.tolist()), name), name)
    except (TypeError, AttributeError):
        raise InputError(f"{name} holds something that is not a number, a text, a list or an array.") from None


def listing(document: Dataset | list[Annotation], name: str, found: Columns | None = None) -> Listing:
    dataset = document if isinstance(document, Dataset) else Dataset(document)
    found = found or columns_of(dataset.annotations)
    images = None
    if dataset.images is not None:
        sized = [
            (x, (x.width, x.height) if x.width and x.height and min(x.width, x.height) > 1 else None)
            for x in dataset.images
        ]
        images = list(
            by_id(
                name, "image", [Image(id_text(x.id), x.file_name or "", size) for x, size in sized], lambda x: x.id
            ).values()
        )
    categories = by_id(name, "category", dataset.categories, lambda category: class_name(id_text(category.id)))
    return Listing(
        name,
        "coco" if document is dataset else "results",
        found.image,
        found.label,
        found.boxes,
        "xywh",
        lambda row: f"{name}, record {row + 1} (image {quoted(found.image.names[found.image.codes[row]])})",
        found.score,
        found.area,
        found.crowd,
        images=images,
        categories={number: class_name(number if x.name in (None, "") else x.name) for number, x in categories.items()},
    )


def by_id(name: str, what: str, entries: list[Parsed], key: Callable[[Parsed], str]) -> dict[str, Parsed]:
    found: dict[str, Parsed] = {}
    for entry in entries:
        if found.setdefault(key(entry), entry) != entry:
            raise InputError(
                f"{name}: two different entries have the {what} id {quoted(key(entry))}. Give each its own."
            )
    return found
