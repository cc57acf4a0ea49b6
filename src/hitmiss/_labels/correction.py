"""An evaluation in the light of verdicts: its metrics with the wrong labels fixed, and estimates for a full review."""

import dataclasses
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import numpy as np

from hitmiss._core.abilities import ItemTask
from hitmiss._core.arrays import Array, ratio
from hitmiss._core.messages import InputError, Note, unworded
from hitmiss._core.run import Run
from hitmiss._core.task import MetricValues
from hitmiss._io.files import PathLike, Reading
from hitmiss._io.overwrite_guard import require_inputs_spared
from hitmiss._labels.box_fixes import contests_a_label
from hitmiss._labels.estimates import (
    Estimate,
    ReviewedErrors,
    cleared_errors,
    corrected_accuracy,
    corrected_precision,
    corrected_recall,
)
from hitmiss._labels.fixed_copies.classifier_truth import ClassifierTruth
from hitmiss._labels.fixed_copies.detector_truth import DetectorTruth
from hitmiss._labels.fixed_copies.span_truth import SpanTruth
from hitmiss._labels.fixed_copies.truth import Truth
from hitmiss._labels.label_issues import label_issues, renames_an_object
from hitmiss._labels.verdicts import LABEL_WRONG, VERDICTS, read_verdicts
from hitmiss._options import Options
from hitmiss._tasks.classification.classifier import Classifier
from hitmiss._tasks.detection.dataset import Dataset
from hitmiss._tasks.spans.documents import Documents

LEANING = (
    "Only disagreements between the model and the labels were reviewed, so the corrected metrics lean toward the "
    "model: a wrong label that it agrees with, or an object that both missed, stays as it is."
)


