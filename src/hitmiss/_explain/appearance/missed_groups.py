"""Finds the appearances in which a class is missed, such as an angle, a light or a state, and names them.

Darkness, size and blur are measured, since a model of images and words takes each for the others, and for a change of
angle. The model is asked only about crops that differ in none of those.

A class's missed and found examples are clustered together, blind to which is which. Each cluster can then be tested
like a slice, with Holm's correction over all the clusters of all the classes.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache

import numpy as np

from hitmiss._core.arrays import Array, ratio
from hitmiss._explain.appearance.crop_sampling import EmbeddedCrops, Role
from hitmiss._explain.appearance.lookalikes import FEWEST_ALIKE, squared_distances
from hitmiss._explain.appearance.recognition import LEGIBLE
from hitmiss._explain.appearance.vocabulary import Vocabulary, spoken
from hitmiss._explain.conditions import lighting_of
from hitmiss._explain.findings import MissedGroup
from hitmiss._explain.weighted_errors import WeightedErrors
from hitmiss._stats.significance import fisher, holm

# Descriptions that exclude each other, by the name of the state. The usual state has none.
Family = Mapping[str | None, str]
ANGLES: Family = {
    None: "a photo of a {} seen from the front.",
    "seen from behind": "a photo of a {} seen from behind.",
    "seen from the side": "a photo of a {} seen from the side.",
    "seen from above": "a photo of a {} seen from above.",
    "lying down": "a photo of a {} lying down.",
}
VISIBILITY: Family = {
    None: "a close-up photo of a {}.",
    "partly hidden": "a photo of a {} partly hidden behind something.",
    "crowded together": "a photo of many {} crowded together.",
}
COLOURS: Family = {name: f"a photo of a {name} {{}}." for name in ("white", "black", "red", "yellow", "green", "blue")}
DARKNESS = ("a dark photo of a {}.", "a photo of a {} at night.")

MOST_OF_THE_GROUP, MORE_THAN_THE_REST = 0.6, 0.4  # the shares that must be in a state, for it to name a group
BY_CHANCE = 0.005  # for each of the dozen states that are tried
DARKER, SMALLER, BLURRIER = 0.6, 0.6, 1.5  # a group's median against that of the rest
WIDEST = 1 / 2  # of a class's crops. More than that is no look of its own, but whatever some other cluster is not.
MOST_GROUPS = 5


def state_of(class_name: str, group: EmbeddedCrops, rest: EmbeddedCrops, vocabulary: Vocabulary) -> str | None:
    noun = spoken(class_name)
    if not vocabulary.fits(vocabulary.class_vector(class_name), rest.vectors):  # a code, or a foreign word
        noun = vocabulary.nouns[vocabulary.best_noun(rest.vectors)]

    def choices(crops: EmbeddedCrops, phrases: Iterable[str]) -> Array:
        """For each crop: the place of the phrase that fits it best."""
        return (crops.vectors @ vocabulary.embed_words([phrase.format(noun) for phrase in phrases]).T).argmax(axis=1)

    def most_telling(*families: Family) -> str | None:
        leads: dict[str, float] = {}
        for family in families:
            inside, outside = (choices(crops, family.values()) for crops in (group, rest))
            leads |= {state: lead(inside == place, outside == place) for place, state in enumerate(family) if state}
        best = max(leads, key=leads.__getitem__)
        return best if leads[best] else None

    (light, _, blur), (usual_light, _, usual_blur) = (
        np.exp([lighting_of(image) for image in crops.images]).T for crops in (group, rest)
    )
    darkest, smallest = DARKER * np.median(usual_light), SMALLER * np.median(rest.sides)
    blurriest = BLURRIER * np.median(usual_blur)
    if lead(light < darkest, usual_light < darkest):
        return "at night" if choices(group, DARKNESS).mean() >= MOST_OF_THE_GROUP else "in poor light"
    if lead(group.sides < smallest, rest.sides < smallest):
        return "small"
    if lead(blur > blurriest, usual_blur > blurriest):
        return "blurred"
    if np.median(group.sides) < LEGIBLE:
        return None
    return most_telling(ANGLES, VISIBILITY) or most_telling(COLOURS)


def lead(inside: Array, outside: Array) -> float:
    """How much more of the group than of the rest is in a state; 0 unless that is much, and more than chance."""
    gap = float(inside.mean() - outside.mean())
    if inside.mean() < MOST_OF_THE_GROUP or gap < MORE_THAN_THE_REST:
        return 0
    p = fisher(int(inside.sum()), len(inside), int(inside.sum() + outside.sum()), len(inside) + len(outside))
    return gap if p <= BY_CHANCE else 0


def clusters_of(vectors: Array) -> list[Array]:
    """Every branch of Ward's tree that is neither too small nor too large."""
    from scipy.cluster.hierarchy import linkage

    if len(vectors) < 2 * FEWEST_ALIKE or (vectors == vectors[0]).all():
        return []
    branches = [np.array([leaf]) for leaf in range(len(vectors))]
    for left, right in linkage(vectors, "ward")[:, :2].astype(int):
        branches.append(np.r_[branches[left], branches[right]])
    return [branch for branch in branches if FEWEST_ALIKE <= len(branch) <= WIDEST * len(vectors)]


