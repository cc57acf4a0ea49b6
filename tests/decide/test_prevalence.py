import numpy as np
import pytest
from statsmodels.stats.contingency_tables import Table2x2

import hitmiss
from samples import boxes, labels


def test_the_answer_is_told_in_counts(cli):
    text = cli("counts", "--tp", 90, "--fn", 10, "--fp", 9, "--tn", 991, "--prevalence", 0.001).out
    assert "Of 10,000 items, 99 are flagged, of which 9 are truly positive" in text


def test_a_prevalence_equals_negatives_really_repeated():
    given = labels("binary", 0)
    rarer = hitmiss.classify(**{name: np.repeat(x, np.where(given["truth"], 1, 12)) for name, x in given.items()})
    ev, prevalence, costs = hitmiss.classify(**given), 40 / 1000, {"cost_fp": 1, "cost_fn": 7}
    found = ev.to_dict(prevalence=prevalence)["at_prevalence"]
    assert (found["precision"], found["npv"]) == pytest.approx((rarer.summary["precision"], rarer.summary["npv"]))
    choice, expected = ev.choose_threshold(**costs, prevalence=prevalence), rarer.choose_threshold(**costs)
    assert (choice.threshold, choice.cost / 120) == pytest.approx((expected.threshold, expected.cost / 1000))


def test_the_interval_is_that_of_the_likelihood_ratio(cli):
    found = cli("counts", "--tp", 42, "--fn", 4, "--fp", 10, "--tn", 900, "--prevalence", 0.01, "--json").json
    odds = np.array(Table2x2([[42, 4], [10, 900]]).riskratio_confint()) / 99
    interval = found["at_prevalence"]["intervals"]["precision"]
    assert (interval["low"], interval["high"]) == pytest.approx(odds / (1 + odds))


def test_a_detectors_prevalence_is_one_of_images():
    document = hitmiss.detect(*boxes(0, images=60)).to_dict(prevalence=0.05)
    tp, fp, fn, tn = (document["presence"]["2"][name] for name in ("tp", "fp", "fn", "tn"))
    right, wrong = 0.05 * tp / (tp + fn), 0.95 * fp / (fp + tn)
    assert document["at_prevalence"]["classes"]["2"]["precision"] == pytest.approx(right / (right + wrong))


def test_without_tn_it_is_refused(cli):
    result = cli("counts", "--tp", 9, "--fn", 1, "--fp", 3, "--prevalence", 0.01)
    assert result.status == 2 and "--tn" in result.err


def test_a_precision_target_is_not_passed_off_as_one_at_the_prevalence(cli):
    hitmiss.classify(**labels("binary", 0, 1000)).save("run")
    asked, warning = ("show", "run", "--target-precision", 0.8), "this data's share of positives"
    assert warning in cli(*asked, "--prevalence", 0.01).out and warning not in cli(*asked).out
