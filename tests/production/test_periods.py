from datetime import date, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.stats import fisher_exact

import hitmiss

RNG = np.random.default_rng(0)
DAY = RNG.integers(0, 70, 7000)
DATES = [date(2030, 12, 23) + timedelta(days=day) for day in DAY.tolist()]  # ten ISO weeks, across a new year
TRUTH = RNG.random(7000) < 0.5
PRED = RNG.random(7000) < np.where(TRUTH, np.where(DAY < 21, 0.9, 0.7), 0.1)
TIMES = pd.to_datetime(DATES) + pd.to_timedelta(RNG.integers(0, 86_400, 7000), "s")
WEEKS = ["2030-W52", *(f"2031-W{week:02}" for week in range(1, 10))]


def evaluation(when):
    return hitmiss.classify({"truth": TRUTH, "pred": PRED, "when": when})


@pytest.mark.parametrize(
    "when",
    [
        DATES,
        TIMES,
        TIMES.tz_localize("Asia/Tokyo"),
        *map(TIMES.strftime, ("%Y-%m-%dT%H:%M:%SZ", "%d.%m.%Y", "%m/%d/%Y %I:%M %p", "%d/%m/%y", "%Y/%m/%d")),
        *map(TIMES.strftime, ("%d.%m.%y", "%y.%m.%d", "%d-%b-%y")),
        DAY + 47_840,  # as a spreadsheet counts
        TIMES.astype("datetime64[s]").astype(int),
        TIMES.strftime("%Y%m%d").astype(int),
    ],
    ids=range(14),
)
def test_dates_in_any_form_give_the_calendar_s_periods_in_order(when):
    for found in (evaluation(when).by("when", period="week"), hitmiss.classify(TRUTH, PRED).by(when, period="week")):
        assert found["value"].to_list() == WEEKS and found["n"].to_list() == np.bincount(DAY // 7).tolist()
    months = evaluation(when).by("when", period="month")
    assert dict(months.select("value", "n").rows()) == TIMES.strftime("%Y-%m").value_counts().to_dict()


def test_every_bad_week_is_flagged_against_the_baseline():
    found = evaluation(DATES).by("when", period="week", level=0.99)
    baseline = found["baseline"].sum()
    assert found["baseline"].to_list() == [True] * baseline + [False] * (10 - baseline) and baseline in (2, 3)
    assert found["flagged"].to_list() == [False] * 3 + [True] * 7
    worst = found["p"].arg_min()
    sides = (PRED[TRUTH & chosen] for chosen in (worst == DAY // 7, baseline > DAY // 7))
    expected = fisher_exact([[(~side).sum(), side.sum()] for side in sides], "greater").pvalue
    assert found["p"][worst] == pytest.approx(3 * (10 - baseline) * expected)


def test_unasked_times_become_a_few_periods_and_a_few_dates_stay_days():
    assert evaluation(TIMES).by("when")["value"].to_list() == WEEKS
    assert evaluation(DATES).by("when")["value"].to_list() == sorted(map(str, set(DATES)))


def test_week_numbers_are_periods_on_request():
    weeks = evaluation(DAY // 4 + 1)
    assert len(weeks.by("when")) == 4
    assert weeks.by("when", period="week")["value"].to_list() == list(map(str, range(1, 19)))


def test_a_missing_date_comes_last_and_periods_cross_with_groups():
    table = {"truth": TRUTH, "pred": PRED, "when": TIMES.where(np.arange(7000) > 9), "site": DAY % 2, "age": DAY}
    found = hitmiss.classify(table).to_dict(by=["age", "when", "when+site"], period="month")["slices"]
    assert list(found["when"]) == ["2030-12", "2031-01", "2031-02", "2031-03", "(missing)"]
    assert "2031-02+1" in found["when+site"] and len(found["age"]) == 4


def test_the_command_prints_draws_saves_and_compares_them(cli):
    pl.DataFrame({"truth": TRUTH, "pred": PRED, "when": DATES}).write_excel("p.xlsx")
    options = ("--by", "when", "--period", "week")
    result = cli("classify", "p.xlsx", *options, "--explain", "--save", "saved")
    assert "7 periods from 2031-W03 to 2031-W09 have more misses than the baseline" in " ".join(result.out.split())
    assert list(cli("compare", "saved", "saved", *options, "--json").json["difference"]["slices"]["when"]) == WEEKS
    charts = hitmiss.load("saved").charts(by="when", period="week", level=0.99)
    spec = charts["periods"].to_dict(validate=False)
    names, flags = spec["params"][0]["value"], spec["layer"][-1]["data"]["values"]
    assert [names[each["period"]] for each in flags] == WEEKS[3:] and "slices" not in charts


@pytest.mark.parametrize(
    ("when", "says"),
    [
        (["01/02/2031", "03/02/2031"], "day or the month first"),
        (["2031-01-05", "soon"], "holds 'soon'"),
        (["2031-01-05", "2031-02-30"], "needs a column of dates"),
        (["Jan", "Feb"], "needs a column of dates"),
        ([91924992000, 91924992001], "needs a column of dates"),
    ],
)
def test_what_is_no_clear_date_is_refused(when, says):
    with pytest.raises(hitmiss.InputError, match=says):
        hitmiss.classify([0, 1], [0, 1]).by(when, period="day")


def test_a_period_needs_a_column_and_a_known_length():
    with pytest.raises(hitmiss.InputError, match="Name that with by="):
        evaluation(DATES).to_dict(period="day")
    with pytest.raises(hitmiss.InputError, match="day, week or month"):
        evaluation(DATES).by("when", period="year")


def test_a_spreadsheet_s_timestamps_become_periods_unasked():
    assert evaluation(TIMES.strftime("%-m/%-d/%Y %-H:%M")).by("when")["value"].to_list() == WEEKS


def test_the_period_is_for_the_column_that_is_named_like_one():
    columns = {"age": 20 + DAY % 50, "wk": 1 + DAY // 7}
    slices = hitmiss.classify(TRUTH, PRED).to_dict(by=columns, period="week")["slices"]
    assert list(slices["wk"]) == [str(week) for week in range(1, 11)] and len(slices["age"]) == 4
    with pytest.raises(hitmiss.InputError, match="may mean any of the columns 'age', 'n'"):
        hitmiss.classify(TRUTH, PRED).to_dict(by={"age": columns["age"], "n": columns["wk"]}, period="week")
