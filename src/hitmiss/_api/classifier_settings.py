"""The keywords of `classify` that hold for all items. Whole tables, batches and Dask parts share them."""

from numbers import Real
from typing import Self

from msgspec.structs import replace

from hitmiss._api.runs import finished, with_shown_columns
from hitmiss._core.frozen import Frozen
from hitmiss._core.labels import ClassFilter, class_name
from hitmiss._core.messages import InputError, require_fraction
from hitmiss._core.provenance import Provenance
from hitmiss._core.run import Run
from hitmiss._core.task import Task
from hitmiss._io.columns import as_array, class_names
from hitmiss._io.files import Reading, is_path
from hitmiss._io.label_arrays import TEXT_COLUMN
from hitmiss._io.missing_rows import strata_of, uneven_columns
from hitmiss._io.side_files import class_filter
from hitmiss._metrics.on_request import with_requested_metrics
from hitmiss._options import Options
from hitmiss._tasks.classification.by_class import ByClass
from hitmiss._tasks.classification.classifier import Classifier
from hitmiss._tasks.classification.column_names import named_columns, require_column_order
from hitmiss._tasks.classification.infer_task import classifier
from hitmiss._tasks.classification.label_mix_ups import refuse_mix_ups
from hitmiss._tasks.classification.partial_labels import labelled_part, with_population_items
from hitmiss._tasks.classification.predictions import Predictions, Rules

# These take a value for each item; or beside a table, the name of a column.
PER_ITEM = (
    Options.scores,
    Options.confidences,
    Options.weights,
    Options.ids,
    Options.groups,
    Options.strata,
    Options.text,
)


class Settings(Frozen):
    options: Options  # without the data
    rules: Rules
    wanted: ClassFilter
    provenance: Provenance
    # What the input shows beyond its values:
    from_file: bool = False
    labels_are_text: bool = False

    @classmethod
    def of(cls, options: Options) -> Self:
        if options.partial_labels and options.multilabel:
            raise InputError(f"{Options.partial_labels} is for one class an item, and not for {Options.multilabel}.")
        positive = options.positive
        if hasattr(positive, "item") and not isinstance(positive, str):  # a tensor would print as tensor(1)
            positive = only_label(positive)
        rules = Rules(
            classes=None if options.classes is None else class_names(options.classes, Options.classes),
            positive=None if positive is None else class_name(positive),
            logits=options.logits,
            top_k=options.top_k,
            ignore_case=options.ignore_case,
            max_fpr=checked_max_fpr(options.max_fpr),
            lower_is_positive=options.lower_is_positive,
            partial_labels=options.partial_labels,
            exact_labels=Options.ignore_case in options and not options.ignore_case,
        )
        arrays = [option for option in PER_ITEM if not isinstance(options[option], str)]
        return cls(
            options=options.without(Options.truth, Options.pred, Options.scheduler, *arrays),
            rules=rules,
            wanted=class_filter(options, Reading(options.encoding)),
            provenance=Provenance("classify").with_options(options),
            from_file=is_path(options.truth),
        )

    def checked_task(self, data: Predictions) -> Classifier:
        task = classifier(data)
        refuse_mix_ups(task, from_file=self.from_file, score_is_named=Options.scores in self.options)
        return task

    def run_of_task(self, task: Task) -> Run:
        return finished(Run(task, wanted=task.dropped_by(self.wanted), provenance=self.provenance), self.options)

    def run_of(self, data: Predictions) -> Run:
        if data.rules.partial_labels:
            data = labelled_part(data.with_items(replace(data.items, columns=dict(data.items.columns))))
        require_column_order(data, self.wanted, self.from_file or self.labels_are_text)
        if self.wanted:
            data = named_columns(data, self.wanted).filtered(self.wanted)
        run = self.run_of_task(self.checked_task(data))
        return with_population_weights(run, data) if data.population else run

    def run_of_arrays(self, data: Predictions) -> Run:
        """Without a table, the items' only column is their text."""
        return with_shown_columns(self.run_of(data), TEXT_COLUMN if TEXT_COLUMN in data.items.columns else None)


def with_population_weights(run: Run, data: Predictions) -> Run:
    """The strata may follow from the predicted classes, which are known only once there is a run."""
    whole = data.population
    assert whole and run.task.population
    scores = whole.confidences if whole.scores is None else whole.scores
    strata = strata_of(run, scores.values.max(axis=1) if isinstance(scores, ByClass) else scores)
    run = replace(run, notes=(*run.notes, *uneven_columns(run.task.population, strata)))
    return with_requested_metrics(run.with_task(with_population_items(data, replace(whole.items, strata=strata))))


def only_label(positive: object) -> object:
    labels = as_array(positive, str(Options.positive))
    if labels.size != 1:
        raise InputError(
            f"{Options.positive} is one label, but has {labels.size:,}. To merge classes, use {Options.class_map}."
        )
    return labels.item()


def checked_max_fpr(max_fpr: float | None) -> float | None:
    if max_fpr is not None and not (isinstance(max_fpr, Real) and max_fpr == 1):
        require_fraction(max_fpr, Options.max_fpr)
    return None if max_fpr is None else float(max_fpr)
