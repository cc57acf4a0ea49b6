"""COCO JSON: a data set, or a list of results."""

import re
from collections.abc import Iterable, Sequence
from functools import cache, partial
from typing import Any, TypeVar

import msgspec
import numpy as np
from msgspec.structs import replace

from hitmiss._core.arrays import Array
from hitmiss._core.labels import Labels, class_name, encodable
from hitmiss._core.messages import InputError, quoted
from hitmiss._io.annotations.annotations import Annotations, Image, known_size
from hitmiss._io.annotations.coco_columns import (
    BoxRecord,
    Category,
    CocoDataset,
    CocoRecord,
    Id,
    ImageEntry,
    ShapeRecord,
)
from hitmiss._io.annotations.scanning import RecordColumns, scan
from hitmiss._io.annotations.source import Source
from hitmiss._io.files import Reading
from hitmiss._io.image_level import ImageLevel, Pair
from hitmiss._io.nested_text import parse_json, require_shallow
from hitmiss._io.side_files import KeypointFacts, facts_of_category
from hitmiss._metrics.mean_ap import FREQUENCIES
from hitmiss._options import Options

Entry = TypeVar("Entry")
Document = CocoDataset[Any] | list[Any]

BOXES = CocoDataset[BoxRecord] | list[BoxRecord]
SHAPES = CocoDataset[ShapeRecord] | list[ShapeRecord]
FILLED = rb'"(%b)"\s*:\s*(\{|\[\s*[^\s\]])'
OTHER_SHAPES = (
    (re.compile(FILLED % b"segmentation"), "masks", "mask"),
    (re.compile(FILLED % b"keypoints"), "keypoints", "keypoints"),
    (re.compile(FILLED % b"rbox|poly"), "rotated boxes", "rotated"),
)
ROTATION = re.compile(rb'"rotation"\s*:\s*-?[0.]*[1-9]')
FREQUENCY_BY_LETTER = {frequency[0]: frequency for frequency in FREQUENCIES}


def read(source: Source) -> Annotations:
    name, reading = source.name, source.reading
    scanned = scan(source.content, source.shape)
    if is_turned := b'"rotation"' in (scanned.head if scanned else source.head) and ROTATION.search(source.content):
        scanned = None  # it reads no attributes
    data = reading.utf8(scanned.rest if scanned else source.content, source.path)[:]
    document = decode(data, name, source.shape != "box" or bool(is_turned))
    found = listing(document, name, reading, source.shape, scanned.columns if scanned else None)
    if found.is_results and scanned and all(literal for literal, _ in scanned.file_names):
        found = with_file_names(found, scanned_file_names(scanned.file_names, source))
    if source.shape == "box":
        note_other_shapes(scanned.head if scanned else source.head, name, found.is_results, reading)
    return found


def note_other_shapes(head: bytes, name: str, is_prediction: bool, reading: Reading) -> None:
    """From the first records. Nearly every truth has masks, so only those of predictions are worth a word."""
    if b'"bbox"' not in head:
        return
    for pattern, held, shape in OTHER_SHAPES:
        if (is_prediction or shape == "rotated") and pattern.search(head):
            message = f"{name} holds {held} too, but only its upright bounding boxes were compared."
            reading.note("boxes_only", f"{message} To compare the {held}, add {Options.shape(shape)}.")


def scanned_file_names(runs: Sequence[tuple[bytes, int]], source: Source) -> Labels:
    literals = source.reading.utf8(b"[%b]" % b",".join(literal for literal, _ in runs), source.path)[:]
    names = Labels.of(parse_json(literals, source.name))
    return Labels(np.repeat(names.codes, np.array([length for _, length in runs], int)), names.names)


