"""The page of picks: each beside the known error that it resembles."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from hitmiss._core.arrays import Array
from hitmiss._core.items import as_labels
from hitmiss._core.messages import capitalised, percentage
from hitmiss._picking.pick_outputs import reasons_of
from hitmiss._picking.picks import Picks
from hitmiss._report.page.rendering import rendered
from hitmiss._report.page.thumbnails import Shown, shown, thumbnails
from hitmiss._report.pick_summary import method_of, title_of
from hitmiss._similarity.image_store import ImageStore

MOST_SHOWN = 500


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
