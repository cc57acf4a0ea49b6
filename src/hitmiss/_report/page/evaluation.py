"""The report of one evaluation: how it did, which threshold to use, why it fails, and how far to trust it."""

import copy
import os
from collections.abc import Iterator
from dataclasses import fields, replace
from typing import Any, NamedTuple

import numpy as np

from hitmiss._advice.actions import is_worth_moving
from hitmiss._advice.mistakes import Mistakes
from hitmiss._analysis.decisions import Decision
from hitmiss._analysis.gates import AVERAGES
from hitmiss._answers.answers import Answers
from hitmiss._answers.document import calibration_section
from hitmiss._core.problems import InputError, Note
from hitmiss._core.task import is_unknown
from hitmiss._report.blocks import Table
from hitmiss._report.calibration import calibration_line
from hitmiss._report.charts import findings_of
from hitmiss._report.charts.curves import curves_of
from hitmiss._report.charts.stops import Stops, stops_of
from hitmiss._report.choices import class_choices, recommendation
from hitmiss._report.findings import findings, without_advice
from hitmiss._report.overview import headline, other_figures, subject
from hitmiss._report.page.gallery import gallery_of
from hitmiss._report.page.rendering import by_heading, figures_of, rendered, requirements_of, settings_of
from hitmiss._report.page.states import States
from hitmiss._report.phrases import count, estimated, threshold_text, title
from hitmiss._report.prevalence import prevalence_blocks

FIRST_THINGS = 3
TILES = {
    "tp": ("found", "true positives"),
    "fn": ("missed", "false negatives"),
    "fp": ("false alarms", "false positives"),
    "tn": ("rightly passed over", "true negatives"),
    "recall": ("recall", "of what was there, the share found"),
    "precision": ("precision", "of what it said, the share right"),
    "f1": ("F1", "recall and precision in one figure"),
    "specificity": ("specificity", "of the negatives, the share passed over"),
    "fp_per_image": ("FP per image", "false alarms in an average image"),
    "accuracy": ("accuracy", "of all items, the share right"),
    "balanced_accuracy": ("balanced accuracy", "as if all classes were equally common"),
}
MULTICLASS_TILES = {
    "tp": ("right", "given their true class"),
    "fp": ("wrong", "given another class"),
    "fn": ("no answer", "scored below the threshold"),
}


class Bar(NamedTuple):
    """A whole, split into the part that went well and the rest."""

    share: float
    good: str
    bad: str


def explained(answers: Answers) -> Answers:
    """With the advice, where the input supports it. Decisions and intervals are not worked out again."""
    if answers.questions.explain or answers.task.name == "counts" or is_unknown(answers.run.threshold):
        return answers
    _ = answers.document  # first, since a gate may turn the resampling on
    fuller = copy.copy(answers)
    fuller.questions = replace(answers.questions, explain=True)
    for view in ("explanation", "slices", "notes", "document"):
        vars(fuller).pop(view, None)
    try:
        _ = fuller.explanation
    except InputError as error:  # unless they asked for it, it must not cost them the report
        if answers.questions.images is not None:
            raise
        fuller = copy.copy(answers)
        note = Note("no_advice", f"This report has no advice. {error}")
        fuller.notes = [*answers.notes, note]
    return fuller


def advised(answers: Answers, stops: Stops | None) -> Answers:
    """With a choice of threshold: the user's, or else the best F1 if that is clearly better. The figures stay put."""
    if answers.decision or not stops:
        return answers
    fuller = copy.copy(answers)
    fuller.questions = replace(answers.questions, best_f1=True)
    best = np.argmax(np.nan_to_num(stops.counts.f1))
    if standing(answers) and not is_worth_moving(Mistakes(answers.run, None), stops.counts[best]):
        return answers
    figures = {name: getattr(stops.counts[best], name) for name in ("tp", "fp", "fn", "precision", "recall")}
    fuller.decision = Decision(threshold=stops.thresholds.item(best), **figures)
    return fuller


def standing(answers: Answers) -> str | None:
    """What the counts are taken at, to follow the word "at"."""
    threshold = answers.run.threshold
    if isinstance(threshold, float):
        return None if is_unknown(threshold) else f"threshold {threshold_text(answers.task, threshold)}"
    return "the model's own predictions" if threshold is None else "a threshold for each class"


