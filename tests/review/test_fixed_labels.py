"""The copy of the truth: a new run on it gives the corrected metrics, and all else in it stays as it was."""

import json
import os
import tempfile
import warnings
from contextlib import chdir
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from PIL import Image

import hitmiss

WIDTH, HEIGHT = 333, 217  # so that fractions are not exact
NAMES = ["ball", "cat", "dog", "émeu"]
FEW_SEEDS = settings(max_examples=8, phases=[Phase.generate])  # a smaller seed is no simpler a case
FILTERS = [{}, {"only": ["cat", "dog"]}, {"exclude": ["ball"]}, {"class_map": {"cat": "pet", "dog": "pet"}}]


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(text.encode())
    return path


def contents(folder="."):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def judge(evaluation, rng, labels=()):
    """Random verdicts, on the errors of two thresholds."""
    errors = evaluation.errors()
    if errors["score"].count():
        errors = pl.concat([errors, evaluation.at(0.3).errors()]).unique("error_id", keep="first", maintain_order=True)
    rows = []
    for error in errors.iter_rows(named=True):
        verdict = str(rng.choice(["label_wrong", "label_wrong", "model_wrong", "unsure", ""]))
        others = [name for name in labels if name != error["truth"]]
        label = str(rng.choice(others)) if others and verdict == "label_wrong" and rng.random() < 0.2 else ""
        rows.append((error["error_id"], verdict, label))
    return pl.DataFrame(rows, dict.fromkeys(["error_id", "verdict", "label"], pl.String), orient="row")


def all_wrong(evaluation):
    return evaluation.errors().with_columns(verdict=pl.lit("label_wrong"))


def require_round_trip(evaluate, truth, fixed, rng, name_classes=True, evaluate_fixed=None):
    """Returns the warnings."""
    before, evaluation = contents(), evaluate(truth)
    verdicts = judge(evaluation, rng, evaluation.classes if name_classes else ())
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        evaluation.write_fixed_labels(fixed, verdicts)
    corrected = evaluation.to_dict(verdicts=verdicts)["corrected"]["summary"]
    assert (evaluate_fixed or evaluate)(fixed).to_dict()["summary"] == corrected
    assert before.items() <= contents().items()
    return " ".join(str(warning.message) for warning in caught)


def scenes(rng):
    """Rows of image, class, x, y, w, h, on a coarse grid, so that overlaps tie and lie exactly on the levels."""

    def boxes(count, images):
        return np.c_[rng.choice(images, count), rng.integers(4, size=count), 16 * rng.integers(1, 4, (count, 4))]

    truth = np.r_[boxes(10, [1, 2, 3]), [[1, label, 200, 100, 32, 32] for label in range(4)]]
    pred = np.r_[boxes(14, [1, 2, 3, 4]), truth[:6] + 8 * rng.integers(2, size=(6, 6)) * [0, 0, 1, 0, 0, 0]]
    return truth.tolist(), pred.tolist()


def coco(rows):
    images = [{"id": k, "file_name": f"{k}.png", "width": WIDTH, "height": HEIGHT} for k in range(1, 5)]
    annotations = [
        {"id": 7 * k, "image_id": image, "category_id": label + 1, "bbox": box, "area": 1000, "iscrowd": int(k == 3)}
        for k, (image, label, *box) in enumerate(rows, 1)
    ]
    categories = [{"id": number, "name": name} for number, name in enumerate(NAMES, 1)]
    return {"images": images, "categories": categories, "annotations": annotations}


def yolo(rows, as_polygons=False):
    files = {}
    for image, label, x, y, w, h in rows:
        points = [x, y, x + w, y, x, y + h] if as_polygons else [x + w / 2, y + h / 2, w, h]
        fractions = np.divide(points, np.resize([WIDTH, HEIGHT], len(points)))
        files.setdefault(image, []).append(" ".join([str(label), *(f"{x:.6f}" for x in fractions)]))
    for image, lines in files.items():
        write(f"labels/{image}.txt", "\n".join(lines))
    return "labels"


def table(rows):
    lines = [f"{image}.png,{NAMES[label]},{x},{y},{x + w},{y + h}" for image, label, x, y, w, h in rows]
    return write("truth.csv", "\n".join(["image,label,x1,y1,x2,y2", *lines]))


def text(rows):
    for image in {row[0] for row in rows}:
        lines = [f"{NAMES[label]} {x} {y} {x + w} {y + h}" for k, label, x, y, w, h in rows if k == image]
        write(f"labels/{image}.txt", "\n".join(lines))
    return "labels"


def pictures():
    os.mkdir("images")
    for image in range(1, 5):
        Image.new("L", (WIDTH, HEIGHT)).save(f"images/{image}.png")
    return "images"


