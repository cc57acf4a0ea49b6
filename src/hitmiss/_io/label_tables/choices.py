"""The columns that the user names or that are looked for, in the truth's table and in the model's."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from hitmiss._core.arrays import Array
from hitmiss._core.frozen import Frozen
from hitmiss._core.labels import class_name
from hitmiss._core.messages import InputError, quoted, some, suggest
from hitmiss._io import columns
from hitmiss._io.files import Reading
from hitmiss._io.label_arrays import SCORE_PREFIX
from hitmiss._io.tables import Expected, Table, header_key
from hitmiss._options import Options
from hitmiss._options.table import COLUMN_KEYS
from hitmiss._tasks.classification.by_class import ByClass

# The default name comes first, then its synonyms.
TRUTH = ("truth", "y_true", "label", "labels", "actual", "target", "true", "true_label", "ground_truth", "gt", "gold")
PRED = ("pred", "y_pred", "prediction", "predictions", "predicted", "preds", "pred_label", "predicted_label")
SCORE = ("score", "scores", "y_score", "prob", "proba", "probability", "y_prob", "y_proba")
ClassColumns: TypeAlias = dict[str, str]  # the column of each class


def keys(*names: str | None) -> frozenset[str]:
    return frozenset(header_key(name) for name in names if name)


class Choices(Frozen):
    truth: str | None = None
    pred: str | None = None
    score: str | None = None
    confidence: str | None = None
    weight: str | None = None
    id: str | None = None
    group: str | None = None
    strata: str | None = None
    text: str | None = None
    score_prefix: str | None = None
    truth_prefix: str | None = None
    pred_prefix: str | None = None
    label_separator: str | None = None
    drop_missing: bool = False

    @classmethod
    def of(cls, options: Options) -> "Choices":
        named = {key: options[option] for key, option in COLUMN_KEYS.items()}
        return cls(**named, drop_missing=options.drop_missing)

    @property
    def taken(self) -> list[str]:
        """A column that is named for one purpose is no default for another."""
        named = (self.truth, self.pred, self.score, self.confidence, self.weight, self.id, *self.descriptive)
        return [name for name in named if name is not None]

    @property
    def descriptive(self) -> list[str]:
        """The named columns that stay with the items, to be shown or sliced by."""
        return [name for name in (self.group, self.strata, self.text) if name is not None]

    def expected(self) -> Expected:
        words = keys(self.truth, self.pred, self.id, *self.descriptive)
        numbers = keys(self.score, self.confidence, self.weight)
        labels = keys(*TRUTH, *PRED, self.truth, self.pred) - numbers - keys(self.id)
        prefix = (self.score_prefix or SCORE_PREFIX).casefold()

        def is_number(name: str) -> bool:
            key = header_key(name)
            return key not in words and (key in numbers or key in SCORE or name.casefold().startswith(prefix))

        return Expected(
            names=keys(*TRUTH, *PRED, *SCORE, *self.taken),
            is_number=is_number,
            is_label=lambda name: header_key(name) in labels,
            labels_may_be_empty=bool(self.label_separator),
        )


class Sides:
    """Remembers the columns that have found a use; the rest are left to slice by."""

    def __init__(self, truths: Table, results: Table, choices: Choices, reading: Reading):
        self.truths, self.results, self.choices, self.reading = truths, results, choices, reading
        self.are_apart = results is not truths
        self.used = [name for name in choices.taken if name not in choices.descriptive]

    def truth_holder(self, name: str) -> Table:
        return self.results if name in self.results and name not in self.truths else self.truths

    def answer_holder(self, name: str) -> Table:
        return self.truths if name in self.truths and name not in self.results else self.results

    def unused(self, table: Table) -> list[str]:
        used = keys(*self.used, *self.choices.taken)
        return [name for name in table.names if header_key(name) not in used]

    def find(self, table: Table, synonyms: Sequence[str]) -> str | None:
        if found := table.find(synonyms, f"Name one with --{synonyms[0]}.", self.choices.taken):
            self.used.append(found)
        return found

    def truth_column(self) -> str:
        if name := self.choices.truth or self.find(self.truths, TRUTH):
            return name
        if self.are_apart and len(rest := self.unused(self.truths)) == 1:
            return rest[0]
        raise InputError(
            f"{self.truths.name} has no column of true labels. "
            f"Name one of {some(self.truths.names, 12)} with {Options.truth_column}."
        )

    def pred_column(self, truth: str) -> str | None:
        """In a second file, the predictions may be headed as the truth is."""
        found = self.choices.pred or self.find(self.results, PRED)
        if found is None and self.are_apart and not self.has_scores():
            return next((name for name in (truth, "label") if name in self.results), None)
        return found

    def has_scores(self) -> bool:
        if self.choices.score or self.choices.score_prefix is not None:
            return True
        return any(key in SCORE or key.startswith(SCORE_PREFIX) for key in keys(*self.results.names))

    def prefixed(self, table: Table, prefix: str, required: bool = False) -> ClassColumns:
        found: ClassColumns = {}
        for name in self.unused(table):
            label = class_name(name[len(prefix) :])
            if label and name.casefold().startswith(prefix.casefold()) and found.setdefault(label, name) != name:
                raise InputError(f"{table.name}: {quoted(name)} is a second column for one class. Rename or remove it.")
        if required and not found:
            raise InputError(f"No column of {table.name} starts with {quoted(prefix)}. {suggest(prefix, table.names)}")
        return found

    def score_columns(self) -> ClassColumns:
        prefix = self.choices.score_prefix
        return self.prefixed(self.results, SCORE_PREFIX if prefix is None else prefix, required=bool(prefix))

    def by_class(self, found: ClassColumns, read: Callable[[str], Array]) -> ByClass:
        self.used += found.values()
        return ByClass(np.stack([read(name) for name in found.values()], axis=1), tuple(found))

    def scores_in(self, name: str) -> Array | ByClass:
        """One column: of numbers, or of lists with a score for each class."""
        table = self.answer_holder(name)
        if table.holds_vectors(name):
            values = columns.numbers(table.vectors(name), table.origin(name))
            return values.ravel() if values.shape[1] == 1 else ByClass(values, None)
        return table.numbers(name)
