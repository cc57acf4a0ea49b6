"""A classifier's truth. With no table to edit, it is written from the loaded data, beside the model's answers."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl
from msgspec.structs import replace

from hitmiss._core.labels import Labels
from hitmiss._core.messages import Note
from hitmiss._core.run import Run
from hitmiss._io.writing import write_data
from hitmiss._labels.fixed_copies.label_table import (
    label_fixes,
    open_label_table,
    with_flags_fixed,
    with_one_label_fixed,
)
from hitmiss._labels.fixed_copies.truth import Truth, exported
from hitmiss._labels.verdicts import Verdicts
from hitmiss._options import Options
from hitmiss._tasks.classification.by_class import ByClass
from hitmiss._tasks.classification.predictions import Predictions


class ClassifierTruth(Truth):
    def __init__(self, run: Run, data: Predictions):
        self.data, self.file = data, open_label_table(run, data)
        super().__init__(run, self.file.spellings if self.file else None)

    def fixed(self, judged: Sequence[Verdicts]) -> Predictions:
        truth, fixes = self.data.truth, label_fixes(self.run.task.classes, judged)
        if isinstance(truth, Labels):
            truth = with_one_label_fixed(truth, fixes)
        else:
            truth = with_flags_fixed(truth, fixes)
            if self.file and not self.file.has_flags:  # a class that no cell lists any more is unknown to the truth
                truth = truth.with_classes([truth.named[column] for column in np.flatnonzero(truth.totals())])
        data = replace(self.data, truth=truth)
        return data.kept(self.kept_classes) if self.kept_classes else data

    def write(self, judged: Sequence[Verdicts], path: Path) -> list[Note]:
        if self.file:
            self.file.write(label_fixes(self.run.task.classes, judged), path)
            return self.file.spellings.notes
        data = self.fixed(judged)
        write_data(label_frame(data, self.run.task.classes), path)
        caveat = f"Its scores are probabilities, so leave out {Options.logits}." if data.rules.logits else ""
        return [exported(path, "a table", caveat)]


def label_frame(data: Predictions, classes: Sequence[str]) -> pl.DataFrame:
    items = data.items
    columns = {"id": pl.Series(items.names(np.arange(items.count)))}
    named = {"truth": data.truth, "pred": data.pred, "score": data.scores, "confidence": data.confidences}
    for name, value in (named | {"weight": items.weights, "group": items.groups, "stratum": items.strata}).items():
        if isinstance(value, Labels):
            columns[name] = pl.Series(value.names, dtype=pl.String).gather(value.codes)
        elif isinstance(value, ByClass):
            every = tuple(dict.fromkeys([*classes, *data.class_names()]))
            values = value.among(every).astype(np.int8 if value.values.dtype == bool else float)
            columns |= {f"{name}_{label}": pl.Series(values[:, place]) for place, label in enumerate(every)}
        elif value is not None:
            columns[name] = pl.Series(value, dtype=pl.Float64)
    return pl.DataFrame(columns)
