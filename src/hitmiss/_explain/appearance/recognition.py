"""Settles whether a detector's false positives are unlabelled objects or other things, by what the crops are called.

Either of two signs makes a crop real. Its class's name fits it about as well as any noun does. Or it is as typical of
the class as the labelled objects of its size are, which also serves where crops are too small or too odd to name. The
detector's score, and what the other false positives turn out to be, then tip the balance. Evidence adds up as log odds.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hitmiss._core.arrays import Array
from hitmiss._core.calibration import within_unit_range
from hitmiss._explain.appearance.crop_sampling import FEWEST_FALSE_POSITIVES, FEWEST_TRUE, EmbeddedCrops, Role
from hitmiss._explain.appearance.lookalikes import (
    FEWEST_ALIKE,
    FEWEST_IMAGES,
    FEWEST_TO_MEASURE,
    NEIGHBOURS,
    alike_in_several_images,
    kinds_among,
    nearness_to,
)
from hitmiss._explain.appearance.vocabulary import SHARPNESS, Vocabulary, mean_direction
from hitmiss._explain.findings import FalsePositives, Group
from hitmiss._explain.weighted_errors import WeightedErrors

STRONGEST = 2.5  # log odds: no one sign is right more than about 12 times in 13
NAMED = 0.1  # the chance of the class's name, among all nouns, that speaks neither for nor against
# Typicality is the share of labelled objects that fit their class worse than a crop does. That of an unlabelled object
# is uniform from 0 to 1; that of other things falls off exponentially, with about this mean.
OTHERS_TYPICALITY = 0.08
PEERS = 10  # the labelled objects, of the nearest sizes, with which a crop is compared
BLIND = 0.3  # if random boxes are this typical of a class, typicality says nothing there
# A model calls tiny cars sofas. Below so many pixels, what it calls a crop proves no look-alike, unless it gives the
# labelled objects of that size their class's name with at least this chance.
LEGIBLE, RECOGNISED = 40, 0.3
PRIOR_WEIGHT = 10  # in false positives: how far a class's share of real ones is drawn towards that of all classes
REAL, OTHER = 0.75, 0.15  # the chances from which a verdict is given. To train against real objects does more harm.
BEST_NOUNS = 3  # a crop may join the group of any of its so many best nouns
APART = 0.15  # a look-alike's mean nearness to the labelled objects; that of unlabelled ones is about 0.5
LIKE_SIZE = 0.7  # a crop's side against its peers', below which it differs from them by its size alone
TELLING = 0.4  # the chance of another noun, from which a group is not taken for its class
UNMISTAKABLE = 0.5  # the mean chance of a group's noun: more than all the other nouns together


class Appearance(NamedTuple):
    """What the crops show of each false positive of one class."""

    evidence: Array
    may_be_real: Array  # whether some sign could show that it is real
    may_be_other: Array


def log_chance_of(names: Array, crops: EmbeddedCrops, vocabulary: Vocabulary) -> Array:
    """For each crop: how the best of the names, given by their vectors, fares against all the nouns."""
    from scipy.special import logsumexp

    return SHARPNESS * (crops.vectors @ names.T).max(axis=1) - logsumexp(vocabulary.logits(crops.vectors), axis=1)


def names_of_class(class_name: str, true: EmbeddedCrops, vocabulary: Vocabulary) -> Array:
    """Its own name; and where that is a code or a foreign word, what its labelled objects are called."""
    own = vocabulary.class_vector(class_name)
    if len(true) < FEWEST_TRUE or vocabulary.fits(own, true.vectors):
        return own[None]
    return np.stack([own, vocabulary.noun_vectors[vocabulary.best_noun(true.vectors)]])


def peers_of(crops: EmbeddedCrops, true: EmbeddedCrops) -> Array:
    """For each crop: the places of the labelled objects that are nearest to it in size."""
    return np.argsort(np.abs(np.log(crops.sides[:, None] / true.sides)), axis=1, kind="stable")[:, :PEERS]


def typicality(crops: EmbeddedCrops, true: EmbeddedCrops, names: Array, vocabulary: Vocabulary) -> Array:
    """The mean of two ranks among its peers: by the class's name, and by having the nouns that labelled objects get."""
    from scipy.special import softmax

    own_roots, true_roots = (np.sqrt(softmax(vocabulary.logits(x.vectors), axis=1)) for x in (crops, true))
    among_true = true_roots @ true_roots.T  # Bhattacharyya coefficients
    np.fill_diagonal(among_true, 0)
    by_nouns = [np.sort(x)[:, -NEIGHBOURS:].mean(axis=1) for x in (own_roots @ true_roots.T, among_true)]
    by_name = [log_chance_of(names, x, vocabulary) for x in (crops, true)]
    peers = peers_of(crops, true)
    ranks = [(of_true[peers] < own[:, None]).mean(axis=1) for own, of_true in (by_nouns, by_name)]
    return np.mean(ranks, axis=0)


