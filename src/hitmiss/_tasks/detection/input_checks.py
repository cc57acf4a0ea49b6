"""Things about a detector's input that are allowed, but that change what the numbers mean."""

from collections.abc import Iterator

import numpy as np

from hitmiss._core.arrays import Array, bin_counts
from hitmiss._core.boxes import Boxes
from hitmiss._core.labels import spelled_alike, spelling_key
from hitmiss._core.messages import Note, counted, some
from hitmiss._options import Options
from hitmiss._tasks.detection.dataset import Dataset

FILTERED_FROM = 0.2  # detectors keep boxes down to 0.001 or 0.05 for evaluation, and from 0.25 for use
ENOUGH_TO_TELL = 20
PARTIAL_COVER = 0.8
IMAGE_NOTES = ("missing_pictures", "unsized_pictures")  # given only where there is a folder of images


def input_notes(dataset: Dataset, rank: Array) -> Iterator[Note]:
    """`rank` is each prediction's place among those of its image and class."""
    yield from on_classes(dataset)
    yield from on_scores(dataset, rank)
    yield from on_truth(dataset)
    if not dataset.in_pixels:
        yield no_sizes_note(dataset)
    yield from on_cover(dataset)


def on_classes(dataset: Dataset) -> Iterator[Note]:
    true, predicted = (
        {dataset.classes[label] for label in np.flatnonzero(bin_counts(side.label, len(dataset.classes)))}
        for side in (dataset.truth, dataset.pred)
    )
    remedy = f"If they are two spellings, join them with {Options.class_map}."
    if alike := spelled_alike(dataset.classes, spelling_key):
        message = f"Some classes differ only by letter case or spacing and stay apart: {some(alike, 4)}."
        yield Note("labels_differ_by_case", f"{message} {remedy}")
    elif true and predicted and true.isdisjoint(predicted):
        message = f"No predicted class ({some(sorted(predicted))}) is a true one ({some(sorted(true))})."
        yield Note("no_shared_labels", f"{message} {remedy}")


def on_scores(dataset: Dataset, rank: Array) -> Iterator[Note]:
    scores, cap = dataset.pred.score, dataset.protocol.cap
    if cut := int(np.count_nonzero(rank >= cap)):
        scope = "image" if dataset.protocol.convention.cap_per_image else "image and class"
        message = f"The cap of {cap} predictions per {scope} cut {counted(cut, 'box')} from mAP and mAR."
        yield Note("max_dets", f"{message} The counts use them all. Raise {Options.max_dets} to include them.")
    if scores is None:
        message = "The predictions have no scores, so every box counts and there is no AP."
        yield Note("no_scores", f"{message} Give each a field named score; in Ultralytics, pass save_conf=True.")
    elif len(scores) >= ENOUGH_TO_TELL and scores.min() >= FILTERED_FROM and scores.max() <= 1:
        lowest = np.floor(scores.min() * 100) / 100
        message = f"No score is below {lowest:g}. If weaker boxes were filtered out, mAP reads low."
        yield Note("filtered_scores", f"{message} Save predictions down to a score of 0.001.")


def on_truth(dataset: Dataset) -> Iterator[Note]:
    truth, protocol = dataset.truth, dataset.protocol
    if not protocol.convention.skips_difficult and (difficult := int(np.count_nonzero(truth.flags("difficult")))):
        objects = counted(difficult, "object")
        message = f"{objects} marked difficult count as ordinary ones under the {protocol.name} protocol."
        yield Note("difficult_objects", f"{message} {Options.protocol('voc2010')} leaves them out.")
    repeats = repeated(truth)
    repeats = repeats[~truth.flags("crowd")[repeats]]  # a crowd is never missed
    if repeats.size:
        where = some(dataset.images.names(np.unique(truth.image[repeats])))
        message = f"The truth repeats {counted(len(repeats), 'box')} exactly, in {where}."
        remedy = "Each copy counts as an object, as in pycocotools. If they are one object, remove the copies."
        yield Note("repeated_truth", f"{message} {remedy}")


def no_sizes_note(dataset: Dataset) -> Note:
    unsized = np.flatnonzero(dataset.in_fractions)
    are_images_given = any(note.code in IMAGE_NOTES for note in dataset.notes)
    which, lost = "The boxes", "the metrics by size are undefined"
    if not dataset.in_fractions[dataset.truth.image].all():
        which += f" of {counted(len(unsized), 'image')} ({some(dataset.images.names(unsized))})"
        lost = "the metrics by size leave those images out"
    if dataset.protocol.convention.pixel_margin:
        lost = "VOC's extra pixel is not added to any box"
    remedy = "Add or fix their images." if are_images_given else f"Add {Options.images}."
    return Note("no_sizes", f"{which} are fractions of images of unknown size, so {lost}. {remedy}")


def on_cover(dataset: Dataset) -> Iterator[Note]:
    occupied, answered = (bin_counts(x.image, dataset.images.count) > 0 for x in (dataset.truth, dataset.pred))
    covered, total = np.count_nonzero(occupied & answered), np.count_nonzero(occupied)
    if len(dataset.pred) and covered < PARTIAL_COVER * total:
        message = f"Only {covered:,} of the {total:,} images with objects have any prediction."
        yield Note(
            "partial_cover", f"{message} The others count as seen by the model; {Options.only_images} leaves them out."
        )


def repeated(boxes: Boxes) -> Array:
    """The rows that are exact copies of earlier ones."""
    checksum = boxes.xywh[:, 0] * np.pi + boxes.xywh[:, 1] * np.e + boxes.xywh[:, 2] + boxes.image * 9973.0**0.5
    ordered = np.sort(checksum)  # a cheap sieve, so that only a few whole rows are compared
    if not len(shared := ordered[1:][ordered[1:] == ordered[:-1]]):
        return np.empty(0, int)
    suspects = np.flatnonzero(np.isin(checksum, shared))
    rows = np.c_[boxes.image[suspects], boxes.label[suspects], boxes.xywh[suspects]]
    if boxes.shapes and len(suspects):
        rows = np.c_[rows, boxes.shapes[suspects].signatures()]
    return np.delete(suspects, np.unique(rows, axis=0, return_index=True)[1])
