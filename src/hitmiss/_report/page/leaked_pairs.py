"""The evidence of leakage: test items beside the training items that they copy."""

from typing import NamedTuple

import numpy as np

from hitmiss._core.arrays import Array, spread
from hitmiss._core.items import Items
from hitmiss._core.messages import term_for
from hitmiss._explain.sources import names_of, texts_of
from hitmiss._report.page.listing.fitting import opened_store
from hitmiss._report.page.rendering import PageOptions
from hitmiss._report.page.thumbnails import Shown, shown, thumbnails
from hitmiss._results.results import Results
from hitmiss._similarity.image_store import ImageStore

MOST_PAIRS, PAIRS_PER_MEGABYTE = 36, 3


class LeakedPairs(NamedTuple):
    copies: list[dict[str, str]]  # all of them, as in the JSON
    pairs: list[tuple[Shown, Shown, str]]  # some: the test item, the training item, and how the copy was found


def leaked_pairs(results: Results, options: PageOptions) -> LeakedPairs | None:
    found = results.explanation
    if not (found and found.training and (leakage := found.data.leakage) and leakage.count):
        return None
    leaked, text_column = np.flatnonzero(leakage.leaked), results.run.text_column
    tested = leaked[spread(len(leaked), min(MOST_PAIRS, max(int(PAIRS_PER_MEGABYTE * options.megabytes), 1)))]
    ways = [copy["by"] for copy in leakage.copies(tested)]
    originals = np.array([leakage.originals[way][item] for way, item in zip(ways, tested, strict=True)])

    def side(items: Items, names: list[str], store: ImageStore | None, rows: Array) -> list[Shown]:
        texts = texts_of(items.columns[text_column][rows]) if text_column and text_column in items.columns else None
        whole_images = thumbnails(store, rows, np.full((len(rows), 4), np.nan), zoom=np.zeros(len(rows), bool))
        return shown([names[row] or str(row) for row in rows.tolist()], texts, whole_images)

    task = leakage.task
    ours = side(task.items, names_of(task.items, task.file_names), opened_store(results)[0], tested)
    theirs = side(found.training.items, leakage.train_names, found.training.image_files, originals)
    return LeakedPairs(leakage.copies(leaked), list(zip(ours, theirs, map(term_for, ways), strict=True)))
