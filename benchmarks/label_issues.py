"""How many removed labels come back at the top of the label issues, beside cleanlab's ranking of overlooked boxes.

    python benchmarks/label_issues.py "$HITMISS_TEST_DATA"

prints the table of docs/validation.md. From each real test set, a random tenth of the true boxes is removed. A removed
box comes back if a listed prediction of its class overlaps it by half. The first places are as many as were removed.
"""

import argparse
from pathlib import Path

import numpy as np
from cleanlab.object_detection.rank import compute_overlooked_box_scores
from pycocotools.mask import iou

import hitmiss

SEEDS = range(5)
REMOVED = 0.1
THRESHOLD = 0.25
CORNERS = ["x1", "y1", "x2", "y2"]
SETS = {
    "ppe-yolo": ("valid/labels", "predictions.json", "valid/images"),
    "highway": ("test/labels", "predictions.json", "test/images"),
    "indoor-85": ("ground-truth", "detection-results", "images"),
}


def load(folder):
    """The true and the predicted boxes, with a dict for each image."""
    truth, pred, images = (folder / name for name in SETS[folder.name])
    numbered = {"names": folder / "data.yaml", "class_offset": -1} if (folder / "data.yaml").exists() else {}
    # Where only exact copies match, the errors at the two extreme thresholds list the boxes of each side.
    evaluation = hitmiss.detect(truth, pred, images=images, iou=1, **numbered)
    objects, predictions = evaluation.at(2).errors(), evaluation.at(0).errors().filter(kind="FP")
    assert evaluation.at(0).summary["tp"] == 0
    items, numbers = sorted({*objects["item"], *predictions["item"]}), {x: k for k, x in enumerate(evaluation.classes)}

    def by_image(rows, side):
        for item in items:
            own = rows.filter(item=item)
            entry = {"boxes": own[CORNERS].to_numpy(), "labels": np.array([numbers[x] for x in own[side]], int)}
            yield entry | {"scores": own["score"].to_numpy()} if side == "pred" else entry

    return list(by_image(objects, "truth")), list(by_image(predictions, "pred")), len(numbers)


def split(truth, seed):
    """The labels that stay, and those that are removed."""
    sizes = [len(entry["labels"]) for entry in truth]
    is_removed = np.random.default_rng(seed).permutation(sum(sizes)) < round(REMOVED * sum(sizes))
    masks = np.split(is_removed, np.cumsum(sizes)[:-1])
    kept = [{key: x[~mask] for key, x in entry.items()} for entry, mask in zip(truth, masks, strict=True)]
    removed = [{key: x[mask] for key, x in entry.items()} for entry, mask in zip(truth, masks, strict=True)]
    return kept, removed


def by_hitmiss(truth, pred, only_missing):
    """Each place as an image, a class and a box. A repeated label takes a place, and can bring nothing back."""
    issues = hitmiss.detect(truth, pred, threshold=THRESHOLD).label_issues()
    for row in issues.iter_rows(named=True):
        if row["issue"] == "missing" or not only_missing:
            yield int(row["item"]), int(row["pred"]) if row["kind"] == "FP" else -1, [row[name] for name in CORNERS]


def by_cleanlab(truth, pred, class_count, **settings):
    labels = [{"bboxes": entry["boxes"], "labels": entry["labels"]} for entry in truth]
    predictions, places = [], []
    for image, entry in enumerate(pred):
        rows = np.c_[entry["boxes"], entry["scores"]]
        by_class = np.empty(class_count, object)
        for label in range(class_count):
            by_class[label] = rows[(entry["labels"] == label) & (entry["scores"] >= THRESHOLD)]
            places += [(image, label, row[:4]) for row in by_class[label]]
        predictions.append(by_class)
    scores = np.concatenate(compute_overlooked_box_scores(labels=labels, predictions=predictions, **settings))
    assert len(scores) == len(places)
    return [places[place] for place in np.argsort(scores, kind="stable") if not np.isnan(scores[place])]


def as_xywh(corners):
    corners = np.reshape(corners, (-1, 4))
    return np.c_[corners[:, :2], corners[:, 2:] - corners[:, :2]]


def come_back(ranking, removed):
    found = set()
    for image, label, box in ranking:
        entry = removed[image]
        if len(entry["labels"]):
            overlaps = iou(as_xywh(box), as_xywh(entry["boxes"]), [0] * len(entry["labels"]))[0]
            overlaps = np.where(entry["labels"] == label, overlaps, 0)
            if overlaps.max() >= 0.5:
                found.add((image, int(overlaps.argmax())))
    return len(found)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder of public data sets")
    data = parser.parse_args().data
    print("| set | removed | hitmiss | hitmiss, `missing` only | cleanlab | cleanlab, from 0.25 |")
    print("|---|--:|--:|--:|--:|--:|")
    for name in SETS:
        truth, pred, class_count = load(data / name)
        results = []
        for seed in SEEDS:
            kept, removed = split(truth, seed)
            places = sum(len(entry["labels"]) for entry in removed)
            rankings = [
                by_hitmiss(kept, pred, only_missing=False),
                by_hitmiss(kept, pred, only_missing=True),
                by_cleanlab(kept, pred, class_count),
                by_cleanlab(kept, pred, class_count, high_probability_threshold=THRESHOLD),
            ]
            results.append([come_back(list(ranking)[:places], removed) for ranking in rankings])
        print(f"| {name} | {places} | {' | '.join(f'{mean:.1f}' for mean in np.mean(results, axis=0))} |", flush=True)


if __name__ == "__main__":
    main()
