"""Small checks and records of the arguments that the entry points share."""

import operator
import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, SupportsIndex

from hitmiss._core.abilities import ItemTask
from hitmiss._core.messages import InputError
from hitmiss._core.run import Run
from hitmiss._io.meta import column_name
from hitmiss._io.recorded import absolute_paths

LONGEST_LIST = 50
RECORDED_ELSEWHERE = ("threshold", "zero_division", "shape", "protocol", "iou", "max_dets", "scheduler")


def described(arguments: Mapping[str, Any]) -> dict[str, str]:
    """The files and options of a call, for a report to say what reproduces it. Data in memory is left out."""
    found: dict[str, str] = {}
    for name, value in arguments.items():
        if value is None or name in RECORDED_ELSEWHERE:
            continue
        if name == "columns":
            found |= {f"{key}_column" if key in ("truth", "pred") else key: str(x) for key, x in value.items()}
        elif is_worth_recording(name, value):
            found[name] = str(value)
    return found | absolute_paths(arguments)


def is_worth_recording(name: str, value: object) -> bool:
    if isinstance(value, str | int | float | os.PathLike):
        return bool(value)
    lists_classes = name in ("classes", "only", "exclude", "class_map")
    return lists_classes and isinstance(value, list | tuple | dict) and len(value) <= LONGEST_LIST


def whole_number(value: SupportsIndex, option: str) -> int:
    try:
        return operator.index(value)
    except TypeError:
        raise InputError(f"{option} must be a whole number, but is {value!r}.") from None


def with_shown_columns(run: Run, text: str | None, keep_columns: str | Iterable[str] | None) -> Run:
    """Name the columns of the items that are shown with their errors."""

    def known(name: str, option: str) -> str:
        return column_name(ItemTask.require(run.task, option).items, name, option)

    if text is not None:
        run = replace(run, text_column=known(text, "--text"))
    if keep_columns is not None:
        names = keep_columns.split(",") if isinstance(keep_columns, str) else keep_columns
        run = replace(run, kept_columns=tuple(known(name, "--keep-columns") for name in names))
    return run
