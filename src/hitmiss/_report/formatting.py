"""Numbers and class names as people read them."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import zip_longest
from typing import Any

from hitmiss._core.messages import amount, percentage, quoted
from hitmiss._core.metric import Metric, Style
from hitmiss._core.task import Task

UNDEFINED = "n/a"


def in_words(name: str) -> str:
    return name.replace("_", " ")


def is_undefined(value: Any) -> bool:
    return value is None or math.isnan(value)


def count(value: Any) -> str:
    return UNDEFINED if is_undefined(value) else amount(value)


def percent(value: Any, digits: int = 1) -> str:
    return UNDEFINED if is_undefined(value) else percentage(value, digits)


def is_share(metric: Metric) -> bool:
    return metric.style is Style.PERCENT


def formatted(metric: Metric, value: Any) -> str:
    if metric.style is Style.COUNT:
        return count(value)
    if is_share(metric):
        return percent(value)
    return UNDEFINED if is_undefined(value) else decimal(metric, value)


def decimal(metric: Metric, value: float) -> str:
    """A ratio with no upper limit gets fewer decimals as it grows."""
    is_large = metric.highest == math.inf and value >= 10
    return f"{value:,.{0 if value >= 100 else 1}f}" if is_large else f"{value:.3f}"


def p_value(p: Any) -> str:
    return UNDEFINED if is_undefined(p) else "<0.001" if p < 0.001 else f"{p:.3f}"


def span(metric: Metric, interval: Mapping[str, Any] | None) -> str:
    """Such as "80 to 97%"; empty where there is no interval."""
    if not interval or is_undefined(interval["low"]) or is_undefined(interval["high"]):
        return ""
    low, high = interval["low"], interval["high"]
    if not is_share(metric):
        return f"{decimal(metric, low)} to {decimal(metric, high)}"
    digits = digits_for(interval)
    return f"{percent(low, digits)[:-1]} to {percent(high, digits)}"


def signed(metric: Metric, value: float | None) -> str:
    if value is None or is_undefined(value):
        return UNDEFINED
    return f"{100 * value:+.1f}" if is_share(metric) else f"{value:+.3f}"


def signed_span(metric: Metric, change: Mapping[str, Any]) -> str:
    return f"{signed(metric, change['low'])} to {signed(metric, change['high'])}"


def digits_for(interval: Mapping[str, Any]) -> int:
    width = interval["high"] - interval["low"]
    return 0 if width >= 0.05 else 1 if width >= 0.002 else 2


def estimated(metric: Metric, value: Any, interval: Mapping[str, Any] | None) -> str:
    if is_undefined(value) or not interval or not (ends := span(metric, interval)):
        return formatted(metric, value)
    return f"{percent(value, max(digits_for(interval), 1)) if is_share(metric) else formatted(metric, value)} ({ends})"


def examples_of(task: Task, name: str) -> str:
    """Several of a class, as in "'ball' objects". A user's word is never inflected."""
    return f"{quoted(name)} {task.words.examples}"


def confused(task: Task, truth: str, pred: str, errors: float, support: float) -> str:
    verb = "was" if errors == 1 else "were"
    return f"{count(errors)} of {count(support)} {examples_of(task, truth)} {verb} called {pred}."


def sought(task: Task) -> str:
    """What the model is meant to find, in the plural."""
    if task.positive is None:
        return examples_of(task, task.classes[0]) if len(task.classes) == 1 else task.words.truths
    name = task.classes[task.positive]
    return "positives" if name in ("1", "positive") else examples_of(task, name)


def cut(name: str, longest: int, focus: int = 0) -> str:
    """Keeps both ends; and with `focus`, the part around that place as well."""
    if len(name) <= longest:
        return name
    if not focus:
        half = (longest - 1) // 2
        return f"{name[:half]}…{name[-half:]}"
    head = longest // 4
    start = max(focus - head, head)
    end = start + longest - head - 2
    return f"{name[:head]}{'…' if start > head else ''}{name[start:end]}{'…' if end < len(name) else ''}"


def clashes(names: Sequence[str], shortened: Sequence[str]) -> list[list[int]]:
    """The places of different names that were cut to one text."""
    places = defaultdict(list)
    for place, text in enumerate(shortened):
        places[text].append(place)
    return [group for group in places.values() if len({names[place] for place in group}) > 1]


def short_names(names: Sequence[str], longest: int) -> list[str]:
    """Names that would clash keep the part where they first differ; or failing that, stay whole."""
    shortened = [cut(name, longest) for name in names]
    for group in clashes(names, shortened):
        letters = zip_longest(*(names[place] for place in group))
        differ_at = next(position for position, column in enumerate(letters) if len(set(column)) > 1)
        for place in group:
            shortened[place] = cut(names[place], longest, differ_at)
    for group in clashes(names, shortened):
        for place in group:
            shortened[place] = names[place]
    return shortened
