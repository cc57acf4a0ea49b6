"""Finds the rows of a table that lack a label or a score."""

import numpy as np

from hitmiss._core.arrays import Array
from hitmiss._core.labels import Labels
from hitmiss._io.label_tables.choices import SCORE
from hitmiss._io.label_tables.sides import Sides
from hitmiss._io.missing_rows import require_labels_at_random
from hitmiss._io.tables import Table


def incomplete_rows(sides: Sides, multilabel: bool) -> Array:
    """In a multilabel task, an empty list of labels is an answer, so only columns of flags and scores can lack one."""
    choices, (unlabelled, unanswered) = sides.choices, np.zeros((2, len(sides.truths)), bool)
    class_scores = sides.score_columns()
    numbers: list[tuple[Table, str]] = []
    answers: list[Labels] = []
    if multilabel:
        flags = ((sides.truths, choices.truth_prefix, unlabelled), (sides.results, choices.pred_prefix, unanswered))
        for table, prefix, is_missing in flags:
            for name in sides.prefixed(table, prefix).values() if prefix else ():
                is_missing |= is_empty(table, name)
    else:
        truth_name = sides.truth_column()
        unlabelled |= is_empty(sides.truths, truth_name)
        if pred_name := sides.pred_column(truth_name):
            table = sides.answer_holder(pred_name)
            unanswered |= is_empty(table, pred_name)
            answers += [] if table.series(pred_name).dtype.is_nested() else [table.texts(pred_name)]
        if choices.score_prefix == "":
            classes = sides.truths.texts(truth_name).names
            class_scores = {label: name for label, name in class_scores.items() if label in classes}
    single = choices.score or choices.confidence or (None if class_scores else sides.find(sides.results, SCORE))
    if single:
        numbers.append((sides.answer_holder(single), single))
    else:
        numbers += [(sides.results, name) for name in class_scores.values()]
    for table, name in numbers:
        unanswered |= is_empty(table, name) if table.holds_vectors(name) else np.isnan(table.floats(name))

    rows = np.flatnonzero(~unanswered)
    if unlabelled[rows].any() and not choices.weight:
        scores = [table.floats(name)[rows] for table, name in numbers if not table.holds_vectors(name)]
        for labels in answers:
            require_labels_at_random(unlabelled[rows], labels[rows])
        if scores:
            require_labels_at_random(unlabelled[rows], np.stack(scores, axis=1))
    return unlabelled | unanswered


def is_empty(table: Table, name: str) -> Array:
    series = table.series(name)
    return series.is_null().to_numpy() if series.dtype.is_nested() else table.texts(name).texts() == ""
