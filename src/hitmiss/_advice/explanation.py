"""From a run to a to-do list, with the evidence for it. The records are in records.py, the crops in album.py."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from hitmiss._advice.causes import confused_pairs, gains_of
from hitmiss._advice.records import Advice, Gain, Group, Pair, WeakSpot
from hitmiss._analysis.slices import Slices, Slicing, slice_up
from hitmiss._core.problems import Note
from hitmiss._core.run import Run
from hitmiss._detection.detector import Detector

if TYPE_CHECKING:
    from hitmiss._answers.questions import Questions


@dataclass(frozen=True)
class Explanation:
    """Each list has the most important first, and is empty where the input does not support it."""

    run: Run
    slices: Slices
    gains: list[Gain]  # for a detector: one for each cause, in the order of the causes
    pairs: list[Pair]
    weak_spots: list[WeakSpot] = field(default_factory=list)
    groups: list[Group] = field(default_factory=list)
    advice: list[Advice] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)

    @property
    def causes(self) -> dict[str, dict[str, int]]:
        kinds = dict.fromkeys(gain.kind for gain in self.gains)
        return {kind: {gain.cause: gain.errors for gain in self.gains if gain.kind == kind} for kind in kinds}

    def sections(self) -> dict[str, Any]:
        return {"causes": self.causes} if self.gains else {}


def explain(run: Run, questions: "Questions", slicings: Sequence[Slicing]) -> Explanation:
    run.require_counts("An explanation")
    task, threshold = run.task, run.threshold
    slices = slice_up(task, threshold, slicings, questions.level, run.zero_division) if slicings else Slices()
    gains = gains_of(task, threshold) if isinstance(task, Detector) else []
    return Explanation(run, slices, gains, confused_pairs(task, threshold))
