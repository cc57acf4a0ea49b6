"""What the errors cost at each threshold: alike for all items, by the item, or by the image."""

import dataclasses

import numpy as np

from hitmiss._core.abilities import BoxTask, ItemTask
from hitmiss._core.arrays import Array, ratio
from hitmiss._core.counts import Counts
from hitmiss._core.curve import Curve
from hitmiss._core.frozen import Frozen
from hitmiss._core.items import WHERE_COLUMNS_ARE
from hitmiss._core.labels import DECIMAL, Labels
from hitmiss._core.messages import InputError, quoted, suggest
from hitmiss._core.outcomes import Outcomes
from hitmiss._options import Options, Subject
from hitmiss._stats.goals import Costs, ItemCosts


class Pricing(Frozen):
    costs: Costs
    counts: Counts  # at each threshold, the errors that `costs` apply to
    present: Counts  # the same at the threshold against which a saving is measured
    by_item: bool = False  # the counts are then sums of the items' own costs

    @property
    def totals(self) -> Array:
        return self.costs.of(self.counts)

    @property
    def present_total(self) -> float:
        return float(self.costs.of(self.present))

    def ratios(self, point: int) -> tuple[float, float] | None:
        return None if self.by_item else self.costs.ratios(self.counts, point)


def priced_by_image(costs: Costs, curve: Curve, images: Outcomes, negatives: float, present: Counts) -> Pricing:
    """A detector's prevalence is one of images, so that is then what costs are counted in."""
    of_images = images.curve()
    counts = of_images.counts[of_images.point(curve.thresholds)]
    return Pricing(costs, dataclasses.replace(counts, tn=negatives - counts.fp), present)


def priced_by_item(
    costs: ItemCosts, task: ItemTask, curve: Curve, every: Outcomes, present: Outcomes | None
) -> Pricing:
    """`every` is behind the curve. `present` is None where the counts have no threshold."""
    if costs.prevalence is not None and BoxTask.of(task):
        raise InputError(
            f"At a {Options.prevalence} a detector's errors are images, not boxes. Give one cost for each kind."
        )
    fp, fn = cost_of_each(task, costs.fp, Options.cost_fp), cost_of_each(task, costs.fn, Options.cost_fn)

    def amounts(outcomes: Outcomes) -> Array:
        each = np.where(outcomes.true, fn[outcomes.item], fp[outcomes.item])
        return each if outcomes.weights is None else each * outcomes.weights

    def by_point(rows: Array) -> Array:
        """The cost of these rows, by the first point that counts them. A last entry is for those never counted."""
        places = len(curve) - np.searchsorted(curve.thresholds[::-1], every.score[rows], "right")
        return np.bincount(places, amounts(every)[rows], len(curve) + 1)

    false_positives, misses = by_point(~every.true).cumsum()[:-1], by_point(every.true)[::-1].cumsum()[::-1][1:]
    now = Counts(tp=0, fp=np.nan, fn=np.nan)
    if present is not None:
        wrong = amounts(present) * (present.true != present.counted)
        now = Counts(tp=0, fp=wrong[~present.true].sum(), fn=wrong[present.true].sum())
    factors = prevalence_factors(curve.counts[0], costs.prevalence)
    return Pricing(factors, Counts(tp=0, fp=false_positives, fn=misses), now, by_item=True)


def prevalence_factors(counts: Counts, prevalence: float | None) -> Costs:
    """How many errors each one stands for, in a set of the same size that has this prevalence."""
    if prevalence is None:
        return Costs(1, 1)
    sides = np.array([counts.fp + counts.tn, counts.support], float)
    factors = ratio(sides.sum() * np.array([1 - prevalence, prevalence]), sides)
    return Costs(*np.where(sides > 0, factors, 1).tolist())


def cost_of_each(task: ItemTask, cost: float | str | Array, option: Subject) -> Array:
    items = task.items
    if isinstance(cost, str):
        found = column_of_costs(task, cost, option)
    elif not isinstance(cost, np.ndarray):
        found = np.full(items.count, float(cost))
    elif len(items.dropped) and len(cost) == items.count + len(items.dropped):
        found = cost[items.places(np.arange(items.count))]
    elif len(cost) == items.count:
        found = np.asarray(task.in_item_order(cost))
    else:
        raise InputError(f"There are {items.count:,} items, but {option} has {len(cost):,} costs. Give one for each.")
    unfit = np.flatnonzero(~((found >= 0) & (found < 1e100)))
    if unfit.size:
        raise InputError(
            f"{option}: item {quoted(items.names(unfit[:1])[0])} has no cost of 0 or more "
            f"({len(unfit):,} of {items.count:,} have none). Fix or remove those items."
        )
    return found


def column_of_costs(task: ItemTask, name: str, option: Subject) -> Array:
    """NaN where a cell is no number."""
    known = task.items.columns
    if name not in known:
        remedy = suggest(name, list(known)) if known else WHERE_COLUMNS_ARE
        raise InputError(f"{option} {quoted(name)} is neither a number nor a column. {remedy}")
    column = known[name]
    if not isinstance(column, Labels):
        return column
    return np.array([float(text) if DECIMAL.fullmatch(text) else np.nan for text in column.names])[column.codes]
