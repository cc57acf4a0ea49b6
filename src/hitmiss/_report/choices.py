"""Which threshold to ship, what it means at another prevalence, and whether the scores can be believed."""

from collections.abc import Iterator, Mapping
from typing import Any

from hitmiss._analysis.decisions import Decision
from hitmiss._answers.answers import Answers
from hitmiss._answers.document import calibration_section
from hitmiss._core.problems import amount, counted
from hitmiss._report.blocks import Block, Heading, Lines, Table
from hitmiss._report.overview import MOST_CLASSES
from hitmiss._report.phrases import count, estimated, figure, is_undefined, percent, threshold_text, title

WELL_CALIBRATED = 0.02
POPULATIONS = (10_000, 100_000, 1_000_000, 100_000_000)


def targets_text(targets: Mapping[str, float]) -> str:
    return " and ".join(
        f"at most {goal:g} FP per image" if metric == "fp_per_image" else f"{metric} of {goal * 100:g}% or more"
        for metric, goal in targets.items()
    )


def recommendation(answers: Answers) -> list[str]:
    """What to do and what it will cost, in a few sentences."""
    decision, task, questions = answers.decision, answers.task, answers.questions
    assert decision is not None
    wish = targets_text(questions.targets)
    if decision.threshold is None:
        best = " and ".join(f"{title(name)} {figure(name, value)}" for name, value in (decision.best or {}).items())
        return [f"No threshold gives {wish}. The best {'of each by itself ' * (len(questions.targets) > 1)}is {best}."]
    lines = [
        f"Use threshold {threshold_text(task, decision.threshold)}: here it misses {count(decision.fn)} and raises "
        f"{counted(decision.fp or 0, 'false alarm')} (recall {percent(decision.recall)}, "
        f"precision {percent(decision.precision)})."
    ]
    if questions.best_f1:
        lines.append(f"No threshold {'that meets the target ' * bool(wish)}gives a higher F1.")
    if wish:
        lines += assurance(answers, decision, wish)
    if decision.cost is not None:
        lines += cost_lines(answers, decision)
    return lines


def assurance(answers: Answers, decision: Decision, wish: str) -> Iterator[str]:
    sure = f"{answers.questions.level * 100:g}% confidence"
    if decision.basis == "none":
        more = f"about {counted(decision.more_needed, 'more positive')}" if decision.more_needed else "far more"
        yield f"It gives {wish} on this data, which is too little to promise that on new data. Label {more}."
        return
    if decision.guaranteed:
        yield f"On new data of the same kind, {wish} is guaranteed with {sure}."
    else:
        yield f"On new data of the same kind it should give {wish}, with roughly {sure}: the bound is approximate."
    naive = decision.observed
    if naive and decision.observed_threshold is not None and decision.observed_threshold != decision.threshold:
        yield (
            f"Threshold {threshold_text(answers.task, decision.observed_threshold)} meets it only just (recall "
            f"{percent(naive['recall'])}, precision {percent(naive['precision'])}), and may well fail on new data. "
            f"The margin costs {price(decision, naive)}."
        )


def price(decision: Decision, naive: Mapping[str, float]) -> str:
    alarms, misses = (decision.fp or 0) - naive["fp"], (decision.fn or 0) - naive["fn"]
    return (
        counted(alarms, "more false alarm") if alarms > 0 else counted(misses, "more miss") if misses > 0 else "nothing"
    )


def cost_lines(answers: Answers, decision: Decision) -> Iterator[str]:
    before, prevalence = answers.before.threshold, answers.questions.prevalence
    where = "" if prevalence is None else f" for as many items at a prevalence of {prevalence * 100:g}%"
    line = f"That costs {count(decision.cost)}{where}"
    if decision.saving is not None and not is_undefined(decision.saving):
        baseline = "the model's own predictions" if before is None else "the present thresholds"
        baseline = f"threshold {threshold_text(answers.task, before)}" if isinstance(before, float) else baseline
        line += f", {count(abs(decision.saving))} {'less' if decision.saving >= 0 else 'more'} than with {baseline}"
    yield f"{line}."
    if decision.cost_ratios:
        low, high = decision.cost_ratios
        reach = f"{amount(low)} or more" if high == float("inf") else f"from {amount(low)} to {amount(high)}"
        yield f"It stays the cheapest while a miss costs {reach} times what a false alarm does."


