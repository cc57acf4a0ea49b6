"""The entry points for classifiers."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypeAlias

import numpy as np
from msgspec.structs import replace

from hitmiss._api.classifier_settings import PER_ITEM, Settings
from hitmiss._api.evaluation import Evaluation
from hitmiss._api.runs import adjusted, listed, options_of
from hitmiss._api.types import AnyThreshold, ClassList, ClassMap, Label, ModelSpec, PerItem
from hitmiss._core.messages import InputError, suggest
from hitmiss._core.provenance import Provenance
from hitmiss._core.run import Run
from hitmiss._io.class_folders import is_image_folder, read_class_folders
from hitmiss._io.columns import as_array, class_names
from hitmiss._io.files import PathLike, Reading, is_glob, is_path
from hitmiss._io.label_arrays import from_arrays
from hitmiss._io.matrices import matrix_of, read_matrix
from hitmiss._io.missing_rows import complete_items, with_dropped
from hitmiss._options import Options
from hitmiss._options.table import COLUMN_KEYS
from hitmiss._tasks.classification.by_class import ByClass

ValuesOrTable: TypeAlias = PerItem | PathLike | Mapping[str, Any]  # or a file, or a dict of columns


def classify(
    truth: ValuesOrTable,
    pred: ValuesOrTable | None = None,
    *,
    model: ModelSpec | None = None,
    images: PathLike | None = None,
    save_predictions: PathLike | None = None,
    scores: PerItem | str | None = None,
    confidences: PerItem | str | None = None,
    weights: PerItem | str | None = None,
    ids: PerItem | str | None = None,
    groups: PerItem | str | None = None,
    strata: PerItem | str | None = None,
    text: PerItem | str | None = None,
    classes: ClassList | None = None,
    positive: Label | None = None,
    multilabel: bool = False,
    logits: bool = False,
    top_k: int | None = None,
    ignore_case: bool | None = None,
    max_fpr: float | None = None,
    lower_is_positive: bool = False,
    drop_missing: bool = False,
    partial_labels: bool = False,
    threshold: AnyThreshold = None,
    zero_division: float | None = None,
    beta: float | None = None,
    ordinal: bool = False,
    class_map: ClassMap | None = None,
    only: ClassList | None = None,
    exclude: ClassList | None = None,
    columns: Mapping[str, str] | None = None,
    keep_columns: str | Iterable[str] | None = None,
    encoding: str | None = None,
    scheduler: object = None,
    keep_rows: int | None = None,
) -> Evaluation:
    """Evaluate a classifier from its predicted labels, its scores, or both.

    Give a value for each item, as lists, arrays, series or tensors, which pair up by position. Or give a whole table
    as `truth`: then `scores`, `weights` and the other keywords with a value for each item name its columns.

    Parameters
    ----------
    truth : array_like, path or data frame
        The true labels; or a table: a file, a folder or glob of Parquet files, a pandas, Polars or Dask frame, or a
        dict of columns.
    pred : array_like, path or data frame, optional
        The predicted labels; or a second table with the model's output, joined on `ids` or else by row order.
    model : str, path or callable, optional
        In place of the predictions: the model to run on the images, named as for `detect`. A function returns a score
        for each class, as a row of numbers or a dict by name. `truth` is then a folder with a subfolder of images for
        each class, or a table whose `ids` name the images.
    images : path, optional
        The folder of the images that `ids` name. With `model`, it is by default the folder of the table.
    save_predictions : path, optional
        Where to keep what `model` said, as a table.
    scores : array_like or str, optional
        The positive class's score, or a column of scores for each class, in the order of `classes`.
    confidences : array_like or str, optional
        The score of whichever class was predicted. It goes with `pred`, in place of `scores`.
    weights : array_like or str, optional
        A sample weight, 0 or more. The counts become sums of weights.
    ids : array_like or str, optional
        A name for each item, used in error lists, joins, merges and comparisons.
    groups : array_like or str, optional
        Items of one group, such as a patient, are not independent. Confidence intervals allow for that.
    strata : array_like or str, optional
        The stratum within which each item was sampled. It needs `weights` or `partial_labels`.
    text : array_like or str, optional
        Each item's text, which is shown with its errors and used to group them.
    classes : list of labels, optional
        The classes and their order. By default, all that occur, in natural order.
    positive : label, optional
        The positive class of a binary task. It may be left out for 0/1, -1/1, true/false and yes/no.
    multilabel : bool, default False
        Each item has any number of labels: a set of them, or a row of 0 and 1.
    logits : bool, default False
        Apply the sigmoid to the scores first, or the softmax where the classes exclude each other.
    top_k : int, optional
        Add `top_k_accuracy` to the summary.
    max_fpr : float, optional
        Add `partial_auc`: the area under the ROC curve up to this false-positive rate, standardised.
    lower_is_positive : bool, default False
        The one score is a marker that falls with the positive class: a prediction counts when score <= threshold.
    drop_missing : bool, default False
        Leave out the items that lack a label or a score, with a note, rather than refuse them. Without `weights`,
        labels that are missing mostly where the model says one thing are still refused, as that would bias the metrics.
    partial_labels : bool, default False
        Only some items have a true label; the others have None or NaN, or are absent from the first of two tables.
        Each labelled item stands for those of its predicted class, or of its stratum. The summary gains `prevalence`,
        and what a stratum without labels leaves open is NaN. A table from `sample` needs no such keyword.
    ignore_case : bool, optional
        Whether labels that differ only by letter case are one class. By default they are, unless both sides use both
        spellings. False takes every label as it is written, punctuation included.
    threshold : float, dict or path, optional
        A prediction counts when `score >= threshold`. A dict or a JSON file gives one for each class. By default the
        counts come from `pred`; without it, from the highest score, or from 0.5 for a binary or multilabel task.
    zero_division : 0 or 1, optional
        The value of a ratio that is 0/0. By default it is undefined: NaN.
    beta : float, optional
        Add `f_beta`, in which recall counts this many times as much as precision.
    ordinal : bool, default False
        The classes are grades: numbers, or in the order of `classes`. Adds `quadratic_kappa` to the summary.
    class_map : dict, list of pairs or path, optional
        Renames or merges classes on both sides, before anything else.
    only : list of labels, optional
        The classes that are shown and averaged, as scikit-learn's `labels`. Every item still counts.
    exclude : list of labels, optional
        Drop the items whose true class is one of these.
    columns : dict, optional
        Names a table's columns as the command's options do, as in `{"truth": "label", "score_prefix": "p_"}`.
    keep_columns : list of str, optional
        Columns of the table to show with each error, in `errors()` and in the report.
    encoding : str, optional
        The encoding of text files, where it is detected wrongly.
    scheduler : str or distributed.Client, optional
        Where Dask reads many Parquet files or a Dask frame: "local", a scheduler's address or a client.
    keep_rows : int, default 10,000,000
        On Dask, more rows than this are summarised: the counts stay exact, but error lists and slices are lost.

    Returns
    -------
    Evaluation
        Of a binary, multiclass or multilabel task.

    Raises
    ------
    InputError
        If the input cannot be evaluated without a guess. The message gives the place, the cause and a remedy.

    Examples
    --------
    >>> import hitmiss
    >>> ev = hitmiss.classify(["spam", "spam", "ham", "ham"], scores=[0.9, 0.4, 0.2, 0.1], positive="spam")
    >>> ev.summary["precision"], ev.summary["recall"]
    (1.0, 0.5)

    >>> table = {"animal": ["cat", "dog", "owl", "owl"], "guess": ["cat", "dog", "owl", "cat"]}
    >>> hitmiss.classify(table, columns={"truth": "animal", "pred": "guess"}).summary["accuracy"]
    0.75
    """
    keywords = dict(locals())
    named = named_columns(keywords.pop("columns") or {})
    options = options_of(keywords)
    if model is None and not is_table(truth, pred, scores, names_columns=bool(named) or isinstance(ids, str)):
        if named or scheduler is not None:
            raise InputError("columns= and scheduler= are for a table: a file, a frame or a glob of Parquet files.")
        return Evaluation(run_of_arrays(options))
    for option in PER_ITEM:
        if not isinstance(options[option], str | None):
            raise InputError(f"With a table, {option} must be the name of one of its columns.")
    return Evaluation(run_of_table(options.replace(**named)))


def named_columns(columns: Mapping[str, str]) -> dict[str, str]:
    """From the keys of `columns=` to the names of the options."""
    for key, column in columns.items():
        if not isinstance(column, str | None):
            raise InputError(f"columns= takes the names of columns, but has {column!r} for {key!r}.")
        if key not in COLUMN_KEYS:
            raise InputError(f"columns= has no key {key!r}. {suggest(str(key), list(COLUMN_KEYS))}")
    return {COLUMN_KEYS[key].name: column for key, column in columns.items()}


def run_of_arrays(options: Options) -> Run:
    settings, dropped = Settings.of(options), np.empty(0, bool)
    arrays = {option.name: options[option] for option in (Options.truth, Options.pred, *PER_ITEM)}
    if options.drop_missing:
        arrays, dropped = complete_items(arrays, keep_unlabelled=options.partial_labels)
    data = from_arrays(**arrays, rules=settings.rules, multilabel=options.multilabel)
    if isinstance(data.scores, ByClass) and not options.multilabel:
        settings = replace(settings, labels_are_text=as_array(options.truth, "truth").dtype.kind in "OUST")
    return settings.run_of_arrays(with_dropped(data, dropped))


def run_of_table(options: Options) -> Run:
    from hitmiss._io.label_tables import Choices, from_tables
    from hitmiss._io.label_tables.sample_sheets import threshold_of

    if options.model is not None:
        return run_with_model(options)
    settings, truth, pred = Settings.of(options), options.truth, options.pred
    if pred is not None and is_image_folder(truth):
        options = options.replace(ids=options.ids or "id", images=truth)
        settings, truth = Settings.of(options), read_class_folders(truth, options.ids)
    if Options.scheduler in options or Options.keep_rows in options or is_glob(truth) or hasattr(truth, "to_delayed"):
        from hitmiss._api.on_dask import classify_parts

        if pred is not None:
            raise InputError("Many files must each hold both the truth and the predictions. For a glob, use quotes.")
        return classify_parts(truth, settings, options.scheduler)
    choices, reading, kept = Choices.of(options), Reading(options.encoding), listed(options.keep_columns)
    data = from_tables(truth, pred, choices, settings.rules, options.multilabel, reading, settings.wanted, kept)
    provenance = replace(settings.provenance, columns_used=tuple(getattr(data.items.columns, "used", ())))
    # A sample remembers what was said when it was drawn.
    said = {name: getattr(data.rules, name) for name in ("logits", "lower_is_positive", "positive")}
    recalled = {name: value for name, value in said.items() if value != getattr(settings.rules, name)}
    if options.threshold is None:
        recalled["threshold"] = threshold_of(data.items.strata)
    return replace(settings, options=settings.options.replace(**recalled), provenance=provenance).run_of(data)


def run_with_model(options: Options) -> Run:
    from hitmiss._api.with_model import with_classifications

    as_tables, model, names = with_classifications(options)
    run = run_of_table(as_tables.without(Options.model))
    provenance = Provenance("classify").with_options(options.replace(ids=as_tables.ids, images=as_tables.images))
    return replace(run, model=model, provenance=provenance, predicted_names={str(k): x for k, x in enumerate(names)})


def is_table(truth: object, pred: object, scores: object, names_columns: bool) -> bool:
    """A frame beside other arrays is no table, but the flags of a multilabel task."""
    if is_path(truth):
        return True
    is_frame = hasattr(truth, "collect") or hasattr(truth, "columns") or isinstance(truth, Mapping)
    is_alone = pred is None and isinstance(scores, str | None)
    return is_frame and (is_alone or names_columns)


def from_matrix(
    cells: PerItem | PathLike,
    classes: ClassList | None = None,
    *,
    rows: Literal["truth", "pred"] | None = None,
    zero_division: float | None = None,
    beta: float | None = None,
    ordinal: bool = False,
    encoding: str | None = None,
) -> Evaluation:
    """Evaluate a confusion matrix that you already have.

    Parameters
    ----------
    cells : array_like, data frame or path
        The counts: rows of numbers, a frame that names its classes, or a file (CSV, Excel, Markdown, or a tool's
        printout). Named columns are matched to the rows by name, and labelled totals are checked and dropped.
    classes : list of labels, optional
        The class of each row and column. By default, the frame's or the file's own names, or else 0, 1, 2 and so on.
    rows : "truth" or "pred", optional
        Whether a row is a true class or a predicted one. By default, as the headings say; or else a true class, as in
        scikit-learn.
    zero_division : 0 or 1, optional
        The value of a ratio that is 0/0. By default it is undefined: NaN.
    beta : float, optional
        Add `f_beta`, in which recall counts this many times as much as precision.
    ordinal : bool, default False
        The classes are grades, in the matrix's order. Adds `quadratic_kappa` to the summary.
    encoding : str, optional
        The file's encoding, where it is detected wrongly.

    Returns
    -------
    Evaluation
        With every metric that follows from counts. It has no scores and no items, so no curves or error lists.

    Examples
    --------
    >>> import hitmiss
    >>> hitmiss.from_matrix([[8, 2], [3, 7]], ["cat", "dog"]).summary["accuracy"]
    0.75
    """
    return Evaluation(run_of_matrix(options_of(locals())))


def run_of_matrix(options: Options) -> Run:
    cells, classes, reading = options.cells, options.classes, Reading(options.encoding)
    if is_path(cells):
        if classes is not None:
            raise InputError("A matrix in a file names its own classes. Leave out classes=.")
        matrix = read_matrix(cells, options.rows, reading)
    else:
        matrix = matrix_of(cells, None if classes is None else class_names(classes, "classes"), options.rows, reading)
    return adjusted(Run(matrix, provenance=Provenance("matrix")), options)
