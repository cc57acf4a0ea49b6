"""Between a run and its manifest. A new kind of data is a record in the schema, and an entry in CONVERTERS."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

from msgspec.structs import replace

from hitmiss._core.frozen import Frozen
from hitmiss._core.labels import ClassFilter
from hitmiss._core.messages import InputError
from hitmiss._core.run import Run
from hitmiss._core.task import Task
from hitmiss._io.saved import (
    members,
    saved_counts,
    saved_detections,
    saved_label_maps,
    saved_predictions,
    saved_spans,
    schema,
)
from hitmiss._io.saved.members import ArrayReader, ArrayWriter
from hitmiss._io.saved.recorded_options import names_of_format_1, read_provenance, write_provenance
from hitmiss._metrics.on_request import with_requested_metrics
from hitmiss._tasks.bare_counts import FourCounts, Matrix
from hitmiss._tasks.classification.partial_labels import task_of
from hitmiss._tasks.classification.predictions import Predictions
from hitmiss._tasks.classification.streaming_summary import StreamingSummary
from hitmiss._tasks.detection.dataset import Dataset
from hitmiss._tasks.detection.detector import Detector
from hitmiss._tasks.segmentation.label_maps import LabelMaps
from hitmiss._tasks.segmentation.segmenter import Segmenter
from hitmiss._tasks.spans.documents import Documents
from hitmiss._tasks.spans.extractor import Extractor
from hitmiss._version import __version__

Live = TypeVar("Live")
Saved = TypeVar("Saved", bound=schema.Record)


class Converter(Frozen, Generic[Live, Saved]):
    live: type[Live]
    saved: type[Saved]
    write: Callable[[Live, ArrayWriter], Saved]
    read: Callable[[Saved, ArrayReader], Live]
    task: Callable[[Live], Task]
    command: str  # the one that makes such data


def itself(counts: Task) -> Task:
    """Counts and summaries are both the data and the task."""
    return counts


CONVERTERS: tuple[Converter[Any, Any], ...] = (
    Converter(Predictions, schema.Predictions, saved_predictions.write, saved_predictions.read, task_of, "classify"),
    Converter(Dataset, schema.Detections, saved_detections.write, saved_detections.read, Detector, "detect"),
    Converter(LabelMaps, schema.LabelMaps, saved_label_maps.write, saved_label_maps.read, Segmenter.of_maps, "segment"),
    Converter(Documents, schema.Spans, saved_spans.write, saved_spans.read, Extractor, "spans"),
    Converter(Matrix, schema.Matrix, saved_counts.write_matrix, saved_counts.read_matrix, itself, "matrix"),
    Converter(FourCounts, schema.FourCounts, saved_counts.write_four, saved_counts.read_four, itself, "counts"),
    Converter(
        StreamingSummary, schema.Summary, saved_counts.write_summary, saved_counts.read_summary, itself, "classify"
    ),
)


def write_run(run: Run, arrays: ArrayWriter) -> schema.Manifest:
    data, wanted = run.task.data, run.wanted
    converter = next((each for each in CONVERTERS if type(data) is each.live), None)
    if converter is None:
        raise InputError(f"The saved format has no place for the task {run.task.profile.name!r}.")
    return schema.Manifest(
        format=schema.FORMAT,
        version=schema.VERSION,
        written_by=__version__,
        threshold=run.named_threshold,
        zero_division=None if run.zero_division is None else int(run.zero_division),
        class_filter=schema.ClassFilter(renames=dict(wanted.renames), only=wanted.only, exclude=wanted.exclude),
        pictures=run.image_files,
        provenance=write_provenance(run.provenance),
        notes=members.write_notes(run.notes),
        data=converter.write(data, arrays),
        class_names=dict(run.class_names),
        predicted_names=dict(run.predicted_names),
        text_column=run.text_column,
        kept_columns=run.kept_columns,
    )


def read_run(saved: schema.Manifest, arrays: ArrayReader) -> Run:
    converter = next(each for each in CONVERTERS if type(saved.data) is each.saved)
    wanted, provenance = saved.class_filter, read_provenance(saved, converter.command)
    run = Run(
        converter.task(converter.read(saved.data, arrays)),
        zero_division=saved.zero_division,
        wanted=ClassFilter(renames=wanted.renames, only=wanted.only, exclude=wanted.exclude),
        image_files=saved.pictures,
        provenance=provenance,
        class_names=names_of_format_1(provenance) if saved.version == 1 else saved.class_names,
        predicted_names=saved.predicted_names,
        text_column=saved.text_column,
        kept_columns=saved.kept_columns,
    )
    # The notes come last, since moving the threshold would rewrite those on it.
    return replace(with_requested_metrics(run).at(saved.threshold), notes=members.read_notes(saved.notes))
