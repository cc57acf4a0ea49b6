"""A confusion matrix as people paste it."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import hitmiss
from inputs.writers import file

CELLS, NAMES = [[1500, 2, 0], [3, 40, 5], [1, 7, 9]], ["dog", "cat", "sea lion"]
FRAME = pd.DataFrame(CELLS, NAMES, NAMES)
WITH_TOTALS = FRAME.assign(Total=FRAME.sum(axis=1)).pipe(lambda x: pd.concat([x, x.sum().to_frame("Total").T]))

NAMED = {
    "CSV": FRAME.to_csv(),
    "corner": FRAME.to_csv(index_label="truth \\ predicted"),
    "no corner": FRAME.to_csv().removeprefix(","),
    "header only": FRAME.to_csv(index=False),
    "sides only": FRAME.to_csv(header=False),
    "columns in another order": FRAME[NAMES[::-1]].to_csv(),
    "totals": WITH_TOTALS.to_csv(),
    "recall beside it": FRAME.assign(Recall=["99.9%", "83.3%", "52.9%"]).to_csv(),
    "title": "Confusion matrix\n\n" + FRAME.to_csv(sep=";"),
    "spreadsheet": FRAME.to_csv(sep="\t").replace("1500", "1,500").replace("\t0", "\t"),
    "prefixes": FRAME.add_prefix("pred_").add_prefix("true ", axis=0).to_csv(),
    "names last": FRAME.assign(actual=NAMES).to_csv(index=False),
    "names after a row index": FRAME.reset_index(names="actual").to_csv(),
    "names in the middle": FRAME.assign(actual=NAMES)[["dog", "actual", "cat", "sea lion"]].to_csv(index=False),
    "remarks": FRAME.assign(Notes=["fine", "", "only 17 items"]).to_csv(),
    "remarks first": FRAME.reset_index(names="class").set_axis(pd.Index(["pet", "pet", "wild"], name="kind")).to_csv(),
    "one stray remark": FRAME.to_csv().replace(",40,5", ",40,5,check this"),
    "remarks and totals": WITH_TOTALS.assign(Notes=["fine", "weak", "rare", ""]).to_csv(),
    "remarks, and no rows' names": FRAME.assign(Notes=["fine", "weak", "rare"]).to_csv(index=False),
    "pandas": str(FRAME),
    "crosstab": str(FRAME.rename_axis(index="truth", columns="pred")),
    "Markdown": "| | dog | cat | sea lion |\n|---|--:|--:|--:|\n"
    "| **dog** | 1500 | 2 | 0 |\n| **cat** | 3 | 40 | 5 |\n| **sea lion** | 1 | 7 | 9 |\n",
}
BARE = {
    "NumPy": str(np.array(CELLS)),
    "repr": repr(np.array(CELLS, float)),
    "lists": str(CELLS),
    "savetxt": "\n".join(" ".join(f"{cell:.18e}" for cell in row) for row in CELLS),
    "bare CSV": FRAME.to_csv(index=False, header=False),
    "numbered CSV": pd.DataFrame(CELLS).to_csv(),
    "numbered, with names last": pd.DataFrame(CELLS).assign(truth=range(3)).to_csv(index=False),
    "numbered pandas": str(pd.DataFrame(CELLS)),
}


@pytest.mark.parametrize("form", NAMED | BARE)
def test_a_pasted_matrix(form, cli):
    found = cli("matrix", file("matrix.txt", (NAMED | BARE)[form]), "--json").json
    assert found["confusion"] == {"labels": NAMES if form in NAMED else ["0", "1", "2"], "cells": CELLS}


def test_a_workbook(cli):
    WITH_TOTALS.to_excel("matrix.xlsx", startrow=1, startcol=2, engine="xlsxwriter")
    assert cli("matrix", "matrix.xlsx", "--json").json["confusion"] == {"labels": NAMES, "cells": CELLS}


def test_a_numpy_file(cli):
    np.save("matrix.npy", CELLS)
    assert cli("matrix", "matrix.npy", "--json").json["confusion"]["cells"] == CELLS


@pytest.mark.parametrize(
    "frame",
    [FRAME.assign(notes="fine"), FRAME.reset_index(), pl.from_pandas(FRAME[NAMES[::-1]].assign(actual=NAMES))],
)
def test_a_frame_with_a_column_of_names_or_remarks(frame):
    assert hitmiss.from_matrix(frame).to_dict()["confusion"] == {"labels": NAMES, "cells": CELLS}


PAIR, SICK = [[310, 24], [41, 88]], ["well", "sick"]
PRINTOUTS = {
    "caret": "Confusion Matrix and Statistics\n\n          Reference\nPrediction well sick\n      well  310   41\n"
    "      sick   24   88\n\n               Accuracy : 0.8596\n                 95% CI : (0.8246, 0.8900)\n"
    "    No Information Rate : 0.7214\n       'Positive' Class : well\n",
    "R's table": "      \npred   well sick\n  well  310   41\n  sick   24   88\n",
    "Weka": "Correctly Classified Instances   398   85.96 %\n\nTP Rate  FP Rate  Class\n0.928  0.318  well\n"
    "0.682  0.072  sick\n\n=== Confusion Matrix ===\n\n   a   b   <-- classified as\n"
    " 310  24 |   a = well\n  41  88 |   b = sick\n",
    "H2O in R": "Confusion Matrix (vertical: actual; across: predicted) for F1-optimal threshold:\n"
    "       well sick    Error     Rate\nwell    310   24 0.071856  =24/334\nsick     41   88 0.317829  =41/129\n"
    "Totals  351  112 0.140389  =65/463\n",
    "H2O in Python": "Confusion Matrix (Act/Pred) for max f1 @ threshold = 0.41\n       well  sick  Error   Rate\n"
    "-----  ----  ----  ------  ------------\nwell   310   24    0.0719  (24.0/334.0)\n"
    "sick   41    88    0.3178  (41.0/129.0)\nTotal  351   112   0.1404  (65.0/463.0)\n",
    "H2O in R, for several classes": "Confusion Matrix: Row labels: Actual class; Column labels: Predicted class\n"
    "       well sick  Error       Rate\nwell    310   24 0.0719 = 24 / 334\nsick     41   88 0.3178 = 41 / 129\n"
    "Totals  351  112 0.1404 = 65 / 463\n",
    "H2O in Python, for several classes": "well    sick    Error      Rate\n------  ------  ---------  --------\n"
    "310     24      0.0718563  24 / 334\n41      88      0.317829   41 / 129\n351     112     0.140389   65 / 463\n",
    "a long corner": "Predicted class \\ True class,well,sick\nwell,310,41\nsick,24,88\n",
    "R's table of camelCase": "         trueClass\npredClass well sick\n     well  310   41\n     sick   24   88\n",
    "a remark on the rows": "Rows are predictions and columns the truth\n,well,sick\nwell,310,41\nsick,24,88\n",
    "a remark on the columns": "Matrix with the actual class in columns\n,well,sick\nwell,310,41\nsick,24,88\n",
    "a remark on both": "Confusion Matrix (vertical: predicted; across: actual)\n     well sick\nwell  310   41\n"
    "sick   24   88\n",
    "Stata": "           |        actual\n predicted |      well       sick |     Total\n"
    "-----------+----------------------+----------\n      well |       310         41 |       351\n"
    "      sick |        24         88 |       112\n-----------+----------------------+----------\n"
    "     Total |       334        129 |       463\n",
    "SPSS": "Classification Table\t\t\t\t\t\n\tObserved\t\tPredicted\t\t\n\t\t\tState\t\tPercentage Correct\n"
    "\t\t\twell\tsick\t\nStep 1\tState\twell\t310\t24\t92,8\n\t\tsick\t41\t88\t68,2\n"
    "\tOverall Percentage\t\t\t\t86,0\na. The cut value is ,500\t\t\t\t\t\n",
    "SPSS's crosstab": "\t\tPredicted\t\tTotal\n\t\twell\tsick\t\nObserved\twell\t310\t24\t334\n"
    "\tsick\t41\t88\t129\nTotal\t\t351\t112\t463\n",
    "RapidMiner": ",true well,true sick,class precision\npred. well,310,41,88.32%\npred. sick,24,88,78.57%\n"
    "class recall,92.81%,68.22%,\n",
    "a crosstab of predictions": str(pd.DataFrame(PAIR, SICK, SICK).T.rename_axis(index="y_pred", columns="y_true")),
}


@pytest.mark.parametrize("tool", PRINTOUTS)
def test_a_tools_printout(tool, cli):
    found = cli("matrix", file("matrix.txt", PRINTOUTS[tool]), "--json").json
    assert found["confusion"] == {"labels": SICK, "cells": PAIR}


def test_rows_are_read_as_their_heading_says_unless_told_otherwise(cli):
    path = file("matrix.csv", FRAME.T.to_csv(index_label="Predicted"))
    assert cli("matrix", path, "--json").json["confusion"]["cells"] == CELLS
    assert cli("matrix", path, "--rows", "truth", "--json").json["confusion"]["cells"] == FRAME.T.values.tolist()
    assert hitmiss.from_matrix(FRAME.T.rename_axis(index="pred")).to_dict()["confusion"]["cells"] == CELLS
    assert hitmiss.from_matrix(FRAME.rename_axis(index="predator")).to_dict()["confusion"]["cells"] == CELLS


def test_a_detectors_background_is_no_class(cli):
    file("matrix.csv", "Predicted,cap,vest,background\ncap,12.0,4.0,4.0\nvest,2.0,6.0,0.0\nbackground,1.0,10.0,0.0\n")
    found = cli("matrix", "matrix.csv", "--save", "run", "--report", "page.html", "--intervals", "--json").json
    assert found["confusion"] == {"labels": ["cap", "vest", None], "cells": [[12, 2, 1], [4, 6, 10], [4, 0, 0]]}
    assert found["macro"]["recall"] == pytest.approx((12 / 15 + 6 / 20) / 2) and "accuracy" not in found["summary"]
    assert cli("merge", "run", "run", "--exclude", "vest", "--json").json["summary"]["tp"] == 24


@pytest.mark.parametrize(("axis", "known", "unknown"), [(1, "recall", "precision"), (0, "precision", "recall")])
@pytest.mark.parametrize("whole", [1, 100])
def test_a_matrix_of_shares_gives_only_what_they_tell(axis, known, unknown, whole, cli):
    shares = (whole * FRAME.div(FRAME.sum(axis=axis), axis=1 - axis)).round(2)
    cli("matrix", file("matrix.csv", shares.to_csv()), "--save", "run", "--report", "page.html")
    found, counted = cli("show", "run", "--json").json, hitmiss.from_matrix(FRAME).to_dict()
    assert found["classes"]["cat"][known] == pytest.approx(counted["classes"]["cat"][known], abs=0.01)
    assert found["classes"]["cat"][unknown] is found["summary"]["accuracy"] is found["classes"]["cat"]["tp"] is None
    assert cli("show", "run", "--require", "accuracy > 0").status == 1
    assert "shares" in cli("merge", "run", "run").err


def test_weighted_counts_have_ratios_but_no_intervals():
    found = hitmiss.from_matrix(FRAME / 7).to_dict()
    assert found["summary"]["accuracy"] == pytest.approx(hitmiss.from_matrix(FRAME).summary["accuracy"])
    assert found["intervals"]["summary"] == {}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("1,2,3\n4,5,6\n", "square"),
        (",a,b\na,1,-2\nb,3,4\n", "row 2: '-2'"),
        (",a,b\na,1,two\nb,3,four\n", "row 2: 'two'"),
        (",a,b,c\na,1,2,3\nb,3,4,5o\n", "row 3: '5o'"),
        (",a,b\na,1,2\nc,3,4\n", "Spell them alike"),
        (",a,b\na,1.500,2\nb,3,4\n", "thousands"),
        (",a,b\na,1,2\nb,3,4\nTotal,4,7\n", "sums"),
        ("1,2,3\n3,4,7\n4,6,10\n", "totals"),
        (",a,b\na,1,2\nb,3,4\nTest\n,a,b\na,5,6\nb,7,8\n", "several matrices"),
        (str(np.eye(50, dtype=int)), "left rows out"),
    ],
)
def test_a_doubtful_matrix_is_refused(text, words, cli):
    result = cli("matrix", file("matrix.txt", text))
    assert result.status == 2
    assert words in result.err
