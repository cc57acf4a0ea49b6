"""Decides which images there are, which of them each box is on, and which file and size each has."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from hitmiss._core import limits
from hitmiss._core.arrays import Array
from hitmiss._core.frozen import Frozen
from hitmiss._core.labels import positions, recoded
from hitmiss._core.messages import InputError, counted, quoted, some
from hitmiss._core.parallel import in_parallel
from hitmiss._io.annotations.annotations import Annotations, Image, Size, converted, images_named
from hitmiss._io.files import PathLike, Reading
from hitmiss._io.image_files import list_image_files, size_of
from hitmiss._io.image_names import NameIndex
from hitmiss._options import Options
from hitmiss._tasks.detection.dataset import stem

SLACK = 1.05  # boxes may reach a little past the edge
RESIZED_FROM = 0.25  # the share of images too small for their boxes that shows all of them to be resized copies
UNPACKED_NAME = re.compile(r"^[0-9a-f]{32}_")  # a hash of the content may stand before the number


def lookup_names(images: Sequence[Image], listing: Annotations) -> list[str]:
    """A label file's extension says nothing of its image's, and `a.jpg.txt` stands for `a.jpg`."""
    if listing.traits.file_per_image:
        return [image.file_name.rpartition(".")[0] or image.id for image in images]
    return [image.name for image in images]


def unlabelled(images: list[Image], truth: Annotations, reading: Reading) -> list[Image]:
    if images:
        which = f"{counted(len(images), 'image')} ({some(image.id for image in images)})"
        reading.note("missing_label_files", f"{truth.name} has no labels for {which}, taken to hold no objects.")
    return images


def with_image_files(
    images: list[Image], folder: PathLike | None, truth: Annotations, need_sizes: bool, reading: Reading
) -> list[Image]:
    """Give each image its file's name and size, and add the image files that have no labels."""
    if folder is None:
        names = [image.file_name for image in images]
        return images if truth.image_files is None else measured(images, truth.image_files, names, truth, reading)
    files = list_image_files(folder)
    places = NameIndex(files).find_all(lookup_names(images, truth), strict=need_sizes)
    if lacking := [image.name for image, place in zip(images, places, strict=True) if place < 0]:
        message = f"{folder} has no file for {counted(len(lacking), 'image')} ({some(lacking)})."
        reading.note("missing_pictures", message)
    if truth.traits.omits_empty_images and (len(lacking) < len(images) or not images):
        spare, with_image_file = sorted(set(range(len(files))).difference(places)), images_named(files)
        images, places = (
            images + unlabelled([with_image_file[place] for place in spare], truth, reading),
            places + spare,
        )
    return measured(images, Path(folder), [files[place] if place >= 0 else "" for place in places], truth, reading)


def measured(images: list[Image], folder: Path, names: list[str], truth: Annotations, reading: Reading) -> list[Image]:
    """`names` are those of the files in the folder; empty for an image that has none."""
    real = in_parallel(lambda name: size_of(folder / name) if name else None, names, doing="Reading image sizes")
    found = [
        Image(image.id, name or image.file_name, size or image.size)
        for image, name, size in zip(images, names, real, strict=True)
    ]
    if broken := [image.name for image, name in zip(found, names, strict=True) if name and not image.size]:
        cause = f"damaged, of an unknown kind, or larger than the limit of {limits.IMAGE_PIXELS:,} pixels"
        reading.note("unsized_pictures", f"{counted(len(broken), 'image')} gave no size ({some(broken)}): {cause}.")
    return with_conflicts_settled(images, found, truth, reading)


def with_conflicts_settled(stated: list[Image], real: list[Image], truth: Annotations, reading: Reading) -> list[Image]:
    """An image's own size stands, unless the boxes show that they were drawn on a larger original."""
    conflicts = [place for place, image in enumerate(stated) if image.size not in (None, real[place].size)]
    if not conflicts:
        return real
    reach = reach_of_boxes(truth, stated)[conflicts]
    stated_sizes, real_sizes = (np.array([side[place].size for place in conflicts]) for side in (stated, real))
    is_resized = (reach > SLACK * real_sizes).any(axis=1) & (reach <= SLACK * stated_sizes).all(axis=1)
    if is_resized.mean() >= RESIZED_FROM:
        is_resized[:] = True

    def note(places: Array, outcome: str) -> None:
        if len(places):
            first = places[0]
            example = f"{quoted(real[first].name)} is {pixels(real[first].size)}, not {pixels(stated[first].size)}"
            message = f"The size that {truth.name} states is not that of {counted(len(places), 'image')}: {example}."
            reading.note("stated_size_differs", f"{message} {outcome}")

    resized, misstated = np.array(conflicts)[is_resized], np.array(conflicts)[~is_resized]
    note(misstated, "The image's own size was used. If it was resized after labelling, give the original.")
    note(resized, "The boxes fit only the stated size, so that was used, and the image taken for a resized copy.")
    settled = list(real)
    for place in resized.tolist():
        settled[place] = real[place]._replace(size=stated[place].size)
    return settled


