"""What the truth of any task can do with verdicts."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path

from hitmiss._core.data import ItemData
from hitmiss._core.labels import ClassFilter
from hitmiss._core.messages import Note
from hitmiss._core.run import Run
from hitmiss._review.fixed_labels.spellings import FileSpellings
from hitmiss._review.verdicts import Verdicts


class Truth(ABC):
    def __init__(self, run: Run, spellings: FileSpellings | None):
        """`spellings` are those of the user's file, if that still holds the labels that were evaluated."""
        renamed = map(run.wanted.rename, run.class_names.values())
        self.run = run
        # A verdict may name any of these classes, even one that the run leaves out.
        self.classes = {*run.task.classes, *renamed, *run.wanted.exclude, *(spellings.by_class if spellings else ())}
        self.kept_classes = ClassFilter(only=run.wanted.only, exclude=run.wanted.exclude)

    @abstractmethod
    def fixed(self, judged: Sequence[Verdicts]) -> ItemData:
        """The run's data with the labels fixed, exactly as a new run would read it from what `write` writes."""

    @abstractmethod
    def write(self, judged: Sequence[Verdicts], path: Path) -> list[Note]: ...


def exported(path: Path, form: str, caveat: str = "") -> Note:
    message = (
        f"{path} is {form} made from the loaded data, not a copy of the original: it holds only the items, classes "
        f"and fields that were evaluated. {caveat}"
    )
    return Note("fixed_labels_exported", message.strip())
