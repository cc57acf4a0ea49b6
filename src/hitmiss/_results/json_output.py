"""The JSON of an evaluation, and its metrics as one flat dict for experiment trackers."""

import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from hitmiss._core.arrays import Array, mean_of_defined
from hitmiss._core.confusion import Confusion
from hitmiss._core.counts import pooled
from hitmiss._core.interval import Intervals
from hitmiss._core.json_values import by_class, plain
from hitmiss._core.messages import Note
from hitmiss._core.metric import Sample, values_of
from hitmiss._core.run import Run
from hitmiss._core.task import MetricValues, Task
from hitmiss._results.views import Views
from hitmiss._stats.intervals import averaged_metrics
from hitmiss._version import __version__

if TYPE_CHECKING:
    from hitmiss._stats.decision import Decision

MOST_FOR_CELLS = 1000
UNSAFE = re.compile(r"[^\w -]+")  # MLflow refuses most punctuation, and a slash would start another group
LONGEST_NAME = 100  # MLflow takes keys of up to 250 characters


def averages(run: Run, classes: Mapping[str, Array]) -> dict[str, MetricValues]:
    task = run.task
    counts = task.of_shown(task.counts(run.threshold))
    all_classes = Sample(pooled(counts), counts, task.size, zero_division=run.zero_division)
    micro = values_of(averaged_metrics(task), all_classes) | task.micro_areas()
    table, support = task.of_shown(np.array([classes[key] for key in micro], float)), task.of_shown(classes["support"])
    if task.labelled is not task:  # a mean that left out the unknown classes would pass for that of all
        table = table * np.nan
    return {
        "macro": dict(zip(micro, mean_of_defined(table).tolist(), strict=True)),
        "micro": micro,
        "weighted": dict(zip(micro, mean_of_defined(table, support).tolist(), strict=True)),
    }


def of_shown(task: Task, by_name: dict[str, MetricValues]) -> dict[str, MetricValues]:
    return by_name if task.only is None else {name: by_name[name] for name in task.shown_classes if name in by_name}


def json_of(views: Views, notes: Sequence[Note]) -> dict[str, Any]:
    run, task = views.run, views.task
    document = plain(heading_of(run) | {"summary": views.summary})
    if task.profile.names_classes:
        document["classes"] = of_shown(task, by_class(views.classes, task.classes))
        document |= plain(averages(run, views.classes))
        if confusion := task.confusion(run.threshold):
            document["confusion"] = confusion_section(confusion, task.classes)
    document |= plain(task.sections(run.threshold))
    document["intervals"] = intervals_section(views.intervals, task)
    optional = {
        "bounds": task.bounds(),
        "decision": views.decision and decision_section(views.decision, task),
        "at_prevalence": views.at_prevalence,
        "calibration": views.calibration,
        "corrected": views.correction and views.correction.section(),
        "folds": views.folds and views.folds.by_metric,
        "slices": views.slices and views.slices.section,
        "gaps": views.gaps,
        "robustness": views.robustness and views.robustness.section,
    }
    document |= plain({name: section for name, section in optional.items() if section})
    if views.explanation:
        document |= plain(views.explanation.sections())
    return document | {"notes": plain(notes)}


def heading_of(run: Run) -> dict[str, Any]:
    task = run.task
    zero_division = {} if run.zero_division is None else {"zero_division": run.zero_division}
    return {
        "task": task.profile.name,
        "threshold": run.stated_threshold if run.given_threshold is None else run.named_threshold,
        "positive": task.classes[task.positive] if task.positive is not None and task.profile.names_classes else None,
        "settings": {"version": __version__, **task.settings, **zero_division},
    }


def confusion_section(confusion: Confusion, classes: tuple[str, ...]) -> dict[str, Any]:
    labels = [*classes, None] if confusion.has_none else list(classes)
    if len(classes) <= MOST_FOR_CELLS:
        return {"labels": labels, "cells": confusion.dense().tolist()}
    columns = (confusion.rows, confusion.columns, confusion.cells)
    return {"labels": labels, "pairs": list(map(list, zip(*map(np.ndarray.tolist, columns), strict=True)))}


def intervals_section(intervals: Intervals, task: Task, undefined: Any = None) -> dict[str, Any]:
    section = {"level": intervals.level, "summary": plain(intervals.summary, undefined)}
    if task.profile.names_classes:
        section["classes"] = of_shown(task, by_class(intervals.classes, task.classes, undefined))
        section |= {name: plain(x, undefined) for name in ("macro", "micro") if (x := getattr(intervals, name))}
    return section


def decision_section(decision: "Decision", task: Task) -> dict[str, Any]:
    from hitmiss._stats.threshold_choice import as_section, stated_decision

    return as_section(stated_decision(decision, task))


def flat_metrics(run: Run, prefix: str, per_class: bool) -> dict[str, float]:
    task = run.task
    groups: dict[str, dict[str, Any]] = {"": task.summary(run.threshold, run.zero_division)}
    if task.profile.names_classes:
        classes = task.class_values(run.threshold, run.zero_division)
        groups |= {f"{name}/": values for name, values in averages(run, classes).items()}
        if per_class:
            for label, name in zip(task.shown, safe_names(task.shown_classes), strict=True):
                groups[f"classes/{name}/"] = {key: column[label] for key, column in classes.items()}
    return {
        f"{prefix}{group}{key}": float("nan" if value is None else value)
        for group, values in groups.items()
        for key, value in values.items()
    }


def safe_names(classes: Sequence[str]) -> list[str]:
    """A name that is safe already stays. Another that would then be taken, as "C#" is after "C++", gets a number."""
    taken, names = set(classes), []
    for own in classes:
        name = base = UNSAFE.sub("_", own)[:LONGEST_NAME]
        number = 1
        while name != own and name in taken:
            number += 1
            name = f"{base}{number}"
        taken.add(name)
        names.append(name)
    return names
