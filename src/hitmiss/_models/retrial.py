"""Evaluates the model again, on some of a run's images under a change."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from hitmiss._core.abilities import BoxTask, ItemTask
from hitmiss._core.arrays import Array, rows_by_key
from hitmiss._core.boxes import corners
from hitmiss._core.labels import positions
from hitmiss._core.messages import InputError
from hitmiss._core.run import Run
from hitmiss._core.task import Threshold
from hitmiss._io.annotations import memory
from hitmiss._io.annotations.annotations import converted
from hitmiss._io.annotations.interpretation import Interpretation
from hitmiss._io.annotations.loading import predictions_alone
from hitmiss._io.files import Reading
from hitmiss._io.label_arrays import finished
from hitmiss._io.recorded import renaming_of
from hitmiss._models import detections
from hitmiss._models.changes import Change, Scene, View, moved_boxes
from hitmiss._models.classifications import classifier_of, outputs_of, score_names
from hitmiss._models.model import Answer, Model, Question, batches, opened
from hitmiss._options import Options, Subject
from hitmiss._similarity.image_store import DecodedImage, ImageStore
from hitmiss._tasks.classification.classifier import Classifier
from hitmiss._tasks.classification.predictions import Predictions
from hitmiss._tasks.detection.detector import Detector
from hitmiss._tasks.detection.protocols import Protocol

MOST_PASSES, LEAST_RUNS = 3, 1500  # what an experiment may cost: passes over the test set, or else single images
FAINT = 0.02  # weaker predictions change no count, and their masks would be slow to move
OTHER = "(another class)"  # stands for every class that the model named only under a change


class Shown(NamedTuple):
    """One image under a change, without its pixels."""

    item: int
    answer: Answer
    size: Array  # in the coordinates of its labels
    forward: Array  # from those to the first view's
    runs: int


def runs_allowed(images: int) -> int:
    return max(MOST_PASSES * images, LEAST_RUNS)


def model_of(run: Run, spec: object) -> Model | None:
    """The model that is named, or else the one that the run was made with."""
    if spec is None or (isinstance(run.model, Model) and run.model.spec == spec):
        return run.model if isinstance(run.model, Model) else None
    if isinstance(run.task, Detector):
        return detections.detector_of(spec, run.provenance.options.replace(shape=run.task.dataset.protocol.shape))
    if isinstance(run.task, Classifier):
        return classifier_of(spec)
    raise InputError(f"{Options.model} is for detectors and image classifiers, not for {run.task.profile.name}.")


class Retrial:
    def __init__(self, run: Run, model: Model, store: ImageStore):
        self.run, self.model, self.store = run, model, store
        self.task, self.box_task = ItemTask.require(run.task, Options.model), BoxTask.of(run.task)
        self.truths = self.task.truths(run.threshold)
        self.truths_by_item = rows_by_key(self.truths.item, self.task.size)

    @classmethod
    def of(cls, run: Run, options: Options, view: Subject) -> "Retrial":
        model, folder = model_of(run, options.model), options.images or run.image_files
        if model is None or folder is None:
            raise InputError(f"{view} runs the model on the images. Give {Options.model} and {Options.images}.")
        run.require_counts(view)
        return cls(run, model, ImageStore.of(run, folder))

    @property
    def threshold(self) -> Threshold:
        """For the tasks that `graded` gives, which may have one more class."""
        threshold = self.run.threshold
        return (*threshold, max(threshold)) if isinstance(threshold, tuple) and self.box_task else threshold

    def scene(self, item: int, image: DecodedImage) -> Scene:
        rows = self.truths_by_item[item]
        if not self.box_task:
            return Scene(image.pixels, image.whole[None], image.whole[None])
        boxes = corners(self.box_task.truth.xywh[self.box_task.objects[rows]]) * image.scale
        return Scene(image.pixels, boxes, boxes[~self.truths.found[rows]])

    def shown(self, items: Sequence[int], change: Change, *, maps_back: bool = True) -> Iterator[Shown]:
        """Leaves out an image for which the change has no view."""
        for batch in batches(items):
            images = dict(zip(batch, opened(self.store, batch), strict=True))
            views = {item: change(self.scene(item, image)) for item, image in images.items()}
            questions = [Question(self.store.names[item], view.pixels) for item in batch for view in views[item]]
            answers = iter(self.model.answers(questions))
            for item in filter(views.get, batch):
                frame, size = detections.frame_of(images[item])
                own = [(next(answers), view) for view in views[item]]
                answer = self.in_frame(own, frame, size) if self.box_task and maps_back else own[0][0]
                yield Shown(item, answer, size, np.linalg.inv(frame @ views[item][0].back), len(own))

    def in_frame(self, answered: Sequence[tuple[Answer, View]], frame: Array, size: Array) -> Answer:
        """The predictions of one image's views, in the coordinates of its labels."""
        assert self.box_task
        skeleton = getattr(self.box_task.truth.shapes, "skeleton", None)
        lowest = min(FAINT, np.min(-np.inf if self.run.threshold is None else self.run.threshold))
        parts = []
        for answer, view in answered:
            counts = answer.get("scores", np.ones(len(answer["labels"]))) >= lowest
            if view.keeps:
                counts &= view.keeps(moved_boxes(answer["boxes"], view.back))
            mirror = skeleton.mirror if skeleton and view.swaps_sides else ()
            parts.append(detections.moved(detections.chosen(answer, counts), frame @ view.back, size, mirror))
        return detections.joined(parts)

    def graded(self, shown: Sequence[Shown]) -> ItemTask:
        """The task on these images alone, in this order."""
        return self.detector(shown) if self.box_task else self.classifier(shown)

    def graded_as_seen(self, items: Sequence[int], change: Change) -> ItemTask:
        """For a change with one view. Upright labels move into it, since a tilted object's box cannot move back."""
        if not self.box_task or self.box_task.truth.shapes:
            return self.graded(list(self.shown(items, change)))
        shown = list(self.shown(items, change, maps_back=False))
        dataset = self.detector(shown).dataset
        boxes = corners(dataset.truth.xywh)
        for each, rows in zip(shown, rows_by_key(dataset.truth.image, len(shown)), strict=True):
            boxes[rows] = moved_boxes(boxes[rows], each.forward)
        return Detector(replace(dataset, truth=replace(dataset.truth, xywh=converted(boxes, "xyxy", "xywh"))))

    def detector(self, shown: Sequence[Shown]) -> Detector:
        run, whole = self.run, Detector.require(self.task, Options.model).dataset
        shape, places = whole.protocol.shape, memory.places(shown)
        entries = [
            detections.entry_of(each.answer, place, each.size, self.model.class_names)
            for place, each in zip(places, shown, strict=True)
        ]
        how = Interpretation(
            Protocol(shape=shape),
            class_offset=run.provenance.options.class_offset,
            names=run.predicted_names,
            wanted=run.wanted,
            sigmas=tuple(self.task.settings.get("sigmas", ())),
        )
        said = predictions_alone(memory.read(entries, places, "pred", shape), None, how, Reading())
        labels = positions(map(renaming_of(run), said.classes), whole.classes)
        pred = said.pred.moved(labels=np.where(labels < 0, len(whole.classes), labels))
        part = whole[np.array([each.item for each in shown])]
        return Detector(replace(part, classes=(*whole.classes, OTHER), pred=pred))

    def classifier(self, shown: Sequence[Shown]) -> ItemTask:
        task, items = Classifier.require(self.task, Options.model), np.array([each.item for each in shown])
        data, answers = task.named_data[items], [each.answer for each in shown]
        wanted, true = self.run.wanted, set(task.named_data.truth.names or ())
        known = list((true - {"", *wanted.renames.values()}).union(wanted.renames, wanted.exclude))
        names = score_names(
            self.model, np.size(answers[0].get("scores", ())), list(self.run.predicted_names.values()), known
        )
        outputs = outputs_of(answers, [self.store.names[item] for item in items], names)
        classes = task.classes if task.positive is not None or "scores" in outputs else (*task.classes, OTHER)
        fallback = classes[-1] if task.positive is None else classes[1 - task.positive]
        rename = renaming_of(self.run)
        said = finished(Predictions(data.items, data.truth, rules=data.rules, **outputs))
        said = said.renamed(lambda name: rename(name) if rename(name) in classes else fallback)
        positive = None if task.positive is None else classes[task.positive]
        rules = replace(data.rules, classes=classes, positive=positive, partial_labels=False)
        return task.with_data(replace(said, truth=data.truth, rules=rules))
