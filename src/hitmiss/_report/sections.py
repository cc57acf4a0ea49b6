"""The short sections of a summary: calibration, folds, verdicts, prevalence, keypoints, worst images and methods."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from hitmiss._core.arrays import ratio
from hitmiss._core.calibration import chance_ece
from hitmiss._core.geometry import MISPLACED_BELOW
from hitmiss._core.messages import counted, percentage, plural
from hitmiss._core.metric import Metric
from hitmiss._core.task import MetricValues, Task, is_unknown
from hitmiss._metrics.ratios import NPV, PRECISION
from hitmiss._metrics.scores import ECE
from hitmiss._options import Options
from hitmiss._report.blocks import Block, Heading, Lines, TextTable
from hitmiss._report.formatting import count, estimated, formatted, is_undefined, percent
from hitmiss._report.overview import MOST_CLASSES
from hitmiss._results.results import Results
from hitmiss._results.views import calibration_of
from hitmiss._stats.effective_sample_size import kish_size

WELL_CALIBRATED = 0.02
CAUTION = "Folds share training data, so this spread is no confidence interval."
COUNTS = ("tp", "fp", "fn")
MEANINGS = {"label_wrong": "the label was wrong", "model_wrong": "the model was wrong", "unsure": "it was unclear"}
POPULATIONS = (10_000, 100_000, 1_000_000, 100_000_000)
SHOWN = 5
MOST_ROWS = 5
METHODS = {
    "wilson": "Wilson's score interval",
    "wilson_effective": "Wilson's score interval on the effective sample size",
    "wilson_ends": "From the ends of the two rates' intervals",
    "beta_weighted": "Clopper-Pearson interval for sums of weights",
    "poisson_effective": "Poisson score interval, widened by the variance between images",
    "mover": "MOVER, from the two rates' intervals",
    "mover_log": "MOVER on the log scale, from the two rates' intervals",
    "delong": "DeLong's interval",
    "delong_logit": "DeLong's interval on the logit scale",
    "newcombe": "Newcombe's score interval",
    "logit": "Logit interval on the number of positives",
    "bootstrap": "Bootstrap",
}


def calibration_line(section: Mapping[str, Any], rows_per_weight: float = 1) -> str:
    excess, ece = section["overconfidence"], section["ece"]
    if is_undefined(excess):
        return "There are no scores to judge."
    stated = f"(ECE {formatted(ECE, ece)})"
    if ece < WELL_CALIBRATED:
        return f"The scores are well calibrated {stated}."
    n, score, observed = np.array([[x["n"], x["score"], x["observed"]] for x in section["bins"]]).T
    if ece < chance_ece(n * rows_per_weight, score):
        return f"There are too few scores to tell whether they are calibrated: chance alone could give this {stated}."
    lean = np.average(score - observed, weights=n)
    if abs(lean) > 1.5 * abs(excess) and abs(lean) >= ece / 3:
        side, than = ("high", "above") if lean > 0 else ("low", "below")
        return f"The scores run {side}: on average {abs(lean) * 100:.1f} points {than} what comes true {stated}."
    if abs(excess) < ece / 3:
        return f"The model is overconfident at some scores and underconfident at others {stated}."
    side, than = ("overconfident", "more") if excess > 0 else ("underconfident", "less")
    return f"The model is {side}: on average it claims {abs(excess) * 100:.1f} points {than} than comes true {stated}."


def calibration_blocks(results: Results) -> Iterator[Block]:
    task, asked = results.task, results.options.calibration
    if not asked and "ece" not in results.summary:
        return
    section = results.calibration or calibration_of(task)
    weights = None if task.items is None else task.items.weights
    rows_per_weight = 1 if weights is None else ratio(kish_size(weights), weights.sum())
    yield Heading("Calibration")
    verdict = calibration_line(section, rows_per_weight)
    yield Lines([verdict] if asked else [verdict, f"{Options.calibration.flag} shows the table."])
    if asked:
        rows = [
            [f"{x['low']:.2f} to {x['high']:.2f}", count(x["n"]), percent(x["score"]), percent(x["observed"])]
            for x in section["bins"]
        ]
        yield TextTable(["score", "n", "mean score", "came true" if task.has_tn else "precision"], rows)


def fold_blocks(results: Results) -> Iterator[Block]:
    document, task = results.document, results.task
    if not (folds := document.get("folds")):
        return
    sections = {"summary": ""} if task.positive is not None else {"summary": "", "macro": "macro "}
    rows = []
    for section, prefix in sections.items():
        for key, spread in folds[section].items():
            metric = task.profile.metric(key)
            values = (document[section].get(key), spread["mean"], spread["sd"])
            rows.append([prefix + metric.title, *(formatted(metric, value) for value in values)])
    yield Heading(f"Over {folds['count']:,} folds")
    yield TextTable(["metric", "pooled", "mean", "standard deviation"], rows)
    yield Lines([CAUTION])


def folds_of_models(models: Mapping[str, Results], metrics: Sequence[Metric]) -> Iterator[Block]:
    folds = {name: results.document["folds"] for name, results in models.items() if "folds" in results.document}
    if not folds:
        return

    def cell(metric: Metric, name: str) -> str:
        spread = folds[name]["summary"][metric.key]
        return f"{formatted(metric, spread['mean'])} ({formatted(metric, spread['sd'])})"

    metrics = [metric for metric in metrics if all(metric.key in each["summary"] for each in folds.values())]
    rows = [[metric.title, *(cell(metric, name) for name in folds)] for metric in metrics]
    yield Heading(f"Over {next(iter(folds.values()))['count']:,} folds: mean (standard deviation)")
    yield from (TextTable(["metric", *folds], rows), Lines([CAUTION]))


def corrected_blocks(results: Results) -> Iterator[Block]:
    correction, profile = results.correction, results.task.profile
    if correction is None:
        return
    before, corrected = results.document["summary"], results.document["corrected"]
    yield Heading("With the verdicts")
    tally = ", ".join(f"{meaning} in {correction.count(verdict):,}" for verdict, meaning in MEANINGS.items())
    yield Lines([f"Of {counted(corrected['reviewed'], 'reviewed error')}, {tally}."])

    after = corrected["summary"]
    shown = [*(metric for metric in profile.metrics if metric.key in COUNTS), *profile.headline]
    rows = [
        [metric.title, formatted(metric, before[metric.key]), formatted(metric, after[metric.key])]
        for metric in dict.fromkeys(shown)
        if metric.key in before and metric.key in after
    ]
    yield TextTable(["", "as labelled", "with those labels fixed"], rows)

    if correction.estimates:
        sample = counted(int(correction.verdicts.sampled.sum()), "error")
        yield Lines([f"If all the errors were reviewed, judging by a random sample of {sample}:"])
        metrics = map(profile.metric, correction.estimates)
        rows = [[x.title, estimated(x, corrected[x.key]["value"], corrected[x.key])] for x in metrics]
        yield TextTable(["", f"estimate ({percentage(correction.level)} interval)"], rows)
    yield Lines(["Only disagreements were reviewed, so the corrected metrics lean toward the model."])


def method_blocks(results: Results) -> Iterator[Block]:
    """What a paper has to say about each interval that is shown."""
    intervals, task = results.document["intervals"], results.task
    groups = [("", intervals["summary"])]
    groups += [(f"{name} ", intervals[name]) for name in ("macro", "micro") if name in intervals]
    if task.positive is None:
        groups += [("class ", each) for each in intervals.get("classes", {}).values()]
    titles: dict[str, dict[str, None]] = {}
    for prefix, group in groups:
        for key, interval in group.items():
            if interval["low"] is not None:
                titles.setdefault(interval["method"], {})[prefix + task.profile.metric(key).title] = None
    if titles:
        yield Heading("Methods of the confidence intervals")
        yield Lines([f"{METHODS.get(method, method)}: {', '.join(each)}." for method, each in titles.items()])


def are(number: int) -> str:
    return f"{number:,} {'is' if number == 1 else 'are'}"


def prevalence_lines(results: Results) -> list[str]:
    found = results.document["at_prevalence"]
    shares, unit = found["per_item"], plural(results.task.words.item)
    if is_unknown(results.run.threshold):
        return [
            f"This needs a threshold. Give one with {Options.threshold.flag}, or choose one with a target or costs."
        ]
    if any(map(is_undefined, shares.values())):
        return ["Without both positives and negatives in the test set, nothing can be said of another prevalence."]
    rarest = min(found["prevalence"], shares["tp"] + shares["fp"] or 1)
    people = next((n for n in POPULATIONS if n * rarest >= 10), POPULATIONS[-1])
    tp, fp, fn = (round(people * shares[name]) for name in ("tp", "fp", "fn"))
    stated = {x.key: estimated(x, found[x.key], found.get("intervals", {}).get(x.key)) for x in (PRECISION, NPV)}
    opening = "For an average class, of" if "classes" in found else "Of"
    lines = [
        f"{opening} {people:,} {unit}, {are(tp + fp)} flagged, of which {are(tp)} truly positive: "
        f"precision {stated['precision']}.",
        f"Of the other {people - tp - fp:,}, {are(fn)} positive and missed: NPV {stated['npv']}.",
    ]
    if costs := results.options.costs:
        lines.append(f"These errors cost {count(people * (costs.fp * shares['fp'] + costs.fn * shares['fn']))}.")
    return lines


def prevalence_blocks(results: Results) -> Iterator[Block]:
    if found := results.document.get("at_prevalence"):
        yield from (Heading(f"At a prevalence of {found['prevalence'] * 100:g}%"), Lines(prevalence_lines(results)))
        if classes := list(found.get("classes", {}).items())[:MOST_CLASSES]:
            rows = [
                [name, *(estimated(x, of[x.key], of["intervals"][x.key]) for x in (PRECISION, NPV))]
                for name, of in classes
            ]
            yield TextTable(["class", "precision", "NPV"], rows)


def keypoint_blocks(results: Results, full: bool) -> Iterator[Block]:
    section = results.document.get("keypoints")
    if section is None:
        return
    labelled = [(name, point) for name, point in section["points"].items() if point["labelled"]]
    worst = sorted(labelled, key=lambda each: each[1]["similarity"])[: None if full else SHOWN]
    shares = {"misplaced": "misplaced", "swapped": "on the other side"}
    shares = {key: title for key, title in shares.items() if all(key in point for _, point in worst)}
    rows = [
        [name, count(x["labelled"]), f"{x['similarity']:.3f}", *(percent(x[key] / x["labelled"]) for key in shares)]
        for name, x in worst
    ]
    yield Heading("Worst keypoints")
    yield TextTable(["point", "labelled", "similarity", *shares.values()], rows)
    poses, mirrored = section["poses"], section["mirrored"]
    scope = f"Over {counted(poses, 'pose')} found at least loosely."
    lines = [f"{scope} A point is misplaced if its similarity is below {MISPLACED_BELOW}."]
    if mirrored:
        lines.append(f"Left and right are swapped in {mirrored:,} of them ({percent(mirrored / poses)}).")
    if mirrored and 2 * mirrored > poses:
        lines.append(
            "Check that both sides list the points in one order, and that flips in training swap them (flip_idx)."
        )
    yield Lines(lines)


def commonest_error(task: Task, image: MetricValues) -> str:
    error = image["commonest_error"]
    return f"{error['truth']} as {error['pred'] or task.words.no_class}"


def worst_image_blocks(results: Results) -> Iterator[Block]:
    rows = [
        [image["item"], commonest_error(results.task, image), count(image["wrong"]), percent(image["miou"])]
        for image in results.document.get("worst_images", [])[:MOST_ROWS]
    ]
    if rows:
        yield Heading("The images with the most wrong pixels")
        yield TextTable(["image", "commonest error", "wrong", "mean IoU"], rows, text_columns=2)
