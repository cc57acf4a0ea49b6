"""Times the report of a million tagged tokens, against seqeval's. Both start from the same lists of strings.

python benchmarks/tagging.py
"""

import gc
import timeit

import numpy as np
from seqeval.metrics import classification_report

import hitmiss

SENTENCES, LENGTH, REPEATS = 50_000, 20, 3
TAGS = np.array(["O", *(f"{prefix}-{name}" for name in ("PER", "ORG", "LOC", "MISC") for prefix in "BI")])


def tag_lists():
    """About a sixth of the tokens are in a span, and 3% of the predicted tags are drawn at random."""
    rng, shape = np.random.default_rng(0), (SENTENCES, LENGTH)
    truth = np.where(rng.random(shape) < 0.12, 1 + 2 * rng.integers(0, 4, shape), 0)
    goes_on = (truth[:, :-1] > 0) & (rng.random(shape)[:, 1:] < 0.45)
    truth[:, 1:] = np.where(goes_on, truth[:, :-1] + 1, truth[:, 1:])
    pred = np.where(rng.random(shape) < 0.03, rng.integers(0, len(TAGS), shape), truth)
    return TAGS[truth].tolist(), TAGS[pred].tolist()


def main():
    truth, pred = tag_lists()
    theirs = classification_report(truth, pred, output_dict=True)["micro avg"]["f1-score"]
    assert np.isclose(hitmiss.spans(truth, pred).summary["f1"], theirs)
    reports = {
        "hitmiss": lambda: str(hitmiss.spans(truth, pred)),
        "seqeval": lambda: classification_report(truth, pred),
    }
    seconds = {
        name: min(timeit.repeat(report, "gc.enable()", number=1, repeat=REPEATS, globals={"gc": gc}))
        for name, report in reports.items()
    }
    for name, taken in seconds.items():
        print(f"{name}: {taken:.2f} s")
    print(f"{seconds['seqeval'] / seconds['hitmiss']:.1f} times as fast")


if __name__ == "__main__":
    main()
