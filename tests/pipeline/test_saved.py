import io
import json
import pickle
import subprocess
import sys
import zipfile
from pathlib import Path

import msgspec
import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hitmiss
from hitmiss._io.saved import VERSION, schema
from samples import ANIMAL_CELLS, ANIMALS, TASKS, assert_same, boxes, evaluation, flat, labels
from views import computed_views_of, drawn_views_of, views_of

KEPT = Path(__file__).with_name("released")
RELEASED = sorted(KEPT.glob("*/*.hitmiss"))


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


def manifest_of(path):
    with zipfile.ZipFile(path) as archive:
        return json.loads(archive.read("manifest.json"))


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


def with_training_labels(task):
    """The detector's classes are numbers, whose names the training labels need too."""
    if task == "detection":
        return evaluation(task, names=["-", "ant", "bee", "cat", "dog", "eel"]), boxes(1)[0]
    return evaluation(task), labels(task, 1)["truth"]


@pytest.mark.parametrize("task", TASKS)
def test_every_computed_view_survives_saving(task, path, tmp_path):
    original, train = with_training_labels(task)
    original.save(path)
    want = computed_views_of(original, train, tmp_path)
    need_files = {"charts", "report", "save", "write_hard_negatives"}
    assert {name for name in dir(original) if not name.startswith("_")} - set(want) == need_files
    assert_same(computed_views_of(hitmiss.load(path), train, tmp_path), want, tolerance=0)


@pytest.mark.parametrize("task", ["binary", "detection"])
def test_the_charts_and_the_report_survive_saving(task, path, tmp_path):
    original, train = with_training_labels(task)
    original.save(path)
    assert_same(drawn_views_of(hitmiss.load(path), train, tmp_path), drawn_views_of(original, train, tmp_path))


def test_the_strata_and_the_columns_to_show_survive_saving(cli):
    rows, columns = np.arange(120), labels("binary", 0)
    table = {"truth": columns["truth"], "score": columns["scores"], "band": rows % 2, "weight": 1 + 9 * (rows % 2)}
    pl.DataFrame(table | {"site": rows % 3, "review": [f"review {row}" for row in rows]}).write_csv("rows.csv")
    options = ["--weight", "weight", "--strata", "band", "--text", "review", "--keep-columns", "site"]
    direct = cli("classify", "rows.csv", *options, "--errors", "direct.csv", "--save", "run", "--json").json
    assert cli("show", "run", "--errors", "loaded.csv", "--json").json == direct
    assert Path("loaded.csv").read_text() == Path("direct.csv").read_text()
    assert {"item_review", "item_site"} <= set(pl.read_csv("loaded.csv").columns)
    strata = hitmiss.load("run")._run.task.data.items.strata
    assert [strata.names[code] for code in strata.codes] == ["0", "1"] * 60


def test_the_truths_own_names_read_the_training_labels_after_saving(path):
    names, train = ["-", "ant", "bee", "cat", "dog", "eel"], boxes(1)[0]
    want = evaluation("detection", names=names).explain(train=train).to_dict()
    truth, pred = boxes(0)
    pred = [entry | {"labels": 5 - entry["labels"]} for entry in pred]
    hitmiss.detect(truth, pred, truth_names=names, names=names[::-1]).save(path)
    assert hitmiss.load(path).explain(train=train).to_dict() == want


def test_the_schema_has_a_place_for_every_field_of_a_run():
    """Or a field added to one of these classes would be lost without a word."""
    run = evaluation("binary")._run
    predictions, dataset = run.task.data, evaluation("detection")._run.task.data
    renamed = {"image_files": "pictures", "task": "data", "given_threshold": "threshold", "wanted": "class_filter"}
    for live, record in [
        (run, schema.Manifest),
        (run.wanted, schema.ClassFilter),
        (predictions, schema.Predictions),
        (predictions.items, schema.Items),
        (predictions.rules, schema.Rules),
        (dataset, schema.Detections),
        (dataset.truth, schema.Boxes),
        (dataset.protocol, schema.Protocol),
    ]:
        fields = {renamed.get(each.name, each.name) for each in msgspec.structs.fields(live)}
        # pandas' index only checks later arguments, and a saved file must never lead to a model.
        assert fields - {"index", "model", "opened_from"} <= set(record.__struct_fields__)


