"""What is particular to each labelling tool and benchmark: shapes, flags, names and encodings."""

import enum
import json
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pytest
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import hitmiss
from inputs.writers import codes, file


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def against(truth, *boxes, image="a.jpg", **options):
    """The counts and the notes, against a predicted cat in each of these boxes. Only an exact match is one."""
    pred = [{"image_id": image, "boxes": boxes, "labels": ["cat"] * len(boxes), "scores": [0.9] * len(boxes)}]
    found = hitmiss.detect(truth, pred, **{"iou": 0.999} | options)
    return tuple(found.summary[key] for key in ("tp", "fp", "fn")), codes(found)


def cvat(shapes):
    image = f'<image id="7" name="a.jpg" width="200" height="100">{shapes}</image>'
    return file("export/annotations.xml", f"<annotations>{image}</annotations>")


@pytest.mark.parametrize(
    "shapes",
    [
        '<box label="cat" xtl="30" ytl="10" xbr="50" ybr="50" rotation="90"/>',
        '<ellipse label="cat" cx="40" cy="30" rx="10" ry="20" rotation="270"/>',
        '<polygon label="cat" points="20,20;60,25;30,40"/>',
        '<mask label="cat" rle="0, 800" left="20" top="20" width="40" height="20"/>',
        '<polygon label="cat" group_id="1" points="20,20;25,20;20,25"/>'
        '<polygon label="cat" group_id="1" points="60,40;55,40;60,35"/>',
    ],
)
def test_cvat_shapes_are_scored_by_their_bounds(shapes):
    counts, notes = against(cvat(shapes + '<tag label="night"/>').parent, [20, 20, 60, 40])
    assert counts == (1, 0, 0) and "upright_bounds" in notes and "shapes_skipped" not in notes


def test_cvat_lines_are_skipped_with_a_note_and_tracks_refused():
    counts, notes = against(cvat('<polyline label="cat" points="20,20;60,40"/>'), [20, 20, 60, 40])
    assert counts == (0, 1, 0) and "shapes_skipped" in notes
    with pytest.raises(hitmiss.InputError, match="CVAT for images"):
        against(file("video.xml", '<annotations><track label="cat"/></annotations>'))


def test_labelme_shapes():
    shapes = [
        {"label": "cat", "shape_type": "circle", "points": [[50, 50], [53, 54]]},
        {"label": "cat", "points": [[0, 0], [10, 0], [0, 10]], "group_id": 0},
        {"label": "cat", "shape_type": "polygon", "points": [[30, 20], [20, 20], [30, 15]], "group_id": 0},
        {"label": "nose", "shape_type": "point", "points": [[5, 5]]},
    ]
    counts, notes = against(
        file("labels/a.json", json.dumps({"shapes": shapes})).parent, [45, 45, 55, 55], [0, 0, 30, 20]
    )
    assert counts == (2, 0, 0) and {"upright_bounds", "shapes_skipped"} <= notes


def region(kind="rectanglelabels", **value):
    value = {"x": 10, "y": 20, "width": 20, "height": 20} | ({} if kind == "rectangle" else {kind: ["cat"]}) | value
    return {"id": "r1", "type": kind, "original_width": 200, "original_height": 100, "value": value}


def label_studio(*annotations, image="/data/upload/1/3fa81c07-a.jpg"):
    return file("export.json", json.dumps([{"id": 1, "annotations": annotations, "data": {"photo": image}}]))


@pytest.mark.parametrize(
    "results",
    [
        [region(x=30, width=10, height=40, rotation=90)],
        [region("rectangle"), region("labels"), region("choices")],
        [region("polygonlabels", points=[[10, 20], [30, 25], [20, 40]])],
    ],
)
def test_label_studio_regions(results):
    counts, notes = against(label_studio({"result": results}), [20, 20, 60, 40])
    assert counts == (1, 0, 0) and "shapes_skipped" not in notes


def test_a_label_studio_rectangle_without_a_place_is_refused():
    with pytest.raises(hitmiss.InputError, match="object 1: the rectangle lacks"):
        against(label_studio({"result": [region(x=None)]}))


def test_label_studio_takes_one_finished_annotation_of_a_task():
    right, wrong, box = {"result": [region()]}, {"result": [region(x=70)]}, [20, 20, 60, 40]
    assert against(label_studio(right, wrong | {"was_cancelled": True}), box)[0] == (1, 0, 0)
    assert against(label_studio(right | {"ground_truth": True}, wrong), box)[0] == (1, 0, 0)
    counts, notes = against(label_studio(wrong, right), box)
    assert counts == (1, 0, 0) and "several_annotations" in notes
    with pytest.raises(hitmiss.InputError, match="finished annotation"):
        against(label_studio(), box)


@pytest.mark.parametrize(
    "address",
    ["/data/local-files/?d=set%2Fmy%20cat.jpg", "https://example.com/my%20cat.jpg?sig=x.y", "0a1b2c3d__my cat.jpg"],
)
def test_label_studio_addresses(address):
    truth = label_studio({"result": [region()]}, image=address)
    assert against(truth, [20, 20, 60, 40], image="my cat.jpg")[0] == (1, 0, 0)


