import json
import os
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import polars as pl
import pytest
from distributed import Client, LocalCluster

import hitmiss
from samples import as_coco, assert_same, boxes, labels

AREAS = ("roc_auc", "ap", "partial_auc")


def table_of(task, n=3000):
    truth, scores = labels(task, 0, n).values()
    if task == "binary":
        return pl.DataFrame({"truth": truth, "score": scores}).sort("truth")  # so that most parts hold one class
    columns = {f"score_{k}": scores[:, k] for k in range(4)}
    if task == "multiclass":
        return pl.DataFrame({"truth": truth, **columns}).sort("truth")
    return pl.DataFrame({f"true_{k}": truth[:, k] for k in range(4)} | columns)


def written(table, folder, parts=11):
    for place, part in enumerate(table.iter_slices(-(-len(table) // parts))):
        part.write_parquet(folder / f"part-{place}.parquet")
    table.clear().write_parquet(folder / "part-empty.parquet")
    return str(folder / "part-*.parquet")


def settings_for(task):
    return {"multilabel": True, "columns": {"truth_prefix": "true_"}} if task == "multilabel" else {}


@pytest.fixture(scope="module")
def client():
    settings = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.mark.parametrize("task", ["binary", "multiclass", "multilabel"])
def test_files_and_dask_frames_equal_one_table(task, tmp_path):
    table, settings = table_of(task), settings_for(task)
    whole = hitmiss.classify(table, **settings)
    for source in (written(table, tmp_path), dd.from_pandas(table.to_pandas(), npartitions=5)):
        found = hitmiss.classify(source, **settings)
        assert found.to_dict() == whole.to_dict()
        assert found.errors().equals(whole.errors())


@pytest.mark.parametrize("threshold", [None, 0.4])
@pytest.mark.parametrize("task", ["binary", "multiclass", "multilabel"])
def test_a_summary_of_few_distinct_scores_is_exact(task, threshold, tmp_path):
    table, settings = table_of(task), settings_for(task) | {"threshold": threshold}
    hitmiss.classify(written(table, tmp_path), keep_rows=0, **settings).save(tmp_path / "summary")
    found = hitmiss.load(tmp_path / "summary")
    whole = hitmiss.classify(table, **settings).to_dict(calibration=True)
    assert_same(found.to_dict(calibration=True), whole, but=("notes", "bounds", "intervals"))
    assert_same(found.to_dict()["intervals"]["classes"], whole["intervals"]["classes"])
    assert "summarised" in str(found)
    with pytest.raises(hitmiss.InputError, match="keep_rows="):
        found.errors()


@pytest.mark.parametrize(
    "options",
    [
        "--lower-is-positive",
        "--lower-is-positive --threshold 0.3",
        "--lower-is-positive --logits --max-fpr 0.3",
        "--lower-is-positive --target-recall 0.8",
        "--lower-is-positive --cost-fp 1 --cost-fn 4",
        "--lower-is-positive --budget 500",
        "--max-fpr 0.2",
        "--max-fpr 1 --positive 0",
    ],
)
def test_a_summary_obeys_each_option_and_keeps_it_when_saved(cli, options, tmp_path):
    table = table_of("binary").with_columns(score=(1 - pl.col("score")).round(1).cast(pl.Float32))
    command = ["classify", written(table, tmp_path), *options.split(), "--json"]
    whole, found = cli(*command).json, cli(*command, "--keep-rows", 0, "--save", "summary").json
    whole.get("decision", {}).pop("held_out", None)  # it needs the rows
    assert_same(found, whole, but=("notes", "bounds", "intervals"))
    assert_same(cli("show", "summary", "--json").json["summary"], whole["summary"])


def test_a_falling_marker_is_counted_exactly_at_a_threshold_inside_a_bin(tmp_path):
    rng = np.random.default_rng(0)
    table = pl.DataFrame({"truth": rng.random(600_000) < 0.5, "score": rng.uniform(0.3, 0.7, 600_000)})
    table[0, "score"], table[1, "score"] = 0.4321 - 1e-12, 0.4321 + 1e-12
    found = hitmiss.classify(written(table, tmp_path, 2), keep_rows=0, lower_is_positive=True, threshold=0.4321)
    assert found.summary["tp"] == len(table.filter("truth", pl.col("score") <= 0.4321))


@pytest.mark.parametrize("weighted", [False, True])
def test_a_summary_of_many_scores_brackets_the_areas_and_keeps_the_counts(weighted, tmp_path):
    rng = np.random.default_rng(0)
    truth = rng.random(700_000) < 0.1
    table = pl.DataFrame(
        {"truth": truth, "score": 1 / (1 + np.exp(rng.normal(2 - 2 * truth))), "w": rng.random(len(truth))}
    )
    settings = {"threshold": 0.31, "max_fpr": 0.2, "weights": "w" if weighted else None}
    whole = hitmiss.classify(table, **settings)
    summary = hitmiss.classify(written(table, tmp_path), keep_rows=0, **settings)
    found = summary.to_dict()
    assert len(summary.curve()) <= 2**18 + 1
    assert_same(summary.summary, whole.summary, tolerance=1e-10, but=AREAS)
    for name in AREAS:
        bounds = found["bounds"]["summary"][name]
        assert bounds["low"] < whole.summary[name] < bounds["high"] < bounds["low"] + 1e-4
    assert bool(found["intervals"]["summary"]) != weighted

    chosen = summary.choose_threshold(cost_fp=1, cost_fn=5)
    assert_same(summary.at(chosen.threshold).summary, whole.at(chosen.threshold).summary, 1e-10, but=AREAS)
    with pytest.raises(hitmiss.InputError, match="not known exactly"):
        for score in table["score"][:50]:
            summary.at(score).to_dict()


def test_summaries_merge_however_the_rows_were_split(tmp_path):
    rng = np.random.default_rng(0)
    table = pl.DataFrame({"truth": rng.random(600_000) < 0.5, "score": rng.normal(size=600_000)})
    written(table, tmp_path, parts=3)
    parts = [hitmiss.classify(tmp_path / f"part-{place}.parquet", keep_rows=0) for place in (2, 0, 1)]
    table.write_parquet(tmp_path / "whole.parquet")
    assert hitmiss.merge(parts).curve().equals(hitmiss.classify(tmp_path / "whole.parquet", keep_rows=0).curve())


def test_what_one_part_holds_decides_for_all(tmp_path):
    table = table_of("binary")
    table[2999, "score"] = 1.5
    found = hitmiss.classify(written(table, tmp_path), keep_rows=0)
    assert_same(found.summary, hitmiss.classify(table).summary)
    assert found.threshold is None and "brier" not in found.summary


def test_a_bad_row_is_named_with_its_file(cli, client, tmp_path):
    table = table_of("binary", 1100)
    table[304, "score"] = None
    result = cli("classify", written(table, tmp_path), "--scheduler", client.scheduler.address)
    assert result.status == 2 and "part-3.parquet, row 5" in result.err


def test_shards_of_images_on_a_cluster_of_its_own(cli):
    truth, pred = boxes(0, images=30)
    for shard in range(3):
        for side, content in zip(("truth", "pred"), as_coco(truth[shard::3], pred[shard::3]), strict=True):
            Path(f"{side}-{shard}.json").write_text(json.dumps(content))
    found = cli("detect", "truth-*.json", "pred-*.json", "--only", "1,5", "--scheduler", "local", "--json").json
    assert found == hitmiss.detect(truth, pred, only=[1, 5]).to_dict()
    assert "as many" in cli("detect", "truth-*.json", "pred-[01].json").err


@pytest.mark.parametrize("keep_rows", [None, 0])
def test_the_answer_is_exact_though_a_worker_is_killed(client, keep_rows, tmp_path):
    table, visits = table_of("binary"), tmp_path / "visits"

    def fatal_on_a_later_visit(part):
        if 1500 in part.index:
            with visits.open("a") as log:
                print(os.getpid(), file=log)
            if len(visits.read_text().split()) == 2:  # the first visit only counts the rows
                os.kill(os.getpid(), 9)
        return part

    frame = dd.from_pandas(table.to_pandas(), npartitions=20)
    found = hitmiss.classify(
        frame.map_partitions(fatal_on_a_later_visit, meta=frame), scheduler=client, keep_rows=keep_rows
    )
    _, killed, heir, *_ = visits.read_text().split()
    assert killed != heir
    assert_same(found.summary, hitmiss.classify(table).summary)


def test_a_summary_keeps_the_warnings_on_the_scores(tmp_path):
    for part, weight in enumerate((1, 0)):
        pl.DataFrame({"truth": [0, 1], "score": [1.0, 0.0], "w": weight}).write_parquet(tmp_path / f"{part}.parquet")
    found = hitmiss.classify(str(tmp_path / "*.parquet"), weights="w", keep_rows=1).to_dict()
    assert {"hard_scores", "auc_below_chance"} <= {note["code"] for note in found["notes"]}
    assert (found["summary"]["n"], found["summary"]["brier"]) == (4, 1)


def test_a_summary_averages_the_chosen_classes(client, tmp_path):
    files = written(table_of("multiclass"), tmp_path)
    whole = hitmiss.classify(table_of("multiclass"), only=[0, 2]).to_dict()
    hitmiss.classify(files, only=[0, 2], scheduler=client, keep_rows=0).save(tmp_path / "run")
    summary = hitmiss.load(tmp_path / "run").to_dict()
    for section in ("classes", "macro", "micro"):
        assert_same(summary[section], whole[section])


def test_a_summary_refuses_what_the_rows_would_and_logits_that_it_cannot_rank(client, tmp_path):
    table = table_of("binary").with_columns(pred=(pl.col("score") >= 0.5).cast(int))
    confidences = table.with_columns(score=0.5 + (pl.col("score") - 0.5).abs())
    with pytest.raises(hitmiss.InputError, match="confidences="):
        hitmiss.classify(written(confidences, tmp_path), scheduler=client, keep_rows=0)
    huge = written(table.with_columns(score=200 * (pl.col("score") - 0.5)), tmp_path)
    with pytest.raises(hitmiss.InputError, match="logits"):
        hitmiss.classify(huge, logits=True, scheduler=client, keep_rows=0)
