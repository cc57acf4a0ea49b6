"""The list of one evaluation's errors, which follows the slider and takes verdicts."""

import hashlib
from dataclasses import replace

import numpy as np

from hitmiss._core.abilities import BoxTask, ItemTask
from hitmiss._core.arrays import Array, pick, spread
from hitmiss._core.error_table import ErrorTable
from hitmiss._core.items import Items
from hitmiss._core.task import is_unknown
from hitmiss._report.page.listing.columns import Columns, Layer
from hitmiss._report.page.listing.listing import BYTES_A_ROW, Draft
from hitmiss._report.page.listing.priority import first_items, first_rows, item_ranks
from hitmiss._report.page.listing.rows import Rows, keys_of
from hitmiss._report.page.listing.sample import drawn_sample, sample_of
from hitmiss._report.page.listing.sets import error_sets
from hitmiss._report.page.listing.slices import slicings_of
from hitmiss._report.page.listing.sweep import all_rows
from hitmiss._report.page.packing import Json
from hitmiss._report.page.page_options import PageOptions
from hitmiss._report.page.slider_positions import SliderPositions

THUMBNAILS = 6  # of each set
WEIGHED_PER_KEPT = 12  # outcomes that are looked at for each row that fits; the other items are not even swept
OUTCOMES_IN_KEY = 100_000


def places_among(keys: Array, wanted: Array) -> Array:
    """Where each wanted key is, or -1."""
    order = np.argsort(keys)
    places = np.append(order, -1)[np.searchsorted(keys[order], wanted)]
    return np.where(pick(keys, places, 0) == wanted, places, -1)


def rows_by_stop(rows: Rows, standing: int) -> Array:
    swept = rows[rows.first <= rows.last]
    steps = np.bincount(swept.first, minlength=standing + 1) - np.bincount(swept.last + 1, minlength=standing + 1)
    return np.r_[steps.cumsum()[:standing], rows.standing.sum()]


class ErrorList:
    def __init__(self, task: ItemTask, positions: SliderPositions, suspicion: Array, options: PageOptions):
        self.suspicion = suspicion
        self.whole, self.positions, self.results = task, positions, positions.results
        threshold, seed = self.results.run.threshold, self.results.options.seed
        self.errors = ErrorTable.empty() if is_unknown(threshold) else task.errors(threshold)
        self.sets, self.sample = error_sets(self.results.explanation), drawn_sample(self.errors, seed)
        featured = self.errors.item[np.concatenate([self.sample, *(each.rows[:THUMBNAILS] for each in self.sets)])]
        ranks = item_ranks(task.size, featured, self.errors.item, seed)

        self.outcomes = task.outcomes(0.0 if positions.grid else threshold)
        most_rows = options.most_list_bytes // BYTES_A_ROW
        most_items = int(task.size * WEIGHED_PER_KEPT * most_rows / max(len(self.outcomes.item), 1))
        self.part = first_items(ranks, max(min(most_items, most_rows), len(featured), 1))
        self.task = task if len(self.part) == task.size else task[self.part]
        self.featured, self.ranks = np.searchsorted(self.part, featured), ranks[self.part]

        rows = all_rows(self.task, positions)
        self.rows = rows[np.argsort(rows.item, kind="stable")]
        self._keys = keys_of(self.errors.item, self.errors.fingerprint)

    def _keys_of(self, rows: Rows) -> Array:
        return keys_of(self.part[rows.item], rows.fingerprint)

    def _places_in(self, rows: Rows) -> Array:
        """For each error of the evaluation as it stands, its place among the rows, or -1."""
        standing = np.flatnonzero(rows.standing & rows.is_error)
        return pick(standing, places_among(self._keys_of(rows[standing]), self._keys), -1)

    def _errors_by_stop(self) -> Array:
        """As rows, whatever their weights."""
        if self.task is self.whole:
            return rows_by_stop(self.rows[self.rows.is_error], self.positions.standing)
        if not (grid := self.positions.grid):
            return np.array([len(self.errors)])
        curve = grid.curve
        if self.whole.items.weights is not None:
            curve = replace(self.outcomes, items=Items(self.whole.size)).curve()
        counts = curve.counts[curve.point(grid.cutoffs)]
        return np.r_[counts.fn if self.whole.picks_a_class else counts.fp + counts.fn, len(self.errors)]

    def _suspicion(self, rows: Rows) -> Array:
        """Known for the errors of the evaluation as it stands, and 0 for the others."""
        return pick(self.suspicion, places_among(self._keys, self._keys_of(rows)), 0)

    def draft(self, most_rows: int) -> Draft:
        run, detector = self.results.run, BoxTask.of(self.task)
        rows = first_rows(self.rows, self.ranks, self.positions.home, most_rows)
        layers = []
        if detector:
            layers = [Layer("truth", "label", detector), Layer("pred", "prediction", detector, run.threshold)]
        columns, places = Columns(run, rows, layers, self.part), self._places_in(rows)
        sets = [
            {"family": family, "title": title, "rows": places[members][places[members] >= 0].tolist()}
            for family, title, members in self.sets
        ]
        left_out = self._errors_by_stop() - rows_by_stop(rows[rows.is_error], self.positions.standing)
        data = columns.as_json(self._suspicion(rows)) | {
            "slicings": list(slicings_of(self.results, columns, detector)),
            "sets": sets,
            "leftOut": left_out.astype(int).tolist(),
        }
        return Draft(columns, data, self.task is self.whole and len(rows) == len(self.rows))

    def review(self, draft: Draft) -> Json:
        places = self._places_in(draft.columns.rows)
        has_sample = len(self.sample) > 0 and (places[self.sample] >= 0).all()
        return {
            "storageKey": self._storage_key(),
            "sample": sample_of(self.results, self.errors, self.sample, places) if has_sample else None,
        }

    def _storage_key(self) -> str:
        """The same for every report of one evaluation, so that they share their verdicts in the browser."""
        some = self.outcomes[spread(len(self.outcomes.item), OUTCOMES_IN_KEY)]
        content = (np.ascontiguousarray(column).tobytes() for column in (some.item, some.label, some.score, some.true))
        return hashlib.sha256(b"".join([ascii(self.whole.classes).encode(), *content])).hexdigest()[:24]
