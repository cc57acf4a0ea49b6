"""What every form of the truth can do with verdicts."""

import os
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

from hitmiss._core.data import ItemData
from hitmiss._core.labels import ClassFilter
from hitmiss._core.messages import InputError, Note, quoted, some
from hitmiss._core.run import Run
from hitmiss._io.files import PathLike
from hitmiss._review.verdicts import Verdicts


class Truth(ABC):
    def __init__(self, run: Run):
        self.run = run

    @classmethod
    @abstractmethod
    def open(cls, run: Run) -> Self | None:
        """None unless the run's truth has this form, and still holds the labels that were evaluated."""

    @abstractmethod
    def fixed(self, judged: Sequence[Verdicts]) -> ItemData:
        """The run's data with the labels fixed, exactly as a new run would read it from what `write` writes."""

    @abstractmethod
    def write(self, judged: Sequence[Verdicts], path: Path) -> list[Note]: ...

    def classes(self) -> set[str]:
        """Those that a verdict may name."""
        renamed = map(self.run.wanted.rename, self.run.class_names.values())
        return {*self.run.task.classes, *renamed, *self.run.wanted.exclude}

    def originals(self) -> list[Path]:
        """The files and folders that were read, which must stay as they are."""
        named = (self.run.inputs.get(key) for key in ("truth_path", "truth", "pred"))
        return [Path(name) for name in named if name and os.path.exists(name)]

    @property
    def kept_classes(self) -> ClassFilter:
        """The run's filter, for classes that are renamed already. A fixed label may be one that it leaves out."""
        return ClassFilter(only=self.run.wanted.only, exclude=self.run.wanted.exclude)


def exported(path: PathLike, form: str, caveat: str = "") -> Note:
    message = (
        f"{path} is {form} made from the loaded data, not a copy of the original: it holds only the items, classes "
        f"and fields that were evaluated. {caveat}"
    )
    return Note("fixed_labels_exported", message.strip())


class Spellings:
    """How a file writes each class: as a number, in another case, or under a name that --class-map changes."""

    def __init__(self, wanted: ClassFilter, meanings: Mapping[str, str], uses: Mapping[str, int]):
        """`meanings` are the classes of the file's labels, before any renaming."""
        self.wanted, self.meanings, self.uses = wanted, meanings, Counter(uses)
        self.notes: list[Note] = []
        self.by_class: dict[str, list[str]] = {}
        for cell, name in meanings.items():
            self.by_class.setdefault(self.wanted.rename(name), []).append(cell)

    def class_of(self, cell: str) -> str:
        return self.wanted.rename(self.meanings.get(cell, cell))

    def of(self, name: str) -> str | None:
        """None if the file has no label for this class."""
        cells = self.by_class.get(name, [])
        cells = [cell for cell in cells if self.meanings[cell] == name] or cells
        chosen = max(cells, key=self.uses.__getitem__, default=None)
        merged = dict.fromkeys(self.meanings[cell] for cell in cells)
        if chosen is not None and len(merged) > 1:
            message = (
                f"--class-map merges {some(merged)} into {quoted(name)}, and no verdict says which one is right. "
                f"The fixed labels of that class were written as the commonest, {quoted(self.meanings[chosen])}."
            )
            if (note := Note("fixed_labels_merged", message)) not in self.notes:
                self.notes.append(note)
        return chosen

    def new_name(self, name: str) -> str:
        """A name that is read as this class, for a file that has none."""
        for candidate in (name, *self.wanted.renames):
            if self.wanted.rename(candidate) == name:
                return candidate
        raise InputError(f"--class-map turns {quoted(name)} into another class, so no label can be written for it.")
