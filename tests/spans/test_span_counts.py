import json
import pickle
from collections import Counter

import numpy as np
import polars as pl
import pytest
from seqeval.metrics import classification_report
from seqeval.metrics.sequence_labeling import get_entities
from seqeval.scheme import BILOU

import hitmiss
from span_samples import documents_with_spans

RECORDS = documents_with_spans(0)


def counts_in(evaluation):
    return tuple(evaluation.summary[name] for name in ("tp", "fp", "fn"))


def assert_agrees(found, report):
    for name, own in found.to_dict()["classes"].items():
        theirs = report[name]
        assert (own["support"], own["precision"], own["recall"], own["f1"]) == pytest.approx(
            (theirs["support"], theirs["precision"], theirs["recall"], theirs["f1-score"])
        )
    assert found.summary["f1"] == pytest.approx(report["micro avg"]["f1-score"])


@pytest.mark.parametrize("prefixes", ["BI", "IE", "BIES"])
@pytest.mark.parametrize("seed", range(10))
def test_random_tags_agree_with_seqeval_however_malformed(prefixes, seed):
    rng, tags = np.random.default_rng(seed), ["O", "O", *(f"{x}-{name}" for x in prefixes for name in ("A", "B-C"))]
    truth = [rng.choice(tags, length).tolist() for length in rng.integers(0, 12, 60)]
    pred = [[tag if rng.random() < 0.7 else str(rng.choice(tags)) for tag in sentence] for sentence in truth]
    found = hitmiss.spans(truth, pred, zero_division=0)
    assert_agrees(found, classification_report(truth, pred, output_dict=True, zero_division=0))
    missed = {
        (str(row), name, first, last + 1)
        for row, (own, other) in enumerate(zip(truth, pred, strict=True))
        for name, first, last in set(get_entities(own)) - set(get_entities(other))
    }
    assert set(found.errors().filter(kind="FN").select("item", "truth", "start", "end").rows()) == missed


def test_bilou_agrees_with_seqeval():
    truth = [["B-A", "I-A", "L-A", "U-A", "U-B"], ["U-B", "B-B", "L-B"]]
    pred = [["B-A", "L-A", "U-A", "U-A", "U-B"], ["U-A", "B-B", "L-B"]]
    report = classification_report(truth, pred, output_dict=True, mode="strict", scheme=BILOU)
    assert_agrees(hitmiss.spans(truth, pred), report)


TEXT = "Ada King met Bank of York staff in Leeds on Monday"
TRUTH = [[(0, 8, "PER"), (13, 25, "ORG"), (21, 25, "LOC"), (35, 40, "LOC"), (44, 50, "DAY")]]
PRED = [[(0, 3, "PER", 0.9), (13, 25, "ORG", 0.8), (21, 25, "LOC", 0.3), (26, 31, "PER", 0.6), (35, 40, "ORG", 0.7)]]


def test_each_error_has_its_cause_and_spans_may_nest():
    found = hitmiss.spans(TRUTH, PRED, text=[TEXT])
    assert counts_in(found) == (2, 3, 3) and found.threshold is None
    assert set(found.errors().select("kind", "cause", "span", "other_span").rows()) == {
        ("FP", "wrong_boundary", "Ada", "Ada King"),
        ("FN", "wrong_boundary", "Ada King", "Ada"),
        ("FP", "wrong_class", "Leeds", "Leeds"),
        ("FN", "wrong_class", "Leeds", "Leeds"),
        ("FP", "spurious", "staff", None),
        ("FN", "missed", "Monday", None),
    }
    assert found.to_dict()["causes"]["fn"] == {"wrong_class": 1, "wrong_boundary": 1, "missed": 1}
    assert counts_in(found.at(0.65)) == (1, 2, 4)
    assert counts_in(hitmiss.spans(TRUTH, PRED, match="overlap")) == (3, 2, 2)


