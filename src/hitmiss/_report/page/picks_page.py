"""The page of picks: each beside the known error that it resembles."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from hitmiss._core.arrays import Array, rows_by_key
from hitmiss._core.items import as_labels
from hitmiss._core.messages import capitalised, percentage
from hitmiss._picking.pick_outputs import reasons_of
from hitmiss._picking.picks import Picks
from hitmiss._report.page.embedded_images import embedded
from hitmiss._report.page.rendering import rendered
from hitmiss._report.pick_summary import method_of, title_of
from hitmiss._similarity.image_store import DecodedImage, ImageStore

MOST_SHOWN = 500
LONGEST_TEXT = 600  # characters
SIDE = 256  # pixels
CONTEXT = 2.5  # a window's side, in lengths of the box that it shows


class Thumbnail(NamedTuple):
    source: str
    size: tuple[int, int]
    box: list[float] | None  # left, top, width and height, in the thumbnail's pixels


class Shown(NamedTuple):
    name: str
    text: str | None
    thumbnail: Thumbnail | None


class PickAndError(NamedTuple):
    rank: int
    chance: str
    pick: Shown
    error: Shown | None
    is_missed: bool  # whether the error's box is a true one


def picks_page(picks: Picks) -> str:
    reasons = reasons_of(picks)
    groups = {reason: list[PickAndError]() for reason, _ in Counter(reasons).most_common()}
    for pair, reason in zip(pairs_of(picks), reasons, strict=False):
        groups[reason].append(pair)
    sizes = Counter(reasons)
    cut = [f"This page shows the first {MOST_SHOWN}."] if len(picks) > MOST_SHOWN else []
    return rendered(
        "picks.html",
        title=title_of(picks),
        scope=" ".join([*method_of(picks), *cut]),
        groups=[(capitalised(reason), sizes[reason], pairs) for reason, pairs in groups.items() if pairs],
        has_boxes=picks.pool.detections is not None and picks.pool.image_files is not None,
        has_images=picks.pool.image_files is not None,
        notes=[note.message for note in picks.notes],
    )


def pairs_of(picks: Picks) -> list[PickAndError]:
    pool, items, corners = picks.pool, picks.item[:MOST_SHOWN], picks.corners[:MOST_SHOWN]
    texts = pool.texts(items) if pool.texts else None
    own = shown(
        pool.items.names(items), texts, thumbnails(pool.image_files, items, corners, zoom=~np.isnan(corners[:, 0]))
    )
    errors = errors_shown(picks, np.flatnonzero(picks.near[:MOST_SHOWN] >= 0))
    return [
        PickAndError(
            rank=place + 1,
            chance=percentage(picks.chance[place]) if picks.chance[place] else "",
            pick=each,
            error=errors.get(place),
            is_missed=place in errors and not picks.errors.is_fp[picks.near[place]],
        )
        for place, each in enumerate(own)
    ]


def errors_shown(picks: Picks, places: Array) -> dict[int, Shown]:
    """The error to show beside each pick. Beside a whole scene, an error is shown in its whole scene too."""
    run, errors, rows = picks.run, picks.errors, picks.near[places]
    items, texts = errors.item[rows], None
    if run.text_column is not None:
        column = as_labels(errors.items.columns[run.text_column])
        texts = [column.names[code] for code in column.codes[items].tolist()]
    store = ImageStore.of(run, run.image_files) if picks.pool.image_files and run.image_files else None
    image_files = thumbnails(store, items, errors.corners(rows), zoom=picks.noun[places] == "box")
    return dict(zip(places.tolist(), shown(errors.items.names(items), texts, image_files), strict=True))


def shown(names: list[str], texts: list[str] | None, image_files: dict[int, Thumbnail]) -> list[Shown]:
    return [
        Shown(name, None if texts is None else shortened(texts[place]), image_files.get(place))
        for place, name in enumerate(names)
    ]


def shortened(text: str) -> str:
    return " ".join(text.split()) if len(text) <= LONGEST_TEXT else " ".join(text[:LONGEST_TEXT].split()) + "…"


def thumbnails(store: ImageStore | None, items: Array, corners: Array, zoom: Array) -> dict[int, Thumbnail]:
    """The thumbnails by place, where the image can be read."""
    if store is None:
        return {}
    distinct, owners = np.unique(items, return_inverse=True)
    places = dict(zip(distinct.tolist(), rows_by_key(owners, len(distinct)), strict=True))

    def see(item: int, image: DecodedImage) -> dict[int, Thumbnail]:
        return {place: thumbnail(image, corners[place], zoom[place]) for place in places[item].tolist()}

    return {place: each for found in store.look(list(places), see).values() for place, each in found.items()}


def thumbnail(image: DecodedImage, corners: Array, zoom: bool) -> Thumbnail:
    box = image.in_pixels(corners)
    window = image.around(box, CONTEXT) if zoom else image.whole
    pixels = image.cut(window, SIDE)
    source = embedded(DecodedImage(pixels, np.ones(4)), SIDE)["source"]
    drawn = np.r_[box[:2] - window[:2], box[2:] - box[:2]] * SIDE / (window[2:] - window[:2]).max()
    return Thumbnail(source, pixels.size, None if np.isnan(corners).any() else drawn.round(1).tolist())
