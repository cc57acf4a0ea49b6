"""Respells the command's options in a message as Python's keywords: `--class-offset 1` becomes `class_offset=1`.

An option is the keyword of the same name unless a table here says otherwise.
"""

import re

from hitmiss._core.choices import BOX_FORMATS, PROTOCOLS, SHAPES

SWITCHES = {
    "drop-missing",
    "lower-is-positive",
    "best-f1",
    "best-youden",
    "calibration",
    "explain",
    "ignore-case",
    "intervals",
    "logits",
    "multilabel",
    "pred-relative",
}
PLURALS = {"confidence", "group", "id", "score", "weight"}
COLUMN_KEYS = {"label-separator", "pred", "pred-prefix", "score-prefix", "truth", "truth-prefix"}
METHODS = {
    "errors": "errors",
    "fixed-labels": "write_fixed_labels",
    "json": "to_dict",
    "label-issues": "label_issues",
    "plots": "charts",
    "report": "report",
    "review": "write_review",
    "save": "save",
}
COMMAND_ONLY = {"full", "help", "markdown", "save-thresholds", "version"}

# The bare words that are an option's value when they follow it. Any other value is a number, or is in quotes.
CHOICES = {
    "embed": ("simple",),
    "only-images": ("predicted", "all"),
    "pred-box-format": BOX_FORMATS,
    "pred-format": ("coco", "yolo", "voc", "csv", "text"),
    "pred-score-column": ("first", "last"),
    "protocol": PROTOCOLS,
    "rows": ("truth", "pred"),
    "shape": SHAPES,
    "truth-box-format": BOX_FORMATS,
    "truth-format": ("coco", "yolo", "voc", "csv", "text"),
}

# Remedies for which the keyword would be untrue, since the function that raised the error does not take it.
PHRASES = {
    "Give one with --threshold": "Give one with .at(threshold)",
    "Give one for all with --threshold": "Move them all to one with .at(threshold)",
    "Give it with --tn": "Give all four counts to from_matrix()",
    "or from --meta": "or for a detector from meta=",
    "for each class (--score-prefix)": 'for each class (scores=, or for a table columns={"score_prefix": ...})',
    "Give scores with --score-prefix": 'Give scores with scores=, or for a table with columns={"score_prefix": ...}',
}

QUOTED = r"""(?<!\w)(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""  # as repr writes it; an apostrophe opens nothing
WORD_END = r"(?=[.,:;)]*(?:\s|$))"  # which the start of a path, such as --score.csv or --logits/a.csv, is not
OPTION = rf"(?<![^\s(])--(?P<option>[a-z][a-z0-9]*(?:-[a-z0-9]+)*){WORD_END}"
VALUE = rf" (?:(?P<literal>{QUOTED}|-?\d+(?:\.\d+)?)|(?P<word>\w+)){WORD_END}"
PHRASE = "|".join(map(re.escape, PHRASES))
PIECE = rf"{QUOTED}|(?P<phrase>{PHRASE}){WORD_END}|{OPTION}(?P<rest>{VALUE})?"


def in_python(message: str) -> str:
    """Text in quotes is the user's, and stays as it is."""
    return re.sub(PIECE, respelled, message)


def respelled(piece: re.Match[str]) -> str:
    if piece["phrase"]:
        return PHRASES[piece["phrase"]]
    option = piece["option"]
    if option is None or option in COMMAND_ONLY:
        return piece[0]
    rest = piece["rest"] or ""
    if option in METHODS:
        return f".{METHODS[option]}(){rest}"
    if option in SWITCHES and piece["word"] != "is":  # as in "--logits is False"
        return keyword(option, "True") + rest
    if piece["literal"]:
        return keyword(option, piece["literal"])
    if piece["word"] in CHOICES.get(option, ()):
        return keyword(option, f'"{piece["word"]}"')
    return keyword(option, "") + rest


def keyword(option: str, value: str) -> str:
    name = option.replace("-", "_")
    if option in COLUMN_KEYS:
        return f'columns={{"{name}": {value or "..."}}}'
    if option in PLURALS:
        return f"{name}s={value}"
    return f"{name}={value}"
