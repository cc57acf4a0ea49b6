"""Narrows the pool to a shortlist, then picks from it one at a time, so that the picks spread over the known errors.

An error's demand is its share of the total cost, counted in picks. A pick serves one unit of demand, and spends it on
the errors to which it is worth most. The more of an error's demand has been served, the less a further pick is worth
to it. So a kind of error gets about its share of the picks, unless the pool holds nothing that is worth much to it.
"""

import heapq
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from hitmiss._core.arrays import Array
from hitmiss._core.frozen import Frozen
from hitmiss._core.parallel import tracked
from hitmiss._picking.error_chance import chance_from_scores, chance_with_neighbours
from hitmiss._picking.pool import Level, ModelOutputs
from hitmiss._picking.spaces import cosines

BLOCK = 4096  # rows that are compared with all the errors at once
OTHER_ANSWER = 0.25  # the agreement of two different answers
FADING = 2.0  # an error's weight decays as its quota fills, to exp(-FADING) once it is full


class Shortlist(Frozen, kw_only=True):
    """A row for each shortlisted thing. `target` and `worth` have a column for each of the errors most like it."""

    item: Array
    row: Array  # among its level's things
    noun: Array
    corners: Array
    chance: Array
    merit: Array  # what ranks it where it resembles no error
    target: Array
    worth: Array

    def __len__(self) -> int:
        return len(self.item)

    def __getitem__(self, rows: Array) -> "Shortlist":
        return Shortlist(**{name: getattr(self, name)[rows] for name in self.__struct_fields__})

    @classmethod
    def joined(cls, parts: Sequence["Shortlist"]) -> "Shortlist":
        names = cls.__struct_fields__
        return cls(**{name: np.concatenate([getattr(part, name) for part in parts]) for name in names})


class Search:
    """Through one level of the pool. `demand` is, by target, the number of picks that its cost entitles it to."""

    def __init__(self, level: Level, demand: Array, prices: tuple[float, float]):
        self.level, self.demand, self.prices = level, demand, prices
        self.chance = chance_from_scores(level)
        self.targets = np.flatnonzero(level.examples.of_target >= 0)
        self.example_rows = level.examples.of_target[self.targets]
        self.space = level.space if len(self.targets) else None

    def merit(self, rows: Array, chance: Array) -> Array:
        """The expected cost of the error. Where the test set shows none, the model's own doubt breaks the tie."""
        pool = self.level.pool
        price = sum(self.prices) / 2 if pool.flagged is None else np.where(pool.flagged[rows], *self.prices)
        return chance * price / sum(self.prices) + 1e-9 * np.arctan(pool.doubt[rows])

    def likeness(self, rows: Array) -> Array:
        """How much each row resembles each error."""
        assert self.space is not None
        return cosines(self.space.of_pool(rows), self.error_vectors)

    @cached_property
    def error_vectors(self) -> Array:
        assert self.space is not None
        return self.space.examples[self.example_rows]

    @cached_property
    def order(self) -> Array:
        """The whole pool, the most promising first: each error's best lookalikes, in proportion to its demand."""
        everything = np.arange(len(self.level.pool))
        if self.space is None:
            return np.argsort(-self.merit(everything, self.chance), kind="stable")
        nearest, worth = np.empty(len(everything), np.intp), np.empty(len(everything))
        for block in blocks(len(everything), "Searching the pool"):
            likeness = self.likeness(everything[block])
            nearest[block] = likeness.argmax(axis=1)
            worth[block] = likeness.max(axis=1) ** self.space.sharpness * self.chance[block]
        by_error = np.lexsort((-self.chance, -worth, nearest))
        nearest, worth = nearest[by_error], worth[by_error]
        rank = everything - np.searchsorted(nearest, nearest)
        return by_error[np.argsort(-worth * self.demand[self.targets][nearest] / (rank + 1), kind="stable")]

    def shortlist(self, size: int, width: int) -> Shortlist:
        """The best `size` things, each with the `width` errors to which it is worth most."""
        pool = self.level.pool
        rows = np.arange(len(pool)) if size >= len(pool) else np.sort(self.order[:size])
        chance = self.chance[rows]
        target, worth = np.zeros((len(rows), width), np.int32), np.zeros((len(rows), width), np.float32)
        if self.space is not None and len(rows):
            vectors, errors = self.space.of_pool(rows), self.level.examples.outputs[self.example_rows]
            chance = chance_with_neighbours(self.level, rows, vectors)
            kept = min(width, len(self.targets))
            for block in blocks(len(rows), "Weighing the shortlist"):
                resemblance = cosines(vectors[block], self.error_vectors) * agreement(pool[rows[block]], errors)
                best = np.argpartition(-resemblance, kept - 1, axis=1)[:, :kept]
                target[block, :kept] = self.targets[best]
                closeness = np.take_along_axis(resemblance, best, axis=1) ** self.space.sharpness
                worth[block, :kept] = closeness * chance[block, None]
        return Shortlist(
            item=pool.item[rows],
            row=rows,
            noun=np.full(len(rows), self.level.noun, object),
            corners=pool.boxes(rows),
            chance=chance,
            merit=self.merit(rows, chance),
            target=target,
            worth=worth,
        )


