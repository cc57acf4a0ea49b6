"""Reads the training labels in the way that the test set was read."""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
from msgspec import field

from hitmiss._core.abilities import BoxTask, SpanTask, entry_for
from hitmiss._core.arrays import Array
from hitmiss._core.boxes import Boxes, corners
from hitmiss._core.frozen import Frozen
from hitmiss._core.items import Column, Items
from hitmiss._core.labels import Labels
from hitmiss._core.messages import InputError, Note, some
from hitmiss._core.run import Run
from hitmiss._core.task import Task
from hitmiss._explain.sources import names_of
from hitmiss._io.class_folders import is_image_folder, read_class_folders
from hitmiss._io.files import PathLike, Reading
from hitmiss._io.meta import column_of, with_meta
from hitmiss._io.recorded import reading_of, renaming_of
from hitmiss._options import Options
from hitmiss._similarity.image_store import ImageStore
from hitmiss._tasks.detection.dataset import Dataset
from hitmiss._tasks.detection.matching import exempt
from hitmiss._tasks.detection.protocols import Protocol


class TrainingSet(Frozen, kw_only=True):
    """`owner` and `label` have a row for each example: an object, or a class that an item has."""

    items: Items
    classes: tuple[str, ...]
    owner: Array  # its item
    label: Array
    dataset: Dataset | None = None  # a detector's
    objects: Boxes | None = None  # a detector's examples
    phrases: list[str] | None = None  # the text of each example that is a span
    image_files: ImageStore | None = None
    notes: list[Note] = field(default_factory=list)

    @cached_property
    def by_class(self) -> dict[str, int]:
        return dict(zip(self.classes, np.bincount(self.label, minlength=len(self.classes)).tolist(), strict=True))

    @cached_property
    def names(self) -> list[str]:
        return names_of(self.items, self.dataset.file_names if self.dataset else None)


def read_training(run: Run, source: Any, image_files: PathLike | None) -> TrainingSet | None:
    if source is None:
        return None
    reading = reading_of(run)
    training = entry_for(run.task, READERS)(run, source, image_files, reading)
    by_class = training.by_class
    if not any(by_class.get(name) for name in run.task.classes):
        raise InputError(
            f"{Options.train} has no example of the test set's classes ({some(run.task.classes)}), only of "
            f"{some(by_class) or 'nothing'}. Give the training labels; for class numbers, add {Options.names}."
        )
    untrained, untested = set(run.task.classes) - set(by_class), set(by_class) - set(run.task.classes)
    if untrained and untested:
        message = f"{Options.train} has no {some(sorted(untrained))}, and the test set no {some(sorted(untested))}."
        reading.note("train_classes", f"{message} If these are two spellings, join them with {Options.class_map}.")
    training.notes.extend(reading.notes)
    return training


def columns_of(run: Run, training: TrainingSet, names: Iterable[str]) -> dict[str, Column]:
    """Those that the training table has, or that the table of --meta has for the training items too."""
    items, names = training.items, set(names)
    if (meta := run.provenance.file(Options.meta)) and not names <= set(items.columns):
        reading = reading_of(run)
        with suppress(InputError):
            file_names = training.dataset.file_names if training.dataset else None
            joined = with_meta(items, meta, file_names, reading)
            if not any(note.code == "missing_meta" for note in reading.notes):
                items = joined
    found = {}
    for name in names:
        with suppress(InputError):
            found[name] = column_of(items, name, Options.train)
    return found


def boxes_of(run: Run, source: Any, image_files: PathLike | None, reading: Reading) -> TrainingSet:
    from hitmiss._io.annotations.interpretation import Interpretation
    from hitmiss._io.annotations.loading import load_training

    box_format = run.provenance.agreed("the training labels", Options.truth_box_format).truth_box_format
    protocol = Protocol(run.task.settings["protocol"])
    how = Interpretation(protocol, truth_box_format=box_format, names=run.class_names, wanted=run.wanted)
    dataset, folder = load_training(source, image_files, how, reading)
    objects = dataset.truth[np.flatnonzero(~exempt(dataset))]
    return TrainingSet(
        items=dataset.images,
        classes=dataset.classes,
        owner=objects.image,
        label=objects.label,
        dataset=dataset,
        objects=objects,
        image_files=None if folder is None else ImageStore(folder, dataset.images, dataset.file_names, dataset.sizes),
    )


def spans_of(run: Run, source: Any, image_files: PathLike | None, reading: Reading) -> TrainingSet:
    from hitmiss._io.spans.loading import read_labels

    data = read_labels(source, Options(names=run.class_names or None), reading)
    task = SpanTask.require(run.task.with_data(data.filtered(run.wanted)), Options.train)
    spans, items = task.truth, Items(task.size, columns=task.items.columns)  # each split may have ids from 0
    phrases = task.phrases(spans.image, corners(spans.xywh)) if task.texts else None
    return TrainingSet(items=items, classes=task.classes, owner=spans.image, label=spans.label, phrases=phrases)


def labels_of(run: Run, source: Any, image_files: PathLike | None, reading: Reading) -> TrainingSet:
    """From a table laid out as the test set's is, or from the labels themselves."""
    from hitmiss._io import columns
    from hitmiss._io.label_arrays import label_sets

    several, origin = not run.task.profile.one_class_per_item, columns.Origin("train")
    truth: Any
    if is_image_folder(source):
        listed, image_files = read_class_folders(source), source
        items, truth = Items(len(listed["id"]), Labels.of(listed["id"])), columns.labels(listed["truth"], origin)
    elif isinstance(source, str | os.PathLike | Mapping) or hasattr(source, "columns"):
        items, truth = from_table(run, source, several, reading)
    else:
        truth = label_sets(source, origin) if several else columns.labels(source, origin)
        items = Items(len(truth))
    if isinstance(truth, Labels):
        owner, labels = np.arange(len(truth)), truth
    else:
        owner, codes = np.nonzero(truth.values)
        labels = Labels(codes, tuple(truth.named))
    labels = labels.renamed(renaming_of(run))
    kept = np.array([run.wanted.keeps(name) for name in labels.names], bool)[labels.codes]
    labels = labels[np.flatnonzero(kept)]
    store = None if image_files is None else ImageStore(image_files, items)
    return TrainingSet(items=items, classes=labels.names, owner=owner[kept], label=labels.codes, image_files=store)


def from_table(run: Run, source: Any, several: bool, reading: Reading) -> tuple[Items, Any]:
    from hitmiss._io.label_tables import Choices, Sides
    from hitmiss._io.label_tables.several_labels import listed
    from hitmiss._io.tables import Attributes, read_table

    needed = (Options.truth_column, Options.truth_prefix, Options.label_separator)
    tested = Choices.of(run.provenance.agreed("the training labels", *needed))
    choices = Choices(truth=tested.truth, label_separator=tested.label_separator)
    table = read_table(source, reading, choices.expected())
    sides = Sides(table, table, choices, reading)
    ids = table.ids(tested.id, repeats_allowed=True) if tested.id and tested.id in table else None
    items = Items(len(table), ids, columns=Attributes([table]))
    if not several:
        return items, table.labels(sides.truth_column())
    flags = sides.prefixed(table, tested.truth_prefix or "")
    if not tested.truth_prefix:
        flags = {name: column for name, column in flags.items() if run.wanted.rename(name) in run.task.classes}
    if flags:
        return items, sides.by_class(flags, table.flags)
    return items, listed(table, sides.truth_column(), choices.label_separator)


READERS = {BoxTask: boxes_of, SpanTask: spans_of, Task: labels_of}
