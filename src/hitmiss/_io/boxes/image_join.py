"""Decides which images there are, which of them each box is on, and how large they are."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from hitmiss._core.arrays import Array
from hitmiss._core.labels import positions
from hitmiss._core.problems import InputError, counted, quoted, some
from hitmiss._core.work import in_parallel
from hitmiss._detection.scenes import stem
from hitmiss._io.boxes.listing import Image, Listing
from hitmiss._io.files import PathLike, Reading
from hitmiss._io.names import NameIndex
from hitmiss._io.pictures import list_pictures, size_of


@dataclass(frozen=True)
class JoinedImages:
    images: list[Image]
    truth: Array  # the image of each box
    pred: Array


def index_of(images: Sequence[Image]) -> NameIndex:
    return NameIndex(image.file_name or image.id for image in images)


def find_images(names: Sequence[str], images: Sequence[Image]) -> Array:
    """By id if that places every name; else by file name where that places more. -1 where there is none."""
    by_id = positions(names, [image.id for image in images])
    if (by_id >= 0).all():
        return by_id
    index = index_of(images)
    by_name = np.array([index.find(name) for name in names], np.int32)
    return by_name if (by_name >= 0).sum() > (by_id >= 0).sum() else by_id


def join_images(truth: Listing, pred: Listing, pictures: PathLike | None, reading: Reading) -> JoinedImages:
    images = list(map(Image, truth.image.names) if truth.images is None else truth.images)
    truth_places = positions(truth.image.names, [image.id for image in images])
    refuse_unknown(truth, truth.image.names, truth_places, 'is not among its own "images". Add it there.')
    if pictures is not None:
        images = with_pictures(images, Path(pictures), truth, truth.relative or pred.relative, reading)

    listed = {image.id: image for image in pred.images or ()}
    seen = list(({name: Image(name) for name in pred.image.names} | listed).values())
    places = place_predictions(seen, images, truth, pred, reading)
    if truth.per_image and ((places >= 0).any() or pictures is not None):
        places = with_unlabelled(places, seen, images, truth, reading)
    with_boxes = len(pred.image.names)
    refuse_unknown(pred, pred.image.names, places[:with_boxes], unknown_image_remedy(truth, images))
    if len(set(found := places[places >= 0].tolist())) < len(found) and pred.format != "results":
        twice = images[max(found, key=found.count)]
        raise InputError(
            f"Several images of {pred.name} match {quoted(twice.file_name or twice.id)}. Give each its own name."
        )
    for image, place in zip(seen, places.tolist(), strict=True):
        if image.size and place >= 0:
            if images[place].size not in (None, image.size):
                reading.note(
                    "sizes_differ",
                    "The predictions give other picture sizes than the truth, so their boxes may be on another scale.",
                )
            images[place] = replace(images[place], size=images[place].size or image.size)
    return JoinedImages(images, truth_places[truth.image.codes], places[pred.image.codes])


def place_predictions(seen: list[Image], images: list[Image], truth: Listing, pred: Listing, reading: Reading) -> Array:
    ids = [image.id for image in images]
    has_names = (
        pred.format != "csv" and all(image.file_name for image in seen) and any(image.file_name for image in images)
    )
    if has_names:  # their ids are their own
        index = index_of(images)
        places = np.array([index.find(stem(x.file_name) if pred.per_image else x.file_name) for x in seen], np.int32)
        if (places >= 0).any() or pred.format == "coco":
            return places
    places = find_images([image.id for image in seen], images)
    if pred.format == "csv" and truth.format != "coco":
        return places
    if (places >= 0).all() and any(ids[place] != image.id for image, place in zip(seen, places.tolist(), strict=True)):
        example = images[places[0]].file_name or ids[places[0]]
        message = f"The predicted image ids are not the truth's, so images were joined by file name: {quoted(seen[0].id)} is {quoted(example)}."
        reading.note("joined_by_file_name", message)
    return places


def with_unlabelled(places: Array, seen: list[Image], images: list[Image], truth: Listing, reading: Reading) -> Array:
    """An image without a label file has no objects. Extends `images`."""
    extra, places = np.flatnonzero(places < 0), places.copy()
    places[extra] = len(images) + np.arange(len(extra))
    images += [Image(stem(seen[k].file_name) or seen[k].id, seen[k].file_name) for k in extra]
    note_unlabelled([image.id for image in images[len(images) - len(extra) :]], truth, reading)
    return places


def note_unlabelled(names: Sequence[str], truth: Listing, reading: Reading) -> None:
    if names:
        message = (
            f"{truth.name} has no labels for {counted(len(names), 'image')} ({some(names)}), taken to hold no objects."
        )
        reading.note("missing_label_files", message)


def unknown_image_remedy(truth: Listing, images: Sequence[Image]) -> str:
    known = some(image.file_name or image.id for image in images) or "none"
    empty = (
        " For an image with no objects, add a row that holds only its name, or give --images."
        if truth.format == "csv"
        else ""
    )
    return f"is not in {truth.name}, whose images are {known}. Check that both are of the same split.{empty}"


def refuse_unknown(listing: Listing, names: Sequence[str], places: Array, complaint: str) -> None:
    if (places < 0).any():
        name, others = names[int(places.argmin())], np.count_nonzero(places < 0) - 1
        where = listing.locate(listing.image.first_row(name))
        raise InputError(f"{where}: the image {quoted(name)}{f', like {others:,} more,' if others else ''} {complaint}")


def with_pictures(images: list[Image], folder: Path, truth: Listing, need_sizes: bool, reading: Reading) -> list[Image]:
    """Give each image its picture's name and size, and add the pictures that have no labels."""
    names = list_pictures(folder)
    index = NameIndex(names)
    places = [
        index.find(image.id if truth.per_image else image.file_name or image.id, strict=need_sizes) for image in images
    ]
    images = [x if place < 0 else replace(x, file_name=names[place]) for x, place in zip(images, places, strict=True)]
    if (truth.per_image or truth.format == "csv") and (max(places, default=0) >= 0):
        unlabelled = sorted(set(range(len(names))).difference(places))
        stems = Counter(map(stem, names))
        extra = [Image(stem(names[k]) if stems[stem(names[k])] == 1 else names[k], names[k]) for k in unlabelled]
        note_unlabelled([image.id for image in extra], truth, reading)
        images, places = images + extra, places + unlabelled
    if lacking := [image.file_name or image.id for image, place in zip(images, places, strict=True) if place < 0]:
        reading.note(
            "missing_pictures", f"{folder} has no picture for {counted(len(lacking), 'image')} ({some(lacking)})."
        )

    def measured(number: int) -> Image:
        image = images[number]
        return image if image.size or places[number] < 0 else replace(image, size=size_of(folder / image.file_name))

    return in_parallel(measured, range(len(images)), doing="Reading picture sizes")
