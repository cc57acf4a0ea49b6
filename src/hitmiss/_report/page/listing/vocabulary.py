"""The kinds of row and the causes of errors, in words."""

from enum import IntEnum
from typing import NamedTuple

from hitmiss._core.task import Task
from hitmiss._report.formatting import in_words
from hitmiss._report.page.packing import Json


class Kind(IntEnum):
    FP = 0
    FN = 1
    WRONG_CLASS = 2
    TP = 3
    TN = 4
    BROKEN = 5
    FIXED = 6
    NEW_FP = 7
    REMOVED_FP = 8


HITS = (Kind.TP, Kind.TN)
GOOD = (*HITS, Kind.FIXED, Kind.REMOVED_FP)


class Names(NamedTuple):
    key: str  # as in the tables that the command writes
    title: str
    plural: str


NAMES = {
    Kind.FP: Names("FP", "false positive", "False positives"),
    Kind.FN: Names("FN", "false negative", "False negatives"),
    Kind.WRONG_CLASS: Names("FP+FN", "wrong class", "Wrong class"),
    Kind.TP: Names("TP", "true positive", "True positives"),
    Kind.TN: Names("TN", "true negative", "True negatives"),
    Kind.BROKEN: Names("broken", "broken", "Broken"),
    Kind.FIXED: Names("fixed", "fixed", "Fixed"),
    Kind.NEW_FP: Names("new_fp", "new false positive", "New false positives"),
    Kind.REMOVED_FP: Names("removed_fp", "false positive gone", "False positives gone"),
}
MULTICLASS_NAMES = {Kind.FN: Names("FN", "no answer", "No answer"), Kind.TP: Names("TP", "right", "Right")}

CAUSES = {
    "wrong_class": "the {box} is right, but its class is wrong.",
    "duplicate": "a second {box} on an object that was already found.",
    "second_label": "a {box} on an object of another class.",
    "loose_box": "the {box} overlaps the object, but not enough.",
    "background": "a {box} where no such object is labelled.",
    "low_score": "the model saw it, but scored it below the threshold.",
    "unseen": "no {box} of this class matches it, whatever the threshold.",
}


def kinds_of(task: Task) -> list[Json]:
    names = NAMES | MULTICLASS_NAMES if task.picks_a_class else NAMES
    return [names[kind]._asdict() | {"isError": kind not in HITS, "isGood": kind in GOOD} for kind in Kind]


def causes_in_words(task: Task) -> list[Json]:
    drawn = task.words.prediction
    return [{"key": key, "title": in_words(key), "meaning": text.format(box=drawn)} for key, text in CAUSES.items()]
