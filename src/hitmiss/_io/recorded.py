"""How a run's input was read, so that a training set, a pool or the truth's own file is read in the same way."""

import glob
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hitmiss._core.labels import by_spelling, spelling_key
from hitmiss._core.run import Run
from hitmiss._io.files import Reading, is_glob, is_path
from hitmiss._tasks.classification.spellings import core_of

if TYPE_CHECKING:
    from hitmiss._io.label_tables import Choices

# The keywords that may name files. Among a run's inputs, NAME_path has their absolute paths, one a line.
PATH_KEYWORDS = (
    *("truth", "pred", "cells", "images", "meta", "names", "truth_names"),
    *("class_map", "only_images", "image_labels", "hierarchy"),
)


def absolute_paths(arguments: Mapping[str, object]) -> dict[str, str]:
    """So that the files are found again, and spared, from any working folder."""
    found = {}
    for name in PATH_KEYWORDS:
        value = arguments.get(name)
        is_shards = name in ("truth", "pred") and isinstance(value, list | tuple) and value and is_file_name(value[0])
        values: Sequence[Any] = value if is_shards else [value]  # type: ignore[assignment]
        if paths := [absolute(os.fspath(each)) for each in values if is_file_name(each)]:
            found[f"{name}_path"] = "\n".join(paths)
    return found


def is_file_name(value: object) -> bool:
    return is_path(value) and (os.path.exists(value) or is_glob(value))


def absolute(path: str) -> str:
    return os.path.join(glob.escape(os.getcwd()), path) if is_glob(path) else os.path.abspath(path)


def paths_of(run: Run, name: str) -> list[str]:
    """The files, folders and globs that a keyword named."""
    if name != "truth" and f"{name}_path" in run.inputs:
        return run.inputs[f"{name}_path"].splitlines()

    # Files saved by version 0.2 have only the truth's absolute path, and join those of merged parts with commas.
    def listed(key: str) -> list[str]:
        text = run.inputs.get(key, "")
        return list(filter(None, {*text.splitlines(), *text.split(", ")}))

    truths = [Path(path) for path in listed("truth_path")]
    if name == "truth" and truths:
        return list(map(str, truths))
    depths = {len(Path(os.path.normpath(path)).parts) for path in listed("truth")}
    folders = {Path(), *(Path(*truth.parts[:-depth]) for truth in truths for depth in depths if depth)}
    return [str(folder / path) for folder in folders for path in listed(name)]


def reading_of(run: Run) -> Reading:
    return Reading(run.inputs.get("encoding"))


def box_format_of(run: Run, side: str) -> str | None:
    """`side` is "truth" or "pred"."""
    return run.inputs.get(f"{side}_box_format") or run.inputs.get("box_format")


def names_file_of(run: Run) -> str:
    """The path that was given for the names of the truth's classes, or ""."""
    return run.inputs.get("truth_names") or run.inputs.get("names", "")


def choices_of(run: Run) -> "Choices":
    """Among the inputs, `truth` and `pred` are the files, and Python's keywords are plurals."""
    from hitmiss._io.label_tables import COLUMN_OPTIONS, Choices

    given = {**run.inputs, "truth": run.inputs.get("truth_column"), "pred": run.inputs.get("pred_column")}
    named: dict[str, Any] = {name: given.get(name) or given.get(f"{name}s") for name in COLUMN_OPTIONS}
    named["score_prefix"], named["pred_prefix"] = given.get("score_prefix"), given.get("pred_prefix")  # "" counts
    return Choices(**named)


def renaming_of(run: Run) -> Callable[[str], str]:
    """From a label to the run's name for its class: under --class-map, and in whichever spelling."""
    wanted = run.wanted
    known = dict.fromkeys((*wanted.renames, *run.task.classes, *wanted.exclude))

    def key(label: str) -> str:
        return spelling_key(core_of(label))

    spellings = {
        each: names[0] for each, names in by_spelling(known, key).items() if len(set(map(wanted.rename, names))) == 1
    }
    return lambda label: wanted.rename(label if label in known else spellings.get(key(label), label))
