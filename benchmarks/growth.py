"""How time and memory grow, on three inputs that are large in an unusual direction.

    python benchmarks/growth.py

runs each at its size and at ten times that, each in a process of its own, through the public interface. Then it
checks one metric of each against scikit-learn.
"""

import argparse
import importlib
import json
import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import polars as pl

import hitmiss

SLICED_ROWS = 5000
ROWS_PER_CLASS = 10
ROWS_PER_LABEL = 8
LABELS_PER_ROW = 3


def write_slices(folder, columns):
    """A binary classifier that is worse where a hidden property holds. Every column is a noisy copy of that."""
    rng = np.random.default_rng(0)
    truth, hard = rng.random((2, SLICED_ROWS)) < 0.4
    wrong = rng.random(SLICED_ROWS) < np.where(hard, 0.3, 0.05)
    copies = {f"c{k}": np.where(hard ^ (rng.random(SLICED_ROWS) < 0.2), "yes", "no") for k in range(columns)}
    pl.DataFrame({"truth": truth, "pred": truth ^ wrong, **copies}).write_csv(folder / "table.csv")


def slice_by_all(folder, columns):
    document = hitmiss.classify(folder / "table.csv").to_dict(by=[f"c{k}" for k in range(columns)])
    return document["slices"][f"c{columns - 1}"]["yes"]["accuracy"]


def accuracy_of_last_slice(folder, metrics):
    rows = pl.read_csv(folder / "table.csv").filter(pl.last() == "yes")
    return metrics.accuracy_score(rows["truth"], rows["pred"])


def write_two_models(folder, classes):
    rng = np.random.default_rng(0)
    truth = np.repeat(np.arange(classes), ROWS_PER_CLASS)
    for name in ("old", "new"):
        pred = np.where(rng.random(len(truth)) < 0.8, truth, rng.integers(classes, size=len(truth)))
        pl.DataFrame({"truth": truth, "pred": pred}).select(("kind" + pl.all().cast(pl.String)).name.keep()).write_csv(
            folder / f"{name}.csv"
        )


def compare_models(folder, classes):
    old, new = (hitmiss.classify(folder / f"{name}.csv") for name in ("old", "new"))
    return hitmiss.compare(old, new).difference["macro"]["recall"]["change"]


def change_of_macro_recall(folder, metrics):
    old, new = (metrics.recall_score(*pl.read_csv(folder / f"{x}.csv"), average="macro") for x in ("old", "new"))
    return new - old


def write_labels(folder, labels):
    rng = np.random.default_rng(0)
    truth = rng.integers(labels, size=(ROWS_PER_LABEL * labels, LABELS_PER_ROW))
    truth[:labels, 0] = np.arange(labels)
    pred = np.where(rng.random(truth.shape) < 0.8, truth, rng.integers(labels, size=truth.shape))
    cells = [[";".join(map(str, row)) for row in side.tolist()] for side in (truth, pred)]
    pl.DataFrame({"truth": cells[0], "pred": cells[1]}).write_csv(folder / "table.csv")


def read_and_save(folder, labels):
    evaluation = hitmiss.classify(folder / "table.csv", multilabel=True, columns={"label_separator": ";"})
    evaluation.save(folder / "saved.hitmiss")
    return evaluation.to_dict()["macro"]["f1"]


def macro_f1(folder, metrics):
    from sklearn.preprocessing import MultiLabelBinarizer

    truth, pred = (side.str.split(";").to_list() for side in pl.read_csv(folder / "table.csv"))
    binariser = MultiLabelBinarizer(sparse_output=True).fit(truth)
    return metrics.f1_score(binariser.transform(truth), binariser.transform(pred), average="macro")


CASES = {
    "columns of slices": (120, write_slices, slice_by_all, accuracy_of_last_slice),
    "classes compared": (21_000, write_two_models, compare_models, change_of_macro_recall),
    "labels read and saved": (5000, write_labels, read_and_save, macro_f1),
}


def measure(name, folder, size):
    """In the child process."""
    _, _, work, reference = CASES[name]
    answer = work(Path(folder), int(size))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(json.dumps({"seconds": time.process_time(), "peak": peak}))
    expected = reference(Path(folder), importlib.import_module("sklearn.metrics"))
    if abs(answer - expected) > 1e-12:
        sys.exit(f"the answer is {answer}, but scikit-learn's is {expected}")


def megabytes(folder, pattern):
    sizes = [path.stat().st_size for path in folder.glob(pattern)]
    return f"{sum(sizes) / 1e6:,.1f}" if sizes else ""


def row(name, size):
    with tempfile.TemporaryDirectory() as path:
        folder = Path(path)
        with ProcessPoolExecutor(1) as writer:  # on Linux a child starts out with its parent's peak memory
            writer.submit(CASES[name][1], folder, size).result()
        command = [sys.executable, __file__, "--measure", name, path, str(size)]
        child = subprocess.run(command, capture_output=True, text=True)
        cells = [f"{size:,} {name}", megabytes(folder, "*.csv")]
        if child.returncode:
            reason = child.stderr.strip().rpartition("\n")[2] or f"exit status {child.returncode}"
            return [*cells, f"stopped: {reason}", "", ""]
        found = json.loads(child.stdout)
        return [*cells, f"{found['seconds']:.1f}", f"{found['peak'] / 1e6:,.0f}", megabytes(folder, "*.hitmiss")]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", default="", help="the cases whose name holds this")
    parser.add_argument("--factors", type=int, nargs="+", default=[1, 10], help="multiply each case's size")
    parser.add_argument("--measure", nargs=3, help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.measure:
        measure(*given.measure)
        return
    print("| case | input, MB | CPU s | peak memory, MB | saved, MB |", "|---" * 5 + "|", sep="\n")
    for name, (size, *_) in CASES.items():
        if given.only in name:
            for factor in given.factors:
                print(f"| {' | '.join(row(name, factor * size))} |", flush=True)


if __name__ == "__main__":
    main()
