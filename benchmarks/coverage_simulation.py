"""How often intervals cover, targets hold and comparisons mislead, on test sets drawn from known populations.

    HITMISS_THREADS=1 nice python benchmarks/coverage_simulation.py

prints the tables of docs/validation.md, which explains their cells.
Everything goes through the public interface, at its default settings. Each scenario's number of test sets is fixed here
before it runs, and a cell that reads low is reported as it is.
"""

import argparse
import re
import zlib
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np

import hitmiss
from populations import (
    GROUP_SIZE,
    binary,
    bursts,
    detection,
    dominated,
    graded,
    in_slices,
    label_maps,
    long_tail,
    multiclass,
    multilabel,
    partly_labelled,
    sampled,
    stratified,
)

SIZES = (30, 300, 3000)
PREVALENCE = 0.02
SHARED_FP_PER_IMAGE = 0.3
RATIOS = ("precision", "recall", "specificity", "npv", "f1", "iou", "accuracy", "subset_accuracy", "hamming_loss")
STUDY_METRICS = {"lr_positive": "LR+", "lr_negative": "LR-", "youden": "Youden's J", "partial_auc": "partial AUC"}
STUDY_METRICS |= {"prevalence": "prevalence", "quadratic_kappa": "quadratic kappa", "f_beta": "F-beta"}
GAPS = ("selection_rate", "precision", "recall", "fpr")
TARGETS = [{"recall": 0.8}, {"specificity": 0.9}]
BOX_TARGETS = [{"recall": 0.7}, {"fp_per_image": 0.1}]
PRECISION_TARGETS = [{"precision": 0.8}, {"recall": 0.7, "precision": 0.6}]


@dataclass(frozen=True)
class Scenario:
    """The numbers are those of test sets at each size.

    `plain` is for the default intervals and `targets`, `resampled` for `--intervals`, `compared` for `compare` of
    equal models and `changed` for that of unequal ones, `precise` for `precision_targets`, and `shared` for thresholds
    by class that share SHARED_FP_PER_IMAGE. `estimated` is for few labels, `gaps` and `periods` for slices, and
    `unpaired` for `compare --unpaired` with a test set that is twice as large, which is drawn by `later` if given.
    """

    name: str
    draw: Callable
    plain: int = 1000
    resampled: int = 0
    compared: int = 0
    targets: list[Mapping[str, float]] = field(default_factory=list)
    precise: int = 0
    precision_targets: list[Mapping[str, float]] = field(default_factory=list)
    shared: int = 0
    changed: int = 0
    estimated: int = 0
    gaps: int = 0
    periods: int = 0
    unpaired: int = 0
    later: Callable | None = None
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
    def true_change(self):
        old, new = (model.summary for model in self.draw(self.generator(), self.population_size, 2))
        return {name: new[name] - value for name, value in old.items()}

    @cached_property
    def curve(self):
        """The population's metrics at each threshold, rising."""
        curve = self.population.curve().reverse()
        columns = {name: curve[name].to_numpy() for name in curve.columns}
        if self.population.task == "detection":
            return columns | {"fp_per_image": columns["fp"] / self.population.summary["images"]}
        return columns | {"specificity": 1 - columns["fpr"]}

    @cached_property
    def class_curves(self):
        return {name: self.population.curve(name).reverse() for name in self.population.classes}

    def counts_at(self, name, threshold):
        curve = self.class_curves[name]
        row = curve.row(min(curve["threshold"].search_sorted(threshold, "left"), len(curve) - 1), named=True)
        return row["tp"], row["fp"], row["fn"]

    def at(self, threshold, name):
        point = min(np.searchsorted(self.curve["threshold"], threshold), len(self.curve["threshold"]) - 1)
        return self.curve[name][point]

    def misses(self, targets, threshold):
        gaps = {name: self.at(threshold, name) - goal for name, goal in targets.items()}
        return any(gap > 0 if name == "fp_per_image" else gap < 0 for name, gap in gaps.items())


