"""Parquet files on two worker processes: `cluster.py FOLDER [exact]`. With `exact`, the areas by sorting in NumPy."""

import glob
import json
import resource
import sys
import time

import numpy as np
import polars as pl
from distributed import Client, LocalCluster

import hitmiss


def exact_areas(pattern):
    """Holds only the positives, and ranks each file's negatives against them."""
    scan = pl.scan_parquet(pattern)
    positives = np.sort(scan.filter(truth=1).select("score").collect().to_series().to_numpy())
    above, down_to, negatives = np.zeros(len(positives)), np.zeros(len(positives)), 0
    for path in glob.glob(pattern):
        scores = np.sort(pl.read_parquet(path).filter(truth=0)["score"].to_numpy())
        above += len(scores) - np.searchsorted(scores, positives, "right")
        down_to += len(scores) - np.searchsorted(scores, positives, "left")
        negatives += len(scores)
    tp = len(positives) - np.searchsorted(positives, positives, "left")
    return {"roc_auc": 1 - (above + down_to).mean() / 2 / negatives, "ap": (tp / (tp + down_to)).mean()}


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**10


def on_two_workers(pattern):
    settings = {"n_workers": 2, "threads_per_worker": 1, "memory_limit": "1GB", "host": "127.0.0.1"}
    with LocalCluster(**settings, dashboard_address="127.0.0.1:0") as cluster, Client(cluster) as client:
        client.run(lambda: hitmiss.classify([0], [0]).task)  # so that neither size pays for the imports
        start = time.perf_counter()
        bounds = hitmiss.classify(pattern, scheduler=client).to_dict()["bounds"]["summary"]
        seconds = time.perf_counter() - start
        return {"seconds": seconds, "bounds": bounds, "worker_megabytes": max(client.run(peak_megabytes).values())}


if __name__ == "__main__":
    print(json.dumps((exact_areas if sys.argv[2:] else on_two_workers)(f"{sys.argv[1]}/*.parquet")))
