"""The ranked list of errors that may be the labels' fault."""

import json

import numpy as np
import polars as pl
import pytest

import hitmiss
from hitmiss._labels.correction import labels_at_fault

HERE, THERE = [10, 10, 50, 50], [100, 100, 140, 140]


def scene(truth, pred):
    """An image, from (box, class) and (box, class, score)."""
    labelled = {"boxes": [box for box, _ in truth], "labels": [name for _, name in truth]}
    return labelled, dict(zip(("boxes", "labels", "scores"), ([row[k] for row in pred] for k in range(3)), strict=True))


def issues_of(*scenes, **options):
    return hitmiss.detect(*map(list, zip(*scenes, strict=True)), **options).label_issues()


FAULTS = {
    "missing": scene([(THERE, "cat")], [(THERE, "cat", 0.9), (HERE, "cat", 0.9)]),
    "wrong_class": scene([(HERE, "dog")], [(HERE, "cat", 0.9)]),
    "repeated": scene([(HERE, "cat"), (HERE, "cat")], [(HERE, "cat", 0.9)]),
    "misplaced": scene([([35, 10, 75, 50], "cat")], [(HERE, "cat", 0.9)]),
}
OF_THE_MODEL = {
    "a duplicate": scene([(HERE, "cat")], [(HERE, "cat", 0.9), ([11, 10, 51, 50], "cat", 0.8)]),
    "a part": scene([(HERE, "cat")], [(HERE, "cat", 0.9), ([10, 10, 30, 30], "cat", 0.8)]),
    "a second guess": scene([(HERE, "cat")], [(HERE, "cat", 0.9), (HERE, "dog", 0.6)]),
    "a low score": scene([(HERE, "cat")], [(HERE, "cat", 0.2)]),
    "unseen": scene([(HERE, "cat"), (THERE, "cat")], []),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_each_fault_is_listed_once_under_its_name(fault):
    issues = issues_of(*OF_THE_MODEL.values(), FAULTS[fault])
    assert issues.select("item", "issue").rows() == [(str(len(OF_THE_MODEL)), fault)]


def test_a_label_is_wrong_when_the_model_prefers_another_class_for_its_box():
    assert issues_of(scene([(HERE, "cat")], [(HERE, "cat", 0.55), (HERE, "dog", 0.95)]))["issue"].to_list() == [
        "wrong_class"
    ]


def test_of_two_copies_that_were_both_missed_one_is_listed():
    assert issues_of(scene([(HERE, "cat"), (HERE, "cat")], [(THERE, "cat", 0.1)]))["issue"].to_list() == ["repeated"]


def test_an_image_with_no_labels_comes_before_an_equal_score_elsewhere():
    issues = issues_of(FAULTS["missing"], scene([], [(HERE, "cat", 0.9)]))
    assert issues["item"].to_list() == ["1", "0"]
    assert issues["suspicion"][0] > issues["suspicion"][1]


def test_a_class_that_is_hardly_labelled_any_more_comes_before_a_higher_score():
    found = [(THERE, "cat", 0.7)]
    scenes = [scene([(THERE, "cat")], [*found, (HERE, "cat", 0.85)])]
    scenes += [scene([(THERE, "cat")], [*found, (HERE, "vest", 0.8)]) for _ in range(30)]
    scenes += [scene([(HERE, "vest")], [(HERE, "vest", 0.8)])]
    assert issues_of(*scenes)["pred"].to_list() == ["vest"] * 30 + ["cat"]


def test_the_list_has_the_columns_of_the_errors_even_when_empty():
    for truth in ([0, 1], [1, 1]):
        evaluation = hitmiss.classify(truth, scores=[0.2, 0.9])
        assert evaluation.label_issues().columns == [*evaluation.errors().columns, "issue", "suspicion"]
    assert issues_of(scene([(HERE, "cat")], [(HERE, "cat", 0.9)])).is_empty()


@pytest.mark.parametrize("scale", [1, 40])
def test_a_binary_label_is_ranked_by_how_far_the_score_is_from_it(scale):
    evaluation = hitmiss.classify([0, 0, 1, 1], scores=np.array([0.6, 0.99, 0.05, 0.9]) * scale, threshold=0.5 * scale)
    items = evaluation.label_issues()["item"].to_list()
    assert set(items[:2]) == {"1", "2"}
    assert items[2:] == ["0"]


def test_a_multiclass_label_is_ranked_by_the_margin_and_no_answer_is_no_issue():
    scores = [[0.4, 0.6, 0.0], [0.05, 0.55, 0.4], [0.3, 0.4, 0.3], [0.0, 0.0, 1.0], [0.0, 1.0, 0.0]]
    issues = hitmiss.classify([0, 0, 0, 2, 1], scores=scores, threshold=0.5).label_issues()
    assert issues.select("item", "issue").rows() == [("1", "wrong_class"), ("0", "wrong_class")]


def test_a_multilabel_item_may_lack_a_class_or_have_a_wrong_one():
    evaluation = hitmiss.classify([[1, 0], [0, 1]], scores=[[0.2, 0.95], [0.1, 0.9]], multilabel=True)
    assert evaluation.label_issues().select("kind", "issue").rows() == [("FP", "missing"), ("FN", "wrong_class")]


def test_counts_have_no_items_to_list(cli):
    result = cli("counts", "--tp", 1, "--fp", 2, "--fn", 3, "--label-issues", "issues.csv")
    assert (result.status, result.out) == (2, "")
    assert "needs the items" in result.err


def test_cifar10s_confirmed_errors_come_first(cli, data):
    folder = data / "cifar10-20news"
    assert cli("classify", folder / "cifar10.csv", "--label-issues", "issues.csv").status == 0
    confirmed = set(pl.read_csv(folder / "cifar10_votes.csv").filter(pl.col("given") < 3)["id"])
    assert len(confirmed) == 54
    assert len(confirmed.intersection(pl.read_csv("issues.csv")["item"][:275])) >= 50


def test_as_coco_the_issues_are_attributes_under_the_real_classes(tmp_path):
    evaluation = hitmiss.detect(*map(list, zip(OF_THE_MODEL["unseen"], *FAULTS.values(), strict=True)))
    with pytest.warns(UserWarning, match="file name and size"):
        evaluation.write_label_issues(tmp_path / "issues.json")
    coco = json.loads((tmp_path / "issues.json").read_text())
    assert [category["name"] for category in coco["categories"]] == ["cat", "dog"]
    assert [image["id"] for image in coco["images"]] == evaluation.label_issues()["item"].cast(int).to_list()
    marked = [(x["image_id"], x["attributes"], x["bbox"][0]) for x in coco["annotations"] if "attributes" in x]
    assert sorted((image, x["issue"], x.get("proposed", False), left) for image, x, left in marked) == [
        (1, "missing", True, 10),
        (2, "wrong_class", False, 10),
        (3, "repeated", False, 10),
        (4, "misplaced", False, 35),
        (4, "misplaced", True, 10),
    ]
    assert {x["error_id"] for _, x, _ in marked} == set(evaluation.label_issues()["error_id"])


def test_a_verdict_outranks_a_suspicion_in_saying_whose_fault_an_error_is():
    scenes = [scene([(HERE, "dog")], [(HERE, "cat", score)]) for score in (0.97, 0.96, 0.6, 0.55)]
    evaluation = hitmiss.detect(*map(list, zip(*scenes, strict=True)))
    errors = evaluation.errors()
    verdicts = errors.filter(kind="FP").with_columns(verdict=pl.Series([None, "model_wrong", "label_wrong", "unsure"]))

    def at_fault(verdicts):
        return sorted(errors.filter(labels_at_fault(evaluation._run, verdicts)).select("item", "kind").rows())

    assert at_fault(None) == [("0", "FN"), ("0", "FP"), ("1", "FN"), ("1", "FP")]
    assert at_fault(verdicts) == [("0", "FN"), ("0", "FP"), ("2", "FN"), ("2", "FP")]
