"""A record for each document, from JSON, a table or memory; and the fields that hold its spans, text and id."""

import ast
import json
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import chain
from typing import Any

from hitmiss._core.frozen import Frozen
from hitmiss._core.labels import encodable
from hitmiss._core.messages import InputError, quoted, some
from hitmiss._io import printed
from hitmiss._io.columns import as_array, text_of
from hitmiss._io.files import lines_of
from hitmiss._io.spans.offsets import START, key_among
from hitmiss._io.spans.side import Side
from hitmiss._io.spans.tags import TAG, are_tags
from hitmiss._options import Option, Options

TRUE_KEYS = ("truth", "gold", "y_true", "true", "references", "true_tags", "gold_tags", "annotations")
PRED_KEYS = ("pred", "y_pred", "predictions", "prediction", "predicted", "pred_tags")
EITHER_KEYS = ("spans", "entities", "ents", "ner_tags", "ner", "tags", "labels", "label")
TEXT_KEYS, TOKEN_KEYS, ID_KEYS = ("text", "sentence", "data"), ("tokens", "words"), ("id", "doc_id")


class Records(Frozen):
    name: str
    rows: Sequence[Mapping[str, Any]]
    places: Sequence[int]
    unit: str = "document"

    @classmethod
    def of(cls, name: str, documents: Sequence[Any], places: Sequence[int], unit: str = "document") -> "Records":
        return cls(name, list(map(as_record, documents)), places, unit)

    @classmethod
    def of_columns(cls, name: str, columns: Mapping[str, Sequence[Any]]) -> "Records":
        if len(set(map(len, columns.values()))) > 1:
            raise InputError(f"The columns of {name} differ in length. Give each a value for every document.")
        names = list(map(usual_spelling, columns))
        rows = [dict(zip(names, row, strict=True)) for row in zip(*columns.values(), strict=True)]
        return cls.of(name, rows, range(len(rows)), "row")

    @classmethod
    def of_json(cls, name: str, text: str) -> "Records":
        """One list of documents, or a document a line."""
        try:
            whole = json.loads(text)
            if isinstance(whole, list) and not is_one_document(whole):
                return cls.of(name, whole, range(len(whole)))
            if is_by_column(whole):
                return cls.of_columns(name, whole)
            return cls.of(name, [whole], [1], "line")
        except (ValueError, RecursionError) as error:
            if not getattr(error, "msg", "").startswith("Extra data"):
                raise InputError(f"{name} is not valid JSON: {error}. Export it again.") from None
        documents = {}
        for number, line in enumerate(lines_of(text), 1):
            try:
                if line.strip():
                    documents[number] = json.loads(line)
            except (ValueError, RecursionError):
                raise InputError(f"{name}, line {number} is not valid JSON. Write one document a line.") from None
        return cls.of(name, list(documents.values()), list(documents), "line")

    @cached_property
    def keys(self) -> list[str]:
        return list(dict.fromkeys(chain.from_iterable(self.rows)))

    def locate(self, row: int) -> str:
        return f"{self.name}, {self.unit} {self.places[row]}"

    def stated(self, key: str) -> str:
        if key not in self.keys and (key := usual_spelling(key)) not in self.keys:
            raise InputError(f"{self.name} has no field {quoted(key)}. Name one of {some(self.keys, 8)}.")
        return key

    def key_of(self, stated: str | None, option: Option[Any], taken: str | int | None = None) -> str:
        """The field with one side's spans. `taken` is the truth's, where one file holds both sides."""
        if stated is not None:
            return self.stated(stated)
        keys, own = self.keys, TRUE_KEYS if option is Options.truth_column else PRED_KEYS
        is_alone = option is Options.pred_column and taken is None
        for names in (own, EITHER_KEYS, ("annotations",) if is_alone else ()):
            present = [key for key in names if key in keys and key != taken]
            filled = [key for key in present if any(holds_some(row.get(key)) for row in self.rows)]
            if len(filled) > 1:
                raise InputError(f"In {self.name}, any of {some(filled)} may hold the spans. Name one with {option}.")
            if filled:
                return filled[0]
        if empty := [key for key in (*own, *EITHER_KEYS) if key != taken and any(is_empty(x, key) for x in self.rows)]:
            return empty[0]
        side = "true" if option is Options.truth_column else "predicted"
        second = "" if taken is None else ", or give them in a second file"
        raise InputError(
            f"{self.name} has no list of {side} spans or tags among {some(keys, 8)}. Name it with {option}{second}."
        )

    def side(self, key: str, options: Options, is_truth: bool) -> Side:
        def first_of(keys: Iterable[str], kind: type) -> str | None:
            return next((x for x in keys if all(isinstance(row.get(x), kind) for row in self.rows)), None)

        def named(stated: object) -> str | None:
            if not isinstance(stated, str) or not (is_truth or stated in self.keys):
                return None
            return self.stated(stated)

        id_key = named(options.ids) or next((x for x in ID_KEYS if x in self.keys), None)
        stated_text = named(options.text)
        text_key = first_of([stated_text] if stated_text else TEXT_KEYS, str)
        token_key = next((x for x in (stated_text, *TOKEN_KEYS) if x and x != text_key and x in self.keys), None)
        tokens = [tokens_in(row.get(token_key)) for row in self.rows] if token_key else [None]
        used = {key, id_key, text_key, token_key, *TRUE_KEYS, *PRED_KEYS, *EITHER_KEYS, *TOKEN_KEYS}
        others = {name: [row.get(name) for row in self.rows] for name in self.keys if name not in used}
        return Side(
            name=self.name,
            cells=[self.cell(row, key, is_truth) for row in range(len(self.rows))],
            places=self.places,
            unit=self.unit,
            ids=None if id_key is None else [self.id_of(row, id_key) for row in range(len(self.rows))],
            texts=None if text_key is None else [row[text_key] for row in self.rows],
            tokens=None if None in tokens else [each for each in tokens if each is not None],
            columns={name: x for name, x in others.items() if all(isinstance(y, str | int | float | None) for y in x)},
            key=key,
        )

    def id_of(self, row: int, key: str) -> str:
        value = self.rows[row].get(key)
        if isinstance(value, list | dict) or not (text := text_of(value).strip()):
            raise InputError(f"{self.locate(row)} has no {quoted(key)}. Give every document an id, or none.")
        return encodable(text)

    def cell(self, row: int, key: str, is_truth: bool) -> Any:
        record = self.rows[row]
        if is_truth and record.get("answer") in ("reject", "ignore"):  # Prodigy
            return None
        if is_truth and record.get("_view_id") == "ner" and "answer" in record:
            raise InputError(
                f"{self.locate(row)} is Prodigy's yes or no on one span, and so lacks the document's others. "
                "Give complete annotations, as ner.manual or ner.correct make them."
            )
        value = as_list(record.get(key))
        if isinstance(value, Mapping) and all(isinstance(group, list) for group in value.values()):
            raise InputError(f"{self.locate(row)} has the groups of spans {some(value)}. Keep one of them.")
        if not isinstance(value, list):
            raise InputError(
                f"{self.locate(row)}: {quoted(value)} is no list. Give each document a list of spans or tags."
            )
        if "_label_studio" not in record or not all(isinstance(x, Mapping) and "result" in x for x in value):
            return value
        versions = [spans_among(each["result"]) for each in value if not each.get("was_cancelled")]
        if len({repr(sorted(repr(sorted(x["value"].items())) for x in each)) for each in versions}) > 1:
            raise InputError(f"{self.locate(row)} has {len(versions)} {key} that differ. Keep one of them.")
        return versions[0] if versions else None if is_truth else []


