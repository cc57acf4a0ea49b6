"""Faults that are planted must lead the advice, and faults that are not there must not be found."""

from collections import Counter

import numpy as np
import pytest

import hitmiss
from planted import is_mostly, largest_group, leading, planted


def flagged(document):
    return [(name, value) for name, values in document["slices"].items() for value, x in values.items() if x["flagged"]]


def faults_found(folder, seed):
    made, review = planted(folder / str(seed), seed), folder / "review.csv"
    found, false_positives = made.evaluation().explain(embed="simple"), Counter(made.kinds.values())
    collect = leading(found, "collect_examples", review)
    assert not {"label_lookalike", "review_labels"} & {x["action"] for x in found.advice if "border" not in x["todo"]}
    return {
        "lookalike": is_mostly(
            "lookalike", made, largest_group(made, found, like_truth=False), false_positives["lookalike"] / 2
        ),
        "labels": is_mostly(
            "unlabelled", made, largest_group(made, found, like_truth=True), false_positives["unlabelled"] / 2
        ),
        "dark": ("brightness", "dark") in flagged(found) and len(collect) > 0 and set(collect["item"]) <= made.dark,
    }


def test_each_planted_fault_is_found_without_a_model_in_9_of_10_seeds(tmp_path):
    runs = [faults_found(tmp_path, seed) for seed in range(10)]
    leads = {fault: sum(run[fault] for run in runs) for fault in runs[0]}
    print(leads)
    assert min(leads.values()) >= 9, leads


@pytest.mark.simulation
def test_random_errors_raise_a_finding_in_at_most_1_run_in_10(tmp_path):
    scenes = (planted(tmp_path / str(seed), seed, faults=False) for seed in range(20))
    runs = [made.evaluation().explain(embed="simple") for made in scenes]
    assert all(len(run["slices"]) >= 5 for run in runs)
    false_findings = sum(bool(flagged(run)) or "missed_groups" in run for run in runs)
    print(f"{false_findings} of {len(runs)} runs flag a slice or a group of misses")
    assert false_findings <= 2


@pytest.mark.simulation
def test_boxes_thrown_at_random_seldom_make_a_lookalike(tmp_path):
    made, claims = planted(tmp_path / "pictures", 0, faults=False), 0
    for seed in range(10):
        corners = np.random.default_rng(seed).uniform(0, [130, 90], (len(made.pred), 2))
        for entry, (x, y) in zip(made.pred, corners, strict=True):
            entry.update(boxes=[[x, y, x + 30, y + 30]], labels=["disc"], scores=[0.9])
        claims += "lookalikes" in made.evaluation().explain(embed="simple")
    print(f"{claims} of 10 runs claim a group")
    assert claims <= 1


@pytest.mark.simulation
@pytest.mark.parametrize("design", ["plain", "weights", "groups"])
def test_noise_in_a_table_is_seldom_flagged(design):
    def is_flagged(rng):
        patient = np.repeat(np.arange(100), 6)
        unit = patient if design == "groups" else np.arange(600)
        truth, wrong = rng.random(600) < 0.4, (rng.random(600) < 0.2)[unit]
        more = {"plain": {}, "weights": {"weights": rng.exponential(5, 600)}, "groups": {"groups": patient}}[design]
        by = {name: rng.integers(0, 4, 600)[unit] for name in "abc"}
        return hitmiss.classify(truth, truth ^ wrong, **more).by(by)["flagged"].any()

    assert sum(is_flagged(np.random.default_rng(seed)) for seed in range(50)) <= 5
