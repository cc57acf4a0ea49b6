"""The steps that every entry point shares: keywords become options, and options finish a run."""

import operator
import os
from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any

from msgspec.structs import replace

from hitmiss._core.abilities import ItemTask
from hitmiss._core.messages import InputError
from hitmiss._core.run import Run
from hitmiss._core.task import Task
from hitmiss._io.files import Reading, is_path
from hitmiss._io.meta import column_name, grouped_by, with_meta
from hitmiss._io.side_files import class_filter, read_thresholds
from hitmiss._metrics.on_request import with_requested_metrics
from hitmiss._options import Option, Options


def options_of(keywords: Mapping[str, Any]) -> Options:
    """Checks the types that the command's parser would have checked."""
    given = {name: value for name, value in keywords.items() if value is not None and name != "self"}
    return Options({name: checked(Options.named(name), value) for name, value in given.items()})


def checked(option: Option[Any], value: Any) -> Any:
    if option.is_switch:
        if not (isinstance(value, Integral) or getattr(value, "ndim", None) == 0):
            raise InputError(f"{option.subject} is True or False, but got the type {type(value).__name__}.")
        return bool(value)
    if option.parse is int:
        try:
            return operator.index(value)
        except TypeError:
            raise InputError(f"{option} must be a whole number, but is {value!r}.") from None
    return value


def adjusted(run: Run, options: Options) -> Run:
    """Applies the options to a run that was not read with them: a saved one, a merged one, or a matrix."""
    reading = Reading(options.encoding)
    task, wanted = run.task, class_filter(options, reading)
    if options.groups is not None or options.meta is not None:
        task = with_columns(task, options, reading)
    if wanted:
        task = task.filtered(wanted)
    if task is not run.task:
        run = replace(run.with_task(task), wanted=task.dropped_by(wanted) or run.wanted)
    return finished(replace(run, notes=(*run.notes, *reading.notes)), options)


def with_columns(task: Task, options: Options, reading: Reading) -> Task:
    item_task = ItemTask.require(task.labelled, Options.groups if options.meta is None else Options.meta)
    items = task.population.items if task.population else item_task.items
    if options.meta is not None:
        items = with_meta(items, options.meta, item_task.file_names, reading)
    if options.groups is not None:
        items = grouped_by(items, options.groups)
    if task.population:
        from hitmiss._tasks.classification.partial_labels import with_population_items

        return with_population_items(task.data, items)
    return item_task.with_items(items)


def finished(run: Run, options: Options) -> Run:
    """Applies the options that leave the task as it is, and records all of them."""
    run = replace(
        run,
        zero_division=run.zero_division if options.zero_division is None else options.zero_division,
        image_files=run.image_files if options.images is None else os.path.abspath(options.images),
        provenance=run.provenance.with_options(options),
    )
    run = with_shown_columns(with_requested_metrics(run), options.text, options.keep_columns)
    return run if options.threshold is None else moved(run, options.threshold)


def moved(run: Run, threshold: Any) -> Run:
    return run.at(read_thresholds(threshold) if is_path(threshold) else threshold)


def listed(names: str | Iterable[str] | None) -> tuple[str, ...]:
    return () if names is None else tuple(names.split(",") if isinstance(names, str) else map(str, names))


def with_shown_columns(run: Run, text: str | None, keep_columns: str | Iterable[str] | None = None) -> Run:
    """Names the columns of the items that are shown with their errors."""

    def known(name: str, option: Option[Any]) -> str:
        return column_name(ItemTask.require(run.task.labelled, option).items, name, option)

    if text is not None:
        run = replace(run, text_column=known(text, Options.text))
    if keep_columns is not None:
        run = replace(run, kept_columns=tuple(known(name, Options.keep_columns) for name in listed(keep_columns)))
    return run
