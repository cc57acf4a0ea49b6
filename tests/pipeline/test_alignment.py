"""Which two evaluations can be compared, and what the comparison then says of them."""

import pytest

import hitmiss
from samples import evaluation


def test_the_positive_class_is_among_what_got_worse():
    text = str(hitmiss.compare(evaluation("binary").at(0.1), evaluation("binary").at(0.9)))
    assert "recall" in text.partition("What got worse")[2]


def test_only_one_model_need_name_the_negative_class():
    old, new = (hitmiss.classify(["spam"] * 2, ["spam", last], positive="spam") for last in ("spam", "ham"))
    assert hitmiss.compare(old, new).difference["broken"] == 1


def test_each_model_keeps_its_own_way_of_breaking_ties():
    old, new = (hitmiss.classify(["c", "c"], scores=[[0.4, 0.4, 0.2]] * 2, classes=list(x)) for x in ("cba", "abc"))
    change = hitmiss.compare(old, new).difference["summary"]["accuracy"]
    assert (change["old"], change["new"]) == (1, 0)


def test_a_note_says_when_silence_counts_as_zero_precision():
    truth = list("aabbcc")
    found = hitmiss.compare(hitmiss.classify(truth, truth), hitmiss.classify(truth, list("aabbbb"))).to_dict()
    assert found["difference"]["macro"]["precision"]["new"] == 0.5 < found["macro"]["precision"]
    assert "silent_classes" in [note["code"] for note in found["notes"]]


def test_truths_that_differ_in_what_is_difficult_are_refused():
    box = {"boxes": [[0, 0, 9, 9]], "labels": ["a"]}
    old, new = (hitmiss.detect([box | {"difficult": [x]}], [box], protocol="voc2007") for x in (0, 1))
    with pytest.raises(hitmiss.InputError, match="different test sets"):
        hitmiss.compare(old, new)
