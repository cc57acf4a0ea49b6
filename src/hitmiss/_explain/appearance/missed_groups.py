"""Finds the appearances in which a class is missed, such as an angle, a light or a state, and names them.

Darkness, size and blur are measured, since a model of images and words takes each for the others, and for a change of
angle. The model is asked only about crops that differ in none of those.

A class's missed and found examples are clustered together, and ranked by phrases, blind to which is which. Each
set can then be tested like a slice, with Holm's correction over all the sets of all the classes.
"""

from collections.abc import Callable, Iterator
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

# fmt: off
STATES = (
    "standing upright", "lying down", "sitting or crouching", "bent over", "upside down", "turned sideways",
    "seen from the front", "seen from behind", "seen from the side", "seen from above", "seen from below",
    "partly hidden", "held in a hand", "in a crowd", "open", "closed", "dirty", "wet", "broken", "transparent",
    "in bright sunlight", "in shadow", "indoors", "outdoors", "white", "black", "red", "yellow", "green", "blue",
)
# fmt: on
DARKNESS = ("a dark photo of a {}.", "a photo of a {} at night.")

MOST_OF_THE_GROUP, MORE_THAN_THE_REST = 0.6, 0.4  # the shares that must be in a state, for it to name a group
BY_CHANCE = 0.005  # for each measure that is tried
SHOWS_A_STATE = (1 / 3, 1 / 2)  # the shares of a class's crops, of those that a phrase fits best, that are tested
TELLING_AUC = 0.8  # with which a phrase must tell a group from the found examples, to name it
DARKER, SMALLER, BLURRIER = 0.6, 0.6, 1.5  # a group's median against that of the rest
WIDEST = 1 / 2  # of a class's crops. More than that is no look of its own, but whatever some other cluster is not.
MOST_GROUPS = 5


def noun_for(class_name: str, crops: EmbeddedCrops, vocabulary: Vocabulary) -> str:
    is_known = vocabulary.fits(vocabulary.class_vector(class_name), crops.vectors)  # no code, nor a foreign word
    return spoken(class_name) if is_known else vocabulary.nouns[vocabulary.best_noun(crops.vectors)]


def state_scores(noun: str, crops: EmbeddedCrops, vocabulary: Vocabulary) -> Array:
    """By crop and state. They are centred over the states, since a clear crop fits every phrase better."""
    scores = crops.vectors @ vocabulary.embed_words([f"a photo of a {noun}, {state}." for state in STATES]).T
    return scores - scores.mean(axis=1, keepdims=True)


def state_of(noun: str, group: EmbeddedCrops, rest: EmbeddedCrops, vocabulary: Vocabulary) -> str | None:
    (light, _, blur), (usual_light, _, usual_blur) = (
        np.exp([lighting_of(image) for image in crops.images]).T for crops in (group, rest)
    )
    darkest, smallest = DARKER * np.median(usual_light), SMALLER * np.median(rest.sides)
    blurriest = BLURRIER * np.median(usual_blur)
    if lead(light < darkest, usual_light < darkest):
        fits = group.vectors @ vocabulary.embed_words([phrase.format(noun) for phrase in DARKNESS]).T
        return "at night" if fits.argmax(axis=1).mean() >= MOST_OF_THE_GROUP else "in poor light"
    if lead(group.sides < smallest, rest.sides < smallest):
        return "small"
    if lead(blur > blurriest, usual_blur > blurriest):
        return "blurred"
    if np.median(group.sides) < LEGIBLE:
        return None
    inside, outside = (state_scores(noun, crops, vocabulary) for crops in (group, rest))
    areas = (inside[:, None] > outside).mean(axis=(0, 1))  # under each state's ROC curve
    # A phrase may separate the two without fitting either, so it must also be among the group's best.
    areas[inside.mean(axis=0) < np.quantile(inside.mean(axis=0), 2 / 3)] = 0
    return STATES[int(areas.argmax())] if areas.max() >= TELLING_AUC else None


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


def sets_by_state(noun: str, crops: EmbeddedCrops, vocabulary: Vocabulary) -> list[Array]:
    """The crops that each phrase fits best. Ward's tree follows colour and place, and seldom a pose."""
    if np.median(crops.sides) < LEGIBLE:
        return []
    best_first = np.argsort(-state_scores(noun, crops, vocabulary), axis=0, kind="stable").T
    return [order[: round(share * len(crops))] for order in best_first for share in SHOWS_A_STATE]


def p_value(members: Array, is_missed: Array, unit: Array) -> float:
    """Fisher's test. The objects of one image, or of its near copies, count once in each cell of the table."""
    inside = np.isin(np.arange(len(unit)), members)
    missed_in, found_in, missed_out, found_out = (
        len(np.unique(unit[side & outcome])) for side in (inside, ~inside) for outcome in (is_missed, ~is_missed)
    )
    trials = missed_in + found_in
    return fisher(missed_in, trials, missed_in + missed_out, trials + missed_out + found_out)


def weak_clusters(
    tested: list[tuple[int, Array]], by_class: dict[int, EmbeddedCrops], units: Array, level: float
) -> Iterator[tuple[int, Array]]:
    """Of those `tested`: the class and the members of each, the surest first. They do not overlap."""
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
    tested, nouns = [(label, each) for label, own in by_class.items() for each in clusters_of(own.vectors)], {}
    for label, own in by_class.items() if vocabulary else ():
        assert vocabulary
        nouns[label] = noun_for(mistakes.task.classes[label], own, vocabulary)
        tested += [(label, members) for members in sets_by_state(nouns[label], own, vocabulary)]
    for label, members in list(weak_clusters(tested, by_class, units, level))[:MOST_GROUPS]:
        class_name, sample, vectors = mistakes.task.classes[label], by_class[label].sample, by_class[label].vectors
        inside, is_missed = np.isin(np.arange(len(sample)), members), sample.role == Role.MISSED
        missed, found_elsewhere = by_class[label][inside & is_missed], by_class[label][~inside & ~is_missed]
        typical_first = np.argsort(squared_distances(missed.vectors, missed.vectors).sum(axis=1), kind="stable")
        trained = training_vectors(class_name)
        group = MissedGroup(
            label=class_name,
            name=state_of(nouns[label], missed, found_elsewhere, vocabulary) if vocabulary else None,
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