def from_memory(document: Any, name: str, reading: Reading, shape: str) -> Annotations:
    def plain(value: Any) -> Any:
        """Arrays and tensors become lists. Other objects can only matter in a field that is then refused as null."""
        return value.tolist() if hasattr(value, "tolist") else None

    try:  # pycocotools keeps a mask's run lengths as bytes
        copy = msgspec.to_builtins(document, builtin_types=[bytes], enc_hook=plain)
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(f"{name} does not hold COCO's records: {error}.") from None
    records = copy.get("annotations") if isinstance(copy, dict) else copy
    has_attributes = isinstance(records, list) and any(isinstance(x, dict) and "attributes" in x for x in records[:1])
    found = listing(of_builtins(copy, name, shape != "box" or has_attributes), name, reading, shape)
    if shape == "box" and len(found):
        first = (copy["annotations"] if isinstance(copy, dict) else copy)[0]
        filled = {key: [0] for key in ("bbox", "segmentation", "keypoints", "rbox", "poly") if first.get(key)}
        note_other_shapes(msgspec.json.encode(filled), name, name == "pred", reading)
    return found


def decode(data: bytes, name: str, with_shapes: bool) -> Document:
    require_shallow(data, name)
    try:
        return msgspec.json.decode(data, type=SHAPES if with_shapes else BOXES, strict=False)
    except (msgspec.DecodeError, UnicodeError, OverflowError):
        # Records may lack their box; and Python's own json writes NaN, which only it reads back.
        return of_builtins(parse_json(data, name), name, with_shapes)


def of_builtins(document: Any, name: str, with_shapes: bool) -> Document:
    for kind in (SHAPES,) if with_shapes else (BOXES, SHAPES):
        try:
            return msgspec.convert(document, kind, strict=False)
        except (msgspec.ValidationError, UnicodeError, OverflowError) as error:
            cause = error
    raise InputError(
        f"{name} is not COCO JSON: {cause}. Each box needs image_id, category_id and a bbox of four numbers."
    )


def listing(
    document: Document, name: str, reading: Reading, shape: str, scanned: RecordColumns | None = None
) -> Annotations:
    """`scanned` holds the records if the scanner took them out of the document."""
    coco = document if isinstance(document, CocoDataset) else CocoDataset(document)
    is_results, found = document is not coco, scanned or columns_of(coco.annotations)
    locate, sized_by_shape, outlined, may_be_radians = partial(place_of, name, found.image), None, None, False
    if coco.annotations and isinstance(coco.annotations[0], ShapeRecord):
        from hitmiss._io.annotations.coco_columns import ShapeReader

        reader = ShapeReader(coco.annotations, name, locate, reading)
        found, outlined, may_be_radians = reader.read(found, shape), reader.outlined(), reader.may_be_radians()
    if shape != "box":
        from hitmiss._io.annotations.coco_columns import with_stand_in_boxes

        found, sized_by_shape = with_stand_in_boxes(found, is_results, locate)
    images = None
    if coco.images is not None:
        images = list(map(image_of, coco.images))
        if len({image.id for image in images}) < len(images):
            images = list(by_id(name, "image", ((image.id, image) for image in images)).values())
    listed = Annotations(
        name,
        found.image,
        found.label,
        found.boxes,
        "xywh",
        locate,
        found.score,
        found.area,
        found.crowd,
        images=images,
        categories=by_id(name, "category", map(number_and_name, coco.categories)),
        is_results=is_results,
        mask_area=found.mask_area,
        ignore=found.ignore,
        image_level=image_level_of(coco),
        masks=found.masks,
        keypoints=found.keypoints,
        corners=found.corners,
        has_boxes=sized_by_shape is None,
        sized_by_shape=sized_by_shape,
        point_counts=found.point_counts,
        keypoint_numbers=None if found.keypoints is None else found.keypoints.shape[1],
        keypoint_facts=keypoint_facts_of(coco.categories),
        outlined=outlined,
        may_be_radians=may_be_radians,
    )
    return with_file_names(listed, found.file_names) if is_results and found.file_names else listed


