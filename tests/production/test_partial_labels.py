import pickle

import numpy as np
import polars as pl
import pytest
from sklearn import metrics
from statsmodels.stats.proportion import proportion_confint

import hitmiss
from populations import production

RNG = np.random.default_rng(0)
WHOLE = production(RNG, rows=6000).with_columns(id=pl.format("r{}", pl.int_range(6000)), site=RNG.integers(0, 3, 6000))
FLAGGED, CHANCE, MARCH = WHOLE["score"] >= 0.5, RNG.random(6000), WHOLE["date"] == "2031-03-15"


def labelled_where(has_label, table=WHOLE):
    return table.with_columns(truth=pl.when(pl.Series(has_label)).then("truth"))


SOME = labelled_where(np.where(FLAGGED, 0.6, 0.1) > CHANCE)
ALERTS = labelled_where(FLAGGED.to_numpy() & (CHANCE < 0.5))


def estimate(table, **options):
    return hitmiss.classify(table, partial_labels=True, **options)


def by_hand(table, *strata):
    rows = table.with_columns(flagged=pl.col("score") >= 0.5)
    rows = rows.with_columns(w=(pl.len() / pl.col("truth").count()).over(*strata)).drop_nulls("truth")
    sides, weights = (rows["truth"], rows["flagged"]), {"sample_weight": rows["w"]}
    return {
        "precision": metrics.precision_score(*sides, **weights),
        "recall": metrics.recall_score(*sides, **weights),
        "roc_auc": metrics.roc_auc_score(rows["truth"], rows["score"], **weights),
        "prevalence": np.average(rows["truth"], weights=rows["w"]),
    }


def agrees(found, expected):
    return {name: found[name] for name in expected} == pytest.approx(expected)


def test_each_labelled_row_stands_for_its_predicted_class():
    found = estimate(SOME)
    assert agrees(found.summary, by_hand(SOME, "flagged")) and found.summary["n"] == SOME["truth"].count()
    assert found.at(0.2).summary["prevalence"] == pytest.approx(found.summary["prevalence"])


def test_arrays_two_files_and_batches_give_the_same(cli):
    expected = estimate(SOME).summary
    for truth in (SOME["truth"], SOME["truth"].to_list(), SOME["truth"].to_numpy()):
        assert hitmiss.classify(truth, scores=SOME["score"], partial_labels=True).summary == pytest.approx(expected)
    SOME.drop_nulls("truth").select("id", "truth", "date").reverse().write_csv("late.csv")
    SOME.drop("truth").write_csv("scores.csv")
    arguments = ("classify", "late.csv", "scores.csv", "--id", "id", "--json")
    assert cli(*arguments, "--partial-labels").json["summary"] == pytest.approx(expected)
    assert "--partial-labels" in cli(*arguments).err
    accumulator = hitmiss.Accumulator(partial_labels=True)
    for batch in SOME.iter_slices(2500):
        accumulator.update(batch["truth"], scores=batch["score"])
    assert accumulator.compute().summary == pytest.approx(expected)


def test_a_judge_s_share_of_positives_is_corrected_with_the_interval_of_a_stratified_sample():
    rng = np.random.default_rng(1)
    truth = rng.random(20_000) < 0.6
    judge = rng.random(20_000) < np.where(truth, 0.95, 0.3)
    checked = [*truth[:600].tolist(), *[None] * 19_400]
    found = hitmiss.classify(checked, judge, partial_labels=True).to_dict()
    strata = [(np.mean(judge == said), truth[:600][judge[:600] == said]) for said in (False, True)]
    share = sum(size * labels.mean() for size, labels in strata)
    reach = 1.96 * np.sqrt(sum(size**2 * labels.var(ddof=1) / len(labels) for size, labels in strata))
    interval = found["intervals"]["summary"]["prevalence"]
    assert found["summary"]["prevalence"] == pytest.approx(share) and judge.mean() > interval["high"]
    assert (interval["low"], interval["high"]) == pytest.approx((share - reach, share + reach), abs=0.004)


