"""How often the interval from a sample of verdicts holds the metric that a review of all the errors gives.

    HITMISS_THREADS=1 nice python benchmarks/verdict_simulation.py

prints the table of docs/validation.md. Each test set has labels that are known to be wrong, so every verdict is known.
A reviewer draws 30 errors of each kind. Everything goes through the public interface.
"""

import zlib
from collections import defaultdict

import numpy as np

import hitmiss

SAMPLES = 400
DRAWN = 30
WRONG_LABELS = (0.05, 0.5, 0.9)  # the share of the disagreements that are the labels' fault
ITEMS, ERROR_RATE = 2000, 0.2
IMAGES = 600


def binary(rng, wrong_labels, weighted=False):
    """Returns the evaluation, and by item whether a disagreement there is the label's fault."""
    pred = rng.random(ITEMS) < 0.4
    truth = pred ^ (rng.random(ITEMS) < ERROR_RATE)
    weights = rng.choice([1.0, 5.0], ITEMS, p=[0.8, 0.2]) if weighted else None
    return hitmiss.classify(truth, pred, weights=weights), rng.random(ITEMS) < wrong_labels


def weighted(rng, wrong_labels):
    return binary(rng, wrong_labels, weighted=True)


def multiclass(rng, wrong_labels):
    pred = rng.integers(5, size=ITEMS)
    truth = np.where(rng.random(ITEMS) < ERROR_RATE, (pred + rng.integers(1, 5, ITEMS)) % 5, pred)
    return hitmiss.classify(truth, pred), rng.random(ITEMS) < wrong_labels


def detection(rng, wrong_labels):
    """Each image has a hit and one disagreement. A wrong class or a loose box makes two errors with one verdict."""
    hit, place, beside = [0, 0, 20, 20], [50, 50, 70, 70], [60, 50, 80, 70]
    disagreements = [
        ([], [(place, 1)]),
        ([(place, 1)], []),
        ([(place, 1)], [(place, 2)]),
        ([(place, 1)], [(beside, 1)]),
    ]
    sides = [], []
    for kind in rng.integers(len(disagreements), size=IMAGES):
        for side, boxes in zip(sides, disagreements[kind], strict=True):
            side.append({"boxes": [hit, *(box for box, _ in boxes)], "labels": [1, *(label for _, label in boxes)]})
    return hitmiss.detect(*sides), rng.random(IMAGES) < wrong_labels


def coverage(draw, wrong_labels, samples=SAMPLES):
    """By metric: the share of the samples whose interval holds, and the intervals' mean width."""
    rng = np.random.default_rng([zlib.crc32(draw.__name__.encode()), round(100 * wrong_labels)])
    evaluation, is_the_labels = draw(rng, wrong_labels)
    errors = evaluation.errors()
    ids, kinds = errors["error_id"].to_numpy(), errors["kind"].to_numpy()
    verdicts = np.where(is_the_labels[errors["item"].cast(int).to_numpy()], "label_wrong", "model_wrong")

    def corrected(rows, sampled):
        table = {"error_id": ids[rows], "verdict": verdicts[rows], "sampled": np.full(len(rows), sampled)}
        return evaluation.to_dict(verdicts=table)["corrected"]

    whole, results = corrected(np.arange(len(ids)), sampled=False)["summary"], defaultdict(list)
    for _ in range(samples):
        rows = [rng.choice(np.flatnonzero(kinds == kind), DRAWN, replace=False) for kind in np.unique(kinds)]
        found = corrected(np.concatenate(rows), sampled=True)
        for metric in ("precision", "recall", "accuracy"):
            if metric in found:
                low, high = found[metric]["low"], found[metric]["high"]
                results[metric].append((low - 1e-12 <= whole[metric] <= high + 1e-12, high - low))
    return {metric: np.mean(each, axis=0) for metric, each in results.items()}


def main():
    print(f"| task | metric | {' | '.join(f'{share:.0%} wrong labels' for share in WRONG_LABELS)} |")
    print("|---|---|" + "--:|" * len(WRONG_LABELS))
    for draw in (binary, weighted, multiclass, detection):
        columns = [coverage(draw, share) for share in WRONG_LABELS]
        for metric in columns[0]:
            cells = [f"{column[metric][0]:.1%} ({100 * column[metric][1]:.0f})" for column in columns]
            print(f"| {draw.__name__} | {metric} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
