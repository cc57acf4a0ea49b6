"""How a file writes each class: as a number, in another case, or under a name that --class-map changes."""

import re
from collections import Counter
from collections.abc import Mapping

from hitmiss._core.messages import InputError, Note, quoted, some
from hitmiss._core.run import Run
from hitmiss._io.recorded import renaming_of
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
