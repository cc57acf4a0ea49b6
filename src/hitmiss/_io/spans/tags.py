"""Between tags and spans. One rule reads IOB1, IOB2, BIOES and BILOU, and malformed tags as conlleval does."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import accumulate, chain
from typing import Any

import numpy as np

from hitmiss._core.arrays import Array
from hitmiss._core.boxes import Boxes
from hitmiss._core.labels import Labels, class_name
from hitmiss._core.messages import InputError, quoted
from hitmiss._io.spans.side import Side
from hitmiss._options import Options
from hitmiss._tasks.spans.documents import Span, as_boxes, owners

TAG = re.compile(r"O|([BIESLUM])(?:-(.+))?")
OPENING, CLOSING = "BSU", "ESLU"
UNNAMED = "span"  # the class of a bare B or I
PADDING = -100  # a Trainer's label for the tokens that are not scored


def are_tags(values: Iterable[object]) -> bool:
    """Whether all are tags, and some name a class, which sets them apart from labels that are single letters."""
    texts = set(map(str, values))
    return all(map(TAG.fullmatch, texts)) and any("-" in text for text in texts)


def tagged_spans(side: Side, names: Mapping[str, str]) -> tuple[Boxes, tuple[str, ...]]:
    """Spans that count tokens, and the names of their classes. `names` gives the tag of each number."""
    document = owners(map(len, side.cells))
    try:
        places = {tag: place for place, tag in enumerate(dict.fromkeys(chain.from_iterable(side.cells)))}
    except TypeError:
        row = next(row for row, cell in enumerate(side.cells) if any(isinstance(x, list | dict) for x in cell))
        raise InputError(f"{side.locate(row)} holds spans, and other documents tags. Write all in one form.") from None
    codes = np.fromiter(map(places.__getitem__, chain.from_iterable(side.cells)), np.int32, len(document))
    parsed = [parsed_tag(tag, names, side) for tag in places]
    classes = Labels.of(label for prefix, label in parsed if prefix != "O")
    numbers = {name: number for number, name in enumerate(classes.names)}
    label = np.array([numbers.get(name, -1) for _, name in parsed], np.int32)[codes]
    opens, closes = (np.array([x in kind for x, _ in parsed], bool)[codes] for kind in (OPENING, CLOSING))

    is_break = np.ones(len(codes) + 1, bool)  # before each token, and after the last
    is_break[1:-1] = opens[1:] | closes[:-1] | (label[1:] != label[:-1]) | (document[1:] != document[:-1])
    first, last = np.flatnonzero(is_break[:-1] & (label >= 0)), np.flatnonzero(is_break[1:] & (label >= 0))
    before = np.searchsorted(document, document[first])
    return as_boxes(document[first], label[first], first - before, last + 1 - before), classes.names


def parsed_tag(tag: Any, names: Mapping[str, str], side: Side) -> tuple[str, str]:
    """Its prefix and its class."""
    text = class_name(tag)
    if match := TAG.fullmatch(names.get(text, text)):
        return ("O", "") if match[0] == "O" else (match[1], class_name(match[2] or UNNAMED))
    remedy = "Write O, or a prefix and a class, such as B-PER and I-PER."
    if text.removeprefix("LABEL_").lstrip("-").isdecimal() and text not in names:
        remedy = f"Give the tag of each number with {Options.names}, such as the model's id2label."
    row = next(row for row, cell in enumerate(side.cells) if tag in cell)
    raise InputError(f"{side.locate(row)}: {quoted(names.get(text, tag))} is not a tag. {remedy}")


def token_bounds(tokens: Sequence[str], text: str) -> tuple[list[int], list[int]] | None:
    """Where each token starts and ends in the text. None if the text lacks one."""
    if text == " ".join(tokens):
        starts = [0, *accumulate(len(token) + 1 for token in tokens)]
        return starts[:-1], [start - 1 for start in starts[1:]]
    starts, ends = [], [0]
    for token in tokens:
        starts.append(text.find(token, ends[-1]))
        if starts[-1] < 0 or text[ends[-1] : starts[-1]].strip():
            return None
        ends.append(starts[-1] + len(token))
    return starts, ends[1:]


def in_characters(spans: Boxes, tokens: Sequence[Sequence[str]], texts: Sequence[str]) -> Boxes:
    first: Array = spans.xywh[:, 0].astype(int)
    last = first + spans.xywh[:, 2].astype(int) - 1
    ends, current, bounds = np.empty((len(spans), 2), np.int64), -1, None
    for row, (document, start, end) in enumerate(zip(spans.image.tolist(), first.tolist(), last.tolist(), strict=True)):
        if document != current:
            current, bounds = document, token_bounds(tokens[document], texts[document])
        assert bounds
        ends[row] = bounds[0][start], bounds[1][end]
    return as_boxes(spans.image, spans.label, ends[:, 0], ends[:, 1])


def scheme_of(sentences: Collection[Sequence[str]]) -> str:
    """The prefixes of a span's first, inner, last and only token. In IOB1, all are I."""
    prefixes = {tag[0] for tags in sentences for tag in tags}
    if prefixes & set("LU"):
        return "BILU"
    if prefixes & set("ES"):
        return "BMES" if "M" in prefixes else "BIES"
    opening = [
        tag[0]
        for tags in sentences
        for before, tag in zip(["O", *tags], tags, strict=False)
        if before == "O" and tag != "O"
    ]
    return "IIII" if opening.count("I") > opening.count("B") else "BIIB"


def tags_for(spans: Iterable[Span], length: int, scheme: str) -> list[str]:
    """The spans count tokens, and do not overlap."""
    tags = ["O"] * length
    for start, end, label, _ in sorted(spans):
        suffix = "" if label == UNNAMED else f"-{label}"
        prefixes = scheme[3] if end - start == 1 else scheme[0] + scheme[1] * (end - start - 2) + scheme[2]
        if prefixes[0] == "I" and start and tags[start - 1] != "O" and tags[start - 1][1:] == suffix:
            prefixes = "B" + prefixes[1:]
        tags[start:end] = [prefix + suffix for prefix in prefixes]
    return tags
