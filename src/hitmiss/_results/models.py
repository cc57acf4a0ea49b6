"""Several models on the same items, each compared with the first."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from hitmiss._core.abilities import ItemTask
from hitmiss._core.json_values import plain
from hitmiss._core.messages import Note, counted, quoted
from hitmiss._core.run import Run
from hitmiss._io.analysis_options import AnalysisOptions
from hitmiss._options import Options
from hitmiss._results.comparison import ComparisonResults
from hitmiss._results.results import Results
from hitmiss._stats.significance import holm

if TYPE_CHECKING:
    import polars as pl


class ModelResults:
    def __init__(self, runs: Mapping[str, Run], options: AnalysisOptions):
        self.options = options
        (self.baseline, first), *others = runs.items()
        ungated = options.without(Options.require)
        self.pairs = {name: ComparisonResults(first, run, ungated, (self.baseline, name)) for name, run in others[:-1]}
        self.last, last_run = others[-1]
        self.pairs[self.last] = ComparisonResults(first, last_run, options, (self.baseline, self.last))

    @cached_property
    def models(self) -> dict[str, Results]:
        baseline = next(iter(self.pairs.values())).old
        return {self.baseline: baseline} | {name: pair.new for name, pair in self.pairs.items()}

    @cached_property
    def document(self) -> dict[str, Any]:
        """The last model's JSON, with every model's own and each one's difference from the first."""
        differences = {name: copy.deepcopy(pair.difference) for name, pair in self.pairs.items()}
        correct_over_models(list(differences.values()))
        return self.pairs[self.last].document_with(differences[self.last], self.notes()) | {
            "models": {name: results.document for name, results in self.models.items()},
            "differences": differences,
        }

    def notes(self) -> list[dict[str, str]]:
        """A note that not all models share says whose it is."""
        each = {name: results.document["notes"] for name, results in self.models.items()}
        shared = [note for note in each[self.baseline] if all(note in notes for notes in each.values())]
        own = [
            note | {"message": f"{name}: {note['message']}"}
            for name, notes in each.items()
            for note in notes
            if note not in shared
        ]
        general = list(dict.fromkeys(note for pair in self.pairs.values() for note in pair.on_silence()))
        if self.options.require:
            message = f"The requirements judge only the last model, {quoted(self.last)}."
            general.append(Note("last_model_judged", message))
        return [*shared, *own, *plain(general)]

    def flips(self) -> "pl.DataFrame":
        import polars as pl

        return pl.concat(
            pair.flips().select(pl.lit(name).alias("model"), pl.all()) for name, pair in self.pairs.items()
        )


def compared(runs: Mapping[str, Run], options: AnalysisOptions) -> ComparisonResults | ModelResults:
    if len(runs) > 2:
        return ModelResults(runs, options)
    (old_name, old), (new_name, new) = runs.items()
    return ComparisonResults(old, new, options, (old_name, new_name))


def correct_over_models(parts: Sequence[Mapping[str, Any]]) -> None:
    """Holm's correction of each p-value, over the models that have that figure. `parts` are laid out alike."""
    if all("change" in part and not isinstance(part["change"], dict) for part in parts):
        corrected = plain(holm(np.array([part["p"] for part in parts], float)))
        for part, p in zip(parts, corrected, strict=True):
            part["p"] = p  # type: ignore[index]
        return
    for key in {key for part in parts for key, value in part.items() if isinstance(value, dict)}:
        correct_over_models([part[key] for part in parts if key in part])


def on_shared_rows(runs: Mapping[str, Run]) -> dict[str, Run]:
    """Of models from one table, each of which has dropped its own incomplete rows: the rows that all have kept."""
    tasks = [ItemTask.require(run.task, "A comparison") for run in runs.values()]
    dropped = np.unique(np.concatenate([task.items.dropped for task in tasks]))
    if all(len(task.items.dropped) == len(dropped) for task in tasks):
        return dict(runs)
    shared = {}
    for (name, run), task in zip(runs.items(), tasks, strict=True):
        rows = np.flatnonzero(~np.isin(task.items.places(np.arange(task.size)), dropped))
        message = f"Every model is evaluated on the {counted(len(rows), 'row')} that none of them lacks."
        data = task.data[rows].with_notes([Note("shared_rows", message)])
        shared[name] = run.with_task(task.with_data(data.with_items(replace(data.items, dropped=dropped))))
    return shared