# The truth, the name of the copy, and whether that is made from the loaded data.
BOX_FORMS = {
    "coco": (lambda rows: write("truth.json", json.dumps(coco(rows))), "fixed.json", False),
    "yolo": (yolo, "fixed", False),
    "yolo polygons": (lambda rows: yolo(rows, as_polygons=True), "fixed", False),
    "table": (table, "fixed.csv", False),
    "table to parquet": (table, "fixed.parquet", False),
    "yolo to coco": (yolo, "fixed.json", True),
    "text to table": (text, "fixed.csv", True),
    "memory to coco": (coco, "fixed.json", True),
}


@pytest.mark.parametrize("form", BOX_FORMS)
@FEW_SEEDS
@given(seed=st.integers(0, 10**6), wanted=st.sampled_from(FILTERS), protocol=st.sampled_from(["coco", "voc2010"]))
def test_a_detectors_fixed_labels_give_the_corrected_summary(form, seed, wanted, protocol):
    rng, (make, fixed, is_exported) = np.random.default_rng(seed), BOX_FORMS[form]
    truth, boxes = scenes(rng)
    pred = [{"image_id": k, "category_id": label, "bbox": box, "score": rng.random()} for k, label, *box in boxes]
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        options = {"names": NAMES, "images": pictures(), "protocol": protocol, **wanted}
        said = require_round_trip(lambda truth: hitmiss.detect(truth, pred, **options), make(truth), fixed, rng)
    assert ("made from the loaded data" in said) == is_exported


def one_table(rng):
    frame = pl.DataFrame({"actual": rng.choice(NAMES, 20), **{f"score_{x}": rng.random(20) for x in NAMES}})
    return write("truth.csv", frame.write_csv(separator=";")), {}


def two_tables(rng):
    ids = np.arange(20)
    pl.DataFrame({"key": rng.permutation(ids), "pred": rng.choice(NAMES, 20)}).write_csv("pred.csv")
    pl.DataFrame({"key": ids, "kind": rng.choice(NAMES, 20), "w": rng.random(20)}).write_parquet("truth.parquet")
    return "truth.parquet", {"pred": "pred.csv", "ids": "key", "weights": "w", "columns": {"truth": "kind"}}


def in_any_case(rng):
    frame = pl.DataFrame({"truth": rng.choice([*NAMES, "Cat", "DOG"], 20), "pred": rng.choice(NAMES, 20)})
    return write("truth.csv", frame.write_csv()), {"ignore_case": True}


def flags(rng):
    columns = {f"{side}_{x}": rng.choice(["yes", "no"], 8) for side in ("is", "said") for x in NAMES}
    options = {"multilabel": True, "columns": {"truth_prefix": "is_", "pred_prefix": "said_"}}
    return write("truth.csv", pl.DataFrame(columns).write_csv()), options


def shared_flags(rng):
    pl.DataFrame({name: rng.random(8) for name in NAMES}).write_csv("pred.csv")
    frame = pl.DataFrame({name: rng.integers(2, size=8) for name in NAMES})
    return write("truth.csv", frame.write_csv()), {"pred": "pred.csv", "multilabel": True}


def label_sets(rng):
    """The model always says cat somewhere and never ball, so a class can vanish with its last label."""
    truth = [[name for name in NAMES if rng.random() < 0.3] for _ in range(4)]
    return {"truth": truth, "pred": [["cat"], *([name for name in NAMES[1:] if rng.random() < 0.4] for _ in range(3))]}


def separated(rng):
    frame = pl.DataFrame({side: list(map("|".join, cells)) for side, cells in label_sets(rng).items()})
    return write("truth.csv", frame.write_csv()), {"multilabel": True, "columns": {"label_separator": "|"}}


def printed(rng):
    frame = pl.DataFrame({side: list(map(str, cells)) for side, cells in label_sets(rng).items()})
    return write("truth.csv", frame.write_csv()), {"multilabel": True}


def lists(rng):
    pl.DataFrame(label_sets(rng), dict.fromkeys(["truth", "pred"], pl.List(pl.String))).write_parquet("truth.parquet")
    return "truth.parquet", {"multilabel": True}


@pytest.mark.parametrize("make", [one_table, two_tables, in_any_case, flags, shared_flags, separated, printed, lists])
@FEW_SEEDS
@given(seed=st.integers(0, 10**6), wanted=st.sampled_from(FILTERS))
def test_a_classifiers_fixed_labels_give_the_corrected_summary(make, seed, wanted):
    rng = np.random.default_rng(seed)
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        truth, options = make(rng)

        def evaluate(truth):
            return hitmiss.classify(truth, **options, **wanted, threshold=0 if make is one_table else None)

        said = require_round_trip(evaluate, truth, f"fixed{Path(truth).suffix}", rng)
    assert "made from the loaded data" not in said


