"""Turns the findings into things to do. Each says what was counted, and leaves what it cannot know as a question."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from hitmiss._advice.mistakes import Mistakes
from hitmiss._advice.records import NO_ROWS, Advice, Group, Pair, WeakSpot
from hitmiss._advice.suspects import SURE, confident, labelled_twice
from hitmiss._core.arrays import Array
from hitmiss._core.problems import amount, counted, percentage, quoted

MOST, MOST_OF_AN_ACTION = 8, 3
LEAST_SHARE = 0.01  # of the errors, or of their cost


def ranked(advice: Iterable[Advice], mistakes: Mistakes) -> list[Advice]:
    def stake(each: Advice) -> float:
        return each.errors if each.cost is None else each.cost

    total = mistakes.total
    everything = mistakes.cost(total.fp, total.fn) if mistakes.costs else max(total.fp, total.fn)
    kept: list[Advice] = []
    for each in sorted(advice, key=stake, reverse=True):
        alike = sum(other.action == each.action for other in kept)
        if stake(each) > LEAST_SHARE * (everything or 0) and alike < MOST_OF_AN_ACTION:
            kept.append(each)
    return kept[:MOST]


def on_groups(mistakes: Mistakes, groups: Sequence[Group]) -> Iterator[Advice]:
    for group in groups:
        name, count = quoted(group.label), f"{len(group.rows):,}"
        if mistakes.task.name == "detection":
            alarms, lookalike = f"false {name} boxes", f"Label the object that is taken for {name}, as its own class."
            review = f"Check for missing {name} labels."
        else:
            alarms, lookalike = f"items wrongly called {name}", f"Label more items like those taken for {name}."
            review = f"Check whether these items are {name} after all."
        if group.like_truth:
            evidence = f"{count} {alarms} have high scores and look like the true ones."
            yield mistakes.advice("review_labels", review, evidence, group.rows)
        else:
            evidence = f"{count} {alarms} look like each other, and unlike the true ones."
            yield mistakes.advice("label_lookalike", lookalike, evidence, group.rows)


def on_labels(mistakes: Mistakes, grouped: Array, compared: bool) -> Iterator[Advice]:
    """What the boxes and scores alone suggest."""
    if len(rows := np.flatnonzero(labelled_twice(mistakes))):
        evidence = f"In {counted(len(rows), 'miss')}, the label repeats the box of an object that was found."
        yield mistakes.advice("review_labels", "Remove the labels that were drawn twice.", evidence, rows)
    sure = confident(mistakes, quantile=0.5) & ~grouped
    if mistakes.task.name != "detection":
        rows, todo = mistakes.worst_first(sure), "Check the labels of the most confident errors."
        evidence = (
            f"In {counted(len(rows), 'error')} the model gave its answer {percentage(SURE)} or more. "
            "Either the label is wrong, or the model is overconfident."
        )
    elif mistakes.task.scored and not compared:
        rows = mistakes.worst_first(sure & mistakes.caused_by("background"))
        todo = "Check the most confident false alarms for missing labels."
        evidence = (
            f"{counted(len(rows), 'box')} on the background scored as high as the typical hit. "
            "Only the pictures can tell missing labels from look-alikes."
        )
    else:
        return
    yield mistakes.advice("review_labels", todo, evidence, rows)


def weakness_evidence(spot: WeakSpot, examples: str) -> str:
    verdict = {"misses": "are missed", "errors": "are wrong", "false alarms": "are false alarms"}[spot.kind]
    if spot.kind == "false alarms" and examples != "objects":
        verdict = "of the negatives are flagged"
    elif spot.kind == "false alarms":
        verdict = f"of the boxes {verdict}"
    rates = f"Among {spot.subject}, {percentage(spot.rate)} {verdict} ({amount(spot.errors)})"
    rates += f", against {percentage(spot.rest_rate)} in the rest."
    if np.isnan(spot.train_share):
        return rates
    shares = f"They hold {percentage(spot.error_share)} of the {spot.kind} and {percentage(spot.train_share)} of the"
    caveat = "" if spot.is_scarce else " Training has its share of them, so they may be hard rather than scarce."
    return f"{rates} {shares} training {examples}.{caveat}"


def on_weak_spots(mistakes: Mistakes, spots: Sequence[WeakSpot], grouped: Array) -> Iterator[Advice]:
    task = mistakes.task
    for spot in spots:
        if len(spot.rows) and grouped[spot.rows].mean() > 0.5:
            continue  # the group is the better account of the same errors
        if spot.column is None and task.positive is not None and not spot.is_scarce:
            continue  # between two classes, the threshold decides which is the weaker
        todo = f"Collect more {spot.subject}{', with what fools the model' * (spot.kind == 'false alarms')}."
        evidence = weakness_evidence(spot, "objects" if task.name == "detection" else "items")
        weighted = task.items is not None and task.items.weights is not None
        excess = spot.excess if weighted or spot.errors % 1 else round(spot.excess)
        yield mistakes.advice("collect_examples", todo, evidence, spot.rows, excess)
    if not any(spot.kind == "misses" for spot in spots) and (unseen := mistakes.caused_by("unseen")).any():
        rows = np.flatnonzero(unseen & ~labelled_twice(mistakes))
        evidence = f"{counted(len(rows), 'object')} had no matching box at any score. No slice or class stands out."
        yield mistakes.advice("collect_examples", "Collect more objects like the missed ones.", evidence, rows)


def on_pairs(mistakes: Mistakes, pairs: Sequence[Pair]) -> Iterator[Advice]:
    """Both directions of a pair are one piece of work."""
    task, both_ways = mistakes.task, dict[frozenset[str], list[Pair]]()
    for pair in pairs if task.positive is None else ():
        both_ways.setdefault(frozenset(pair[:2]), []).append(pair)
    things, paired = ("objects", mistakes.caused_by("wrong_class")) if task.name == "detection" else ("items", True)
    for directions in both_ways.values():
        rows, sayings = NO_ROWS, []
        for truth, pred, errors, support in directions:
            is_pair = (mistakes.truth == task.classes.index(truth)) & (mistakes.pred == task.classes.index(pred))
            rows = np.r_[rows, mistakes.worst_first(is_pair & paired)]
            sayings.append(f"{amount(errors)} of {amount(support)} {quoted(truth)} {things} were called {quoted(pred)}")
        todo = (
            f"Teach the model to tell {quoted(directions[0].truth)} from {quoted(directions[0].pred)}, or merge them."
        )
        advice = mistakes.advice("separate_classes", todo, f"{', and '.join(sayings)}.", rows)
        errors = sum(pair.errors for pair in directions)
        yield advice if len(rows) else replace(advice, errors=errors)


def on_boxes(mistakes: Mistakes) -> Iterator[Advice]:
    if len(rows := mistakes.worst_first(mistakes.caused_by("duplicate"))):
        evidence = f"{counted(len(rows), 'box')} lay on an object that a better box had already found."
        yield mistakes.advice("suppress_duplicates", "Tighten duplicate suppression (NMS).", evidence, rows)
    if len(rows := mistakes.worst_first(mistakes.caused_by("second_label"))):
        evidence = f"{counted(len(rows), 'box')} gave a second class to an object that already had a box."
        yield mistakes.advice("suppress_duplicates", "Suppress duplicates across classes too.", evidence, rows)
    if len(rows := mistakes.worst_first(mistakes.caused_by("loose_box"))):
        alarms, misses = counted(mistakes.is_fp[rows].sum(), "false alarm"), counted(mistakes.is_fn[rows].sum(), "miss")
        evidence = f"Boxes of the right class that overlap their object too little make {alarms} and {misses}."
        todo = "Make the boxes tighter, and check that the labels are drawn alike."
        yield mistakes.advice("tighten_boxes", todo, evidence, rows)


def on_threshold(mistakes: Mistakes) -> Iterator[Advice]:
    """To the cheapest threshold, or else that of the best F1; and only if the gain is more than chance would give."""
    task, now, costs = mistakes.task, mistakes.total, mistakes.costs
    if not task.scored or (task.items is None and task.positive is None) or (task.name == "multiclass" and not costs):
        return
    curve = task.curve()
    point = int(np.argmin(costs.of(curve.counts) if costs else -np.nan_to_num(curve.counts.f1)))
    then = curve.counts[point]
    fewer_fp, fewer_fn = (now.fp - then.fp).item(), (now.fn - then.fn).item()
    fp_cost, fn_cost = mistakes.prices
    typical = 1 if task.items is None else task.items.total / task.items.count
    saving = fp_cost * fewer_fp + fn_cost * fewer_fn
    if not point or saving <= 2 * np.sqrt(typical * (fp_cost**2 * abs(fewer_fp) + fn_cost**2 * abs(fewer_fn))):
        return
    threshold, lower = curve.shortest(float(curve.thresholds[point])), fewer_fn > fewer_fp
    score = mistakes.table["score"]
    passes = np.zeros(len(mistakes.item), bool) if score is None else score >= threshold
    mended = ~mistakes.is_fp & passes if lower else mistakes.is_fp & ~passes
    if lower and task.name == "detection":
        mended &= mistakes.caused_by("low_score")
    evidence = (
        f"At {threshold!r} the misses go from {amount(now.fn)} to {amount(then.fn)}, "
        f"and the false alarms from {amount(now.fp)} to {amount(then.fp)}, on this data."
    )
    todo = f"{'Lower' if lower else 'Raise'} the threshold to {threshold!r}."
    advice = mistakes.advice("change_threshold", todo, evidence, mistakes.worst_first(mended))
    errors = max(fewer_fp, fewer_fn) if costs else fewer_fp + fewer_fn
    yield replace(advice, errors=errors, cost=saving if costs else None)