@pytest.mark.parametrize(("true", "predicted"), [("20240131-a", "a"), ("0a1b2c3d-a", "ffffffff-a")])
def test_a_date_or_another_hash_is_another_image(true, predicted):
    with pytest.raises(hitmiss.InputError, match="same split"):
        against(file(f"labels/{true}.txt", "cat 20 20 60 40").parent, [20, 20, 60, 40], image=predicted)


def test_kitti_excuses_predictions_in_a_dont_care_region():
    rest = "-1 -1 -1 -1000 -1000 -1000 -10"
    truth = file("labels/a.txt", f"DontCare -1 -1 -10 100 0 200 100 {rest}\ncat 0 0 1.2 20 20 60 40 {rest}").parent
    counts, notes = against(truth, [20, 20, 60, 40], [110, 10, 120, 20], [70, 10, 80, 20])
    assert counts == (1, 1, 0) and "dont_care_regions" in notes


def test_darknet_on_windows_does_not_escape_its_paths():
    place = {"center_x": 0.2, "center_y": 0.3, "width": 0.2, "height": 0.2}
    objects = json.dumps([{"name": "cat", "relative_coordinates": place, "confidence": 0.9}])
    pred = file("result.json", f'[{{"frame_id":1, "filename":"C:\\users\\test\\a.jpg", "objects": {objects}}}]')
    assert hitmiss.detect(cvat('<box label="cat" xtl="20" ytl="20" xbr="60" ybr="40"/>'), pred).summary["tp"] == 1


def test_devkit_classes_may_hold_underscores():
    truth = file("labels/2007_000027.txt", "potted_plant 20 20 60 40").parent
    pred = file("results/comp4_5f2c-9a_det_val_potted_plant.txt", "2007_000027 0.9 20 20 60 40").parent
    assert hitmiss.detect(truth, pred).to_dict()["classes"]["potted_plant"]["tp"] == 1


def test_an_open_images_group_is_a_crowd():
    rows = ["ImageID,LabelName,XMin,XMax,YMin,YMax,IsGroupOf", "a.jpg,cat,0,100,0,100,1", "a.jpg,cat,200,300,0,9,-1"]
    assert against(file("boxes.csv", "\n".join(rows)), [10, 10, 20, 20], [30, 30, 50, 50])[0] == (0, 0, 1)


def test_a_folder_has_one_encoding():
    """Alone, the two bytes of 猫 in GBK are a valid character of UTF-8."""
    Path("labels").mkdir()
    for name, classes in (("a", ["猫"]), ("b", ["猫", "行人", "自行车", "红绿灯", "公共汽车", "交通标志"])):
        Path(f"labels/{name}.txt").write_bytes("".join(f"{x} 0 0 9 9\n" for x in classes).encode("gbk"))
    Path("labels/c.txt").write_text("猫 0 0 9 9", "utf-16")  # which says what it is
    assert hitmiss.detect("labels", []).to_dict()["classes"]["猫"]["support"] == 3


def scene_of_masks():
    rng, truth, pred = np.random.default_rng(0), [], []
    for number in range(1, 61):
        (x, y), (w, h) = rng.integers(0, 40, 2).tolist(), rng.integers(8, 130, 2).tolist()
        pixels = np.zeros((140, 170), np.uint8, order="F")
        rows = slice(None) if number % 9 == 0 else slice(y, y + h + rng.integers(0, 25))  # runs that cross columns
        pixels[rows, x : x + w] = rng.random(pixels[rows, x : x + w].shape) < rng.choice([0, 0.05, 0.5, 1, 1])
        place = {"image_id": number % 7, "category_id": 1}
        truth.append(place | {"id": number, "bbox": [x, y, w, h], "area": w * h, "iscrowd": 0})
        pred.append(place | {"score": rng.random(), "segmentation": coco_mask.encode(pixels)})
    return {"info": {}, "images": [{"id": k} for k in range(7)], "categories": [{"id": 1}], "annotations": truth}, pred


def test_mask_results_with_no_box_give_pycocotools_box_metrics():
    truth, pred = scene_of_masks()
    pred_file = file("pred.json", json.dumps(pred, default=bytes.decode))
    reference = COCO(file("truth.json", json.dumps(truth)))
    run = COCOeval(reference, reference.loadRes(str(pred_file)), "bbox")
    run.evaluate(), run.accumulate(), run.summarize()
    for found in (hitmiss.detect(truth, pred), hitmiss.detect("truth.json", pred_file)):
        got = [found.summary[f"map{key}"] for key in ("", "_50", "_75", "_small", "_medium", "_large")]
        assert got == pytest.approx(run.stats[:6]) and "upright_bounds" in codes(found)


