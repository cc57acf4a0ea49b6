"""What Ultralytics reads and writes: rows of every kind, folders, data.yaml and predictions.json."""

import json
from pathlib import Path

import pytest
from PIL import Image

import hitmiss
from inputs import writers
from inputs.writers import NAMES, codes, file
from samples import boxes

BOX = "0.5 0.5 0.6 0.8"  # large and central, so that its size also reads as a point within it
POINTS = ((0.3, 0.2), (0.7, 0.25), (0.5, 0.5), (0.35, 0.85), (0.65, 0.8))


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def keypoints(third=""):
    return " ".join(f"{x} {y} {third}" for x, y in POINTS)


def counts(evaluation):
    return tuple(evaluation.summary[key] for key in ("tp", "fp", "fn"))


def of_rows(truth, pred, **options):
    file("truth/a.txt", truth), file("pred/a.txt", pred)
    return hitmiss.detect("truth", "pred", iou=0.99, **options)


def picture(path):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.new("1", (200, 100)).save(path)


@pytest.mark.parametrize("points", [keypoints(), keypoints(2), keypoints(1) + " 0 0 0", "0.5 0.4 2"])
def test_pose_labels_keep_their_box(points):
    found = of_rows(f"0 {BOX} {points}", f"0 {BOX} 0.9")
    assert counts(found) == (1, 0, 0) and "read_as_keypoints" in codes(found)


@pytest.mark.parametrize("track", ["", "1", "12"])
@pytest.mark.parametrize("points", [keypoints(), keypoints(0.97)])
def test_pose_predictions_keep_their_box_and_score(points, track):
    found = of_rows(f"0 {BOX}", f"0 {BOX} {points} 0.6 {track}")
    assert (counts(found), counts(found.at(0.61))) == ((1, 0, 0), (0, 0, 1))


def test_kpt_shape_decides_where_the_points_lie_outside_the_box():
    names = file("data.yaml", "kpt_shape: [2, 2]\nnames: [cat]")
    row = "0 0.2 0.2 0.1 0.1 0.8 0.9 0.9 0.3"
    assert counts(of_rows(row, "0 0.2 0.2 0.1 0.1 0.9", names=names)) == (1, 0, 0)
    assert counts(of_rows(row, "0 0.2 0.2 0.1 0.1 0.9")) == (0, 1, 1)


@pytest.mark.parametrize(
    ("polygon", "box"),
    [
        ("0.4 0.4 0.5 0.42 0.48 0.5 0.38 0.48", "0.44 0.45 0.12 0.1"),
        ("0.4 0.4 0.45 0.38 0.5 0.42 0.48 0.5 0.42 0.48", "0.45 0.44 0.1 0.12"),
        ("0.4 0.4 0.5 0.4 0.45 0.5", "0.45 0.45 0.1 0.1"),
        ("0.2 0.6 0.8 0.6 0.5 1", "0.5 0.8 0.6 0.4"),
    ],
)
def test_a_polygon_is_not_taken_for_keypoints_or_a_track(polygon, box):
    for found in (of_rows(f"0 {polygon}", f"0 {box} 0.9"), of_rows(f"0 {box}", f"0 {polygon} 0.9")):
        assert counts(found) == (1, 0, 0) and "upright_bounds" in codes(found)


@pytest.mark.parametrize("ids", [("1", "1"), ("1", "7"), ("", "3")])
@pytest.mark.parametrize("shape", [BOX, "0.2 0.1 0.8 0.1 0.8 0.9 0.2 0.9"])
def test_a_track_id_after_the_score_is_dropped(shape, ids):
    found = of_rows(f"0 {BOX}\n1 {BOX}", f"0 {shape} 0.9 {ids[0]}\n1 {shape} 0.3 {ids[1]}")
    assert (counts(found), counts(found.at(0.3))) == ((1, 0, 1), (2, 0, 0))
    assert "track_ids" in codes(found)


