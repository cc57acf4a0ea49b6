"""The table of errors, with what advice needs to know of each: its weight, its cost, and how sure the model was."""

from functools import cached_property

import numpy as np

from hitmiss._core.abilities import BoxTask, ItemTask
from hitmiss._core.arrays import Array, ratio, rows_by_key, take, total_by_key
from hitmiss._core.counts import Counts
from hitmiss._core.error_table import ErrorTable
from hitmiss._core.messages import quoted
from hitmiss._core.run import Run
from hitmiss._explain.findings import Advice
from hitmiss._stats.goals import Costs

EXAMPLES = 5
SURE = 0.9  # a classifier's probability
LISTED_CLASSES = 3


class WeightedErrors:
    """Without items the table is empty, and only the counts are known."""

    def __init__(self, run: Run, costs: Costs | None):
        self.run, self.task, self.costs = run, run.task, costs
        self.item_task, self.box_task = ItemTask.of(run.task), BoxTask.of(run.task)
        table = self.table = self.item_task.errors(run.threshold) if self.item_task else ErrorTable.empty()
        self.item, self.truth, self.pred = table.item, table.truth, table.pred
        self.is_fp, self.is_fn, self.weights = table.is_fp, table.is_fn, table.weights

    @property
    def typical_weight(self) -> float:
        return 1 if (items := self.task.items) is None else items.total / items.count

    def rounded(self, errors: float) -> float:
        return errors if self.weights.dtype.kind == "f" else round(errors)

    def caused_by(self, cause: str) -> Array:
        return self.table.caused_by(cause)

    @cached_property
    def total(self) -> Counts:
        return self.task.overall(self.task.counts(self.run.threshold))

    @cached_property
    def confidence(self) -> Array:
        """In the wrong answer: an FP's score, and how far an FN's falls short of 1."""
        if (score := self.table.score) is None:
            return np.zeros(len(self.item))
        return np.where(self.is_fp, score, 1 - np.nan_to_num(score))

    def worst_first(self, chosen: Array) -> Array:
        rows = np.flatnonzero(chosen) if chosen.dtype == bool else chosen
        badness = self.confidence if self.table.pixels is None else self.table.pixels
        return rows[np.argsort(-badness[rows], kind="stable")]

    @cached_property
    def prices(self) -> tuple[float, float]:
        """The cost of an FP and of an FN. At another prevalence, each one here stands for more or fewer of them."""
        if self.costs is None:
            return 1, 1
        worth = np.nan_to_num(ratio(self.costs.expected(self.total), (self.total.fp, self.total.fn)), nan=1)
        return self.costs.fp * float(worth[0]), self.costs.fn * float(worth[1])

    def cost(self, fp: float, fn: float) -> float | None:
        return None if self.costs is None else float(np.dot(self.prices, (fp, fn)))

    def examples(self, rows: Array) -> tuple[str, ...]:
        items = np.array(list(dict.fromkeys(self.item[rows[: 50 * EXAMPLES]].tolist()))[:EXAMPLES], np.intp)
        return () if self.task.items is None else tuple(self.task.items.names(items))

    def class_counts(self, rows: Array, labels: Array | None = None) -> list[tuple[str, int]]:
        """The commonest first. Without `labels`, a miss goes by its truth and a false positive by its prediction."""
        if labels is None:
            labels = np.where(self.is_fn, self.truth, self.pred)
        counts = total_by_key(labels[rows], len(self.task.classes), take(self.table.pixels, rows))
        counts = counts[: len(self.task.classes)]
        order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
        return [(self.task.classes[label], int(counts[label])) for label in order]

    def classes_in(self, rows: Array, labels: Array | None = None) -> str:
        """In words: 'cat' (12), 'dog' (7), 'cow' (3) and 2 more."""
        counts = self.class_counts(rows, labels)
        listed = ", ".join(f"{quoted(name)} ({count:,})" for name, count in counts[:LISTED_CLASSES])
        return listed if len(counts) <= LISTED_CLASSES else f"{listed} and {len(counts) - LISTED_CLASSES:,} more"

    def advice(
        self,
        action: str,
        todo: str,
        evidence: str,
        rows: Array,
        errors: float | None = None,
        *,
        net: float | None = None,
    ) -> Advice:
        """It could remove the errors in `rows`; or, where only some of them would go, that many `errors` like them."""
        weights = self.weights[rows]
        whole = weights.sum().item()
        errors = whole if errors is None else errors
        net = errors if net is None else net
        if whole:
            cost = self.cost(*(net / whole * weights[kind[rows]].sum() for kind in (self.is_fp, self.is_fn)))
        else:  # without items, only misses are ever at stake by their number
            cost = self.cost(0, net)
        return Advice(
            action=action,
            todo=todo,
            evidence=evidence,
            errors=errors,
            net=net,
            cost=cost,
            classes=tuple(name for name, _ in self.class_counts(rows)),
            examples=self.examples(rows),
            rows=rows,
        )


def confident(mistakes: WeightedErrors, quantile: float) -> Array:
    """For each error: whether a classifier was sure, or a detector's FP outscores this share of the class's hits."""
    task = mistakes.box_task
    if task is None:
        answered = mistakes.is_fp | (not mistakes.task.picks_a_class)
        return answered & (mistakes.confidence >= SURE) & mistakes.task.probabilities
    hits = np.flatnonzero(task.counted(mistakes.run.threshold) & task.is_hit)
    by_class = rows_by_key(task.pred.label[hits], len(task.classes) + 1)
    bars = np.array([np.quantile(task.scores[hits[rows]], quantile) if len(rows) else np.inf for rows in by_class])
    return mistakes.is_fp & ((mistakes.confidence if task.scored else 1) >= bars[mistakes.pred])
