"""From what the user named to a matched detector, with a word on any mix-up."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from hitmiss._core.frozen import Frozen
from hitmiss._core.labels import Labels
from hitmiss._core.messages import InputError, Note, some, unworded
from hitmiss._io.annotations import memory
from hitmiss._io.annotations.annotations import Annotations, Traits
from hitmiss._io.annotations.assembly import assemble
from hitmiss._io.annotations.box_mix_ups import Diagnosis, refuse_swapped
from hitmiss._io.annotations.class_join import is_numbered, note_repeated_names
from hitmiss._io.annotations.federated import with_labelled_images
from hitmiss._io.annotations.formats import is_by_image, read_boxes
from hitmiss._io.annotations.image_join import images_of, join_images, with_true_names
from hitmiss._io.annotations.interpretation import Interpretation
from hitmiss._io.files import PathLike, Reading, is_glob, is_path
from hitmiss._io.image_names import MISSING, NameIndex
from hitmiss._options import Options
from hitmiss._tasks.detection.dataset import Dataset
from hitmiss._tasks.detection.detector import Detector
from hitmiss._tasks.detection.input_checks import IMAGE_NOTES
from hitmiss._tasks.detection.protocols import Protocol


class Sources(Frozen):
    truth: Any
    pred: Any
    truth_format: str | None = None
    pred_format: str | None = None
    pred_score_column: str | None = None
    image_files: PathLike | None = None
    split: str | None = None
    keypoint_numbers: int | None = None


class Unstated(NamedTuple):
    """The settings that the user has left to the files."""

    shape: bool
    protocol: bool
    max_dets: bool


class AnnotationPair(NamedTuple):
    truth: Annotations
    pred: Annotations
    has_ids: bool  # else the images go by their places in a list


def is_sharded(source: Any) -> bool:
    return is_glob(source) or (isinstance(source, list | tuple) and bool(source) and all(map(is_path, source)))


def read_as_found(
    sources: Sources, how: Interpretation, unstated: Unstated, reading: Reading
) -> tuple[AnnotationPair, Interpretation]:
    """Both sides, under the shape and the protocol that their files call for."""
    sources, before = (
        replace(sources, truth=listed(sources.truth, "truth"), pred=listed(sources.pred, "pred")),
        len(reading.notes),
    )
    sides, protocol = read_sides(sources, how, reading), how.protocol
    truth, pred, name, shape = sides.truth, sides.pred, protocol.name, protocol.shape
    if unstated.shape and truth.outlined and pred.outlined:
        shape = "mask" if "mask" in (truth.outlined, pred.outlined) else "rotated"
    if unstated.protocol and truth.image_level is not None:
        name = "lvis"
    how = replace(
        how, protocol=Protocol.of(name, protocol.iou, None if unstated.max_dets else protocol.max_dets, shape)
    )
    if shape != protocol.shape:
        del reading.notes[before:]
        compared = "masks" if shape == "mask" else "rotated boxes"
        message = (
            f"Neither side holds upright boxes, so their {compared} are compared. "
            f"For their bounds, add {Options.shape('box')}."
        )
        reading.note("shapes_compared", message)
        with explained_by(reading):
            sides = read_sides(sources, how, reading)
    if name != protocol.name:
        message = f"{truth.name} says which classes were looked for in each image, so LVIS's rules were used."
        reading.note("federated_truth", f"{message} For COCO's, add {Options.protocol('coco')}.")
    return sides, how


@contextmanager
def explained_by(reading: Reading) -> Iterator[None]:
    """A refusal prints no notes, and some of them tell how it came about."""
    try:
        yield
    except InputError as refusal:
        causes = [note.text for note in reading.notes if note.code in (*IMAGE_NOTES, "shapes_compared")]
        raise InputError(" ".join([unworded(refusal), *causes])) from None


def read_sides(sources: Sources, how: Interpretation, reading: Reading) -> AnnotationPair:
    shape = how.protocol.shape
    truth = in_box_format(sources.truth, how.truth_box_format, "truth", shape)
    pred = in_box_format(sources.pred, how.pred_box_format, "pred", shape)
    if sources.pred_score_column not in (None, "first", "last"):
        raise InputError(f"{Options.pred_score_column} must be first or last, but is {sources.pred_score_column!r}.")
    if is_by_image(truth) and is_by_image(pred) and sources.split is None:
        true_ids, pred_ids = paired_ids(truth, pred)
        true = memory.read(truth, true_ids or memory.places(truth), "truth", shape)
        predicted = memory.read(pred, pred_ids or memory.places(pred), "pred", shape)
        return AnnotationPair(*with_model_names(true, predicted, how), has_ids=bool(true_ids))
    keypoints, true = sources.keypoint_numbers, read_truth(replace(sources, truth=truth), shape, reading)
    if is_by_image(pred) and pred and memory.image_ids(pred, "pred") is None:
        raise InputError('The truth names its images, so each entry of pred needs an "image_id".')
    predicted = read_boxes(
        pred,
        "pred",
        sources.pred_format,
        reading,
        score_column=sources.pred_score_column,
        keypoint_numbers=keypoints or true.keypoint_numbers,
        shape=shape,
    )
    if is_by_image(pred):
        true, predicted = with_model_names(true, predicted, how)
    return AnnotationPair(true, predicted, has_ids=True)


def read_truth(sources: Sources, shape: str, reading: Reading) -> Annotations:
    split, keypoints = sources.split, sources.keypoint_numbers
    return read_boxes(
        sources.truth, "truth", sources.truth_format, reading, split=split, keypoint_numbers=keypoints, shape=shape
    )


def with_model_names(truth: Annotations, pred: Annotations, how: Interpretation) -> tuple[Annotations, Annotations]:
    """The names that a library's predictions carry also serve a truth that has only numbers.

    They give way to an offset, which says that the classes are to be joined by number.
    """
    if how.class_offset:
        return truth, replace(pred, categories={})
    if pred.categories and is_numbered(truth) and not (how.names or how.truth_names):
        own = {number: number for number in truth.label.names}
        return replace(truth, categories=own | dict(pred.categories)), pred
    return truth, pred


def listed(source: Any, side: str) -> Any:
    """A library's objects as plain entries, which can be read more than once."""
    if is_path(source):
        return source
    from hitmiss._io.libraries.adapters import adapted

    return adapted(source, side)