grouped = partial(binary, group_size=GROUP_SIZE)
weighted = partial(binary, weighted=True)
long_tailed_labels = partial(multiclass, shares=long_tail(80), scored=False, separation=3.2)
long_tailed_boxes = partial(Scenario, draw=partial(detection, shares=long_tail(80)), plain=0, population_size=1_000_000)
audit = partial(
    Scenario,
    plain=300,
    resampled=150,
    targets=[{"recall": 0.9}],
    precise=100,
    precision_targets=[{"precision": 0.6}],
    sizes=(300,),
    population_size=1_000_000,
)
strict = partial(Scenario, plain=0, precise=1000, precision_targets=[{"precision": 0.95}], sizes=(300,))
uneven_boxes = partial(Scenario, plain=0, shared=200, sizes=(1500,), population_size=150_000)
bursty = partial(Scenario, plain=1000, precise=1000, precision_targets=[{"precision": 0.9}], sizes=(960,))
skewed_maps = partial(Scenario, plain=600, resampled=300, sizes=(30, 300), population_size=60_000)
declining = partial(Scenario, plain=0, changed=300, sizes=(30, 300))
few_labels = partial(Scenario, plain=0, estimated=400)
sliced = partial(Scenario, plain=0, gaps=500, population_size=100_000)
over_time = partial(Scenario, plain=0, periods=400)
two_sets = partial(Scenario, plain=0, unpaired=300, sizes=(30, 300))
mostly_flagged = partial(in_slices, labelled=(0.05, 0.2))
SCENARIOS = [
    Scenario("binary", binary, 1000, 1000, 100, TARGETS, precise=400, precision_targets=PRECISION_TARGETS),
    Scenario("binary, groups of one", partial(binary, group_size=1)),
    Scenario("binary, groups", grouped, 1000, 350, 50, TARGETS, precise=150, precision_targets=PRECISION_TARGETS),
    Scenario("binary, groups, 3% errors", partial(grouped, separation=3.8, together=0.8), targets=[{"recall": 0.95}]),
    Scenario("binary, weights", weighted, 150, 50, 0, TARGETS[:1], 100, PRECISION_TARGETS[:1]),
    Scenario("binary, a dominant group", dominated, plain=400, resampled=200, compared=200, sizes=(133,)),
    audit("audit of flagged and unflagged rows", stratified, compared=100),
    audit("audit of three stated strata", partial(stratified, cuts=(0.2, 0.5), stated=True)),
    audit("case-control study", partial(stratified, by_truth=True), precise=0),
    strict("binary, 300 positives in 3,000", partial(binary, prevalence=0.1, separation=3.0)),
    bursty("binary, groups, bursts", bursts, targets=[{"recall": 0.9}, {"specificity": 0.8}]),
    declining("binary, a decline", partial(binary, decline=3.0)),
    declining("binary, groups, a decline", partial(grouped, decline=3.0)),
    Scenario("study", partial(binary, max_fpr=0.2), plain=600, resampled=150, sizes=(30, 300)),
    Scenario("study, groups", partial(grouped, max_fpr=0.2), plain=600, resampled=150, sizes=(30, 300)),
    Scenario("3 classes", multiclass, plain=200, resampled=60),
    Scenario("3 classes, groups", partial(multiclass, group_size=GROUP_SIZE), plain=200, resampled=60),
    Scenario("3 labels", multilabel, plain=200, resampled=60),
    Scenario("boxes, 1 class", detection, 800, 150, 30, BOX_TARGETS, 100, [{"precision": 0.85}]),
    Scenario("boxes, 3 classes", partial(detection, shares=(0.45, 0.33, 0.22)), plain=500, resampled=80),
    bursty("boxes, bursts", partial(bursts, boxes=True), targets=[{"recall": 0.9}, {"fp_per_image": 0.3}]),
    uneven_boxes("boxes, 3 uneven classes", partial(detection, shares=(0.45, 0.33, 0.22), uneven=1.5)),
    uneven_boxes("boxes, 20 uneven classes", partial(detection, shares=long_tail(20), uneven=1.5)),
    Scenario("80 classes, 3,000 items", long_tailed_labels, plain=0, resampled=100, sizes=(3000,)),
    long_tailed_boxes("boxes, 80 classes, 1,500 objects", resampled=10, sizes=(1500,)),
    long_tailed_boxes("boxes, 80 classes, 7,000 objects", resampled=120, sizes=(7000,)),
    long_tailed_boxes("boxes, 80 classes, 36,000 objects", resampled=20, sizes=(36000,)),
    skewed_maps("label maps, 1 class", label_maps),
    skewed_maps("label maps, 3 classes", partial(label_maps, classes=3, spread=0.8, missed=0.04)),
    Scenario("5 grades", graded, plain=0, resampled=400, sizes=(30, 300)),
    few_labels("partial labels, at random", partial(partly_labelled, prevalence=0.4)),
    few_labels("partial labels, mostly flagged", partial(partly_labelled, flagged_factor=10)),
    few_labels(
        "partial labels, scarce in the last month", partial(partly_labelled, flagged_factor=10, late_factor=0.3)
    ),
    few_labels("partial labels, 4 classes", partial(partly_labelled, classes=4)),
    few_labels("sample", sampled),
    few_labels("sample, half done", partial(sampled, done=0.5)),
    few_labels("sample, 4 classes", partial(sampled, classes=4)),
    sliced("2 slices alike", partial(in_slices, shares=(0.7, 0.3))),
    sliced("8 slices alike", partial(in_slices, shares=long_tail(8))),
    sliced("30 slices alike", partial(in_slices, shares=long_tail(30))),
    sliced("8 slices alike, groups", partial(in_slices, shares=long_tail(8), group_size=GROUP_SIZE)),
    sliced("3 slices alike, partial labels", partial(mostly_flagged, shares=long_tail(3))),
    sliced("2 slices, one worse", partial(in_slices, shares=(0.7, 0.3), decline=1)),
    sliced("8 slices, one worse", partial(in_slices, shares=long_tail(8), decline=1)),
    over_time("12 weeks alike", partial(in_slices, shares=np.full(12, 1 / 12))),
    over_time("12 weeks alike, partial labels", partial(mostly_flagged, shares=np.full(12, 1 / 12))),
    two_sets("two sets", binary),
    two_sets("two sets, groups", grouped, unpaired=150),
    two_sets("two sets, 3 classes", partial(multiclass, scored=False)),
    two_sets("two sets, a decline", binary, later=partial(binary, separation=1.0)),
]


