"""Where a detector's files decide how they are read, that reading is used. And the formats of some more tools."""

import json
import math

import numpy as np
import pytest
from PIL import Image

import hitmiss
from inputs.writers import file
from samples import as_coco, boxes

FOUND = {"tp": 1, "fp": 0, "fn": 0}
UPRIGHT = "image,label,x1,y1,x2,y2,score\na.jpg,car,10,10,40,40,0.9\n"
# A box of 60 by 6 about (50, 50), turned 30 degrees clockwise; and the same turned the other way, with equal bounds.
TURNED = np.array([(50 + 50j) + z * np.exp(1j * math.pi / 6) for z in (-30 - 3j, 30 - 3j, 30 + 3j, -30 + 3j)])
CROSSING = TURNED.conj() + 100j


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def counts(truth, pred, **options):
    summary = hitmiss.detect(truth, pred, **options).summary
    return {key: summary[key] for key in FOUND}


def words(corners, scale=1):
    return " ".join(f"{point.real * scale} {point.imag * scale}" for point in corners)


def coco(*records):
    annotations = [{"image_id": 1, "category_id": 1} | record for record in records]
    images, categories = [{"id": 1, "file_name": "a.jpg", "width": 100, "height": 100}], [{"id": 1, "name": "car"}]
    return file("truth.json", json.dumps({"images": images, "categories": categories, "annotations": annotations}))


ROTATED_TRUTHS = {
    "DOTA": lambda: file("labels/a.txt", f"{words(TURNED)} car 0\n").parent,
    "roLabelImg": lambda: (
        file(
            "labels/a.xml",
            "<annotation><object><name>car</name><robndbox><cx>50</cx><cy>50</cy><w>60</w><h>6</h>"
            f"<angle>{math.pi / 6}</angle></robndbox></object></annotation>",
        ).parent
    ),
    "CVAT's COCO": lambda: coco({"bbox": [20, 47, 60, 6], "segmentation": [], "attributes": {"rotation": 30.0}}),
}


@pytest.mark.parametrize("tool", ROTATED_TRUTHS)
def test_rotated_boxes_on_both_sides_are_compared(tool):
    truth = ROTATED_TRUTHS[tool]()
    same, crossing = (
        file(f"{name}/Task1_car.txt", f"a 0.9 {words(x)}\n").parent for name, x in (("s", TURNED), ("c", CROSSING))
    )
    assert counts(truth, same, iou=0.99) == counts(truth, crossing, shape="box", iou=0.99) == FOUND
    assert counts(truth, crossing)["tp"] == 0


def test_polygons_on_both_sides_are_compared_or_the_way_out_is_named():
    file("labels/a.txt", "0 .1 .1 .9 .1 .1 .9\n"), file("pred/a.txt", "0 .9 .9 .9 .1 .1 .9 .8\n")
    with pytest.raises(hitmiss.InputError, match=r'images=.*shape="box"'):
        hitmiss.detect("labels", "pred")
    Image.new("L", (100, 100)).save(file("images/a.png", ""))
    assert counts("labels", "pred", images="images")["tp"] == 0
    assert counts("labels", "pred", shape="box") == FOUND


def test_shards_are_all_read_as_the_first_with_objects():
    for shard, pred in enumerate(["", f"0 {words(CROSSING, 0.01)} 0.9\n"]):
        file(f"labels-{shard}/{shard}.txt", f"0 {words(TURNED, 0.01)}\n"), file(f"pred-{shard}/{shard}.txt", pred)
    assert counts("labels-*", "pred-*") == {"tp": 0, "fp": 1, "fn": 2}


def test_angles_that_match_only_as_radians_are_refused():
    truth = coco(*({"bbox": [x, 50, 60, 6, 45]} for x in (50, 150)))
    pred = [{"image_id": 1, "category_id": 1, "bbox": [x, 50, 60, 6, math.pi / 4], "score": 0.9} for x in (50, 150)]
    with pytest.raises(hitmiss.InputError, match="radians"):
        hitmiss.detect(truth, pred)


@pytest.mark.parametrize("placeholder", [0, 1, 500, 256 * 256])
def test_placeholder_areas_give_way_to_the_boxes_own(placeholder):
    truth, pred = as_coco(*boxes(0))
    spoilt = truth | {"annotations": [record | {"area": placeholder} for record in truth["annotations"]]}
    assert hitmiss.detect(spoilt, pred).summary == pytest.approx(hitmiss.detect(truth, pred).summary, nan_ok=True)


