"""Finds the labels that are one class in two spellings, such as `Red` and `red`, or a language model's `**Yes.**`."""

import re
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from hitmiss._core.frozen import Frozen
from hitmiss._core.labels import DECIMAL, Labels, by_spelling, class_name, natural_order, spelled_alike
from hitmiss._core.messages import Note, quoted, some
from hitmiss._options import Options
from hitmiss._tasks.classification.by_class import ByClass

MARKS = r""".,:;!?"'`*()\[\]\n\u2018-\u201f\u3002"""  # not + or -, as in C++ and B-PER
PUNCTUATION = re.compile(f"[{MARKS}]")
CORE = re.compile(rf"[^{MARKS}_\s](.*[^{MARKS}_\s])?", re.S)


class Spellings(Frozen):
    """Which class each label is."""

    ignores_case: bool = False
    classes: Mapping[str, str] | None = None  # by `key`
    answers: Mapping[str, str] | None = None  # the true class of each answer that has punctuation around it

    @classmethod
    def of(
        cls, truth: Labels | ByClass, outputs: Sequence[Labels | ByClass], stated: Sequence[str], ignore_case: bool
    ) -> "Spellings":
        """Letter case tells classes apart where both sides use two spellings of a label, or `stated` lists two."""
        true, predicted = truth.names or (), [name for output in outputs for name in output.names or ()]
        ignores_case = ignore_case or not (spelled_alike(set(true).intersection(predicted)) or spelled_alike(stated))
        classes = commonest_spellings(truth, predicted) if ignores_case else None
        by_case = cls(ignores_case, classes)
        known = set(map(by_case.class_of, (*true, *stated)))
        strangers = [name for name in predicted if by_case.class_of(name) not in known and not DECIMAL.fullmatch(name)]
        if not strangers:
            return by_case
        cores = by_spelling(set(map(by_case.class_of, true)), lambda name: by_case.key(core_of(name)))
        meant = {name: cores.get(by_case.key(core_of(name)), []) for name in strangers}
        return cls(ignores_case, classes, {name: found[0] for name, found in meant.items() if len(found) == 1})

    def key(self, label: str) -> str:
        """What all spellings of a class share."""
        label = self.answers.get(label, label) if self.answers else label
        return label.casefold() if self.ignores_case else label

    def class_of(self, label: str) -> str:
        label = self.answers.get(label, label) if self.answers else label
        return self.classes.get(label.casefold(), label) if self.classes else label

    def notes(self, labels: Sequence[str]) -> Iterator[Note]:
        answers = self.answers or {}
        if alike := spelled_alike(label for label in labels if label not in answers):
            fate = "count as one class" if self.ignores_case else "stay apart"
            remedy = (
                f"To keep them apart, list each in {Options.classes}."
                if self.ignores_case
                else f"{Options.ignore_case} joins them."
            )
            message = f"Labels that differ only by letter case {fate}: {some(alike, 4)}. {remedy}"
            yield Note("labels_differ_by_case", message)
        if answers:
            first = natural_order(answers)[0]
            example = f"{quoted(first)} as {quoted(answers[first])}"
            yield Note("labels_with_punctuation", f"Answers were read without the punctuation around them: {example}.")


def commonest_spellings(truth: Labels | ByClass, predicted: Sequence[str]) -> dict[str, str]:
    """The spelling that the truth uses most, for each label in lower case."""
    names = list(dict.fromkeys((*(truth.names or ()), *predicted)))
    if truth.names and spelled_alike(truth.names):
        uses = np.bincount(truth.codes) if isinstance(truth, Labels) else truth.totals()
        by_use = sorted(zip((-uses).tolist(), truth.names, strict=True))
        names = [*(name for _, name in by_use), *sorted(predicted)]
    elif spelled_alike(names):
        names = [*(truth.names or ()), *sorted(predicted)]
    return {name.casefold(): name for name in reversed(names)}


def core_of(answer: str) -> str:
    """Without the punctuation around it."""
    core = CORE.search(answer)
    return class_name(core[0]) if core else answer


def on_other_answers(true: Sequence[str], predicted: Sequence[str]) -> Iterator[Note]:
    """To find the class in a sentence would be a guess: "No, on second thought yes" starts with one."""
    if set(true).isdisjoint(predicted) and len(true) + len(predicted) > 2:
        message = f"No predicted label ({some(predicted)}) is a true one ({some(true)})."
        yield Note("no_shared_labels", f"{message} If they are two spellings, join them with {Options.class_map}.")
    known = {name.casefold() for name in true}

    def holds_a_class(answer: str) -> bool:
        phrases = [class_name(phrase) for phrase in PUNCTUATION.split(answer.casefold()) if phrase.strip()]
        return len(phrases) > 1 and (phrases[0] in known or phrases[-1] in known)

    strangers = [name for name in predicted if name.casefold() not in known and not DECIMAL.fullmatch(name)]
    if wordy := natural_order(filter(holds_a_class, strangers)):
        message = f"Answers with more words than a class count as errors: {some(wordy, 4)}."
        yield Note("wordy_answers", f"{message} To accept them, give each its class with {Options.class_map}.")
