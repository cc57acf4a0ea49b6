"""An option that renames or drops gives the result of input that was edited beforehand."""

import numpy as np
import pytest

import hitmiss
from inputs import writers
from inputs.writers import NAMES, file, in_memory
from samples import assert_same, boxes

TRUTH, PRED = map(in_memory, boxes(1, crowds=False))


def edited(entries, new_names):
    """A class that has no new name is dropped."""
    for entry in entries:
        kept = [row for row, name in enumerate(entry["labels"]) if name in new_names]
        arrays = {key: entry[key][kept] for key in ("boxes", "scores") if key in entry}
        yield {"image_id": entry["image_id"], "labels": [new_names[entry["labels"][row]] for row in kept], **arrays}


def assert_same_metrics(got, want):
    assert_same(got.to_dict(), want.to_dict(), but=["notes"])


@pytest.mark.parametrize(
    ("options", "new_names"),
    [
        ({"only": "cat,dog"}, {"cat": "cat", "dog": "dog"}),
        ({"exclude": ["cat"]}, {name: name for name in NAMES if name != "cat"}),
        ({"class_map": dict.fromkeys(NAMES, "thing")}, dict.fromkeys(NAMES, "thing")),
        ({"class_map": {"cat": "pet", "dog": "pet"}, "only": "pet"}, {"cat": "pet", "dog": "pet"}),
        ({"class_map": {"cat": "dog", "dog": "cat"}, "only": "cat"}, {"dog": "cat"}),
    ],
)
def test_classes_are_renamed_and_then_kept_or_dropped(options, new_names):
    want = hitmiss.detect(edited(TRUTH, new_names), edited(PRED, new_names))
    assert_same_metrics(hitmiss.detect(TRUTH, PRED, **options), want)


def test_a_pretrained_model_is_tried_on_a_few_classes_of_ones_own(cli):
    file("truth/a.txt", "ball 0 0 10 10\nvehicle 20 20 60 60\nvehicle 70 70 99 99\n")
    file("pred/a.txt", "3 0.9 0 0 10 10\n1 0.9 20 20 60 60\n2 0.9 70 70 99 99\n0 0.9 5 5 50 50\n")
    file("model.txt", "person\ncar\ntruck\nsports ball\n")
    file("map.csv", "sports ball,ball\ncar,vehicle\ntruck,vehicle\n")
    options = ["--names", "model.txt", "--class-map", "map.csv", "--only", "ball,vehicle", "--json"]
    found = cli("detect", "truth", "pred", *options).json
    assert {name: (x["tp"], x["fp"]) for name, x in found["classes"].items()} == {"ball": (1, 0), "vehicle": (2, 0)}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("map.csv", "b,a\nd,c\n"),
        ("map.csv", "from,to\nb,a\nd,c\n"),
        ("map.csv", "\ufeffNew name;Old name\r\na;b\r\n\r\nc;d\r\n"),
        ("map.tsv", "b\ta\nd\tc"),
        ("map.json", '{"b": "a", "d": "c"}'),
    ],
)
def test_a_class_map_in_any_form(name, text, tmp_path):
    found = hitmiss.classify(list("abcd"), list("badb"), class_map=file(tmp_path / name, text))
    assert found.to_dict()["confusion"] == {"labels": ["a", "c"], "cells": [[2, 0], [1, 1]]}


def test_padding_rows_are_dropped(cli):
    file("tokens.csv", "truth,pred\n0,0\n-100,2\n1,1\n2,1\n-100,0\n")
    found = cli("classify", "tokens.csv", "--exclude=-100", "--json").json
    assert_same(found, hitmiss.classify([0, 1, 2], [0, 1, 1]).to_dict(), but=["notes"])


@pytest.mark.parametrize("spelling", ["{}", "{:06}", "{:06}.png", "./images/val/{:06}.jpg", "C:\\val\\{:06}.png"])
def test_a_split_is_listed_by_id_or_by_file_name(spelling, tmp_path):
    truth, pred = boxes(1, crowds=False)
    split = file(tmp_path / "val.txt", "\n".join(spelling.format(number) for number in range(1, 7)))
    found = hitmiss.detect(writers.coco(tmp_path / "truth", truth), writers.records(pred), only_images=split)
    assert_same_metrics(found, hitmiss.detect(TRUTH[:6], PRED[:6]))


def test_the_split_may_be_the_images_that_have_predictions():
    answered = np.flatnonzero([len(entry["boxes"]) for entry in PRED[:6]])
    want = hitmiss.detect([TRUTH[k] for k in answered], [PRED[k] for k in answered])
    assert_same_metrics(hitmiss.detect(TRUTH, PRED[:6], only_images="predicted"), want)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"only_images": [1, 404]}, "'404'"),
        ({"only": "zebra"}, "leave no class"),
        ({"class_map": [("cat", "a"), ("cat", "b")]}, "exactly one new name"),
    ],
)
def test_a_choice_that_cannot_be_met_is_refused(options, words):
    with pytest.raises(hitmiss.InputError, match=words):
        hitmiss.detect(TRUTH, PRED, **options)


def test_a_misspelt_class_is_noted():
    notes = hitmiss.detect(TRUTH, PRED, only="cat,dgo").to_dict()["notes"]
    assert any(note["code"] == "unknown_class" and "'dgo'" in note["message"] for note in notes)


def test_columns_of_meta_are_kept_with_a_detectors_errors():
    truth = [{"image_id": name, "boxes": [[0, 0, 9, 9]], "labels": ["cat"]} for name in "ab"]
    meta = {"image": ["b", "a"], "site": ["north", "south"]}
    errors = hitmiss.detect(truth, truth[:1], meta=meta, keep_columns="site").errors()
    assert errors["item_site"].to_list() == ["north"]
