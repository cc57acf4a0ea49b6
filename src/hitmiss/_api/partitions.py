"""A classifier's table in parts."""

import os
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from hitmiss._api.classifier_settings import Settings
from hitmiss._api.dask_cluster import cluster, files_of, reduced
from hitmiss._api.runs import listed
from hitmiss._core.items import Items
from hitmiss._core.labels import ClassFilter
from hitmiss._core.messages import InputError
from hitmiss._core.run import Run
from hitmiss._core.task import Threshold
from hitmiss._io.files import PathLike, Reading, is_path
from hitmiss._io.label_tables import Choices, from_tables
from hitmiss._io.tables import of_frame
from hitmiss._io.tables.parquet import Part, RowRange, parts_in, runs_of_rows
from hitmiss._options import Options
from hitmiss._tasks.classification.column_names import require_column_order
from hitmiss._tasks.classification.infer_task import classifier
from hitmiss._tasks.classification.predictions import Predictions
from hitmiss._tasks.classification.streaming_summary import StreamingSummary, representative_rows


def classify_parts(source: Any, settings: Settings, scheduler: Any) -> Run:
    options = settings.options
    with cluster(scheduler) as workers:
        if hasattr(source, "to_delayed"):
            jobs = source.to_delayed()
            rows = reduced(len, jobs, workers, sum)
        elif is_path(source):
            jobs = [rows for part in parquet_parts(source) for rows in runs_of_rows(part)]
            rows = sum(part.count for part in jobs)
        else:
            raise InputError("scheduler= is for a Dask frame or Parquet files.")
        if not rows:
            raise InputError("There are no items to evaluate.")
        read = partial(read_part, settings)
        if rows <= options.keep_rows:
            return settings.run_of(reduced(partial(whole_part, read), jobs, workers).without_repeats())
        # Workers must agree on the classes and the task before they count, so a first pass finds those.
        sample = reduced(partial(representative_part, read, settings), jobs, workers, joined_representatives)
        bare = replace(settings, options=options.without(Options.text, Options.keep_columns))
        told = bare.run_of_task(settings.checked_task(sample))
        binomial = options.weights is None and options.groups is None
        digest = reduced(partial(summary_part, read, settings, sample, told.stated_threshold, binomial), jobs, workers)
    return replace(told, task=digest)


def parquet_parts(source: PathLike) -> list[Part]:
    """Of a file, a folder or a glob. In a glob, the folders from the first wildcard on may be partitions."""
    root = Path(os.path.abspath(source))
    while not root.is_dir():
        root = root.parent
    parts = []
    for path in files_of(source):
        files = [part.path for part in parts_in(path)] if os.path.isdir(path) else [path]
        parts += [Part(file, str(root)) for file in files]
    return parts


def read_part(settings: Settings, part: Any) -> Predictions | None:
    table = part.read() if isinstance(part, RowRange) else of_frame(part)
    if not len(table):
        return None
    return from_tables(
        table,
        None,
        Choices.of(settings.options),
        settings.rules,
        settings.options.multilabel,
        Reading(),
        settings.wanted,
        listed(settings.options.keep_columns),
        repeats_allowed=True,
    )


def whole_part(read: Any, part: Any) -> Predictions | None:
    data = read(part)
    return data and data.with_items(replace(data.items, columns=dict(data.items.columns)))


def bare_part(read: Any, settings: Settings, part: Any) -> Predictions | None:
    """Filtered, and without what a summary has no use for. A class that this part lacks is no cause for a note."""
    if (data := read(part)) is None:
        return None
    data = data.with_items(Items(data.items.count, weights=data.items.weights))
    kept = data.kept(settings.wanted) if settings.wanted else data
    return kept if kept.items.count else None


def representative_part(read: Any, settings: Settings, part: Any) -> Predictions | None:
    data = bare_part(read, settings, part)
    return data and representative_rows(data)


def joined_representatives(parts: list[Predictions]) -> Predictions:
    return representative_rows(Predictions.joined(parts))


def summary_part(
    read: Any, settings: Settings, sample: Predictions, threshold: Threshold, binomial: bool, part: Any
) -> StreamingSummary | None:
    if (data := bare_part(read, settings, part)) is None:
        return None
    require_column_order(data, ClassFilter(), labels_are_text=False)
    task = settings.checked_task(Predictions.joined([sample, data]))[sample.items.count + np.arange(data.items.count)]
    whole = classifier(sample)
    task.classes, task.only = whole.classes, whole.only  # each part would pick its own spellings
    return StreamingSummary.of(task, threshold, binomial)
