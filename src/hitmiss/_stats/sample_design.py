"""Which rows to label in order to measure a classifier: a stratified random sample, with Neyman's allocation.

The rows of each answer are cut into bands by how sure the model is. A band gets labels in proportion to how far its
rows could move the metrics. That rests on a guess at their chance of being wrong, taken from their ranks, so that it
is the same for logits, margins and overconfident probabilities. A bad guess costs labels, and biases nothing.

The strata do not depend on the size of the sample, and a larger sample starts with the rows of a smaller one.
"""

import zlib
from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hitmiss._core.arrays import Array, rows_by_key
from hitmiss._core.counts import RATIOS
from hitmiss._core.frozen import Frozen
from hitmiss._core.weighted_counts import FN, FP, TN, TP, WeightedCounts, unseen_weights
from hitmiss._stats.weighted_ratios import WeightedRatio

EVEN_SHARE = 0.25  # of the labels; the intervals allow for one unseen miss among the rows that are sampled most thinly
BINARY_SLOPE, MULTICLASS_SLOPE = 2.5, 1.5  # of the guessed log-odds of an error, against the log-odds of the rank
DOUBTFUL_SHARE = 0.1  # of a class's rows, the least sure, that are guessed to be as often wrong as right
FLAGGED_BANDS, UNFLAGGED_BANDS, CLASS_BANDS = 4, 8, 3
MOST_CLASSES = 8  # with more, those that are about equally common share their strata
FEWEST_ROWS = 2  # of a stratum, or it shows no variance


class Side(NamedTuple):
    """The rows that got one answer, or one of a few. The arrays other than `rows` run from the least sure row up."""

    rows: Array
    error_chance: Array
    influence: float  # on the metrics, of one row's truth
    bands: int
    outcomes: tuple[int, int]  # of a row that is right, and of one that is wrong


def chance_by_rank(ranks: Array, count: int, pivot: float, slope: float) -> Array:
    """Falls from 1 to 0 over the ranks from 0 to `count`, and is one half at the share `pivot` of them."""
    odds = (ranks + 0.5) / (count - ranks - 0.5) * (1 - pivot) / pivot
    return 1 / (1 + odds**slope)


def binary_sides(flagged: Array) -> Iterator[Side]:
    count, alerts = len(flagged), int(flagged.sum())
    chances = chance_by_rank(np.arange(count), count, (alerts + 0.5) / (count + 1), BINARY_SLOPE)
    positives = chances.sum()
    recall = (chances[:alerts].sum() + 0.5) / (positives + 1)
    influence = np.hypot(1 / max(alerts, 1), (1 - recall) / positives)  # on precision, and on recall
    yield Side(np.flatnonzero(flagged), 1 - chances[:alerts][::-1], influence, FLAGGED_BANDS, (TP, FP))
    yield Side(np.flatnonzero(~flagged), chances[alerts:], recall / positives, UNFLAGGED_BANDS, (TN, FN))


def class_sides(answers: Array) -> Iterator[Side]:
    sizes = np.bincount(answers)
    class_count = np.count_nonzero(sizes)
    groups = np.arange(len(sizes)) if class_count <= MOST_CLASSES else np.emath.logn(4, sizes.clip(1)).astype(int)
    for group, rows in enumerate(rows_by_key(groups[answers], groups.max() + 1)):
        if len(rows):
            chances = chance_by_rank(np.arange(len(rows)), len(rows), DOUBTFUL_SHARE, MULTICLASS_SLOPE)
            typical_size = len(rows) / np.count_nonzero(sizes[groups == group])
            influence = np.hypot(1 / len(answers), 1 / (class_count * typical_size))  # on accuracy, and on a macro mean
            yield Side(rows, chances, influence, CLASS_BANDS, (TP, FN))


