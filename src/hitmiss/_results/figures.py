"""The averages over the classes."""

from collections.abc import Mapping

import numpy as np

from hitmiss._core.arrays import Array, mean_of_defined
from hitmiss._core.counts import pooled
from hitmiss._core.metric import Sample, values_of
from hitmiss._core.run import Run
from hitmiss._core.task import Figures, Task
from hitmiss._stats.intervals import averaged_metrics


def averages(run: Run, classes: Mapping[str, Array]) -> dict[str, Figures]:
    task = run.task
    counts = task.of_shown(task.counts(run.threshold))
    all_classes = Sample(pooled(counts), counts, task.size, zero_division=run.zero_division)
    micro = values_of(averaged_metrics(task), all_classes) | task.micro_areas()
    table, support = task.of_shown(np.array([classes[key] for key in micro], float)), task.of_shown(classes["support"])
    return {
        "macro": dict(zip(micro, mean_of_defined(table).tolist(), strict=True)),
        "micro": micro,
        "weighted": dict(zip(micro, mean_of_defined(table, support).tolist(), strict=True)),
    }


def of_shown(task: Task, by_name: dict[str, Figures]) -> dict[str, Figures]:
    return by_name if task.only is None else {name: by_name[name] for name in task.shown_classes if name in by_name}
