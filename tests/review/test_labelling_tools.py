"""What hitmiss writes opens in Label Studio, under the real classes."""

import json
import re
import shutil
from collections import Counter
from pathlib import Path

import polars as pl
import pytest
from PIL import Image

import hitmiss

coco = pytest.importorskip("label_studio_converter.imports.coco")
yolo = pytest.importorskip("label_studio_converter.imports.yolo")


@pytest.fixture
def evaluation(cli):
    """Image a has a cat that is labelled as a dog, and b a dog and no label file."""
    for folder in ("images", "labels", "pred"):
        Path(folder).mkdir()
    for name in "ab":
        Image.new("L", (200, 100)).save(f"images/{name}.png")
    Path("classes.txt").write_text("cat\ndog\n")
    Path("labels/a.txt").write_text("1 0.2 0.5 0.2 0.4\n0 0.7 0.5 0.2 0.4\n")
    Path("pred/a.txt").write_text("0 0.2 0.5 0.2 0.4 0.9\n0 0.7 0.5 0.2 0.4 0.9\n")
    Path("pred/b.txt").write_text("1 0.5 0.5 0.2 0.4 0.9\n")
    return hitmiss.detect("labels", "pred", images="images", names="classes.txt")


def imported(convert, source):
    """The classes that the project offers, and each box as its image, class and left edge in percent."""
    convert(source, "tasks.json")
    classes = set(re.findall(r'<Label value="([^"]*)"', Path("tasks.label_config.xml").read_text()))
    boxes = Counter(
        (task["data"]["image"][-5:], *box["value"]["rectanglelabels"], round(box["value"]["x"]))
        for task in json.loads(Path("tasks.json").read_text())
        for box in task["annotations"][0]["result"]
    )
    return classes, sorted(boxes.elements())


def test_the_label_issues_open(evaluation):
    evaluation.write_label_issues("issues.json")
    boxes = [("a.png", "cat", 60), ("a.png", "dog", 10), ("b.png", "dog", 40)]
    assert imported(coco.convert_coco_to_ls, "issues.json") == ({"cat", "dog"}, boxes)


@pytest.mark.filterwarnings("ignore:.*made from the loaded data")
def test_the_fixed_labels_open_as_coco_and_as_yolo(evaluation):
    verdicts = evaluation.errors().with_columns(verdict=pl.lit("label_wrong"))
    expected = {"cat", "dog"}, [("a.png", "cat", 10), ("a.png", "cat", 60), ("b.png", "dog", 40)]
    evaluation.write_fixed_labels("fixed.json", verdicts)
    assert imported(coco.convert_coco_to_ls, "fixed.json") == expected
    evaluation.write_fixed_labels("project/labels", verdicts)
    shutil.copytree("images", "project/images")
    shutil.copy("classes.txt", "project")
    assert imported(yolo.convert_yolo_to_ls, "project") == expected
