"""Gives the classes of the truth and of the predictions names that they share."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from hitmiss._core.labels import ClassFilter, by_spelling, spelled_alike, spelling_key
from hitmiss._core.messages import InputError, Note, quoted, some
from hitmiss._io.annotations.annotations import Annotations
from hitmiss._io.annotations.interpretation import Interpretation
from hitmiss._io.files import Reading
from hitmiss._options import Options


def is_number(label: str) -> bool:
    return label.isascii() and label.removeprefix("-").isdecimal() and len(label) < 19


def is_numbered(listing: Annotations) -> bool:
    """Whether its classes are numbers that it does not name."""
    return not listing.categories and all(map(is_number, listing.label.names))


def shifted(numbers: Collection[str], offset: int) -> list[str]:
    return [str(int(number) + offset) if offset else number for number in numbers]


def declared_names(truth: Annotations, how: Interpretation) -> Mapping[str, str]:
    """The names that the truth gives its class numbers."""
    return (how.truth_names or how.names) if is_numbered(truth) else truth.categories


def join_classes(truth: Annotations, pred: Annotations, how: Interpretation) -> tuple[list[str], list[str], list[Note]]:
    """The name of each of the truth's labels, and of each of the predictions'."""
    declared = declared_names(truth, how)
    true = named(truth, truth.label.names, declared, how.wanted, "Add it to their list.")
    if is_numbered(pred):
        known = how.names or declared
        offset = how.class_offset or 0
        numbers = shifted(pred.label.names, offset)
        predicted = named(pred, numbers, known, how.wanted, remedy(pred.label.names, known, offset))
    elif how.class_offset:
        raise InputError(f"{Options.class_offset} moves class numbers, but {pred.name} names its classes.")
    else:
        known = pred.categories
        predicted = named(pred, pred.label.names, known, how.wanted, "Add it to their list.")
    refuse_names_against_numbers(true, predicted, how.wanted)
    spellings = one_spelling([*true, *declared.values()], [*predicted, *known.values()], how.wanted)
    respelled = [name for name in dict.fromkeys((*true, *predicted)) if name in spellings]
    example = f"{quoted(respelled[0])} is {quoted(spellings[respelled[0]])}" if respelled else ""
    message = f"Classes that differ only by letter case or spacing count as one: {example}."
    notes = [Note("labels_differ_by_case", message)] if respelled else []
    return [spellings.get(name, name) for name in true], [spellings.get(name, name) for name in predicted], notes


def one_spelling(true: Sequence[str], predicted: Sequence[str], wanted: ClassFilter) -> dict[str, str]:
    """The class of each name that is another spelling of one: of that which the user names, or else the truth's."""
    listed = [*wanted.renames, *(wanted.only or ()), *wanted.exclude]
    if spelled_alike(set(true).intersection(predicted), spelling_key):  # both sides use two, so they differ
        return {}
    groups = by_spelling(dict.fromkeys((*listed, *true, *sorted(predicted))), spelling_key)
    return {name: first for first, *others in groups.values() for name in others if name not in listed}


def note_repeated_names(truth: Annotations, reading: Reading) -> None:
    if repeated := [name for name, uses in Counter(truth.categories.values()).items() if uses > 1]:
        message = f"Several categories of {truth.name} share the name {some(repeated)}, so they count as one class."
        reading.note("repeated_class_name", f"{message} To keep them apart, give each a name of its own.")


def named(
    listing: Annotations, labels: Sequence[str], known: Mapping[str, str], wanted: ClassFilter, remedy: str
) -> list[str]:
    """A number that the list lacks is refused, unless the user has said what becomes of it."""
    for own, label in zip(listing.label.names, labels, strict=True):
        if known and label not in known and label not in wanted.renames and label not in wanted.exclude:
            raise InputError(
                f"{listing.locate(listing.label.first_row(own))}: class number {quoted(label)} is not among the "
                f"declared ones ({some(known, 5)}). {remedy}"
            )
    return [known.get(label, label) for label in labels]


def remedy(numbers: Collection[str], known: Collection[str], current: int) -> str:
    for offset in (0, 1, -1):
        if offset != current and set(shifted(numbers, offset)) <= set(known):
            return f"Every predicted class would fit with {Options.class_offset(offset)}."
    return (
        f"If the model has a list of classes of its own, give it with {Options.names}, "
        f"and keep those that matter with {Options.only}."
    )


def refuse_names_against_numbers(true: list[str], predicted: list[str], wanted: ClassFilter) -> None:
    true, predicted = (list(filter(wanted.keeps, map(wanted.rename, side))) for side in (true, predicted))
    is_mixed = all(map(is_number, true)) != all(map(is_number, predicted))
    if true and predicted and is_mixed and set(true).isdisjoint(predicted):
        raise InputError(
            f"One side numbers its classes and the other names them: the truth has {some(true)}, and the "
            f"predictions {some(predicted)}. Give the names of the numbers with {Options.names}."
        )