def test_classes_that_differ_by_case_or_spacing_are_one():
    def entry(*labels):
        return [{"boxes": [[20 * place, 0, 20 * place + 9, 9] for place in range(len(labels))], "labels": labels}]

    assert counts(entry("dining table", "Car"), entry("DiningTable", "car"))["tp"] == 2
    assert counts(entry("dining table", "Car"), entry("DiningTable", "car"), exclude="car") == FOUND
    assert counts(entry("A", "a", "B", "b"), entry("A", "a", "B", "B"))["tp"] == 3


def region(x=10, **more):
    value = {"x": x, "y": 10, "width": 30, "height": 30, "rectanglelabels": ["car"]}
    return {"original_width": 100, "original_height": 100, "value": value} | more


def tasks(*listed):
    return file("tasks.json", json.dumps(listed))


def test_tasks_that_nobody_annotated_are_left_out():
    pred = file("pred.csv", f"{UPRIGHT}b.jpg,car,1,1,9,9,0.9\nc.jpg,car,1,1,9,9,0.9\nd.jpg,car,1,1,9,9,0.9\n")
    truth = tasks(
        {"data": {"image": "a.jpg"}, "completions": [{"result": [region()]}, {"result": [], "skipped": True}]},
        {"data": {"image": "b.jpg"}, "annotations": []},
        {"data": {"image": "c.jpg"}, "annotations": [{"result": [], "was_cancelled": True}]},
        {"data": {"image": "d.jpg"}, "annotations": [{"result": None}]},
    )
    assert hitmiss.detect(truth, pred).errors()["item"].to_list() == ["d"]


def test_label_studios_short_export():
    value = {"original_width": 100, "original_height": 100} | region()["value"]
    truth = tasks({"image": "/data/a.jpg", "id": 1, "label": [value], "annotation_id": 5}, {"image": "b.jpg", "id": 2})
    assert counts(truth, file("pred.csv", f"{UPRIGHT}b.jpg,car,1,1,9,9,0.9\n")) == FOUND


def test_a_task_with_two_images():
    results = [region(to_name="left"), region(50, to_name="right")]
    task = {"data": {"left": "a.jpg", "right": "b.jpg"}, "annotations": [{"result": results}]}
    assert hitmiss.detect(tasks(task), file("pred.csv", UPRIGHT)).errors()["item"].to_list() == ["b"]
    with pytest.raises(hitmiss.InputError, match="several images"):
        hitmiss.detect(tasks(task | {"data": {"one": "a.jpg", "two": "b.jpg"}}), "pred.csv")


def test_an_ellipse_is_an_object_and_a_brush_is_refused():
    def task(*values):
        return tasks({"data": {"image": "a.jpg"}, "annotations": [{"result": [region(value=x) for x in values]}]})

    ellipse, pred = {"x": 25, "y": 25, "radiusX": 15, "radiusY": 15, "ellipselabels": ["car"]}, file("p.csv", UPRIGHT)
    assert counts(task(ellipse, {"brushlabels": ["road"]}), pred, iou=0.99) == FOUND
    with pytest.raises(hitmiss.InputError, match="brush"):
        hitmiss.detect(task(ellipse, {"brushlabels": ["car"]}), pred)


def test_the_predictions_of_two_models_are_refused():
    done = [{"result": [region()]}]
    both = [
        {"data": {"image": f"{name}.jpg"}, "annotations": done, "predictions": [done[0] | {"model_version": name}]}
        for name in "ab"
    ]
    with pytest.raises(hitmiss.InputError, match="several models"):
        hitmiss.detect(tasks(*both), "tasks.json")


def test_a_cvat_project_needs_its_subset_named_unless_all_were_predicted():
    box = '<box label="car" xtl="10" ytl="10" xbr="40" ybr="40"/>'
    images = f'<image name="a.jpg" subset="Validation">{box}</image><image name="b.jpg" subset="Train">{box}</image>'
    truth, pred = file("annotations.xml", f"<annotations>{images}</annotations>"), file("pred.csv", UPRIGHT)
    with pytest.raises(hitmiss.InputError, match="split="):
        hitmiss.detect(truth, pred)
    assert counts(truth, pred, split="validation") == counts(truth, pred, only_images=["a.jpg"]) == FOUND
    assert counts(truth, file("both.csv", f"{UPRIGHT}b.jpg,car,10,10,40,40,0.9\n"))["tp"] == 2


