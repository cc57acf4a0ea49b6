"""Runs the model in place of a file of predictions. Each function gives the options as if that file had been named."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from hitmiss._core.abilities import BoxTask
from hitmiss._core.items import Items
from hitmiss._core.labels import Labels, spelling_key
from hitmiss._core.messages import InputError, some
from hitmiss._core.run import Run
from hitmiss._io.annotations.annotations import images_named
from hitmiss._io.annotations.interpretation import Interpretation
from hitmiss._io.annotations.loading import Sources, is_sharded, prepared, read_truth, truth_alone
from hitmiss._io.class_folders import is_image_folder, read_class_folders
from hitmiss._io.columns import class_names
from hitmiss._io.files import PathLike, Reading, is_path
from hitmiss._io.image_files import list_image_files
from hitmiss._io.label_arrays import SCORE_PREFIX
from hitmiss._io.label_tables import Choices, Sides
from hitmiss._io.label_tables.joining import USUAL_IDS
from hitmiss._io.overwrite_guard import require_safe_outputs
from hitmiss._io.tables import ReadOnce, read_table
from hitmiss._models.classifications import classifications_on, classifier_of
from hitmiss._models.detections import detections_on, detector_of
from hitmiss._models.model import Model
from hitmiss._models.retrial import model_of
from hitmiss._options import Options
from hitmiss._similarity.image_store import ImageStore

ID_COLUMNS = (*USUAL_IDS, "image_id", "file_name", "path", "filepath", "image_path")


def require_no_predictions(options: Options, command: str) -> None:
    for option in (Options.pred, Options.pred_column, Options.scores, Options.confidences, Options.scheduler):
        if option in options:
            other = "the predictions" if option is Options.pred else option
            raise InputError(f"{Options.model} makes the predictions, here. Give either it or {other}.")
    require_safe_outputs(options, command)


def required_folder(folder: PathLike | None) -> PathLike:
    if folder is None:
        raise InputError(f"{Options.model} is run on the images. Name their folder with {Options.images}.")
    return folder


def with_all_images(store: ImageStore, remedy: str) -> ImageStore:
    """Refuses before the model has spent any time."""
    if lacking := [name for name, place in zip(store.names, store.places, strict=True) if place < 0]:
        raise InputError(f"{store.folder} has no image for {some(lacking)}, so the model cannot be run there. {remedy}")
    if not store.names:
        raise InputError(f"There are no images in {store.folder} to run the model on. {remedy}")
    return store


def with_detections(options: Options, sources: Sources, how: Interpretation) -> tuple[Sources, Model]:
    require_no_predictions(options, "detect")
    if is_sharded(sources.truth):
        raise InputError(f"{Options.model} takes one truth. Run it on each shard with {Options.save}, and merge those.")
    if how.only_predicted:
        raise InputError(f"{Options.model} is run on every image. Leave out {Options.only_images('predicted')}.")
    reading, shape = Reading(options.encoding), how.protocol.shape
    sources = replace(sources, truth=prepared(sources.truth, how.truth_box_format, "truth", shape))
    truth = read_truth(sources, shape, reading)
    folder = required_folder(sources.image_files or truth.image_files)
    dataset = truth_alone(truth, sources.image_files, how, reading)
    store = ImageStore(folder, dataset.images, dataset.file_names, dataset.sizes)
    remedy = f"Check {Options.images}, or list the images to evaluate with {Options.only_images}."
    model = detector_of(options.model, options)
    entries = detections_on(model, with_all_images(store, remedy), dataset.image_ids(), options.save_predictions)
    return replace(sources, pred=entries, pred_format=None), model


def with_classifications(options: Options) -> tuple[Options, Model, Sequence[str]]:
    require_no_predictions(options, "classify")
    source, folder = options.truth, options.images
    if is_image_folder(source):
        source, folder = read_class_folders(source, options.ids or "id"), source
    elif is_path(source):
        source, folder = ReadOnce(source), folder or Path(source).parent
    folder, choices, reading = required_folder(folder), Choices.of(options), Reading(options.encoding)
    table = read_table(source, reading, choices.expected())
    if (id_column := choices.id or next((name for name in ID_COLUMNS if name in table), None)) is None:
        raise InputError(f"{table.name} has no column of image names. Name it with {Options.ids}.")
    ids = table.ids(id_column).texts().tolist()
    store = with_all_images(ImageStore(folder, Items(len(ids), Labels.of(ids))), f"Check {Options.images}.")
    true = [] if options.multilabel else table.texts(Sides(table, table, choices, reading).truth_column()).names
    model, stated = classifier_of(options.model), options.classes and class_names(options.classes, Options.classes)
    said, names = classifications_on(
        model, store, id_column, stated, list(filter(None, true)), options.save_predictions
    )
    known = [name.removeprefix(SCORE_PREFIX) for name in said.columns if name.startswith(SCORE_PREFIX)]
    if (
        known
        and true
        and options.class_map is None
        and set(map(spelling_key, known)).isdisjoint(map(spelling_key, true))
    ):
        raise InputError(
            f"The model's classes ({some(known)}) are not the truth's ({some(true)}). "
            f"Join them with {Options.class_map}, or rename the model's, in order, with {Options.classes}."
        )
    columns = (
        {"score_prefix": SCORE_PREFIX} if known else {"confidences": "confidence" if "confidence" in said else None}
    )
    return options.replace(truth=source, pred=said, ids=id_column, images=folder, **columns), model, names


def with_scored_pool(run: Run, options: Options) -> Options:
    folder = options.pool_images if options.pool is None else options.pool
    if not is_image_folder(folder):
        raise InputError(f"With {Options.model}, the pool is a folder of images. Name one in place of the predictions.")
    model, files = model_of(run, options.model), list_image_files(folder)
    assert model
    ids = [image.id for image in images_named(files)] if BoxTask.of(run.task) else files
    store = ImageStore(folder, Items(len(ids), Labels.of(ids)), files)
    if BoxTask.of(run.task):
        pool: object = detections_on(model, store, ids, options.save_predictions)
    else:
        stated = list(run.predicted_names.values())
        pool = classifications_on(model, store, "id", stated, run.task.classes, options.save_predictions)[0]
    return options.replace(pool=pool, pool_images=folder if run.image_files else None)