def test_strata_narrow_the_interval_also_where_all_weights_are_equal():
    truth = [1] * 190 + [0] * 10 + [None] * 1800 + [1] * 10 + [0] * 190 + [None] * 1800
    found = hitmiss.classify(truth, [1] * 2000 + [0] * 2000, partial_labels=True).intervals()["summary"]["prevalence"]
    assert found["high"] - found["low"] == pytest.approx(2 * 1.96 * np.sqrt(0.05 * 0.95 / 400), rel=0.15)


def test_stated_strata_are_cut_by_the_prediction_only_where_it_decided_the_labels():
    by_site = labelled_where(0.1 + 0.2 * WHOLE["site"].to_numpy() > CHANCE)
    assert agrees(estimate(by_site, strata="site").summary, by_hand(by_site, "site"))
    assert agrees(estimate(SOME, strata="site").summary, by_hand(SOME, "site", "flagged"))


def test_labels_that_are_scarcer_in_a_later_month_stand_for_that_month():
    late = labelled_where(np.where(FLAGGED, 0.8, 0.3) * np.where(MARCH, 0.2, 1) > CHANCE)
    assert agrees(estimate(late).summary, by_hand(late, "flagged", "date"))
    stamped = SOME.with_columns(labelled_on=pl.when(pl.col("truth").is_not_null()).then(pl.lit("2031-04-01")))
    assert estimate(stamped).summary == estimate(SOME).summary


def test_each_slice_is_estimated_from_its_own_rows():
    uneven = labelled_where(np.where(FLAGGED, 0.8, 0.4 - 0.15 * WHOLE["site"].to_numpy()) > CHANCE)
    for by in ("site", {"site": uneven["site"]}):
        found = estimate(uneven).to_dict(by=by)
        for site in range(3):
            rows, own = uneven.filter(site=site), found["slices"]["site"][str(site)]
            assert agrees(own, by_hand(rows, "flagged") | {"selection_rate": (rows["score"] >= 0.5).mean()})
        assert "uneven_labels" in [note["code"] for note in found["notes"]]


def test_a_column_that_only_the_labellers_filled_in_takes_the_overall_weights():
    table = SOME.with_columns(who=pl.when(pl.col("truth").is_not_null()).then(pl.col("site") % 2))
    found, slices = estimate(table), estimate(table).by("who")
    assert slices["value"].to_list() == ["0", "1"] and slices["fn"].sum() == pytest.approx(found.summary["fn"])


def test_a_month_whose_labels_have_not_come_is_undefined_and_fails_a_gate():
    table = labelled_where(SOME["truth"].is_not_null() & ~MARCH)
    found = estimate(table).to_dict(by="date", period="month", require="slices.date.*.recall > 0")
    march = found["slices"]["date"]["2031-03"]
    assert (march["n"], march["recall"], march["precision"], found["summary"]["recall"]) == (0, None, None, None)
    assert march["selection_rate"] == pytest.approx(FLAGGED.filter(MARCH).mean())
    assert agrees(found["slices"]["date"]["2031-01"], by_hand(table.filter(date="2031-01-15"), "flagged"))
    assert found["requirements"][0]["failing_slices"] == ["2031-03"]


def test_labels_on_alerts_alone_tell_precision_and_name_rows_to_label():
    found, labels = estimate(ALERTS, ids="id").to_dict(intervals=True, by="site"), ALERTS["truth"].drop_nulls()
    known = {name for name, value in found["summary"].items() if value is not None}
    assert (
        known == {"n", "tp", "fp", "precision"} and set(found["macro"].values()) == {None} and "confusion" not in found
    )
    interval = found["intervals"]["summary"]["precision"]
    assert (interval["low"], interval["high"]) == pytest.approx(
        proportion_confint(labels.sum(), len(labels), method="wilson")
    )
    assert (
        found["intervals"]["summary"]["recall"]["low"] is None and found["gaps"]["site"]["recall"]["difference"] is None
    )
    (message,) = (note["message"] for note in found["notes"] if note["code"] == "unlabelled_strata")
    suggested = WHOLE.filter(pl.col("id").is_in(message.partition("such as")[2].split("'")))
    assert len(suggested) == 5 and suggested["score"].max() < 0.5


