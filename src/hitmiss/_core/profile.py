"""How a kind of task presents itself: its metrics and its words. Views loop over these, and never ask for its name."""

from collections.abc import Mapping, Sequence

from msgspec import field
from msgspec.structs import replace

from hitmiss._core.frozen import Frozen
from hitmiss._core.metric import Metric


class Words(Frozen, kw_only=True):
    """The task's own nouns and phrases, from which the shared views make their sentences."""

    input: str = "labels"
    item: str = "item"  # one of what was judged
    prediction: str = "prediction"
    error: str = "error"
    examples: str = "items"  # several true examples of a class
    truths: str = "items"  # all that the model should get right
    answered: str = ""  # as in "Got 3 of 4 pixels right"
    predictions: str = "flagged"  # as in "3 of 4 flagged were right"
    scored: str = "scores"  # the things that each have a score
    negatives: str = "negatives"  # what is labelled along with more positives
    evidence: str = "examples of"  # as in "too few examples of 'cat'"
    no_class: str = "(no answer)"  # the confusion matrix's last row and column
    no_answer: str = "Gave no answer for {count}; of its answers, {precision} were right."
    # By a metric's key: the title and the meaning of its tile in the report, where they are not the usual ones.
    tiles: Mapping[str, tuple[str, str]] = field(default_factory=dict)


class Profile(Frozen, kw_only=True):
    name: str  # the JSON's `task`
    title: str
    metrics: Sequence[Metric]  # of the summary, in its order
    class_metrics: Sequence[Metric]
    headline: Sequence[Metric]  # those that a comparison or a chart of slices leads with
    slider: Sequence[Metric]  # those that the report shows as the threshold moves
    slice_columns: Sequence[Metric]  # of a table of slices
    compared_by_slice: Sequence[Metric]  # each must be a proportion
    slice_rates: Sequence[Metric] = ()  # what a slice has beyond the summary's metrics
    brief: Sequence[Metric] | None = None  # the terminal's short form, in place of all that the headline leaves
    side_by_side: Sequence[Sequence[Metric]] = ()  # families of metrics that print as one row each
    one_class_per_item: bool = False  # in the truth, and at most one in the predictions
    is_ordinal: bool = False  # whether a wrong class may be nearer to the true one than another
    names_classes: bool = True  # False where "positive" and "negative" only stand in for names
    words: Words = Words()

    def has(self, key: str) -> bool:
        return any(metric.key == key for metric in self.metrics)

    def with_metric(self, metric: Metric, in_summary: bool = True, by_class: bool = True) -> "Profile":
        """With one that the user has asked for, in place of any other of its key."""

        def added(metrics: Sequence[Metric], is_wanted: bool) -> Sequence[Metric]:
            return (*(each for each in metrics if each.key != metric.key), metric) if is_wanted else metrics

        return replace(
            self,
            metrics=added(self.metrics, in_summary),
            class_metrics=added(self.class_metrics, by_class),
            brief=self.brief and added(self.brief, in_summary),
        )

    def metric(self, key: str) -> Metric:
        return next(metric for metric in (*self.metrics, *self.class_metrics, *self.slice_rates) if metric.key == key)