def looks_of(crops: EmbeddedCrops, label: int, class_name: str, vocabulary: Vocabulary) -> Appearance:
    false_positives, true, decoys = (crops.of(role, label) for role in (Role.FALSE_POSITIVE, Role.TRUE, Role.DECOY))
    names, is_legible = names_of_class(class_name, true, vocabulary), false_positives.sides >= LEGIBLE
    by_name = (log_chance_of(names, false_positives, vocabulary) - np.log(NAMED)).clip(-STRONGEST, STRONGEST)
    if len(true) < FEWEST_TRUE:
        # Nothing shows that the model knows the name, unless it is a common noun.
        can_deny = is_legible & vocabulary.has_noun_for(class_name)
        return Appearance(np.where(can_deny, by_name, by_name.clip(0)), by_name > 0, can_deny)

    peers = peers_of(false_positives, true)
    are_recognised = np.median(log_chance_of(names, true, vocabulary)[peers], axis=1) >= np.log(RECOGNISED)
    are_as_small = np.median(true.sides[peers], axis=1) < LEGIBLE
    is_legible |= are_recognised & are_as_small
    # The log of the ratio of the two densities.
    by_peers = typicality(false_positives, true, names, vocabulary) / OTHERS_TYPICALITY + np.log(OTHERS_TYPICALITY)
    if len(decoys) and typicality(decoys, true, names, vocabulary).mean() >= BLIND:
        return Appearance(np.maximum(by_name, by_peers.clip(max=0)), by_name > 0, np.zeros(len(false_positives), bool))
    return Appearance(
        np.maximum(by_name, by_peers.clip(max=STRONGEST)), np.ones(len(false_positives), bool), is_legible
    )


def with_priors(evidence: Array, labels: Array) -> Array:
    """Each false positive's chance of being real, when the share of real ones is estimated along with it.

    Labels go missing by habit, in one class or all through a set. This is expectation-maximisation.
    """
    from scipy.special import expit, logit

    chance, counts = expit(evidence), np.bincount(labels)
    for _ in range(20):
        overall = (chance.sum() + PRIOR_WEIGHT / 2) / (len(chance) + PRIOR_WEIGHT)
        shares = (np.bincount(labels, chance) + PRIOR_WEIGHT * overall) / (counts + PRIOR_WEIGHT)
        chance = expit(evidence + logit(shares[labels]).clip(-STRONGEST, STRONGEST))
    return chance


def score_evidence(mistakes: WeightedErrors, rows: Array) -> Array:
    from scipy.special import logit

    scores = mistakes.table.score
    if scores is None or not within_unit_range(scores[rows]):
        return np.zeros(len(rows))
    return logit(scores[rows].clip(0, 1)).clip(-STRONGEST, STRONGEST)


def named_groups(crops: EmbeddedCrops, names: Array, vocabulary: Vocabulary) -> Iterator[tuple[str, EmbeddedCrops]]:
    """The crops that one noun fits, taken noun by noun. None of the class's `names` may fit the group."""
    from scipy.special import softmax

    chances = softmax(vocabulary.logits(crops.vectors), axis=1)
    fits = (chances >= np.sort(chances, axis=1)[:, -BEST_NOUNS, None]) & (chances > 2 / len(vocabulary.nouns))
    is_free = np.ones(len(crops), bool)
    for noun in np.argsort(-(chances * fits).sum(axis=0), kind="stable"):
        members = np.flatnonzero(fits[:, noun] & is_free)
        group = crops[members[np.argsort(-chances[members, noun], kind="stable")]]
        if len(group) < FEWEST_ALIKE or len(np.unique(group.sample.item)) < FEWEST_IMAGES:
            continue
        class_fits = any(vocabulary.fits(name, group.vectors) for name in names)
        if vocabulary.name_of(group.vectors) == vocabulary.nouns[noun] and not class_fits:
            is_free[members] = False
            yield vocabulary.nouns[noun], group


def is_unmistakable(group: EmbeddedCrops, true: EmbeddedCrops, vocabulary: Vocabulary) -> bool:
    """Whether a group's noun settles it, even in a class whose other false positives are real.

    It does not if the noun fits the labelled objects too: a person in a bright vest is called a vest. Each crop is
    asked by itself, since the mean of unlike things can suit a noun that suits few of them.
    """
    from scipy.special import softmax

    noun = vocabulary.best_noun(group.vectors)
    if len(true) and vocabulary.fits(vocabulary.noun_vectors[noun], true.vectors):
        return False
    return bool(softmax(vocabulary.logits(group.vectors), axis=1)[:, noun].mean() >= UNMISTAKABLE)


def stands_apart(members: Array, crops: EmbeddedCrops, true: EmbeddedCrops, chance: Array) -> bool:
    """Whether some crops are other things, though each is too small to tell. Their errors of judgement cancel."""
    group = crops[members]
    if len(true) < FEWEST_TO_MEASURE or chance[group.sample.row].mean() > OTHER:
        return False
    has_peers = np.median(group.sides) >= LIKE_SIZE * np.median(true.sides[peers_of(group, true)])
    return bool(has_peers and nearness_to(true.vectors, crops.vectors)[members].mean() <= APART)


