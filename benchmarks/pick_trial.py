"""Does labelling what `hitmiss pick` chooses cure more errors? Needs scikit-learn and pandas.

    pick_trial.py FOLDER [--command hitmiss] [--seeds 3]

FOLDER holds train.csv and test.csv, with the columns text and category. A linear model learns from about
1,000 rows, and the other training rows are the unlabelled pool. hitmiss sees the model's results on half of
the test rows, and its scores on the pool. Each way of choosing adds 400 labels; the model is trained again,
and judged on the other half. A gain is the fall in its error rate.
"""

import argparse
import json
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.svm import LinearSVC

START, BUDGET = 900, 400
OVER_RANDOM, OVER_MARGIN = 1.7, 1.3


def picked_by_hitmiss(command, seen, pool):
    with tempfile.TemporaryDirectory() as scratch:
        seen.to_csv(Path(scratch, "seen.csv"), index=False)
        pool.to_csv(Path(scratch, "pool.csv"), index=False)
        for args in (
            "classify seen.csv --id id --save run",
            f"pick run pool.csv --id id --text text -n {BUDGET} --json",
        ):
            done = subprocess.run([*command, *args.split()], cwd=scratch, capture_output=True, text=True)
            if done.returncode:
                sys.exit(f"hitmiss {args} failed: {' '.join(done.stderr.split())[-160:]}")
    picks = {int(pick["item"]) for pick in json.loads(done.stdout)["picks"]}
    if len(picks) != BUDGET or not picks <= set(pool["id"]):
        sys.exit(f"pick must name {BUDGET} different items of the pool")
    return np.array(sorted(picks))


def gains(train, test, command, rng):
    words = TfidfVectorizer(sublinear_tf=True, ngram_range=(1, 2), min_df=2).fit(train["text"])
    start = np.union1d(
        train.groupby("category").sample(1, random_state=rng).index, rng.choice(len(train), START, replace=False)
    )
    seen, final = (test.iloc[half] for half in np.array_split(rng.permutation(len(test)), 2))
    pool = train.drop(start)

    def fitted(rows):
        return LinearSVC(random_state=0).fit(words.transform(train["text"][rows]), train["category"][rows])

    def error_rate(model):
        return np.mean(model.predict(words.transform(final["text"])) != final["category"])

    def scored(rows):
        scores = softmax(5 * model.decision_function(words.transform(rows["text"])), axis=1).round(6)
        table = pd.DataFrame(scores, columns=[f"score_{name}" for name in model.classes_])
        return pd.concat([pd.DataFrame({"id": rows.index, "text": rows["text"].to_numpy()}), table], axis=1)

    model = fitted(start)
    candidates = scored(pool)
    top = np.sort(candidates.filter(like="score_").to_numpy(), axis=1)
    choices = {
        "random": rng.choice(pool.index, BUDGET, replace=False),
        "margin": pool.index[np.argsort(top[:, -1] - top[:, -2])[:BUDGET]],
        "hitmiss": picked_by_hitmiss(command, scored(seen).assign(truth=seen["category"].to_numpy()), candidates),
    }
    return {name: error_rate(model) - error_rate(fitted(np.r_[start, rows])) for name, rows in choices.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--command", default="hitmiss")
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    command = shlex.split(options.command)
    command[0] = str(Path(command[0]).absolute()) if "/" in command[0] else command[0]
    train, test = (pd.read_csv(options.folder / f"{name}.csv") for name in ("train", "test"))
    mean = pd.DataFrame(
        [gains(train, test, command, np.random.default_rng(seed)) for seed in range(options.seeds)]
    ).mean()
    over_random, over_margin = mean["hitmiss"] / mean["random"], mean["hitmiss"] / mean["margin"]
    print(
        f"gain {100 * mean['hitmiss']:.1f} points: {over_random:.2f}x random, {over_margin:.2f}x the smallest margins"
    )
    sys.exit(not (over_random >= OVER_RANDOM and over_margin >= OVER_MARGIN))


if __name__ == "__main__":
    main()