def figures_in(document):
    """Each ((section, class, name), value) of a result's JSON, or of its `intervals` or `difference`."""
    for section in ("summary", "macro", "at_prevalence"):
        yield from (((section, None, name), value) for name, value in document.get(section, {}).items())
    for label, figures in document.get("classes", {}).items():
        yield from ((("classes", label, name), value) for name, value in figures.items())


def kind_of(key):
    """The row of the table in which a metric is counted: one for each method."""
    section, _, name = key
    if name in STUDY_METRICS:
        return STUDY_METRICS[name]
    if name.startswith("map"):
        return "mAP"
    if name.startswith("ap") or name == "roc_auc":
        return "macro " * (section == "macro") + ("ROC AUC" if name == "roc_auc" else "AP")
    if section == "at_prevalence":
        return "at a prevalence"
    if section == "macro" or name in ("balanced_accuracy", "mcc", "kappa", "miou", "mean_dice"):
        return "averages"
    if name in ("brier", "log_loss"):
        return "losses"
    return "ratios" if name in RATIOS else "FP per image"


def intervals(scenario, size, seed):
    """Rows (test set, metric, covered, width), for each interval that is shown."""
    rng = scenario.generator(seed, size, 0)
    for trial in range(max(scenario.plain, scenario.resampled)):
        (sample,) = scenario.draw(rng, size)
        document = sample.to_dict(intervals=trial < scenario.resampled, seed=trial, **scenario.options)
        shown = document["intervals"] | {"at_prevalence": document.get("at_prevalence", {}).get("intervals", {})}
        if len(sample.classes) <= 2 and sample.task != "segmentation":  # the classes only repeat the summary
            del shown["classes"]
        for key, ends in figures_in(shown):
            if ends["low"] is not None:
                high = np.inf if ends["high"] is None else ends["high"]  # a likelihood ratio can have no upper end
                yield trial, key, ends["low"] <= scenario.truth[key] <= high, high - ends["low"]


def choices(scenario, size, seed, sets, wishes):
    rng = scenario.generator(seed, size, 1)
    for trial in range(sets if wishes else 0):
        (sample,) = scenario.draw(rng, size)
        for wish in wishes:
            choice = sample.choose_threshold(**{f"target_{name}": goal for name, goal in wish.items()})
            yield trial, ", ".join(f"{name} {goal}" for name, goal in wish.items()), wish, choice


