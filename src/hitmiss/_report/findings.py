"""Where and why the model fails."""

from collections.abc import Iterator

from hitmiss._answers.answers import Answers
from hitmiss._report.blocks import Block, Heading, Table
from hitmiss._report.phrases import estimated, p_value, title

SLICE_FIGURES = {
    "binary": ("n", "precision", "recall"),
    "multiclass": ("n", "accuracy"),
    "multilabel": ("n", "subset_accuracy", "fnr"),
    "detection": ("fp", "fn", "precision", "recall"),
}


def findings(answers: Answers) -> Iterator[Block]:
    for column, values in answers.document.get("slices", {}).items():
        names = SLICE_FIGURES[answers.task.name]
        rows = [
            [
                value,
                *(estimated(x, of[x], of["intervals"].get(x)) for x in names),
                p_value(of["p"]),
                "weak" * of["flagged"],
            ]
            for value, of in values.items()
        ]
        yield from (Heading(f"By {column}"), Table([column, *map(title, names), "p", ""], rows))
