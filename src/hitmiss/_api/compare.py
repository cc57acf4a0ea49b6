"""Two models, side by side."""

import copy
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hitmiss._api.evaluation import Evaluation
from hitmiss._api.merge import run_of
from hitmiss._api.runs import options_of
from hitmiss._api.types import Period, SliceBy
from hitmiss._core.messages import InputError
from hitmiss._io.analysis_options import AnalysisOptions
from hitmiss._io.files import PathLike, is_path
from hitmiss._io.overwrite_guard import require_inputs_spared
from hitmiss._io.writing import write_text
from hitmiss._report import markup, terminal
from hitmiss._report.changes import blocks_of
from hitmiss._results.compared_models import ComparisonResults, ModelResults, compared

if TYPE_CHECKING:
    import polars as pl


class Comparison:
    """Two models on the same items, as `compare` returns them. Printing it shows the command's tables.

    Examples
    --------
    >>> old = hitmiss.classify([1, 1, 0], [1, 0, 0])
    >>> new = hitmiss.classify([1, 1, 0], [1, 1, 0])
    >>> hitmiss.compare(old, new).difference["fixed"]
    1
    """

    __module__ = "hitmiss"

    def __init__(self, changes: ComparisonResults | ModelResults):
        self._changes = changes

    @property
    def difference(self) -> dict[str, Any]:
        """How each metric changed from the old model to the new.

        Returns
        -------
        dict
            Under `summary`, `macro`, `classes` and `slices`, each metric has `old`, `new`, `change`, the change's
            confidence interval `low` and `high`, and its p-value `p`. `fixed` and `broken` count the truths that only
            the new model, or only the old, gets right. A detector adds `new_fp` and `removed_fp`.

        Examples
        --------
        >>> old = hitmiss.classify([1, 1, 0], [1, 0, 0])
        >>> new = hitmiss.classify([1, 1, 0], [1, 1, 0])
        >>> hitmiss.compare(old, new).difference["summary"]["recall"]["change"]
        0.5
        """
        return self.to_dict()["difference"]

    def to_dict(self) -> dict[str, Any]:
        """Give what `hitmiss compare --json` prints.

        Returns
        -------
        dict
            The new model's JSON, with the section `difference`.

        Examples
        --------
        >>> old = hitmiss.classify([1, 1, 0], [1, 0, 0])
        >>> new = hitmiss.classify([1, 1, 0], [1, 1, 0])
        >>> hitmiss.compare(old, new).to_dict()["summary"]["recall"]
        1.0
        """
        return copy.deepcopy(self._changes.document)

    def changed(self) -> "pl.DataFrame":
        """List each truth that was fixed or broken, and each of a detector's false positives that came or went.

        Returns
        -------
        polars.DataFrame
            `item`, `change` and `class`; then a detector's bounding box, or where an item has one class, the `old` and
            `new` predictions.

        Examples
        --------
        >>> old = hitmiss.classify([1, 1, 0], [1, 0, 0])
        >>> new = hitmiss.classify([1, 1, 0], [1, 1, 0])
        >>> hitmiss.compare(old, new).changed().select("item", "change").rows()
        [('1', 'fixed')]
        """
        return self._changes.flips()

    def report(self, path: PathLike, *, title: str | None = None, report_size: float | None = None) -> None:
        """Write the comparison as one HTML file that opens offline.

        Parameters
        ----------
        path : str or path
            The file to write.
        title : str, optional
            The page's title. By default it is made from the names of the input files.
        report_size : float, default 20
            The file's largest size, in megabytes. Errors and images that do not fit are left out, with a remark.

        Examples
        --------
        >>> old = hitmiss.classify([1, 1, 0], [1, 0, 0])
        >>> new = hitmiss.classify([1, 1, 0], [1, 1, 0])
        >>> hitmiss.compare(old, new).report("comparison.html")
        """
        from hitmiss._report.page import PageOptions, comparison_page

        options = AnalysisOptions(report=path, title=title, report_size=report_size)
        for results in self._changes.models.values():
            require_inputs_spared(results.run, options)
        write_text(path, comparison_page(self._changes, PageOptions(options)))

    def __repr__(self) -> str:
        return terminal.render(blocks_of(self._changes, with_notes=True))

    def _repr_html_(self) -> str:
        return markup.html(blocks_of(self._changes, with_notes=True))


def compare(
    old: Evaluation | PathLike,
    new: Evaluation | PathLike,
    *others: Evaluation | PathLike,
    names: Sequence[str] | None = None,
    target_recall: float | None = None,
    target_precision: float | None = None,
    target_specificity: float | None = None,
    target_fp_per_image: float | None = None,
    by: SliceBy | None = None,
    period: Period | None = None,
    unpaired: bool = False,
    require: str | Sequence[str] = (),
    level: float = 0.95,
    seed: int = 0,
) -> Comparison:
    """Compare models on the same items with paired tests, each at its own threshold or all at one operating point.

    Parameters
    ----------
    old, new : Evaluation or path
        The baseline and the new model, or their saved files. Items are paired by id, or else by order.
    *others : Evaluation or path
        More models. Each is compared with `old`, and the JSON gains `models` and `differences`, whose p-values are
        corrected for the number of models.
    names : list of str, optional
        A name for each model. By default, saved files go by their own names.
    target_recall, target_precision, target_specificity, target_fp_per_image : float, optional
        Take each model at the threshold that just meets this target on these items.
    by : str, array_like or dict, optional
        Also compare within these slices. It takes what `Evaluation.by` takes.
    period : "day", "week" or "month", optional
        How dates or times in `by` are cut.
    unpaired : bool, default False
        The evaluations are of different items, such as this month's and the validation set. Nothing is then counted as
        fixed or broken.
    require : str or list of str, optional
        Rules such as "recall.change >= -0.01". The JSON's `requirements` says whether each passed.
    level : float, default 0.95
        The confidence level.
    seed : int, default 0
        The seed of the resampling.

    Returns
    -------
    Comparison
        The change in each metric, with its confidence interval and p-value.

    Examples
    --------
    >>> old = hitmiss.classify([1, 1, 0], [1, 0, 0])
    >>> new = hitmiss.classify([1, 1, 0], [1, 1, 0])
    >>> hitmiss.compare(old, new, require="broken <= 0").to_dict()["requirements"][0]["passed"]
    True
    """
    keywords = {name: value for name, value in locals().items() if name not in ("old", "new", "others", "names")}
    models, options = [old, new, *others], AnalysisOptions(options_of(keywords).given)
    names = model_names(models) if names is None else list(map(str, names))
    if len(set(names)) != len(models) or len(names) != len(models):
        raise InputError(f"names= must give each of the {len(models)} models a name of its own.")
    return Comparison(compared(dict(zip(names, map(run_of, models), strict=True)), options))


def model_names(models: Sequence[object]) -> list[str]:
    """The shortest that tell saved files apart; else by their places."""
    paths = [Path(model) for model in models if is_path(model)]
    for names in ([path.stem for path in paths], list(map(str, paths))):
        if len(set(names)) == len(models):
            return names
    return ["old", "new"] if len(models) == 2 else [f"model {place}" for place in range(1, len(models) + 1)]
