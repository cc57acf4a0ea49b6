import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import hitmiss
from samples import as_coco, boxes, evaluation, labels


def write_scenes():
    for name, content in zip(("truth.json", "pred.json"), as_coco(*boxes(0)), strict=True):
        Path(name).write_text(json.dumps(content))


def write_scores():
    truth, scores = labels("binary", 0).values()
    pl.DataFrame({"truth": truth, "score": scores}).write_csv("scores.csv")


def test_the_command_prints_what_python_returns(cli):
    write_scores()
    write_scenes()
    assert cli("classify", "scores.csv", "--json").json == evaluation("binary").to_dict()
    assert cli("detect", "truth.json", "pred.json", "--json").json == evaluation("detection").to_dict()
    printed = cli("classify", "scores.csv").out.strip()
    assert str(evaluation("binary")).startswith(printed.replace("Columns: truth, score.\n\n", ""))


@pytest.mark.parametrize("classes", [3, 12, 1000, 1001])
def test_tables_fit_80_columns(cli, classes):
    rng = np.random.default_rng(0)
    names = np.array([f"a class with a very long name indeed, number {k}" for k in range(classes)])
    truth = np.arange(30_000) % classes
    pred = np.where(rng.random(30_000) < 0.3 + 0.6 * (truth != 2), truth, rng.integers(0, classes, 30_000))
    pl.DataFrame({"truth": names[truth], "pred": names[pred]}).write_csv("many.csv")
    lines = cli("classify", "many.csv").out.splitlines()
    assert max(map(len, lines)) <= 80 and len(lines) < 120
    assert any("number 2 " in line for line in lines)  # the worst class
    assert any("--json" in line for line in lines) == (classes > 12)
    assert ("pairs" in cli("classify", "many.csv", "--json").json["confusion"]) == (classes > 1000)


def test_the_headline_names_what_was_sought():
    truth, pred = ([image | {"labels": ["ball"] * len(image["labels"])} for image in side] for side in boxes(0))
    found = hitmiss.detect(truth, pred)
    summary = found.summary
    assert (
        f"Found {summary['tp']} of {summary['tp'] + summary['fn']} 'ball' objects: recall {summary['recall']:.1%}"
        in str(found)
    )


def test_errors_are_written_with_their_boxes(cli):
    write_scenes()
    summary = cli("detect", "truth.json", "pred.json", "--errors", "errors.csv", "--json").json["summary"]
    errors = pl.read_csv("errors.csv")
    assert len(errors) == summary["fp"] + summary["fn"]
    assert {"item", "file_name", "kind", "truth", "pred", "score", "cause", "x1", "y2"} <= set(errors.columns)


def test_hard_labels_given_as_scores_get_a_note(cli):
    Path("hard.csv").write_text("truth,score\n1,1\n0,0\n1,0\n")
    assert "hard labels" in cli("classify", "hard.csv").err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("classify absent.csv", "absent.csv"),
        ("classify scores.csv --truth lable", "no column 'lable'"),
        ("classify scores.csv --treshold 0.5", "--threshold"),
        ("classify scores.csv --threshold high", "neither a number"),
        ("classify scores.csv --errors scores.csv", "overwrite"),
        ("classify scores.csv --json --markdown", "Give one"),
        ("classify scores.csv --level 95", "between 0 and 1"),
        ("detect truth.json broken.json", "not valid JSON"),
        ("detect truth.json pred.json --iou 50", "--iou"),
        ("counts --tp 1 --fp -1 --fn 0", "negative"),
        ("counts --tp 1 --fp nan --fn 0", "--fp"),
        ("counts --tp 1 --fp 1", "--fn"),
        ("counts --tp 1 --fp 1 --fn 1 --errors errors.csv", "needs the items"),
        ("evaluate", "classify"),
    ],
)
def test_bad_input_is_exit_2_with_its_cause(cli, arguments, cause):
    write_scores()
    write_scenes()
    Path("broken.json").write_text(Path("pred.json").read_text()[:200])
    result = cli(*arguments.split())
    assert (result.status, result.out) == (2, "")
    assert cause in result.err


@pytest.mark.parametrize(
    ("arguments", "spared"),
    [
        ("--help", {"numpy"}),
        ("counts --tp 1 --fp 2 --fn 3", {"polars", "scipy", "rich", "altair"}),
        ("detect truth.json pred.json --json", {"polars", "scipy", "PIL", "altair"}),
    ],
)
def test_a_command_loads_only_the_libraries_that_it_needs(cli, arguments, spared):
    write_scenes()
    command = [sys.executable, "-X", "importtime", "-m", "hitmiss", *arguments.split()]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "hitmiss" in loaded and not loaded & spared


def test_every_public_name_loads():
    assert [getattr(hitmiss, name).__name__ for name in hitmiss.__all__] == hitmiss.__all__
