"""What a threshold that is tuned on the data can be expected to give on new data."""

import numpy as np
from msgspec.structs import replace

from hitmiss._core.counts import Counts
from hitmiss._core.outcomes import Outcomes
from hitmiss._stats.goals import Costs

FOLDS = 5
MOST_ROWS = 1_000_000  # with more, tuning one number flatters nothing


def best_point(counts: Counts, costs: Costs | None) -> int:
    """The cheapest point of a curve, or without costs that of the highest F1."""
    return int(np.argmin(costs.of(counts) if costs else -np.nan_to_num(counts.f1)))


def held_out(outcomes: Outcomes, costs: Costs | None, threshold: float) -> Counts:
    """The counts of each fold, at the threshold that the other folds choose, added up. `threshold` is that of all."""
    units = outcomes.items.units()
    if len(outcomes.item) > MOST_ROWS or outcomes.items.unit_count < FOLDS:
        is_counted = outcomes.score >= threshold
    else:
        fold = (np.random.default_rng(0).permutation(outcomes.items.unit_count) % FOLDS)[units][outcomes.item]
        is_counted = np.zeros(len(fold), bool)
        for held in range(FOLDS):
            curve = outcomes[fold != held].curve()
            point = best_point(curve.counts, costs)
            # Halfway to the next score, since a new item may fall anywhere between the two.
            chosen = curve.thresholds[point : point + 2].mean() if point else curve.thresholds[0]
            is_counted[fold == held] = outcomes.score[fold == held] >= chosen
    return replace(outcomes, counted=is_counted).count_by(np.zeros(len(is_counted), int), 1)[0]
