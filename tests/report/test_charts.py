import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image
from sklearn.metrics import roc_curve

import hitmiss
import samples
from report.pages import listed, type_threshold

SCORED = {"pr", "thresholds", "cost", "calibration"}


def rows(chart, layer):
    return chart.to_dict(validate=False)["layer"][layer]["data"]["values"]


@pytest.mark.parametrize(
    ("task", "more"),
    [("binary", {"matrix", "roc", "decision"}), ("multilabel", {"roc"}), ("detection", {"matrix", "causes"})],
)
def test_there_is_a_valid_chart_for_whatever_the_input_supports(task, more):
    sites = ["north", "south"] * (6 if task == "detection" else 60)
    charts = samples.evaluation(task).charts(by={"site": sites})
    assert set(charts) == SCORED | more | {"slices"}
    assert all(chart.to_dict(validate=True)["layer"] for chart in charts.values())


def test_the_roc_chart_holds_scikit_learns_curve():
    given = samples.labels("binary", 0)
    fpr, tpr, _ = roc_curve(given["truth"], given["scores"], drop_intermediate=False)
    chart = hitmiss.classify(**given).charts()["roc"]
    band, drawn = rows(chart, 1), rows(chart, 2)
    assert all(row["recall"] <= np.interp(row["fpr"], fpr, tpr) <= row["high"] for row in band)
    np.testing.assert_allclose([(row["fpr"], row["recall"]) for row in drawn], np.c_[fpr, tpr])


def test_the_matrix_chart_holds_the_cells():
    charts = hitmiss.from_matrix(samples.ANIMAL_CELLS, samples.ANIMALS).charts()
    assert list(charts) == ["matrix"]
    assert all(int(x["count"] or 0) == samples.ANIMAL_CELLS[x["truth"]][x["pred"]] for x in rows(charts["matrix"], 0))


def test_the_cost_chart_marks_the_chosen_threshold():
    evaluation, costs = samples.evaluation("binary"), {"cost_fp": 1, "cost_fn": 6, "prevalence": 0.1}
    decision = evaluation.choose_threshold(**costs)
    (dot,) = rows(evaluation.charts(**costs)["cost"], -1)
    assert dot == pytest.approx({"threshold": decision.threshold, "cost": decision.cost})


def test_a_name_cannot_end_the_script_that_a_notebook_puts_it_in():
    def ends(name):
        return hitmiss.classify([name, "b", "c"], ["b", "b", "c"]).charts()["matrix"].to_html().count("</script")

    assert ends("</script><b>") == ends("a")


def test_plots_are_written_as_png_and_svg_with_names_as_text(cli, tmp_path):
    (tmp_path / "in.csv").write_text("truth,pred\n<b>&amp;,toString\ntoString,\uffff\n", encoding="utf-8")
    assert cli("classify", "in.csv", "--plots", "out/charts").status == 0
    folder = tmp_path / "out/charts"
    assert sorted(path.name for path in folder.iterdir()) == ["matrix.png", "matrix.svg"]
    assert {"<b>&amp;", "toString"} <= set(ElementTree.parse(folder / "matrix.svg").getroot().itertext())
    with Image.open(folder / "matrix.png") as picture:
        assert picture.width > 600 and picture.convert("L").getextrema()[0] < 100


def test_nothing_to_plot_is_refused(cli):
    result = cli("counts", "--tp", 5, "--fp", 3, "--fn", 2, "--plots", "out")
    assert result.status == 2 and "nothing to plot" in result.err


@pytest.fixture
def under_an_address_limit(tmp_path):
    """Runs the command on a small table, as on a cluster that allows each process 32 GB of address space."""
    if sys.platform != "linux":
        pytest.skip("only Linux enforces ulimit -v")
    (tmp_path / "in.csv").write_text("truth,score\n1,.9\n0,.2\n1,.3\n0,.6\n")
    limited = ["sh", "-c", f'ulimit -c 0; ulimit -v {32 * 2**20}; exec "$@"', "sh"]
    command = [*limited, sys.executable, "-m", "hitmiss", "classify", "in.csv"]
    return lambda *options: subprocess.run([*command, *options], cwd=tmp_path, capture_output=True, text=True)


def test_under_an_address_limit_plots_are_refused(under_an_address_limit):
    result = under_an_address_limit("--plots", "out")
    assert result.returncode == 2 and "ulimit -v" in result.stderr


def test_under_an_address_limit_the_report_works_without_its_charts(under_an_address_limit, tmp_path, visit):
    assert under_an_address_limit("--report", "report.html").returncode == 0
    page = visit(tmp_path / "report.html")
    assert "ulimit -v" in page.inner_text("#chart-pr") and "ulimit -v" in page.inner_text("#chart-calibration")
    assert listed(page) == 2
    type_threshold(page, 0.3)
    assert listed(page) == 1
