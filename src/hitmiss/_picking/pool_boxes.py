"""Reads a detector's predictions on the pool, in the way that those on the test set were read."""

from dataclasses import replace

import numpy as np

from hitmiss._core.abilities import BoxTask
from hitmiss._core.calibration import within_unit_range
from hitmiss._core.labels import Labels, positions
from hitmiss._core.messages import InputError, some
from hitmiss._core.run import Run
from hitmiss._io.analysis_options import AnalysisOptions
from hitmiss._io.annotations.annotations import Annotations, Traits
from hitmiss._io.annotations.assembly import assemble
from hitmiss._io.annotations.class_join import is_number
from hitmiss._io.annotations.formats import read_boxes
from hitmiss._io.annotations.image_join import images_of, join_images
from hitmiss._io.annotations.interpretation import Interpretation
from hitmiss._io.annotations.loading import prepared
from hitmiss._io.annotations.units import is_fractions
from hitmiss._io.files import Reading
from hitmiss._io.side_files import read_names
from hitmiss._options import Options
from hitmiss._picking.score_scale import require_same_scale
from hitmiss._tasks.detection.dataset import Dataset

# These notes speak of a truth, which a pool lacks. Missing pictures are noted when they are looked at.
NOTES_ON_LABELS = ("missing_label_files", "missing_pictures", "joined_by_file_name", "unsized_pictures")


def read_pool_boxes(run: Run, options: AnalysisOptions, reading: Reading) -> Dataset:
    """With the evaluation's classes. A picture in the pool's folder that has no prediction is an image too."""
    needed = (Options.pred_box_format, Options.pred_score_column, Options.pred_relative, Options.class_offset)
    stated = run.provenance.agreed("the pool", *needed)
    box_format = stated.pred_box_format
    source = prepared(options.pool, box_format, "pool")
    pred = read_boxes(source, "pred", None, reading, score_column=stated.pred_score_column)
    pred.require_finite(pred.score, "score")
    how = Interpretation(
        pred_box_format=box_format,
        pred_relative=stated.pred_relative or is_fractions(pred.numbers),
        class_offset=stated.class_offset or 0,
        names=run.predicted_names if options.names is None else read_names(options.names, reading),
        wanted=run.wanted,
    )
    nothing = without_boxes(pred)
    dataset = assemble(nothing, pred, join_images(nothing, pred, options.pool_images, reading), how)
    reading.notes[:] = [note for note in reading.notes if note.code not in NOTES_ON_LABELS]
    if not dataset.images.count:
        raise InputError(f"The pool ({pred.name}) has no images. Give the model's predictions on unlabelled ones.")
    tested = BoxTask.require(run.task, "Picking").pred.score
    if tested is not None and len(tested) and dataset.pred.score is not None:
        require_same_scale(dataset.pred.score, pred.name, tested_in_unit_range=within_unit_range(tested))
    return in_evaluation_classes(dataset, run, pred.name, reading)


def without_boxes(pred: Annotations) -> Annotations:
    """An empty truth for the same images."""
    traits = Traits(file_per_image=pred.traits.file_per_image, omits_empty_images=True)
    none = Labels.of([])
    return Annotations(
        pred.name, none, none, np.empty((0, 4)), "xywh", pred.locate, images=images_of(pred), traits=traits
    )


def in_evaluation_classes(dataset: Dataset, run: Run, source: str, reading: Reading) -> Dataset:
    """A detector may know classes that never came up in the test set. Their boxes stay, as draft labels."""
    known = run.task.classes
    drawn = [dataset.classes[label] for label in np.unique(dataset.pred.label).tolist()]
    strangers = [name for name in drawn if name not in known]
    if strangers and len(strangers) == len(drawn):
        has_numbers = all(map(is_number, strangers))
        remedy = (
            f"Name the numbers with {Options.names}." if has_numbers else "Give the predictions of the evaluated model."
        )
        raise InputError(f"The pool ({source}) has the classes {some(strangers)}, not {some(known)}. {remedy}")
    if strangers:
        message = f"The evaluation lacks the pool's classes {some(strangers)}, so their boxes drew no attention."
        reading.note("unknown_class", message)
    classes = (*known, *strangers)
    return replace(dataset, classes=classes, pred=dataset.pred.moved(labels=positions(dataset.classes, classes)))