def targets(scenario, size, seed):
    """Rows (test set, target, promised and missed, promised, missed by the naive rule)."""
    for trial, name, wish, choice in choices(scenario, size, seed, scenario.plain, scenario.targets):
        promised = choice.basis != "none"
        missed = promised and scenario.misses(wish, choice.threshold)
        naive = choice.threshold is not None and scenario.misses(wish, choice.observed_threshold)
        yield trial, name, missed, promised, naive


def precision_targets(scenario, size, seed):
    """Rows (test set, target, promised and missed, promised, the population's recall where one was promised)."""
    for trial, name, wish, choice in choices(scenario, size, seed, scenario.precise, scenario.precision_targets):
        if choice.basis == "none":
            yield trial, name, False, False, np.nan
        else:
            yield trial, name, scenario.misses(wish, choice.threshold), True, scenario.at(choice.threshold, "recall")


def shared_limits(scenario, size, seed):
    """Rows (test set, thresholds, missed, the population's recall), for `joint` and for one threshold for all."""
    rng = scenario.generator(seed, size, 3)
    for trial in range(scenario.shared):
        (sample,) = scenario.draw(rng, size)
        choice = sample.choose_threshold(target_fp_per_image=SHARED_FP_PER_IMAGE)
        for_all = dict.fromkeys(scenario.population.classes, choice.threshold)
        for name, thresholds in (("by class", for_all | choice.joint), ("one for all", for_all)):
            tp, fp, fn = np.sum([scenario.counts_at(*each) for each in thresholds.items()], axis=0)
            yield trial, name, fp / scenario.population.summary["images"] > SHARED_FP_PER_IMAGE, tp / (tp + fn)


def comparisons(scenario, size, seed):
    """Rows (test set, metric, p below 0.05, interval covers 0, width), for two equally good models."""
    rng = scenario.generator(seed, size, 2)
    for trial in range(scenario.compared):
        for name, change in hitmiss.compare(*scenario.draw(rng, size, 2), seed=trial).difference["summary"].items():
            low, high = change["low"], change["high"]
            if low is not None:
                yield trial, ("summary", None, name), change["p"] < 0.05, low <= 0 <= high, high - low


def changes(scenario, size, seed):
    """Rows (test set, metric, interval covers the true change, width), for two unequal models."""
    rng = scenario.generator(seed, size, 4)
    for trial in range(scenario.changed):
        for name, change in hitmiss.compare(*scenario.draw(rng, size, 2), seed=trial).difference["summary"].items():
            low, high = change["low"], change["high"]
            if low is not None:
                yield trial, ("summary", None, name), low <= scenario.true_change[name] <= high, high - low


def estimates(scenario, size, seed):
    """Rows (test set, metric, covered, width). The size is the number of labels, and the truth that of all rows."""
    rng = scenario.generator(seed, size, 5)
    for trial in range(scenario.estimated):
        try:
            estimate, whole = scenario.draw(rng, size)
        except hitmiss.InputError:  # by chance, the labels looked as if they were chosen by score
            continue
        truth, shown = dict(figures_in(whole.to_dict())), estimate.to_dict()["intervals"]
        for name, values in whole.to_dict()["classes"].items():
            truth["classes", name, "prevalence"] = values["support"] / whole.summary["n"]
        if whole.task == "binary":  # the classes only repeat the summary
            truth["summary", None, "prevalence"] = truth["classes", "1", "prevalence"]
            del shown["classes"]
        for key, ends in figures_in(shown):
            if ends["low"] is not None and kind_of(key) in ("ratios", "prevalence"):
                yield trial, key, ends["low"] <= truth[key] <= ends["high"], ends["high"] - ends["low"]


def gaps(scenario, size, seed):
    """Rows (test set, rate, interval covers the true gap, p below 0.05, width)."""
    rng, truth = scenario.generator(seed, size, 6), dict.fromkeys(GAPS, 0)
    if scenario.gaps and "alike" not in scenario.name:
        found = scenario.population.to_dict(by="slice")["gaps"]["slice"]
        truth |= {name: found[name]["difference"] for name in GAPS if name != "fpr"}
    for trial in range(scenario.gaps):
        (sample,) = scenario.draw(rng, size)
        found = sample.to_dict(by="slice")["gaps"]["slice"]
        for name in GAPS:
            low, high = found[name]["low"], found[name]["high"]
            if low is not None and (truth[name] or "alike" in scenario.name):
                yield trial, "rates", low <= truth[name] <= high, found[name]["p"] < 0.05, high - low


