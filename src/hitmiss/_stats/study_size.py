"""How many items a study needs, so that the confidence intervals of its rates are within a margin."""

import math
from bisect import bisect_left
from typing import Any

from hitmiss._core.messages import InputError, percentage, require_fraction
from hitmiss._options import Option, Options
from hitmiss._stats.interval_formulas import wilson

MOST_TRIALS = 10**15
TRIALS: dict[Option[Any], str] = {
    Options.recall: "positives",
    Options.precision: "flagged",
    Options.specificity: "negatives",
}


def trials_needed(rate: float, margin: float, level: float) -> int:
    """The fewest with which Wilson's interval around this rate is at most twice the margin wide."""

    def is_enough(trials: int) -> bool:
        low, high, _ = wilson(rate, float(trials), level)
        return bool(high - low <= 2 * margin)

    return bisect_left(range(MOST_TRIALS), True, lo=1, key=is_enough)


def require_margin(margin: Any) -> None:
    if not (isinstance(margin, float) and 1e-6 <= margin < 0.5):
        raise InputError(
            f"{Options.margin} is half the width of an interval, as a fraction from 0.000001 to below 0.5, such as "
            f"0.05 for 5 points either way. It is {margin!r}."
        )


def shares_of_items(options: Options) -> dict[str, float]:
    """The share of all items that each kind of trial makes up, as far as the options tell."""
    prevalence, recall, precision = options.prevalence, options.recall, options.precision
    if prevalence is None:
        return {}
    shares = {"positives": prevalence, "negatives": 1 - prevalence}
    if recall is None or precision is None:
        return shares
    flagged = prevalence * recall / precision
    if flagged * (1 - precision) > 1 - prevalence:
        raise InputError(
            f"At a prevalence of {percentage(prevalence)} there are too few negatives for so low a precision. "
            f"Check {Options.precision} and {Options.prevalence}."
        )
    return shares | {"flagged": flagged}


def study_plan(options: Options) -> dict[str, Any]:
    rates = {option: options[option] for option in TRIALS if option in options}
    if not rates or options.margin is None:
        raise InputError(
            f"Give a {Options.margin}, and the rate that you expect: "
            f"{Options.recall}, {Options.precision} or {Options.specificity}."
        )
    for option, rate in rates.items():
        require_fraction(rate, option)
    require_margin(options.margin)
    shares = shares_of_items(options)
    metrics: dict[str, dict[str, Any]] = {}
    for option, rate in rates.items():
        kind, needed = TRIALS[option], trials_needed(rate, options.margin, options.level)
        items = math.ceil(round(needed / shares[kind], 6)) if kind in shares else None
        metrics[option.name] = {"value": float(rate), "needed": needed, "of": kind, "items": items}
    by_metric = [each["items"] for each in metrics.values()]
    settings = {"margin": options.margin, "level": options.level, "prevalence": options.prevalence}
    return settings | {"items": None if None in by_metric else max(by_metric), "metrics": metrics, "notes": []}
