"""A classifier's truth with no file to copy: it is written from the loaded data, beside the model's answers."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl

from hitmiss._core.labels import Labels
from hitmiss._core.messages import Note
from hitmiss._core.run import Run
from hitmiss._review.label_fixes import LabelFix, label_fixes, with_flags_fixed, with_one_label_fixed
from hitmiss._review.truths.table_copy import write_frame
from hitmiss._review.truths.truth import Truth, exported
from hitmiss._review.verdicts import Verdicts
from hitmiss._tasks.classification.by_class import ByClass
from hitmiss._tasks.classification.column_names import named_columns
from hitmiss._tasks.classification.predictions import Predictions


class LoadedLabels(Truth):
    def __init__(self, run: Run, data: Predictions):
        super().__init__(run)
        data = named_columns(data)
        self.data = data.with_one_spelling()

    @classmethod
    def open(cls, run: Run) -> Self | None:
        return cls(run, run.task.data) if isinstance(run.task.data, Predictions) else None

    def fixes(self, judged: Sequence[Verdicts]) -> list[LabelFix]:
        return label_fixes(self.run.task.classes, judged)

    def as_stored(self, flags: ByClass) -> ByClass:
        """A multilabel truth, as it will be read back."""
        return flags

    def fixed(self, judged: Sequence[Verdicts]) -> Predictions:
        truth, fixes = self.data.truth, self.fixes(judged)
        if isinstance(truth, Labels):
            data = replace(self.data, truth=with_one_label_fixed(truth, fixes))
        else:
            data = replace(self.data, truth=self.as_stored(with_flags_fixed(truth, fixes)))
        return data.kept(self.kept_classes) if self.kept_classes else data

    def write(self, judged: Sequence[Verdicts], path: Path) -> list[Note]:
        data, columns = self.fixed(judged), {}
        items, classes = data.items, self.run.task.classes
        columns["id"] = pl.Series(items.names(np.arange(items.count)))
        named = {"truth": data.truth, "pred": data.pred, "score": data.scores, "confidence": data.confidences}
        for name, value in (named | {"weight": items.weights, "group": items.groups, "stratum": items.strata}).items():
            if isinstance(value, Labels):
                columns[name] = pl.Series(value.names, dtype=pl.String).gather(value.codes)
            elif isinstance(value, ByClass):
                every = tuple(dict.fromkeys([*classes, *data.class_names()]))
                values = value.among(every).astype(np.int8 if value.values.dtype == bool else float)
                columns |= {f"{name}_{label}": pl.Series(values[:, place]) for place, label in enumerate(every)}
            elif value is not None:
                columns[name] = pl.Series(value)
        write_frame(pl.DataFrame(columns), path)
        caveat = "Its scores are probabilities, so leave out --logits." if data.rules.logits else ""
        return [exported(path, "a table", caveat)]
