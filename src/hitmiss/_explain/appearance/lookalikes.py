"""Groups false positives by the distances between their crops, which needs no words.

Every distance is judged against the distances to the class's true examples and to random decoys, so the same rules
serve any embedding.
"""

from collections.abc import Iterator

import numpy as np

from hitmiss._core.arrays import Array, rows_by_key
from hitmiss._explain.appearance.crop_sampling import FEWEST_FALSE_POSITIVES, EmbeddedCrops, Role
from hitmiss._explain.appearance.vocabulary import Vocabulary
from hitmiss._explain.findings import FalsePositives, Group
from hitmiss._explain.weighted_errors import WeightedErrors, confident
from hitmiss._stats.significance import fisher

NEIGHBOURS = 3
FEWEST_TO_MEASURE = 8  # true examples, to know how far they lie from each other
BY_CHANCE = 0.05
FEWEST_ALIKE, FEWEST_IMAGES = 5, 3
CLOSE = 0.75  # the mean distance within a group, against its members' distance to other things
ONE_KIND = 0.85  # the mean cosine distance within a group, once the crops are centred
FAR = 3  # a look-alike's squared distance from the true examples, against theirs from each other


def squared_distances(these: Array, those: Array) -> Array:
    from scipy.spatial.distance import cdist

    return cdist(these, those, "sqeuclidean")


def gap(vectors: Array, others: Array, skip: int = 0) -> Array:
    """Each vector's mean squared distance from its nearest few among the others. `skip=1` passes over itself."""
    return np.sort(squared_distances(vectors, others))[:, skip : skip + NEIGHBOURS].mean(axis=1)


def like_the_truth(false_positives: Array, true: Array, decoys: Array) -> Array:
    """Whether each false positive is as near to the true examples as they are to each other, beyond chance."""
    if len(true) < FEWEST_TO_MEASURE or not len(decoys):
        return np.zeros(len(false_positives), bool)

    usual, by_chance, own = gap(true, true, skip=1), np.median(gap(decoys, true)), gap(false_positives, true)
    limit = min(np.quantile(usual, 0.95) * 1.25, (2 * np.median(usual) + by_chance) / 3)
    near = (own <= limit) & (limit < by_chance)
    # The fringe of a look-alike may come that near, but is nearer still to its own kind.
    return near if near.all() else near & (own <= gap(false_positives, false_positives[~near]))


def clusters(false_positives: Array, true: Array, decoys: Array) -> Iterator[Array]:
    """Clusters by average linkage: the sets that are closer to each other than to the true examples and the decoys."""
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import squareform

    gaps = [np.median(squared_distances(false_positives, others), axis=1) for others in (true, decoys) if len(others)]
    if len(false_positives) < FEWEST_ALIKE or not gaps:
        return
    scale, raw = np.sqrt(np.min(gaps, axis=0)), squared_distances(false_positives, false_positives)
    distances = (raw + 1e-12) / (np.outer(scale, scale) + 1e-12)
    numbers = fcluster(linkage(squareform(distances, checks=False), "average"), CLOSE, "distance")
    large = [members for members in rows_by_key(numbers, numbers.max() + 1) if len(members) >= FEWEST_ALIKE]
    for members in large:
        to_the_rest = raw[np.ix_(members, members)].sum(axis=1) / (len(members) - 1)
        # Boxes thrown at random also fall on things that look alike. A look-alike draws more than its share.
        alike = np.count_nonzero(squared_distances(decoys, false_positives[members]).mean(axis=1) <= to_the_rest.max())
        p = fisher(len(members), len(false_positives), len(members) + int(alike), len(false_positives) + len(decoys))
        if p <= BY_CHANCE / len(large) or not len(decoys):
            yield members[np.argsort(to_the_rest, kind="stable")]


def alike_in_several_images(false_positives: EmbeddedCrops, true: Array, decoys: Array) -> Iterator[EmbeddedCrops]:
    """A group's most typical member comes first."""
    for members in clusters(false_positives.vectors, true, decoys):
        if len(np.unique(false_positives.sample.item[members])) >= FEWEST_IMAGES:
            yield false_positives[members]


def centred(vectors: Array) -> Array:
    """Of unit length. What all the crops share, such as their blur, is gone, so that what they show decides."""
    differences = vectors - vectors.mean(axis=0)
    return differences / (np.linalg.norm(differences, axis=1, keepdims=True) + 1e-12)


def kinds_among(crops: EmbeddedCrops) -> Iterator[Array]:
    """The places of each group of crops that are alike beside the others, the most typical first."""
    from scipy.cluster.hierarchy import fcluster, linkage

    if len(crops) < 2 * FEWEST_ALIKE:
        return
    vectors = centred(crops.vectors)
    distances = (1 - vectors @ vectors.T)[np.triu_indices(len(crops), 1)].clip(0)
    numbers = fcluster(linkage(distances, "average"), ONE_KIND, "distance")
    for members in rows_by_key(numbers, numbers.max() + 1):
        if len(members) >= FEWEST_ALIKE and len(np.unique(crops.sample.item[members])) >= FEWEST_IMAGES:
            yield members[np.argsort(-vectors[members] @ vectors[members].sum(axis=0), kind="stable")]


def nearness_to(true: Array, crops: Array) -> Array:
    """For each crop: the share of the true examples that lie further from the others than it does."""
    vectors = centred(np.vstack([crops, true]))
    own, theirs = vectors[: len(crops)], vectors[len(crops) :]
    return (gap(theirs, theirs, skip=1) > gap(own, theirs)[:, None]).mean(axis=1)


def is_far_from(true: Array, group: Array) -> bool:
    """To be merely apart proves nothing: unlabelled objects come in runs from one video, which form groups too."""
    if len(true) < FEWEST_TO_MEASURE:
        return False
    return bool(np.median(gap(group, true)) > FAR * np.median(gap(true, true, skip=1)))


def judge_by_distance(
    mistakes: WeightedErrors, crops: EmbeddedCrops, vocabulary: Vocabulary | None, *, may_settle: bool
) -> FalsePositives:
    """Without `may_settle` the groups are only shown: colour and shape do not tell what a thing is."""
    is_confident, groups = confident(mistakes, quantile=0.1), []
    is_real, is_other = np.zeros((2, len(mistakes.item)), bool)
    for label in crops.labels_of(Role.FALSE_POSITIVE):
        class_name, false_positives = mistakes.task.classes[label], crops.of(Role.FALSE_POSITIVE, label)
        true, decoys = (crops.of(role, label).vectors for role in (Role.TRUE, Role.DECOY))
        is_near, rows = like_the_truth(false_positives.vectors, true, decoys), false_positives.sample.row
        genuine = rows[is_near & is_confident[rows]]
        if len(genuine) >= FEWEST_FALSE_POSITIVES:
            groups.append(Group(class_name, True, mistakes.worst_first(genuine)))
            is_real[genuine] = may_settle
        for group in alike_in_several_images(false_positives[~is_near], true, decoys):
            name = vocabulary.name_of(group.vectors) if vocabulary else None
            groups.append(Group(class_name, False, group.sample.row, name))
            is_other[group.sample.row] = may_settle and is_far_from(true, group.vectors)
    groups.sort(key=lambda group: -len(group.rows))
    return FalsePositives(is_real=is_real, is_other=is_other, chance=np.full(len(is_real), np.nan), groups=groups)
