"""Asks a model about images, in batches, and keeps its answers so that no image is run twice."""

import hashlib
import io
import logging
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import redirect_stdout
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple, TypeAlias

import msgspec
import numpy as np
from PIL.Image import Image

from hitmiss._core.messages import InputError, counted, quoted, unworded
from hitmiss._core.parallel import in_parallel, tracked
from hitmiss._models.runners import Predict, runner_of
from hitmiss._options import Options
from hitmiss._similarity.cache import Cache
from hitmiss._similarity.image_store import DecodedImage, ImageStore
from hitmiss._similarity.pretrained import reason_of

Answer: TypeAlias = dict[str, Any]  # for one image: arrays and plain values
ClassNames: TypeAlias = Mapping[Any, str]  # by class number

BATCH = 8
WITNESSES = 4  # images that a function is always run on, since only its answers show that its weights have changed
FULL_SIZE = 2**31
RECIPE = 1  # raise it whenever an answer would be kept in another form
ANSWERS = Cache("answers")
NAMES_KEY = b"class names"


class Question(NamedTuple):
    name: str  # of the image, for a message
    pixels: Image


class AnswerFormat(NamedTuple):
    """How to check and copy what the model returns for one image. The names are those that its library states."""

    read: Callable[[Any, Image], tuple[Answer, ClassNames | None]]
    settings: object = None  # all that `read` depends on


class ModelFailure(InputError):
    """The model raised an exception."""

    @property
    def reason(self) -> str:
        assert isinstance(self.__cause__, Exception)
        return reason_of(self.__cause__)


