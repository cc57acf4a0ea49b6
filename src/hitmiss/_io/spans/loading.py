"""From the user's files or lists to checked documents: reads each side, pairs them, and finds their spans."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import zip_longest
from typing import Any

from msgspec.structs import replace

from hitmiss._core.boxes import Boxes
from hitmiss._core.items import Column, Items
from hitmiss._core.labels import Labels, encodable
from hitmiss._core.messages import InputError, counted, quoted, some
from hitmiss._io import columns
from hitmiss._io.files import Reading, is_path, read_bytes, shown
from hitmiss._io.side_files import read_names
from hitmiss._io.spans.conll import Conll
from hitmiss._io.spans.offsets import offset_spans
from hitmiss._io.spans.records import Records, tokens_in, usual_spelling
from hitmiss._io.spans.side import Side
from hitmiss._io.spans.tags import PADDING, in_characters, tagged_spans, token_bounds
from hitmiss._io.writing import suffix_of
from hitmiss._options import Options
from hitmiss._tasks.spans.documents import TEXT, Documents, boxes_of

TABLE_SUFFIXES = (".csv", ".parquet", ".xlsx")
JSON_START = re.compile(r'\s*(\{\s*"|\[\s*["{\[\]\d-])')


def opened(source: Any, name: str, reading: Reading) -> Conll | Records:
    is_file = is_path(source)
    if is_file and suffix_of(source) not in TABLE_SUFFIXES and not os.path.isdir(source):
        text = reading.utf8(read_bytes(source), source)[:].decode()
        is_json = JSON_START.match(text) or suffix_of(source) in (".json", ".jsonl")
        return Records.of_json(shown(source), text) if is_json else Conll(shown(source), text)
    if is_file or hasattr(source, "collect"):
        from hitmiss._io.tables import read_table

        table = read_table(source, reading)
        names = list(map(usual_spelling, table.header))
        rows = [dict(zip(names, row, strict=True)) for row in table.frame.rows()]
        places = range(len(table)) if table.kept is None else table.kept.tolist()
        return Records.of(table.name, rows, [table.first_line + place for place in places], "row")
    if hasattr(source, "columns") or isinstance(source, Mapping):
        return Records.of_columns(name, {str(x): listed(source[x], name) for x in getattr(source, "columns", source)})
    documents = listed(source, name)
    if documents and isinstance(documents[0], str):
        raise InputError(f"{name} is one flat list. Give a list of tags or spans for each document.")
    return Records.of(name, documents, range(len(documents)))


def listed(values: Any, name: str) -> list[Any]:
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise InputError(f"{name} must hold a value for each document, but is {type(values).__name__}.")
    return values.to_list() if hasattr(values, "to_list") else list(values)


def true_side(file: Conll | Records, options: Options, holds_both: bool = False) -> Side:
    if isinstance(file, Conll):
        return file.side(file.truth_place(options.truth_column, holds_both))
    if not file.rows:
        raise InputError(f"{file.name} holds no documents.")
    return file.side(file.key_of(options.truth_column, Options.truth_column), options, is_truth=True)


def predicted_side(file: Conll | Records, options: Options, taken: str | int | None) -> Side:
    if isinstance(file, Conll):
        return file.side(file.place_of(options.pred_column, Options.pred_column, file.width - 1))
    if not file.rows:
        raise InputError(f"{file.name} holds no documents.")
    return file.side(file.key_of(options.pred_column, Options.pred_column, taken), options, is_truth=False)


def read_sides(options: Options, reading: Reading) -> tuple[Side, Side]:
    """Both sides, with the same documents in the same order. The truth has all that either knows of the text."""
    file = opened(options.truth, "truth", reading)
    truth = with_arrays(true_side(file, options, holds_both=options.pred is None), options)
    if options.pred is None:
        pred = predicted_side(file, options, truth.key)
    else:
        pred = in_order_of(truth, predicted_side(opened(options.pred, "pred", reading), options, None))
    truth, pred = without_unlabelled(truth, pred, reading)
    require_same_text(truth, pred)
    truth = replace(truth, texts=truth.texts or pred.texts, tokens=truth.tokens or pred.tokens)
    return without_padding(replace(truth, columns=pred.columns | truth.columns), pred)


def with_arrays(truth: Side, options: Options) -> Side:
    """What Python has given beside the truth, by position."""
    given: dict[str, Any] = {}
    for option in (Options.ids, Options.text, Options.groups):
        if isinstance(options[option], str | None):
            continue
        values = listed(options[option], option.name)
        if len(values) != len(truth):
            raise InputError(f"There are {counted(len(truth), 'document')}, but {option} has {len(values):,} values.")
        if option is not Options.text:
            labels = columns.filled(options[option], columns.Origin(option.name), "value")
            given["ids" if option is Options.ids else "articles"] = labels.texts().tolist()
        elif all(isinstance(value, str) for value in values):
            given["texts"] = values
        else:
            given["tokens"] = [tokens_in(value) or [] for value in values]
    return replace(truth, **given)


def in_order_of(truth: Side, pred: Side) -> Side:
    if truth.ids is None or pred.ids is None or truth.ids == pred.ids or (truth.texts and truth.texts == pred.texts):
        if len(truth) != len(pred):
            raise InputError(
                f"{truth.name} has {counted(len(truth), 'document')}, but {pred.name} has {len(pred):,}. "
                "Give both the same documents in the same order, or give each an id."
            )
        return pred
    require_unique_ids(pred)
    rows, known = {name: row for row, name in enumerate(pred.ids)}, set(truth.ids)
    lacking = [row for row, name in enumerate(truth.ids) if name not in rows and truth.cells[row] is not None]
    strangers = [row for row, name in enumerate(pred.ids) if name not in known]
    for side, odd, other in ((truth, lacking, pred), (pred, strangers, truth)):
        if odd:
            raise InputError(
                f"{side.locate(odd[0])} is not in {other.name} ({counted(len(odd), 'such document')} in all). "
                "List every document on both sides, with an empty list where it has no span."
            )
    return pred[[rows.get(name, 0) for name in truth.ids]]  # one that nobody labelled is about to be left out


def require_unique_ids(side: Side) -> None:
    if repeated := [name for name, count in Counter(side.ids or ()).items() if count > 1]:
        raise InputError(
            f"{side.name} repeats the ids {some(repeated)}. Give each document one record and its own id, "
            f"or name another field with {Options.ids}."
        )


def without_unlabelled(truth: Side, pred: Side, reading: Reading) -> tuple[Side, Side]:
    kept = [row for row, cell in enumerate(truth.cells) if cell is not None]
    if len(kept) == len(truth):
        return truth, pred
    left_out = counted(len(truth) - len(kept), "document")
    reading.note("unlabelled_documents", f"Left out {left_out} of {truth.name} that nobody labelled or accepted.")
    return truth[kept], pred[kept]


def require_same_text(truth: Side, pred: Side) -> None:
    both_tagged = truth.has_tags and pred.has_tags
    for own, other in ((truth.texts, pred.texts), (truth.tokens, pred.tokens) if both_tagged else (None, None)):
        if own and other and own != other:
            row = next(row for row in range(len(own)) if own[row] != other[row])
            ours, theirs = from_first_difference(own[row], other[row])
            raise InputError(
                f"{pred.locate(row)} has another text than {truth.locate(row)}: {theirs} against {ours}. "
                "Give both sides the very same text, in the same order or with ids."
            )


def from_first_difference(one: Sequence[str], other: Sequence[str]) -> list[str]:
    """A little of two texts, or of two lists of tokens."""
    pairs = enumerate(zip_longest(one, other))
    place = next(place for place, (ours, theirs) in pairs if ours != theirs)
    return [
        quoted(x[place : place + 20] if isinstance(x, str) else " ".join(x[place : place + 3])) for x in (one, other)
    ]


def without_padding(truth: Side, pred: Side) -> tuple[Side, Side]:
    """Requires a tag for each token, and then drops those that a Trainer marks as not scored."""
    if truth.has_tags and pred.has_tags:
        require_lengths(pred, truth.cells, "tag", "the truth")
        first = next(cell[0] for cell in truth.cells if cell)
        if not isinstance(first, str):
            scored = [[place for place, tag in enumerate(cell) if tag != PADDING] for cell in truth.cells]

            def unpadded(lists: Sequence[Any]) -> list[Any]:
                rows = zip(lists, scored, truth.cells, strict=True)
                return [[x[place] for place in kept] if len(x) == len(tags) else x for x, kept, tags in rows]

            tokens = truth.tokens and unpadded(truth.tokens)
            truth, pred = (
                replace(truth, cells=unpadded(truth.cells), tokens=tokens),
                replace(pred, cells=unpadded(pred.cells)),
            )
    return truth, pred


def require_lengths(side: Side, others: Sequence[Sequence[Any]], noun: str, name: str) -> None:
    for row, (cell, other) in enumerate(zip(side.cells, others, strict=True)):
        if len(cell) != len(other):
            raise InputError(
                f"{side.locate(row)} has {counted(len(cell), 'tag')}, but {name} has {counted(len(other), noun)}. "
                "Give one tag for each token, even where the model truncates the text or splits words."
            )


def with_text(truth: Side, pred: Side) -> Side:
    """The truth with the text that the offsets refer to, if that is known, and the tokens that lead tags into it."""
    tagged = [side for side in (truth, pred) if side.has_tags]
    if not tagged:
        return truth
    has_offsets = any(any(side.cells) and not side.has_tags for side in (truth, pred))
    tokens, texts = truth.tokens, truth.texts
    if tokens is None and texts and [len(text.split()) for text in texts] == list(map(len, tagged[0].cells)):
        tokens = [text.split() for text in texts]
    if tokens:
        require_lengths(tagged[0], tokens, "token", "the text")
    strays = [row for row, x in enumerate(tokens) if not token_bounds(x, texts[row])] if tokens and texts else []
    if has_offsets and (strays or not (tokens and texts)):
        raise InputError(
            f"{tagged[0].locate(strays[0] if strays else 0)} has tags, and the other side has offsets. To compare "
            "them, give each document both its tokens and the text that holds them."
        )
    if tokens and (strays or not texts):
        texts = list(map(" ".join, tokens))
    return replace(truth, tokens=tokens, texts=texts if tokens else None)


def spans_of(side: Side, text: Side, names: Mapping[str, str], reading: Reading) -> tuple[Boxes, tuple[str, ...]]:
    """With the names of their classes. `text` is the side that knows it."""
    if side.has_tags:
        spans, classes = tagged_spans(side, names)
        return in_characters(spans, text.tokens, text.texts) if text.tokens and text.texts else spans, classes
    found = offset_spans(side, text.texts, names, reading)
    if side is text:  # a labelling tool keeps the score of a suggestion that was accepted
        found = [[span._replace(score=None) for span in spans] for spans in found]
    unscored = [row for row, spans in enumerate(found) for span in spans if span.score is None]
    if 0 < len(unscored) < sum(map(len, found)):
        raise InputError(f"{side.locate(unscored[0])} has a span without a score. Give all a score, or none.")
    return boxes_of(found)


def names_in(options: Options, reading: Reading) -> dict[str, str]:
    names = {} if options.names is None else read_names(options.names, reading)
    return names | {f"LABEL_{number}": name for number, name in names.items()}


def documents_of(truth: Side, pred: Side, names: Mapping[str, str], reading: Reading) -> Documents:
    truth = with_text(truth, pred)
    described: dict[str, Column] = {name: column_of(values, name) for name, values in truth.columns.items()}
    described.pop(TEXT, None)
    if truth.texts:
        described[TEXT] = Labels.of(map(encodable_in_place, truth.texts))
    ids, groups = (None if x is None else Labels.of(x) for x in (truth.ids, truth.articles))
    items = Items(len(truth), ids, groups=groups, columns=described)
    return Documents.of(items, spans_of(truth, truth, names, reading), spans_of(pred, truth, names, reading))


def column_of(values: Sequence[Any], name: str) -> Column:
    if all(isinstance(value, float | None) for value in values):
        return columns.attribute([float("nan") if value is None else value for value in values], name)
    return Labels.of(
        str(value).lower() if isinstance(value, bool) else encodable(columns.text_of(value)).strip() for value in values
    )


def encodable_in_place(text: str) -> str:
    """Half a character, which JSON can escape, becomes one question mark, so that the offsets hold."""
    return text.encode(errors="replace").decode()


def read_documents(options: Options, reading: Reading, repeats_allowed: bool = False) -> Documents:
    truth, pred = read_sides(options, reading)
    if not repeats_allowed:
        require_unique_ids(truth)
    return documents_of(truth, pred, names_in(options, reading), reading)


def read_labels(source: Any, options: Options, reading: Reading) -> Documents:
    """A truth without predictions, such as the training set."""
    truth = true_side(opened(source, "train", reading), options)
    truth, _ = without_unlabelled(truth, truth, reading)
    truth, _ = without_padding(truth, truth)
    return documents_of(truth, replace(truth, cells=[[]] * len(truth)), names_in(options, reading), reading)