def is_called_otherwise(group: EmbeddedCrops, true: EmbeddedCrops, names: Array, vocabulary: Vocabulary) -> bool:
    """Whether a group has a noun of its own, as goats do among sheep. `names` are those of its class."""
    from scipy.special import softmax

    chances = softmax(vocabulary.logits(mean_direction(group.vectors)))
    if chances.max() < TELLING or np.median(group.sides) < LEGIBLE:
        return False
    fits_the_labelled = len(true) > 0 and vocabulary.fits(vocabulary.noun_vectors[chances.argmax()], true.vectors)
    return not (fits_the_labelled or any(vocabulary.fits(name, group.vectors) for name in names))


def unlike_their_class(crops: EmbeddedCrops, label: int, class_name: str, vocabulary: Vocabulary) -> Iterator[Array]:
    """The errors of each group that is called something else, and each one that is called another known class."""
    false_positives, true = crops.of(Role.FALSE_POSITIVE, label), crops.of(Role.TRUE, label)
    best_nouns = np.array(vocabulary.nouns)[vocabulary.logits(false_positives.vectors).argmax(axis=1)]
    alone = np.flatnonzero(np.isin(best_nouns, vocabulary.other_classes))[:, None]
    names = names_of_class(class_name, true, vocabulary)
    for members in (*kinds_among(false_positives), *alone):
        if is_called_otherwise(false_positives[members], true, names, vocabulary):
            yield false_positives.sample.row[members]


def lookalikes_of(
    crops: EmbeddedCrops,
    label: int,
    class_name: str,
    suspect: Array,
    is_other: Array,
    chance: Array,
    vocabulary: Vocabulary,
) -> Iterator[Group]:
    """`suspect` marks, by error, the crops that look unlike their class; `is_other` those that surely are."""
    false_positives, true, decoys = (crops.of(role, label) for role in (Role.FALSE_POSITIVE, Role.TRUE, Role.DECOY))
    rows, names = false_positives.sample.row, names_of_class(class_name, true, vocabulary)
    is_free = np.ones(len(rows), bool)
    for name, named in named_groups(false_positives[suspect[rows]], names, vocabulary):
        # A noun also gathers odd things that it merely fits best. If most of the group looks alike, that is the group.
        cores = alike_in_several_images(named, true.vectors, decoys.vectors)
        group = next((core for core in cores if len(core) >= len(named) / 2), named)
        if is_other[group.sample.row].mean() >= 1 / 2 or is_unmistakable(group, true, vocabulary):
            is_free &= ~np.isin(rows, group.sample.row)
            yield Group(class_name, False, group.sample.row, name)
    for members in kinds_among(false_positives):
        members = members[is_free[members]]
        if len(members) >= FEWEST_ALIKE and stands_apart(members, false_positives, true, chance):
            is_free[members] = False
            yield Group(class_name, False, rows[members])
    for group in alike_in_several_images(false_positives[is_free & is_other[rows]], true.vectors, decoys.vectors):
        yield Group(class_name, False, group.sample.row)


def judge_by_words(mistakes: WeightedErrors, crops: EmbeddedCrops, vocabulary: Vocabulary) -> FalsePositives:
    classes, labels, count = mistakes.task.classes, crops.labels_of(Role.FALSE_POSITIVE), len(mistakes.item)
    rows = np.concatenate([crops.of(Role.FALSE_POSITIVE, label).sample.row for label in labels])
    by_class = [looks_of(crops, label, classes[label], vocabulary) for label in labels]
    seen = Appearance(*map(np.concatenate, zip(*by_class, strict=True)))
    chance, (is_real, is_other, suspect) = np.full(count, np.nan), np.zeros((3, count), bool)
    chance[rows] = with_priors(seen.evidence + score_evidence(mistakes, rows), mistakes.pred[rows])
    is_other[rows] = (chance[rows] <= OTHER) & seen.may_be_other
    suspect[rows] = is_other[rows] | ((seen.evidence < 0) & seen.may_be_other)

    for label in labels:
        false_positives = crops.of(Role.FALSE_POSITIVE, label)
        every, own = np.arange(len(false_positives)), false_positives.sample.row
        if len(own) >= 2 * FEWEST_ALIKE and stands_apart(every, false_positives, crops.of(Role.TRUE, label), chance):
            is_other[own] |= chance[own] <= OTHER
    groups = [
        group
        for label in labels
        for group in lookalikes_of(crops, label, classes[label], suspect, is_other, chance, vocabulary)
    ]
    for group in groups:
        is_other[group.rows] = True
        chance[group.rows] = np.minimum(chance[group.rows], OTHER)
    is_real[rows] = (chance[rows] >= REAL) & seen.may_be_real
    for label in labels:
        for doubtful in unlike_their_class(crops, label, classes[label], vocabulary):
            is_real[doubtful] = False
    likeliest_first = np.argsort(-chance, kind="stable")[: len(rows)]
    for label in labels:
        real = likeliest_first[is_real[likeliest_first] & (mistakes.pred[likeliest_first] == label)]
        if len(real) >= FEWEST_FALSE_POSITIVES:
            groups.append(Group(classes[label], True, real, classes[label]))
    groups.sort(key=lambda group: -len(group.rows))
    return FalsePositives(is_real=is_real, is_other=is_other, chance=chance, groups=groups)
