"""How a run's input was read, so that a training set, a pool or the truth's own file is read in the same way."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from hitmiss._core.labels import spelled_alike
from hitmiss._core.run import Run
from hitmiss._io.files import Reading

if TYPE_CHECKING:
    from hitmiss._io.label_tables import Choices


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
    """From a label to the run's name for its class, under --class-map and in any letter case that means the same."""
    classes = run.task.classes
    spellings = {} if spelled_alike(classes) else {name.casefold(): name for name in classes}

    def rename(label: str) -> str:
        name = run.wanted.rename(label)
        return spellings.get(name.casefold(), name)

    return rename
