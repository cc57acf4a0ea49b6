"""Infers the classes and the kind of task from all of the data, and refuses what would need a guess."""

from collections.abc import Sequence

import numpy as np

from hitmiss._core.labels import DECIMAL, Labels, natural_order, require_few_classes
from hitmiss._core.messages import InputError, quoted, some, suggest
from hitmiss._options import Options
from hitmiss._tasks.classification.binary import Binary
from hitmiss._tasks.classification.by_class import ByClass, LabelSets
from hitmiss._tasks.classification.classifier import UNNAMED_NEGATIVE, Classifier, Inferred
from hitmiss._tasks.classification.column_names import named_columns
from hitmiss._tasks.classification.multiclass import Multiclass
from hitmiss._tasks.classification.multilabel import Multilabel, SparseMultilabel
from hitmiss._tasks.classification.predictions import Predictions
from hitmiss._tasks.classification.spellings import on_other_answers

# Negative, then positive. True and False are already 1 and 0.
USUAL_PAIRS = (("0", "1"), ("-1", "1"), ("no", "yes"), ("No", "Yes"), ("NO", "YES"))
MANY_FRACTIONS = 20


def classifier(source: Predictions) -> Classifier:
    if not source.items.count:
        raise InputError("There are no items to evaluate.")
    if not source.items.total:
        raise InputError("The weights are all 0, so there is nothing to evaluate.")
    named = named_columns(source)
    data = named.with_one_spelling()
    classes = classes_of(data)
    notes = [*data.notes, *(() if data.rules.ignore_case else named.spellings.notes(named.class_names()))]
    if isinstance(data.truth, ByClass):
        if not classes:
            raise InputError(
                f"No item has any label, true or predicted. Check the columns, or name the {Options.classes}."
            )
        require_scores_for(classes, data)
        return multilabel(Inferred(source, data, classes, notes, classifier))
    classes, positive = positive_among(classes, data)
    require_scores_for(classes, data)
    if isinstance(data.pred, Labels):
        notes += on_other_answers(data.truth.names, data.pred.names)
    if positive is None:
        return Multiclass(Inferred(source, data, classes, notes, classifier))
    return Binary(Inferred(source, data, classes, notes, classifier), classes.index(positive))


def multilabel(inferred: Inferred) -> Multilabel:
    truth, pred, scores = inferred.named.truth, inferred.named.pred, inferred.named.scores
    has_many_classes = isinstance(truth, LabelSets) or isinstance(pred, LabelSets)
    if has_many_classes and scores is None and isinstance(truth, ByClass) and isinstance(pred, ByClass):
        return SparseMultilabel(inferred, LabelSets.of(truth), LabelSets.of(pred))
    return Multilabel(inferred)


def misspelt(message: str, data: Predictions) -> InputError:
    """A refusal prints no notes, and a wrongly guessed encoding may be why a name was not found."""
    return InputError(" ".join([message, *(note.text for note in data.notes if note.code == "guessed_encoding")]))


def classes_of(data: Predictions) -> tuple[str, ...]:
    names = data.class_names()
    if fixed := data.rules.classes:
        if strangers := set(names).difference(fixed):
            remedy = f"Add each, or drop its rows with {Options.exclude}."
            raise misspelt(f"{Options.classes} lacks {some(sorted(strangers))}. {remedy}", data)
        return fixed
    if isinstance(data.truth, Labels):
        refuse_continuous(data.truth, data.pred if isinstance(data.pred, Labels) else None)
    require_few_classes(len(names))
    return natural_order(names)


def refuse_continuous(truth: Labels, pred: Labels | None) -> None:
    def fractions(labels: Labels | None) -> set[str]:
        names = labels.names[:100_000] if labels else ()
        return {name for name in names if "." in name and DECIMAL.fullmatch(name)}

    true, predicted = fractions(truth), fractions(pred)
    for side, own, other in (("predictions", predicted, true), ("truth", true, predicted)):
        unshared = own - other
        only_here = pred is not None and own and not other and (side == "predictions" or len(own) > 2)
        if only_here or len(unshared) > max(MANY_FRACTIONS, len(own) / 2):
            raise InputError(
                f"The {side} hold continuous values ({some(sorted(unshared))}), not classes. Name a column of scores "
                f"with {Options.scores}, or list the values with {Options.classes} if they really are classes."
            )


def positive_among(classes: tuple[str, ...], data: Predictions) -> tuple[tuple[str, ...], str | None]:
    """The classes, with any that a binary task implies, and the positive one."""
    positive, one_score = data.rules.positive, isinstance(data.scores, np.ndarray)
    for pair in USUAL_PAIRS:
        if {*classes, positive or pair[1]} <= set(pair):
            return classes if len(classes) == 2 else pair, positive or pair[1]
    if positive is None and sorted(map(str.lower, classes)) == ["no", "yes"]:
        return classes, max(classes, key=str.lower)
    if len(classes) > 2 and (positive is not None or one_score):
        raise InputError(
            f"{'One score column' if one_score else '{Options.positive}'} needs two classes, but there are "
            f"{len(classes)}: {some(classes, 5)}. Give a score for each class ({Options.score_prefix}), name the "
            f"predicted class's score with {Options.confidences}, or merge classes with {Options.class_map}."
        )
    if positive is None:
        if one_score:
            raise InputError(
                f"Nothing says which class the score is for ({some(classes)}). Name it with {Options.positive}."
            )
        return classes, None
    if len(classes) == 1:
        other = UNNAMED_NEGATIVE.format(positive) if classes == (positive,) else positive
        return natural_order([*classes, other]), positive
    if positive not in classes:
        raise misspelt(
            f"{Options.positive(quoted(positive))} is not one of the labels. {suggest(positive, classes)}", data
        )
    return classes, positive


def require_scores_for(classes: Sequence[str], data: Predictions) -> None:
    if isinstance(data.scores, ByClass) and (lacking := set(classes).difference(data.scores.named)):
        raise InputError(
            f"There are scores for {some(data.scores.named)}, but none for {some(natural_order(lacking))}. Add a score "
            "column for every class; in a binary task, "
            f"name the positive class's with {Options.scores} and {Options.positive}."
        )
    if data.rules.max_fpr is not None and data.scores is None and data.confidences is None:
        raise InputError(f"{Options.max_fpr} sets the range of an area under the ROC curve, which needs scores.")
    if data.rules.lower_is_positive and not isinstance(data.scores, np.ndarray):
        raise InputError(
            f"{Options.lower_is_positive} is for a binary task with one column of scores. "
            f"Name that with {Options.scores}."
        )
    top_k = data.rules.top_k
    if top_k is not None and (top_k < 1 or not isinstance(data.scores, ByClass) or isinstance(data.truth, ByClass)):
        raise InputError(
            f"{Options.top_k} needs a number from 1 up, one true class an item, and a score for each class."
        )
