"""The slice that each listed item or box is in."""

import copy
from collections.abc import Iterator

import numpy as np

from hitmiss._core.abilities import BoxTask
from hitmiss._explain.conditions import box_measures
from hitmiss._report.formatting import in_words
from hitmiss._report.page.listing.columns import Columns
from hitmiss._report.page.listing.vocabulary import Kind
from hitmiss._report.page.packing import Json
from hitmiss._results.results import Results
from hitmiss._stats.slices import Slicing


def offered_slicings(results: Results) -> list[tuple[Slicing, list[str | None]]]:
    """Each with the names of its bins. Of a column that the user did not name, only a weak value may enter the file."""
    asked = {slicing.name for slicing in results.slicings}
    weak = {(finding.slicing.name, finding.place) for finding in results.slices.findings}
    offered = []
    tested = dict.fromkeys(test.slicing for test in results.slices.tests)
    for slicing in (each for each in tested if each.name in results.slices.section):
        is_open = slicing.name in asked or bool(slicing.subjects)
        bins = [name if is_open or (slicing.name, x) in weak else None for x, name in enumerate(slicing.bins.names)]
        if any(name is not None for name in bins):
            offered.append((slicing, bins))
    return offered


def with_offered_slices(results: Results) -> Results:
    """For the tables and the chart of slices, which would otherwise show every value of every column."""
    if "slices" not in results.document:
        return results
    offered = {slicing.name: bins for slicing, bins in offered_slicings(results)}
    asked = {slicing.name for slicing in results.slicings}
    sections = {
        column: {value: of for value, of in values.items() if column in asked or value in offered.get(column, ())}
        for column, values in results.document["slices"].items()
    }
    narrowed = copy.copy(results)
    narrowed.document = results.document | {"slices": sections}
    return narrowed


def slice_links(results: Results) -> dict[tuple[str, str], str]:
    """From a table's first heading and a row's name, to the value of the list's filter."""
    return {
        (heading, name): f"{place}:{bin_place}"
        for place, (slicing, bins) in enumerate(offered_slicings(results))
        for heading in (slicing.name, in_words(slicing.name))
        for bin_place, name in enumerate(bins)
        if name is not None
    }


def slicings_of(results: Results, columns: Columns, detector: BoxTask | None) -> Iterator[Json]:
    """A false positive goes by the predicted box, and any other row by the object's."""
    rows, offered = columns.rows, offered_slicings(results)
    measures = {}
    if detector and any(slicing.of_boxes for slicing, _ in offered):
        is_fp = rows.kind == Kind.FP
        sides = (detector.pred[rows.pred_box[is_fp]], detector.truth[rows.truth_box[~is_fp]])
        of_pred, of_truth = (box_measures(detector.sizes, boxes) for boxes in sides)
        for name in of_pred:
            measures[name] = np.empty(len(rows))
            measures[name][is_fp], measures[name][~is_fp] = of_pred[name], of_truth[name]
    for slicing, bins in offered:
        places = slicing.bins.place(measures[slicing.name]) if slicing.of_boxes else slicing.places[columns.items]
        is_offered = np.array([name is not None for name in (*bins, None)])  # -1, for no bin, reads the last
        yield {
            "title": in_words(slicing.name) if slicing.subjects else slicing.name,
            "bins": bins,
            "byRow": slicing.of_boxes,
            "places": np.where(is_offered[places], places, -1).tolist(),
        }
