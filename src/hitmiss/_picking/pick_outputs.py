"""The picks with their reasons: as JSON, as a table, and as a COCO data set with draft labels."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from hitmiss._core.boxes import CORNERS
from hitmiss._core.messages import Note, quoted
from hitmiss._io.files import PathLike
from hitmiss._io.writing import write_table
from hitmiss._labels.coco_export import CocoExport
from hitmiss._options import Options
from hitmiss._picking.detector_pool import is_counted
from hitmiss._picking.picks import Picks

CAUSES = {
    "wrong_class": "given the wrong class",
    "duplicate": "a duplicate",
    "second_label": "on an object of another class",
    "loose_box": "a loose box",
    "background": "on the background",
    "low_score": "scored too low",
    "unseen": "not seen at all",
}


def reasons_of(picks: Picks) -> list[str]:
    learnt = bool(picks.chance.any())
    unmatched = "likely to be an error" if learnt else "the model is unsure of it"
    return [
        f"for the weakness on {weakness}" if weakness else unmatched if row < 0 else resemblance(picks, noun, row)
        for weakness, noun, row in zip(picks.weakness, picks.noun, picks.near.tolist(), strict=True)
    ]


def resemblance(picks: Picks, noun: str, row: int) -> str:
    error = error_in_words(picks, row)
    return {"box": f"has a box like {error}", "scene": f"looks like the scene of {error}"}.get(noun, f"like {error}")


def error_in_words(picks: Picks, row: int) -> str:
    errors, task = picks.errors, picks.run.task
    truth, pred, is_fp = errors.truth[row], errors.pred[row], errors.is_fp[row]
    if task.picks_a_class:
        outcome = f"was taken for {quoted(task.classes[pred])}" if is_fp else "got no answer"
        return f"an item of {quoted(task.classes[truth])} that {outcome}"
    kind, label = ("false positive", pred) if is_fp else ("false negative", truth)
    cause = "" if errors.boxes is None else f" ({CAUSES[errors.boxes.cause[row]]})"
    return f"a {kind} of {quoted(task.classes[label])}{cause}"


def picks_frame(picks: Picks) -> pl.DataFrame:
    """An item without an id goes by its place in the pool, from 0."""
    pool, errors = picks.pool, picks.errors
    near = pl.Series(picks.near).replace(-1, None)
    table = {
        "item": pl.Series(pool.items.names(picks.item), dtype=pl.String),
        "reason": pl.Series(reasons_of(picks), dtype=pl.String),
        "near": pl.Series(errors.items.names(errors.item), dtype=pl.String).gather(near),
        "near_error_id": pl.Series(errors.ids, dtype=pl.String).gather(near),
        "error_chance": pl.Series(
            picks.chance if picks.chance.any() else np.full(len(picks), np.nan), nan_to_null=True
        ),
    }
    if pool.texts:
        table["text"] = pl.Series(pool.texts(picks.item), dtype=pl.String)
    if pool.image_files:
        files = [pool.image_files.files[place] if place >= 0 else None for place in pool.image_files.places[picks.item]]
        table["file_name"] = pl.Series(files, dtype=pl.String)
    if pool.detections:
        table |= {
            name: pl.Series(column, nan_to_null=True) for name, column in zip(CORNERS, picks.corners.T, strict=True)
        }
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
