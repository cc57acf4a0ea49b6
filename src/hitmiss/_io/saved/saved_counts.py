"""Converts the data that is counts alone: a confusion matrix, the four outcomes, or a streaming summary."""

import numpy as np

from hitmiss._core.calibration import BINS, Calibration
from hitmiss._core.counts import Counts
from hitmiss._core.histogram import Histogram
from hitmiss._core.task import is_unknown
from hitmiss._io.saved import members, schema
from hitmiss._io.saved.members import ArrayReader, ArrayWriter, require
from hitmiss._tasks.bare_counts import FourCounts, Matrix
from hitmiss._tasks.classification.streaming_summary import StreamingSummary, SummarySettings


def write_matrix(data: Matrix, arrays: ArrayWriter) -> schema.Matrix:
    cells = members.write_cells(data.cells, arrays)
    return schema.Matrix(
        classes=data.classes, cells=cells, notes=members.write_notes(data.notes), unit=data.unit, only=data.only
    )


def read_matrix(saved: schema.Matrix, arrays: ArrayReader) -> Matrix:
    cells = members.read_cells(saved.cells, len(saved.classes), arrays)
    return Matrix(saved.classes, cells, members.read_notes(saved.notes), saved.unit, saved.only)


def write_four(data: FourCounts, arrays: ArrayWriter) -> schema.FourCounts:
    return schema.FourCounts(tp=data.tp, fp=data.fp, fn=data.fn, tn=data.tn)


def read_four(saved: schema.FourCounts, arrays: ArrayReader) -> FourCounts:
    return FourCounts(tp=saved.tp, fp=saved.fp, fn=saved.fn, tn=saved.tn)


def write_summary(data: StreamingSummary, arrays: ArrayWriter) -> schema.Summary:
    kind, totals = data.kind, data.totals
    reliability = None
    if data.reliability is not None:
        bins = arrays.array("reliability", data.reliability.bins)
        reliability = (bins, float(data.reliability.squared_error), float(data.reliability.loss))
    return schema.Summary(
        kind=schema.SummarySettings(
            name=kind.name,
            classes=kind.classes,
            positive=kind.positive,
            settings=kind.settings,
            threshold=kind.threshold,
            binomial=kind.binomial,
            only=kind.only,
        ),
        threshold_unknown=is_unknown(kind.threshold),
        n=data.n,
        weight=data.weight,
        totals=arrays.array("totals", np.array([totals.tp, totals.fp, totals.fn, totals.tn])),
        support=arrays.array("support", data.truths),
        cells=None if data.cells is None else members.write_cells(data.cells, arrays),
        sums={name: float(total) for name, total in data.sums.items()},
        reliability=reliability,
        histograms=tuple(
            write_histogram(f"histograms/{place}", histogram, arrays) for place, histogram in enumerate(data.histograms)
        ),
        notes=members.write_notes(data.input_notes),
    )


def read_summary(saved: schema.Summary, arrays: ArrayReader) -> StreamingSummary:
    kind, class_count = saved.kind, len(saved.kind.classes)
    require(kind.positive in (None, 0, 1), "the positive class")
    require(len(saved.histograms) in (0, class_count, class_count + 1), "the number of histograms")
    tp, fp, fn, tn = arrays.array(saved.totals, "if", 4, class_count, finite=False)
    reliability = None
    if saved.reliability is not None:
        bins, squared_error, loss = saved.reliability
        reliability = Calibration(arrays.array(bins, "f", BINS, 3), number(squared_error), number(loss))
    return StreamingSummary(
        kind=SummarySettings(
            name=kind.name,
            classes=kind.classes,
            positive=kind.positive,
            settings=kind.settings,
            threshold=np.nan if saved.threshold_unknown else kind.threshold,
            binomial=kind.binomial,
            only=kind.only,
        ),
        n=saved.n,
        weight=saved.weight,
        totals=Counts(tp=tp, fp=fp, fn=fn, tn=tn),
        truths=arrays.array(saved.support, "if", class_count),
        cells=None if saved.cells is None else members.read_cells(saved.cells, class_count, arrays),
        sums={name: number(total) for name, total in saved.sums.items()},
        reliability=reliability,
        histograms=tuple(read_histogram(histogram, arrays) for histogram in saved.histograms),
        input_notes=members.read_notes(saved.notes),
    )


def write_histogram(name: str, histogram: Histogram, arrays: ArrayWriter) -> schema.Histogram:
    columns = (
        arrays.array(f"{name}/lowest", histogram.lowest),
        arrays.array(f"{name}/highest", histogram.highest),
        arrays.array(f"{name}/positives", histogram.positives),
        arrays.array(f"{name}/negatives", histogram.negatives),
    )
    return schema.Histogram(shift=histogram.shift, columns=columns)


def read_histogram(saved: schema.Histogram, arrays: ArrayReader) -> Histogram:
    lowest, highest, positives, negatives = (arrays.array(member, "if", None) for member in saved.columns)
    require(0 < len(lowest) == len(highest) == len(positives) == len(negatives), "a histogram")
    require(0 <= saved.shift < 64, "a histogram")
    return Histogram(saved.shift, lowest, highest, positives, negatives)


def number(value: schema.MaybeNaN) -> float:
    return np.nan if value is None else value
