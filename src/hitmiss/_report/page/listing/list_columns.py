"""Rows, with their items, boxes and slices, as the columns that the script reads."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from hitmiss._core.abilities import BoxTask, InstanceTask, ItemTask, SpanTask
from hitmiss._core.arrays import Array, inverse, pick
from hitmiss._core.boxes import corners
from hitmiss._core.error_table import ErrorTable
from hitmiss._core.frozen import Frozen
from hitmiss._core.items import Column, as_labels
from hitmiss._core.run import Run
from hitmiss._core.task import Threshold, is_unknown
from hitmiss._explain.conditions import measures_in_context
from hitmiss._report.formatting import in_words
from hitmiss._report.page.listing.passages import passages_of
from hitmiss._report.page.listing.rows import Kind, Rows, causes_in_words, kinds_of
from hitmiss._report.page.listing.shapes import PIXEL_DIGITS, has_poses, offsets_of, outlines_of, overlaps_of
from hitmiss._report.page.packing import Json, numbers
from hitmiss._results.report_results import offered_slicings
from hitmiss._results.results import Results

LONGEST_TEXT = 5000
FRACTION_DIGITS = 5


class Layer(NamedTuple):
    """One side's boxes."""

    role: str  # truth, pred or old
    title: str
    task: InstanceTask
    threshold: Threshold = None


def texts_of(column: Column) -> list[str]:
    labels = as_labels(column)
    texts = (labels.names[code] for code in labels.codes.tolist())
    return [text if len(text) <= LONGEST_TEXT else f"{text[:LONGEST_TEXT]}…" for text in texts]