def agreement(outputs: ModelOutputs, errors: ModelOutputs) -> Array:
    """How alike the model's answers are, from 0 to 1. For probabilities, it is Bhattacharyya's coefficient."""
    if outputs.probabilities is not None and errors.probabilities is not None:
        return np.sqrt(outputs.probabilities, dtype=np.float32) @ np.sqrt(errors.probabilities, dtype=np.float32).T
    return np.where(outputs.answer[:, None] == errors.answer, np.float32(1), np.float32(OTHER_ANSWER))


def blocks(count: int, doing: str) -> Iterator[slice]:
    starts = range(0, count, BLOCK)
    return (slice(start, start + BLOCK) for start in tracked(starts, doing, len(starts)))


def select(candidates: Shortlist, groups: Array, demand: Array, count: int) -> tuple[Array, Array]:
    """The chosen rows, the most useful first, and the target that each served most, or -1. One of a group at most."""
    chosen, near = list[int](), list[int]()
    is_taken = np.zeros(groups.max(initial=0) + 1, bool)
    served = np.zeros(len(demand))

    def offer(row: int) -> tuple[Array, Array, Array]:
        """The targets that this candidate would serve, how much of each, and what that is worth."""
        targets = candidates.target[row]
        values = candidates.worth[row] * np.exp(-FADING * served[targets] / demand[targets])
        best = np.argsort(-values, kind="stable")[: np.count_nonzero(values)]
        wanted = demand[targets[best]]
        amounts = np.clip(1 - (np.cumsum(wanted) - wanted), 0, wanted)
        return targets[best], amounts, amounts * values[best]

    # Lazy greedy: a gain only ever falls, so a candidate that leads after its own update leads them all.
    highest = candidates.worth.max(axis=1, initial=0)
    queue = [(-float(highest[row]), row) for row in np.flatnonzero(highest).tolist()]
    heapq.heapify(queue)
    while queue and len(chosen) < count:
        _, row = heapq.heappop(queue)
        if is_taken[groups[row]]:
            continue
        targets, amounts, gains = offer(row)
        gain = float(gains.sum())
        if queue and gain < -queue[0][0]:
            heapq.heappush(queue, (-gain, row))
        elif gain > 0:
            served[targets] += amounts
            is_taken[groups[row]] = True
            chosen.append(row)
            near.append(int(targets[gains.argmax()]))

    for row in np.argsort(-candidates.merit, kind="stable").tolist():
        if len(chosen) < count and not is_taken[groups[row]]:
            is_taken[groups[row]] = True
            chosen.append(row)
            near.append(-1)
    return np.array(chosen, np.intp), np.array(near, np.intp)
