"""All of a classifier's rows, where only some have a label. Each labelled row stands for the others of its stratum."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from hitmiss._core.arrays import Array, ratio
from hitmiss._core.counts import Counts
from hitmiss._core.frozen import Frozen
from hitmiss._core.items import Items
from hitmiss._core.labels import Labels


class Population(Frozen):
    items: Items  # with their strata, and with weights if they are themselves a sample
    has_label: Array
    predicted: Callable[[Any], Array]  # at a threshold, each row's class; for no answer, one past the last

    @property
    def strata(self) -> Labels:
        assert self.items.strata
        return self.items.strata

    @cached_property
    def unrepresented(self) -> Array:
        """Whether each row lies in a stratum that has no label."""
        return (np.bincount(self.strata.codes, self.has_label) == 0)[self.strata.codes]

    def within(self, places: Array, labelled: Items, labelled_places: Array) -> tuple[Array, Array]:
        """Cuts each stratum by slice, since labels that come late are scarcer in some slices than in others.

        Returns the weight of each labelled item, and whether each row is unrepresented.
        """
        assert labelled.strata and labelled.weights is not None
        count = len(self.strata.names)
        cells = places.astype(np.int64) * count + self.strata.codes
        own_cells = labelled_places.astype(np.int64) * count + labelled.strata.among(self.strata.names)
        every, numbers = np.unique(np.r_[cells, own_cells], return_inverse=True)
        cells, own_cells = np.split(numbers, [len(cells)])
        wanted = np.bincount(cells, self.items.weights, len(every))
        present = np.bincount(own_cells, labelled.weights, len(every))
        return labelled.weights * np.nan_to_num(ratio(wanted, present))[own_cells], ((present == 0) & (wanted > 0))[
            cells
        ]


def without_unknown(classes: Counts, answers: Array) -> Counts:
    """Undefines each count by class that would change with the truth of some rows, which got these answers."""
    given = np.unique(answers)
    as_itself = np.isin(np.arange(len(classes.tp)), given)
    as_another = len(given) > as_itself
    return Counts(
        tp=np.where(as_itself, np.nan, classes.tp),
        fp=np.where(as_itself, np.nan, classes.fp),
        fn=np.where(as_another, np.nan, classes.fn),
        tn=np.where(as_another, np.nan, classes.tn),
    )
