import numpy as np
import polars as pl
import pytest
from fairlearn import metrics as fair
from scipy.stats import fisher_exact
from sklearn.metrics import precision_score
from statsmodels.stats.proportion import confint_proportions_2indep, proportion_confint

import hitmiss
from samples import boxes

RNG = np.random.default_rng(0)
SITE, SHIFT, TRUTH = RNG.choice(list("abc"), 3000), RNG.choice(["day", "night"], 3000), RNG.random(3000) < 0.4
PRED = RNG.random(3000) < np.where(TRUTH, 0.8, np.where(SITE == "c", 0.3, 0.1))
TABLE = pl.DataFrame({"truth": TRUTH, "pred": PRED, "site": SITE, "shift": SHIFT, "w": RNG.uniform(1, 3, 3000)})
RATES = {
    "selection_rate": fair.selection_rate,
    "recall": fair.true_positive_rate,
    "fpr": fair.false_positive_rate,
    "fnr": fair.false_negative_rate,
    "precision": precision_score,
}


@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize("by", ["site", "site+shift"])
def test_the_rates_and_their_gaps_are_fairlearn_s(by, weights):
    frame = fair.MetricFrame(
        metrics=RATES,
        y_true=1 * TRUTH,
        y_pred=1 * PRED,
        sensitive_features={name: TABLE[name].to_numpy() for name in by.split("+")},
        sample_params=weights and {name: {"sample_weight": TABLE[weights].to_numpy()} for name in RATES},
    )
    found = hitmiss.classify(TABLE, weights=weights).to_dict(by=[by])
    for name in RATES:
        expected = {"+".join(np.atleast_1d(key)): value for key, value in frame.by_group[name].items()}
        assert {key: each[name] for key, each in found["slices"][by].items()} == pytest.approx(expected)
        gap = found["gaps"][by][name]
        assert gap["difference"] == pytest.approx(frame.difference()[name])
        assert (gap["highest"], gap["lowest"]) == (max(expected, key=expected.get), min(expected, key=expected.get))


def test_every_rate_of_a_group_has_wilson_s_interval():
    own = hitmiss.classify(TABLE).by("site").filter(value="c").row(0, named=True)
    for name, flags in {"selection_rate": PRED[SITE == "c"], "fpr": PRED[(SITE == "c") & ~TRUTH]}.items():
        expected = proportion_confint(flags.sum(), len(flags), method="wilson")
        assert (own[f"{name}_low"], own[f"{name}_high"]) == pytest.approx(expected)


def test_a_gap_has_newcombe_s_interval_and_its_lower_end_allows_for_all_pairs():
    def newcombe(one, other, alpha):
        sides = (PRED[(site == SITE) & ~TRUTH] for site in (one, other))
        return confint_proportions_2indep(
            *(x for side in sides for x in (side.sum(), len(side))), "newcomb", alpha=alpha
        )

    two = hitmiss.classify(TABLE.filter(SITE != "b")).to_dict(by="site")["gaps"]["site"]["fpr"]
    assert (two["low"], two["high"]) == pytest.approx(newcombe("c", "a", 0.05))
    three = hitmiss.classify(TABLE).to_dict(by="site")["gaps"]["site"]["fpr"]
    assert three["low"] == pytest.approx(max(newcombe("c", other, 0.05 / 3)[0] for other in "ab"))
    assert three["high"] == pytest.approx(max(newcombe("c", other, 0.05)[1] for other in "ab"))


def test_a_gap_s_interval_leaves_zero_at_its_p_value():
    def gap(level):
        return hitmiss.classify(TABLE.head(500)).to_dict(by="site", level=level)["gaps"]["site"]["accuracy"]

    p = gap(0.95)["p"]
    assert gap(1 - 1.1 * p)["low"] > 0 == gap(1 - 0.9 * p)["low"]


def test_one_error_in_a_tiny_group_is_no_finding():
    found = hitmiss.classify([0] * 1006, [1] * 20 + [0] * 985 + [1]).to_dict(by=["large"] * 1000 + ["tiny"] * 6)
    assert found["gaps"]["by"]["fpr"]["p"] > 0.05 and found["gaps"]["by"]["recall"]["difference"] is None


def test_precision_is_tested_though_recall_and_fpr_are_alike_and_leads_to_no_advice(cli):
    cells = {"north": (256, 64, 246, 2214), "south": (400, 100, 225, 2025)}
    outcomes = [(1, 1), (1, 0), (0, 1), (0, 0)]
    rows = [
        (*pair, site) for site, own in cells.items() for pair, n in zip(outcomes, own, strict=True) for _ in range(n)
    ]
    pl.DataFrame(rows, ["truth", "pred", "site"], orient="row").write_csv("p.csv")
    found = cli("classify", "p.csv", "--by", "site", "--explain", "--json").json
    north = found["slices"]["site"]["north"]
    assert north["p"] == pytest.approx(6 * fisher_exact([[246, 256], [225, 400]], "greater").pvalue)
    assert north["worse_in"] == ["precision"] and not any("north" in each["todo"] for each in found["advice"])
    assert "'north' has a lower precision than the rest" in cli("classify", "p.csv", "--by", "site").out


def test_a_column_whose_name_holds_a_plus_is_not_crossed_and_numbers_cross_by_their_ranges():
    found = hitmiss.classify(TABLE.with_columns(pl.col("shift").alias("site+shift"))).to_dict(
        by=["site+shift", "w + shift"]
    )
    assert list(found["slices"]["site+shift"]) == ["day", "night"] and len(found["slices"]["w + shift"]) == 8


@pytest.mark.parametrize(
    ("rule", "status", "says"),
    [
        ("gaps.site.fpr <= 0.05", 1, "FAILED"),
        ("gaps.shift.tpr.high < 0.15", 0, "passed"),
        ("gaps.site.selection_rate.p > 0.05", 1, "FAILED"),
        ("slices.site.*.fpr <= 0.2", 1, "not met for 'c'"),
        ("slices.site+shift.*.sensitivity.low > 0.6", 0, "the worst is"),
        ("slices.site.c.selection_rate > 0.4", 0, "passed"),
        ("slices.sight.*.fpr <= 0.2", 2, "no metric"),
        ("gaps.site.fpt <= 0.2", 2, "gaps.site.fpr"),
    ],
)
@pytest.mark.parametrize("command", [["show", "saved"], ["compare", "saved", "saved"]])
def test_gates(cli, command, rule, status, says):
    hitmiss.classify(TABLE).save("saved")
    result = cli(*command, "--by", "site", "--by", "shift", "--by", "site+shift", "--require", rule)
    assert result.status == status and says in result.out + result.err


def test_a_detector_has_gaps_too():
    found = hitmiss.detect(*boxes(0, 40)).to_dict(by=np.arange(40) % 2)
    recalls = [each["recall"] for each in found["slices"]["by"].values()]
    assert found["gaps"]["by"]["recall"]["difference"] == pytest.approx(np.ptp(recalls))
