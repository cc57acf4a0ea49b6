"""A list that fits its share of the file: which rows it holds, its pictures, and what it leaves out."""

import json
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from hitmiss._core.arrays import Array, inverse
from hitmiss._core.immutable import immutable
from hitmiss._core.messages import InputError, counted
from hitmiss._explain.image_store import ImageStore
from hitmiss._options import Options
from hitmiss._report.page.listing.columns import Columns
from hitmiss._report.page.listing.priority import picture_order
from hitmiss._report.page.packing import Json, packed
from hitmiss._report.page.page_options import PageOptions
from hitmiss._report.page.pictures import Pictures, embed_pictures, picture_links
from hitmiss._results.results import Results

BYTES_A_ROW = 54  # about, once packed, with its share of the items and the boxes
FEWEST_ROWS = 100
SLACK = 2000  # bytes, for the remarks on the pictures


class Draft(NamedTuple):
    columns: Columns
    data: Json
    is_whole: bool


class ListView(NamedTuple):
    """What the template needs to say about the list."""

    packed: str
    pictures: str  # JSON
    remarks: list[str]
    has_folder: bool


def opened_store(results: Results) -> tuple[ImageStore | None, list[str]]:
    if (folder := results.options.images or results.run.pictures) is None:
        return None, []
    try:
        return ImageStore.of(results.run, folder), []
    except InputError as error:  # a saved evaluation outlives its pictures
        return None, [f"There are no pictures here. {error.message}"]


@immutable
class Listing:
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
            text = packed(draft.data | {"links": picture_links(store, items, options.path) if store else None})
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
        """The page, with as many pictures as the rest of it leaves room for. Those of `featured` items come first."""
        bare = render(ListView(self.packed, "{}", self.remarks, self.store is not None))
        if self.store is None:
            return bare
        columns, rows = self.draft.columns, self.draft.columns.rows
        order = columns.part[picture_order(rows, featured, home)]
        with_errors = np.unique(columns.part[rows.item[rows.standing & rows.is_error]])
        room = self.options.most_bytes - len(bare.encode()) - SLACK
        pictures = embed_pictures(self.store, order.tolist(), room, len(with_errors))

        places = inverse(columns.items, len(self.store.places))
        by_place = json.dumps({int(places[item]): each for item, each in pictures.embedded.items()})
        remarks = [*self.remarks, *self._on_pictures(pictures, len(order), with_errors)]
        return render(ListView(self.packed, by_place, remarks, True))

    def _on_pictures(self, pictures: Pictures, wanted: int, with_errors: Array) -> list[str]:
        held, megabytes, remarks = len(pictures.embedded), self.options.megabytes, []
        if pictures.unreadable:
            remarks.append(f"The picture is missing or unreadable for {counted(len(pictures.unreadable), 'item')}.")
        if left_out := wanted - held - len(pictures.unreadable):
            held_with_errors = int(np.isin(with_errors, list(pictures.embedded)).sum())
            enough = math.ceil(megabytes + 1.1 * left_out * pictures.bytes_each / 10**6)
            remarks.append(
                f"Within its {megabytes:g} MB, this file holds {counted(held, 'picture')}, among them "
                f"{held_with_errors:,} of the {len(with_errors):,} that have errors at its own threshold. The other "
                f"{left_out:,} load from their folder while it is at hand; "
                f"{Options.report_size.flag} {enough} would hold about all."
            )
        return remarks
