"""What a command prints and writes."""

import json
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from msgspec import field

from hitmiss._cli.console import print_now, say, shows_bold, width
from hitmiss._core.frozen import Frozen
from hitmiss._core.messages import InputError, Note
from hitmiss._core.run import Run
from hitmiss._io.analysis_options import AnalysisOptions
from hitmiss._io.writing import write_table, write_text, write_thresholds
from hitmiss._options import Options
from hitmiss._report import terminal
from hitmiss._report.blocks import Block
from hitmiss._results.results import Results, quick_results, results_of

if TYPE_CHECKING:
    from hitmiss._results.compared_models import ComparisonResults, ModelResults


class CommandResult(Frozen):
    """Held back until the work is done, so that a refusal leaves standard output empty unless that work is slow."""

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


class Outputs:
    """`command_line` is for the report to show."""

    def __init__(self, options: AnalysisOptions, command_line: Sequence[str]):
        """Refuses before the work starts."""
        if options.json and options.markdown:
            raise InputError(f"{Options.json} and {Options.markdown} both say what to print. Give one.")
        if options.save_thresholds and not options.goal:
            choices = f"a target, a budget, both costs, or {Options.best_f1}"
            raise InputError(f"{Options.save_thresholds} writes a choice. Give {choices}.")
        from_verdicts = [option for option in (Options.fixed_labels, Options.hard_negatives) if options[option]]
        if from_verdicts and options.verdicts is None:
            remedy = f"Name their file with {Options.verdicts}."
            raise InputError(f"{from_verdicts[0]} writes what the verdicts say. {remedy}")
        if options.add_classes and not from_verdicts:
            remedy = f"Give {Options.fixed_labels} or {Options.hard_negatives}."
            raise InputError(f"{Options.add_classes} adds to the labels that are written. {remedy}")
        self.options, self.command_line = options, command_line
        self.files = {option: path for option, path in options.stated().items() if option.writes is not None}

    def result(self, text: str, document: Mapping[str, Any]) -> CommandResult:
        return CommandResult(text, document, list(self.files.values()))

    def text(self, document: Mapping[str, Any], blocks: Callable[[bool], Iterable[Block]]) -> str:
        """`blocks` is told whether to include the notes, which otherwise go only to standard error."""
        if self.options.json:
            return json.dumps(document, allow_nan=False, indent=2 if sys.stdout.isatty() else None)
        if self.options.markdown:
            from hitmiss._report.markup import markdown

            return markdown(blocks(True))
        return terminal.render(blocks(False), width(), bold=shows_bold())

    def has_to_wait(self, run: Run) -> bool:
        """Whether someone reads the output, and work on the images will delay it."""
        options = self.options
        is_slow = options.wants_explanation or options.robustness or options.report or options.label_issues
        return bool(is_slow and run.image_files and not (options.json or options.markdown))

    def of_run(self, run: Run) -> CommandResult:
        follow_choice, full = Options.threshold not in self.options, self.options.full
        if has_printed := self.has_to_wait(run):
            from hitmiss._report import outline

            first = outline.around_overview(quick_results(run, self.options, follow_choice), full)[0]
            print_now(self.text({}, lambda _: first))
        results = results_of(run, self.options, follow_choice)
        results = results.with_notes(self.write_labels(results))

        def blocks(with_notes: bool) -> Iterable[Block]:
            from hitmiss._report import outline

            return (
                outline.around_overview(results, full)[1]
                if has_printed
                else outline.of_evaluation(results, with_notes, full)
            )

        text = self.text(results.document, blocks)
        self.write(results)
        return self.result(text, results.document)

    def write_labels(self, results: Results) -> list[Note]:
        """Returns the notes on these files, which are printed with the others."""
        notes, options, correction = [], self.options, results.correction
        if options.fixed_labels and correction:
            notes += correction.write_fixed_labels(options.fixed_labels, options.add_classes)
        if options.hard_negatives and correction:
            from hitmiss._labels.hard_negatives import write_hard_negatives

            notes += write_hard_negatives(correction, options.hard_negatives, options.images, options.add_classes)
        if self.options.label_issues:
            from hitmiss._results.review_files import write_label_issues

            notes += write_label_issues(results, self.options.label_issues)
        return list(dict.fromkeys(notes))

    def write(self, results: Results) -> None:
        options = self.options
        if options.errors:
            from hitmiss._results.frames import errors_frame

            write_table(errors_frame(results.run), options.errors)
        if options.save:
            from hitmiss._io.saved import save

            save(results.run, options.save)
        if options.save_thresholds:
            results.task.require_scores(Options.save_thresholds)
            if not (thresholds := results.chosen_thresholds()):
                raise InputError("No threshold meets the target, so there is none to save. Ease the target.")
            write_thresholds(thresholds, options.save_thresholds)
        if options.review and results.explanation:
            from hitmiss._results.review_files import write_review

            write_review(results.explanation, options.review)
        if options.report:
            from hitmiss._report.page import PageOptions, evaluation_page
            from hitmiss._results.report_results import report_results

            page = evaluation_page(report_results(results), PageOptions(options, self.command_line))
            write_text(options.report, page)
        if options.plots:
            from hitmiss._report.charts import charts_of, write_plots

            write_plots(charts_of(results), options.plots)

    def of_comparison(self, changes: "ComparisonResults | ModelResults") -> CommandResult:
        from hitmiss._report.changes import blocks_of

        options = self.options
        if unfit := [option for option in self.files if "compare" not in option.commands]:
            raise InputError(f"{unfit[0]} is for one evaluation. Use it with one model, or with hitmiss show.")
        if options.plots:
            from hitmiss._report.charts import write_plots
            from hitmiss._report.charts.study import model_charts

            write_plots(model_charts(changes.models), options.plots)
        text = self.text(changes.document, lambda with_notes: blocks_of(changes, with_notes, options.full))
        if options.errors:
            write_table(changes.flips(), options.errors)
        if options.report:
            from hitmiss._report.page import PageOptions, comparison_page

            write_text(options.report, comparison_page(changes, PageOptions(options, self.command_line)))
        return self.result(text, changes.document)
