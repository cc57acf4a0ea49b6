"""The entry points that come before the labels: how many to get, and of which rows."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from hitmiss._api.classifier_settings import Settings
from hitmiss._api.classify import named_columns
from hitmiss._api.evaluation import warn_of
from hitmiss._api.runs import options_of
from hitmiss._api.types import AnyThreshold, ClassList, Label, PerItem, TableSource
from hitmiss._core.messages import InputError
from hitmiss._io.analysis_options import AnalysisOptions
from hitmiss._io.columns import as_array, class_names, require_one_order
from hitmiss._io.files import Reading
from hitmiss._io.label_arrays import SCORE_PREFIX, column_names, holds_answers
from hitmiss._options import Option, Options
from hitmiss._stats.study_size import study_plan
from hitmiss._tasks.classification.infer_task import classifier

if TYPE_CHECKING:
    import polars as pl

    from hitmiss._results.drawn_sample import DrawnSample

COLUMNS: dict[Option[Any], str] = {
    Options.pred: "pred",
    Options.scores: "score",
    Options.confidences: "confidence",
    Options.ids: "item",
}


def sample(
    table: TableSource | None = None,
    *,
    scores: PerItem | str | None = None,
    pred: PerItem | str | None = None,
    n: int | None = None,
    margin: float | None = None,
    threshold: AnyThreshold = None,
    seed: int = 0,
    level: float = 0.95,
    confidences: PerItem | str | None = None,
    ids: PerItem | str | None = None,
    classes: ClassList | None = None,
    positive: Label | None = None,
    logits: bool = False,
    lower_is_positive: bool = False,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
) -> "pl.DataFrame":
    """Draw the rows to label in order to measure a binary or multiclass classifier. For training, see `pick`.

    Fill in the column `truth`, and `classify` on the frame estimates the metrics of all rows. Any number of its first
    rows is a valid sample, and a larger one with the same seed starts with the same rows.

    Parameters
    ----------
    table : path or data frame, optional
        The model's outputs, and any other columns. `scores`, `pred`, `confidences` and `ids` then name its columns.
    scores, pred, confidences, ids : array_like or str, optional
        As in `classify`. Give the scores, the predicted labels, or both.
    n : int, optional
        The number of rows.
    margin : float, optional
        In place of `n`: half the width that the confidence intervals of precision and recall should have, or with
        several classes that of accuracy. The number of rows follows from what the scores lead one to expect.
    threshold : float, dict or path, optional
        The threshold at which the model is used. The frame remembers one that is for all classes.
    seed : int, default 0
        The seed of the draw.
    level : float, default 0.95
        The confidence level of `margin`.
    classes, positive, logits, lower_is_positive, columns, encoding : optional
        As in `classify`, which will need `classes`, `columns` and `encoding` again. The frame remembers the others.

    Returns
    -------
    polars.DataFrame
        `item` (the id, or the place from 0), the input's columns, `sample_stratum`, `sample_weight` (the number of
        rows that each stands for) and an empty `truth`.

    Examples
    --------
    >>> import numpy as np
    >>> rng = np.random.default_rng(0)
    >>> scores = rng.beta(0.2, 1, 100_000)
    >>> truth = rng.random(100_000) < scores
    >>> rows = hitmiss.sample(scores=scores, n=500)
    >>> labelled = rows.with_columns(truth=truth[rows["item"].cast(int)])
    >>> recall = hitmiss.classify(labelled).intervals()["summary"]["recall"]
    >>> recall["low"] < hitmiss.classify(truth, scores=scores).summary["recall"] < recall["high"]
    True
    """
    keywords = dict(locals())
    del keywords["table"]
    named = named_columns(keywords.pop("columns") or {})
    options = options_of(keywords).replace(**named)
    if table is None:
        drawn = drawn_sample(as_table(options))
    else:
        for option in COLUMNS:
            if not isinstance(options[option], str | None):
                raise InputError(f"With a table, {option} must be the name of one of its columns.")
        drawn = drawn_sample(options.replace(pred=table, pred_column=options.pred or options.pred_column))
    warn_of(drawn.notes)
    return drawn.frame()


def as_table(options: Options) -> Options:
    """The options for the same arrays as the columns of a table."""
    given = {option: options[option] for option in COLUMNS if option in options}
    if options.scores is None and options.pred is None:
        raise InputError("There is nothing to draw from. Give a table, or scores=, or pred=.")
    require_one_order(**{option.name: values for option, values in given.items()})
    table: dict[str, Any] = {
        COLUMNS[x]: values if holds_answers(values) else as_array(values, x.name) for x, values in given.items()
    }
    if getattr(table.get("score"), "ndim", 1) == 2:
        names = column_names(options.scores) or (
            options.classes is not None and class_names(options.classes, Options.classes)
        )
        if names and len(names) == np.shape(table["score"])[1]:
            table |= {SCORE_PREFIX + name: x for name, x in zip(names, np.transpose(table.pop("score")), strict=True)}
    named = {option.name: COLUMNS[option] for option in (Options.confidences, Options.ids) if option in given}
    return options.without(*COLUMNS).replace(pred=table, **named)


def drawn_sample(options: Options) -> "DrawnSample":
    from hitmiss._io.label_tables import Choices, without_labels
    from hitmiss._results.drawn_sample import DrawnSample, require_no_labels_in, require_one_size

    require_one_size(AnalysisOptions(options.given))
    if options.out is not None:
        require_no_labels_in(options.out)
    settings = Settings.of(options)
    table, data = without_labels(options.pred, Choices.of(options), settings.rules, Reading(options.encoding))
    return DrawnSample.of(settings.run_of_task(classifier(data)), table, options)


def plan(
    *,
    margin: float,
    recall: float | None = None,
    precision: float | None = None,
    specificity: float | None = None,
    prevalence: float | None = None,
    level: float = 0.95,
) -> dict[str, Any]:
    """Work out how many items a study needs, for confidence intervals of a given width.

    Parameters
    ----------
    margin : float
        Half the width of each interval: 0.05 for 5 points either way.
    recall, precision, specificity : float, optional
        The rates that you expect. Give at least one; the margin holds for each.
    prevalence : float, optional
        The share of items that is positive. It turns the positives or negatives needed into a number of items.
        For precision, that takes `recall` as well.
    level : float, default 0.95
        The confidence level.

    Returns
    -------
    dict
        `items` is the size of a random sample, or None if the arguments do not tell. Under `metrics`, each rate has
        `needed`, the number `of` "positives", "flagged" or "negatives" that it takes, and its own `items`.

    Examples
    --------
    >>> study = hitmiss.plan(recall=0.9, margin=0.05, prevalence=0.1)
    >>> study["metrics"]["recall"]["needed"], study["items"]
    (141, 1410)
    """
    return study_plan(AnalysisOptions(options_of(locals()).given))
