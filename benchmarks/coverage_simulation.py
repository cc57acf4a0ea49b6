"""How often intervals cover, targets hold and comparisons mislead, on test sets drawn from known populations.

    HITMISS_THREADS=1 nice python benchmarks/coverage_simulation.py

prints the tables of docs/statistics.md. Everything goes through the public interface, at its default settings.
"""

import argparse
import zlib
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np

import hitmiss
from populations import GROUP_SIZE, binary, detection, long_tail, multiclass, multilabel

SIZES = (30, 300, 3000)
PREVALENCE = 0.02
RATIOS = ("precision", "recall", "specificity", "npv", "f1", "accuracy", "subset_accuracy", "hamming_loss")
TARGETS = [{"recall": 0.8}, {"precision": 0.8}, {"specificity": 0.9}, {"recall": 0.7, "precision": 0.6}]
BOX_TARGETS = [{"recall": 0.7}, {"precision": 0.85}, {"fp_per_image": 0.6}]


@dataclass(frozen=True)
class Scenario:
    """The numbers are those of test sets at each size: for the default intervals, `--intervals`, and `compare`."""

    name: str
    draw: Callable
    plain: int = 1000
    resampled: int = 0
    compared: int = 0
    targets: list[Mapping[str, float]] = field(default_factory=list)
    sizes: tuple[int, ...] = SIZES
    population_size: int = 400_000

    def generator(self, *keys):
        return np.random.default_rng([zlib.crc32(self.name.encode()), *keys])

    @cached_property
    def population(self):
        return self.draw(self.generator(), self.population_size)[0]

    @cached_property
    def options(self):
        return {"prevalence": PREVALENCE} if self.population.task == "binary" else {}

    @cached_property
    def truth(self):
        return dict(figures_in(self.population.to_dict(**self.options)))

    @cached_property
    def curve(self):
        """The population's figures at each threshold, rising."""
        curve = self.population.curve().reverse()
        columns = {name: curve[name].to_numpy() for name in curve.columns}
        if self.population.task == "detection":
            return columns | {"fp_per_image": columns["fp"] / self.population.summary["images"]}
        return columns | {"specificity": 1 - columns["fpr"]}

    def misses(self, targets, threshold):
        point = min(np.searchsorted(self.curve["threshold"], threshold), len(self.curve["threshold"]) - 1)
        gaps = {name: self.curve[name][point] - goal for name, goal in targets.items()}
        return any(gap > 0 if name == "fp_per_image" else gap < 0 for name, gap in gaps.items())


grouped = partial(binary, group_size=GROUP_SIZE)
SCENARIOS = [
    Scenario("binary", binary, resampled=1000, compared=200, targets=TARGETS),
    Scenario("binary, groups of one", partial(binary, group_size=1), plain=500),
    Scenario("binary, groups", grouped, resampled=300, compared=150, targets=TARGETS),
    Scenario("binary, groups, 3% errors", partial(grouped, separation=3.8, together=0.8)),
    Scenario("binary, weights", partial(binary, weighted=True), resampled=200, targets=TARGETS[:2]),
    Scenario("3 classes", multiclass, resampled=200),
    Scenario("3 classes, groups", partial(multiclass, group_size=GROUP_SIZE), plain=500, resampled=200),
    Scenario("3 labels", multilabel, plain=500, resampled=150),
    Scenario(
        "80 long-tailed classes",
        partial(multiclass, shares=long_tail(80), scored=False, separation=3.2),
        plain=0,
        resampled=200,
        sizes=(3000,),
    ),
    Scenario("boxes, 1 class", detection, resampled=250, compared=100, targets=BOX_TARGETS, population_size=300_000),
    Scenario("boxes, 3 classes", partial(detection, shares=(0.45, 0.33, 0.22)), plain=0, resampled=150),
    Scenario(
        "boxes, 80 long-tailed classes",
        partial(detection, shares=long_tail(80)),
        plain=0,
        resampled=60,
        sizes=(1500, 6000, 36000),
        population_size=1_000_000,
    ),
]


def figures_in(document):
    """Each ((section, class, name), value) of a result's JSON, or of its `intervals` or `difference`."""
    for section in ("summary", "macro", "at_prevalence"):
        yield from (((section, None, name), value) for name, value in document.get(section, {}).items())
    for label, figures in document.get("classes", {}).items():
        yield from ((("classes", label, name), value) for name, value in figures.items())


