"""Converts the data that is counts alone: a confusion matrix, or the four outcomes."""

from hitmiss._io.saved import common, schema
from hitmiss._io.saved.members import ArrayReader, ArrayWriter
from hitmiss._tasks.counts.four_counts import FourCounts
from hitmiss._tasks.counts.matrix import Matrix


def write_matrix(data: Matrix, arrays: ArrayWriter) -> schema.Matrix:
    cells = common.write_cells(data.cells, arrays)
    return schema.Matrix(
        classes=data.classes, cells=cells, notes=common.write_notes(data.notes), unit=data.unit, only=data.only
    )


def read_matrix(saved: schema.Matrix, arrays: ArrayReader) -> Matrix:
    cells = common.read_cells(saved.cells, len(saved.classes), arrays)
    return Matrix(saved.classes, cells, common.read_notes(saved.notes), saved.unit, saved.only)


def write_four(data: FourCounts, arrays: ArrayWriter) -> schema.FourCounts:
    return schema.FourCounts(tp=data.tp, fp=data.fp, fn=data.fn, tn=data.tn)


def read_four(saved: schema.FourCounts, arrays: ArrayReader) -> FourCounts:
    return FourCounts(tp=saved.tp, fp=saved.fp, fn=saved.fn, tn=saved.tn)
