"""A classifier's input from one table, or from two that are joined."""

from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass
from typing import Any

import numpy as np
import polars as pl

from hitmiss._classification.predictions import ByClass, Predictions, Rules
from hitmiss._core.arrays import Array
from hitmiss._core.items import Items
from hitmiss._core.labels import Labels, class_name
from hitmiss._core.problems import InputError, counted, quoted, some, suggest
from hitmiss._io import columns
from hitmiss._io.files import Reading
from hitmiss._io.label_arrays import SCORE_PREFIX, finished, from_sets
from hitmiss._io.tables import Attributes, Expected, Table, header_key, read_table

TRUTH = ("truth", "y_true", "label", "labels", "actual", "target", "true", "true_label", "ground_truth", "gt", "gold")
PRED = ("pred", "y_pred", "prediction", "predictions", "predicted", "preds", "pred_label", "predicted_label")
SCORE = ("score", "scores", "y_score", "prob", "proba", "probability", "y_prob", "y_proba")


@dataclass(frozen=True)
class Choices:
    """The columns that the user has named."""

    truth: str | None = None
    pred: str | None = None
    score: str | None = None
    confidence: str | None = None
    weight: str | None = None
    id: str | None = None
    group: str | None = None
    score_prefix: str | None = None
    truth_prefix: str | None = None
    pred_prefix: str | None = None
    label_separator: str | None = None

    @property
    def taken(self) -> list[str]:
        return [name for name in astuple(self)[:7] if name is not None]

    def expected(self) -> Expected:
        def keys(*names: str | None) -> set[str]:
            return {header_key(name) for name in names if name}

        words, numbers = (
            keys(self.truth, self.pred, self.id, self.group),
            keys(self.score, self.confidence, self.weight),
        )
        labels = (keys(*TRUTH, *PRED, self.truth, self.pred) - numbers) - keys(self.id)
        prefix = (self.score_prefix or SCORE_PREFIX).casefold()

        def is_number(name: str) -> bool:
            key = header_key(name)
            return key not in words and (key in numbers or key in SCORE or name.casefold().startswith(prefix))

        return Expected(
            frozenset(keys(*TRUTH, *PRED, *SCORE, *self.taken)), is_number, lambda x: header_key(x) in labels
        )


def from_tables(
    first: Any,
    second: Any,
    choices: Choices,
    rules: Rules,
    multilabel: bool,
    reading: Reading,
    rename: Callable[[str], str],
    repeats_allowed: bool = False,
) -> Predictions:
    truths = read_table(first, reading, choices.expected())
    answers = truths if second is None else read_table(second, reading, choices.expected())
    for table in (truths, answers):
        if not len(table):
            raise InputError(f"{table.name} has a header ({some(table.header, 6)}) but no rows.")
    ids = truths.ids(choices.id, repeats_allowed) if choices.id else None
    sides = Sides(
        truths, answers if second is None else joined(truths, answers, choices.id, ids), choices, reading, rename
    )
    given = sides.several_labels() if multilabel else sides.one_label(rules)
    weights = groups = None
    if choices.weight:
        table = sides.holder(choices.weight)
        weights = columns.weights(table.floats(choices.weight), table.origin(choices.weight))
    if choices.group:
        table = sides.holder(choices.group)
        groups = columns.groups(table.texts(choices.group), table.origin(choices.group))
    items = Items(len(truths), ids, weights, groups, Attributes([truths, sides.answers], sides.used))
    return finished(Predictions(items, rules=rules, notes=tuple(reading.notes), **given))


def joined(truths: Table, answers: Table, column: str | None, ids: Labels | None) -> Table:
    """The second table, in the order of the first."""
    if column is None or ids is None:
        if len(truths) != len(answers):
            raise InputError(
                f"{truths.name} has {counted(len(truths), 'row')}, but {answers.name} has {len(answers):,}. "
                "Give both the same items, and join them with --id."
            )
        for name in ("id", "image", "file", "filename"):
            if name in truths and name in answers and (truths.texts(name).texts() != answers.texts(name).texts()).any():
                raise InputError(
                    f"The {quoted(name)} columns of the two files differ, row by row. Join them with --id {name}."
                )
        return answers
    others = answers.ids(column)
    for own, table, other, lacking in ((ids, truths, others, answers), (others, answers, ids, truths)):
        if unmatched := sorted(set(own.names).difference(other.names)):
            raise InputError(
                f"{table.locate(own.first_row(unmatched[0]))}: {counted(len(unmatched), 'id')} missing from "
                f"{lacking.name}: {some(unmatched)}. Both files must list the same ids, spelled alike."
            )
    rows = np.empty(len(ids), np.intp)
    rows[others.among(ids.names)] = np.arange(len(ids))
    return answers[rows[ids.codes]]


