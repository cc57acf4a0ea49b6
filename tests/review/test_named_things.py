"""What the verdicts name becomes a class, and the images of false positives become hard negatives."""

import json

import polars as pl
import pytest
from PIL import Image

import hitmiss

BALL, PLAYER = "0 0.1 0.1 0.1 0.1\n", "1 0.8 0.8 0.2 0.2\n"
# By image and falling score: a steward, a second box on it, a ball with no label; a patch of light; a hit.
PREDICTED = [("a", 50, 0.9), ("a", 51, 0.8), ("a", 30, 0.7), ("b", 50, 0.6), ("c", 5, 0.9)]
VERDICTS = {
    "verdict": ["model_wrong", "model_wrong", "label_wrong", "model_wrong"],
    "what": ["steward", "Steward", "", ""],
}


@pytest.fixture
def detect(cli, tmp_path):
    """Runs the command on one of three forms of a truth, with the verdicts above."""
    for folder in ("images", "labels"):
        (tmp_path / folder).mkdir()
    for name in "abc":
        Image.new("RGB", (100, 100)).save(tmp_path / "images" / f"{name}.png")
        (tmp_path / "labels" / f"{name}.txt").write_text((BALL if name == "c" else "") + PLAYER)
    (tmp_path / "names.txt").write_text("ball\nplayer\n")
    labels = [(name, "player", [70, 70, 20, 20]) for name in "abc"] + [("c", "ball", [5, 5, 10, 10])]
    coco = {
        "images": [{"id": x, "file_name": f"{x}.png", "width": 100, "height": 100} for x in "abc"],
        "categories": [{"id": 1, "name": "ball"}, {"id": 2, "name": "player"}],
        "annotations": [
            {"id": n, "image_id": image, "category_id": 1 + (name == "player"), "bbox": box}
            for n, (image, name, box) in enumerate(labels, 1)
        ],
    }
    (tmp_path / "truth.json").write_text(json.dumps(coco))
    header = ["image", "label", "x", "y", "w", "h"]
    pl.DataFrame([(image, name, *box) for image, name, box in labels], header, orient="row").write_csv("truth.csv")
    rows = [(image, "ball", at, at, 10, 10, score) for image, at, score in PREDICTED]
    pl.DataFrame(rows, [*header, "score"], orient="row").write_csv("pred.csv")

    def run(truth, *options, verdicts=VERDICTS):
        given = ["detect", truth, "pred.csv", "--images", "images", "--only", "ball"]
        given += ["--names", "names.txt"] * (truth == "labels")
        cli(*given, "--errors", "errors.csv")
        pl.read_csv("errors.csv").sort("score", descending=True).hstack(pl.DataFrame(verdicts)).write_csv("v.csv")
        return cli(*given, "--verdicts", "v.csv", *options)

    return run


def boxes_in(path):
    document = json.loads(path.read_text())
    names, files = (
        {x["id"]: x[key] for x in document[part]} for part, key in (("categories", "name"), ("images", "file_name"))
    )
    return sorted((files[x["image_id"]], names[x["category_id"]], x["bbox"][0]) for x in document["annotations"])


def test_yolo_labels_gain_a_numbered_class_only_when_asked(detect, tmp_path):
    assert detect("labels", "--fixed-labels", "plain").status == 0
    assert (tmp_path / "plain/a.txt").read_text() == PLAYER + "0 0.35 0.35 0.1 0.1\n"
    result = detect("labels", "--fixed-labels", "fixed", "--hard-negatives", "hard", "--add-classes")
    assert result.err.count("class 2 is 'steward'") == 1 and "2 images of the test set" in result.err
    for folder in ("fixed", "hard/labels"):
        assert (tmp_path / folder / "a.txt").read_text() == PLAYER + "0 0.35 0.35 0.1 0.1\n2 0.55 0.55 0.1 0.1\n"
        assert (tmp_path / folder / "b.txt").read_text() == PLAYER
    written = sorted(path.relative_to(tmp_path / "hard").as_posix() for path in (tmp_path / "hard").rglob("*.*"))
    assert written == ["images/a.png", "images/b.png", "labels/a.txt", "labels/b.txt", "remove-from-test.csv"]
    assert pl.read_csv("hard/remove-from-test.csv").rows() == [("a", "a.png"), ("b", "b.png")]


def test_coco_gains_a_category_and_its_hard_negatives_keep_every_class(detect, tmp_path):
    assert detect("truth.json", "--fixed-labels", "fixed.json", "--hard-negatives", "hard", "--add-classes").status == 0
    wanted = [("a.png", "ball", 30), ("a.png", "player", 70), ("a.png", "steward", 50), ("b.png", "player", 70)]
    assert boxes_in(tmp_path / "hard/annotations.json") == wanted
    assert boxes_in(tmp_path / "fixed.json") == [*wanted, ("c.png", "ball", 5), ("c.png", "player", 70)]


def test_a_table_gains_a_row_and_its_hard_negatives_say_what_they_lack(detect, tmp_path):
    result = detect("truth.csv", "--fixed-labels", "fixed.csv", "--hard-negatives", "hard", "--add-classes")
    added = "a,ball,30,30,10,10\na,steward,50,50,10,10\n"
    assert (tmp_path / "fixed.csv").read_text() == (tmp_path / "truth.csv").read_text() + added
    assert boxes_in(tmp_path / "hard/annotations.json") == [("a.png", "ball", 30), ("a.png", "steward", 50)]
    assert "only the items, classes and fields that were evaluated" in result.err


@pytest.mark.parametrize(
    ("options", "verdicts", "reason"),
    [
        (["--add-classes"], VERDICTS, "Give --fixed-labels or --hard-negatives"),
        (["--fixed-labels", "out", "--add-classes"], {"verdict": VERDICTS["verdict"]}, "has nothing to add"),
        (["--hard-negatives", "out"], {"verdict": ["unsure"] * 4}, "there is no hard negative"),
        (["--hard-negatives", "images/out"], VERDICTS, "lies in the input folder"),
        (["--fixed-labels", "out"], VERDICTS | {"what": ["crest"] * 4}, "needs the verdict model_wrong"),
    ],
)
def test_what_cannot_be_done_is_refused_with_its_reason(detect, tmp_path, options, verdicts, reason):
    result = detect("labels", *options, verdicts=verdicts)
    assert result.status == 2 and reason in result.err and not list(tmp_path.rglob("out"))


def test_a_classifiers_hard_negatives_go_by_their_true_class(detect, tmp_path):
    evaluation = hitmiss.classify(["cat", "dog", "hen"], ["dog", "cat", "hen"], ids=list("abc"))
    verdicts = evaluation.errors().with_columns(verdict=pl.lit("model_wrong"), what=pl.lit("fox"))
    with pytest.raises(hitmiss.InputError, match="Name their folder with images="):
        evaluation.write_hard_negatives("hard", verdicts)
    with pytest.raises(hitmiss.InputError, match="a detector's images"):
        evaluation.write_fixed_labels("fixed.csv", verdicts, add_classes=True)
    with pytest.warns(UserWarning, match="take them out"):
        evaluation.write_hard_negatives("hard", verdicts, images="images")
    copies = {path.relative_to(tmp_path / "hard").as_posix() for path in (tmp_path / "hard").rglob("*.png")}
    assert copies == {"cat/a.png", "dog/b.png"}