def test_a_track_id_without_a_score_is_dropped_from_the_truth_and_refused_in_predictions():
    assert counts(of_rows(f"0 {BOX} 0\n1 {BOX} 5", f"0 {BOX}")) == (1, 0, 1)
    with pytest.raises(hitmiss.InputError, match=r"row 1.*track id"):
        of_rows(f"0 {BOX}", f"0 {BOX} 87")


@pytest.mark.parametrize("truth", [("a", "night/b"), ("day/a", "night/b")])
def test_labels_in_subfolders_meet_flat_predictions(truth):
    for name in (*truth, ".ipynb_checkpoints/a-checkpoint"):
        file(f"truth/{name}.txt", f"0 {BOX}")
    Path("truth/night/loop").symlink_to(Path("truth").absolute())
    file("pred/b.txt", f"0 {BOX} 0.9")
    assert counts(hitmiss.detect("truth", "pred")) == (1, 0, 1)


def test_one_name_in_several_subfolders_is_told_apart_by_them():
    for label, name in enumerate(("1", "day/1", "night/1")):
        file(f"truth/{name}.txt", f"{label} {BOX}"), file(f"pred/{name}.txt", f"{label} {BOX} 0.9")
        picture(f"images/{name}.png")
    found = hitmiss.detect("truth", "pred", images="images")
    assert counts(found) == (3, 0, 0) and "no_sizes" not in codes(found)
    with pytest.raises(hitmiss.InputError, match="Several images answer"):
        hitmiss.detect("truth", "pred/1.txt", pred_format="yolo")


def test_a_backup_among_the_labels_is_left_out():
    file("truth/a.txt", f"0 {BOX}"), file("truth/labels_old/a.txt", f"1 {BOX}"), file("pred/a.txt", f"0 {BOX} 0.9")
    found = hitmiss.detect("truth", "pred")
    assert counts(found) == (1, 0, 0) and "labels_in_subfolders" in codes(found)


def test_a_folder_of_several_splits_is_refused():
    file("labels/train/a.txt", f"0 {BOX}"), file("labels/val/b.txt", f"0 {BOX}"), file("pred/b.txt", f"0 {BOX} 0.9")
    with pytest.raises(hitmiss.InputError, match="splits 'train', 'val'"):
        hitmiss.detect("labels", "pred")


@pytest.mark.parametrize(
    "entry",
    [
        "val: valid/images",
        "val: ../valid/images",
        "validation: valid\\images",
        "val: [valid/images]",
        "path: valid\nval: images",
        "path: /content/moved\nval: valid/images",
        "val: val.txt",
    ],
)
def test_data_yaml_gives_the_images_their_labels_and_the_names(entry):
    for name in ("a", "night/b", "empty"):
        picture(f"set/valid/images/{name}.png")
    for name in ("a", "night/b", "deleted"):
        file(f"set/valid/labels/{name}.txt", "1 0.5 0.5 0.5 0.5")
    file("set/val.txt", "./valid/images/a.png\nvalid/images/night/b.png\n./valid/images/empty.png")
    truth = file("set/data.yaml", f"{entry}\nnames: [cat, dog]")
    pred = file("pred.csv", "image,label,x1,y1,x2,y2\nb.png,dog,50,25,150,75\nempty.png,cat,0,0,9,9")
    found = hitmiss.detect(truth, pred, iou=0.99)
    assert (found.summary["images"], counts(found)) == (3, (1, 1, 1))
    assert ("labels_without_pictures" in codes(found)) == ("val.txt" not in entry)


def test_splits_of_a_data_yaml():
    truth, pred = boxes(1, crowds=False)
    data = writers.data_yaml(Path("set"), truth[:8])
    writers.yolo(Path("set/labels/train"), truth[8:]), writers.pictures(Path("set/images/train"), truth[8:])
    on_train = writers.yolo(Path("pred"), pred[8:])
    want = hitmiss.detect(truth[8:], pred[8:]).summary
    assert hitmiss.detect(data, on_train, split="train").summary == pytest.approx(want, nan_ok=True)
    for arguments, options, cause in (
        ((data, on_train), {}, "same split"),
        ((data, on_train), {"split": "test"}, "'train', 'val'"),
        (("set/labels/train", on_train), {"split": "train"}, "picks a split of"),
        ((on_train, data), {}, "truth comes first"),
    ):
        with pytest.raises(hitmiss.InputError, match=cause):
            hitmiss.detect(*arguments, **options)