def test_by_overlap_a_span_is_found_once_and_touching_is_no_overlap():
    assert counts_in(hitmiss.spans([[(0, 9, "A")]], [[(0, 4, "A"), (5, 9, "A")]], match="overlap")) == (1, 1, 0)
    assert counts_in(hitmiss.spans([[(0, 4, "A")]], [[(4, 9, "A")]], match="overlap")) == (0, 1, 1)
    assert counts_in(hitmiss.spans([[(0, 10**7, "A")]], [[(0, 10**7 - 1, "A")]])) == (0, 1, 1)


@pytest.mark.parametrize("threshold", [0, 0.3, 0.8])
def test_the_counts_and_the_matrix_are_those_of_sets(threshold):
    def spans_of(side):
        spans = ((record["id"], span) for record in RECORDS for span in record[side])
        return {(name, x["start"], x["end"]): x["label"] for name, x in spans if x.get("score", 1) >= threshold}

    truth, pred = spans_of("truth"), spans_of("pred")
    pairs = Counter((truth.get(place), pred.get(place)) for place in truth | pred)
    names = ["LOC", "ORG", "PER", None]
    found = hitmiss.spans(RECORDS, threshold=threshold).to_dict()
    assert found["confusion"]["cells"] == [[pairs[row, column] for column in names] for row in names]
    assert found["summary"]["tp"] == len(truth.items() & pred.items())


def test_no_span_at_all_is_undefined_and_no_prediction_is_a_recall_of_zero():
    assert np.isnan(hitmiss.spans([["O"]], [["O"]]).summary["recall"])
    assert "1 document" in str(hitmiss.spans([["O"]], [["O"]]))
    assert counts_in(hitmiss.spans(TRUTH, [[]], text=[TEXT])) == (0, 0, 5)


def test_intervals_take_documents_as_their_units():
    truth, pred = [["B-A"] * 20] * 30, [["B-A"] * 20] * 15 + [["O"] * 20] * 15
    recall = hitmiss.spans(truth, pred).intervals()["summary"]["recall"]
    assert recall["low"] < 0.35 and recall["high"] > 0.65  # 600 independent spans would give 0.46 to 0.54


def test_parts_batches_and_saved_files_give_the_whole(tmp_path):
    whole, parts = hitmiss.spans(RECORDS, match="overlap"), [RECORDS[:1], RECORDS[1:40], RECORDS[38:]]
    accumulator = hitmiss.Accumulator(match="overlap")
    for part in parts:
        accumulator.update(part)
    whole.save(tmp_path / "saved")
    merged = hitmiss.merge(hitmiss.spans(part, match="overlap") for part in parts)
    for found in (merged, pickle.loads(pickle.dumps(accumulator)).compute(), hitmiss.load(tmp_path / "saved")):
        assert found.errors().equals(whole.errors())
        assert found.to_dict(by="site") | {"notes": []} == whole.to_dict(by="site") | {"notes": []}
    with pytest.raises(hitmiss.InputError, match="match= is overlap in part 1"):
        hitmiss.merge([whole, hitmiss.spans(RECORDS)])
    with pytest.raises(hitmiss.InputError, match="different spans under one id"):
        hitmiss.merge([hitmiss.spans(RECORDS), hitmiss.spans(documents_with_spans(0, model=1))])


def test_an_accumulator_knows_tags_and_a_trainer_s_numbers():
    tags, numbers = hitmiss.Accumulator(), hitmiss.Accumulator(names=["O", "B-A", "I-A"])
    tags.update([["B-A", "I-A", "B-A"]], [["B-A", "I-A", "O"]])
    tags.update([["O"]], [["O"]])
    numbers.update(
        np.array([[-100, 1, -100, 2, 1], [0, -100, -100, -100, -100]]), np.eye(3)[[[1, 1, 0, 2, 0], [0] * 5]]
    )
    assert tags.compute().summary == numbers.compute().summary and counts_in(tags.compute()) == (1, 0, 1)


