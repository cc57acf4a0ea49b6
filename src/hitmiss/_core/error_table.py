"""The false positives and false negatives at one threshold. The CSV, advice, page and verdicts all read this."""

from functools import cached_property

import numpy as np

from hitmiss._core.arrays import Array
from hitmiss._core.fingerprints import combined, of_texts
from hitmiss._core.frozen import Frozen
from hitmiss._core.items import Items

NO_ROWS = np.empty(0, np.intp)


class ErrorBoxes(Frozen, kw_only=True):
    """What a detector's errors have besides. Boxes are x1 y1 x2 y2."""

    cause: Array
    own: Array  # the predicted box of a false positive, and the true box of a false negative
    other: Array  # the box on the other side that the cause involves; NaN if there is none
    truth_row: Array  # among the task's true boxes, or -1
    pred_row: Array  # among its predicted boxes, or -1


class ErrorTable(Frozen, kw_only=True):
    """Columns with a row for each error. A multiclass task's wrong answer is one row, both FP and FN."""

    items: Items
    item: Array  # its row among the items
    is_fp: Array
    is_fn: Array
    truth: Array  # a class; or the number of classes, for none
    pred: Array
    score: Array | None
    above: Array  # it is an error at every threshold T with above < T <= up_to
    up_to: Array
    fingerprint: Array  # tells it from the item's other errors, whatever the threshold
    boxes: ErrorBoxes | None = None
    pixels: Array | None = None  # where a row stands for all of an image's pixels with its two classes

    @classmethod
    def empty(cls) -> "ErrorTable":
        flags, numbers = np.empty(0, bool), np.empty(0)
        return cls(
            items=Items(0),
            item=NO_ROWS,
            is_fp=flags,
            is_fn=flags,
            truth=NO_ROWS,
            pred=NO_ROWS,
            score=None,
            above=numbers,
            up_to=numbers,
            fingerprint=np.empty(0, np.uint64),
        )

    def __len__(self) -> int:
        return len(self.item)

    @cached_property
    def kind(self) -> Array:
        return np.select([self.is_fp & self.is_fn, self.is_fp], ["FP+FN", "FP"], "FN")

    @cached_property
    def ids(self) -> Array:
        """Made from what the error is, not from where it stands, so no threshold, order or filter changes them.

        Users keep these in their files of verdicts: the recipe is part of the released interface.
        """
        items, places = np.unique(self.item, return_inverse=True)
        keys = combined(of_texts(self.items.names(items))[places], self.fingerprint)
        digits = np.frombuffer(keys.astype(">u8").tobytes().hex().encode(), "S16")
        return np.char.add("e", digits.astype(str))  # with a letter in front, no spreadsheet reads a number

    @cached_property
    def weights(self) -> Array:
        if self.pixels is not None:
            return self.pixels
        return np.ones(len(self), int) if self.items.weights is None else self.items.weights[self.item]

    def caused_by(self, cause: str) -> Array:
        return np.zeros(len(self), bool) if self.boxes is None else self.boxes.cause == cause

    def corners(self, rows: Array) -> Array:
        """The box of each of these errors. NaN stands for a whole item."""
        return np.full((len(rows), 4), np.nan) if self.boxes is None else self.boxes.own[rows]


def threshold_range(is_fp: Array, score: Array | None) -> tuple[Array, Array]:
    """`above` and `up_to`. A false positive stands up to its score, and a false negative above that of its finder."""
    if score is None:
        return np.full(len(is_fp), -np.inf), np.full(len(is_fp), np.inf)
    return np.where(is_fp, -np.inf, score), np.where(is_fp, score, np.inf)
