import numpy as np
import polars as pl
import pytest

import hitmiss
from planted import planted

NAMES = ["car", "bus"]


def shares(found):
    return {(x["column"], x["value"]): x["train_share"] for x in found["coverage"]}


def test_dark_scenes_are_set_beside_their_share_of_the_training_objects(tmp_path):
    tested, training = planted(tmp_path / "test", 0), planted(tmp_path / "train", 1)
    kept = [x for place, x in enumerate(training.truth) if x["image_id"] not in training.dark or place % 4 == 0]
    ev = tested.evaluation()
    found = ev.explain(train=kept, train_images=training.folder, embed="simple")

    def dark_share(made, entries):
        return np.average([x["image_id"] in made.dark for x in entries], weights=[len(x["boxes"]) for x in entries])

    (dark,) = found["coverage"]
    assert dark["train_share"] == pytest.approx(dark_share(training, kept))
    assert dark["test_share"] == pytest.approx(dark_share(tested, tested.truth))
    assert dark["error_share"] == pytest.approx(ev.errors().filter(kind="FN")["item"].is_in(tested.dark).mean())
    shares = f"{dark['test_share']:.0%} of the test objects and {dark['train_share']:.0%} of the training objects."
    assert shares in " ".join(x["evidence"] for x in found.advice)

    blind = ev.explain(train=kept, embed="simple")
    assert "coverage" not in blind
    assert any("--train-images" in note["message"] for note in blind["notes"])


def write_yolo(folder, lines):
    folder.mkdir()
    for number, text in enumerate(lines):
        (folder / f"{number}.txt").write_text(text)
    return folder


@pytest.fixture
def folders(tmp_path):
    car, bus = "0 0.3 0.3 0.2 0.2", "1 0.7 0.7 0.2 0.2"
    return (
        write_yolo(tmp_path / "truth", [f"{car}\n{bus}"] * 40),
        write_yolo(tmp_path / "pred", [f"{car} 0.9\n{bus} 0.9"] * 8 + [f"{car} 0.9"] * 32),
        write_yolo(tmp_path / "train", [car] * 45 + [bus] * 5),
    )


def test_the_training_labels_get_the_test_sets_names_and_class_map(folders):
    truth, pred, train = folders
    found = hitmiss.detect(truth, pred, names=NAMES, class_map={"bus": "coach"}).explain(train=train)
    assert shares(found) == {(None, "coach"): 0.1}


def test_a_saved_evaluation_still_knows_the_names(cli, folders, tmp_path):
    truth, pred, train = folders
    (tmp_path / "names.txt").write_text("\n".join(NAMES))
    cli("detect", truth, pred, "--names", "names.txt", "--save", "run.hitmiss")
    assert shares(cli("show", "run.hitmiss", "--train", train, "--json").json) == {(None, "bus"): 0.1}
    assert "of training" in cli("show", "run.hitmiss", "--train", train, "--full").out


def test_a_classifiers_training_table_gives_classes_and_columns(cli):
    rng = np.random.default_rng(0)
    truth, site = rng.choice(list("abc"), 3000), rng.choice(["north", "south"], 3000)
    wrong = rng.random(3000) < 0.03 + 0.2 * (truth == "c") + 0.2 * (site == "south")
    pl.DataFrame({"gold": truth, "pred": np.where(wrong, "x", truth), "site": site}).write_csv("test.csv")
    pl.DataFrame({"gold": list("aaaabbbbbc"), "site": ["south"] * 2 + ["north"] * 5 + ["east"] * 3}).write_csv(
        "train.csv"
    )
    document = cli("classify", "test.csv", "--truth", "gold", "--by", "site", "--train", "train.csv", "--json").json
    assert shares(document) == {("site", "south"): 0.2, (None, "c"): 0.1}


def test_labels_in_memory_serve_a_matrix_and_a_multilabel_task():
    matrix = hitmiss.from_matrix([[99, 1, 0], [0, 99, 1], [30, 10, 60]], list("abc"))
    assert shares(matrix.explain(train=list("aabbc"))) == {(None, "c"): 0.2}
    plenty = matrix.explain(train=list("abc"))
    assert "hard rather than scarce" in str(plenty)
    assert "collect_examples" not in [x["action"] for x in plenty.advice]
    several = hitmiss.classify([["a", "b"]] * 60, [["a", "b"]] * 10 + [["a"]] * 50, multilabel=True)
    for train in ([["a"], ["a"], ["a", "b"]], pl.DataFrame({"a": [1, 1, 1], "b": [0, 0, 1]})):
        assert shares(several.explain(train=train)) == {(None, "b"): 0.25}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"train": ["x", "y"]}, "no example of the test set's classes"),
        ({"train": "absent.csv"}, "absent.csv"),
        ({"train_images": "."}, "with train="),
    ],
)
def test_unfit_training_data_is_refused(options, message):
    with pytest.raises(hitmiss.InputError, match=message):
        hitmiss.from_matrix(np.eye(2), ["a", "b"]).explain(**options)


def test_training_values_that_are_spelled_another_way_give_no_share():
    truth, camera = np.repeat(["a", "b"], 100), np.tile(["x", "y"], 100)
    pred = np.where((camera == "x") & (np.arange(200) % 3 == 0), "c", truth)
    train = {"truth": ["a", "bee"], "camera": ["X", "Y"]}
    found = hitmiss.classify(truth, pred).explain(by={"camera": camera}, train=train)
    assert "coverage" not in found
    assert {note["code"] for note in found["notes"]} == {"coverage_unknown", "train_classes"}


def test_training_labels_ask_for_the_explanation():
    assert "advice" in hitmiss.classify(["a", "b"], ["a", "a"]).to_dict(train=["a", "b"])
