"""The result of choosing a threshold."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, kw_only=True)
class Decision:
    """A chosen threshold, as `Evaluation.choose_threshold` returns it. A field that does not apply is None.

    Attributes
    ----------
    threshold : float or None
        The threshold to use, or None if none meets the targets. Also None where the goals differ by class: use `joint`.
    tp, fp, fn, precision, recall : float
        What the threshold gives on this data.
    held_out : dict
        For the best F1 or the least cost: the same on rows that did not choose the threshold, by 5-fold
        cross-validation. This is what to expect of new data.
    lift : float
        Under a budget: how many times more positives the flagged items hold than as many random ones would.
    cost : float
        The total cost of its errors.
    saving : float
        How much less that is than the cost at the evaluation's own threshold.
    cost_ratios : tuple of float
        The range of cost_fn / cost_fp over which the threshold stays the cheapest.
    observed_threshold : float
        The threshold that only just meets the targets on this data, and so may fail them on new data.
    observed : dict
        The counts, precision and recall at `observed_threshold`.
    basis : str
        How far the targets can be trusted to hold on new data: "exact", "approximate" or "none".
    guaranteed : bool
        Whether the basis is exact.
    more_needed : int
        With too little data for a basis, about how many more positives to label.
    best : dict
        If no threshold meets the targets, the best value of each that is out of reach. If they `conflict`, the best
        value of each while the others are met.
    conflict : bool
        Whether each target can be met alone, but not all together.
    tops_out : bool
        Whether the model only just reaches a target, so that no likely amount of data could promise it.
    flagged_only : bool
        Whether no labelled item lies below the model's own threshold, so that the data cannot show its misses.
    given : dict
        If the evaluation was given a threshold, how that one does: `threshold`, the counts, precision and recall, its
        `cost`, whether it `meets` the targets on this data, and whether that is `confirmed` at the confidence level.
    joint : dict
        Thresholds by class to use together, for `Evaluation.at`: under a limit that the classes share, such as false
        positives per image or a budget, or where the goals differ by class.
    at_joint : dict
        The counts, precision and recall of all classes at `joint`.
    classes : dict of Decision
        Where there are several classes, the choice for each. Each holds at the confidence level by itself.

    Examples
    --------
    >>> ev = hitmiss.classify([1, 0, 1, 0], scores=[0.9, 0.6, 0.4, 0.1])
    >>> choice = ev.choose_threshold(cost_fp=1, cost_fn=5)
    >>> choice.threshold, choice.cost, choice.saving
    (0.4, 1.0, 5.0)
    """

    threshold: float | None
    tp: float | None = None
    fp: float | None = None
    fn: float | None = None
    precision: float | None = None
    recall: float | None = None
    held_out: Mapping[str, float] | None = None
    lift: float | None = None
    cost: float | None = None
    saving: float | None = None
    cost_ratios: tuple[float, float] | None = None
    observed_threshold: float | None = None
    observed: Mapping[str, float] | None = None
    basis: str | None = None
    guaranteed: bool | None = None
    more_needed: int | None = None
    best: Mapping[str, float] | None = None
    conflict: bool | None = None
    tops_out: bool | None = None
    flagged_only: bool | None = None
    given: Mapping[str, Any] | None = None
    joint: Mapping[str, float] | None = None
    at_joint: Mapping[str, float] | None = None
    classes: Mapping[str, "Decision"] = field(default_factory=dict)