def reach_of_boxes(truth: Annotations, images: Sequence[Image]) -> Array:
    """How far right and down each image's boxes go."""
    reach = np.zeros((len(images), 2))
    corners = converted(truth.numbers, truth.box_format, "xyxy")
    np.maximum.at(reach, truth.image.among([image.id for image in images]), corners[:, 2:])
    return reach


def pixels(size: Size | None) -> str:
    return " by ".join(f"{length:g}" for length in size or ())


class JoinedImages(Frozen):
    images: list[Image]
    truth: Array  # the image of each box
    pred: Array
    listed: Array  # the images that the predictions mention, with or without a box
    scales: Array | None = None  # by image: its true size over that which the predictions state, where any differs


def find_images(names: Sequence[str], images: Sequence[Image]) -> Array:
    """The image of each name, or -1. Ids are used if they place every name, and else file names if they place more."""
    by_id = positions(names, [image.id for image in images])
    if (by_id >= 0).all():
        return by_id
    by_name = find_by_name(names, images)
    return by_name if (by_name >= 0).sum() > (by_id >= 0).sum() else by_id


def find_by_name(names: Sequence[str], images: Sequence[Image], strict: bool = True) -> Array:
    return np.array(NameIndex(image.name for image in images).find_all(names, strict), np.int32)


def join_images(truth: Annotations, pred: Annotations, image_files: PathLike | None, reading: Reading) -> JoinedImages:
    images = list(map(Image, truth.image.names) if truth.images is None else truth.images)
    truth_places = positions(truth.image.names, [image.id for image in images])
    refuse_unknown(truth, truth_places, 'is not among its own "images". Add it there.')
    images = with_image_files(images, image_files, truth, truth.relative or pred.relative, reading)

    # The usual cases: bare results, and two lists by image. The predictions then tell nothing of an image but its id.
    if pred.images is None or (pred.images == images and not any(image.file_name for image in images)):
        places = positions(pred.image.names, [image.id for image in images])
        if (places >= 0).all():
            true, predicted = recoded(truth.image.codes, truth_places), recoded(pred.image.codes, places)
            return JoinedImages(images, true, predicted, places if pred.images is None else np.arange(len(images)))

    seen = images_of(pred)
    places = place_predictions(seen, images, truth, pred, reading)
    unplaced = np.flatnonzero(places < 0)
    if truth.traits.file_per_image and (len(unplaced) < len(seen) or image_files is not None):
        places[unplaced] = len(images) + np.arange(len(unplaced))
        images += unlabelled([as_label_file(seen[place]) for place in unplaced], truth, reading)
    refuse_unknown(pred, places[: len(pred.image.names)], unknown_image_complaint(truth, images))
    uses = np.bincount(places[places >= 0], minlength=1)
    if uses.max() > 1 and not (pred.is_results and pred.images is None):  # bare results may spell an id in two ways
        raise InputError(
            f"Several images of {pred.name} match {quoted(images[uses.argmax()].name)}. Give each its own name."
        )
    scales = np.ones((len(images), 2))
    for image, place in zip(seen, places.tolist(), strict=True):
        if image.size and place >= 0:
            images[place] = images[place]._replace(size=images[place].size or image.size)
            scales[place] = np.divide(images[place].size or 1, image.size)
    if is_resized := bool((scales != 1).any()):
        reading.note("sizes_differ", "The predictions state other image sizes than the truth, whose sizes were used.")
    true, predicted = recoded(truth.image.codes, truth_places), recoded(pred.image.codes, places)
    return JoinedImages(images, true, predicted, places[places >= 0], scales if is_resized else None)


