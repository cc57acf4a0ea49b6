"""Refuses a classifier's input where the metrics would measure a mix-up in the files, and not the model.

Each rule needs evidence that a weak model does not give. A batch in memory may be tiny, sorted by class and scored by
an untrained model, so it needs more evidence than a file does. Saved evaluations are not checked again.
"""

import math
import re

import numpy as np

from hitmiss._core.arrays import Array
from hitmiss._core.confusion import Confusion
from hitmiss._core.labels import DECIMAL, Labels, natural_order, spelled_alike
from hitmiss._core.messages import InputError, some
from hitmiss._options import Options
from hitmiss._tasks.classification.binary import Binary
from hitmiss._tasks.classification.by_class import ByClass
from hitmiss._tasks.classification.classifier import Classifier

UNNAMED = re.compile(r"label_\d+", re.I)  # how a Hugging Face model that was saved without names answers
TWO_CODINGS = {frozenset({"0", "1"}), frozenset({"-1", "1"})}
AGREEMENT = 0.7  # the share of rows that a renaming must put right
FEWEST_ROWS = 20
LEAST_ODDS = 1000  # against an order of the scores that is mere chance
IF_REAL = f"If they really are classes of their own, list all classes with {Options.classes}."


def refuse_mix_ups(task: Classifier, *, from_file: bool, score_is_named: bool) -> None:
    data = task.named_data
    truth, pred, rules = data.truth, data.pred, data.rules
    if isinstance(truth, Labels) and isinstance(pred, Labels) and not rules.classes:
        if not isinstance(data.scores, ByClass):  # whose columns show that the model knows the true classes
            refuse_other_labels(truth, pred, from_file)
        if not rules.exact_labels:
            refuse_careless_case(truth, pred)
    if not isinstance(task, Binary) or score_is_named:
        return
    if task.has_confidences_as_scores():
        raise InputError(
            "No score is below 0.5, and the predictions do not follow them, so each seems to be the predicted "
            f"class's. If it is, name the scores with {Options.confidences}. If it is the positive class's, name its "
            f"column with {Options.scores}, or leave out the predicted labels."
        )
    if pred is not None and runs_against_predictions(task):
        raise InputError(
            f"Every item that is predicted as {task.judged[0]!r} has a lower score than all the others, so the score "
            "seems to be the other class's. "
            f"Name the class that it is for with {Options.positive}, or add {Options.lower_is_positive}."
        )


def refuse_other_labels(truth: Labels, pred: Labels, from_file: bool) -> None:
    true, predicted = set(truth.names), set(pred.names)
    if predicted <= true:
        return
    sides = f"the truth has {some(natural_order(true), 4)}, and the predictions {some(natural_order(predicted), 4)}"
    if shift := shift_between(truth, pred, from_file):
        raise InputError(
            f"The predicted class numbers seem to be 1 {'above' if shift > 0 else 'below'} the true ones: {sides}. "
            f"Number both sides alike. {IF_REAL}"
        )
    if true.isdisjoint(predicted):
        true_numbers, predicted_numbers = (all(map(DECIMAL.fullmatch, side)) for side in (true, predicted))
        is_other_kind = true_numbers != predicted_numbers and (predicted_numbers or len(predicted) > 1)
        is_unnamed = all(map(UNNAMED.fullmatch, predicted)) and not any(map(UNNAMED.fullmatch, true))
        is_test_set = from_file and 1 < len(true) < len(truth)
        # A weak language model answers in phrases: with several in a batch, or with the same one throughout a file.
        are_phrases = any(name.count(" ") > 1 for name in predicted) and (not from_file or len(predicted) == 1)
        is_mix_up = is_unnamed or is_renaming(truth, pred) or ((is_other_kind or is_test_set) and not are_phrases)
    else:
        is_mix_up = {frozenset(true), frozenset(predicted)} == TWO_CODINGS
    if is_mix_up:
        raise InputError(
            f"The two sides name their classes differently: {sides}. Join them with {Options.class_map}. {IF_REAL}"
        )


def shift_between(truth: Labels, pred: Labels, from_file: bool) -> int:
    """What was added to each predicted number: 1, -1, or 0 where they are not shifted."""
    if len(pred.names) < 2 or not all(name.isdecimal() and len(name) < 10 for name in (*truth.names, *pred.names)):
        return 0
    true_numbers, numbers = (np.array(list(map(int, side.names))) for side in (truth, pred))
    for shift in (1, -1):
        if from_file and set(numbers - shift) == set(true_numbers):
            return shift
        meant = Labels(pred.codes, tuple(map(str, numbers - shift))).among(truth.names)
        if (truth.codes == meant).mean() > 0.5 and beyond_chance(truth.codes, meant) > 3:
            return shift
    return 0


def beyond_chance(truth: Array, pred: Array) -> float:
    """How much more often two columns of codes agree than unrelated ones would, in standard deviations."""
    chances = np.r_[np.bincount(truth, minlength=pred.max() + 1) / len(truth), 0][pred]
    spread = math.sqrt((chances * (1 - chances)).sum())
    return float((np.count_nonzero(truth == pred) - chances.sum()) / spread) if spread else 0


def is_renaming(truth: Labels, pred: Labels) -> bool:
    """Whether each true class has a predicted label of its own. A class of one item has, whatever the model."""
    sizes, count = np.bincount(truth.codes), len(truth.names)
    if count < 2 or len(pred.names) != count or 2 * np.count_nonzero(sizes == 1) > len(truth):
        return False
    pairs, meant = Confusion.tally(truth.codes, pred.codes, count), np.full(count, -1)
    is_usual = 2 * pairs.cells > sizes[pairs.rows]
    meant[pairs.columns[is_usual]] = pairs.rows[is_usual]
    if meant.min() < 0 or (truth.codes == meant[pred.codes]).mean() < AGREEMENT:
        return False
    return beyond_chance(truth.codes, meant[pred.codes]) > 3


def refuse_careless_case(truth: Labels, pred: Labels) -> None:
    """Both sides spell a word in two ways, and the model gets the word right but agrees on its case only by chance."""
    words = [name for name in spelled_alike(set(truth.names).intersection(pred.names)) if len(name) > 1]
    if not words:
        return
    true_words, said = truth.renamed(str.casefold), pred.renamed(str.casefold)
    said_codes, spelled = said.among(true_words.names), pred.among(truth.names)
    if beyond_chance(true_words.codes, said_codes) < 4:
        return
    is_right = true_words.codes == said_codes
    by_word = [is_right & (true_words.among([word]) == 0) for word in set(map(str.casefold, words))]
    leads = [beyond_chance(truth.codes[rows], spelled[rows]) for rows in by_word if rows.sum() >= FEWEST_ROWS]
    if leads and max(leads) < 2:
        raise InputError(
            f"Both sides spell a label in several cases ({some(words, 4)}), and agree on the case only by chance. "
            f"If those are one class, add {Options.ignore_case}. {IF_REAL}"
        )


def runs_against_predictions(task: Binary) -> bool:
    """A model's scores may be bad at the truth, but they are never the reverse of its own predictions."""
    if task.score is None or task.confidences is not None or task.class_scores is not None or task.direction < 0:
        return False
    flagged = task.flagged(None)
    rarer = int(np.bincount(flagged, minlength=2).min())
    if math.comb(len(flagged), min(rarer, 10)) < LEAST_ODDS:
        return False
    return bool(task.score[flagged].max() <= task.score[~flagged].min() and task.score.min() < task.score.max())