def bars(answers: Answers) -> list[Bar]:
    task = answers.task
    total = task.overall(task.counts(answers.run.threshold))
    splits = [(total.fn, "found", "missed"), (total.fp, "right", "false alarms")]
    splits = [(total.fn, "right", "not right")] if task.name == "multiclass" else splits
    return [
        Bar(total.tp / (total.tp + rest), f"{count(total.tp)} {good}", f"{count(rest)} {bad}")
        for rest, good, bad in splits
        if total.tp + rest > 0
    ]


def position(stops: Stops, answers: Answers, suggested: float | None) -> dict[str, Any]:
    """Where the slider starts, and whether the evaluation as it stands is that stop."""
    present = answers.run.threshold
    if is_unknown(present):
        present = suggested
    if not isinstance(present, float):
        total = answers.task.overall(answers.task.counts(present))
        return {"home": int(np.argmin(abs(stops.counts.predicted - total.predicted))), "exact": False}
    same = np.flatnonzero(stops.curve.point(stops.thresholds) == stops.curve.point(present))
    home = int(same[np.argmin(abs(stops.thresholds[same] - present))])
    return {"home": home, "exact": bool(answers.task.items is not None or stops.thresholds[home] == present)}


def averages(answers: Answers) -> Iterator[Table]:
    document = answers.document
    if len(document.get("classes", ())) < 2:
        return
    names = list(document["macro"])
    rows = [
        [kind, *(estimated(x, of[x], document["intervals"].get(kind, {}).get(x)) if x in of else "" for x in names)]
        for kind in AVERAGES
        if (of := document.get(kind))
    ]
    yield Table(["average", *map(title, names)], rows)


def asked(answers: Answers) -> dict[str, Any]:
    """The questions that are not at their defaults, less any data in memory."""
    given = {
        x.name: value
        for x in fields(answers.questions)
        if (value := getattr(answers.questions, x.name)) is not x.default
    }
    found = {name: value for name, value in given.items() if isinstance(value, str | int | float | os.PathLike)}
    lists = {"by": [slicing.name for slicing in answers.slicings], "require": answers.questions.require}
    return {name: ", ".join(each) for name, each in lists.items() if each} | found


def evaluation_page(given: Answers) -> str:
    answers, stops, task = explained(given), stops_of(given), given.task
    document, counted, choice = answers.document, not is_unknown(answers.run.threshold), advised(given, stops)
    suggested = choice.decision.threshold if choice.decision else None
    states = States(answers, stops)
    slider = states.slider()
    if slider and stops:
        slider |= position(stops, answers, suggested) | {"standing": standing(answers)}
    specs = curves_of(answers, stops, slider["thresholds"][slider["home"]] if slider else None)
    has_classes = bool(task.classes) and (task.name != "counts" or task.has_tn)
    return rendered(
        "evaluation.html",
        ("gallery.js", "matrix.js", "classes.js", "costs.js", "slider.js"),
        subject=subject(answers),
        task=task,
        headline=headline(answers),
        bars=bars(answers),
        level=f"{answers.questions.level * 100:g}%" if answers.intervals.summary else None,
        requirements=requirements_of(document),
        standing=standing(answers),
        choice=choice.decision and recommendation(choice),
        choice_was_asked=choice is given,
        class_choices=list(class_choices(given, given.decision)) if given.decision and given.decision.classes else [],
        advice=answers.explanation.advice[:FIRST_THINGS] if answers.explanation else None,
        without_advice=answers.explanation and without_advice(answers.explanation),
        tiles=TILES | (MULTICLASS_TILES if task.name == "multiclass" else {}),
        questions=answers.questions,
        whole_hull=not stops or stops.whole_hull,
        class_header=states.class_header(),
        more_figures=[*other_figures(answers), *averages(answers)],
        prevalence=list(prevalence_blocks(answers)),
        findings=by_heading(findings(answers)),
        calibration=calibration_line(calibration_section(task)) if "calibration" in specs else None,
        charts=figures_of(specs | findings_of(answers)),
        notes=[note.message for note in answers.notes],
        settings={"Settings and inputs": settings_of(answers.run, asked(given))},
        data={
            "last": len(stops) if stops else 0,
            "figures": states.figures if counted or stops else {},
            "slider": slider,
            "classes": states.class_table() if has_classes else None,
            "matrix": states.matrix(),
            "gallery": gallery_of(answers) if counted and task.items is not None else None,
        },
    )