def kind_of(section, label, name):
    """The row of the table in which a figure is counted: one for each method."""
    if name.startswith("map"):
        return "mAP"
    if name.startswith("ap") or name == "roc_auc":
        return "macro " * (section == "macro") + ("ROC AUC" if name == "roc_auc" else "AP")
    if section == "at_prevalence":
        return "at a prevalence"
    if section == "macro" or name in ("balanced_accuracy", "mcc", "kappa"):
        return "averages"
    return "ratios" if name in RATIOS else "FP per image"


def intervals(scenario, size, seed, effort=1.0):
    """For each figure, a row (covered, width) for each test set that showed its interval."""
    rng, found = scenario.generator(seed, size, 0), defaultdict(list)
    for trial in range(round(effort * max(scenario.plain, scenario.resampled))):
        (sample,) = scenario.draw(rng, size)
        document = sample.to_dict(intervals=trial < effort * scenario.resampled, seed=trial, **scenario.options)
        shown = document["intervals"] | {"at_prevalence": document.get("at_prevalence", {}).get("intervals", {})}
        for key, ends in figures_in(shown):
            if ends["low"] is not None and not (sample.task == "binary" and key[0] == "classes"):
                found[key].append((ends["low"] <= scenario.truth[key] <= ends["high"], ends["high"] - ends["low"]))
    return found


def targets(scenario, size, seed, effort=1.0):
    """For each target, a row (promised, promised and missed, missed by the naive rule) for each test set."""
    rng, found = scenario.generator(seed, size, 1), defaultdict(list)
    for _ in range(round(effort * scenario.plain) if scenario.targets else 0):
        (sample,) = scenario.draw(rng, size)
        for wish in scenario.targets:
            choice = sample.choose_threshold(**{f"target_{name}": goal for name, goal in wish.items()})
            promised = choice.basis != "none"
            found[", ".join(f"{name} {goal}" for name, goal in wish.items())].append(
                (
                    promised,
                    promised and scenario.misses(wish, choice.threshold),
                    choice.threshold is not None and scenario.misses(wish, choice.observed_threshold),
                )
            )
    return found


def comparisons(scenario, size, seed, effort=1.0):
    """For each figure, a row (p below 0.05, interval covers 0, width) for each pair of equally good models."""
    rng, found = scenario.generator(seed, size, 2), defaultdict(list)
    for trial in range(round(effort * scenario.compared)):
        for name, change in hitmiss.compare(*scenario.draw(rng, size, 2), seed=trial).difference["summary"].items():
            if change["p"] is not None:
                row = (change["p"] < 0.05, change["low"] <= 0 <= change["high"], change["high"] - change["low"])
                found["summary", None, name].append(row)
    return found


def by_kind(found):
    kinds = defaultdict(list)
    for key, rows in found.items():
        kinds[kind_of(*key)] += rows
    return kinds


def print_table(title, scenarios, measure, cell):
    """`measure(scenario, size)` gives lists of rows by name, and `cell` words the means of one list."""
    columns = None
    for scenario in scenarios:
        by_size = [measure(scenario, size) for size in scenario.sizes]
        if any(by_size) and columns != scenario.sizes:
            columns = scenario.sizes
            print(f"\n| data | {title} |", *(f"{size:,} |" for size in columns))
            print("|---" * (len(columns) + 2) + "|")
        for name in dict.fromkeys(name for found in by_size for name in found):
            cells = (cell.format(*np.mean(found[name], axis=0)) if name in found else "withheld" for found in by_size)
            print(f"| {scenario.name} | {name} |", *(f"{text} |" for text in cells), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seed", type=int, default=2000)
    parser.add_argument("--effort", type=float, default=1.0, help="multiplies the number of test sets")
    parser.add_argument("--only", default="", help="the scenarios whose name holds this")
    parser.add_argument("--each", action="store_true", help="a row for each figure, not for each method")
    given = parser.parse_args()
    scenarios = [scenario for scenario in SCENARIOS if given.only in scenario.name]

    def run(study, arrange=dict):
        return lambda scenario, size: arrange(study(scenario, size, given.seed, given.effort))

    arrange = dict if given.each else by_kind
    print_table("coverage (mean width)", scenarios, run(intervals, arrange), "{:.1%} ({:.3f})")
    print_table("target: missed (promised; naive missed)", scenarios, run(targets), "{1:.1%} ({0:.0%}; {2:.0%})")
    print_table("p < 0.05 (coverage; width)", scenarios, run(comparisons, arrange), "{:.1%} ({:.1%}; {:.3f})")


if __name__ == "__main__":
    main()
