"""Spans as character offsets, in the forms of the usual tools; and the check that they fit their text."""

from collections.abc import Callable, Mapping, Sequence
from numbers import Real
from typing import Any, NamedTuple

from hitmiss._core.labels import class_name
from hitmiss._core.messages import InputError, counted, quoted
from hitmiss._io.files import Reading
from hitmiss._io.spans.side import Side
from hitmiss._io.spans.tags import TAG
from hitmiss._tasks.spans.documents import Span

START, END = ("start", "start_offset", "start_char"), ("end", "end_offset", "end_char")
LABEL = ("label", "entity_group", "entity_type", "labels", "type", "entity")
SCORE = ("score", "confidence")
CONVINCING = 0.9  # the share of the spans that another reading must fit, where it differs from the usual one


class Stated(NamedTuple):
    span: Span
    quote: str | None  # what the record says that the span holds


def key_among(record: Mapping[str, Any], keys: Sequence[str]) -> str | None:
    return next((key for key in keys if record.get(key) is not None), None)


def stated_span(given: Any, names: Mapping[str, str]) -> Stated | str:
    """Or else what is wrong with it."""
    start: Any = None
    end: Any = None
    label = quote = score = None
    if isinstance(given, Mapping):
        if "index" in given and "entity" in given:
            return 'is one token, not a span. Run the pipeline with aggregation_strategy="first"'
        fields = {**given, **given["value"]} if isinstance(given.get("value"), Mapping) else given
        start, end, label, score = (fields.get(key_among(fields, keys) or "") for keys in (START, END, LABEL, SCORE))
        quote = fields.get("text")
    elif isinstance(given, list | tuple) and len(given) in (3, 4):
        start, end, label = given[:3]
        if len(given) == 4:
            quote, score = (given[3], None) if isinstance(given[3], str) else (None, given[3])
    if isinstance(label, list) and len(label) == 1:
        label = label[0]
    if not (is_whole(start) and is_whole(end) and isinstance(label, str | Real) and (name := class_name(label))):
        return "is not a span. Give each a start and an end in whole numbers, and one label"
    if not 0 <= start < end:
        return "is empty, or starts before the text. Give an end that lies after the start; it is not included"
    if score is not None and not is_number(score, 1e38):
        return "has a score that is no number. Give a number, or no scores at all"
    span = Span(int(start), int(end), names.get(name, name), None if score is None else float(score))
    if isinstance(given, Mapping) and "entity_group" in given and span.label != "O" and TAG.fullmatch(span.label):
        return (
            "has a tag for its class, so its tokens were not joined. Set the model's id2label before the pipeline runs"
        )
    return Stated(span, quote if isinstance(quote, str) else None)


def is_number(value: Any, limit: float) -> bool:
    return isinstance(value, Real) and abs(value) < limit  # type: ignore[operator]


def is_whole(value: Any) -> bool:
    return is_number(value, 2**31) and float(value).is_integer()


def offset_spans(
    side: Side, texts: Sequence[str] | None, names: Mapping[str, str], reading: Reading
) -> list[list[Span]]:
    stated: list[tuple[int, Stated]] = []
    for row, cell in enumerate(side.cells):
        for given in cell:
            found = stated_span(given, names)
            if isinstance(found, str):
                raise InputError(f"{side.locate(row)}: {quoted(given)} {found}.")
            if found.span.label != "O":  # a pipeline lists the words outside all entities, if its labels have no names
                stated.append((row, found))
    if texts is not None:
        require_fit(side, stated, texts)
    spans: list[list[Span]] = [[] for _ in side.cells]
    padded = 0
    for row, (span, _) in stated:
        spans[row].append(span if texts is None else trimmed(span, texts[row]))
        padded += spans[row][-1] != span
    if padded:
        message = f"In {side.name}, the spaces at the ends of {counted(padded, 'span')} were left out."
        reading.note("trimmed_spans", message)
    return spans


