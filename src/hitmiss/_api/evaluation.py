"""The result that every entry point returns."""

import io
import warnings
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from hitmiss._api.runs import moved, options_of
from hitmiss._api.types import AnyThreshold, Cost, Label, ModelSpec, Period, SliceBy, TableSource, Target
from hitmiss._core.json_values import plain
from hitmiss._core.labels import class_name
from hitmiss._core.messages import InputError, Note, close_matches, quoted, suggest
from hitmiss._core.run import Run
from hitmiss._io.analysis_options import AnalysisOptions
from hitmiss._io.files import PathLike
from hitmiss._io.overwrite_guard import require_inputs_spared
from hitmiss._io.writing import write_text
from hitmiss._options import Options
from hitmiss._options.option import for_python
from hitmiss._options.table import ANALYSIS_KEYWORDS
from hitmiss._results.json_output import heading_of, intervals_section
from hitmiss._results.results import Results, results_of
from hitmiss._results.views import intervals_of, sliced, slicings_of
from hitmiss._stats.decision import Decision

if TYPE_CHECKING:
    import altair as alt
    import polars as pl
    from numpy.typing import ArrayLike

    from hitmiss._api.explanation import Explanation
    from hitmiss._report.markup import InlinePage


class Evaluation:
    """A model's outcomes on a test set. It never changes, and each view is computed when asked for.

    Get one from `classify`, `detect`, `segment`, `spans`, `from_matrix`, `load` or `merge`. Printing it shows the
    command's tables.

    Examples
    --------
    >>> ev = hitmiss.classify([1, 0, 1, 0], scores=[0.9, 0.6, 0.4, 0.1])
    >>> ev.summary["recall"], ev.at(0.4).summary["recall"]
    (0.5, 1.0)
    """

    __module__ = "hitmiss"

    def __init__(self, run: Run):
        self._run = run

    @property
    def task(self) -> str:
        """The kind of evaluation.

        Returns
        -------
        str
            "counts", "binary", "multiclass", "multilabel", "detection", "segmentation" or "spans".

        Examples
        --------
        >>> hitmiss.classify([1, 0], [1, 1]).task
        'binary'
        """
        return self._run.task.profile.name

    @property
    def classes(self) -> tuple[str, ...]:
        """The names of the classes.

        Returns
        -------
        tuple of str
            In the order of every table.

        Examples
        --------
        >>> hitmiss.classify(["dog", "cat"], ["dog", "fox"]).classes
        ('cat', 'dog', 'fox')
        """
        return self._run.task.classes

    @property
    def threshold(self) -> float | dict[str, float] | None:
        """The score from which a prediction counts.

        Returns
        -------
        float, dict or None
            A dict holds a threshold for each class. None means that the counts come from the model's own predicted
            labels, or are undefined.

        Examples
        --------
        >>> hitmiss.classify([1, 0], scores=[0.9, 0.2]).threshold
        0.5
        """
        return plain(heading_of(self._run)["threshold"])

    @property
    def summary(self) -> dict[str, Any]:
        """The overall metrics.

        Returns
        -------
        dict
            The JSON's `summary`, except that an undefined metric is NaN.

        Examples
        --------
        >>> ev = hitmiss.classify([1, 0, 1, 0], scores=[0.9, 0.6, 0.4, 0.1])
        >>> ev.summary["precision"], ev.summary["roc_auc"]
        (0.5, 0.75)
        """
        return dict(self._summary)

    @cached_property
    def _summary(self) -> dict[str, Any]:
        return plain(self._run.task.summary(self._run.threshold, self._run.zero_division), np.nan)

    def metrics(self, *, prefix: str = "", per_class: bool = False) -> dict[str, float]:
        """Give the metrics as one flat dict, as MLflow, Weights & Biases, TensorBoard and Lightning log them.

        Parameters
        ----------
        prefix : str, optional
            Put before every key, such as "val/".
        per_class : bool, default False
            Add the metrics of each class, as "classes/cat/recall". Punctuation in a class's name becomes "_".

        Returns
        -------
        dict
            The keys of `summary`, and the averages over the classes, as "macro/f1". Every value is a float, and an
            undefined one is NaN.

        Examples
        --------
        >>> ev = hitmiss.classify(["cat", "cat", "dog", "fox"], ["cat", "dog", "dog", "fox"])
        >>> metrics = ev.metrics(prefix="val/", per_class=True)
        >>> metrics["val/accuracy"], metrics["val/classes/cat/recall"]
        (0.75, 0.5)
        """
        from hitmiss._results.json_output import flat_metrics

        return flat_metrics(self._run, prefix, per_class)

    def at(self, threshold: AnyThreshold) -> "Evaluation":
        """Move to another threshold. Nothing is read or matched again.

        Parameters
        ----------
        threshold : float, dict, path or None
            A prediction counts when its score is at least this. A dict, or a JSON file of one, gives a threshold for
            each class. None returns to the default.

        Returns
        -------
        Evaluation
            A new evaluation; this one does not change.

        Examples
        --------
        >>> ev = hitmiss.classify([1, 0, 1, 0], scores=[0.9, 0.6, 0.4, 0.1])
        >>> ev.at(0.7).summary["precision"]
        1.0
        """
        return Evaluation(moved(self._run, threshold))

    def to_dict(self, **options: Any) -> dict[str, Any]:
        """Give what `--json` prints. `explain`, `charts` and `report` take the same keywords.

        Parameters
        ----------
        intervals : bool, default False
            Add the confidence intervals that need resampling or a pass over the scores.
        level : float, default 0.95
            The confidence level.
        seed : int, default 0
            The seed of the bootstrap.
        delong : bool, default False
            Give ROC AUC the plain DeLong interval, as pROC does. It implies `intervals`.
        target_recall, target_precision, target_specificity, target_fp_per_image : float or dict, optional
            Add a `decision`: the threshold that meets these targets. See `choose_threshold`.
        cost_fp, cost_fn : float, str, array_like or dict, optional
            The costs of a false positive and of a false negative. Adds a `decision`: the cheapest threshold.
        cost_matrix : path, table, array_like or dict of dicts, optional
            A cost for each true class (row) and predicted class. Adds their total to the summary, as `cost`.
        budget : float, optional
            Add a `decision`: the lowest threshold that flags at most this many items, and their lift.
        best_f1, best_youden : bool, default False
            Add a `decision`: the threshold with the highest F1, or the highest Youden's J.
        prevalence : float, optional
            Add the precision and NPV to expect where this share of the items (for a detector, images) is positive.
        calibration : bool, default False
            Add the reliability table.
        folds : str or array_like, optional
            Each item's cross-validation fold, or its column: adds each metric's mean and standard deviation.
        by : str, array_like or dict, optional
            Add the metrics of each slice, and the `gaps` between them. It takes what the method `by` takes.
        period : "day", "week" or "month", optional
            How dates or times in `by` are cut.
        explain : bool, default False
            Add the causes of the errors, and advice. `train`, `train_images`, `embed` and `nouns` imply it.
        images : path, optional
            The folder of the test images, for lighting, crops and look-alikes.
        train : path, table or array_like, optional
            The training labels, in a form that the truth may take, to tell what they under-represent.
        train_images : path, optional
            The folder of the training images.
        embed : str, path or callable, optional
            What compares the errors' crops: a model's name or folder, "simple" for colour and shape, or a function
            from a list of PIL images to one vector for each. Only a model of images and words can name them.
        nouns : path or list of str, optional
            More names for what a false positive may be, besides the built-in common nouns. A file has one a line.
        model : str, path or callable, optional
            The model to probe, named as for `detect`. By default it is the one that this evaluation was made with; a
            saved evaluation has none.
        robustness : bool, default False
            Run the model on darkened, turned, blurred, shrunk and partly hidden images, and add `robustness`.
        verdicts : path or table, optional
            Rows of `errors` with a column `verdict`: "model_wrong", "label_wrong" or "unsure". Adds `corrected`, the
            metrics with the wrong labels fixed.
        require : str or list of str, optional
            Rules such as "recall >= 0.9". The section `requirements` says whether each passed.

        Returns
        -------
        dict
            Plain JSON values, with None for an undefined metric. If targets or costs choose a threshold, the counts
            are taken at that one, unless this evaluation was given a threshold of its own.

        Examples
        --------
        >>> ev = hitmiss.classify([1, 0, 1, 0], scores=[0.9, 0.6, 0.4, 0.1])
        >>> ev.to_dict(require="recall >= 0.9")["requirements"][0]["passed"]
        False
        """
        return self._results(options).document

    def per_class(self) -> "pl.DataFrame":
        """Tabulate the counts and metrics of each class against the rest.

        Returns
        -------
        polars.DataFrame
            A row for each class: its name in `class`, then the keys of the JSON's `classes`.

        Examples
        --------
        >>> ev = hitmiss.classify(["cat", "cat", "dog"], ["cat", "dog", "dog"])
        >>> ev.per_class().select("class", "recall").rows()
        [('cat', 0.5), ('dog', 1.0)]
        """
        from hitmiss._results.frames import classes_frame

        return classes_frame(self._run.task, self._run.task.class_values(self._run.threshold, self._run.zero_division))

    def curve(self, label: Label | None = None) -> "pl.DataFrame":
        """Tabulate the counts and ratios at every distinct score.

        `precision` against `recall` is the precision-recall curve, and `recall` against `fpr` is the ROC curve.

        Parameters
        ----------
        label : str or int, optional
            The class. By default, the positive class of a binary task, or else all classes under one threshold.

        Returns
        -------
        polars.DataFrame
            `threshold`, `tp`, `fp`, `fn`, `tn`, `precision`, `recall`, `f1` and `fpr`, by falling threshold. The first
            row predicts nothing. A detector has no `tn` or `fpr`.

        Examples
        --------
        >>> ev = hitmiss.classify([1, 0, 1, 0], scores=[0.9, 0.6, 0.4, 0.1])
        >>> ev.curve()["recall"].to_list()
        [0.0, 0.5, 0.5, 1.0, 1.0]
        """
        from hitmiss._results.frames import curve_frame

        name = None if label is None else class_name(label)
        if name is not None and name not in self.classes:
            raise InputError(f"There is no class {quoted(name)}. {suggest(name, self.classes)}")
        return curve_frame(self._run.task, None if name is None else self.classes.index(name))

    def errors(self) -> "pl.DataFrame":
        """List the false positives and false negatives.

        Returns
        -------
        polars.DataFrame
            A row for each error, with `item`, `kind`, `truth`, `pred` and `score`. A detector's rows add the `cause`
            and the bounding box. An item with no id is named by its position, from 0.

        Examples
        --------
        >>> ev = hitmiss.classify([1, 0, 1, 0], scores=[0.9, 0.6, 0.4, 0.1])
        >>> ev.errors().select("item", "kind", "score").rows()
        [('1', 'FP', 0.6), ('2', 'FN', 0.4)]
        """
        from hitmiss._results.frames import errors_frame

        return errors_frame(self._run)

    def label_issues(self, **options: Any) -> "pl.DataFrame":
        """List the errors that may be the labels' fault, the most suspect first.

        Parameters
        ----------
        **options
            The keywords that `to_dict` describes. `images`, `embed` and `train` sharpen a detector's ranking.

        Returns
        -------
        polars.DataFrame
            The columns of `errors`, then `issue` ("missing", "wrong_class", "repeated" or "misplaced") and
            `suspicion`, which ranks and is no probability.

        Examples
        --------
        >>> ev = hitmiss.classify([0, 0, 1, 1], scores=[0.6, 0.99, 0.3, 0.9])
        >>> ev.label_issues()["item"].to_list()
        ['1', '2', '0']
        """
        from hitmiss._results.review_files import label_issues_frame, label_issues_of

        results = self._results(options)
        return label_issues_frame(results.run, label_issues_of(results)[0])

    def write_label_issues(self, path: PathLike, **options: Any) -> None:
        """Write `label_issues` as a table or, for a detector, as a COCO data set for a labelling tool.

        Parameters
        ----------
        path : str or path
            The file to write. For a detector, a name that ends in .json gives COCO.
        **options
            As for `label_issues`.

        Examples
        --------
        >>> hitmiss.classify([0, 0, 1, 1], scores=[0.6, 0.99, 0.3, 0.9]).write_label_issues("issues.csv")
        """
        from hitmiss._results.review_files import write_label_issues

        warn_of(write_label_issues(self._results(options, label_issues=path), path))

    def write_fixed_labels(self, path: PathLike, verdicts: TableSource, *, add_classes: bool = False) -> None:
        """Write a copy of the truth in which the labels that were judged wrong are fixed.

        The original stays as it is. The copy of a COCO file, of YOLO labels or of a table's file differs from it only
        where a label was fixed. Any other is made from the loaded data, with a warning.

        Parameters
        ----------
        path : str or path
            A .json file for COCO, a new folder for YOLO, or a table's file.
        verdicts : path or table
            Rows of `errors` with a column `verdict`, as for `to_dict`.
        add_classes : bool
            For a detector: also label each false positive that the column `what` names, as a class of that name.

        Examples
        --------
        >>> import polars as pl
        >>> pl.DataFrame({"truth": ["cat", "dog"], "pred": ["cat", "cat"]}).write_csv("pets.csv")
        >>> ev = hitmiss.classify("pets.csv")
        >>> ev.write_fixed_labels("fixed.csv", ev.errors().with_columns(verdict=pl.lit("label_wrong")))
        >>> pl.read_csv("fixed.csv")["truth"].to_list()
        ['cat', 'cat']
        """
        from hitmiss._labels.correction import Correction

        warn_of(Correction(self._run, verdicts).write_fixed_labels(path, add_classes))

    def write_hard_negatives(
        self, path: PathLike, verdicts: TableSource, *, images: PathLike | None = None, add_classes: bool = False
    ) -> None:
        """Copy the images whose false positives were judged `model_wrong`, with their labels, to train on.

        They come from the test set. A warning says so, and `remove-from-test.csv` lists them.

        Parameters
        ----------
        path : str or path
            A new or empty folder.
        verdicts : path or table
            Rows of `errors` with a column `verdict`, as for `to_dict`.
        images : str or path, optional
            The folder of the test images, if the evaluation was not given it.
        add_classes : bool
            As for `write_fixed_labels`.

        Examples
        --------
        >>> import os, polars as pl, PIL.Image
        >>> os.mkdir("photos")
        >>> PIL.Image.new("RGB", (8, 8)).save("photos/a.png")
        >>> ev = hitmiss.classify(["cat", "dog"], ["dog", "dog"], ids=["a", "b"], positive="dog")
        >>> verdicts = ev.errors().with_columns(verdict=pl.lit("model_wrong"))
        >>> ev.write_hard_negatives("negatives", verdicts, images="photos")
        >>> os.listdir("negatives/cat")
        ['a.png']
        """
        from hitmiss._labels.correction import Correction
        from hitmiss._labels.hard_negatives import write_hard_negatives

        warn_of(write_hard_negatives(Correction(self._run, verdicts), path, images, add_classes))

    def by(self, values: SliceBy, *, period: Period | None = None, level: float = 0.95) -> "pl.DataFrame":
        """Slice the items, and tabulate the metrics of each slice.

        Parameters
        ----------
        values : str, array_like or dict
            A value for each item (for a detector, each image), a dict of values by id, or the name of a column of the
            input. To slice in several ways, give a list of column names, or a dict of any of these by name. "a+b"
            crosses two columns.
        period : "day", "week" or "month", optional
            How dates or times are cut. Each period is tested against the earliest ones, the baseline.
        level : float, default 0.95
            The confidence level.

        Returns
        -------
        polars.DataFrame
            A row for each slice: `column`, `value`, the metrics, their confidence intervals as `recall_low`,
            `recall_high` and so on, the corrected p-value `p`, and whether the slice is `flagged` as weak.

        Examples
        --------
        >>> ev = hitmiss.classify([1, 0, 1, 0], [1, 0, 0, 0])
        >>> ev.by(["day", "day", "night", "night"]).select("value", "recall").rows()
        [('day', 1.0), ('night', 0.0)]
        """
        from hitmiss._results.frames import slices_frame

        options = AnalysisOptions(by=values, period=period, level=level)
        slices = sliced(self._run, slicings_of(self._run.task, options), options.level)
        return slices_frame(plain(slices.section, np.nan))

    def intervals(self, *, level: float = 0.95, seed: int = 0) -> dict[str, Any]:
        """Compute every confidence interval, including those that need resampling.

        Parameters
        ----------
        level : float, default 0.95
            The confidence level.
        seed : int, default 0
            The seed of the bootstrap.

        Returns
        -------
        dict
            The JSON's `intervals`: `level`, then `summary`, `classes` and the averages, in which each metric has `low`,
            `high` and `method`.

        Examples
        --------
        >>> recall = hitmiss.from_matrix([[90, 10], [20, 80]]).intervals()["classes"]["1"]["recall"]
        >>> round(recall["low"], 2), round(recall["high"], 2), recall["method"]
        (0.71, 0.87, 'wilson')
        """
        found = intervals_of(self._run, analysis_options({"intervals": True, "level": level, "seed": seed}))
        return intervals_section(found, self._run.task, np.nan)

    def calibration(self) -> "pl.DataFrame":
        """Tabulate how well the scores serve as probabilities: the reliability table.

        Returns
        -------
        polars.DataFrame
            A row for each bin of scores that is not empty: its edges `low` and `high`, its size `n`, its mean `score`,
            and the share `observed` to be true.

        Examples
        --------
        >>> ev = hitmiss.classify([1, 1, 1, 0], scores=[0.75, 0.75, 0.75, 0.75])
        >>> ev.calibration().select("score", "observed").rows()
        [(0.75, 0.75)]
        """
        import polars as pl

        return pl.DataFrame(self._run.task.require_calibration().table())

    def choose_threshold(
        self,
        *,
        target_recall: Target | None = None,
        target_precision: Target | None = None,
        target_specificity: Target | None = None,
        target_fp_per_image: Target | None = None,
        cost_fp: Cost | None = None,
        cost_fn: Cost | None = None,
        budget: float | None = None,
        best_f1: bool = False,
        best_youden: bool = False,
        prevalence: float | None = None,
        level: float = 0.95,
    ) -> Decision:
        """Choose the threshold that meets targets on new data, fits a budget, costs the least, or has the best F1 or J.

        Targets and a budget narrow the thresholds down; costs, if they are given, decide among those that are left.
        A target or a cost may be a dict by class, in which "*" stands for the other classes. If this evaluation was
        given a threshold, the result's `given` says how that one does.

        Parameters
        ----------
        target_recall, target_precision, target_specificity : float or dict, optional
            The least recall (sensitivity), precision or specificity to accept. A detector has no specificity.
        target_fp_per_image : float or dict, optional
            For a detector, the most false positives to accept in an average image. A number is for all classes
            together.
        cost_fp, cost_fn : float, str, array_like or dict, optional
            The costs of a false positive and of a false negative. Give both or neither. A column's name, or an array,
            gives each item its own cost.
        budget : float, optional
            The most items, or a detector's bounding boxes, that can be flagged for review.
        best_f1, best_youden : bool, default False
            Maximise F1, or Youden's J (sensitivity + specificity - 1), in place of minimising a cost.
        prevalence : float, optional
            The share of positives at which to count the costs. By default, that of this data.
        level : float, default 0.95
            The probability with which the targets must hold on new data of the same kind.

        Returns
        -------
        Decision
            The threshold, what it gives on this data, and how far the targets can be trusted.

        Examples
        --------
        >>> ev = hitmiss.classify([1, 0, 1, 0], scores=[0.9, 0.6, 0.4, 0.1])
        >>> ev.choose_threshold(cost_fp=1, cost_fn=5).threshold
        0.4
        """
        goal, run = AnalysisOptions(options_of(locals()).given).goal, self._run
        from hitmiss._stats.threshold_choice import decide, stated_decision

        return stated_decision(decide(run.task, goal, run.threshold, run.named_threshold), run.task)

    def explain(self, **options: Any) -> "Explanation":
        """Find the causes of the errors, the weak slices, and what to do about them.

        Parameters
        ----------
        **options
            The keywords that `to_dict` describes; above all `by`, `images`, `train`, `train_images` and `embed`.

        Returns
        -------
        Explanation
            The findings and the advice.

        Examples
        --------
        >>> ev = hitmiss.classify(["cat"] * 20 + ["dog"] * 20, ["cat"] * 28 + ["dog"] * 12)
        >>> pair = ev.explain()["confused_pairs"][0]
        >>> pair["truth"], pair["pred"], pair["errors"]
        ('dog', 'cat', 8)
        """
        from hitmiss._api.explanation import Explanation

        return Explanation(self._results(options | {"explain": True}))

    def pick(
        self,
        pool: object,
        n: int,
        *,
        model: ModelSpec | None = None,
        save_predictions: PathLike | None = None,
        ids: str | None = None,
        text: str | None = None,
        images: PathLike | None = None,
        pool_images: PathLike | None = None,
        embed: object = None,
        embeddings: "ArrayLike | None" = None,
        pool_embeddings: "ArrayLike | None" = None,
        names: object = None,
        cost_fp: float | None = None,
        cost_fn: float | None = None,
        verdicts: object = None,
        seed: int = 0,
        encoding: str | None = None,
        out: PathLike | None = None,
        report: PathLike | None = None,
    ) -> "pl.DataFrame":
        """Pick the unlabelled items whose labels would help most: active learning, led by the known errors.

        The picks resemble this evaluation's errors, are likely to be errors themselves, and spread over the kinds of
        error. None is a near copy of another, or of a test item. The command's notes come as warnings.

        Parameters
        ----------
        pool : path, data frame, dict of columns, array_like or list of dict
            The same model's predictions on unlabelled items, in any form that predictions may take. The columns of a
            bare array of scores are in the order of `classes`.
        n : int
            The number of items to pick.
        model : str, path or callable, optional
            Scores the pool, which is then a folder of images. By default it is the one that made this evaluation.
        save_predictions : path, optional
            Where to keep what the model said of the pool.
        ids, text : str, optional
            The columns that hold each item's id and text, in the pool and in this evaluation. By default, those that
            the evaluation was given.
        images, pool_images : path, optional
            The folders of the test images (by default, the evaluation's) and of the pool's.
        embed : str, path or callable, optional
            What compares images, as in `to_dict`.
        embeddings, pool_embeddings : array_like, optional
            Your own vectors: a row for each test item and for each item of the pool (for a detector, each image), in
            the order of the input. Items are then compared by these, not by their texts or images.
        names : path, list or dict, optional
            Names for a detector's class numbers, where they are not those that `detect` used.
        cost_fp, cost_fn : float, optional
            The costs of a false positive and of a false negative, by which the picks are shared out.
        verdicts : path or data frame, optional
            Reviewed errors. Those whose label is wrong attract no picks.
        seed : int, default 0
            The seed for sampling a large test set.
        encoding : str, optional
            The pool's encoding, where it is detected wrongly.
        out : path, optional
            Also write the table. For a detector, ".json" gives a COCO data set with the predictions as draft labels.
        report : path, optional
            Also write an HTML page that shows each pick beside the error that it resembles.

        Returns
        -------
        polars.DataFrame
            A row for each pick, the most useful first: `item`, `reason`, `near` (the test item whose error it
            resembles), `near_error_id` and `error_chance`. A detector's rows add the box that drew attention, if any.

        Examples
        --------
        >>> texts = ["win a prize", "claim your parcel now", "see you at noon", "lunch today?"]
        >>> ev = hitmiss.classify([1, 1, 0, 0], scores=[0.9, 0.4, 0.2, 0.1], text=texts)
        >>> pool = {"text": ["see you soon", "your parcel is waiting"], "score": [0.4, 0.3]}
        >>> ev.pick(pool, n=1).select("text", "reason").row(0)
        ('your parcel is waiting', "like a false negative of '1'")
        """
        options = options_of(locals())
        from hitmiss._api.pick import picked
        from hitmiss._picking.pick_outputs import picks_frame

        picks = picked(self._run, options)
        warn_of(picks.notes)
        return picks_frame(picks)

    def charts(self, **options: Any) -> "dict[str, alt.TopLevelMixin]":
        """Draw the charts that the input supports.

        Parameters
        ----------
        **options
            The keywords that `to_dict` describes.

        Returns
        -------
        dict
            Altair charts by name, such as "matrix", "pr" and "roc".

        Examples
        --------
        >>> ev = hitmiss.classify([1, 0, 1, 0], scores=[0.9, 0.6, 0.4, 0.1])
        >>> ev.charts()["roc"].save("roc.json")
        """
        from hitmiss._report.charts import as_altair, charts_of

        return {name: as_altair(spec) for name, spec in charts_of(self._results(options)).items()}

    def report(
        self,
        path: PathLike | None = None,
        *,
        title: str | None = None,
        report_size: float | None = None,
        **options: Any,
    ) -> "InlinePage | None":
        """Write the report, as one HTML file that opens offline; or show it in a notebook.

        Parameters
        ----------
        path : str or path, optional
            The file to write. Without it, the report is returned.
        title : str, optional
            The page's title. By default it is made from the names of the input files.
        report_size : float, default 20
            The file's largest size, in megabytes. Errors and images that do not fit are left out, with a remark.
        **options
            The keywords that `to_dict` describes.

        Returns
        -------
        object or None
            Without a path, an object that a notebook shows as the whole interactive page.

        Examples
        --------
        >>> ev = hitmiss.classify([1, 0, 1, 0], scores=[0.9, 0.6, 0.4, 0.1])
        >>> ev.report("report.html", cost_fp=1, cost_fn=5)
        """
        from hitmiss._report.markup import InlinePage
        from hitmiss._report.page import PageOptions, evaluation_page
        from hitmiss._results.report_results import report_results

        results = self._results(options, report=path, title=title, report_size=report_size)
        page = evaluation_page(report_results(results), PageOptions(results.options))
        if path is None:
            return InlinePage(page)
        write_text(path, page)
        return None

    def save(self, path: PathLike) -> None:
        """Save the evaluation, so that `load` gives every view without the input files.

        Parameters
        ----------
        path : str or path
            The file to write.

        Examples
        --------
        >>> hitmiss.classify([1, 0], [1, 1]).save("run.hitmiss")
        """
        from hitmiss._io.saved import save

        require_inputs_spared(self._run, Options(save=path))
        save(self._run, path)

    def _results(self, keywords: Mapping[str, Any] = {}, **outputs: Any) -> Results:
        options = analysis_options(keywords).replace(**outputs)
        require_inputs_spared(self._run, options)
        return results_of(self._run, options)

    def __reduce__(self) -> tuple[Callable[[bytes], "Evaluation"], tuple[bytes]]:
        """Between processes it travels as a saved file would, without the views that it remembers."""
        from hitmiss._io.saved import write

        write(self._run, content := io.BytesIO())
        return unpacked, (content.getvalue(),)

    def __repr__(self) -> str:
        from hitmiss._report import outline, terminal

        return terminal.render(outline.of_evaluation(self._results(), with_notes=True))

    def _repr_html_(self) -> str:
        from hitmiss._report import markup, outline

        return markup.html(outline.of_evaluation(self._results(), with_notes=True, full=True))


