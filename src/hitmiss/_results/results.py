"""Everything that one set of options asks of a run: its views, the notes on them, the gates, and the JSON."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

from msgspec.structs import asdict, replace

from hitmiss._core.messages import Note
from hitmiss._core.run import Run
from hitmiss._io.analysis_options import AnalysisOptions
from hitmiss._results.json_output import json_of
from hitmiss._results.notes import notes_on
from hitmiss._results.views import Views, intervals_of, views_of
from hitmiss._stats.gates import gated_values


class Results(Views, kw_only=True):
    """Complete when it is made: what prints or draws it analyses nothing again."""

    notes: tuple[Note, ...]
    requirements: tuple[dict[str, Any], ...] = ()

    @cached_property
    def document(self) -> dict[str, Any]:
        """The JSON."""
        gates = {"requirements": list(self.requirements)} if self.requirements else {}
        return json_of(self, self.notes) | gates

    def with_notes(self, notes: Iterable[Note]) -> "Results":
        every = tuple(dict.fromkeys([*self.notes, *notes]))
        return self if every == self.notes else replace(self, notes=every)


def results_of(run: Run, options: AnalysisOptions, follow_choice: bool = False) -> Results:
    """A rule on a bound that only resampling gives turns the resampling on."""
    views, requirements = views_of(run, options, follow_choice), []
    if rules := options.rules:
        document = json_of(views, ())
        if not options.intervals and any(rule.needs_resampling(gated_values(document), document) for rule in rules):
            options = options.replace(intervals=True)
            views = replace(views, options=options, intervals=intervals_of(views.run, options))
            document = json_of(views, ())
        values = gated_values(document)
        requirements = [rule.check(values, document) for rule in rules]
    return Results(**asdict(views), notes=tuple(notes_on(views)), requirements=tuple(requirements))


def quick_results(run: Run, options: AnalysisOptions, follow_choice: bool) -> Results:
    """What can be shown before the work on the images starts."""
    return Results(**asdict(views_of(run, options, follow_choice, is_quick=True)), notes=())
