"""The three ways to embed: a pretrained model, the user's function, or the simple descriptor."""

import hashlib
import os
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from hitmiss._core.arrays import Array
from hitmiss._core.immutable import immutable
from hitmiss._core.messages import InputError, Note, quoted, unworded
from hitmiss._core.parallel import tracked
from hitmiss._explain.embedding.descriptor import colour_and_shape
from hitmiss._explain.embedding.pretrained import PretrainedModel, newest_revision
from hitmiss._explain.embedding.vector_cache import read_vectors, write_vectors
from hitmiss._io.columns import as_array
from hitmiss._io.files import is_path
from hitmiss._options import Options

if TYPE_CHECKING:
    from PIL.Image import Image

Thing = TypeVar("Thing")
Embed: TypeAlias = Callable[[list["Image"]], ArrayLike]

DEFAULT_MODEL = "google/siglip-base-patch16-224"
SIMPLE = "simple"
BATCH = 16
RECIPE = 2  # raise it whenever the same crop would get another vector, so that the cached ones are left alone
INSTALL = "Install the embed extra: pip install 'hitmiss[embed]'."


@immutable
class Embedder:
    """Each function returns a row for each thing that it is given."""

    pictures: Callable[[Sequence["Image"]], Array]
    words: Callable[[Sequence[str]], Array] | None = None  # in the pictures' space; all rows then have unit length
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
    remedy = "" if choice else f" A model of pictures and words can. {INSTALL}"
    if choice != SIMPLE and has_extra():
        try:
            model = CachedModel(os.fspath(choice) if is_path(choice) else DEFAULT_MODEL)
            return Embedder(model.pictures, model.words if model.knows_words() else None, is_pretrained=True), []
        except InputError as refusal:
            if choice:
                raise
            remedy = f" {unworded(refusal)}"
    message = "Errors were grouped by a simple descriptor of colour and shape, which cannot tell what things are."
    simple = Embedder(lambda crops: checked_vectors(colour_and_shape, crops), is_simple=True)
    return simple, [Note("simple_descriptor", message + remedy)]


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
                f"embed= must return a row of finite numbers for each picture, all of one length, "
                f"but for {len(batch)} pictures it gave {vectors.dtype} of the shape {vectors.shape}."
            )
    return np.concatenate(parts).astype(np.float32)


class CachedModel:
    """Importing torch and loading the weights takes longer than a cached run, so it waits until something is new."""

    def __init__(self, name: str):
        self.name = name
        self.revision = None if os.path.isdir(name) else newest_revision(name)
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

    def pictures(self, crops: Sequence["Image"]) -> Array:
        keys = [self.key(crop.size, crop.tobytes()) for crop in crops]
        return cached(keys, crops, lambda batch: self.loaded.pictures(batch), "Comparing appearances")

    def words(self, phrases: Sequence[str]) -> Array:
        keys = [self.key("phrase", phrase.encode()) for phrase in phrases]
        return cached(keys, phrases, lambda batch: self.loaded.words(batch), "Learning the nouns")


def state_of(folder: Path) -> list[object]:
    """It changes when the model is trained further, or is replaced by a copy that keeps its files' dates."""
    files = {file.resolve(): file.stat() for file in sorted(folder.iterdir()) if file.is_file()}
    return [(str(file), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for file, stat in files.items()]


def cached(keys: list[bytes], things: Sequence[Thing], embed: Callable[[list[Thing]], Array], doing: str) -> Array:
    """Each batch is saved at once, so an interrupted run goes on where it stopped."""
    known = read_vectors(keys)
    new = {key: thing for key, thing in zip(keys, things, strict=True) if key not in known}
    for batch in batches(list(new), doing):
        vectors = dict(zip(batch, embed([new[key] for key in batch]), strict=True))
        write_vectors(vectors)
        known |= vectors
    return np.stack([known[key] for key in keys])
