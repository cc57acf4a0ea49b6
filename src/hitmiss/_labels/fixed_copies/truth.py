"""What the truth of any task can do with verdicts, and how its file spells each class."""

import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from hitmiss._core.data import ItemData
from hitmiss._core.labels import ClassFilter
from hitmiss._core.messages import InputError, Note, quoted, some
from hitmiss._core.run import Run
from hitmiss._io.recorded import renaming_of
from hitmiss._labels.verdicts import Verdicts
from hitmiss._options import Options

FLAG_WORDS = (("false", "true"), ("no", "yes"))


class FileSpellings:
    def __init__(self, run: Run, meanings: Mapping[str, str], uses: Mapping[str, int]):
        """`meanings` are the classes of the file's labels, before any renaming."""
        self.wanted, self.rename, self.meanings, self.uses = run.wanted, renaming_of(run), meanings, Counter(uses)
        self.notes: list[Note] = []
        self.by_class: dict[str, list[str]] = {}
        for label in meanings:
            self.by_class.setdefault(self.class_of(label), []).append(label)

    def class_of(self, label: str) -> str:
        return self.rename(self.meanings.get(label, label))

    def of(self, name: str) -> str | None:
        """The commonest label of this class. None if the file has none."""
        labels = self.by_class.get(name, [])
        labels = [label for label in labels if self.meanings[label] == name] or labels
        chosen = max(labels, key=self.uses.__getitem__, default=None)
        merged = dict.fromkeys(self.meanings[label] for label in labels)
        if chosen is not None and len(merged) > 1 and name in self.wanted.renames.values():
            message = (
                f"{Options.class_map} merges {some(merged)} into {quoted(name)}, and no verdict says which one is "
                "right. The fixed labels of that class were written as the commonest, "
                f"{quoted(self.meanings[chosen])}."
            )
            if (note := Note("fixed_labels_merged", message)) not in self.notes:
                self.notes.append(note)
        return chosen

    def new_name(self, name: str) -> str:
        """A name that is read as this class, for a file that has none."""
        for candidate in (name, *self.wanted.renames):
            if self.wanted.rename(candidate) == name:
                return candidate
        raise InputError(
            f"{Options.class_map} turns {quoted(name)} into another class, so no label can be written for it."
        )

    def written(self, name: str, example: str) -> str:
        """The label for this class; if it is a new one, in the manner of the example."""
        return self.of(name) or spelled_like(self.new_name(name), example)


def spelled_like(label: str, example: str) -> str:
    """The label 1 is `True` beside `False`, and `1.0` beside `0.0`."""
    for words in FLAG_WORDS:
        if label in ("0", "1") and example.lower() in words:
            word = words[int(label)]
            return word.upper() if example.isupper() else word.title() if example.istitle() else word
    zeros = re.fullmatch(r"\d+(\.0*(e\+00)?)", example)
    return label + zeros[1] if zeros and label.isdecimal() else label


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