def prepared(source: Any, box_format: str | None, side: str, shape: str = "box") -> Any:
    return in_box_format(listed(source, side), box_format, side, shape)


def in_box_format(source: Any, box_format: str | None, side: str, shape: str) -> Any:
    return memory.in_box_format(source, box_format, side, shape) if is_by_image(source) else source


def paired_ids(truth: Any, pred: Any) -> tuple[list[str] | None, list[str] | None]:
    """The image ids of two lists. A side without ids is in the order of the other, and takes its ids."""
    true_ids, pred_ids = memory.image_ids(truth, "truth"), memory.image_ids(pred, "pred")
    are_true_files, are_pred_files = true_ids == memory.file_names(truth), pred_ids == memory.file_names(pred)
    if true_ids and pred_ids and are_true_files != are_pred_files:
        if are_pred_files:
            pred_ids = ids_of_files(pred_ids, true_ids)
        else:
            true_ids = ids_of_files(true_ids, pred_ids)
    if true_ids and (pred_ids or not pred):
        return true_ids, pred_ids
    if len(truth) != len(pred):
        raise InputError(
            f"truth has {len(truth):,} images, but pred has {len(pred):,}. They must be of equal length, "
            'unless every entry of both has an "image_id".'
        )
    return true_ids or pred_ids, true_ids or pred_ids


