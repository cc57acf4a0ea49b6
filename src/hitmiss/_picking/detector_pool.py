"""A detector's pool, at two levels: predicted boxes, and whole scenes, since a missed object has no box."""

import numpy as np
from msgspec.structs import replace

from hitmiss._core.abilities import BoxTask
from hitmiss._core.arrays import Array
from hitmiss._core.boxes import Boxes, corners
from hitmiss._core.calibration import within_unit_range
from hitmiss._core.labels import positions
from hitmiss._core.messages import InputError, some
from hitmiss._core.run import Run
from hitmiss._io.analysis_options import AnalysisOptions
from hitmiss._io.annotations.assembly import is_fractions
from hitmiss._io.annotations.class_join import is_number
from hitmiss._io.annotations.formats import read_boxes
from hitmiss._io.annotations.interpretation import Interpretation
from hitmiss._io.annotations.loading import predictions_alone, prepared
from hitmiss._io.files import Reading
from hitmiss._io.side_files import read_names
from hitmiss._options import Options
from hitmiss._picking.copies import embedding_copy_finder, image_copy_finder
from hitmiss._picking.error_chance import bare, chance_from_scores, distance_from, require_same_scale, threshold_signs
from hitmiss._picking.known_errors import examples_of
from hitmiss._picking.pool import Level, ModelOutputs, Pool, Targets
from hitmiss._picking.pool_appearance import SCENE, tested_images, with_appearance
from hitmiss._picking.spaces import embedding_space, embeddings_of
from hitmiss._similarity.image_store import ImageStore
from hitmiss._tasks.detection.dataset import Dataset

# These notes speak of a truth, which a pool lacks. Missing images are noted when they are looked at.
NOTES_ON_LABELS = ("missing_label_files", "missing_pictures", "joined_by_file_name", "unsized_pictures")
BOXES_PER_IMAGE = 8  # of the pool's: those that are likeliest to be errors, by their scores


def read_pool_boxes(run: Run, options: AnalysisOptions, reading: Reading) -> Dataset:
    """With the evaluation's classes. A file in the pool's folder that has no prediction is an image too."""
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
    dataset = predictions_alone(pred, options.pool_images, how, reading)
    reading.notes[:] = [note for note in reading.notes if note.code not in NOTES_ON_LABELS]
    if not dataset.images.count:
        raise InputError(f"The pool ({pred.name}) has no images. Give the model's predictions on unlabelled ones.")
    tested = BoxTask.require(run.task, "Picking").pred.score
    if tested is not None and len(tested) and dataset.pred.score is not None:
        require_same_scale(dataset.pred.score, pred.name, tested_in_unit_range=within_unit_range(tested))
    return in_evaluation_classes(dataset, run, pred.name, reading)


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


def detector_pool(run: Run, options: AnalysisOptions, targets: Targets, reading: Reading) -> Pool:
    if options.text is not None or options.ids is not None:
        raise InputError(
            f"{Options.ids} and {Options.text} name a classifier's columns. "
            f"A detector's images go by {Options.pool_images}."
        )
    task, dataset = BoxTask.require(run.task, "Picking"), read_pool_boxes(run, options, reading)
    embeddings = embeddings_of(options, task, dataset.arrival)
    boxes = box_level(run, dataset, targets, options.seed)
    scenes = scene_level(run, dataset, targets, options.seed, every_error=embeddings is not None)
    levels, finders, compared_by, image_files = [boxes, scenes], [], None, None
    if embeddings:
        space = embedding_space(embeddings.tested[scenes.examples.outputs.item], embeddings.of_pool)
        levels, compared_by = [replace(scenes, space=space)], "their embeddings"
        finders.append(embedding_copy_finder(embeddings.of_pool, embeddings.tested))
    if options.pool_images is not None:
        image_files = ImageStore(options.pool_images, dataset.images, dataset.file_names, dataset.sizes)
        finders.append(image_copy_finder(image_files, tested_images(run)))
    pool = Pool(
        items=dataset.images,
        levels=levels,
        copy_finders=finders,
        compared_by=compared_by,
        image_files=image_files,
        detections=BoxTask.of(task.with_data(dataset)),
    )
    if image_files and compared_by is None:
        pool = with_appearance(pool, run, options, reading.notes)
    if dataset.pred.score is None:
        if pool.compared_by is None:
            raise InputError(f"The pool has no scores. Save the model's scores too, or give {Options.pool_images}.")
        message = f"The pool has no scores, so the chance of an error was told from {pool.compared_by} alone."
        reading.note("no_scores", message)
    return pool