def periods(scenario, size, seed):
    """Rows (test set, "any", whether some period is flagged)."""
    rng = scenario.generator(seed, size, 7)
    for trial in range(scenario.periods):
        try:
            (sample,) = scenario.draw(rng, size)
        except hitmiss.InputError:  # as in `estimates`
            continue
        yield trial, "any", sample.by("slice", period="week")["flagged"].any()


def unpaired(scenario, size, seed):
    """Rows (test set, metric, interval covers the true change, p below 0.05, width)."""
    rng, later, truth = scenario.generator(seed, size, 8), scenario.later or scenario.draw, defaultdict(int)
    if scenario.later and scenario.unpaired:
        after = later(scenario.generator(1), scenario.population_size)[0].summary
        truth |= {name: after[name] - value for name, value in scenario.population.summary.items()}
    for trial in range(scenario.unpaired):
        found = hitmiss.compare(*scenario.draw(rng, size), *later(rng, 2 * size), unpaired=True, seed=trial)
        for name, change in found.difference["summary"].items():
            low, high = change["low"], change["high"]
            if low is not None and high is not None:
                yield trial, ("summary", None, name), low <= truth[name] <= high, change["p"] < 0.05, high - low


def tally(rows, name_of=lambda key: key):
    """By name: the number of test sets, then the mean of each measure where it is defined."""
    trials, measures = defaultdict(set), defaultdict(list)
    for trial, key, *measured in rows:
        trials[name_of(key)].add(trial)
        measures[name_of(key)].append(np.array(measured, float))
    return {
        name: (len(trials[name]), *np.ma.masked_invalid(measures[name]).mean(axis=0).filled(np.nan))
        for name in measures
    }


def print_table(heading, cell, scenarios, measure, most_sizes=None):
    """`measure(scenario, size)` gives a tally, and `cell` words its means."""
    columns = None
    for scenario in scenarios:
        tallies = [measure(scenario, size) for size in scenario.sizes[:most_sizes]]
        if any(tallies) and columns != len(tallies):
            columns = len(tallies)
            sizes = [f"{size:,}" for size in SIZES[:columns]] if columns > 1 else ["result"]
            print("", f"| {' | '.join(['data', heading, 'sets', *sizes])} |", "|---" * (columns + 3) + "|", sep="\n")
        for name in dict.fromkeys(name for each in tallies for name in each):
            sets = "/".join(dict.fromkeys(str(each[name][0]) for each in tallies if name in each))
            cells = [
                cell.format(*each[name][1:]).replace("nan", "n/a") if name in each else "withheld" for each in tallies
            ]
            print(f"| {' | '.join([scenario.name, str(name), sets, *cells])} |", flush=True)


# The heading of each table's rows, the wording of its cells, and the number of sizes that it is run at.
STUDIES = {
    intervals: ("interval", "{:.1%} ({:.3f})", None),
    targets: ("target", "{:.1%} ({:.0%}; {:.0%})", None),
    precision_targets: ("target", "{:.1%} ({:.0%}; {:.3f})", None),
    shared_limits: ("thresholds", "{:.1%} ({:.3f})", None),
    comparisons: ("change in", "{:.1%} ({:.1%}; {:.3f})", 2),
    changes: ("change in", "{:.1%} ({:.3f})", None),
    estimates: ("interval", "{:.1%} ({:.3f})", None),
    gaps: ("gap in", "{:.1%} ({:.1%}; {:.3f})", None),
    periods: ("flag", "{:.1%}", None),
    unpaired: ("change in", "{:.1%} ({:.1%}; {:.3f})", None),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seed", type=int, default=2000)
    parser.add_argument("--only", default="", help="the scenarios whose name matches this regular expression")
    parser.add_argument("--study", nargs="+", choices=[study.__name__ for study in STUDIES], help="default: all")
    parser.add_argument("--each", action="store_true", help="a row for each metric, not for each method")
    given = parser.parse_args()
    scenarios = [scenario for scenario in SCENARIOS if re.search(given.only, scenario.name)]

    def name_of(key):
        return str(key) if given.each or isinstance(key, str) else kind_of(key)

    def measure(study, scenario, size):
        return tally(study(scenario, size, given.seed), name_of)

    for study, (heading, cell, most_sizes) in STUDIES.items():
        if given.study is None or study.__name__ in given.study:
            print_table(heading, cell, scenarios, partial(measure, study), most_sizes)


if __name__ == "__main__":
    main()
