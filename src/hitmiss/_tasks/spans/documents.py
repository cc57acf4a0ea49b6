"""The checked input of a span task: documents, and both sides' spans in them."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from hitmiss._core.arrays import Array, equal_but_for_rounding, inverse
from hitmiss._core.boxes import Boxes
from hitmiss._core.data import ItemData
from hitmiss._core.frozen import Frozen
from hitmiss._core.items import Items
from hitmiss._core.labels import ClassFilter, Labels, natural_order, positions
from hitmiss._core.messages import InputError, Note, joined_notes, some

TEXT = "text"  # the items' column that holds it


class Span(NamedTuple):
    start: int
    end: int  # not included
    label: str
    score: float | None = None


def as_boxes(document: Array, label: Array, start: Array, end: Array, score: Array | None = None) -> Boxes:
    """Boxes of height 1, in the order of the text, so that the order in a file changes nothing."""
    xywh = np.column_stack([start, np.zeros(len(start)), end - start, np.ones(len(start))])
    return in_text_order(Boxes(document.astype(np.int32), label.astype(np.int32), xywh, score))


def in_text_order(spans: Boxes) -> Boxes:
    return spans[np.lexsort((spans.label, spans.xywh[:, 2], spans.xywh[:, 0], spans.image))]


def boxes_of(by_document: Sequence[Sequence[Span]]) -> tuple[Boxes, tuple[str, ...]]:
    """With the names of their classes."""
    spans = [span for each in by_document for span in each]
    labels, document = Labels.of(span.label for span in spans), owners(map(len, by_document))
    start, end = np.array([span[:2] for span in spans], np.int64).reshape(-1, 2).T
    scores = np.array([span.score for span in spans], float) if spans and spans[0].score is not None else None
    return as_boxes(document, labels.codes, start, end, scores), labels.names


def owners(lengths: Iterable[int]) -> Array:
    """For lists that are laid end to end: the list of each element."""
    counts = np.fromiter(lengths, np.int64)
    return np.repeat(np.arange(len(counts)), counts)


def listed(spans: Boxes, classes: Sequence[str], documents: int) -> list[list[Span]]:
    """By document, without their scores."""
    found: list[list[Span]] = [[] for _ in range(documents)]
    for document, label, (start, _, length, _) in zip(
        spans.image.tolist(), spans.label.tolist(), spans.xywh.astype(int).tolist(), strict=True
    ):
        found[document].append(Span(start, start + length, classes[label]))
    return found


class Documents(Frozen, ItemData):
    """Offsets count characters. Tags that came without their tokens count tokens."""

    items: Items
    classes: tuple[str, ...]
    truth: Boxes
    pred: Boxes
    match: str = "exact"
    notes: tuple[Note, ...] = ()

    @classmethod
    def of(cls, items: Items, truth: tuple[Boxes, Sequence[str]], pred: tuple[Boxes, Sequence[str]]) -> "Documents":
        """Each side comes with the names of its own class numbers."""
        classes = natural_order([*truth[1], *pred[1]])
        sides = (in_text_order(spans.moved(labels=positions(names, classes))) for spans, names in (truth, pred))
        return cls(items, classes, next(sides), next(sides))

    @property
    def texts(self) -> Labels | None:
        column = self.items.columns.get(TEXT)
        return column if isinstance(column, Labels) else None

    def __getitem__(self, rows: Array) -> "Documents":
        places = inverse(rows, self.items.count)
        truth, pred = (in_text_order(side.moved(images=places)) for side in (self.truth, self.pred))
        return replace(self, items=self.items[rows], truth=truth, pred=pred)

    @classmethod
    def joined(cls, parts: Sequence["Documents"]) -> "Documents":
        if len({part.texts is None for part in parts}) > 1:
            raise InputError("Only some of the parts have their text. Give it to all, or to none.")
        classes = natural_order(name for part in parts for name in part.classes)
        parts = [part.with_classes(classes) for part in parts]
        firsts = np.cumsum([0, *(part.items.count for part in parts)]).tolist()

        def side(each: Iterable[Boxes]) -> Boxes:
            return Boxes.joined([replace(x, image=x.image + first) for x, first in zip(each, firsts, strict=False)])

        truth, pred = side(part.truth for part in parts), side(part.pred for part in parts)
        items, notes = Items.joined([part.items for part in parts]), joined_notes([part.notes for part in parts])
        return cls(items, classes, truth, pred, parts[0].match, notes)

    def with_classes(self, classes: tuple[str, ...], renamed: Sequence[str] | None = None) -> "Documents":
        """`renamed` are new names for the present classes. The spans of a class that is not listed are dropped."""
        places = positions(self.classes if renamed is None else renamed, classes)
        truth, pred = (in_text_order(side.moved(labels=places)) for side in (self.truth, self.pred))
        return replace(self, classes=classes, truth=truth, pred=pred)

    def with_items(self, items: Items) -> "Documents":
        """The offsets refer to its own text, so no other table's column takes that one's place."""
        others = {name: column for name, column in items.columns.items() if name != TEXT}
        return replace(self, items=replace(items, columns=others | {TEXT: self.texts} if self.texts else others))

    def with_notes(self, notes: Sequence[Note]) -> "Documents":
        return replace(self, notes=(*self.notes, *notes))

    def filtered(self, wanted: ClassFilter) -> "Documents":
        if not wanted:
            return self
        notes, renamed = wanted.unmatched(self.classes), list(map(wanted.rename, self.classes))
        return self.with_classes(natural_order(filter(wanted.keeps, renamed)), renamed).with_notes(notes)

    def require_same(self, rows: Array, others: Array) -> None:
        for side in (self.truth, self.pred):
            spans, starts = listed(side, self.classes, self.items.count), first_rows(side, self.items.count)
            scores = np.split(np.ones(len(side)) if side.score is None else side.score, starts[1:])
            for row, other in zip(rows.tolist(), others.tolist(), strict=True):
                if spans[row] != spans[other] or not equal_but_for_rounding(scores[row], scores[other]).all():
                    raise InputError(
                        f"The parts hold different spans under one id: {some(self.items.names(np.array([row])))}. "
                        "Give every document its own id, and merge only parts of one run."
                    )


def first_rows(spans: Boxes, documents: int) -> Array:
    return np.searchsorted(spans.image, np.arange(documents))
