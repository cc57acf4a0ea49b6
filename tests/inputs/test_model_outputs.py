"""What NumPy, pandas, Spark, Keras and Hugging Face write gives scikit-learn's metrics for the same items."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from sklearn import metrics

import hitmiss
from hitmiss._core import limits
from inputs.writers import file

RNG = np.random.default_rng(0)
TRUTH = np.arange(30) % 3
SCORES = RNG.dirichlet([1, 1, 1], 30).round(6) * 0.75 + np.eye(3)[TRUTH] * 0.25
PRED = SCORES.argmax(axis=1)
ACCURACY, LOG_LOSS = metrics.accuracy_score(TRUTH, PRED), -np.log(SCORES[np.arange(30), TRUTH]).mean()
NAMES = np.array(["cat", "dog", "owl"])
FRAME = pd.DataFrame({"truth": TRUTH, "pred": PRED})


def assert_scored(summary):
    assert (summary["n"], summary["accuracy"], summary["log_loss"]) == pytest.approx((30, ACCURACY, LOG_LOSS))


def assert_labelled(summary):
    assert (summary["n"], summary["accuracy"]) == pytest.approx((30, ACCURACY))


def summary_of(cli, *arguments):
    return cli("classify", *arguments, "--json").json["summary"]


# NumPy


@pytest.mark.parametrize("truth", [TRUTH, TRUTH.astype(">i2"), TRUTH.astype(str), TRUTH[:, None], np.eye(3)[TRUTH]])
def test_npy_files(truth, cli):
    (
        np.save("truth.npy", truth),
        np.save("pred.npy", PRED.astype(float)),
        np.save("scores.npy", np.asfortranarray(SCORES)),
    )
    assert_labelled(summary_of(cli, "truth.npy", "pred.npy"))
    assert_scored(summary_of(cli, "truth.npy", "scores.npy"))
    FRAME[["truth"]].to_csv("truth.csv")
    assert_scored(summary_of(cli, "truth.csv", "scores.npy"))


def test_npy_files_of_several_labels_an_item(cli):
    truth = RNG.random((30, 3)) < 0.5
    np.save("truth.npy", truth), np.save("scores.npy", SCORES), np.save("pred.npy", SCORES >= 0.5)
    for results in ("scores.npy", "pred.npy"):
        found = summary_of(cli, "truth.npy", results, "--multilabel")
        assert found["hamming_loss"] == pytest.approx(metrics.hamming_loss(truth, SCORES >= 0.5))


def test_one_file_of_several_arrays(cli):
    np.savez_compressed("run.npz", y_true=TRUTH, y_score=SCORES, epoch=3, config=np.array({"lr": 1}))
    result = cli("classify", "run.npz", "--json")
    assert_scored(result.json["summary"])
    assert "'epoch', 'config' were not read" in result.err
    np.save("records.npy", FRAME.to_records(index=False)), np.save("columns.npy", FRAME.to_numpy())
    assert_labelled(summary_of(cli, "records.npy"))
    assert_labelled(summary_of(cli, "columns.npy", "--truth", "0", "--pred", "1"))


def test_a_missing_number_in_an_array_is_no_empty_row(cli):
    np.save("truth.npy", [np.nan, 1, 0]), np.save("scores.npy", np.longdouble([0.9, 0.2, np.nan]))
    assert "row 0, column 'truth': the label is missing" in cli("classify", "truth.npy", "scores.npy").err


class Telltale:
    def __reduce__(self):
        return Path.touch, (Path("unpickled"),)


def test_nothing_is_ever_unpickled(cli):
    objects = np.array([Telltale()])
    np.save("truth.npy", objects), np.savez("run.npz", truth=objects, pred=[1])
    for arguments in (["classify", "truth.npy", "truth.npy"], ["classify", "run.npz"], ["matrix", "truth.npy"]):
        assert "pickled" in cli(*arguments).err
    assert not Path("unpickled").exists()


# JSON


@pytest.mark.parametrize("orient", ["split", "index", "table", "columns", "records"])
@pytest.mark.parametrize("index", [range(30), [f"item {number}" for number in range(30)]])
def test_every_layout_of_pandas(orient, index, cli):
    FRAME.set_axis(index).assign(score=SCORES.tolist()).to_json("table.json", orient=orient)
    assert_scored(summary_of(cli, "table.json"))


@pytest.mark.parametrize("orient", ["split", "index", "records"])
def test_two_series_in_json(orient, cli):
    FRAME.truth.to_json("truth.json", orient=orient), pd.Series(PRED).to_json("pred.json", orient=orient)
    assert_labelled(summary_of(cli, "truth.json", "pred.json"))


def test_lists_without_names(cli):
    FRAME.to_json("values.json", orient="values")
    assert_labelled(summary_of(cli, "values.json", "--truth", "0", "--pred", "1"))
    assert_scored(summary_of(cli, file("truth.json", str(TRUTH.tolist())), file("scores.json", str(SCORES.tolist()))))


@pytest.mark.parametrize("orient", ["split", "index", "columns"])
def test_an_index_in_two_orders_is_joined_and_never_paired_by_row(orient, cli):
    FRAME[["truth"]].to_json("truth.json", orient=orient), FRAME[["pred"]][::-1].to_json("pred.json", orient=orient)
    assert "--id 'index'" in cli("classify", "truth.json", "pred.json").err
    assert_labelled(summary_of(cli, "truth.json", "pred.json", "--id", "index"))


def test_labels_by_key_are_never_paired_by_row(cli):
    file("truth.json", '{"x": "cat", "y": "dog"}'), file("pred.json", '{"y": "dog", "x": "cat"}')
    assert "--id 'index'" in cli("classify", "truth.json", "pred.json").err
    assert summary_of(cli, "truth.json", "pred.json", "--id", "index")["accuracy"] == 1


# Parquet


@pytest.mark.parametrize("source", [["out"], ["out", "--keep-rows", "99"], ["out/*/*.parquet"]])
def test_a_folder_of_parts_has_its_partitions_as_columns(source, cli):
    sites = np.array(["007", "a/b c", None])[np.arange(30) // 10]
    FRAME.assign(site=sites).to_parquet("out", partition_cols=["site"])
    file("out/_SUCCESS", ""), file("out/.part-0.crc", "x"), file("out/_temporary/0/part", "x")
    found = cli("classify", *source, "--by", "site", "--json").json
    assert_labelled(found["summary"])
    expected = {
        name: (TRUTH == PRED)[at : at + 10].mean() for name, at in [("007", 0), ("a/b c", 10), ("(missing)", 20)]
    }
    assert {name: each["accuracy"] for name, each in found["slices"]["site"].items()} == pytest.approx(expected)


def test_folders_that_are_not_one_table_are_refused(cli):
    Path("out").mkdir()
    assert "no Parquet parts" in cli("classify", "out").err
    FRAME.to_parquet("out/a.parquet"), FRAME[["truth"]].to_parquet("out/b.parquet")
    assert "parts of one table" in cli("classify", "out").err
    Path("out/_delta_log").mkdir()
    assert "Delta table" in cli("classify", "out").err


def test_parquet_past_the_limit_is_refused(cli, monkeypatch):
    monkeypatch.setattr(limits, "PARQUET_CELLS", 59)
    FRAME.to_parquet("one.parquet", index=False), FRAME.to_parquet("parts", partition_cols=["truth"], index=False)
    for source in ("one.parquet", "parts"):
        assert "limit of 59 cells" in cli("classify", source).err
    assert_labelled(summary_of(cli, "one.parquet", "--keep-rows", "99"))


def test_sparks_dense_and_sparse_vectors(cli):
    vectors = [
        {"type": 1, "size": None, "indices": None, "values": [0.5, 0.25, 0.25]},
        {"type": 0, "size": 3, "indices": [0, 2], "values": [0.75, 0.25]},
        {"type": 0, "size": 3, "indices": [1], "values": [1.0]},
    ]
    pl.DataFrame({"label": [0.0, 2.0, 1.0], "probability": vectors}).write_parquet("part.parquet")
    for found in (summary_of(cli, "part.parquet"), hitmiss.classify(pd.read_parquet("part.parquet")).summary):
        assert (found["accuracy"], found["log_loss"]) == pytest.approx((2 / 3, -np.log([0.5, 0.25, 1]).mean()))


SPARK_TEXTS = {
    "csv": 'label,probability\n0,"(3,[0,2],[0.5,0.5])"\n1,"[0.5,0.25,0.25]"\n2,"(3,[2],[1.0])"\n',
    "json": '{"label":0,"probability":{"type":0,"size":3,"indices":[0,2],"values":[0.5,0.5]}}\n'
    '{"label":1,"probability":{"type":1,"values":[0.5,0.25,0.25]}}\n'
    '{"label":2,"probability":{"type":0,"size":3,"indices":[2],"values":[1.0]}}\n',
}


@pytest.mark.parametrize("suffix", SPARK_TEXTS)
def test_sparks_vectors_in_text_files(cli, suffix):
    found = summary_of(cli, file(f"part.{suffix}", SPARK_TEXTS[suffix]))
    assert (found["accuracy"], found["log_loss"]) == pytest.approx((2 / 3, -np.log([0.5, 0.25, 1]).mean()))


# Printed values


PRINTED_TRUTHS = {
    "one-hot arrays": list(np.eye(3)[TRUTH]),
    "one-hot lists": np.eye(3, dtype=int)[TRUTH].tolist(),
    "one-hot flags": [list(row) for row in np.eye(3, dtype=bool)[TRUTH]],
    "scalars": list(map(repr, TRUTH)),
    "tensors": [f"tensor({label}, device='cuda:0')" for label in TRUTH],
    "TensorFlow": [f"tf.Tensor({label}, shape=(), dtype=int64)" for label in TRUTH],
    "JAX": [f"Array({label}, dtype=int32)" for label in TRUTH],
    "lists of one": [[label] for label in TRUTH],
}
PRINTED_SCORES = {
    "arrays": list(SCORES),
    "scalars": [list(row) for row in SCORES],
    "reprs": list(map(repr, SCORES)),
    "tensors": [f"tensor({row}, grad_fn=<SoftmaxBackward0>)" for row in SCORES.tolist()],
}


@pytest.mark.parametrize("form", PRINTED_TRUTHS)
def test_printed_labels(form, cli):
    pd.DataFrame({"truth": PRINTED_TRUTHS[form], "pred": PRED}).to_csv("table.csv")
    assert_labelled(summary_of(cli, "table.csv"))


@pytest.mark.parametrize("heading", ["score", "pred"])
@pytest.mark.parametrize("form", PRINTED_SCORES)
def test_printed_scores(form, heading, cli):
    pd.DataFrame({"truth": TRUTH, heading: PRINTED_SCORES[form]}).to_csv("table.csv")
    assert_scored(summary_of(cli, "table.csv"))


@pytest.mark.parametrize("heading", ["score", "pred"])
def test_a_list_of_one_score_is_the_positive_classs(heading):
    assert hitmiss.classify({"truth": [0, 1], heading: ["[0.25]", "[0.75]"]}).summary["brier"] == 0.25**2


def test_a_predicted_range_is_not_taken_for_a_one_hot_row():
    assert hitmiss.classify({"truth": ["[0, 1]", "[1, 5]"], "pred": ["[0, 1]", "[0, 1]"]}).summary["accuracy"] == 0.5


def test_classes_name_the_places_of_a_one_hot_row():
    assert_labelled(hitmiss.classify({"truth": np.eye(3)[TRUTH], "pred": NAMES[PRED]}, classes=NAMES).summary)


def test_printed_scalars_in_lists_of_labels_and_as_scores(cli):
    rows = [list(np.array(row)) for row in (["cat", "fox (red)"], ["cat"])]
    pd.DataFrame({"truth": rows, "pred": rows[::-1]}).to_csv("table.csv")
    assert list(cli("classify", "table.csv", "--multilabel", "--json").json["classes"]) == ["cat", "fox (red)"]
    file("scores.csv", "truth,score\nnp.True_,tensor(0.75)\nnp.False_,np.float32(0.5)\n")
    assert summary_of(cli, "scores.csv")["brier"] == (0.25**2 + 0.5**2) / 2


@pytest.mark.parametrize("names", [["[CLS]", "[PAD]"], ["[0, 10]", "[10, 20]"], ["[0.0, 0.5]", "[0.5, 1.0]"]])
def test_classes_in_brackets_keep_their_names(names):
    assert hitmiss.classify({"truth": names, "pred": names}).classes == tuple(names)


@pytest.mark.parametrize("cells", [["[1 0 1]", "[0 1 0]"], ["['a', 'b']", "['a']"], ["[0.9, 0.1]", "[0.2, 0.8]"]])
def test_other_lists_never_become_class_names(cells):
    with pytest.raises(hitmiss.InputError, match="multilabel"):
        hitmiss.classify({"truth": cells, "pred": cells})


# Pipelines


def ranked(row):
    return [{"label": str(NAMES[place]), "score": float(row[place])} for place in np.argsort(-row)]


ANSWERS = list(map(ranked, SCORES))
ZERO_SHOT = [
    {"sequence": "text", "labels": [x["label"] for x in each], "scores": [x["score"] for x in each]} for each in ANSWERS
]


@pytest.mark.parametrize("answers", [ANSWERS, ZERO_SHOT], ids=["top_k=None", "zero-shot"])
def test_a_pipelines_scores_go_by_their_labels(answers, cli):
    pd.DataFrame({"label": NAMES[TRUTH]}).to_csv("truth.csv", index=False)
    assert_scored(summary_of(cli, "truth.csv", file("pred.json", json.dumps(answers, indent=1))))
    assert_scored(summary_of(cli, "truth.csv", file("pred.jsonl", "\n".join(map(json.dumps, answers)))))
    assert_scored(hitmiss.classify(NAMES[TRUTH], answers).summary)
    assert_scored(hitmiss.classify(NAMES[TRUTH], pd.Series(answers)).summary)
    frame = pd.DataFrame({"label": NAMES[TRUTH], "prediction": answers})
    frame.to_csv("one.csv"), frame.to_parquet("one.parquet"), frame.to_json("one.json", orient="records")
    for table in (frame, "one.csv", "one.parquet", "one.json"):
        assert_scored(hitmiss.classify(table).summary)


def test_a_pipelines_best_few_give_the_label_and_its_confidence():
    found = hitmiss.classify(NAMES[TRUTH], [each[:2] for each in ANSWERS]).to_dict()
    assert found["summary"] == hitmiss.classify(TRUTH, PRED, confidences=SCORES.max(axis=1)).summary
    assert "top_label_only" in [note["code"] for note in found["notes"]]


IS_SPAM = np.array([1, 1, 1, 0, 0, 0, 0, 1])
CHANCES = np.array([0.9, 0.8, 0.3, 0.1, 0.6, 0.2, 0.05, 0.7])
WORDS = np.array(["ham", "spam"])
SECOND_FILES = {
    "a pipeline's answer": (WORDS[(CHANCES > 0.5) * 1], np.maximum(CHANCES, 1 - CHANCES)),
    "the prediction and the positive class's score": (WORDS[(CHANCES > 0.5) * 1], CHANCES),
    "a copy of the truth": (WORDS[IS_SPAM], CHANCES),
    "the truth in other words": (IS_SPAM, CHANCES),
    "a placeholder": (-1, CHANCES),
}


@pytest.mark.parametrize("heading", ["label", "truth"])
@pytest.mark.parametrize("form", SECOND_FILES)
def test_a_label_beside_a_score_in_the_second_file(form, heading):
    labels, scores = SECOND_FILES[form]
    results = pd.DataFrame({"label": labels, "score": scores})
    found = hitmiss.classify({heading: WORDS[IS_SPAM]}, results, columns={"truth": heading}, positive="spam").summary
    assert (found["accuracy"], found["roc_auc"]) == pytest.approx((0.75, metrics.roc_auc_score(IS_SPAM, CHANCES)))


def test_a_pipelines_answer_beside_the_truth_or_among_three_classes(cli):
    best = pd.DataFrame([each[0] for each in ANSWERS])
    best.to_csv("pred.csv"), pd.DataFrame({"label": NAMES[TRUTH]}).to_csv("truth.csv")
    best.assign(truth=NAMES[TRUTH]).to_csv("one.csv")
    expected = hitmiss.classify(TRUTH, PRED, confidences=SCORES.max(axis=1)).summary
    assert summary_of(cli, "truth.csv", "pred.csv") == summary_of(cli, "one.csv") == pytest.approx(expected)


@pytest.mark.parametrize("labels", [["LABEL_1", "LABEL_0"], ["LABEL_0", "LABEL_0"]])
def test_a_pipelines_own_class_names_point_to_a_class_map(labels):
    results = pd.DataFrame({"label": labels, "score": [0.8, 0.9]})
    with pytest.raises(hitmiss.InputError, match="class_map="):
        hitmiss.classify({"label": [1, 0]}, results, columns={"truth": "label"})


def test_a_perfect_pipeline_is_not_told_from_a_copy_of_the_truth(cli):
    file("truth.csv", "label\n1\n0\n"), file("pred.csv", "label,score\n1,0.8\n0,0.9\n")
    assert "equals the truth" in cli("classify", "truth.csv", "pred.csv").err
    assert summary_of(cli, "truth.csv", "pred.csv", "--confidence", "score")["accuracy"] == 1
    assert summary_of(cli, "truth.csv", "pred.csv", "--score", "score")["accuracy"] == 0.5


# Excel and TSV


def test_a_workbook_gives_every_digit_of_its_visible_sheet(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        hidden, shown = book.add_worksheet(), book.add_worksheet()
        hidden.write_row(0, 0, ["truth", "pred"]), hidden.write_row(1, 0, [1, 0])
        for place, row in enumerate([["id", "truth", "score"], ["007", 1, 3e-12], ["7", 0, 2e-12], [8, True, 1e-12]]):
            shown.write_row(place, 0, row)
        shown.activate(), hidden.hide()
    found = hitmiss.classify(tmp_path / "book.xlsx", ids="id")
    assert found.curve()["threshold"].to_list()[1:] == [3e-12, 2e-12, 1e-12]
    assert sorted(found.errors()["item"]) == ["007", "8"]


@pytest.mark.parametrize("first", [1, 80], ids=["early", "past the first rows"])
@pytest.mark.parametrize("closing", ['a 5" disk', 'said he"', '"quoted" words', "no second mark"])
def test_a_stray_quotation_mark_swallows_no_row(first, closing, cli):
    texts = ["plain"] * 100
    texts[first], texts[first + 5] = '"Great value', closing
    rows = [f"{text}\t{place % 2}\t1" for place, text in enumerate(texts)]
    found = summary_of(cli, file("table.tsv", "\n".join(["text\tlabel\tpred", *rows])))
    assert (found["n"], found["tp"], found["fp"]) == (100, 50, 50)
    if closing != 'said he"':  # as CSV, that is one well-quoted cell
        table = file("table.csv", "\n".join(["text\tlabel\tpred", *rows]).replace("\t", ","))
        assert f"row {first + 2}: a quotation mark is never closed" in cli("classify", table).err


def test_a_quoted_cell_of_a_tsv_may_span_lines(cli):
    FRAME.assign(text='one\ntwo\tand "three"').to_csv("table.tsv", sep="\t")
    assert_labelled(summary_of(cli, "table.tsv"))


# Frames


@pytest.mark.parametrize("make", [pd.DataFrame, dict])
def test_changing_a_table_afterwards_changes_nothing(make):
    table = make({"truth": TRUTH.copy(), "pred": PRED.copy(), "site": np.arange(30) % 2 * 1.0})
    evaluation = hitmiss.classify(table)
    before = hitmiss.classify(TRUTH, PRED).by({"site": np.arange(30) % 2})
    if make is dict:
        table["site"][:] = 7
    else:
        table.loc[:, "site"] = 7.0
    assert evaluation.by("site").equals(before)


LARGE = [2**53, 2**53 + 1, None, 2**53 + 1]
NULLABLE = [
    pd.Series(LARGE, dtype="Int64"),
    pd.Series(LARGE, dtype="int64[pyarrow]"),
    pd.Series(LARGE, dtype="Int64").astype("category"),
    pl.Series(LARGE),
    pl.Series(LARGE).to_arrow(),
]


@pytest.mark.parametrize("values", NULLABLE)
def test_nullable_integers_keep_every_digit(values):
    table = {"truth": [1, 0, 1, 0], "pred": [1, 1, 0, 0], "user": values}
    frame = pd.DataFrame(table) if isinstance(values, pd.Series) else pl.DataFrame(table)
    for evaluation, by in [(hitmiss.classify(frame), "user"), (hitmiss.classify(frame), {"user": values})]:
        sizes = {name: each["n"] for name, each in evaluation.to_dict(by=by)["slices"]["user"].items()}
        assert sizes == {str(2**53): 1, str(2**53 + 1): 2, "(missing)": 1}


@pytest.mark.parametrize(("last", "are_probabilities"), [(1.00001, True), (-0.00001, True), (1.001, False)])
def test_a_probability_may_leave_its_range_by_rounding(last, are_probabilities):
    found = hitmiss.classify([1, 0, 0, 1], scores=[0.8, 0.3, last, last]).summary
    exact = hitmiss.classify([1, 0, 0, 1], scores=[0.8, 0.3, round(last), round(last)]).summary
    assert found == exact if are_probabilities else np.isnan(found["tp"])


FORKING = """
import multiprocessing, hitmiss
def count(_):
    try:
        return hitmiss.classify("table.csv").summary["n"]
    except hitmiss.InputError as error:
        return error
def in_a_worker():
    with multiprocessing.get_context("fork").Pool(1) as pool:
        print(pool.map_async(count, [0]).get(60)[0])
in_a_worker(), count(0), in_a_worker()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
def test_a_forked_worker_reads_a_table_or_gives_the_remedy(tmp_path):
    FRAME.to_csv(tmp_path / "table.csv")
    output = subprocess.run([sys.executable, "-c", FORKING], cwd=tmp_path, capture_output=True, text=True, check=True)
    before, after = output.stdout.splitlines()
    assert before == "30"
    assert after == "30" or 'get_context("spawn")' in after