def ids_of_files(file_names: list[str], ids: list[str]) -> list[str] | None:
    """Each file takes the id that names it, as 9 does `000009.jpg`. None if no id names any of them."""
    by_place = dict(zip(NameIndex(file_names).find_all(ids), ids, strict=True))
    by_place.pop(MISSING, None)
    found = [by_place.get(place, name) for place, name in enumerate(file_names)]
    if ids == memory.places(ids) and len(found) == len(ids) and by_place and found != ids:
        raise InputError(
            'The values of "image_id" count from 0, so they may be places in the list, or name the numbered files, '
            "which come in another order. To pair in order, leave it out. To pair by name, make it the file name."
        )
    return found if by_place else None


def detector_of(sides: AnnotationPair, sources: Sources, how: Interpretation, reading: Reading) -> Detector:
    truth, pred, has_ids = sides
    note_repeated_names(truth, reading)
    refuse_swapped(truth, pred)
    pred.require_finite(pred.score, "score")
    truth, pred = with_labelled_images(truth, pred, how), with_true_names(truth, pred, reading)
    joined = join_images(truth, pred, sources.image_files, reading)
    is_whole_file = is_path(sources.pred) and not how.filter_later  # a shard may be as small as a batch
    diagnosis = Diagnosis(truth, pred, joined, how, is_whole_file, sources.pred_score_column is not None)
    with explained_by(reading):
        try:
            dataset = assemble(truth, pred, joined, how)
        except InputError as refusal:
            mix_up = diagnosis.mix_up(None)
            raise InputError(f"{unworded(refusal)} {mix_up.message}" if mix_up else unworded(refusal)) from None
    if not has_ids and dataset.images.count == len(joined.images):
        dataset = replace(dataset, images=replace(dataset.images, ids=None))
    detector = Detector(dataset)
    if (mix_up := diagnosis.mix_up(detector)) and mix_up.is_refused:
        raise InputError(mix_up.message)
    diagnosis.refuse_one_split(detector)
    if unread := [name for name in dataset.classes if name in truth.unread_classes]:
        raise InputError(
            f"{truth.name} marks some objects of {some(unread)} with a brush, which is not read, so to find them would "
            f"count as an error. Export the project as COCO, or drop those classes with {Options.exclude}."
        )
    hints = [Note("likely_mix_up", mix_up.message)] if mix_up else []
    return detector.described_by(replace(dataset, notes=(*hints, *reading.notes, *dataset.notes)))


def load_training(
    source: Any, image_files: PathLike | None, how: Interpretation, reading: Reading
) -> tuple[Dataset, Path | None]:
    """The training labels, with no predictions; and the folder of their images, if that is known."""
    truth = read_boxes(prepared(source, how.truth_box_format, "train"), "train", None, reading)
    # Notes on which classes the filter names are the test set's to give.
    dataset = replace(truth_alone(truth, image_files, how, reading), notes=())
    return dataset, truth.image_files if image_files is None else Path(image_files)


def truth_alone(truth: Annotations, image_files: PathLike | None, how: Interpretation, reading: Reading) -> Dataset:
    """Its images, classes and upright boxes."""
    how = replace(how, protocol=Protocol(), image_level=None, ancestors={})
    nothing = read_boxes([], "pred", None, reading)
    return assemble(truth, nothing, join_images(truth, nothing, image_files, reading), how)


def predictions_alone(
    pred: Annotations, image_files: PathLike | None, how: Interpretation, reading: Reading
) -> Dataset:
    """Against an empty truth. A file in the folder that has no prediction is an image too."""
    traits, none = Traits(file_per_image=pred.traits.file_per_image, omits_empty_images=True), Labels.of([])
    nothing = Annotations(
        pred.name, none, none, np.empty((0, 4)), "xywh", pred.locate, images=images_of(pred), traits=traits
    )
    pred = replace(pred, categories={}) if how.class_offset else pred
    return assemble(nothing, pred, join_images(nothing, pred, image_files, reading), how)
