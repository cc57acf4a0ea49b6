"""The slice that each listed item or box is in."""

from collections.abc import Iterator

import numpy as np

from hitmiss._core.abilities import BoxTask
from hitmiss._explain.conditions import box_measures
from hitmiss._report.formatting import in_words
from hitmiss._report.page.listing.columns import Columns
from hitmiss._report.page.listing.vocabulary import Kind
from hitmiss._report.page.packing import Json
from hitmiss._results.report import offered_slicings
from hitmiss._results.results import Results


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
