"""One evaluation of a detector: `instances.py LIBRARY RULES FOLDER`. Prints the summary, and the time after loading."""

import gc
import importlib
import json
import os
import sys
import time
from pathlib import Path
from typing import NamedTuple

SIZES = ("small", "medium", "large")
SIX = ["map", *(f"map_{x}" for x in (50, 75, *SIZES))]
TWELVE = [*SIX, *(f"mar_{x}" for x in (1, 10, 100, *SIZES))]
THIRTEEN = [*SIX, "map_rare", "map_common", "map_frequent", *(f"mar_{x}" for x in (300, *SIZES))]
TEN = [name for name in SIX if name != "map_small"] + [f"mar_{x}" for x in (20, 50, 75, *SIZES[1:])]


class Rules(NamedTuple):
    keywords: dict[str, str]  # of hitmiss.detect
    iou_type: str
    figures: list[str]  # hitmiss's names, in the peers' order


RULES = {
    "boxes": Rules({}, "bbox", TWELVE),
    "masks": Rules({"shape": "mask"}, "segm", TWELVE),
    "keypoints": Rules({"shape": "keypoints"}, "keypoints", TEN),
    "rotated": Rules({"shape": "rotated"}, "obb", TWELVE),
    "lvis": Rules({"protocol": "lvis"}, "bbox", THIRTEEN),
}
LIKE_PYCOCOTOOLS = {
    "ultrafast-pycocotools": ("ultrafast_pycocotools.COCO", "ultrafast_pycocotools.COCOeval"),
    "hotcoco": ("hotcoco.COCO", "hotcoco.COCOeval"),
    "faster-coco-eval": ("faster_coco_eval.COCO", "faster_coco_eval.COCOeval_faster"),
    "pycocotools": ("pycocotools.coco.COCO", "pycocotools.cocoeval.COCOeval"),
    "hitmiss.COCOeval": ("pycocotools.coco.COCO", "hitmiss.COCOeval"),
}


def figures_of(summary, rules="boxes"):
    """From hitmiss's summary. The peers write -1 for what is undefined."""
    values = (summary[name] for name in RULES[rules].figures)
    return [-1 if value is None or value != value else value for value in values]


def like_pycocotools(library, rules, folder):
    places = (name.rpartition(".") for name in LIKE_PYCOCOTOOLS[library])
    dataset, evaluator = (getattr(importlib.import_module(module), name) for module, _, name in places)
    folder = folder / "obb" if rules == "rotated" else folder
    truth = dataset(str(folder / "truth.json"))
    pred = truth.loadRes(str(folder / "pred.json"))

    def work():
        run = evaluator(truth, pred, RULES[rules].iou_type, **{"lvis_style": True} if rules == "lvis" else {})
        run.evaluate()
        run.accumulate()
        run.summarize()
        return run.stats[: len(RULES[rules].figures)]

    return work


def vernier(rules, folder):
    """Its own interface is faster than its stand-in for pycocotools."""
    from vernier.instance import Bbox, Evaluator, Segm

    evaluator = Evaluator(iou={"boxes": Bbox, "masks": Segm}[rules]())
    truth, pred = ((folder / name).read_bytes() for name in ("truth.json", "pred.json"))
    return lambda: evaluator.evaluate(truth, pred, num_threads=os.cpu_count()).stats


def vernier_from_arrays(_, folder):
    import numpy as np
    from vernier.instance import Bbox, CocoDataset, Evaluator

    truth = CocoDataset.from_json((folder / "truth.json").read_bytes())
    records = json.loads((folder / "pred.json").read_text())
    pred = np.array([[x["image_id"], *x["bbox"], x["score"], x["category_id"]] for x in records])
    return lambda: Evaluator(iou=Bbox()).evaluate(truth, pred, num_threads=os.cpu_count()).stats


def lists_of(folder):
    """A dict of arrays for each image, as a training loop has them."""
    import numpy as np

    def by_image(records, keys):
        grouped = {image["id"]: [] for image in dataset["images"]}
        for record in records:
            grouped[record["image_id"]].append(record)
        keys = {"boxes": "bbox", "labels": "category_id"} | keys
        return [{key: np.array([x[field] for x in some]) for key, field in keys.items()} for some in grouped.values()]

    dataset, results = (json.loads((folder / name).read_text()) for name in ("truth.json", "pred.json"))
    return by_image(dataset["annotations"], {"area": "area", "iscrowd": "iscrowd"}), by_image(
        results, {"scores": "score"}
    )


def hitmiss_from_files(rules, folder):
    from hitmiss import detect

    files = (folder / "truth.json", folder / "pred.json")
    return lambda: figures_of(detect(*files, **RULES[rules].keywords).summary, rules)


def hitmiss_from_lists(_, folder):
    """The time includes checking and joining the arrays, which the peers do as they load."""
    from hitmiss import detect

    truth, pred = lists_of(folder)
    return lambda: figures_of(detect(truth, pred, box_format="xywh").summary)


OWN_INTERFACES = {
    "hitmiss": hitmiss_from_files,
    "hitmiss from lists": hitmiss_from_lists,
    "vernier": vernier,
    "vernier from arrays": vernier_from_arrays,
}


def main(library, rules, folder):
    gc.set_threshold(100_000)  # as the hitmiss command sets it, and so is the freezing at the end
    if library in OWN_INTERFACES:
        work = OWN_INTERFACES[library](rules, Path(folder))
    else:
        work = like_pycocotools(library, rules, Path(folder))
    start = time.perf_counter()
    answer = work()
    print("\n" + json.dumps({"seconds": time.perf_counter() - start, "answer": list(map(float, answer))}))
    gc.freeze()


if __name__ == "__main__":
    main(*sys.argv[1:])