class Design(Frozen):
    """`strata` is by row, and the other arrays are by stratum."""

    strata: Array
    sizes: Array
    shares: Array  # of the labels
    outcomes: Array  # the share of its rows that is expected to have each
    metrics: dict[str, str]  # those that a margin is for, each with the ratio that it is of `outcomes`

    @classmethod
    def of(cls, answers: Array, sureness: Array, positive: int | None, error_chances: Array | None) -> "Design":
        """`error_chances` are the model's own, where its scores are probabilities. They serve only the margins."""
        sides = [
            x for x in (class_sides(answers) if positive is None else binary_sides(answers == positive)) if len(x.rows)
        ]
        spreads = [side.influence * np.sqrt(side.error_chance * (1 - side.error_chance)) for side in sides]
        total = sum(spread.sum() for spread in spreads)
        strata, outcomes = np.empty(len(answers), np.int32), []
        shares: list[float] = []
        for side, spread in zip(sides, spreads, strict=True):
            by_row = (1 - EVEN_SHARE) * spread / total + EVEN_SHARE / len(answers)
            bands, starts = bands_of(sureness[side.rows], by_row, side.bands)
            strata[side.rows] = len(shares) + bands
            shares += np.add.reduceat(by_row, starts).tolist()
            guessed = np.add.reduceat(side.error_chance, starts)
            errors = guessed if error_chances is None else np.bincount(bands, error_chances[side.rows])
            right, wrong = np.eye(4)[list(side.outcomes)]
            outcomes += [
                (1 - rate) * right + rate * wrong for rate in (errors / np.bincount(bands)).clip(1e-9, 1 - 1e-9)
            ]
        metrics = {"accuracy": "recall"} if positive is None else {"precision": "precision", "recall": "recall"}
        return cls(strata, np.bincount(strata), np.array(shares), np.array(outcomes), metrics)

    @property
    def fewest(self) -> int:
        return int(np.minimum(self.sizes, FEWEST_ROWS).sum())

    def draw(self, n: int, seed: int) -> Array:
        """Rows in Sainte-Laguë's order, so that those up to any point are well allocated too."""
        places = [np.arange(min(size, n)) for size in self.sizes.tolist()]
        turns = [
            np.where(x < FEWEST_ROWS, x - FEWEST_ROWS, (x + 0.5) / share)
            for x, share in zip(places, self.shares, strict=True)
        ]
        order = np.repeat(np.arange(len(places)), list(map(len, places)))[
            np.argsort(np.concatenate(turns), kind="stable")[:n]
        ]
        # With the bare seed, the keys could be the very numbers from which the user had made or split the data.
        checksum = zlib.crc32(self.strata.astype("<i4", copy=False).tobytes())
        keys = np.random.default_rng([seed, checksum]).random(len(self.strata))
        drawn = np.empty(len(order), np.int64)
        for rows, slots in zip(rows_by_key(self.strata, len(places)), rows_by_key(order, len(places)), strict=True):
            chosen = rows[np.argpartition(keys[rows], len(slots) - 1)[: len(slots)]]
            drawn[slots] = chosen[np.argsort(keys[chosen])]
        return drawn

    def margins(self, drawn: Array, level: float) -> dict[str, float]:
        """Half the width of each interval that `classify` would give, if the rows of each stratum were as expected."""
        sums = (self.outcomes * self.sizes[:, None]).T[:, :, None]
        squares = sums * (self.sizes / drawn)[:, None]
        counts = WeightedCounts(sums, squares, unseen_weights(sums, squares, sums > 0), drawn)
        ends = {name: WeightedRatio.of(counts, RATIOS[ratio]).ends(level) for name, ratio in self.metrics.items()}
        return {name: float(high[0] - low[0]) / 2 for name, (low, high) in ends.items()}

    def size_for(self, margin: float, level: float) -> int:
        """All the rows, if no fewer will do."""

        def allocation(scale: int) -> Array:
            return np.minimum(np.maximum(np.floor(scale * self.shares + 0.5), FEWEST_ROWS), self.sizes)

        def is_enough(scale: int) -> bool:
            return not any(each > margin for each in self.margins(allocation(scale), level).values())

        return int(allocation(bisect_left(range(int(len(self.strata) / EVEN_SHARE) + 1), True, key=is_enough)).sum())


def bands_of(sureness: Array, shares: Array, most: int) -> tuple[Array, Array]:
    """Each row's band, and where each band starts among the ranks. Bands get equal shares, but ties stay together."""
    ordered, totals = np.sort(sureness), np.cumsum(shares)
    borders = np.unique(ordered[np.searchsorted(totals, totals[-1] * np.arange(most) / most)])
    return np.searchsorted(borders, sureness, "right") - 1, np.searchsorted(ordered, borders)
