"""The objects of torchvision, supervision, transformers and datasets, against the same boxes in COCO's files."""

import json

import numpy as np
import pytest
from PIL import Image

import hitmiss
from samples import as_coco, assert_same, boxes

NEEDED = "the libraries are not installed; CI runs these"
torch, ops, tv_tensors, supervision, transformers, datasets = (
    pytest.importorskip(name, reason=NEEDED)
    for name in ("torch", "torchvision.ops", "torchvision.tv_tensors", "supervision", "transformers", "datasets")
)

NAMES = ["background", "ant", "bee", "cat", "dog", "elk"]
TRUTH, PRED = boxes(0, crowds=False)


def from_files(folder, truth=TRUTH, pred=PRED, names=None):
    dataset, results = as_coco(truth, pred)
    dataset["categories"] = [{"id": number, "name": name} for number, name in enumerate(names or "012345")]
    (folder / "truth.json").write_text(json.dumps(dataset))
    (folder / "pred.json").write_text(json.dumps(results))
    return hitmiss.detect(folder / "truth.json", folder / "pred.json", threshold=0).to_dict()


def assert_both_ways(truth, pred, want, **settings):
    """In one call, and in a loop."""
    assert want["summary"]["tp"] > 0
    assert_same(hitmiss.detect(truth, pred, threshold=0, **settings).to_dict(), want, but=["notes"])
    accumulator = hitmiss.Accumulator(threshold=0, **settings)
    accumulator.update(truth, pred)
    assert_same(accumulator.compute().to_dict(), want, but=["notes"])


@pytest.mark.parametrize("box_format", ["XYXY", "XYWH", "CXCYWH"])
def test_torchvisions_boxes_in_half_precision_with_gradients(box_format, tmp_path):
    def stating(entry):
        numbers = ops.box_convert(torch.tensor(entry["boxes"]), "xyxy", box_format.lower()).half()
        stated = tv_tensors.BoundingBoxes(numbers, format=box_format, canvas_size=(256, 256), requires_grad=True)
        return entry | {"boxes": stated}

    assert_both_ways(list(map(stating, TRUTH)), list(map(stating, PRED)), from_files(tmp_path))


@pytest.mark.parametrize("box_format", ["XYWHR", "CXCYWHR", "XYXYXYXY"])
def test_torchvisions_rotated_boxes(box_format):
    centred = torch.tensor([[60.0, 50, 40, 10, 30], [150, 90, 20, 70, -100]])
    corners = ops.box_convert(centred, "cxcywhr", "xywhr")
    numbers = {
        "CXCYWHR": centred,
        "XYWHR": corners,
        "XYXYXYXY": ops.box_convert(corners, "xywhr", "xyxyxyxy"),
    }
    stated = tv_tensors.BoundingBoxes(numbers[box_format], format=box_format, canvas_size=(256, 256))
    truth, pred = [{"corners": numbers["XYXYXYXY"], "labels": [1, 1]}], [{"boxes": stated, "labels": [1, 1]}]
    assert hitmiss.detect(truth, pred, shape="rotated", iou=0.999).summary["tp"] == 2


def test_torchvisions_masks_and_keypoints():
    masks, points = torch.zeros(2, 32, 48, dtype=torch.uint8), 10 + 20 * torch.rand(2, 17, 2)
    masks[0, :9], masks[1, 20:] = 1, 1
    plain = {"boxes": torch.tensor([[0, 0, 48, 32]] * 2), "labels": [1, 2], "masks": masks, "keypoints": points}
    stated = plain | {
        "masks": tv_tensors.Mask(masks),
        "keypoints": tv_tensors.KeyPoints(points, canvas_size=(32, 48)),
    }
    for shape in ("mask", "keypoints"):
        assert hitmiss.detect([stated], [plain], shape=shape, iou=0.999).summary["tp"] == 2


def detections(entry, **data):
    if not len(entry["boxes"]):
        return supervision.Detections.empty()
    return supervision.Detections(entry["boxes"], confidence=entry.get("scores"), class_id=entry["labels"], data=data)


def test_supervisions_detections(tmp_path):
    truth = list(map(detections, TRUTH))
    assert_both_ways(truth, list(map(detections, PRED)), from_files(tmp_path))
    named = [detections(entry, class_name=np.array(NAMES)[entry["labels"]]) for entry in PRED]
    assert_both_ways(truth, named, from_files(tmp_path, names=NAMES))
    paths = [f"{entry['image_id']}.jpg" for entry in TRUTH]
    dataset = supervision.DetectionDataset(NAMES, paths, dict(zip(paths, truth, strict=True)))
    assert_both_ways(dataset, PRED, from_files(tmp_path, names=NAMES))


@pytest.mark.parametrize("layout", ["dict of lists", "list of dicts"])
def test_hugging_faces_rows(layout, tmp_path):
    fields = {"bbox": datasets.List(datasets.Value("float32")), "category": datasets.ClassLabel(names=NAMES)}
    rows = []
    for entry in TRUTH:
        xywh = np.c_[entry["boxes"][:, :2], entry["boxes"][:, 2:] - entry["boxes"][:, :2]]
        objects = {"bbox": xywh.tolist(), "category": entry["labels"].tolist()}
        if layout == "list of dicts":
            objects = [dict(zip(objects, each, strict=True)) for each in zip(*objects.values(), strict=True)]
        rows.append({"image_id": entry["image_id"], "image": Image.new("RGB", (256, 256)), "objects": objects})
    nested = datasets.List(fields) if layout == "list of dicts" else {k: datasets.List(x) for k, x in fields.items()}
    features = datasets.Features({"image_id": datasets.Value("int64"), "image": datasets.Image(), "objects": nested})
    dataset = datasets.Dataset.from_list(rows, features)
    for whole in (dataset, dataset.with_format("torch"), dataset.to_iterable_dataset()):
        assert_both_ways(whole, PRED, from_files(tmp_path, names=NAMES), truth_box_format="xywh")
    for bare in (list(dataset), dataset[:]):
        assert_both_ways(bare, PRED, from_files(tmp_path), truth_box_format="xywh")
    with pytest.raises(hitmiss.InputError, match="truth_box_format"):
        hitmiss.detect(dataset, PRED)


