"""Each row of a span task in its sentence."""

import re
from collections.abc import Mapping
from itertools import pairwise

from hitmiss._core.abilities import SpanTask
from hitmiss._core.arrays import Array

CONTEXT = 100  # characters on each side, at most
SENTENCE_END = re.compile(r"(?<=\w{3}[.!?])\s+(?=[^a-z\s])|(?<=[。！？])|\n+")  # noqa: RUF001

Piece = tuple[str, str]  # text, and the roles of the spans that hold it


def passages_of(items: Array, sides: Mapping[str, tuple[SpanTask, Array]]) -> list[list[Piece]]:
    """`sides` has, by role, a task and each row's span in it, or -1."""
    texts = next(iter(sides.values()))[0].texts
    marks: list[dict[str, tuple[int, int]]] = [{} for _ in items]
    for role, (task, rows) in sides.items():
        spans = (task.truth if role == "truth" else task.pred).xywh.astype(int).tolist()
        for own, row in zip(marks, rows.tolist(), strict=True):
            if row >= 0:
                own[role] = (spans[row][0], spans[row][0] + spans[row][2])
    if texts is None:
        return [[(f"{start} to {end} ", role) for role, (start, end) in own.items()] for own in marks]
    return [pieces_of(texts.names[code], own) for code, own in zip(texts.codes[items].tolist(), marks, strict=True)]


def pieces_of(text: str, marks: Mapping[str, tuple[int, int]]) -> list[Piece]:
    cuts = sorted({end for span in marks.values() for end in span})
    inner = [
        (text[start:end], " ".join(role for role, span in marks.items() if span[0] <= start < span[1]))
        for start, end in pairwise(cuts)
    ]
    # With the span's own ends, which may be where a sentence ends.
    earlier, later = text[max(cuts[0] - CONTEXT, 0) : cuts[0] + 1], text[cuts[-1] : cuts[-1] + CONTEXT]
    breaks = [found.end() for found in SENTENCE_END.finditer(earlier) if found.end() < len(earlier)]
    before = earlier[breaks[-1] : -1] if breaks else ("…" if cuts[0] > CONTEXT else "") + earlier[:-1]
    ending = SENTENCE_END.search(text, cuts[-1], cuts[-1] + CONTEXT)
    after = text[cuts[-1] : ending.start()] if ending else later + ("…" if cuts[-1] + CONTEXT < len(text) else "")
    return [piece for piece in ((before, ""), *inner, (after, "")) if piece[0]]