def usual_spelling(heading: str) -> str:
    """A table's heading, in lower case if it is a usual one."""
    key = heading.strip().lower().replace(" ", "_")
    return key if key in (*TRUE_KEYS, *PRED_KEYS, *EITHER_KEYS, *TEXT_KEYS, *TOKEN_KEYS, *ID_KEYS) else heading


def spans_among(results: Any) -> list[Any]:
    """Label Studio lists relations and choices beside the spans."""
    regions = results if isinstance(results, list) else []
    return [x for x in regions if isinstance(x, dict) and isinstance(x.get("value"), dict) and "labels" in x["value"]]


def is_by_column(whole: Any) -> bool:
    """Whether one object holds a list of tags for each of several documents."""
    if not (isinstance(whole, dict) and all(isinstance(column, list) for column in whole.values())):
        return False
    return any(isinstance(cell, list) and are_tags(cell) for column in whole.values() for cell in column)


def is_one_document(values: list[Any]) -> bool:
    """Whether a list is one document's tags or spans, rather than a list of documents."""
    first = values[0] if values else None
    return isinstance(first, str) or (isinstance(first, Mapping) and key_among(first, START) is not None)


def as_record(document: Any) -> Mapping[str, Any]:
    if isinstance(document, list | tuple):
        is_pair = len(document) == 2 and isinstance(document[0], str) and isinstance(document[1], Mapping)
        return {"text": document[0], **document[1]} if is_pair else {"spans": document}  # spaCy's training data
    if hasattr(document, "ents"):  # spaCy's Doc
        groups = {name: offsets_of(group) for name, group in getattr(document, "spans", {}).items() if len(group)}
        return {"text": document.text, "ents": offsets_of(document.ents), "spans": groups}
    if isinstance(document, Mapping):
        nested = {name: document[name] for name in ("meta", "data") if isinstance(document.get(name), Mapping)}
        if "data" in nested:  # its other fields are its own bookkeeping
            own = {name: document[name] for name in ("id", "annotations", "predictions") if name in document}
            return {**nested["data"], **own, "_label_studio": ()}
        return {**nested["meta"], **document} if nested else document
    return {"spans": document}