@pytest.mark.parametrize("multilabel", [False, True])
def test_labels_in_memory_become_a_table_that_stands_alone(cli, multilabel):
    rng = np.random.default_rng(0)
    shape = (30, 3) if multilabel else 30
    scores, weights = rng.random(shape), rng.random(30)
    columns = {"weight": "weight"} | ({"truth_prefix": "truth_"} if multilabel else {})
    said = require_round_trip(
        lambda truth: hitmiss.classify(truth, scores=scores, weights=weights, multilabel=multilabel),
        rng.integers(2, size=shape),
        "fixed.csv",
        rng,
        evaluate_fixed=lambda path: hitmiss.classify(path, columns=columns, multilabel=multilabel),
    )
    assert "a table made from the loaded data" in said


def test_a_table_keeps_its_other_cells_and_its_spelling(cli):
    lines = ["id;truth;score;remark", "007;False;0,90;=1+1", '008;True;0,10;"a;b"', "009;True;0,80;", ""]
    evaluation = hitmiss.classify(write("truth.csv", "\ufeff" + "\r\n".join(lines)))
    evaluation.write_fixed_labels("fixed.csv", all_wrong(evaluation)[:1])
    assert Path("fixed.csv").read_bytes() == Path("truth.csv").read_bytes().replace(b"False", b"True")


def test_a_column_keeps_its_type(cli):
    pl.DataFrame({"truth": pl.Series([0, 1, 1], dtype=pl.Int8), "pred": [1, 1, 0]}).write_parquet("truth.parquet")
    evaluation = hitmiss.classify("truth.parquet")
    evaluation.write_fixed_labels("fixed.parquet", all_wrong(evaluation))
    truth = pl.read_parquet("fixed.parquet")["truth"]
    assert (truth.to_list(), truth.dtype) == ([1, 1, 0], pl.Int8)


def test_coco_keeps_every_other_field(cli):
    document = coco([[1, 1, 10, 10, 40, 40], [2, 1, 10, 10, 40, 40]]) | {"info": {"year": 2020}}
    document["annotations"][0] |= {"segmentation": [[10, 10, 50, 10, 50, 50]], "attributes": {"occluded": True}}
    pred = [
        {"image_id": 1, "category_id": 2, "bbox": [11, 10, 40, 40], "score": 0.9},
        {"image_id": 3, "category_id": 4, "bbox": [1, 2, 3, 4.5], "score": 0.9},
    ]
    evaluation = hitmiss.detect(write("truth.json", json.dumps(document)), pred, names=[*NAMES, "fox"])
    evaluation.write_fixed_labels("fixed.json", all_wrong(evaluation))
    new = {"id": 15, "image_id": 3, "category_id": 5, "bbox": [1, 2, 3, 4.5], "area": 13.5}
    assert json.loads(Path("fixed.json").read_text()) == document | {
        "annotations": [document["annotations"][0] | {"category_id": 3}, new | {"iscrowd": 0, "segmentation": []}],
        "categories": [*document["categories"], {"id": 5, "name": "fox"}],
    }


def test_yolo_keeps_every_other_line_and_file(cli):
    write("labels/a.txt", "# checked\r\n0 0.200 0.2 0.1 0.1\r\n\r\n0 0.5 0.5 0.1 0.1\r\n1 0.80 0.8 0.1 0.1")
    write("labels/classes.txt", "cat\ndog\n")
    write("pred/a.txt", "1 0.2 0.2 0.1 0.1 0.9\n1 0.8 0.8 0.1 0.1 0.9\n0 0.2 0.7 0.1 0.1 0.9\n")
    write("pred/b.rf.1.txt", "1 0.25 0.5 0.1 0.2 0.9\n")
    evaluation = hitmiss.detect("labels", "pred")
    evaluation.write_fixed_labels("fixed", all_wrong(evaluation))
    assert {path.name: content for path, content in contents("fixed").items()} == {
        "a.txt": b"# checked\r\n1 0.200 0.2 0.1 0.1\r\n\r\n1 0.80 0.8 0.1 0.1\r\n0 0.2 0.7 0.1 0.1",
        "b.rf.1.txt": b"1 0.25 0.5 0.1 0.2\n",
        "classes.txt": b"cat\ndog\n",
    }


def test_an_image_stays_in_a_table_when_its_last_label_goes(cli):
    header = "filename,width,height,class,class_id,xmin,ymin,xmax,ymax,by\n"
    write("truth.csv", f"{header}a.jpg,99,88,cat,1,1,1,9,9,x\nb.jpg,77,66,dog,2,1,1,9,9,y\n")
    write("pred.csv", "image,label,x1,y1,x2,y2\nb.jpg,dog,1,1,9,9\nb.jpg,cat,20,20,30.5,30\n")
    evaluation = hitmiss.detect("truth.csv", "pred.csv")
    evaluation.write_fixed_labels("fixed.csv", all_wrong(evaluation))
    rows = "a.jpg,99,88,,,,,,,x\nb.jpg,77,66,dog,2,1,1,9,9,y\nb.jpg,77,66,cat,1,20,20,30.5,30,\n"
    assert Path("fixed.csv").read_text() == header + rows