def trimmed(span: Span, text: str) -> Span:
    """Tokenizers and labelling tools take a space along, which makes it no other entity."""
    held = text[span.start : span.end]
    start = span.end - len(held.lstrip())
    return span._replace(start=start, end=start + len(held.strip())) if held.strip() else span


def counting(encoding: str, width: int) -> Callable[[str, Span], Span | None]:
    def in_characters(text: str, span: Span) -> Span | None:
        units = text.encode(encoding, "replace")
        try:
            start, end = (len(units[: width * offset].decode(encoding)) for offset in span[:2])
        except UnicodeError:
            return None
        return span._replace(start=start, end=end) if width * span.end <= len(units) else None

    return in_characters


def with_short_line_breaks(text: str, span: Span) -> Span:
    plain = text.replace("\r\n", "\n")
    return span._replace(
        start=span.start + plain.count("\n", 0, span.start), end=span.end + plain.count("\n", 0, span.end)
    )


# Each turns a span of that kind into one of characters.
OTHER_READINGS: dict[str, Callable[[str, Span], Span | None]] = {
    "count UTF-16 units, as JavaScript does": counting("utf-16-le", 2),
    "count UTF-8 bytes": counting("utf-8", 1),
    "count a CRLF line break as one character": lambda text, x: (
        with_short_line_breaks(text, x) if "\r\n" in text else x
    ),
    "include the last character": lambda _, span: span._replace(end=span.end + 1),
    "count from 1": lambda _, span: span._replace(start=span.start - 1, end=span.end - 1),
    "count from 1 and include the last character": lambda _, span: span._replace(start=span.start - 1),
}


def is_possible(text: str, span: Span | None, quote: str | None) -> bool:
    if span is None or span.start < 0 or span.end > len(text):
        return False
    return (
        quote is None
        or text[span.start : span.end].split() == quote.replace("\\n", " ").split()
        or (text[span.start : span.end] == quote)
    )


def fits(text: str, span: Span | None, quote: str | None) -> bool:
    """Without a quote to go by, it must not cut through a word."""
    if span is None or not is_possible(text, span, quote):
        return False
    ends = trimmed(span, text)[:2]
    return quote is not None or not any(0 < at < len(text) and text[at - 1 : at + 1].isalnum() for at in ends)


def require_fit(side: Side, stated: Sequence[tuple[int, Stated]], texts: Sequence[str]) -> None:
    """A model may well cut a word. So that is refused only where another way of counting fits far better."""
    misfits = [(row, each) for row, each in stated if not fits(texts[row], *each)]
    impossible = [(row, each) for row, each in misfits if not is_possible(texts[row], *each)]
    if not impossible and len(misfits) < 2:
        return
    remedy = "Offsets count Unicode characters from 0, and the end is not included. Convert them."
    for cause, read in OTHER_READINGS.items():
        mended = [(row, each) for row, each in misfits if fits(texts[row], read(texts[row], each.span), each.quote)]
        if len(mended) < (1 if impossible else 2):
            continue
        moved = [(row, each, new) for row, each in stated if (new := read(texts[row], each.span)) != each.span]
        fitting = sum(fits(texts[row], new, each.quote) for row, each, new in moved)
        if fitting >= CONVINCING * len(moved) and 2 * len(mended) >= len(moved):
            row, (span, _) = mended[0]
            raise InputError(f"{side.locate(row)}: {holding(span, texts[row])}. The offsets {cause}. {remedy}")
    if impossible:
        row, (span, quote) = impossible[0]
        said = "" if quote is None else f", where it says {quoted(quote)}"
        raise InputError(
            f"{side.locate(row)}: {holding(span, texts[row])}{said} ({counted(len(impossible), 'such span')} in all). "
            "Give the very text that the offsets were counted in, in Unicode characters."
        )


def holding(span: Span, text: str) -> str:
    where = f"the span from {span.start} to {span.end}"
    if span.end > len(text):
        return f"{where} ends after the text, which has {counted(len(text), 'character')}"
    return f"{where} holds {quoted(text[span.start : span.end])}"
