"""What an explanation is made of.

Wherever a record has `rows`, they are rows of `task.errors(threshold)`, the clearest examples first.
They are empty where the task has no items. A class is its name. With weights, `errors` is a sum of weights.
"""

from typing import NamedTuple

import numpy as np

from hitmiss._core.arrays import Array
from hitmiss._core.error_table import NO_ROWS
from hitmiss._core.frozen import Frozen


class Advice(Frozen, kw_only=True):
    """One thing to do.

    `errors` are those that it could remove, and `net` is that less the errors that it adds. `cost` is the net saving,
    where costs are given.
    """

    action: str
    todo: str  # one sentence, in the imperative
    evidence: str
    errors: float
    net: float
    cost: float | None = None
    threshold: float | None = None  # the one to move to
    iou: float | None = None  # the overlap at which to suppress duplicates
    probe: str | None = None  # the change that proved it
    classes: tuple[str, ...] = ()  # of its errors, the commonest first
    details: tuple[str, ...] = ()  # further work of the same kind
    brief: str = ""  # how it reads among another entry's details, if not as its whole sentence
    is_remainder: bool = False  # of errors that more particular advice leaves over, and so never the lead
    examples: tuple[str, ...] = ()  # ids
    rows: Array = NO_ROWS
    rows_of_details: int = 0  # how many of them, at the end, the details add to those of the evidence

    @property
    def gain(self) -> float:
        return self.net if self.cost is None else self.cost

    @property
    def sentence(self) -> str:
        return f"{self.todo} {self.evidence}"


class Gain(NamedTuple):
    """A detector's precision, recall and mAP, were every error of one cause fixed and nothing else changed."""

    kind: str  # fp or fn
    cause: str
    errors: int
    precision: float
    recall: float
    map: float
    map_cost: float  # how far that lies above the present mAP


class Pair(NamedTuple):
    """`errors` of the `support` examples of `truth` were called `pred`."""

    truth: str
    pred: str
    errors: float
    support: float


class Group(Frozen):
    """False positives of one class that look like each other.

    With `like_truth` they also look like the class's true examples.
    """

    label: str
    like_truth: bool
    rows: Array
    name: str | None = None  # what the things are, where a model of images and words can tell


class FalsePositives(Frozen, kw_only=True):
    """What the crops show of the false positives that nothing else accounts for. The arrays are by error.

    A false positive that is neither `is_real` nor `is_other` is unsettled: only a person can tell.
    """

    is_real: Array  # probably an object of the predicted class, whose label is missing or wrong
    is_other: Array  # probably something else
    chance: Array  # that it is real; NaN unless a model of images and words judged it
    groups: list[Group]  # the largest first
    needs_no_label: Array | np.bool = np.False_  # as a part of a labelled object, or as a second box on one
    is_judged: Array | np.bool = np.False_  # by a verdict

    @classmethod
    def unsettled(cls, errors: int) -> "FalsePositives":
        neither = np.zeros(errors, bool)
        return cls(is_real=neither, is_other=neither, chance=np.full(errors, np.nan), groups=[])


class MissedGroup(Frozen, kw_only=True):
    """Examples of one class that look alike, and are missed more often than the rest of it.

    In a large class `rows` are a sample, and `errors` and `found` are estimates for the whole.
    """

    label: str
    name: str | None  # what sets them apart, such as "partly hidden"
    rows: Array
    errors: int
    found: int  # the examples like them that were found
    rest_rate: float  # the share that is missed in the rest of the class
    test_share: float  # of the class
    train_share: float  # of the class in the training data; NaN without its images
