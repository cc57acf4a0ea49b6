"""`--model` against each library's own predictions."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import hitmiss
from model import posts

torch = pytest.importorskip("torch")


@pytest.fixture
def images(cli, monkeypatch, tmp_path):
    """Of two sizes, since a batch of mixed sizes is padded."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    posts.write_set("set", [None] * 3)
    files = sorted(Path("set/images").iterdir())
    Image.open(files[1]).resize((96, 160)).save(files[1])
    return {file.stem: Image.open(file) for file in files}


def as_truth(entries, names):
    """The model's own best boxes, so that the counts depend on every detail."""
    return [
        {"image_id": name, "boxes": np.asarray(boxes)[best], "labels": [names[int(labels[row])] for row in best]}
        for name, (boxes, labels, scores) in entries.items()
        for best in [np.argsort(-np.asarray(scores))[:3]]
    ]


def test_a_hugging_face_detector(images):
    transformers, name = pytest.importorskip("transformers"), "facebook/detr-resnet-50"
    processor = transformers.AutoImageProcessor.from_pretrained(name)
    model, said = transformers.AutoModelForObjectDetection.from_pretrained(name), {}
    for key, image in images.items():
        with torch.no_grad():
            outputs = model(**processor(image, return_tensors="pt"))
        (found,) = processor.post_process_object_detection(outputs, threshold=0.001, target_sizes=[image.size[::-1]])
        said[key] = found["boxes"], found["labels"], found["scores"]
    names = model.config.id2label
    pred = [
        {"image_id": key, "boxes": boxes, "labels": [names[int(x)] for x in labels], "scores": scores}
        for key, (boxes, labels, scores) in said.items()
    ]
    expected = hitmiss.detect(as_truth(said, names), pred, images="set/images", threshold=0.01).summary
    found = hitmiss.detect(as_truth(said, names), model=name, images="set/images", threshold=0.01).summary
    assert expected["tp"] and found == pytest.approx(expected, nan_ok=True)


def test_a_hugging_face_classifier(images, cli):
    pipeline = pytest.importorskip("transformers").pipeline("image-classification", "microsoft/resnet-50")
    answers = [pipeline(image, top_k=2) for image in images.values()]
    truth = [answers[0][0]["label"], answers[1][0]["label"], answers[2][1]["label"]]
    table = {"id": list(images), "truth": truth}
    for model in ("microsoft/resnet-50", "microsoft/resnet-50", pipeline):  # the second run has only kept answers
        found = hitmiss.classify(table, model=model, images="set/images", top_k=2)
        assert (found.summary["accuracy"], found.summary["top_k_accuracy"]) == (pytest.approx(2 / 3), 1)
        assert found.errors()["score"][0] == pytest.approx(answers[2][0]["score"], rel=1e-3)


def untrained(yaml, images):
    """Its batch norms are fitted to the images, or else every score would be the same, and nearly 0."""
    torch.manual_seed(0)
    model = pytest.importorskip("ultralytics").YOLO(yaml)
    pixels = torch.tensor(np.stack([image.resize((160, 160)) for image in images.values()])).permute(0, 3, 1, 2) / 255
    for layer in model.model.modules():
        layer.momentum = 1
    with torch.no_grad():
        model.model.train()(pixels)
    model.ckpt = {"train_args": {"imgsz": 160, "task": model.task}}
    model.save("best.pt")
    return type(model)("best.pt")


@pytest.mark.parametrize(
    ("yaml", "shape"), [("yolo11n.yaml", None), ("yolo11n-seg.yaml", "mask"), ("yolo11n-obb.yaml", "rotated")]
)
def test_ultralytics_weights(yaml, shape, images, cli):
    model = untrained(yaml, images)
    results = [model.predict(f"set/images/{key}.png", conf=0.001)[0] for key in images]
    truth = [result[:3] for result in results]
    settings = {"shape": shape, "threshold": 0.001, "images": "set/images"}
    expected = hitmiss.detect(truth, results, **settings).summary
    assert expected["tp"] and expected["fp"]
    for spec in ("best.pt", "best.pt", model):
        found = hitmiss.detect(truth, model=spec, **settings).summary
        assert [found[key] for key in ("tp", "fp", "fn")] == [expected[key] for key in ("tp", "fp", "fn")]


def test_an_ultralytics_classifier(images):
    model = untrained("yolo11n-cls.yaml", images)
    truth = [model.names[model.predict(image)[0].probs.top1] for image in images.values()]
    assert (
        hitmiss.classify({"id": list(images), "truth": truth}, model="best.pt", images="set/images").summary["accuracy"]
        == 1
    )
