"""A quick run of benchmarks/coverage_simulation.py. It has few test sets, so its bounds allow for their noise."""

from dataclasses import replace

import numpy as np
import pytest

from coverage_simulation import (
    SCENARIOS,
    changes,
    estimates,
    gaps,
    intervals,
    kind_of,
    periods,
    precision_targets,
    tally,
    targets,
    unpaired,
)
from populations import detection

pytestmark = pytest.mark.simulation

QUICK = {scenario.name: replace(scenario, population_size=30_000) for scenario in SCENARIOS}
MOST_MISSED = 0.07


def most_missed(sets):
    return MOST_MISSED + np.sqrt(MOST_MISSED * (1 - MOST_MISSED) / sets)


@pytest.mark.parametrize(
    ("name", "size", "plain", "resampled"),
    [
        ("binary", 30, 150, 100),
        ("binary, groups", 30, 150, 30),
        ("binary, groups", 300, 100, 0),
        ("boxes, 1 class", 30, 80, 30),
        ("audit of flagged and unflagged rows", 300, 40, 20),
        ("label maps, 1 class", 100, 200, 100),
    ],
)
def test_intervals_cover_the_population(name, size, plain, resampled):
    found = tally(intervals(replace(QUICK[name], plain=plain, resampled=resampled), size, seed=0), kind_of)
    assert "ratios" in found
    for method, (sets, covered, _) in found.items():
        assert 1 - covered <= most_missed(sets), method


@pytest.mark.parametrize("name", ["binary", "binary, groups", "boxes, 1 class"])
def test_targets_hold_on_the_population_where_the_naive_rule_fails(name):
    found = tally(targets(replace(QUICK[name], plain=100), 300, seed=0))
    assert len(found) == 2
    for target, (sets, missed, promised, naive) in found.items():
        assert missed <= most_missed(sets) and promised > 0.3 and naive > 0.3, target


@pytest.mark.parametrize("name", ["binary", "binary, groups", "boxes, 1 class"])
def test_precision_targets_hold_on_the_population(name):
    scenario = replace(QUICK[name], precise=100, precision_targets=QUICK[name].precision_targets[:1])
    ((sets, missed, promised, _),) = tally(precision_targets(scenario, 300, seed=0)).values()
    assert missed <= most_missed(sets) and promised > 0.3


@pytest.mark.parametrize("name", ["binary, groups, bursts", "boxes, bursts"])
def test_targets_hold_where_errors_come_in_bursts(name):
    scenario = replace(QUICK[name], plain=300, population_size=300_000)
    for target, (sets, missed, promised, _) in tally(targets(scenario, 960, seed=0)).items():
        assert missed <= most_missed(sets) and promised > 0.3, target


def test_the_interval_of_a_large_change_in_recall_is_neither_too_narrow_nor_too_wide():
    found = tally(changes(replace(QUICK["binary, a decline"], changed=150, population_size=300_000), 100, seed=0))
    sets, covered, _ = found["summary", None, "recall"]
    assert 0.01 < 1 - covered <= most_missed(sets)


@pytest.mark.parametrize("name", ["partial labels, mostly flagged", "partial labels, at random", "sample, half done"])
def test_estimates_from_few_labels_cover_all_rows(name):
    found = tally(estimates(replace(QUICK[name], estimated=100), 300, seed=0), kind_of)
    assert set(found) == {"ratios", "prevalence"}
    for method, (sets, covered, _) in found.items():
        assert 1 - covered <= most_missed(sets), method


@pytest.mark.parametrize(("study", "name"), [(gaps, "8 slices alike"), (unpaired, "two sets")])
def test_what_is_alike_is_seldom_found_to_differ(study, name):
    found = tally(study(replace(QUICK[name], gaps=100, unpaired=100), 300, seed=0), lambda _: "all")
    sets, covered, findings, _ = found["all"]
    assert max(1 - covered, findings) <= most_missed(sets)


def test_steady_weeks_are_seldom_flagged():
    sets, flagged = tally(periods(replace(QUICK["12 weeks alike"], periods=100), 3000, seed=0))["any"]
    assert flagged <= most_missed(sets)


def test_the_map_interval_is_moved_down_by_about_the_bias():
    rng, shares = np.random.default_rng(0), np.full(30, 1 / 30)
    population = detection(rng, 40_000, shares=shares)[0].summary
    samples = [detection(rng, 900, shares=shares)[0] for _ in range(100)]
    shown = samples[0].intervals()["summary"]
    for name in ("map", "map_50"):
        bias = np.mean([sample.summary[name] for sample in samples]) - population[name]
        moved = samples[0].summary[name] - (shown[name]["low"] + shown[name]["high"]) / 2
        assert moved == pytest.approx(bias, rel=0.5), name