def test_labelmes_reserved_label_and_its_last_pixel():
    shapes = [
        {"label": "car", "shape_type": "mask", "points": [[10, 10], [39, 39]]},
        {"label": "__ignore__", "points": [[50, 50], [90, 50], [50, 90]]},
    ]
    truth = file("labels/a.json", json.dumps({"shapes": shapes})).parent
    assert counts(truth, file("pred.csv", UPRIGHT), iou=0.99) == FOUND


def ndjson(names, **header):
    lines = [{"type": "dataset", "class_names": {"0": "car"}} | header]
    for place, name in enumerate(names):
        row = [0, 0.1 + 0.2 * place, 0.1, 0.2, 0.2, *([0.1, 0.1, 2] * 17 if header else [])]
        image = {"type": "image", "file": name, "width": 100, "height": 100, "annotations": {"boxes": [row]}}
        lines.append(image | {"split": "val" if place else "train"})
    return file("truth.ndjson", "\n".join(map(json.dumps, lines)))


@pytest.mark.parametrize("prefix", ["", "0123456789abcdef" * 2 + "_"])
def test_images_that_ultralytics_renamed_after_their_records(prefix):
    pred = [
        {"image_id": n, "file_name": f"{prefix}{n}.jpg", "category_id": 0, "bbox": [20 * n - 20, 0, 20, 20], "score": 1}
        for n in (2, 3)
    ]
    assert counts(ndjson(["yard.jpg", "road.jpg", "lane.jpg"]), pred)["tp"] == 2
    if not prefix:
        assert counts(ndjson(["1.jpg", "2.jpg", "3.jpg"]), pred)["tp"] == 2
        with pytest.raises(hitmiss.InputError, match="records"):
            hitmiss.detect(ndjson(["1.jpg", "3.jpg", "2.jpg"]), pred)


def test_a_data_sets_own_sigmas_come_before_cocos():
    truth = ndjson(["a.jpg", "b.jpg"], task="pose", kpt_shape=[17, 3], kpt_oks_sigmas=[0.5] * 17)
    assert hitmiss.detect(truth, [], shape="keypoints").to_dict()["settings"]["sigmas"] == [0.5] * 17


def test_visdrones_rows_and_its_ignored_regions():
    file("truth/a.txt", "10,10,30,30,1,4,0,1\n50,50,40,40,0,0,0,0\n")
    file("pred/a.txt", "10,10,30,30,0.9,4,-1,-1\n60,60,9,9,0.8,4,-1,-1\n")
    assert counts("truth", "pred", iou=0.99) == FOUND


def test_dotas_second_task_and_supervisions_rows():
    truth = coco({"bbox": [10, 10, 30, 30]})
    row = {"x_min": 10, "y_min": 10, "x_max": 40, "y_max": 40, "class_id": 1, "confidence": 0.9, "path": "/x/a.jpg"}
    assert counts(truth, file("results/Task2_car.txt", "a 0.9 10 10 40 40\n").parent, iou=0.99) == FOUND
    assert counts(truth, file("sink.json", json.dumps([row])), iou=0.99) == FOUND


def test_maps_with_a_number_for_each_object():
    truth = np.zeros((20, 30), np.uint16)
    truth[:5, :5], truth[8:15, 10:20], truth[15:, 25:] = 1, 2, 300
    pred = np.select([truth == 1, truth == 300], [7, 1]).astype(np.uint16)
    for side, numbers in (("truth", truth), ("pred", pred)):
        Image.fromarray(numbers).save(file(f"{side}/a.tif", ""))
    assert counts("truth", "pred", shape="mask", iou=0.99) == {"tp": 2, "fp": 0, "fn": 1}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("bdd.json", '[{"name": "a.jpg", "labels": [{"category": "car", "box2d": {"x1": 1}}]}]'),
        ("createml.json", '[{"image": "a.jpg", "annotations": [{"label": "car", "coordinates": {"x": 1}}]}]'),
        ("via.json", '{"a.jpg123": {"filename": "a.jpg", "regions": []}}'),
        ("dlib.xml", '<dataset><images><image file="a.jpg"/></images></dataset>'),
        ("wider.txt", "a.jpg\n1\n10 10 30 30 0 0 0 0 0 0\n"),
        ("mot/gt.txt", "1,1,10,10,30,30,1,-1,-1,-1\n"),
    ],
)
def test_a_file_in_no_known_format_is_told_so(name, text):
    file(name, text)
    with pytest.raises(hitmiss.InputError, match=r"none of the formats.*coco.*yolo"):
        hitmiss.detect(name.partition("/")[0], [])
