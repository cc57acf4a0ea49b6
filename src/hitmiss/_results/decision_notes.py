"""What the reader should know before using a chosen threshold."""

from collections.abc import Iterator

import numpy as np

from hitmiss._core.messages import Note, counted, some
from hitmiss._stats.decision import Decision
from hitmiss._stats.goals import Goal


def decision_notes(decision: Decision, goal: Goal, items: float) -> Iterator[Note]:
    if decision.given:  # the figures are then at a threshold that was not chosen here
        return
    if decision.threshold is None and decision.joint is None:
        yield unmet(decision)
    elif any(each.is_tuned for each in (goal, *goal.by_class.values())):
        message = "The threshold was tuned on this same data, so its figures read a little high."
        yield Note("tuned_on_same_data", message)
    if decision.threshold is not None and decision.basis == "none":
        yield unpromised(decision)
    if goal.is_shared and not goal.by_class:
        yield from on_shared_limit(decision, items)
    else:
        yield from on_class_choices(decision)


def unmet(decision: Decision) -> Note:
    if decision.conflict:
        return Note("targets_conflict", "The targets conflict: each can be met, but no one threshold meets all.")
    best = [
        f"{metric} is undefined" if np.isnan(value) else f"the best {metric} is {value:.4g}"
        for metric, value in (decision.best or {}).items()
    ]
    return Note("target_out_of_reach", f"The target is out of reach at any threshold: {' and '.join(best)}.")


def unpromised(decision: Decision) -> Note:
    if decision.flagged_only:
        message = "No labelled item lies below the model's own threshold, so its misses may never have been labelled."
        return Note("flagged_only", f"{message} To promise a recall, also label a sample of what it did not flag.")
    if decision.tops_out:
        message = "The model tops out at about the target, so the threshold only meets it here."
        return Note("tops_out", f"{message} More labels would hardly help: ease the target, or improve the model.")
    needed = decision.more_needed
    remedy = f"Label about {counted(needed, 'more positive')}" if needed else "Ease the target"
    message = "There is too little data to promise the target on new data, so the threshold only meets it here."
    return Note("too_little_data", f"{message} {remedy}.")


def on_shared_limit(decision: Decision, images: float) -> Iterator[Note]:
    if decision.classes and decision.joint:
        together = sum(each.fp or 0 for each in decision.classes.values()) / images
        yield Note(
            "target_by_class",
            f"In the JSON, each of decision.classes may use the whole target, and together they raise {together:.3g} "
            "false positives per image here. Use decision.joint, which is what a file of thresholds holds.",
        )


def on_class_choices(decision: Decision) -> Iterator[Note]:
    choices, left_out = decision.classes.items(), "A file of thresholds leaves them out."
    if decision.joint and decision.joint.keys() >= {name for name, _ in choices}:
        left_out = "They get the threshold that the other classes share."
    lacking = [name for name, each in choices if each.threshold is None]
    is_said_already = decision.threshold is None and decision.joint is None and len(lacking) == len(choices)
    if lacking and not is_said_already:
        yield Note("target_out_of_reach", f"No threshold meets the target for {some(lacking)}. {left_out}")
    if capped := [name for name, each in choices if each.tops_out]:
        message = f"The model tops out at about the target for {some(capped)}, so more labels would hardly help."
        yield Note("tops_out_by_class", f"{message} {left_out}")
    if unsure := [name for name, x in choices if x.threshold is not None and x.basis == "none" and not x.tops_out]:
        message = f"There is too little data to promise the target for {some(unsure)} by itself"
        yield Note("too_little_data_by_class", f"{message}: each one's own threshold only meets it here.")
