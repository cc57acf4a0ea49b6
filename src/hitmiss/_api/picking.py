"""Runs a pick and writes its files, for `Evaluation.pick` and for the command."""

from dataclasses import replace

from hitmiss._api.inputs import with_shown_columns
from hitmiss._core.abilities import ItemTask
from hitmiss._core.items import as_labels
from hitmiss._core.messages import InputError, quoted
from hitmiss._core.run import Run
from hitmiss._io import columns
from hitmiss._io.atomic_write import write_text
from hitmiss._io.files import PathLike
from hitmiss._io.overwrite_guard import require_inputs_spared
from hitmiss._picking.picks import Picks, pick_items
from hitmiss._picking.request import Request
from hitmiss._results.picks import write_picks


def picked(run: Run, request: Request, out: PathLike | None = None, report: PathLike | None = None) -> Picks:
    require_inputs_spared(run, {"--out": out, "--report": report}, pool=request.pool)
    picks = pick_items(with_named_columns(run, request), request)
    if out is not None:
        picks = replace(picks, notes=picks.notes + write_picks(picks, out))
    if report is not None:
        from hitmiss._report.page.picks import picks_page

        write_text(report, picks_page(picks))
    return picks


def with_named_columns(run: Run, request: Request) -> Run:
    """The pool's id and text columns are also the evaluation's of the same name, unless it has named its own."""
    task = ItemTask.require(run.task, "Picking")
    known = task.items.columns
    if request.ids is not None and task.items.ids is None and request.ids in known:
        ids = columns.ids(as_labels(known[request.ids]), columns.Origin(request.ids))
        run = run.with_task(task.with_items(replace(task.items, ids=ids)))
    if request.text is None or (run.text_column is not None and request.text not in known):
        return run
    try:
        return with_shown_columns(run, request.text, None)
    except InputError:
        raise InputError(
            f"The pool's texts are compared with the test set's, but the evaluation has no column "
            f"{quoted(request.text)}. Evaluate a table that holds it, with --text."
        ) from None
