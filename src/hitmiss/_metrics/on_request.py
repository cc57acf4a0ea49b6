"""What an option adds to a task's metrics: F-beta, the quadratic weighted kappa, and DeLong's plain interval."""

import math
from numbers import Real

import numpy as np
from msgspec.structs import replace

from hitmiss._core.arrays import ratio
from hitmiss._core.counts import RATIOS, Count, as_floats
from hitmiss._core.messages import InputError, quoted, some
from hitmiss._core.metric import SQUARED_STEPS, CountMetric, Sample
from hitmiss._core.run import Run
from hitmiss._core.task import Task
from hitmiss._metrics.agreement import ONE_CLASS
from hitmiss._metrics.ratios import F1, proportion
from hitmiss._metrics.scores import ROC_AUC
from hitmiss._options import Options
from hitmiss._stats.interval_formulas import plain_delong_interval


def f_beta(beta: float) -> CountMetric:
    """Its outcomes count unequally, so it is no share of trials, and its interval comes from the bootstrap."""
    title = "F-beta" if beta == 1 else f"F{beta:g}"
    metric = proportion("f_beta", title, lambda c: ((1 + beta**2) * c.tp, beta**2 * c.fn + c.fp), averaged=True)
    return replace(
        metric, undefined_when=F1.undefined_when, closed_form=None, proportion=None, rests_on=RATIOS["jaccard"]
    )


def quadratic_kappa(sample: Sample) -> Count:
    """One minus the squared steps from the true classes to the predicted ones, over those that chance would give."""
    classes = as_floats(sample.classes)
    true, predicted, places = classes.support, classes.predicted, np.arange(classes.tp.shape[-1])
    by_chance = ratio(
        (true + predicted) @ places**2 * true.sum(-1) - 2 * (true @ places) * (predicted @ places), true.sum(-1)
    )
    is_one_class = np.count_nonzero(true + predicted, axis=-1) < 2
    return 1 - ratio(sample.measured.get(SQUARED_STEPS, np.nan), np.where(is_one_class, np.nan, by_chance))


QUADRATIC_KAPPA = CountMetric(
    "quadratic_kappa",
    "quadratic kappa",
    quadratic_kappa,
    lowest=-1,
    undefined_when=f"{ONE_CLASS}, or some items have no answer",
)


def with_requested_metrics(run: Run) -> Run:
    """The run remembers the options, so this is applied again whenever its task is built anew."""
    task, options = run.task, run.provenance.options
    if options.beta is None and not options.ordinal:
        return run
    profile, settings = task.profile, dict(task.settings)
    if options.beta is not None:
        require_beta(task, options.beta)
        profile = profile.with_metric(f_beta(options.beta), in_summary=profile.has(F1.key))
        settings[Options.beta.name] = options.beta
    if options.ordinal:
        require_order(task)
        profile = replace(profile.with_metric(QUADRATIC_KAPPA, by_class=False), is_ordinal=True)
        settings[Options.ordinal.name] = True
    return replace(run, task=task.presented_as(profile, settings))


def with_plain_delong(task: Task) -> Task:
    task.require_scores(Options.delong)
    if not (ROC_AUC in task.profile.class_metrics and task.binomial and task.items):
        raise InputError(
            f"{Options.delong} is for a classifier's independent rows, with no weights or groups. "
            f"For others, {Options.intervals} gives the bootstrap's interval."
        )
    metric = replace(ROC_AUC, ranking_interval=plain_delong_interval)
    return task.presented_as(task.profile.with_metric(metric, in_summary=False), task.settings)


def require_beta(task: Task, beta: object) -> None:
    task.require_single_errors(Options.beta)
    if not (isinstance(beta, Real) and 0 < float(beta) < math.sqrt(np.finfo(np.float32).max)):
        raise InputError(f"{Options.beta} must be a number above 0, such as 2 to favour recall, but is {quoted(beta)}.")


def require_order(task: Task) -> None:
    if not (task.profile.one_class_per_item and task.has_single_errors):
        raise InputError(f"{Options.ordinal} is for a classifier that gives each item one class. Leave it out.")
    if not task.has_class_order:
        raise InputError(
            f"{Options.ordinal} needs the order of the classes, and {some(task.classes, 5)} are no numbers. "
            f"Evaluate them with {Options.classes}, from the lowest to the highest."
        )