def offsets_of(spans: Iterable[Any]) -> list[tuple[int, int, str]]:
    return [(span.start_char, span.end_char, span.label_) for span in spans]


def as_list(value: Any) -> Any:
    """A cell as a list, if it is one in any form: an array, a printed list, or spaCy's one group of spans."""
    if isinstance(value, list):
        return value if not value or type(value[0]) in (str, int, dict) else list(map(plain, value))
    if value is None or (isinstance(value, float) and value != value):
        return []
    if isinstance(value, Mapping) and len(groups := [group for group in value.values() if group != []]) <= 1:
        return as_list(groups[0]) if groups else []
    if isinstance(value, str):
        return list_in(value.strip())
    if hasattr(value, "__array__"):
        array = as_array(value, "A document's tags")
        return (array.argmax(axis=1) if array.ndim == 2 and array.dtype.kind == "f" else array).tolist()
    return list(map(plain, value)) if isinstance(value, tuple) else value


def plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else value


def list_in(text: str) -> Any:
    if not text.startswith("["):
        return text.split() if all(map(TAG.fullmatch, text.split())) else text
    if not any(bracket in text[1:] for bracket in "[({") or are_tags(printed.elements(text)):
        return printed.elements(text)
    for parse in (json.loads, ast.literal_eval):
        try:
            return parse(text if parse is json.loads else printed.unwrapped(text))
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
    return text


def holds_some(value: Any) -> bool:
    found = as_list(value)
    return isinstance(found, list | Mapping) and bool(found)


def is_empty(record: Mapping[str, Any], key: str) -> bool:
    return key in record and as_list(record[key]) == []


def tokens_in(value: Any) -> list[str] | None:
    """Prodigy's are records."""
    tokens = as_list(value)
    if not isinstance(tokens, list) or value is None:
        return None
    texts = [token.get("text") if isinstance(token, Mapping) else token for token in tokens]
    return None if None in texts else list(map(str, texts))


def holds_spans(documents: Any) -> bool:
    """Whether a batch in memory plainly holds tags or spans, rather than labels or boxes."""
    if not isinstance(documents, list | tuple) or not documents or isinstance(documents[0], str | int | float):
        return False
    for record in map(as_record, documents):
        key = key_among(record, ("spans", "entities", "ents", "ner_tags"))
        if key and isinstance(cell := record[key], list | tuple) and cell:
            is_triple = isinstance(cell[0], list | tuple) and len(cell[0]) > 2 and isinstance(cell[0][2], str)
            has_offsets = is_triple or (isinstance(cell[0], Mapping) and key_among(cell[0], START))
            if has_offsets or (isinstance(cell[0], str) and are_tags(cell)):
                return True
    return False
