"""A list that fits its share of the file: which rows it holds, its images, and what it leaves out."""

import json
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from hitmiss._core.arrays import Array, inverse
from hitmiss._core.frozen import Frozen
from hitmiss._core.messages import InputError, counted
from hitmiss._options import Options
from hitmiss._report.page.embedded_images import EmbeddedImages, embed_images, image_links
from hitmiss._report.page.listing.list_columns import Columns
from hitmiss._report.page.listing.rows import Rows
from hitmiss._report.page.packing import Json, packed
from hitmiss._report.page.rendering import PageOptions
from hitmiss._results.results import Results
from hitmiss._similarity.image_store import ImageStore

HIT_SHARE = 0.15  # of the rows, kept for hits even where errors are left out
BYTES_A_ROW = 62  # about, once packed, with its share of the items and the boxes
FEWEST_ROWS = 100
SLACK = 2000  # bytes, for the remarks on the images


def item_ranks(count: int, featured: Array, with_errors: Array, seed: int) -> Array:
    """Each item's rank; the lowest come first. Items with errors precede the rest, and each group is shuffled."""
    ranks = np.random.default_rng(seed).random(count)
    ranks[with_errors] -= 1
    ranks[featured] = -2
    return ranks


def first_items(ranks: Array, most: int) -> Array:
    """In their own order."""
    return np.sort(np.argpartition(ranks, most)[:most]) if most < len(ranks) else np.arange(len(ranks))


def distances(rows: Rows, home: int) -> Array:
    """How far the slider must move before each row holds; 0 for the evaluation as it stands."""
    return np.where(rows.standing, 0, 1 + np.maximum(np.maximum(rows.first - home, home - rows.last), 0))


def first_rows(rows: Rows, ranks: Array, home: int, most: int) -> Rows:
    """The errors of the evaluation as it stands, then those of the nearest stops; and some hits, to compare."""
    if len(rows) <= most:
        return rows
    order = np.lexsort((ranks[rows.item], distances(rows, home)))
    is_error = rows.is_error[order]
    errors, hits = order[is_error], order[~is_error]
    hit_count = min(max(int(HIT_SHARE * most), most - len(errors)), len(hits))
    return rows[np.sort(np.r_[errors[: most - hit_count], hits[:hit_count]])]


def image_order(rows: Rows, featured: Array, home: int) -> Array:
    """The rows' items: the featured ones, those with errors as the list first shows them, and then those with hits."""
    order = np.lexsort((-np.nan_to_num(rows.score, nan=-np.inf), distances(rows, home), ~rows.is_error))
    items = np.r_[featured[np.isin(featured, rows.item)], rows.item[order]].astype(np.intp)
    return items[np.sort(np.unique(items, return_index=True)[1])]


class Draft(NamedTuple):
    columns: Columns
    data: Json
    is_whole: bool


class ListView(NamedTuple):
    """What the template needs to say about the list."""

    packed: str
    image_files: str  # JSON
    remarks: list[str]
    has_folder: bool


def opened_store(results: Results) -> tuple[ImageStore | None, list[str]]:
    if (folder := results.options.images or results.run.image_files) is None:
        return None, []
    try:
        return ImageStore.of(results.run, folder), []
    except InputError as error:  # a saved evaluation outlives its images
        return None, [f"There are no images here. {error.message}"]


class Listing(Frozen):
    draft: Draft
    packed: str
    store: ImageStore | None
    remarks: list[str]
    options: PageOptions

    @classmethod
    def fitted(cls, results: Results, options: PageOptions, draft_with: Callable[[int], Draft]) -> "Listing":
        """`draft_with` is told the most rows that it may hold."""
        store, remarks = opened_store(results)
        most_rows = options.most_list_bytes // BYTES_A_ROW
        while True:
            draft = draft_with(most_rows)
            items, row_count = draft.columns.items.tolist(), len(draft.columns.rows)
            links = image_links(store, items, options.path) if store else None
            text = packed(draft.data | {"links": links, "isWhole": draft.is_whole})
            if len(text) <= options.most_list_bytes or row_count <= FEWEST_ROWS:
                break
            most_rows = max(int(0.9 * row_count * options.most_list_bytes / len(text)), FEWEST_ROWS)
        if not draft.is_whole:
            remarks.append(
                f"To stay small, this file lists {row_count:,} errors and hits, those at and near its own threshold "
                f"first. A larger {Options.report_size.flag} than {options.megabytes:g} holds more, and "
                f"{Options.errors.flag} writes every error."
            )
        return cls(draft, text, store, remarks, options)

    def page(self, render: Callable[[ListView], str], featured: Array, home: int) -> str:
        """The page, with as many images as the rest of it leaves room for. Those of `featured` items come first."""
        bare = render(ListView(self.packed, "{}", self.remarks, self.store is not None))
        if self.store is None:
            return bare
        columns, rows = self.draft.columns, self.draft.columns.rows
        order = columns.part[image_order(rows, featured, home)]
        with_errors = np.unique(columns.part[rows.item[rows.standing & rows.is_error]])
        room = self.options.most_bytes - len(bare.encode()) - SLACK
        image_files = embed_images(self.store, order.tolist(), room, len(with_errors))

        places = inverse(columns.items, len(self.store.places))
        by_place = json.dumps({int(places[item]): each for item, each in image_files.embedded.items()})
        remarks = [*self.remarks, *self._on_images(image_files, len(order), with_errors)]
        return render(ListView(self.packed, by_place, remarks, True))

    def _on_images(self, image_files: EmbeddedImages, wanted: int, with_errors: Array) -> list[str]:
        held, megabytes, remarks = len(image_files.embedded), self.options.megabytes, []
        if image_files.unreadable:
            remarks.append(f"The image is missing or unreadable for {counted(len(image_files.unreadable), 'item')}.")
        if left_out := wanted - held - len(image_files.unreadable):
            held_with_errors = int(np.isin(with_errors, list(image_files.embedded)).sum())
            enough = math.ceil(megabytes + 1.1 * left_out * image_files.bytes_each / 10**6)
            remarks.append(
                f"Within its {megabytes:g} MB, this file holds {counted(held, 'image')}, among them "
                f"{held_with_errors:,} of the {len(with_errors):,} that have errors at its own threshold. The other "
                f"{left_out:,} load from their folder while it is at hand; "
                f"{Options.report_size.flag} {enough} would hold about all."
            )
        return remarks
