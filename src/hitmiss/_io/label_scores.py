"""What a pipeline answers for an item: a label and its score, or several of those, the best first.

Text and image classification give `{"label": "cat", "score": 0.9}` or a list of such. Zero-shot classification gives
`{"labels": ["cat", "dog"], "scores": [0.9, 0.1]}`. BigQuery ML gives a list of `{"label": "cat", "prob": 0.9}`.
The order of the labels changes from item to item.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from hitmiss._core.arrays import Array
from hitmiss._core.frozen import Frozen
from hitmiss._core.labels import Labels
from hitmiss._core.messages import InputError, Note
from hitmiss._io import columns
from hitmiss._options import Options
from hitmiss._tasks.classification.by_class import ByClass

SCORE_KEYS = ("score", "prob", "probability", "confidence")
TOP_LABEL_ONLY = Note(
    "top_label_only",
    "The items do not all have a score for the same classes, so only each one's best label and its score were used. "
    "For ROC AUC and average precision, run the pipeline with top_k=None.",
)


def is_answer(cell: object) -> bool:
    if isinstance(cell, list | tuple | np.ndarray):
        return getattr(cell, "ndim", 1) == 1 and len(cell) > 0 and isinstance(cell[0], Mapping) and is_answer(cell[0])
    return isinstance(cell, Mapping) and (score_key(cell) is not None or cell.keys() >= {"labels", "scores"})


def score_key(cell: Mapping[str, Any]) -> str | None:
    """The key of the score, in an answer with one label."""
    return next((key for key in SCORE_KEYS if key in cell), None) if "label" in cell else None


def pairs_in(cell: Any) -> list[tuple[Any, Any]]:
    """Each label with its score; nothing, if the cell is no answer."""
    if not is_answer(cell):
        return []
    if not isinstance(cell, Mapping):
        return [pair for entry in cell for pair in pairs_in(entry) or [(None, None)]]
    if key := score_key(cell):
        return [(cell["label"], cell[key])]
    labels, scores = cell["labels"], cell["scores"]
    fit = isinstance(labels, columns.SEVERAL) and isinstance(scores, columns.SEVERAL) and len(labels) == len(scores)
    return list(zip(labels, scores, strict=True)) if fit else []


class Answers(Frozen):
    """Every item's labels and scores, one item after another."""

    labels: Labels
    scores: Array
    lengths: Array  # how many of them each item has

    @classmethod
    def of(cls, cells: Sequence[object], origin: columns.Origin) -> "Answers":
        pairs = [pairs_in(cell) for cell in cells]
        lengths = np.array([len(each) for each in pairs])
        labels = Labels.of(columns.text_of(label).strip() for each in pairs for label, _ in each)
        scores = np.array([columns.number_or_nan(score) for each in pairs for _, score in each])
        is_bad = ~np.isfinite(scores) | (labels.among([""]) == 0)
        bad_items = (lengths == 0) | np.isin(np.arange(len(pairs)), np.repeat(np.arange(len(pairs)), lengths)[is_bad])
        if bad_items.any():
            raise origin.refuse(bad_items, "a label or its score is missing", "Fix or remove those rows.")
        return cls(columns.labels(labels, origin), scores, lengths)

    @property
    def items(self) -> Array:
        return np.repeat(np.arange(len(self.lengths)), self.lengths)

    def by_class(self) -> ByClass | None:
        """None unless every item has a score for every class."""
        width = len(self.labels.names)
        if width < 2 or (self.lengths != width).any():
            return None
        table = np.full((len(self.lengths), width), np.nan)
        table[self.items, self.labels.codes] = self.scores
        return None if np.isnan(table).any() else ByClass(table, self.labels.names)

    def fields(self, multilabel: bool) -> tuple[dict[str, Any], list[Note]]:
        """As fields of `Predictions`, with a note if some scores were of no use."""
        if (scores := self.by_class()) is not None:
            return {"scores": scores}, []
        if multilabel:
            raise InputError(f"{Options.multilabel} needs a score for every class. Run the pipeline with top_k=None.")
        best_first = np.lexsort((-self.scores, self.items))
        best = best_first[np.cumsum(self.lengths) - self.lengths]
        notes = [TOP_LABEL_ONLY] if self.lengths.max() > 1 else []
        return {"pred": self.labels[best], "confidences": self.scores[best]}, notes
