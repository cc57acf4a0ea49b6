"""A classifier's checked input, before anything is inferred from it. This is what is saved and merged."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from msgspec.structs import replace

from hitmiss._core.arrays import Array, equal_but_for_rounding, take
from hitmiss._core.data import ItemData
from hitmiss._core.frozen import Frozen
from hitmiss._core.items import Items, all_or_none
from hitmiss._core.labels import ClassFilter, Labels
from hitmiss._core.messages import InputError, Note, joined_notes, some
from hitmiss._core.score_precision import BFLOAT16, HalfPrecision
from hitmiss._options import Options
from hitmiss._tasks.classification.by_class import ByClass
from hitmiss._tasks.classification.spellings import Spellings


class Rules(Frozen):
    """What the user has said of the task, as opposed to what is inferred from the data."""

    classes: tuple[str, ...] | None = None
    positive: str | None = None
    logits: bool = False  # already applied; kept because it gives the thresholds their meaning
    top_k: int | None = None
    ignore_case: bool = False
    max_fpr: float | None = None
    lower_is_positive: bool = False
    exact_labels: bool = False  # no two spellings are one class
    only: tuple[str, ...] | None = None  # the classes that are shown and averaged
    partial_labels: bool = False


class Predictions(Frozen, ItemData):
    """`truth` and `pred` are flags by class in a multilabel task. `scores` is the positive class's, or by class."""

    items: Items
    truth: Labels | ByClass
    pred: Labels | ByClass | None = None
    scores: Array | ByClass | None = None
    confidences: Array | None = None
    rules: Rules = Rules()
    notes: tuple[Note, ...] = ()
    logits: Array | ByClass | None = None  # what the scores were made from; they order those that round to 1
    population: "Predictions | None" = None  # if these are its labelled rows: all rows, where "" is no label

    @property
    def has_label(self) -> Array:
        assert isinstance(self.truth, Labels)
        return np.array([name != "" for name in self.truth.names])[self.truth.codes]

    def fields(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("truth", "pred", "scores", "confidences", "logits")}

    def __getitem__(self, rows: Array) -> "Predictions":
        return replace(self, items=self.items[rows], **{x: take(value, rows) for x, value in self.fields().items()})

    @classmethod
    def joined(cls, parts: Sequence["Predictions"]) -> "Predictions":
        if any(part.logits is None for part in parts):  # a file of format 2 holds only the probabilities
            parts = [replace(part, logits=None) for part in parts]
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

    def without_truth(self, rules: Rules) -> "Predictions":
        """With a stand-in for the truth, from which a task can be made that tells the model's answers."""
        if isinstance(self.pred, Labels):
            return replace(self, truth=self.pred, rules=rules)
        known = rules.classes or (self.scores.named if isinstance(self.scores, ByClass) else (rules.positive or "1",))
        return replace(self, truth=Labels(np.zeros(self.items.count, np.uint8), known[:1]), rules=rules)

    def class_names(self) -> list[str]:
        names = [x.names or () for x in self.fields().values() if isinstance(x, Labels | ByClass)]
        names += [tuple(self.population.class_names())] if self.population else []
        return list(dict.fromkeys(name for some_names in names for name in some_names if name))

    @cached_property
    def spellings(self) -> Spellings:
        whole = self.population or self
        rules, outputs = self.rules, [x for x in (whole.pred, whole.scores) if isinstance(x, Labels | ByClass)]
        if rules.exact_labels and not rules.ignore_case:
            return Spellings()
        found = Spellings.of(self.truth, outputs, rules.classes or (), rules.ignore_case)
        return replace(found, answers=None) if rules.exact_labels else found

    def with_one_spelling(self) -> "Predictions":
        """Each class under one name, in the data and in the rules."""
        rules, class_of = self.rules, self.spellings.class_of
        names = [*self.class_names(), *(rules.classes or ()), *(rules.only or ()), rules.positive or ""]
        return self if all(class_of(name) == name for name in names) else self.renamed(class_of)

    def renamed(self, rename: Callable[[str], str]) -> "Predictions":
        exclusive = isinstance(self.truth, Labels)
        fields: dict[str, Any] = {
            name: value.renamed(rename) if isinstance(value, Labels) else value.renamed(rename, exclusive)
            for name, value in self.fields().items()
            if isinstance(value, Labels | ByClass)
        }
        if exclusive and isinstance(self.logits, ByClass):
            fields["logits"] = self.logits.combined(rename, np.logaddexp.reduce)
        rules = self.rules
        classes, only = (names and tuple(dict.fromkeys(map(rename, names))) for names in (rules.classes, rules.only))
        rules = replace(rules, classes=classes, only=only, positive=rules.positive and rename(rules.positive))
        return replace(self, rules=rules, population=self.population and self.population.renamed(rename), **fields)

    def _fitted(self, wanted: ClassFilter) -> ClassFilter:
        return wanted.in_any_spelling(self.class_names(), self.spellings.key)

    def filtered(self, wanted: ClassFilter) -> "Predictions":
        return replace(self.kept(wanted), notes=(*self.notes, *self._fitted(wanted).unmatched(self.class_names())))

    def kept(self, wanted: ClassFilter) -> "Predictions":
        """Drops the rows whose truth is excluded; in a multilabel task, the columns that are not wanted."""
        if wanted.exclude and self.population:
            raise InputError(
                f"{Options.exclude} drops rows by their true class, which most rows lack here. "
                f"Clear those labels instead, or use {Options.only}."
            )
        wanted = self._fitted(wanted)
        # Once a class's rows are dropped, nothing shows that the answers in its other spellings are one class.
        dropped_as = {name: self.spellings.class_of(name) for name in wanted.exclude}
        kept = self.renamed(lambda name: dropped_as.get(wanted.rename(name), wanted.rename(name)))
        if isinstance(kept.truth, Labels):
            keep = np.array([name not in wanted.exclude for name in kept.truth.names], bool)[kept.truth.codes]
            kept = replace(kept, rules=replace(kept.rules, only=wanted.only or kept.rules.only))
            if keep.all():
                return kept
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
            may_differ = name == "logits" or (name == "pred" and half is not None)  # a near tie may fall the other way
            if value is None or may_differ:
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


def in_logit_order(probabilities: Array, logits: Array, exclusive: bool) -> Array | None:
    """The probabilities, with the log-odds in place of those too near 0 or 1 to tell apart; or None if none is.

    Such log-odds lie outside [0, 1], so the result ranks the items exactly as the logits do.
    """
    is_saturated = (probabilities > 1 - 1e-6) | (probabilities < 1e-300)
    if not is_saturated.any():
        return None
    if exclusive and logits.shape[1] > 1:
        is_best = np.arange(logits.shape[1]) == logits.argmax(axis=1)[:, None]
        others = np.logaddexp.reduce(np.where(is_best, -np.inf, logits), axis=1, keepdims=True)
        logits = logits - np.where(is_best, others, np.logaddexp(others, logits.max(axis=1, keepdims=True)))
    return np.where(is_saturated, logits, probabilities)