@pytest.fixture(scope="module")
def detector():
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = transformers.YolosConfig(
        **sizes, image_size=[64, 96], num_detection_tokens=10, id2label=dict(enumerate(NAMES)), initializer_range=0.2
    )
    processor = transformers.YolosImageProcessor(size={"height": 64, "width": 96})
    rng = np.random.default_rng(0)
    pictures = [Image.fromarray(rng.integers(0, 256, (*size, 3), np.uint8)) for size in ((200, 256), (256, 120))]
    return transformers.YolosForObjectDetection(config).eval(), processor, pictures


def own_best(found, picture, image_id):
    """A truth in whole pixels, from the first few predictions."""
    corners = np.clip(np.round(found["boxes"][:4]), 0, picture.size * 2)
    return {"image_id": image_id, "boxes": corners, "labels": found["labels"][:4], "iscrowd": np.zeros(4)}


def test_transformers_targets_and_outputs(detector, tmp_path):
    model, processor, pictures = detector
    outputs = model(**processor(pictures, return_tensors="pt"))
    found = processor.post_process_object_detection(outputs, 0, [(each.height, each.width) for each in pictures])
    pred = [
        {key: np.array(values.tolist()) for key, values in each.items()} | {"image_id": image_id}
        for image_id, each in enumerate(found)
    ]
    truth = [own_best(each, picture, each["image_id"]) for each, picture in zip(pred, pictures, strict=True)]
    records = as_coco(truth, pred)[0]["annotations"]
    annotations = [{"image_id": k, "annotations": [x for x in records if x["image_id"] == k]} for k in (0, 1)]
    targets = processor(pictures, annotations, return_tensors="pt")["labels"]
    assert_both_ways(targets, found, from_files(tmp_path, truth, pred))
    with pytest.raises(hitmiss.InputError, match="post_process_object_detection"):
        hitmiss.detect(targets, outputs)


def test_transformers_pipeline(detector, tmp_path):
    model, processor, pictures = detector
    found = transformers.pipeline("object-detection", model, image_processor=processor)(pictures, threshold=0)
    pred = [
        {
            "image_id": image_id,
            "boxes": np.array([[x["box"][key] for key in ("xmin", "ymin", "xmax", "ymax")] for x in each], float),
            "labels": np.array([NAMES.index(x["label"]) for x in each]),
            "scores": np.array([x["score"] for x in each]),
        }
        for image_id, each in enumerate(found)
    ]
    truth = [own_best(each, picture, each["image_id"]) for each, picture in zip(pred, pictures, strict=True)]
    assert_both_ways(truth, found, from_files(tmp_path, truth, pred, NAMES), truth_names=NAMES)


def test_supervisions_data_set_keeps_crowds_and_areas(tmp_path):
    dataset, results = as_coco(*boxes(0))
    for record in dataset["annotations"]:
        record["area"] = record["bbox"][2] * record["bbox"][3] / 3
    dataset["images"] = [x | {"file_name": f"{x['id']}.png", "width": 999, "height": 999} for x in dataset["images"]]
    dataset["categories"] = [{"id": number, "name": name} for number, name in enumerate(NAMES)]
    (tmp_path / "truth.json").write_text(json.dumps(dataset))
    truth = supervision.DetectionDataset.from_coco(str(tmp_path), str(tmp_path / "truth.json"))
    assert any(record["iscrowd"] for record in dataset["annotations"])
    assert_same(hitmiss.detect(truth, boxes(0)[1]).summary, hitmiss.detect(dataset, results).summary, 1e-6)


def test_supervisions_key_points():
    points, classes = np.array([[[10.0, 10], [30, 40], [0, 0]]]), np.zeros(1, int)
    visible = np.array([[True, True, False]])
    poses = supervision.KeyPoints(points, classes, visible=visible, data={"xyxy": np.array([[0.0, 0, 40, 50]])})
    pred = supervision.KeyPoints(np.where(visible[..., None], points, 99), classes, detection_confidence=np.ones(1))
    sides = ([poses, supervision.KeyPoints.empty()], [pred, pred])
    summary = hitmiss.detect(*sides, shape="keypoints", sigmas=[0.05] * 3).summary
    assert (summary["tp"], summary["fp"]) == (1, 1)


@pytest.mark.parametrize("is_mapped", [False, True])
@pytest.mark.parametrize("format_type", [None, "arrow", "torch"])
def test_a_hugging_face_stream(format_type, is_mapped):
    rows = datasets.Dataset.from_list([{"image_id": 1, "objects": {"bbox": [[0, 0, 40, 40]], "category": [0]}}])
    stream = rows.to_iterable_dataset().map(lambda row: row) if is_mapped else rows.to_iterable_dataset()
    pred = [{"boxes": [[0, 0, 40, 40]], "labels": [0], "scores": [0.9]}]
    assert hitmiss.detect(stream.with_format(format_type), pred, truth_box_format="xywh").summary["tp"] == 1