def test_a_truth_that_has_changed_since_is_not_patched(cli):
    evaluation = hitmiss.classify(write("truth.csv", "truth,pred\na,b\nb,b\nc,c\n"))
    write("truth.csv", "truth,pred\nc,c\nb,b\na,b\n")
    with pytest.warns(UserWarning, match="made from the loaded data"):
        evaluation.write_fixed_labels("fixed.csv", all_wrong(evaluation))
    assert pl.read_csv("fixed.csv")["truth"].to_list() == ["b", "b", "c"]


@pytest.fixture
def detection(cli):
    """The arguments of a YOLO evaluation with one missing label, and verdicts on it."""
    write("labels/a.txt", "0 0.5 0.5 0.1 0.1\n")
    write("pred/a.txt", "0 0.5 0.5 0.1 0.1 0.9\n1 0.2 0.2 0.1 0.1 0.9\n")
    all_wrong(hitmiss.detect("labels", "pred")).write_csv("verdicts.csv")
    return ["detect", "labels", "pred", "--verdicts", "verdicts.csv"]


@pytest.mark.parametrize("path", ["labels", "labels/new", "labels/a.txt", "link", "pred", "verdicts.csv", "other", "."])
def test_nothing_that_exists_is_overwritten(cli, detection, path):
    os.symlink("labels", "link")
    write("other/notes.txt", "mine")
    before = contents()
    assert cli(*detection, "--fixed-labels", path).status == 2
    assert contents() == before


def test_a_failed_write_leaves_no_folder(cli, detection, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    before = sorted(os.listdir())
    monkeypatch.setattr(Path, "write_bytes", full)
    assert "No space left" in cli(*detection, "--fixed-labels", "fixed").err
    assert sorted(os.listdir()) == before


def test_a_linked_label_file_is_copied_and_not_written_through(cli, detection):
    os.rename("labels/a.txt", "kept.txt")
    os.symlink("../kept.txt", "labels/a.txt")
    assert cli(*detection, "--fixed-labels", "fixed").status == 0
    assert (Path("kept.txt").read_text().count("\n"), Path("fixed/a.txt").read_text().count("\n")) == (1, 2)


def test_a_saved_evaluation_finds_its_truth_again(cli, detection):
    corrected = cli(*detection, "--save", "run.hitmiss", "--json").json["corrected"]
    assert cli("show", "run.hitmiss", "--verdicts", "verdicts.csv", "--fixed-labels", "fixed").status == 0
    assert cli("detect", "fixed", "pred", "--json").json["summary"] == corrected["summary"]


def test_a_saved_classifier_knows_its_table_from_another_folder(cli, monkeypatch):
    evaluation = hitmiss.classify(write("truth.csv", "truth,pred,remark\na,b,mine\nb,b,\nc,c,\n"))
    evaluation.save("elsewhere/run.hitmiss")
    all_wrong(evaluation).write_csv("elsewhere/verdicts.csv")
    monkeypatch.chdir("elsewhere")
    show = ["show", "run.hitmiss", "--verdicts", "verdicts.csv", "--fixed-labels"]
    assert "would overwrite" in cli(*show, "../truth.csv").err
    assert cli(*show, "fixed.csv").status == 0
    assert Path("fixed.csv").read_text() == "truth,pred,remark\nb,b,mine\nb,b,\nc,c,\n"


def test_a_class_that_was_merged_is_written_as_its_commonest_part(cli):
    write("truth.csv", "truth,pred\nball,cat\ndog,dog\ndog,dog\ncat,cat\n")
    evaluation = hitmiss.classify("truth.csv", class_map={"cat": "pet", "dog": "pet"})
    with pytest.warns(UserWarning, match="written as the commonest, 'dog'"):
        evaluation.write_fixed_labels("fixed.csv", all_wrong(evaluation))
    assert pl.read_csv("fixed.csv")["truth"][0] == "dog"


def test_a_box_is_not_written_in_units_that_are_unknown(cli):
    write("labels/a.txt", "")
    evaluation = hitmiss.detect("labels", write("pred.csv", "image,label,x1,y1,x2,y2\na,0,10,10,50,50\n"))
    with pytest.raises(hitmiss.InputError, match="takes the image's size"):
        evaluation.write_fixed_labels("fixed", all_wrong(evaluation))


def test_fixed_labels_need_verdicts(cli, detection):
    result = cli(*detection[:3], "--fixed-labels", "fixed")
    assert result.status == 2
    assert "--verdicts" in result.err
