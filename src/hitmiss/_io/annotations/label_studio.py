"""Label Studio's JSON and JSON-MIN exports: a task for each image, with regions in percent of its size."""

import re
from typing import Any
from urllib.parse import parse_qs, unquote

import msgspec
from msgspec.structs import replace

from hitmiss._core.labels import class_name
from hitmiss._core.messages import InputError, counted, some
from hitmiss._io.annotations.annotations import Annotations, Size, known_size
from hitmiss._io.annotations.collector import Collector
from hitmiss._io.annotations.outlines import Point, around_ellipse, turned
from hitmiss._io.annotations.source import Source, typed_json
from hitmiss._io.image_files import is_image_file

WHOLE_IMAGE = {"choices", "textarea", "rating", "number", "taxonomy", "datetime", "relation"}  # no regions


class Value(msgspec.Struct):
    x: float | None = None
    y: float | None = None
    width: float | None = None
    height: float | None = None
    radius_x: float | None = msgspec.field(default=None, name="radiusX")
    radius_y: float | None = msgspec.field(default=None, name="radiusY")
    rotation: float = 0
    points: list[Point] = []
    rectanglelabels: list[str] = []
    polygonlabels: list[str] = []
    ellipselabels: list[str] = []
    brushlabels: list[str] = []
    labels: list[str] = []

    @property
    def classes(self) -> list[str]:
        return self.rectanglelabels or self.polygonlabels or self.ellipselabels or self.labels


class Result(msgspec.Struct):
    id: str | int | None = None
    type: str = ""
    to_name: str = ""  # the tag that shows the image
    value: Value = msgspec.field(default_factory=Value)
    original_width: float | None = None
    original_height: float | None = None
    score: float | None = None

    @property
    def size(self) -> Size | None:
        return known_size(self.original_width, self.original_height)


class Annotation(msgspec.Struct):
    """One person's or one model's work on a task."""

    result: list[Result] | None = None
    was_cancelled: bool = False
    skipped: bool = False  # the same, before release 1.0
    ground_truth: bool = False
    model_version: str | int | None = None


class StudioTask(msgspec.Struct):
    data: dict[str, Any]
    annotations: list[Annotation] = []
    completions: list[Annotation] = []  # the same, before release 1.0
    predictions: list[Annotation | int] = []  # some exports give only their ids


def read(source: Source) -> Annotations:
    tasks = tasks_in(source)
    wants_predictions = source.is_prediction and any(task.predictions for task in tasks)
    versions = [predictions_of(task, source) if wants_predictions else annotations_of(task) for task in tasks]
    chosen = [each[-1] if each else None for each in versions]
    if len(models := {str(each.model_version) for each in chosen if each and each.model_version}) > 1:
        raise InputError(
            f"{source.name} holds the predictions of several models: its model_version is {some(sorted(models))}. "
            "Export those of one."
        )
    results = [(each.result or []) if each else [] for each in chosen]
    tags = sorted({result.to_name for each in results for result in each if result.value.classes})
    found, unannotated, disputed = Collector(source, relative=True), [], []
    for task, own, each in zip(tasks, results, versions, strict=True):
        for name, regions in by_image(task, own, tags, source):
            if len(each) > 1:
                disputed.append(name)
            elif not each and not source.is_prediction:
                unannotated.append(len(found.file_names))
            found.begin_image(name, next((result.size for result in regions if result.size), None))
            add_regions(regions, found)
    listing = found.annotations()
    left_out = [(listing.images or ())[place] for place in unannotated]
    if left_out and len(left_out) == len(found.file_names):
        raise InputError(f"No task in {source.name} has a finished annotation. Submit some, and export again.")
    if disputed:
        which = f"{counted(len(disputed), 'image')} ({some(disputed)})"
        source.reading.note("several_annotations", f"{source.name} has several versions of {which}. The last was used.")
    if left_out:
        which = f"{counted(len(left_out), 'image')} ({some(image.name for image in left_out)})"
        source.reading.note(
            "unlabelled_tasks", f"Left out {which}, for which {source.name} has no finished annotation."
        )
    brushed = {class_name(label) for each in results for result in each for label in result.value.brushlabels}
    return replace(listing, unannotated={image.id for image in left_out}, unread_classes=brushed)


