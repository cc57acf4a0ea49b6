"""Each command makes a run; the shared options then ask it questions and write the files."""

from collections.abc import Iterable
from dataclasses import fields
from typing import Any

import hitmiss
from hitmiss._answers.answers import Answers
from hitmiss._answers.questions import Questions
from hitmiss._api.adjusting import adjusted
from hitmiss._cli.outputs import Outcome, Outputs
from hitmiss._core.run import Run


def taken(options: dict[str, Any], names: Iterable[str]) -> dict[str, Any]:
    return {name: options.pop(name) for name in list(names) if name in options}


def texts_among(values: Iterable[Any]) -> list[str]:
    return [x for value in values for x in (value if isinstance(value, list) else [value]) if isinstance(x, str)]


def counts(options: dict[str, Any]) -> Run:
    from hitmiss._classification.tables import FourCounts

    given = taken(options, ("tp", "fp", "fn", "tn"))
    return adjusted(Run(FourCounts(**given)), **options)


def matrix(options: dict[str, Any]) -> Run:
    evaluation = hitmiss.from_matrix(**taken(options, ("cells", "rows")), encoding=options.get("encoding"))
    return adjusted(evaluation._run, **options)


def classify(options: dict[str, Any]) -> Run:
    from hitmiss._io.label_tables import Choices

    later = taken(options, ("meta", "images", *["group"] * ("meta" in options)))
    files, columns = taken(options, ("file", "pred_file")), taken(options, (x.name for x in fields(Choices)))
    evaluation = hitmiss.classify(*files.values(), columns=columns, **options)
    return adjusted(evaluation._run, **later, encoding=options.get("encoding"))


def detect(options: dict[str, Any]) -> Run:
    return hitmiss.detect(groups=options.pop("group", None), **options)._run


def show(options: dict[str, Any]) -> Run:
    return adjusted(hitmiss.load(options.pop("saved"))._run, **options)


def merge(options: dict[str, Any]) -> Run:
    from hitmiss._api.merging import merged

    parts = [hitmiss.load(path)._run for path in options.pop("saved")]
    return adjusted(merged([part.at(None) for part in parts] if "threshold" in options else parts), **options)


def compare(options: dict[str, Any], questions: Questions, outputs: Outputs) -> Outcome:
    from hitmiss._answers.changes import Changes

    paths = taken(options, ("old", "new")).values()
    old, new = (adjusted(hitmiss.load(path)._run, **options) for path in paths)
    return outputs.of_comparison(Changes(old, new, questions))


def demo(options: dict[str, Any], questions: Questions, outputs: Outputs) -> Outcome:
    from hitmiss._cli.demo import run_demo

    return run_demo(options, questions, outputs)


def run(options: dict[str, Any]) -> Outcome:
    command = options.pop("command")
    outputs = Outputs(**taken(options, (entry.name for entry in fields(Outputs))))
    asked = taken(options, (entry.name for entry in fields(Questions) if entry.name != "images"))
    if "by" in asked:
        asked["by"] = {name: name for name in asked["by"]}
    if outputs.review:
        asked["explain"] = True
    questions = Questions(**asked)
    outputs.require_fit(
        questions, texts_among([*options.values(), questions.train]), texts_among([options.get("saved")])
    )
    if command in ("compare", "demo"):
        return (compare if command == "compare" else demo)(options, questions, outputs)
    follow_choice = "threshold" not in options
    made = {each.__name__: each for each in (counts, matrix, classify, detect, show, merge)}[command](options)
    return outputs.of_evaluation(Answers(made, questions, follow_choice))
