"""No output destroys or joins an input, and a failure to write is a clear error that loses nothing."""

import json
import os
import stat
import subprocess
import sys
import zipfile
from pathlib import Path

import polars as pl
import pytest
from PIL import Image

import hitmiss

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX permissions, limits or shell")
FAILING_GATE = "counts --tp 1 --fp 2 --fn 3 --require 'recall > 0.9'"


@pytest.fixture
def inputs(cli):
    """Fills the folder in which `cli` runs."""
    for folder in ("parts/deep", "truth", "pred", "images/val", "labels/val", "store", "shard-1"):
        Path(folder).mkdir(parents=True)
    table = pl.DataFrame({"truth": [0, 1, 1], "pred": [0, 1, 0]})
    for name in ("parts/a.parquet", "parts/deep/b.parquet"):
        table.write_parquet(name)
    table.write_csv("rows.csv")
    for name in ("truth/a.txt", "store/b.txt", "shard-1/a.txt", "labels/val/a.txt"):
        Path(name).write_text("0 0.5 0.5 0.2 0.2\n")
    Path("pred/a.txt").write_text("0 0.2 0.2 0.2 0.2 0.9\n")
    Path("truth/b.txt").symlink_to("../store/b.txt")
    Path("data.yaml").write_text("val: images/val\ntest: test.txt\nnames: [ball]\n")
    Path("test.txt").write_text("images/val/a.png\n")
    Path("shortcut").symlink_to("parts")
    for name in ("a", "b"):
        Image.new("RGB", (40, 40)).save(f"images/val/{name}.png")


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("classify parts/*.parquet --errors parts/a.parquet", "overwrite"),
        ("classify parts/**/*.parquet --save parts/deep/b.parquet", "overwrite"),
        ("classify shortcut/*.parquet --errors parts/a.parquet", "overwrite"),
        ("classify parts/*.parquet --errors parts/errors.parquet", "next time"),
        ("classify shortcut/../parts/[a-z]*.parquet --errors shortcut/errors.parquet", "next time"),
        ("classify parts/**/*.parquet --errors parts/new/newer/errors.parquet", "next time"),
        ("classify parts --errors parts/errors.parquet", "next time"),
        ("classify parts/a.parquet --train rows.csv --review rows.csv", "overwrite"),
        ("classify rows.csv --errors out --save ./out", "also --"),
        ("detect truth pred --errors truth/a.txt", "overwrite"),
        ("detect truth pred --report pred/../pred/a.txt", "overwrite"),
        ("detect truth pred --errors store/b.txt", "overwrite"),
        ("detect truth pred --errors pred/errors.txt", "next time"),
        ("detect truth pred --train store --errors store/errors.txt", "next time"),
        ("detect shard-* pred --errors shard-1/a.txt", "overwrite"),
        ("detect shard-* pred --errors shard-errors/errors.csv", "next time"),
        ("detect truth pred --images images --save images/val/a.png", "overwrite"),
        ("detect truth pred --images images --plots images/plots", "next time"),
        ("detect data.yaml pred --errors labels/val/a.txt", "overwrite"),
        ("detect data.yaml pred --errors test.txt", "overwrite"),
        ("detect data.yaml pred --errors labels/val/b.txt", "next time"),
        ("detect truth pred --train data.yaml --plots images/val", "next time"),
    ],
)
def test_an_output_that_would_harm_an_input_is_refused(cli, inputs, command, cause):
    before = contents()
    result = cli(*command.split())
    assert (result.status, result.out) == (2, "")
    assert cause in result.err
    assert contents() == before


@pytest.mark.parametrize(
    "command",
    [
        "classify parts/*.parquet --errors parts/errors.csv",
        "classify parts/*.parquet --errors parts/deep/errors.parquet",
        "classify rows.csv --truth truth --errors truth/errors.txt",  # here `truth` is a column
        "detect truth pred --errors truth/errors.csv",
        "detect truth pred --images images --errors images/errors.json",
        "detect data.yaml pred --errors errors.txt",
        "detect truth pred --errors truth-errors.txt",
    ],
)
def test_an_output_beside_the_inputs_can_be_written_again_and_again(cli, inputs, command):
    first, second = cli(*command.split(), "--json"), cli(*command.split(), "--json")
    assert first.json == second.json
    assert Path(command.split()[-1]).is_file()


@posix_only
@pytest.mark.parametrize("mode", [0o600, 0o664, 0o400], ids=oct)
@pytest.mark.parametrize("option", ["--errors", "--save"])
def test_overwriting_keeps_the_permissions(cli, inputs, option, mode):
    Path("out").write_text("old")
    Path("out").chmod(mode)
    assert cli("classify", "rows.csv", option, "out").status == 0
    assert Path("out").read_bytes() != b"old"
    assert stat.S_IMODE(Path("out").stat().st_mode) == mode


def test_a_new_file_has_the_usual_permissions(cli, inputs):
    assert cli("classify", "rows.csv", "--errors", "out").status == 0
    assert Path("out").stat().st_mode == Path("rows.csv").stat().st_mode


@posix_only
@pytest.mark.parametrize(
    "output", ["--errors out.csv", "--errors out.parquet", "--errors out.json", "--errors out.jsonl", "--save out"]
)
def test_a_write_that_runs_out_of_room_leaves_the_old_file(cli, inputs, output):
    import resource

    option, name = output.split()
    Path(name).write_text("old")
    before, limits = contents(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10, limits[1]))
    try:
        result = cli("classify", "rows.csv", option, name)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (result.status, result.out) == (2, "")
    assert f"Cannot write {name}" in result.err
    assert contents() == before


