"""A resample only weights the items. No public name takes the weights, so these tests reach for the task."""

import numpy as np
import pytest

import hitmiss
from hitmiss._stats.bootstrap import counter
from samples import boxes, labels


def drawn(seed, count):
    """The items of a resample, and how often each is in it."""
    items = np.sort(np.random.default_rng(seed).integers(0, count, count))
    return items, np.bincount(items, minlength=count).astype(np.int32)


def assert_by_class(classes, weighted, repeated):
    plain = repeated.to_dict()["classes"]
    for name, values in weighted.items():
        expected = [plain.get(label, {}).get(name, 0 if name in ("tp", "fp", "fn") else None) for label in classes]
        assert values == pytest.approx(np.array(expected, float), abs=1e-12, nan_ok=True), name


def areas_of(task, draws):
    return {name: values[0] for name, values in task.area_resampler().statistic(draws[None]).items()}


def counts_of(task, threshold, draws):
    counts = counter(task.tallies(threshold))(draws[None])
    return {name: getattr(counts, name)[0] for name in ("tp", "fp", "fn")}


@pytest.mark.parametrize("protocol", ["coco", "voc2007", "voc2010", "lvis", "openimages"])
@pytest.mark.parametrize("seed", range(8))
def test_weighted_images_equal_images_really_repeated(protocol, seed):
    sides, (images, draws) = boxes(seed, images=20), drawn(seed, 20)
    task = hitmiss.detect(*sides, protocol=protocol)._run.task
    copies = ([side[image] | {"image_id": number} for number, image in enumerate(images)] for side in sides)
    weighted = areas_of(task, draws) | counts_of(task, 0.5, draws)
    assert_by_class(task.classes, weighted, hitmiss.detect(*copies, protocol=protocol))


@pytest.mark.parametrize("kind", ["binary", "multiclass", "multilabel"])
def test_weighted_rows_equal_rows_really_repeated(kind):
    given, (rows, draws), settings = labels(kind, 0), drawn(0, 120), {"multilabel": kind == "multilabel"}
    run = hitmiss.classify(**given, **settings)._run
    areas = areas_of(run.task, draws)
    repeated = hitmiss.classify(**{name: values[rows] for name, values in given.items()}, **settings)
    assert_by_class(run.task.classes, areas | counts_of(run.task, run.threshold, draws), repeated)
