"""The keywords of `classify` that hold for all items. Whole tables, batches and Dask parts share them."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Real
from typing import Any, Self

from hitmiss._api.evaluation import Evaluation, moved
from hitmiss._api.inputs import described, whole_number, with_shown_columns
from hitmiss._api.types import AnyThreshold
from hitmiss._core.immutable import immutable
from hitmiss._core.labels import ClassFilter, class_name
from hitmiss._core.messages import InputError, as_switch, require_fraction
from hitmiss._core.run import Run
from hitmiss._core.task import Task
from hitmiss._io.columns import as_array, class_names
from hitmiss._io.files import Reading, is_path
from hitmiss._io.label_arrays import TEXT_COLUMN
from hitmiss._io.side_files import class_filter
from hitmiss._tasks.classification.classifier import Classifier
from hitmiss._tasks.classification.column_names import named_columns, require_column_order
from hitmiss._tasks.classification.infer_task import classifier
from hitmiss._tasks.classification.mix_ups import refuse_mix_ups
from hitmiss._tasks.classification.predictions import Predictions, Rules


@immutable
class Settings:
    rules: Rules
    multilabel: bool
    wanted: ClassFilter
    threshold: AnyThreshold
    zero_division: float | None
    inputs: Mapping[str, str]
    kept_columns: tuple[str, ...]
    text_column: str | None = None
    # What the input shows beyond its values:
    from_file: bool = False
    labels_are_text: bool = False
    score_is_named: bool = False

    @classmethod
    def of(cls, keywords: Mapping[str, Any]) -> Self:
        given = keywords.get
        classes, positive, top_k = given("classes"), given("positive"), given("top_k")
        kept = () if given("keep_columns") is None else keywords["keep_columns"]
        if positive is not None and hasattr(positive, "item"):  # a tensor would print as tensor(1)
            positive = only_label(positive)
        rules = Rules(
            classes=None if classes is None else class_names(classes, "--classes"),
            positive=None if positive is None else class_name(positive),
            logits=as_switch(given("logits"), "--logits"),
            top_k=None if top_k is None else whole_number(top_k, "--top-k"),
            ignore_case=as_switch(given("ignore_case"), "--ignore-case"),
            max_fpr=checked_max_fpr(given("max_fpr")),
            lower_is_positive=as_switch(given("lower_is_positive"), "--lower-is-positive"),
            exact_labels=given("ignore_case") is not None and not given("ignore_case"),
        )
        return cls(
            rules=rules,
            multilabel=as_switch(given("multilabel"), "--multilabel"),
            wanted=class_filter(given("class_map"), given("only"), given("exclude"), Reading(given("encoding"))),
            threshold=given("threshold"),
            zero_division=given("zero_division"),
            inputs=described(keywords),
            kept_columns=tuple(kept.split(",") if isinstance(kept, str) else map(str, kept)),
            from_file=is_path(given("truth")),
        )

    def array_evaluation(self, data: Predictions) -> Evaluation:
        """Without a table, the items' only column is their text."""
        text_column = TEXT_COLUMN if TEXT_COLUMN in data.items.columns else None
        return replace(self, text_column=text_column).evaluation(data)

    def run(self, task: Task) -> Run:
        run = Run(task, zero_division=self.zero_division, wanted=task.dropped_by(self.wanted), inputs=self.inputs)
        return moved(run, self.threshold)

    def checked_task(self, data: Predictions) -> Classifier:
        task = classifier(data)
        refuse_mix_ups(task, from_file=self.from_file, score_is_named=self.score_is_named)
        return task

    def evaluation(self, data: Predictions) -> Evaluation:
        require_column_order(data, self.wanted, self.from_file or self.labels_are_text)
        if self.wanted:
            data = named_columns(data, self.wanted).filtered(self.wanted)
        return Evaluation(with_shown_columns(self.run(self.checked_task(data)), self.text_column, self.kept_columns))


def only_label(positive: object) -> object:
    labels = as_array(positive, "--positive")
    if labels.size != 1:
        raise InputError(f"--positive is one label, but has {labels.size:,}. To merge classes, use --class-map.")
    return labels.item()


def checked_max_fpr(max_fpr: float | None) -> float | None:
    if max_fpr is not None and not (isinstance(max_fpr, Real) and max_fpr == 1):
        require_fraction(max_fpr, "--max-fpr")
    return None if max_fpr is None else float(max_fpr)
