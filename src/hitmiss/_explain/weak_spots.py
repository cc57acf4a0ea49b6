"""The slices and classes on which the model is weak, and which examples to collect where more of them would help."""

from collections.abc import Iterator, Sequence

import numpy as np
from msgspec.structs import replace

from hitmiss._core.arrays import Array, ratio
from hitmiss._core.counts import RATIOS, Counts, pooled
from hitmiss._core.frozen import Frozen
from hitmiss._core.messages import FALSE_POSITIVES, amount, percentage, plural, quoted, term_for
from hitmiss._core.task import Task
from hitmiss._explain.conditions import errors_in
from hitmiss._explain.coverage import Coverage
from hitmiss._explain.findings import Advice, MissedGroup
from hitmiss._explain.weighted_errors import WeightedErrors
from hitmiss._stats.interval_formulas import ratio_interval
from hitmiss._stats.slice_search import in_words
from hitmiss._stats.slice_tests import Weakness
from hitmiss._stats.slices import Slices

MOST_CLASSES = 10
SCARCE = 0.7  # a share of the training data, against that of the test set
GAP_CLOSED = 2 / 3  # of the gap between a class's F1 and the others'
NARROWER = 3 / 4  # of a class's share of the test set
ACTION = "collect_examples"
MOST_OVERLAPS = 3
LONG_SUBJECT = 30  # characters, past which the evidence does not repeat what the advice has just named
SMALL_SHARE = 0.05  # below this, whole percents would hide the gap between the test set and training


class WeakSpot(Frozen, kw_only=True):
    """A flagged slice, or a class that is missed more than the others."""

    column: str | None  # None for a class
    value: str
    subject: str  # in words, such as "dark scenes"
    kind: str  # misses, false positives or errors
    errors: float
    rate: float
    rest_rate: float
    excess: float  # the errors beyond what the rest's rate would give
    error_share: float  # of all errors of its kind
    rows: Array  # of the errors, the clearest examples first
    test_share: float  # of the true objects or items
    train_share: float  # the same in the training data, or NaN
    also: tuple[str, ...] = ()  # overlapping slices, which are weak only through this one
    counts: tuple[float, float, float] | None = None  # if unproven: its trials, and the errors and trials of the rest
    fixed_at: float | None = None  # a threshold of its own that brings a class nearly level with the others

    @property
    def is_scarce(self) -> bool:
        return self.train_share < SCARCE * self.test_share


def has_its_share(part: WeakSpot | MissedGroup) -> bool:
    return part.train_share >= SCARCE * part.test_share


def subject_of(test: Weakness, things: str) -> str:
    if test.slicing.subjects:
        return test.slicing.subjects[test.place]
    return f"{things} with {in_words(test.slicing, test.value)}"


def weak_slice(finding: Weakness, slices: Slices, mistakes: WeightedErrors, coverage: Coverage | None) -> WeakSpot:
    slicing, things = finding.slicing, plural(mistakes.task.words.item)
    places = slicing.places
    if mistakes.box_task:
        outcomes = mistakes.box_task.outcomes(mistakes.run.threshold)
        places = slicing.of_rows(outcomes)[outcomes.true]
    # What was not measured is no part of the whole. A searched slice has just one bin, and the rest are in none.
    whole = len(places) if len(slicing.bins.names) == 1 else (places >= 0).sum()
    parts = {condition.slicing.name for condition in slicing.conditions}
    overlapping = [x for x in slices.tests if x.mirrors is finding and not x.slicing.conditions]
    rest = finding.trials.errors.sum() - finding.errors, finding.trials.trials.sum() - finding.size
    return WeakSpot(
        counts=None if finding.flagged else (finding.size, *rest),
        column=slicing.name,
        value=finding.value,
        subject=subject_of(finding, things),
        kind=finding.trials.kind,
        errors=float(finding.errors),
        rate=float(finding.rate),
        rest_rate=float(finding.rest_rate),
        excess=float(finding.excess),
        error_share=float(finding.errors / finding.trials.errors.sum()),
        rows=mistakes.worst_first(errors_in(finding, mistakes)),
        test_share=float(ratio((places == finding.place).sum(), whole)),
        train_share=coverage.share_of_slice(slicing, finding.place) if coverage else np.nan,
        also=tuple(subject_of(test, things) for test in overlapping if test.slicing.name not in parts),
    )


