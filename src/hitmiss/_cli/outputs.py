"""What a command prints and writes."""

import json
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import field
from typing import TYPE_CHECKING, Any

from hitmiss._cli.console import say, shows_bold, width
from hitmiss._core.immutable import immutable
from hitmiss._core.messages import InputError, Note
from hitmiss._core.run import Run
from hitmiss._io.atomic_write import write_text
from hitmiss._io.exports import write_table, write_thresholds
from hitmiss._io.overwrite_guard import require_inputs_spared, require_safe_outputs
from hitmiss._options import Options
from hitmiss._report import terminal
from hitmiss._report.blocks import Block
from hitmiss._report.page_options import PageOptions, require_report_size
from hitmiss._results.results import Results

if TYPE_CHECKING:
    from hitmiss._results.comparison import ComparisonResults
    from hitmiss._results.models import ModelResults

FILES = ("save", "errors", "save_thresholds", "review", "label_issues", "fixed_labels", "report", "plots")


@immutable
class CommandResult:
    """Held back until the work is done, so that a refusal leaves standard output empty."""

    text: str
    document: Mapping[str, Any]
    written: list[str] = field(default_factory=list)

    def deliver(self) -> int:
        print(self.text, flush=True)
        for note in self.document["notes"]:
            say("note: ", note["message"])
        for path in self.written:
            print(f"Wrote {terminal.printable(path)}", file=sys.stderr)
        failed = [each for each in self.document.get("requirements", ()) if not each["passed"]]
        if failed:
            from hitmiss._report.outline import verdicts

            for verdict in verdicts(failed):
                say("", verdict)
        return 1 if failed else 0


@immutable
class Outputs:
    json: bool = False
    markdown: bool = False
    full: bool = False
    save: str | None = None
    errors: str | None = None
    save_thresholds: str | None = None
    review: str | None = None
    label_issues: str | None = None
    fixed_labels: str | None = None
    report: str | None = None
    plots: str | None = None
    title: str | None = None
    report_size: float | None = None
    command_line: Sequence[str] = ()  # for the report to show

    @property
    def files(self) -> dict[str, str]:
        return {f"--{name.replace('_', '-')}": getattr(self, name) for name in FILES if getattr(self, name) is not None}

    def page_options(self, path: str) -> PageOptions:
        return PageOptions(path, self.title, self.report_size, self.command_line)

    def require_fit(self, options: Options, arguments: Mapping[str, object]) -> None:
        """Refuse before the work starts, so that nothing is overwritten."""
        if self.json and self.markdown:
            raise InputError("--json and --markdown both say what to print. Give one.")
        if self.save_thresholds and not options.goal:
            raise InputError("--save-thresholds writes a choice. Give a target, a budget, both costs, or --best-f1.")
        if self.fixed_labels and options.verdicts is None:
            raise InputError("--fixed-labels writes what the verdicts say. Name their file with --verdicts.")
        require_report_size(self.report_size)
        options.rules  # noqa: B018 (parses them)
        require_safe_outputs(self.files, vars(options) | dict(arguments))

    def load(self, path: str) -> Run:
        """A saved evaluation, whose own inputs no output may harm."""
        from hitmiss._io.saved import read

        require_inputs_spared(run := read(path), self.files)
        return run

    def text(self, document: Mapping[str, Any], blocks: Callable[[bool], Iterable[Block]]) -> str:
        """`blocks` is told whether to include the notes, which otherwise go only to standard error."""
        if self.json:
            return json.dumps(document, allow_nan=False, indent=2 if sys.stdout.isatty() else None)
        if self.markdown:
            from hitmiss._report.markup import markdown

            return markdown(blocks(True))
        return terminal.render(blocks(False), width(), bold=shows_bold())

    def of_evaluation(self, results: Results) -> CommandResult:
        if self.label_issues or self.fixed_labels:
            results.document  # noqa: B018 (any refusal comes before the first file)
            results.add_notes(self.write_labels(results))

        def blocks(with_notes: bool) -> Iterable[Block]:
            from hitmiss._report import outline

            return outline.of_evaluation(results, with_notes, self.full)

        text = self.text(results.document, blocks)
        self.write(results)
        return CommandResult(text, results.document, list(self.files.values()))

    def write_labels(self, results: Results) -> list[Note]:
        """Returns the notes on these files, which are printed with the others."""
        notes = []
        if self.fixed_labels and results.correction:
            notes += results.correction.write_fixed_labels(self.fixed_labels)
        if self.label_issues:
            from hitmiss._results.label_issues import write_label_issues

            notes += write_label_issues(results.run, results.label_issues, self.label_issues)
            notes += results.unlabelled[1]
        return notes

    def write(self, results: Results) -> None:
        if self.errors:
            from hitmiss._results.frames import errors_frame

            write_table(errors_frame(results.run), self.errors)
        if self.save:
            from hitmiss._io.saved import save

            save(results.run, self.save)
        if self.save_thresholds:
            results.task.require_scores("--save-thresholds")
            if not (thresholds := results.chosen_thresholds()):
                raise InputError("No threshold meets the target, so there is none to save. Ease the target.")
            write_thresholds(thresholds, self.save_thresholds)
        if self.review and results.explanation:
            from hitmiss._results.review import write_review

            write_review(results.explanation, self.review)
        if self.report:
            from hitmiss._report.page import evaluation_page

            write_text(self.report, evaluation_page(results, self.page_options(self.report)))
        if self.plots:
            from hitmiss._report.charts import charts_of, write_plots

            write_plots(charts_of(results), self.plots)

    def of_comparison(self, changes: "ComparisonResults | ModelResults") -> CommandResult:
        from hitmiss._report.comparison_layouts import blocks_of, page_of

        if unfit := [option for option in self.files if option not in ("--report", "--errors", "--plots")]:
            raise InputError(f"{unfit[0]} is for one evaluation. Use it with one model, or with hitmiss show.")
        if self.plots:
            from hitmiss._report.charts import write_plots
            from hitmiss._report.charts.study import model_charts

            write_plots(model_charts(changes.models), self.plots)
        text = self.text(changes.document, lambda with_notes: blocks_of(changes, with_notes, self.full))
        if self.errors:
            write_table(changes.flips(), self.errors)
        if self.report:
            write_text(self.report, page_of(changes, self.page_options(self.report)))
        return CommandResult(text, changes.document, list(self.files.values()))
