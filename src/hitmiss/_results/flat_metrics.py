"""The metrics as one flat dict of floats, for experiment trackers."""

import re
from collections.abc import Sequence
from typing import Any

from hitmiss._core.run import Run
from hitmiss._results.figures import averages

UNSAFE = re.compile(r"[^\w -]+")  # MLflow refuses most punctuation, and a slash would start another group
LONGEST_NAME = 100  # MLflow takes keys of up to 250 characters


def flat_metrics(run: Run, prefix: str, per_class: bool) -> dict[str, float]:
    task = run.task
    groups: dict[str, dict[str, Any]] = {"": task.summary(run.threshold, run.zero_division)}
    if task.profile.names_classes:
        classes = task.class_figures(run.threshold, run.zero_division)
        groups |= {f"{name}/": figures for name, figures in averages(run, classes).items()}
        if per_class:
            for label, name in zip(task.shown, safe_names(task.shown_classes), strict=True):
                groups[f"classes/{name}/"] = {key: column[label] for key, column in classes.items()}
    return {
        f"{prefix}{group}{key}": float("nan" if value is None else value)
        for group, figures in groups.items()
        for key, value in figures.items()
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