def test_slices_thresholds_gates_and_classes():
    found = hitmiss.spans(RECORDS)
    result = found.to_dict(by="site", best_f1=True, intervals=True, calibration=True, require="recall > 0.99")
    assert result["slices"]["site"]["1"]["tp"] == hitmiss.spans(RECORDS[1::4]).summary["tp"]
    assert not result["requirements"][0]["passed"]
    assert found.at(found.choose_threshold(target_recall=0.2).threshold).summary["recall"] >= 0.2
    assert hitmiss.spans(RECORDS, only="PER").summary["tp"] == result["classes"]["PER"]["tp"]
    one_class = hitmiss.spans(RECORDS, class_map={"LOC": "PER", "ORG": "PER"})
    assert one_class.summary["tp"] == found.summary["tp"] + result["causes"]["fn"]["wrong_class"]


def test_two_models_are_compared_span_by_span():
    old, new = hitmiss.spans(RECORDS), hitmiss.spans(documents_with_spans(0, model=1)[::-1])
    comparison = hitmiss.compare(old, new)
    difference, changed = comparison.difference, Counter(comparison.changed()["change"])
    assert difference["fixed"] - difference["broken"] == new.summary["tp"] - old.summary["tp"]
    assert difference["new_fp"] - difference["removed_fp"] == new.summary["fp"] - old.summary["fp"]
    assert changed == {name: difference[name] for name in ("fixed", "broken", "new_fp", "removed_fp")}
    assert "box" not in str(comparison)
    with pytest.raises(hitmiss.InputError, match="the true spans differ"):
        hitmiss.compare(old, hitmiss.spans(documents_with_spans(1)))


def test_the_command_writes_every_output(cli, tmp_path):
    (tmp_path / "both.jsonl").write_text("\n".join(map(json.dumps, RECORDS)))
    outputs = "--errors e.csv --review r.csv --label-issues i.csv --save saved --full --cost-fp 1 --cost-fn 3"
    result = cli("spans", "both.jsonl", "--group", "site", *outputs.split())
    assert result.status == 0 and "wrong boundary" in result.out, result.err
    summary = cli("show", "saved", "--json").json["summary"]
    assert len(pl.read_csv("e.csv")) == summary["fp"] + summary["fn"]


def advice_for(truth, pred, action, **options):
    found = hitmiss.spans(truth, pred).explain(**options).advice
    return " ".join(f"{x['todo']} {x['evidence']}" for x in found if x["action"] == action)


def sentence(before, phrase, label, after=" today"):
    return {"text": before + phrase + after, "spans": [(len(before), len(before + phrase), label)]}


def test_advice_names_phrases_that_training_never_saw_and_leaked_sentences():
    known, new = (
        [sentence(f"Case {n * n} went to ", f"{stem}{n}", "ORG") for n in range(30)] for stem in ("Acme", "Zen")
    )
    pred = [x["spans"] for x in known] + [[]] * 20 + [x["spans"] for x in new[20:]]
    train = [sentence("Shares of ", f"Acme{n}", "ORG", " fell") for n in range(30)]
    assert "Recall is 33% on the 30 spans whose phrase training never labels" in advice_for(
        known + new, pred, "collect_examples", train=train
    )
    assert not advice_for(known + new, pred, "remove_leakage", train=train)
    assert "test documents have a copy" in advice_for(known + new, pred, "remove_leakage", train=train + known[:10])
    evenly = [x["spans"] if row % 3 else [] for row, x in enumerate(known + new)]
    assert "never labels" not in advice_for(known + new, evenly, "collect_examples", train=train)


def test_advice_names_a_phrase_with_two_labels_and_a_word_at_the_boundary():
    truth = [sentence("We saw ", "York", label) for label in ["LOC"] * 6 + ["ORG"] * 3]
    assert "'York' is 'LOC' (6) and 'ORG' (3)" in advice_for(truth, [[(7, 11, "LOC")]] * 9, "review_labels")
    truth = [sentence("Ask the ", name, "ORG") for name in ("Navy", "Army", "Mint", "Post")]
    said = advice_for(truth, [[(4, 12, "ORG")]] * 4, "fix_boundaries")
    assert "'the' belongs at the start" in said and "In 4 spans the model takes in" in said
