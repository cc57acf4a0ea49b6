"""Groups the errors on texts by the words that they share."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from hitmiss._core.arrays import Array
from hitmiss._core.frozen import Frozen
from hitmiss._core.messages import quoted, some
from hitmiss._explain.conditions import errors_in
from hitmiss._explain.weighted_errors import WeightedErrors
from hitmiss._similarity.tfidf import TermIndex
from hitmiss._stats.binning import Bins
from hitmiss._stats.confounding import strength
from hitmiss._stats.significance import deviance_z
from hitmiss._stats.slice_tests import Slicing, Trials, Weakness
from hitmiss._stats.slices import Slices

if TYPE_CHECKING:
    from scipy.sparse import csr_array

WORDING = "wording"
FEWEST_TEXTS = 5  # a rarer term is not tried
FEWEST_ERRORS = 3
LEAST_Z = 3
MOST_GROUPS = 6  # for each kind of error
MOST_WORDS = 4
COMMON = 0.05  # a word that is in more of the other texts than this tells little


class Wording(Frozen):
    """The texts that hold the first of `words`. The others are typical of the errors among them."""

    words: tuple[str, ...]
    slicing: Slicing
    vocabulary: TermIndex

    def held_by(self, texts: Sequence[str]) -> Array:
        return self.vocabulary.only(self.words[0]).counts(texts).sum(axis=1) > 0


class WordingGroup(NamedTuple):
    """The errors on texts that share some words. Unless it is `flagged`, it may be chance or the mix of classes."""

    words: tuple[str, ...]
    kind: str
    errors: float
    rate: float
    rest_rate: float
    p: float
    flagged: bool
    examples: tuple[str, ...]


def group_of(wording: Wording, slices: Slices, mistakes: WeightedErrors) -> WordingGroup | None:
    """None where a stronger finding holds the same errors."""
    tests = [test for test in slices.tests if test.slicing is wording.slicing]
    test = max(tests, key=lambda test: (test.flagged, strength(test)), default=None)
    if test is None or test.excess <= 0 or isinstance(test.mirrors, Weakness):
        return None
    rows = mistakes.worst_first(errors_in(test, mistakes))
    values = mistakes.rounded(float(test.errors)), float(test.rate), float(test.rest_rate), test.p
    return WordingGroup(wording.words, test.trials.kind, *values, test.flagged, mistakes.examples(rows))


def wordings_of(texts: Sequence[str], kinds: Sequence[Trials], share: float) -> list[Wording]:
    """The likeliest to be weak. Their tests are corrected for every term tried, and spend `share` of the level."""
    vocabulary = TermIndex.of(texts, FEWEST_TEXTS)
    holds = vocabulary.counts(texts).sign()
    correction = len(vocabulary) * len(kinds) / share
    found: dict[int, Wording] = {}
    for trials in kinds:
        errors, chances = (np.bincount(trials.item, x, len(texts)) for x in (trials.errors, trials.trials))
        for term, inside in weakest_terms(holds, errors / trials.typical_weight, chances / trials.typical_weight):
            words = telling_words(holds, vocabulary, term, inside, errors > 0)
            subject = f"texts with {quoted(words[0])}"
            if len(words) > 1:
                subject += f" (often with {some(words[1:])})"
            places = np.where(inside, 0, -1)
            slicing = Slicing(WORDING, Bins(words[:1]), places, subjects=(subject,), correction=correction)
            found.setdefault(term, Wording(words, slicing, vocabulary))
    return list(found.values())


def weakest_terms(holds: "csr_array", errors: Array, chances: Array) -> Iterator[tuple[int, Array]]:
    """Greedily: each term is judged on the texts that no earlier one took, so that the groups differ."""
    left = np.ones(len(errors), bool)
    for _ in range(MOST_GROUPS if holds.shape[1] else 0):
        own_errors, own_chances = (errors * left) @ holds, (chances * left) @ holds
        z = deviance_z(own_errors, own_chances, errors[left].sum(), chances[left].sum())
        z[own_errors < FEWEST_ERRORS] = 0
        term = int(z.argmax())
        if z[term] < LEAST_Z:
            return
        inside = holds[:, [term]].toarray().ravel() > 0
        yield term, inside
        left &= ~inside


def telling_words(holds: "csr_array", vocabulary: TermIndex, term: int, inside: Array, wrong: Array) -> tuple[str, ...]:
    """The term itself, then those that a third of the group's errors hold, and few other texts do."""
    group = inside & wrong
    in_group, in_all = group.astype(float) @ holds, holds.sum(axis=0)
    z = deviance_z(in_group, group.sum(), in_all, len(group))
    is_typical = in_group >= max(group.sum() / 3, FEWEST_ERRORS)
    is_rare_elsewhere = in_all - inside.astype(float) @ holds <= COMMON * (~inside).sum()
    distinctive = np.flatnonzero(is_typical & is_rare_elsewhere & (z >= LEAST_Z))
    words = vocabulary.names([term])
    for name in vocabulary.names(distinctive[np.argsort(-z[distinctive], kind="stable")]):
        if set(name.split()).isdisjoint(" ".join(words).split()):
            words.append(name)
    return tuple(words[:MOST_WORDS])
