"""Gathers the boxes of a format that is read object by object."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from hitmiss._core.labels import Labels, class_name
from hitmiss._core.messages import InputError, counted, quoted, some
from hitmiss._io.annotations.annotations import Annotations, Image, Size, images_named
from hitmiss._io.annotations.outlines import Point, bounds, corners_of, note_upright_bounds, points_of
from hitmiss._io.annotations.source import Source
from hitmiss._options import Options


class Found(NamedTuple):
    image: int
    number: int  # among the objects of its image, from 1
    label: str
    box: Sequence[float]
    score: float | None
    difficult: bool
    polygons: Sequence[Sequence[Point]] | None = ()  # none for a plain box, and None for a shape that is no polygon
    keypoints: Sequence[float] = ()


class Collector:
    """Objects belong to the image that was begun last."""

    def __init__(self, source: Source, box_format: str = "xyxy", relative: bool = False):
        self.source, self.box_format, self.relative = source, box_format, relative
        self.file_names: list[str] = []
        self.sizes: list[Size | None] = []
        self.places: list[str] = []  # by image, for messages
        self.objects: list[Found] = []
        self.outlines = self.turned = 0  # how many objects are no upright box, and how many are a box with an angle
        self.skipped = Counter[str]()
        self.number = 0
        self.groups: dict[Hashable, int] = {}  # the row of each group in the present image

    def begin_image(self, file_name: str, size: Size | None, place: str | Path | None = None) -> None:
        if not file_name.strip():
            raise InputError(f"{self.source.name}: image {len(self.places) + 1} has no file name. Give it one.")
        self.file_names.append(file_name.strip())
        self.sizes.append(size)
        self.places.append(str(place or f"{self.source.name}, image {quoted(file_name)}"))
        self.number, self.groups = 0, {}

    def refuse(self, cause: str, remedy: str) -> InputError:
        """An error that names the object that would be added next."""
        return InputError(f"{self.places[-1]}, object {self.number + 1}: {cause}. {remedy}")

    def add_box(
        self,
        label: str,
        box: Sequence[float],
        score: float | None = None,
        difficult: bool = False,
        keypoints: Sequence[float] = (),
    ) -> None:
        if not label.strip():
            raise self.refuse("the class is missing", "Give it a name.")
        self.number += 1
        self.objects.append(Found(len(self.places) - 1, self.number, label, box, score, difficult, (), keypoints))

    def add_outline(
        self,
        label: str,
        points: Sequence[Point],
        score: float | None = None,
        group: Hashable | None = None,
        *,
        difficult: bool = False,
        is_polygon: bool = True,
    ) -> None:
        """Outlines of one class and group are the parts of one object. The points of no polygon only span its box."""
        if group is not None and (label, group) in self.groups:
            row = self.groups[label, group]
            self.number += 1
        else:
            row = self.groups[label, group] = len(self.objects)
            self.outlines += 1
            self.add_box(label, bounds(points), score, difficult)
        whole = self.objects[row]
        polygons = [*whole.polygons, points] if is_polygon and whole.polygons is not None else None
        self.objects[row] = whole._replace(box=bounds([*points_of(whole.box), *points]), polygons=polygons)

    def add_turned(
        self, label: str, corners: Sequence[Point], score: float | None = None, *, difficult: bool = False
    ) -> None:
        self.turned += 1
        self.add_outline(label, corners, score, difficult=difficult)

    def outlined(self) -> str | None:
        """The shape that every object is. Beside boxes that have an angle, a plain one has the angle 0."""
        sizes = {None if found.polygons is None else tuple(map(len, found.polygons)) for found in self.objects}
        if sizes == {(4,)} or (sizes == {(4,), ()} and self.turned == self.outlines):
            return "rotated"
        return "mask" if sizes and not sizes & {None, ()} else None

    def skip(self, kind: str) -> None:
        self.number += 1
        self.skipped[kind] += 1

    def annotations(self, label_files: Mapping[Image, Path] | None = None) -> Annotations:
        name, reading, objects = self.source.name, self.source.reading, self.objects
        if repeated := [file_name for file_name, uses in Counter(self.file_names).items() if uses > 1]:
            raise InputError(f"{name} lists {some(repeated)} more than once. Give each image one entry.")
        if self.source.shape == "box":
            note_upright_bounds(name, self.outlines, reading)
        if self.skipped:
            which = f"{counted(self.skipped.total(), 'shape')} that gave no bounding box ({some(self.skipped)})"
            reading.note("shapes_skipped", f"{name} was read without {which}.")
        images = [x._replace(size=size) for x, size in zip(images_named(self.file_names), self.sizes, strict=True)]
        scores = [found.score for found in objects]
        listing = Annotations(
            name,
            Labels.of(images[found.image].id for found in objects),
            Labels.of(found.label for found in objects).renamed(class_name),
            np.array([found.box for found in objects], float).reshape(-1, 4),
            self.box_format,
            lambda row: f"{self.places[objects[row].image]}, object {objects[row].number}",
            score=np.array(scores, float) if set(scores) - {None} else None,
            difficult=np.array([found.difficult for found in objects], bool),
            relative=self.relative and bool(objects),
            images=images,
            label_files={image.id: path for image, path in (label_files or {}).items()},
            outlined=self.outlined(),
        )
        return listing if self.source.shape == "box" else SHAPED[self.source.shape](listing, objects)


def with_masks(listing: Annotations, objects: Sequence[Found]) -> Annotations:
    from hitmiss._tasks.detection.geometry.masks import MaskStore

    if (bad := np.array([not found.polygons for found in objects], bool)).any():
        raise listing.refuse(bad, "the object is not a polygon", "Draw it as one, or export the masks as COCO JSON.")
    polygons = [[np.array(part, float).reshape(-1, 2) for part in found.polygons or ()] for found in objects]
    masks = MaskStore.of(np.ones((len(objects), 2)), polygons)
    return replace(listing, masks=masks, has_boxes=False, sized_by_shape=np.ones(len(objects), bool))


def with_keypoints(listing: Annotations, objects: Sequence[Found]) -> Annotations:
    lengths = np.array([len(found.keypoints) for found in objects], int)
    if not lengths.any():
        return listing
    if (bad := lengths != lengths.max()).any():
        raise listing.refuse(bad, "the object has fewer keypoints than others", "Give it all of them.")
    return replace(listing, keypoints=np.array([found.keypoints for found in objects], float))


def with_corners(listing: Annotations, objects: Sequence[Found]) -> Annotations:
    """Beside rotated boxes, a plain one is a box that was not turned."""
    if not any(found.polygons for found in objects):
        return listing
    outlines = [[corners_of(found.box)] if found.polygons == () else found.polygons or () for found in objects]
    if (bad := np.array([list(map(len, parts)) != [4] for parts in outlines])).any():
        raise listing.refuse(
            bad, "the object does not have four corners", f"For polygons, use {Options.shape('mask')}."
        )
    return replace(listing, corners=np.array(outlines, float).reshape(-1, 4, 2), has_boxes=False)


SHAPED = {"mask": with_masks, "keypoints": with_keypoints, "rotated": with_corners}