def by_record(truth: Annotations, pred: Annotations) -> Array | None:
    """The true image of each predicted one, if they are named as Ultralytics unpacks NDJSON: 7.jpg for the 7th."""
    if not truth.record_names:
        return None
    numbers = [UNPACKED_NAME.sub("", stem(image.name)) for image in images_of(pred)]
    if not truth.record_names.keys() >= set(numbers):
        return None
    return positions(map(truth.record_names.__getitem__, numbers), [image.file_name for image in truth.images or ()])


def with_true_names(truth: Annotations, pred: Annotations, reading: Reading) -> Annotations:
    """Predictions that fit only the truth's records take the names of those."""
    if (places := by_record(truth, pred)) is None:
        return pred
    true, seen = truth.images or (), images_of(pred)
    if (find_by_name([image.name for image in seen], true, strict=False) >= 0).all():
        return pred
    example = f"{quoted(seen[0].name)} is {quoted(true[places[0]].name)}"
    reading.note("joined_by_record", f"The predicted images are numbered as the records of {truth.name}: {example}.")
    renamed = [image._replace(file_name=true[place].file_name) for image, place in zip(seen, places, strict=True)]
    return replace(pred, images=renamed, traits=pred.traits._replace(names_may_be_ids=False, file_per_image=False))


def images_of(pred: Annotations) -> list[Image]:
    """Those with boxes first, in the order of their codes."""
    listed = {image.id: image for image in pred.images or ()}
    return [listed.pop(name) if name in listed else Image(name) for name in pred.image.names] + list(listed.values())


def place_predictions(
    seen: list[Image], images: list[Image], truth: Annotations, pred: Annotations, reading: Reading
) -> Array:
    """The place of each of the `seen` images among the truth's, or -1."""
    has_names = all(image.file_name for image in seen) and any(image.file_name for image in images)
    if has_names and pred.is_results and seen:
        places = place_named_results(seen, images, reading)
    elif has_names and not pred.traits.names_may_be_ids:
        places = find_by_name(lookup_names(seen, pred), images)
        if (places >= 0).any() or not pred.traits.file_per_image:  # label files may be named after the truth's ids
            return places
        places = find_images([image.id for image in seen], images)
    else:
        places = find_images([image.id for image in seen], images)
    expects_ids = truth.traits.has_image_ids or not pred.traits.names_may_be_ids
    pairs = ((own, images[place]) for own, place in zip(seen, places.tolist(), strict=True) if place >= 0)
    if expects_ids and (example := next(((own, true) for own, true in pairs if own.id != true.id), None)):
        message = "The predicted image ids are not the truth's, so images were joined by file name:"
        reading.note("joined_by_file_name", f"{message} {quoted(example[0].id)} is {quoted(example[1].name)}.")
    return places


def place_named_results(seen: list[Image], images: list[Image], reading: Reading) -> Array:
    """File names decide. Ids serve for the rest only if they contradict no file name."""
    by_name = find_by_name([image.file_name for image in seen], images, strict=False)
    is_named = by_name >= 0
    if is_named.all():
        return by_name
    by_id = find_images([image.id for image in seen], images)
    if (by_id < 0).any() or (by_id != by_name)[is_named].any():
        return by_name if is_named.any() else by_id
    own, true = seen[is_named.argmin()], images[by_id[is_named.argmin()]]
    message = "Some of the predictions' file names are not the truth's, so images were joined by id:"
    reading.note("joined_by_id", f"{message} {quoted(own.name)} is {quoted(true.name)}. Check that it is.")
    return by_id


def as_label_file(image: Image) -> Image:
    return Image(stem(image.file_name) or image.id, image.file_name)


def unknown_image_complaint(truth: Annotations, images: Sequence[Image]) -> str:
    known = f"whose images are {some(image.name for image in images)}" if images else "which has no images"
    complaint = f"is not in {truth.name}, {known}. Check that both are of the same split."
    if truth.traits.omits_empty_images and not truth.traits.file_per_image:
        return (
            f"{complaint} For an image with no objects, add a row that holds only its name, or give {Options.images}."
        )
    return complaint


def refuse_unknown(listing: Annotations, places: Array, complaint: str) -> None:
    if unknown := int((places < 0).sum()):
        name = listing.image.names[int(places.argmin())]
        others = f", like {unknown - 1:,} more," if unknown > 1 else ""
        where = listing.locate(listing.image.first_row(name))
        raise InputError(f"{where}: the image {quoted(name)}{others} {complaint}")
