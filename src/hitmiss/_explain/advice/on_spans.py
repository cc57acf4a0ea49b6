"""Advice on spans of text: phrases that training never saw, labels that disagree, and boundaries that are off alike."""

from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np

from hitmiss._core.abilities import SpanTask
from hitmiss._core.arrays import Array
from hitmiss._core.boxes import corners
from hitmiss._core.messages import counted, percentage, quoted, some
from hitmiss._explain.findings import Advice
from hitmiss._explain.training import TrainingSet
from hitmiss._explain.weighted_errors import WeightedErrors
from hitmiss._stats.significance import fisher

FEWEST_ALIKE = 3  # boundaries that are off by one word
SIGNIFICANCE = 0.01
MOST_PHRASES = 3


def on_spans(
    task: SpanTask, mistakes: WeightedErrors, training: TrainingSet | None, is_judged: Array
) -> Iterator[Advice]:
    if task.texts is None:
        return
    phrases = np.array(task.phrases(task.truth.image, corners(task.truth.xywh)), object)
    if training and training.phrases is not None:
        yield from on_unseen_phrases(task, mistakes, phrases, set(map(str.casefold, training.phrases)))
    yield from on_two_labels(task, mistakes, phrases, training, is_judged)
    yield from on_boundaries(task, mistakes, is_judged)


def on_unseen_phrases(task: SpanTask, mistakes: WeightedErrors, phrases: Array, seen: set[str]) -> Iterator[Advice]:
    assert mistakes.table.boxes
    is_new = np.array([phrase.casefold() not in seen for phrase in phrases], bool)
    missed = ~task.truths(mistakes.run.threshold).found
    # The mentions of one phrase fail together, so the test takes the first of each.
    first = np.unique(phrases, return_index=True)[1]
    new, wrong = is_new[first], missed[first]
    if new.all() or not new.any():
        return
    if fisher(int((new & wrong).sum()), int(new.sum()), int(wrong.sum()), len(first)) > SIGNIFICANCE:
        return
    truth_row = mistakes.table.boxes.truth_row
    rows = np.flatnonzero(mistakes.is_fn & is_new[truth_row])
    new_rate, seen_rate = missed[is_new].mean(), missed[~is_new].mean()
    commonest = [phrase for phrase, _ in Counter(phrases[truth_row[rows]]).most_common(MOST_PHRASES)]
    evidence = (
        f"Recall is {percentage(1 - new_rate)} on the {counted(int(is_new.sum()), 'span')} whose phrase training never "
        f"labels, such as {some(commonest)}, and {percentage(1 - seen_rate)} on the others."
    )
    todo = f"Train on more varied names, above all of {quoted(mistakes.class_counts(rows)[0][0])}."
    if (excess := round((new_rate - seen_rate) * is_new.sum())) > 0:
        yield mistakes.advice("collect_examples", todo, evidence, rows, excess)


def on_two_labels(
    task: SpanTask, mistakes: WeightedErrors, phrases: Array, training: TrainingSet | None, is_judged: Array
) -> Iterator[Advice]:
    """The errors in which the model gives a phrase the class that the labels give it elsewhere."""
    assert mistakes.table.boxes
    uses: dict[str, Counter[str]] = defaultdict(Counter)
    for phrase, label in zip(phrases, task.truth.label.tolist(), strict=True):
        uses[phrase][task.classes[label]] += 1
    if training and training.phrases is not None:
        for phrase, label in zip(training.phrases, training.label.tolist(), strict=True):
            uses[phrase][training.classes[label]] += 1
    by_phrase = defaultdict(list)
    for row in np.flatnonzero(mistakes.caused_by("wrong_class") & ~is_judged).tolist():
        phrase = phrases[mistakes.table.boxes.truth_row[row]]
        if uses[phrase][task.classes[mistakes.pred[row]]]:
            by_phrase[phrase].append(row)
    if not by_phrase:
        return
    ranked = sorted(by_phrase, key=lambda phrase: -len(by_phrase[phrase]))
    examples = "; ".join(
        f"{quoted(phrase)} is {' and '.join(f'{quoted(name)} ({n:,})' for name, n in uses[phrase].most_common(2))}"
        for phrase in ranked[:MOST_PHRASES]
    )
    evidence = f"The labels give two classes to {counted(len(ranked), 'phrase')} that the model confuses: {examples}."
    todo = "Check the phrases that are labelled in two ways, and make them agree unless the context decides."
    yield mistakes.advice("review_labels", todo, evidence, np.concatenate([by_phrase[phrase] for phrase in ranked]))


def on_boundaries(task: SpanTask, mistakes: WeightedErrors, is_judged: Array) -> Iterator[Advice]:
    boxes = mistakes.table.boxes
    assert boxes and task.texts
    alike = defaultdict(list)
    for row in np.flatnonzero(mistakes.caused_by("wrong_boundary")).tolist():
        own, other = (side[row, ::2].astype(int).tolist() for side in (boxes.own, boxes.other))
        (start, end), (true_start, true_end) = (own, other) if mistakes.is_fp[row] else (other, own)
        text = task.texts.names[task.texts.codes[mistakes.item[row]]]
        if end == true_end:
            word = text[min(start, true_start) : max(start, true_start)]
            alike["takes in" if start < true_start else "leaves out", word.strip().casefold(), "start"].append(row)
        elif start == true_start:
            word = text[min(end, true_end) : max(end, true_end)]
            alike["takes in" if end > true_end else "leaves out", word.strip().casefold(), "end"].append(row)
    for (verb, word, side), rows in alike.items():
        if (count := int(mistakes.is_fp[rows].sum())) >= FEWEST_ALIKE:
            todo = f"Settle whether {quoted(word)} belongs at the {side} of a span, and label both splits that way."
            if is_judged[rows].all():
                todo = f"Make the training labels agree with the test labels on {quoted(word)} at the {side} of a span."
            evidence = f"In {counted(count, 'span')} the model {verb} just that, against the labels."
            yield mistakes.advice("fix_boundaries", todo, evidence, np.array(rows))
