"""Nano models with random weights, on labels made from their own best predictions."""

import json
import re
from types import SimpleNamespace

import numpy as np
import pytest
import yaml
from PIL import Image
from pycocotools import mask as rle

import hitmiss
from samples import assert_same

ultralytics = pytest.importorskip("ultralytics", reason="ultralytics is not installed; CI runs these")
supervision = pytest.importorskip("supervision", reason="supervision is not installed; CI runs these")
torch = pytest.importorskip("torch")

MODELS = {"box": "yolo11n", "mask": "yolo11n-seg", "keypoints": "yolo11n-pose", "rotated": "yolo11n-obb"}
NAMES = {number: f"thing {number}" for number in range(80)}
SIZES = [(96, 64), (64, 96), (96, 96), (96, 80)]
SETTINGS = {"imgsz": 96, "rect": False, "conf": 0.05, "iou": 0.3, "max_det": 40, "device": "cpu", "verbose": False}
LABELS_AN_IMAGE = 3


def untrained(shape):
    """As it is built, a model gives the same faint, huge boxes everywhere. This one's vary, and fit the image."""
    torch.manual_seed(0)
    model = ultralytics.YOLO(f"{MODELS[shape]}.yaml")
    network, head = model.model, model.model.model[-1]
    network.names = NAMES
    with torch.no_grad():
        for layer in network.modules():
            if isinstance(layer, torch.nn.BatchNorm2d):
                layer.momentum, layer.weight[:], layer.bias[:] = 1, 0.3, 1  # nearly linear, so that nothing explodes
        network.train()(torch.rand(8, 3, 96, 96))
        for sides, classes in zip(head.cv2, head.cv3, strict=True):
            sides[-1].weight *= 0.1
            sides[-1].bias.copy_(-0.5 * torch.arange(16.0).repeat(4))
            classes[-1].bias.fill_(-100)
        head.cv3[0][-1].bias[0] = head.cv3[1][-1].bias[2] = -1  # one class for each of two strides
        if shape == "mask":
            for coefficients in head.cv4:
                coefficients[-1].bias.fill_(1)  # each mask fills its box
    network.eval()
    return model


def as_labels(result):
    """The best that lie well inside the image: Ultralytics scores a box before it clips it, and saves it after."""
    x1, y1, x2, y2 = (result.boxes if result.obb is None else result.obb).xyxy.T
    height, width = result.orig_shape
    return result[(x1 > 1) & (y1 > 1) & (x2 < width - 1) & (y2 < height - 1)][:LABELS_AN_IMAGE]


@pytest.fixture(scope="module", params=MODELS)
def run(request, tmp_path_factory):
    shape, folder, rng = request.param, tmp_path_factory.mktemp("run"), np.random.default_rng(0)
    pictures = folder / "images/val"
    pictures.mkdir(parents=True)
    for number, (width, height) in enumerate(SIZES):
        Image.fromarray(rng.integers(0, 256, (height, width, 3), np.uint8)).save(pictures / f"scene-{number}.png")
    model = untrained(shape)
    results = model.predict(pictures, **SETTINGS)
    for number, result in enumerate(results):
        path = folder / f"labels/val/scene-{number}.txt"
        as_labels(result).save_txt(path)
        rows = [[float(x) for x in line.split()] for line in path.read_text().splitlines()]
        for row in rows:
            if shape == "keypoints":
                row[7::3] = [2] * 17  # flags in place of the confidences
        path.write_text("".join(f"{row[0]:.0f} {' '.join(map(str, np.clip(row[1:], 0, 1e9)))}\n" for row in rows))
    facts = {"path": str(folder), "train": "images/val", "val": "images/val", "names": NAMES}
    if shape == "keypoints":
        facts["kpt_shape"] = [17, 3]
    data = folder / "data.yaml"
    data.write_text(yaml.safe_dump(facts))
    objects = sum(len(as_labels(result)) for result in results)
    assert objects >= 2 * len(SIZES)
    return SimpleNamespace(
        objects=objects, shape=shape, folder=folder, pictures=pictures, data=data, model=model, results=results
    )


