"""One evaluation of arrays: `scores.py JOB FOLDER`. Prints the answer, and the time after loading."""

import json
import sys
import time
from pathlib import Path

import numpy as np
import polars as pl

CALLS = 300
METRICS = ("precision", "recall", "f1", "support")


def binary(folder):
    return [np.load(f"{folder}/{name}.npy") for name in ("truth", "score")]


def prepare(folder):
    """Reading Parquet would set the peak of memory, for every library alike."""
    truth, scores = (column.to_numpy() for column in pl.read_parquet(f"{folder}/binary.parquet"))
    half = np.random.default_rng(0).random(len(scores)) < scores + 0.5 - scores.mean()
    for place, labels in ((Path(folder), truth), (Path(folder, "balanced"), half.astype(truth.dtype))):
        place.mkdir(exist_ok=True)
        np.save(place / "truth.npy", labels)
        np.save(place / "score.npy", scores)
    return list


def multiclass(folder):
    table = pl.read_parquet(f"{folder}/multiclass.parquet")
    return [column.str.strip_prefix("class_").cast(pl.Int64).to_numpy(writable=True) for column in table]


def areas_hitmiss(folder):
    from hitmiss import classify

    truth, scores = binary(folder)

    def work():
        summary = classify(truth, scores=scores).summary
        return [summary["roc_auc"], summary["ap"]]

    return work


def areas_sklearn(folder):
    from sklearn.metrics import average_precision_score, roc_auc_score

    truth, scores = binary(folder)
    return lambda: [roc_auc_score(truth, scores), average_precision_score(truth, scores)]


def areas_rapidstats(folder):
    from rapidstats.metrics import average_precision, roc_auc

    truth, scores = map(pl.Series, binary(folder))
    return lambda: [roc_auc(truth, scores), average_precision(truth, scores)]


def areas_scors(folder):
    import scors

    truth, scores = binary(folder)
    return lambda: [area(truth.astype(np.uint8), scores) for area in (scors.roc_auc, scors.average_precision)]


def areas_scors_sorted_once(folder):
    """Sorted once for both metrics, by its own parallel sort."""
    import scors

    truth, scores = binary(folder)

    def work():
        order = scors.argsort(scores)
        ordered = truth.astype(np.uint8)[order], scores[order]
        return [area(*ordered, order=scors.Order.ASCENDING) for area in (scors.roc_auc, scors.average_precision)]

    return work


def areas_scors_by_hand(folder):
    """Each side sorted on its own, put together from its sort and its two-sample functions."""
    import scors

    truth, scores = binary(folder)

    def work():
        sides = []
        for label in (0, 1):
            negated = -scores[truth == label]
            scors.sort_inplace(negated)
            sides += [np.full(len(negated), label, np.uint8), np.negative(negated, out=negated), None]
        return [scors.roc_auc_on_two_sorted_samples(*sides), scors.average_precision_on_two_sorted_samples(*sides)]

    return work


def table_hitmiss(folder):
    from hitmiss import classify

    truth, pred = multiclass(folder)
    return lambda: classify(truth, pred).per_class()[METRICS].to_numpy().T.ravel()


def table_sklearn(folder):
    from sklearn.metrics import precision_recall_fscore_support

    truth, pred = multiclass(folder)
    return lambda: np.ravel(precision_recall_fscore_support(truth, pred))


def small_batch():
    rng = np.random.default_rng(0)
    truth = np.arange(100) % 10
    return truth, np.where(rng.random(100) < 0.8, truth, rng.integers(0, 10, 100))


def loop_hitmiss(_):
    from hitmiss import classify

    truth, pred = small_batch()
    return lambda: [each["f1"] for each in classify(truth, pred).to_dict()["classes"].values()]


def loop_summary(_):
    from hitmiss import classify

    truth, pred = small_batch()

    def work():
        evaluation = classify(truth, pred)
        return evaluation.summary and evaluation.per_class()["f1"]

    return work


def loop_sklearn(_):
    from sklearn.metrics import classification_report

    truth, pred = small_batch()
    return lambda: [x["f1-score"] for x in list(classification_report(truth, pred, output_dict=True).values())[:10]]


if __name__ == "__main__":
    job, folder = sys.argv[1:]
    work, calls = globals()[job](folder), CALLS if job.startswith("loop") else 1
    if calls > 1:
        work()
    start = time.perf_counter()
    answers = [work() for _ in range(calls)]
    print(json.dumps({"seconds": (time.perf_counter() - start) / calls, "answer": list(map(float, answers[0]))}))
