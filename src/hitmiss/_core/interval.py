"""Confidence intervals, as values."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from hitmiss._core.arrays import Array
from hitmiss._core.counts import Count
from hitmiss._core.messages import Note


class Interval(NamedTuple):
    """One confidence interval; or one for each class, where the fields are arrays."""

    low: Count
    high: Count
    method: str | Array

    @classmethod
    def stacked(cls, each: list["Interval"]) -> "Interval":
        lows, highs, methods = zip(*each, strict=True)
        return cls(np.array(lows), np.array(highs), np.array(methods, object))

    def of_class(self, label: int) -> "Interval":
        method = self.method if isinstance(self.method, str) else self.method[label]
        return Interval(self.low[label], self.high[label], method)

    def including(self, value: Count) -> "Interval":
        return Interval(np.minimum(self.low, value), np.maximum(self.high, value), self.method)

    def where(self, shown: Array | bool) -> "Interval":
        return Interval(np.where(shown, self.low, np.nan)[()], np.where(shown, self.high, np.nan)[()], self.method)

    def mirrored(self) -> "Interval":
        """The interval of one minus the metric."""
        return Interval(1 - self.high, 1 - self.low, self.method)


@dataclass
class Intervals:
    """The confidence intervals of an evaluation, each under the key of its metric."""

    level: float
    summary: dict[str, Interval] = field(default_factory=dict)
    classes: dict[str, Interval] = field(default_factory=dict)
    macro: dict[str, Interval] = field(default_factory=dict)
    micro: dict[str, Interval] = field(default_factory=dict)  # only where the summary lacks these metrics
    notes: list[Note] = field(default_factory=list)

    def update(self, more: "Intervals") -> None:
        self.summary |= more.summary
        self.classes |= more.classes
        self.macro |= more.macro
        self.micro |= more.micro
        self.notes += more.notes
