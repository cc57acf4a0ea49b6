"""Files that look like something else, and would give a plausible wrong number."""

import json
from pathlib import Path

import numpy as np
import pytest

import hitmiss


def write(**files):
    for name, text in files.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text.replace(" / ", "\n") + "\n")


def codes(document):
    return [note["code"] for note in document["notes"]]


@pytest.mark.parametrize("key", ["PassengerId", ""])
def test_the_same_ids_in_two_orders_are_not_paired_by_row(cli, key):
    write(truth=f"{key},label / 1,a / 2,b / 3,a", pred=f"{key},label / 2,b / 1,a / 3,a")
    assert "differ, row by row" in cli("classify", "truth", "pred").err


def test_two_pandas_series(cli):
    write(truth=",label / 5,a / 2,b / 9,a", pred=",label / 0,a / 1,b / 2,b")
    assert cli("classify", "truth", "pred", "--json").json["summary"]["accuracy"] == 2 / 3


@pytest.mark.parametrize("pred", ["cat / dog / dog / dog", "dog / dog / cat / dog"])
def test_files_without_a_header_keep_their_first_item(cli, pred):
    write(truth="cat / dog / cat / dog", pred=pred)
    assert cli("classify", "truth", "pred", "--json").json["summary"]["accuracy"] == 0.75


def test_labels_and_scores_from_savetxt(cli):
    np.savetxt("truth", [0, 1, 1, 0]), np.savetxt("pred", [0.7, 0.9, 0.8, 0.1])
    summary = cli("classify", "truth", "pred", "--json").json["summary"]
    assert (summary["n"], summary["fp"], summary["roc_auc"]) == (4, 1, 1)


@pytest.mark.parametrize(("word", "corner", "status"), [("Overall", 97, 0), ("Summe", 97, 2), ("All", 79, 2)])
def test_totals_never_become_a_class(cli, word, corner, status):
    write(matrix=f",cat,dog,{word} / cat,50,3,53 / dog,4,40,44 / {word},54,43,{corner}")
    result = cli("matrix", "matrix", "--json")
    assert result.status == status and (status or result.json["summary"]["n"] == 97)


@pytest.mark.parametrize(
    ("text", "is_noted"),
    [
        (",,Actual, / ,,cat,dog / Predicted,cat,50,30 / ,dog,4,40", True),
        (",Actual,Actual / ,cat,dog / cat,50,30 / dog,4,40", True),
        (",,Predicted, / ,,cat,dog / Actual,cat,50,30 / ,dog,4,40", False),
    ],
)
def test_a_spreadsheets_titles_tell_which_side_is_predicted(cli, text, is_noted):
    write(matrix=text)
    assert ("rows_look_predicted" in codes(cli("matrix", "matrix", "--json").json)) == is_noted


def test_a_corner_of_0_beside_class_numbers_is_ambiguous(cli):
    write(matrix="0,0,1 / 0,50,3 / 1,4,40")
    assert "corner" in cli("matrix", "matrix").err


@pytest.mark.parametrize("kind", [set, tuple, list])
def test_printed_collections_of_labels(cli, kind):
    rows = [["cat", "big dog"], ["cat"], []]
    write(table="truth,pred / " + " / ".join(f'"{kind(row)}","{kind(row[::-1])}"' for row in rows))
    found = cli("classify", "table", "--multilabel", "--json").json
    assert (list(found["classes"]), found["summary"]["subset_accuracy"]) == (["big dog", "cat"], 1)


def test_printed_lists_of_scores_and_boxes(cli):
    write(table='truth,scores / 0,"[0.7, 0.2, 0.1]" / 2,"[0.1 0.6 3e-1]"')
    assert cli("classify", "table", "--json").json["summary"]["accuracy"] == 0.5
    write(truth='image,labels,bbox / a,x,"[1, 1, 9, 9]"', pred='image,labels,bbox,scores / a,x,"[1, 1, 9, 9]",0.2')
    summary = cli("detect", "truth", "pred", "--json").json["summary"]
    assert (summary["tp"], summary["map"]) == (0, pytest.approx(1))


@pytest.mark.parametrize("names", [["a", "b"], {"0": "a", "1": "b"}, {"id2label": {"0": "a", "1": "b"}, "depth": 3}])
def test_names_in_json(cli, names):
    write(**{"boxes/a.txt": "1 0.5 0.5 0.1 0.1", "names.json": json.dumps(names, indent=2)})
    assert list(cli("detect", "boxes", "boxes", "--names", "names.json", "--json").json["classes"]) == ["b"]


def test_scores_under_a_near_name_are_not_dropped():
    box = {"boxes": [[0, 0, 9, 9]], "labels": ["a"]}
    with pytest.raises(hitmiss.InputError, match='under the key "scores"'):
        hitmiss.detect([box], [box | {"score": [0.1]}])
