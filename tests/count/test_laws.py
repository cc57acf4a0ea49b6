"""What must hold for every task, whatever the numbers."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import hitmiss
from samples import TASKS, assert_same, boxes, evaluation, labels

CLASSIFIERS = TASKS[:3]


class Tensor:
    """What is used of a torch tensor."""

    def __init__(self, values):
        self.values = np.asarray(values)

    def detach(self):
        return self

    cpu = double = detach

    def is_floating_point(self):
        return self.values.dtype.kind == "f"

    def numpy(self):
        return self.values


@pytest.mark.parametrize("container", [list, tuple, pd.Series, pl.Series, Tensor, lambda x: pd.Series(x, index=x)])
def test_every_container_gives_one_result(container):
    given = labels("binary", 0)
    found = hitmiss.classify(**{name: container(values.tolist()) for name, values in given.items()})
    assert found.to_dict() == hitmiss.classify(**given).to_dict()


@pytest.mark.parametrize("task", CLASSIFIERS)
def test_the_order_of_the_rows_does_not_matter(task):
    order = np.random.default_rng(0).permutation(120)
    shuffled = hitmiss.classify(
        **{name: x[order] for name, x in labels(task, 0).items()}, multilabel=task == "multilabel"
    )
    assert_same(shuffled.to_dict(), evaluation(task).to_dict())


@pytest.mark.parametrize("task", CLASSIFIERS)
def test_whole_weights_equal_repeated_rows(task):
    given, weights, multilabel = labels(task, 0), np.arange(120) % 3, task == "multilabel"
    weighted = hitmiss.classify(**given, weights=weights, multilabel=multilabel).to_dict()
    repeated = hitmiss.classify(
        **{x: y.repeat(weights, axis=0) for x, y in given.items()}, multilabel=multilabel
    ).to_dict()
    assert weighted["summary"].pop("n") == repeated["summary"].pop("n") == 120
    assert_same(weighted, repeated, but=("intervals", "notes"))


@pytest.mark.parametrize("task", TASKS)
def test_moving_the_threshold_equals_starting_there(task):
    start = evaluation(task)
    before = start.to_dict()
    assert start.at(0.35).to_dict() == evaluation(task, threshold=0.35).to_dict() != before
    assert start.to_dict() == before == start.at(0.35).at(None).to_dict()


@pytest.mark.parametrize("task", TASKS)
def test_each_point_of_a_curve_is_the_counts_at_its_threshold(task):
    whole = evaluation(task)
    label = whole.classes[1] if task == "binary" else None
    for point in whole.curve().rows(named=True)[::3]:
        table = whole.at(point["threshold"]).per_class()
        table = table if label is None else table.filter(pl.col("class") == label)
        assert table["tp", "fp", "fn"].sum().row(0) == (point["tp"], point["fp"], point["fn"])


@pytest.mark.parametrize("task", TASKS)
def test_the_errors_are_the_fp_and_the_fn(task):
    found = evaluation(task).at(0.35)
    errors, classes = found.errors(), found.to_dict()["classes"]
    for name in ["1"] if task == "binary" else classes:
        assert len(errors.filter(pl.col("kind").str.contains("FP"), pred=name)) == classes[name]["fp"]
        assert len(errors.filter(pl.col("kind").str.contains("FN"), truth=name)) == classes[name]["fn"]


@pytest.mark.parametrize("seed", range(8))
def test_a_detectors_matrix_agrees_with_its_counts(seed):
    found = evaluation("detection", seed).to_dict()
    cells, classes = np.array(found["confusion"]["cells"]), found["classes"].values()
    assert found["confusion"]["labels"][-1] is None
    for name, sums in (("tp", cells.diagonal()), ("support", cells.sum(axis=1)), ("predicted", cells.sum(axis=0))):
        assert sums[:-1].tolist() == [each[name] for each in classes]


@pytest.mark.parametrize("seed", range(4))
def test_presence_counts_images(seed):
    truth, pred = boxes(seed, crowds=False)
    found = hitmiss.detect(truth, pred).to_dict()
    for name, presence in found["presence"].items():
        there = [int(name) in image["labels"] for image in truth]
        said = [int(name) in image["labels"][image["scores"] >= 0.5] for image in pred]
        summary = hitmiss.classify(there, said).summary
        assert presence == {outcome: summary[outcome] for outcome in ("tp", "fp", "fn", "tn")}
        assert found["classes"][name]["tn_images"] == presence["tn"]


@pytest.mark.parametrize("box_format", ["xywh", "cxcywh"])
def test_every_box_format_gives_one_result(box_format):
    def converted(entry):
        low, high = entry["boxes"][:, :2], entry["boxes"][:, 2:]
        return entry | {"boxes": Tensor(np.c_[low if box_format == "xywh" else (low + high) / 2, high - low])}

    truth, pred = (list(map(converted, side)) for side in boxes(0))
    assert hitmiss.detect(truth, pred, box_format=box_format).to_dict() == evaluation("detection").to_dict()


def test_the_number_of_threads_changes_nothing(monkeypatch):
    truth, pred = ([{**image, "image_id": None} for image in side] * 120 for side in boxes(0, images=80))
    given, found = labels("binary", 0, 450_000), []
    assert sum(len(image["scores"]) for image in pred) > 50_000  # enough to be shared among threads
    for threads in ("1", "2", "7"):
        monkeypatch.setenv("HITMISS_THREADS", threads)
        found.append([hitmiss.detect(truth, pred).to_dict(), hitmiss.classify(**given).to_dict()])
    assert found[0] == found[1] == found[2]


def test_an_evaluation_does_not_follow_its_inputs():
    given, (truth, pred) = labels("binary", 0), boxes(0)
    found = hitmiss.classify(**given), hitmiss.detect(truth, pred)
    for values in (*given.values(), *(image[key] for image in pred for key in ("boxes", "scores"))):
        values[:] = 0
    found[0].summary.clear()
    assert [each.to_dict() for each in found] == [evaluation("binary").to_dict(), evaluation("detection").to_dict()]


def test_undefined_is_not_zero():
    found = hitmiss.classify(["a", "b", "c"], ["a", "b", "b"])
    assert np.isnan(found.per_class()["precision"][2])
    result = found.to_dict()
    assert result["classes"]["c"] | {"precision": None, "f1": 0} == result["classes"]["c"]
    assert result["macro"]["precision"] == 0.75
    assert "mean of 2 of 3 classes" in str(result["notes"])


def test_a_threshold_lets_a_multiclass_model_abstain():
    found = hitmiss.classify([0, 1, 2], scores=[[0.8, 0.1, 0.1], [0.3, 0.4, 0.3], [0.1, 0.7, 0.2]], threshold=0.5)
    assert found.to_dict()["confusion"] == {
        "labels": ["0", "1", "2", None],
        "cells": [[1, 0, 0, 0], [0, 0, 0, 1], [0, 1, 0, 0], [0, 0, 0, 0]],
    }


def test_scores_outside_the_unit_range_have_areas_but_no_counts():
    found = hitmiss.classify([0, 1, 1], scores=[-2.0, 3.0, 1.0])
    result = found.to_dict()
    assert (result["threshold"], result["summary"]["tp"], result["summary"]["roc_auc"]) == (None, None, 1)
    assert "no_threshold" in [note["code"] for note in result["notes"]]
    assert found.at(2).summary["tp"] == 1
    with pytest.raises(hitmiss.InputError, match="threshold"):
        found.errors()


def test_a_detector_may_find_nothing_or_have_nothing_to_find():
    nothing, one = {"boxes": [], "labels": [], "scores": []}, {"boxes": [[0, 0, 9, 9]], "labels": [1]}
    silent, idle = hitmiss.detect([one], [nothing]), hitmiss.detect([nothing], [one | {"scores": [0.9]}])
    assert (silent.summary["fn"], silent.summary["map"], idle.summary["fp"]) == (1, 0, 1)
    assert np.isnan(idle.summary["map"])
    for each in (silent, idle, hitmiss.detect([nothing], [nothing])):
        assert "1 image" in str(each)
        assert len(each.errors()) == each.summary["fp"] + each.summary["fn"]


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"pred": [0, 1, 1]}, "equal length"),
        ({"scores": [0.1, np.nan]}, r"scores\[1\].*not a finite number"),
        ({"pred": [0, 1], "weights": [1, -1]}, "negative"),
        ({"pred": [0, None]}, "missing"),
        ({"pred": [0, 1], "threshold": 0.5}, "needs scores"),
        ({"scores": [0.1, 0.9], "threshold": np.nan}, "finite"),
        ({"pred": [0.13, 0.9]}, "continuous"),
        ({}, "nothing to evaluate"),
    ],
)
def test_bad_input_names_its_cause(keywords, cause):
    with pytest.raises(hitmiss.InputError, match=cause):
        hitmiss.classify([0, 1], **keywords)


def test_a_filter_ignores_case_when_the_labels_do():
    truth = ["Cat", "cat", "Cat", "dog", "fox"]
    assert hitmiss.classify(truth, truth, ignore_case=True, only=["CAT", "dog"]).per_class()["support"].sum() == 4
    assert hitmiss.classify(truth, truth, ignore_case=True, exclude=["cat"]).classes == ("dog", "fox")
    assert hitmiss.classify(truth, truth, ignore_case=True, class_map={"cat": "dog"}).classes == ("dog", "fox")


def test_an_unknown_question_is_refused_with_the_near_names():
    with pytest.raises(hitmiss.InputError, match="Did you mean 'intervals'"):
        evaluation("binary").to_dict(intervls=True)