def saved(results, shape, path):
    """As COCO's results, by way of Ultralytics' own scaling of masks."""
    records = []
    for result in results:
        found = result.obb if shape == "rotated" else result.boxes
        for row, (x1, y1, x2, y2) in enumerate(found.xyxy.tolist()):
            record = {"image_id": result.path, "category_id": int(found.cls[row]), "score": float(found.conf[row])}
            if shape == "box":
                record["bbox"] = [x1, y1, x2 - x1, y2 - y1]
            elif shape == "keypoints":
                record["keypoints"] = result.keypoints.data[row].ravel().tolist()
            elif shape == "rotated":
                record["poly"] = found.xyxyxyxy[row].ravel().tolist()
            else:
                mask = ultralytics.utils.ops.scale_masks(result.masks.data[None], result.orig_shape)[0, row] > 0.5
                encoded = rle.encode(np.asfortranarray(mask.numpy()))
                record["segmentation"] = encoded | {"counts": encoded["counts"].decode()}
            records.append(record)
    path.write_text(json.dumps(records))
    return path


def figures(truth, pred, shape):
    return hitmiss.detect(truth, pred, shape=shape, threshold=0).to_dict()


def test_results_equal_the_same_predictions_in_a_file(run):
    want = figures(run.data, saved(run.results, run.shape, run.folder / "saved.json"), run.shape)
    assert want["summary"]["tp"] == run.objects
    assert want["summary"]["fp"] > 0
    assert_same(figures(run.data, run.results[::-1], run.shape), want, but=["notes"])
    assert_same(
        figures(run.data, run.model.predict(run.pictures, stream=True, **SETTINGS), run.shape), want, but=["notes"]
    )
    if run.shape != "keypoints":  # supervision's Detections hold none
        detections = [supervision.Detections.from_ultralytics(result) for result in run.results]
        truth = [supervision.Detections.from_ultralytics(as_labels(result)) for result in run.results]
        assert figures(truth, detections, run.shape)["summary"]["tp"] == want["summary"]["tp"]


def test_results_in_an_accumulator(run):
    accumulator, truth = hitmiss.Accumulator(shape=run.shape, threshold=0), list(map(as_labels, run.results))
    for place in (0, 1, 2, 3, 0):
        accumulator.update(truth[place], run.results[place])
    found = accumulator.compute()
    assert found.summary["tp"] == run.objects
    assert set(found.classes) <= set(NAMES.values())
    assert_same(found.to_dict(), figures(truth, run.results, run.shape), but=["notes"])


@pytest.mark.parametrize("picture", [(131, 250), (70, 47)])
@pytest.mark.parametrize("model_input", [(96, 96), (64, 96)])
def test_masks_leave_the_letterbox_as_ultralytics_own_do(picture, model_input):
    """The masks are noise, which any shift would spoil. Only pixels at exactly a half may fall either way."""
    torch.manual_seed(0)
    noise, boxes = torch.randint(2, (3, *model_input), dtype=torch.uint8), torch.tensor([[0, 0, 9, 9, 0.9, 0]] * 3)
    result = ultralytics.engine.results.Results(np.zeros((*picture, 3)), "a.png", NAMES, boxes, noise)
    truth = [{"masks": ultralytics.utils.ops.scale_masks(noise[None], picture)[0] > 0.5, "labels": [0] * 3}]
    assert hitmiss.detect(truth, [result], shape="mask", iou=0.97).summary["tp"] == 3


def test_a_validation_runs_own_output(run, cli):
    theirs = run.model.val(data=run.data, save_json=True, plots=False, workers=0, project=run.folder, **SETTINGS)
    command = ["detect", run.data, run.folder / "val/predictions.json", "--shape", run.shape, "--threshold=0", "--json"]
    unaided = cli(*command)
    offset = re.search(r"--class-offset (-?\d+)", unaided.out + unaided.err)
    assert offset, unaided.err
    summary = cli(*command, f"--class-offset={offset[1]}").json["summary"]
    own = {"mask": "seg", "keypoints": "pose"}.get(run.shape, "box")
    assert (summary["tp"], summary["fn"]) == (run.objects, 0)
    assert summary["map_50"] == pytest.approx(getattr(theirs, own).map50, abs=0.05)