def thresholds_of(boxes: Boxes, run: Run) -> Array:
    """The threshold of each box. A class that the evaluation lacks takes the mean of the others'."""
    known = np.broadcast_to(-np.inf if run.threshold is None else run.threshold, len(run.task.classes))
    other = known.mean() if len(known) else 0.5
    return np.r_[known, other][np.minimum(boxes.label, len(known))]


def is_counted(boxes: Boxes, run: Run) -> Array:
    return np.ones(len(boxes), bool) if boxes.score is None else boxes.score >= thresholds_of(boxes, run)


def box_outputs(boxes: Boxes, run: Run) -> ModelOutputs:
    """Below the threshold, the answer is that there is nothing: one past the last class."""
    task, flagged = BoxTask.require(run.task, "Picking"), is_counted(boxes, run)
    answers = np.where(flagged, boxes.label, len(task.classes))
    outputs = replace(bare(answers, flagged), item=boxes.image, corners=corners(boxes.xywh))
    if boxes.score is None or run.threshold is None or not task.scored:
        return outputs
    distance = distance_from(thresholds_of(boxes, run), boxes.score, within_unit_range(task.scores))
    return replace(outputs, doubt=-distance, signs=threshold_signs(flagged, distance))


def box_level(run: Run, pool: Dataset, targets: Targets, seed: int) -> Level:
    """Its errors are the false positives, and the objects that a box found with too low a score."""
    task = BoxTask.require(run.task, "Picking")
    errors = task.errors(run.threshold)
    assert errors.boxes is not None
    of_error = np.where(errors.is_fp | errors.caused_by("low_score"), errors.boxes.pred_row, -1)
    truth = np.where(task.is_hit, task.pred.label, len(task.classes))
    examples = examples_of(box_outputs(task.pred, run), truth, of_error, targets, seed)
    known_classes = np.flatnonzero(pool.pred.label < len(task.classes))
    level = Level(noun="box", examples=examples, pool=box_outputs(pool.pred[known_classes], run))
    by_image = np.lexsort((-level.pool.doubt, -chance_from_scores(level), level.pool.item))
    images = level.pool.item[by_image]
    rank = np.arange(len(images)) - np.searchsorted(images, images)
    return replace(level, pool=level.pool[by_image[rank < BOXES_PER_IMAGE]])


def scene_outputs(boxes: Boxes, image_count: int, run: Run) -> ModelOutputs:
    """The one answer is that the scene holds no error."""
    flagged = is_counted(boxes, run)
    counted, uncounted = (np.bincount(boxes.image[rows], minlength=image_count) for rows in (flagged, ~flagged))
    signs = {"is_empty": (counted == 0).astype(float), "counted": np.log1p(counted), "uncounted": np.log1p(uncounted)}
    outputs = bare(np.zeros(image_count, int), flagged=np.zeros(image_count, bool))
    return replace(outputs, signs=signs, doubt=np.full(image_count, -np.inf))


def scene_level(run: Run, pool: Dataset, targets: Targets, seed: int, every_error: bool) -> Level:
    """Its errors are the false negatives; or all, where boxes cannot be compared."""
    task = BoxTask.require(run.task, "Picking")
    errors = task.errors(run.threshold)
    of_error = np.where(errors.is_fn | every_error, errors.item, -1)
    truth = np.isin(np.arange(task.size), of_error[targets.unsampled]).astype(int)
    examples = examples_of(scene_outputs(task.pred, task.size, run), truth, of_error, targets, seed)
    return Level(noun=SCENE, examples=examples, pool=scene_outputs(pool.pred, pool.images.count, run))