def test_a_higher_threshold_keeps_precision_known_and_a_lower_one_does_not():
    found = estimate(ALERTS)
    assert found.at(0.8).summary["precision"] == pytest.approx(ALERTS.filter(pl.col("score") >= 0.8)["truth"].mean())
    assert np.isnan(found.at(0.3).summary["precision"])


@pytest.mark.parametrize(
    "options",
    [
        "--explain", "--calibration", "--target-recall 0.9", "--best-f1", "--cost-fp 1 --cost-fn 2", "--folds site",
        "--prevalence 0.1", "--errors e.csv", "--label-issues e.csv", "--delong",
    ],
)  # fmt: skip
def test_a_view_that_needs_every_stratum_says_so(cli, options):
    ALERTS.write_csv("alerts.csv")
    result = cli("classify", "alerts.csv", "--partial-labels", *options.split())
    assert result.status == 2 and "needs labels in every stratum" in result.err


@pytest.mark.parametrize("table", [SOME, ALERTS], ids=["some", "alerts"])
def test_the_options_work_together(cli, table):
    table.drop("site").write_csv("p.csv")
    table.select("id", "site", group=pl.int_range(6000) // 2).write_csv("meta.csv")
    options = (
        "--id id --meta meta.csv --group group --by site+date --by date --beta 2 --intervals --full --report r.html"
    )
    result = cli("classify", "p.csv", "--partial-labels", *options.split(), "--plots", "plots", "--save", "saved")
    assert result.status == 0 and "labelled of 6,000 items" in result.out, result.err
    shown, merged = (
        cli(*each, "--json", "--by", "site").json for each in (["show", "saved"], ["merge", "saved", "saved"])
    )
    assert (merged["intervals"], merged["slices"]) == (shown["intervals"], shown["slices"])


def test_the_usual_views_work_on_the_labelled_rows(cli):
    SOME.write_csv("p.csv")
    options = "--explain --by site --calibration --target-precision 0.7 --errors e.csv --folds site --prevalence 0.01"
    assert cli("classify", "p.csv", "--partial-labels", *options.split()).status == 0
    errors = pl.read_csv("e.csv")
    assert SOME["truth"].gather(errors["item"]).to_list() == errors["truth"].to_list()


def test_a_wrong_label_is_fixed_in_its_own_row(cli):
    SOME.write_csv("p.csv")
    found = estimate("p.csv")
    verdicts = found.errors().head(1).with_columns(verdict=pl.lit("label_wrong"))
    found.write_fixed_labels("fixed.csv", verdicts)
    changed = pl.read_csv("fixed.csv")["truth"].ne_missing(SOME["truth"]).arg_true()
    assert changed.to_list() == [int(verdicts["item"][0])]


@pytest.mark.parametrize("table", [SOME, ALERTS], ids=["some", "alerts"])
def test_it_survives_saving_and_merging(table):
    whole, asked = estimate(table, ids="id"), {"by": "site", "intervals": True}
    assert pickle.loads(pickle.dumps(whole)).to_dict(**asked) == whole.to_dict(**asked)
    parts = [estimate(part, ids="id") for part in table.iter_slices(3500)]
    assert hitmiss.merge(parts).to_dict(**asked) == whole.to_dict(**asked)


def test_labels_in_one_part_close_a_stratum_that_another_left_open():
    table = pl.concat([ALERTS.head(3000), SOME.tail(3000)]).drop("date")
    merged = hitmiss.merge(map(estimate, table.iter_slices(3000)))
    assert agrees(merged.summary, by_hand(table, "flagged"))


def test_several_classes_get_their_shares_and_an_unchecked_answer_stays_open():
    pred = ["cat"] * 60 + ["dog"] * 30 + ["Owl."] * 10
    truth = ["cat", "cat", "owl", *[None] * 57, "dog", "cat", *[None] * 28, "owl", *[None] * 9]
    classes = hitmiss.classify(truth, pred, partial_labels=True).to_dict()["classes"]
    assert {name: each["prevalence"] for name, each in classes.items()} == pytest.approx(
        {"cat": 0.55, "dog": 0.15, "owl": 0.3}
    )
    found = hitmiss.classify([*truth, None], [*pred, "fox"], partial_labels=True).to_dict()
    assert found["summary"]["accuracy"] is None and found["classes"]["dog"]["precision"] == 0.5
    assert found["classes"]["fox"]["precision"] is None


def test_a_class_map_and_missing_scores_come_first():
    table = SOME.with_columns(pl.col("truth").replace_strict({0: "ok", 1: "bad"}, default=None))
    holed = table.with_columns(score=pl.when(pl.int_range(6000) > 9).then("score"))
    options = {"class_map": {"ok": 0, "bad": 1}, "drop_missing": True, "partial_labels": True}
    for found in (
        hitmiss.classify(holed, **options),
        hitmiss.classify(holed["truth"], scores=holed["score"], **options),
    ):
        assert agrees(found.summary, by_hand(SOME.slice(10), "flagged"))
        assert found.by(SOME["site"])["recall"][0] == pytest.approx(
            by_hand(SOME.slice(10).filter(site=0), "flagged")["recall"]
        )


def test_two_models_are_paired_only_within_stated_strata(cli):
    SOME.with_columns(other=pl.col("score") ** 2, band=FLAGGED).write_csv("p.csv")
    arguments = ("classify", "p.csv", "--partial-labels", "--score", "score", "--score", "other")
    assert "--threshold at which they were chosen" in cli(*arguments).err
    found = cli(*arguments, "--strata", "band", "--json").json
    assert found["difference"]["summary"]["recall"]["old"] == pytest.approx(by_hand(SOME, "flagged")["recall"])


@pytest.mark.parametrize(
    ("table", "options", "says"),
    [
        (labelled_where(CHANCE > 1), {}, "No row of the table has a true label"),
        (labelled_where((WHOLE["score"] > 0.8).to_numpy() | (CHANCE < 0.05)), {}, "Within the stratum 'predicted 1'"),
        (SOME.with_columns(pl.col("score") * 9), {}, "needs a threshold"),
        (SOME, {"exclude": [1]}, "Clear those labels"),
        (SOME, {"multilabel": True}, "one class an item"),
    ],
)
def test_refusals(table, options, says):
    with pytest.raises(hitmiss.InputError, match=says):
        estimate(table, **options)


LATE = labelled_where(np.where(FLAGGED, 0.8, 0.3) * np.where(MARCH, 0.2, 1) > CHANCE)
DAY = pl.col("date").str.to_date()


@pytest.mark.parametrize(
    "written",
    [
        *map(DAY.dt.strftime, ("%m/%d/%Y", "%d.%m.%y", "%d-%b-%y", "%-m/1/%Y 8:09", "%Y%m%d", "%B")),
        DAY.cast(int) + 25_569,
        DAY.cast(int) * 86_400,
    ],
    ids=range(8),
)
def test_late_labels_are_found_however_the_dates_are_written(written):
    assert estimate(LATE.with_columns(written)).summary == pytest.approx(estimate(LATE).summary)


@pytest.mark.parametrize("stray", [None, "unknown"])
def test_one_row_without_a_date_does_not_hide_late_labels(stray):
    row = pl.int_range(pl.len()) == LATE["truth"].is_null().arg_max()
    table = LATE.with_columns(date=pl.when(row).then(pl.lit(stray)).otherwise("date"))
    assert estimate(table).summary["recall"] == pytest.approx(estimate(LATE).summary["recall"], abs=0.001)


def test_labels_that_follow_another_column_are_noted():
    def codes(table):
        return [note["code"] for note in estimate(table).to_dict()["notes"]]

    assert "uneven_labels" in codes(LATE.rename({"date": "batch"}).with_columns(pl.col("batch").str.slice(6, 1)))
    assert "uneven_labels" not in codes(SOME)