@pytest.mark.parametrize(
    "shape",
    [
        {"segmentation": {"size": [10, 10], "counts": [23, 4, 6, 4, 63]}},
        {"segmentation": [[2, 3, 4, 3, 2, 4], [3, 6, 4, 7, 3, 7]], "bbox": []},
        {"poly": [3, 3, 4, 5, 3, 7, 2, 5]},
    ],
)
def test_other_shapes_in_place_of_a_bbox(shape):
    place = {"image_id": 1, "category_id": 1}
    assert hitmiss.detect([place | {"bbox": [2, 3, 2, 4]}], [place | shape], iou=0.999).summary["tp"] == 1


@pytest.mark.parametrize("counts", [[23, 4], "1é", "o" * 40])
def test_a_damaged_mask_is_refused(counts):
    with pytest.raises(hitmiss.InputError, match=r"record 1 \(image .1.\): the mask"):
        hitmiss.detect([], [{"image_id": 1, "category_id": 1, "segmentation": {"size": [10, 10], "counts": counts}}])


def test_masks_beside_boxes_are_noted():
    record = {"image_id": 1, "category_id": 1, "bbox": [2, 3, 2, 4]}
    for shape, is_noted in (([[2, 3, 4, 3, 2, 7]], True), ([], False)):
        pred = file("pred.json", json.dumps([record | {"segmentation": shape}]))
        assert ("boxes_only" in codes(hitmiss.detect([record], pred))) == is_noted


@pytest.mark.parametrize(
    ("areas", "is_noted"),
    [([1, 1], True), ([0, 9000], True), ([50, 50], True), ([4000, 90000], True), ([90, 400], False)],
)
def test_placeholder_areas_are_noted(areas, is_noted):
    truth = [{"boxes": [[0, 0, 20, 20], [0, 0, 100, 100]], "labels": ["cat", "cat"], "area": areas}]
    assert ("placeholder_area" in against(truth, [0, 0, 20, 20])[1]) == is_noted


class StatedBoxes(np.ndarray):
    """Like torchvision's `BoundingBoxes`."""


def stating(name, numbers):
    boxes = np.array([numbers]).view(StatedBoxes)
    boxes.format = enum.Enum("BoundingBoxFormat", {name: name})[name]
    return [{"boxes": boxes, "labels": ["cat"]}]


@pytest.mark.parametrize(
    ("name", "numbers"), [("XYXY", [20, 20, 61, 40]), ("XYWH", [20, 20, 41, 20]), ("CXCYWH", [40.5, 30, 41, 20])]
)
def test_boxes_that_state_their_format(name, numbers):
    assert against(stating(name, numbers), [20, 20, 61, 40])[0] == (1, 0, 0)
    assert against(stating(name, numbers), [40.5, 30, 41, 20], box_format="cxcywh")[0] == (1, 0, 0)


def test_rotated_tensors_are_refused():
    with pytest.raises(hitmiss.InputError, match="XYWHR"):
        against(stating("XYWHR", [20, 20, 40, 20, 45]))


@pytest.mark.parametrize(
    ("index", "is_refused"),
    [([0, 1, 2], False), (["c", "a", "b"], False), ([7, 8, 9], False), (["a", "b", "c"], True), ([2, 0, 1], True)],
)
def test_groups_indexed_in_another_order_are_refused(index, is_refused):
    import pandas as pd

    truth = [{"image_id": name, "boxes": [[0, 0, 9, 9]], "labels": ["cat"]} for name in "cab"]
    with pytest.raises(hitmiss.InputError, match="two orders") if is_refused else nullcontext():
        assert hitmiss.detect(truth, truth, groups=pd.Series([1, 1, 2], index)).summary["tp"] == 3


@pytest.mark.parametrize(("degrees", "bounds"), [(0, [10, 40, 90, 60]), (90, [40, 10, 60, 90])])
def test_the_rotation_in_cvats_voc_export_is_applied(degrees, bounds):
    box = "<bndbox><xmin>10</xmin><ymin>40</ymin><xmax>90</xmax><ymax>60</ymax></bndbox>"
    angle = f"<attributes><attribute><name>rotation</name><value>{degrees}</value></attribute></attributes>"
    file("voc/a.xml", f"<annotation><object><name>bar</name>{box}{angle}</object></annotation>")
    found = hitmiss.detect("voc", [{"image_id": "a", "boxes": [bounds], "labels": ["bar"], "scores": [0.9]}])
    assert (found.summary["map"], "upright_bounds" in codes(found)) == (pytest.approx(1), degrees != 0)


def test_a_lone_convex_polygon_is_not_taken_for_keypoints():
    rng = np.random.default_rng(0)
    for corner_count in rng.integers(5, 14, 40):
        angles = np.linspace(0, 2 * np.pi, corner_count, endpoint=False) + rng.uniform(0, 6)
        corners = rng.uniform(0.25, 0.6, 2) + rng.uniform(0.03, 0.2, 2) * np.c_[np.cos(angles), np.sin(angles)]
        low, high = corners.min(axis=0), corners.max(axis=0)
        file("truth/a.txt", " ".join(map(str, [0, *corners.ravel()])))
        file("pred/a.txt", " ".join(map(str, [0, *(low + high) / 2, *(high - low), 0.9])))
        assert hitmiss.detect("truth", "pred").summary["map"] == pytest.approx(1)
