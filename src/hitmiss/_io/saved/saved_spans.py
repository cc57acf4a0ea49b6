"""Converts documents and their spans."""

from hitmiss._io.saved import members, schema
from hitmiss._io.saved.members import ArrayReader, ArrayWriter, require
from hitmiss._io.saved.saved_detections import read_boxes, write_boxes
from hitmiss._tasks.spans.documents import Documents, in_text_order


def write(data: Documents, arrays: ArrayWriter) -> schema.Spans:
    return schema.Spans(
        documents=members.write_items(data.items, arrays),
        classes=data.classes,
        truth=write_boxes("truth", data.truth, arrays),
        pred=write_boxes("pred", data.pred, arrays),
        match="exact" if data.match == "exact" else "overlap",
        notes=members.write_notes(data.notes),
    )


def read(saved: schema.Spans, arrays: ArrayReader) -> Documents:
    items = members.read_items(saved.documents, arrays)
    truth, pred = (read_boxes(side, items.count, len(saved.classes), arrays) for side in (saved.truth, saved.pred))
    for spans in (truth, pred):
        require(spans.shapes is None and ((spans.xywh >= 0) & (spans.xywh < 2**31)).all(), "a span")
    notes = members.read_notes(saved.notes)
    return Documents(items, saved.classes, in_text_order(truth), in_text_order(pred), saved.match, notes)
