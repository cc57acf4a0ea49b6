"""One scene gives the same metrics in every format that can hold it."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from pycocotools import mask as coco_mask

import hitmiss
from shape_scenes import HEIGHT, SCENES, WIDTH, lvis_scene, mask_scene, rle_of

SIZE = np.array([WIDTH, HEIGHT])
NAMES = {1: "class 1", 2: "class 2", 3: "class 3"}


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def plain_scene(shape):
    """With nothing that only COCO can say."""
    truth, pred = mask_scene(1, plain=True) if shape == "mask" else SCENES[shape](1)
    truth["annotations"] = [record | {"iscrowd": 0} for record in truth["annotations"]]
    return truth, pred


def figures(*sides, **keywords):
    summary = hitmiss.detect(*sides, **keywords).summary
    assert summary["tp"] > 0
    return [round(summary[key], 9) for key in ("tp", "fp", "fn", "map", "map_75")]


def write(path, text):
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text(text)
    return path


def by_image(records):
    return {image: [record for record in records if record["image_id"] == image] for image in range(1, 13)}


def points_of(record):
    return np.reshape(record.get("poly") or record["segmentation"][0], (-1, 2))


def words(*numbers):
    return " ".join(map(str, np.hstack([np.ravel(each) for each in numbers]).tolist()))


def yolo_numbers(record):
    if "keypoints" not in record:
        return (points_of(record) / SIZE).ravel().tolist()
    x, y, width, height = record.get("bbox", [50, 50, 20, 20])
    box = np.array([x + width / 2, y + height / 2, width, height]) / np.tile(SIZE, 2)
    return [*box.tolist(), *(np.reshape(record["keypoints"], (-1, 3)) / [*SIZE, 1]).ravel().tolist()]


def write_yolo(folder, records):
    for image, own in by_image(records).items():
        rows = (f"{x['category_id']} {words(yolo_numbers(x))} {x.get('score', '')}\n" for x in own)
        write(f"{folder}/{image}.txt", "".join(rows))
    return folder


def write_images():
    Path("images").mkdir()
    for image in range(1, 13):
        Image.new("L", (WIDTH, HEIGHT)).save(f"images/{image}.png")
    return "images"


@pytest.mark.parametrize("shape", SCENES)
def test_yolo(shape):
    truth, pred = plain_scene(shape)
    expected, labels = figures(truth, pred, shape=shape), write_yolo("labels", truth["annotations"])
    keywords = {"shape": shape, "images": write_images()}
    assert figures(labels, pred, **keywords) == expected
    if shape != "mask":
        assert figures(labels, write_yolo("pred", pred), **keywords) == expected
    write("data.yaml", "val: images\nnames: [a, b, c, d]\n" + ("kpt_shape: [17, 3]" if shape == "keypoints" else ""))
    assert figures("data.yaml", pred, shape=shape) == expected

    lines = [{"type": "dataset", "task": {"mask": "segment", "keypoints": "pose", "rotated": "obb"}[shape]}]
    for image, own in by_image(truth["annotations"]).items():
        rows = [[x["category_id"], *yolo_numbers(x)] for x in own]
        lines.append(
            {"file": f"{image}.png", "split": "val", "width": WIDTH, "height": HEIGHT, "annotations": {"x": rows}}
        )
    assert figures(write("set.ndjson", "\n".join(map(json.dumps, lines))), pred, shape=shape) == expected


@pytest.mark.parametrize("shape", ["mask", "rotated"])
def test_labelling_tools(shape):
    truth, pred = plain_scene(shape)
    expected, cvat, tasks = figures(truth, pred, shape=shape), "", []
    for image, own in by_image(truth["annotations"]).items():
        objects = [(NAMES[x["category_id"]], points_of(x)) for x in own]
        shapes = [{"label": label, "points": points.tolist()} for label, points in objects]
        write(f"labelme/{image}.json", json.dumps({"shapes": shapes, "imageWidth": WIDTH, "imageHeight": HEIGHT}))
        polygons = "".join(f'<polygon label="{label}" points="{words(x).replace(" ", ",")}"/>' for label, x in objects)
        cvat += f'<image name="{image}.png" width="{WIDTH}" height="{HEIGHT}">{polygons}</image>'
        values = ({"points": (100 * points / SIZE).tolist(), "polygonlabels": [label]} for label, points in objects)
        regions = [{"value": value, "original_width": WIDTH, "original_height": HEIGHT} for value in values]
        tasks.append({"data": {"image": f"{image}.png"}, "annotations": [{"result": regions}]})
    write("cvat.xml", f"<annotations>{cvat}</annotations>"), write("studio.json", json.dumps(tasks))
    for source in ("labelme", "cvat.xml", "studio.json"):
        assert figures(source, pred, shape=shape, names=NAMES) == expected


def test_dota():
    truth, pred = plain_scene("rotated")
    for image, own in by_image(truth["annotations"]).items():
        rows = "".join(f"{words(x['poly'])} c{x['category_id']} 0\r\n" for x in own)
        write(f"labelTxt/{image}.txt", f"imagesource:GoogleEarth\r\ngsd:0.2\r\n{rows}")
    for label in NAMES:
        rows = (f"{x['image_id']} {x['score']} {words(x['poly'])}\n" for x in pred if x["category_id"] == label)
        write(f"results/Task1_c{label}.txt", "".join(rows))
    assert figures("labelTxt", "results", shape="rotated") == figures(truth, pred, shape="rotated")
    assert figures("labelTxt", "results") == figures(truth, pred, shape="rotated")
    upright = hitmiss.detect("labelTxt", "results", shape="box").to_dict()["notes"]
    assert any("--shape rotated" in note["message"] for note in upright)


DOWNHILL = [[44, 42], [60, 54], [57, 58], [41, 46]]  # 20 by 5, turned clockwise on the screen
ANGLE = np.arctan2(3, 4)


@pytest.mark.parametrize(
    "stated",
    [
        {"rbox": [50.5, 50, 20, 5, ANGLE]},
        {"bbox": [50.5, 50, 20, 5, -np.degrees(ANGLE)]},
        {"bbox": [41, 42, 19, 16], "segmentation": [np.ravel(DOWNHILL).tolist()]},
    ],
    ids=["Ultralytics", "Detectron2", "polygon"],
)
def test_which_way_an_angle_turns(stated):
    truth = [{"image_id": 1, "corners": [DOWNHILL], "labels": [1]}]
    found = hitmiss.detect(truth, [{"image_id": 1, "category_id": 1} | stated], shape="rotated", iou=0.9999)
    assert found.summary["tp"] == 1


def test_a_cvat_box_turns_about_its_centre():
    box = f'<box label="1" xtl="40.5" ytl="47.5" xbr="60.5" ybr="52.5" rotation="{np.degrees(ANGLE)}"/>'
    write("cvat.xml", f'<annotations><image name="1.png">{box}</image></annotations>')
    pred = [{"image_id": 1, "corners": [DOWNHILL], "labels": [1]}]
    assert hitmiss.detect("cvat.xml", pred, shape="rotated", iou=0.9999).summary["tp"] == 1


def as_dicts(records, shape, form=lambda x: x):
    def entry(own):
        found = {"labels": [x["category_id"] for x in own], "scores": [x["score"] for x in own if "score" in x] or None}
        if shape == "rotated":
            return found | {"corners": np.array([x["poly"] for x in own])}
        if shape == "keypoints":
            boxes = {"boxes": [x["bbox"] for x in own]} if "bbox" in records[0] else {}
            return found | boxes | {"keypoints": np.reshape([x["keypoints"] for x in own], (-1, 17, 3))}
        masks = [x["segmentation"] if "score" in x else rle_of(x["segmentation"]) for x in own]
        return found | {"masks": [form(mask) for mask in masks]}

    return [entry(own) for own in by_image(records).values()]


@pytest.mark.parametrize(
    ("shape", "form"),
    [
        ("rotated", None),
        ("keypoints", None),
        ("mask", lambda rle: rle | {"counts": rle["counts"].encode()}),
        ("mask", lambda rle: coco_mask.decode(rle).astype(bool)),
        ("mask", lambda rle: coco_mask.decode(rle) * 255),
        ("mask", lambda rle: coco_mask.decode(rle)[None] * 0.2 + 0.4),
    ],
)
def test_dicts_of_images_at_once_and_in_batches(shape, form):
    truth, pred = plain_scene(shape)
    sides, keywords = [as_dicts(x, shape, form) for x in (truth["annotations"], pred)], {"box_format": "xywh"}
    assert figures(*sides, shape=shape, **keywords) == figures(truth, pred, shape=shape)
    accumulator = hitmiss.Accumulator(shape=shape, **keywords)
    for images in (range(5), range(4, 12)):  # one comes twice, as from a distributed sampler
        accumulator.update(*([side[k] | {"image_id": k} for k in images] for side in sides))
    np.testing.assert_equal(accumulator.compute().summary, hitmiss.detect(*sides, shape=shape, **keywords).summary)


@pytest.mark.parametrize(
    ("field", "option"),
    [
        ({"segmentation": [[1, 1, 9, 1, 9, 9]]}, "mask"),
        ({"keypoints": [1, 2, 1]}, "keypoints"),
        ({"rbox": [5, 5, 8, 8, 1]}, "rotated"),
    ],
)
def test_a_note_names_the_shape_that_was_not_compared(field, option, cli):
    record = {"image_id": 1, "category_id": 1, "bbox": [1, 1, 8, 8]}
    write("truth.json", json.dumps([record])), write("pred.json", json.dumps([record | field]))
    assert f"--shape {option}" in cli("detect", "truth.json", "pred.json").err
    assert "boxes_only" in codes(hitmiss.detect([record], [record | field]))


def codes(evaluation):
    return {note["code"] for note in evaluation.to_dict()["notes"]}


@pytest.mark.parametrize(("rotation", "is_noted"), [(0.0, False), (45.0, True), (-0.5, True)])
def test_a_rotation_in_cvats_coco_export_is_noted(rotation, is_noted):
    record = {"image_id": 1, "category_id": 1, "bbox": [1, 1, 8, 8]}
    write("truth.json", json.dumps({"annotations": [record | {"attributes": {"rotation": rotation}}]}))
    assert ("upright_bounds" in codes(hitmiss.detect("truth.json", [record]))) == is_noted


def test_lvis_judges_only_what_was_looked_for():
    box, elsewhere = [0, 0, 10, 10], [50, 50, 10, 10]
    truth = {
        "images": [{"id": 1, "neg_category_ids": [2], "not_exhaustive_category_ids": [4]}],
        "categories": [
            {"id": k, "name": name, "frequency": name[0]} for k, name in enumerate(["r", "c1", "c2", "f"], 1)
        ],
        "annotations": [
            {"image_id": 1, "category_id": 1, "bbox": box},
            {"image_id": 1, "category_id": 1, "bbox": [20, 20, 5, 5], "ignore": 1},
            {"image_id": 1, "category_id": 4, "bbox": box},
        ],
    }
    pred = [{"image_id": 1, "category_id": k, "bbox": box if k == 1 else elsewhere, "score": 0.9} for k in (1, 2, 3, 4)]
    for source in (truth, write("lvis.json", json.dumps(truth))):
        summary = hitmiss.detect(source, pred, protocol="lvis").summary
        assert [summary[key] for key in ("tp", "fp", "fn", "map_rare", "map_frequent")] == pytest.approx(
            [1, 1, 1, 1, 0]
        )
    unasked, as_coco = hitmiss.detect(truth, pred), hitmiss.detect(truth, pred, protocol="coco")
    assert unasked.summary == pytest.approx(summary, nan_ok=True) and "federated_truth" in codes(unasked)
    assert (as_coco.summary["fp"], as_coco.summary["fn"]) == (3, 2)


def test_open_images_spreads_labels_over_the_hierarchy():
    tree = {"LabelName": "all", "Subcategory": [
        {"LabelName": "animal", "Subcategory": [{"LabelName": "cat", "Part": [{"LabelName": "tail"}]}]}
    ]}  # fmt: skip
    write("tree.json", json.dumps(tree))
    write("boxes.csv", "ImageID,LabelName,XMin,XMax,YMin,YMax\na,cat,0.1,0.5,0.2,0.6\n")
    write("labels.csv", "ImageID,LabelName,Confidence\na,cat,1\nb,animal,0\n")
    rows = (f"{image},{label},0.9,0.1,0.5,0.2,0.6\n" for image, label in (["a", "cat"], ["b", "cat"], ["b", "tail"]))
    write("pred.csv", "ImageID,LabelName,Score,XMin,XMax,YMin,YMax\n" + "".join(rows))
    found = hitmiss.detect(
        "boxes.csv", "pred.csv", protocol="openimages", image_labels="labels.csv", hierarchy="tree.json"
    )
    counts = {name: (x["tp"], x["fp"], x["fn"]) for name, x in found.to_dict()["classes"].items()}
    assert counts == {"animal": (0, 0, 1), "cat": (1, 1, 0), "tail": (0, 0, 0)}


@pytest.mark.parametrize(
    ("keywords", "cap"),
    [({"protocol": "coco"}, 100), ({}, 300), ({"protocol": "lvis"}, 300), ({"protocol": "lvis", "max_dets": 100}, 100)],
)
def test_the_cap_is_the_protocols_own(keywords, cap):
    assert hitmiss.detect(*lvis_scene(0, 2), **keywords).to_dict()["settings"]["max_dets"] == cap


@pytest.mark.parametrize(
    "layout", [np.asfortranarray, lambda x: np.repeat(x, 2, axis=-1)[..., ::2], lambda x: x.astype(">f8")]
)
@pytest.mark.parametrize("shape", ["box", "mask", "keypoints", "rotated"])
def test_arrays_may_lie_in_memory_in_any_order(shape, layout):
    """A data frame's `to_numpy` gives them column by column."""
    rng = np.random.default_rng(0)
    corner = rng.uniform(0, 50, (6, 2))
    arrays = {
        "boxes": np.hstack([corner, corner + 30]),
        "labels": np.ones(6),
        "masks": (rng.random((6, 20, 30)) < 0.5).astype(float),
        "keypoints": np.dstack([corner[:, None] + rng.uniform(0, 30, (6, 17, 2)), np.full((6, 17), 2)]),
        "corners": corner[:, None] + [[0, 0], [30, 0], [30, 30], [0, 30]],
    }
    truth, pred = {key: x[:4] for key, x in arrays.items()}, {key: x[2:] for key, x in arrays.items()}
    pred["scores"] = np.linspace(0.6, 0.9, 4)
    expected = hitmiss.detect([truth], [pred], shape=shape).to_dict(explain=True)
    sides = [[{key: layout(x) for key, x in side.items()}] for side in (truth, pred)]
    accumulator = hitmiss.Accumulator(shape=shape)
    accumulator.update(*sides)
    assert hitmiss.detect(*sides, shape=shape).to_dict(explain=True) == expected
    assert accumulator.compute().to_dict(explain=True) == expected
    assert accumulator.batch_counts().tp == expected["summary"]["tp"] >= 2
