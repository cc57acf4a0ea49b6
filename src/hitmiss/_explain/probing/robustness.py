"""Adds the faults that the test set may lack, by steps, and measures what each does to recall and precision."""

import logging
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from hitmiss._core.frozen import Frozen
from hitmiss._core.messages import counted
from hitmiss._core.parallel import tracked
from hitmiss._core.run import Run
from hitmiss._models import changes
from hitmiss._models.changes import Scene, View
from hitmiss._models.retrial import Retrial, runs_allowed
from hitmiss._options import Options
from hitmiss._stats.paired_tests import ModelPair, section_of

METRICS = ("recall", "precision")


class Stress(NamedTuple):
    change: Callable[[Scene, float], list[View]]
    strengths: tuple[int, ...]  # rising
    unit: str  # follows a strength

    def at(self, strength: int) -> changes.Change:
        return lambda scene: self.change(scene, strength)


STRESSES = {
    "darken": Stress(lambda scene, less: changes.dimmed(scene, 1 - less / 100), (50, 75, 90), "%"),
    "turn": Stress(changes.turned, (15, 45, 90), "°"),
    "blur": Stress(lambda scene, sigma: changes.blurred(scene, sigma / 1000), (2, 5, 10), "‰"),
    "shrink": Stress(lambda scene, less: changes.shrunk(scene, 1 - less / 100), (25, 50, 75), "%"),
    "hide": Stress(lambda scene, share: changes.partly_hidden(scene, share / 100), (15, 30, 50), "%"),
}


class Robustness(Frozen):
    images: int  # that were changed
    section: dict[str, dict[str, dict[str, Any]]]  # by change, strength and metric: as in a comparison

    def steps(self) -> Iterator[tuple[str, dict[str, Any]]]:
        """Each in words, with its changes."""
        for name, steps in self.section.items():
            yield from ((f"{name} {strength}{STRESSES[name].unit}", changes) for strength, changes in steps.items())


def robustness_of(run: Run, options: Options) -> Robustness:
    """A classifier of several classes is measured by its macro averages."""
    retrial = Retrial.of(run, options, Options.robustness)
    steps = [(name, strength) for name, stress in STRESSES.items() for strength in stress.strengths]
    size = retrial.task.size
    items = np.sort(np.random.default_rng(options.seed).permutation(size)[: runs_allowed(size) // len(steps)]).tolist()
    runs = len(items) * len(steps)
    logging.getLogger("hitmiss").warning(f"Changing {counted(len(items), 'image')}: {runs:,} runs of the model.")
    before, section = retrial.graded_as_seen(items, changes.unchanged), {name: dict[str, Any]() for name in STRESSES}
    for name, strength in tracked(steps, "Testing robustness", len(steps)):
        after = retrial.graded_as_seen(items, STRESSES[name].at(strength))
        found = ModelPair((before, after), [retrial.threshold] * 2, options.level, options.seed).count_changes()
        by_metric = section_of(found, "macro") | section_of(found, "summary")
        section[name][str(strength)] = {metric: by_metric[metric] for metric in METRICS}
    return Robustness(len(items), section)
