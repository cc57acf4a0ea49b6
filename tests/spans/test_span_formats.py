import gzip
import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pytest

import hitmiss

TOKENS = [["🌲", "Zoë", "Ray", "left", "São", "Paulo"], ["#", "Acme", "hired", "Bo"], ["Nothing", "here"]]
TRUE_TAGS = [["O", "B-PER", "I-PER", "O", "B-LOC", "I-LOC"], ["O", "B-ORG", "O", "B-PER"], ["O", "O"]]
PRED_TAGS = [["O", "B-PER", "I-PER", "O", "O", "B-LOC"], ["O", "B-LOC", "O", "O"], ["O", "B-ORG"]]
TEXTS = list(map(" ".join, TOKENS))
TRUTH = [[(2, 9, "PER"), (15, 24, "LOC")], [(2, 6, "ORG"), (13, 15, "PER")], []]
PRED = [[(2, 9, "PER"), (19, 24, "LOC")], [(2, 6, "LOC")], [(8, 12, "ORG")]]
NAMES = ["O", "B-PER", "I-PER", "B-LOC", "I-LOC", "B-ORG", "I-ORG"]
EXPECTED = hitmiss.spans(TRUTH, PRED, text=TEXTS)


def errors_in(evaluation):
    return evaluation.errors().select("kind", "cause", "truth", "pred", "start", "end", "span").rows()


def conll(*columns, separator=" ", end="\n"):
    sentences = (end.join(map(separator.join, zip(*each, strict=True))) for each in zip(*columns, strict=True))
    return (end * 2).join(sentences) + end


