"""Each command makes a run; the shared options then ask it questions and write the files."""

from collections.abc import Callable, Iterable
from dataclasses import fields
from functools import partial
from typing import Any

import hitmiss
from hitmiss._api.adjusting import adjusted
from hitmiss._cli.outputs import CommandResult, Outputs
from hitmiss._core.messages import InputError
from hitmiss._core.run import Run
from hitmiss._options import Options
from hitmiss._results.results import Results


def taken(given: dict[str, Any], names: Iterable[str]) -> dict[str, Any]:
    return {name: given.pop(name) for name in list(names) if name in given}


def counts(given: dict[str, Any]) -> Run:
    from hitmiss._tasks.counts.four_counts import FourCounts

    four = taken(given, ("tp", "fp", "fn", "tn"))
    return adjusted(Run(FourCounts(**four)), **given)


def matrix(given: dict[str, Any]) -> Run:
    evaluation = hitmiss.from_matrix(**taken(given, ("cells", "rows")), encoding=given.get("encoding"))
    return adjusted(evaluation._run, **given)


def classify(given: dict[str, Any]) -> Run:
    from hitmiss._io.label_tables import COLUMN_OPTIONS

    later = taken(given, ("meta", "images"))
    if "meta" in later:  # these may name its columns
        later |= taken(given, ("group", "text", "keep_columns"))
    files, columns = taken(given, ("file", "pred_file")), taken(given, COLUMN_OPTIONS)
    evaluation = hitmiss.classify(*files.values(), columns=columns, **given)
    return adjusted(evaluation._run, **later, encoding=given.get("encoding"))


def detect(given: dict[str, Any]) -> Run:
    shown = taken(given, ("text", "keep_columns"))
    return adjusted(hitmiss.detect(groups=given.pop("group", None), **given)._run, **shown)


def segment(given: dict[str, Any]) -> Run:
    later = taken(given, ("threshold", "text"))
    return adjusted(hitmiss.segment(groups=given.pop("group", None), **given)._run, **later)


def show(given: dict[str, Any], options: Options, outputs: Outputs) -> CommandResult:
    saved = outputs.load(given.pop("saved"))
    return evaluate(lambda given: adjusted(saved, **given), given, options, outputs)


def merge(given: dict[str, Any], options: Options, outputs: Outputs) -> CommandResult:
    from hitmiss._api.merging import merged

    parts = list(map(outputs.load, given.pop("saved")))
    whole = merged([part.at(None) for part in parts] if "threshold" in given else parts)
    return evaluate(lambda given: adjusted(whole, **given), given, options, outputs)


def evaluate(
    make_run: Callable[[dict[str, Any]], Run], given: dict[str, Any], options: Options, outputs: Outputs
) -> CommandResult:
    follow_choice = "threshold" not in given
    return outputs.of_evaluation(Results(make_run(given), options, follow_choice))


def compare(given: dict[str, Any], options: Options, outputs: Outputs) -> CommandResult:
    from hitmiss._api.comparison import model_names
    from hitmiss._results.models import compared

    paths = [given.pop("old"), *given.pop("new")]
    runs = dict(zip(model_names(paths), (adjusted(outputs.load(path), **given) for path in paths), strict=True))
    return outputs.of_comparison(compared(runs, options))


def model_columns(given: dict[str, Any]) -> list[dict[str, str]]:
    """Takes out --score and --pred. Each model has one of each that is given, so repeats pair up in their order."""
    repeated = taken(given, ("score", "pred"))
    if len(set(map(len, repeated.values()))) > 1:
        raise InputError("With several models, give --score and --pred equally often, or only one of them.")
    models = [dict(zip(repeated, columns, strict=True)) for columns in zip(*repeated.values(), strict=True)]
    if len({next(iter(columns.values())) for columns in models}) < len(models):
        raise InputError("A column is named twice as a model. Name each once.")
    return models or [{}]


def classify_models(given: dict[str, Any], options: Options, outputs: Outputs) -> CommandResult:
    models = model_columns(given)
    if len(models) == 1:
        return evaluate(classify, given | models[0], options, outputs)
    from hitmiss._io.tables import ReadOnce
    from hitmiss._results.models import ModelResults, on_shared_rows

    given = given | {name: ReadOnce(given[name]) for name in ("file", "pred_file") if name in given}
    runs = {next(iter(columns.values())): classify(given | columns) for columns in models}
    return outputs.of_comparison(ModelResults(on_shared_rows(runs), options))


def demo(given: dict[str, Any], options: Options, outputs: Outputs) -> CommandResult:
    from hitmiss._cli.demo import run_demo

    return run_demo(given, options, outputs)


COMMANDS: dict[str, Callable[[dict[str, Any], Options, Outputs], CommandResult]] = {
    "counts": partial(evaluate, counts),
    "matrix": partial(evaluate, matrix),
    "classify": classify_models,
    "detect": partial(evaluate, detect),
    "segment": partial(evaluate, segment),
    "show": show,
    "merge": merge,
    "compare": compare,
    "demo": demo,
}


def run(given: dict[str, Any]) -> CommandResult:
    command = given.pop("command")
    outputs = Outputs(**taken(given, (entry.name for entry in fields(Outputs))))
    asked = taken(given, (entry.name for entry in fields(Options) if entry.name != "images"))
    if "by" in asked:
        asked["by"] = {name: name for name in asked["by"]}
    if outputs.review:
        asked["explain"] = True
    options = Options(**asked)
    outputs.require_fit(options, given | {"command": command})
    return COMMANDS[command](given, options, outputs)
