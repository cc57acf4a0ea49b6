"""Parts of one evaluation, as a whole. Inputs are joined and evaluated again; results are never averaged."""

import os
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from hitmiss._api.accumulator import Accumulator, together
from hitmiss._api.evaluation import Evaluation, load
from hitmiss._core.messages import InputError, joined_notes, some
from hitmiss._core.provenance import Provenance
from hitmiss._core.run import MOVING, Run
from hitmiss._core.task import Task
from hitmiss._io.files import PathLike, is_path
from hitmiss._metrics.on_request import with_requested_metrics
from hitmiss._options import Options, Subject, either
from hitmiss._tasks.classification.partial_labels import joined_populations, labelled_part, task_of


def merge(parts: Iterable[Evaluation | Accumulator | PathLike]) -> Evaluation:
    """Join the parts of one evaluation, such as those of several processes, into exactly the result of one run.

    An item whose id occurs again with the same content, as a distributed sampler's padding does, counts once.

    Parameters
    ----------
    parts : iterable of Evaluation, Accumulator or path
        The parts, or the files that they were saved to. All must have been made with the same settings.

    Returns
    -------
    Evaluation
        The evaluation of all the items. Its classes and its task are inferred from the whole, not from each part.

    Examples
    --------
    >>> first = hitmiss.classify([1, 0], scores=[0.9, 0.6])
    >>> second = hitmiss.classify([1, 1], scores=[0.8, 0.2])
    >>> hitmiss.merge([first, second]).summary["tp"]
    2
    """
    every = [parts] if isinstance(parts, str | os.PathLike | Evaluation | Accumulator) else list(parts)
    accumulators = [part for part in every if isinstance(part, Accumulator)]
    if every and len(accumulators) == len(every):
        return together(accumulators).compute()
    every = [part for part in every if not (isinstance(part, Accumulator) and part._batches is None)]
    return Evaluation(merged([run_of(x.compute() if isinstance(x, Accumulator) else x) for x in every]))


def run_of(part: object) -> Run:
    if is_path(part):
        return load(part)._run
    if not isinstance(part, Evaluation):
        raise InputError(f"Expected an evaluation or a saved file, but got {type(part).__name__}.")
    return part._run


def settings_of(run: Run) -> dict[Subject, object]:
    wanted = run.wanted
    dropped = {} if wanted.only is None else {Options.only: sorted(wanted.only)}
    return (
        run.task.merge_settings()
        | dropped
        | {
            Options.zero_division: "not given" if run.zero_division is None else run.zero_division,
            Options.beta: run.provenance.options.beta or "not given",
            Options.ordinal: run.provenance.options.ordinal,
            Options.class_map: dict(wanted.renames),
            Options.exclude: sorted(wanted.exclude),
        }
    )


def shared_threshold(runs: Sequence[Run]) -> float | dict[str, float] | None:
    given = [run.named_threshold for run in runs if run.named_threshold is not None]
    by_class = [each for each in given if isinstance(each, dict)]
    if len(by_class) == len(runs):
        whole = {name: threshold for each in by_class for name, threshold in each.items()}
        if all(each.items() <= whole.items() for each in by_class):
            return whole
    elif not given or all(run.stated_threshold == given[0] for run in runs):
        return given[0] if given else None
    used = dict.fromkeys(str(run.named_threshold or run.stated_threshold) for run in runs)
    raise InputError(
        f"The parts differ in their threshold: {some(used)}. "
        f"{either('Give one for all', 'Move them all to one')} with {MOVING}."
    )


def require_same_settings(runs: Sequence[Run]) -> None:
    known: dict[Subject, tuple[int, object]] = {}
    for place, run in enumerate(runs, 1):
        for name, value in settings_of(run).items():
            if value is None:
                continue  # one part may say these for all
            first, expected = known.setdefault(name, (place, value))
            if value != expected:
                setting = name if isinstance(name, str) else name.subject
                raise InputError(
                    f"The parts differ in their settings: {setting} is {expected} in part {first} and {value} in "
                    f"part {place}. Evaluate every part with the same options."
                )


def merged_populations(parts: Sequence[Task]) -> Task:
    from hitmiss._io.label_tables.sample_sheets import mended_parts

    return task_of(labelled_part(mended_parts(joined_populations(parts))))


def merged(runs: Sequence[Run]) -> Run:
    if not runs:
        raise InputError("There are no parts to merge.")
    require_same_settings(runs)
    threshold, image_files = shared_threshold(runs), {run.image_files for run in runs}
    tasks = [run.task for run in runs]
    whole = replace(
        runs[0],
        task=merged_populations(tasks) if tasks[0].population else tasks[0].merged(tasks),
        given_threshold=None,
        image_files=image_files.pop() if len(image_files) == 1 else None,
        provenance=Provenance.joined([run.provenance for run in runs]),
        notes=joined_notes([run.notes for run in runs]),
    )
    return with_requested_metrics(whole).at(threshold)
