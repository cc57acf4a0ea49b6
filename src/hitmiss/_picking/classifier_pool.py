"""A classifier's pool. Its items are compared by the user's embeddings, else by their images, else by their texts."""

import numpy as np
from msgspec.structs import replace

from hitmiss._core.abilities import ItemTask
from hitmiss._core.items import as_labels
from hitmiss._core.messages import InputError, Note, quoted
from hitmiss._core.run import Run
from hitmiss._io.analysis_options import AnalysisOptions
from hitmiss._io.files import Reading
from hitmiss._options import Options
from hitmiss._picking.classifier_outputs import Predicted, outputs_of
from hitmiss._picking.copies import embedding_copy_finder, image_copy_finder, text_copy_finder
from hitmiss._picking.known_errors import examples_of
from hitmiss._picking.pool import Examples, Level, Pool, Targets
from hitmiss._picking.pool_appearance import tested_images, with_appearance
from hitmiss._picking.pool_table import in_evaluation_classes, read_pool_table
from hitmiss._picking.spaces import embedding_space, embeddings_of, text_space
from hitmiss._similarity.image_store import ImageStore
from hitmiss._tasks.classification.column_names import named_columns
from hitmiss._tasks.classification.predictions import Predictions


def classifier_pool(run: Run, options: AnalysisOptions, targets: Targets, reading: Reading) -> Pool:
    if options.names is not None:
        raise InputError(
            f"{Options.names} is for a detector's class numbers. A classifier's pool is read as its test set was."
        )
    task = ItemTask.require(run.task, "Picking")
    items, predicted, texts = read_pool_table(run, options, reading)
    examples = classifier_examples(run, targets, options.seed)
    level = Level(noun="item", examples=examples, pool=outputs_of(predicted, run))
    shown, finders, compared_by, image_files = examples.outputs.item, [], None, None
    embeddings = embeddings_of(options, task, np.arange(items.count))
    if embeddings:
        level = replace(level, space=embedding_space(embeddings.tested[shown], embeddings.of_pool))
        finders.append(embedding_copy_finder(embeddings.of_pool, embeddings.tested))
        compared_by = "their embeddings"
    if options.pool_images is not None:
        image_files = ImageStore(options.pool_images, items)
        finders.append(image_copy_finder(image_files, tested_images(run)))
    if texts and run.text_column is not None:
        known = as_labels(task.items.columns[run.text_column])
        finders.append(text_copy_finder(texts, known.names))
        if compared_by is None and image_files is None:
            sample = [known.names[code] for code in known.codes[shown].tolist()]
            level, compared_by = replace(level, space=text_space(sample, texts, items.count)), "their texts"
    elif run.text_column is not None:
        message = (
            f"The pool has no column {quoted(run.text_column)}, so its texts were not compared with the test set's."
        )
        reading.note("no_texts", f"{message} If they are in another column, name it with {Options.text}.")
    pool = Pool(
        items=items, levels=[level], copy_finders=finders, compared_by=compared_by, texts=texts, image_files=image_files
    )
    if image_files and compared_by is None:
        pool = with_appearance(pool, run, options, reading.notes)
    if not predicted.is_scored:
        reading.notes.append(no_scores(pool.compared_by, run))
    return pool


def classifier_examples(run: Run, targets: Targets, seed: int) -> Examples:
    task = ItemTask.require(run.task, "Picking")
    assert isinstance(task.data, Predictions)
    data, errors = named_columns(task.data), task.errors(run.threshold)
    # The class map has been applied already; only the spelling may differ from that of the task's classes.
    unmapped = replace(run, wanted=replace(run.wanted, renames={}))
    predicted = in_evaluation_classes(Predicted(data.pred, data.scores, data.confidences), unmapped, "the test set")
    labels = task.labels(run.threshold)
    truth = np.isin(np.arange(task.size), errors.item).astype(int) if labels is None else labels[0]
    return examples_of(outputs_of(predicted, run), truth, errors.item, targets, seed)


def no_scores(compared_by: str | None, run: Run) -> Note:
    if compared_by is None:
        wanted = "" if run.text_column is None else f" The pool has no column {quoted(run.text_column)}."
        raise InputError(
            f"The pool has no scores, and nothing to compare its items by.{wanted} Save the model's scores too, "
            f"or give {Options.text} or {Options.pool_images}."
        )
    return Note("no_scores", f"The pool has no scores, so the chance of an error was told from {compared_by} alone.")
