"""The truth of spans. A CoNLL or JSON file is edited in place; any other input is written from the loaded data."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace

from hitmiss._core.messages import InputError, Note, quoted
from hitmiss._core.run import Run
from hitmiss._io.editing.edits import LINE_END, SourceText, Splice
from hitmiss._io.editing.json_nodes import Node, nodes_between
from hitmiss._io.files import read_bytes
from hitmiss._io.recorded import reading_of
from hitmiss._io.spans import offsets
from hitmiss._io.spans.conll import FIELD
from hitmiss._io.spans.loading import documents_of, names_in, read_sides, with_text
from hitmiss._io.spans.side import Side
from hitmiss._io.spans.tags import scheme_of, tagged_spans, tags_for, token_bounds
from hitmiss._io.writing import write_packed
from hitmiss._labels.box_fixes import box_fixes
from hitmiss._labels.fixed_copies.truth import FileSpellings, Truth, exported
from hitmiss._labels.verdicts import Verdicts
from hitmiss._options import Options
from hitmiss._tasks.spans.documents import Documents, Span, boxes_of, listed

Change = tuple[Span | None, Span | None]  # from and to; None adds a span, or removes one


class SpanTruth(Truth):
    def __init__(self, run: Run, data: Documents):
        self.data, self.file = data, SpanFile.open(run, data)
        super().__init__(run, self.file.spellings if self.file else None)

    def changes(self, judged: Sequence[Verdicts]) -> dict[int, list[Change]]:
        """By document."""
        data, found = self.data, dict[int, list[Change]]()
        every = [span for spans in listed(data.truth, data.classes, data.items.count) for span in spans]
        for fix in box_fixes(data, judged):
            old = new = None if fix.row is None else every[fix.row]
            if fix.xywh is not None:
                new = Span(int(fix.xywh[0]), int(fix.xywh[0] + fix.xywh[2]), "")
            new = new._replace(label=fix.label) if new and fix.label else None
            found.setdefault(fix.image, []).append((old, new))
        return found

    def fixed(self, judged: Sequence[Verdicts]) -> Documents:
        data = self.data
        spans = listed(data.truth, data.classes, data.items.count)
        for document, changes in self.changes(judged).items():
            spans[document] = changed(spans[document], changes)
        fixed = Documents.of(data.items, boxes_of(spans), (data.pred, data.classes))
        kept = fixed.filtered(self.kept_classes) if self.kept_classes else fixed
        return replace(kept, match=data.match, notes=data.notes)

    def write(self, judged: Sequence[Verdicts], path: Path) -> list[Note]:
        if self.file:
            write_packed(self.file.edited(self.changes(judged)), path)
            return self.file.spellings.notes
        data, lines = self.fixed(judged), []
        ids, texts = data.items.names(np.arange(data.items.count)), data.texts.texts() if data.texts else None
        for document, spans in enumerate(listed(data.truth, data.classes, data.items.count)):
            record: dict[str, Any] = {"id": ids[document]} | ({} if texts is None else {"text": texts[document]})
            record["spans"] = [{"start": span.start, "end": span.end, "label": span.label} for span in spans]
            lines.append(json.dumps(record, ensure_ascii=False) + "\n")
        write_packed("".join(lines).encode(), path)
        return [exported(path, "a file of JSON lines")]


def changed(spans: Sequence[Span], changes: Sequence[Change]) -> list[Span]:
    kept = Counter(spans) - Counter(old for old, _ in changes if old)
    return [*kept.elements(), *dict.fromkeys(new for _, new in changes if new and new not in kept)]


class SpanFile:
    """The user's own file, as long as it holds the labels that were evaluated."""

    def __init__(self, run: Run, side: Side, data: Documents, names: dict[str, str]):
        self.side, self.names = side, names
        self.source = SourceText(read_bytes(run.provenance.file(Options.truth)), run.provenance.options.encoding)
        uses = Counter(data.classes[label] for label in data.truth.label.tolist())
        self.spellings = FileSpellings(run, {name: name for name in uses}, uses)

    @classmethod
    def open(cls, run: Run, evaluated: Documents) -> "SpanFile | None":
        paths = {x.name: run.provenance.file(x) or None for x in (Options.truth, Options.pred, Options.names)}
        if not paths["truth"]:
            return None
        options, reading = run.provenance.options.replace(**paths), reading_of(run)
        try:
            names = names_in(options, reading)
            try:
                truth, pred = read_sides(options, reading)
            except InputError:  # the predictions were in memory, or have gone
                truth, pred = read_sides(options.replace(pred=options.truth, pred_column=options.truth_column), reading)
            if truth.unit == "row":  # of a table
                return None
            data = documents_of(truth, pred, names, reading)
            file = cls(run, with_text(truth, pred), data, names)
        except InputError:
            return None
        sides = (data.filtered(run.wanted), evaluated)
        now, then = (listed(each.truth, each.classes, each.items.count) for each in sides)
        return file if now == then else None

    def edited(self, changes: dict[int, list[Change]]) -> bytes:
        splices = self.in_conll(changes) if isinstance(self.side.key, int) else self.in_json(changes)
        return self.source.spliced(splices)

    def spelled(self, span: Span) -> Span:
        return span._replace(label=self.spellings.of(span.label) or self.spellings.new_name(span.label))

    def read_as(self, span: Span) -> Span:
        return Span(span.start, span.end, self.spellings.class_of(span.label))

    def new_tags(self, changes: dict[int, list[Change]]) -> Iterator[tuple[int, int, Any]]:
        """Each tag that changes: its document, its place, and what it becomes."""
        side = self.side
        sentences = [[self.names.get(str(tag), str(tag).strip()) for tag in cell] for cell in side.cells]
        scheme, before = scheme_of(sentences), listed(*tagged_spans(side, self.names), len(side))
        for document, own in changes.items():
            tags = sentences[document]
            starts, ends = list(range(len(tags))), list(range(1, len(tags) + 1))
            if side.tokens and side.texts:
                starts, ends = token_bounds(side.tokens[document], side.texts[document]) or (starts, ends)
            in_text = {x: self.read_as(Span(starts[x.start], ends[x.end - 1], x.label)) for x in before[document]}
            spans = [span for span in before[document] if in_text[span] not in [old for old, _ in own]]
            for new in dict.fromkeys(self.spelled(new) for _, new in own if new):
                is_whole = new.start in starts and new.end in ends
                span = new._replace(start=starts.index(new.start), end=ends.index(new.end) + 1) if is_whole else None
                if span is None or any(span.start < other.end and other.start < span.end for other in spans):
                    raise InputError(
                        f"{side.locate(document)}: the new span {quoted(new.label)} would cut a token or overlap "
                        "another span, which tags cannot say. Call that other label wrong too, or clear the verdict."
                    )
                spans.append(span)
            # Tags that were malformed but read rightly stay, unless a changed span touches them.
            touched = {at for x in set(spans) ^ set(before[document]) for at in range(x.start - 1, x.end + 1)}
            for place, tag in enumerate(tags_for(spans, len(tags), scheme)):
                if place in touched and tag != tags[place]:
                    yield document, place, self.as_stored(tag, side.cells[document][place])

    def as_stored(self, name: str, example: Any) -> Any:
        """A tag or a class, or its number where the file holds numbers."""
        if str(example) not in self.names:
            return name
        number = next((key for key, value in self.names.items() if value == name), None)
        if number is None:
            raise InputError(f"{Options.names} has no number for {quoted(name)}, so it cannot be written. Add one.")
        return number if isinstance(example, str) else int(number)

    def line_starts(self) -> list[int]:
        return [0, *(found.end() for found in LINE_END.finditer(self.source.text)), len(self.source.text)]

    def in_conll(self, changes: dict[int, list[Change]]) -> Iterator[Splice]:
        starts, column = self.line_starts(), self.side.key
        assert isinstance(column, int)
        for document, place, tag in self.new_tags(changes):
            number = self.side.places[document] - 1 + place
            line = self.source.text[starts[number] : starts[number + 1]].rstrip("\r\n")
            fields = re.finditer(r"(?:^|(?<=\t))[^\t]*" if "\t" in line.strip() else FIELD, line)
            field = list(fields)[column]
            yield Splice(starts[number] + field.start(), starts[number] + field.end(), tag)

    def in_json(self, changes: dict[int, list[Change]]) -> Iterator[Splice]:
        text, side = self.source.text, self.side
        records = list(nodes_between(text, 0, len(text), have_keys=False))
        if side.unit == "line":
            lines = np.searchsorted(self.line_starts(), [record.start for record in records], "right").tolist()
            by_place = dict(zip(lines, records, strict=True)) if len(records) > 1 else {1: records[0]}
        else:
            by_place = dict(enumerate(records[0].children))
        holders = {document: holder_in(by_place[side.places[document]]) for document in changes}
        if side.has_tags:
            for document, place, tag in self.new_tags(changes):
                yield self.list_in(holders[document])[0].children[place].replaced(tag)
            return
        example = next((given for cell in side.cells for given in cell), {"start": 0, "end": 0, "label": ""})
        for document, own in changes.items():
            yield from self.in_offsets(holders[document], document, own, example)

    def list_in(self, holder: Node) -> list[Node]:
        """The document's list; of Label Studio's annotations, each one's. None where the record lacks the field."""
        found = holder.members.get(str(self.side.key)) if holder.is_object else holder
        if found and found.is_object and found.children:
            found = found.children[0]
        if found is None or not found.is_array:
            return []
        versions = [x for x in found.children if "result" in x.members]
        standing = [
            x for x in versions if "was_cancelled" not in x.members or x.members["was_cancelled"].source != "true"
        ]
        return [version.members["result"] for version in standing] if versions else [found]

    def in_offsets(self, holder: Node, document: int, changes: list[Change], example: Any) -> Iterator[Splice]:
        text = self.side.texts[document] if self.side.texts else None
        added = [self.record_like(example, new, text) for old, new in changes if new and not old]
        if not (lists := self.list_in(holder)):
            yield from holder.updated({str(self.side.key): added})
        for spans in lists:
            pending, removed = [(old, new) for old, new in changes if old], []
            for place, node in enumerate(spans.children):
                given = json.loads(node.source)
                if isinstance(stated := offsets.stated_span(given, self.names), str):
                    continue
                span = self.read_as(offsets.trimmed(stated.span, text) if text else stated.span)
                if change := next((each for each in pending if each[0] == span), None):
                    pending.remove(change)
                    if change[1] is None:
                        removed.append(place)
                    else:
                        new = change[1] if change[1][:2] != span[:2] else stated.span._replace(label=change[1].label)
                        yield from differences(node, given, self.moved(given, new, text))
            yield from spans.rearranged(removed, added)

    def moved(self, given: Any, span: Span, text: str | None) -> Any:
        """One of the file's spans, in another place or class. Its token numbers go, since they would no longer hold."""
        label = self.spelled(span).label
        quote = text[span.start : span.end] if text else None
        if isinstance(given, list):
            rest = [quote or each if isinstance(each, str) else each for each in given[3:]]
            return [span.start, span.end, self.as_stored(label, given[2]), *rest]
        if isinstance(given.get("value"), dict):
            return given | {"value": self.moved(given["value"], span, text)}
        start, end, key = (offsets.key_among(given, keys) for keys in (offsets.START, offsets.END, offsets.LABEL))
        fields = {start: span.start, end: span.end}
        fields_of_class = {key: [label] if isinstance(given[key], list) else self.as_stored(label, given[key])}
        if (given[start], given[end]) == span[:2]:
            return given | fields_of_class
        kept = {name: value for name, value in given.items() if name not in ("token_start", "token_end")}
        return kept | fields | fields_of_class | {name: quote for name in ("text", "word") if name in given}

    def record_like(self, example: Any, span: Span, text: str | None) -> Any:
        record = self.moved(example, span, text)
        if isinstance(record, list):
            return record
        needed = {*offsets.START, *offsets.END, *offsets.LABEL, "text", "value", "from_name", "to_name"}
        return {name: value for name, value in record.items() if name in needed}


def holder_in(record: Node) -> Node:
    """spaCy's training data pairs a text with the object that holds its spans."""
    is_pair = record.is_array and len(record.children) == 2 and record.children[0].source.startswith('"')
    return record.children[1] if is_pair and record.children[1].is_object else record


def differences(node: Node, old: Any, new: Any) -> Iterator[Splice]:
    """Changes only the values that differ."""
    if isinstance(old, dict):
        for key in old.keys() & new.keys():
            yield from differences(node.members[key], old[key], new[key])
        yield from node.updated({}, removed=old.keys() - new.keys())
    elif isinstance(old, list):
        for child, before, after in zip(node.children, old, new, strict=True):
            yield from differences(child, before, after)
    elif old != new:
        yield node.replaced(new)
