"""Settles the one skeleton of an evaluation: how many keypoints there are, their sigmas and their names."""

import re
from collections.abc import Sequence

from hitmiss._core.messages import InputError, Note, counted
from hitmiss._io.annotations.annotations import Annotations
from hitmiss._io.annotations.interpretation import Interpretation
from hitmiss._io.keypoint_facts import KeypointFacts
from hitmiss._options import Options
from hitmiss._tasks.detection.geometry.keypoints import COCO_SKELETON, Skeleton

COCO_POINTS = len(COCO_SKELETON.sigmas)
SIDE = re.compile(r"left|right|(?<![a-z])[lr](?![a-z])")
OTHER_SIDE = {"left": "right", "right": "left", "l": "r", "r": "l"}


def skeleton_of(truth: Annotations, pred: Annotations, how: Interpretation) -> tuple[Skeleton, tuple[Note, ...]]:
    stated = how.keypoint_facts or truth.keypoint_facts or pred.keypoint_facts
    count = point_count(truth if len(truth) else pred, stated, how.sigmas)
    facts = stated if stated and stated.count == count else KeypointFacts(count)
    names = facts.names if len(set(facts.names)) == len(facts.names) == count else ()
    is_coco = count == COCO_POINTS and list(map(bare, names)) in ([], list(map(bare, COCO_SKELETON.names)))
    sigmas = how.sigmas or facts.sigmas or (COCO_SKELETON.sigmas if count == COCO_POINTS else ())
    if len(sigmas) != count:
        raise InputError(
            f"Each object has {counted(count, 'keypoint')}, but there are {counted(len(sigmas), 'sigma')}. "
            f"Give one for each point with {Options.sigmas}; Ultralytics takes 1/{count} = {1 / count:.4g} for all."
        )
    notes = []
    if not (how.sigmas or facts.sigmas or is_coco):
        message = "COCO's sigmas for a person were used, as the data set states none for its 17 keypoints."
        notes.append(Note("coco_sigmas", f"{message} Give its own with {Options.sigmas}."))
    limbs = tuple(limb for limb in facts.limbs if min(limb) >= 0 and max(limb) < count)
    if is_coco and not how.sigmas:
        names, limbs = names or COCO_SKELETON.names, limbs or COCO_SKELETON.limbs
    is_mirror = sorted(facts.mirror) == list(range(count)) and facts.mirror != tuple(range(count))
    return Skeleton(sigmas, names, limbs, facts.mirror if is_mirror else mirror_of(names)), tuple(notes)


def point_count(listing: Annotations, stated: KeypointFacts | None, sigmas: Sequence[float]) -> int:
    """A flat list has three numbers for each point, unless something says that it has two."""
    hints = [count for count in (stated.count if stated else 0, len(sigmas)) if count]
    if listing.keypoints is None or not len(listing):
        return len(sigmas) or next(iter(hints), COCO_POINTS)
    if listing.keypoints.ndim == 3:
        return int(listing.keypoints.shape[1])
    length = int(listing.keypoints.shape[1])
    usual = length // 2 if length % 3 else length // 3
    return next((count for count in hints if length in (2 * count, 3 * count)), max(usual, 1))


def bare(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def mirror_of(names: Sequence[str]) -> tuple[int, ...]:
    """Pairs names such as left_eye and right_eye, or L_Eye and R_Eye."""
    places = {name.casefold(): place for place, name in enumerate(names)}
    opposites = (SIDE.sub(lambda side: OTHER_SIDE[side[0]], name.casefold(), count=1) for name in names)
    mirror = tuple(places.get(opposite, place) for place, opposite in enumerate(opposites))
    return () if mirror == tuple(range(len(names))) else mirror