def weak_classes(mistakes: WeightedErrors, coverage: Coverage | None, level: float) -> Iterator[WeakSpot]:
    """Those whose recall is surely below that of the rest, with Bonferroni's correction for the number of classes."""
    task, threshold = mistakes.task, mistakes.run.threshold
    if not task.profile.names_classes or len(task.classes) < 2 or (task.items is None and not task.binomial):
        return
    counts = task.counts(threshold)
    tallies = mistakes.item_task.tallies(threshold) if mistakes.item_task and not task.binomial else None
    support, missed = counts.support, counts.fn
    rest_rate = ratio(missed.sum() - missed, support.sum() - support)
    recall = ratio_interval(counts, RATIOS["recall"], 1 - (1 - level) / len(task.classes), tallies)
    # The rest's rate is an estimate too, which matters where the class is most of the data.
    leeway = np.sqrt(ratio(support.sum(), support.sum() - support))
    with np.errstate(invalid="ignore"):
        weak = np.flatnonzero(counts.recall + leeway * (recall.high - counts.recall) < 1 - rest_rate)
    excess = missed - rest_rate * support
    for label in weak[np.argsort(-excess[weak], kind="stable")][:MOST_CLASSES].tolist():
        name = task.classes[label]
        yield WeakSpot(
            column=None,
            value=name,
            subject=f"{quoted(name)} {task.words.examples}",
            kind="misses",
            errors=float(missed[label]),
            rate=float(missed[label] / support[label]),
            rest_rate=float(rest_rate[label]),
            excess=float(excess[label]),
            error_share=float(missed[label] / missed.sum()),
            rows=mistakes.worst_first((mistakes.truth == label) & (mistakes.is_fn | (task.positive is not None))),
            test_share=float(support[label] / support.sum()),
            train_share=coverage.share_of_class(name) if coverage else np.nan,
            fixed_at=fixing_threshold(task, counts, label),
        )


def fixing_threshold(task: Task, counts: Counts, label: int) -> float | None:
    """The threshold of a weak class's best F1, if that closes most of its gap. The model then ranks the class well."""
    if not task.has_curve or task.picks_a_class or task.positive not in (None, label):
        return None
    curve = task.curve(label if task.positive is None else None)
    best = int(np.argmax(np.nan_to_num(curve.counts.f1)))
    now, then = counts[label], curve.counts[best]
    others = pooled(counts[np.arange(len(task.classes)) != label])
    if then.fn < now.fn and then.f1 - now.f1 >= GAP_CLOSED * (others.f1 - now.f1) > 0:
        return curve.shortest(float(curve.thresholds[best]))
    return None


def on_weak_spots(mistakes: WeightedErrors, spots: Sequence[WeakSpot], accounted_for: Array) -> Iterator[Advice]:
    """At stake is the excess: more examples can be hoped to bring a part level with the rest, and no further."""
    task = mistakes.task
    to_collect: dict[str, list[WeakSpot]] = {}  # a slice may be weak in both kinds of error
    for spot in spots:
        if len(spot.rows) and accounted_for[spot.rows].mean() > 0.5:
            continue
        if spot.fixed_at is not None:
            if task.positive is None:  # else the class's threshold is the only one, which has advice of its own
                yield own_threshold(mistakes, spot, spot.fixed_at)
        elif spot.column is None and task.positive is not None and task.scored and not spot.is_scarce:
            continue  # between two classes, the threshold decides which is the weaker
        elif spot.column is None and any(accounts_for(other, spot) for other in spots):
            continue  # the slice names the cause, and the class only where it shows
        elif spot.kind == FALSE_POSITIVES and spot.subject == "cut-off objects":
            todo = "Check that objects cut off by the border are labelled by one rule."
            yield advice_on([spot], "review_labels", todo, mistakes)
        elif not has_its_share(spot):
            to_collect.setdefault(spot.subject, []).append(spot)
    for subject, own in to_collect.items():
        only_false_positives = all(spot.kind == FALSE_POSITIVES for spot in own)
        todo = f"Collect hard negatives among {subject}." if only_false_positives else f"Collect more {subject}."
        yield advice_on(own, ACTION, todo, mistakes)


