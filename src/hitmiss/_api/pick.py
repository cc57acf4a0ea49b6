"""Runs a pick and writes its files, for `Evaluation.pick` and for the command."""

from msgspec.structs import replace

from hitmiss._api.runs import finished, with_shown_columns
from hitmiss._core.abilities import ItemTask
from hitmiss._core.items import as_labels
from hitmiss._core.messages import InputError, quoted
from hitmiss._core.run import Run
from hitmiss._io import columns
from hitmiss._io.analysis_options import AnalysisOptions
from hitmiss._io.class_folders import is_image_folder
from hitmiss._io.overwrite_guard import require_inputs_spared
from hitmiss._io.writing import write_text
from hitmiss._options import Options
from hitmiss._picking.pick_outputs import write_picks
from hitmiss._picking.picks import Picks, pick_items


def picked(run: Run, options: Options) -> Picks:
    require_inputs_spared(run, options)
    run = finished(run, Options(threshold=options.threshold, images=options.images))
    if options.model is not None or (run.model and is_image_folder(options.pool)):
        from hitmiss._api.with_model import with_scored_pool

        options = with_scored_pool(run, options)
    elif options.pool is None:
        raise InputError(f"There is no pool. Give the model's predictions on it, or its images and {Options.model}.")
    picks = pick_items(with_named_columns(run, options), AnalysisOptions(options.given, images=None))
    if options.out is not None:
        picks = replace(picks, notes=picks.notes + write_picks(picks, options.out))
    if options.report is not None:
        from hitmiss._report.page.picks_page import picks_page

        write_text(options.report, picks_page(picks))
    return picks


def with_named_columns(run: Run, options: Options) -> Run:
    """The pool's id and text columns are also the evaluation's of the same name, unless it has named its own."""
    task = ItemTask.require(run.task, "Picking")
    known = task.items.columns
    if options.ids is not None and task.items.ids is None and options.ids in known:
        ids = columns.ids(as_labels(known[options.ids]), columns.Origin(options.ids))
        run = run.with_task(task.with_items(replace(task.items, ids=ids)))
    if options.text is None or (run.text_column is not None and options.text not in known):
        return run
    try:
        return with_shown_columns(run, options.text)
    except InputError:
        raise InputError(
            f"The pool's texts are compared with the test set's, but the evaluation has no column "
            f"{quoted(options.text)}. Evaluate a table that holds it, with {Options.text}."
        ) from None
