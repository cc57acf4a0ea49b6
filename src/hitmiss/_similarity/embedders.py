"""Turns images into vectors that lie close when they look alike: by a model, a user's function, or colour and shape."""

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from hitmiss._core.arrays import Array
from hitmiss._core.frozen import Frozen
from hitmiss._core.messages import InputError, Note, quoted, unworded
from hitmiss._core.parallel import tracked
from hitmiss._io.columns import as_array
from hitmiss._io.files import is_path
from hitmiss._options import Options
from hitmiss._similarity.cache import Cache, state_of
from hitmiss._similarity.pretrained import OTHER_EMBEDDERS, PretrainedModel, newest_revision

if TYPE_CHECKING:
    from PIL.Image import Image

SIDE, CELLS, DIRECTIONS = 24, 4, 8
OPPONENT_COLOURS = np.array([[1 / 3, 1 / 3, 1 / 3], [1, -1, 0], [0.5, 0.5, -1]])  # light, red-green, yellow-blue
COLOUR_STEPS = (np.linspace(0, 1, 5), np.linspace(-0.9, 0.9, 13), np.linspace(-0.9, 0.9, 13))
DARKEST = 32  # of 255; below this there is mostly noise
SHAPE_WEIGHT, ASPECT_WEIGHT = 1.3, 0.25
Thing = TypeVar("Thing")
Embed: TypeAlias = Callable[[list["Image"]], ArrayLike]

DEFAULT_MODEL = "google/siglip-base-patch16-224"
SIMPLE = "simple"
BATCH = 16
RECIPE = 3  # raise it whenever the same crop would get another vector, so that the cached ones are left alone
VECTORS = Cache("embeddings")
SHIPPED = Path(__file__).with_name("phrases.npz")  # made by scripts/embed_phrases.py
INSTALL = "Install the embed extra: pip install 'hitmiss[embed]'."


def colour_and_shape(crops: list["Image"]) -> Array:
    rgb = np.stack([np.asarray(crop.resize((SIDE, SIDE))) for crop in crops])
    # Against its own highlights, a thing has the same colours by day and at dusk.
    highlights = np.quantile(rgb.max(axis=-1), 0.95, axis=(1, 2)).clip(DARKEST)
    pixels = (rgb / highlights[:, None, None, None]).clip(0, 1) @ OPPONENT_COLOURS.T
    aspect = np.log([[crop.width / crop.height] for crop in crops])
    return np.hstack([as_unit(colours(pixels)), SHAPE_WEIGHT * as_unit(edges(pixels)), ASPECT_WEIGHT * aspect])


def as_unit(histograms: Array) -> Array:
    """Square roots of shares, between which the plain distance is Hellinger's."""
    flat = histograms.reshape(len(histograms), -1) + 1e-9
    return np.sqrt(flat / flat.sum(axis=1, keepdims=True))


def softly_binned(distances: Array, step: float) -> Array:
    """A value is shared by its two nearest bins, so that a small change makes a small difference."""
    return np.maximum(1 - np.abs(distances) / step, 0)


def colours(pixels: Array) -> Array:
    """Weighted towards the middle, where the object is."""
    bell = np.exp(-4 * np.linspace(-1, 1, SIDE) ** 2)
    light, red, yellow = (
        softly_binned(pixels[..., axis, None] - steps, steps[1] - steps[0]) for axis, steps in enumerate(COLOUR_STEPS)
    )
    light = light * np.outer(bell, bell)[..., None]
    pairs = (light[..., None] * red[..., None, :]).reshape(len(pixels), SIDE**2, -1)
    return pairs.transpose(0, 2, 1) @ yellow.reshape(len(pixels), SIDE**2, -1)


