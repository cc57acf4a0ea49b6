"""Which threshold to ship, and what it will cost."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from hitmiss._core.counts import Counts
from hitmiss._core.messages import amount, counted, some
from hitmiss._core.task import Task
from hitmiss._metrics.ratios import FN, FP, PRECISION, RECALL
from hitmiss._options import Options
from hitmiss._report.blocks import Block, Heading, Lines, TextTable
from hitmiss._report.formatting import count, formatted, is_undefined, percent
from hitmiss._report.overview import MOST_CLASSES, unanswered
from hitmiss._results.results import Results
from hitmiss._stats.decision import Decision
from hitmiss._stats.goals import Goal
from hitmiss._stats.threshold_search import outcome_at

BY_CLASS = (FP, FN, PRECISION, RECALL)
SAVING = (
    f"{Options.save_thresholds.flag} writes a threshold for each class, and {Options.threshold.flag} reads them back."
)
YOUDEN = "Youden's J (sensitivity + specificity - 1)"
LACKING = {"recall": "positives", "precision": "predictions", "specificity": "negatives"}


def target_text(metric: str, goal: float) -> str:
    if metric == "fp_per_image":
        return f"at most {goal:g} FP per image"
    return f"{metric} of {goal * 100:g}% or more" if goal < 1 else f"{metric} of 100%"


def targets_text(targets: Mapping[str, float]) -> str:
    return " and ".join(target_text(*target) for target in targets.items())


def recommendation(results: Results) -> list[str]:
    """What to do and what it will cost, in a few sentences. A threshold that was given is judged, not replaced."""
    decision, goal = results.decision, results.goal
    assert decision is not None
    if decision.given:
        return list(confirmation(results, decision, decision.given))
    if decision.joint is not None and decision.threshold is None:
        return list(thresholds_by_class(results, decision))
    if decision.threshold is None:
        return list(why_none(results.task, decision, goal))
    chosen, total = results.task.threshold_text(decision.threshold), counts_in(vars(decision))
    if total.predicted:
        lines = [f"Use threshold {chosen}: {outcome(results.task, total)}."]
    else:
        lines = [f"Flag nothing: threshold {chosen} is above every score here, and misses {count(decision.fn)}."]
    if goal.budget is not None:
        lines += budget_lines(decision, goal.budget)
    if goal.best_f1 or goal.best_youden:
        rival = "threshold that is as safe" if goal.targets else "threshold"
        within = "" if goal.budget is None else " within the budget"
        lines.append(f"No {rival} gives a higher {'F1' if goal.best_f1 else YOUDEN}{within}.")
    if decision.held_out:
        lines.append(held_out_line(decision.held_out))
    if results.task.settings.get("logits"):
        lines.append("It is a probability, not a logit: apply the sigmoid or the softmax first.")
    if "precision" in goal.targets and results.options.prevalence is not None:
        lines.append("The precision target is for this data's share of positives, not for the prevalence given.")
    if goal.targets:
        lines += assurance(results, decision)
    if decision.cost is not None:
        lines += cost_lines(results, decision)
    if decision.threshold is None or results.run.stated_threshold != results.task.stated(decision.threshold):
        lines.append("The other metrics are at the threshold that was given, not at this one.")
    return lines


def held_out_line(values: Mapping[str, float]) -> str:
    recall, precision = percent(values["recall"]), percent(values["precision"])
    return f"On rows that did not choose it, by cross-validation, recall is {recall} and precision {precision}."


def counts_in(values: Mapping[str, Any]) -> Counts:
    return Counts(tp=values["tp"], fp=values["fp"], fn=values["fn"])


def wishes_text(goal: Goal) -> str:
    if goal.by_class:
        return "every target"
    budget = [] if goal.budget is None else [f"a budget of {count(goal.budget)}"]
    return " and ".join([*(target_text(*target) for target in goal.targets.items()), *budget])


def confirmation(results: Results, decision: Decision, given: Mapping[str, Any]) -> Iterator[str]:
    task, wish, threshold = results.task, wishes_text(results.goal), given["threshold"]
    subject = "With the thresholds given" if isinstance(threshold, Mapping) else f"At threshold {threshold}, as given"
    yield f"{subject}, {outcome(task, counts_in(given)).removeprefix('here ')}."
    sure = f"{results.options.level * 100:g}% confidence"
    if given.get("confirmed"):
        yield f"It meets {wish}. If it was chosen on other data, this confirms it with {sure}."
    elif given.get("meets") and "confirmed" in given:
        yield f"It meets {wish} on this data, but by too little to confirm that with {sure}."
    elif given.get("meets"):
        yield f"It meets {wish}."
    elif "meets" in given:
        yield f"It does not meet {wish} on this data. Choose again on validation data, and keep this set for the test."
    if "cost" in given:
        yield f"That costs {count(given['cost'])}{at_prevalence_text(results)}."
    if "cost" in given and decision.cost is not None and decision.cost < given["cost"]:
        yield (
            f"In hindsight, the least cost on this data is {count(decision.cost)}. "
            "That is tuned on these same items, so new data would not repeat all of the saving."
        )


def thresholds_by_class(results: Results, decision: Decision) -> Iterator[str]:
    if not decision.joint:
        yield "No class has a threshold that meets its target."
    elif decision.at_joint:
        yield f"Use the set of thresholds by class below: {outcome(results.task, counts_in(decision.at_joint))}."
    else:
        yield "Use the thresholds by class below."
    if others := [name for name in results.task.classes if name not in decision.classes]:
        shared = (decision.joint or {}).get(others[0])
        if shared is None:
            yield f"With no goal of their own, the others ({some(others)}) keep their present threshold."
        else:
            yield f"The others ({some(others)}) share what is left of the limit, at threshold {shared}."
    if decision.cost is not None:
        yield from cost_lines(results, decision)


def budget_lines(decision: Decision, budget: float) -> Iterator[str]:
    flagged = counts_in(vars(decision)).predicted
    yield f"It flags {count(flagged)} of the {count(budget)} that the budget allows."
    if not is_undefined(decision.lift):
        yield f"Their lift is {decision.lift:.3g}: they hold that many times the positives of as many random items."


def outcome(task: Task, total: Counts) -> str:
    """The errors at a threshold, as a clause."""
    if task.picks_a_class:
        errors = f"{counted(total.fp, 'wrong answer')} and leaves {count(unanswered(total))} unanswered"
    else:
        errors = f"{counted(total.fn, 'false negative')} and {counted(total.fp, 'false positive')}"
    return f"here it gives {errors} {rates({'recall': total.recall, 'precision': total.precision})}"


def rates(values: Mapping[str, Any]) -> str:
    return f"(recall {percent(values['recall'])}, precision {percent(values['precision'])})"


def why_none(task: Task, decision: Decision, goal: Goal) -> Iterator[str]:
    if goal.by_class:
        yield "The thresholds that meet the classes' own goals break the limit that they share."
        return
    yield f"No threshold gives {wishes_text(goal)}."
    for key, best in (decision.best or {}).items():
        metric = task.profile.metric(key)
        if is_undefined(best):
            yield f"This data has no {LACKING[key]} to measure {metric.title} on."
        elif decision.conflict:
            others = wishes_text(replace(goal, targets={name: x for name, x in goal.targets.items() if name != key}))
            yield f"With {others}, the best {metric.title} is {formatted(metric, best)}."
        else:
            yield f"The best {metric.title} at any threshold is {formatted(metric, best)}."


def assurance(results: Results, decision: Decision) -> Iterator[str]:
    targets, sure = results.goal.targets, f"{results.options.level * 100:g}% confidence"
    wish = targets_text(targets)
    if decision.basis == "none":
        yield f"It gives {wish} on this data, but may not on new data. {more_to_label(results, decision)}"
        return
    if decision.guaranteed:
        yield f"On new data of the same kind, {wish} {'are' if len(targets) > 1 else 'is'} guaranteed with {sure}."
    else:
        yield f"On new data of the same kind it should give {wish}, with roughly {sure}: the bound is approximate."
    naive = decision.observed
    if naive and decision.observed_threshold is not None and decision.observed_threshold != decision.threshold:
        yield (
            f"Threshold {results.task.threshold_text(decision.observed_threshold)} is enough on this data "
            f"{rates(naive)}, but may well fail on new data. The margin costs {price(results.task, decision, naive)}."
        )


def more_to_label(results: Results, decision: Decision) -> str:
    if decision.flagged_only:
        return "Only flagged items have labels, so label a sample of the others too."
    if decision.tops_out:
        return "The model tops out at about that target, so more labels would hardly help: ease it."
    if not decision.more_needed:
        return "No amount of data like this could promise it: ease the target."
    rest = results.task.words.negatives
    along = "" if list(results.goal.targets) == ["recall"] else f", and {rest} in proportion"
    return f"To promise it, label about {counted(decision.more_needed, 'more positive')}{along}."


def price(task: Task, decision: Decision, naive: Mapping[str, float]) -> str:
    fp, fn = (decision.fp or 0) - naive["fp"], (decision.fn or 0) - naive["fn"]
    if fp > 0:
        return counted(fp, "more wrong answer" if task.picks_a_class else "more false positive")
    if fn > 0:
        return counted(fn, "right answer" if task.picks_a_class else "more false negative")
    return "nothing"


def at_prevalence_text(results: Results) -> str:
    if (prevalence := results.options.prevalence) is None:
        return ""
    words = results.task.words
    unit = "" if results.task.has_tn else f" (an error is then a whole {words.item}, not one {words.prediction})"
    return f" on a set of this size at a prevalence of {prevalence * 100:g}%{unit}"


def cost_lines(results: Results, decision: Decision) -> Iterator[str]:
    task, before = results.task, results.before.threshold
    priced = [name for name, each in decision.classes.items() if each.cost is not None]
    is_partial = decision.threshold is None and len(priced) < len(task.classes)
    subject = f"The errors of {some(priced)} then cost" if is_partial else "That costs"
    line = f"{subject} {count(decision.cost)}{at_prevalence_text(results)}"
    if (saving := decision.saving) is not None and not is_undefined(saving):
        baseline = "the model's own predictions" if before is None else "the present thresholds"
        baseline = f"threshold {task.threshold_text(before)}" if isinstance(before, float) else baseline
        gap = f"{count(abs(saving))} {'less' if saving > 0 else 'more'} than" if saving else "the same as"
        line += f", which is {gap} with {baseline}"
    yield f"{line}."
    if decision.cost_ratios:
        yield f"It stays the cheapest {holding(*decision.cost_ratios)}."


def holding(low: float, high: float) -> str:
    if high == 0:
        return "only while a false negative costs nothing"
    dearer, cheaper = "a false negative", "a false positive"
    if high <= 1:  # "5 to 20 times" is easier to read than "0.05 to 0.2 times"
        dearer, cheaper, low, high = cheaper, dearer, 1 / high, 1 / low if low else math.inf
    if high == math.inf:
        return f"while {dearer} costs at least {amount(low)} times what {cheaper} does" if low else "at any costs"
    reach = f"from {amount(low)} to" if low else "up to"
    return f"while {dearer} costs {reach} {amount(high)} times what {cheaper} does"


def basis_text(task: Task, decision: Decision) -> str:
    if decision.threshold is None:
        if decision.conflict:
            return "targets conflict"
        best = [
            formatted(task.profile.metric(key), x) for key, x in (decision.best or {}).items() if not is_undefined(x)
        ]
        return f"at best {', '.join(best)}" if best else "nothing to measure"
    if decision.tops_out:
        recall = (decision.best or {}).get("recall")
        return "tops out" if recall is None else f"tops out at {percent(recall)}"
    return f"label {decision.more_needed:,} more" if decision.more_needed else decision.basis or ""


def class_choices(results: Results, decision: Decision) -> Iterator[Block]:
    if decision.given:
        yield from given_by_class(results, decision)
    elif decision.joint and decision.threshold is not None:
        yield from joint_choices(results, decision, decision.joint)
    else:
        yield from own_choices(results, decision)


def class_table(task: Task, values: Mapping[str, Mapping[str, Any]], more: Sequence[str] = ()) -> Iterator[Block]:
    """`more` are the headings of further columns, whose texts are in `values`."""
    labels, rows = {name: label for label, name in enumerate(task.classes)}, []
    for name, each in list(values.items())[:MOST_CLASSES]:
        threshold = "none" if each["threshold"] is None else task.threshold_text(each["threshold"], labels[name])
        rows.append([name, threshold, *(formatted(x, each[x.key]) for x in BY_CLASS), *(each[key] for key in more)])
    yield TextTable(["class", "threshold", *(x.title for x in BY_CLASS), *more], rows)
    if len(rows) < len(values):
        yield Lines([f"These are the first {len(rows)} classes."])


def own_choices(results: Results, decision: Decision) -> Iterator[Block]:
    choices = decision.classes
    values = {
        name: vars(each) | {"cost": count(each.cost), "basis": basis_text(results.task, each)}
        for name, each in choices.items()
    }
    more = [key for key in ("cost", "basis") if any(getattr(each, key) is not None for each in choices.values())]
    yield Lines([f"{'For' if decision.threshold is None else 'Or, for'} each class by itself:"])
    yield from class_table(results.task, values, more)
    yield Lines([SAVING])


def joint_choices(results: Results, decision: Decision, joint: Mapping[str, float]) -> Iterator[Block]:
    """What each class would get of a shared limit by itself is of no use, so that is left to the JSON."""
    task, together = results.task, decision.at_joint
    if together is None or set(joint.values()) == {decision.threshold}:
        yield Lines(["The classes share the limit, and thresholds by class would not clearly find more within it."])
        return
    counts = task.counts(tuple(joint.values()))
    values = {name: {"threshold": joint[name]} | outcome_at(counts[label]) for label, name in enumerate(joint)}
    yield Lines([f"Or use thresholds by class that meet it together: {outcome(task, counts_in(together))}."])
    yield from class_table(task, values)
    yield Lines([SAVING])


def given_by_class(results: Results, decision: Decision) -> Iterator[Block]:
    if results.goal.is_shared and not results.goal.by_class:
        return
    given = {name: each.given for name, each in decision.classes.items() if each.given}
    values = {name: {**x, "cost": count(x.get("cost")), "target": verdict_text(x)} for name, x in given.items()}
    more = [title for title, key in (("cost", "cost"), ("target", "meets")) if any(key in x for x in given.values())]
    yield from class_table(results.task, values, more)


def verdict_text(given: Mapping[str, Any]) -> str:
    if "meets" not in given:
        return ""
    if not given["meets"]:
        return "not met"
    return "confirmed" if given.get("confirmed") else "met here"


def decision_blocks(results: Results) -> Iterator[Block]:
    if decision := results.decision:
        yield from (
            Heading("The given threshold" if decision.given else "Which threshold"),
            Lines(recommendation(results)),
        )
        if decision.classes:
            yield from class_choices(results, decision)


def matrix_cost_blocks(results: Results) -> Iterator[Block]:
    if results.options.cost_matrix is not None:
        yield from (Heading("Cost"), Lines(matrix_cost_lines(results)))


def matrix_cost_lines(results: Results) -> list[str]:
    if results.matrix_costs is None:
        return [f"The cost matrix needs a threshold. Give one with {Options.threshold.flag}."]
    cells, task = results.matrix_costs, results.task
    lines = [f"Under the cost matrix, the predictions cost {count(results.summary['cost'])}."]
    if cells.cells.max(initial=0) > 0:
        dearest, names = cells.cells.argmax(), [*task.classes, task.words.no_class]
        pair = f"{names[cells.rows[dearest]]} predicted as {names[cells.columns[dearest]]}"
        lines.append(f"The largest part, {count(cells.cells[dearest])}, is {pair}.")
    return lines
