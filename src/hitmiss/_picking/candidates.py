"""Narrows the pool down to a shortlist, and works out what each thing on it is worth to each known error."""

from collections.abc import Iterator, Sequence
from dataclasses import fields
from functools import cached_property

import numpy as np

from hitmiss._core.arrays import Array
from hitmiss._core.immutable import immutable
from hitmiss._core.parallel import tracked
from hitmiss._picking.error_chance import chance_from_scores, chance_with_neighbours
from hitmiss._picking.records import Level, ModelOutputs
from hitmiss._picking.spaces import cosines

BLOCK = 4096  # rows that are compared with all the errors at once
OTHER_ANSWER = 0.25  # the agreement of two different answers


@immutable(kw_only=True)
class Shortlist:
    """A row for each shortlisted thing. `target` and `worth` have a column for each of the errors most like it."""

    item: Array
    noun: Array
    corners: Array
    chance: Array
    merit: Array  # what ranks it where it resembles no error
    target: Array
    worth: Array

    def __len__(self) -> int:
        return len(self.item)

    def __getitem__(self, rows: Array) -> "Shortlist":
        return Shortlist(**{column.name: getattr(self, column.name)[rows] for column in fields(self)})

    @classmethod
    def joined(cls, parts: Sequence["Shortlist"]) -> "Shortlist":
        names = [column.name for column in fields(cls)]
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
        """By row and error."""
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