def lines(records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def each_document(form, spans=TRUTH):
    return [form(number, text, own) for number, (text, own) in enumerate(zip(TEXTS, spans, strict=True))]


def regions(text, spans):
    values = ({"start": a, "end": b, "text": text[a:b], "labels": [label]} for a, b, label in spans)
    found = [{"value": value, "from_name": "label", "to_name": "text", "type": "labels"} for value in values]
    return [{"result": [*found, {"type": "choices", "value": {"choices": ["news"]}}], "was_cancelled": False}]


def as_fields(spans, start="start", end="end", label="label"):
    return [dict(zip((start, end, label), span, strict=True)) for span in spans]


def prodigy(number, text, spans):
    return {"text": text, "answer": "accept", "tokens": [{"text": x} for x in TOKENS[number]]} | (
        {"spans": as_fields(spans)} if spans else {}
    )


def numbered(tags):
    return [[NAMES.index(tag) for tag in sentence] for sentence in tags]


def renamed(tags, *pairs):
    text = json.dumps(tags)
    for old, new in pairs:
        text = text.replace(old, new)
    return json.loads(text)


BIOES = [["O", "B-PER", "E-PER", "O", "B-LOC", "E-LOC"], ["O", "S-ORG", "O", "S-PER"], ["O", "O"]]
TRUTHS = {
    "conll": conll(TOKENS, TRUE_TAGS),
    "conll 2003": "-DOCSTART- -X- -X- O\n\n"
    + conll(TOKENS, TOKENS, renamed(TRUE_TAGS, ("PER", "NP"), ("LOC", "NP"), ("ORG", "VP")), TRUE_TAGS),
    "tabs and CRLF": "\ufeff# a remark\r\n" + conll(TOKENS, TRUE_TAGS, separator="\t", end="\r\n") + "\r\n\r\n",
    "IOB1": conll(TOKENS, renamed(TRUE_TAGS, ("B-", "I-"))),
    "BIOES": conll(TOKENS, BIOES),
    "BILOU": conll(TOKENS, renamed(BIOES, ("E-", "L-"), ("S-", "U-"))),
    "tags": lines({"tokens": x, "ner_tags": y} for x, y in zip(TOKENS, TRUE_TAGS, strict=True)),
    "numbers": lines({"tokens": x, "ner_tags": y} for x, y in zip(TOKENS, numbered(TRUE_TAGS), strict=True)),
    "spaCy": json.dumps(each_document(lambda _, text, spans: [text, {"entities": spans}]), indent=1),
    "spaCy's Doc": lines(each_document(lambda _, text, spans: {"text": text, "ents": as_fields(spans), "spans": {}})),
    "Prodigy": lines(each_document(prodigy)),
    "doccano": lines(each_document(lambda n, text, spans: {"id": n, "text": text, "label": spans, "Comments": []})),
    "doccano with relations": lines(
        each_document(
            lambda n, text, x: {"id": n, "text": text, "entities": as_fields(x, "start_offset", "end_offset")}
        )
    ),
    "Label Studio": json.dumps(
        each_document(lambda n, text, x: {"id": n, "data": {"text": text}, "annotations": regions(text, x)}), indent=2
    ),
}
PIPELINE = each_document(
    lambda _, text, spans: [
        {"entity_group": label, "score": 0.4, "word": text[a:b].lower(), "start": a, "end": b} for a, b, label in spans
    ],
    PRED,
)


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("pred.jsonl").write_text(lines({"text": x, "entities": y} for x, y in zip(TEXTS, PIPELINE, strict=True)))
    Path("names.txt").write_text("\n".join(NAMES))


@pytest.mark.parametrize("form", TRUTHS)
def test_every_form_of_the_truth_gives_the_same_errors(form):
    Path("truth").write_bytes(TRUTHS[form].encode())
    assert errors_in(hitmiss.spans("truth", "pred.jsonl", names="names.txt")) == errors_in(EXPECTED)


@pytest.mark.parametrize("form", TRUTHS)
def test_a_fixed_copy_reads_as_the_predictions_and_changes_nothing_else(form):
    Path("truth").write_bytes(TRUTHS[form].encode())
    found = hitmiss.spans("truth", "pred.jsonl", names="names.txt")
    errors = found.errors()
    verdicts = errors.filter((pl.col("kind") == "FP") | (pl.col("cause") == "missed"))
    verdicts = verdicts.with_columns(verdict=pl.lit("label_wrong"))
    found.write_fixed_labels("fixed", verdicts)
    fixed = hitmiss.spans("fixed", "pred.jsonl", names="names.txt").summary
    assert fixed["f1"] == 1 and found.to_dict(verdicts=verdicts)["corrected"]["summary"] == fixed

    found.write_fixed_labels("one", verdicts.filter(cause="wrong_class"))
    head, _, tail = TRUTHS[form].rpartition("5" if form == "numbers" else "ORG")
    assert Path("one").read_bytes().decode() == head + ("3" if form == "numbers" else "LOC") + tail


def test_a_fix_that_tags_cannot_say_is_refused_and_one_in_memory_is_exported():
    Path("truth").write_text(TRUTHS["conll"])
    found = hitmiss.spans("truth", "pred.jsonl")
    verdicts = (
        found.errors().filter(cause="wrong_boundary").with_columns(verdict=pl.Series(["label_wrong", "model_wrong"]))
    )
    with pytest.raises(hitmiss.InputError, match="line 1: the new span 'LOC' would cut a token or overlap"):
        found.write_fixed_labels("fixed", verdicts)
    with pytest.warns(UserWarning, match="made from the loaded data"):
        EXPECTED.write_fixed_labels("fixed.jsonl", verdicts)
    assert hitmiss.spans("fixed.jsonl", "pred.jsonl").summary["tp"] == 2


FRAME = {"tokens": TOKENS, "truth": TRUE_TAGS, "pred": PRED_TAGS}
OF_OFFSETS = {"text": TEXTS, "truth": TRUTH, "pred": PIPELINE}
BOTH = {
    "both.conll.gz": lambda path: Path(path).write_bytes(gzip.compress(conll(TOKENS, TRUE_TAGS, PRED_TAGS).encode())),
    "utf16.txt": lambda path: Path(path).write_text(conll(TOKENS, TRUE_TAGS, PRED_TAGS), encoding="utf-16"),
    "both.parquet": pl.DataFrame(FRAME).write_parquet,
    "lists.csv": pd.DataFrame(FRAME).to_csv,
    "capitals.csv": pd.DataFrame(FRAME).rename(columns=str.upper).to_csv,
    "arrays.csv": pd.DataFrame(FRAME).map(np.array).to_csv,
    "offsets.csv": pd.DataFrame(OF_OFFSETS).to_csv,
    "records.json": lambda path: pd.DataFrame(OF_OFFSETS).to_json(path, orient="records"),
    "columns.json": lambda path: Path(path).write_text(json.dumps(FRAME)),
    "studio.json": lambda path: Path(path).write_text(
        json.dumps(
            [
                {"data": {"text": text}, "annotations": regions(text, truth), "predictions": regions(text, pred)}
                for text, truth, pred in zip(TEXTS, TRUTH, PRED, strict=True)
            ]
            + [{"data": {"text": "Not yet"}, "annotations": [], "predictions": regions("Not yet", [(0, 3, "PER")])}]
        )
    ),
}


@pytest.mark.parametrize("name", BOTH)
def test_one_file_may_hold_both_sides(name):
    BOTH[name](name)
    assert errors_in(hitmiss.spans(name)) == errors_in(EXPECTED)


def test_objects_in_memory():
    docs = each_document(
        lambda _, text, spans: SimpleNamespace(
            text=text, ents=[SimpleNamespace(start_char=a, end_char=b, label_=label) for a, b, label in spans]
        )
    )
    padded = np.array([[-100, *row, *[-100] * (7 - len(row))] for row in numbered(TRUE_TAGS)])
    logits = np.eye(7)[[[1, *row, *[2] * (7 - len(row))] for row in numbered(PRED_TAGS)]]
    for found in (
        hitmiss.spans(docs, [[x | {"score": np.float32(0.4)} for x in spans] for spans in PIPELINE]),
        hitmiss.spans(TRUE_TAGS, PRED_TAGS, text=TOKENS),
        hitmiss.spans(TRUE_TAGS, PIPELINE, text=TEXTS),
        hitmiss.spans(pd.DataFrame(FRAME)),
        hitmiss.spans(pl.DataFrame(FRAME).rename({"pred": "model"}), columns={"pred": "model"}),
        hitmiss.spans(padded, logits, names=dict(enumerate(NAMES)), text=TOKENS),
    ):
        assert errors_in(found) == errors_in(EXPECTED)


def test_a_space_that_a_tokenizer_took_along_is_no_wrong_boundary():
    found = hitmiss.spans(TRUTH, [[(start - 1, end, label) for start, end, label in x] for x in PRED], text=TEXTS)
    assert errors_in(found) == errors_in(EXPECTED) and found.to_dict()["notes"][0]["code"] == "trimmed_spans"


def test_the_sentences_of_one_article_are_one_unit():
    article = "-DOCSTART- O O\n\n" + conll(TOKENS, TRUE_TAGS, TRUE_TAGS) + "\n"
    Path("a.conll").write_text(article * 4 + ("-DOCSTART- O O\n\n" + "Bo B-PER O\n\n" * 20))
    Path("b.conll").write_text(Path("a.conll").read_text().replace("-DOCSTART- O O\n", ""))
    grouped, apart = (hitmiss.spans(name).intervals()["summary"]["recall"] for name in ("a.conll", "b.conll"))
    assert grouped["high"] - grouped["low"] > 1.5 * (apart["high"] - apart["low"])


def counted_in(encoding, width):
    def offset(text, place):
        return len(text[:place].encode(encoding)) // width

    return each_document(lambda _, text, spans: [(offset(text, a), offset(text, b), x) for a, b, x in spans], TRUTH)


@pytest.mark.parametrize(
    ("truth", "pred", "says"),
    [
        (counted_in("utf-8", 1), PRED, "truth, document 0: .* count UTF-8 bytes"),
        (TRUTH, counted_in("utf-16-le", 2), "pred, document 0: .* count UTF-16 units"),
        (TRUTH, [[(a, b - 1, x) for a, b, x in spans] for spans in TRUTH], "include the last character"),
        (TRUTH, [[], [(2, 99, "ORG")], []], "document 1: the span from 2 to 99 ends after the text"),
        (TRUTH, [[], [(7, 12, "ORG", "Acme")], []], "holds 'hired', where it says 'Acme'"),
        (TRUTH, [[], [(6, 2, "ORG")], []], "is empty"),
        (TRUTH, [[], [(6, 10**400, "ORG")], []], "is not a span"),
        (TRUTH, [[], [{"text": "Acme", "label": "ORG"}], []], "Give each a start and an end"),
        (TRUTH, [[(2, 9, "PER", 0.5)], [(2, 6, "ORG")], []], "document 1 has a span without a score"),
        (TRUTH, [[{"entity": "B-PER", "index": 1, "start": 2, "end": 5}], [], []], "aggregation_strategy"),
        (TRUTH, [[(2, 9, "per")], [], []], "share no class"),
        (TRUTH, PRED[:2], "3 documents, but pred has 2"),
        (TRUTH, [{"text": text, "spans": []} for text in TEXTS[::-1]], "another text"),
        (TRUE_TAGS, [PRED_TAGS[0], ["O"], ["O", "O"]], "pred, document 1 has 1 tag, but the truth has 4"),
        (TRUE_TAGS, renamed(PRED_TAGS, ("B-", "")), "document 0: 'PER' is not a tag"),
        (numbered(TRUE_TAGS), numbered(PRED_TAGS), "Give the tag of each number with names="),
        (["O", "O", "B-PER"], PRED, "one flat list"),
    ],
    ids=range(17),
)
def test_refusals_name_the_document_and_the_cause(truth, pred, says):
    with pytest.raises(hitmiss.InputError, match=says):
        hitmiss.spans(truth, pred, text=TEXTS)


@pytest.mark.parametrize(
    ("content", "arguments", "says"),
    [
        ("Bo B-PER B-PER\nran O\n", "", "line 2 has 2 columns, but line 1 has 3"),
        ("Bo B-PER\n", "", "has one column of tags"),
        ("Bo B-PER B-PER\n", "t", "--truth 2"),
        ("", "", "holds no tagged token"),
        ('{"truth": []}\n{"truth": \n', "", "line 2 is not valid JSON"),
        ('{"id": 1, "truth": [], "pred": []}\n' * 2, "", "repeats the ids '1'"),
        ('{"text": "a", "tags": ["O"], "ner_tags": ["O"]}\n', "t", "Name one with --truth"),
        ('{"text": "a", "spans": []}\n', "", "no list of predicted spans"),
    ],
    ids=range(8),
)
def test_the_command_refuses_an_unclear_file(cli, content, arguments, says):
    Path("t").write_text(content)
    result = cli("spans", "t", *arguments.split())
    assert result.status == 2 and says in " ".join(result.err.split())


def test_documents_pair_by_id_and_none_may_be_missing():
    truth, pred = (
        each_document(lambda n, text, x: {"id": n, "text": text, "spans": x}, side) for side in (TRUTH, PRED)
    )
    assert errors_in(hitmiss.spans(truth, pred[::-1])) == errors_in(EXPECTED)
    with pytest.raises(hitmiss.InputError, match=r"document 2 \(id '2'\) is not in pred"):
        hitmiss.spans(truth, pred[:2])


def test_classify_sends_tags_to_spans(cli):
    pl.DataFrame(FRAME).write_ndjson("tags.jsonl")
    assert "hitmiss spans" in cli("classify", "tags.jsonl").err


def test_a_class_under_two_names_is_noted():
    (note,) = hitmiss.spans(TRUE_TAGS, renamed(PRED_TAGS, ("PER", "PERSON"))).to_dict()["notes"][:1]
    assert "Only the truth has 'PER', and only the predictions have 'PERSON'" in note["message"]


def test_a_span_group_of_spacy_counts_as_its_entities():
    def document(_, text, spans):
        group = [SimpleNamespace(start_char=start, end_char=end, label_=label) for start, end, label in spans]
        return SimpleNamespace(text=text, ents=(), spans={"sc": group, "unused": []})

    assert errors_in(hitmiss.spans(TRUTH, each_document(document, PRED))) == errors_in(EXPECTED)


def test_a_pipelines_words_outside_all_entities_are_no_spans():
    pred = [[{"entity_group": "O", "start": 0, "end": 7, "score": 0.9}]]
    assert hitmiss.spans([[(8, 12, "ORG")]], pred, text=["Nothing here"]).summary["fp"] == 0


@pytest.mark.parametrize(
    ("truth", "pred", "cause"),
    [
        ({}, {"ents": [], "spans": {"sc": [[0, 3, "PER"]], "other": [[0, 3, "ORG"]]}}, "groups of spans"),
        ({}, {"spans": [{"entity_group": "B-PER", "start": 0, "end": 3}]}, "id2label"),
        ({"_view_id": "ner", "answer": "accept"}, {"spans": []}, "yes or no"),
    ],
)
def test_records_that_would_give_a_wrong_count_are_refused(truth, pred, cause):
    with pytest.raises(hitmiss.InputError, match=cause):
        hitmiss.spans([{"text": "Ada left", "spans": [[0, 3, "PER"]]} | truth], [pred])


def test_chunks_are_not_taken_for_the_truth(tmp_path):
    (path := tmp_path / "test.txt").write_text("EU NNP B-NP B-ORG\nrejects VBZ B-VP O\n")
    with pytest.raises(hitmiss.InputError, match="no predictions"):
        hitmiss.spans(path)