class Correction:
    """`source` is the table of verdicts: a file or a frame."""

    def __init__(self, run: Run, source: object, level: float = 0.95):
        self.task = ItemTask.require(run.task, Options.verdicts)
        run.task.require_single_errors(Options.verdicts)
        run.require_counts(Options.verdicts)
        self.run, self.source, self.level, self.reading = run, source, level, Reading()
        self.truth = truth_of(run)
        self.judged = read_verdicts(source, run, self.truth.classes, self.reading)
        self.verdicts = self.judged[0]  # on the errors at the run's own threshold

    def count(self, *verdicts: str) -> int:
        return sum(int(np.isin(part.verdict, verdicts).sum()) for part in self.judged)

    @cached_property
    def fixed_run(self) -> Run:
        data = self.truth.fixed(self.judged)
        try:
            return self.run.with_task(self.task.with_data(data))
        except InputError as refusal:
            raise InputError(f"With the labels fixed as {Options.verdicts} says: {unworded(refusal)}") from None

    @cached_property
    def summary(self) -> MetricValues:
        return self.fixed_run.task.summary(self.fixed_run.threshold, self.run.zero_division)

    @cached_property
    def findings(self) -> ReviewedErrors:
        """A wrong label clears its error only if the model's answer is then right."""
        verdicts, errors = self.verdicts, self.verdicts.errors
        predicted = np.array([*self.task.classes, ""], object)[errors.pred]
        cleared = verdicts.label_wrong & ((verdicts.label == "") | (verdicts.label == predicted))
        upheld = verdicts.model_wrong | (verdicts.label_wrong & ~cleared)
        if (boxes := errors.boxes) is not None:
            swaps_two_answers = cleared & renames_an_object(boxes)  # the one that matched the old label is now false
            replaced = boxes.truth_row[cleared & errors.is_fp & contests_a_label(verdicts)]
            found_after_all = errors.is_fn & np.isin(boxes.truth_row, replaced) & ~upheld
            cleared, upheld = (cleared & ~swaps_two_answers) | found_after_all, upheld | swaps_two_answers
        return ReviewedErrors(cleared, upheld, verdicts.sampled, errors.weights)

    @cached_property
    def estimates(self) -> dict[str, Estimate]:
        """The estimate of each metric. There are none unless some of the judged errors were sampled."""
        errors, counts = self.verdicts.errors, self.task.overall(self.task.counts(self.run.threshold))
        false_positives, misses = self.findings.of(errors.is_fp), self.findings.of(~errors.is_fp)
        if self.task.picks_a_class:
            return (
                {"accuracy": corrected_accuracy(counts, cleared_errors(false_positives, self.level))}
                if false_positives.has_sample
                else {}
            )
        if not (false_positives.has_sample or misses.has_sample):
            return {}
        gained, dropped = cleared_errors(false_positives, self.level), cleared_errors(misses, self.level)
        with_others = dataclasses.replace(counts, fn=counts.fn + self.other_classes_found(false_positives))
        return {
            "precision": corrected_precision(counts, gained),
            "recall": corrected_recall(with_others, gained, dropped, false_positives.has_sample and misses.has_sample),
        }

    def other_classes_found(self, false_positives: ReviewedErrors) -> float:
        """The new false negatives: objects of another class than predicted, where there was no label at all."""
        verdicts, errors = self.verdicts, self.verdicts.errors
        is_new = verdicts.label_wrong & self.findings.upheld & (errors.truth == len(self.task.classes))
        weights = false_positives.weights * is_new[errors.is_fp]
        decided = false_positives.sampled & (false_positives.cleared | false_positives.upheld)
        share = ratio(weights[decided].sum(), false_positives.weights[decided].sum())
        return float(np.fmax(share * false_positives.weights.sum(), weights.sum()))

    def unsampled_kinds(self) -> list[str]:
        """Those that the estimates depend on, but could not extrapolate."""
        if not self.estimates or self.task.picks_a_class:
            return []
        errors = self.verdicts.errors
        kinds = {"false positive": self.findings.of(errors.is_fp), "false negative": self.findings.of(~errors.is_fp)}
        return [name for name, kind in kinds.items() if not (kind.has_sample or (kind.cleared | kind.upheld).all())]

    def notes(self) -> Iterator[Note]:
        yield from self.reading.notes
        yield Note("only_disagreements_reviewed", LEANING)
        for kind in self.unsampled_kinds():
            message = (
                f"No {kind} was sampled. The estimates count only the reviewed ones as wrong labels, and their "
                "intervals allow for all the others."
            )
            yield Note("kind_not_sampled", message)

    def section(self) -> MetricValues:
        """The JSON's `corrected`."""
        return {
            "reviewed": self.count(*VERDICTS),
            "label_wrong": self.count(LABEL_WRONG),
            "summary": self.summary,
            **{name: estimate._asdict() for name, estimate in self.estimates.items()},
        }

    def require_writable(self, options: Options) -> None:
        require_inputs_spared(self.run, options.replace(verdicts=self.source))
        self.fixed_run  # noqa: B018 (refuses labels that could not be evaluated)
        if options.add_classes and not isinstance(self.truth, DetectorTruth):
            raise InputError(f"{Options.add_classes} labels the things in a detector's images. Leave it out.")
        if options.add_classes and not any(((x.what != "") & x.errors.is_fp).any() for x in self.judged):
            raise InputError(
                f"No verdict says what a false positive is, so {Options.add_classes} has nothing to add. "
                "Name some in the report, or in a column 'what'."
            )

    def write_fixed_labels(self, path: PathLike, add_classes: bool = False) -> list[Note]:
        """Returns what the user should know of the copy."""
        self.require_writable(Options(fixed_labels=path, add_classes=add_classes))
        if isinstance(self.truth, DetectorTruth):
            return self.truth.write(self.judged, Path(path), add_classes)
        return self.truth.write(self.judged, Path(path))


def truth_of(run: Run) -> Truth:
    if isinstance(run.task, Classifier):
        return ClassifierTruth(run, run.task.named_data)
    if isinstance(run.task.data, Dataset):
        return DetectorTruth(run, run.task.data)
    if isinstance(run.task.data, Documents):
        return SpanTruth(run, run.task.data)
    raise InputError(f"{Options.verdicts} cannot fix this kind of truth.")


def labels_at_fault(run: Run, verdicts: object = None, unlabelled: Array | None = None) -> Array:
    """For each error: whether it is the labels' fault, by a verdict or else by a strong suspicion."""
    errors = ItemTask.require(run.task, "A list of label issues").errors(run.threshold)
    suspect, the_models = label_issues(run, unlabelled).strong, np.zeros(len(errors), bool)
    if verdicts is not None:
        judged = Correction(run, verdicts).verdicts
        suspect, the_models = suspect | judged.label_wrong, judged.model_wrong
    if errors.boxes is not None:  # a wrong or misplaced label also makes the false negative that lies under the box
        labels = errors.boxes.truth_row[suspect & ~the_models & errors.is_fp]
        suspect = suspect | (errors.is_fn & np.isin(errors.boxes.truth_row, labels))
    return suspect & ~the_models
