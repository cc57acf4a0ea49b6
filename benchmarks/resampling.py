"""The bootstrap against its peers: `resampling.py FOLDER`, where FOLDER holds the workloads.

With a job's name after FOLDER, it runs that job alone, and prints the answer and the time for 1,000 resamples.
"""

import argparse
import json
import time
from functools import partial
from pathlib import Path

from racing import race
from run import lead, script, show

RESAMPLES = 1000
HOTCOCO_RESAMPLES = 20  # 1,000 would take minutes
POISSON_RESAMPLES = 100  # with 1,000, the Poisson mode of rapidstats crashes or stalls
ROWS = 100_000


def timed(work):
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def map_hitmiss(folder):
    """The time is that of every interval, so it includes a second bootstrap, for the macro averages."""
    from hitmiss import detect

    evaluation = detect(folder / "coco/truth.json", folder / "coco/pred.json")
    value = evaluation.summary["map"]
    intervals, seconds = timed(evaluation.intervals)
    assert intervals["summary"]["map"]["low"] < value
    return [value], seconds


def map_hotcoco(folder):
    """It resamples only to compare two models, so one model is charged half of what the resamples add."""
    from hotcoco import COCO, COCOeval, compare

    truth = COCO(str(folder / "coco/truth.json"))
    run = COCOeval(truth, truth.loadRes(str(folder / "coco/pred.json")), "bbox")
    run.evaluate()
    _, fixed = timed(lambda: compare(run, run, n_bootstrap=0))
    found, seconds = timed(lambda: compare(run, run, n_bootstrap=HOTCOCO_RESAMPLES))
    return [found["metrics_a"]["AP"]], (seconds - fixed) / 2 * RESAMPLES / HOTCOCO_RESAMPLES


def first_rows(folder):
    import polars as pl

    return pl.read_parquet(folder / "binary/binary.parquet", n_rows=ROWS)


def auc_hitmiss(folder):
    """What `--intervals` does, for both classes and the averages. Each row is a group, or AUC would get a formula."""
    import numpy as np

    from hitmiss import classify

    truth, scores = (column.to_numpy() for column in first_rows(folder))
    intervals, seconds = timed(lambda: classify(truth, scores=scores, groups=np.arange(ROWS)).intervals())
    auc = intervals["summary"]["roc_auc"]
    assert auc["method"] == "bootstrap"
    return [auc["low"], auc["high"]], seconds


def auc_rapidstats(folder, resamples=RESAMPLES, **settings):
    from rapidstats import Bootstrap

    truth, scores = first_rows(folder)
    (low, _, high), seconds = timed(lambda: Bootstrap(resamples, seed=0, **settings).roc_auc(truth, scores))
    return [low, high], seconds * RESAMPLES / resamples


JOBS = {
    "map_hitmiss": map_hitmiss,
    "map_hotcoco": map_hotcoco,
    "auc_hitmiss": auc_hitmiss,
    "auc_rapidstats": auc_rapidstats,
    "auc_rapidstats_poisson": partial(auc_rapidstats, resamples=POISSON_RESAMPLES, sampling_method="poisson"),
}


def contest(title, figure, folder, runs, tolerance):
    jobs = [job for job in JOBS if job.startswith(figure)]
    entrants = {job.removeprefix(f"{figure}_"): script("resampling.py", folder, job) for job in jobs}
    show(title, records := race(entrants, runs, tolerance))
    return records


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("job", nargs="?", choices=JOBS)
    parser.add_argument("--runs", type=int, default=3)
    given = parser.parse_args()
    if given.job:
        answer, seconds = JOBS[given.job](given.folder)
        print("\n" + json.dumps({"seconds": seconds, "answer": answer}))
        return
    title = f"coco: {RESAMPLES:,} resamples of mAP (hotcoco: scaled up from {HOTCOCO_RESAMPLES})"
    lead(contest(title, "map", given.folder, given.runs, 1e-12), 20)
    # The ends of two bootstraps agree only to within their noise.
    title = f"binary: {RESAMPLES:,} resamples of ROC AUC on {ROWS:,} rows (Poisson: scaled up from {POISSON_RESAMPLES})"
    lead(contest(title, "auc", given.folder, given.runs, 1e-3), 10)


if __name__ == "__main__":
    main()
