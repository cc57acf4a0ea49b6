import shlex
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy.special import logit
from sklearn.metrics import precision_score, recall_score

import hitmiss
from populations import production

TABLE = production(np.random.default_rng(1)).with_row_index("id")
ANIMALS = production(np.random.default_rng(2), classes=4)


def labelled(rows, table=TABLE):
    return rows.with_columns(truth=table["truth"].gather(rows["item"].cast(int)))


def half(rows):
    return rows.with_columns(truth=pl.when(pl.int_range(pl.len()) < len(rows) // 2).then("truth"))


def drawn(n=600, **options):
    return labelled(hitmiss.sample(TABLE.drop("truth"), n=n, **options))


def covers(estimate, whole, metrics):
    intervals = estimate["intervals"]["summary"]
    return all(intervals[name]["low"] <= whole.summary[name] <= intervals[name]["high"] for name in metrics)


def test_the_weights_add_up_and_give_scikit_learn_s_figures():
    rows = drawn(threshold=0.3)
    assert rows.columns == ["item", "id", "date", "score", "sample_stratum", "sample_weight", "truth"]
    assert rows["item"].n_unique() == 600 and rows["sample_weight"].sum() == pytest.approx(len(TABLE))
    found, sides = hitmiss.classify(rows), (rows["truth"], rows["score"] >= 0.3)
    assert found.threshold == 0.3 and found.summary["tp"] + found.summary["fp"] == pytest.approx(
        (TABLE["score"] >= 0.3).sum()
    )
    assert found.summary["recall"] == pytest.approx(recall_score(*sides, sample_weight=rows["sample_weight"]))
    assert found.summary["precision"] == pytest.approx(precision_score(*sides, sample_weight=rows["sample_weight"]))


def test_every_row_is_drawn_as_often_as_its_weight_says():
    scores = np.linspace(0, 1, 60) ** 3
    total = np.zeros(60)
    for seed in range(300):
        rows = hitmiss.sample(scores=scores, n=30, seed=seed)
        total[rows["item"].cast(int)] += rows["sample_weight"].to_numpy()
    assert total / 300 == pytest.approx(1, abs=0.35)


def test_the_draw_is_unrelated_to_data_made_from_the_same_seed():
    noise = np.random.default_rng(0).random(5000)
    rows = hitmiss.sample(scores=np.linspace(0, 1, 5000), n=300, seed=0)
    assert noise[rows["item"].cast(int)].mean() == pytest.approx(0.5, abs=0.06)


def test_only_the_order_of_the_scores_decides_the_rows():
    scores = TABLE["score"].to_numpy()
    items = hitmiss.sample(scores=scores, n=200)["item"]
    assert hitmiss.sample(scores=logit(scores), n=200, threshold=0)["item"].equals(items)
    assert hitmiss.sample(scores=logit(scores), n=200, logits=True)["item"].equals(items)
    assert hitmiss.sample(scores=-scores, n=200, threshold=-0.5, lower_is_positive=True)["item"].equals(items)


def test_half_a_sample_is_the_smaller_sample():
    assert hitmiss.classify(half(drawn(600))).summary == pytest.approx(hitmiss.classify(drawn(300)).summary)


def test_a_sample_is_topped_up_by_appending_a_larger_one():
    small, large = drawn(300), drawn(600)
    new_labels_only = large.with_columns(truth=pl.when(pl.int_range(600) >= 300).then("truth"))
    topped_up = pl.concat([small.reverse(), new_labels_only])
    assert hitmiss.classify(topped_up).summary == pytest.approx(hitmiss.classify(large).summary)
    with pytest.raises(hitmiss.InputError, match=r"row 300: the item '\d+' has another label than in the table, row 0"):
        hitmiss.classify(pl.concat([small, large.with_columns(truth=1 - pl.col("truth"))]))


def test_samples_of_two_sets_of_rows_join_and_merge():
    parts = [TABLE.filter(pl.col("date") == day) for day in ("2031-01-15", "2031-03-15")]
    samples = [
        labelled(hitmiss.sample(part.drop("truth"), n=n), part) for part, n in zip(parts, (100, 400), strict=True)
    ]
    whole = hitmiss.classify(pl.concat(samples)).summary
    assert sum(whole[name] for name in ("tp", "fp", "fn", "tn")) == pytest.approx(sum(map(len, parts)))
    assert hitmiss.merge(map(hitmiss.classify, samples)).summary == pytest.approx(whole)


AS_SAVED = {
    "sorted": lambda rows: rows.sort("score").write_csv("s.csv"),
    "semicolons": lambda rows: rows.write_csv("s.csv", separator=";", decimal_comma=True, include_bom=True),
    "whole weights": lambda rows: rows.with_columns(pl.col("sample_weight").round()).write_csv("s.csv"),
    "three digits": lambda rows: rows.with_columns(pl.col("sample_weight").round_sig_figs(3)).write_csv("s.csv"),
    "other columns": lambda rows: rows.select(reversed(rows.columns)).with_columns(remark=None).write_csv("s.csv"),
    "true and false": lambda rows: rows.with_columns(pl.col("truth") == 1).write_csv("s.csv"),
    "workbook": lambda rows: rows.write_excel("s.csv"),
}


@pytest.mark.parametrize("form", AS_SAVED)
def test_a_half_done_sample_may_be_saved_in_any_way(cli, form):
    rows = half(drawn(threshold=0.3))
    AS_SAVED[form](rows)
    path = Path("s.csv") if form != "workbook" else next(Path().glob("s.*"))
    assert cli("classify", path, "--json").json["summary"] == pytest.approx(hitmiss.classify(rows).summary)


def test_deleted_rows_are_refused_until_the_user_says_which_they_were():
    rows = half(drawn())
    with pytest.raises(hitmiss.InputError, match=r"has lost rows.*partial_labels=True"):
        hitmiss.classify(rows.drop_nulls("truth"))
    expected = hitmiss.classify(rows).summary
    assert hitmiss.classify(rows.drop_nulls("truth"), partial_labels=True).summary == pytest.approx(expected)
    with pytest.raises(hitmiss.InputError, match="lost every row of part"):
        hitmiss.classify(drawn().filter(pl.col("score") >= 0.5), partial_labels=True)


def test_the_labels_may_come_back_in_a_file_of_their_own():
    rows = half(drawn(threshold=0.3))
    labels, sent = rows.drop_nulls("truth").select("item", label="truth").reverse(), rows.with_columns(truth=None)
    assert hitmiss.classify(labels, sent, ids="item").summary == pytest.approx(hitmiss.classify(rows).summary)


def test_a_sample_without_its_weights_or_under_other_strata_is_refused():
    with pytest.raises(hitmiss.InputError, match="no column 'sample_weight'"):
        hitmiss.classify(drawn().drop("sample_weight"))
    with pytest.raises(hitmiss.InputError, match="Leave out strata="):
        hitmiss.classify(drawn(), strata="date")


def test_labels_on_the_flagged_rows_alone_give_only_precision():
    rows = drawn()
    found = hitmiss.classify(rows.with_columns(truth=pl.when(pl.col("score") >= 0.5).then("truth"))).summary
    assert found["precision"] == pytest.approx(hitmiss.classify(rows).summary["precision"]) and np.isnan(
        found["recall"]
    )


def test_a_slice_without_unflagged_rows_does_not_claim_its_recall():
    rows = drawn()
    north = (rows["score"] >= 0.5) & (pl.int_range(600, eager=True) % 2 == 0)
    found = hitmiss.classify(rows.with_columns(north=north)).by("north").filter(value="true")
    assert found["recall"].item() == 1 and found["recall_low"].item() < 0.8


@pytest.mark.parametrize(("table", "metrics"), [(TABLE, ("precision", "recall")), (ANIMALS, ("accuracy",))])
def test_a_margin_is_met_without_many_labels_to_spare(table, metrics):
    widest = []
    for seed in range(8):
        rows = labelled(hitmiss.sample(table.drop("truth"), margin=0.04, seed=seed), table)
        found = hitmiss.classify(rows).to_dict()["intervals"]["summary"]
        widest.append(max(found[name]["high"] - found[name]["low"] for name in metrics) / 2)
    assert np.mean(widest) == pytest.approx(0.04, rel=0.15)


NAMED = TABLE.select("id", truth=pl.col("truth").replace_strict({0: "ham", 1: "spam"}), p="score")
SAID = pl.when(pl.col("p") > 0.2).then(pl.lit("spam")).otherwise(pl.lit("ham"))
VECTORS = ANIMALS.select("truth", score=pl.concat_list(pl.col("^score_.*$")))
INPUTS = {
    "a named score": (NAMED, "--score p --positive spam --threshold 0.2"),
    "labels and scores": (NAMED.select("truth", pred=SAID, score="p"), "--positive spam"),
    "labels alone": (NAMED.select("truth", pred=SAID), ""),
    "labels and confidences": (
        NAMED.select("truth", pred=SAID, sure=0.5 + abs(pl.col("p") - 0.2) / 2),
        "--confidence sure",
    ),
    "columns of scores": (ANIMALS, ""),
    "abstaining": (ANIMALS, "--threshold 0.8"),
    "lists of scores": (VECTORS, ""),
    "many classes": (production(np.random.default_rng(3), classes=30, rows=5000), ""),
}


@pytest.mark.parametrize("name", INPUTS)
def test_the_printed_command_measures_the_whole_table(cli, name):
    table, options = INPUTS[name]
    table.write_parquet("all.parquet")
    table.drop("truth").write_parquet("scores.parquet")
    result = cli("sample", "scores.parquet", "-n", 800, "--out", "s.csv", *options.split())
    assert result.status == 0, result.err
    labelled(pl.read_csv("s.csv"), table).write_csv("s.csv")
    found = cli(*shlex.split(result.out.splitlines()[-1])[1:], "--level", 0.999, "--json").json
    whole = cli("classify", "all.parquet", *options.split(), "--json").json
    interval = found["intervals"]["summary"]["accuracy"]
    assert interval["low"] <= whole["summary"]["accuracy"] <= interval["high"] < interval["low"] + 0.13
    assert (found["task"], found["threshold"]) == (whole["task"], whole["threshold"])


def test_arrays_of_class_scores_take_the_classes_names():
    scores = ANIMALS.select("^score_.*$").to_numpy()
    rows = hitmiss.sample(scores=scores, classes=list("dcba"), ids=[f"r{x}" for x in range(len(scores))], n=50)
    assert rows.columns[:5] == ["item", "score_d", "score_c", "score_b", "score_a"]
    assert rows["score_c"].to_list() == scores[rows["item"].str.slice(1).cast(int), 1].tolist()


def test_the_users_columns_stay_text_and_keep_out_of_the_way(cli):
    TABLE.head(200).with_columns(note=pl.lit("=1+1"), item=pl.lit("007"), sample_weight=2).write_csv("in.csv")
    result = cli("sample", "in.csv", "-n", 30, "--out", "s.csv")
    row = pl.read_csv("s.csv", infer_schema=False).row(0, named=True)
    assert (row["note"], row["input_item"], row["input_sample_weight"], row["truth"]) == ("'=1+1", "007", "2", None)
    assert "left empty" in result.err


def test_neither_the_input_nor_a_labelled_sample_is_overwritten(cli):
    TABLE.drop("truth").write_csv("in.csv")
    assert "also an input" in cli("sample", "in.csv", "-n", 50, "--out", "in.csv").err
    assert [cli("sample", "in.csv", "-n", n, "--out", "s.csv").status for n in (50, 60)] == [0, 0]
    half(drawn()).write_csv("s.csv")
    before = Path("s.csv").read_bytes()
    assert "holds labels" in cli("sample", "in.csv", "-n", 70, "--out", "s.csv").err
    assert Path("s.csv").read_bytes() == before


@pytest.mark.parametrize("scores", [[0.2], [0.9] * 40, [0.1] * 40, [0.1, 0.9] * 20])
@pytest.mark.parametrize("size", [{"n": 100}, {"margin": 0.001}])
def test_a_small_or_constant_table_is_taken_whole(scores, size):
    with pytest.warns(UserWarning, match="holds all"):
        assert hitmiss.sample(scores=scores, **size)["sample_weight"].to_list() == [1] * len(scores)


@pytest.mark.parametrize(
    ("keywords", "says"),
    [
        ({}, "Give either"),
        ({"n": 50, "margin": 0.1}, "Give either"),
        ({"n": 5}, "at least 24"),
        ({"n": -5}, "at least 24"),
        ({"margin": 5}, "0.05 for 5 points"),
        ({"n": 50, "scores": 10 * TABLE["score"]}, "Give the threshold="),
        ({"n": 50, "scores": [0.1, None]}, "row 1.*missing"),
        ({"n": 50, "scores": None}, "nothing to draw"),
        ({"n": 50, "pred": [1]}, "differ in length"),
    ],
)
def test_refusals(keywords, says):
    with pytest.raises(hitmiss.InputError, match=says):
        hitmiss.sample(**{"scores": TABLE["score"]} | keywords)


def test_a_sample_without_labels_gives_no_estimate():
    with pytest.raises(hitmiss.InputError, match="No row of the table has a true label"):
        hitmiss.classify(hitmiss.sample(scores=TABLE["score"], n=50))


def test_a_new_model_is_measured_on_the_same_sample():
    rows, better = drawn(), TABLE.select("id", score=(pl.col("score") + pl.col("truth")) / 2)
    found = hitmiss.classify(rows, better, ids="id").to_dict()
    assert covers(found, hitmiss.classify(TABLE["truth"], scores=better["score"]), ("precision", "recall"))
    assert hitmiss.compare(hitmiss.classify(rows, ids="id"), hitmiss.classify(rows, better, ids="id")).difference[
        "fixed"
    ]


def population_of(evaluation):
    return sum(evaluation.summary[name] for name in ("tp", "fp", "fn", "tn"))


@pytest.mark.parametrize("ids", ["id", None])
@pytest.mark.parametrize("output", [pl.col("score"), (pl.col("score") >= 0.5).alias("pred")], ids=["score", "pred"])
def test_a_top_up_from_the_same_rows_in_another_order_stands_for_them_once(ids, output):
    tables = (TABLE, TABLE.sort("score"))
    samples = [hitmiss.sample(x.select("id", output), n=n, ids=ids) for x, n in zip(tables, (300, 600), strict=True)]
    samples = [rows.with_columns(truth=TABLE["truth"].gather(rows["id"])) for rows in samples]
    appended = hitmiss.classify(pl.concat(samples))
    assert population_of(appended) == pytest.approx(len(TABLE))
    assert hitmiss.merge(map(hitmiss.classify, samples)).summary == pytest.approx(appended.summary)


@pytest.mark.parametrize("ids", ["id", None])
def test_a_sample_merged_with_its_top_up_is_the_top_up(ids, tmp_path):
    small, large = (hitmiss.classify(drawn(n), ids=ids) for n in (300, 600))
    hitmiss.merge([small, large]).save(tmp_path / "saved")
    assert hitmiss.load(tmp_path / "saved").summary == pytest.approx(large.summary)


def test_samples_of_the_same_rows_in_other_strata_are_refused():
    with pytest.raises(hitmiss.InputError, match="count those twice"):
        hitmiss.classify(pl.concat([drawn(threshold=0.3), drawn(threshold=0.6)]), threshold=0.5)


def test_rows_whose_ids_a_spreadsheet_rounded_stay_apart():
    expected, rounded = hitmiss.classify(drawn()).summary, pl.col("item").str.slice(0, 1) + ".05232E+11"
    assert hitmiss.classify(drawn().with_columns(rounded)).summary == pytest.approx(expected)
    topped_up = pl.concat([drawn(300).with_columns(pl.col("score").round_sig_figs(9)), drawn()]).with_columns(rounded)
    counts = hitmiss.classify(topped_up).summary
    assert (counts["n"], counts["recall"]) == (600, pytest.approx(expected["recall"]))


def test_files_joined_end_to_end_are_one_sample(cli):
    Path("both.csv").write_text(drawn(300).write_csv() + drawn().write_csv())
    assert cli("classify", "both.csv", "--json").json["summary"] == pytest.approx(hitmiss.classify(drawn()).summary)


@pytest.mark.parametrize(
    ("scores", "said"),
    [
        (1 - TABLE["score"], {"lower_is_positive": True}),
        (logit(TABLE["score"]), {"logits": True, "threshold": 0.3}),
        (1 - TABLE["score"], {"positive": 0}),
    ],
)
def test_a_sample_remembers_what_its_scores_mean(scores, said):
    rows = labelled(hitmiss.sample(scores=scores, n=600, **said))
    found, whole = hitmiss.classify(rows), hitmiss.classify(TABLE["truth"], scores=scores, **said)
    assert found.summary == hitmiss.classify(rows, **said).summary
    assert found.summary["recall"] == pytest.approx(whole.summary["recall"], abs=0.1)


def test_the_rows_to_label_next_are_the_topmost_items():
    rows = drawn().with_columns(truth=pl.when(pl.col("score") >= 0.5).then("truth"))
    message = hitmiss.classify(rows).to_dict()["notes"][-1]["message"]
    assert f"{(TABLE['score'] < 0.5).sum():,} rows" in message
    assert all(repr(item) in message for item in rows.filter(pl.col("truth").is_null())["item"][:5])
