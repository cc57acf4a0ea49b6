"""On the public data sets, as their makers wrote them: a new run on the fixed labels gives the corrected metrics."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

YOLO = "predictions.json --class-offset -1 --images images --names data.yaml --threshold 0.25"
POLYGONS = "pred-labels --images images --names data.yaml"
SIGMAS = ",".join(["0.0625"] * 16)
# The command, whose first file is the truth; the name of the copy; and whether that is made from the loaded data.
SETS = {
    "ppe-yolo": (f"detect valid/labels {YOLO.replace(' images', ' valid/images')}", "fixed", False),
    "fractures-yolo-seg": (f"detect labels {YOLO}", "fixed", False),
    "weightlifting-yolo-pose": (f"detect labels {YOLO} --iou 0.9", "fixed", False),
    "coco-val2014-100": (
        "detect instances_val2014_100.json instances_val2014_fakebbox100_results.json",
        "a.json",
        False,
    ),
    "lvis-100": ("detect lvis_val_100.json pred-boxes.json --protocol lvis", "fixed.json", False),
    "fractures-yolo-seg as masks": (f"detect labels {POLYGONS} --shape mask", "fixed", False),
    "dota-yolo-obb": (f"detect labels {POLYGONS} --shape rotated", "fixed", False),
    "weightlifting-yolo-pose as poses": (f"detect labels {YOLO} --shape keypoints --sigmas {SIGMAS}", "fixed", False),
    "voc2012-100-formats": ("detect truth-voc pred-xyxy --names voc.names --protocol voc2010", "fixed.csv", True),
    "ecg-multilabel": ("classify gold_standard.csv dnn.csv --multilabel", "fixed.csv", False),
    "cifar10-20news": ("classify 20news_truth.csv 20news_scores.parquet --id id", "fixed.csv", False),
}


@pytest.mark.parametrize("name", SETS)
def test_a_new_run_gives_the_corrected_summary(cli, data, name):
    line, fixed, is_exported = SETS[name]
    folder = data / name.split()[0]
    command, truth, *rest = (folder / word if (folder / word).exists() else word for word in line.split())
    assert cli(command, truth, *rest, "--errors", "errors.csv").status == 0
    errors = pl.read_csv("errors.csv", infer_schema=False)
    verdicts = np.random.default_rng(0).choice(["label_wrong", "model_wrong"], len(errors))
    errors.with_columns(verdict=pl.Series(verdicts)).write_csv("verdicts.csv")

    reviewed = cli(command, truth, *rest, "--verdicts", "verdicts.csv", "--fixed-labels", fixed, "--json").json
    assert reviewed["corrected"]["summary"] != reviewed["summary"]
    assert cli(command, fixed, *rest, "--json").json["summary"] == reviewed["corrected"]["summary"]
    assert ("fixed_labels_exported" in [note["code"] for note in reviewed["notes"]]) == is_exported
    if name.startswith(("fractures", "weightlifting")):  # a new row is a polygon, or has keypoints, like the others
        rows = [row for file in Path(fixed).glob("*.txt") for row in file.read_text().splitlines() if row]
        assert min(len(row.split()) for row in rows) > 5
