"""The picks as JSON, as a table, and as a COCO data set with draft labels."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from hitmiss._core.boxes import CORNERS
from hitmiss._core.messages import Note
from hitmiss._io.exports import write_table
from hitmiss._io.files import PathLike
from hitmiss._options import Options
from hitmiss._picking.detector_pool import is_counted
from hitmiss._picking.picks import Picks
from hitmiss._picking.reasons import reasons_of
from hitmiss._results.frames import numbers
from hitmiss._review.coco_export import CocoExport


def picks_frame(picks: Picks) -> pl.DataFrame:
    """An item without an id goes by its place in the pool, from 0."""
    pool, errors = picks.pool, picks.errors
    near = pl.Series(picks.near).replace(-1, None)
    table = {
        "item": pl.Series(pool.items.names(picks.item), dtype=pl.String),
        "reason": pl.Series(reasons_of(picks), dtype=pl.String),
        "near": pl.Series(errors.items.names(errors.item), dtype=pl.String).gather(near),
        "near_error_id": pl.Series(errors.ids, dtype=pl.String).gather(near),
        "error_chance": numbers(picks.chance if picks.chance.any() else np.full(len(picks), np.nan)),
    }
    if pool.texts:
        table["text"] = pl.Series(pool.texts(picks.item), dtype=pl.String)
    if pool.pictures:
        files = [pool.pictures.files[place] if place >= 0 else None for place in pool.pictures.places[picks.item]]
        table["file_name"] = pl.Series(files, dtype=pl.String)
    if pool.detections:
        table |= {name: numbers(column) for name, column in zip(CORNERS, picks.corners.T, strict=True)}
    return pl.DataFrame(table)


def picks_json(picks: Picks) -> dict[str, Any]:
    entries = picks_frame(picks).select("item", "reason", "near").to_dicts()
    if picks.pool.detections:
        for entry, corners in zip(entries, picks.corners, strict=True):
            entry["box"] = None if np.isnan(corners).any() else corners.tolist()
    return {"picks": entries, "notes": [note._asdict() for note in picks.notes]}


def write_picks(picks: Picks, path: PathLike) -> list[Note]:
    """A table; or for a detector and a name that ends in .json, a COCO data set. Returns what to know of the file."""
    pool = picks.pool.detections
    if pool is None or Path(path).suffix.lower() != ".json":
        write_table(picks_frame(picks), path)
        return []
    export = CocoExport(pool, folder=Options.pool_images)
    drafts = pool.pred[np.flatnonzero(np.isin(pool.pred.image, picks.item) & is_counted(pool.pred, picks.run))]
    for image, label, box in zip(drafts.image.tolist(), drafts.label.tolist(), drafts.xywh.tolist(), strict=True):
        export.add(image, pool.classes[label], box)
    return export.write(path, picks.item.tolist(), "Images to label, with the model's predictions as drafts")