def test_multilabel_flags_take_room_only_where_they_are_set(path):
    rng = np.random.default_rng(0)
    truth, pred = ([[f"tag{n}" for n in row] for row in rng.integers(0, 1000, (2000, 3))] for _ in range(2))
    original = hitmiss.classify([*truth, []], [*pred, []], multilabel=True)
    original.save(path)
    assert path.stat().st_size < 100_000  # a byte for each item and class would be 4 MB
    assert hitmiss.load(path).errors().equals(original.errors())


@pytest.mark.parametrize("class_count", [2, 255, 256, 257])
def test_an_item_may_have_every_label_or_none(path, class_count):
    truth = np.array([[True] * class_count, [False] * class_count, [False] * (class_count - 1) + [True]])
    original = hitmiss.classify(truth, truth[::-1], multilabel=True)
    original.save(path)
    assert hitmiss.load(path).errors().equals(original.errors())


def test_saved_parts_merge_as_they_would_have_unsaved():
    """Alone, the first part's lists read as flags. Beside the second's, they are the labels 0 and 1."""
    parts = [hitmiss.classify(lists, lists, multilabel=True) for lists in ([[0, 1], [1, 0]], [[2], [0, 2]])]
    assert hitmiss.merge(pickle.loads(pickle.dumps(parts))).to_dict() == hitmiss.merge(parts).to_dict()


@pytest.mark.parametrize("saved", RELEASED, ids=lambda saved: f"{saved.parent.name}-{saved.stem}")
def test_files_from_every_release_still_open(saved, cli):
    want = flat(json.loads(saved.with_suffix(".json").read_text()))
    found = flat(cli("show", saved, "--json").json)
    assert_same({key: found[key] for key in want}, want)


@pytest.mark.parametrize("version", range(1, VERSION + 1))
def test_there_is_a_released_file_of_each_kind(version):
    kept = {saved.stem for saved in RELEASED if saved.parent.name == f"format-{version}"}
    assert kept >= {*TASKS, "counts", "matrix", "summary"}


@pytest.mark.parametrize("kept", sorted(KEPT.glob(f"format-{VERSION}/*.hitmiss")), ids=lambda kept: kept.stem)
def test_the_format_does_not_change_within_a_version(kept, path):
    hitmiss.load(kept).save(path)
    assert manifest_of(path) == manifest_of(kept) | {"written_by": hitmiss.__version__}


def test_an_evaluation_that_the_first_release_pickled_still_opens():
    unpickled = pickle.loads((KEPT / "format-1/binary.pickle").read_bytes())
    assert unpickled.to_dict() == hitmiss.load(KEPT / "format-1/binary.hitmiss").to_dict()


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
        assert (manifest["format"], manifest["version"]) == ("hitmiss", 3)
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


@pytest.mark.parametrize("member", ["truth/labels.npy", "truth/lengths.npy"])
@pytest.mark.parametrize("wrong", [lambda x: x + 4, lambda x: x[1:], lambda x: -1 - x.astype(int)])
def test_label_sets_that_disagree_are_refused(path, member, wrong):
    evaluation("multilabel").save(path)
    rewritten(path, lambda members: {member: npy(wrong(np.load(io.BytesIO(members[member]))))})
    with pytest.raises(hitmiss.InputError, match="damaged"):
        hitmiss.load(path)


def test_a_newer_file_asks_for_an_upgrade(path):
    evaluation("binary").save(path)
    header = {"format": "hitmiss", "version": VERSION + 1, "written_by": "9.0"}
    rewritten(path, lambda _: {"manifest.json": json.dumps(header)})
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
