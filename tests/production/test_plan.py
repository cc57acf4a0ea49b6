import numpy as np
import pytest
from statsmodels.stats.proportion import proportion_confint

import hitmiss


@pytest.mark.parametrize(("rate", "margin", "level"), [(0.9, 0.05, 0.95), (0.5, 0.02, 0.99), (0.99, 0.1, 0.8)])
def test_it_is_the_fewest_trials_with_which_wilson_s_interval_is_narrow_enough(rate, margin, level):
    needed = hitmiss.plan(specificity=rate, margin=margin, level=level)["metrics"]["specificity"]["needed"]
    fewer, enough = (np.ptp(proportion_confint(rate * n, n, 1 - level, "wilson")) for n in (needed - 1, needed))
    assert enough <= 2 * margin < fewer


@pytest.mark.parametrize(
    ("rates", "binding"),
    [
        ({"recall": 0.9}, "recall"),
        ({"recall": 0.9, "precision": 0.6}, "precision"),
        ({"specificity": 0.8}, "specificity"),
    ],
)
def test_studies_of_that_size_have_intervals_of_that_width(rates, binding):
    items = hitmiss.plan(**rates, margin=0.05, prevalence=0.1)["items"]
    tp, fp = 0.09, 0.18 if binding == "specificity" else 0.06
    studies = np.random.default_rng(0).multinomial(items, [0.9 - fp, fp, 0.1 - tp, tp], 200)
    classes = [hitmiss.from_matrix(cells.reshape(2, 2)).to_dict()["intervals"]["classes"]["1"] for cells in studies]
    widths = [each[binding]["high"] - each[binding]["low"] for each in classes]
    assert np.mean(widths) == pytest.approx(0.1, rel=0.02)


def test_the_command_says_what_more_it_needs(cli):
    result = cli("plan", "--precision", 0.9, "--margin", 0.05)
    assert "141 flagged items" in result.out and "--prevalence and --recall" in result.out
    assert cli("plan", "--recall", 0.9, "--margin", 0.05, "--json").json == hitmiss.plan(recall=0.9, margin=0.05)


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ("--margin 0.05", "--recall"),
        ("--recall 0.9", "--margin"),
        ("--recall 90 --margin 0.05", "--recall must lie between"),
        ("--recall 0.9 --margin 5", "0.05 for 5 points"),
        ("--recall 0.9 --margin nan", "--margin"),
        ("--recall 0.9 --margin 0.05 --prevalence 0", "--prevalence"),
        ("--recall 0.9 --precision 0.1 --margin 0.05 --prevalence 0.5", "too few negatives"),
    ],
)
def test_what_cannot_be_planned_is_refused(cli, arguments, named):
    result = cli("plan", *arguments.split())
    assert result.status == 2 and named in result.err
