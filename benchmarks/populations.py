"""Made-up models and data, to draw test sets from. A very large draw stands for the population itself.

Each function takes a generator and the expected number of positives, and returns an evaluation for each of `models`
models on the same items. They are equally good, unless it takes a `decline`.
"""

from itertools import pairwise

import numpy as np
import polars as pl
from scipy.special import expit, logit, ndtr, ndtri, softmax

import hitmiss

GROUP_SIZE = 4  # on average; sizes are geometric, so that a few groups are large
TOGETHER = (
    0.5  # the share of the variance of a score that the rows of a group, or the boxes of an image, have in common
)
SHARED = 0.6  # the same for two models on one item


def grouped_rows(rng, rows, mean_size):
    """The group of each row."""
    groups = round(rows / mean_size)
    return np.repeat(np.arange(groups), rng.geometric(1 / mean_size, groups))


def noises(rng, group, models, together=TOGETHER, columns=()):
    """Standard normal noise for each model, alike within a group and between the models."""

    def noise():
        of_group = rng.normal(size=(group.max(initial=0) + 1, *columns))[group]
        return np.sqrt(together) * of_group + np.sqrt(1 - together) * rng.normal(size=of_group.shape)

    shared = noise()
    return [np.sqrt(SHARED) * shared + np.sqrt(1 - SHARED) * noise() for _ in range(models)]


def binary(
    rng,
    positives,
    models=1,
    group_size=None,
    weighted=False,
    separation=2.0,
    together=TOGETHER,
    prevalence=1 / 3,
    max_fpr=None,
    decline=0.0,
):
    """A group, like a patient's scans, is positive or negative as a whole.

    Each model's logits for the positives are `decline` lower than those of the model before it.
    """
    group = grouped_rows(rng, round(positives / prevalence), group_size or 1)
    truth = rng.binomial(1, prevalence, group[-1] + 1)[group]
    weights = rng.lognormal(0, 0.5, len(truth)) * np.where(truth, 1, 3) if weighted else None
    options = {"groups": group if group_size else None, "weights": weights, "max_fpr": max_fpr}
    return [
        hitmiss.classify(truth, scores=expit(separation * (truth - 0.5) - model * decline * truth + noise), **options)
        for model, noise in enumerate(noises(rng, group, models, together))
    ]


def dominated(rng, positives, models=1):
    """Of each 400 rows, one group holds 200, as a large site would, and 50 groups hold four each."""
    sizes = np.tile([200, *[4] * 50], round(3 * positives / 400))
    group = np.repeat(np.arange(len(sizes)), sizes)
    truth = rng.binomial(1, 1 / 3, len(group))
    return [
        hitmiss.classify(truth, scores=expit((2 * truth - 1) * (1 + noise)), groups=group)
        for noise in noises(rng, group, models)
    ]