def p_value(members: Array, is_missed: Array, unit: Array) -> float:
    """Fisher's test. The objects of one image, or of its near copies, count once in each cell of the table."""
    inside = np.isin(np.arange(len(unit)), members)
    missed_in, found_in, missed_out, found_out = (
        len(np.unique(unit[side & outcome])) for side in (inside, ~inside) for outcome in (is_missed, ~is_missed)
    )
    trials = missed_in + found_in
    return fisher(missed_in, trials, missed_in + missed_out, trials + missed_out + found_out)


def weak_clusters(by_class: dict[int, EmbeddedCrops], units: Array, level: float) -> Iterator[tuple[int, Array]]:
    """The class and the members of each, the surest first. They do not overlap."""
    tested = [(label, members) for label, crops in by_class.items() for members in clusters_of(crops.vectors)]
    samples = {label: crops.sample for label, crops in by_class.items()}
    raw = [
        p_value(members, samples[label].role == Role.MISSED, units[samples[label].item]) for label, members in tested
    ]
    corrected = holm(np.array(raw, float))
    is_taken = {label: np.zeros(len(crops), bool) for label, crops in by_class.items()}
    for place in np.argsort(raw, kind="stable"):
        label, members = tested[place]
        if corrected[place] <= 1 - level and not is_taken[label][members].any():
            is_taken[label][members] = True
            yield label, members


def missed_groups(
    mistakes: WeightedErrors,
    crops: EmbeddedCrops,
    vocabulary: Vocabulary | None,
    units: Array,
    training_vectors: Callable[[str], Array | None],
    level: float,
) -> list[MissedGroup]:
    """`units` number the items, alike for those that are not independent. `training_vectors` samples a class."""
    compared = crops[np.isin(crops.sample.role, (Role.MISSED, Role.FOUND))]
    by_class = {label: compared[compared.sample.label == label] for label in compared.labels_of(Role.MISSED)}
    training_vectors, groups = cache(training_vectors), []
    for label, members in list(weak_clusters(by_class, units, level))[:MOST_GROUPS]:
        class_name, sample, vectors = mistakes.task.classes[label], by_class[label].sample, by_class[label].vectors
        inside, is_missed = np.isin(np.arange(len(sample)), members), sample.role == Role.MISSED
        missed, found_elsewhere = by_class[label][inside & is_missed], by_class[label][~inside & ~is_missed]
        typical_first = np.argsort(squared_distances(missed.vectors, missed.vectors).sum(axis=1), kind="stable")
        trained = training_vectors(class_name)
        group = MissedGroup(
            label=class_name,
            name=state_of(class_name, missed, found_elsewhere, vocabulary) if vocabulary else None,
            rows=sample.row[inside & is_missed][typical_first],
            errors=round(sample.weight[inside & is_missed].sum()),
            found=round(sample.weight[inside & ~is_missed].sum()),
            rest_rate=float(ratio(sample.weight[~inside & is_missed].sum(), sample.weight[~inside].sum())),
            test_share=float(sample.weight[inside].sum() / sample.weight.sum()),
            # A training example belongs where its nearest test example does.
            train_share=np.nan
            if trained is None
            else inside[squared_distances(trained, vectors).argmin(axis=1)].mean(),
        )
        groups.append(group)
    return sorted(groups, key=lambda group: -group.errors)
