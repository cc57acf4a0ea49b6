import io
import json
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hitmiss
from samples import ANIMAL_CELLS, ANIMALS, TASKS, assert_same, evaluation, flat, labels
from views import views_of

RELEASED = sorted(Path(__file__).with_name("released").glob("*/*.hitmiss"))


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("saved") / "run.hitmiss"


def rewritten(path, change):
    """A sound zip whose members have been changed."""
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in (members | change(members)).items():
            archive.writestr(name, content)
    return path


def npy(array):
    np.save(content := io.BytesIO(), array)
    return content.getvalue()


@pytest.mark.parametrize("task", TASKS)
@settings(max_examples=4)
@given(seed=st.integers(0, 10**6), threshold=st.sampled_from([None, 0.4, {"1": 0.7}]))
def test_saving_and_loading_changes_no_view(task, path, seed, threshold):
    original = evaluation(task, seed, threshold=threshold, zero_division=seed % 2 or None)
    original.save(path)
    assert_same(views_of(hitmiss.load(path)), views_of(original), tolerance=0)


@pytest.mark.parametrize("saved", RELEASED, ids=lambda saved: f"{saved.parent.name}-{saved.stem}")
def test_files_from_every_release_still_open(saved, cli):
    want = flat(json.loads(saved.with_suffix(".json").read_text()))
    found = flat(cli("show", saved, "--json").json)
    assert_same({key: found[key] for key in want}, want)


def test_there_is_a_released_file_of_each_kind():
    assert {saved.stem for saved in RELEASED} >= {*TASKS, "counts", "matrix", "summary"}


def test_show_takes_the_shared_options_without_the_inputs(cli):
    truth, scores = labels("multiclass", 0).values()
    columns = {"truth": truth, "site": np.arange(120) % 3, "patient": np.arange(120) // 4}
    pl.DataFrame(columns | {f"score_{k}": scores[:, k] for k in range(4)}).write_csv("rows.csv")
    options = ["--by", "site", "--group", "patient", "--threshold", "0.4", "--exclude", "3", "--intervals", "--json"]
    direct = cli("classify", "rows.csv", *options).json
    assert cli("classify", "rows.csv", "--save", "run.hitmiss").status == 0
    Path("rows.csv").unlink()
    assert_same(cli("show", "run.hitmiss", *options).json, direct)


def test_a_chosen_threshold_is_saved_and_can_be_chosen_again(cli):
    evaluation("binary").save("run.hitmiss")
    chosen = cli("show", "run.hitmiss", "--target-recall", 0.8, "--save", "run.hitmiss", "--json").json["threshold"]
    assert hitmiss.load("run.hitmiss").threshold == chosen != 0.5
    again = cli("show", "run.hitmiss", "--best-f1", "--json").json
    assert again["threshold"] == again["decision"]["threshold"] != chosen


def test_the_file_is_made_of_standard_parts(path):
    hitmiss.from_matrix(ANIMAL_CELLS, ANIMALS).save(path)
    with np.load(path, allow_pickle=False) as parts:
        manifest = json.loads(parts["manifest.json"])
        assert (manifest["format"], manifest["version"]) == ("hitmiss", 1)
        assert parts[manifest["data"]["cells"]["cells"]].sum() == 416


@pytest.mark.parametrize("task", ["binary", "detection"])
def test_a_cut_or_damaged_file_is_refused_or_unharmed(task, path):
    original, rng = evaluation(task), np.random.default_rng(0)
    original.save(path)
    whole, refused = path.read_bytes(), 0
    for length in range(0, len(whole), 211):
        path.write_bytes(whole[:length])
        with pytest.raises(hitmiss.InputError, match=r"cut off|not a saved evaluation"):
            hitmiss.load(path)
    for place in rng.integers(0, len(whole), 300):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 1 << rng.integers(8)]) + whole[place + 1 :])
        try:
            assert hitmiss.load(path).to_dict() == original.to_dict()  # the bit was one of zip's that mean nothing
        except hitmiss.InputError:
            refused += 1
    assert refused > 200


@pytest.mark.parametrize("wrong", [lambda x: x + 1000, lambda x: -x - 1, lambda x: x[1:], lambda x: x.astype(object)])
def test_arrays_that_disagree_never_reach_the_kernels(path, wrong):
    evaluation("detection").save(path)
    rewritten(path, lambda members: {"pred/image.npy": npy(wrong(np.load(io.BytesIO(members["pred/image.npy"]))))})
    with pytest.raises(hitmiss.InputError, match="damaged"):
        hitmiss.load(path)


def test_a_newer_file_asks_for_an_upgrade(path):
    evaluation("binary").save(path)
    rewritten(path, lambda _: {"manifest.json": json.dumps({"format": "hitmiss", "version": 2, "written_by": "9.0"})})
    with pytest.raises(hitmiss.InputError, match=r"newer hitmiss \(9.0\).*Upgrade"):
        hitmiss.load(path)


STALLS_WHILE_SAVING = """
import sys, time, zipfile, hitmiss
zipfile.ZipFile.writestr = lambda *_: (print("half written", flush=True), time.sleep(600))
hitmiss.classify([0, 1] * 50_000, [1, 1] * 50_000).save(sys.argv[1])
"""


def test_a_process_killed_while_saving_leaves_the_old_file_whole(tmp_path):
    evaluation("binary").save(path := tmp_path / "run.hitmiss")
    with subprocess.Popen(
        [sys.executable, "-c", STALLS_WHILE_SAVING, path], stdout=subprocess.PIPE, text=True
    ) as saver:
        said = saver.stdout.readline()
        saver.kill()
    assert said == "half written\n"
    assert hitmiss.load(path).to_dict() == evaluation("binary").to_dict()


def test_settings_from_numpy_can_be_saved(path):
    found = evaluation("detection", iou=np.float64(0.6), zero_division=np.True_)
    found.save(path)
    assert hitmiss.load(path).summary == pytest.approx(found.summary, nan_ok=True)


@pytest.mark.parametrize("command", ["show", "merge"])
def test_only_save_may_replace_a_saved_input(cli, command):
    evaluation("binary").save("run")
    assert cli(command, "run", "--report", "run").status == 2
    assert cli(command, "run", "--threshold", 0.3, "--save", "run").status == 0
    assert hitmiss.load("run").threshold == 0.3