class Columns(Frozen):
    """The rows and the layers count their items among `part`, which gives each one's row among the run's."""

    run: Run
    rows: Rows
    layers: Sequence[Layer]
    part: Array

    @cached_property
    def listed(self) -> Array:
        """The items that have a row."""
        return np.unique(self.rows.item)

    @cached_property
    def items(self) -> Array:
        """The same, among the run's."""
        return self.part[self.listed]

    @cached_property
    def _places(self) -> Array:
        return inverse(self.listed, len(self.part))

    def _ids(self) -> list[str]:
        rows, ids = self.rows, np.full(len(self.rows), "", object)
        is_error, items = rows.is_error, ItemTask.require(self.run.task, "A list of errors").items
        item, fingerprint = self.part[rows.item[is_error]], rows.fingerprint[is_error]
        ids[is_error] = replace(ErrorTable.empty(), items=items, item=item, fingerprint=fingerprint).ids
        return ids.tolist()

    def _items(self) -> Json:
        """The items as JSON. Only the columns that the user named may enter the file."""
        task, detector = ItemTask.require(self.run.task, "A list of errors"), BoxTask.of(self.run.task)
        items, file_names, chosen = task.items, task.file_names, self.items
        sizes = (
            [size if min(size) > 0 else None for size in np.nan_to_num(detector.sizes[chosen]).tolist()]
            if detector
            else None
        )
        return {
            "id": items.names(chosen),
            "hasIds": items.ids is not None,
            "fileName": [file_names[item] for item in chosen.tolist()] if file_names and any(file_names) else None,
            "weight": None if items.weights is None else items.weights[chosen].tolist(),
            "size": sizes,
            "textColumn": self.run.text_column,
            "columns": [[name, texts_of(items.columns[name][chosen])] for name in self.run.shown_columns],
        }

    def _boxes_in(self, layer: Layer) -> Array:
        return {"truth": self.rows.truth_box, "pred": self.rows.pred_box, "old": self.rows.old_box}[layer.role]

    def _passages(self) -> Json:
        """Spans have no stage to be drawn on, so each row has its own piece of the text."""
        sides = {x.role: (task, self._boxes_in(x)) for x in self.layers if (task := SpanTask.of(x.task))}
        return (
            {"passages": passages_of(self.rows.item, sides), "boxes": [self.rows.truth_box.tolist()]} if sides else {}
        )

    def _layer(self, layer: Layer) -> tuple[Json, Array]:
        """Every label of the listed images, and their predictions that count or have a row; and each row's box."""
        task, threshold, of_row = BoxTask.require(layer.task, "Drawing"), layer.threshold, self._boxes_in(layer)
        if layer.role == "truth":
            boxes, wanted = task.truth, np.ones(len(task.truth), bool)
            is_judged = np.isin(np.arange(len(boxes)), task.objects)
        else:
            boxes, is_judged = task.pred, task.counted(-np.inf)
            wanted = task.is_hit | task.counted(threshold)
            wanted[of_row[of_row >= 0]] = True
        kept = np.flatnonzero(wanted & (self._places[boxes.image] >= 0))
        kept = kept[np.argsort(boxes.image[kept], kind="stable")]
        has_threshold = threshold is not None and not is_unknown(threshold)
        digits = PIXEL_DIGITS if task.in_pixels else FRACTION_DIGITS
        columns = {
            "role": layer.role,
            "title": layer.title,
            "thresholds": np.full(len(task.classes), threshold).tolist() if has_threshold else None,
            "item": self._places[boxes.image[kept]].tolist(),
            "label": boxes.label[kept].tolist(),
            "score": None if boxes.score is None else boxes.score[kept].tolist(),
            "ignored": (~is_judged[kept]).astype(int).tolist(),
            "corners": numbers(corners(boxes.xywh[kept]).astype(float).round(digits).ravel()),
            "outlines": outlines_of(boxes, kept, task.truth),
        }
        if layer.role != "truth":
            # Rounded down, so that a near miss does not read as enough for a match.
            columns["overlaps"] = numbers(np.floor(100 * overlaps_of(task, self.rows.truth_box, of_row) + 1e-9) / 100)
            columns["offsets"] = offsets_of(task, self.rows.truth_box, of_row)
        return columns, pick(inverse(kept, len(boxes)), of_row, -1)

    def as_json(self, suspicion: Array) -> Json:
        rows, task, layers = self.rows, self.run.task, [self._layer(x) for x in self.layers if BoxTask.of(x.task)]
        plain = {name: getattr(rows, name).tolist() for name in ("kind", "cause", "truth", "pred", "first", "last")}
        return {
            "kinds": kinds_of(task),
            "causes": causes_in_words(task),
            "isBinary": task.positive is not None,
            "picksAClass": task.picks_a_class,
            "hasPoses": any(has_poses(layer.task.truth) for layer in self.layers),
            "items": self._items(),
            "layers": [columns for columns, _ in layers],
            "rows": plain
            | {
                "id": self._ids(),
                "item": self._places[rows.item].tolist(),
                "oldPred": rows.old_pred.tolist() if (rows.old_pred >= 0).any() else None,
                "score": numbers(self.run.task.stated(rows.score)),
                "suspicion": suspicion.round(3).tolist(),
                "renames": np.flatnonzero(rows.renames).tolist(),
                "standing": rows.standing.astype(int).tolist(),
                "boxes": [of_row.tolist() for _, of_row in layers],
            }
            | self._passages(),
        }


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
        found, _ = measures_in_context(detector, results.run.threshold, rows.pred_box[is_fp], rows.truth_box[~is_fp])
        places = np.argsort(np.argsort(~is_fp, kind="stable"))
        measures = {name: values[places] for name, values in found.items()}
    for slicing, bins in offered:
        places = slicing.bins.place(measures[slicing.name]) if slicing.of_boxes else slicing.places[columns.items]
        is_offered = np.array([name is not None for name in (*bins, None)])  # -1, for no bin, reads the last
        yield {
            "title": in_words(slicing.name) if slicing.subjects else slicing.name,
            "bins": bins,
            "byRow": slicing.of_boxes,
            "places": np.where(is_offered[places], places, -1).tolist(),
        }
