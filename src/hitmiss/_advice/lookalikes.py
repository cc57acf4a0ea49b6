"""Groups false alarms by appearance.

Every distance is judged against the distances to the class's true examples and to random decoys, so the same rules
serve any embedding.
"""

from collections.abc import Iterator

import numpy as np

from hitmiss._advice.mistakes import Mistakes
from hitmiss._advice.records import Group
from hitmiss._advice.specimens import FEWEST_ALARMS, Role, Specimens
from hitmiss._core.arrays import Array, rows_by_key

NEIGHBOURS = 3
FEWEST_TRUE = 8  # to know how the true examples vary
FEWEST_ALIKE, FEWEST_PICTURES = 5, 3
CLOSE = 0.6  # the mean distance within a group, against its members' distance to other things


def squared_distances(these: Array, those: Array) -> Array:
    from scipy.spatial.distance import cdist

    return cdist(these, those, "sqeuclidean")


def like_the_truth(alarms: Array, true: Array, decoys: Array) -> Array:
    """Whether each alarm is as near to the true examples as they are to each other, and nearer than chance."""
    if len(true) < FEWEST_TRUE or not len(decoys):
        return np.zeros(len(alarms), bool)

    def gap(vectors: Array, skip: int = 0) -> Array:
        return np.sort(squared_distances(vectors, true))[:, skip : skip + NEIGHBOURS].mean(axis=1)

    usual, by_chance = gap(true, skip=1), np.median(gap(decoys))
    limit = min(np.quantile(usual, 0.95) * 1.25, (np.median(usual) + by_chance) / 2)
    return (gap(alarms) <= limit) & (limit < by_chance)


def clusters(alarms: Array, others: list[Array]) -> list[Array]:
    """By average linkage: the sets that are much closer to each other than to each kind of `others`."""
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import squareform

    gaps = [np.median(squared_distances(alarms, vectors), axis=1) for vectors in others if len(vectors)]
    if len(alarms) < FEWEST_ALIKE or not gaps:
        return []
    scale = np.sqrt(np.min(gaps, axis=0))
    distances = (squared_distances(alarms, alarms) + 1e-12) / (np.outer(scale, scale) + 1e-12)
    numbers = fcluster(linkage(squareform(distances, checks=False), "average"), CLOSE, "distance")
    found = (members for members in rows_by_key(numbers, numbers.max() + 1) if len(members) >= FEWEST_ALIKE)
    return [members[np.argsort(distances[np.ix_(members, members)].sum(axis=1), kind="stable")] for members in found]


def groups_of(mistakes: Mistakes, specimens: Specimens, vectors: Array, confident: Array) -> Iterator[Group]:
    """A look-alike's most typical member comes first."""
    for label in np.unique(specimens.label[specimens.role == Role.ALARM]).tolist():
        own, name = specimens.label == label, mistakes.task.classes[label]
        is_alarm = own & (specimens.role == Role.ALARM)
        alarms, rows = vectors[is_alarm], specimens.row[is_alarm]
        true, decoys = vectors[own & (specimens.role == Role.TRUE)], vectors[~own & (specimens.role == Role.DECOY)]
        genuine = like_the_truth(alarms, true, decoys)
        if len(unlabelled := rows[genuine & confident[rows]]) >= FEWEST_ALARMS:
            yield Group(name, True, mistakes.worst_first(unlabelled))
        for members in clusters(alarms[~genuine], [true, decoys]):
            if len(np.unique(mistakes.item[alike := rows[~genuine][members]])) >= FEWEST_PICTURES:
                yield Group(name, False, alike)
