"""Which errors of the test set attract picks, and the labelled examples from which the chance of an error is learnt."""

import numpy as np

from hitmiss._core.abilities import ItemTask
from hitmiss._core.arrays import Array
from hitmiss._core.messages import InputError, Note, counted
from hitmiss._core.run import Run
from hitmiss._explain.analysis import unlabelled_chances
from hitmiss._io.analysis_options import AnalysisOptions
from hitmiss._labels.correction import labels_at_fault
from hitmiss._options import Options
from hitmiss._picking.pool import Examples, ModelOutputs, Targets

MOST_TARGETS = 2000
MOST_RIGHT_EXAMPLES = 2000


def prices_of(options: AnalysisOptions) -> tuple[float, float]:
    """The cost of a false positive and of a false negative."""
    if options.cost_fp is None:
        return 1, 1
    if options.costs is None:
        raise InputError(f"Picks are shared out by one number for {Options.cost_fp}, and one for {Options.cost_fn}.")
    return options.costs.fp, options.costs.fn


def targets_of(run: Run, options: AnalysisOptions, notes: list[Note]) -> Targets:
    errors = ItemTask.require(run.task, "Picking").errors(run.threshold)
    unlabelled = None
    if options.pool_images is not None and run.image_files is not None:  # a look tells look-alikes from missing labels
        unlabelled, _ = unlabelled_chances(run, options)
    at_fault = labels_at_fault(run, options.verdicts, unlabelled)
    if at_fault.any():
        message = (
            f"Of {counted(len(errors), 'known error')}, {at_fault.sum():,} got no picks, since a verdict or a "
            f"strong suspicion blames the label. To clear one of suspicion, mark it model_wrong in {Options.verdicts}."
        )
        notes.append(Note("label_errors_ignored", message))
    price_fp, price_fn = prices_of(options)
    costs = errors.weights * (price_fp * errors.is_fp + price_fn * errors.is_fn)
    usable = np.flatnonzero(~at_fault & (costs > 0))
    if not len(usable):
        message = "No known error is left to learn from, so these are the items that the model is least sure of."
        notes.append(Note("no_errors", message))
    if len(usable) <= MOST_TARGETS:
        return Targets(usable, costs[usable], usable)
    message = f"The pool was compared with a sample of the {len(usable):,} known errors, drawn by their costs."
    notes.append(Note("sampled", message))
    # Systematic sampling in a random order: a costly error may be drawn several times, and then counts as often.
    shuffled = np.random.default_rng(options.seed).permutation(usable)
    ends = np.cumsum(costs[shuffled])
    marks = (np.arange(MOST_TARGETS) + 0.5) * ends[-1] / MOST_TARGETS
    rows, draws = np.unique(shuffled[np.searchsorted(ends, marks)], return_counts=True)
    return Targets(rows, draws, usable)


def examples_of(outputs: ModelOutputs, truth: Array, of_error: Array, targets: Targets, seed: int) -> Examples:
    """The outputs behind the targets, and a sample of the right ones. `of_error` is each error's output, or -1."""
    of_target = of_error[targets.rows]
    wrong = np.unique(of_target[of_target >= 0])
    wrong_count = np.count_nonzero(np.unique(of_error[targets.unsampled]) >= 0)
    all_right = np.setdiff1d(np.arange(len(outputs)), of_error)
    right = np.random.default_rng(seed).permutation(all_right)[:MOST_RIGHT_EXAMPLES]
    rows, sizes = np.r_[wrong, right], np.array([len(wrong), len(right)])
    return Examples(
        outputs=outputs[rows],
        truth=truth[rows],
        is_wrong=np.repeat([True, False], sizes),
        weights=np.repeat([wrong_count, len(all_right)] / np.maximum(sizes, 1), sizes),
        of_target=np.where(of_target >= 0, np.searchsorted(wrong, of_target), -1),
    )
