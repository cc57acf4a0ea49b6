"""The list of one evaluation's errors, which follows the slider and takes verdicts."""

import hashlib
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from hitmiss._core.abilities import BoxTask, InstanceTask, ItemTask
from hitmiss._core.arrays import Array, pick, spread
from hitmiss._core.error_table import ErrorTable
from hitmiss._core.items import Items
from hitmiss._core.messages import counted
from hitmiss._core.task import is_unknown
from hitmiss._explain.analysis import ErrorAnalysis
from hitmiss._labels.estimates import cleared_in_sample, corrected_accuracy, corrected_precision
from hitmiss._labels.label_issues import renames_an_object
from hitmiss._report.formatting import estimated, formatted
from hitmiss._report.page.listing.fitting import BYTES_A_ROW, Draft, first_items, first_rows, item_ranks
from hitmiss._report.page.listing.list_columns import Columns, Layer, slicings_of
from hitmiss._report.page.listing.rows import Rows, all_rows, keys_of
from hitmiss._report.page.packing import Json
from hitmiss._report.page.rendering import PageOptions
from hitmiss._report.page.slider_positions import SliderPositions
from hitmiss._results.results import Results

SAMPLE_SIZE = 30
MOST_GROUPS = 24
THUMBNAILS = 6  # of each set
WEIGHED_PER_KEPT = 12  # outcomes that are looked at for each row that fits; the other items are not even swept
OUTCOMES_IN_KEY = 100_000


def drawn_sample(errors: ErrorTable, seed: int) -> Array:
    """Drawn here and not in the page, so that its images are in the file and a reload cannot draw a luckier one."""
    population = np.flatnonzero(errors.is_fp)
    return np.random.default_rng(seed).choice(population, min(SAMPLE_SIZE, len(population)), replace=False)


def estimates_of(results: Results, population: int, drawn: int) -> list[list[str]]:
    """A sentence for each number of wrong labels, and each number of unsure verdicts."""
    task, level = results.task, results.options.level
    total = task.overall(task.counts(results.run.threshold))
    metric = task.profile.metric("accuracy" if task.picks_a_class else "precision")
    corrected = corrected_accuracy if task.picks_a_class else corrected_precision
    measured = formatted(metric, total.recall if task.picks_a_class else total.precision)

    def sentence(cleared: int, unsure: int) -> str:
        if unsure == drawn:
            return "Every verdict is unsure, so there is no estimate."
        value, low, high = corrected(total, cleared_in_sample(population, drawn, cleared, unsure, level))
        stated = estimated(metric, value, {"low": low, "high": high} if low < high else None)
        return (
            f"Corrected {metric.title}: {stated}, against {measured} as labelled. "
            f"The model was right in {cleared} of the {drawn}."
        )

    return [[sentence(cleared, unsure) for unsure in range(drawn - cleared + 1)] for cleared in range(drawn + 1)]


def sample_of(results: Results, errors: ErrorTable, sample: Array, places: Array) -> Json:
    """`places` gives each error's row in the list."""
    population, threshold = int(errors.is_fp.sum()), results.run.stated_threshold
    unclearable = sample[renames_an_object(errors.boxes)[sample]] if errors.boxes else sample[:0]
    return {
        "rows": places[sample].tolist(),
        "unclearable": places[unclearable].tolist(),
        "population": counted(population, "wrong answer" if results.task.picks_a_class else "false positive"),
        "threshold": threshold if isinstance(threshold, float) else None,
        "estimates": estimates_of(results, population, len(sample)) if errors.items.weights is None else None,
    }


class ErrorSet(NamedTuple):
    family: str  # advice or group
    title: str
    rows: Array  # of the errors at the evaluation's threshold, the clearest examples first


def groups_of(found: ErrorAnalysis) -> Iterator[ErrorSet]:
    for group in found.groups[:MOST_GROUPS]:
        likeness = "the true ones" if group.like_truth else group.name or "each other"
        yield ErrorSet("group", f"{group.label}: false positives that look like {likeness}", group.rows)
    for missed in found.missed_groups[:MOST_GROUPS]:
        trait = f" ({missed.name})" if missed.name else ""
        yield ErrorSet("group", f"{missed.label}: false negatives that look alike{trait}", missed.rows)


def error_sets(found: ErrorAnalysis | None) -> list[ErrorSet]:
    """Each piece of advice has two sets: the errors that its evidence counts, and those with its details' too."""
    if found is None:
        return []
    sets = []
    for number, each in enumerate(found.advice, 1):
        own = each.rows[: len(each.rows) - each.rows_of_details]
        whole = each.rows if each.rows_of_details else each.rows[:0]
        sets.append(ErrorSet("advice", f"{number}. {each.todo}", own))
        sets.append(ErrorSet("advice", f"{number}, and more of its kind", whole))
    return [*sets, *groups_of(found)]


def places_among(keys: Array, wanted: Array) -> Array:
    """Where each wanted key is, or -1."""
    order = np.argsort(keys)
    places = np.append(order, -1)[np.searchsorted(keys[order], wanted)]
    return np.where(pick(keys, places, 0) == wanted, places, -1)


def errors_by_stop(rows: Rows, standing: int) -> Array:
    is_error = rows.is_error
    swept = is_error & (rows.first <= rows.last)
    starts, ends = (np.bincount(x[swept], minlength=standing + 1) for x in (rows.first, rows.last + 1))
    return np.r_[(starts - ends).cumsum()[:standing], rows.standing[is_error].sum()]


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
            return errors_by_stop(self.rows, self.positions.standing)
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
        if instances := InstanceTask.of(self.task):
            layers = [Layer("truth", "label", instances), Layer("pred", "prediction", instances, run.threshold)]
        columns, places = Columns(run, rows, layers, self.part), self._places_in(rows)
        sets = [
            {"family": family, "title": title, "rows": places[members][places[members] >= 0].tolist()}
            for family, title, members in self.sets
        ]
        left_out = self._errors_by_stop() - errors_by_stop(rows, self.positions.standing)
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