def stratified(rng, rows, models=1, prevalence=0.01, separation=3.5, cuts=(0.5,), by_truth=False, stated=False):
    """`rows` rows from each stratum, weighted by its share of the population.

    The strata are bands of the first model's score, as in an audit; or the two classes, as in a case-control study.
    """
    means, priors = np.array([0, separation]), np.array([1 - prevalence, prevalence])
    boundary = 0.7 * separation  # the margin that scores 0.5
    if by_truth:
        bands = [(-np.inf, np.inf, priors * (np.arange(2) == label)) for label in (0, 1)]
    else:
        bands = [(low, high, priors) for low, high in pairwise(logit([0, *cuts, 1]) + boundary)]
    truths, noise, weights = [], [], []
    for low, high, allowed in bands:
        below, above = ndtr(low - means), ndtr(high - means)
        mass = allowed * (above - below)
        truth = rng.binomial(1, mass[1] / mass.sum(), rows)
        truths.append(truth)
        noise.append(ndtri(rng.uniform(below[truth], above[truth])))
        weights.append(np.full(rows, 1e6 * mass.sum() / rows))
    truth, first = np.concatenate(truths), np.concatenate(noise)
    others = [SHARED * first + np.sqrt(1 - SHARED**2) * rng.normal(size=len(first)) for _ in range(models - 1)]
    options = {"weights": np.concatenate(weights), "strata": np.arange(len(truth)) // rows if stated else None}
    return [
        hitmiss.classify(truth, scores=expit(means[truth] + each - boundary), **options) for each in (first, *others)
    ]


def multiclass(rng, items, models=1, group_size=None, shares=(0.45, 0.33, 0.22), scored=True, separation=1.8):
    """Every item is a positive of its class."""
    group, classes = grouped_rows(rng, items, group_size or 1), range(len(shares))
    truth = rng.choice(len(shares), len(group), p=shares)
    options = {"groups": group if group_size else None, "classes": list(classes)}
    found = []
    for noise in noises(rng, group, models, columns=[len(shares)]):
        votes = noise + separation * (truth[:, None] == classes)
        answer = {"scores": softmax(votes, axis=1)} if scored else {"pred": votes.argmax(axis=1)}
        found.append(hitmiss.classify(truth, **answer, **options))
    return found


def multilabel(rng, positives, models=1, shares=(0.45, 0.33, 0.22)):
    """The labels of one item are hard or easy together."""
    truth = (rng.random((positives, len(shares))) < shares).astype(int)
    item = np.repeat(np.arange(positives), len(shares))
    return [
        hitmiss.classify(truth, scores=expit((2 * truth - 1) * (1 + noise.reshape(truth.shape))), multilabel=True)
        for noise in noises(rng, item, models)
    ]


def graded(rng, items, models=1):
    """Five grades, which the model misses by a step or two."""
    truth = rng.choice(5, items, p=(0.3, 0.25, 0.2, 0.15, 0.1))
    pred = np.clip(np.round(truth + rng.normal(0, 0.8, items)), 0, 4).astype(int)
    return [hitmiss.classify(truth, pred, classes=range(5), ordinal=True, beta=2)]


def production(rng, classes=2, prevalence=0.1, rows=20_000):
    """Three months of a model's scores, with their truth. In the last month, positives score lower."""
    month = rng.integers(0, 3, rows)
    table = {"date": np.array(["2031-01-15", "2031-02-15", "2031-03-15"])[month]}
    if classes > 2:
        truth = rng.choice(classes, rows, p=long_tail(classes))
        votes = softmax(2.5 * (rng.normal(size=(rows, classes)) + 2.5 * (truth[:, None] == range(classes))), axis=1)
        return pl.DataFrame(table | {f"score_{k}": votes[:, k] for k in range(classes)} | {"truth": truth})
    truth = rng.binomial(1, prevalence, rows)
    margin = rng.normal(size=rows) + np.where(month == 2, 2, 2.5) * truth
    return pl.DataFrame(table | {"score": expit(2.5 * (margin - 1.25) + logit(prevalence)), "truth": truth})


def partly_labelled(rng, labels, flagged_factor=1, late_factor=1, **population):
    """The estimate from some labels, and the evaluation of all rows. The factors multiply the chance of a label."""
    table = production(rng, **population)
    chances = np.where(table["date"] == "2031-03-15", late_factor, 1.0)
    if flagged_factor != 1:
        chances = chances * np.where(table["score"] >= 0.5, flagged_factor, 1)
    has_label = pl.Series(rng.random(len(table)) < labels * chances / chances.sum())
    some = table.with_columns(truth=pl.when(has_label).then("truth"))
    return hitmiss.classify(some, partial_labels=True), hitmiss.classify(table)


def sampled(rng, labels, done=1.0, margin=None, **population):
    """The same from `sample`, of whose rows the first share `done` gets its labels."""
    table = production(rng, **population)
    size = {"n": round(labels / done)} if margin is None else {"margin": margin}
    rows = hitmiss.sample(table.drop("truth"), **size, seed=int(rng.integers(2**31)))
    truth = table["truth"].gather(rows["item"].cast(int))
    rows = rows.with_columns(truth=pl.when(pl.int_range(len(rows)) < done * len(rows)).then(truth))
    return hitmiss.classify(rows), hitmiss.classify(table)


def in_slices(rng, positives, shares, decline=0.0, group_size=None, labelled=None):
    """A binary task with a column `slice`, in whose last value the positives' logits are `decline` lower.

    With `labelled`, there are ten times the rows, and these shares of the unflagged and the flagged ones have a label.
    """
    group = grouped_rows(rng, positives * (30 if labelled else 3), group_size or 1)
    truth = rng.binomial(1, 1 / 3, group[-1] + 1)[group]
    part = rng.choice(len(shares), group[-1] + 1, p=shares)[group]
    scores = expit(2 * (truth - 0.5) - decline * truth * (part == len(shares) - 1) + noises(rng, group, 1)[0])
    if labelled:
        truth = np.where(rng.random(len(truth)) < np.take(labelled, scores >= 0.5), truth, np.nan)
    names = part if len(shares) <= 12 else np.char.add("s", part.astype(str))  # more numbers would be cut in quarters
    table = {"truth": truth, "score": scores, "slice": names, "group": group}
    return [hitmiss.classify(table, groups="group" if group_size else None, partial_labels=bool(labelled))]


def long_tail(classes):
    shares = 1 / np.arange(1, classes + 1)
    return shares / shares.sum()


def boxes_by_image(image, images, slot, shift, **columns):
    """Boxes of 50 by 50 that stand in a row, so that each overlaps only the one in its own slot."""
    order = np.argsort(image, kind="stable")
    left = 100.0 * slot + shift
    columns["boxes"] = np.c_[left, 0 * left, left + 50, 0 * left + 50]
    columns = {name: values[order] for name, values in columns.items()}
    starts = np.searchsorted(image[order], np.arange(images + 1)).tolist()
    return [{name: values[starts[i] : starts[i + 1]] for name, values in columns.items()} for i in range(images)]


def detection(rng, objects, models=1, shares=(1.0,), uneven=0.0):
    """In a hard image the objects score low and fit badly together, and false positives come in flocks.

    `uneven` shifts the logits of the first class down by that much, and of the last class up.
    """
    image = grouped_rows(rng, objects, GROUP_SIZE)
    images = image[-1] + 1
    themes = rng.choice(len(shares), (images, 3), p=shares)
    label, slot = themes[image, rng.integers(0, 3, len(image))], np.arange(len(image)) - np.searchsorted(image, image)
    truth, found = boxes_by_image(image, images, slot, 0, labels=label), []
    for ease in noises(rng, image, models):
        overlap = 0.25 + 0.72 * ndtr(0.9 + 0.5 * ease + 0.5 * rng.normal(size=len(image)))
        cluttered = np.repeat(np.arange(images), rng.negative_binomial(1, 0.35, images))
        (lure,) = noises(rng, cluttered, 1)
        labels = np.r_[label, rng.choice(len(shares), len(cluttered), p=shares)]
        pred = boxes_by_image(
            np.r_[image, cluttered],
            images,
            np.r_[slot, np.full(len(cluttered), -1)],
            np.r_[50 * (1 - overlap) / (1 + overlap), np.zeros(len(cluttered))],
            labels=labels,
            scores=expit(np.r_[ease + 0.9, lure - 0.7] + np.linspace(-uneven, uneven, len(shares))[labels]),
        )
        found.append(hitmiss.detect(truth, pred))
    return found


def bursts(rng, positives, boxes=False):
    """Three positives and one negative to an image or group, on average. A few also hold a burst of 20 errors.

    In 1% of them the burst is of negatives that score as positives do, and in 1% of positives that score very low.
    """
    units = round(positives / 3.2)
    kinds = [  # the truth, the mean logit, and the number in each unit
        (1, 2, rng.poisson(3, units)),
        (0, 0, rng.poisson(1, units)),
        (0, 2, 20 * rng.binomial(1, 0.01, units)),
        (1, -1, 20 * rng.binomial(1, 0.01, units)),
    ]
    rows = [(truth, mean, unit) for truth, mean, counts in kinds for unit in np.repeat(np.arange(units), counts)]
    truth, means, unit = np.array(sorted(rows, key=lambda row: row[2])).T
    scores = expit(rng.normal(means))
    if not boxes:
        return [hitmiss.classify(truth, scores=scores, groups=unit)]
    slot, labels, true = np.arange(len(unit)) - np.searchsorted(unit, unit), np.zeros_like(unit), truth == 1
    objects = boxes_by_image(unit[true], units, slot[true], 0, labels=labels[true])
    return [hitmiss.detect(objects, boxes_by_image(unit, units, slot, 0, labels=labels, scores=scores))]


def label_maps(rng, objects, classes=1, spread=0.6, missed=0.08, side=32):
    """Three images in five hold a square, whose side is lognormal. It is missed whole, or found to within a column."""
    images = round(objects / 0.6)
    width = np.clip(rng.lognormal(1.6, spread, images), 2, side - 2).astype(int) * rng.binomial(1, 0.6, images)
    first_found = np.where(rng.random(images) < missed, side, rng.integers(0, 2, images))
    label = rng.integers(1, classes + 1, images, np.uint8)
    inside = np.arange(side) < width[:, None]
    truth = (inside[:, :, None] & inside[:, None, :]) * label[:, None, None]
    return [hitmiss.segment(truth, truth * (np.arange(side) >= first_found[:, None, None]))]
