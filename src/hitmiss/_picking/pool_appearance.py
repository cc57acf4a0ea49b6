"""Describes boxes and whole images of the test set and of the pool, so that they can be compared."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from msgspec.structs import replace

from hitmiss._core.arrays import Array, rows_by_key
from hitmiss._core.messages import InputError, Note, counted, some
from hitmiss._core.parallel import progress_listener, tracked
from hitmiss._core.run import Run
from hitmiss._explain.conditions import LIGHTING, MURKY, lighting_of
from hitmiss._io.analysis_options import AnalysisOptions
from hitmiss._options import Options
from hitmiss._picking.pool import Level, ModelOutputs, Pool
from hitmiss._picking.spaces import embedding_space
from hitmiss._picking.weaknesses import turned_among, upright_scenes, weaknesses_in
from hitmiss._similarity.embedders import Embedder, choose_embedder, quick_embedder, require_usable
from hitmiss._similarity.image_store import DecodedImage, ImageStore, crop_of

if TYPE_CHECKING:
    from PIL.Image import Image

IMAGES_AT_ONCE = 32
NARROWED = 2  # for each pick: the things that a slow model compares
SHARPNESS = 6  # unrelated images are far more alike than unrelated texts
SCENE = "scene"  # the noun of the level whose lighting counts


def tested_images(run: Run) -> ImageStore:
    if run.image_files is None:
        raise InputError(
            f"{Options.pool_images} are compared with the test set's images. Name their folder with {Options.images}."
        )
    return ImageStore.of(run, run.image_files)


def with_appearance(pool: Pool, run: Run, options: AnalysisOptions, notes: list[Note]) -> Pool:
    """With the levels' spaces, and without the things whose image cannot be had. The last level is of whole images."""
    require_usable(options.embed)
    tested, offered = tested_images(run), pool.image_files
    assert offered
    for store, owner in ((tested, "test set"), (offered, "pool")):
        if (store.places < 0).all():
            raise InputError(
                f"{store.folder} has no image for any item of the {owner} ({some(filter(None, store.names))}). "
                "Images are found by the items' file names or ids: give those, or name another folder."
            )
    embedder, _ = choose_embedder(options.embed)
    if embedder.is_simple and options.embed is None:
        message = "Images were compared by a simple descriptor of colour and shape, not by an embedding model."
        notes.append(Note("simple_descriptor", message))
    quick = quick_embedder(embedder)
    known, unseen_tested = described(tested, [level.examples.outputs for level in pool.levels], quick, "test set")
    seen, unseen_pool = described(offered, [level.pool for level in pool.levels], quick, "pool")
    notes += unseen_note(tested, unseen_tested, "No pick was made for them.")
    notes += unseen_note(offered, unseen_pool, "They were left out of the pool.")
    if len(unseen_pool) == pool.items.count:
        raise InputError(f"No image in {offered.folder} can be read. Name the folder of the pool's images.")
    lighting, vectors = np.split(seen[-1], [len(LIGHTING)], axis=1)

    def turned_first() -> Array:
        lit = np.flatnonzero(lighting[:, 0] >= np.log(MURKY))
        return turned_among(lit, offered, vectors[lit], upright_scenes(run, tested), embedder, options.n)

    def compare_closely(levels: Sequence[Level]) -> list[Level]:
        known = described(tested, [level.examples.outputs for level in levels], embedder, "test set")[0]
        seen = described(offered, [level.pool for level in levels], embedder, "shortlist")[0]
        return list(map(with_space, levels, known, seen))

    return replace(
        pool,
        levels=list(map(with_space, pool.levels, known, seen)),
        compared_by="their images",
        weaknesses=list(weaknesses_in(run, tested, lighting, turned_first, options.level, options.seed)),
        compare_closely=compare_closely if embedder.is_pretrained else None,
    )


def with_space(level: Level, known: Array, offered: Array) -> Level:
    """The first columns of the descriptions hold the lighting, and the rest the embedding."""
    light, seen = len(LIGHTING), np.flatnonzero(~np.isnan(offered[:, 0]))
    level = replace(level, pool=level.pool[seen])
    if np.isnan(known[:, 0]).all() or not len(seen):
        return level
    # An embedding is made to ignore the light, though that is often why a scene fails. There, both count alike.
    spreads = np.nanvar(known, axis=0)
    scale = np.ones(known.shape[1], np.float32)
    has_light = level.noun == SCENE and spreads[:light].sum() > 0
    scale[:light] = np.sqrt((spreads[light:].sum() or 1) / spreads[:light].sum()) if has_light else 0
    space = embedding_space(known * scale, lambda rows: offered[seen[rows]] * scale)
    return replace(level, space=space._replace(sharpness=SHARPNESS))


def described(
    store: ImageStore, parts: Sequence[ModelOutputs], embedder: Embedder, owner: str
) -> tuple[list[Array], Array]:
    """For each part, a row for each thing, of NaN if its image is missing or unreadable; and those images' items.

    Each image is decoded once, and only a few are in memory at a time.
    """
    corners = np.vstack([part.boxes(np.arange(len(part))) for part in parts])
    items, owners = np.unique(np.concatenate([part.item for part in parts]), return_inverse=True)
    rows_of = dict(zip(items.tolist(), rows_by_key(owners, len(items)), strict=True))

    def see(item: int, image: DecodedImage) -> list[tuple[int, Sequence[float], "Image"]]:
        light = lighting_of(image.pixels)
        return [(row, light, crop_of(image, corners[row])) for row in rows_of[item].tolist()]

    table = None
    starts = range(0, len(items), IMAGES_AT_ONCE)
    for start in tracked(starts, f"Looking at the {owner}", len(starts)):
        quiet = progress_listener.set(None)  # one bar for the whole, not one for each batch
        try:
            seen = store.look(items[start : start + IMAGES_AT_ONCE].tolist(), see)
            if seen:
                rows, lights, crops = zip(*(thing for things in seen.values() for thing in things), strict=True)
                found = np.hstack([lights, embedder.images(crops)])
                if table is None:
                    table = np.full((len(corners), found.shape[1]), np.nan, np.float32)
                table[list(rows)] = found
        finally:
            progress_listener.reset(quiet)
    if table is None:
        table = np.full((len(corners), 1), np.nan)
    ends = np.cumsum([len(part) for part in parts])
    return np.split(table, ends[:-1]), items[np.unique(owners[np.isnan(table[:, 0])])]


def unseen_note(store: ImageStore, items: Array, outcome: str) -> list[Note]:
    if not len(items):
        return []
    names = some(store.names[item] for item in items.tolist())
    message = f"{store.folder} has no readable image for {counted(len(items), 'item')} ({names})."
    return [Note("missing_pictures", f"{message} {outcome}")]