def analysis_options(keywords: Mapping[str, Any]) -> AnalysisOptions:
    for name in keywords:
        if name not in ANALYSIS_KEYWORDS:
            remedy = suggest(name, ANALYSIS_KEYWORDS)
            if close_matches(name, [*ANALYSIS_KEYWORDS, "threshold"])[:1] == ["threshold"]:
                remedy = "Did you mean to move the threshold? Call .at(threshold) first."
            raise InputError(f"Unknown option {quoted(name)}. {remedy}")
    return AnalysisOptions(options_of(keywords).given)


def warn_of(notes: Iterable[Note]) -> None:
    """As from the line that called the public method."""
    for note in notes:
        warnings.warn(for_python(note.text), stacklevel=3)


def load(path: PathLike) -> Evaluation:
    """Open a saved evaluation.

    Parameters
    ----------
    path : str or path
        A file that `Evaluation.save` or `--save` wrote.

    Returns
    -------
    Evaluation
        At the threshold at which it was saved.

    Examples
    --------
    >>> hitmiss.classify([1, 0], [1, 1]).save("run.hitmiss")
    >>> hitmiss.load("run.hitmiss").summary["precision"]
    0.5
    """
    from hitmiss._io.saved import read

    return Evaluation(read(path))


def unpacked(content: bytes) -> Evaluation:
    from hitmiss._io.saved import read_from

    return Evaluation(read_from(io.BytesIO(content), "The evaluation"))
