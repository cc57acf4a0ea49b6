"""The shared options, applied to a run that already exists: a saved one, a merged one, or a matrix."""

import os
from collections.abc import Iterable
from dataclasses import replace

from hitmiss._api.evaluation import moved
from hitmiss._api.inputs import described, with_shown_columns
from hitmiss._api.types import AnyThreshold, ClassList, ClassMap
from hitmiss._core.abilities import ItemTask
from hitmiss._core.run import Run
from hitmiss._core.task import Task
from hitmiss._io.files import PathLike, Reading
from hitmiss._io.side_files import class_filter


def adjusted(
    run: Run,
    *,
    threshold: AnyThreshold = None,
    zero_division: float | None = None,
    class_map: ClassMap | None = None,
    only: ClassList | None = None,
    exclude: ClassList | None = None,
    group: str | None = None,
    meta: PathLike | None = None,
    images: PathLike | None = None,
    text: str | None = None,
    keep_columns: str | Iterable[str] | None = None,
    encoding: str | None = None,
) -> Run:
    inputs, reading = {**run.inputs, **described(locals())}, Reading(encoding)
    task, wanted = run.task, class_filter(class_map, only, exclude, reading)
    if group is not None or meta is not None:
        task = with_columns(task, group, meta, reading)
    if wanted:
        task = task.filtered(wanted)
    if task is not run.task:
        run = replace(run.with_task(task), wanted=task.dropped_by(wanted) or run.wanted)
    run = replace(
        run,
        zero_division=run.zero_division if zero_division is None else zero_division,
        pictures=run.pictures if images is None else os.path.abspath(images),
        inputs=inputs,
        notes=(*run.notes, *reading.notes),
    )
    run = with_shown_columns(run, text, keep_columns)
    return run if threshold is None else moved(run, threshold)


def with_columns(task: Task, group: str | None, meta: PathLike | None, reading: Reading) -> Task:
    from hitmiss._io.meta import grouped_by, with_meta

    item_task = ItemTask.require(task, "--group" if meta is None else "--meta")
    items = item_task.items
    if meta is not None:
        items = with_meta(items, meta, item_task.file_names, reading)
    return item_task.with_items(items if group is None else grouped_by(items, group))
