"""A validation loop's batches of 16 images: `batches.py LIBRARY FOLDER`. Prints their counts, and the median time."""

import json
import sys
import time
from pathlib import Path
from statistics import median

from instances import lists_of

BATCH = 16


def with_hitmiss():
    from hitmiss import Accumulator

    accumulator = Accumulator(threshold=0.5, box_format="xywh")

    def counts(truth, pred):
        accumulator.update(truth, pred)
        found = accumulator.batch_counts()
        return found.tp, found.fp, found.fn

    return counts


def with_ultrafast():
    from ultrafast_pycocotools.metrics import DetectionMetrics

    metrics = DetectionMetrics(iou_thrs=0.5, score_thr=0.5, box_format="xywh")

    def counts(truth, pred):
        found = metrics.update(pred, truth)["micro"]
        return found["tp"], found["fp"], found["fn"]

    return counts


if __name__ == "__main__":
    library, folder = sys.argv[1:]
    counts = {"hitmiss": with_hitmiss, "ultrafast-pycocotools": with_ultrafast}[library]()
    truth, pred = lists_of(Path(folder))
    answer, seconds = [], []
    for first in range(0, len(truth), BATCH):
        batch, start = (truth[first : first + BATCH], pred[first : first + BATCH]), time.perf_counter()
        answer += counts(*batch)
        seconds.append(time.perf_counter() - start)
    print(json.dumps({"seconds": median(seconds), "answer": list(map(int, answer))}))