def tasks_in(source: Source) -> list[StudioTask]:
    data, title = source.utf8(), "Label Studio's JSON export"
    if re.search(rb'"(annotations|completions|predictions)"\s*:', data):
        return typed_json(data, list[StudioTask], source.name, title)
    # JSON-MIN has a record for each annotation: the task's data, and a list of regions for each tool.
    tasks: dict[str, dict[str, Any]] = {}
    for place, record in enumerate(typed_json(data, list[dict[str, Any]], source.name, title)):
        task = tasks.setdefault(str(record.get("id", f"record {place}")), {"data": record, "annotations": []})
        values = [x for each in record.values() if isinstance(each, list) for x in each if isinstance(x, dict)]
        if values or record.get("annotation_id") or record.get("annotator"):
            task["annotations"].append({"result": [value | {"value": value} for value in values]})
    return typed_json(msgspec.json.encode(list(tasks.values())), list[StudioTask], source.name, title)


def by_image(
    task: StudioTask, results: list[Result], tags: list[str], source: Source
) -> list[tuple[str, list[Result]]]:
    """The project chooses the key of each image's address. It is mostly the name of its tag, or `image`."""
    paths = {key: path_in(address) for key, address in task.data.items() if isinstance(address, str)}
    images = {key: path for key, path in paths.items() if key == "image" or is_image_file(path)}
    if len(tags) < 2 or len(images) < 2:
        return [(next(filter(None, map(images.get, (*tags, "image", *images))), ""), results)]
    if not images.keys() >= set(tags):
        raise InputError(
            f"A task in {source.name} shows several images ({some(images)}), and nothing says which of them the tags "
            f"{some(tags)} show. Give each tag the name of its image's key."
        )
    return [(images[tag], [result for result in results if result.to_name == tag]) for tag in tags]


def annotations_of(task: StudioTask) -> list[Annotation]:
    finished = [each for each in task.annotations or task.completions if not (each.was_cancelled or each.skipped)]
    return [each for each in finished if each.ground_truth] or finished


def predictions_of(task: StudioTask, source: Source) -> list[Annotation]:
    whole = [each for each in task.predictions if isinstance(each, Annotation)]
    if len(whole) < len(task.predictions):
        raise InputError(f"{source.name} holds only the ids of its predictions. Export them in full.")
    return whole


def path_in(address: str) -> str:
    """Local storage gives `/data/local-files/?d=PATH`, and a cloud's address may end in a signature."""
    path, _, query = address.partition("?")
    return parse_qs(query).get("d", [unquote(path)])[0]


def add_regions(results: list[Result], found: Collector) -> None:
    """A region may have several results under one id: its shape, its class and other answers."""
    classified = {result.id for result in results if result.value.classes and result.id is not None}
    for result in results:
        if result.value.classes:
            add_region(result, found)
        elif result.id not in classified and result.type not in WHOLE_IMAGE:
            found.skip(result.type or "region")


def add_region(result: Result, found: Collector) -> None:
    value = result.value
    if len(value.classes) > 1:
        raise found.refuse(f"the region has several classes ({some(value.classes)})", "Give it one.")
    label = value.classes[0]
    if value.points:
        found.add_outline(label, [(x / 100, y / 100) for x, y in value.points], result.score)
    elif not (value.x is None or value.y is None or value.radius_x is None or value.radius_y is None):
        width, height = result.size or (1, 1)
        radii = value.radius_x * width / 100, value.radius_y * height / 100
        corners = around_ellipse((value.x * width / 100, value.y * height / 100), radii, value.rotation)
        found.add_outline(label, [(x / width, y / height) for x, y in corners], result.score, is_polygon=False)
    elif value.x is None or value.y is None or value.width is None or value.height is None:
        if value.rectanglelabels:
            raise found.refuse("the rectangle lacks x, y, width or height", "Fix or remove it.")
        found.skip(result.type)
    else:
        box = (value.x / 100, value.y / 100, (value.x + value.width) / 100, (value.y + value.height) / 100)
        if value.rotation == 0:
            found.add_box(label, box, result.score)
        elif result.size is None:
            raise found.refuse("a rotated box needs the image's size", "Give it original_width and original_height.")
        else:  # about the top left corner, and in pixels
            width, height = result.size
            x1, y1, x2, y2 = box[0] * width, box[1] * height, box[2] * width, box[3] * height
            corners = turned((x1, y1, x2, y2), value.rotation, (x1, y1))
            found.add_turned(label, [(x / width, y / height) for x, y in corners], result.score)