def in_a_shell(command):
    """Output is buffered, as it is for most users."""
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}
    shell = ["sh", "-c", f'"$0" -m hitmiss {command}', sys.executable]
    return subprocess.run(shell, capture_output=True, text=True, env=environment)


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (f"{FAILING_GATE} >/dev/full", "No space left"),
        ("--help >/dev/full", "No space left"),
        (f"{FAILING_GATE} >&-", "Standard output is closed"),
        ("matrix - <&-", "standard input"),
    ],
)
def test_an_unusable_stream_is_an_error_and_not_a_failed_gate(command, cause):
    done = in_a_shell(command)
    assert done.returncode == 2
    (line,) = done.stderr.splitlines()
    assert line.startswith("error: ") and cause in line


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
@pytest.mark.parametrize(("redirection", "status"), [("2>&-", 1), ("2>/dev/full", 2)])
def test_the_results_stay_clean_without_standard_error(redirection, status):
    done = in_a_shell(f"{FAILING_GATE} --json {redirection}")
    assert done.returncode == status
    assert done.stdout.startswith("{") and done.stdout.endswith("}\n")


@pytest.mark.parametrize("output", ["parts/000000_0", "parts/errors.csv"])
def test_nothing_is_written_into_a_folder_of_parquet_parts(cli, output):
    Path("parts").mkdir()
    pl.DataFrame({"truth": [1, 0], "pred": [1, 1]}).write_parquet("parts/000000_0")  # as Hive names a part
    assert cli("classify", "parts", "--errors", output).status == 2
    assert cli("classify", "parts", "--json").json["summary"]["n"] == 2


@pytest.fixture
def saved(cli, inputs, monkeypatch):
    """Saved evaluations, in a folder that is then the working one."""
    Path("mine.csv").write_text("id,truth\na,0\nb,1\n")
    Path("theirs, too.csv").write_text("id,truth\nc,0\nd,1\n")
    Path("scores.csv").write_text("id,score\na,0.2\nb,0.3\n")
    Path("more.csv").write_text("id,score\nc,0.2\nd,0.9\n")
    Path("meta.csv").write_text("id,site\na,x\nb,y\n")
    for command in (
        ["classify", "mine.csv", "scores.csv", "--id", "id", "--meta", "meta.csv", "--save", "runs/one"],
        ["classify", "theirs, too.csv", "more.csv", "--id", "id", "--save", "runs/two"],
        ["classify", "mine.csv", "scores.csv", "--id", "id", "--save", "runs/plain"],
        ["merge", "runs/plain", "runs/two", "--save", "runs/both"],
        ["classify", "parts/*.parquet", "--save", "runs/parts"],
        ["detect", "data.yaml", "pred", "--save", "runs/boxes"],
    ):
        assert cli(*command).status == 0
    monkeypatch.chdir("runs")


@pytest.mark.parametrize(
    ("command", "path"),
    [
        ("show one --label-issues", "mine.csv"),
        ("show one --errors", "scores.csv"),
        ("show one --save", "meta.csv"),
        ("show both --errors", "theirs, too.csv"),
        ("show both --errors", "more.csv"),
        ("show parts --errors", "parts/a.parquet"),
        ("show boxes --errors", "labels/val/a.txt"),
        ("show boxes --report", "pred/a.txt"),
        ("show boxes --save", "images/val/a.png"),
        ("merge plain two --errors", "more.csv"),
        ("compare plain one --errors", "meta.csv"),
        ("pick one ../more.csv -n 1 --out", "mine.csv"),
    ],
)
def test_the_inputs_of_a_saved_evaluation_are_spared(cli, saved, command, path):
    before = Path("..", path).read_bytes()
    result = cli(*command.split(), Path("..", path))
    assert result.status == 2 and "would overwrite" in result.err
    assert Path("..", path).read_bytes() == before


def test_a_file_of_an_inputs_name_in_another_folder_is_no_input(cli, saved):
    Path("scores.csv").write_text("old")
    assert cli("show", "one", "--errors", "scores.csv").status == 0


@pytest.mark.parametrize("method", ["save", "report", "write_label_issues"])
def test_python_spares_the_inputs_too(cli, inputs, method):
    before = contents()
    with pytest.raises(hitmiss.InputError, match="would overwrite"):
        getattr(hitmiss.classify("rows.csv"), method)("rows.csv")
    assert contents() == before


@pytest.mark.parametrize("path", ["../mine.csv", "../scores.csv"])
def test_a_file_saved_with_only_the_truths_absolute_path_is_guarded_too(cli, saved, path):
    with zipfile.ZipFile("one") as new, zipfile.ZipFile("old", "w") as old:
        manifest = json.loads(new.read("manifest.json"))
        provenance = manifest.pop("provenance")
        texts = {name: provenance["options"][name] for name in ("truth", "pred")}
        manifest |= {"version": 2, "inputs": texts | {"truth_path": provenance["files"]["truth"][0]}}
        for name in new.namelist():
            old.writestr(name, json.dumps(manifest) if name == "manifest.json" else new.read(name))
    assert "would overwrite" in cli("show", "old", "--errors", path).err


def test_python_spares_the_saved_file_and_the_training_labels(tmp_path):
    saved, train = tmp_path / "run.hitmiss", tmp_path / "train.csv"
    train.write_text("truth\ncat\ndog\n")
    hitmiss.classify(["cat", "dog", "dog"], ["cat", "cat", "dog"]).save(saved)
    opened = hitmiss.load(saved)
    for write in (
        lambda: opened.report(saved),
        lambda: hitmiss.compare(saved, opened).report(saved),
        lambda: opened.explain(train=train).write_review(train),
    ):
        with pytest.raises(hitmiss.InputError, match="would overwrite"):
            write()
    opened.save(saved)