def class_choices(answers: Answers, decision: Decision) -> Iterator[Block]:
    extra = ["basis"] if decision.basis else ["cost"] if decision.cost is not None else []
    rows = []
    for label, (name, each) in enumerate(list(decision.classes.items())[:MOST_CLASSES]):
        threshold = "none" if each.threshold is None else threshold_text(answers.task, each.threshold, label)
        basis = f"label {each.more_needed:,} more" if each.more_needed else each.basis or count(each.cost)
        figures = [figure(x, getattr(each, x)) for x in ("fp", "fn", "precision", "recall")]
        rows.append([name, threshold, *figures, *[basis] * len(extra)])
    yield Table(["class", "threshold", "FP", "FN", "precision", "recall", *extra], rows)
    shown = f"These are the first {len(rows)} classes. " * (len(rows) < len(decision.classes))
    yield Lines([f"{shown}--save-thresholds writes a threshold for each class, and --threshold reads them back."])


def decision_blocks(answers: Answers) -> Iterator[Block]:
    if answers.decision:
        yield from (Heading("Which threshold"), Lines(recommendation(answers)))
        if answers.decision.classes:
            yield from class_choices(answers, answers.decision)


def prevalence_lines(answers: Answers) -> list[str]:
    found = answers.document["at_prevalence"]
    shares, unit = found["per_item"], "images" if answers.task.name == "detection" else "items"
    if any(map(is_undefined, shares.values())):
        return ["Without both positives and negatives in the test set, nothing can be said of another prevalence."]
    people = next((n for n in POPULATIONS if n * found["prevalence"] >= 10), POPULATIONS[-1])
    tp, fp, fn = (round(people * shares[name]) for name in ("tp", "fp", "fn"))
    stated = {name: estimated(name, found[name], found.get("intervals", {}).get(name)) for name in ("precision", "npv")}
    lines = [
        f"Of {people:,} {unit}, {tp + fp:,} are flagged{' for a class' * ('classes' in found)}, of which {tp:,} rightly: "
        f"precision {stated['precision']}.",
        f"Of the other {people - tp - fp:,}, {fn:,} {'is a miss' if fn == 1 else 'are misses'}: NPV {stated['npv']}.",
    ]
    if costs := answers.questions.costs:
        lines.append(f"These errors cost {count(people * (costs.fp * shares['fp'] + costs.fn * shares['fn']))}.")
    return lines


def prevalence_blocks(answers: Answers) -> Iterator[Block]:
    if found := answers.document.get("at_prevalence"):
        yield from (Heading(f"At a prevalence of {found['prevalence'] * 100:g}%"), Lines(prevalence_lines(answers)))
        if classes := list(found.get("classes", {}).items())[:MOST_CLASSES]:
            rows = [
                [name, *(estimated(x, of[x], of["intervals"][x]) for x in ("precision", "npv"))] for name, of in classes
            ]
            yield Table(["class", "precision", "NPV"], rows)


def calibration_line(section: Mapping[str, Any]) -> str:
    excess, ece = section["overconfidence"], f"ECE {figure('ece', section['ece'])}"
    if is_undefined(excess):
        return "There are no scores to judge."
    if section["ece"] < WELL_CALIBRATED:
        return f"The scores are well calibrated ({ece})."
    if abs(excess) < section["ece"] / 3:
        return f"The model is overconfident at some scores and underconfident at others ({ece})."
    lean, than = ("overconfident", "more") if excess > 0 else ("underconfident", "less")
    return f"The model is {lean}: on average it claims {abs(excess) * 100:.1f} points {than} than comes true ({ece})."


def calibration_blocks(answers: Answers) -> Iterator[Block]:
    task, asked = answers.task, answers.questions.calibration
    if not asked and "ece" not in answers.summary:
        return
    section = calibration_section(task)
    yield Heading("Calibration")
    yield Lines([calibration_line(section), *["--calibration shows the table."] * (not asked)])
    if asked:
        rows = [
            [f"{x['low']:.2f} to {x['high']:.2f}", count(x["n"]), percent(x["score"]), percent(x["observed"])]
            for x in section["bins"]
        ]
        yield Table(["score", "n", "mean score", "precision" if task.name == "detection" else "came true"], rows)