def accounts_for(part: WeakSpot, weak_class: WeakSpot) -> bool:
    """Whether a slice that is clearly narrower than a weak class holds most of its excess."""
    if part.column is None or has_its_share(part) or part.test_share > NARROWER * weak_class.test_share:
        return False
    shared = np.isin(weak_class.rows, part.rows).mean() * weak_class.errors if len(weak_class.rows) else 0
    return bool(shared * part.excess / part.errors >= GAP_CLOSED * weak_class.excess)


def on_unproven(mistakes: WeightedErrors, spots: Sequence[WeakSpot], accounted_for: Array) -> Iterator[Advice]:
    for spot in spots:
        if spot.counts and len(spot.rows) and accounted_for[spot.rows].mean() <= 0.5 and not has_its_share(spot):
            size, rest_errors, rest_size = map(amount, spot.counts)
            evidence = (
                f"Large but unproven: {amount(spot.errors)} of {size} are missed, against {rest_errors} of {rest_size} "
                "in the rest. They come from too few independent images to rule out chance."
            )
            todo = f"Test on more {spot.subject}, and collect them if the gap holds."
            yield mistakes.advice(ACTION, todo, evidence, spot.rows, mistakes.rounded(spot.excess))


def advice_on(spots: Sequence[WeakSpot], action: str, todo: str, mistakes: WeightedErrors) -> Advice:
    """The `spots` have one subject."""
    sentences = [evidence_of(spot, mistakes) for spot in spots]
    if also := list(dict.fromkeys(subject for spot in spots for subject in spot.also)):
        sentences.append(f"The same errors make {', '.join(also[:MOST_OVERLAPS])} look weak.")
    rows, excess = np.concatenate([spot.rows for spot in spots]), sum(spot.excess for spot in spots)
    return mistakes.advice(action, todo, " ".join(sentences), rows, mistakes.rounded(excess))


def evidence_of(spot: WeakSpot, mistakes: WeightedErrors) -> str:
    false_positives = f"of the {plural(mistakes.task.words.prediction)} are false positives"
    if mistakes.task.has_tn:
        false_positives = "of the negatives are flagged"
    verdict = {"misses": "are missed", "errors": "are wrong", FALSE_POSITIVES: false_positives}[spot.kind]
    subject = "them" if len(spot.subject) > LONG_SUBJECT else spot.subject
    sentences = [
        f"Among {subject}, {percentage(spot.rate)} {verdict} ({amount(spot.errors)}), "
        f"against {percentage(spot.rest_rate)} in the rest."
    ]
    if not np.isnan(spot.train_share):
        things = mistakes.task.words.examples
        digits = 1 if spot.test_share < SMALL_SHARE else 0
        sentences.append(
            f"They hold {percentage(spot.error_share)} of the {term_for(spot.kind)}, "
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
        f"{amount(now.fn)} to {amount(then.fn)}, and their false positives from {amount(now.fp)} to {amount(then.fp)}."
    )
    rows = spot.rows[mistakes.table.above[spot.rows] >= threshold]
    advice = mistakes.advice("change_threshold", todo, evidence, rows, fewer_fn, net=fewer_fn + fewer_fp)
    return replace(advice, threshold=threshold, cost=mistakes.cost(fewer_fp, fewer_fn))
