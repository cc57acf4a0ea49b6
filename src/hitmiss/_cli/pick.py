"""`hitmiss pick`, which takes options of its own in place of the shared ones."""

from typing import Any

import hitmiss
from hitmiss._api.adjusting import adjusted
from hitmiss._api.picking import picked
from hitmiss._cli.outputs import CommandResult, Outputs
from hitmiss._io.overwrite_guard import require_inputs_spared, require_safe_outputs
from hitmiss._options import Options
from hitmiss._picking.request import Request
from hitmiss._report.outline import closing
from hitmiss._report.picks import of_picks
from hitmiss._results.picks import picks_json


def run(given: dict[str, Any]) -> CommandResult:
    del given["command"], given["command_line"]
    printing = Outputs(json=given.pop("json", False), markdown=given.pop("markdown", False))
    printing.require_fit(Options(), given)
    out, report = given.pop("out", None), given.pop("report", None)
    files = {option: path for option, path in (("--out", out), ("--report", report)) if path is not None}
    require_safe_outputs(files, given)
    saved = hitmiss.load(given.pop("saved"))._run
    require_inputs_spared(saved, files)
    run = adjusted(saved, threshold=given.pop("threshold", None), images=given.pop("images", None))
    picks = picked(run, Request(ids=given.pop("id", None), **given), out, report)
    document = picks_json(picks)
    text = printing.text(document, lambda with_notes: [*of_picks(picks), *closing(document, with_notes)])
    return CommandResult(text, document, list(files.values()))
