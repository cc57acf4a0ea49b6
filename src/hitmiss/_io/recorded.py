"""How a run's input was read, so that a training set, a pool or the truth's own file is read in the same way."""

from collections.abc import Callable

from hitmiss._core.labels import by_spelling, spelling_key
from hitmiss._core.run import Run
from hitmiss._io.files import Reading
from hitmiss._options import Options
from hitmiss._tasks.classification.spellings import core_of


def reading_of(run: Run) -> Reading:
    return Reading(run.provenance.options.encoding)


def names_file_of(run: Run) -> str:
    """The file that named the truth's classes, or ""."""
    return run.provenance.file(Options.truth_names) or run.provenance.file(Options.names)


def renaming_of(run: Run) -> Callable[[str], str]:
    """From a label to the run's name for its class: under --class-map, and in whichever spelling."""
    wanted = run.wanted
    known = dict.fromkeys((*wanted.renames, *run.task.classes, *wanted.exclude))

    def key(label: str) -> str:
        return spelling_key(core_of(label))

    spellings = {
        each: names[0] for each, names in by_spelling(known, key).items() if len(set(map(wanted.rename, names))) == 1
    }
    return lambda label: wanted.rename(label if label in known else spellings.get(key(label), label))