def place_of(name: str, images: Labels, row: int) -> str:
    return f"{name}, record {row + 1} (image {quoted(images.names[images.codes[row]])})"


def image_level_of(coco: CocoDataset[Any]) -> ImageLevel | None:
    """LVIS's fields."""
    images = coco.images or ()
    if all(image.neg_category_ids is None for image in images):
        return None
    ids, number_of = [id_text(image.id) for image in images], cache(class_number)

    def pairs(labels: Iterable[list[Id] | None]) -> list[Pair]:
        return [(image, number_of(label)) for image, own in zip(ids, labels, strict=True) for label in own or ()]

    return ImageLevel(
        absent=pairs(image.neg_category_ids for image in images),
        partly_labelled=pairs(image.not_exhaustive_category_ids for image in images),
        frequencies={
            class_number(category.id): FREQUENCY_BY_LETTER[category.frequency]
            for category in coco.categories
            if str(category.frequency) in FREQUENCY_BY_LETTER
        },
    )


def keypoint_facts_of(categories: Iterable[Category]) -> KeypointFacts | None:
    """Where the classes name their points differently, the points go by their numbers."""
    stated = {facts_of_category(category.keypoints, category.skeleton) for category in categories} - {None}
    return stated.pop() if len(stated) == 1 else None


def with_file_names(results: Annotations, files: Labels) -> Annotations:
    """Ultralytics makes its image ids from the file names, so they may be the ids of other images in the truth."""
    if len(files) != len(results) or "" in files.names:
        return results
    files = files.renamed(encodable)
    id_codes = np.empty(len(files.names), np.intp)
    id_codes[files.codes] = results.image.codes
    ids = [results.image.names[code] for code in id_codes.tolist()]
    if not np.array_equal(id_codes[files.codes], results.image.codes):  # one name in several folders
        return results
    if len(set(ids)) < len(ids):  # 7.jpg and 007.jpg
        ids = list(files.names)
    return replace(results, image=Labels(files.codes, tuple(ids)), images=list(map(Image, ids, files.names)))


def optional(values: list[Any], absent: object) -> Array | None:
    if all(value is absent for value in values):
        return None
    return np.array([None if value is absent else value for value in values], float)


def flags(values: Iterable[object]) -> Array | None:
    found = np.array(list(map(bool, values)), bool)
    return found if found.any() else None


def columns_of(records: Sequence[CocoRecord]) -> RecordColumns:
    """The boxes of records that may hold shapes are left to be read with those."""
    has_file_names = records and isinstance(records[0].file_name, str)
    return RecordColumns(
        Labels.of(id_text(record.image_id) for record in records),
        Labels.of(id_text(record.category_id) for record in records).renamed(class_name),
        np.array([record.bbox for record in records if isinstance(record, BoxRecord)], float).reshape(-1, 4),
        optional([record.score for record in records], msgspec.UNSET),
        optional([record.area for record in records], None),
        flags(record.iscrowd for record in records),
        flags(record.ignore for record in records),
        Labels.of(str(record.file_name or "") for record in records) if has_file_names else None,
    )


def class_number(value: Id) -> str:
    return class_name(id_text(value))


def id_text(value: Id) -> str:
    return encodable(value.strip()) if isinstance(value, str) else str(value).removesuffix(".0")


def image_of(entry: ImageEntry) -> Image:
    return Image(id_text(entry.id), encodable(entry.file_name or ""), known_size(entry.width, entry.height))


def number_and_name(category: Category) -> tuple[str, str]:
    number = class_number(category.id)
    return number, class_name("" if category.name is None else category.name) or number


def by_id(name: str, what: str, entries: Iterable[tuple[str, Entry]]) -> dict[str, Entry]:
    found: dict[str, Entry] = {}
    for key, entry in entries:
        if found.setdefault(key, entry) is not entry and found[key] != entry:
            raise InputError(f"{name}: two different entries have the {what} id {quoted(key)}. Give each its own.")
    return found
