"""The entry points that come before the labels: how many to get, and of which rows."""

from typing import Any

from hitmiss._api.runs import options_of
from hitmiss._io.analysis_options import AnalysisOptions
from hitmiss._stats.study_size import study_plan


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