def edges(pixels: Array) -> Array:
    """The strength of the edges that run in each direction, in each cell of a grid."""
    down, across = np.gradient(pixels, axis=(1, 2))
    # Doubling the angles lets the channels add up, whichever side of an edge is the lighter.
    doubled = ((across + 1j * down) ** 2).sum(axis=-1)
    turns = np.angle(doubled[..., None] * np.exp(-2j * np.pi * np.arange(DIRECTIONS) / DIRECTIONS))
    votes = np.sqrt(np.abs(doubled))[..., None] * softly_binned(turns, 2 * np.pi / DIRECTIONS)
    return votes.reshape(len(pixels), CELLS, SIDE // CELLS, CELLS, SIDE // CELLS, DIRECTIONS).sum(axis=(2, 4))


def read_vectors(keys: Iterable[bytes]) -> dict[bytes, Array]:
    return {key: np.frombuffer(vector, np.float32) for key, vector in VECTORS.read(keys).items()}


def write_vectors(vectors: Mapping[bytes, Array]) -> None:
    VECTORS.write({key: vector.astype(np.float32).tobytes() for key, vector in vectors.items()})


class Embedder(Frozen):
    """Each function returns a row for each thing that it is given."""

    images: Callable[[Sequence["Image"]], Array]
    words: Callable[[Sequence[str]], Array] | None = None  # in the images' space; all rows then have unit length
    layouts: Callable[[Sequence["Image"]], Array] | None = None  # a model's, for telling which way is up
    is_simple: bool = False
    is_pretrained: bool = False  # and so slow enough to need small samples


def has_extra() -> bool:
    return all(map(find_spec, ("torch", "transformers")))


def require_usable(choice: object) -> None:
    if choice is None or callable(choice) or (isinstance(choice, str) and choice == SIMPLE):
        return
    if not is_path(choice):
        raise InputError(f"embed= takes a model's name, a folder or a function, but is {quoted(choice)}.")
    if not has_extra():
        raise InputError(
            f"{Options.embed(quoted(choice))} needs torch and transformers. {INSTALL} Or use {Options.embed('simple')}."
        )


def choose_embedder(choice: object) -> tuple[Embedder, list[Note]]:
    """Where no model was named and the default cannot be had, the simple descriptor serves."""
    if callable(choice):
        return Embedder(lambda crops: checked_vectors(choice, crops)), []
    remedy = "" if choice else f" A model of images and words can. {INSTALL}"
    if choice != SIMPLE and has_extra():
        try:
            model = CachedModel(os.fspath(choice) if is_path(choice) else DEFAULT_MODEL)
            words = model.words if model.knows_words() else None
            return Embedder(model.images, words, model.layouts, is_pretrained=True), []
        except InputError as refusal:
            if choice:
                raise
            remedy = f" {unworded(refusal)}"
    message = "Errors were grouped by a simple descriptor of colour and shape, which cannot tell what things are."
    simple = Embedder(lambda crops: checked_vectors(colour_and_shape, crops), is_simple=True)
    return simple, [Note("simple_descriptor", message + remedy)]


def quick_embedder(embedder: Embedder) -> Embedder:
    """One that can go through a whole pool."""
    return choose_embedder(SIMPLE)[0] if embedder.is_pretrained else embedder


def batches(things: Sequence[Thing], doing: str) -> Iterator[list[Thing]]:
    starts = range(0, len(things), BATCH)
    for start in tracked(starts, doing, len(starts)):
        yield list(things[start : start + BATCH])


def checked_vectors(embed: Embed, crops: Sequence["Image"]) -> Array:
    parts: list[Array] = []
    for batch in batches(crops, "Comparing appearances"):
        vectors = as_array(embed(batch), "The result of embed=")
        parts.append(vectors)
        fits = vectors.ndim == 2 and vectors.shape == (len(batch), parts[0].shape[1]) and vectors.size
        if not fits or vectors.dtype.kind not in "biuf" or not np.isfinite(vectors).all():
            raise InputError(
                f"embed= must return a row of finite numbers for each image, all of one length, "
                f"but for {len(batch)} images it gave {vectors.dtype} of the shape {vectors.shape}."
            )
    return np.concatenate(parts).astype(np.float32)


class CachedModel:
    """Importing torch and loading the weights takes longer than a cached run, so it waits until something is new."""

    def __init__(self, name: str):
        self.name = name
        self.revision = None if os.path.isdir(name) else newest_revision(name, OTHER_EMBEDDERS)
        self.identity = [name, RECIPE, self.revision or state_of(Path(name))]

    @cached_property
    def loaded(self) -> PretrainedModel:
        return PretrainedModel(self.name, self.revision)

    def key(self, kind: object, content: bytes = b"") -> bytes:
        return hashlib.sha256(repr([self.identity, kind]).encode() + content).digest()

    def knows_words(self) -> bool:
        key = self.key("knows words")
        known = read_vectors([key])
        if not known:
            known[key] = np.array([self.loaded.knows_words])
            write_vectors(known)
        return bool(known[key][0])

    def images(self, crops: Sequence["Image"]) -> Array:
        keys = [self.key(crop.size, crop.tobytes()) for crop in crops]
        return cached(keys, crops, lambda batch: self.loaded.images(batch), "Comparing appearances")

    def layouts(self, crops: Sequence["Image"]) -> Array:
        keys = [self.key(("layout", crop.size), crop.tobytes()) for crop in crops]
        return cached(keys, crops, lambda batch: self.loaded.layouts(batch), "Looking for turned images")

    def words(self, phrases: Sequence[str]) -> Array:
        known = shipped_vectors(self.revision)
        if new := [phrase for phrase in phrases if phrase not in known]:
            keys = [self.key("phrase", phrase.encode()) for phrase in new]
            vectors = cached(keys, new, lambda batch: self.loaded.words(batch), "Learning the nouns")
            known = known | dict(zip(new, vectors, strict=True))
        return np.stack([known[phrase] for phrase in phrases])


@cache
def shipped_vectors(revision: str | None) -> dict[str, Array]:
    """Those of the phrases that every explanation needs, if they were made by this revision of the default model."""
    with np.load(SHIPPED) as shipped:
        if revision != shipped["revision"].item():
            return {}
        return dict(zip(shipped["phrases"].tolist(), shipped["vectors"].astype(np.float32), strict=True))


def cached(keys: list[bytes], things: Sequence[Thing], embed: Callable[[list[Thing]], Array], doing: str) -> Array:
    """Each batch is saved at once, so an interrupted run goes on where it stopped."""
    known = read_vectors(keys)
    new = {key: thing for key, thing in zip(keys, things, strict=True) if key not in known}
    for batch in batches(list(new), doing):
        vectors = dict(zip(batch, embed([new[key] for key in batch]), strict=True))
        write_vectors(vectors)
        known |= vectors
    return np.stack([known[key] for key in keys])
