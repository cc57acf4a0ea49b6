"""Measures `pick`: what its labels gain on images, and its time and memory.

    python benchmarks/picking.py digits
    python benchmarks/picking.py texts --pool 1000000
    python benchmarks/picking.py embeddings --pool 1000000

The digits need scikit-learn. Memory is read from /proc, so the last two need Linux.
"""

import argparse
import re
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import polars as pl
from PIL import Image

import hitmiss

START, BUDGET = 40, 50  # labelled digits before picking, and those added
TESTED, ERRORS, CLASSES, PICKS = 10_000, 2000, 10, 1000
TOPICS, WORDS, DIMENSIONS = 500, 30_000, 384


def digit_gains(digits, folder, seed):
    """The fall in a linear model's error rate, on digits that no way of choosing has seen."""
    from sklearn.linear_model import LogisticRegression

    rng, pixels, labels = np.random.default_rng(seed), digits.data / 16, digits.target
    order = rng.permutation(len(labels))
    one_of_each = order[np.unique(labels[order], return_index=True)[1]]
    rest = order[~np.isin(order, one_of_each)]
    start, seen, final, pool = np.split(np.r_[one_of_each, rest], [START, START + 400, START + 900])

    def fitted(rows):
        return LogisticRegression(C=10, max_iter=1000).fit(pixels[rows], labels[rows])

    model = fitted(start)
    scores = model.predict_proba(pixels[pool])
    evaluation = hitmiss.classify(labels[seen], scores=model.predict_proba(pixels[seen]), ids=seen)

    def picked(**how):
        return evaluation.pick({"id": pool, "score": scores}, BUDGET, **how)["item"].cast(int).to_numpy()

    top = np.sort(scores, axis=1)
    choices = {
        "random": rng.choice(pool, BUDGET, replace=False),
        "smallest margins": pool[np.argsort(top[:, -1] - top[:, -2])[:BUDGET]],
        "hitmiss, scores alone": picked(),
        "hitmiss, images with the simple descriptor": picked(images=folder, pool_images=folder, embed="simple"),
        "hitmiss, pixels as embeddings": picked(embeddings=pixels[seen], pool_embeddings=pixels[pool]),
    }
    before = model.score(pixels[final], labels[final])
    return {
        name: 100 * (fitted(np.r_[start, rows]).score(pixels[final], labels[final]) - before)
        for name, rows in choices.items()
    }


def digits_trial(options):
    from sklearn.datasets import load_digits

    digits = load_digits()
    with tempfile.TemporaryDirectory() as folder:
        for number, image in enumerate(digits.images):
            picture = Image.fromarray((image * 255 / 16).astype(np.uint8)).resize((32, 32), Image.Resampling.BILINEAR)
            picture.save(Path(folder, f"{number}.png"))
        gains = pl.DataFrame([digit_gains(digits, folder, seed) for seed in range(options.seeds)])
    for gain in gains:
        error = gain.std() / np.sqrt(len(gain))
        print(
            f"{gain.name}: {gain.mean():.1f} ± {error:.1f} points, {gain.mean() / gains['random'].mean():.2f}x random"
        )


def scores_for(answers, rng):
    scores = rng.random((len(answers), CLASSES))
    scores[np.arange(len(answers)), answers] += 1 + 4 * rng.random(len(answers))
    return scores / scores.sum(axis=1, keepdims=True)


def texts_on(topics, rng):
    """Of 16 words: half from the language at large, by Zipf's law, and half from the 60 of the topic."""
    chances = 1 / np.arange(1, WORDS + 1)
    words = pl.Series([f"w{number}" for number in range(WORDS)])
    columns = []
    for _ in range(8):
        columns.append(words.gather(rng.choice(WORDS, len(topics), p=chances / chances.sum())))
        columns.append(words.gather(60 * topics + rng.integers(60, size=len(topics))))
    return pl.select(pl.concat_str(columns, separator=" ")).to_series()


def embeddings_on(topics, rng):
    centres = np.random.default_rng(1).standard_normal((TOPICS, DIMENSIONS), np.float32)
    vectors = rng.standard_normal((len(topics), DIMENSIONS), np.float32)
    for start in range(0, len(topics), 10_000):
        vectors[start : start + 10_000] += centres[topics[start : start + 10_000]]
    return vectors


def megabytes(name):
    return int(re.search(rf"{name}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def scale_trial(options):
    """The model is wrong about a fifth of the topics."""
    rng = np.random.default_rng(0)
    topics, pool_topics = np.arange(TESTED) % TOPICS, rng.integers(TOPICS, size=options.pool)
    weak_topics = TOPICS * ERRORS // TESTED
    truth = (topics + (topics < weak_topics)) % CLASSES
    pool = pl.DataFrame({"id": np.arange(options.pool), "score": scores_for(pool_topics % CLASSES, rng)})
    text, how = None, {}
    if options.trial == "texts":
        text, pool = texts_on(topics, rng), pool.with_columns(text=texts_on(pool_topics, rng))
    else:
        how = {"embeddings": embeddings_on(topics, rng), "pool_embeddings": embeddings_on(pool_topics, rng)}
    evaluation = hitmiss.classify(truth, scores=scores_for(topics % CLASSES, rng), text=text)
    Path("/proc/self/clear_refs").write_text("5")  # forgets the peak so far
    before, start = megabytes("VmRSS"), time.process_time()
    picks = evaluation.pick(pool, PICKS, **how)["item"].cast(int).to_numpy()
    seconds, extra = time.process_time() - start, megabytes("VmHWM") - before
    print(
        f"{options.pool:,} {options.trial} against {len(evaluation.errors()):,} errors: {seconds:.1f} s of CPU time, "
        f"{extra:,.0f} MB beyond the input; {np.mean(pool_topics[picks] < weak_topics):.0%} of the picks are errors"
    )


def main():
    trials = {"digits": digits_trial, "texts": scale_trial, "embeddings": scale_trial}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("trial", choices=trials)
    parser.add_argument("--pool", type=int, default=100_000, help="the number of texts or embeddings")
    parser.add_argument("--seeds", type=int, default=5, help="of the digits")
    options = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)  # the notes
    trials[options.trial](options)


if __name__ == "__main__":
    main()