class Model:
    def __init__(self, spec: object, answer_format: AnswerFormat):
        with redirect_stdout(sys.stderr):  # standard output is for the results
            self.spec, self.runner, self.format = spec, runner_of(spec), answer_format
        self.class_names: ClassNames = {}
        self.runs = 0  # of single images
        self.in_memory: dict[bytes, bytes] = {}
        self.prefix: bytes | None = None  # of its keys on disk, once it is known which model this is
        if self.runner.identity and not self.runner.hides_weights:
            self.identify(b"")

    @cached_property
    def predict(self) -> Predict:
        return self.runner.load()

    def identify(self, evidence: bytes) -> None:
        self.prefix = hashlib.sha256(
            repr([RECIPE, self.runner.identity, self.format.settings]).encode() + evidence
        ).digest()
        if kept := ANSWERS.read([self.prefix + NAMES_KEY]):
            self.class_names = unpacked(*kept.values())

    def answers(self, questions: Sequence[Question]) -> list[Answer]:
        keys, answers = in_parallel(key_of, questions), list[Answer]()
        while self.prefix is None and self.runner.hides_weights and len(answers) < len(questions):
            witnesses = slice(len(answers), len(answers) + WITNESSES)
            answers += self.kept_or_new(keys[witnesses], questions[witnesses])
            if any(np.size(answer.get("scores", ())) for answer in answers[witnesses]):  # silence proves nothing
                self.identify(packed([keys[witnesses], answers[witnesses], self.class_names]))
        return answers + self.kept_or_new(keys[len(answers) :], questions[len(answers) :])

    def kept_or_new(self, keys: list[bytes], questions: Sequence[Question]) -> list[Answer]:
        known = {key: self.in_memory[key] for key in keys if key in self.in_memory}
        if prefix := self.prefix:
            known |= {key[len(prefix) :]: x for key, x in ANSWERS.read(prefix + key for key in keys).items()}
        # In a batch of mixed sizes the libraries pad the images, so an answer would depend on its neighbours.
        by_size: dict[tuple[int, int], dict[bytes, Question]] = {}
        for key, question in zip(keys, questions, strict=True):
            if key not in known:
                by_size.setdefault(question.pixels.size, {})[key] = question
        for new in by_size.values():
            for batch in batches(new):
                answered = dict(zip(batch, map(packed, self.run([new[key] for key in batch])), strict=True))
                self.keep(answered)
                known |= answered
        return [unpacked(known[key]) for key in keys]

    def keep(self, answered: dict[bytes, bytes]) -> None:
        """At once, so that an interrupted run goes on where it stopped."""
        if prefix := self.prefix:
            ANSWERS.write({prefix + key: x for key, x in (answered | {NAMES_KEY: packed(self.class_names)}).items()})
        else:
            self.in_memory |= answered

    def run(self, questions: list[Question]) -> list[Answer]:
        first = quoted(questions[0].name)
        with redirect_stdout(sys.stderr):
            predict = self.predict
            try:
                returned = predict([question.pixels.copy() for question in questions])
                answers = None if isinstance(returned, Mapping | str | None) else list(returned)
            except Exception as error:
                if len(questions) > 1:  # one by one, to find the image
                    return [answer for question in questions for answer in self.run([question])]
                raise ModelFailure(
                    f"The model failed on the image {first}: {type(error).__name__}: {reason_of(error)}. "
                    "It is given a list of Pillow images in RGB. Fix the model, or leave that image out."
                ) from error
        if answers is None or len(answers) != len(questions):
            found = f"a {type(returned).__name__}" if answers is None else counted(len(answers), "answer")
            raise InputError(
                f"The model returned {found} for a list of {counted(len(questions), 'image')}, starting with {first}. "
                "It must return a list with one answer for each."
            )
        self.runs += len(questions)
        return [self.checked(*pair) for pair in zip(answers, questions, strict=True)]

    def checked(self, returned: Any, question: Question) -> Answer:
        try:
            answer, names = self.format.read(returned, question.pixels)
        except InputError as refusal:
            raise InputError(f"The model's answer for the image {quoted(question.name)}: {unworded(refusal)}") from None
        self.class_names = names or self.class_names
        return answer

    def on_images(self, store: ImageStore) -> Iterator[tuple[Answer, DecodedImage]]:
        """For every item, in order."""
        items, before = range(len(store.places)), self.runs
        for batch in tracked(batches(items), "Running the model", -(-len(items) // BATCH)):
            images = opened(store, batch)
            questions = [Question(store.names[item], image.pixels) for item, image in zip(batch, images, strict=True)]
            yield from zip(self.answers(questions), images, strict=True)
        if self.prefix and (reused := len(items) - (self.runs - before)):
            message = f"The model's kept answers served for {counted(reused, 'image')}. They are in {ANSWERS.path}."
            logging.getLogger("hitmiss").warning(message)


def batches(things: Iterable[Any]) -> Iterator[list[Any]]:
    remaining = iter(things)
    return iter(lambda: list(islice(remaining, BATCH)), [])


def opened(store: ImageStore, items: Sequence[int]) -> list[DecodedImage]:
    """An image that the model never saw would count as its miss."""
    images = in_parallel(lambda item: store.open(item, FULL_SIZE), items)
    for item, image in zip(items, images, strict=True):
        if image is None:
            raise InputError(
                f"{store.folder} has no readable image for {quoted(store.names[item])}, so the model cannot be run on "
                f"it. Check {Options.images}, replace the file, or leave that image out."
            )
    return list(filter(None, images))


def key_of(question: Question) -> bytes:
    return hashlib.sha256(repr(question.pixels.size).encode() + question.pixels.tobytes()).digest()


def packed(value: object) -> bytes:
    def as_npy(array: Any) -> msgspec.msgpack.Ext:
        np.save(content := io.BytesIO(), array, allow_pickle=False)
        return msgspec.msgpack.Ext(0, content.getvalue())

    return msgspec.msgpack.encode(value, enc_hook=as_npy)


def unpacked(content: bytes) -> Any:
    return msgspec.msgpack.decode(content, ext_hook=lambda _, npy: np.load(io.BytesIO(npy)))
