"""Puts words to crops, with a model of images and words."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from importlib import resources
from typing import Any

import numpy as np

from hitmiss._core.arrays import Array
from hitmiss._core.messages import InputError, quoted
from hitmiss._io.files import Reading, is_path
from hitmiss._options import Options

SHARPNESS = 100  # from a cosine to a logit: about what CLIP and SigLIP learn
CLEAR_NAME = 0.2  # the chance that a group's best noun must have among all the nouns
NEARLY = 0.2  # a name's chance against that of the best noun
MOST_CLASSES = 100  # that are added to the nouns
# fmt: off
PLACES = (
    "on a building site", "in a factory", "in a warehouse", "in a hospital", "in a laboratory", "in an office",
    "in a classroom", "in a home", "in a kitchen", "in a shop", "in a vehicle", "in a studio", "on a street",
    "on a motorway", "in a car park", "on a railway", "on a roof", "on a sports ground", "in a field",
    "in a greenhouse", "in a forest", "in a desert", "in snow", "in fog", "in rain", "on water", "under water",
    "from the air", "through a microscope", "by a thermal camera", "by a security camera",
)
# fmt: on
CLEAR_PLACE = 0.5  # the mean chance that a place must have, over the scenes
PHOTO, TAKEN = "a photo of a {}.", "a photo taken {}."


def nouns_in(text: str) -> list[str]:
    lines = (line for line in text.splitlines() if not line.lstrip().startswith("#"))
    return [noun.strip() for line in lines for noun in line.split(",") if noun.strip()]


def usual_nouns() -> list[str]:
    return nouns_in(resources.files(__package__).joinpath("nouns.txt").read_text(encoding="utf-8"))


def usual_phrases() -> list[str]:
    """Those that do not depend on the user's classes."""
    return [*map(PHOTO.format, usual_nouns()), *map(TAKEN.format, PLACES)]


def read_nouns(source: object) -> list[str]:
    """The user's nouns, from a file or a list."""
    if source is None:
        return []
    if is_path(source):
        return nouns_in(Reading().text(source))
    nouns: list[Any] = list(source) if isinstance(source, Iterable) else [source]
    if not all(isinstance(noun, str) for noun in nouns):
        raise InputError(f"{Options.nouns} takes a file or a list of words, but is {quoted(source)}.")
    return [noun.strip() for noun in nouns if noun.strip()]


def spoken(class_name: str) -> str:
    """As it would stand in a sentence: 'Hard_hat' and 'hardHat' are "hard hat"."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", class_name))).lower()


def mean_direction(vectors: Array) -> Array:
    """What the crops share. The accidents of each cancel, so it is named more surely than any one of them."""
    mean = vectors.mean(axis=0)
    return mean / max(float(np.linalg.norm(mean)), 1e-12)


class Vocabulary:
    """Nothing is embedded until it is asked for."""

    def __init__(
        self,
        embed_words: Callable[[Sequence[str]], Array],
        more_nouns: Sequence[str],
        other_classes: Iterable[str] = (),
    ):
        """`other_classes` are known from training or from a filter, but have no label in the test set."""
        self.other_classes = [noun for noun in map(spoken, other_classes) if not noun.isdecimal()][:MOST_CLASSES]
        self.nouns = list(dict.fromkeys([*usual_nouns(), *more_nouns, *self.other_classes]))
        self.embed_words = embed_words

    @cached_property
    def noun_vectors(self) -> Array:
        return self.embed_words([PHOTO.format(noun) for noun in self.nouns])

    def logits(self, vectors: Array) -> Array:
        """How well each noun fits each crop."""
        return SHARPNESS * vectors @ self.noun_vectors.T

    def class_vector(self, class_name: str) -> Array:
        return self.embed_words([PHOTO.format(spoken(class_name))])[0]

    def has_noun_for(self, class_name: str) -> bool:
        return spoken(class_name).replace(" ", "") in {noun.replace(" ", "") for noun in self.nouns}

    def fits(self, name: Array, vectors: Array) -> bool:
        """Whether a name, given by its vector, suits these crops nearly as well as the best noun does."""
        mean = mean_direction(vectors)
        return bool(SHARPNESS * name @ mean >= self.logits(mean).max() + np.log(NEARLY))

    def best_noun(self, vectors: Array) -> int:
        return int(self.logits(mean_direction(vectors)).argmax())

    def name_of(self, vectors: Array) -> str | None:
        """What the crops show, where one noun stands out."""
        from scipy.special import softmax

        chances = softmax(self.logits(mean_direction(vectors)))
        return self.nouns[chances.argmax()] if chances.max() >= CLEAR_NAME else None

    def place_of(self, vectors: Array) -> str | None:
        """Where whole images were taken, if most of them agree."""
        from scipy.special import softmax

        phrases = self.embed_words(list(map(TAKEN.format, PLACES)))
        chances = softmax(SHARPNESS * vectors @ phrases.T, axis=1).mean(axis=0)
        return PLACES[int(chances.argmax())] if chances.max() >= CLEAR_PLACE else None
