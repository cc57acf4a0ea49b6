"""Keypoints. Their overlap is COCO's object keypoint similarity (OKS)."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec.structs import replace

from hitmiss._core.arrays import Array, is_within, ratio, take
from hitmiss._core.boxes import bounds_of
from hitmiss._core.frozen import Frozen
from hitmiss._core.geometry import CLEARLY_BETTER, MISPLACED_BELOW, Fault, Geometry, PointErrors, first_fault
from hitmiss._core.messages import InputError
from hitmiss._core.parallel import over_rows
from hitmiss._options import Options
from hitmiss._tasks.detection.geometry import _similarity

FARTHEST = 1e100  # so that squared distances stay finite
VISIBLE = 2  # COCO's flag
AREA_OF_BOX = 0.53  # the share of its bounding box that a person fills, for a truth that states no area


class Skeleton(Frozen):
    sigmas: tuple[float, ...]  # by point: how far people's labels stray, against the object's size
    names: tuple[str, ...] = ()
    limbs: tuple[tuple[int, int], ...] = ()  # pairs of points, from 0
    mirror: tuple[int, ...] = ()  # by point: the same point on the other side of the body

    def __post_init__(self) -> None:
        if not self.sigmas or not all(1e-100 < sigma < np.inf for sigma in self.sigmas):
            raise InputError(
                f"{Options.sigmas} must be numbers above 0, one for each keypoint, but are {list(self.sigmas)}."
            )


PAIRED = ("eye", "ear", "shoulder", "elbow", "wrist", "hip", "knee", "ankle")
COCO_SKELETON = Skeleton(
    sigmas=tuple((np.array([0.26, *np.repeat([0.25, 0.35, 0.79, 0.72, 0.62, 1.07, 0.87, 0.89], 2)]) / 10).tolist()),
    names=("nose", *(f"{side}_{part}" for part in PAIRED for side in ("left", "right"))),
    limbs=(
        *((0, 1), (0, 2), (1, 3), (2, 4)),  # head
        *((5, 6), (5, 11), (6, 12), (11, 12)),  # trunk
        *((5, 7), (7, 9), (6, 8), (8, 10)),  # arms
        *((11, 13), (13, 15), (12, 14), (14, 16)),  # legs
    ),
    mirror=(0, *(point + 1 if point % 2 else point - 1 for point in range(1, 17))),
)


class Keypoints(Frozen, Geometry):
    skeleton: Skeleton
    points: Array  # by instance, by point: x and y
    labelled: Array  # by instance, by point; all true for predictions
    xywh: Array  # the labelled box of a truth; the box around the points of a prediction
    area: Array  # sets the scale of the distances
    is_truth: bool

    has_interior = False
    has_named_points = True

    def __getitem__(self, rows: Array) -> "Keypoints":
        # As one complex number each, points that lie between flags are copied three times as fast.
        points = self.points.view(complex)[rows].view(float) if self.points.strides[2] == 8 else self.points[rows]
        labelled, xywh = take(self.labelled, rows), take(self.xywh, rows)
        return replace(self, points=points, labelled=labelled, xywh=xywh, area=self.area[rows])

    @classmethod
    def joined(cls, parts: Sequence["Keypoints"]) -> "Keypoints":
        if len({part.skeleton.sigmas for part in parts}) > 1:
            raise InputError(
                f"The parts have different keypoints or sigmas. Give every part the same {Options.sigmas}."
            )
        return replace(
            parts[0],
            points=np.concatenate([part.points for part in parts]),
            labelled=np.concatenate([part.labelled for part in parts]),
            xywh=np.concatenate(
                [part.xywh if part.is_truth == parts[0].is_truth else part._around_points() for part in parts]
            ),
            area=np.concatenate([part.area for part in parts]),
        )

    @classmethod
    def of_predictions(cls, skeleton: Skeleton, points: Array) -> "Keypoints":
        xywh = bounds_of(points)
        return cls(skeleton, points, np.ones(points.shape[:2], bool), xywh, xywh[:, 2] * xywh[:, 3], is_truth=False)

    def _around_points(self) -> Array:
        """What `xywh` is for predictions, among which a true pose stands once an error is fixed."""
        return bounds_of(self.points, np.isfinite(self.points.sum(axis=2)))

    def areas(self) -> Array:
        return self.area

    def bounds(self) -> Array:
        return self.xywh

    def reaches(self, other: "Keypoints", level: float) -> tuple[Array, Array]:
        if not self.is_truth:
            return self.xywh, other.surroundings(level)
        if not other.is_truth:
            return self.surroundings(level), other.xywh
        return np.zeros_like(self.xywh), np.zeros_like(other.xywh)  # points with no label may lie anywhere

    def surroundings(self, level: float) -> Array:
        """Outside these boxes no point is as similar as `level`, and so no mean of such points is."""
        core = bounds_of(self.points, self.labelled)
        corner, sides = np.hsplit(self.xywh[has_no_point := core[:, 2] < 0], 2)
        core[has_no_point] = np.hstack([corner - sides, 3 * sides])
        distance = max(self.skeleton.sigmas) * np.sqrt(-8 * np.log(level) * self.area) + 1  # a pixel for rounding
        return core + np.outer(distance, [-1, -1, 2, 2])

    def outline(self, row: int) -> list[Array]:
        points, labelled = self.points[row], self.labelled[row]
        limbs = [points[list(limb)] for limb in self.skeleton.limbs if labelled[list(limb)].all()]
        return [*limbs, *points[labelled, None]]

    def overlaps(self, rows: Array, other: "Keypoints", other_rows: Array, crowd: Array) -> Array:
        if self.is_truth and not other.is_truth:  # the truth always sets the scale, and the points that count
            return other.overlaps(other_rows, self, rows, crowd)
        result, sigmas = np.empty(len(rows)), np.array(other.skeleton.sigmas)
        points, true_points = self.points, other.points
        labelled, xywh, area = map(np.ascontiguousarray, (other.labelled.view(np.uint8), other.xywh, other.area))

        def fill(pairs: slice) -> None:
            _similarity.keypoint_similarities(
                points, rows[pairs], true_points, labelled, xywh, area, other_rows[pairs], sigmas, result[pairs]
            )

        over_rows(fill, len(rows), len(sigmas))
        return result

    def signatures(self) -> Array:
        return np.where(self.labelled[..., None], self.points, -1).reshape(-1, 2 * self.points.shape[1])

    def settings(self) -> dict[str, object]:
        return {"sigmas": list(self.skeleton.sigmas)}

    def coco_fields(self, row: int) -> dict[str, Any]:
        labelled = self.labelled[row]
        triples = np.where(labelled[:, None], np.c_[self.points[row], np.full(len(labelled), VISIBLE)], 0)
        return {"keypoints": triples.ravel().tolist(), "num_keypoints": int(labelled.sum())}

    def as_truth(self, xywh: Array) -> "Keypoints":
        return replace(self, xywh=xywh, area=AREA_OF_BOX * (xywh[:, 2] * xywh[:, 3]), is_truth=True)

    def point_errors(self, rows: Array, truth: "Keypoints", true_rows: Array) -> PointErrors:
        skeleton, is_labelled = truth.skeleton, truth.labelled.take(true_rows, axis=0)
        own = self.point_similarities(rows, np.arange(len(skeleton.sigmas)), truth, true_rows)
        labelled, is_misplaced = is_labelled.sum(axis=0), is_labelled & (own < MISPLACED_BELOW)
        swapped = mirrored = None
        if skeleton.mirror:
            mirror = np.array(skeleton.mirror)
            exchanged = self.point_similarities(rows, mirror, truth, true_rows)
            swapped = (is_misplaced & (exchanged[:, mirror] >= MISPLACED_BELOW)).sum(axis=0)
            gain = ratio((exchanged - own).sum(axis=1), is_labelled.sum(axis=1))
            mirrored = int(np.count_nonzero(gain >= CLEARLY_BETTER))
        names = skeleton.names or tuple(map(str, range(len(skeleton.sigmas))))
        similarity = ratio(own.sum(axis=0), labelled)
        return PointErrors(names, len(rows), labelled, similarity, is_misplaced.sum(axis=0), swapped, mirrored)

    def point_similarities(self, rows: Array, order: Array, truth: "Keypoints", true_rows: Array) -> Array:
        """For each pair and true point: its term in the OKS, with the predicted points in this order."""
        result, sigmas = np.empty((len(rows), len(order))), np.array(truth.skeleton.sigmas)
        labelled, area = map(np.ascontiguousarray, (truth.labelled.view(np.uint8), truth.area))

        def fill(pairs: slice) -> None:
            _similarity.point_similarities(
                self.points, rows[pairs], order, truth.points, labelled, area, true_rows[pairs], sigmas, result[pairs]
            )

        over_rows(fill, len(rows), len(order))
        return result

    def fault(self) -> Fault | None:
        count, wanted = self.points.shape[1], len(self.skeleton.sigmas)
        bounds = bounds_of(self.points) if self.is_truth else self.xywh
        is_bad = ~is_within(bounds, FARTHEST)  # so far, by any point
        finite = (np.abs(self.points[is_bad]) < FARTHEST / 2).all(axis=2)
        is_bad[is_bad] = np.any(self.labelled[is_bad] & ~finite, axis=1)
        return first_fault(
            Fault(
                np.full(len(self.points), count != wanted),
                f"there are {count} keypoints, but sigmas for {wanted}",
                f"Give one for each point with {Options.sigmas}.",
            ),
            Fault(is_bad, "a keypoint is missing, NaN or not a finite number"),
        )
