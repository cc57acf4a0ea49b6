"""A task and the settings under which it is read. An evaluation is a run, and a saved file holds one."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
from msgspec import field
from msgspec.structs import replace

from hitmiss._core.frozen import Frozen
from hitmiss._core.labels import ClassFilter, class_name
from hitmiss._core.messages import InputError, Note, quoted, some
from hitmiss._core.provenance import Provenance
from hitmiss._core.task import Task, Threshold, is_unknown
from hitmiss._options import Options, Subject, either

MOVING = either(Options.threshold.flag, ".at(threshold)")


class Run(Frozen):
    task: Task
    given_threshold: Threshold = None
    zero_division: float | None = None
    wanted: ClassFilter = field(default_factory=ClassFilter)  # already applied; parts must agree on it
    image_files: str | None = None
    opened_from: str | None = None  # the saved file, which only another save may overwrite
    model: object = None  # that made the predictions, if hitmiss ran it; never saved
    provenance: Provenance = field(default_factory=Provenance)
    notes: tuple[Note, ...] = ()
    class_names: Mapping[str, str] = field(default_factory=dict)  # by number, to read the training labels alike
    predicted_names: Mapping[str, str] = field(default_factory=dict)  # by number, to read more predictions alike
    text_column: str | None = None  # of the items: shown with their errors, and used to group them
    kept_columns: tuple[str, ...] = ()  # of the items: shown with their errors

    def __post_init__(self) -> None:
        if np.ndim(self.zero_division) or self.zero_division not in (None, 0, 1):  # type: ignore[arg-type]
            raise InputError(f"{Options.zero_division} must be 0 or 1, but is {self.zero_division!r}.")

    @property
    def stated_threshold(self) -> Threshold:
        return self.task.default_threshold if self.given_threshold is None else self.given_threshold

    @cached_property
    def threshold(self) -> Threshold:
        """What the scores are compared with. For 32-bit scores, a stated 0.7 is their own 0.699999988."""
        stated = self.stated_threshold
        return self.task.cutoffs(self.task.stated(stated) if isinstance(stated, float) else stated)

    @property
    def named_threshold(self) -> float | dict[str, float] | None:
        """As it was given, in a form that fits a task with other classes."""
        given = self.given_threshold
        return dict(zip(self.task.classes, given, strict=True)) if isinstance(given, tuple) else given

    @property
    def shown_columns(self) -> tuple[str, ...]:
        """The only columns of the items that may leave with their errors, in a table or a report."""
        text = () if self.text_column is None else (self.text_column,)
        return tuple(dict.fromkeys((*text, *self.kept_columns)))

    def at(self, threshold: float | Mapping[Any, float] | None) -> "Run":
        notes = tuple(note for note in self.notes if note.code != "threshold_classes")
        if threshold is None:
            return replace(self, given_threshold=None, notes=notes)
        if not isinstance(threshold, Mapping):
            self.task.require_movable(finite(threshold))
            return replace(self, given_threshold=finite(threshold), notes=notes)
        classes, positive, judged = self.task.classes, self.task.positive, self.task.judged
        given = {class_name(name): finite(value) for name, value in threshold.items()}
        lacking = [name for name in judged if name not in given]
        if len(lacking) == len(judged):
            raise InputError(f"The thresholds are for {some(given) or 'nothing'}, not for {some(judged)}.")
        if positive is not None:
            return self.at(given[classes[positive]])
        if strangers := sorted(set(given).difference(classes)):
            notes += (Note("threshold_classes", f"There are thresholds for {some(strangers)}, which the data lacks."),)
        self.task.require_movable(tuple(map(given.get, classes)))
        if lacking:
            given = self._present_thresholds(lacking) | given
            notes += (
                Note("threshold_classes", f"No threshold was given for {some(lacking)}, so theirs is unchanged."),
            )
        return replace(self, given_threshold=tuple(given[name] for name in classes), notes=notes)

    def with_task(self, task: Task) -> "Run":
        """At the same threshold, though the task may have other classes."""
        return replace(self, task=task, given_threshold=None).at(self.named_threshold)

    def _present_thresholds(self, lacking: list[str]) -> dict[str, float]:
        present = self.stated_threshold
        if is_unknown(present):
            raise InputError(f"No threshold is given for {some(lacking)}. Give one for every class.")
        if present is None:  # one that lets every answer stand
            present = min(0.0, float(self.task.curve().thresholds[-1]))
        return dict(zip(self.task.classes, np.broadcast_to(present, len(self.task.classes)).tolist(), strict=True))

    def require_counts(self, view: Subject) -> None:
        if self.task.population and not self.task.has_counts:
            self.task.refuse(view)
        if not self.task.has_counts:
            raise InputError(f"{view} needs counts, and the matrix holds shares. Give the counts.")
        if is_unknown(self.threshold):
            raise InputError(f"{view} needs a threshold, since the scores leave [0, 1]. Give one with {MOVING}.")


def finite(threshold: Any) -> float:
    try:
        if np.isfinite(value := float(threshold)):
            return value
    except (TypeError, ValueError, OverflowError):
        pass
    raise InputError(f"A threshold must be a finite number, such as 0.5, but is {quoted(threshold)}.")