def test_data_yaml_as_the_training_set_means_its_train_split():
    truth, pred = boxes(1, crowds=False)
    data = writers.data_yaml(Path("set"), truth[:8])
    labels = writers.yolo(Path("set/labels/train"), truth[8:])
    pictures = writers.pictures(Path("set/images/train"), truth[8:])
    found = hitmiss.detect(data, writers.yolo(Path("pred"), pred[:8]))
    by_hand = hitmiss.detect("set/labels/val", "pred", names=NAMES, images="set/images/val")
    got = found.explain(train=data, embed="simple").to_dict()
    assert got == by_hand.explain(train=labels, train_images=pictures, embed="simple").to_dict()


@pytest.mark.parametrize(
    ("task", "key", "row"),
    [("pose", "pose", [0.5, 0.5, 0.6, 0.8, 0.9, 0.9, 2]), ("segment", "segments", [0.2, 0.1, 0.8, 0.1, 0.5, 0.9])],
)
def test_ndjson_gives_the_boxes_of_one_split(task, key, row):
    lines = [{"type": "dataset", "task": task, "class_names": {"0": "cat"}}]
    lines += [{"file": f"{x}.jpg", "split": x, "annotations": {key: [[0, *row]]}} for x in ("train", "val", "test")]
    truth = file("set.ndjson", "\n".join(map(json.dumps, lines)))
    file("pred/test.txt", f"0 {BOX} 0.9")
    assert hitmiss.detect(truth, "pred", split="test", iou=0.99).to_dict()["classes"]["cat"]["recall"] == 1
    with pytest.raises(hitmiss.InputError, match="same split"):
        hitmiss.detect(truth, "pred")


def numbered_scene(names, predicted_names):
    """Image k has the id k, and one box, of class k."""
    images = [{"id": k, "file_name": name} for k, name in enumerate(names, 1)]
    true = [{"image_id": k, "category_id": k, "bbox": [0, 0, 9, 9]} for k in range(1, len(names) + 1)]
    pred = [
        record | {"image_id": int(Path(name).stem), "file_name": name, "score": 0.9}
        for record, name in zip(true, predicted_names, strict=True)
    ]
    return {"images": images, "annotations": true}, pred


@pytest.mark.parametrize("names", [["2.jpg", "3.jpg", "1.jpg"], ["1.jpg", "01.jpg", "2.jpg"]])
def test_the_file_name_in_predictions_json_decides(names):
    truth, pred = numbered_scene(names, names)
    assert counts(hitmiss.detect(truth, pred)) == (3, 0, 0)
    assert counts(hitmiss.detect(truth, file("predictions.json", json.dumps(pred)))) == (3, 0, 0)


@pytest.mark.parametrize("shuffled", [False, True])
def test_file_names_in_long_runs_or_in_none(shuffled):
    names = [f'é "{k}"/{k % 3 + 1}.jpg' for k in (1, 2, 3)]
    truth, pred = numbered_scene(names, names)
    records = pred * 50 if shuffled else [record for record in pred for _ in range(50)]
    assert counts(hitmiss.detect(truth, file("predictions.json", json.dumps(records)))) == (3, 147, 0)


def test_ids_never_overrule_a_file_name():
    with pytest.raises(hitmiss.InputError, match="same split"):
        hitmiss.detect(*numbered_scene(["2.jpg", "1.jpg", "8.jpg"], ["2.jpg", "1.jpg", "3.jpg"]))
    renamed = hitmiss.detect(*numbered_scene(["a.jpg", "b.jpg"], ["1.jpg", "2.jpg"]))
    assert counts(renamed) == (2, 0, 0) and "joined_by_id" in codes(renamed)
