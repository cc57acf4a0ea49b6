"""Where a report came from: its title, its settings, and the command that gives its figures again."""

import os
import shlex
from collections.abc import Collection, Mapping, Sequence
from dataclasses import fields
from pathlib import PurePath

from hitmiss._core.run import Run
from hitmiss._core.task import is_unknown
from hitmiss._report.formatting import in_words
from hitmiss._report.page.packing import Json
from hitmiss._results.results import Results

LONGEST_SETTING = 300
OUTPUTS = (
    *("--report", "--report-size", "--title", "--plots", "--save", "--save-thresholds"),
    *("--errors", "--review", "--label-issues", "--fixed-labels"),
)
DECISION = ("--threshold", "--cost-fp", "--cost-fn", "--prevalence", "--best-f1", "--best-youden", "--budget")
SWITCHES = ("--best-f1", "--best-youden")


def file_title(path: str) -> str:
    """With its folder, since models and data sets are often told apart by that alone."""
    return "/".join(PurePath(path).parts[-2:]).lstrip("/")


def model_name(run: Run) -> str | None:
    """The file that holds the predictions."""
    path = run.inputs.get("pred") or run.inputs.get("cells")
    if path is None and run.task.has_tn:
        path = run.inputs.get("truth")  # a classifier's one table
    return file_title(path) if path else None


def default_title(run: Run) -> str:
    model, truth = model_name(run), run.inputs.get("truth")
    if model and truth and "pred" in run.inputs:
        return f"{model} on {file_title(truth)}"
    return model or run.task.profile.title


def asked(results: Results) -> dict[str, object]:
    """The options that are not at their defaults, less any data in memory."""
    options, found = results.options, dict[str, object]()
    for option in fields(options):
        value = getattr(options, option.name)
        if value is not option.default and isinstance(value, str | int | float | os.PathLike):
            found[option.name] = os.fspath(value) if isinstance(value, os.PathLike) else value
    return found


def settings_of(run: Run, more: Mapping[str, object]) -> dict[str, str]:
    """What it takes to get the same result again."""
    task = run.task
    # Absolute paths may tell more of the author's machine than the command does.
    inputs = {name: value for name, value in run.inputs.items() if not name.endswith("_path")}
    found: dict[str, object] = {**inputs, **task.settings, "zero_division": run.zero_division}
    if task.positive is not None and task.profile.names_classes:
        found["positive"] = task.classes[task.positive]
    if not is_unknown(run.threshold):
        found["threshold"] = run.named_threshold or run.stated_threshold

    def text_of(value: object) -> str:
        text = str(value) or '""'
        return text if len(text) <= LONGEST_SETTING else f"{text[:LONGEST_SETTING]}…"

    return {in_words(name): text_of(value) for name, value in (found | dict(more)).items() if value is not None}


def partitioned(arguments: Sequence[str], options: Collection[str]) -> tuple[list[str], list[str]]:
    """The arguments that are none of these options, and those that are, with their values."""
    others: list[str] = []
    taken: list[str] = []
    value_follows = False
    for argument in arguments:
        is_taken = value_follows or argument.partition("=")[0] in options
        (taken if is_taken else others).append(argument)
        value_follows = not value_follows and argument in options and argument not in SWITCHES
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
        "givenThreshold": shlex.join(partitioned(given, ["--threshold"])[1]),
    }


def review_command(arguments: Sequence[str] | None) -> str:
    """What to run on a downloaded file of verdicts."""
    if arguments is None:
        return 'ev.to_dict(verdicts="verdicts.csv")["corrected"]'
    given = partitioned(arguments, [*OUTPUTS, "--verdicts"])[0]
    return shlex.join(["hitmiss", *given, "--verdicts", "verdicts.csv", "--fixed-labels", "PATH"])
