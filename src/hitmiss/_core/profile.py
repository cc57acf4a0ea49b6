"""How a kind of task presents itself: its metrics and its words. Views loop over these, and never ask for its name."""

from collections.abc import Sequence

from hitmiss._core.immutable import immutable
from hitmiss._core.metric import Metric


@immutable(kw_only=True)
class Words:
    item: str = "item"  # one of what was judged
    examples: str = "items"  # several true examples of a class
    truths: str = "items"  # all that the model should get right
    predictions: str = "flagged"  # follows a number of positive predictions
    scored: str = "scores"  # the things that each have a score
    drawn: str = "box"  # one of a detector's predictions
    negatives: str = "negatives"  # what is labelled along with more positives
    no_class: str = "(no answer)"  # the confusion matrix's last row and column


@immutable(kw_only=True)
class Profile:
    name: str  # the JSON's `task`
    title: str
    metrics: Sequence[Metric]  # of the summary, in its order
    class_metrics: Sequence[Metric]
    headline: Sequence[Metric]  # those that a comparison or a chart of slices leads with
    slider: Sequence[Metric]  # those that the report shows as the threshold moves
    slice_columns: Sequence[Metric]  # of a table of slices
    compared_by_slice: Sequence[Metric]  # each must be a proportion
    brief: Sequence[Metric] | None = None  # the terminal's short form, in place of all that the headline leaves
    side_by_side: Sequence[Sequence[Metric]] = ()  # families of metrics that print as one row each
    one_class_per_item: bool = False  # in the truth, and at most one in the predictions
    names_classes: bool = True  # False where "positive" and "negative" only stand in for names
    words: Words = Words()

    def metric(self, key: str) -> Metric:
        return next(metric for metric in (*self.metrics, *self.class_metrics) if metric.key == key)
