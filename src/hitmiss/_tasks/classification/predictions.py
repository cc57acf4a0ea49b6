"""A classifier's checked input, before anything is inferred from it. This is what is saved and merged."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from hitmiss._core.arrays import Array, equal_but_for_rounding, take
from hitmiss._core.data import ItemData
from hitmiss._core.immutable import immutable
from hitmiss._core.items import Items, all_or_none
from hitmiss._core.labels import ClassFilter, Labels
from hitmiss._core.messages import InputError, Note, joined_notes, some
from hitmiss._core.score_precision import BFLOAT16, HalfPrecision
from hitmiss._tasks.classification.by_class import ByClass


@immutable
class Rules:
    """What the user has said of the task, as opposed to what is inferred from the data."""

    classes: tuple[str, ...] | None = None
    positive: str | None = None
    logits: bool = False  # already applied; kept because it gives the thresholds their meaning
    top_k: int | None = None
    ignore_case: bool = False
    max_fpr: float | None = None
    lower_is_positive: bool = False


@immutable
class Predictions(ItemData):
    """`truth` and `pred` are flags by class in a multilabel task. `scores` is the positive class's, or by class."""

    items: Items
    truth: Labels | ByClass
    pred: Labels | ByClass | None = None
    scores: Array | ByClass | None = None
    confidences: Array | None = None
    rules: Rules = Rules()
    notes: tuple[Note, ...] = ()

    def fields(self) -> dict[str, Any]:
        return {"truth": self.truth, "pred": self.pred, "scores": self.scores, "confidences": self.confidences}

    def __getitem__(self, rows: Array) -> "Predictions":
        return replace(self, items=self.items[rows], **{x: take(value, rows) for x, value in self.fields().items()})

    @classmethod
    def joined(cls, parts: Sequence["Predictions"]) -> "Predictions":
        fields: dict[str, Any] = {}
        for name in parts[0].fields():
            values = all_or_none([getattr(part, name) for part in parts], "predictions" if name == "pred" else name)
            if len({(isinstance(value, Labels), isinstance(value, ByClass)) for value in values}) > 1:
                raise InputError(f"The parts hold their {name} in different forms: one column, and one for each class.")
            if values:
                fields[name] = getattr(type(values[0]), "joined", np.concatenate)(values)
        notes = joined_notes([part.notes for part in parts])
        return cls(Items.joined([part.items for part in parts]), rules=parts[0].rules, notes=notes, **fields)

    def with_items(self, items: Items) -> "Predictions":
        return replace(self, items=items)

    def with_notes(self, notes: Sequence[Note]) -> "Predictions":
        return replace(self, notes=(*self.notes, *notes))

    def class_names(self) -> list[str]:
        names = [x.names or () for x in self.fields().values() if isinstance(x, Labels | ByClass)]
        return list(dict.fromkeys(name for some_names in names for name in some_names))

    def renamed(self, rename: Callable[[str], str]) -> "Predictions":
        exclusive = isinstance(self.truth, Labels)
        fields: dict[str, Any] = {
            name: value.renamed(rename) if isinstance(value, Labels) else value.renamed(rename, exclusive)
            for name, value in self.fields().items()
            if isinstance(value, Labels | ByClass)
        }
        classes = self.rules.classes and tuple(dict.fromkeys(map(rename, self.rules.classes)))
        positive = self.rules.positive and rename(self.rules.positive)
        return replace(self, rules=replace(self.rules, classes=classes, positive=positive), **fields)

    def _fitted(self, wanted: ClassFilter) -> ClassFilter:
        return wanted.in_any_case(self.class_names()) if self.rules.ignore_case else wanted

    def filtered(self, wanted: ClassFilter) -> "Predictions":
        return replace(self.kept(wanted), notes=(*self.notes, *self._fitted(wanted).unmatched(self.class_names())))

    def kept(self, wanted: ClassFilter) -> "Predictions":
        """Drops the rows whose truth is not kept; in a multilabel task, the columns."""
        wanted = self._fitted(wanted)
        kept = self.renamed(wanted.rename)
        if isinstance(kept.truth, Labels):
            keep = np.array([wanted.keeps(name) for name in kept.truth.names], bool)[kept.truth.codes]
            rest = kept[np.flatnonzero(keep)]
            dropped = self.items.dropping(np.flatnonzero(~keep))
            return rest.with_items(replace(rest.items, dropped=dropped, index=self.items.index))
        fields: dict[str, Any] = {}
        for field, value in kept.fields().items():
            if isinstance(value, ByClass):
                fields[field] = value.with_classes(tuple(filter(wanted.keeps, value.named)))
        classes = kept.rules.classes and tuple(filter(wanted.keeps, kept.rules.classes))
        return replace(kept, rules=replace(kept.rules, classes=classes), **fields)

    def require_same(self, rows: Array, others: Array) -> None:
        """Rows that share an id must be copies of each other."""
        known = {"weights": self.items.weights, "groups": self.items.groups, "strata": self.items.strata}
        half = self._half_precision()
        close = equal_but_for_rounding if half is None else half.are_close
        for name, value in (self.fields() | known).items():
            if value is None or (name == "pred" and half is not None):  # a near tie may fall the other way
                continue
            equal = close if name in ("scores", "confidences") else np.equal
            differ = ~equal(cells_of(value, rows), cells_of(value, others)).reshape(len(rows), -1).all(axis=1)
            if differ.any():
                raise InputError(
                    f"The parts hold different content under one id: {some(self.items.names(rows[differ]))}. "
                    "Give every item its own id, and merge only parts of one run."
                )

    def _half_precision(self) -> HalfPrecision | None:
        if self.rules.logits:  # the probabilities no longer show the logits' precision, so the coarsest is assumed
            return HalfPrecision(BFLOAT16, lowest=0)
        outputs = self.confidences if self.scores is None else self.scores
        return None if outputs is None else HalfPrecision.of(cells_of(outputs, np.arange(self.items.count)))


def cells_of(column: Labels | ByClass | Array, rows: Array) -> Array:
    if isinstance(column, Labels):
        return column.codes[rows]
    return column[rows].values if isinstance(column, ByClass) else column[rows]


def from_logits(scores: Array, exclusive: bool) -> Array:
    """The softmax over classes that exclude each other; else the sigmoid."""
    with np.errstate(over="ignore"):
        if not exclusive:
            return 1 / (1 + np.exp(-scores))
        powers = np.exp(scores - scores.max(axis=1, keepdims=True))
    return powers / powers.sum(axis=1, keepdims=True)