class Sides:
    """Finds the columns of the truth and of the model's answers, which may be in one table."""

    def __init__(self, truths: Table, answers: Table, choices: Choices, reading: Reading, rename: Callable[[str], str]):
        self.rename = rename
        self.truths, self.answers, self.choices, self.reading = truths, answers, choices, reading
        self.used = [name for name in choices.taken if name != choices.group]

    def holder(self, name: str, *, answers_first: bool = False) -> Table:
        first, second = (self.answers, self.truths) if answers_first else (self.truths, self.answers)
        return second if name in second and name not in first else first

    def find(self, table: Table, synonyms: Sequence[str]) -> str | None:
        found = table.find(synonyms, f"Name one with --{synonyms[0]}.", self.choices.taken)
        self.used += [found] if found else []
        return found

    def truth_column(self) -> str:
        if name := self.choices.truth or self.find(self.truths, TRUTH):
            return name
        if self.answers is not self.truths and len(rest := self.unused(self.truths)) == 1:
            return rest[0]
        raise InputError(
            f"{self.truths.name} has no column of true labels. Name one of {some(self.truths.names, 12)} with --truth."
        )

    def pred_column(self, truth: str) -> str | None:
        """In a second file, the predictions may be headed as the truth is."""
        found = self.choices.pred or self.find(self.answers, PRED)
        if found is None and self.answers is not self.truths and truth in self.answers and not self.has_scores():
            return truth
        return found

    def has_scores(self) -> bool:
        choices, keys = self.choices, list(map(header_key, self.answers.names))
        return (
            bool(choices.score)
            or choices.score_prefix is not None
            or any(k in SCORE or k.startswith(SCORE_PREFIX) for k in keys)
        )

    def unused(self, table: Table) -> list[str]:
        used = set(map(header_key, [*self.used, *self.choices.taken]))
        return [name for name in table.names if header_key(name) not in used]

    def prefixed(self, table: Table, prefix: str) -> dict[str, str]:
        """The class that each column with the prefix is named after, and the column."""
        found: dict[str, str] = {}
        for name in self.unused(table):
            if name.casefold().startswith(prefix.casefold()) and name[len(prefix) :].strip():
                if found.setdefault(class_name(name[len(prefix) :]), name) != name:
                    raise InputError(
                        f"{table.name}: {quoted(name)} is a second column for one class. Rename or remove it."
                    )
        return found

    def by_class(self, found: dict[str, str], read: Callable[[str], Array]) -> ByClass:
        self.used += found.values()
        return ByClass(np.stack([read(name) for name in found.values()], axis=1), tuple(found))

    def required(self, table: Table, prefix: str) -> dict[str, str]:
        if not (found := self.prefixed(table, prefix)):
            raise InputError(f"No column of {table.name} starts with {quoted(prefix)}. {suggest(prefix, table.names)}")
        return found

    def one_label(self, rules: Rules) -> dict[str, Any]:
        choices, truth_name = self.choices, self.truth_column()
        if choices.truth_prefix or choices.pred_prefix or choices.label_separator:
            raise InputError("--truth-prefix, --pred-prefix and --label-separator need --multilabel.")
        truth, pred_name = self.truths.labels(truth_name), self.pred_column(truth_name)
        pred = self.holder(pred_name, answers_first=True).labels(pred_name) if pred_name else None
        if choices.confidence:
            confidences = self.holder(choices.confidence, answers_first=True).numbers(choices.confidence)
            return {"truth": truth, "pred": pred, "confidences": confidences}
        scores = self.scores(
            [*truth.names, *(pred.names if pred else ()), *(rules.classes or ())], pred is not None, rules
        )
        if pred is None and scores is None:
            raise InputError(
                f"{self.answers.name} has no column of predictions or scores. Name one of "
                f"{some(self.unused(self.answers) or self.answers.names, 12)} with --pred or --score, or use --score-prefix."
            )
        return {"truth": truth, "pred": pred, "scores": scores}

    def scores(self, labels: Sequence[str], has_pred: bool, rules: Rules) -> Array | ByClass | None:
        choices, classes = self.choices, set(labels)
        if choices.score:
            return self.holder(choices.score, answers_first=True).numbers(choices.score)
        prefix = SCORE_PREFIX if choices.score_prefix is None else choices.score_prefix
        found = self.required(self.answers, prefix) if choices.score_prefix else self.prefixed(self.answers, prefix)
        spellings = {name.casefold(): name for name in classes}  # a header's case is as loose here as anywhere
        if len(spellings) == len(classes):
            found = {
                name
                if name in classes or spellings.get(name.casefold()) in found
                else spellings.get(name.casefold(), name): x
                for name, x in found.items()
            }
        if prefix == "":
            found = {name: column for name, column in found.items() if name in classes}
            if not found:
                raise InputError(f"No column of {self.answers.name} is named after a class ({some(sorted(classes))}).")
        if len(found) == 1 and len(classes) <= 2 and next(iter(found)) == (rules.positive or "1"):
            return self.by_class(found, self.answers.numbers).values[:, 0].copy()
        if found and (choices.score_prefix is not None or classes & set(found)):
            return self.by_class(found, self.answers.numbers)
        name = self.find(self.answers, SCORE)
        if name and has_pred and len(set(map(self.rename, classes))) > 2 and not rules.positive:
            self.reading.note(
                "score_unused",
                f"The column {quoted(name)} was not used. If it is the predicted class's score, name it with --confidence.",
            )
            return None
        return self.answers.numbers(name) if name else None

    def several_labels(self) -> dict[str, Any]:
        choices, truths, answers = self.choices, self.truths, self.answers
        pred = scores = None
        if choices.truth_prefix is not None:
            truth = self.by_class(self.required(truths, choices.truth_prefix), truths.flags)
        elif choices.label_separator or choices.truth or answers is truths or self.holds_lists(truths):
            name = self.truth_column()
            truth = self.split(truths, name)
            if pred_name := self.pred_column(name):
                pred = self.split(self.holder(pred_name, answers_first=True), pred_name)
        else:
            return self.shared_columns()
        if choices.pred_prefix is not None:
            pred = self.by_class(self.required(answers, choices.pred_prefix), answers.flags)
            if choices.truth_prefix is not None and (odd := set(truth.named) ^ set(pred.named)):
                raise InputError(
                    f"Only the truth or only the predictions have a column for {some(sorted(odd))}. Add the other."
                )
        found = (
            self.required(answers, choices.score_prefix)
            if choices.score_prefix is not None
            else self.prefixed(answers, SCORE_PREFIX)
        )
        if choices.score_prefix == "":
            found = {name: column for name, column in found.items() if name in truth.named}
        if found:
            scores = self.by_class(found, answers.numbers)
            if choices.truth_prefix is not None and (odd := set(scores.named) - set(truth.named)):
                raise InputError(
                    f"There are scores for {some(sorted(odd))}, but no truth column. Add one, or remove the scores."
                )
        if pred is None and scores is None:
            raise InputError(
                f"{answers.name} has no predictions. Name them with --pred, --pred-prefix or --score-prefix."
            )
        return {"truth": truth, "pred": pred, "scores": scores}

    @staticmethod
    def holds_lists(table: Table) -> bool:
        return any(isinstance(table.series(name).dtype, pl.List) for name in TRUTH if name in table)

    def split(self, table: Table, name: str) -> ByClass:
        series, separator = table.series(name), self.choices.label_separator
        if isinstance(series.dtype, pl.List):
            return from_sets([[columns.text_of(label) for label in row or ()] for row in series.to_list()])
        if not separator:
            raise InputError(
                f"Say what parts the labels in column {quoted(name)} with --label-separator, or use --truth-prefix."
            )
        cells = columns.texts(series, name)
        return from_sets([cell.split(separator) for cell in cells.names])[cells.codes]

    def shared_columns(self) -> dict[str, Any]:
        """The columns that both files have. The second file's are scores unless they are all 0 or 1."""
        prefix = self.choices.pred_prefix or self.choices.score_prefix or ""
        offered = {name.casefold(): column for name, column in self.prefixed(self.answers, prefix).items()}
        true = {name: column for name, column in self.prefixed(self.truths, "").items() if name.casefold() in offered}
        if not true:
            raise InputError("The two files share no column. Head each class's column alike, or use --label-separator.")
        if ids := [column for name, column in true.items() if name.casefold() == "id"]:
            raise InputError(f"Both files have a column {quoted(ids[0])}. Join them on it with --id {ids[0]}.")
        truth, given = self.by_class(true, self.truths.flags), {name: offered[name.casefold()] for name in true}
        if left_out := self.unused(self.truths):
            self.reading.note(
                "unshared_columns", f"Only {self.truths.name} has {some(left_out)}, so these are not classes."
            )
        values = [self.answers.floats(column) for column in given.values()]
        if any(((x != 0) & (x != 1) & ~np.isnan(x)).any() for x in values) or self.choices.score_prefix is not None:
            return {"truth": truth, "scores": self.by_class(given, self.answers.numbers)}
        return {"truth": truth, "pred": self.by_class(given, self.answers.flags)}
