"""Where a report came from: its title, its settings, and the command that gives its metrics again."""

import os
import shlex
from collections.abc import Collection, Mapping, Sequence
from pathlib import PurePath
from typing import Any

from hitmiss._core.run import Run
from hitmiss._core.task import is_unknown
from hitmiss._options import Option, Options, Role
from hitmiss._options.table import ANALYSIS_KEYWORDS
from hitmiss._report.formatting import in_words
from hitmiss._report.page.packing import Json
from hitmiss._results.results import Results

LONGEST_SETTING = 300
OUTPUTS = [option for option in Options.table() if option.role is Role.WRITING]
# The page's slider and its fields take the place of these.
DECISION = (
    Options.threshold,
    Options.cost_fp,
    Options.cost_fn,
    Options.prevalence,
    Options.best_f1,
    Options.best_youden,
    Options.budget,
)


def file_title(paths: str | tuple[str, ...]) -> str:
    """With its folder, since models and data sets are often told apart by that alone."""
    if isinstance(paths, tuple):
        return file_title(paths[0]) + (f" and {len(paths) - 1:,} more" if len(paths) > 1 else "")
    return "/".join(PurePath(paths).parts[-2:]).lstrip("/")


def model_name(run: Run) -> str | None:
    """The file that holds the predictions."""
    options = run.provenance.options
    path = options.pred or options.cells
    if path is None and run.provenance.command == "classify":
        path = options.truth  # its one table
    return file_title(path) if path else None


def default_title(run: Run) -> str:
    model, options = model_name(run), run.provenance.options
    if model and options.truth and options.pred:
        return f"{model} on {file_title(options.truth)}"
    return model or run.task.profile.title


def asked(results: Results) -> dict[str, object]:
    """The keywords of the analysis that are not at their defaults, less any data in memory."""
    given = {option: value for option, value in results.options.stated().items() if option.name in ANALYSIS_KEYWORDS}
    return {
        option.name: os.fspath(value) if isinstance(value, os.PathLike) else value
        for option, value in given.items()
        if isinstance(value, str | int | float | os.PathLike) and value != option.default
    }


def settings_of(run: Run, more: Mapping[str, object]) -> dict[str, str]:
    """What it takes to get the same result again."""
    task = run.task
    # The paths are as they were typed: absolute ones may tell more of the author's machine than the command does.
    stated = {**run.provenance.options.given, "columns_used": run.provenance.columns_used or None}
    found: dict[str, object] = {**stated, **task.settings, "zero_division": run.zero_division}
    if task.positive is not None and task.profile.names_classes:
        found["positive"] = task.classes[task.positive]
    if not is_unknown(run.threshold):
        found["threshold"] = run.named_threshold or run.stated_threshold

    def text_of(value: object) -> str:
        text = ", ".join(value) if isinstance(value, tuple) and isinstance(value[0], str) else str(value) or '""'
        return text if len(text) <= LONGEST_SETTING else f"{text[:LONGEST_SETTING]}…"

    return {in_words(name): text_of(value) for name, value in (found | dict(more)).items() if value is not None}


def partitioned(arguments: Sequence[str], options: Collection[Option[Any]]) -> tuple[list[str], list[str]]:
    """The arguments that are none of these options, and those that are, with their values."""
    by_flag = {option.flag: option for option in options}
    others: list[str] = []
    taken: list[str] = []
    value_follows = False
    for argument in arguments:
        is_taken = value_follows or argument.partition("=")[0] in by_flag
        (taken if is_taken else others).append(argument)
        value_follows = not value_follows and argument in by_flag and not by_flag[argument].is_switch
    return others, taken


def command_of(results: Results, arguments: Sequence[str] | None) -> Json:
    if arguments is None:
        keywords = ", ".join(f"{name}={value!r}" for name, value in asked(results).items())
        return {"isShell": False, "given": f"ev.to_dict({keywords})", "base": "ev", "givenThreshold": ""}
    given = partitioned(arguments, OUTPUTS)[0]
    return {
        "isShell": True,
        "given": shlex.join(["hitmiss", *given]),
        "base": shlex.join(["hitmiss", *partitioned(given, DECISION)[0]]),
        "givenThreshold": shlex.join(partitioned(given, [Options.threshold])[1]),
    }


def review_command(arguments: Sequence[str] | None) -> str:
    """What to run on a downloaded file of verdicts."""
    if arguments is None:
        return 'ev.to_dict(verdicts="verdicts.csv")["corrected"]'
    given = partitioned(arguments, [*OUTPUTS, Options.verdicts])[0]
    return shlex.join(["hitmiss", *given, Options.verdicts.flag, "verdicts.csv", Options.fixed_labels.flag, "PATH"])
