"""Keeps one saved evaluation of each kind, with its metrics, for the tests of every later release to open.

Run it before a release that has a new saved format:

    uv run scripts/keep_release.py

What has been kept is never written again.
"""

import contextlib
import json
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import polars as pl

from hitmiss._io.saved import VERSION

TESTS = Path(__file__).resolve().parent.parent / "tests"
METRICS = ("task", "threshold", "positive", "summary", "classes", "macro", "confusion", "presence", "bounds")
COMMANDS = {
    "counts": "counts --tp 500 --fp 300 --fn 200",
    "matrix": "matrix matrix.csv --zero-division 0",
    "binary": "classify binary.csv --id id --weight weight --group site --threshold 0.4",
    "multiclass": "classify multiclass.csv --top-k 2 --exclude 3",
    "stratified": "classify binary.csv --weight weight --strata band --text review --keep-columns site",
    "multilabel": "classify multilabel.csv --multilabel --truth-prefix true_",
    "detection": "detect truth.json pred.json --threshold thresholds.json --iou 0.6 --names names.json",
    "masks": "detect mask-truth.json mask-pred.json --shape mask",
    "keypoints": "detect keypoints-truth.json keypoints-pred.json --shape keypoints",
    "rotated": "detect rotated-truth.json rotated-pred.json --shape rotated --protocol voc2007",
    "lvis": "detect lvis-truth.json lvis-pred.json --protocol lvis",
    "segmentation": "segment truth pred --ignore 255 --names names.json --exclude 3",
    "spans": "spans spans.jsonl --match overlap --threshold 0.4 --group site",
    "summary": "classify binary.parquet --keep-rows 0",
}


def write_inputs():
    sys.path.insert(0, str(TESTS))
    from samples import as_coco, boxes, label_maps, labels
    from shape_scenes import SCENES, lvis_scene
    from span_samples import documents_with_spans

    def columns(prefix, values):
        return {f"{prefix}{label}": column for label, column in enumerate(values.T)}

    (truth, scores), rows = labels("binary", 0, 30).values(), np.arange(30)
    binary = pl.DataFrame({"id": rows, "truth": truth, "score": scores, "weight": 1 + rows % 2, "site": rows % 5})
    binary.with_columns(band=rows % 2, review=pl.format("review {}", "id")).write_csv("binary.csv")
    binary.write_parquet("binary.parquet")
    truth, scores = labels("multiclass", 0, 30).values()
    pl.DataFrame({"truth": truth, **columns("score_", scores)}).write_csv("multiclass.csv")
    truth, scores = labels("multilabel", 0, 30).values()
    pl.DataFrame(columns("true_", truth) | columns("score_", scores)).write_csv("multilabel.csv")
    documents = (*as_coco(*boxes(0, images=5)), {"1": 0.3, "2": 0.6})
    for name, document in zip(("truth", "pred", "thresholds"), documents, strict=True):
        Path(f"{name}.json").write_text(json.dumps(document))
    for kind, scene in {**SCENES, "lvis": lvis_scene}.items():
        for side, document in zip(("truth", "pred"), scene(0, images=3), strict=True):
            Path(f"{kind}-{side}.json").write_text(json.dumps(document))
    Path("names.json").write_text(json.dumps({number: str(number) for number in range(1, 6)}))
    for side, maps in zip(("truth", "pred"), label_maps(0, images=4, classes=4, void=255), strict=True):
        Path(side).mkdir()
        for image, label_map in enumerate(maps):
            np.save(f"{side}/{image}.npy", label_map)
    Path("spans.jsonl").write_text("".join(json.dumps(record) + "\n" for record in documents_with_spans(0, 12)))
    Path("matrix.csv").write_text(",cat,dog\ncat,7,0\ndog,2,0\n")


def make_paths_relative(path):
    """A saved file remembers where its truth was, and a kept one must name no folder of this machine."""
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    members["manifest.json"] = members["manifest.json"].replace(f"{Path.cwd()}/".encode(), b"")
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)


def keep_saved_files(folder):
    folder.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        write_inputs()
        for name, command in COMMANDS.items():
            if (folder / f"{name}.hitmiss").exists():
                print(f"{folder.name}/{name} is already kept.")
                continue
            arguments = [*command.split(), "--json", "--save", folder / f"{name}.hitmiss"]
            found = json.loads(subprocess.check_output([sys.executable, "-m", "hitmiss", *arguments]))
            make_paths_relative(folder / f"{name}.hitmiss")
            figures = {key: found[key] for key in METRICS if key in found}
            (folder / f"{name}.json").write_text(json.dumps(figures) + "\n")


if __name__ == "__main__":
    keep_saved_files(TESTS / f"pipeline/released/format-{VERSION}")
