"""Each command makes a run, or several. The options then ask it questions, and say what to print and write."""

from collections.abc import Callable, Sequence

from hitmiss._api.runs import adjusted
from hitmiss._cli.outputs import CommandResult, Outputs
from hitmiss._core.messages import InputError
from hitmiss._core.provenance import Provenance
from hitmiss._core.run import Run
from hitmiss._io.analysis_options import AnalysisOptions
from hitmiss._io.overwrite_guard import require_inputs_spared, require_safe_outputs
from hitmiss._options import Options


def counts(options: Options, outputs: Outputs) -> CommandResult:
    from hitmiss._tasks.bare_counts import FourCounts

    task = FourCounts(options.tp, options.fp, options.fn, options.tn)
    return outputs.of_run(adjusted(Run(task, provenance=Provenance("counts")), options))


def matrix(options: Options, outputs: Outputs) -> CommandResult:
    from hitmiss._api.classify import run_of_matrix

    return outputs.of_run(run_of_matrix(options))


def classify(options: Options, outputs: Outputs) -> CommandResult:
    models = model_columns(options)
    if len(models) == 1:
        return outputs.of_run(classifier_run(options.replace(**models[0])))
    from hitmiss._io.tables import ReadOnce
    from hitmiss._results.compared_models import ModelResults, on_shared_rows

    options = options.replace(truth=ReadOnce(options.truth), pred=options.pred and ReadOnce(options.pred))
    runs = {next(iter(columns.values())): classifier_run(options.replace(**columns)) for columns in models}
    return outputs.of_comparison(ModelResults(on_shared_rows(runs), outputs.options))


def model_columns(options: Options) -> list[dict[str, str]]:
    """Each model has one --score and one --pred, of those that are given. Repeats pair up in their order."""
    repeated = {option.name: options[option] for option in (Options.scores, Options.pred_column) if option in options}
    if len(set(map(len, repeated.values()))) > 1:
        both = f"{Options.scores} and {Options.pred_column}"
        raise InputError(f"With several models, give {both} equally often, or only one of them.")
    models = [dict(zip(repeated, columns, strict=True)) for columns in zip(*repeated.values(), strict=True)]
    if len({next(iter(columns.values())) for columns in models}) < len(models):
        raise InputError("A column is named twice as a model. Name each once.")
    return models or [{}]


def classifier_run(options: Options) -> Run:
    from hitmiss._api.classify import run_of_table

    if options.meta is None:
        return run_of_table(options)
    later = (Options.meta, Options.groups, Options.text, Options.keep_columns)  # these may name its columns
    described = Options({option.name: options[option] for option in later}, encoding=options.encoding)
    return adjusted(run_of_table(options.without(*later)), described)


def detect(options: Options, outputs: Outputs) -> CommandResult:
    from hitmiss._api.detect import run_of_boxes

    return outputs.of_run(run_of_boxes(options))


def segment(options: Options, outputs: Outputs) -> CommandResult:
    from hitmiss._api.segment import run_of_label_maps

    return outputs.of_run(run_of_label_maps(options))


def spans(options: Options, outputs: Outputs) -> CommandResult:
    from hitmiss._api.spans import run_of_spans

    model, *others = model_columns(options)
    if others:
        raise InputError(f"Give {Options.pred_column} once. For several models, save each and use hitmiss compare.")
    return outputs.of_run(run_of_spans(options.replace(**model)))


def saved_runs(options: Options) -> list[Run]:
    from hitmiss._io.saved import read

    runs = list(map(read, options.saved))
    for each in runs:
        require_inputs_spared(each, options)
    return runs


def show(options: Options, outputs: Outputs) -> CommandResult:
    if options.model is not None and not options.robustness:  # it has no other use here
        outputs = Outputs(outputs.options.replace(explain=True), outputs.command_line)
    return outputs.of_run(adjusted(saved_runs(options)[0], options))


def merge(options: Options, outputs: Outputs) -> CommandResult:
    from hitmiss._api.merge import merged

    parts = saved_runs(options)
    whole = merged([part.at(None) for part in parts] if Options.threshold in options else parts)
    return outputs.of_run(adjusted(whole, options))


def compare(options: Options, outputs: Outputs) -> CommandResult:
    from hitmiss._api.compare import model_names
    from hitmiss._results.compared_models import compared

    runs = [adjusted(each, options) for each in saved_runs(options)]
    return outputs.of_comparison(compared(dict(zip(model_names(options.saved), runs, strict=True)), outputs.options))


def pick(options: Options, outputs: Outputs) -> CommandResult:
    from hitmiss._api.pick import picked
    from hitmiss._picking.pick_outputs import picks_json
    from hitmiss._report.outline import closing
    from hitmiss._report.pick_summary import of_picks

    picks = picked(saved_runs(options)[0], options)
    document = picks_json(picks)
    text = outputs.text(document, lambda with_notes: [*of_picks(picks), *closing(document, with_notes)])
    return outputs.result(text, document)


def sample(options: Options, outputs: Outputs) -> CommandResult:
    from hitmiss._api.measuring import drawn_sample
    from hitmiss._report.label_budget import of_sample
    from hitmiss._report.outline import closing

    model, *others = model_columns(options)
    if others:
        raise InputError(f"A sample is drawn for one model. Give {Options.scores} and {Options.pred_column} once.")
    drawn = drawn_sample(options.replace(**model))
    if options.out is not None:
        drawn.write(options.out)
    document = drawn.document()
    text = outputs.text(document, lambda with_notes: [*of_sample(drawn), *closing(document, with_notes)])
    return outputs.result(text, document)


def plan(options: Options, outputs: Outputs) -> CommandResult:
    from hitmiss._report.label_budget import of_plan
    from hitmiss._stats.study_size import study_plan

    document = study_plan(options)
    return outputs.result(outputs.text(document, lambda _: of_plan(document)), document)


def demo(options: Options, outputs: Outputs) -> CommandResult:
    from hitmiss._cli.demo import run_demo

    return run_demo(options, outputs)


COMMANDS: dict[str, Callable[[Options, Outputs], CommandResult]] = {
    command.__name__: command
    for command in (counts, matrix, classify, detect, segment, spans, show, merge, compare, pick, sample, plan, demo)
}


def run(command: str, options: Options, command_line: Sequence[str]) -> CommandResult:
    # The folder of images goes with the run, where one that has been moved is only noted.
    outputs = Outputs(AnalysisOptions(options.given, images=None), command_line)
    require_safe_outputs(options, command)
    return COMMANDS[command](options, outputs)
