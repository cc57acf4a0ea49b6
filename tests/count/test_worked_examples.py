import math

import numpy as np
import pandas as pd
import pytest

import hitmiss
from samples import ANIMAL_CELLS, ANIMALS


def test_three_counts_give_precision_and_recall_but_no_accuracy(cli):
    counts = hitmiss.Counts(tp=500, fp=300, fn=200)
    assert (counts.precision, counts.recall) == (0.625, 5 / 7)
    assert math.isnan(counts.accuracy)
    result = cli("counts", "--tp", 500, "--fp", 300, "--fn", 200)
    assert "500 of 700 positives: recall 71.4%" in result.out
    assert "precision 62.5%" in result.out
    assert "Accuracy" in result.err and "TN" in result.err


def test_counts_may_be_arrays():
    counts = hitmiss.Counts(tp=np.array([1, 0]), fp=np.array([1, 0]), fn=np.array([0, 2]), tn=np.array([2, 2]))
    np.testing.assert_array_equal(counts.precision, [0.5, np.nan])
    np.testing.assert_array_equal(counts.f1, [2 / 3, 0])


def test_huge_counts_do_not_overflow():
    assert hitmiss.Counts(tp=4 * 10**15, fp=10**15, fn=10**15, tn=4 * 10**15).mcc == pytest.approx(0.6)


def test_the_animal_matrix():
    classes = hitmiss.from_matrix(ANIMAL_CELLS, ANIMALS).to_dict()["classes"]
    assert list(classes) == ANIMALS
    assert classes["Tiger"]["predicted"] == 83
    assert classes["Puma"]["recall"] == 42 / 46
    assert classes["Cat"]["precision"] == 62 / 65


def test_a_matrix_equals_its_rows():
    truth, pred = (np.repeat(np.array(ANIMALS)[axis.ravel()], np.ravel(ANIMAL_CELLS)) for axis in np.indices((6, 6)))
    rows = hitmiss.classify(truth, pred).to_dict()
    for matrix in (
        hitmiss.from_matrix(ANIMAL_CELLS, ANIMALS),
        hitmiss.from_matrix(np.transpose(ANIMAL_CELLS), ANIMALS, rows="pred"),
        hitmiss.from_matrix(pd.crosstab(truth, pred, margins=True)),
    ):
        assert matrix.to_dict()["classes"] == rows["classes"]
        assert matrix.summary == pytest.approx(rows["summary"])


def test_a_matrix_takes_a_class_map(cli, tmp_path):
    (tmp_path / "matrix.csv").write_text(",a,b,c\na,5,1,0\nb,2,6,1\nc,0,3,7\n")
    (tmp_path / "map.csv").write_text("b,a\n")
    assert cli("matrix", "matrix.csv", "--class-map", "map.csv", "--json").json["confusion"]["cells"] == [
        [14, 1],
        [3, 7],
    ]
    assert cli("matrix", "matrix.csv", "--exclude", "c", "--json").json["summary"]["accuracy"] == 11 / 15


@pytest.mark.parametrize("view", ["errors", "curve", "calibration"])
def test_a_matrix_says_what_it_lacks(view):
    with pytest.raises(hitmiss.InputError, match="needs"):
        getattr(hitmiss.from_matrix(ANIMAL_CELLS), view)()
