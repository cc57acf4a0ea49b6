"""Advice on the weak slices and classes: which examples to collect, where more of them would help."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from hitmiss._core.arrays import Array
from hitmiss._core.messages import amount, percentage, plural, quoted
from hitmiss._explain.records import Advice
from hitmiss._explain.weak_spots import WeakSpot, has_its_share
from hitmiss._explain.weighted_errors import WeightedErrors

ACTION = "collect_examples"
MOST_OVERLAPS = 3
SMALL_SHARE = 0.05  # below this, whole percents would hide the gap between the test set and training


def on_weak_spots(mistakes: WeightedErrors, spots: Sequence[WeakSpot], accounted_for: Array) -> Iterator[Advice]:
    """At stake is the excess: more examples can be hoped to bring a part level with the rest, and no further."""
    task = mistakes.task
    to_collect: dict[str, list[WeakSpot]] = {}  # a slice may be weak in both kinds of error
    for spot in spots:
        if len(spot.rows) and accounted_for[spot.rows].mean() > 0.5:
            continue
        if spot.mended_at is not None:
            if task.positive is None:  # else the class's threshold is the only one, which has advice of its own
                yield own_threshold(mistakes, spot, spot.mended_at)
        elif spot.column is None and task.positive is not None and task.scored and not spot.is_scarce:
            continue  # between two classes, the threshold decides which is the weaker
        elif spot.kind == "false alarms" and spot.subject == "cut-off objects":
            todo = "Check that objects cut off by the border are labelled by one rule."
            yield advice_on([spot], "review_labels", todo, mistakes)
        elif not has_its_share(spot):
            to_collect.setdefault(spot.subject, []).append(spot)
    for subject, own in to_collect.items():
        only_alarms = all(spot.kind == "false alarms" for spot in own)
        todo = f"Collect hard negatives among {subject}." if only_alarms else f"Collect more {subject}."
        yield advice_on(own, ACTION, todo, mistakes)


def advice_on(spots: Sequence[WeakSpot], action: str, todo: str, mistakes: WeightedErrors) -> Advice:
    """The `spots` have one subject."""
    sentences = [evidence_of(spot, mistakes) for spot in spots]
    if also := list(dict.fromkeys(subject for spot in spots for subject in spot.also)):
        sentences.append(f"The same errors make {', '.join(also[:MOST_OVERLAPS])} look weak.")
    rows, excess = np.concatenate([spot.rows for spot in spots]), sum(spot.excess for spot in spots)
    return mistakes.advice(action, todo, " ".join(sentences), rows, mistakes.rounded(excess))


def evidence_of(spot: WeakSpot, mistakes: WeightedErrors) -> str:
    alarms = f"of the {plural(mistakes.task.words.prediction)} are false positives"
    if mistakes.task.has_tn:
        alarms = "of the negatives are flagged"
    verdict = {"misses": "are missed", "errors": "are wrong", "false alarms": alarms}[spot.kind]
    sentences = [
        f"Among {spot.subject}, {percentage(spot.rate)} {verdict} ({amount(spot.errors)}), "
        f"against {percentage(spot.rest_rate)} in the rest."
    ]
    if not np.isnan(spot.train_share):
        things = mistakes.task.words.examples
        digits = 1 if spot.test_share < SMALL_SHARE else 0
        sentences.append(
            f"They hold {percentage(spot.error_share)} of the {spot.kind}, "
            f"{percentage(spot.test_share, digits)} of the test {things} "
            f"and {percentage(spot.train_share, digits)} of the training {things}."
        )
    return " ".join(sentences)


def own_threshold(mistakes: WeightedErrors, spot: WeakSpot, threshold: float) -> Advice:
    task, label = mistakes.task, mistakes.task.classes.index(spot.value)
    curve = task.curve(label)
    now, then = task.counts(mistakes.run.threshold)[label], curve.counts[curve.point(threshold)]
    fewer_fp, fewer_fn = (now.fp - then.fp).item(), (now.fn - then.fn).item()
    todo = f"Lower the threshold of {quoted(spot.value)} to {threshold!r}."
    evidence = (
        f"The model ranks {spot.subject} well, but scores them low. At {threshold!r} their misses go from "
        f"{amount(now.fn)} to {amount(then.fn)}, and their false alarms from {amount(now.fp)} to {amount(then.fp)}."
    )
    rows = spot.rows[mistakes.table.above[spot.rows] >= threshold]
    advice = mistakes.advice("change_threshold", todo, evidence, rows, fewer_fn, net=fewer_fn + fewer_fp)
    return replace(advice, threshold=threshold, cost=mistakes.cost(fewer_fp, fewer_fn))
